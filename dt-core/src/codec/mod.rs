//! The wire format, once in each direction: a straight writer and a straight reader.
//!
//! Each holds a *window* of bytes. At its end they make one cold call for the next. If there is none they stop, and
//! leave a trail. They never start in the middle; [`resume`](crate::resume) finds the way back for them.
//!
//! Each comes in two builds. The free functions use one that knows only external32. All else uses the *flexible* one.

pub(crate) mod budget;
pub(crate) mod entries;
pub(crate) mod read;
pub(crate) mod reshape;
pub(crate) mod write;

pub(crate) mod whole;

pub(crate) mod split;
pub(crate) mod stream;

use crate::config::Config;

/// Whether external32 is the swapped order here.
pub(crate) const EXTERNAL32: bool = Config::new().swaps();

/// Calls `$function::<.., SWAP>` for a byte order. Unless `$is_flexible`, only external32 is compiled.
macro_rules! in_order {
    ($is_flexible:expr, $swaps:expr, $module:ident::$function:ident$(::<$($type:ty),*>)?($($argument:expr),*)) => {
        if const { $is_flexible } && $swaps != $crate::codec::EXTERNAL32 {
            $module::$function::<$($($type,)*)? { !$crate::codec::EXTERNAL32 }>($($argument),*)
        } else {
            $module::$function::<$($($type,)*)? { $crate::codec::EXTERNAL32 }>($($argument),*)
        }
    };
}
pub(crate) use in_order;

pub(crate) use budget::{Account, Budget, Extent};
pub(crate) use entries::{Run, ShapeEntries, Unit};
pub(crate) use read::input::{Inlet, Input, Rest, slices};
pub(crate) use read::journal::Journal;
pub(crate) use read::{Memo, Options, Reader};
pub(crate) use reshape::Reshape;
pub(crate) use split::{Segment, Splitter, append, around_numbers, interleave};
pub(crate) use stream::{Outlet, Totals, fetch};
pub(crate) use whole::{
    AnySource, AnyTarget, Erased, ErasedMut, Growing, at_once, fill_exactly, from_slice, measure,
    measure_lent, measure_target, overflows, prefix, scan, to_slice, to_vec, trailing, truncated,
};
pub(crate) use write::count::Counter;
pub(crate) use write::output::{Drain, Output, Overflow, Setup, append_at_once, stack_window};
pub(crate) use write::scan::{Direct, Lending, Scan};
pub(crate) use write::{Need, Sink, Subject, Writer};
