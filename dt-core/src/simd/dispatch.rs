//! Chooses a kernel for this processor.

use super::places::{Row, Tiled};
use super::{Direction, Lattice, Places, portable};
use crate::type_map::TypeMap;

/// Copies `len` bytes, reversing each group of `width`.
///
/// # Safety
///
/// See the [module](super). The source bytes must be initialised.
#[inline(always)]
pub(crate) unsafe fn reverse(src: *const u8, dst: *mut u8, len: usize, width: usize) {
    // SAFETY: both sides are valid for `len` bytes and apart, and the source is initialised, as each kernel asks.
    unsafe { host::reverse(src, dst, len, width) }
}

/// Converts the first values of an array of `count`, and tells how many. It may be none.
///
/// # Safety
///
/// See the [module](super). The type must be an atom that `permutes`. The memory side must hold
/// valid values, or for a plain type that is being unpacked, may be uninitialised.
#[inline(always)]
pub(crate) unsafe fn permute(
    map: &'static TypeMap,
    swap: bool,
    direction: Direction,
    src: *const u8,
    dst: *mut u8,
    count: usize,
) -> usize {
    // SAFETY: the type permutes and both sides have `count` values, as each host's kernel asks.
    unsafe { host::permute(map, swap, direction, src, dst, count) }
}

/// Does [`reverse`] on a block of `len` bytes at each of `places`, and touches nothing between.
///
/// # Safety
///
/// That of [`reverse`], for each block.
#[inline]
pub(crate) unsafe fn blocks(places: impl Places, len: usize, width: usize) {
    // SAFETY: each block is valid for `len` bytes on both sides, as each host's kernel asks.
    unsafe { host::blocks(places, len, width) }
}

/// [`blocks`] in the order that suits the caches.
///
/// # Safety
///
/// That of [`blocks`]. No two blocks of the destination overlap.
#[inline]
pub(crate) unsafe fn lattice(lattice: &Lattice, len: usize, width: usize) {
    // SAFETY: each order visits just the lattice's blocks, which are valid. The order cannot show, since no two of
    // the destination overlap.
    unsafe {
        if lattice.is_row() {
            blocks(Row(lattice), len, width)
        } else if lattice.transposes() {
            blocks(Tiled(lattice), len, width)
        } else {
            blocks(lattice, len, width)
        }
    }
}

