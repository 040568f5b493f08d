//! The types of `glam`, each as its array.
#![allow(unsafe_code)]

use crate::type_map::{Note, TypeMap};
use crate::types::adapter::Adapter;
use crate::types::std::wrappers::same_memory;
use crate::types::walk_by;
use crate::walk::{Nested, Visit, VisitMut, Walk, Walked, read_as, write_as};
use glam::{Affine2, Affine3A, Mat3A, Vec3A};

/// Which types `glam` has depends on its version and its features. Each that it has hides the stand-in of its name.
macro_rules! dense {
    ($($type:ident => $array:ty $(, $note:ident)?;)*) => {$(
        #[allow(dead_code)]
        #[repr(transparent)]
        struct $type($array);

        const _: () = {
            #[allow(unused_imports)]
            use glam::*;
            same_memory! { [] $type => $array $(, $note)?; }
        };
    )*};
}

// Each is `repr(C)` over its components in this order, or `repr(transparent)` over a vector of them.
dense! {
    Vec2 => [f32; 2];
    Vec3 => [f32; 3];
    Vec4 => [f32; 4];
    DVec2 => [f64; 2];
    DVec3 => [f64; 3];
    DVec4 => [f64; 4];
    IVec2 => [i32; 2];
    IVec3 => [i32; 3];
    IVec4 => [i32; 4];
    UVec2 => [u32; 2];
    UVec3 => [u32; 3];
    UVec4 => [u32; 4];
    I64Vec2 => [i64; 2];
    I64Vec3 => [i64; 3];
    I64Vec4 => [i64; 4];
    U64Vec2 => [u64; 2];
    U64Vec3 => [u64; 3];
    U64Vec4 => [u64; 4];
    Quat => [f32; 4];
    Mat2 => [[f32; 2]; 2], Matrix;
    Mat3 => [[f32; 3]; 3], Matrix;
    Mat4 => [[f32; 4]; 4], Matrix;
    DQuat => [f64; 4];
    DMat2 => [[f64; 2]; 2], Matrix;
    DMat3 => [[f64; 3]; 3], Matrix;
    DMat4 => [[f64; 4]; 4], Matrix;
    Affine3 => [[f32; 3]; 4], Matrix;
    DAffine2 => [[f64; 2]; 3], Matrix;
    DAffine3 => [[f64; 3]; 4], Matrix;
}

/// The adapter of those that have padding.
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
    Affine2 as [[f32; 2]; 3] => Matrix, Affine2::to_cols_array_2d, Affine2::from_cols_array_2d;
    Affine3A as [[f32; 3]; 4] => Matrix, Affine3A::to_cols_array_2d, Affine3A::from_cols_array_2d;
}
