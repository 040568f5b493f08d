//! Collectives on values of any size.
//!
//! Each starts with one reduction, which tells every rank whether any has failed to pack, and how
//! large the parts are. So an error reaches all ranks, and none is left waiting.
#![allow(unsafe_code)]

use crate::channel::Channel;
use crate::handles::{GROUP, Handle};
use crate::sys::{self, Request, address, output};
use crate::{envelope, error, mailbox};
use dt_core::__private::transport::{Again, Message};
use dt_core::{Error, Pack, Result, Source, Target, Unpack};
use mpi::traits::{Communicator, CommunicatorCollectives, Root};
use mpi::{Rank, ffi};

/// Parts that lie one after another, each padded to a whole number of units so that their counts
/// fit in `int`s.
struct Parts {
    bytes: Vec<u8>,
    counts: Vec<i32>,
    starts: Vec<i32>,
    unit: usize,
}

impl Parts {
    fn empty(counts: Vec<i32>, unit: usize) -> Self {
        let starts = counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))).collect();
        Self { bytes: vec![0; counts.iter().map(|&count| count as usize * unit).sum()], counts, starts, unit }
    }

    fn joined(mut parts: Vec<Vec<u8>>, unit: usize) -> Self {
        parts.iter_mut().for_each(|part| part.resize(part.len().next_multiple_of(unit), 0));
        let counts: Vec<_> = parts.iter().map(|part| (part.len() / unit) as i32).collect();
        let starts = Self::empty(counts.clone(), 0).starts;
        Self { bytes: if parts.len() == 1 { parts.remove(0) } else { parts.concat() }, counts, starts, unit }
    }

    fn count(&self) -> i32 {
        self.counts.iter().sum()
    }

    fn address(&mut self) -> *mut std::ffi::c_void {
        address(self.bytes.as_mut_ptr(), self.bytes.is_empty())
    }

    fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.starts[index] as usize * self.unit..][..self.counts[index] as usize * self.unit]
    }
}

