//! One call of the user's, and what it does while it waits.

use super::chores;
use super::stall::{self, Awaited, WATCH};
use crate::sys::{self, Entry};
use dt_core::Result;
use std::cell::Cell;
use std::panic::Location;
use std::time::{Duration, Instant};

/// How many polls a wait makes before it turns to the chores. Most small messages have come by then.
const BRIEF: u64 = 32;
/// The same while a body comes. Serving another receive would copy its value, which may get a target next.
const PATIENT: u64 = 10_000;
/// How many polls share one look at the clock.
const POLLS_A_LOOK: u64 = 64;

pub struct Call {
    pub(crate) name: &'static str,
    place: &'static Location<'static>,
    pub(crate) entry: Entry,
    awaited: Cell<Awaited>,
    polls: Cell<u64>,
    /// The poll after which it does chores.
    busy_until: Cell<u64>,
    /// When the wait first looked at the clock, and how long it had gone on at its last look.
    clock: Cell<Option<(Instant, Duration)>>,
    has_reported: Cell<bool>,
}

impl Call {
    /// Checks that this thread may call MPI, and does the chores if they are due.
    #[inline]
    #[track_caller]
    pub(crate) fn begin(name: &'static str) -> Result<Self> {
        let call = Self::begin_at_once(name)?;
        if chores::exist() {
            chores::do_all_if_due(&call.entry);
        }
        Ok(call)
    }

    /// The same with no chores first, for a call that has a target for a posted receive.
    #[inline]
    #[track_caller]
    pub(crate) fn begin_at_once(name: &'static str) -> Result<Self> {
        Ok(Self {
            name,
            place: Location::caller(),
            entry: sys::enter()?,
            awaited: Cell::new(Awaited::Everyone),
            polls: Cell::new(0),
            busy_until: Cell::new(BRIEF),
            clock: Cell::new(None),
            has_reported: Cell::new(false),
        })
    }

    /// Starts a wait.
    #[inline]
    pub(crate) fn turn_to(&self, awaited: Awaited) {
        self.awaited.set(awaited);
        self.clock.set(None);
    }

    /// Names what the same wait is for now.
    pub(crate) fn blame(&self, awaited: Awaited) {
        self.awaited.set(awaited);
    }

    /// Polls until that tells that it is done.
    #[inline]
    pub(crate) fn wait(&self, awaited: Awaited, poll: impl FnMut() -> Result<bool>) -> Result<()> {
        self.turn_to(awaited);
        sys::spin_until(|| self.idle(), poll)
    }

    /// Puts the chores off, since a body is coming.
    pub(crate) fn be_patient(&self) {
        self.busy_until.set(self.polls.get() + PATIENT);
    }

    /// Passes on what a call that does not wait has found. A rank that polls must hear of those that wait for it.
    #[inline]
    pub(crate) fn polled(&self, has_found: bool) -> bool {
        if !has_found {
            chores::read_notices_if_due(&self.entry);
        }
        has_found
    }

    /// About how long the wait has gone on.
    #[inline]
    pub(crate) fn waited(&self) -> Duration {
        self.clock.get().map_or(Duration::ZERO, |(_, waited)| waited)
    }

    /// What it does between two polls.
    #[inline]
    pub(crate) fn idle(&self) {
        let polls = self.polls.get() + 1;
        self.polls.set(polls);
        if polls > self.busy_until.get() && chores::exist() {
            chores::do_next(&self.entry);
        }
        if polls.is_multiple_of(POLLS_A_LOOK) {
            self.look_at_clock();
        }
    }

    #[cold]
    fn look_at_clock(&self) {
        let now = Instant::now();
        let start = self.clock.get().map_or(now, |(start, _)| start);
        let waited = now - start;
        self.clock.set(Some((start, waited)));
        if waited >= Duration::from_millis(1) {
            self.busy_until.set(0);
            chores::read_next_notices(&self.entry);
        }
        if let Some(watch) = WATCH.get()
            && waited >= watch.limit
            && !self.has_reported.replace(true)
        {
            stall::report(watch.rank, watch.limit, self.name, self.awaited.get(), self.place);
        }
    }
}

impl std::fmt::Debug for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} at {}", self.name, self.place)
    }
}
