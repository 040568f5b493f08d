//! What every walk has, whatever it is for: its limits, and why and where it has stopped.
//!
//! A walk that stops returns through all its levels, and each adds its step to the *trail*. For an error, the trail
//! becomes the field path. For the end of a window, it is the way back.

use super::{Depth, Heap, LenValue, Stopped, Visitor, Walked, too_deep};
use crate::config::{Config, Encoding};
use crate::error::{Error, error};
use crate::type_map::Step;
use alloc::boxed::Box;
use alloc::vec::Vec;

/// The state that all visitors share.
// If the flags followed the trail, one store would zero them and its last byte, and reading it would stall.
#[derive(Debug)]
#[repr(C)]
pub struct Context {
    /// It is only made when the walk stops.
    pub(crate) trail: Option<Box<Trail>>,

    pub(crate) depth: Depth,
    /// What owns the memory behind raw pointers, if dt does.
    pub(crate) heap: Option<Heap>,
    /// The encoding to write.
    pub(crate) encoding: Encoding,
    /// Whether the walk is in a field that gives a length, which nothing but a walk may write.
    pub(crate) is_guarded: bool,
    /// Whether the walk holds a lock of the user's, and so must not wait for anything.
    pub(crate) is_locking: bool,
}

/// Why a walk has stopped.
#[derive(Debug, Default)]
pub(crate) enum Reason {
    /// It has no more room, or no more bytes.
    #[default]
    Paused,
    /// The value or the bytes are at fault.
    Failed(Error),
    /// What takes or gives the bytes is.
    Interrupted(Error),
}

/// Why and where a walk has stopped.
#[derive(Debug, Default)]
pub(crate) struct Trail {
    pub(crate) reason: Reason,
    /// Where a pause is: just before the leaf that did not fit.
    pub(crate) position: u64,
    /// Where the run ends that this leaf starts.
    pub(crate) run_end: u64,
    /// The way there, innermost first.
    pub(crate) steps: Vec<Step>,
    /// How far into its last leaf the error is, or the window has ended.
    pub(crate) within: Option<u64>,
}

impl Context {
    #[inline(always)]
    pub(crate) fn new(config: &Config) -> Self {
        Self {
            depth: Depth::new(config.max_depth),
            heap: None,
            encoding: config.encoding,
            is_guarded: false,
            is_locking: false,
            trail: None,
        }
    }

    /// That of a walk of its own over a part, with what is left of this one's limits.
    pub(crate) fn aside(&self) -> Self {
        Self { trail: None, ..*self }
    }

    /// Gives the trail of a walk that has stopped. To drop the context instead would cost each small message a call.
    #[inline(always)]
    pub(crate) fn end<T>(self, walked: Walked<T>) -> Result<T, Option<Box<Trail>>> {
        match (walked, self.trail) {
            (Ok(rest), None) => Ok(rest),
            (Ok(rest), Some(spare)) => {
                drop(spare);
                Ok(rest)
            }
            (Err(_), trail) => Err(trail),
        }
    }

    fn stop(&mut self, reason: Reason, position: u64, within: Option<u64>) -> Stopped {
        let trail = self.trail.get_or_insert_default();
        trail.steps.clear();
        trail.reason = reason;
        trail.position = position;
        trail.within = within;
        Stopped(())
    }

    /// Stops at `position`, where only `left` bytes of the next leaf would fit. That starts a run of `wanted`.
    pub(crate) fn pause(&mut self, position: u64, left: u64, wanted: u64) -> Stopped {
        self.trail.get_or_insert_default().run_end = position.saturating_add(wanted);
        self.stop(Reason::Paused, position, Some(left))
    }

    #[cold]
    pub(crate) fn interrupt(&mut self, error: Error) -> Stopped {
        self.stop(Reason::Interrupted(error), 0, None)
    }

    /// Stops with an error whose offset counts from `start`.
    #[cold]
    #[inline(never)]
    pub(crate) fn fail(&mut self, start: u64, error: Error) -> Stopped {
        self.stop(Reason::Failed(error.after(start)), start, None)
    }

    /// The same for field `index`, which is an atom.
    #[cold]
    #[inline(never)]
    pub(crate) fn fail_in_atom(&mut self, start: u64, index: u32, error: Error) -> Stopped {
        let within = Some(error.offset());
        self.stop(Reason::Failed(error.after(start)), start, within);
        self.unwind_field(index)
    }

