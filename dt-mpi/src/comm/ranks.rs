//! The ranks and tags that a call names.

use super::Comm;
use crate::error;
use crate::sys::{self, Envelope, Filter};
use dt_core::{Error, Result};
use mpi::{Rank, Tag};

/// As a source or a tag: any.
pub const ANY: i32 = i32::MIN;

/// As a rank: none, so that nothing is sent or received.
pub const NOBODY: Rank = i32::MIN + 1;

#[inline]
fn check_tag(tag: Tag) -> Result<Tag> {
    let tags = 0..=sys::max_tag();
    if tags.contains(&tag) { Ok(tag) } else { Err(error!(Mpi, "{tag} is not a tag; this MPI has {tags:?}")) }
}

/// `MPI_PROC_NULL` and `MPI_ANY_SOURCE` are -1 on one MPI and -2 on another, so a slip would mean either.
#[cold]
fn no_such_rank(rank: Rank, peers: Rank) -> Error {
    match rank {
        ANY => error!(Mpi, "ANY is only the source of a receive; name one of the {peers} ranks"),
        NOBODY => error!(Mpi, "NOBODY will not do here; name one of the {peers} ranks"),
        _ if rank < 0 => error!(
            Mpi,
            "there is no rank {rank} among {peers}; for none write dt_mpi::NOBODY, and for any dt_mpi::ANY"
        ),
        _ => error!(Mpi, "there is no rank {rank} among {peers}"),
    }
}

impl Comm {
    #[inline]
    pub(crate) fn check_rank(&self, rank: Rank) -> Result<Rank> {
        let peers = self.context().seat.peers;
        if (0..peers).contains(&rank) { Ok(rank) } else { Err(no_such_rank(rank, peers)) }
    }

    /// A destination, unless it is [`NOBODY`].
    #[inline]
    pub(super) fn envelope(&self, to: Rank, tag: Tag) -> Result<Option<Envelope>> {
        check_tag(tag)?;
        if to == NOBODY { Ok(None) } else { Ok(Some(Envelope { peer: self.check_rank(to)?, tag })) }
    }

    /// What a receive takes, unless it is from [`NOBODY`].
    #[inline]
    pub(super) fn filter(&self, from: Rank, tag: Tag) -> Result<Option<Filter>> {
        let tag = if tag == ANY || tag == sys::any_tag() { None } else { Some(check_tag(tag)?) };
        let source = match from {
            NOBODY => return Ok(None),
            ANY => None,
            _ => Some(self.check_rank(from)?),
        };
        Ok(Some(Filter { source, tag }))
    }
}
