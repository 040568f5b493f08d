//! Requests that own their buffer, so that starting one is safe, and so is dropping or leaking it.

use super::message::{Request, Status};
use super::{Duplicate, Envelope, Filter, Mode, Receipt, Scratch, buffer, byte, call, is_running, left};
use crate::error;
use dt_core::Result;
use mpi::ffi;
use smallvec::SmallVec;
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

/// What must last for as long as a transfer is under way.
pub(crate) type Kept = Arc<dyn Any + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Send,
    /// With so many bytes of room.
    Receive(usize),
}

/// A buffer, and the messages on their way from or into it. They end in the order that they were started.
///
/// If it is dropped with any under way, they [go on](left).
///
/// Invariant: sends read the buffer's bytes, or those of what is kept. Receives fill consecutive parts of its spare
/// capacity, `reserved` bytes in all. While any is under way, nothing else changes those, or reallocates the buffer.
#[derive(Debug, Default)]
pub(crate) struct Transfer {
    requests: SmallVec<[(Request, Role); 1]>,
    /// How many of them have ended.
    ended: usize,
    reserved: usize,
    bytes: Scratch,
    kept: Option<Kept>,
    /// Where its receives were posted, once they have been asked to end.
    cancelled_on: Option<Arc<Duplicate>>,
}

impl Transfer {
    #[inline]
    pub(crate) fn new(bytes: Scratch) -> Self {
        Self { requests: SmallVec::new(), ended: 0, reserved: 0, bytes, kept: None, cancelled_on: None }
    }

    pub(crate) fn keeping(bytes: Scratch, kept: Kept) -> Self {
        let mut transfer = Self::new(bytes);
        transfer.kept = Some(kept);
        transfer
    }

    /// Starts to send all of a buffer as one message.
    #[inline]
    pub(crate) fn sending(comm: &Duplicate, bytes: Scratch, to: Envelope, mode: Mode) -> Result<Self> {
        let len = bytes.len();
        let mut transfer = Self::new(bytes);
        transfer.send(comm, 0..len, to, mode).map(|()| transfer)
    }

    /// Posts a receive of up to `len` bytes.
    #[inline]
    pub(crate) fn receiving(comm: &Duplicate, len: usize, from: Filter) -> Result<Self> {
        let mut transfer = Self::new(Scratch::new());
        transfer.bytes.make_room(len as u64)?;
        transfer.receive(comm, len, from).map(|()| transfer)
    }

    /// Starts to receive the first message that the filter accepts, if one has come.
    pub(crate) fn taking(comm: &Duplicate, filter: Filter) -> Result<Option<Self>> {
        let (source, tag) = filter.arguments();
        let mut status = Status::blank();
        let mut found = 0;
        // SAFETY: the constant is never written.
        let mut message = unsafe { ffi::RSMPI_MESSAGE_NULL };
        // SAFETY: it only writes the flag, the message and the status.
        unsafe { call!(MPI_Improbe(source, tag, comm.handle(), &mut found, &mut message, &mut status.0))? };
        if found == 0 {
            return Ok(None);
        }
        comm.received.add(1);
        let len = status.receipt()?.len;
        let mut transfer = Self::new(Scratch::new());
        transfer.bytes.make_room(len as u64)?;
        let (start, count) = buffer(transfer.room(len));
        // SAFETY: success writes the request. By the invariant, the room is writable and unused until that ends.
        let request =
            unsafe { Request::start(|new| call!(MPI_Imrecv(start, count, byte(), &mut message, new)))? };
        transfer.push(request, Role::Receive(len));
        Ok(Some(transfer))
    }

