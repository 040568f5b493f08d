//! Limits how deep a walk nests, and gives it the stack that this takes.

use crate::error::{Error, Result, error};
use crate::simd::hints::stack_address;

/// How much stack a walk may use between two looks at what is left. Most never get to the first.
const STRIDE: usize = 16 << 10;
/// What is kept free for a level that is wider than any before it, and for the user's code.
const RESERVE: usize = 512 << 10;
/// No level is taken to be wider. The user's code may change stacks, so a distance may be any number.
const WIDEST: usize = 16 << 20;

/// How much deeper a walk may go.
#[derive(Clone, Copy, Debug)]
pub struct Depth {
    levels: u32,
    /// The address below which the stack is looked at again.
    floor: usize,
    /// The most stack that has been used between two looks.
    widest: usize,
}

/// A depth to go back to.
#[derive(Clone, Copy)]
pub(crate) struct Level(u32);

/// Runs `work` with at least so many bytes of stack, on a new one if need be. Without `std` it cannot tell.
pub(crate) fn with_stack<R>(bytes: usize, work: impl FnOnce() -> R) -> R {
    let bytes = bytes.saturating_add(RESERVE);
    #[cfg(feature = "std")]
    return stacker::maybe_grow(bytes, bytes.saturating_add(4 * RESERVE), work);
    #[cfg(not(feature = "std"))]
    (bytes, work()).1
}

#[cold]
pub(crate) fn too_deep() -> Error {
    error!(Limit, "the value nests deeper than the limit; raise it with Config::max_depth")
}

impl Depth {
    #[inline(always)]
    pub(crate) fn new(levels: u32) -> Self {
        Self { levels, floor: stack_address().saturating_sub(STRIDE), widest: 0 }
    }

    #[cfg(feature = "serde")]
    pub(crate) fn levels(self) -> u32 {
        self.levels
    }

    /// Goes one level deeper, unless that is past the limit.
    #[inline(always)]
    pub(crate) fn enter(&mut self) -> bool {
        self.levels.checked_sub(1).map(|levels| self.levels = levels).is_some()
    }

    /// Goes back. To count back would make each level wait for the last one's store.
    #[inline(always)]
    pub(crate) fn leave(&mut self, Level(outer): Level) {
        self.levels = outer;
    }

    /// The level that it is on.
    #[inline(always)]
    pub(crate) fn level(&self) -> Level {
        Level(self.levels)
    }

    /// Whether the next level must run [with room](Self::with_room).
    #[inline(always)]
    pub(crate) fn needs_room(&self) -> bool {
        stack_address() < self.floor
    }

    /// Runs `walk` with stack for two more levels as wide as any so far.
    #[cold]
    #[inline(never)]
    pub(crate) fn with_room(self, walk: &mut dyn FnMut(Self)) {
        let used = (self.floor + STRIDE).saturating_sub(stack_address());
        let widest = self.widest.max(used).min(WIDEST);
        with_stack(2 * widest, || walk(Self { widest, ..Self::new(self.levels) }));
    }

    /// Runs `walk` one level deeper, with the stack that it needs.
    #[inline]
    pub(crate) fn deeper<R>(mut self, mut walk: impl FnMut(Self) -> R) -> Result<R> {
        if !self.enter() {
            return Err(too_deep());
        }
        if !self.needs_room() {
            return Ok(walk(self));
        }
        let mut outcome = Err(too_deep());
        self.with_room(&mut |depth| outcome = Ok(walk(depth)));
        outcome
    }
}
