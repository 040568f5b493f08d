//! One rank's part in one collective, and the letters that it sends and takes.
//!
//! A letter is a stamp and any bytes. One that fills its first message goes on in sequels, up to a short one.

use crate::comm::Comm;
use crate::error;
use crate::protocol::call::Call;
use crate::protocol::chores;
use crate::protocol::deliver::Reception;
use crate::protocol::guard::PanicGuard;
use crate::protocol::ledger::HISTORY;
use crate::protocol::settings::Settings;
use crate::protocol::sizes::{PIECE, POSTED};
use crate::protocol::stall::Awaited;
use crate::protocol::stamp::{Kind, Stamp};
use crate::protocol::tags::{LETTER, SEQUEL};
use crate::sys::{Duplicate, Envelope, Mode, Scratch, Seat, Transfer, make_room};
use dt_core::{Error, Result};
use mpi::{Rank, Tag};
use smallvec::SmallVec;
use std::sync::Arc;
use std::time::Duration;

/// The longest first message of a letter. It holds a value's first message, with room to spare.
const FIRST: usize = POSTED + 64;

/// A letter of up to so many bytes has usually left when its send returns.
const AT_ONCE: usize = 256;

/// How long a rank waits for another before it tells it so.
const SILENCE: Duration = Duration::from_millis(250);

pub(crate) struct Turn<'a> {
    pub(crate) comm: &'a Comm,
    pub(crate) call: &'a Call,
    pub(crate) seat: Seat,
    pub(crate) settings: &'a Settings,
    pub(crate) guard: &'a mut PanicGuard,
    number: u64,
    stamp: Stamp,
    /// The letters that may not have left, each with its receiver.
    sent: SmallVec<[(Transfer, Rank); 2]>,
    /// That a letter of an earlier call has been met.
    stale: Option<Error>,
}

impl Comm {
    /// Runs this rank's part of a collective. However many steps that has, it takes one number.
    #[inline]
    #[track_caller]
    pub(crate) fn collective<R>(
        &self,
        kind: Kind,
        root: Option<Rank>,
        part: impl FnOnce(&mut Turn<'_>) -> Result<R>,
    ) -> Result<R> {
        let call = &Call::begin(kind.name())?;
        let (number, stamp) = self.count_collective(call, kind, root)?;
        PanicGuard::around(|guard| {
            let seat = self.context().seat;
            let settings = &self.settings;
            let sent = SmallVec::new();
            let mut turn = Turn { comm: self, call, seat, settings, guard, number, stamp, sent, stale: None };
            root.map(|root| self.check_rank(root)).transpose()?;
            let result = part(&mut turn);
            turn.stale.take().map_or(result, Err)
        })
    }

    fn count_collective(&self, call: &Call, kind: Kind, root: Option<Rank>) -> Result<(u64, Stamp)> {
        let context = self.context();
        if context.seat.is_inter {
            return Err(error!(Mpi, "dt's collectives need an intra-communicator"));
        }
        // Any root that is no rank is as good as another.
        let root = root.map(|root| if root < context.seat.size { root } else { -1 });
        let (number, stamp) = context.ledger.lock(&call.entry).begin(kind, root)?;
        // A rank that never waits long must still hear of those that wait for it.
        if number.is_multiple_of(HISTORY) {
            chores::read_notices_if_due(&call.entry);
        }
        Ok((number, stamp))
    }
}

impl Drop for Turn<'_> {
    #[inline]
    fn drop(&mut self) {
        self.comm.context().ledger.lock(&self.call.entry).end();
    }
}

