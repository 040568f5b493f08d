//! Communicators of dt's own.

use super::message::{Request, Status};
use super::{Counter, Filter, Idle, buffer, byte, call, enter, output, spin_until};
use dt_core::Result;
use mpi::Rank;
use mpi::ffi::{self, MPI_Comm};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, FromRaw};
use std::mem::ManuallyDrop;

/// This process in a communicator.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seat {
    pub(crate) rank: Rank,
    pub(crate) size: Rank,
    /// How many ranks a message can go to.
    pub(crate) peers: Rank,
    pub(crate) is_inter: bool,
}

/// A communicator that only dt uses, and how many messages this rank has had on it.
#[derive(Debug)]
pub(crate) struct Duplicate {
    handle: MPI_Comm,
    pub(crate) seat: Seat,
    pub(super) sent: Counter,
    /// A receive counts from when it is posted, unless it is cancelled.
    pub(super) received: Counter,
}

// SAFETY: a handle is only a name; the program's threading level says who may call with it.
unsafe impl Send for Duplicate {}
// SAFETY: sharing a name is no more than copying it.
unsafe impl Sync for Duplicate {}

impl Duplicate {
    /// # Safety
    ///
    /// `make` must write a new communicator whenever it succeeds.
    unsafe fn new(make: impl FnOnce(*mut MPI_Comm) -> Result<()>) -> Result<Self> {
        // SAFETY: `make` writes the handle, and each other call only writes its result.
        unsafe {
            let handle = output(make)?;
            let is_inter = output(|flag| call!(MPI_Comm_test_inter(handle, flag)))? != 0;
            let rank = output(|rank| call!(MPI_Comm_rank(handle, rank)))?;
            let size = output(|size| call!(MPI_Comm_size(handle, size)))?;
            let peers =
                if is_inter { output(|size| call!(MPI_Comm_remote_size(handle, size)))? } else { size };
            let seat = Seat { rank, size, peers, is_inter };
            Ok(Self { handle, seat, sent: Counter::new(), received: Counter::new() })
        }
    }

    /// It is collective, and runs `idle` until all ranks have come.
    pub(crate) fn of(original: &(impl Communicator + ?Sized), idle: Idle<'_>) -> Result<Self> {
        let original = original.as_raw();
        // SAFETY: the communicator is borrowed for this call. A barrier has no buffer, and success writes its request.
        let mut barrier = unsafe { Request::start(|new| call!(MPI_Ibarrier(original, new)))? };
        spin_until(idle, || barrier.test(&mut Status::blank()))?;
        // SAFETY: success writes the new handle.
        unsafe { Self::new(|new| call!(MPI_Comm_dup(original, new))) }
    }

    /// It is collective, and blocks.
    pub(crate) fn duplicate(&self) -> Result<Self> {
        // SAFETY: success writes the new handle.
        unsafe { Self::new(|new| call!(MPI_Comm_dup(self.handle, new))) }
    }

    /// The ranks of one colour. It is collective, and blocks.
    pub(crate) fn split(&self, colour: i32, key: i32) -> Result<Self> {
        assert!(colour >= 0);
        // SAFETY: the colour is not `MPI_UNDEFINED`, so success writes a new handle.
        unsafe { Self::new(|new| call!(MPI_Comm_split(self.handle, colour, key, new))) }
    }

    /// A duplicate for the user. It is collective, and blocks.
    pub(crate) fn plain(&self) -> Result<SimpleCommunicator> {
        assert!(!self.seat.is_inter);
        let duplicate = ManuallyDrop::new(self.duplicate()?);
        // SAFETY: it is a new intra-communicator, which nothing else uses or frees.
        Ok(unsafe { SimpleCommunicator::from_raw(duplicate.handle) })
    }

    /// Both groups of an inter-communicator as one. It is collective, and blocks.
    pub(crate) fn merged(&self) -> Result<Self> {
        // SAFETY: success writes the new handle.
        unsafe { Self::new(|new| call!(MPI_Intercomm_merge(self.handle, 0, new))) }
    }

    #[inline]
    pub(super) fn handle(&self) -> MPI_Comm {
        self.handle
    }

    /// How many messages this rank has sent, and how many it has received or is receiving.
    pub(crate) fn counts(&self) -> [u64; 2] {
        [self.sent.get(), self.received.get()]
    }

    /// The sender of a message that has come, and that the filter accepts.
    pub(crate) fn probe(&self, filter: Filter) -> Result<Option<Rank>> {
        let (source, tag) = filter.arguments();
        let status = &mut Status::blank().0;
        // SAFETY: it only writes the flag and the status.
        let found = unsafe { output(|found| call!(MPI_Iprobe(source, tag, self.handle, found, status)))? };
        Ok((found != 0).then_some(status.MPI_SOURCE))
    }

    /// The root's part of `MPI_Bcast`. It blocks.
    pub(crate) fn broadcast(&self, bytes: &[u8]) -> Result<()> {
        assert!(!self.seat.is_inter);
        let (start, count) = buffer(bytes);
        // SAFETY: this rank is the root, so MPI only reads the bytes, and then returns.
        unsafe { call!(MPI_Bcast(start, count, byte(), self.seat.rank, self.handle)) }
    }

    /// The part of the other ranks.
    pub(crate) fn take_broadcast(&self, room: &mut [u8], root: Rank) -> Result<()> {
        let (start, count) = buffer(std::ptr::from_mut(room));
        // SAFETY: MPI uses no more than the room, and then returns.
        unsafe { call!(MPI_Bcast(start, count, byte(), root, self.handle)) }
    }

    /// Starts to add up three numbers over all ranks.
    pub(crate) fn start_sum(&self, ours: [u64; 3]) -> Result<Sum> {
        let mut numbers = ManuallyDrop::new(vec![ours, [0; 3]]);
        let from = numbers.as_mut_ptr();
        let to = from.wrapping_add(1).cast();
        // SAFETY: both arrays have three numbers. They are on the heap, and are leaked unless the request has been
        // found complete. The constants are never written, and success writes the request.
        let request = unsafe {
            let (number, sum) = (ffi::RSMPI_UINT64_T, ffi::RSMPI_SUM);
            Request::start(|new| call!(MPI_Iallreduce(from.cast(), to, 3, number, sum, self.handle, new)))?
        };
        Ok(Sum { request, numbers })
    }
}

/// On a thread that may not call MPI, it is left to `MPI_Finalize`.
impl Drop for Duplicate {
    fn drop(&mut self) {
        if let Ok(_entry) = enter() {
            // SAFETY: it is ours to free, and no later call names it. MPI keeps it for what has been started.
            let _ = unsafe { call!(MPI_Comm_free(&mut self.handle)) };
        }
    }
}

/// A sum over all ranks that is under way.
pub(crate) struct Sum {
    request: Request,
    numbers: ManuallyDrop<Vec<[u64; 3]>>,
}

impl Sum {
    /// Gives the result, once.
    pub(crate) fn poll(&mut self) -> Result<Option<[u64; 3]>> {
        let is_complete = self.request.test(&mut Status::blank())?;
        Ok(is_complete.then(|| std::mem::take(&mut *self.numbers).pop()).flatten())
    }
}
