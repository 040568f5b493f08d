//! The collectives of a `Comm`: their numbers, and what becomes of them once two ranks' calls differ.
//!
//! A rank learns of a difference from a letter with another stamp. Where two ranks only wait for each other, it
//! learns from a notice. It then *withdraws*: it takes no part in any later collective, and tells the others.
//!
//! A rank only leaves a call early if some rank takes no proper part in that very call. So once all ranks have heard
//! from all in a call, none will leave it, and they may wait for each other with no more checks.

use super::notice::{Notice, Refusal};
use super::stamp::{Kind, Stamp};
use super::tags::LETTER;
use crate::error;
use crate::sys::{Duplicate, Envelope, Mode, Scratch, Transfer};
use dt_core::{Error, Result};
use mpi::Rank;
use std::collections::BTreeMap;
use std::sync::Arc;

/// How many of its last calls a rank remembers.
pub(crate) const HISTORY: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Activity {
    Resting,
    InCall,
    /// In a call that cannot end well.
    Doomed,
}

#[derive(Debug)]
pub(crate) struct Ledger {
    lane: Arc<Duplicate>,
    /// That of the latest call. The first has 1.
    number: u64,
    history: [Stamp; HISTORY as usize],
    activity: Activity,
    /// The first number that is refused, and why.
    refusal: Option<(u64, String)>,
    /// The first number that this rank takes no part in.
    withdrawn_from: Option<u64>,
    /// The ranks that have said that they wait for this one.
    waiters: BTreeMap<Rank, Stamp>,
}

impl Ledger {
    pub(crate) fn new(lane: Arc<Duplicate>) -> Self {
        Self {
            lane,
            number: 0,
            history: [Stamp::default(); _],
            activity: Activity::Resting,
            refusal: None,
            withdrawn_from: None,
            waiters: BTreeMap::new(),
        }
    }

    /// Starts a call, and gives its number and its stamp.
    #[inline]
    pub(crate) fn begin(&mut self, kind: Kind, root: Option<Rank>) -> Result<(u64, Stamp)> {
        if self.activity != Activity::Resting {
            return Err(error!(
                Mpi,
                "another collective is under way on this Comm; use a second Comm for this one"
            ));
        }
        self.number += 1;
        let stamp = Stamp::new(self.number, kind, root);
        self.history[(self.number % HISTORY) as usize] = stamp;
        if !self.waiters.is_empty() || self.refusal.is_some() {
            self.check_start()?;
        }
        self.activity = Activity::InCall;
        Ok((self.number, stamp))
    }

    #[cold]
    fn check_start(&mut self) -> Result<()> {
        for (rank, stamp) in std::mem::take(&mut self.waiters) {
            if stamp.number(self.number) >= self.number {
                self.hear_waiter(rank, stamp);
            }
        }
        match self.refusal {
            Some((first, _)) if first <= self.number => Err(self.withdraw()),
            _ => Ok(()),
        }
    }

    #[inline]
    pub(crate) fn end(&mut self) {
        self.activity = Activity::Resting;
    }

    /// Withdraws if the call that is under way cannot end well.
    pub(crate) fn check(&mut self) -> Result<()> {
        if self.activity == Activity::Doomed { Err(self.withdraw()) } else { Ok(()) }
    }

    fn stamp_of(&self, number: u64) -> Option<Stamp> {
        (number <= self.number && self.number - number < HISTORY)
            .then(|| self.history[(number % HISTORY) as usize])
    }

    /// Sets another rank's call beside ours of the same number, or else beside our latest.
    fn difference(&self, rank: Rank, theirs: Stamp) -> String {
        let their_number = theirs.number(self.number);
        let number = if self.stamp_of(their_number).is_some() { their_number } else { self.number };
        let ours = self.history[(number % HISTORY) as usize];
        format!(
            "the collectives do not match: number {number} of rank {} is {ours}, but number {their_number} of rank {rank} is {theirs}",
            self.lane.seat.rank
        )
    }

