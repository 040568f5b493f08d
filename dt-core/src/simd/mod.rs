//! Moves bytes with the best instructions that the processor has. Nothing here knows of visitors.
//!
//! Each kind of processor has three kernels:
//!
//! - `reverse` copies `len` initialised bytes, and reverses each group of `width`. That is 1, 2, 4, 8 or 16, and divides `len`.
//! - `blocks` does so at each of some [`Places`], and touches nothing between.
//! - `permute` converts the first values of an array of `count`, and tells how many, which may be none. Their type must be an
//!   atom that `permutes`. The memory side must hold valid values, unless a plain type is being unpacked.
//!
//! Each copies from `src` to `dst`, which must be valid for the bytes named and must not overlap. They need no alignment.
#![allow(unsafe_code)]
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "other hosts use only a part"))]

pub(crate) mod hints;
mod places;
mod portable;
pub(crate) mod short;
#[cfg(all(test, unix))]
mod tests;

cfg_if::cfg_if! {
    if #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))] {
        mod avx2;
        mod avx512;
        mod cache;
        mod lanes;
        mod plan;
        mod x86;
        pub(crate) use x86::{blocks, permute, reverse, vectorized};
    } else if #[cfg(all(target_arch = "aarch64", target_endian = "little", target_feature = "neon"))] {
        mod cache;
        mod lanes;
        mod neon;
        mod plan;
        pub(crate) use neon::{blocks, permute, reverse};
        pub(crate) use portable::vectorized;
    } else {
        pub(crate) use portable::{blocks, permute, reverse, vectorized};
    }
}

pub(crate) use places::{Gather, Lattice, Loop, Paired, Places, Scatter};

/// Which side of a permutation is memory, and which is the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Pack,
    Unpack,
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
            blocks(places::Row(lattice), len, width)
        } else if lattice.transposes() {
            blocks(places::Tiled(lattice), len, width)
        } else {
            blocks(lattice, len, width)
        }
    }
}
