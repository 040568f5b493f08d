//! Where a walk stopped and why, and how the next one finds its way back.
//!
//! When a window ends, each level pushes its step while unwinding, so the innermost comes first.
//! The next walk pops them on its way down. Until it has popped the last, its window is set aside
//! and it is given an empty one, which sends every fast path to its slow twin with no test of its own.

use crate::depth::{Depth, too_deep};
use crate::describe::Step;
use crate::error::{Error, error};
use crate::memory::ledger::Heap;
use crate::memory::slot::Slot;
use crate::number::length::Length;
use crate::walk::visit::{Stopped, Walked};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem::take;
use core::num::NonZeroU64;

/// A place in a message, as plain numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Place {
    /// The packed bytes that are done.
    pub(crate) position: u64,
    /// The way there, innermost first.
    pub(crate) steps: Vec<Step>,
    /// How many staged values are done.
    pub(crate) stages: u64,
}

impl Place {
    #[inline]
    pub(crate) fn copy_from(&mut self, other: &Self) {
        self.position = other.position;
        self.steps.clone_from(&other.steps);
        self.stages = other.stages;
    }
}

/// All that one walk leaves for the next.
#[derive(Debug, Default)]
pub(crate) struct Resume {
    pub(crate) place: Place,
    /// The atom that a window cut: all of it when packing, and what has come when unpacking.
    pub(crate) carry: Vec<u8>,
    /// The staged values that have half arrived, innermost first.
    pub(crate) slots: Vec<Slot>,
}

/// How a walk ended, if not with an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// The message ended.
    Done,
    /// The window ended first.
    Paused,
    /// It stopped early, at a place for an [`Index`](super::pack::index::Index) to remember.
    Marked,
    /// It stopped early, since to measure further it would have to convert a value.
    Unmeasured,
}

/// An error, and the way to its field.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) error: Error,
    /// Innermost first.
    pub(crate) trail: Vec<Step>,
}

impl Failure {
    #[cold]
    pub(crate) fn new(error: Error) -> Box<Self> {
        Box::new(Self { error, trail: Vec::new() })
    }
}

/// How a walk ended.
pub(crate) type Ending = Result<Outcome, Box<Failure>>;

/// The bytes that a walk has left to read or to write.
pub(crate) trait Window: Default {
    fn room(&self) -> u64;
}

impl Window for &[u8] {
    #[inline(always)]
    fn room(&self) -> u64 {
        self.len() as u64
    }
}

/// One walk over one window.
pub(crate) struct Walker<'r, W> {
    pub(super) resume: &'r mut Resume,
    /// The window, while the walk is finding its way back, or after it has stopped early.
    aside: W,
    /// The position at which the window ends.
    pub(super) end: u64,
    pub(super) depth: Depth,
    /// Why the walk has stopped, if it has.
    reason: Ending,
    pub(super) heap: Option<Heap>,
}

impl<'r, W: Window> Walker<'r, W> {
    #[inline(always)]
    pub(super) fn new(resume: &'r mut Resume, depth: Depth) -> Self {
        Self { resume, aside: W::default(), end: 0, depth, reason: Ok(Outcome::Paused), heap: None }
    }

    /// Takes the window, and gives what the walk starts with.
    #[inline(always)]
    pub(super) fn start(&mut self, mut window: W) -> W {
        self.end = self.resume.place.position + window.room();
        if self.is_resuming() {
            self.aside = take(&mut window);
        }
        window
    }

