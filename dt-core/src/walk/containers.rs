//! Walks the containers that hold a known number of values: arrays, `Option` and `Box`.
#![allow(unsafe_code)]

use super::blank;
use super::form::{Form, Nested, Plain};
use super::traits::Walk;
use super::visit::{Count, Rule, Visit, VisitMut, Visitor};
use crate::describe::{Field, Repr, TypeMap, Variant};
use crate::error::error;
use alloc::boxed::Box;
use core::fmt::Display;
use core::marker::PhantomData;

/// The map of `T`, as a function: a constant that named it could depend on itself.
pub(super) fn map_of<T: Walk<F>, F: Form>() -> &'static TypeMap {
    T::MAP
}

/// Stops at a tag that has just been read and is no variant's.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn bad_tag<V: Visitor, Tag: Display + Walk>(v: &mut V, at: V::At, tag: Tag, of: &str) -> Option<V::At> {
    v.fail(at, Tag::MAP.facts.least as usize, error!(InvalidValue, "{tag} is not a tag of {of}"))
}

const ARRAY: Rule = Rule::new(Count::Inline, "array");

// SAFETY: an array is its elements, one extent apart, and `init` writes each.
#[diagnostic::do_not_recommend]
unsafe impl<T: Walk<F::Content>, F: Nested, const N: usize> Walk<F> for [T; N] {
    type Marker = T::Marker;
    const MAP: &'static TypeMap = &TypeMap::array::<Self>(T::MAP, N);

    #[inline]
    unsafe fn init(slot: *mut Self) {
        if const { T::MAP.is_plain() } {
            // SAFETY: the caller's promise, and zeros are a plain value.
            return unsafe { slot.write_bytes(0, 1) };
        }
        for index in 0..N {
            // SAFETY: the element lies inside the caller's slot.
            unsafe { T::init(slot.cast::<T>().add(index)) }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Option<V::At> {
        v.slice::<T, F::Content>(at, self, ARRAY, lens)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Option<V::At> {
        v.slice::<T, F::Content>(at, self, ARRAY, lens)
    }
}

// SAFETY: the map claims nothing about the memory of an enum with data.
#[diagnostic::do_not_recommend]
unsafe impl<T: Walk<F::Content>, F: Nested> Walk<F> for Option<T> {
    type Marker = T::Marker;
    const MAP: &'static TypeMap = &TypeMap::enumeration::<Self>(
        Repr::Builtin,
        <u8 as Walk>::MAP,
        &[Variant::__new("None", 0, &[]), Variant::__new("Some", 1, &[Field::__new("0", None, T::MAP)])],
    );

    #[inline]
    fn blank() -> Self {
        None
    }

    #[inline]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Option<V::At> {
        let at = v.tag(at, u8::from(self.is_some()))?;
        match self {
            Some(value) => v.field::<T, F::Content>(at, 1, value, lens),
            None => Some(at),
        }
    }

    #[inline]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Option<V::At> {
        match v.tag(at, || u8::from(self.is_some()))? {
            (at, 0) => {
                *self = None;
                Some(at)
            }
            (at, 1) => v.field::<T, F::Content>(at, 1, self.get_or_insert_with(T::blank), lens),
            (at, tag) => bad_tag(v, at, tag, "Option"),
        }
    }
}

// SAFETY: the map claims nothing about the memory of a `Box`.
#[diagnostic::do_not_recommend]
unsafe impl<T: Walk<F::Content>, F: Nested> Walk<F> for Box<T> {
    type Marker = T::Marker;
    const MAP: &'static TypeMap = &TypeMap::boxed::<Self>(map_of::<T, F::Content>);

    fn blank() -> Self {
        blank::boxed::<T, F::Content>()
    }

    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Option<V::At> {
        v.boxed::<T, F::Content>(at, self, lens)
    }

    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Option<V::At> {
        v.boxed::<T, F::Content>(at, self, lens)
    }
}

// SAFETY: it has no memory and no parts.
#[diagnostic::do_not_recommend]
unsafe impl<T: ?Sized> Walk<Plain> for PhantomData<T> {
    type Marker = ();
    const MAP: &'static TypeMap = &TypeMap::__struct::<Self>(Repr::Builtin, &[]);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn blank() -> Self {
        Self
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk<V: Visit>(&self, _: &mut V, at: V::At, (): ()) -> Option<V::At> {
        Some(at)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk_mut<V: VisitMut>(&mut self, _: &mut V, at: V::At, (): ()) -> Option<V::At> {
        Some(at)
    }
}
