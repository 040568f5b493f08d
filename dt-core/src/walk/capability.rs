//! What a type may be used for, computed by the compiler from all of its parts.
//!
//! Each type has a marker made of its fields' markers. A raw pointer's marker is not `Send`, a
//! shared borrow's is not `Sync`, and no borrow's is `Unpin`. Auto traits are used because they
//! alone can be solved on recursive types; markers are never values.

use super::Walk;
use core::cell::Cell;
use core::marker::PhantomPinned;

/// Marks `&mut [T]`.
pub type BorrowMark = PhantomPinned;

/// Marks `&[T]` and `&str`.
pub type SharedMark = (Cell<()>, PhantomPinned);

/// The marker of a type with no raw pointer.
#[diagnostic::on_unimplemented(
    message = "this value holds raw pointers, so a safe call cannot follow them",
    label = "holds raw pointers",
    note = "pass `unsafe {{ dt_core::raw(&value) }}` or `unsafe {{ dt_core::raw_mut(&mut value) }}` instead",
    note = "in generic code, bound the type by `dt_core::Pack`"
)]
pub trait Safe: Send {}

#[diagnostic::do_not_recommend]
impl<M: Send> Safe for M {}

/// The marker of a type with no shared borrow.
#[diagnostic::on_unimplemented(
    message = "this value holds a shared borrow, so it cannot be unpacked into",
    label = "holds a `&[T]` or a `&str`",
    note = "make that field a `&mut [T]`, a `Vec<T>` or a `String`"
)]
pub trait Writable: Sync {}

#[diagnostic::do_not_recommend]
impl<M: Sync> Writable for M {}

/// The marker of a type with no borrow.
#[diagnostic::on_unimplemented(
    message = "this type borrows a buffer, so it cannot be unpacked as a new value",
    label = "holds a borrow",
    note = "make that field a `Vec<T>`, or fill a `&mut [T]` in place with `dt_core::unpack_into`"
)]
pub trait Owned: Unpin {}

#[diagnostic::do_not_recommend]
impl<M: Unpin> Owned for M {}

/// Gives the marker of a field's type, or none if that is no `Datatype`. The derive reports that once, and each use of
/// the struct would else be said to hold a pointer or a borrow.
pub trait MarkerIf<const IS_DATATYPE: bool> {
    /// That marker.
    type Marker;
}

#[diagnostic::do_not_recommend]
impl<T: Walk> MarkerIf<true> for T {
    type Marker = T::Marker;
}

impl<T: ?Sized> MarkerIf<false> for T {
    type Marker = ();
}