    /// Moves the place to where the walk has come.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn finish(self, walked: Walked<W>) -> Ending {
        // Matching the reason too spares the usual path a call to drop it.
        let (Ok(rest), Ok(_)) = (walked, &self.reason) else {
            self.resume.place.position = self.end - self.aside.room();
            return self.reason;
        };
        self.resume.place.position = self.position(&rest);
        if self.is_resuming() { Err(Failure::new(changed())) } else { Ok(Outcome::Done) }
    }

    #[inline(always)]
    pub(super) fn position(&self, at: &W) -> u64 {
        self.end - at.room() - self.aside.room()
    }

    /// Whether the walk is still on its way back.
    #[inline(always)]
    pub(super) fn is_resuming(&self) -> bool {
        !self.resume.place.steps.is_empty()
    }

    /// The next step on the way back.
    #[inline(always)]
    pub(super) fn peek(&self) -> Option<Step> {
        self.resume.place.steps.last().copied()
    }

    /// Takes that step.
    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<Step> {
        self.resume.place.steps.pop()
    }

    /// The window, if the step just taken was the last; else `at`, which is empty.
    #[inline(always)]
    pub(super) fn arrive(&mut self, at: W) -> W {
        if self.is_resuming() { at } else { take(&mut self.aside) }
    }

    /// The field that is being resumed, if one is.
    #[inline]
    pub(super) fn resumed_field(&self) -> Option<usize> {
        if let Some(Step::Field(index)) = self.peek() { Some(index as usize) } else { None }
    }

    /// Whether field `index` comes before the place that is being resumed. If it is that place,
    /// its step is taken.
    #[inline(always)]
    pub(super) fn passed(&mut self, index: u32) -> bool {
        match self.resume.place.steps.last() {
            None => false,
            Some(&Step::Field(stopped)) if index < stopped => true,
            Some(_) => {
                self.pop();
                false
            }
        }
    }

    /// The lengths of the field that is being resumed, or else those that `compute` gives.
    pub(super) fn lens<const N: usize>(
        &mut self,
        at: W,
        compute: impl FnOnce() -> [Length; N],
    ) -> (W, [Length; N]) {
        if !self.is_resuming() {
            return (at, compute());
        }
        let lens = core::array::from_fn(|_| match self.pop() {
            Some(Step::Len(len)) => Length(len),
            _ => Length::UNUSED,
        });
        (self.arrive(at), lens)
    }

    /// Stops, or goes on stopping, at `step`. Unless another reason has been given, the window has ended.
    #[inline]
    pub(super) fn unwind(&mut self, step: Step) -> Stopped {
        match &mut self.reason {
            Ok(_) => self.resume.place.steps.push(step),
            Err(failure) => failure.trail.push(step),
        }
        Stopped(())
    }

    /// Unwinds from field `index`.
    #[cold]
    #[inline(never)]
    pub(super) fn unwind_field(&mut self, index: u32) -> Stopped {
        self.unwind(Step::Field(index))
    }

    /// Unwinds from a field with these lengths.
    pub(super) fn unwind_lens(&mut self, lens: &[Length]) -> Stopped {
        for len in lens.iter().rev() {
            self.unwind(Step::Len(len.0));
        }
        Stopped(())
    }

    /// Starts to stop for `reason`, with `at` left of the window.
    pub(super) fn stop_early(&mut self, at: W, reason: Outcome) {
        self.aside = at;
        self.reason = Ok(reason);
    }

    /// Stops with the failure of a walk of its own, over a part.
    #[cold]
    pub(super) fn adopt(&mut self, failure: Box<Failure>) -> Stopped {
        self.reason = Err(failure);
        Stopped(())
    }

    /// If the walk has stopped in a staged value, takes that step and the window.
    pub(super) fn reenter_stage(&mut self, at: W) -> Walked<(W, Option<u64>)> {
        match self.pop() {
            None => Ok((at, None)),
            Some(Step::Stage(start)) => Ok((self.arrive(at), Some(start))),
            Some(_) => Err(self.lost(&at)),
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        self.reason.is_err()
    }

    /// Stops with an error whose offset counts from `start`.
    #[cold]
    #[inline(never)]
    pub(super) fn fail(&mut self, start: u64, error: Error) -> Stopped {
        self.reason = Err(Failure::new(error.after(start)));
        Stopped(())
    }

    /// Stops with an error in the `size`-byte atom that begins at `start`.
    #[cold]
    #[inline(never)]
    pub(super) fn fail_in_atom(&mut self, start: u64, size: usize, error: Error) -> Stopped {
        let done = error.offset() as u32;
        self.fail(start, error);
        self.unwind(Step::Atom { done, size: size as u32 })
    }

    /// Stops with an error in field `index`, an atom of `size` bytes after which `rest` are left.
    #[cold]
    #[inline(never)]
    pub(super) fn fail_in_field(&mut self, rest: u64, size: usize, index: u32, error: Error) -> Stopped {
        self.fail_in_atom(self.end - rest - size as u64, size, error);
        self.unwind_field(index)
    }

    /// Stops with an error in a run of atoms that begins at `start`, with element `from`.
    #[cold]
    #[inline(never)]
    pub(super) fn fail_in_run(&mut self, start: u64, size: usize, from: Progress, error: Error) -> Stopped {
        let index = from.index + error.offset() / size as u64;
        let done = (error.offset() % size as u64) as u32;
        self.fail(start, error);
        self.unwind(Step::Atom { done, size: size as u32 });
        self.unwind(Progress { index, ..from }.step())
    }

    /// Stops because the way back is not there.
    #[cold]
    pub(super) fn lost(&mut self, at: &W) -> Stopped {
        self.fail(self.position(at), changed())
    }

    /// Goes one level deeper.
    #[inline(always)]
    pub(super) fn enter(&mut self, at: &W) -> Walked<()> {
        if self.depth.enter() { Ok(()) } else { Err(self.fail(self.position(at), too_deep())) }
    }

    #[inline(always)]
    pub(super) fn leave(&mut self) {
        self.depth.leave();
    }
}

/// Runs `walk` on a visitor whose [`Depth`] has said that it needs room.
#[cold]
#[inline(never)]
pub(super) fn with_room<V, W: Default>(
    v: &mut V,
    depth: fn(&mut V) -> &mut Depth,
    mut at: W,
    walk: &mut dyn FnMut(&mut V, W) -> Walked<W>,
) -> Walked<W> {
    let outer = *depth(v);
    let mut walked = Err(Stopped(()));
    outer.with_room(&mut |inner| {
        *depth(v) = inner;
        walked = walk(v, take(&mut at));
    });
    *depth(v) = outer;
    walked
}

/// How far a sequence has come.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    pub(crate) index: u64,
    pub(crate) count: u64,
    /// Where the count ended on the wire, if it was there.
    pub(crate) count_end: Option<NonZeroU64>,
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

/// What two walks that disagree report. Only the user's code can cause it, by changing its answer.
#[cold]
pub(crate) fn changed() -> Error {
    error!(Length, "the value changed between two calls")
}