    /// Takes note of a letter whose stamp is not that of the call under way. If it is of an earlier call, this one
    /// may be sound on the other ranks and must go on. Its error is then the inner one.
    #[cold]
    pub(crate) fn hear_stranger(&mut self, rank: Rank, theirs: Stamp) -> Result<Error> {
        let why = self.difference(rank, theirs);
        if theirs.number(self.number) >= self.number {
            self.refuse(self.number, why);
            return Err(self.withdraw());
        }
        self.refuse(self.number + 1, why);
        self.close();
        Ok(self.error())
    }

    /// Tells a rank that this one waits for it.
    pub(crate) fn say_waiting(&self, rank: Rank) {
        Notice::Waiting(self.history[(self.number % HISTORY) as usize].0).send(&self.lane, rank);
    }

    pub(super) fn hear_waiter(&mut self, rank: Rank, theirs: Stamp) {
        let number = theirs.number(self.number);
        if self.stamp_of(number).is_some_and(|ours| ours != theirs) {
            let refusal = Refusal { first: number, last: number, why: self.difference(rank, theirs) };
            Notice::Refusal(refusal.clone()).send(&self.lane, rank);
            self.hear_refusal(refusal);
        } else if self.withdrawn_from.is_some_and(|first| first <= number) {
            let why = match self.refusal {
                Some((_, ref why)) => why.clone(),
                None => format!(
                    "the collectives do not match: number {number} of rank {rank} is {theirs}, but rank {} has dropped its Comm or ended, after {} of them",
                    self.lane.seat.rank, self.number
                ),
            };
            self.say_withdrawn(rank, why);
        } else if number + HISTORY <= self.number {
            self.say_passed(rank, number);
        } else {
            self.waiters.insert(rank, theirs);
        }
    }

    /// Answers a rank that waits in a call which this one has forgotten. The answer is a letter, so that it follows any
    /// that was sent in that call. Only if there was none is it met there.
    fn say_passed(&self, rank: Rank, number: u64) {
        let stamps = [Stamp::new(number, Kind::Passed, None), self.history[(self.number % HISTORY) as usize]];
        let mut letter = Scratch::new();
        letter.extend(stamps.iter().flat_map(|stamp| stamp.0.to_le_bytes()));
        let to = Envelope { peer: rank, tag: LETTER };
        let _ = Transfer::sending(&self.lane, letter, to, Mode::Standard).and_then(|mut sent| sent.is_done());
    }

    pub(super) fn hear_refusal(&mut self, Refusal { first, last, why }: Refusal) {
        if self.activity == Activity::InCall && (first..=last).contains(&self.number) {
            self.activity = Activity::Doomed;
        }
        self.refuse(first, why);
    }

    /// The first reason that it hears of stays.
    fn refuse(&mut self, first: u64, why: String) {
        let refusal = self.refusal.get_or_insert((first, why));
        refusal.0 = refusal.0.min(first);
    }

    fn why(&self) -> &str {
        self.refusal.as_ref().map_or("", |(_, why)| why)
    }

    fn error(&self) -> Error {
        error!(Mismatch, "{}; this Comm takes no more collectives", self.why())
    }

    fn say_withdrawn(&self, rank: Rank, why: String) {
        if let Some(first) = self.withdrawn_from {
            Notice::Refusal(Refusal { first, last: u64::MAX, why }).send(&self.lane, rank);
        }
    }

    /// Gives the error of the latest call. The ranks at each power of two around are told, since they may wait for
    /// this one, and they tell the rest.
    fn withdraw(&mut self) -> Error {
        if self.withdrawn_from.is_none_or(|first| first > self.number) {
            self.leave(self.number);
            let seat = self.lane.seat;
            let distances = (0..31).map(|power| 1 << power).take_while(|&distance| distance < seat.size);
            for distance in distances.flat_map(|distance: Rank| [distance, seat.size - distance]) {
                self.say_withdrawn((seat.rank + distance) % seat.size, self.why().into());
            }
        }
        self.error()
    }

    fn leave(&mut self, first: u64) {
        self.withdrawn_from = Some(first);
        for (rank, stamp) in std::mem::take(&mut self.waiters) {
            if stamp.number(self.number) >= first {
                self.hear_waiter(rank, stamp);
            }
        }
    }

    /// This rank makes no more calls.
    pub(super) fn close(&mut self) {
        if self.withdrawn_from.is_none() {
            self.leave(self.number + 1);
        }
    }
}
