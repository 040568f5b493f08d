//! The MPI calls that move bytes. An error in one ends the job, as it does in rsmpi.
#![allow(unsafe_code)]

use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Message, MPI_Request, MPI_Status};
use mpi::traits::AsRaw;
use mpi::{Rank, Tag, Threading};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::LazyLock;

/// Runs an MPI call that writes one result.
///
/// # Safety
///
/// The call must be sound, and must initialise the result.
pub(crate) unsafe fn output<T>(call: impl FnOnce(*mut T) -> i32) -> T {
    let mut result = MaybeUninit::uninit();
    call(result.as_mut_ptr());
    // SAFETY: the caller's promise.
    unsafe { result.assume_init() }
}

/// Polls until there is a result, letting other threads run now and then.
pub(crate) fn spin<R>(mut poll: impl FnMut() -> Option<R>) -> R {
    loop {
        if let Some(result) = (0..256).find_map(|_| poll()) {
            return result;
        }
        std::thread::yield_now();
    }
}

/// Whether MPI has been initialised and not yet finalised.
pub(crate) fn is_running() -> bool {
    // SAFETY: both calls are allowed at any time.
    unsafe { output(|flag| ffi::MPI_Initialized(flag)) != 0 && output(|flag| ffi::MPI_Finalized(flag)) == 0 }
}

/// Whether other threads may be in MPI calls while this one is.
pub(crate) fn has_threads() -> bool {
    static LEVEL: LazyLock<Threading> = LazyLock::new(mpi::environment::threading_support);
    *LEVEL == Threading::Multiple
}

/// The greatest tag that this MPI allows.
pub(crate) fn max_tag() -> Tag {
    // SAFETY: the world always has this attribute, whose value is the address of an `int`.
    static MAX: LazyLock<Tag> = LazyLock::new(|| unsafe {
        let world = ffi::RSMPI_COMM_WORLD;
        *output(|bound: *mut *const Tag| {
            ffi::MPI_Comm_get_attr(world, ffi::MPI_TAG_UB as i32, bound.cast(), &mut 0)
        })
    });
    *MAX
}

/// Sends bytes that an `int` can count, and waits until they have left.
pub(crate) fn send(bytes: &[u8], to: Rank, tag: Tag, comm: Comm) {
    // SAFETY: no more than the slice is read.
    unsafe {
        ffi::MPI_Send(address(bytes.as_ptr(), bytes.is_empty()), bytes.len() as i32, byte(), to, tag, comm.0)
    };
}

pub(crate) fn byte() -> MPI_Datatype {
    <u8 as mpi::traits::Equivalence>::equivalent_datatype().as_raw()
}

/// A buffer argument: an address, a count and a datatype.
#[derive(Clone, Copy)]
pub(crate) struct Span(pub(crate) *mut c_void, pub(crate) i32, pub(crate) MPI_Datatype);

/// The address to give MPI for a buffer. An empty `Vec<u8>` has address 1, which Open MPI takes for
/// `MPI_IN_PLACE`.
pub(crate) fn address<T>(start: *const T, is_empty: bool) -> *mut c_void {
    static NOTHING: u128 = 0;
    if is_empty { (&raw const NOTHING).cast_mut().cast() } else { start.cast_mut().cast() }
}

/// A communicator's handle. Whoever makes one keeps the communicator alive while it is used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Comm(pub(crate) MPI_Comm);

// SAFETY: a handle is only a name; the program's threading level says who may call with it.
unsafe impl Send for Comm {}

/// Which messages a receive takes. `None` is any.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Filter {
    pub(crate) comm: Comm,
    pub(crate) source: Option<Rank>,
    pub(crate) tag: Option<Tag>,
}

/// A message that has been taken out of MPI's matching, and must be received.
pub(crate) struct Matched {
    message: MPI_Message,
    pub(crate) len: usize,
    /// Its own source and tag.
    pub(crate) from: Filter,
}

impl Filter {
    pub(crate) fn accepts(&self, message: &Self) -> bool {
        let fits = |wanted: Option<i32>, found| wanted.is_none() || wanted == found;
        self.comm == message.comm && fits(self.source, message.source) && fits(self.tag, message.tag)
    }

