//! Chooses among the kernels for x86-64. A level is only stored once its instructions have been detected.

use super::{Direction, Places, avx2, avx512, cache, hints, portable};
use crate::type_map::TypeMap;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

const UNKNOWN: u8 = 0;
const PORTABLE: u8 = 1;
const AVX2: u8 = 2;
/// With VBMI. The processors without it are slowed down by vectors of 64 bytes.
const AVX512: u8 = 3;

static LEVEL: AtomicU8 = AtomicU8::new(UNKNOWN);

/// Without std, only what the build enables is known.
macro_rules! has {
    ($($feature:tt),*) => {{
        #[cfg(feature = "std")]
        let all = $(std::is_x86_feature_detected!($feature))&&*;
        #[cfg(not(feature = "std"))]
        let all = cfg!(all($(target_feature = $feature),*));
        all
    }};
}

/// `DT_KERNELS` lets a benchmark or a test run as on an older processor.
fn highest_allowed() -> u8 {
    #[cfg(feature = "std")]
    match std::env::var_os("DT_KERNELS") {
        Some(name) if name.eq_ignore_ascii_case("avx2") => return AVX2,
        Some(name) if name.eq_ignore_ascii_case("portable") => return PORTABLE,
        _ => {}
    }
    AVX512
}

#[cold]
fn detect() -> u8 {
    let level = match [has!("avx2", "bmi2", "movbe"), has!("avx512f", "avx512bw", "avx512vbmi")] {
        [true, true] => AVX512,
        [true, false] => AVX2,
        [false, _] => PORTABLE,
    };
    hints::HELPS_BLOCKS.store(level != AVX512, Relaxed);
    let level = level.min(highest_allowed());
    LEVEL.store(level, Relaxed);
    level
}

#[inline(always)]
fn level() -> u8 {
    match LEVEL.load(Relaxed) {
        UNKNOWN => detect(),
        level => level,
    }
}

/// # Safety
///
/// See the [module](super).
#[inline(never)]
pub(crate) unsafe fn reverse(src: *const u8, dst: *mut u8, len: usize, width: usize) {
    // SAFETY: both sides are valid for `len` bytes and apart, and the AVX-512 kernel gets more than 64.
    unsafe {
        match level() {
            _ if width == 1 => dst.copy_from_nonoverlapping(src, len),
            AVX512 if len > 64 => avx512::reverse(src, dst, len, width),
            AVX2.. => avx2::reverse(src, dst, len, width),
            _ => portable::reverse(src, dst, len, width),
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
    let plan = |lanes| cache::plan(map, swap, direction, lanes);
    // SAFETY: both sides have `count` values of the type that the plan is for, and it has this kernel's lanes.
    unsafe {
        match level() {
            AVX512 => plan(64).map_or(0, |plan| avx512::permute(plan, src, dst, count)),
            AVX2 => plan(16).map_or(0, |plan| avx2::permute(plan, src, dst, count)),
            _ => 0,
        }
    }
}

/// # Safety
///
/// See the [module](super).
#[inline]
pub(crate) unsafe fn blocks(places: impl Places, len: usize, width: usize) {
    // SAFETY: each block is valid for `len` bytes on both sides, and the AVX-512 kernel gets more than 64.
    unsafe {
        match level() {
            AVX512 if (65..4 * hints::AHEAD).contains(&len) => avx512::blocks(places, len, width),
            AVX2.. => avx2::blocks(places, len, width),
            _ => portable::blocks(places, len, width),
        }
    }
}

/// Runs a loop, compiled a second time for wider instructions if it is inlined.
#[inline(always)]
pub(crate) fn vectorized<A, B: ?Sized, R>(from: &[A], to: &mut B, work: impl FnOnce(&[A], &mut B) -> R) -> R {
    if level() >= AVX2 {
        // SAFETY: the level shows the instructions.
        unsafe { avx2::run(from, to, work) }
    } else {
        portable::vectorized(from, to, work)
    }
}
