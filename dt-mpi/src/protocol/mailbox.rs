//! The receives that have been posted on a `Comm`, and the values that they have matched.
//!
//! MPI does the matching. But a receive may be dropped after it has matched, and then the others must get what
//! they would have got without it. So those that it may affect are taken back from MPI, their values join the
//! [`Unclaimed`] ones, and all are dealt out again in the order of posting. No call here waits for a peer.

use super::arrival::Arrival;
use super::sending::Roads;
use super::unclaimed::{Claim, Origin, Unclaimed};
use crate::sys::{Counter, Duplicate, Filter, Transfer, ended};
use dt_core::{Error, Result};
use mpi::Rank;
use slab::Slab;
use std::mem::{replace, take};
use std::sync::Arc;

/// How many receives are posted, on all `Comm`s.
pub(crate) static POSTS: Counter = Counter::new();

/// Names a receive.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket(usize);

#[derive(Debug)]
struct Post {
    /// Later ones are greater.
    order: u64,
    /// Once it has matched, this names the sender. So dealing out again leaves it with a value.
    filter: Filter,
    /// The most bytes to keep for it while it has no target.
    limit: Option<u64>,
    /// Whether a call with a target waits for it.
    is_awaited: bool,
    state: State,
}

#[derive(Debug)]
enum State {
    /// It has been taken back, and is about to be placed again.
    Withdrawn,
    Posted(Transfer, Origin),
    /// Its value may be one that is in doubt. It is posted meanwhile, so that a send to it can finish.
    Blocked(Transfer, Origin),
    Matched(Arrival, Origin),
    Failed(Error),
}

#[derive(Debug)]
pub(crate) struct Mailbox {
    lane: Arc<Duplicate>,
    posts: Slab<Post>,
    issued: u64,
    /// The last that [`serve_next`](Self::serve_next) has looked at.
    turn: usize,
    unclaimed: Unclaimed,
    /// The filters of the receives that have been dropped too late, since values were last dealt out.
    disturbed: Vec<Filter>,
    /// Those of the receives that are blocked. A later one that overlaps any is blocked too.
    blocked: Vec<Filter>,
}

/// Adds a filter to a list that has each once.
fn note(filters: &mut Vec<Filter>, filter: Filter) {
    if !filters.contains(&filter) {
        filters.push(filter);
    }
}

impl Post {
    /// Looks for its message, if it waits for one.
    #[inline]
    fn look(&mut self) {
        let State::Posted(receive, _) = &mut self.state else { return };
        let Some(outcome) = receive.poll().transpose() else { return };
        self.state = match (outcome, replace(&mut self.state, State::Withdrawn)) {
            (Ok(receipt), State::Posted(message, origin)) => {
                self.filter.source = Some(receipt.from.peer);
                State::Matched(Arrival::new(receipt.from, message), origin)
            }
            (outcome, state) => outcome.map_or_else(State::Failed, |_| state),
        };
    }

    /// Gives up what it has, and tells whether another receive may be affected by that.
    fn withdraw(&mut self, unclaimed: &mut Unclaimed) -> bool {
        match replace(&mut self.state, State::Withdrawn) {
            State::Posted(receive, origin) => return unclaimed.withdraw(receive, origin),
            State::Blocked(receive, origin) => _ = unclaimed.withdraw(receive, origin),
            State::Matched(arrival, origin) => unclaimed.add(arrival, origin),
            State::Withdrawn | State::Failed(_) => return false,
        }
        true
    }
}

impl Mailbox {
    pub(crate) fn new(roads: &Roads) -> Self {
        Self {
            lane: roads.lane.clone(),
            posts: Slab::new(),
            issued: 0,
            turn: 0,
            unclaimed: Unclaimed::new(roads.main.clone()),
            disturbed: Vec::new(),
            blocked: Vec::new(),
        }
    }

