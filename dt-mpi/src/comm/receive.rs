//! Receives, and those that have been posted.

use super::Comm;
use super::ranks::{ANY, NOBODY};
use super::request::{Poll, Request, test, within};
use crate::error;
use crate::protocol::arrival::{self, Arrival};
use crate::protocol::call::Call;
use crate::protocol::deliver::Reception;
use crate::protocol::mailbox::Ticket;
use crate::protocol::stall::Awaited;
use crate::sys::{self, Filter, Idle, spin};
use dt_core::transport::{Incoming, memory_limit};
use dt_core::{Result, Target, Unpack};
use mpi::{Rank, Tag};
use std::marker::PhantomData;
use std::time::Duration;

/// Where a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The sender, or [`NOBODY`].
    pub source: Rank,
    /// The tag that it used.
    pub tag: Tag,
}

impl Status {
    const NOBODY: Self = Self { source: NOBODY, tag: ANY };
}

/// Makes a new value, and has `receive` fill it.
#[inline]
fn new_value<T: Unpack>(receive: impl FnOnce(&mut T) -> Result<Status>) -> Result<(T, Status)> {
    let mut value = dt_core::blank::<T>();
    match receive(&mut value)? {
        Status::NOBODY => Err(error!(Mpi, "no new value can come from NOBODY; receive into a target")),
        status => Ok((*value, status)),
    }
}

impl Comm {
    /// Receives a new value of any size. `from` and `tag` may be [`ANY`](crate::ANY).
    ///
    /// A value of another type is an error, and is consumed, so the communicator stays usable.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let (values, status) = comm.receive::<Vec<f64>>(dt_mpi::ANY, 0)?;
    /// # Ok(()) }
    /// ```
    #[inline]
    #[track_caller]
    pub fn receive<T: Unpack>(&self, from: Rank, tag: Tag) -> Result<(T, Status)> {
        let call = Call::begin("receive")?;
        let filter = self.filter(from, tag)?;
        new_value(|value| self.receive_in(&call, value, filter, &mut || call.idle()))
    }

    /// Like [`receive`](Self::receive), into a target, whose allocations are reused.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let mut values: Vec<f64> = Vec::new();
    /// comm.receive_into(&mut values, 0, 0)?;
    /// # Ok(()) }
    /// ```
    #[inline]
    #[track_caller]
    pub fn receive_into(&self, target: impl Target, from: Rank, tag: Tag) -> Result<Status> {
        let call = Call::begin("receive_into")?;
        self.receive_in(&call, target, self.filter(from, tag)?, &mut || call.idle())
    }

    #[inline]
    pub(super) fn receive_in(
        &self,
        call: &Call,
        target: impl Target,
        filter: Option<Filter>,
        idle: Idle<'_>,
    ) -> Result<Status> {
        let Some(filter) = filter else { return Ok(Status::NOBODY) };
        let arrival = self.await_arrival(call, filter, idle)?;
        self.deliver(call, arrival, target, idle)
    }

    fn await_arrival(&self, call: &Call, filter: Filter, idle: Idle<'_>) -> Result<Arrival> {
        let context = self.context();
        // No other receive can be dropped while this one waits, unless another thread does it.
        if sys::has_threads() || !context.mailbox.lock(&call.entry).is_plain() {
            let ticket =
                context.mailbox.lock(&call.entry).post(filter, memory_limit(&self.settings.limits))?;
            return self.collect(call, ticket, filter, idle);
        }
        call.turn_to(Awaited::Peer(filter));
        let mut message = arrival::post(&context.roads.main, filter)?;
        let receipt = spin(idle, || message.poll())?;
        Ok(Arrival::new(receipt.from, message))
    }

    fn collect(&self, call: &Call, ticket: Ticket, filter: Filter, idle: Idle<'_>) -> Result<Arrival> {
        call.turn_to(Awaited::Peer(filter));
        spin(idle, || self.context().mailbox.lock(&call.entry).collect(ticket).transpose())
    }

    #[inline]
    fn deliver(&self, call: &Call, arrival: Arrival, target: impl Target, idle: Idle<'_>) -> Result<Status> {
        let status = Status { source: arrival.from.peer, tag: arrival.from.tag };
        let reception = Reception {
            call,
            context: self.context(),
            limits: &self.settings.limits,
            sender: status.source,
            tag: Some(status.tag),
        };
        reception.arrival(arrival, &mut Incoming::new(target), idle).map(|()| status)
    }

