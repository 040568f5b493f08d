//! Lends the user's own memory to MPI, for no longer than a closure runs.

use super::message::{Request, Status};
use super::{Duplicate, Envelope, Mode, is_running, spin_until};
use dt_core::Result;
use std::collections::VecDeque;
use std::marker::PhantomData;

/// Messages on their way from or into memory that lasts for `'a`. Only [`lending`] makes one, so none is leaked.
///
/// A send cannot be taken back, so one is only started once its receiver is sure to take it.
pub(crate) struct Loans<'a> {
    /// Each with its length, if it is a receive.
    requests: VecDeque<(Request, Option<usize>)>,
    is_short: bool,
    memory: PhantomData<&'a mut &'a ()>,
}

/// Runs `work`, and ends all that it has started, however it ends itself.
#[inline]
pub(crate) fn lending<'a, R>(work: impl FnOnce(&mut Loans<'a>) -> R) -> R {
    work(&mut Loans { requests: VecDeque::new(), is_short: false, memory: PhantomData })
}

impl<'a> Loans<'a> {
    pub(crate) fn send(&mut self, comm: &Duplicate, bytes: &'a [u8], to: Envelope, mode: Mode) -> Result<()> {
        // SAFETY: the bytes are borrowed for `'a`, and the request ends within `lending`.
        self.requests.push_back((unsafe { Request::send(comm, bytes, to, mode)? }, None));
        comm.sent.add(1);
        Ok(())
    }

    pub(crate) fn receive(&mut self, comm: &Duplicate, room: &'a mut [u8], from: Envelope) -> Result<()> {
        let len = room.len();
        // SAFETY: the room is borrowed exclusively for `'a`, and the request ends within `lending`.
        self.requests.push_back((unsafe { Request::receive(comm, room, from.filter())? }, Some(len)));
        comm.received.add(1);
        Ok(())
    }

    /// How many have not been found to have ended.
    pub(crate) fn count(&self) -> usize {
        self.requests.len()
    }

    /// Whether a message has left some of its room unfilled.
    pub(crate) fn is_short(&self) -> bool {
        self.is_short
    }

    /// Moves them on, and tells whether all have ended. An error ends only the one that it is about.
    #[inline]
    pub(crate) fn is_done(&mut self) -> Result<bool> {
        while let Some((request, room)) = self.requests.front_mut() {
            let room = *room;
            let mut status = Status::blank();
            let outcome = request.test(&mut status);
            if matches!(outcome, Ok(false)) {
                return Ok(false);
            }
            self.requests.pop_front();
            outcome?;
            if let Some(room) = room {
                self.is_short |= status.receipt()?.len != room;
            }
        }
        Ok(true)
    }

    #[cold]
    fn recall(&mut self) {
        if is_running() {
            let receives = self.requests.iter_mut().filter(|(_, room)| room.is_some());
            receives.for_each(|(request, _)| _ = request.cancel());
            while spin_until(|| (), || self.is_done()).is_err() {}
        }
    }
}

/// Only one of MPI's errors leaves any.
impl Drop for Loans<'_> {
    #[inline]
    fn drop(&mut self) {
        if !self.requests.is_empty() {
            self.recall();
        }
    }
}
