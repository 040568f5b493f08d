//! Exchanges in which a rank knows whom it sends to, but not who sends to it.
//!
//! Each first message is synchronous. A rank whose own have all been matched enters a non-blocking reduction,
//! and takes whatever comes until that is complete. By then every message has been matched. The reduction also
//! tells whether any rank has failed to pack.
#![allow(unsafe_code)]

use crate::collective::failure_code;
use crate::comm::Comm;
use crate::link::Link;
use crate::progress;
use crate::receive::arrival::Arrival;
use crate::receive::probing;
use crate::request::receive::deliver;
use crate::send::left::Awaited;
use crate::send::parcel::{Parcel, Use};
use crate::send::sending::{Address, Sending};
use crate::shield::Shield;
use crate::sys::{Filter, Idle, spin_until};
use dt_core::transport::Outgoing;
use dt_core::{Result, Source, Unpack};
use mpi::Rank;

/// What is on its way to and from one rank.
struct Traffic<'a> {
    sendings: Vec<Awaited<'a>>,
    /// The first of MPI's errors.
    outcome: Result<()>,
}

impl Traffic<'_> {
    fn note(&mut self, outcome: Result<()>) {
        if self.outcome.is_ok() {
            self.outcome = outcome;
        }
    }

    /// Moves the sends on, and drops those that have finished.
    fn poll(&mut self) {
        let mut outcome = Ok(());
        self.sendings.retain_mut(|sending| {
            !sending.poll().unwrap_or_else(|error| {
                outcome = Err(error);
                true
            })
        });
        self.note(outcome);
    }

    /// Takes one first message, if any has come.
    fn take(&mut self, filter: &Filter, arrivals: &mut Vec<Arrival>) {
        let taken = filter.take().and_then(|message| {
            let arrival = message.map(|message| Arrival::probed(probing::read(message)?, Some(filter.comm)));
            arrival.transpose().map(|arrival| arrivals.extend(arrival))
        });
        self.note(taken);
        self.poll();
        progress::idle();
    }
}

impl Comm {
    /// Sends the parcels, and has `receive` take each value that comes, in order of rank. A rank that could make
    /// none sends nothing, and then every rank gets an error.
    pub(crate) fn exchange_parcels(
        &self,
        link: &Link<'_>,
        parcels: Result<Vec<(Rank, Parcel<'_>)>>,
        mut receive: impl FnMut(Arrival, Idle<'_>) -> Result<()>,
    ) -> Result<()> {
        let _occupant = link.occupy()?;
        let seat = link.group()?;
        let tag = self.lane().next_exchange();
        let mut traffic = Traffic { sendings: Vec::new(), outcome: Ok(()) };
        let started = parcels.and_then(|parcels| {
            parcels.into_iter().try_for_each(|(rank, parcel)| {
                let Some(address) = link.address(rank, tag)? else { return Ok(()) };
                // SAFETY: it ends before this function returns.
                let sending = unsafe { Sending::start(parcel, Address { is_synchronous: true, ..address })? };
                traffic.sendings.push(Awaited::new(sending));
                Ok(())
            })
        });
        let filter = Filter { comm: link.comm, source: None, tag: Some(tag) };
        let mut arrivals = Vec::new();
        spin_until(
            || (),
            || {
                traffic.take(&filter, &mut arrivals);
                Ok(traffic.sendings.iter().all(Awaited::is_matched))
            },
        )?;
        let code = [failure_code(seat, &started)];
        let [failure] = link.comm.greatest(code, Some(&mut || traffic.take(&filter, &mut arrivals)))?;

        arrivals.sort_by_key(|arrival| arrival.from.peer);
        let mut received = Ok(());
        for arrival in arrivals {
            received = received.and(receive(arrival, &mut || traffic.poll()));
        }
        spin_until(progress::idle, || {
            traffic.poll();
            Ok(traffic.sendings.is_empty())
        })?;
        if failure > 0 {
            return Err(link.share_failure(started.err(), seat.size - failure as Rank));
        }
        traffic.outcome.and(received)
    }

    /// Sends each source to its rank, and gives all that any rank has sent here, in order of rank. It is collective.
    ///
    /// No rank needs to know who sends to it. Beyond one barrier, the cost grows with a rank's partners, not
    /// with the number of ranks. A rank may be named twice, or be this one.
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
    pub fn exchange<T: Unpack>(
        &self,
        pairs: impl IntoIterator<Item = (Rank, impl Source)>,
    ) -> Result<Vec<(Rank, T)>> {
        let link = self.private_link()?;
        Shield::around(|shield| {
            let sources: Result<Vec<_>> = shield
                .run(|| Ok(pairs.into_iter().map(|(rank, source)| (rank, Outgoing::new(source))).collect()));
            let parcels = shield.run(|| {
                let sources = sources.as_ref().map_err(Clone::clone)?.iter();
                sources
                    .map(|(rank, source)| {
                        Ok((*rank, Parcel::new(source, link.settings, link.room(), Use::Borrow)?))
                    })
                    .collect()
            });
            let mut values = Vec::new();
            self.exchange_parcels(&link, parcels, |arrival, idle| {
                let limits = &link.settings.limits;
                match shield.run(|| Ok(dt_core::blank::<T>())) {
                    Ok(mut value) => shield.run(|| {
                        let status = deliver(arrival, &mut *value, limits, idle)?;
                        values.push((status.source, *value));
                        Ok(())
                    }),
                    // It is thrown away, while this rank's own sends go on.
                    Err(error) => Err(error).inspect_err(|_| _ = deliver(arrival, &mut (), limits, idle)),
                }
            })?;
            Ok(values)
        })
    }
}