    /// Whether a new receive gets just what MPI would match it with.
    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        self.unclaimed.is_empty() && self.disturbed.is_empty() && self.blocked.is_empty()
    }

    #[inline]
    pub(crate) fn post(&mut self, mut filter: Filter, limit: Option<u64>) -> Result<Ticket> {
        let state = if self.is_plain() {
            self.unclaimed.post(filter).map(|(receive, origin)| State::Posted(receive, origin))?
        } else {
            self.settle();
            self.place(&mut filter)?
        };
        self.issued += 1;
        POSTS.add(1);
        Ok(Ticket(self.posts.insert(Post { order: self.issued, filter, limit, is_awaited: false, state })))
    }

    /// The ranks of which a value has come, or begun to, that a new receive might get.
    pub(crate) fn senders(&mut self, filter: Filter) -> Result<Vec<Rank>> {
        self.settle();
        self.unclaimed.senders(filter)
    }

    /// Finds the state of a receive that comes after all that have one.
    fn place(&mut self, filter: &mut Filter) -> Result<State> {
        let is_behind = self.blocked.iter().any(|earlier| earlier.overlaps(*filter));
        let claim = if is_behind { Claim::Unsure } else { self.unclaimed.claim(*filter)? };
        if let Claim::Value(arrival, origin) = claim {
            filter.source = Some(arrival.from.peer);
            return Ok(State::Matched(arrival, origin));
        }
        let (receive, origin) = self.unclaimed.post(*filter)?;
        if let Claim::Nothing = claim {
            return Ok(State::Posted(receive, origin));
        }
        note(&mut self.blocked, *filter);
        Ok(State::Blocked(receive, origin))
    }

    /// Gives each receive the value that it would have if those that were dropped had never been posted.
    #[inline]
    fn settle(&mut self) {
        let may_unblock = self.unclaimed.resolve_next() && !self.blocked.is_empty();
        if may_unblock || !self.disturbed.is_empty() {
            self.deal_out();
        }
    }

    #[cold]
    fn deal_out(&mut self) {
        let mut causes = take(&mut self.disturbed);
        causes.append(&mut self.blocked);
        let mut affected: Vec<usize> = self.posts.iter().map(|(key, _)| key).collect();
        affected.sort_unstable_by_key(|&key| self.posts[key].order);
        affected.retain(|&key| {
            let post = &self.posts[key];
            let is_affected = causes.iter().any(|cause| cause.overlaps(post.filter));
            if is_affected {
                note(&mut causes, post.filter);
            }
            is_affected && !matches!(post.state, State::Failed(_))
        });
        // The last goes first, so that no message passes a receive that is gone and meets a later one.
        for &key in affected.iter().rev() {
            self.posts[key].withdraw(&mut self.unclaimed);
        }
        for key in affected {
            let mut filter = self.posts[key].filter;
            self.posts[key].state = self.place(&mut filter).unwrap_or_else(State::Failed);
            self.posts[key].filter = filter;
        }
    }

    /// Moves a receive on, and tells whether nothing more can be done until it has a target.
    #[inline]
    pub(crate) fn advance(&mut self, ticket: Ticket) -> bool {
        self.settle();
        let Some(post) = self.posts.get_mut(ticket.0) else { return true };
        post.look();
        match &mut post.state {
            State::Matched(arrival, _) => arrival.advance(&self.lane, post.limit).unwrap_or_else(|error| {
                post.state = State::Failed(error);
                true
            }),
            state => matches!(state, State::Failed(_)),
        }
    }

    /// Moves on the receive whose turn it is.
    pub(crate) fn serve_next(&mut self) {
        /// How many keys it tries, since most may be vacant.
        const TRIES: usize = 64;
        for _ in 0..self.posts.capacity().min(TRIES) {
            self.turn = (self.turn + 1) % self.posts.capacity();
            if self.posts.get(self.turn).is_some_and(|post| !post.is_awaited) {
                self.advance(Ticket(self.turn));
                return;
            }
        }
    }

    pub(crate) fn serve_all(&mut self) {
        let keys: Vec<usize> =
            self.posts.iter().filter(|(_, post)| !post.is_awaited).map(|(key, _)| key).collect();
        keys.into_iter().for_each(|key| _ = self.advance(Ticket(key)));
    }

    /// Ends a receive if it has matched a value or has failed. The caller has a target, and asks again.
    #[inline]
    pub(crate) fn collect(&mut self, ticket: Ticket) -> Option<Result<Arrival>> {
        self.settle();
        let Some(post) = self.posts.get_mut(ticket.0) else { return Some(Err(ended())) };
        post.is_awaited = true;
        post.look();
        let outcome = match replace(&mut post.state, State::Withdrawn) {
            State::Matched(arrival, _) => Ok(arrival),
            State::Failed(error) => Err(error),
            waiting => {
                post.state = waiting;
                return None;
            }
        };
        self.posts.remove(ticket.0);
        POSTS.add(-1);
        Some(outcome)
    }

    /// Ends a receive. If that is too late, its value goes to the receive that would have had it.
    pub(crate) fn abandon(&mut self, ticket: Ticket) {
        let Some(mut post) = self.posts.try_remove(ticket.0) else { return };
        POSTS.add(-1);
        let is_last = post.order == self.issued && self.blocked.is_empty();
        if post.withdraw(&mut self.unclaimed) && !is_last {
            note(&mut self.disturbed, post.filter);
        }
    }

    /// Ends all receives, and gives those whose message is still coming.
    pub(crate) fn close(&mut self) -> Vec<Transfer> {
        POSTS.add(-(self.posts.len() as i64));
        self.posts.drain().for_each(|mut post| _ = post.withdraw(&mut self.unclaimed));
        let (values, coming) = self.unclaimed.close();
        for mut arrival in values {
            let _ = arrival.body(&self.lane).map(|body| body.decline());
        }
        coming
    }
}
