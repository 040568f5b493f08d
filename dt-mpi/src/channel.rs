//! A communicator with dt's settings.

use crate::error;
use crate::sys::{self, Comm, Filter};
use crate::transfer::Settings;
use dt_core::{ByteOrder, Config, Result};
use mpi::traits::Communicator;
use mpi::{Rank, Tag};
use std::fmt;

/// As a source or a tag: any. It is `MPI_ANY_SOURCE` and `MPI_ANY_TAG`.
pub const ANY: i32 = i32::MIN;

/// As a rank: none, so that nothing is sent or received. It is `MPI_PROC_NULL`.
pub const NOBODY: Rank = i32::MIN + 1;

/// Adds [`dt`](Self::dt) to every rsmpi communicator.
pub trait CommunicatorExt: Communicator {
    /// dt's calls on this communicator. This costs nothing and is not collective.
    fn dt(&self) -> Channel<'_, Self> {
        Channel {
            comm: self,
            settings: Settings {
                limits: Config::new(),
                order: ByteOrder::NATIVE,
                zero_copy_threshold: 32 << 10,
            },
        }
    }
}

impl<C: Communicator + ?Sized> CommunicatorExt for C {}

/// Sends and receives typed values on a communicator, from [`CommunicatorExt::dt`].
///
/// It shares the communicator's ranks and tags with plain rsmpi calls. A value that it sends must
/// be received by it too, since each travels with a head that says what it is.
#[must_use]
pub struct Channel<'a, C: ?Sized> {
    pub(crate) comm: &'a C,
    pub(crate) settings: Settings,
}

impl<C: Communicator + ?Sized> Channel<'_, C> {
    /// Uses the limits of `config`. Its byte order is not used.
    pub fn limits(mut self, config: Config) -> Self {
        self.settings.limits = config;
        self
    }

    /// Sends in this byte order. By default each rank sends in its own, and a receiver converts only
    /// if that is not its own too.
    pub fn byte_order(mut self, order: ByteOrder) -> Self {
        self.settings.order = order;
        self
    }

    /// Sets the size from which a sub-buffer of numbers travels with no copy. The default is 32 KiB.
    /// The two sides need not agree.
    pub fn zero_copy_threshold(mut self, bytes: usize) -> Self {
        self.settings.zero_copy_threshold = bytes;
        self
    }

    pub(crate) fn raw(&self) -> Comm {
        Comm(self.comm.as_raw())
    }

    /// Refuses a rank that MPI would end the job for.
    pub(crate) fn check_rank(&self, rank: Rank) -> Result<Rank> {
        let size = self.comm.target_size();
        if (0..size).contains(&rank) {
            Ok(rank)
        } else {
            Err(error!(Mpi, "there is no rank {rank} among {size}"))
        }
    }

    /// A destination, unless it is [`NOBODY`].
    pub(crate) fn destination(&self, to: Rank, tag: Tag) -> Result<Option<Rank>> {
        check_tag(tag)?;
        (to != NOBODY).then(|| self.check_rank(to)).transpose()
    }

    /// What a receive takes, unless it is from [`NOBODY`].
    pub(crate) fn filter(&self, from: Rank, tag: Tag) -> Result<Option<Filter>> {
        let source = (from != ANY && from != NOBODY).then(|| self.check_rank(from)).transpose()?;
        let tag = (tag != ANY).then(|| check_tag(tag)).transpose()?;
        Ok((from != NOBODY).then_some(Filter { comm: self.raw(), source, tag }))
    }
}

fn check_tag(tag: Tag) -> Result<Tag> {
    let tags = 0..=sys::max_tag();
    if tags.contains(&tag) { Ok(tag) } else { Err(error!(Mpi, "{tag} is not a tag; this MPI has {tags:?}")) }
}

impl<C: ?Sized> Clone for Channel<'_, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C: ?Sized> Copy for Channel<'_, C> {}

impl<C: ?Sized> fmt::Debug for Channel<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Channel").field("settings", &self.settings).finish_non_exhaustive()
    }
}
