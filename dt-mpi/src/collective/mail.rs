//! Carries first messages between any ranks, in as many rounds as their number has bits.
//!
//! In each round a rank sends one letter to the rank a power of two further on. An entry takes the rounds that are
//! the bits of its distance. Each letter also tells of any failure that its sender has heard of, so after the last
//! round every rank has heard from every other.

use super::turn::Turn;
use crate::comm::Comm;
use crate::error;
use crate::protocol::head::{failed, failure_text};
use crate::protocol::sizes::PREFIX;
use crate::protocol::stamp::Kind;
use crate::sys::{Scratch, Seat};
use dt_core::{Error, Result};
use mpi::Rank;

/// As where an entry goes: to each rank.
pub(crate) const EVERYONE: Rank = -1;

/// The bytes of an entry's sender, receiver and length.
const LABEL: usize = 12;

// What a letter holds is told by the byte after its stamp.
const ENTRIES: u8 = 0;
const ENTRIES_WITH_BODIES: u8 = 1;
/// A rank, and the text of its error.
const FAILURE: u8 = 2;

/// The entries that a rank has, of its own or in passing.
pub(crate) struct Mail {
    entries: Scratch,
    /// Whether any rank's entry announces a body, as far as this one has heard.
    pub(crate) has_bodies: bool,
    /// The lowest rank that is known to have failed, and the text of its error.
    failure: Option<(Rank, Vec<u8>)>,
}

pub(crate) struct Entry<'a> {
    pub(crate) from: Rank,
    pub(crate) to: Rank,
    pub(crate) first: &'a [u8],
}

impl<'a> Entry<'a> {
    #[inline]
    fn read(bytes: &'a [u8]) -> Option<Self> {
        let (label, rest) = bytes.split_first_chunk::<LABEL>()?;
        let number = |nth: usize| i32::from_le_bytes(label.as_chunks().0[nth]);
        Some(Self { from: number(0), to: number(1), first: rest.get(..number(2) as usize)? })
    }
}

/// How many steps around the ranks lead from one to another.
#[inline]
pub(crate) fn distance(from: Rank, to: Rank, seat: Seat) -> Rank {
    if to >= from { to - from } else { to - from + seat.size }
}

impl Mail {
    #[inline]
    pub(crate) fn new() -> Self {
        Self { entries: Scratch::new(), has_bodies: false, failure: None }
    }

    /// Adds an entry, with what `write` appends.
    #[inline]
    pub(crate) fn add<R>(
        &mut self,
        from: Rank,
        to: Rank,
        write: impl FnOnce(&mut Vec<u8>) -> Result<R>,
    ) -> Result<R> {
        self.entries.extend_from_slice([from, to, 0].map(i32::to_le_bytes).as_flattened());
        let start = self.entries.len();
        let written = write(&mut self.entries)?;
        let len = (self.entries.len() - start) as i32;
        self.entries[start - 4..start].copy_from_slice(&len.to_le_bytes());
        Ok(written)
    }

    #[inline]
    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let mut rest = &self.entries[..];
        std::iter::from_fn(move || {
            Entry::read(rest).inspect(|entry| rest = &rest[LABEL + entry.first.len()..])
        })
    }

    /// Moves the entries that go `step` ranks further into a letter. Those for everyone stay as well.
    #[inline]
    fn write(&mut self, letter: &mut Vec<u8>, step: Rank, seat: Seat) {
        if let Some((rank, text)) = &self.failure {
            letter.push(FAILURE);
            letter.extend(rank.to_le_bytes().iter().chain(text));
            return;
        }
        letter.push(if self.has_bodies { ENTRIES_WITH_BODIES } else { ENTRIES });
        let (mut start, mut kept) = (0, 0);
        while let Some(Entry { from, to, first }) = Entry::read(&self.entries[start..]) {
            let entry = start..start + LABEL + first.len();
            let goes = match to {
                EVERYONE => distance(from, seat.rank, seat) + step < seat.size,
                _ => distance(seat.rank, to, seat) & step != 0,
            };
            if goes {
                letter.extend_from_slice(&self.entries[entry.clone()]);
            }
            if !goes || to == EVERYONE {
                if kept < start {
                    self.entries.copy_within(entry.clone(), kept);
                }
                kept += entry.len();
            }
            start = entry.end;
        }
        self.entries.truncate(kept);
    }

    #[inline]
    fn read(&mut self, letter: &[u8]) -> Result<()> {
        match letter {
            [content @ (ENTRIES | ENTRIES_WITH_BODIES), entries @ ..] => {
                self.has_bodies |= *content == ENTRIES_WITH_BODIES;
                self.entries.extend_from_slice(entries);
            }
            &[FAILURE, a, b, c, d, ref text @ ..] => self.fail(Rank::from_le_bytes([a, b, c, d]), text),
            _ => return Err(error!(Damaged, "a message of a collective makes no sense")),
        }
        Ok(())
    }

    #[cold]
    fn fail(&mut self, rank: Rank, text: &[u8]) {
        if self.failure.as_ref().is_none_or(|&(lowest, _)| rank < lowest) {
            self.failure = Some((rank, text.into()));
        }
    }
}

impl Turn<'_> {
    /// Carries all mail to its receivers. If any rank has an error, all get one: their own, or the lowest rank's.
    ///
    /// With a root, only its mail and its error go, and it hears from nobody.
    pub(crate) fn route(&mut self, mail: &mut Mail, ours: Option<&Error>, root: Option<Rank>) -> Result<()> {
        let seat = self.seat;
        if let Some(error) = ours {
            mail.fail(seat.rank, &failure_text(error));
        }
        let from_root = root.map(|root| distance(root, seat.rank, seat));
        let mut step = 1;
        while step < seat.size {
            if from_root.is_none_or(|far| far < step && far + step < seat.size) {
                let mut letter = self.letter();
                mail.write(&mut letter, step, seat);
                self.send(letter, distance(seat.size - step, seat.rank, seat))?;
            }
            if from_root.is_none_or(|far| (step..2 * step).contains(&far)) {
                let letter = self.take(distance(step, seat.rank, seat), u64::MAX)?;
                mail.read(&letter.bytes()[PREFIX..])?;
            }
            step *= 2;
        }
        self.flush()?;
        match (ours, &mail.failure) {
            (Some(error), _) => Err(error.clone()),
            (None, Some((rank, text))) => Err(failed(*rank, text)),
            (None, None) => Ok(()),
        }
    }

    /// Tells every rank whether any has failed. If none has, all are in this call.
    pub(crate) fn agree<T>(&mut self, ours: Result<T>) -> Result<T> {
        let ours = self.check_fresh().and(ours);
        self.route(&mut Mail::new(), ours.as_ref().err(), None).and(ours)
    }

    /// Does this rank's part, which may run the user's code, and tells every rank whether any has failed.
    pub(crate) fn together<T>(&mut self, part: impl FnOnce() -> Result<T>) -> Result<T> {
        let ours = self.guard.run(part);
        self.agree(ours)
    }
}

impl Comm {
    /// Waits until every rank has called it.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// comm.barrier()?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn barrier(&self) -> Result<()> {
        self.collective(Kind::Barrier, None, |turn| turn.agree(Ok(())))
    }
}
