//! The matrices of `nalgebra` that are on the heap. The others are their arrays; see `std/wrappers.rs`.

use super::dimensioned::{self, RULE, unfit};
use crate::error::Result;
use crate::type_map::{Field, TypeMap};
use crate::types::adapter::Adapter;
use crate::types::{sequences, walk_by};
use crate::walk::{AsVec, Plain, VecLike, Visit, VisitMut, Walk, Walked, reuse};
use alloc::vec::Vec;
use nalgebra::{Const, DVector, Dim, Dyn, Matrix, RawStorage, VecStorage};

/// The adapter of these matrices.
#[derive(Debug)]
pub struct Matrices;

/// A `DMatrix`, or one with a fixed number of rows, such as a `Matrix3xX`.
type Columns<T, R> = Matrix<T, R, Dyn, VecStorage<T, R, Dyn>>;

walk_by! {

    [T, R: Dim,] Columns<T, R> => Matrices;
}

fn vector<T>(items: Vec<T>) -> DVector<T> {
    DVector::from_vec_storage(VecStorage::new(Dyn(items.len()), Const, items))
}

impl<T> VecLike<T> for DVector<T> {
    fn take_vec(&mut self) -> Vec<T> {
        core::mem::replace(self, vector(Vec::new())).data.into()
    }

    fn put_vec(&mut self, vec: Vec<T>) {
        *self = vector(vec);
    }
}

sequences! {
    [T,] DVector<T>, "DVector", vector(Vec::new()), |vector| &vector.data.as_vec()[..], &mut AsVec::new(vector);
}

fn shape_of<T, R: Dim>(matrix: &Columns<T, R>) -> [u64; 2]
where
    VecStorage<T, R, Dyn>: RawStorage<T, R, Dyn>,
{
    [matrix.nrows() as u64, matrix.ncols() as u64]
}

/// A blank matrix of this shape, under the limits.
fn reshaped<T: Walk, R: Dim, V: VisitMut>(v: &mut V, at: &V::At, shape: [u64; 2]) -> Result<Columns<T, R>>
where
    VecStorage<T, R, Dyn>: RawStorage<T, R, Dyn>,
{
    let [Ok(rows), Ok(columns)] = shape.map(usize::try_from) else { return Err(unfit(&shape)) };
    let count = rows.checked_mul(columns).filter(|_| R::try_to_usize().is_none_or(|fixed| fixed == rows));
    let elements = v.blanks::<T>(at, count.ok_or_else(|| unfit(&shape))? as u64)?;
    Ok(Matrix::from_data(VecStorage::new(R::from_usize(rows), Dyn(columns), elements)))
}

impl<T: Walk, R: Dim> Adapter<Columns<T, R>> for Matrices
where
    VecStorage<T, R, Dyn>: RawStorage<T, R, Dyn>,
{
    type Marker = T::Marker;
    // The second name keeps it from opening as an `ndarray` array, which would transpose it.
    const MAP: TypeMap = dimensioned::map::<Columns<T, R>>(
        const { &[Field::__new("shape", None, <[u64; 2] as Walk>::MAP), dimensioned::elements::<T>("columns")] },
    );

    fn blank() -> Columns<T, R> {
        Matrix::from_data(VecStorage::new(R::from_usize(R::try_to_usize().unwrap_or(0)), Dyn(0), Vec::new()))
    }

    fn walk<V: Visit>(matrix: &Columns<T, R>, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        let at = v.tag(at, shape_of(matrix))?;
        v.dimensions(matrix.len());
        v.part(at, 1, |v, at| v.sequence::<T, Plain>(at, matrix.data.as_slice(), RULE, ()))
    }

    fn walk_mut<V: VisitMut>(matrix: &mut Columns<T, R>, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        let (at, shape) = v.tag(at, || shape_of(matrix))?;
        if shape != shape_of(matrix) {
            let new = reshaped(v, &at, shape);
            *matrix = v.check(&at, 16, new)?;
        } else {
            reuse::<T, Plain>(v, matrix.data.as_mut_slice());
        }
        let at = v.dimensions(at, matrix.len())?;
        v.part(at, 1, |v, at| v.sequence::<T, Plain>(at, matrix.data.as_mut_slice(), RULE, ()))
    }
}
