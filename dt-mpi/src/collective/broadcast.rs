//! One rank's value for all.

use super::mail::{EVERYONE, Mail};
use super::turn::Turn;
use super::values::Parcels;
use crate::comm::Comm;
use crate::protocol::body::{Body, Delivery};
use crate::protocol::head::Head;
use crate::protocol::stamp::Kind;
use dt_core::transport::{Incoming, Outgoing};
use dt_core::{Result, Target};
use mpi::Rank;

impl Turn<'_> {
    #[inline]
    pub(crate) fn broadcast(&mut self, value: impl Target, root: Rank) -> Result<()> {
        let mut incoming = Incoming::new(value);
        if self.seat.rank == root {
            let outgoing = Outgoing::new(incoming.source());
            let parcels = self.pack(|turn, parcels| parcels.add(turn, EVERYONE, &outgoing));
            return self.broadcast_from_here(parcels);
        }
        let mut mail = Mail::new();
        self.route(&mut mail, None, Some(root))?;
        let reception = self.reception(root);
        let first = mail.entries().next().map_or(&[][..], |entry| entry.first);
        let Some((head, inline)) = Head::read_announcing(first) else {
            return self.guard.run(|| reception.first(first, &mut incoming));
        };
        self.route(&mut Mail::new(), None, None)?;
        let mut body = Body::new(head, inline, self.lane(), root, Delivery::Broadcast);
        let outcome = self.guard.run(|| reception.body(&mut body, &mut incoming, &mut || ()));
        body.discard(&mut || ());
        outcome
    }

    fn broadcast_from_here(&mut self, parcels: Result<Parcels<'_>>) -> Result<()> {
        let Parcels { loads, .. } = self.post(parcels, Some(self.seat.rank))?;
        let Some((_, load)) = loads.first() else { return Ok(()) };
        // MPI's broadcast is only safe once all ranks are known to be in this call.
        self.route(&mut Mail::new(), None, None)?;
        load.pieces().try_for_each(|piece| self.lane().broadcast(piece))
    }
}

impl Comm {
    /// Gives every rank the root's value. The root's target is only read.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let mut cells = vec![comm.rank(); 10];
    /// comm.broadcast(&mut cells, 0)?;
    /// # Ok(()) }
    /// ```
    #[inline]
    #[track_caller]
    pub fn broadcast(&self, value: impl Target, root: Rank) -> Result<()> {
        self.collective(Kind::Broadcast, Some(root), |turn| turn.broadcast(value, root))
    }
}