    /// Whether nothing is under way, as far as it has been polled.
    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.requests.is_empty()
    }

    pub(super) fn is_sending(&self) -> bool {
        self.requests[self.ended..].iter().any(|&(_, role)| role == Role::Send)
    }

    /// What it began with, and what has come.
    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// # Panics
    ///
    /// Unless it is idle.
    #[inline]
    pub(crate) fn bytes_mut(&mut self) -> &mut Scratch {
        assert!(self.is_idle(), "MPI still has the buffer");
        &mut self.bytes
    }

    pub(crate) fn capacity(&self) -> usize {
        self.bytes.capacity()
    }

    #[inline]
    fn push(&mut self, request: Request, role: Role) {
        if let Role::Receive(len) = role {
            self.reserved += len;
        }
        self.requests.push((request, role));
    }

    /// The next `len` bytes of spare capacity. A reference to that would cover the receives under way.
    #[inline]
    fn room(&mut self, len: usize) -> *mut [u8] {
        let start = self.bytes.len() + self.reserved;
        assert!(len <= self.bytes.capacity() - start, "room has been made");
        std::ptr::slice_from_raw_parts_mut(self.bytes.as_mut_ptr().wrapping_add(start), len)
    }

    /// Starts to send a part of its bytes.
    #[inline]
    pub(crate) fn send(
        &mut self,
        comm: &Duplicate,
        part: Range<usize>,
        to: Envelope,
        mode: Mode,
    ) -> Result<()> {
        // SAFETY: by the invariant, the bytes are readable and unchanged until the request ends.
        let request = unsafe { Request::send(comm, &self.bytes[part], to, mode)? };
        comm.sent.add(1);
        self.push(request, Role::Send);
        Ok(())
    }

    /// Starts to send bytes of what it keeps.
    ///
    /// # Safety
    ///
    /// They must stay readable and unchanged for as long as that is kept.
    pub(crate) unsafe fn send_kept(
        &mut self,
        comm: &Duplicate,
        bytes: &[u8],
        to: Envelope,
        mode: Mode,
    ) -> Result<()> {
        // SAFETY: it is kept until the request ends, so by the contract the bytes are readable and unchanged.
        let request = unsafe { Request::send(comm, bytes, to, mode)? };
        comm.sent.add(1);
        self.push(request, Role::Send);
        Ok(())
    }

    /// Posts a receive into the next `len` bytes of its spare capacity.
    #[inline]
    pub(crate) fn receive(&mut self, comm: &Duplicate, len: usize, from: Filter) -> Result<()> {
        // SAFETY: by the invariant, the room is writable and unused until the request ends.
        let request = unsafe { Request::receive(comm, self.room(len), from)? };
        comm.received.add(1);
        self.push(request, Role::Receive(len));
        Ok(())
    }

    /// Posts a receive for a [`signal`](Self::signal).
    pub(crate) fn await_signal(&mut self, comm: &Duplicate, from: Envelope) -> Result<()> {
        self.receive(comm, 0, from.filter()).map(|()| _ = comm.received.add(-1))
    }

    /// Sends an empty message whose receive is posted. Neither is counted, since it may never be sent.
    pub(crate) fn signal(comm: &Duplicate, to: Envelope) -> Result<()> {
        let mut transfer = Self::sending(comm, Scratch::default(), to, Mode::Standard)?;
        comm.sent.add(-1);
        transfer.is_done().map(drop)
    }

    /// Asks MPI to end its receives. One that has matched a message goes on.
    pub(crate) fn cancel(&mut self, comm: &Arc<Duplicate>) -> Result<()> {
        let outcome = self.cancel_uncounted();
        self.cancelled_on = Some(comm.clone());
        outcome
    }

    /// The same, where the count of messages no longer matters. What it then holds is of no use.
    pub(super) fn cancel_uncounted(&mut self) -> Result<()> {
        let requests = self.requests[self.ended..].iter_mut();
        let mut receives = requests.filter(|(_, role)| *role != Role::Send && self.cancelled_on.is_none());
        receives.try_for_each(|(request, _)| request.cancel())
    }

    /// Ends the next request if it is complete, or has failed. It gives its role and MPI's word on it.
    #[inline]
    fn end_next(&mut self, status: &mut Status) -> Option<(Role, Result<()>)> {
        let (request, role) = self.requests.get_mut(self.ended)?;
        let role = *role;
        let outcome = match request.test(status) {
            Ok(false) => return None,
            ended => ended.map(drop),
        };
        self.ended += 1;
        if self.ended == self.requests.len() {
            self.requests.clear();
            self.ended = 0;
        }
        Some((role, outcome))
    }

    /// The next message that has come, whose bytes then follow those before. One that is shorter than its room is
    /// filled up with zeros, unless it is the last.
    #[inline]
    pub(crate) fn poll(&mut self) -> Result<Option<Receipt>> {
        let mut status = Status::blank();
        while let Some((role, outcome)) = self.end_next(&mut status) {
            let Role::Receive(room) = role else {
                outcome?;
                continue;
            };
            let receipt = outcome.and_then(|()| self.receipt(&status, room));
            let filled = if let Ok(Some(receipt)) = receipt { receipt.len } else { 0 };
            self.reserved -= room;
            let len = if self.reserved > 0 { room } else { filled };
            // SAFETY: the request has ended, and its room is the start of the spare capacity. MPI has filled as much
            // of that as its receipt says, and this fills the rest of what is counted.
            unsafe {
                let old = self.bytes.len();
                self.bytes.as_mut_ptr().add(old + filled).write_bytes(0, len - filled);
                self.bytes.set_len(old + len);
            }
            if !matches!(receipt, Ok(None)) {
                return receipt;
            }
        }
        Ok(None)
    }

    /// That of a receive that has ended, unless it was cancelled.
    #[inline]
    fn receipt(&self, status: &Status, room: usize) -> Result<Option<Receipt>> {
        if let Some(comm) = &self.cancelled_on
            && status.is_cancelled()?
        {
            comm.received.add(-1);
            return Ok(None);
        }
        match status.receipt()? {
            receipt if receipt.len <= room => Ok(Some(receipt)),
            _ => Err(error!(Mpi, "a message is longer than its receive")),
        }
    }

    /// Moves it on, and tells whether it is idle then.
    #[inline]
    pub(crate) fn is_done(&mut self) -> Result<bool> {
        while self.poll()?.is_some() {}
        Ok(self.is_idle())
    }

    /// The same, where nobody will read what comes.
    pub(super) fn is_over(&mut self) -> bool {
        if self.cancelled_on.is_some() {
            return self.is_done().unwrap_or(false);
        }
        while self.end_next(&mut Status::blank()).is_some() {}
        self.is_idle()
    }

    #[cold]
    fn leave(&mut self) {
        if is_running() {
            left::leave(std::mem::take(self));
        }
    }
}

impl Drop for Transfer {
    #[inline]
    fn drop(&mut self) {
        if !self.is_idle() {
            self.leave();
        }
    }
}
