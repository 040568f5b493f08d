//! Where packed bytes go: into a window, or nowhere, to be counted.

use super::bulk;
use crate::error::Result;
use crate::walk::atom::{self, Out};
use crate::walk::form::Form;
use crate::walk::traits::Walk;
use crate::walk::visit::Flat;

/// The room that is left for packed bytes. Each `put` takes a sink that `split` has cut to size.
pub(crate) trait Sink: Default {
    /// Whether bytes are produced.
    const WRITES: bool = false;
    /// Whether the walk pauses now and then, so that its place can be indexed.
    const PAUSES: bool = false;
    /// Whether counts, tags and sub-buffers are reported to a [`Survey`](super::survey::Survey).
    const SURVEYS: bool = false;
    /// Whether scalars are reversed.
    const SWAP: bool = false;

    fn room(&self) -> u64;

    /// The first `len` bytes, which must fit, and the rest.
    fn split(self, len: u64) -> (Self, Self);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn put_atom<T: Walk<F>, F: Form>(self, _: &T) -> Result<()> {
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn put_atoms<T: Walk<F>, F: Form>(self, _: &[T]) -> Result<()> {
        Ok(())
    }

    /// Packs as many small values as it is sure to hold, and tells how many and their size.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn put_small<T: Walk<F>, F: Form>(&mut self, _: &[T]) -> (usize, usize) {
        (0, 0)
    }

    fn put_bytes(self, _: &[u8]) {}

    fn put_flat(self, _: &dyn Flat, _offset: u64) -> Result<()> {
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Window<'a, const SWAP: bool>(pub(crate) &'a mut Out);

impl<const SWAP: bool> Sink for Window<'_, SWAP> {
    const WRITES: bool = true;
    const SWAP: bool = SWAP;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn room(&self) -> u64 {
        self.0.len() as u64
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn split(self, len: u64) -> (Self, Self) {
        let (head, rest) = self.0.split_at_mut(len as usize);
        (Self(head), Self(rest))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn put_atom<T: Walk<F>, F: Form>(self, value: &T) -> Result<()> {
        atom::encode::<T, F, SWAP>(value, self.0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn put_atoms<T: Walk<F>, F: Form>(self, items: &[T]) -> Result<()> {
        bulk::encode::<T, F, SWAP>(items, self.0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn put_small<T: Walk<F>, F: Form>(&mut self, items: &[T]) -> (usize, usize) {
        bulk::encode_small::<T, F, SWAP>(items, self.0)
    }

    #[inline]
    fn put_bytes(self, bytes: &[u8]) {
        bulk::copy(bytes, self.0);
    }

    fn put_flat(self, flat: &dyn Flat, offset: u64) -> Result<()> {
        flat.encode(offset, self.0, SWAP)
    }
}

#[derive(Default)]
pub(crate) struct Tally<const PAUSES: bool, const SURVEYS: bool>(pub(crate) u64);

pub(crate) type Measure = Tally<false, false>;
pub(crate) type Seek = Tally<true, false>;
pub(crate) type Surveyed = Tally<false, true>;

impl<const PAUSES: bool, const SURVEYS: bool> Sink for Tally<PAUSES, SURVEYS> {
    const PAUSES: bool = PAUSES;
    const SURVEYS: bool = SURVEYS;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn room(&self) -> u64 {
        self.0
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn split(self, len: u64) -> (Self, Self) {
        (Self(len), Self(self.0 - len))
    }
}
