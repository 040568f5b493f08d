//! Walks raw pointers, and guards the fields that give their lengths.
//!
//! The marker of a pointer keeps it from every safe verb, so a walk only gets here from
//! [`raw`](crate::raw) or [`raw_mut`](crate::raw_mut), under their contract.

use super::indirect::map_of;
use crate::describe::TypeMap;
use crate::error::{Result, error};
use crate::walk::capability::RawMark;
use crate::walk::form::Pinned;
use crate::walk::rule::{Count, Rule};
use crate::walk::traits::Walk;
use crate::walk::visit::{Structure, StructureMut, Visit, VisitMut, Walked};
use core::fmt::Display;
use core::ptr::{self, NonNull};

/// Checks all that can be checked of a pointer and its length.
fn elements<T>(start: *mut T, rule: &Rule) -> Result<*mut [T]> {
    let Count::Given(given) = rule.count else { unreachable!("a pinned form gives a length") };
    let count = given.checked()?;
    let len = usize::try_from(count).ok().filter(|&len| core::alloc::Layout::array::<T>(len).is_ok());
    let len = len.ok_or_else(|| error!(Length, "len is {count}, more than the address space holds"))?;
    if len == 0 {
        Ok(ptr::slice_from_raw_parts_mut(NonNull::dangling().as_ptr(), 0))
    } else if start.is_null() {
        Err(error!(Pointer, "len is {count} but the pointer is null"))
    } else if !start.is_aligned() {
        Err(error!(Pointer, "the pointer is not aligned to {} bytes", align_of::<T>()))
    } else {
        Ok(ptr::slice_from_raw_parts_mut(start, len))
    }
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        // SAFETY: the map claims nothing about the memory of a sub-buffer, and the pointer is marked.
        #[diagnostic::do_not_recommend]
        unsafe impl<T: Walk<F::Element>, F: Pinned> Walk<F> for $pointer {
            type Marker = (T::Marker, RawMark);
            const MAP: &'static TypeMap = &TypeMap::buffer::<Self>(map_of::<T, F::Element>, false, false);

            fn blank() -> Self {
                ptr::null_mut()
            }

            #[inline]
            fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                let (rule, lens) = F::split(lens, "buffer");
                match elements(*self as *mut T, &rule) {
                    // SAFETY: aligned and not null; the contract of `raw` gives `len` valid elements.
                    Ok(items) => v.structure().sequence::<T, F::Element>(at, unsafe { &*items }, rule, lens),
                    Err(error) => Err(v.fail(at, 0, error)),
                }
            }

            #[inline]
            fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                let (rule, lens) = F::split(lens, "buffer");
                match elements(*self as *mut T, &rule) {
                    // SAFETY: aligned and not null; `raw_mut` gives `len` valid elements to us alone.
                    // The length is still the
                    // one it was promised for, since the form is pinned: see `keep`.
                    Ok(items) => v.structure().sequence::<T, F::Element>(at, unsafe { &mut *items }, rule, lens),
                    Err(error) => Err(v.fail(at, 0, error)),
                }
            }
        }
    )*};
}

pointers!(*mut T, *const T);

/// Puts a length back when dropped, so that even a panic cannot leave the sender's in its place.
struct Kept<'a, T, L: Copy> {
    field: &'a mut T,
    len: L,
    set: fn(&mut T, L),
}

impl<T, L: Copy> Drop for Kept<'_, T, L> {
    fn drop(&mut self) {
        (self.set)(self.field, self.len);
    }
}

/// Runs `walk` on field `index`, whose part `name` gives a length: that part is compared with what
/// arrives, and keeps its value.
#[inline]
pub fn keep<V: VisitMut, T, L: Copy + PartialEq + Display>(
    (v, at, field): (&mut V, V::At, &mut T),
    (index, name): (u32, &str),
    get: fn(&T) -> L,
    set: fn(&mut T, L),
    walk: impl FnOnce(&mut V, V::At, &mut T) -> Walked<V::At>,
) -> Walked<V::At> {
    let start = v.structure().start_of_part(&at);
    let kept = Kept { len: get(field), field, set };
    let outcome = walk(v, at, kept.field);
    let (theirs, ours) = (get(kept.field), kept.len);
    if theirs != ours {
        let differs = error!(Length, "{name} is {theirs} on the wire but {ours} in the receiver");
        return Err(v.structure().refuse(index, start, differs));
    }
    outcome
}
