//! Exchanges in which a rank knows whom it sends to, but not who sends to it.

use super::turn::Turn;
use super::values::Order;
use crate::comm::Comm;
use crate::comm::ranks::NOBODY;
use crate::protocol::stamp::Kind;
use dt_core::transport::{Incoming, Outgoing};
use dt_core::{Result, Source, Unpack};
use mpi::Rank;

impl Turn<'_> {
    pub(crate) fn exchange<T: Unpack>(
        &mut self,
        pairs: impl IntoIterator<Item = (Rank, impl Source)>,
    ) -> Result<Vec<(Rank, T)>> {
        let outgoing = |(rank, source)| (rank, Outgoing::new(source));
        let sources: Result<Vec<_>> = self.guard.run(|| Ok(pairs.into_iter().map(outgoing).collect()));
        let parcels = self.pack(|turn, parcels| {
            let mut sources =
                sources.as_ref().map_err(Clone::clone)?.iter().filter(|&&(rank, _)| rank != NOBODY);
            sources.try_for_each(|(rank, source)| parcels.add(turn, turn.comm.check_rank(*rank)?, source))
        });
        let mut values = Vec::new();
        self.transfer(parcels, None, Order::OfRank, &mut |parcel| {
            let sender = parcel.sender();
            let mut value = dt_core::blank::<T>();
            parcel.unpack(&mut Incoming::new(&mut *value))?;
            values.push((sender, *value));
            Ok(())
        })?;
        Ok(values)
    }
}

impl Comm {
    /// Sends each source to its rank, and gives all that any rank has sent here, in order of rank. It is collective.
    ///
    /// No rank needs to know who sends to it. Beyond the rounds of one barrier, the cost grows with a rank's
    /// partners, not with the number of ranks. A rank may be named twice, or be this one.
    ///
    /// The sources are borrowed, so for a map from ranks to values, give
    /// `map.iter().map(|(&rank, value)| (rank, value))`.
    ///
    /// If one rank names no rank or cannot pack, all get an error.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm, cells: &[f64]) -> dt_core::Result<()> {
    /// let right = (comm.rank() + 1) % comm.size();
    /// for (sender, cells) in comm.exchange::<Vec<f64>>([(right, &cells[..3]), (0, &cells[3..])])? {
    ///     println!("{cells:?} from rank {sender}");
    /// }
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn exchange<T: Unpack>(
        &self,
        pairs: impl IntoIterator<Item = (Rank, impl Source)>,
    ) -> Result<Vec<(Rank, T)>> {
        self.collective(Kind::Exchange, None, |turn| turn.exchange(pairs))
    }
}
