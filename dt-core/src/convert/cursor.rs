//! Where a walk stopped, as plain numbers.
//!
//! When a window ends, each level pushes its step while unwinding, so the innermost comes first.
//! The next walk pops them on its way down. Until it has popped the last, it is given an empty
//! window, which sends every fast path to its slow twin with no test of its own.

use crate::describe::Step;
use crate::error::{Error, error};
use crate::walk::length::Length;
use alloc::vec::Vec;

#[derive(Clone, Debug, Default)]
pub(crate) struct Cursor {
    /// The packed bytes that are done.
    pub(crate) position: u64,
    pub(crate) steps: Vec<Step>,
    /// The atom that a window cut: all of it when packing, and what has come when unpacking.
    pub(crate) carry: Vec<u8>,
}

impl Cursor {
    #[inline(always)]
    pub(crate) fn resuming(&self) -> bool {
        !self.steps.is_empty()
    }

    /// Whether field `index` comes before the place that is being resumed. If it is that place,
    /// its step is popped.
    #[inline(always)]
    pub(crate) fn passed(&mut self, index: u32) -> bool {
        match self.steps.last() {
            None => false,
            Some(&Step::Field(stopped)) if index < stopped => true,
            Some(_) => {
                self.steps.pop();
                false
            }
        }
    }

    /// The lengths of the field that is being resumed, or else those that `compute` gives.
    pub(crate) fn lens<const N: usize>(&mut self, compute: impl FnOnce() -> [Length; N]) -> [Length; N] {
        if !self.resuming() {
            return compute();
        }
        core::array::from_fn(|_| match self.steps.pop() {
            Some(Step::Len(len)) => Length(len),
            _ => Length::UNUSED,
        })
    }

    /// Unwinds from a field with these lengths.
    pub(crate) fn stop_with<R>(&mut self, lens: &[Length]) -> Option<R> {
        self.steps.extend(lens.iter().rev().map(|len| Step::Len(len.0)));
        None
    }

    /// Unwinds one level.
    #[inline]
    pub(crate) fn stop<R>(&mut self, step: Step) -> Option<R> {
        self.steps.push(step);
        None
    }

    /// Unwinds from field `index`.
    #[cold]
    #[inline(never)]
    pub(crate) fn stop_in(&mut self, index: u32) {
        self.steps.push(Step::Field(index));
    }

    /// Unwinds from an error in the `size`-byte atom that starts at `start`, and places the error.
    #[cold]
    pub(crate) fn fail_in_atom(&mut self, error: Error, start: u64, size: usize) -> Error {
        self.steps.push(Step::Atom { done: error.offset() as u32, size: size as u32 });
        error.after(start)
    }

    /// Unwinds from an error in a run of atoms that starts at `start`, with element `from`.
    #[cold]
    pub(crate) fn fail_in_run(&mut self, error: Error, start: u64, size: usize, from: Progress) -> Error {
        let (index, done) = (error.offset() / size as u64, error.offset() % size as u64);
        self.steps.push(Step::Atom { done: done as u32, size: size as u32 });
        self.steps.push(Progress { index: from.index + index, ..from }.step());
        error.after(start)
    }
}

/// How far a sequence has come.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    pub(crate) index: u64,
    pub(crate) count: u64,
    /// Where the count ended on the wire, if it was there.
    pub(crate) count_end: Option<core::num::NonZeroU64>,
}

impl Progress {
    #[inline(always)]
    pub(crate) fn new(count: u64) -> Self {
        Self { index: 0, count, count_end: None }
    }

    #[inline(always)]
    pub(crate) fn step(self) -> Step {
        Step::Element { index: self.index, count: self.count, count_end: self.count_end }
    }

    #[inline(always)]
    pub(crate) fn at(self, index: usize) -> Self {
        Self { index: index as u64, ..self }
    }
}

/// Counts the levels of nesting that a walk has left.
#[derive(Clone, Copy)]
pub(crate) struct Depth(pub(crate) u32);

impl Depth {
    #[inline(always)]
    pub(crate) fn enter(&mut self) -> Result<(), Error> {
        self.0 = self.0.checked_sub(1).ok_or_else(too_deep)?;
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn leave(&mut self) {
        self.0 += 1;
    }
}

#[cold]
fn too_deep() -> Error {
    error!(Limit, "the value nests deeper than the limit; raise it with Config::max_depth")
}

/// What a walk that does not find its way back reports. Only a `len` that calls an impure function
/// can cause it.
#[cold]
pub(crate) fn changed() -> Error {
    error!(Length, "the value changed between two calls")
}
