//! `ndarray` views as sources and targets.
//!
//! Invariant: a view's strides lead to its own elements, which it lends for its lifetime.
#![allow(unsafe_code)]

use super::entries::{Bound, Entries};
use super::leaves::tree_of;
use super::node::{Placed, narrow};
use super::view::Viewed;
use crate::error::Result;
use crate::type_map::TypeMap;
use crate::walk::{Datatype, IntoMessage, Source, StridedRun, Target, Walk, messages, permit};
use ndarray::{ArrayView, ArrayViewMut, Dimension};

/// The elements in logical order, the last index fastest, wherever they are in memory.
fn tree(element: &'static TypeMap, shape: &[usize], strides: &[isize]) -> Result<Option<Placed>> {
    let Some(tree) = tree_of(element)?.filter(|_| !shape.contains(&0)) else { return Ok(None) };
    let axes = shape.iter().zip(strides).rev().filter(|&(&len, _)| len > 1);
    let repeat = |tree: Placed, (&len, &stride): (&usize, &isize)| {
        tree.repeat(len as u64, narrow(stride as i128 * element.extent as i128)?)
    };
    { axes }.try_fold(tree, repeat).map(Some)
}

#[inline]
fn entries<T: Walk>(shape: &[usize], strides: &[isize]) -> Bound {
    let repeat = |strided: StridedRun, (&len, &stride): (&usize, &isize)| {
        strided.repeated(len, stride.checked_mul(size_of::<T>() as isize)?)
    };
    match const { StridedRun::of_type(T::MAP) }
        .and_then(|strided| shape.iter().zip(strides).rev().try_fold(strided, repeat))
    {
        Some(strided) => (0, Entries::StridedRun(strided, None)),
        None => tree(T::MAP, shape, strides).map_or_else(|error| (0, Entries::Refused(error)), Entries::of),
    }
}

#[inline]
pub(crate) fn source<'a, T: Walk, D: Dimension>(view: ArrayView<'a, T, D>) -> Viewed<&'a [T]> {
    // SAFETY: the tree is of the view's own elements, which it lends for `'a`.
    unsafe { Viewed::new(entries::<T>(view.shape(), view.strides()), view.as_ptr().cast_mut().cast()) }
}

#[inline]
pub(crate) fn target<'a, T: Walk, D: Dimension>(mut view: ArrayViewMut<'a, T, D>) -> Viewed<&'a mut [T]> {
    // SAFETY: the tree is of the view's own elements, which are distinct and ours alone for `'a`.
    unsafe { Viewed::new(entries::<T>(view.shape(), view.strides()), view.as_mut_ptr().cast()) }
}

messages! {
    ['a, T: Datatype, D: Dimension] ArrayView<'a, T, D> => Viewed<&'a [T]>, source;
    ['a, T: Datatype, D: Dimension] ArrayViewMut<'a, T, D> => Viewed<&'a mut [T]>, target;
}

permit! { Source:
    [T: Datatype, D: Dimension] ArrayView<'_, T, D>;
}

permit! { Target:
    [T: Datatype, D: Dimension] ArrayViewMut<'_, T, D>;
}
