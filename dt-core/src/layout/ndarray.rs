//! `ndarray` views as sources and targets, and owned arrays as fields.
#![allow(unsafe_code)]

use super::leaves::tree_of;
use super::node::{Placed, narrow};
use super::view::Viewed;
use crate::describe::{Field, LenPart, Repr, TypeMap};
use crate::engine::message::{Message, MessageMut};
use crate::error::{Result, error};
use crate::message::source::{IntoMessage, Source, Target, messages, permit};
use crate::walk::form::{Len, Plain};
use crate::walk::traits::{Datatype, Walk};
use crate::walk::visit::{StructureMut, Visit, VisitMut, Walked};
use alloc::vec::Vec;
use ndarray::{Array, ArrayView, ArrayViewMut, Dim, Dimension};

/// The elements in logical order, the last index fastest, wherever they are in memory.
fn tree(element: &'static TypeMap, shape: &[usize], strides: &[isize]) -> Result<Option<Placed>> {
    let Some(tree) = tree_of(element)?.filter(|_| !shape.contains(&0)) else { return Ok(None) };
    let axes = shape.iter().zip(strides).rev().filter(|&(&len, _)| len > 1);
    let repeat = |tree: Placed, (&len, &stride): (&usize, &isize)| {
        tree.repeat(len as u64, narrow(stride as i128 * element.extent as i128)?)
    };
    { axes }.try_fold(tree, repeat).map(Some)
}

fn source<'a, T: Walk, D: Dimension>(view: ArrayView<'a, T, D>) -> Viewed<&'a [T]> {
    // SAFETY: the tree is of the view's own elements, which it lends for `'a`.
    unsafe { Viewed::new(tree(T::MAP, view.shape(), view.strides()), view.as_ptr().cast_mut().cast()) }
}

fn target<'a, T: Walk, D: Dimension>(mut view: ArrayViewMut<'a, T, D>) -> Viewed<&'a mut [T]> {
    // SAFETY: as above, and a mutable view's elements are distinct and ours alone.
    unsafe { Viewed::new(tree(T::MAP, view.shape(), view.strides()), view.as_mut_ptr().cast()) }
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

fn reshaped<T: Walk, V: VisitMut, const N: usize>(
    v: &mut V,
    at: &V::At,
    shape: [u64; N],
) -> Result<Array<T, Dim<[usize; N]>>>
where
    Dim<[usize; N]>: Dimension,
{
    let unfit = || error!(Length, "no array has the shape {shape:?}");
    let mut dim = Dim::<[usize; N]>::zeros(N);
    for (axis, len) in shape.into_iter().enumerate() {
        dim[axis] = usize::try_from(len).map_err(|_| unfit())?;
    }
    let elements = v.structure().blanks::<T>(at, dim.size_checked().ok_or_else(unfit)? as u64)?;
    Array::from_shape_vec(dim, elements).map_err(|_| unfit())
}

fn shape_of<const N: usize>(shape: &[usize]) -> [u64; N] {
    core::array::from_fn(|axis| shape[axis] as u64)
}

// SAFETY: the type is not fixed-size, and its fields have no offset, so the
// map claims nothing about its memory.
#[diagnostic::do_not_recommend]
unsafe impl<T: Walk, const N: usize> Walk for Array<T, Dim<[usize; N]>>
where
    Dim<[usize; N]>: Dimension,
{
    type Marker = T::Marker;
    const MAP: &'static TypeMap = &{
        assert!(
            N > 0 && T::MAP.facts.fixed,
            "an ndarray field needs one to six dimensions and fixed-size elements"
        );
        TypeMap::__struct::<Self>(
            Repr::Builtin,
            const {
                &[
                    Field::__new("shape", None, <[u64; N] as Walk>::MAP),
                    Field::__new("data", None, <Vec<T> as Walk<Len<Plain, false>>>::MAP)
                        .__bounded(&[&[LenPart::Text("product(shape)")]], None),
                ]
            },
        )
    };

    fn blank() -> Self {
        Self::from_shape_simple_fn(Dim::<[usize; N]>::zeros(N), T::blank)
    }

    fn walk<V: Visit>(&self, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        let at = v.tag(at, shape_of::<N>(self.shape()))?;
        if const { T::MAP.is_hollow() } {
            // A view has no entry for an element with no bytes.
            return v.part(at, 1, |v, at| {
                self.iter().try_fold(at, |at, item| v.field::<T, Plain>(at, 0, item, ()))
            });
        }
        v.part(at, 1, |v, at| Message::walk(&source(self.view()), v, at))
    }

    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        let (at, shape) = v.tag(at, || shape_of::<N>(self.shape()))?;
        if shape != shape_of(self.shape()) {
            match reshaped(v, &at, shape) {
                Ok(array) => *self = array,
                Err(error) => return Err(v.fail(at, 8 * N, error)),
            }
        }
        if const { T::MAP.is_hollow() } {
            return v.part(at, 1, |v, at| {
                self.iter_mut().try_fold(at, |at, item| v.field::<T, Plain>(at, 0, item, ()))
            });
        }
        v.part(at, 1, |v, at| MessageMut::walk_mut(&mut target(self.view_mut()), v, at))
    }
}