pub(crate) use host::vectorized;

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod host {
    use super::super::{avx2, avx512, cache, lanes::reversal, prefetch};
    use super::{Direction, Places, TypeMap, portable};
    use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

    const UNKNOWN: u8 = 0;
    const PORTABLE: u8 = 1;
    const AVX2: u8 = 2;
    /// AVX-512 without VBMI: AVX2's kernels, but masks for short runs.
    const MASKS: u8 = 3;
    const AVX512: u8 = 4;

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
        let level = match [
            has!("avx2", "bmi2", "movbe"),
            has!("avx512f", "avx512bw", "avx512vl"),
            has!("avx512vbmi"),
        ] {
            [true, true, true] => AVX512,
            [true, true, false] => MASKS,
            [true, false, _] => AVX2,
            [false, ..] => PORTABLE,
        };
        prefetch::HELPS_BLOCKS.store(level != AVX512, Relaxed);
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
    /// That of [`super::reverse`].
    #[inline(always)]
    pub(super) unsafe fn reverse(src: *const u8, dst: *mut u8, len: usize, width: usize) {
        // SAFETY: both sides are valid for `len` bytes and apart, and the short kernels get 64 at most.
        // A level is only stored once its instructions have been detected.
        unsafe {
            match LEVEL.load(Relaxed) {
                AVX512 => avx512::reverse(src, dst, len, width),
                MASKS if len <= 64 => avx512::reverse_halves(src, dst, len, reversal(width)),
                AVX2 if len <= 64 => avx2::reverse_short(src, dst, len, width),
                _ if width == 1 => dst.copy_from_nonoverlapping(src, len),
                _ => reverse_narrow(src, dst, len, width),
            }
        }
    }

    /// # Safety
    ///
    /// That of [`super::reverse`].
    #[inline(never)]
    unsafe fn reverse_narrow(src: *const u8, dst: *mut u8, len: usize, width: usize) {
        // SAFETY: both sides are valid for `len` bytes and apart, which is all that a kernel touches.
        // A level is only stored once its instructions have been detected.
        unsafe {
            match level() {
                AVX512 => avx512::reverse(src, dst, len, width),
                AVX2 | MASKS => avx2::reverse(src, dst, len, width),
                _ => portable::reverse(src, dst, len, width),
            }
        }
    }

    /// # Safety
    ///
    /// That of [`super::permute`].
    pub(super) unsafe fn permute(
        map: &'static TypeMap,
        swap: bool,
        direction: Direction,
        src: *const u8,
        dst: *mut u8,
        count: usize,
    ) -> usize {
        let plan = |lanes| cache::plan(map, swap, direction, lanes);
        // SAFETY: both sides have `count` values of the type that the plan is for, and it has this kernel's lanes.
        // A level is only stored once its instructions have been detected.
        unsafe {
            match level() {
                AVX512 => plan(64).map_or(0, |plan| avx512::permute(plan, src, dst, count)),
                AVX2 | MASKS => plan(16).map_or(0, |plan| avx2::permute(plan, src, dst, count)),
                _ => 0,
            }
        }
    }

    /// # Safety
    ///
    /// That of [`super::blocks`].
    #[inline]
    pub(super) unsafe fn blocks(places: impl Places, len: usize, width: usize) {
        // SAFETY: each block is valid for `len` bytes on both sides, and the AVX-512 kernel gets more than 64.
        // A level is only stored once its instructions have been detected.
        unsafe {
            match level() {
                AVX512 if (65..4 * prefetch::AHEAD).contains(&len) => avx512::blocks(places, len, width),
                AVX2.. => avx2::blocks(places, len, width),
                _ => portable::blocks(places, len, width),
            }
        }
    }

    /// Runs a loop, compiled a second time for wider instructions if it is inlined.
    #[inline(always)]
    pub(crate) fn vectorized<A, B: ?Sized, R>(
        from: &[A],
        to: &mut B,
        work: impl FnOnce(&[A], &mut B) -> R,
    ) -> R {
        if level() >= AVX2 {
            // SAFETY: the level shows the instructions.
            unsafe { avx2::run(from, to, work) }
        } else {
            portable::vectorized(from, to, work)
        }
    }
}

#[cfg(all(target_arch = "aarch64", target_endian = "little", target_feature = "neon"))]
mod host {
    pub(super) use super::super::neon::{blocks, reverse};
    use super::super::{cache, neon};
    pub(crate) use super::portable::vectorized;
    use super::{Direction, TypeMap};

    /// # Safety
    ///
    /// That of [`super::permute`].
    pub(super) unsafe fn permute(
        map: &'static TypeMap,
        swap: bool,
        direction: Direction,
        src: *const u8,
        dst: *mut u8,
        count: usize,
    ) -> usize {
        // SAFETY: both sides have `count` values of the type that the plan is for, and it has 16 lanes.
        cache::plan(map, swap, direction, 16)
            .map_or(0, |plan| unsafe { neon::permute(plan, src, dst, count) })
    }
}

#[cfg(not(any(
    all(target_arch = "x86_64", target_feature = "sse2"),
    all(target_arch = "aarch64", target_endian = "little", target_feature = "neon")
)))]
mod host {
    pub(crate) use super::portable::vectorized;
    pub(super) use super::portable::{blocks, reverse};
    use super::{Direction, TypeMap};

    #[inline(always)]
    pub(super) unsafe fn permute(
        _: &TypeMap,
        _: bool,
        _: Direction,
        _: *const u8,
        _: *mut u8,
        _: usize,
    ) -> usize {
        0
    }
}
