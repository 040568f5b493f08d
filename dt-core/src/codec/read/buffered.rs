//! Unpacks buffered values. One that a pause cuts waits in a slot until the rest of it comes.
#![allow(unsafe_code)]

use super::Reader;
use super::input::Rest;
use crate::codec::Account;
use crate::config::Encoding;
use crate::error::{Result, error};
use crate::type_map::Step;
use crate::walk::{
    Allowance, Arrival, Attributes, Depth, Fidelity, Progress, Refusal, Stance, Visitor, Walk, Walked,
};
use alloc::boxed::Box;
use core::any::TypeId;
use core::ptr::NonNull;

/// Holds a half-arrived value between two windows, whatever its type.
///
/// The value was made from a blank and from bytes alone. No code that made it was given a borrow, so it holds none that
/// could end, whatever lifetimes its type names. If the slot's owner can move to another thread, the value is `Send`.
#[derive(Debug)]
pub(crate) struct Slot {
    /// From a `Box` of the type that `id` names.
    value: NonNull<()>,
    id: TypeId,
    drop: unsafe fn(NonNull<()>),
}

// SAFETY: only an unpacker with a journal can change threads, and `begin_buffered` refuses it what is not movable.
unsafe impl Send for Slot {}
// SAFETY: nothing reaches the value through `&Slot`.
unsafe impl Sync for Slot {}

impl Slot {
    fn new<T>(value: T) -> Self {
        Self {
            value: NonNull::from(Box::leak(Box::new(value))).cast(),
            id: typeid::of::<T>(),
            // SAFETY: it is called once, with the pointer above.
            drop: |value| drop(unsafe { Box::from_raw(value.cast::<T>().as_ptr()) }),
        }
    }

    /// The value, if it is a `T`.
    fn take<T>(self) -> Option<T> {
        if self.id != typeid::of::<T>() {
            return None;
        }
        let slot = core::mem::ManuallyDrop::new(self);
        // SAFETY: it is a boxed `T` but for lifetimes, which it may take as it likes since it holds no borrow.
        Some(*unsafe { Box::from_raw(slot.value.cast().as_ptr()) })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // SAFETY: the function is that of the value's type, and nothing else has taken the value.
        unsafe { (self.drop)(self.value) }
    }
}

/// A buffered value that is being read.
pub(crate) struct Buffered {
    start: u64,
    arrival: Arrival,
    /// That of the walk around it. The value itself is always new.
    outer: Stance,
}

/// The last step of a buffered value.
struct Accepting<'a> {
    account: Account<'a>,
    depth: Depth,
    encoding: Encoding,
}

impl Allowance for Accepting<'_> {
    fn charge(&mut self, count: usize, size: usize) -> Result<()> {
        self.account.charge(count as u64, size as u64)
    }

    fn depth(&self) -> Depth {
        self.depth
    }

    fn encoding(&self) -> Encoding {
        self.encoding
    }
}

impl<const IS_FLEXIBLE: bool> Reader<'_, IS_FLEXIBLE> {
    #[inline]
    pub(crate) fn begin_buffered(&mut self, at: &Rest, arrival: Arrival) -> Walked<Buffered> {
        let (start, is_outermost) = (self.position(at), self.buffered_depth == 0);
        if let Some(journal) = self.journal() {
            // An unpacker with no journal is a transport's, whose hidden target type keeps it from being `Send`.
            if !arrival.movable {
                let bound = error!(
                    Mismatch,
                    "in an unpacker, a proxy of variable size must be Send; in generic code, add that bound"
                );
                return Err(self.context.fail(start, bound));
            }
            if is_outermost {
                journal.begin_buffered(start);
            }
        }
        Ok(self.enter_buffered(start, arrival))
    }

    /// Goes back into one that has begun at `start`, and gives what has come of it.
    pub(crate) fn reenter_buffered<W>(&mut self, start: u64, arrival: Arrival) -> Option<(Buffered, W)> {
        let wire = self.options.memo.as_mut()?.slots.pop()?.take()?;
        Some((self.enter_buffered(start, arrival), wire))
    }

    #[inline]
    fn enter_buffered(&mut self, start: u64, arrival: Arrival) -> Buffered {
        self.buffered_depth += 1;
        Buffered { start, arrival, outer: core::mem::replace(&mut self.options.stance, Stance::Arriving) }
    }

    /// Keeps for a checkpoint what the window has brought of the buffered value that the walk is in, if it is in one.
    #[cold]
    pub(super) fn record_buffered(&mut self, at: &Rest) {
        let position = self.position(at);
        if let Some(recorded) = self.journal().and_then(|journal| journal.recorded_until()) {
            let bytes = self.input.before(at, (position - recorded) as usize);
            self.journal().into_iter().for_each(|journal| journal.extend_buffered(bytes));
        }
    }

    /// Has `accept` take the value if it is whole, and else keeps it.
    #[inline]
    pub(crate) fn end_buffered<W: Walk<F>, F: Attributes>(
        &mut self,
        begun: Buffered,
        walked: Walked<Rest>,
        wire: W,
        accept: impl FnOnce(W, &mut dyn Allowance) -> Result<(), Refusal>,
    ) -> Walked<Rest> {
        self.buffered_depth -= 1;
        self.options.stance = begun.outer;
        let Ok(rest) = walked else {
            if let (true, Some(memo)) = (IS_FLEXIBLE, &mut self.options.memo) {
                memo.slots.push(Slot::new(wire));
            }
            return Err(self.context.unwind(Step::Buffered(begun.start)));
        };
        let mut accepting = self.accepting(&begun, &rest, W::MAP.facts.least);
        let Err(Refusal { error, index }) = accept(wire, &mut accepting) else { return Ok(rest) };
        let stopped = self.context.fail(begun.start, error);
        Err(index.map_or(stopped, |index| self.context.unwind_element(Progress::new(0).at(index as u64))))
    }

    fn accepting(&mut self, begun: &Buffered, rest: &Rest, least: u64) -> Accepting<'_> {
        if self.buffered_depth == 0 && self.journal().is_some() {
            if begun.arrival.fidelity == Fidelity::Loose {
                self.record_buffered(rest);
            }
            self.journal().into_iter().for_each(|journal| journal.end_buffered(begun.arrival.fidelity));
        }
        // Its count is the same in both encodings, if anything is.
        let is_old = self.options.memo.as_ref().is_some_and(|memo| begun.start + least < memo.old_until);
        let encoding = if is_old { Encoding::First } else { Encoding::Current };
        Accepting { depth: self.context.depth, encoding, account: self.account() }
    }
}
