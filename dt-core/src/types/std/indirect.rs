//! Walks the common types whose maps claim nothing about their memory: sub-buffers, `Option` and `Box`.
#![allow(unsafe_code)]

use crate::error::error;
use crate::type_map::TypeMap;
use crate::walk::memory::blank;
use crate::walk::memory::numbers::List;
use crate::walk::{
    AsVec, Attributes, BorrowMark, Growth, Nested, Plain, SharedMark, Storage, Visit, VisitMut, Visitor,
    Walk, Walked, reuse,
};
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Display;

/// The map of `T`, as a function: a constant that named it could depend on itself.
pub(crate) fn map_of<T: Walk<F>, F: Attributes>() -> &'static TypeMap {
    T::MAP
}

/// Stops at a tag that has just been read and is no variant's.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn bad_tag<V: Visitor, Tag: Display + Walk>(v: &mut V, at: V::At, tag: Tag, of: &str) -> Walked<V::At> {
    #[cold]
    #[inline(never)]
    fn unknown(tag: impl Display, of: &str) -> crate::error::Error {
        error!(InvalidValue, "{tag} is not a tag of {of}")
    }
    Err(v.fail(&at, Tag::MAP.facts.least as usize, unknown(tag, of)))
}

macro_rules! buffers {
    ($($buffer:ty $(: $lent:ident)?, $holder:literal, $marker:ty, $(|$this:ident| $storage:expr)?;)*) => {$(
        // SAFETY: the map claims nothing about the memory of a sub-buffer, and borrows are marked.
        #[diagnostic::do_not_recommend]
        unsafe impl<T: Walk<F::Element>, F: Nested> Walk<F> for $buffer {
            type Marker = $marker;
            const MAP: &'static TypeMap = &TypeMap::buffer::<Self>(map_of::<T, F::Element>, F::COUNTED, false)$(.$lent())?;

            // A borrowed sub-buffer is a sub-buffer too, with no box around it.
            const BORROWED: &'static TypeMap = &TypeMap::buffer::<&Self>(map_of::<T, F::Element>, F::COUNTED, false);

            #[inline]
            fn walk_borrowed<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                <Self as Walk<F>>::walk(self, v, at, lens)
            }

            #[inline]
            fn blank() -> Self {
                Self::default()
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                let (rule, lens) = F::split(lens, $holder);
                v.sequence::<T, F::Element>(at, &self[..], rule, lens)
            }

            #[inline(always)]
            fn as_list(&self) -> Option<List<'_>> {
                List::of::<T, F::Element>(&self[..])
            }

            buffers!(@walk_mut $holder $(|$this| $storage)?);
        }
    )*};
    (@walk_mut $holder:literal |$this:ident| $storage:expr) => {
        #[inline]
        fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
            let (rule, lens) = F::split(lens, $holder);
            let $this = self;
            v.sequence::<T, F::Element>(at, $storage, rule, lens)
        }

        #[inline(always)]
        fn set_list(&mut self, list: List<'_>) -> bool {
            let $this = self;
            if let Growth::Vec(vec) = Storage::growth($storage) { list.copy_to::<T, F::Element>(vec) } else { false }
        }
    };
    (@walk_mut $holder:literal) => {
        fn walk_mut<V: VisitMut>(&mut self, _: &mut V, _: V::At, _: F::Lens) -> Walked<V::At> {
            unreachable!("the marker keeps a shared borrow out of every target")
        }
    };
}

buffers! {
    Vec<T>, "Vec", T::Marker, |vec| vec;
    Box<[T]>, "slice", T::Marker, |items| &mut AsVec::new(items);
    &mut [T]: lent, "slice", (T::Marker, BorrowMark), |items| &mut **items;
    &[T]: lent, "slice", (T::Marker, SharedMark),;
}

// SAFETY: the map is that of a box or a sub-buffer, which claims nothing, and the borrow is marked.
#[diagnostic::do_not_recommend]
unsafe impl<T: Walk<F::Content>, F: Nested> Walk<F> for &T {
    type Marker = (T::Marker, SharedMark);
    const MAP: &'static TypeMap = &T::BORROWED.lent();

    fn blank() -> Self {
        unreachable!("the marker keeps a shared borrow out of every target")
    }

    #[inline]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        T::walk_borrowed(self, v, at, lens)
    }

    buffers!(@walk_mut "reference");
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
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        v.sequence::<u8, Plain>(at, self.as_bytes(), F::split(lens, "String").0, ())
    }

    #[inline]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        v.text(at, self, F::split(lens, "String").0)
    }
}

// SAFETY: the map claims nothing about the memory of a sub-buffer, and the borrow is marked.
#[diagnostic::do_not_recommend]
unsafe impl<F: Nested<Element = Plain>> Walk<F> for &str {
    type Marker = SharedMark;
    const MAP: &'static TypeMap = &TypeMap::buffer::<Self>(map_of::<u8, Plain>, F::COUNTED, true).lent();

    #[inline]
    fn blank() -> Self {
        ""
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        v.sequence::<u8, Plain>(at, self.as_bytes(), F::split(lens, "str").0, ())
    }

    buffers!(@walk_mut "str");
}

/// The map of a `Self` that travels as an `Option` of this.
macro_rules! option_map {
    ($content:expr) => {{
        use $crate::type_map::{Field, Repr, Variant};
        let variants = const {
            &[
                Variant::__new("None", 0, &[]),
                Variant::__new("Some", 1, const { &[Field::__new("0", None, $content)] }),
            ]
        };
        TypeMap::enumeration::<Self>(Repr::Builtin, <u8 as Walk>::MAP, variants)
    }};
}

pub(crate) use option_map;

// SAFETY: the map claims nothing about the memory of an enum with data.
#[diagnostic::do_not_recommend]
unsafe impl<T: Walk<F::Content>, F: Nested> Walk<F> for Option<T> {
    type Marker = T::Marker;
    const MAP: &'static TypeMap = &option_map!(T::MAP);

    #[inline]
    fn blank() -> Self {
        None
    }

    #[inline]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let at = v.tag(at, u8::from(self.is_some()))?;
        match self {
            Some(value) => v.field::<T, F::Content>(at, 1, value, lens),
            None => Ok(at),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        match v.tag(at, || u8::from(self.is_some()))? {
            (at, 0) => {
                *self = None;
                Ok(at)
            }
            (at, 1) => {
                reuse::<T, F::Content>(v, self.as_mut());
                v.field::<T, F::Content>(at, 1, self.get_or_insert_with(T::blank), lens)
            }
            (at, tag) => bad_tag(v, at, tag, "Option"),
        }
    }
}

// SAFETY: the map claims nothing about the memory of a `Box`.
#[diagnostic::do_not_recommend]
unsafe impl<T: Walk<F::Content>, F: Nested> Walk<F> for Box<T> {
    type Marker = T::Marker;
    const MAP: &'static TypeMap = &TypeMap::boxed::<Self>(map_of::<T, F::Content>).lingering();

    fn blank() -> Self {
        blank::boxed::<T, F::Content>()
    }

    #[inline]
    fn renew(&mut self) {
        T::renew(self);
    }

    #[inline]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        v.boxed::<T, F::Content>(at, self, lens)
    }

    #[inline]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        v.boxed::<T, F::Content>(at, self, lens)
    }
}
