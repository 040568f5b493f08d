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

pub use crate::types::std::filled::announce;
pub use crate::types::std::indirect::bad_tag;
pub use crate::walk::attributes::{
    Attributes, By, CText, Each, Either, Filled, Late, Len, Max, Movable, Nullable, One, Pick, Plain, Second,
    Wire, With,
};
pub use crate::walk::capability::MarkerIf;
pub use crate::walk::keep::{Reasons, keep};
pub use crate::walk::len::*;
pub use crate::walk::len_methods::{Folded, NoInteger, Receiver};
pub use crate::walk::memory::blank::{enum_map, variant};
pub use crate::walk::memory::unaligned::{
    OnHeap, OnStack, apart, edit, fits_stack, init_unaligned, lendable, read, renew_unaligned,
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

/// `Default`, as one trait for each use, so that each has its own error.
macro_rules! defaults {
    ($($trait:ident: $message:literal, $label:literal, $note:literal;)*) => {$(
        /// A `Default`.
        #[diagnostic::on_unimplemented(message = $message, label = $label, note = $note)]
        pub trait $trait {
            /// Its default.
            fn blank() -> Self;
        }

        #[diagnostic::do_not_recommend]
        impl<T: Default> $trait for T {
            #[inline]
            fn blank() -> Self {
                Self::default()
            }
        }
    )*};
}

defaults! {
    Skipped: "a skipped field needs `Default`, but `{Self}` has none",
        "a new value needs something to put here",
        "give the value, as in `#[datatype(skip = Instant::now())]`";
    Defaulted: "`{Self}` has no `Default`",
        "a file that lacks this field needs something to put here",
        "give the value, as in `#[datatype(default = [0.0; 40])]`";
    Placeholder: "a field with `serde` needs `Default`, but `{Self}` has none",
        "a new value needs something to hold the place",
        "give any value, as in `#[datatype(serde = Version::new(0, 0, 0))]`";
}

/// Declares types whose `IS_SO` is their own constant where the bounds hold, and else that of [`NotSo`].
macro_rules! probes {
    ($($probe:ident<$($param:ident),*> where $($bounded:ident: $bound:path),*;)*) => {$(
        /// A question about some types.
        #[derive(Debug)]
        pub struct $probe<$($param),*>(PhantomData<($($param,)*)>);

        impl<$($param),*> $probe<$($param),*> where $($bounded: $bound),* {
            /// It is.
            pub const IS_SO: bool = true;
        }

        impl<$($param),*> NotSo for $probe<$($param),*> {}
    )*};
}

probes! {
    Walks<T, F> where T: Walk<F>, F: Attributes;
    Proxies<P, T, G> where P: Via<T, G>, G: Attributes;
    Sends<T> where T: Send;
    Copies<T> where T: Copy;
}

/// The other answer.
pub trait NotSo {
    /// It is not.
    const IS_SO: bool = false;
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

/// Whether a mirror has the size and the alignment of the real type.
pub const fn same_extent<T, M>() -> bool {
    size_of::<T>() == size_of::<M>() && align_of::<T>() == align_of::<M>()
}

/// Stands for any value in code that never runs.
pub fn never<T>() -> T {
    unreachable!()
}
