//! Kernels for AVX2.

use super::lanes::{Lanes, Single, reversal};
use super::plan::{Plan, Shuffle};
use super::{Places, hints};
use core::arch::asm;
use core::arch::x86_64::*;

/// Runs `work`, which is compiled with these features where it is inlined. The slices are
/// arguments, not captures, so that the compiler knows that they do not overlap.
#[inline]
#[target_feature(enable = "avx2,bmi2,movbe")]
pub(super) fn run<A, B: ?Sized, R>(from: &[A], to: &mut B, work: impl FnOnce(&[A], &mut B) -> R) -> R {
    work(from, to)
}

/// A shuffle control. Making one takes AVX2, so having one proves it.
#[derive(Clone, Copy)]
struct Reversal(__m256i);

impl Reversal {
    #[inline]
    #[target_feature(enable = "avx2")]
    fn new(width: usize) -> Self {
        // SAFETY: the table's row is 16 bytes.
        Self(_mm256_broadcastsi128_si256(unsafe { _mm_loadu_si128(reversal(width).as_ptr().cast()) }))
    }
}

impl Lanes for Reversal {
    #[inline(always)]
    unsafe fn convert<const K: usize>(self, src: *const u8, dst: *mut u8) {
        // SAFETY: exactly `K` bytes are read and written, and `self` proves the instructions.
        unsafe {
            if K == 32 {
                return _mm256_storeu_si256(
                    dst.cast(),
                    _mm256_shuffle_epi8(_mm256_loadu_si256(src.cast()), self.0),
                );
            }
            let mut bytes = _mm_setzero_si128();
            (&raw mut bytes).cast::<u8>().copy_from_nonoverlapping(src, K);
            let bytes = _mm_shuffle_epi8(bytes, _mm256_castsi256_si128(self.0));
            dst.copy_from_nonoverlapping((&raw const bytes).cast(), K);
        }
    }
}

/// # Safety
///
/// That of [`super::reverse`], on a processor with AVX2.
#[target_feature(enable = "avx2")]
pub(super) unsafe fn reverse(src: *const u8, dst: *mut u8, len: usize, width: usize) {
    let lanes = Reversal::new(width);
    // SAFETY: each move covers bytes below `len` on both sides, and starts on a scalar.
    unsafe {
        if len < 32 {
            return lanes.short_blocks(Single(src, dst), len);
        }
        let half = |at: usize| lanes.convert::<32>(src.add(at), dst.add(at));
        half(0);
        if len <= 64 {
            return half(len - 32);
        }
        let mut at = (32 - dst.addr() % 32) & !(width - 1);
        while len >= hints::AHEAD && at + 64 <= len {
            // Asking for the source too slows down runs that are in the cache.
            hints::prefetch(dst.wrapping_add(at + hints::AHEAD / 2));
            (0..2).for_each(|index| half(at + 32 * index));
            at += 64;
        }
        while at + 128 <= len {
            (0..4).for_each(|index| half(at + 32 * index));
            at += 128;
        }
        while at + 32 < len {
            half(at);
            at += 32;
        }
        half(len - 32);
    }
}

/// # Safety
///
/// That of [`super::blocks`], on a processor with AVX2.
#[target_feature(enable = "avx2")]
pub(super) unsafe fn blocks(places: impl Places, len: usize, width: usize) {
    /// Up to this length, aligning the stores of a block costs more than it gains.
    const MEDIUM: usize = 512;
    let lanes = Reversal::new(width);
    // SAFETY: each block is valid for `len` bytes on both sides. Each move ends at `len` or below, and starts on a
    // scalar, since `len` and 32 are multiples of the width.
    unsafe {
        let line = |src: *const u8, dst: *mut u8, at: usize| {
            lanes.convert::<32>(src.add(at), dst.add(at));
            lanes.convert::<32>(src.add(at + 32), dst.add(at + 32));
        };
        match len {
            ..=64 => lanes.short_blocks(places, len),
            65..=128 => places.each(|src, dst| [0, len - 64].into_iter().for_each(|at| line(src, dst, at))),
            129..=MEDIUM => places.each(|src, dst| {
                (0..(len - 1) / 64).for_each(|nth| line(src, dst, 64 * nth));
                line(src, dst, len - 64);
            }),
            _ => places.each(|src, dst| super::reverse(src, dst, len, width)),
        }
    }
}

/// # Safety
///
/// That of [`super::permute`], with the type's plan of 16 lanes, on a processor with AVX2.
#[target_feature(enable = "avx2")]
pub(super) unsafe fn permute(plan: &Plan, src: *const u8, dst: *mut u8, count: usize) -> usize {
    // SAFETY: `run_narrow` leaves 32 bytes to load and 16 to store. A load may cover padding, so it
    // shares an `asm!` block with the shuffle, which gives only picked bytes and zeros.
    unsafe {
        let pick = |src: *const u8, index: __m128i| {
            let bytes: __m128i;
            asm!(
                "vmovdqu {bytes}, [{src}]",
                "vpshufb {bytes}, {bytes}, {index}",
                src = in(reg) src,
                index = in(xmm_reg) index,
                bytes = out(xmm_reg) bytes,
                options(pure, readonly, nostack, preserves_flags),
            );
            bytes
        };
        let table = |table: &[u8; 64]| _mm_load_si128(table.as_ptr().cast());
        let store = |step: &Shuffle, dst: *mut u8, bytes| {
            _mm_storeu_si128(dst.cast(), _mm_min_epu8(bytes, table(&step.ceiling)))
        };
        if !plan.loads_two {
            return plan.run_narrow(src, dst, count, |step, src, dst| {
                store(step, dst, pick(src, table(&step.index)))
            });
        }
        plan.run_narrow(src, dst, count, |step, src, dst| {
            // An index with its top bit set picks zero.
            let low = pick(src, _mm_adds_epu8(table(&step.index), _mm_set1_epi8(0x70)));
            let high = pick(src.add(16), _mm_sub_epi8(table(&step.index), _mm_set1_epi8(16)));
            store(step, dst, _mm_or_si128(low, high));
        })
    }
}