    /// The same for a run of atoms of `size` bytes, which begins with element `first`.
    #[cold]
    #[inline(never)]
    pub(crate) fn fail_in_run(&mut self, start: u64, size: u64, first: u64, error: Error) -> Stopped {
        let (index, within) = (first + error.offset() / size, error.offset() % size);
        self.stop(Reason::Failed(error.after(start)), start, Some(within));
        self.unwind_element(Progress::new(0).at(index))
    }

    /// Replaces the outcome of field `index`, which began at `start`, with an error.
    #[cold]
    pub(crate) fn refuse(&mut self, index: u32, start: u64, error: Error) -> Stopped {
        self.fail(start, error);
        self.unwind_field(index)
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.trail.as_ref().is_some_and(|trail| matches!(trail.reason, Reason::Paused))
    }

    /// Goes on stopping, one level further out.
    pub(crate) fn unwind(&mut self, step: Step) -> Stopped {
        self.trail.get_or_insert_default().steps.push(step);
        Stopped(())
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn unwind_field(&mut self, index: u32) -> Stopped {
        self.unwind(Step::Field(index))
    }

    /// Its numbers go one by one, in registers. To copy the struct just after its index is stored would stall.
    #[inline(always)]
    pub(crate) fn unwind_element(&mut self, progress: Progress) -> Stopped {
        self.unwind_index(progress.index, progress.count, progress.first)
    }

    #[cold]
    #[inline(never)]
    fn unwind_index(&mut self, index: u64, count: u64, first: u64) -> Stopped {
        self.unwind(Step::Element { index, count, first })
    }

    #[cold]
    pub(crate) fn unwind_lens(&mut self, lens: &[LenValue]) -> Stopped {
        lens.iter().rev().for_each(|len| _ = self.unwind(Step::Len(len.0)));
        Stopped(())
    }
}

/// Goes one level deeper. The caller goes back by [`Depth::leave`], unless it stops.
#[inline(always)]
pub(crate) fn enter<V: Visitor>(v: &mut V, at: V::At) -> Walked<V::At> {
    if v.context().depth.enter() { Ok(at) } else { Err(v.fail(&at, 0, too_deep())) }
}

/// Runs `walk` on a visitor whose [`Depth`] has said that it needs more stack.
#[cold]
#[inline(never)]
pub(crate) fn with_stack<V: Visitor>(
    v: &mut V,
    at: V::At,
    walk: &mut dyn FnMut(&mut V, V::At) -> Walked<V::At>,
) -> Walked<V::At> {
    let outer = v.context().depth;
    let mut walked = Ok(at);
    outer.with_room(&mut |inner| {
        v.context().depth = inner;
        walked = core::mem::replace(&mut walked, Err(Stopped(()))).and_then(|at| walk(v, at));
    });
    v.context().depth = outer;
    walked
}

/// Both of those, for a visitor that need not be fast.
#[inline(never)]
pub(crate) fn nested<V: Visitor>(
    v: &mut V,
    at: V::At,
    walk: &mut dyn FnMut(&mut V, V::At) -> Walked<V::At>,
) -> Walked<V::At> {
    if v.context().depth.needs_room() {
        return with_stack(v, at, &mut |v, at| nested(v, at, walk));
    }
    let level = v.context().depth.level();
    let at = enter(v, at)?;
    let rest = walk(v, at)?;
    v.context().depth.leave(level);
    Ok(rest)
}

/// How far a sequence has come.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Progress {
    pub(crate) index: u64,
    pub(crate) count: u64,
    /// The offset of the first element, if a reader has taken the count from just before it, and else 0.
    pub(crate) first: u64,
}

impl Progress {
    #[inline(always)]
    pub(crate) fn new(count: u64) -> Self {
        Self { index: 0, count, first: 0 }
    }

    #[inline(always)]
    pub(crate) fn at(self, index: u64) -> Self {
        Self { index, ..self }
    }

    #[inline(always)]
    pub(crate) fn left(self) -> u64 {
        self.count - self.index
    }
}

/// What two walks that disagree report. Only the user's code can cause it, by changing its answer.
#[cold]
pub(crate) fn changed() -> Error {
    error!(Length, "the value changed between two calls")
}

/// The error of a walk of its own over a part, which has no place in the message.
#[cold]
pub(crate) fn cause(trail: Option<Box<Trail>>) -> Error {
    match trail.unwrap_or_default().reason {
        Reason::Failed(error) | Reason::Interrupted(error) => error.unplaced(),
        Reason::Paused => changed(),
    }
}
