//! Kernels for AVX2.

use super::Places;
use super::blocks::{Lanes, Single, reversal};
use super::plan::Plan;
use core::arch::asm;
use core::arch::x86_64::*;

/// Runs `work`, which is compiled with these features where it is inlined. The slices are
/// arguments, not captures, so that the compiler knows that they do not overlap.
#[inline]
#[target_feature(enable = "avx2,bmi2,movbe")]
pub(super) fn run<A, B, R>(from: &[A], to: &mut [B], work: impl FnOnce(&[A], &mut [B]) -> R) -> R {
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
        if len <= 64 {
            return lanes.short_blocks(Single(src, dst), len);
        }
        let half = |at: usize| lanes.convert::<32>(src.add(at), dst.add(at));
        half(0);
        let mut at = (32 - dst.addr() % 32) & !(width - 1);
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
    // SAFETY: the caller's promise.
    unsafe {
        if len <= 64 {
            Reversal::new(width).short_blocks(places, len);
        } else {
            places.each(|src, dst| super::reverse(src, dst, len, width));
        }
    }
}

/// # Safety
///
/// That of [`super::permute`], with the type's plan of 16 lanes, on a processor with AVX2.
#[target_feature(enable = "avx2")]
pub(super) unsafe fn permute(plan: &Plan, src: *const u8, dst: *mut u8, count: usize) -> usize {
    // SAFETY: `run_narrow` leaves 32 bytes to load and 16 to store. The loads may cover padding, so
    // they share an `asm!` block with the shuffles, which give only picked bytes and zeros.
    plan.run_narrow(src, dst, count, |step, src, dst| unsafe {
        let index = _mm_load_si128(step.index.as_ptr().cast());
        let (low, high): (__m128i, __m128i);
        asm!(
            "vmovdqu {low}, [{src}]",
            "vmovdqu {high}, [{src} + 16]",
            "vpshufb {low}, {low}, {low_index}",
            "vpshufb {high}, {high}, {high_index}",
            src = in(reg) src,
            // An index with its top bit set picks zero.
            low_index = in(xmm_reg) _mm_adds_epu8(index, _mm_set1_epi8(0x70)),
            high_index = in(xmm_reg) _mm_sub_epi8(index, _mm_set1_epi8(16)),
            low = out(xmm_reg) low,
            high = out(xmm_reg) high,
            options(pure, readonly, nostack, preserves_flags),
        );
        let ceiling = _mm_load_si128(step.ceiling.as_ptr().cast());
        _mm_storeu_si128(dst.cast(), _mm_min_epu8(_mm_or_si128(low, high), ceiling));
    })
}
