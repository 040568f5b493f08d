//! Owns MPI datatypes: builds them, caches them, and frees them in time for `MPI_Finalize`.
#![allow(unsafe_code)]

use crate::sys::{self, Comm, Span, output};
use dt_core::Layout;
use mpi::ffi::{self, MPI_Aint, MPI_Comm, MPI_Datatype};
use std::any::TypeId;
use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

/// How many datatypes are kept after their last use.
const CACHED: usize = 64;
/// Counts are `int`s, so more than this many of anything is built in groups.
pub(crate) const GROUP: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Name(MPI_Datatype);

// SAFETY: a handle is only a name; the program's threading level says who may call with it.
unsafe impl Send for Name {}
// SAFETY: as above.
unsafe impl Sync for Name {}

/// A datatype of ours. It is freed when dropped or when MPI ends, whichever is first.
#[derive(Debug)]
pub(crate) struct Handle(Name, u64);

#[derive(PartialEq)]
pub(crate) enum Key {
    Type(TypeId),
    /// The address of a layout, which the cache keeps alive.
    Layout(usize),
    Blocks(Vec<(usize, usize)>),
}

type Entry = (Key, Option<Layout>, Arc<Handle>);

/// By a serial number, since MPI reuses names.
static LIVE: Mutex<BTreeMap<u64, Name>> = Mutex::new(BTreeMap::new());
/// Zero is that of a datatype that is not ours.
static SERIAL: AtomicU64 = AtomicU64::new(1);
/// The most recently used is first.
static CACHE: Mutex<VecDeque<Entry>> = Mutex::new(VecDeque::new());

/// No panic leaves one of this crate's tables half changed, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `MPI_Finalize` frees `MPI_COMM_SELF` first, while all of MPI still works.
unsafe extern "C" fn free_all(_: MPI_Comm, mut key: i32, _: *mut c_void, _: *mut c_void) -> i32 {
    lock(&CACHE).clear();
    // SAFETY: each datatype is ours, and leaves the list, so is never freed again. Nor is the key.
    unsafe {
        std::mem::take(&mut *lock(&LIVE))
            .into_values()
            .for_each(|mut name| _ = ffi::MPI_Type_free(&mut name.0));
        ffi::MPI_Comm_free_keyval(&mut key)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(mut name) = lock(&LIVE).remove(&self.1) {
            // SAFETY: it is still live. MPI keeps it for any operation or datatype that uses it.
            unsafe { ffi::MPI_Type_free(&mut name.0) };
        }
    }
}

/// Each constructor takes datatypes that are alive, and lists of one length that fits an `int`.
impl Handle {
    /// # Safety
    ///
    /// `make` must be a sound call that gives a new datatype.
    unsafe fn new(make: impl FnOnce(*mut MPI_Datatype) -> i32) -> Self {
        static WATCH: Once = Once::new();
        // SAFETY: the constant is never written.
        WATCH.call_once(|| Comm(unsafe { ffi::RSMPI_COMM_SELF }).watch(sys::attribute_key(free_all)));
        // SAFETY: the caller's promise.
        let name = Name(unsafe { output(make) });
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        lock(&LIVE).insert(serial, name);
        Self(name, serial)
    }

    /// One of MPI's own, which is never freed.
    pub(crate) fn predefined(name: MPI_Datatype) -> Self {
        Self(Name(name), 0)
    }

    pub(crate) fn raw(&self) -> MPI_Datatype {
        self.0.0
    }

    pub(crate) fn hvector(count: u64, block_len: u64, stride: i64, of: MPI_Datatype) -> Self {
        // SAFETY: see the impl.
        unsafe {
            Self::new(|new| {
                ffi::MPI_Type_create_hvector(count as i32, block_len as i32, stride as MPI_Aint, of, new)
            })
        }
    }

    /// Blocks, each as a length and a displacement.
    pub(crate) fn hindexed(blocks: impl Iterator<Item = (u64, i64)>, of: MPI_Datatype) -> Self {
        let (lens, starts): (Vec<_>, Vec<_>) =
            blocks.map(|(len, start)| (len as i32, start as MPI_Aint)).unzip();
        // SAFETY: see the impl.
        unsafe {
            Self::new(|new| {
                ffi::MPI_Type_create_hindexed(lens.len() as i32, lens.as_ptr(), starts.as_ptr(), of, new)
            })
        }
    }

    /// One of each member, at its displacement.
    pub(crate) fn structure(members: &[(i64, Self)]) -> Self {
        let (starts, types): (Vec<_>, Vec<_>) =
            members.iter().map(|(start, member)| (*start as MPI_Aint, member.raw())).unzip();
        let lens = vec![1; members.len()];
        // SAFETY: see the impl.
        unsafe {
            Self::new(|new| {
                ffi::MPI_Type_create_struct(
                    lens.len() as i32,
                    lens.as_ptr(),
                    starts.as_ptr(),
                    types.as_ptr(),
                    new,
                )
            })
        }
    }

    pub(crate) fn resized(&self, lb: i64, extent: i64) -> Self {
        // SAFETY: see the impl.
        unsafe {
            Self::new(|new| ffi::MPI_Type_create_resized(self.raw(), lb as MPI_Aint, extent as MPI_Aint, new))
        }
    }

    pub(crate) fn commit(self) -> Self {
        // SAFETY: the datatype is ours, and committing does not change its name.
        unsafe { ffi::MPI_Type_commit(&mut self.raw()) };
        self
    }
}

/// The committed datatype of `key`, and its layout, from the cache or from `make`.
pub(crate) fn cached<E>(
    key: Key,
    make: impl FnOnce() -> Result<(Option<Layout>, Handle), E>,
) -> Result<(Option<Layout>, Arc<Handle>), E> {
    let mut cache = lock(&CACHE);
    let entry = match cache.iter().position(|entry| entry.0 == key).and_then(|index| cache.remove(index)) {
        Some(entry) => entry,
        None => make().map(|(layout, handle)| (key, layout, Arc::new(handle)))?,
    };
    let found = (entry.1.clone(), entry.2.clone());
    cache.truncate(CACHED - 1);
    cache.push_front(entry);
    Ok(found)
}

/// Blocks of bytes, each an address and a length, as one buffer argument. It is valid while the
/// handle beside it lives.
pub(crate) fn span(blocks: &[(*const u8, usize)]) -> (Span, Option<Arc<Handle>>) {
    if let [(start, len)] = *blocks
        && len as u64 <= GROUP
    {
        return (Span(sys::address(start, len == 0), len as i32, sys::byte()), None);
    }
    let key = Key::Blocks(blocks.iter().map(|&(start, len)| (start.expose_provenance(), len)).collect());
    let pieces = blocks.iter().flat_map(|&(start, len)| {
        // SAFETY: it only converts the address.
        let start = unsafe { output(|address| ffi::MPI_Get_address(start.cast(), address)) } as i64;
        (0..len as u64).step_by(GROUP as usize).map(move |at| (GROUP.min(len as u64 - at), start + at as i64))
    });
    let Ok((_, handle)) = cached::<std::convert::Infallible>(key, || {
        Ok((None, Handle::hindexed(pieces, sys::byte()).commit()))
    });
    // The addresses are absolute, so the buffer is `MPI_BOTTOM`, which is null.
    (Span(std::ptr::null_mut(), 1, handle.raw()), Some(handle))
}
