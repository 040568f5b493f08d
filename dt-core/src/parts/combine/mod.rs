//! Targets that combine what arrives with what is there.

mod cells;
mod message;

use super::select::Index;
use crate::layout::ViewMut;
use crate::walk::{IntoMessage, Items, Target, Unpack, messages, permit};
use alloc::vec::Vec;
use cells::{Cells, Chosen, Slice, Through};
use core::fmt;
use message::Combining;

/// Elements that [`combine`] can work on.
///
/// | target | takes |
/// |---|---|
/// | `&mut [T]`, `&mut Vec<T>` | a `Vec<T>` of that length |
/// | [`items_mut`](crate::items_mut), a [`ViewMut`] of whole elements | what it takes by itself |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a mutable slice, `Vec`, `items_mut` or view, of elements that borrow nothing"
)]
pub trait Combinable<T>: IntoCells<T> {}

/// Other crates cannot name this.
pub trait IntoCells<T> {
    /// The elements.
    type Cells: Cells<T>;

    /// Gives them.
    fn into_cells(self) -> Self::Cells;
}

/// The elements of a slice at some indices.
#[derive(Debug)]
pub struct At<'a, T, I>(&'a mut [T], &'a [I]);

macro_rules! combinable {
    ($([$($generics:tt)*] $type:ty => $cells:ty, $make:expr;)*) => {$(
        impl<'a, T: Unpack, $($generics)*> Combinable<T> for $type {}

        impl<'a, T: Unpack, $($generics)*> IntoCells<T> for $type {
            type Cells = $cells;

            #[inline]
            fn into_cells(self) -> $cells {
                $make(self)
            }
        }
    )*};
}

combinable! {
    [] &'a mut [T] => Slice<'a, T, true>, Slice;
    [] &'a mut Vec<T> => Slice<'a, T, true>, Slice;
    [] Items<&'a mut [T]> => Slice<'a, T, false>, |items: Self| Slice(items.0);
    [] ViewMut<'a, T> => Through<'a, T>, |view: Self| Through::new(view);
    [I: Index] At<'a, T, I> => Chosen<'a, T, I>, |At(slice, indices)| Chosen { slice, indices };
}

/// The target that [`combine`] and [`combine_at`] give.
pub struct Combine<C, T, F> {
    target: C,
    operation: F,
    element: core::marker::PhantomData<fn(T)>,
}

/// A target that calls `operation` with each of its elements and the one that arrives for it, with no buffer.
///
/// The elements must be fixed-size. Each is combined once, even if its bytes come twice. After an error, those
/// that came before it have been combined. An unpacker of it has no checkpoints, since no target could tell which
/// elements it has had.
///
/// ```
/// let mut sums = vec![1, 2];
/// dt_core::copy(&vec![10, 20], dt_core::combine(&mut sums, |sum, term| *sum += term))?;
/// assert_eq!(sums, [11, 22]);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[inline]
pub fn combine<C: Combinable<T>, T, F: FnMut(&mut T, T)>(target: C, operation: F) -> Combine<C, T, F> {
    Combine { target, operation, element: core::marker::PhantomData }
}

/// Like [`combine`], on the elements at `indices`, which may repeat. It takes a `Vec<T>` with an element for each
/// index, such as [`select`](crate::select) sends.
///
/// ```
/// let mut sums = [1, 2];
/// dt_core::copy(&vec![10, 20], dt_core::combine_at(&mut sums, &[1, 1], |sum, term| *sum += term))?;
/// assert_eq!(sums, [1, 32]);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[inline]
pub fn combine_at<'a, T: Unpack, I: Index, F: FnMut(&mut T, T)>(
    slice: &'a mut [T],
    indices: &'a [I],
    operation: F,
) -> Combine<At<'a, T, I>, T, F> {
    combine(At(slice, indices), operation)
}

messages! {
    [C: Combinable<T>, T: Unpack, F: FnMut(&mut T, T)] Combine<C, T, F> => Combining<C::Cells, T, F>,
        |this: Self| Combining::new(this.target.into_cells(), this.operation);
}

permit! { Target:
    #[diagnostic::do_not_recommend] [C: Combinable<T>, T: Unpack, F: FnMut(&mut T, T)] Combine<C, T, F>;
}

impl<C, T, F> fmt::Debug for Combine<C, T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Combine").finish_non_exhaustive()
    }
}
