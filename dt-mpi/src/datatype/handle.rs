//! Owns MPI datatypes, and frees them in time for `MPI_Finalize`.
//!
//! Invariant: a `Handle` names a live datatype for as long as MPI runs.
#![allow(unsafe_code)]

use crate::error;
use crate::sys::{self, call, lock, output};
use dt_core::Result;
use mpi::ffi::{MPI_Aint, MPI_Datatype};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, Once};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Name(MPI_Datatype);

// SAFETY: a handle is only a name; the program's threading level says who may call with it.
unsafe impl Send for Name {}
// SAFETY: sharing a name is no more than copying it.
unsafe impl Sync for Name {}

/// A datatype. One of ours is freed when dropped or when MPI ends, whichever is first.
#[derive(Debug)]
pub(crate) struct Handle {
    name: Name,
    /// `None` for one of MPI's own.
    serial: Option<u64>,
}

/// By a serial number, since MPI reuses names.
static LIVE: Mutex<BTreeMap<u64, Name>> = Mutex::new(BTreeMap::new());

fn free(mut name: Name) {
    // SAFETY: it is ours, and has just left the table. MPI keeps it for any operation or datatype that uses it.
    let _ = unsafe { call!(MPI_Type_free(&mut name.0)) };
}

/// On a thread that may not call MPI, it is left to `MPI_Finalize`.
impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(serial) = self.serial
            && let Ok(_entry) = sys::enter()
        {
            lock(&LIVE).remove(&serial).into_iter().for_each(free);
        }
    }
}

fn int(count: impl TryInto<i32>) -> Result<i32> {
    count.try_into().map_err(|_| error!(Mpi, "the layout has more parts than MPI can count"))
}

impl Handle {
    /// # Safety
    ///
    /// `make` must write a new datatype whenever it succeeds.
    unsafe fn new(make: impl FnOnce(*mut MPI_Datatype) -> Result<()>) -> Result<Self> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        static ONCE: Once = Once::new();
        ONCE.call_once(|| {
            sys::at_finalize(|| std::mem::take(&mut *lock(&LIVE)).into_values().for_each(free))
        });
        // SAFETY: `make` writes a datatype whenever it succeeds, so that is initialised.
        let name = Name(unsafe { output(make)? });
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        lock(&LIVE).insert(serial, name);
        Ok(Self { name, serial: Some(serial) })
    }

    /// # Safety
    ///
    /// It must be one of MPI's own.
    pub(crate) unsafe fn predefined(name: MPI_Datatype) -> Self {
        Self { name: Name(name), serial: None }
    }

    pub(crate) fn raw(&self) -> MPI_Datatype {
        self.name.0
    }

    pub(crate) fn hvector(count: u64, block_len: u64, stride: i64, of: &Self) -> Result<Self> {
        let (count, block_len) = (int(count)?, int(block_len)?);
        // SAFETY: by the invariant, the old datatype is alive.
        unsafe {
            Self::new(|new| {
                call!(MPI_Type_create_hvector(count, block_len, stride as MPI_Aint, of.raw(), new))
            })
        }
    }

    /// One of `of` at each displacement.
    pub(crate) fn hindexed(offsets: impl Iterator<Item = i64>, of: &Self) -> Result<Self> {
        let starts: Vec<_> = offsets.map(|start| start as MPI_Aint).collect();
        let (count, lens) = (int(starts.len())?, vec![1; starts.len()]);
        // SAFETY: both lists have `count` entries, and the old datatype is alive.
        unsafe {
            Self::new(|new| {
                call!(MPI_Type_create_hindexed(count, lens.as_ptr(), starts.as_ptr(), of.raw(), new))
            })
        }
    }

    /// One of each member, at its displacement.
    pub(crate) fn structure<'a>(members: impl Iterator<Item = (i64, &'a Self)>) -> Result<Self> {
        let (starts, types): (Vec<_>, Vec<_>) =
            members.map(|(start, member)| (start as MPI_Aint, member.raw())).unzip();
        let (count, lens) = (int(starts.len())?, vec![1; starts.len()]);
        // SAFETY: the three lists have `count` entries, and the members are alive.
        unsafe {
            Self::new(|new| {
                call!(MPI_Type_create_struct(count, lens.as_ptr(), starts.as_ptr(), types.as_ptr(), new))
            })
        }
    }

    pub(crate) fn resized(&self, lb: i64, extent: i64) -> Result<Self> {
        // SAFETY: by the invariant, the old datatype is alive.
        unsafe {
            Self::new(|new| {
                call!(MPI_Type_create_resized(self.raw(), lb as MPI_Aint, extent as MPI_Aint, new))
            })
        }
    }

    pub(crate) fn commit(self) -> Result<Self> {
        // SAFETY: the datatype is alive, and committing does not change its name.
        unsafe { call!(MPI_Type_commit(&mut self.raw())) }.map(|()| self)
    }
}
