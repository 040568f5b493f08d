//! The owned arrays of `ndarray`. Its views are in `layout`.

use super::dimensioned::{self, RULE, unfit};
use crate::error::{Result, error};
use crate::layout::{source, target};
use crate::type_map::{Field, TypeMap};
use crate::types::adapter::Adapter;
use crate::types::walk_by;
use crate::walk::{Message, MessageMut, Plain, Visit, VisitMut, Walk, Walked, reuse};
use alloc::vec::Vec;
use ndarray::{Array, ArrayD, Dim, Dimension, IxDyn};

/// The most dimensions that an `ArrayD` may have, as in numpy.
const MAX_RANK: u64 = 64;

/// The adapter of these arrays.
#[derive(Debug)]
pub struct Arrays;

walk_by! {
    [T, D,] Array<T, D> => Arrays;
}

/// A blank array of this shape, under the limits.
fn reshaped<T: Walk, D: Dimension, V: VisitMut>(v: &mut V, at: &V::At, shape: &[u64]) -> Result<Array<T, D>> {
    let mut dim = D::zeros(shape.len());
    for (axis, &len) in shape.iter().enumerate() {
        dim[axis] = usize::try_from(len).map_err(|_| unfit(shape))?;
    }
    let elements = v.blanks::<T>(at, dim.size_checked().ok_or_else(|| unfit(shape))? as u64)?;
    Array::from_shape_vec(dim, elements).map_err(|_| unfit(shape))
}

fn walk_elements<T: Walk, D: Dimension, V: Visit>(
    array: &Array<T, D>,
    v: &mut V,
    at: V::At,
) -> Walked<V::At> {
    v.dimensions(array.len());
    v.part(at, 1, |v, at| match array.as_slice() {
        Some(items) => v.sequence::<T, Plain>(at, items, RULE, ()),
        // A view has no entry for an element with no bytes.
        None if const { T::MAP.is_hollow() } => {
            array.iter().try_fold(at, |at, item| v.field::<T, Plain>(at, 0, item, ()))
        }
        None => Message::walk(&source(array.view()), v, at),
    })
}

fn walk_elements_mut<T: Walk, D: Dimension, V: VisitMut>(
    array: &mut Array<T, D>,
    v: &mut V,
    at: V::At,
) -> Walked<V::At> {
    let at = v.dimensions(at, array.len())?;
    if const { T::MAP.facts.lingers } {
        reuse::<T, Plain>(v, array.iter_mut());
    }
    v.part(at, 1, |v, at| match array.as_slice_mut() {
        Some(items) => v.sequence::<T, Plain>(at, items, RULE, ()),
        None if const { T::MAP.is_hollow() } => {
            array.iter_mut().try_fold(at, |at, item| v.field::<T, Plain>(at, 0, item, ()))
        }
        None => MessageMut::walk_mut(&mut target(array.view_mut()), v, at),
    })
}

fn shape_of<const N: usize>(shape: &[usize]) -> [u64; N] {
    core::array::from_fn(|axis| shape[axis] as u64)
}

impl<T: Walk, const N: usize> Adapter<Array<T, Dim<[usize; N]>>> for Arrays
where
    Dim<[usize; N]>: Dimension,
{
    type Marker = T::Marker;
    const MAP: TypeMap = {
        assert!(N > 0, "an array with no dimensions is one value; send that");
        dimensioned::map::<Array<T, Dim<[usize; N]>>>(
            const { &[Field::__new("shape", None, <[u64; N] as Walk>::MAP), dimensioned::elements::<T>("data")] },
        )
    };

    fn blank() -> Array<T, Dim<[usize; N]>> {
        Array::from_shape_simple_fn(Dim::<[usize; N]>::zeros(N), T::blank)
    }

    fn walk<V: Visit>(array: &Array<T, Dim<[usize; N]>>, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        let at = v.tag(at, shape_of::<N>(array.shape()))?;
        walk_elements(array, v, at)
    }

    fn walk_mut<V: VisitMut>(
        array: &mut Array<T, Dim<[usize; N]>>,
        v: &mut V,
        at: V::At,
        (): (),
    ) -> Walked<V::At> {
        let (at, shape) = v.tag(at, || shape_of::<N>(array.shape()))?;
        if shape != shape_of(array.shape()) {
            let new = reshaped(v, &at, &shape);
            *array = v.check(&at, 8 * N, new)?;
        }
        walk_elements_mut(array, v, at)
    }
}

/// Its rank and each dimension are tags of their own. Until the last has come, the array keeps those
/// that have, and is empty.
impl<T: Walk> Adapter<ArrayD<T>> for Arrays {
    type Marker = T::Marker;
    const MAP: TypeMap = dimensioned::map::<ArrayD<T>>(
        const { &[Field::__new("shape", None, <Vec<u64> as Walk>::MAP), dimensioned::elements::<T>("data")] },
    );

    fn blank() -> ArrayD<T> {
        Array::from_shape_simple_fn(IxDyn(&[0]), T::blank)
    }

    fn walk<V: Visit>(array: &ArrayD<T>, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        let at = v.part(at, 0, |v, mut at| {
            v.check(&at, 0, check_rank(array.ndim() as u64))?;
            for (nth, &number) in (0..).zip([array.ndim()].iter().chain(array.shape())) {
                at = v.part(at, nth, |v, at| v.tag(at, number as u64))?;
            }
            Ok(at)
        })?;
        walk_elements(array, v, at)
    }

    fn walk_mut<V: VisitMut>(array: &mut ArrayD<T>, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        let at = v.part(at, 0, |v, mut at| {
            let mut nth = 0;
            while nth <= array.ndim() {
                at = v.part(at, nth as u32, |v, at| take_number(array, nth, v, at))?;
                nth += 1;
            }
            Ok(at)
        })?;
        walk_elements_mut(array, v, at)
    }
}

fn check_rank(rank: u64) -> Result<()> {
    if rank > MAX_RANK {
        return Err(error!(Length, "{rank} dimensions are more than the {MAX_RANK} that an array may have"));
    }
    Ok(())
}

/// Takes the rank if `nth` is 0, and else a dimension.
fn take_number<T: Walk, V: VisitMut>(
    array: &mut ArrayD<T>,
    nth: usize,
    v: &mut V,
    at: V::At,
) -> Walked<V::At> {
    let current = nth.checked_sub(1).map_or(array.ndim(), |axis| array.shape()[axis]) as u64;
    let (at, number) = v.tag(at, || current)?;
    if number == current {
        return Ok(at);
    }
    let rank = if nth == 0 { number } else { array.ndim() as u64 };
    let new = check_rank(rank).and_then(|()| {
        let mut shape = Vec::new();
        if let Some(axis) = nth.checked_sub(1) {
            shape.extend(array.shape()[..axis].iter().map(|&len| len as u64));
            shape.push(number);
        }
        shape.resize(rank as usize, 0);
        reshaped(v, &at, &shape)
    });
    *array = v.check(&at, 8, new)?;
    Ok(at)
}
