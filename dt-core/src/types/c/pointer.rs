//! Walks raw pointers: to a sub-buffer, to one value, and those that may be null.
//!
//! The marker of a pointer keeps it from every safe call. So a walk gets here from an
//! [`Allocated`](crate::Allocated), whose heap knows what each pointer leads to, or else from
//! [`raw`](crate::raw) or [`raw_mut`](crate::raw_mut), under their contract.
#![allow(unsafe_code)]

use crate::error::{Result, error};
use crate::type_map::{Kind, TypeMap};
use crate::types::std::indirect::{bad_tag, map_of, option_map};
use crate::walk::{
    Attributes, Heap, Lease, Nullable, OVERHEAD, One, Pinned, Rule, Stance, Storage, Visit, VisitMut, Walk,
    Walked,
};
use core::marker::PhantomData;
use core::ptr::{self, NonNull};

/// The marker of a raw pointer, which is not `Send`.
#[derive(Debug)]
pub struct RawMark(PhantomData<*const ()>);

// SAFETY: no value of this type is ever made.
unsafe impl Sync for RawMark {}

/// A `*mut T` or a `*const T`.
pub(super) trait Pointer<T> {
    fn get(&self) -> *mut T;

    fn place(&mut self) -> &mut *mut T;
}

impl<T> Pointer<T> for *mut T {
    fn get(&self) -> *mut T {
        *self
    }

    fn place(&mut self) -> &mut *mut T {
        self
    }
}

impl<T> Pointer<T> for *const T {
    fn get(&self) -> *mut T {
        self.cast_mut()
    }

    fn place(&mut self) -> &mut *mut T {
        // SAFETY: the two kinds of pointer have one layout and the same values.
        unsafe { &mut *ptr::from_mut(self).cast() }
    }
}

/// Checks all that can be checked of a pointer and its length.
fn elements<T>(start: *mut T, rule: &Rule) -> Result<*mut [T]> {
    let count = rule.len().expect("pinned attributes give a length").checked()?;
    let len = usize::try_from(count).ok().filter(|&len| core::alloc::Layout::array::<T>(len).is_ok());
    let len = len.ok_or_else(|| error!(Length, "len is {count}, more than the address space holds"))?;
    if len == 0 {
        Ok(ptr::slice_from_raw_parts_mut(NonNull::dangling().as_ptr(), 0))
    } else if start.is_null() {
        Err(error!(Pointer, "len is {count} but the pointer is null"))
    } else {
        pointee(start).map(|start| ptr::slice_from_raw_parts_mut(start, len))
    }
}

/// Checks all that can be checked of a pointer that must lead somewhere.
pub(super) fn pointee<T>(start: *mut T) -> Result<*mut T> {
    if start.is_null() {
        Err(null())
    } else if !start.is_aligned() {
        Err(error!(Pointer, "the pointer is not aligned to {} bytes", align_of::<T>()))
    } else {
        Ok(start)
    }
}

#[cold]
pub(super) fn null() -> crate::error::Error {
    error!(Pointer, "the pointer is null; if it may be, add `nullable`")
}

/// The block of a pointer that dt owns.
fn lease<'p, T, F>(start: &'p mut *mut T, heap: Heap, stance: Stance) -> Lease<'p, T, F> {
    // A shape visits each block once, and its addresses may be noted. Only a user's container can have
    // put a pointer to a filled one here.
    if stance == Stance::Shaping && heap.items(*start).is_ok_and(|items| !items.is_empty()) {
        *start = ptr::null_mut();
    }
    heap.lend(start)
}

/// # Safety
///
/// If `v` has no heap, the contract of `raw` must hold of `start` and its `lens`.
#[inline]
unsafe fn read_buffer<T: Walk<F::Element>, F: Pinned, V: Visit>(
    start: *mut T,
    v: &mut V,
    at: V::At,
    lens: F::Lens,
) -> Walked<V::At> {
    let (rule, lens) = F::split(lens, "buffer");
    let heap = v.context().heap;
    let items = match &heap {
        Some(heap) => heap.items(start),
        // SAFETY: aligned and not null; the contract of `raw` gives `len` valid elements.
        None => elements(start, &rule).map(|items| unsafe { &*items }),
    };
    let items = v.check(&at, 0, items)?;
    v.sequence::<T, F::Element>(at, items, rule, lens)
}

/// # Safety
///
/// If `v` has no heap, the contract of `raw_mut` must hold of `start` and its `lens`.
#[inline]
unsafe fn write_buffer<T: Walk<F::Element>, F: Pinned, V: VisitMut>(
    start: &mut *mut T,
    v: &mut V,
    at: V::At,
    lens: F::Lens,
) -> Walked<V::At> {
    let (rule, lens) = F::split(lens, "buffer");
    if let Some(heap) = v.context().heap {
        let stance = v.stance();
        let mut lease = lease::<T, F::Element>(start, heap, stance);
        let at = v.sequence::<T, F::Element>(at, &mut lease, rule, lens)?;
        let is_new = matches!(stance, Stance::Arriving | Stance::Returning | Stance::Shaping);
        if is_new && !lease.items().is_empty() {
            let paid = v.pay(OVERHEAD);
            v.check(&at, 0, paid)?;
        }
        return Ok(at);
    }
    let items = v.check(&at, 0, elements(*start, &rule))?;
    // SAFETY: aligned and not null; `raw_mut` gives `len` valid elements to us alone. The length is
    // still the one that they were promised for, since the attributes are pinned and `keep` guards its fields.
    v.sequence::<T, F::Element>(at, unsafe { &mut *items }, rule, lens)
}

