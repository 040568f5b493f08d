//! Compares the ranks' types and machines.

use crate::error;
use crate::link::Link;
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

impl Link<'_> {
    /// Every rank makes every call, whatever has failed on it.
    pub(crate) fn compare_catalogues(&self, catalogue: &Catalogue) -> Result<()> {
        // Thousands of ranks have one catalogue, or two, so only one that differs is sent around.
        let that_of = |rank| {
            let mut theirs = catalogue.clone();
            self.broadcast(&mut theirs, rank).map(|()| theirs)
        };
        let with_first = that_of(0).map(|first| catalogue.compare(&first));
        let verdicts = self.all_gather::<Option<bool>>(&with_first.as_ref().ok().map(Result::is_ok))?;
        let with_first = with_first?;
        // After a failure anywhere, no more is sent.
        if let Some(rank) = verdicts.iter().position(Option::is_none) {
            return Err(error!(Mpi, "rank {rank} failed to receive the catalogue of rank 0"));
        }
        let Some(odd) = verdicts.iter().position(|&agrees| agrees == Some(false)) else { return Ok(()) };
        let other = that_of(odd as Rank);
        let blame =
            |rank, outcome: Result<()>| outcome.map_err(|why| error!(Mismatch, "rank {rank} differs: {why}"));
        blame(0, with_first).and(blame(odd, catalogue.compare(&other?)))
    }

    pub(crate) fn peers<T: Datatype>(&self) -> Result<Peers> {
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
