//! Walks values whose parts lie in their own memory: arrays, and the structs that cannot use the derive.
#![allow(unsafe_code)]

use super::filled::extent;
use super::indirect::map_of;
use crate::type_map::{Field, Repr, TypeMap};
use crate::walk::attributes::Each;
use crate::walk::{Attributes, Filled, Nested, Plain, Second, Visit, VisitMut, Walk, Walked, renew_each};
use core::marker::PhantomData;

/// Implements `Walk` for a struct, all of whose fields are listed. One that follows `forgets` is
/// not sent, and unpacking resets it.
macro_rules! record {
    ($type:ident { $($field:tt: $part:ty),* } $($forgets:tt)*) => {
        $crate::types::std::inline::record!([] $type, $crate::type_map::Repr::Rust, (), { $($field: $part),* } $($forgets)*);
    };
    (
        [$($param:ident)*] $type:ty, $repr:expr, $marker:ty, { $($field:tt: $part:ty),* }
        $(forgets $local:ident: $local_type:ty)?
    ) => {
        #[allow(unsafe_code, unused_imports, unused_variables, unused_mut, unused_unsafe)]
        const _: () = {
            use $crate::type_map::{Field, TypeMap};
            use $crate::walk::attributes::Plain;
            use $crate::walk::traits::Walk;
            use $crate::walk::visit::{Visit, VisitMut, Walked};

            // SAFETY: the offsets are the compiler's, and every field is listed.
            #[diagnostic::do_not_recommend]
            unsafe impl<$($param: Walk),*> Walk for $type {
                type Marker = $marker;
                const MAP: &'static TypeMap = &TypeMap::__struct::<Self>($repr, &[
                    $(Field::__new(stringify!($field), Some(core::mem::offset_of!(Self, $field)), <$part as Walk>::MAP),)*
                    $(Field::__skipped::<$local_type>(stringify!($local), Some(core::mem::offset_of!(Self, $local))))?
                ]);

                #[inline]
                unsafe fn init(slot: *mut Self) {
                    // SAFETY: each field is an aligned part of the caller's slot.
                    unsafe {
                        $(<$part as Walk>::init(&raw mut (*slot).$field);)*
                        $((&raw mut (*slot).$local).write(Default::default());)?
                    }
                }

                #[inline]
                fn renew(&mut self) {
                    $(<$part as Walk>::renew(&mut self.$field);)*
                }

                #[cfg_attr(not(debug_assertions), inline(always))]
                fn walk<V: Visit>(&self, v: &mut V, mut at: V::At, (): ()) -> Walked<V::At> {
                    let mut index = 0..;
                    $(at = v.field::<$part, Plain>(at, index.next().unwrap_or(0), &self.$field, ())?;)*
                    Ok(at)
                }

                #[cfg_attr(not(debug_assertions), inline(always))]
                fn walk_mut<V: VisitMut>(&mut self, v: &mut V, mut at: V::At, (): ()) -> Walked<V::At> {
                    $(self.$local = Default::default();)?
                    let mut index = 0..;
                    $(at = v.field::<$part, Plain>(at, index.next().unwrap_or(0), &mut self.$field, ())?;)*
                    Ok(at)
                }
            }
        };
    };
}
pub(crate) use record;

macro_rules! tuples {
    ([$($index:tt $param:ident)*] $($next_index:tt $next:ident $($rest:tt)*)?) => {
        record!([$($param)*] ($($param,)*), Repr::Builtin, ($($param::Marker,)*), { $($index: $param),* });
        tuples!(@next [$($index $param)*] $($next_index $next $($rest)*)?);
    };
    (@next [$($done:tt)*]) => {};
    (@next [$($done:tt)*] $index:tt $param:ident $($rest:tt)*) => {
        tuples!([$($done)* $index $param] $($rest)*);
    };
}

tuples!([] 0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L);

record!([T] core::ops::Range<T>, Repr::Rust, T::Marker, { start: T, end: T });

