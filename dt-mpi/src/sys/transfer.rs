//! Requests that own their buffer, so that starting one is safe, and so is dropping or leaking it.

use super::message::{Request, Status};
use super::{
    Duplicate, Envelope, Filter, Mode, Receipt, Scratch, buffer, byte, call, is_running, left, make_room,
};
use crate::error;
use dt_core::Result;
use mpi::ffi;
use std::any::Any;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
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
///
/// It is one pointer, since moving more would cost a small message a tenth of its speed. It goes back to its thread
/// when dropped, so that repeated messages allocate nothing.
pub(crate) struct Transfer(ManuallyDrop<Box<State>>);

#[derive(Default)]
struct State {
    bytes: Vec<u8>,
    requests: Vec<(Request, Role)>,
    /// How many of them have ended.
    ended: usize,
    reserved: usize,
    kept: Option<Kept>,
    /// Where its receives were posted, once they have been asked to end.
    cancelled_on: Option<Arc<Duplicate>>,
}

struct Spare {
    #[expect(clippy::vec_box, reason = "it is the boxes that are reused")]
    states: Vec<Box<State>>,
    /// The sum of their buffers' capacities.
    bytes: usize,
}

thread_local!(static SPARE: RefCell<Spare> = const { RefCell::new(Spare { states: Vec::new(), bytes: 0 }) });

impl Spare {
    const MOST: usize = 64;
    /// Of all that are kept. A larger message is slow enough to pay for its own memory.
    const MOST_BYTES: usize = 8 << 20;

    #[inline]
    fn pop(&mut self) -> Option<Box<State>> {
        self.states.pop().inspect(|state| self.bytes -= state.bytes.capacity())
    }

    #[inline]
    fn push(&mut self, state: Box<State>) {
        let bytes = self.bytes + state.bytes.capacity();
        if self.states.len() < Self::MOST && bytes <= Self::MOST_BYTES {
            self.bytes = bytes;
            self.states.push(state);
        }
    }
}

impl Transfer {
    #[inline]
    pub(crate) fn empty() -> Self {
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten();
        spare.map_or_else(Self::fresh, |state| Self(ManuallyDrop::new(state)))
    }

    #[cold]
    pub(super) fn fresh() -> Self {
        Self(ManuallyDrop::default())
    }

    #[inline]
    pub(crate) fn new(bytes: Scratch) -> Self {
        bytes.0
    }

    pub(crate) fn keeping(bytes: Scratch, kept: Kept) -> Self {
        let mut transfer = Self::new(bytes);
        transfer.0.kept = Some(kept);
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
        let mut transfer = Self::empty();
        make_room(&mut transfer.0.bytes, len as u64)?;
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
        let mut transfer = Self::empty();
        make_room(&mut transfer.0.bytes, len as u64)?;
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
        self.0.requests.is_empty()
    }

    pub(super) fn is_sending(&self) -> bool {
        self.0.requests[self.0.ended..].iter().any(|&(_, role)| role == Role::Send)
    }

    /// What it began with, and what has come.
    #[inline]
    pub(crate) fn bytes(&self) -> &Vec<u8> {
        &self.0.bytes
    }

    /// # Panics
    ///
    /// Unless it is idle.
    #[inline]
    pub(crate) fn bytes_mut(&mut self) -> &mut Vec<u8> {
        assert!(self.is_idle(), "MPI still has the buffer");
        &mut self.0.bytes
    }

    #[inline]
    fn push(&mut self, request: Request, role: Role) {
        if let Role::Receive(len) = role {
            self.0.reserved += len;
        }
        self.0.requests.push((request, role));
    }

    /// The next `len` bytes of spare capacity. A reference to that would cover the receives under way.
    #[inline]
    fn room(&mut self, len: usize) -> *mut [u8] {
        let start = self.0.bytes.len() + self.0.reserved;
        assert!(len <= self.0.bytes.capacity() - start, "room has been made");
        std::ptr::slice_from_raw_parts_mut(self.0.bytes.as_mut_ptr().wrapping_add(start), len)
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
        let request = unsafe { Request::send(comm, &self.0.bytes[part], to, mode)? };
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
        make_room(&mut self.0.bytes, 1)?;
        self.receive(comm, 1, from.filter()).map(|()| _ = comm.received.add(-1))
    }

    /// Sends a message of up to one byte, whose receive is posted. Neither is counted, since it may never be sent.
    pub(crate) fn signal(comm: &Duplicate, byte: Option<u8>, to: Envelope) -> Result<()> {
        let mut bytes = Scratch::new();
        bytes.extend(byte);
        let mut transfer = Self::sending(comm, bytes, to, Mode::Standard)?;
        comm.sent.add(-1);
        transfer.is_done().map(drop)
    }

    /// Asks MPI to end its receives. One that has matched a message goes on.
    pub(crate) fn cancel(&mut self, comm: &Arc<Duplicate>) -> Result<()> {
        let outcome = self.cancel_uncounted();
        self.0.cancelled_on = Some(comm.clone());
        outcome
    }

    /// The same, where the count of messages no longer matters. What it then holds is of no use.
    pub(super) fn cancel_uncounted(&mut self) -> Result<()> {
        let state = &mut **self.0;
        let requests = state.requests[state.ended..].iter_mut();
        let mut receives = requests.filter(|(_, role)| *role != Role::Send && state.cancelled_on.is_none());
        receives.try_for_each(|(request, _)| request.cancel())
    }

    /// Ends the next request if it is complete, or has failed. It gives its role and MPI's word on it.
    #[inline]
    fn end_next(&mut self, status: &mut Status) -> Option<(Role, Result<()>)> {
        let next = self.0.ended;
        let (request, role) = self.0.requests.get_mut(next)?;
        let role = *role;
        let outcome = match request.test(status) {
            Ok(false) => return None,
            ended => ended.map(drop),
        };
        self.0.ended += 1;
        if self.0.ended == self.0.requests.len() {
            self.0.requests.clear();
            self.0.ended = 0;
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
            self.0.reserved -= room;
            let len = if self.0.reserved > 0 { room } else { filled };
            // SAFETY: the request has ended, and its room is the start of the spare capacity. MPI has filled as much
            // of that as its receipt says, and this fills the rest of what is counted.
            unsafe {
                let old = self.0.bytes.len();
                self.0.bytes.as_mut_ptr().add(old + filled).write_bytes(0, len - filled);
                self.0.bytes.set_len(old + len);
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
        if let Some(comm) = &self.0.cancelled_on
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
        if self.0.cancelled_on.is_some() {
            return self.is_done().unwrap_or(false);
        }
        while self.end_next(&mut Status::blank()).is_some() {}
        self.is_idle()
    }
}

impl Drop for Transfer {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let mut state = unsafe { ManuallyDrop::take(&mut self.0) };
        if !state.requests.is_empty() || state.kept.is_some() || state.cancelled_on.is_some() {
            return retire(state);
        }
        state.bytes.clear();
        state.reserved = 0;
        let _ = SPARE.try_with(|spare| spare.borrow_mut().push(state));
    }
}

#[cold]
fn retire(mut state: Box<State>) {
    if state.requests.is_empty() {
        (state.kept, state.cancelled_on) = (None, None);
        drop(Transfer(ManuallyDrop::new(state)));
    } else if is_running() {
        left::leave(Transfer(ManuallyDrop::new(state)));
    }
}

/// Without the bytes, which MPI may be writing.
impl std::fmt::Debug for Transfer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes", self.0.bytes.len())
    }
}