/// # Safety
///
/// If `v` has no heap, the contract of `raw` must hold of `start`.
unsafe fn read_one<T: Walk<F>, F: Attributes, V: Visit>(
    start: *mut T,
    v: &mut V,
    at: V::At,
    lens: F::Lens,
) -> Walked<V::At> {
    let heap = v.context().heap;
    let value = match &heap {
        Some(heap) => heap.items(start).and_then(|items| items.first().ok_or_else(null)),
        // SAFETY: aligned and not null; the contract of `raw` gives one valid value.
        None => pointee(start).map(|value| unsafe { &*value }),
    };
    let value = v.check(&at, 0, value)?;
    v.boxed::<T, F>(at, value, lens)
}

/// # Safety
///
/// If `v` has no heap, the contract of `raw_mut` must hold of `start`.
unsafe fn write_one<T: Walk<F>, F: Attributes, V: VisitMut>(
    start: &mut *mut T,
    v: &mut V,
    at: V::At,
    lens: F::Lens,
) -> Walked<V::At> {
    let Some(heap) = v.context().heap else {
        let value = v.check(&at, 0, pointee(*start))?;
        // SAFETY: aligned and not null; `raw_mut` gives one valid value to us alone.
        return v.boxed::<T, F>(at, unsafe { &mut *value }, lens);
    };
    let mut lease = lease::<T, F>(start, heap, v.stance());
    if lease.items().is_empty() {
        let allocated = v.pay(OVERHEAD).and_then(|()| lease.reallocate(1));
        v.check(&at, 0, allocated)?;
    }
    v.boxed::<T, F>(at, &mut lease.items()[0], lens)
}

/// Makes a pointer null or not, as a message says. One that dt does not own must be so already.
fn set_presence<T, V: VisitMut>(start: &mut *mut T, v: &mut V, is_there: bool, map: &TypeMap) -> Result<()> {
    match v.context().heap {
        _ if is_there != start.is_null() => Ok(()),
        Some(_) if !is_there => {
            *start = ptr::null_mut();
            Ok(())
        }
        // A single value is allocated before any of it can be awaited.
        Some(_) if matches!(map.kind, Kind::Boxed(_)) => Ok(()),
        Some(heap) => v.pay(OVERHEAD).and_then(|()| heap.allocate_empty(start)),
        None if is_there => Err(error!(Pointer, "the pointer is null in the receiver but not on the wire")),
        None => Err(error!(Pointer, "the pointer is null on the wire but not in the receiver")),
    }
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        // SAFETY: the map claims nothing about the memory of a sub-buffer, and the pointer is marked.
        #[diagnostic::do_not_recommend]
        unsafe impl<T: Walk<F::Element>, F: Pinned> Walk<F> for $pointer {
            type Marker = (T::Marker, RawMark);
            const MAP: &'static TypeMap = &TypeMap::buffer::<Self>(map_of::<T, F::Element>, F::COUNTED, false).lent();

            fn blank() -> Self {
                ptr::null_mut()
            }

            #[inline]
            fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                // SAFETY: the marker lets a walk with no heap come only from `raw` or `raw_mut`.
                unsafe { read_buffer::<T, F, V>(self.get(), v, at, lens) }
            }

            #[inline]
            fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                // SAFETY: the marker lets a walk with no heap come only from `raw_mut`.
                unsafe { write_buffer::<T, F, V>(self.place(), v, at, lens) }
            }
        }

        // SAFETY: the map claims nothing about the memory of a box, and the pointer is marked.
        #[diagnostic::do_not_recommend]
        unsafe impl<T: Walk<F>, F: Attributes> Walk<One<F>> for $pointer {
            type Marker = (T::Marker, RawMark);
            const MAP: &'static TypeMap = &TypeMap::pointer::<Self>(map_of::<T, F>);

            fn blank() -> Self {
                ptr::null_mut()
            }

            fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                // SAFETY: the marker lets a walk with no heap come only from `raw` or `raw_mut`.
                unsafe { read_one::<T, F, V>(self.get(), v, at, lens) }
            }

            fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                // SAFETY: the marker lets a walk with no heap come only from `raw_mut`.
                unsafe { write_one::<T, F, V>(self.place(), v, at, lens) }
            }
        }

        // SAFETY: the map claims nothing about the memory of an enum with data, and the marker is the pointer's.
        #[diagnostic::do_not_recommend]
        unsafe impl<T, F: Attributes> Walk<Nullable<F>> for $pointer
        where
            Self: Walk<F>,
        {
            type Marker = <Self as Walk<F>>::Marker;
            const MAP: &'static TypeMap = &option_map!(<Self as Walk<F>>::MAP);

            fn blank() -> Self {
                ptr::null_mut()
            }

            fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                let at = v.tag(at, u8::from(!self.is_null()))?;
                if self.is_null() { Ok(at) } else { v.field::<Self, F>(at, 1, self, lens) }
            }

            fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                let (at, tag) = v.tag(at, || u8::from(!self.is_null()))?;
                if tag > 1 {
                    return bad_tag(v, at, tag, "a nullable pointer");
                }
                let is_set = set_presence(self.place(), v, tag == 1, <Self as Walk<F>>::MAP);
                v.check(&at, 1, is_set)?;
                if tag == 1 { v.field::<Self, F>(at, 1, self, lens) } else { Ok(at) }
            }
        }
    )*};
}

pointers!(*mut T, *const T);
