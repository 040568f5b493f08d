//! The kernels in plain Rust, for every processor.
#![allow(dead_code, reason = "hosts with vector kernels use only part of this")]

use super::{Direction, Places};
use crate::type_map::TypeMap;

/// Runs a loop as it is.
#[inline]
pub(crate) fn vectorized<A, B: ?Sized, R>(from: &[A], to: &mut B, work: impl FnOnce(&[A], &mut B) -> R) -> R {
    work(from, to)
}

/// Calls `$body` with `$word` as the integer type of `$width` bytes.
macro_rules! by_width {
    ($width:expr, $word:ident => $body:expr) => {
        by_width!($width, $word => $body; 1 u8, 2 u16, 4 u32, 8 u64, _ u128)
    };
    ($width:expr, $word:ident => $body:expr; $($bytes:tt $int:ty),*) => {
        match $width {$(
            $bytes => {
                type $word = $int;
                $body
            }
        )*}
    };
}

/// # Safety
///
/// See the [module](super).
#[inline(always)]
unsafe fn words<W>(src: *const u8, dst: *mut u8, len: usize, swap: impl Fn(W) -> W) {
    for index in 0..len / size_of::<W>() {
        // SAFETY: the word lies in the first `len` bytes of both sides.
        unsafe {
            dst.cast::<W>().add(index).write_unaligned(swap(src.cast::<W>().add(index).read_unaligned()))
        }
    }
}

/// # Safety
///
/// See the [module](super).
#[inline]
pub(crate) unsafe fn reverse(src: *const u8, dst: *mut u8, len: usize, width: usize) {
    if width == 1 {
        // SAFETY: both sides are valid for `len` bytes, and do not overlap.
        return unsafe { dst.copy_from_nonoverlapping(src, len) };
    }
    // SAFETY: both sides are valid for `len` bytes, and the initialised ones of the source are valid words.
    by_width!(width, Word => unsafe { words(src, dst, len, Word::swap_bytes) });
}

/// # Safety
///
/// See the [module](super).
pub(crate) unsafe fn blocks(places: impl Places, len: usize, width: usize) {
    // SAFETY: each block is valid for `len` bytes on both sides, and initialised bytes are valid words.
    by_width!(width, Word => places.each(|src, dst| unsafe { words(src, dst, len, Word::swap_bytes) }));
}

/// It converts none, and leaves all to the caller's loop.
pub(crate) unsafe fn permute(
    _: &TypeMap,
    _: bool,
    _: Direction,
    _: *const u8,
    _: *mut u8,
    _: usize,
) -> usize {
    0
}