impl<C: Communicator + ?Sized> Channel<'_, C> {
    fn seal(&self, source: impl Source) -> Result<Vec<u8>> {
        let message = &source.into_message();
        let (mut bytes, size) = (Vec::new(), self.settings.limits.packed_size(Again(message))?);
        envelope::seal(message, &self.settings.limits, self.settings.order, size, &mut bytes).map(|()| bytes)
    }

    /// One part for each rank.
    fn seal_each<T: Pack>(&self, values: &[T]) -> Result<Vec<Vec<u8>>> {
        if values.len() != self.comm.size() as usize {
            return Err(error!(
                Length,
                "{} values cannot go one each to {} ranks",
                values.len(),
                self.comm.size()
            ));
        }
        values.iter().map(|value| self.seal(value)).collect()
    }

    fn open_into(&self, bytes: &[u8], sender: Rank, target: impl Target) -> Result<()> {
        let (mut message, (head, packed)) = (target.into_message(), envelope::open(bytes, sender)?);
        head.check(message.outline(), sender)?;
        envelope::unpack(&head, packed, &mut message, &self.settings.limits)
    }

    fn open<T: Unpack>(&self, bytes: &[u8], sender: Rank) -> Result<T> {
        let mut value = dt_core::blank::<T>();
        self.open_into(bytes, sender, &mut *value).map(|()| *value)
    }

    fn open_all<T: Unpack>(&self, parts: &Parts) -> Result<Vec<T>> {
        (0..parts.counts.len()).map(|rank| self.open(parts.get(rank), rank as Rank)).collect()
    }

    /// The greatest of each number over all ranks. Receives that wait are served meanwhile, since a
    /// rank may be sending to one on its way here.
    fn greatest(&self, ours: [u64; 2]) -> [u64; 2] {
        let mut all = [0_u64; 2];
        // SAFETY: both arrays are two `u64`s, and outlive the request.
        let mut request = Request(unsafe {
            let (from, to) = (ours.as_ptr().cast(), all.as_mut_ptr().cast());
            output(|request| {
                ffi::MPI_Iallreduce(from, to, 2, ffi::RSMPI_UINT64_T, ffi::RSMPI_MAX, self.raw().0, request)
            })
        });
        mailbox::wait(&mut request);
        all
    }

    /// Gives every rank its own parts and the datatype of their unit, or if any rank has an error,
    /// an error.
    fn agree(&self, ours: Result<Vec<Vec<u8>>>) -> Result<(Parts, Handle)> {
        if self.comm.test_inter() {
            return Err(error!(Mpi, "dt's collectives need an intra-communicator"));
        }
        let (rank, size) = (self.comm.rank(), self.comm.size());
        let total = ours.iter().flatten().map(|part| part.len() as u64).sum();
        let [failed, largest] = self.greatest([if ours.is_err() { (size - rank) as u64 } else { 0 }, total]);
        if failed > 0 {
            return Err(self.share_failure(ours.err(), size - failed as Rank));
        }
        let unit = largest.saturating_mul(size as u64).div_ceil(GROUP).max(1);
        Ok((Parts::joined(ours?, unit as usize), Handle::hvector(1, unit, 0, sys::byte()).commit()))
    }

    /// A rank's own error, or else that of `first`, the lowest rank that has one.
    fn share_failure(&self, ours: Option<Error>, first: Rank) -> Error {
        let mut text = ours.as_ref().map(Error::to_string).unwrap_or_default().into_bytes();
        text.resize(1024, 0);
        self.comm.process_at_rank(first).broadcast_into(&mut text[..]);
        ours.unwrap_or_else(|| {
            error!(Mpi, "rank {first} failed: {}", String::from_utf8_lossy(&text).trim_end_matches('\0'))
        })
    }

    /// Gives every rank the root's value. The root's target is only read.
    ///
    /// ```
    /// # use dt_mpi::{CommunicatorExt, mpi::traits::Communicator};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// let mut cells = vec![world.rank(); 10];
    /// world.dt().broadcast(&mut cells, 0)?;
    /// # Ok(()) }
    /// ```
    pub fn broadcast(&self, value: impl Target, root: Rank) -> Result<()> {
        let (is_root, mut message) = (self.comm.rank() == root, value.into_message());
        let sealed = self
            .check_rank(root)
            .and_then(|_| is_root.then(|| self.seal(Again(&message))).into_iter().collect());
        let (ours, unit) = self.agree(sealed)?;
        let mut count = ours.count();
        self.comm.process_at_rank(root).broadcast_into(&mut count);
        let mut part = if is_root { ours } else { Parts::empty(vec![count], ours.unit) };
        // SAFETY: the part is `count` units on every rank.
        unsafe { ffi::MPI_Bcast(part.address(), count, unit.raw(), root, self.raw().0) };
        if is_root { Ok(()) } else { self.open_into(&part.bytes, root, Again(&mut message)) }
    }

    /// Gives the root every rank's value, in order of rank, and the other ranks `None`.
    ///
    /// ```
    /// # use dt_mpi::{CommunicatorExt, mpi::traits::Communicator};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// let ranks: Option<Vec<i32>> = world.dt().gather(&world.rank(), 0)?;
    /// # Ok(()) }
    /// ```
    pub fn gather<T: Unpack>(&self, source: impl Source, root: Rank) -> Result<Option<Vec<T>>> {
        let (mut ours, unit) =
            self.agree(self.check_rank(root).and_then(|_| Ok(vec![self.seal(source)?])))?;
        let (is_root, process, count) =
            (self.comm.rank() == root, self.comm.process_at_rank(root), ours.count());
        let mut counts = vec![0; if is_root { self.comm.size() as usize } else { 0 }];
        if is_root {
            process.gather_into_root(&count, &mut counts[..])
        } else {
            process.gather_into(&count)
        }
        let (mut all, unit) = (Parts::empty(counts, ours.unit), unit.raw());
        // SAFETY: each buffer has the units that its counts say. Only the root's second is used.
        unsafe {
            ffi::MPI_Gatherv(
                ours.address(),
                count,
                unit,
                all.address(),
                all.counts.as_ptr(),
                all.starts.as_ptr(),
                unit,
                root,
                self.raw().0,
            )
        };
        is_root.then(|| self.open_all(&all)).transpose()
    }

    /// Gives every rank every rank's value, in order of rank.
    ///
    /// ```
    /// # use dt_mpi::{CommunicatorExt, mpi::traits::Communicator};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// let names: Vec<String> = world.dt().all_gather(&world.rank().to_string())?;
    /// # Ok(()) }
    /// ```
    pub fn all_gather<T: Unpack>(&self, source: impl Source) -> Result<Vec<T>> {
        let (mut ours, unit) = self.agree(self.seal(source).map(|part| vec![part]))?;
        let (count, mut counts) = (ours.count(), vec![0; self.comm.size() as usize]);
        self.comm.all_gather_into(&count, &mut counts[..]);
        let (mut all, unit) = (Parts::empty(counts, ours.unit), unit.raw());
        // SAFETY: each buffer has the units that its counts say.
        unsafe {
            ffi::MPI_Allgatherv(
                ours.address(),
                count,
                unit,
                all.address(),
                all.counts.as_ptr(),
                all.starts.as_ptr(),
                unit,
                self.raw().0,
            )
        };
        self.open_all(&all)
    }

    /// Gives each rank its own of the root's values. The other ranks' `values` are not used.
    ///
    /// ```
    /// # use dt_mpi::{CommunicatorExt, mpi::traits::Communicator};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// let work: Vec<Vec<i32>> = (0..world.size()).map(|rank| (0..rank).collect()).collect();
    /// let ours = world.dt().scatter(&work, 0)?;
    /// # Ok(()) }
    /// ```
    pub fn scatter<T: Unpack>(&self, values: &[T], root: Rank) -> Result<T> {
        let is_root = self.comm.rank() == root;
        let (mut all, unit) = self.agree(
            self.check_rank(root).and_then(|_| if is_root { self.seal_each(values) } else { Ok(Vec::new()) }),
        )?;
        let (process, mut count) = (self.comm.process_at_rank(root), 0);
        if is_root {
            process.scatter_into_root(&all.counts[..], &mut count)
        } else {
            process.scatter_into(&mut count)
        }
        let (mut ours, unit) = (Parts::empty(vec![count], all.unit), unit.raw());
        // SAFETY: each buffer has the units that its counts say. Only the root's first is used.
        unsafe {
            ffi::MPI_Scatterv(
                all.address(),
                all.counts.as_ptr(),
                all.starts.as_ptr(),
                unit,
                ours.address(),
                count,
                unit,
                root,
                self.raw().0,
            )
        };
        self.open(&ours.bytes, root)
    }

    /// Sends `values[r]` to each rank `r`, and gives what each rank sent here, in order of rank.
    ///
    /// ```
    /// # use dt_mpi::{CommunicatorExt, mpi::traits::Communicator};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// let outgoing = vec![vec![world.rank()]; world.size() as usize];
    /// let incoming = world.dt().all_to_all(&outgoing)?;
    /// # Ok(()) }
    /// ```
    pub fn all_to_all<T: Unpack>(&self, values: &[T]) -> Result<Vec<T>> {
        let (mut ours, unit) = self.agree(self.seal_each(values))?;
        let mut counts = vec![0; values.len()];
        self.comm.all_to_all_into(&ours.counts[..], &mut counts[..]);
        let (mut all, unit, comm) = (Parts::empty(counts, ours.unit), unit.raw(), self.raw().0);
        let (from, to) = (ours.address(), all.address());
        // SAFETY: each buffer has the units that its counts say.
        unsafe {
            ffi::MPI_Alltoallv(
                from,
                ours.counts.as_ptr(),
                ours.starts.as_ptr(),
                unit,
                to,
                all.counts.as_ptr(),
                all.starts.as_ptr(),
                unit,
                comm,
            )
        };
        self.open_all(&all)
    }
}
