//! Unpacks staged values. One that a window cuts waits in a slot until the rest of it comes.

use super::{Mode, Unpacking};
use crate::config::Encoding;
use crate::depth::Depth;
use crate::describe::Step;
use crate::engine::budget::Account;
use crate::engine::resume::Progress;
use crate::error::{Result, error};
use crate::memory::slot::Slot;
use crate::walk::form::Form;
use crate::walk::stage::{Allowance, Arrival, Refusal};
use crate::walk::traits::Walk;
use crate::walk::visit::{Visitor, Walked};
use alloc::boxed::Box;

/// The last step of a staged value.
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

impl<'a, const SWAP: bool, M: Mode> Unpacking<'_, 'a, SWAP, M> {
    pub(super) fn take_stage<W: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        arrival: Arrival,
        lens: F::Lens,
        accept: impl FnOnce(W, &mut dyn Allowance) -> Result<(), Refusal>,
    ) -> Walked<&'a [u8]> {
        // Only an `Unpacker` outlives a call. One with no journal is a transport's, whose hidden target type
        // keeps it from being `Send`.
        if !arrival.movable && self.notes.journal.is_some() {
            let bound = error!(
                Mismatch,
                "in an unpacker, a proxy of variable size must be Send; in generic code, add that bound"
            );
            return Err(self.fail(at, 0, bound));
        }
        let (at, resumed) = self.walker.reenter_stage(at)?;
        let position = self.walker.position(&at);
        let start = resumed.unwrap_or(position);
        let mut wire = match resumed {
            None => W::blank(),
            Some(_) => {
                *self.walker.resume.slots.pop().and_then(Slot::take).ok_or_else(|| self.walker.lost(&at))?
            }
        };
        let is_outermost = !core::mem::replace(&mut self.in_stage, true);
        let walked = wire.walk_mut(self, at, lens);
        self.in_stage = !is_outermost;
        if is_outermost {
            self.record(start, position, walked.as_ref().ok().copied(), arrival);
        }
        let Ok(rest) = walked else {
            // SAFETY: `wire` came from a blank and from bytes. It is movable, or there is no journal, so
            // the slot's owner stays on this thread.
            #[allow(unsafe_code)]
            self.walker.resume.slots.push(unsafe { Slot::new(Box::new(wire)) });
            return Err(self.walker.unwind(Step::Stage(start)));
        };
        // Its count is the same in both encodings, if anything is.
        let is_old = start + W::MAP.facts.least < self.notes.old_until;
        let encoding = if is_old { Encoding::First } else { Encoding::Current };
        let mut accepting = Accepting { depth: self.walker.depth, encoding, account: self.account() };
        let Err(Refusal { error, index }) = accept(wire, &mut accepting) else { return Ok(rest) };
        let stopped = self.walker.fail(start, error);
        Err(index.map_or(stopped, |index| self.walker.unwind(Progress::new(0).at(index).step())))
    }

    /// Keeps the bytes that this window has brought of a stage, from `position` up to `rest`, or to
    /// the window's end if the stage goes on.
    fn record(&mut self, start: u64, position: u64, rest: Option<&[u8]>, arrival: Arrival) {
        let place = &mut self.walker.resume.place;
        if let Some(journal) = &mut self.notes.journal {
            if rest.is_some() && arrival.packs_back {
                journal.stash.forget(place.stages);
            } else {
                let first = self.window.len() - (self.walker.end - position) as usize;
                let bytes = &self.window[first..self.window.len() - rest.map_or(0, <[u8]>::len)];
                journal.stash.extend(place.stages, start, bytes);
            }
        }
        place.stages += u64::from(rest.is_some());
    }

    /// Copies a fragment's part of a stage into the stash, to be [settled](super::settle) later.
    pub(super) fn collect_stage(&mut self, at: &'a [u8]) -> Walked<&'a [u8]> {
        let (at, _) = self.walker.reenter_stage(at)?;
        let position = self.walker.position(&at);
        let room = self.notes.journal.as_mut().and_then(|journal| {
            let stage = journal.stash.get(self.walker.resume.place.stages)?;
            let room =
                journal.stash.bytes_mut(stage).get_mut(position.checked_sub(stage.start)? as usize..)?;
            Some((stage, room))
        });
        let Some((stage, room)) = room else { return Err(self.walker.lost(&at)) };
        let (head, rest) = at.split_at(at.len().min(room.len()));
        room[..head.len()].copy_from_slice(head);
        if head.len() < room.len() {
            return Err(self.walker.unwind(Step::Stage(stage.start)));
        }
        self.walker.resume.place.stages += 1;
        Ok(rest)
    }
}
