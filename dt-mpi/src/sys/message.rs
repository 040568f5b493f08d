//! Single messages: their envelopes, and the requests that move them.

use super::{Duplicate, any_tag, buffer, byte, call, output};
use dt_core::Result;
use mpi::ffi::{self, MPI_Request, MPI_Status};
use mpi::{Rank, Tag};
use std::sync::LazyLock;

/// Where a message goes, or where it has come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Envelope {
    pub(crate) peer: Rank,
    pub(crate) tag: Tag,
}

/// Which messages a receive takes. `None` is any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Filter {
    pub(crate) source: Option<Rank>,
    pub(crate) tag: Option<Tag>,
}

/// When a send is complete.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mode {
    /// Once its bytes have left.
    Standard,
    /// Once a receive has matched it too.
    Synchronous,
}

/// What MPI tells of a message that has come.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Receipt {
    pub(crate) from: Envelope,
    pub(crate) len: usize,
}

/// The greatest tag that this MPI allows.
#[inline]
pub(crate) fn max_tag() -> Tag {
    /// Every MPI allows this one.
    const LEAST: Tag = 32767;
    static MAX: LazyLock<Tag> = LazyLock::new(|| {
        let mut bound = &LEAST;
        let key = ffi::MPI_TAG_UB as i32;
        // SAFETY: the value of this attribute is the address of an `int` that lasts as long as MPI.
        let _ =
            unsafe { call!(MPI_Comm_get_attr(ffi::RSMPI_COMM_WORLD, key, (&raw mut bound).cast(), &mut 0)) };
        *bound
    });
    *MAX
}

impl Envelope {
    #[inline]
    pub(crate) fn filter(self) -> Filter {
        Filter { source: Some(self.peer), tag: Some(self.tag) }
    }
}

impl Filter {
    pub(crate) const ALL: Self = Self { source: None, tag: None };

    pub(crate) fn accepts(self, message: Envelope) -> bool {
        self.source.is_none_or(|source| source == message.peer)
            && self.tag.is_none_or(|tag| tag == message.tag)
    }

    /// Whether both would accept some message.
    pub(crate) fn overlaps(self, other: Self) -> bool {
        let meet = |a: Option<i32>, b: Option<i32>| a.zip(b).is_none_or(|(a, b)| a == b);
        meet(self.source, other.source) && meet(self.tag, other.tag)
    }

    #[inline]
    pub(super) fn arguments(self) -> (Rank, Tag) {
        // SAFETY: the constant is never written.
        (self.source.unwrap_or(unsafe { ffi::RSMPI_ANY_SOURCE }), self.tag.unwrap_or_else(any_tag))
    }
}

pub(super) struct Status(pub(super) MPI_Status);

impl Status {
    #[inline]
    pub(super) fn blank() -> Self {
        // SAFETY: a status is made of integers.
        Self(unsafe { std::mem::zeroed() })
    }

    /// What it tells of a message. One that is too long to count has more bytes than any buffer.
    #[inline]
    pub(super) fn receipt(&self) -> Result<Receipt> {
        // SAFETY: the call only reads the status and writes the count.
        let len = unsafe { output(|count| call!(MPI_Get_count(&self.0, byte(), count)))? };
        let from = Envelope { peer: self.0.MPI_SOURCE, tag: self.0.MPI_TAG };
        Ok(Receipt { from, len: usize::try_from(len).unwrap_or(usize::MAX) })
    }

    pub(super) fn is_cancelled(&self) -> Result<bool> {
        // SAFETY: it only writes the flag.
        Ok(unsafe { output(|flag| call!(MPI_Test_cancelled(&self.0, flag)))? } != 0)
    }
}

/// An operation that has been started. Invariant: it is active, or else MPI's null request.
#[derive(Debug)]
pub(super) struct Request(MPI_Request);

// SAFETY: a handle is only a name; the program's threading level says who may call with it.
unsafe impl Send for Request {}

impl Request {
    /// # Safety
    ///
    /// The call must write a new request whenever it succeeds.
    #[inline]
    pub(super) unsafe fn start(call: impl FnOnce(*mut MPI_Request) -> Result<()>) -> Result<Self> {
        // SAFETY: the call writes a request whenever it succeeds, so that is initialised. It is new, so only ours.
        unsafe { output(call).map(Self) }
    }

    /// # Safety
    ///
    /// The bytes must stay readable and unchanged until the request is complete.
    #[inline]
    pub(super) unsafe fn send(comm: &Duplicate, bytes: &[u8], to: Envelope, mode: Mode) -> Result<Self> {
        let (start, count) = buffer(bytes);
        let handle = comm.handle();
        // SAFETY: success writes the request. MPI only reads the slice, and only until the request is complete, for
        // which time the contract keeps it readable and unchanged.
        unsafe {
            Self::start(|new| match mode {
                Mode::Standard => call!(MPI_Isend(start, count, byte(), to.peer, to.tag, handle, new)),
                Mode::Synchronous => call!(MPI_Issend(start, count, byte(), to.peer, to.tag, handle, new)),
            })
        }
    }

    /// # Safety
    ///
    /// The room must stay writable, and unused, until the request is complete.
    #[inline]
    pub(super) unsafe fn receive(comm: &Duplicate, room: *mut [u8], from: Filter) -> Result<Self> {
        let (source, tag) = from.arguments();
        let (start, count) = buffer(room);
        // SAFETY: success writes the request. MPI writes no more than the room, and only until the request is
        // complete, for which time the contract keeps it writable and unused.
        unsafe { Self::start(|new| call!(MPI_Irecv(start, count, byte(), source, tag, comm.handle(), new))) }
    }

    /// Whether it is complete. After an error it counts as that too.
    #[inline]
    pub(super) fn test(&mut self, status: &mut Status) -> Result<bool> {
        let mut is_complete = 0;
        // SAFETY: by the invariant MPI takes the request, and makes it null once it is complete.
        unsafe { call!(MPI_Test(&mut self.0, &mut is_complete, &mut status.0))? };
        Ok(is_complete != 0)
    }

    /// Asks MPI to end a receive that no test has found complete.
    pub(super) fn cancel(&mut self) -> Result<()> {
        // SAFETY: the request is ours, and MPI checks it.
        unsafe { call!(MPI_Cancel(&mut self.0)) }
    }
}