    /// Runs a probe, and gives the status of what it finds.
    fn look(
        &self,
        probe: impl FnOnce(Rank, Tag, MPI_Comm, &mut i32, &mut MPI_Status),
    ) -> Option<(Self, MPI_Status)> {
        // SAFETY: the constants are never written, and a status is made of integers.
        let (source, tag, mut status) =
            unsafe { (ffi::RSMPI_ANY_SOURCE, ffi::RSMPI_ANY_TAG, std::mem::zeroed()) };
        let mut found = 0;
        probe(self.source.unwrap_or(source), self.tag.unwrap_or(tag), self.comm.0, &mut found, &mut status);
        (found != 0)
            .then_some((Self { source: Some(status.MPI_SOURCE), tag: Some(status.MPI_TAG), ..*self }, status))
    }

    /// The source and tag of the first message that it accepts, if one has come.
    pub(crate) fn peek(&self) -> Option<Self> {
        self.look(|source, tag, comm, found, status| {
            // SAFETY: the communicator is alive, and the results are writable.
            _ = unsafe { ffi::MPI_Iprobe(source, tag, comm, found, status) }
        })
        .map(|found| found.0)
    }

    /// Takes the first message that it accepts, if one has come.
    pub(crate) fn take(&self) -> Option<Matched> {
        // SAFETY: as above, and the status is that of a message.
        unsafe {
            let mut message = ffi::RSMPI_MESSAGE_NULL;
            let (from, status) = self.look(|source, tag, comm, found, status| {
                _ = ffi::MPI_Improbe(source, tag, comm, found, &mut message, status)
            })?;
            let len = match output(|count| ffi::MPI_Get_count(&status, byte(), count)) {
                len @ 0.. => len as usize,
                _ => output(|count| ffi::MPI_Get_elements_x(&status, byte(), count)) as usize,
            };
            Some(Matched { message, len, from })
        }
    }
}

impl Matched {
    /// # Safety
    ///
    /// The span must be `len` writable bytes, for which any values are valid.
    pub(crate) unsafe fn receive(mut self, Span(address, count, datatype): Span) {
        // SAFETY: the caller's promise, and the message is received only here.
        unsafe { ffi::MPI_Mrecv(address, count, datatype, &mut self.message, ffi::RSMPI_STATUS_IGNORE) };
    }
}

/// An operation that has been started.
#[derive(Debug)]
pub(crate) struct Request(pub(crate) MPI_Request);

impl Request {
    /// # Safety
    ///
    /// The span must stay readable and unchanged until the request is complete.
    pub(crate) unsafe fn send(Span(address, count, datatype): Span, to: Rank, tag: Tag, comm: Comm) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { output(|request| ffi::MPI_Isend(address, count, datatype, to, tag, comm.0, request)) })
    }

    pub(crate) fn is_complete(&mut self) -> bool {
        // SAFETY: the request is ours, and becomes the null one when it completes.
        unsafe { output(|flag| ffi::MPI_Test(&mut self.0, flag, ffi::RSMPI_STATUS_IGNORE)) != 0 }
    }
}

/// Makes a key whose attribute calls `on_free` when its communicator is freed.
pub(crate) fn attribute_key(
    on_free: unsafe extern "C" fn(MPI_Comm, i32, *mut c_void, *mut c_void) -> i32,
) -> i32 {
    /// Open MPI refuses a null callback.
    unsafe extern "C" fn never_copy(
        _: MPI_Comm,
        _: i32,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        copy: *mut i32,
    ) -> i32 {
        // SAFETY: MPI passes the address of its flag.
        unsafe { *copy = 0 };
        0
    }
    // SAFETY: both callbacks have MPI's signatures.
    unsafe {
        output(|key| ffi::MPI_Comm_create_keyval(Some(never_copy), Some(on_free), key, std::ptr::null_mut()))
    }
}

impl Comm {
    /// Gives the communicator the attribute of `key`, unless it has it.
    pub(crate) fn watch(self, key: i32) {
        let mut value = std::ptr::null_mut::<c_void>();
        // SAFETY: the communicator is alive, and the value is a pointer that nothing follows.
        unsafe {
            if output(|found| ffi::MPI_Comm_get_attr(self.0, key, (&raw mut value).cast(), found)) == 0 {
                ffi::MPI_Comm_set_attr(self.0, key, value);
            }
        }
    }
}
