//! Kernels for AVX-512 with VBMI. Masks keep every load and store to the bytes that are meant.

use super::blocks::reversal;
use super::plan::{Plan, Step};
use core::arch::x86_64::*;
use core::hint::select_unpredictable;

/// The first `len` of 64 lanes, or all.
#[inline]
#[target_feature(enable = "bmi2")]
fn first(len: usize) -> u64 {
    _bzhi_u64(u64::MAX, len.min(64) as u32)
}

/// # Safety
///
/// That of [`super::reverse`], on a processor with these features.
#[target_feature(enable = "avx512f,avx512bw,avx512vl,bmi2")]
pub(super) unsafe fn reverse(src: *const u8, dst: *mut u8, len: usize, width: usize) {
    // SAFETY: each move covers bytes below `len` on both sides, and starts on a scalar. Masked
    // lanes are not accessed, so with no lanes any address will do.
    unsafe {
        let control = _mm512_broadcast_i32x4(_mm_loadu_si128(reversal(width).as_ptr().cast()));
        let part = |src: *const u8, dst: *mut u8, len: usize| {
            let bytes = _mm512_maskz_loadu_epi8(first(len), src.cast());
            _mm512_mask_storeu_epi8(dst.cast(), first(len), _mm512_shuffle_epi8(bytes, control));
        };
        if len <= 64 {
            // An empty Vec's address is not mapped, which makes even a masked access slow.
            let mut spare = core::mem::MaybeUninit::<[u8; 64]>::uninit();
            let spare = spare.as_mut_ptr().cast::<u8>();
            return part(
                select_unpredictable(len == 0, spare, src),
                select_unpredictable(len == 0, spare, dst),
                len,
            );
        }
        let load = |at: usize| _mm512_shuffle_epi8(_mm512_loadu_si512(src.add(at).cast()), control);
        let line = |at: usize| _mm512_storeu_si512(dst.add(at).cast(), load(at));
        line(0);
        // Step to the next cache line of the destination, or as near as the width allows.
        let mut at = (64 - dst.addr() % 64) & !(width - 1);
        while at + 256 <= len {
            (0..4).for_each(|index| line(at + 64 * index));
            at += 256;
        }
        while at + 64 < len {
            line(at);
            at += 64;
        }
        line(len - 64);
    }
}

/// Does one step, on no byte at or past `src_len` and `dst_len`.
///
/// # Safety
///
/// The pointers start a group, which is valid for the step's bytes below those lengths.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi,bmi2")]
unsafe fn step(step: &Step, src: *const u8, dst: *mut u8, (src_len, dst_len): (usize, usize)) {
    let below = |len: usize, start: usize| first(len.saturating_sub(start));
    let load = |start: usize, lanes: u64| {
        // SAFETY: the mask has only bytes of fields that are sent, below the length.
        unsafe { _mm512_maskz_loadu_epi8(lanes & below(src_len, start), src.wrapping_add(start).cast()) }
    };
    // SAFETY: the tables are 64 aligned bytes each, and the store is masked as the loads are.
    unsafe {
        let (index, ceiling) =
            (_mm512_load_si512(step.index.as_ptr().cast()), _mm512_load_si512(step.ceiling.as_ptr().cast()));
        let low = load(step.from, step.load as u64);
        let bytes = match (step.load >> 64) as u64 {
            0 => _mm512_permutexvar_epi8(index, low),
            lanes => _mm512_permutex2var_epi8(low, index, load(step.from + 64, lanes)),
        };
        let lanes = step.store & below(dst_len, step.to);
        _mm512_mask_storeu_epi8(dst.wrapping_add(step.to).cast(), lanes, _mm512_min_epu8(bytes, ceiling));
    }
}

/// Converts all `count` values.
///
/// # Safety
///
/// That of [`super::permute`], with the type's plan of 64 lanes, on a processor with these features.
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi,bmi2")]
pub(super) unsafe fn permute(plan: &Plan, mut src: *const u8, mut dst: *mut u8, count: usize) -> usize {
    const WHOLE: (usize, usize) = (usize::MAX, usize::MAX);
    let (src_step, dst_step) = (plan.group * plan.strides.0, plan.group * plan.strides.1);
    let mut left = count;
    macro_rules! groups {
        ($steps:expr) => {
            while left >= plan.group {
                // SAFETY: a whole group is left on both sides.
                unsafe {
                    $steps.iter().for_each(|each| step(each, src, dst, WHOLE));
                    (src, dst, left) = (src.add(src_step), dst.add(dst_step), left - plan.group);
                }
            }
        };
    }
    // Copies of the steps of a short plan stay in registers.
    match *plan.steps() {
        [a] => groups!([a]),
        [a, b] => groups!([a, b]),
        _ => groups!(plan.steps()),
    }
    if left > 0 {
        // SAFETY: the lengths are those of the values that are left.
        plan.steps()
            .iter()
            .for_each(|each| unsafe { step(each, src, dst, (left * plan.strides.0, left * plan.strides.1)) });
    }
    count
}
