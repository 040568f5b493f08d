//! Converts arrays of atoms: by a kernel where the type map allows, else by a vectorised loop.
//!
//! The byte slice always has exactly the packed size of the items, and an error's offset counts
//! from its start.
//!
//! Invariant: a type map is true of its type, so a dense type is its bytes, and any bytes are a plain one.

use super::out::Out;
use super::unaligned::{self, OnStack};
use crate::error::Result;
use crate::simd::{self, Direction};
use crate::type_map::Codec;
use crate::walk::{Attributes, Plain, Walk, atom};
use alloc::string::String;
use alloc::vec::Vec;

/// Fewer values than this are not worth finding a permutation for.
const FEW: usize = 4;

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn size<T: Walk<F>, F: Attributes>() -> usize {
    const { T::MAP.facts.least as usize }
}

/// Whether `count` values, for which one allocation has room, pack to `len` bytes.
#[cfg_attr(not(debug_assertions), inline(always))]
fn has_packed_size<T: Walk<F>, F: Attributes>(count: usize, len: usize) -> bool {
    if const { T::MAP.facts.least <= T::MAP.extent as u64 } {
        // It is no more than the size of that allocation.
        len == count.wrapping_mul(size::<T, F>())
    } else {
        T::MAP.facts.least.checked_mul(count as u64) == Some(len as u64)
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn encode<T: Walk<F>, F: Attributes, const SWAP: bool>(items: &[T], out: &mut Out) -> Result<()> {
    assert!(has_packed_size::<T, F>(items.len(), out.len()));
    if const { T::MAP.facts.least == 0 } {
        Ok(())
    } else if const { T::MAP.run_width(SWAP).is_some() } {
        // SAFETY: the type is dense, so the items are `out.len()` initialised bytes.
        unsafe {
            simd::short::reverse(items.as_ptr().cast(), out.as_mut_ptr(), out.len(), width::<T, F, SWAP>())
        };
        Ok(())
    } else if const { T::MAP.is_bool() } {
        // SAFETY: a `bool` is one initialised byte, which is its packed form.
        unsafe { simd::short::copy(items.as_ptr().cast(), out.as_mut_ptr(), out.len(), 0) };
        Ok(())
    } else if const { T::CASTS_TO_WIRE } {
        encode_casts::<T, F, SWAP>(items, out)
    } else {
        encode_records::<T, F, SWAP>(items, out)
    }
}

/// A loop that may stop at any number is not vectorised. So this casts many, and then asks whether all were right.
fn encode_casts<T: Walk<F>, F: Attributes, const SWAP: bool>(items: &[T], mut out: &mut Out) -> Result<()> {
    const BATCH: usize = 512;
    for (nth, batch) in items.chunks(BATCH).enumerate() {
        let (head, rest) = out.split(batch.len() * size::<T, F>());
        let are_sure = simd::vectorized(
            batch,
            head,
            #[inline(always)]
            |batch, head| {
                let mut are_sure = true;
                for (index, item) in batch.iter().enumerate() {
                    // SAFETY: `head` has the packed size of the batch.
                    are_sure &= item.cast_to_wire::<SWAP>(unsafe {
                        Out::from_raw(head.as_mut_ptr().add(index * size::<T, F>()), size::<T, F>())
                    });
                }
                are_sure
            },
        );
        if !are_sure {
            encode_records::<T, F, SWAP>(batch, head)
                .map_err(|error| error.after((nth * BATCH * size::<T, F>()) as u64))?;
        }
        out = rest;
    }
    Ok(())
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn width<T: Walk<F>, F: Attributes, const SWAP: bool>() -> usize {
    const { if let Some(width) = T::MAP.run_width(SWAP) { width } else { 1 } }
}

/// Asks for the lines of a later value. Small values go without, so that their loop can vectorise.
#[cfg_attr(not(debug_assertions), inline(always))]
fn prefetch<T: Walk<F>, F: Attributes>(item: *const T, packed: *const u8) {
    if const { T::MAP.facts.least >= 32 && size_of::<T>() <= 1024 } {
        simd::hints::prefetch_ahead(item.cast(), size_of::<T>());
        simd::hints::prefetch_ahead(packed, size::<T, F>());
    }
}

fn encode_records<T: Walk<F>, F: Attributes, const SWAP: bool>(items: &[T], out: &mut Out) -> Result<()> {
    let (size, mut done) = (size::<T, F>(), 0);
    if const { T::MAP.facts.permutes } && items.len() >= FEW {
        let src = items.as_ptr().cast();
        let dst = out.as_mut_ptr();
        // SAFETY: the type permutes, and `encode` has checked the size of `out`.
        done = unsafe { simd::permute(T::MAP, SWAP, Direction::Pack, src, dst, items.len()) };
        if done == items.len() {
            return Ok(());
        }
    }
    let items = &items[done..];
    let out = out.split(done * size).1;
    simd::vectorized(
        items,
        out,
        #[inline(always)]
        |items, out| encode_each::<T, F, SWAP>(items, out),
    )
    .map_err(|error| error.after((done * size) as u64))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn encode_each<T: Walk<F>, F: Attributes, const SWAP: bool>(items: &[T], out: &mut Out) -> Result<()> {
    let size = size::<T, F>();
    for (index, item) in items.iter().enumerate() {
        // SAFETY: `out` has the packed size of the items.
        let out = unsafe { Out::from_raw(out.as_mut_ptr().add(index * size), size) };
        prefetch::<T, F>(item, out.as_mut_ptr());
        if let Err(error) = atom::encode::<T, F, SWAP>(item, out) {
            return Err(error.after((index * size) as u64));
        }
    }
    Ok(())
}

/// Fills `out` with the atoms that `item` gives for 0, 1 and so on.
pub(crate) fn encode_scattered<'a, T: Walk<F> + 'a, F: Attributes, const SWAP: bool>(
    item: impl Fn(usize) -> &'a T,
    out: &mut Out,
) -> Result<()> {
    let count = out.len().checked_div(size::<T, F>()).unwrap_or(0);
    assert!(out.len() == count * size::<T, F>());
    simd::vectorized::<(), _, _>(
        &[],
        out,
        #[inline(always)]
        move |_, out| {
            let size = size::<T, F>();
            for index in 0..count {
                // SAFETY: `out` has the packed size of `count` items.
                let out = unsafe { Out::from_raw(out.as_mut_ptr().add(index * size), size) };
                if let Err(error) = atom::encode::<T, F, SWAP>(item(index), out) {
                    return Err(error.after((index * size) as u64));
                }
            }
            Ok(())
        },
    )
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn decode<T: Walk<F>, F: Attributes, const SWAP: bool>(
    items: &mut [T],
    bytes: &[u8],
) -> Result<()> {
    assert!(has_packed_size::<T, F>(items.len(), bytes.len()));
    // SAFETY: the items are valid values, and the sizes agree.
    unsafe { decode_to::<T, F, SWAP>(items.as_mut_ptr(), items.len(), bytes) }
}

/// Unpacks `count` more elements into the spare capacity, which must hold them.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn append<T: Walk<F>, F: Attributes, const SWAP: bool>(
    vec: &mut Vec<T>,
    count: usize,
    bytes: &[u8],
) -> Result<()> {
    let len = vec.len();
    assert!(count <= vec.capacity() - len && has_packed_size::<T, F>(count, bytes.len()));
    if const { T::MAP.is_plain() } {
        // SAFETY: the capacity holds `count` more. A plain type cannot fail, so all are written.
        unsafe {
            decode_to::<T, F, SWAP>(vec.as_mut_ptr().add(len), count, bytes)?;
            vec.set_len(len + count);
        }
        return Ok(());
    }
    // Blank a little at a time, so that the elements are still in the cache when they are filled.
    let step = const { 1 + 8192 / (size_of::<T>() + 1) };
    for first in (0..count).step_by(step) {
        let (end, size) = (count.min(first.saturating_add(step)), size::<T, F>());
        crate::walk::memory::blank::extend::<T, F>(vec, len + end);
        decode::<T, F, SWAP>(&mut vec[len + first..], &bytes[first * size..end * size])
            .map_err(|error| error.after((first * size) as u64))?;
    }
    Ok(())
}

/// # Safety
///
/// `items` must be valid for writing `count` values, whose packed size `bytes` has. They must be
/// valid values, unless the type is plain.
#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn decode_to<T: Walk<F>, F: Attributes, const SWAP: bool>(
    items: *mut T,
    count: usize,
    bytes: &[u8],
) -> Result<()> {
    if const { T::MAP.facts.least == 0 } {
        Ok(())
    } else if const { T::MAP.run_width(SWAP).is_some() } {
        // SAFETY: the type is dense, so the items are `bytes.len()` bytes, and any bytes are valid.
        unsafe { simd::short::reverse(bytes.as_ptr(), items.cast(), bytes.len(), width::<T, F, SWAP>()) };
        Ok(())
    } else if const { T::MAP.is_bool() } && count <= 64 {
        // SAFETY: each is one byte, and is 0 or 1 before anything can look at it.
        unsafe {
            if !simd::short::copy(bytes.as_ptr(), items.cast(), count, !1) {
                mend_bools(core::slice::from_raw_parts_mut(items.cast(), count));
            }
        }
        Ok(())
    } else {
        // SAFETY: it asks the same of `items` as this function does.
        unsafe { decode_records::<T, F, SWAP>(items, count, bytes) }
    }
}

/// # Safety
///
/// That of [`decode_to`].
unsafe fn decode_records<T: Walk<F>, F: Attributes, const SWAP: bool>(
    items: *mut T,
    count: usize,
    bytes: &[u8],
) -> Result<()> {
    let (size, mut done) = (size::<T, F>(), 0);
    if const { T::MAP.facts.permutes } && count >= FEW {
        // SAFETY: the type permutes, and both sides have `count` values, which are valid unless plain.
        done = unsafe { simd::permute(T::MAP, SWAP, Direction::Unpack, bytes.as_ptr(), items.cast(), count) };
        if done == count {
            return Ok(());
        }
    }
    // SAFETY: `done` is at most `count`, and a `MaybeUninit` may hold anything.
    let slots = unsafe { core::slice::from_raw_parts_mut(items.add(done).cast(), count - done) };
    let bytes = &bytes[done * size..];
    simd::vectorized(
        bytes,
        slots,
        #[inline(always)]
        // SAFETY: the slots are the rest of `items`, so valid unless plain, and the bytes are theirs.
        |bytes, slots| unsafe { decode_each::<T, F, SWAP>(slots, bytes) },
    )
    .map_err(|error| error.after((done * size) as u64))
}

/// # Safety
///
/// The slots must hold valid values unless the type is plain, and `bytes` have their packed size.
#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn decode_each<T: Walk<F>, F: Attributes, const SWAP: bool>(
    slots: &mut [core::mem::MaybeUninit<T>],
    bytes: &[u8],
) -> Result<()> {
    for (slot, part) in slots.iter_mut().zip(bytes.chunks_exact(size::<T, F>().max(1))) {
        prefetch::<T, F>(slot.as_ptr(), part.as_ptr());
        // SAFETY: the slot is valid unless it is plain. A plain value is blanked first, which costs nothing, since
        // every store of the blank is overwritten.
        let item = unsafe {
            if const { T::MAP.is_plain() } {
                T::init(slot.as_mut_ptr());
            }
            slot.assume_init_mut()
        };
        if let Err(error) = atom::decode::<T, F, SWAP>(item, part) {
            return Err(error.after((part.as_ptr().addr() - bytes.as_ptr().addr()) as u64));
        }
    }
    Ok(())
}

/// Packs small values for as long as the largest would fit, and tells how many and their size. It stops at a value that
/// is refused, and leaves that to the careful walk.
#[inline(never)]
pub(crate) fn encode_small<T: Walk<F>, F: Attributes, const SWAP: bool>(
    items: &[T],
    out: &mut Out,
) -> (usize, usize) {
    let most = T::MAP.facts.most as usize;
    let mut used = 0;
    let Some(last) = out.len().checked_sub(most) else { return (0, 0) };
    for (index, item) in items.iter().enumerate() {
        // SAFETY: `most` bytes are left from `used` on.
        let room = (used <= last).then(|| unsafe { Out::from_raw(out.as_mut_ptr().add(used), most) });
        match room.and_then(|room| atom::encode_small::<T, F, SWAP>(item, room)) {
            Some(len) => used += len,
            None => return (index, used),
        }
    }
    (items.len(), used)
}

/// The reverse of [`encode_small`].
#[inline(never)]
pub(crate) fn decode_small<T: Walk<F>, F: Attributes, const SWAP: bool>(
    items: &mut [T],
    bytes: &[u8],
) -> (usize, usize) {
    let most = T::MAP.facts.most as usize;
    let mut used = 0;
    let Some(last) = bytes.len().checked_sub(most) else { return (0, 0) };
    for (index, item) in items.iter_mut().enumerate() {
        // SAFETY: `most` bytes are left from `used` on.
        let room = (used <= last).then(|| unsafe { bytes.get_unchecked(used..).get_unchecked(..most) });
        match room.and_then(|room| atom::decode_small::<T, F, SWAP>(item, room)) {
            Some(len) => used += len,
            None => return (index, used),
        }
    }
    (items.len(), used)
}

#[cold]
#[inline(never)]
fn mend_bools(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
}

/// The memory of dense values, which takes any bytes.
pub(crate) fn dense_bytes<T: Walk<F>, F: Attributes>(items: &mut [T]) -> &mut [u8] {
    assert!(T::MAP.facts.dense);
    // SAFETY: a dense type is nothing but initialised numbers, which are valid whatever their bytes.
    unsafe { core::slice::from_raw_parts_mut(items.as_mut_ptr().cast(), size_of_val(items)) }
}

/// Fills `out` with as many bytes.
#[inline]
pub(crate) fn copy(bytes: &[u8], out: &mut Out) {
    let _ = encode::<u8, Plain, false>(bytes, out);
}

/// Appends a few bytes.
#[inline(always)]
pub(crate) fn extend(vec: &mut Vec<u8>, bytes: &[u8]) {
    vec.reserve(bytes.len());
    let _ = append::<u8, Plain, false>(vec, bytes.len(), bytes);
}

/// Gives a text these bytes, for which it must have the room, and tells whether they are UTF-8. If not, it is empty.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn set_text(text: &mut String, bytes: &[u8]) -> bool {
    assert!(bytes.len() <= text.capacity());
    // SAFETY: they fit its capacity, and only count once they are known to be UTF-8, as ASCII is.
    unsafe {
        let vec = text.as_mut_vec();
        vec.set_len(0);
        let is_text = simd::short::copy(bytes.as_ptr(), vec.as_mut_ptr(), bytes.len(), 0x80)
            || str::from_utf8(bytes).is_ok();
        vec.set_len(if is_text { bytes.len() } else { 0 });
        is_text
    }
}

/// The conversion of `T` with its type erased, for layouts.
pub(crate) const fn codec<T: Walk<F>, F: Attributes>() -> Codec {
    Codec {
        encode: |address, out, swap| {
            // SAFETY: a `Codec` is called on a valid `T`, and on room for its packed bytes. An unaligned
            // `T` is in a packed struct, whose derive has checked that it may be copied.
            let (value, out) = unsafe {
                (unaligned::read::<T, OnStack>(address.cast()), Out::from_raw(out, size::<T, F>()))
            };
            atom::encode_in::<T, F>(swap, &value, out)
        },
        decode: |address, bytes, swap| {
            // SAFETY: a `Codec` is called on a valid `T`, which nothing else uses.
            let mut value = unsafe { unaligned::edit::<T, OnStack>(address.cast()) };
            atom::decode_in::<T, F>(swap, &mut value, bytes)
        },
    }
}
