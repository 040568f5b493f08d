//! Kernels for NEON, which the targets that compile this always have.

use super::lanes::{Lanes, Single, reversal};
use super::{Direction, Places, cache};
use crate::type_map::TypeMap;
use core::arch::aarch64::*;
use core::arch::asm;

#[derive(Clone, Copy)]
struct Reversal(uint8x16_t);

impl Reversal {
    #[inline(always)]
    fn new(width: usize) -> Self {
        // SAFETY: the table's row is 16 bytes.
        Self(unsafe { vld1q_u8(reversal(width).as_ptr()) })
    }
}

impl Lanes for Reversal {
    #[inline(always)]
    unsafe fn convert<const K: usize>(self, src: *const u8, dst: *mut u8) {
        for at in (0..K).step_by(16) {
            // SAFETY: the moves cover exactly `K` bytes.
            unsafe {
                let mut bytes = vdupq_n_u8(0);
                (&raw mut bytes).cast::<u8>().copy_from_nonoverlapping(src.add(at), K.min(16));
                let bytes = vqtbl1q_u8(bytes, self.0);
                dst.add(at).copy_from_nonoverlapping((&raw const bytes).cast(), K.min(16));
            }
        }
    }
}

/// # Safety
///
/// See the [module](super).
pub(crate) unsafe fn reverse(src: *const u8, dst: *mut u8, len: usize, width: usize) {
    if width == 1 {
        // SAFETY: both sides are valid for `len` bytes, and do not overlap.
        return unsafe { dst.copy_from_nonoverlapping(src, len) };
    }
    let lanes = Reversal::new(width);
    let whole = len - len % 64;
    // SAFETY: each move covers bytes below `len` on both sides, and starts on a scalar.
    unsafe {
        for at in (0..whole).step_by(32) {
            lanes.convert::<32>(src.add(at), dst.add(at));
        }
        lanes.short_blocks(Single(src.add(whole), dst.add(whole)), len - whole);
    }
}

/// # Safety
///
/// See the [module](super).
pub(crate) unsafe fn blocks(places: impl Places, len: usize, width: usize) {
    // SAFETY: each block is valid for `len` bytes on both sides, and `short_blocks` gets 64 at most.
    unsafe {
        match len {
            ..=64 => Reversal::new(width).short_blocks(places, len),
            _ => places.each(|src, dst| super::reverse(src, dst, len, width)),
        }
    }
}

/// # Safety
///
/// See the [module](super).
pub(crate) unsafe fn permute(
    map: &'static TypeMap,
    swap: bool,
    direction: Direction,
    src: *const u8,
    dst: *mut u8,
    count: usize,
) -> usize {
    let Some(plan) = cache::plan(map, swap, direction, 16) else { return 0 };
    // SAFETY: `run_narrow` leaves 32 bytes to load and 16 to store. The load may cover padding, so
    // it shares an `asm!` block with the table lookup, which gives only picked bytes and zeros.
    plan.run_narrow(src, dst, count, |step, src, dst| unsafe {
        let bytes: uint8x16_t;
        asm!(
            "ldp q30, q31, [{src}]",
            "tbl {bytes:v}.16b, {{v30.16b, v31.16b}}, {index:v}.16b",
            src = in(reg) src,
            index = in(vreg) vld1q_u8(step.index.as_ptr()),
            bytes = lateout(vreg) bytes,
            out("v30") _,
            out("v31") _,
            options(pure, readonly, nostack, preserves_flags),
        );
        vst1q_u8(dst, vminq_u8(bytes, vld1q_u8(step.ceiling.as_ptr())));
    })
}
