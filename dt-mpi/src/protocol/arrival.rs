//! A value whose first message has come, and that may have no target yet.

use super::body::{Body, Delivery};
use super::head::Head;
use super::sizes::{PIECE, POSTED, PREFIX};
use crate::sys::{Duplicate, Envelope, Filter, Transfer};
use dt_core::{ErrorKind, Result};
use std::sync::Arc;

/// Posts a receive for a first message.
#[inline]
pub(crate) fn post(comm: &Duplicate, filter: Filter) -> Result<Transfer> {
    Transfer::receiving(comm, PREFIX + POSTED, filter)
}

/// The number in front of a first message, and that message.
#[inline]
pub(crate) fn open(bytes: &[u8]) -> (u64, &[u8]) {
    bytes.split_first_chunk().map_or((0, &[]), |(prefix, first)| (u64::from_le_bytes(*prefix), first))
}

#[derive(Debug)]
pub(crate) struct Arrival {
    pub(crate) from: Envelope,
    pub(crate) message: Transfer,
    /// Its body, once that is being taken with no target.
    body: Option<Box<Body>>,
}

impl Arrival {
    #[inline]
    pub(crate) fn new(from: Envelope, message: Transfer) -> Self {
        Self { from, message, body: None }
    }

    /// Its place among all that its sender has sent on this `Comm`.
    pub(crate) fn number(&self) -> u64 {
        open(self.message.bytes()).0
    }

    /// Its body, if it has one.
    #[inline]
    pub(crate) fn body(&mut self, lane: &Arc<Duplicate>) -> Option<&mut Body> {
        if self.body.is_none() {
            let (head, inline) = Head::read_announcing(open(self.message.bytes()).1)?;
            self.body = Some(Body::new(head, inline, lane, self.from.peer, Delivery::Asking));
        }
        self.body.as_deref_mut()
    }

    /// Takes what has come into memory of its own, and tells whether nothing more can be done until it has a target.
    /// One of more than `limit` bytes stays with its sender. It never waits.
    pub(crate) fn advance(&mut self, lane: &Arc<Duplicate>, limit: Option<u64>) -> Result<bool> {
        let Some(body) = self.body(lane) else { return Ok(true) };
        if !body.is_staged && limit.is_some_and(|limit| body.head.size > limit.max(PIECE as u64)) {
            return Ok(true);
        }
        body.stage().or_else(|error| if error.kind() == ErrorKind::Mpi { Err(error) } else { Ok(true) })
    }
}
