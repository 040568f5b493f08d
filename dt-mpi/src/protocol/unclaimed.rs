//! Values that have left MPI's queue and belong to no receive, since theirs was dropped too late.
//!
//! A receive gets the earliest of a sender's values that it accepts. That is not always the earliest that is here:
//!
//! - A *doubt* is a receive that could not be cancelled, and whose message is still coming.
//! - A value has *jumped* if a receive of one tag has taken it. MPI may then hold an earlier one with another tag.

use super::arrival::{self, Arrival};
use crate::sys::{Duplicate, Filter, Transfer};
use dt_core::Result;
use mpi::Rank;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// When and how a receive was posted in MPI.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    /// Later ones are greater.
    pub(super) time: u64,
    pub(super) filter: Filter,
}

impl Origin {
    fn may_jump(self) -> bool {
        self.filter.tag.is_some()
    }
}

/// What a receive finds here.
pub(super) enum Claim {
    Nothing,
    Value(Arrival, Origin),
    /// A doubt may turn out to be its value.
    Unsure,
}

#[derive(Debug)]
pub(super) struct Unclaimed {
    comm: Arc<Duplicate>,
    clock: u64,
    /// By sender and number.
    values: BTreeMap<(Rank, u64), (Arrival, Origin)>,
    /// When each of those was taken that has not jumped.
    in_order: BTreeMap<(Rank, u64), u64>,
    doubts: VecDeque<(Transfer, Origin)>,
}

impl Unclaimed {
    pub(super) fn new(comm: Arc<Duplicate>) -> Self {
        Self { comm, clock: 0, values: BTreeMap::new(), in_order: BTreeMap::new(), doubts: VecDeque::new() }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.values.is_empty() && self.doubts.is_empty()
    }

    /// Posts a receive in MPI.
    #[inline]
    pub(super) fn post(&mut self, filter: Filter) -> Result<(Transfer, Origin)> {
        self.clock += 1;
        Ok((arrival::post(&self.comm, filter)?, Origin { time: self.clock, filter }))
    }

    pub(super) fn add(&mut self, arrival: Arrival, origin: Origin) {
        let key = (arrival.from.peer, arrival.number());
        if !origin.may_jump() {
            self.in_order.insert(key, origin.time);
        }
        self.values.insert(key, (arrival, origin));
    }

    /// Cancels a receive, and tells whether that was too late.
    pub(super) fn withdraw(&mut self, mut receive: Transfer, origin: Origin) -> bool {
        let _ = receive.cancel(&self.comm);
        self.keep(receive, origin)
    }

    /// Keeps the value of a receive, or the receive as a doubt. It tells whether there was either.
    fn keep(&mut self, mut receive: Transfer, origin: Origin) -> bool {
        match receive.poll() {
            Ok(Some(receipt)) => self.add(Arrival::new(receipt.from, receive), origin),
            _ if receive.is_idle() => return false,
            _ => self.doubts.push_back((receive, origin)),
        }
        true
    }

    /// Looks at the doubt whose turn it is, and tells whether that has ended.
    #[inline]
    pub(super) fn resolve_next(&mut self) -> bool {
        let count = self.doubts.len();
        let Some((receive, origin)) = self.doubts.pop_front() else { return false };
        self.keep(receive, origin);
        self.doubts.len() < count
    }

    /// The ranks that have a value here, or the first in MPI's queue, which the filter may accept.
    pub(super) fn senders(&self, filter: Filter) -> Result<Vec<Rank>> {
        let next = |after: &Rank| self.values.range((after + 1, 0)..).next().map(|(&(rank, _), _)| rank);
        let mut senders: Vec<Rank> = std::iter::successors(next(&-1), next).collect();
        senders.retain(|&rank| filter.source.is_none_or(|source| source == rank));
        senders.extend(self.comm.probe(filter)?.filter(|rank| !senders.contains(rank)));
        Ok(senders)
    }

    pub(super) fn claim(&mut self, filter: Filter) -> Result<Claim> {
        loop {
            let senders =
                filter.source.map_or((0, 0)..=(Rank::MAX, u64::MAX), |rank| (rank, 0)..=(rank, u64::MAX));
            let found = self.values.range(senders).find(|(_, (arrival, _))| filter.accepts(arrival.from));
            let Some((&key, &(_, origin))) = found else {
                return Ok(if self.has_doubt(filter, u64::MAX) { Claim::Unsure } else { Claim::Nothing });
            };
            let of_sender = Filter { source: Some(key.0), ..filter };
            // By this time, all of the sender's earlier values that the filter accepts had left MPI's queue.
            let time = match self.time_of_all_before(key) {
                _ if filter.tag.is_some() => origin.time,
                Some(time) => time,
                None if self.has_doubt(of_sender, u64::MAX) => return Ok(Claim::Unsure),
                None if self.comm.probe(of_sender)?.is_some() => {
                    let (receive, origin) = self.post(of_sender)?;
                    self.keep(receive, origin);
                    continue;
                }
                None => self.clock,
            };
            if self.has_doubt(of_sender, time) {
                return Ok(Claim::Unsure);
            }
            self.in_order.remove(&key);
            return Ok(self
                .values
                .remove(&key)
                .map_or(Claim::Nothing, |(arrival, origin)| Claim::Value(arrival, origin)));
        }
    }

    /// When this value or a later one of its sender's was taken with no jump.
    fn time_of_all_before(&self, key: (Rank, u64)) -> Option<u64> {
        self.in_order.range(key..=(key.0, u64::MAX)).next().map(|(_, &time)| time)
    }

    /// Whether one that was posted by this time may hold a value that the filter accepts.
    fn has_doubt(&self, filter: Filter, time: u64) -> bool {
        self.doubts.iter().any(|(_, origin)| origin.time <= time && origin.filter.overlaps(filter))
    }

    /// Gives up all: the values, and the receives that are still coming.
    pub(super) fn close(&mut self) -> (Vec<Arrival>, Vec<Transfer>) {
        self.in_order.clear();
        let values = std::mem::take(&mut self.values).into_values().map(|(arrival, _)| arrival);
        (values.collect(), self.doubts.drain(..).map(|(receive, _)| receive).collect())
    }
}
