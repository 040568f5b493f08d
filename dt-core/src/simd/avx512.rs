//! Kernels for AVX-512 with VBMI. Masks keep every load and store to the bytes that are meant.

use super::lanes::reversal;
use super::plan::{Plan, Shuffle};
use super::{Places, hints};
use core::arch::x86_64::*;

/// The first `len` of 64 lanes, or all.
#[inline]
#[target_feature(enable = "bmi2")]
fn first(len: usize) -> u64 {
    _bzhi_u64(u64::MAX, len.min(64) as u32)
}

/// From this many bytes on, the output would only flush the caches, so it goes past them.
const HUGE: usize = 32 << 20;

/// Asks ahead on both sides of a copy that moves on by a line at most.
#[inline(always)]
fn prefetch_both(src: *const u8, dst: *mut u8) {
    hints::prefetch_ahead(src, 1);
    hints::prefetch_ahead(dst, 1);
}

#[inline]
#[target_feature(enable = "avx512f")]
fn control(width: usize) -> __m512i {
    // SAFETY: the row is 16 bytes.
    _mm512_broadcast_i32x4(unsafe { _mm_loadu_si128(reversal(width).as_ptr().cast()) })
}

/// # Safety
///
/// That of [`super::reverse`], on a processor with these features, and `len` is more than 64.
#[target_feature(enable = "avx512f,avx512bw")]
pub(super) unsafe fn reverse(src: *const u8, dst: *mut u8, len: usize, width: usize) {
    // SAFETY: both sides are valid for `len` bytes, which is more than 64, and the control is this width's.
    unsafe { by_lines::<true>(src, dst, len, width, control(width)) }
}

/// Blocks of more than 64 bytes, but so short that a prefetch would mostly ask for the gap after them.
///
/// # Safety
///
/// That of [`super::blocks`], on a processor with these features, and `len` is more than 64.
#[target_feature(enable = "avx512f,avx512bw")]
pub(super) unsafe fn blocks(places: impl Places, len: usize, width: usize) {
    let control = control(width);
    // SAFETY: each block is valid for `len` bytes on both sides, which is over 64, and the control is this width's.
    places.each(|src, dst| unsafe { by_lines::<false>(src, dst, len, width, control) });
}

/// # Safety
///
/// That of [`reverse`].
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
unsafe fn by_lines<const ALONE: bool>(
    src: *const u8,
    dst: *mut u8,
    len: usize,
    width: usize,
    control: __m512i,
) {
    // SAFETY: each move covers bytes below `len` on both sides, and starts on a scalar. Streaming
    // stores are aligned, and are fenced before any other access.
    unsafe {
        let load = |at: usize| _mm512_shuffle_epi8(_mm512_loadu_si512(src.add(at).cast()), control);
        let line = |at: usize| _mm512_storeu_si512(dst.add(at).cast(), load(at));
        line(0);
        // Shuffle to the next cache line of the destination, or as near as the width allows.
        let lines = ((64 - dst.addr() % 64) & !(width - 1)..len - 64).step_by(64);
        if ALONE && len >= HUGE && dst.addr().is_multiple_of(width) {
            lines.for_each(|at| _mm512_stream_si512(dst.add(at).cast(), load(at)));
            _mm_sfence();
        } else if ALONE && len >= hints::AHEAD {
            lines.for_each(|at| {
                prefetch_both(src.add(at), dst.add(at));
                line(at);
            });
        } else {
            lines.for_each(line);
        }
        line(len - 64);
    }
}

/// Does one step on `groups` groups, with its tables in registers, and then on the values that are
/// left, whose bytes on each side `rest` gives. Unless `TWO`, it loads no more than 64 bytes.
///
/// # Safety
///
/// The pointers must start that many values of the plan's type.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi,bmi2")]
unsafe fn run<const TWO: bool>(
    plan: &Plan,
    step: &Shuffle,
    src: *const u8,
    dst: *mut u8,
    groups: usize,
    rest: (usize, usize),
) {
    // SAFETY: the tables are 64 aligned bytes each.
    let (index, ceiling) = unsafe {
        (_mm512_load_si512(step.index.as_ptr().cast()), _mm512_load_si512(step.ceiling.as_ptr().cast()))
    };
    // SAFETY: the masks have only bytes of fields that are sent, in values that are there.
    let convert = |src: *const u8, dst: *mut u8, [low, high, store]: [u64; 3]| unsafe {
        let low = _mm512_maskz_loadu_epi8(low, src.cast());
        let bytes = if TWO {
            _mm512_permutex2var_epi8(low, index, _mm512_maskz_loadu_epi8(high, src.wrapping_add(64).cast()))
        } else {
            _mm512_permutexvar_epi8(index, low)
        };
        _mm512_mask_storeu_epi8(dst.cast(), store, _mm512_min_epu8(bytes, ceiling));
    };
    let masks @ [low, high, store] = [step.load as u64, (step.load >> 64) as u64, step.store];
    let src_step = plan.group * plan.strides.0;
    let dst_step = plan.group * plan.strides.1;
    let mut src = src.wrapping_add(step.from);
    let mut dst = dst.wrapping_add(step.to);
    for _ in 0..groups {
        prefetch_both(src, dst);
        convert(src, dst, masks);
        src = src.wrapping_add(src_step);
        dst = dst.wrapping_add(dst_step);
    }
    if rest.0 > 0 {
        let below = |len: usize, start: usize| first(len.saturating_sub(start));
        convert(
            src,
            dst,
            [
                low & below(rest.0, step.from),
                high & below(rest.0, step.from + 64),
                store & below(rest.1, step.to),
            ],
        );
    }
}

/// Converts all `count` values.
///
/// # Safety
///
/// That of [`super::permute`], with the type's plan of 64 lanes, on a processor with these features.
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi,bmi2")]
pub(super) unsafe fn permute(plan: &Plan, src: *const u8, dst: *mut u8, count: usize) -> usize {
    // Several steps take turns on a few values, which stay in the nearest cache meanwhile.
    let batch = if plan.steps().len() == 1 { count } else { 16 * plan.group };
    let mut done = 0;
    while done < count {
        let len = batch.min(count - done);
        let (groups, rest) = if plan.group == 1 { (len, 0) } else { (len / plan.group, len % plan.group) };
        let rest = (rest * plan.strides.0, rest * plan.strides.1);
        for step in plan.steps() {
            // SAFETY: values `done..done + len` are there on both sides.
            unsafe {
                let src = src.add(done * plan.strides.0);
                let dst = dst.add(done * plan.strides.1);
                match step.load >> 64 {
                    0 => run::<false>(plan, step, src, dst, groups, rest),
                    _ => run::<true>(plan, step, src, dst, groups, rest),
                }
            }
        }
        done += len;
    }
    count
}
