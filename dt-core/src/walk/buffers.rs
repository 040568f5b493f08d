//! Walks sub-buffers: vectors, slices and text.
#![allow(unsafe_code)]

use super::capability::{BorrowMark, SharedMark};
use super::containers::map_of;
use super::form::{Nested, Plain};
use super::traits::Walk;
use super::visit::{Visit, VisitMut};
use crate::describe::TypeMap;
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

macro_rules! buffers {
    ($($buffer:ty, $holder:literal, $marker:ty, $(filled by $fill:ident)?;)*) => {$(
        // SAFETY: the map claims nothing about the memory of a sub-buffer, and borrows are marked.
        #[diagnostic::do_not_recommend]
        unsafe impl<T: Walk<F::Element>, F: Nested> Walk<F> for $buffer {
            type Marker = $marker;
            const MAP: &'static TypeMap = &TypeMap::buffer::<Self>(map_of::<T, F::Element>, F::COUNTED, false);

            #[inline]
            fn blank() -> Self {
                Self::default()
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Option<V::At> {
                let (rule, lens) = F::split(lens, $holder);
                v.slice::<T, F::Element>(at, self, rule, lens)
            }

            buffers!(@walk_mut $holder $($fill)?);
        }
    )*};
    (@walk_mut $holder:literal $fill:ident) => {
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Option<V::At> {
            let (rule, lens) = F::split(lens, $holder);
            v.$fill::<T, F::Element>(at, self, rule, lens)
        }
    };
    (@walk_mut $holder:literal) => {
        fn walk_mut<V: VisitMut>(&mut self, _: &mut V, _: V::At, _: F::Lens) -> Option<V::At> {
            unreachable!("the marker keeps a shared borrow out of every target")
        }
    };
}

buffers! {
    Vec<T>, "Vec", T::Marker, filled by vec;
    Box<[T]>, "slice", T::Marker, filled by boxed_slice;
    &mut [T], "slice", (T::Marker, BorrowMark), filled by slice;
    &[T], "slice", (T::Marker, SharedMark),;
}

// SAFETY: the map claims nothing about the memory of a sub-buffer, and the borrow is marked.
#[diagnostic::do_not_recommend]
unsafe impl<T: Walk<F::Element>, F: Nested> Walk<F> for &Vec<T> {
    type Marker = (T::Marker, SharedMark);
    const MAP: &'static TypeMap = &TypeMap::buffer::<Self>(map_of::<T, F::Element>, F::COUNTED, false);

    fn blank() -> Self {
        const { &Vec::new() }
    }

    #[inline]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Option<V::At> {
        <Vec<T> as Walk<F>>::walk(self, v, at, lens)
    }

    buffers!(@walk_mut "Vec");
}

// SAFETY: the map claims nothing about the memory of a sub-buffer.
#[diagnostic::do_not_recommend]
unsafe impl<F: Nested<Element = Plain>> Walk<F> for String {
    type Marker = ();
    const MAP: &'static TypeMap = &TypeMap::buffer::<Self>(map_of::<u8, Plain>, F::COUNTED, true);

    #[inline]
    fn blank() -> Self {
        Self::new()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Option<V::At> {
        v.slice::<u8, Plain>(at, self.as_bytes(), F::split(lens, "String").0, ())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Option<V::At> {
        v.string(at, self, F::split(lens, "String").0)
    }
}

// SAFETY: the map claims nothing about the memory of a sub-buffer, and the borrow is marked.
#[diagnostic::do_not_recommend]
unsafe impl<F: Nested<Element = Plain>> Walk<F> for &str {
    type Marker = SharedMark;
    const MAP: &'static TypeMap = &TypeMap::buffer::<Self>(map_of::<u8, Plain>, F::COUNTED, true);

    #[inline]
    fn blank() -> Self {
        ""
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Option<V::At> {
        v.slice::<u8, Plain>(at, self.as_bytes(), F::split(lens, "str").0, ())
    }

    buffers!(@walk_mut "str");
}
