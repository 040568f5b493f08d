//! Compares the ranks' types and machines.

use crate::channel::Channel;
use crate::error;
use dt_core::{Architecture, ByteOrder, ByteSafety, Catalogue, Datatype, Result};
use mpi::Rank;
use mpi::traits::Communicator;

/// How the ranks of a communicator hold one type in memory, from [`Channel::peers`].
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

    /// The byte order in which the fewest ranks convert, for [`Channel::byte_order`].
    pub fn cheapest_order(&self) -> ByteOrder {
        Architecture::cheapest_order(&self.architectures)
    }
}

impl<C: Communicator + ?Sized> Channel<'_, C> {
    /// Checks that all ranks have the same catalogue. It is collective. If any two differ, every
    /// rank gets an error that names a rank and the field in which it differs from this one.
    ///
    /// ```
    /// # use dt_mpi::{CommunicatorExt, mpi::traits::Communicator};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// world.dt().compare_catalogues(&dt_core::Catalogue::new().with::<[f64; 3]>())?;
    /// # Ok(()) }
    /// ```
    pub fn compare_catalogues(&self, catalogue: &Catalogue) -> Result<()> {
        // Thousands of ranks have one catalogue, or two, so only one that differs is sent around.
        let mut first = catalogue.clone();
        self.broadcast(&mut first, 0)?;
        let with_first = catalogue.compare(&first);
        let Some(odd) = self.all_gather::<bool>(&with_first.is_err())?.iter().position(|&differs| differs)
        else {
            return Ok(());
        };
        let mut other = catalogue.clone();
        self.broadcast(&mut other, odd as Rank)?;
        let blame =
            |rank, outcome: Result<()>| outcome.map_err(|why| error!(Mismatch, "rank {rank} differs: {why}"));
        blame(0, with_first).and(blame(odd, catalogue.compare(&other)))
    }

    /// Learns how each rank holds a `T`, and so whether its raw bytes are safe. It is collective.
    ///
    /// ```
    /// # use dt_mpi::{CommunicatorExt, mpi::traits::Communicator};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// println!("{}", world.dt().peers::<[f64; 3]>()?.byte_safety());
    /// # Ok(()) }
    /// ```
    pub fn peers<T: Datatype>(&self) -> Result<Peers> {
        let all: Vec<(Architecture, u64)> =
            self.all_gather(&(Architecture::HOST, T::TYPE_MAP.memory_fingerprint()))?;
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
