//! What generated code needs. None of it is public API: the derive is released in step with this crate,
//! and it may change in any release.

pub use crate::type_map::constant::{A_TYPE, ByName, Constant, spell_each};
pub use crate::type_map::route::{Hop, Unchecked, check_route, has_own_range};
pub use crate::type_map::{
    Field, TypeMap, Variant, build::Repr, past::Conversion, past::Past, rule::LenPart,
};
pub use crate::types::adapter::Via;
pub use crate::types::collection::{AsList, Collection};
pub use crate::types::contiguous::{AsSlice, Contiguous};
#[cfg(feature = "serde")]
pub use crate::types::ext::serde::Serialized;
pub use crate::types::proxy::{NotSo, Proxies, Sends};
pub use crate::types::std::filled::announce;
pub use crate::types::std::indirect::bad_tag;
pub use crate::walk::attributes::{
    Attributes, By, CText, Each, Either, Filled, Late, Len, Max, Movable, Nullable, One, Pick, Plain, Second,
    Walks, Wire, With,
};
pub use crate::walk::capability::MarkerIf;
pub use crate::walk::keep::{Reasons, keep};
pub use crate::walk::len::*;
pub use crate::walk::len_methods::{Folded, NoInteger, Receiver};
pub use crate::walk::memory::blank::{enum_map, variant};
pub use crate::walk::memory::unaligned::{
    NotCopy, OnHeap, OnStack, Probe, apart, edit, fits_stack, init_unaligned, lendable, read, renew_unaligned,
};
pub use crate::walk::recheck::recheck;
pub use crate::walk::traits::Walk;
pub use crate::walk::visit::{Visit, VisitMut, Walked};
pub use core::marker::PhantomData;
pub use core::option::Option::{None, Some};
pub use core::result::Result::Ok;
pub use memoffset::offset_of;

/// Checks the value of `max_len`.
pub const fn max_len(max: i128) -> u64 {
    assert!(max >= 0 && max <= u64::MAX as i128, "`max_len` must be between 0 and `u64::MAX`");
    max as u64
}

/// Checks the discriminant of an enum with no integer `repr`.
pub const fn check_tag(tag: isize) {
    assert!(
        tag as i32 as isize == tag,
        "this discriminant does not fit the default `i32` tag; add `#[repr(i64)]`"
    );
}

/// Checks the field that takes an array's count. One with pointers of its own could have their length there.
#[track_caller]
pub const fn check_announced(map: &TypeMap) {
    assert!(
        map.facts.fixed,
        "an array's `len` can only name a later field that is fixed-size; move that field up"
    );
}

/// The default of a skipped field.
#[diagnostic::on_unimplemented(
    message = "a skipped field needs `Default`, but `{Self}` has none",
    label = "a new value needs something to put here",
    note = "give the value, as in `#[datatype(skip = Instant::now())]`"
)]
pub trait Skipped {
    /// Its default.
    fn blank() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> Skipped for T {
    #[inline]
    fn blank() -> Self {
        Self::default()
    }
}

/// The value of a field with a bare `default`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no `Default`",
    label = "a file that lacks this field needs something to put here",
    note = "give the value, as in `#[datatype(default = [0.0; 40])]`"
)]
pub trait Defaulted {
    /// Its default.
    fn value() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> Defaulted for T {
    fn value() -> Self {
        Self::default()
    }
}

pub use crate::api::past::{Columns, NoColumn, convert_packed, pack_default};

#[cfg(feature = "serde")]
#[doc(hidden)]
#[macro_export]
macro_rules! __serialized {
    () => {
        $crate::__private::Serialized
    };
}

#[cfg(not(feature = "serde"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __serialized {
    () => {
        ::core::compile_error!("`#[datatype(serde)]` needs dt-core's feature `serde`")
    };
}

pub use __serialized as serialized;

/// The blank value of a field with `serde`.
#[diagnostic::on_unimplemented(
    message = "a field with `serde` needs `Default`, but `{Self}` has none",
    label = "a new value needs something to hold the place",
    note = "give any value, as in `#[datatype(serde = Version::new(0, 0, 0))]`"
)]
pub trait Placeholder {
    /// Its default.
    fn blank() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> Placeholder for T {
    fn blank() -> Self {
        Self::default()
    }
}

/// Whether a mirror has the size and the alignment of the real type.
pub const fn same_extent<T, M>() -> bool {
    size_of::<T>() == size_of::<M>() && align_of::<T>() == align_of::<M>()
}

/// Stands for any value in code that never runs.
pub fn never<T>() -> T {
    unreachable!()
}