#[cfg(feature = "num-complex")]
record!([T] num_complex::Complex<T>, Repr::C { packed: 0, align: 1 }, T::Marker, { re: T, im: T });

// SAFETY: an array is its elements, one extent apart, and `init` writes each.
#[diagnostic::do_not_recommend]
unsafe impl<T: Walk<F::Content>, F: Nested, const N: usize> Walk<F> for [T; N] {
    type Marker = T::Marker;
    const MAP: &'static TypeMap = &TypeMap::array::<Self>(T::MAP, N);

    #[inline]
    unsafe fn init(slot: *mut Self) {
        if const { T::MAP.is_plain() } {
            // SAFETY: the slot is writable, and zeros are a plain value.
            return unsafe { slot.write_bytes(0, 1) };
        }
        for index in 0..N {
            // SAFETY: the element lies inside the caller's slot.
            unsafe { T::init(slot.cast::<T>().add(index)) }
        }
    }

    #[inline]
    fn renew(&mut self) {
        renew_each::<T, F::Content>(self);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        v.array::<T, F::Content>(at, self, lens)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        v.array::<T, F::Content>(at, self, lens)
    }
}

// SAFETY: the map claims nothing about the memory of a sub-buffer, and `init` writes every element.
#[diagnostic::do_not_recommend]
unsafe impl<T: Walk<F::Element>, F: Nested, const N: usize> Walk<Filled<F>> for [T; N] {
    type Marker = T::Marker;
    const MAP: &'static TypeMap =
        &TypeMap::buffer::<Self>(map_of::<T, F::Element>, F::COUNTED, false).unknown_inside().filled();

    #[inline]
    unsafe fn init(slot: *mut Self) {
        // SAFETY: it asks the same of the slot as this function does.
        unsafe { <Self as Walk<Each<F::Element>>>::init(slot) }
    }

    /// How far the next message fills it is not known yet, so all is made blank, but for the caller's pointers.
    fn renew(&mut self) {
        if T::MAP.holds_lent() {
            renew_each::<T, F::Element>(self);
        } else {
            self.fill_with(T::blank);
        }
    }

    #[inline]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let (rule, lens) = F::split(lens, "array");
        let (rule, len) = v.check(&at, 0, extent(rule, N))?;
        v.sequence::<T, F::Element>(at, &self[..len], rule, lens)
    }

    #[inline]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let (rule, lens) = F::split(lens, "array");
        let (rule, len) = v.check(&at, 0, extent(rule, N))?;
        v.sequence::<T, F::Element>(at, &mut self[..len], rule, lens)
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
    fn walk<V: Visit>(&self, _: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        Ok(at)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk_mut<V: VisitMut>(&mut self, _: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        Ok(at)
    }
}

// SAFETY: the offsets are the compiler's, and both fields are listed.
#[diagnostic::do_not_recommend]
unsafe impl<K: Walk, T: Walk<F>, F: Attributes> Walk<Second<F>> for (K, T) {
    type Marker = (K::Marker, T::Marker);
    const MAP: &'static TypeMap = &TypeMap::__struct::<Self>(
        Repr::Builtin,
        &[
            Field::__new("0", Some(core::mem::offset_of!(Self, 0)), K::MAP),
            Field::__new("1", Some(core::mem::offset_of!(Self, 1)), T::MAP),
        ],
    );

    fn blank() -> Self {
        (K::blank(), T::blank())
    }

    fn renew(&mut self) {
        K::renew(&mut self.0);
        T::renew(&mut self.1);
    }

    #[inline]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let at = v.field::<K, Plain>(at, 0, &self.0, ())?;
        v.field::<T, F>(at, 1, &self.1, lens)
    }

    #[inline]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let at = v.field::<K, Plain>(at, 0, &mut self.0, ())?;
        v.field::<T, F>(at, 1, &mut self.1, lens)
    }
}
