//! The end of the communicators of a `Comm` or a plan.
//!
//! MPI may give a message that was left on a freed communicator to the next one, and its sender may wait for ever.
//! So a rank that is done with one keeps it, and throws away what comes. Meanwhile the ranks add up how many
//! messages they have sent and received on it. Once two sums in a row are equal and balance, none is under way.

use super::arrival::Arrival;
use super::context::Context;
use super::tags::NOTICE;
use crate::sys::{Duplicate, Entry, Filter, Sum, Transfer, left};
use dt_core::Result;
use std::sync::Arc;

/// How many messages it throws away at once.
const LANDINGS: usize = 16;

/// What has communicators to close.
pub(crate) enum Owner {
    /// With both groups as one, if it has two.
    Comm(Arc<Context>, Option<Duplicate>),
    Plan(Arc<Duplicate>),
}

/// Which of a `Comm`'s duplicates a message has come on. That of a plan counts as the main one.
#[derive(Clone, Copy)]
enum Road {
    Main,
    Lane,
}

impl Owner {
    pub(super) fn context(&self) -> Option<&Context> {
        if let Self::Comm(context, _) = self { Some(context) } else { None }
    }

    fn roads(&self) -> impl Iterator<Item = (Road, &Duplicate)> {
        let (main, lane) = match self {
            Self::Comm(context, _) => (&context.roads.main, Some(&*context.roads.lane)),
            Self::Plan(comm) => (comm, None),
        };
        [(Road::Main, &**main)].into_iter().chain(lane.map(|lane| (Road::Lane, lane)))
    }

    fn everyone(&self) -> &Duplicate {
        match self {
            Self::Comm(context, merged) => merged.as_ref().unwrap_or(&context.roads.main),
            Self::Plan(comm) => comm,
        }
    }
}

pub(super) struct Closing {
    landings: Vec<(Road, Transfer)>,
    sum: Option<Sum>,
    /// The last sum: of the messages sent, of those received, and of the ranks that only wait to end MPI.
    last: Option<[u64; 3]>,
}

impl Closing {
    pub(super) fn begin(owner: &Owner, entry: &Entry) -> Self {
        let mut landings = Vec::new();
        if let Some(context) = owner.context() {
            landings
                .extend(context.mailbox.lock(entry).close().into_iter().map(|receive| (Road::Main, receive)));
            context.ledger.lock(entry).close();
        }
        Self { landings, sum: None, last: None }
    }

    /// Moves it on, and tells whether the communicators can be freed. It never waits.
    pub(super) fn advance(&mut self, owner: &Owner, is_ending: bool, entry: &Entry) -> Result<bool> {
        let is_quiet = self.drain(owner, entry)?;
        loop {
            let Some(sum) = &mut self.sum else {
                // What is still coming may be answered, and so must be counted first.
                if !is_quiet {
                    return Ok(false);
                }
                let count = |side: usize| owner.roads().map(|(_, comm)| comm.counts()[side]).sum();
                let is_ending = is_ending && !left::is_any_sending();
                self.sum = Some(owner.everyone().start_sum([count(0), count(1), is_ending.into()])?);
                return Ok(false);
            };
            let Some(total @ [sent, received, ending]) = sum.poll()? else { return Ok(false) };
            self.sum = None;
            // A plan that was leaked has receives that never match, so the end of MPI needs no balance.
            let is_balanced = sent == received || ending == owner.everyone().seat.size as u64;
            if self.last.replace(total).is_some_and(|last| last[..2] == total[..2]) && is_balanced {
                return Ok(true);
            }
        }
    }

    /// Throws away what has come, and tells whether nothing more is known to be coming.
    fn drain(&mut self, owner: &Owner, entry: &Entry) -> Result<bool> {
        while self.drain_some(owner, entry)? > 0 {}
        let has_no_notice = owner.context().map_or(Ok(true), |context| context.read_notices(entry))?;
        Ok(has_no_notice && self.landings.is_empty())
    }

    /// Tells how many messages it has thrown away.
    fn drain_some(&mut self, owner: &Owner, entry: &Entry) -> Result<usize> {
        for (road, comm) in owner.roads() {
            while self.landings.len() < LANDINGS
                && let Some(landing) = Transfer::taking(comm, Filter::ALL)?
            {
                self.landings.push((road, landing));
            }
        }
        let count = self.landings.len();
        for (road, mut landing) in std::mem::take(&mut self.landings) {
            match (landing.poll()?, owner.context(), road) {
                (None, ..) if !landing.is_idle() => self.landings.push((road, landing)),
                (Some(receipt), Some(context), Road::Main) => Arrival::new(receipt.from, landing)
                    .body(&context.roads.lane)
                    .map_or(Ok(()), |body| body.decline())?,
                (Some(receipt), Some(context), Road::Lane) if receipt.from.tag == NOTICE => {
                    context.act_on(landing.bytes(), receipt.from.peer, entry)?
                }
                _ => {}
            }
        }
        Ok(count - self.landings.len())
    }
}