impl<'a> Turn<'a> {
    #[inline]
    pub(crate) fn lane(&self) -> &'a Arc<Duplicate> {
        &self.comm.context().roads.lane
    }

    #[inline]
    pub(crate) fn reception(&self, sender: Rank) -> Reception<'a> {
        Reception {
            call: self.call,
            context: self.comm.context(),
            limits: &self.settings.limits,
            sender,
            tag: None,
        }
    }

    #[inline]
    pub(crate) fn awaited(&self, rank: Option<Rank>) -> Awaited {
        Awaited::Collective(self.number, rank)
    }

    /// Runs a step that may run the user's code.
    #[inline]
    pub(crate) fn run<R>(&mut self, step: impl FnOnce(&Self) -> Result<R>) -> Result<R> {
        let mut guard = std::mem::take(self.guard);
        let outcome = guard.run(|| step(self));
        *self.guard = guard;
        outcome
    }

    /// The error that it will end with, if it has met a letter of an earlier call.
    pub(crate) fn check_fresh(&self) -> Result<()> {
        self.stale.clone().map_or(Ok(()), Err)
    }

    /// A new letter, to be added to.
    #[inline]
    pub(crate) fn letter(&self) -> Scratch {
        let mut letter = Scratch::new();
        letter.extend_from_slice(&self.stamp.0.to_le_bytes());
        letter
    }

    /// Starts to send a letter.
    pub(crate) fn send(&mut self, letter: Scratch, to: Rank) -> Result<()> {
        let len = letter.len();
        let mut sent = Transfer::new(letter);
        sent.send(self.lane(), 0..len.min(FIRST), Envelope { peer: to, tag: LETTER }, Mode::Standard)?;
        if len >= FIRST {
            for start in (FIRST..=len).step_by(PIECE) {
                let sequel = start..len.min(start + PIECE);
                sent.send(self.lane(), sequel, Envelope { peer: to, tag: SEQUEL }, Mode::Standard)?;
            }
        }
        // Most have left at once, and a look now is off the path of the answer.
        if len > AT_ONCE || !sent.is_done()? {
            self.sent.push((sent, to));
        }
        Ok(())
    }

    /// Waits until its letters have left. Otherwise they might only move during this rank's next call.
    #[inline]
    pub(crate) fn flush(&mut self) -> Result<()> {
        while let Some((mut sent, to)) = self.sent.pop() {
            self.wait_for(to, || sent.is_done())?;
        }
        Ok(())
    }

    /// Waits for a rank's next letter, whose content follows its stamp. Of one that is much longer than `most`
    /// bytes, only the start is kept.
    pub(crate) fn take(&mut self, from: Rank, most: u64) -> Result<Transfer> {
        loop {
            let mut letter = Transfer::empty();
            let mut is_cut = self.take_part(&mut letter, FIRST, from, LETTER)?;
            while is_cut {
                let kept = letter.bytes().len().min(usize::try_from(most).unwrap_or(usize::MAX).max(FIRST));
                letter.bytes_mut().truncate(kept);
                is_cut = self.take_part(&mut letter, PIECE, from, SEQUEL)?;
            }
            let stamp = |nth: usize| {
                Stamp(letter.bytes().as_chunks().0.get(nth).map_or(0, |&it| u64::from_le_bytes(it)))
            };
            let stamp = match stamp(0) {
                ours if ours == self.stamp => return Ok(letter),
                passed if passed.is_passed() && passed.number(self.number) != self.number => continue,
                passed if passed.is_passed() => stamp(1),
                other => other,
            };
            self.stale = Some(self.comm.context().ledger.lock(&self.call.entry).hear_stranger(from, stamp)?);
        }
    }

    /// Adds a message of up to `len` bytes to a letter, and tells whether it had that many.
    #[inline]
    fn take_part(&self, letter: &mut Transfer, len: usize, from: Rank, tag: Tag) -> Result<bool> {
        let end = letter.bytes().len() + len;
        make_room(letter.bytes_mut(), end as u64)?;
        letter.receive(self.lane(), len, Envelope { peer: from, tag }.filter())?;
        self.wait_for(from, || letter.is_done()).inspect_err(|_| _ = letter.cancel(self.lane()))?;
        Ok(letter.bytes().len() == end)
    }

    /// Polls until that is done, or it is known that the call cannot end well.
    #[inline]
    fn wait_for(&self, rank: Rank, mut poll: impl FnMut() -> Result<bool>) -> Result<()> {
        let mut has_said = false;
        self.call.wait(self.awaited(Some(rank)), || {
            let is_done = poll()?;
            if !is_done && !self.call.waited().is_zero() {
                let mut ledger = self.comm.context().ledger.lock(&self.call.entry);
                ledger.check()?;
                if self.call.waited() >= SILENCE && !std::mem::replace(&mut has_said, true) {
                    ledger.say_waiting(rank);
                }
            }
            Ok(is_done)
        })
    }
}
