//! Sends and receives between two ranks.

use crate::arrival::Arrival;
use crate::channel::{ANY, Channel, NOBODY};
use crate::error;
use crate::mailbox::{self, Ticket};
use crate::transfer::{self, Outgoing, Sending, Settings};
use dt_core::{Result, Source, Target, Unpack};
use mpi::traits::Communicator;
use mpi::{Rank, Tag};
use std::marker::PhantomData;

/// Where a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The sender, or [`NOBODY`].
    pub source: Rank,
    /// The tag that it used.
    pub tag: Tag,
}

/// A send that has been started. It owns a packed copy of the value, so it borrows nothing of it
/// and is sound to leak. Dropping it waits for it.
#[derive(Debug)]
#[must_use = "dropping a request waits for it"]
pub struct SendRequest<'a> {
    sending: Option<Sending<'static>>,
    comm: PhantomData<(&'a (), *const ())>,
}

impl SendRequest<'_> {
    /// Whether [`wait`](Self::wait) would return at once.
    pub fn test(&mut self) -> bool {
        self.sending.as_mut().is_none_or(Sending::is_complete)
    }

    /// Waits until the value has left.
    pub fn wait(self) -> Result<()> {
        self.sending.into_iter().for_each(Sending::wait);
        Ok(())
    }
}

/// A receive that has been posted. Its target is only given at the end, so it is sound to leak.
/// Dropping it cancels it, and any value that it had matched goes to the next receive.
///
/// It moves on during any blocking call of this crate, but not during plain rsmpi calls.
#[derive(Debug)]
#[must_use = "dropping a request cancels it"]
pub struct ReceiveRequest<'a> {
    ticket: Option<Ticket>,
    settings: Settings,
    comm: PhantomData<(&'a (), *const ())>,
}

impl ReceiveRequest<'_> {
    /// Whether the value has come.
    pub fn test(&mut self) -> bool {
        self.ticket.is_none_or(mailbox::has_arrived)
    }

    /// Waits for the value, and gives it as a new `T`.
    pub fn wait<T: Unpack>(mut self) -> Result<(T, Status)> {
        new_value(self.ticket.take().map(mailbox::collect), &self.settings)
    }

    /// Waits for the value, and unpacks it into a target.
    pub fn wait_into(mut self, target: impl Target) -> Result<Status> {
        fill(self.ticket.take().map(mailbox::collect), target, &self.settings)
    }
}

/// Nothing arrives from [`NOBODY`].
fn fill(arrival: Option<Arrival>, target: impl Target, settings: &Settings) -> Result<Status> {
    let Some(arrival) = arrival else { return Ok(Status { source: NOBODY, tag: ANY }) };
    let status = Status { source: arrival.from.source.unwrap_or(ANY), tag: arrival.from.tag.unwrap_or(ANY) };
    transfer::deliver(arrival, &mut target.into_message(), settings).map(|()| status)
}

fn new_value<T: Unpack>(arrival: Option<Arrival>, settings: &Settings) -> Result<(T, Status)> {
    if arrival.is_none() {
        return Err(error!(Mpi, "no new value can come from NOBODY; receive into a target"));
    }
    let mut value = dt_core::blank::<T>();
    fill(arrival, &mut *value, settings).map(|status| (*value, status))
}

impl Drop for ReceiveRequest<'_> {
    fn drop(&mut self) {
        self.ticket.into_iter().for_each(mailbox::cancel);
    }
}

impl<'a, C: Communicator + ?Sized> Channel<'a, C> {
    /// Sends a source. After an error, nothing has been sent.
    ///
    /// ```
    /// # use dt_mpi::{CommunicatorExt, mpi::traits::Communicator};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// world.dt().send(&vec![1.5_f64; 100], 1, 0)?;
    /// # Ok(()) }
    /// ```
    pub fn send(&self, source: impl Source, to: Rank, tag: Tag) -> Result<()> {
        if let Some(to) = self.destination(to, tag)? {
            transfer::send(&source.into_message(), &self.settings, to, tag, self.raw())?;
        }
        Ok(())
    }

