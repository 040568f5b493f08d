//! Compares the ranks' types and machines.

use super::turn::Turn;
use crate::comm::Comm;
use crate::error;
use crate::protocol::stamp::Kind;
use dt_core::{Architecture, ByteOrder, ByteSafety, Catalogue, Datatype, Result};
use mpi::Rank;

/// How the ranks of a communicator hold one type in memory, from [`Comm::peers`](crate::Comm::peers).
#[derive(Clone, Debug)]
pub struct Peers {
    architectures: Vec<Architecture>,
    answers: Vec<ByteSafety>,
}

impl Peers {
    /// Whether the type's raw bytes can go between this rank and `rank`.
    ///
    /// # Panics
    ///
    /// If there is no such rank.
    pub fn byte_safety_with(&self, rank: Rank) -> &ByteSafety {
        &self.answers[rank as usize]
    }

    /// Whether they can go between any two ranks: the worst of the answers.
    pub fn byte_safety(&self) -> &ByteSafety {
        self.answers.iter().fold(&self.answers[0], |worst, answer| {
            if answer.translation() > worst.translation() { answer } else { worst }
        })
    }

    /// Each rank's machine, in order of rank.
    pub fn architectures(&self) -> &[Architecture] {
        &self.architectures
    }

    /// Whether all ranks represent every scalar alike, whatever the type.
    pub fn is_homogeneous(&self) -> bool {
        self.architectures.iter().all(|architecture| *architecture == Architecture::HOST)
    }

    /// The byte order in which the fewest ranks convert, for [`Comm::byte_order`](crate::Comm::byte_order).
    pub fn cheapest_order(&self) -> ByteOrder {
        Architecture::cheapest_order(&self.architectures)
    }
}

impl Turn<'_> {
    /// Thousands of ranks have one catalogue, or two, so only one that differs is sent around.
    fn compare_catalogues(&mut self, catalogue: &Catalogue) -> Result<()> {
        let first = self.catalogue_of(0, catalogue);
        let with_first = catalogue.compare(&self.agree(first)?);
        let odd = with_first.is_err().then_some(self.seat.rank);
        let Some(odd) = self.all_reduce(Ok(odd), Option::or)? else { return Ok(()) };
        let other = self.catalogue_of(odd, catalogue);
        let blame =
            |rank, outcome: Result<()>| outcome.map_err(|why| error!(Mismatch, "rank {rank} differs: {why}"));
        blame(0, with_first).and(blame(odd, catalogue.compare(&other?)))
    }

    fn catalogue_of(&mut self, rank: Rank, ours: &Catalogue) -> Result<Catalogue> {
        let mut theirs = ours.clone();
        self.broadcast(&mut theirs, rank).map(|()| theirs)
    }
}

impl Comm {
    /// Checks that all ranks have the same catalogue. It is collective. If any two differ, every
    /// rank gets an error that names a rank and the field in which it differs from this one.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// comm.compare_catalogues(&dt_core::Catalogue::new().with::<[f64; 3]>())?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn compare_catalogues(&self, catalogue: &Catalogue) -> Result<()> {
        self.collective(Kind::CompareCatalogues, None, |turn| turn.compare_catalogues(catalogue))
    }

    /// Learns how each rank holds a `T`, and so whether its raw bytes are safe. It is collective.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// println!("{}", comm.peers::<[f64; 3]>()?.byte_safety());
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn peers<T: Datatype>(&self) -> Result<Peers> {
        let ours = (Architecture::HOST, T::TYPE_MAP.memory_fingerprint());
        let all: Vec<(Architecture, u64)> =
            self.collective(Kind::Peers, None, |turn| turn.all_gather(&ours))?;
        let mut answers = Vec::with_capacity(all.len());
        for alike in all.chunk_by(|a, b| a == b) {
            answers.resize(
                answers.len() + alike.len(),
                ByteSafety::given_fingerprint::<T>(&alike[0].0, alike[0].1),
            );
        }
        Ok(Peers { architectures: all.into_iter().map(|(architecture, _)| architecture).collect(), answers })
    }
}
