//! Makes blank values on the heap, with no copy on the stack.
//!
//! Invariant: `Walk::init` leaves a valid value, and zeros are a value of every plain type.

use super::bulk;
use crate::type_map::{Field, Kind, Repr, TypeMap, Variant};
use crate::walk::{Attributes, Plain, Walk};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::alloc::Layout;

pub(crate) fn boxed<T: Walk<F>, F: Attributes>() -> Box<T> {
    let mut slot = Box::new_uninit();
    // SAFETY: the slot is aligned and writable, and `init` leaves a valid value in it.
    unsafe {
        T::init(slot.as_mut_ptr());
        slot.assume_init()
    }
}

/// Appends blanks until there are `len` elements, which the capacity must allow.
#[inline(always)]
pub(crate) fn extend<T: Walk<F>, F: Attributes>(vec: &mut Vec<T>, len: usize) {
    assert!(len <= vec.capacity());
    if const { T::MAP.is_plain() }
        && let Some(more) = len.checked_sub(vec.len())
    {
        // SAFETY: the elements are within the capacity, and zeros are a value of a plain type.
        return unsafe {
            vec.as_mut_ptr().add(vec.len()).write_bytes(0, more);
            vec.set_len(len);
        };
    }
    for index in vec.len()..len {
        // SAFETY: `index` is the length and is below the capacity; `init` leaves a valid value.
        unsafe {
            T::init(vec.as_mut_ptr().add(index));
            vec.set_len(index + 1);
        }
    }
}

/// `len` plain values in pages that nothing has touched, unless the allocator refuses.
pub(crate) fn zeroed<T: Walk<F>, F: Attributes>(len: usize) -> Option<Vec<T>> {
    let layout = Layout::array::<T>(len).ok()?;
    assert!(T::MAP.is_plain() && layout.size() > 0);
    // SAFETY: the size is not zero.
    let start = core::ptr::NonNull::new(unsafe { alloc::alloc::alloc_zeroed(layout) })?;
    // SAFETY: the global allocator gave this for `len` elements, and zeros are a plain value.
    Some(unsafe { Vec::from_raw_parts(start.as_ptr().cast(), len, len) })
}

/// An empty `Vec` with room for just `len` elements, unless the allocator refuses. It is far quicker than to grow one.
#[inline(always)]
pub(crate) fn with_capacity<T>(len: usize) -> Option<Vec<T>> {
    let layout = Layout::array::<T>(len).ok()?;
    if layout.size() == 0 {
        return Some(Vec::new());
    }
    // SAFETY: the size is not zero.
    let start = core::ptr::NonNull::new(unsafe { alloc::alloc::alloc(layout) })?;
    ask_for_huge_pages(start.as_ptr(), layout.size());
    // SAFETY: the global allocator gave this for `len` elements.
    Some(unsafe { Vec::from_raw_parts(start.as_ptr().cast(), 0, len) })
}

/// Most of the time of filling a large new buffer goes to faulting its pages in, and huge pages halve that.
#[inline(always)]
fn ask_for_huge_pages(start: *mut u8, len: usize) {
    #[cfg(all(feature = "std", target_os = "linux", not(miri)))]
    {
        const PAGE: usize = 2 << 20;
        // Allocators map one of this size by itself, so that the advice reaches no other memory and goes when it does.
        if len >= 16 * PAGE {
            let skipped = start.align_offset(PAGE);
            // SAFETY: this advice changes no byte, and no right to any. If it is refused, all is as before.
            unsafe {
                libc::madvise(
                    start.wrapping_add(skipped).cast(),
                    (len - skipped) / PAGE * PAGE,
                    libc::MADV_HUGEPAGE,
                )
            };
        }
    }
    let _ = (start, len);
}

/// An empty text with room for `len` bytes.
#[inline(always)]
pub(crate) fn text_with_capacity(len: usize) -> Option<alloc::string::String> {
    // SAFETY: it has no bytes.
    with_capacity(len).map(|room| unsafe { alloc::string::String::from_utf8_unchecked(room) })
}

/// The type map of an enum whose discriminant travels as `Tag`.
pub const fn enum_map<T: Walk<F>, F: Attributes, Tag: Walk<Plain>>(
    repr: Repr,
    variants: &'static [Variant],
) -> TypeMap {
    let map = TypeMap::enumeration::<T>(repr, Tag::MAP, variants);
    if map.facts.fixed { map.with_codec(bulk::codec::<T, F>()) } else { map }
}

/// The index of the variant that an enum's blank value has. Its fields must not recurse forever.
#[inline(always)]
pub fn variant<T: Walk<F>, F: Attributes>() -> usize {
    match const { T::MAP.unboxed_variant() } {
        Some(index) => index,
        None => shallowest_variant(T::MAP),
    }
}

/// How many bytes of boxes a type's blank value allocates.
pub(crate) fn heap_size(map: &TypeMap) -> u64 {
    let sum = |fields| TypeMap::sent(fields).map(|(_, part)| heap_size(part)).fold(0, u64::saturating_add);
    match map.kind {
        _ if !map.facts.boxed => 0,
        Kind::Boxed(content) => {
            heap_size(content.type_map()).saturating_add(content.type_map().extent as u64)
        }
        Kind::Array { len: 0, .. } => 0,
        Kind::Array { element, len } => heap_size(element).saturating_mul(len as u64),
        Kind::Enum { variants, .. } => sum(variants[shallowest_variant(map)].fields),
        _ => sum(map.fields()),
    }
}

fn shallowest_variant(map: &TypeMap) -> usize {
    /// More boxes in a row than this means a type that has no finite value.
    const MAX_BOXES: u32 = 16;
    let Kind::Enum { variants, .. } = map.kind else { return 0 };
    let within = |boxes| variants.iter().position(|variant| fields_end(variant.fields, boxes));
    (1..=MAX_BOXES).find_map(within).unwrap_or(0)
}

fn fields_end(fields: &'static [Field], boxes: u32) -> bool {
    TypeMap::sent(fields).all(|(_, map)| ends(map, boxes))
}

/// Whether the type has a value that nests at most `boxes` boxes.
fn ends(map: &TypeMap, boxes: u32) -> bool {
    match map.kind {
        Kind::Boxed(content) => boxes > 0 && ends(content.type_map(), boxes - 1),
        Kind::Array { element, len } => len == 0 || ends(element, boxes),
        Kind::Struct(fields) => fields_end(fields, boxes),
        Kind::Enum { variants, .. } => variants.iter().any(|variant| fields_end(variant.fields, boxes)),
        _ => true,
    }
}
