//! Walks C strings, behind a pointer or in an array. They are buffered, so that a NUL is only ever at the end.
#![allow(unsafe_code)]

use super::pointer::{Pointer, RawMark, null, pointee};
use crate::error::{Result, error};
use crate::type_map::TypeMap;
use crate::types::std::indirect::map_of;
use crate::walk::{
    Allowance, Arrival, Attributes, CText, Fidelity, Heap, Max, OVERHEAD, Plain, Storage, Visit, VisitMut,
    Walk, Walked,
};
use alloc::vec::Vec;
use core::ffi::CStr;

const ARRIVAL: Arrival = Arrival { fidelity: Fidelity::Exact, movable: true };

/// `i8` or `u8`, either of which `c_char` may be.
///
/// # Safety
///
/// The type must be one byte, and take any value.
unsafe trait Char: Walk + 'static {
    fn bytes(chars: &[Self]) -> &[u8] {
        // SAFETY: by the trait's contract, both types are one byte and take any value.
        unsafe { core::slice::from_raw_parts(chars.as_ptr().cast(), chars.len()) }
    }

    fn bytes_mut(chars: &mut [Self]) -> &mut [u8] {
        // SAFETY: by the trait's contract, both types are one byte and take any value.
        unsafe { core::slice::from_raw_parts_mut(chars.as_mut_ptr().cast(), chars.len()) }
    }
}

// SAFETY: it is an integer of one byte.
unsafe impl Char for i8 {}
// SAFETY: it is an integer of one byte.
unsafe impl Char for u8 {}

fn until_nul(bytes: &[u8]) -> Option<&[u8]> {
    CStr::from_bytes_until_nul(bytes).ok().map(CStr::to_bytes)
}

/// Checks the text of a message, which follows its count.
fn check(text: &[u8]) -> Result<()> {
    match until_nul(text) {
        Some(start) => {
            Err(error!(InvalidValue, "a C string cannot hold a NUL").after(8 + start.len() as u64))
        }
        None => Ok(()),
    }
}

/// Copies checked text, and fills the rest of the room with NULs.
fn put(text: &[u8], room: &mut [u8]) -> Result<()> {
    if text.len() >= room.len() {
        let needed = text.len() + 1;
        let room = room.len();
        return Err(error!(Length, "the string and its NUL are {needed} bytes, but the receiver has {room}"));
    }
    let (start, rest) = room.split_at_mut(text.len());
    start.copy_from_slice(text);
    rest.fill(0);
    Ok(())
}

/// # Safety
///
/// With no heap, the contract of `raw` must hold of `start` while the result is used.
unsafe fn read<C: Char>(start: *mut C, heap: &Option<Heap>) -> Result<&[u8]> {
    match heap {
        Some(_) if start.is_null() => Err(null()),
        // A block with no NUL is one whose text has yet to arrive.
        Some(heap) => Ok(until_nul(C::bytes(heap.items(start)?)).unwrap_or_default()),
        // SAFETY: it is not null, so by that contract it leads to a string that nothing writes.
        None => pointee(start).map(|start| unsafe { CStr::from_ptr(start.cast()) }.to_bytes()),
    }
}

/// # Safety
///
/// With no heap, the contract of `raw_mut` must hold of `start`.
unsafe fn write<C: Char>(
    text: &[u8],
    start: &mut *mut C,
    heap: Option<Heap>,
    allowance: &mut dyn Allowance,
) -> Result<()> {
    check(text)?;
    if let Some(heap) = heap {
        allowance.charge(1, text.len() + OVERHEAD)?;
        let mut lease = heap.lend::<C, Plain>(start);
        lease.reallocate(text.len() + 1)?;
        return put(text, C::bytes_mut(lease.items()));
    }
    // SAFETY: by that contract, the old string and its NUL are writable and ours alone.
    let room = unsafe {
        let len = read(*start, &None)?.len();
        core::slice::from_raw_parts_mut(start.cast(), len + 1)
    };
    put(text, room)
}

/// With each `$attributes` it travels as a `Vec<u8>` with the attributes `$wire`.
macro_rules! strings {
    ($char:ty: $($attributes:ty as $wire:ty),*) => {$(
        strings!(@pointer *mut $char, $attributes, $wire);
        strings!(@pointer *const $char, $attributes, $wire);

        // SAFETY: the map claims nothing about the memory of a sub-buffer.
        #[diagnostic::do_not_recommend]
        unsafe impl<const N: usize> Walk<$attributes> for [$char; N] {
            type Marker = ();
            const MAP: &'static TypeMap = &TypeMap::buffer::<Self>(map_of::<u8, Plain>, true, false).rebuilt();

            unsafe fn init(slot: *mut Self) {
                // SAFETY: the slot is writable, and zeros are an array of bytes.
                unsafe { slot.write_bytes(0, 1) }
            }

            fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: <$attributes as Attributes>::Lens) -> Walked<V::At> {
                v.converted::<&[u8], $wire>(at, Fidelity::Exact, lens, || {
                    until_nul(Char::bytes(self)).ok_or_else(|| error!(Length, "the array of {N} has no NUL"))
                })
            }

            fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: <$attributes as Attributes>::Lens) -> Walked<V::At> {
                v.buffered::<Vec<u8>, $wire>(at, ARRIVAL, lens, |text, _| {
                    check(&text)?;
                    Ok(put(&text, Char::bytes_mut(self))?)
                })
            }
        }
    )*};
    (@pointer $pointer:ty, $attributes:ty, $wire:ty) => {
        // SAFETY: the map claims nothing about the memory of a sub-buffer, and the pointer is marked.
        #[diagnostic::do_not_recommend]
        unsafe impl Walk<$attributes> for $pointer {
            type Marker = RawMark;
            const MAP: &'static TypeMap = &TypeMap::buffer::<Self>(map_of::<u8, Plain>, true, false).rebuilt().lent();

            fn blank() -> Self {
                core::ptr::null_mut()
            }

            fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: <$attributes as Attributes>::Lens) -> Walked<V::At> {
                let heap = v.context().heap;
                // SAFETY: the marker lets a walk with no heap come only from `raw` or `raw_mut`.
                v.converted::<&[u8], $wire>(at, Fidelity::Exact, lens, || unsafe { read(self.get(), &heap) })
            }

            fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: <$attributes as Attributes>::Lens) -> Walked<V::At> {
                let heap = v.context().heap;
                v.buffered::<Vec<u8>, $wire>(at, ARRIVAL, lens, |text, allowance| {
                    // SAFETY: the marker lets a walk with no heap come only from `raw_mut`.
                    Ok(unsafe { write(&text, self.place(), heap, allowance) }?)
                })
            }
        }
    };
}

strings!(i8: CText as Plain, Max<CText> as Max<Plain>);
strings!(u8: CText as Plain, Max<CText> as Max<Plain>);
