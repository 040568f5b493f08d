//! Where packed bytes go: into a window, or nowhere, to be counted.

use crate::describe::TypeMap;
use crate::engine::resume::Window;
use crate::error::Result;
use crate::memory::bulk;
use crate::memory::out::Out;
use crate::walk::atom;
use crate::walk::form::Form;
use crate::walk::storage::{Flat, Runs};
use crate::walk::traits::Walk;

/// What a packing walk is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Task {
    /// Producing the bytes.
    Write,
    /// Counting them.
    Measure,
    /// Finding the place of one, and stopping now and then so that the way can be indexed.
    Seek,
    /// Reporting counts, tags and sub-buffers to a [`Survey`](super::survey::Survey).
    Survey,
}

impl Task {
    pub(crate) const fn is(self, other: Self) -> bool {
        self as u8 == other as u8
    }
}

/// The room that is left for packed bytes. Each `put` takes a sink that `split` has cut to size.
pub(crate) trait Sink: Window {
    const TASK: Task;
    /// Whether scalars are reversed.
    const SWAP: bool = false;
    /// Whether it takes a whole message in one walk, and hears of its sub-buffers.
    const STREAMS: bool = false;

    /// Hears how many elements the next sub-buffer with no count has.
    #[inline(always)]
    fn note_length(&self, _: u64) {}

    /// Hears of so many elements of a sub-buffer that have no bytes.
    #[inline(always)]
    fn note_byteless(&self, _count: u64, _: &TypeMap) -> Result<()> {
        Ok(())
    }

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

    /// Packs atoms that each lie by themselves, from element `first` on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn put_scattered<'a, T: Walk<F> + 'a, F: Form>(self, _: impl Runs<'a, T>, _first: usize) -> Result<()> {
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
pub(crate) struct Bytes<'a, const SWAP: bool>(pub(crate) &'a mut Out);

impl<const SWAP: bool> Window for Bytes<'_, SWAP> {
    #[inline(always)]
    fn room(&self) -> u64 {
        self.0.len() as u64
    }
}

impl<const SWAP: bool> Sink for Bytes<'_, SWAP> {
    const TASK: Task = Task::Write;
    const SWAP: bool = SWAP;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn split(self, len: u64) -> (Self, Self) {
        let (head, rest) = self.0.split(len as usize);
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
    fn put_scattered<'a, T: Walk<F> + 'a, F: Form>(
        self,
        items: impl Runs<'a, T>,
        first: usize,
    ) -> Result<()> {
        bulk::encode_scattered::<T, F, SWAP>(|index| &items.run(first + index)[0], self.0)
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

/// Defines sinks that only count the room that is left.
macro_rules! tallies {
    ($($name:ident for $task:ident),*) => {$(
        #[derive(Default)]
        pub(crate) struct $name(pub(crate) u64);

        impl Window for $name {
            #[inline(always)]
            fn room(&self) -> u64 {
                self.0
            }
        }

        impl Sink for $name {
            const TASK: Task = Task::$task;

            #[inline(always)]
            fn split(self, len: u64) -> (Self, Self) {
                (Self(len), Self(self.0 - len))
            }
        }
    )*};
}

tallies!(Measured for Measure, Sought for Seek, Surveyed for Survey);
