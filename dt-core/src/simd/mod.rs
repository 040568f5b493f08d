//! Moves bytes with the best instructions that the processor has. Nothing here knows of visitors.
//!
//! Every kernel copies from `src` to `dst`, which must be valid for the bytes named and must not
//! overlap. Pointers need no alignment. A `width` is 1, 2, 4, 8 or 16 and divides the length.
#![allow(unsafe_code)]

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx2;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx512;
#[cfg(any(
    all(target_arch = "x86_64", target_feature = "sse2"),
    all(target_arch = "aarch64", target_endian = "little", target_feature = "neon")
))]
mod cache;
mod dispatch;
mod lanes;
#[cfg(all(target_arch = "aarch64", target_endian = "little", target_feature = "neon"))]
mod neon;
mod places;
#[cfg(any(
    all(target_arch = "x86_64", target_feature = "sse2"),
    all(target_arch = "aarch64", target_endian = "little", target_feature = "neon")
))]
mod plan;
mod portable;
pub(crate) mod prefetch;
pub(crate) mod short;
#[cfg(all(test, unix))]
mod tests;

pub(crate) use dispatch::{blocks, lattice, permute, reverse, vectorized};
pub(crate) use places::{Gather, Lattice, Loop, Paired, Places, Scatter};

/// Which side of a permutation is memory, and which is the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Pack,
    Unpack,
}
