//! The isometries and similarities of `nalgebra`.

use crate::error::error;
use crate::type_map::{Field, Repr, TypeMap};
use crate::types::adapter::Adapter;
use crate::types::walk_by;
use crate::walk::{Plain, Visit, VisitMut, Walk, Walked};
use nalgebra::{AbstractRotation, Isometry, RealField, Scalar, Similarity, Translation};

/// The adapter of these types.
#[derive(Debug)]
pub struct Geometry;

walk_by! {
    [T, R, const D: usize,] Isometry<T, R, D> => Geometry;
    [T, R, const D: usize,] Similarity<T, R, D> => Geometry;
}

impl<T: Walk + Scalar, R: Walk, const D: usize> Adapter<Isometry<T, R, D>> for Geometry {
    type Marker = (T::Marker, R::Marker);
    const MAP: TypeMap = TypeMap::opaque::<Isometry<T, R, D>>(&TypeMap::__struct::<Isometry<T, R, D>>(
        Repr::Rust,
        &[
            Field::__new("rotation", None, R::MAP),
            Field::__new("translation", None, <Translation<T, D> as Walk>::MAP),
        ],
    ));

    fn blank() -> Isometry<T, R, D> {
        Isometry { rotation: R::blank(), translation: <Translation<T, D> as Walk>::blank() }
    }

    #[inline]
    fn walk<V: Visit>(isometry: &Isometry<T, R, D>, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        let at = v.field::<R, Plain>(at, 0, &isometry.rotation, ())?;
        v.field::<_, Plain>(at, 1, &isometry.translation, ())
    }

    #[inline]
    fn walk_mut<V: VisitMut>(
        isometry: &mut Isometry<T, R, D>,
        v: &mut V,
        at: V::At,
        (): (),
    ) -> Walked<V::At> {
        let at = v.field::<R, Plain>(at, 0, &mut isometry.rotation, ())?;
        v.field::<_, Plain>(at, 1, &mut isometry.translation, ())
    }
}

impl<T: Walk + RealField + Copy, R: Walk + AbstractRotation<T, D>, const D: usize>
    Adapter<Similarity<T, R, D>> for Geometry
{
    type Marker = (T::Marker, R::Marker);
    const MAP: TypeMap = TypeMap::opaque::<Similarity<T, R, D>>(&TypeMap::__struct::<Similarity<T, R, D>>(
        Repr::Rust,
        &[
            Field::__new("isometry", None, <Isometry<T, R, D> as Walk>::MAP),
            Field::__new("scaling", None, T::MAP),
        ],
    ));

    fn blank() -> Similarity<T, R, D> {
        Similarity::from_isometry(<Isometry<T, R, D> as Walk>::blank(), T::one())
    }

    #[inline]
    fn walk<V: Visit>(similarity: &Similarity<T, R, D>, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        let at = v.field::<_, Plain>(at, 0, &similarity.isometry, ())?;
        v.field::<T, Plain>(at, 1, &similarity.scaling(), ())
    }

    #[inline]
    fn walk_mut<V: VisitMut>(
        similarity: &mut Similarity<T, R, D>,
        v: &mut V,
        at: V::At,
        (): (),
    ) -> Walked<V::At> {
        let mut scaling = T::one();
        let at = v.field::<_, Plain>(at, 0, &mut similarity.isometry, ())?;
        let at = v.field::<T, Plain>(at, 1, &mut scaling, ())?;
        if scaling.is_zero() {
            return Err(v.fail(
                &at,
                size_of::<T>(),
                error!(InvalidValue, "a similarity cannot scale by zero"),
            ));
        }
        similarity.set_scaling(scaling);
        Ok(at)
    }
}