    /// Like [`receive`](Self::receive), but gives `None` at once unless a value has come. One that is still on its
    /// way is kept for the next receive.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// while let Some((text, _)) = comm.try_receive::<String>(dt_mpi::ANY, 0)? {
    ///     println!("{text}");
    /// }
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn try_receive<T: Unpack>(&self, from: Rank, tag: Tag) -> Result<Option<(T, Status)>> {
        let call = Call::begin("try_receive")?;
        let Some(filter) = self.filter(from, tag)? else {
            return new_value(|_| Ok(Status::NOBODY)).map(Some);
        };
        // Each is asked by name, so that a value which is still on its way holds up no other sender's.
        let senders = self.context().mailbox.lock(&call.entry).senders(filter)?;
        for sender in senders {
            let mut request = self.post(&call, Some(Filter { source: Some(sender), ..filter }))?;
            if request.poll(Some(&call)) {
                return new_value(|value| request.end(&call, value)).map(Some);
            }
        }
        call.polled(false);
        Ok(None)
    }

    /// Posts a receive. Receives are matched in the order they are posted.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let request = comm.immediate_receive(0, 0)?;
    /// let (text, _) = request.wait::<String>()?;
    /// # Ok(()) }
    /// ```
    #[inline]
    #[track_caller]
    pub fn immediate_receive(&self, from: Rank, tag: Tag) -> Result<ReceiveRequest<'static>> {
        let call = Call::begin("immediate_receive")?;
        self.post(&call, self.filter(from, tag)?)
    }

    fn post(&self, call: &Call, filter: Option<Filter>) -> Result<ReceiveRequest<'static>> {
        let limit = memory_limit(&self.settings.limits);
        let post = |filter| {
            self.context().mailbox.lock(&call.entry).post(filter, limit).map(|ticket| (ticket, filter))
        };
        Ok(ReceiveRequest { posted: filter.map(post).transpose()?, comm: self.clone(), thread: PhantomData })
    }
}

/// A receive that has been posted. Its target is only given at the end, so it is sound to leak.
///
/// Dropping it cancels it, and waits for no peer. If it has matched a value by then, the other receives get what they
/// would have got without it, so nothing is lost and nothing changes its order.
#[derive(Debug)]
#[must_use = "dropping a request cancels it"]
pub struct ReceiveRequest<'a> {
    /// `None` for [`NOBODY`], and once it has ended.
    posted: Option<(Ticket, Filter)>,
    comm: Comm,
    thread: PhantomData<(&'a (), *const ())>,
}

impl ReceiveRequest<'_> {
    /// Whether the value has come. This never waits for a peer.
    ///
    /// A large value is taken into memory of dt's meanwhile. If it is larger than `max_memory`, it stays with
    /// its sender until the wait, and counts as come.
    pub fn test(&mut self) -> bool {
        test(self)
    }

    /// Waits until [`test`](Self::test) is true or the time is up, and tells which.
    #[track_caller]
    pub fn wait_timeout(&mut self, timeout: Duration) -> bool {
        within("wait_timeout", timeout, |call| self.poll(call).then_some(())).is_some()
    }

    /// Waits for the value, and gives it as a new `T`.
    #[track_caller]
    pub fn wait<T: Unpack>(mut self) -> Result<(T, Status)> {
        let call = Call::begin_at_once("the wait of a receive")?;
        new_value(|value| self.end(&call, value))
    }

    /// Waits for the value, and unpacks it into a target.
    #[track_caller]
    pub fn wait_into(mut self, target: impl Target) -> Result<Status> {
        self.end(&Call::begin_at_once("the wait of a receive")?, target)
    }

    #[inline]
    fn end(&mut self, call: &Call, target: impl Target) -> Result<Status> {
        let Some((ticket, filter)) = self.posted.take() else { return Ok(Status::NOBODY) };
        let arrival = self.comm.collect(call, ticket, filter, &mut || call.idle())?;
        self.comm.deliver(call, arrival, target, &mut || call.idle())
    }

    /// Cancels it, as `MPI_Cancel` does. If that is too late, it gives the value.
    #[track_caller]
    pub fn cancel<T: Unpack>(mut self) -> Result<Option<(T, Status)>> {
        let call = Call::begin_at_once("cancel")?;
        let Some((ticket, _)) = self.posted else { return Ok(None) };
        let Some(arrival) = ({ self.comm.context().mailbox.lock(&call.entry).collect(ticket) }) else {
            return Ok(None);
        };
        self.posted = None;
        new_value(|value| self.comm.deliver(&call, arrival?, value, &mut || call.idle())).map(Some)
    }
}

impl Poll for ReceiveRequest<'_> {
    fn poll(&mut self, call: Option<&Call>) -> bool {
        let (Some((ticket, filter)), Some(call)) = (self.posted, call) else { return true };
        call.blame(Awaited::Peer(filter));
        self.comm.context().mailbox.lock(&call.entry).advance(ticket)
    }
}

impl Request for ReceiveRequest<'_> {}

impl Drop for ReceiveRequest<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some((ticket, _)) = self.posted
            && let Ok(entry) = sys::enter()
        {
            self.comm.context().mailbox.lock(&entry).abandon(ticket);
        }
    }
}
