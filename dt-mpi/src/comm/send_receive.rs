//! A send and a receive at once.

use super::Comm;
use super::receive::Status;
use crate::protocol::call::Call;
use crate::protocol::guard::PanicGuard;
use crate::protocol::head::Head;
use crate::protocol::parcel::{self, Load, Use};
use crate::protocol::sending::Sending;
use crate::protocol::sizes::{POSTED, PREFIX};
use crate::protocol::stall::Awaited;
use crate::sys::{Envelope, Idle, Scratch, lending};
use dt_core::transport::Outgoing;
use dt_core::{Result, Source, Target};
use mpi::{Rank, Tag};

impl Comm {
    /// Sends and receives at once, so that a ring of ranks cannot deadlock. For two faces of one
    /// array, see [`Layout::view_pair`](dt_core::Layout::view_pair).
    ///
    /// If the source cannot be packed, its receiver gets an error too.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let (right, mut from_left) = ((comm.rank() + 1) % comm.size(), 0);
    /// comm.send_receive(&comm.rank(), right, &mut from_left, dt_mpi::ANY, 0)?;
    /// # Ok(()) }
    /// ```
    #[inline]
    #[track_caller]
    pub fn send_receive(
        &self,
        source: impl Source,
        to: Rank,
        target: impl Target,
        from: Rank,
        tag: Tag,
    ) -> Result<Status> {
        let call = &Call::begin("send_receive")?;
        let (to, filter) = (self.envelope(to, tag)?, self.filter(from, tag)?);
        let outgoing = Outgoing::new(source);
        let mut target = Some(target);
        let mut receive =
            |idle: Idle<'_>| self.receive_in(call, target.take().expect("it runs once"), filter, idle);
        let Some(to) = to else { return receive(&mut || call.idle()) };
        PanicGuard::around(|guard| {
            let mut first = self.context().next_message();
            let packed =
                guard.run(|| parcel::pack(&outgoing, &self.settings, POSTED, Use::Borrow, &mut first));
            let mut receive = |idle: Idle<'_>| guard.run(|| receive(idle));
            match packed {
                Ok(None) => self.send_whole_beside(call, first, to, &mut receive),
                Ok(Some(load)) => self.send_load_beside(call, first, load, to, &mut receive),
                Err(error) => {
                    first.truncate(PREFIX);
                    Head::write_failure(&error, &mut first);
                    let _ = self.send_whole_beside(call, first, to, &mut receive);
                    Err(error)
                }
            }
        })
    }

    #[inline]
    fn send_whole_beside(
        &self,
        call: &Call,
        first: Scratch,
        to: Envelope,
        receive: Receive<'_>,
    ) -> Result<Status> {
        let mut sent = self.start_whole(first, to)?;
        let received = receive(&mut || call.idle());
        call.wait(Awaited::Peer(to.filter()), || sent.is_done()).and(received)
    }

    fn send_load_beside(
        &self,
        call: &Call,
        first: Scratch,
        mut load: Box<Load<'_>>,
        to: Envelope,
        receive: Receive<'_>,
    ) -> Result<Status> {
        let mut sending = Sending::start(&self.context().roads, first, &mut load, to)?;
        lending(|loans| {
            let mut is_over = Ok(false);
            let mut poll = || {
                if let Ok(false) = is_over {
                    is_over = sending.lend(&load, loans);
                }
                is_over.clone()
            };
            let received = receive(&mut || {
                let _ = poll();
                call.idle();
            });
            call.wait(Awaited::Peer(to.filter()), poll).and(received)
        })
    }
}

/// The other half of the call. It does not panic.
type Receive<'a> = &'a mut dyn FnMut(Idle<'_>) -> Result<Status>;
