//! Walks types whose memory is exactly that of another, so that they get its kernels and layouts.
#![allow(unsafe_code)]

use crate::type_map::TypeMap;
use crate::walk::{Nested, Visit, VisitMut, Walk, Walked};

/// Each `$type` must be one `$inner` with nothing around it, and be valid whenever that is.
macro_rules! same_memory {
    ($([$($generics:tt)*] $type:ty => $inner:ty $(, $note:ident)?;)*) => {$(
        // SAFETY: the memory is that of the inner type, so its map and its marker are true of this one.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)* F: Nested> Walk<F> for $type
        where
            $inner: Walk<F::Content>,
        {
            type Marker = <$inner as Walk<F::Content>>::Marker;
            const MAP: &'static TypeMap = &<$inner as Walk<F::Content>>::MAP.same_for::<Self, F::Content>()$(.noted(crate::type_map::Note::$note))?;

            #[inline]
            unsafe fn init(slot: *mut Self) {
                // SAFETY: the slot is one of the inner type too.
                unsafe { <$inner as Walk<F::Content>>::init(slot.cast()) }
            }

            #[inline]
            fn renew(&mut self) {
                // SAFETY: the memory is a value of the inner type, and any such value is one of this.
                <$inner as Walk<F::Content>>::renew(unsafe { &mut *core::ptr::from_mut(self).cast::<$inner>() });
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                // SAFETY: the memory is a value of the inner type.
                let inner = unsafe { &*core::ptr::from_ref(self).cast::<$inner>() };
                <$inner as Walk<F::Content>>::walk(inner, v, at, lens)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                // SAFETY: the memory is a value of the inner type, and any such value is one of this.
                let inner = unsafe { &mut *core::ptr::from_mut(self).cast::<$inner>() };
                <$inner as Walk<F::Content>>::walk_mut(inner, v, at, lens)
            }
        }
    )*};
}

// Each is `repr(transparent)`, with a public field.
same_memory! {
    [T,] core::num::Wrapping<T> => T;
    [T,] core::num::Saturating<T> => T;
    [T,] core::cmp::Reverse<T> => T;
}

// Each is `repr(C)` or `repr(transparent)` over one field.
#[cfg(feature = "nalgebra")]
same_memory! {
    [T: nalgebra::Scalar, const D: usize,] nalgebra::Point<T, D> => [T; D];
    [T,] nalgebra::Quaternion<T> => [T; 4];
    [T,] nalgebra::Unit<T> => T;
    [T, const D: usize,] nalgebra::Translation<T, D> => [T; D];
    [T, const D: usize,] nalgebra::Rotation<T, D> => nalgebra::SMatrix<T, D, D>;
}

// SAFETY: a matrix is `repr(C)` over its columns and a marker, which `same_for` confirms by its size.
// With one column, that is the memory of the column too.
#[cfg(feature = "nalgebra")]
#[diagnostic::do_not_recommend]
unsafe impl<T, F: Nested, const R: usize, const C: usize> Walk<F> for nalgebra::SMatrix<T, R, C>
where
    [T; R]: Walk<F>,
    [[T; R]; C]: Walk<F>,
{
    type Marker = <[T; R] as Walk<F>>::Marker;
    const MAP: &'static TypeMap = &match C {
        1 => <[T; R] as Walk<F>>::MAP.same_for::<Self, F>(),
        _ => <[[T; R]; C] as Walk<F>>::MAP.same_for::<Self, F>().noted(crate::type_map::Note::Matrix),
    };

    #[inline]
    unsafe fn init(slot: *mut Self) {
        // SAFETY: the slot is one of the columns too.
        unsafe { <[[T; R]; C] as Walk<F>>::init(slot.cast()) }
    }

    #[inline]
    fn renew(&mut self) {
        <[[T; R]; C] as Walk<F>>::renew(&mut self.data.0);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        match &self.data.0[..] {
            [column] => <[T; R] as Walk<F>>::walk(column, v, at, lens),
            _ => <[[T; R]; C] as Walk<F>>::walk(&self.data.0, v, at, lens),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        match &mut self.data.0[..] {
            [column] => <[T; R] as Walk<F>>::walk_mut(column, v, at, lens),
            _ => <[[T; R]; C] as Walk<F>>::walk_mut(&mut self.data.0, v, at, lens),
        }
    }
}

/// Which types `glam` has depends on its version and its features. Each that it has hides the stand-in of its name.
#[cfg(feature = "glam")]
macro_rules! glam {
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
#[cfg(feature = "glam")]
glam! {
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
