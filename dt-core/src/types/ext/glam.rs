//! The types of `glam` that have padding. The others are their arrays; see `impls/wrappers.rs`.

use crate::type_map::{Note, TypeMap};
use crate::types::adapter::Adapter;
use crate::types::walk_by;
use crate::walk::{Visit, VisitMut, Walk, Walked, read_as, write_as};
use glam::{Affine3A, Mat3A, Vec3A};

/// The adapter of these types.
#[derive(Debug)]
pub struct Padded;

macro_rules! padded {
    ($($type:ty as $array:ty $(=> $note:ident)?, $write:expr, $read:expr;)*) => {$(
        impl Adapter<$type> for Padded {
            type Marker = ();
            const MAP: TypeMap = TypeMap::opaque::<$type>(&const { { *<$array as Walk>::MAP }$(.noted(Note::$note))? });

            #[inline]
            fn blank() -> $type {
                <$type>::ZERO
            }

            #[inline]
            fn walk<V: Visit>(value: &$type, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
                write_as::<V, $array>(v, at, Ok($write(value)))
            }

            #[inline]
            fn walk_mut<V: VisitMut>(value: &mut $type, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
                read_as(v, at, value, |array: $array| Ok($read(&array)))
            }
        }

        walk_by! { [] $type => Padded; }
    )*};
}

padded! {
    Vec3A as [f32; 3], |vector: &Vec3A| vector.to_array(), |array: &[f32; 3]| Vec3A::from_array(*array);
    Mat3A as [[f32; 3]; 3] => Matrix, Mat3A::to_cols_array_2d, Mat3A::from_cols_array_2d;
    Affine3A as [[f32; 3]; 4] => Matrix, Affine3A::to_cols_array_2d, Affine3A::from_cols_array_2d;
}