    /// Receives a new value of any size. `from` and `tag` may be [`ANY`].
    ///
    /// A value of another type is an error, and is consumed, so the communicator stays usable.
    ///
    /// ```
    /// # use dt_mpi::{CommunicatorExt, mpi::traits::Communicator};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// let (values, status) = world.dt().receive::<Vec<f64>>(dt_mpi::ANY, 0)?;
    /// # Ok(()) }
    /// ```
    pub fn receive<T: Unpack>(&self, from: Rank, tag: Tag) -> Result<(T, Status)> {
        new_value(self.filter(from, tag)?.map(mailbox::receive), &self.settings)
    }

    /// Like [`receive`](Self::receive), into a target, whose allocations are reused.
    ///
    /// ```
    /// # use dt_mpi::{CommunicatorExt, mpi::traits::Communicator};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// let mut values: Vec<f64> = Vec::new();
    /// world.dt().receive_into(&mut values, 0, 0)?;
    /// # Ok(()) }
    /// ```
    pub fn receive_into(&self, target: impl Target, from: Rank, tag: Tag) -> Result<Status> {
        fill(self.filter(from, tag)?.map(mailbox::receive), target, &self.settings)
    }

    /// Sends and receives at once, so that a ring of ranks cannot deadlock. For two faces of one
    /// array, see [`Layout::view_pair`](dt_core::Layout::view_pair).
    ///
    /// If the source cannot be packed, its receiver gets an error too.
    ///
    /// ```
    /// # use dt_mpi::{CommunicatorExt, mpi::traits::Communicator};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// let (right, mut from_left) = ((world.rank() + 1) % world.size(), 0);
    /// world.dt().send_receive(&world.rank(), right, &mut from_left, dt_mpi::ANY, 0)?;
    /// # Ok(()) }
    /// ```
    pub fn send_receive(
        &self,
        source: impl Source,
        to: Rank,
        target: impl Target,
        from: Rank,
        tag: Tag,
    ) -> Result<Status> {
        let (to, filter) = (self.destination(to, tag)?, self.filter(from, tag)?);
        let receive = || fill(filter.map(mailbox::receive), target, &self.settings);
        let Some(to) = to else { return receive() };
        let message = source.into_message();
        let (outgoing, packed) = match Outgoing::new(&message, &self.settings) {
            Ok(outgoing) => (outgoing, Ok(())),
            Err(error) => (Outgoing::failure(&error), Err(error)),
        };
        let sending = outgoing.start(to, tag, self.raw());
        let received = receive();
        sending.wait();
        packed.and(received)
    }

    /// Packs a source and starts sending it. The source is free again at once.
    ///
    /// ```
    /// # use dt_mpi::{CommunicatorExt, mpi::traits::Communicator};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// let request = world.dt().immediate_send("hello", 1, 0)?;
    /// request.wait()?;
    /// # Ok(()) }
    /// ```
    pub fn immediate_send(&self, source: impl Source, to: Rank, tag: Tag) -> Result<SendRequest<'a>> {
        let start = |to| {
            Outgoing::packed(&source.into_message(), &self.settings)
                .map(|packed| packed.start(to, tag, self.raw()))
        };
        Ok(SendRequest { sending: self.destination(to, tag)?.map(start).transpose()?, comm: PhantomData })
    }

    /// Posts a receive. Receives are matched in the order they are posted.
    ///
    /// ```
    /// # use dt_mpi::{CommunicatorExt, mpi::traits::Communicator};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// let request = world.dt().immediate_receive(0, 0)?;
    /// let (text, _) = request.wait::<String>()?;
    /// # Ok(()) }
    /// ```
    pub fn immediate_receive(&self, from: Rank, tag: Tag) -> Result<ReceiveRequest<'a>> {
        let ticket = self.filter(from, tag)?.map(mailbox::post_detached);
        Ok(ReceiveRequest { ticket, settings: self.settings, comm: PhantomData })
    }
}
