//! MPI's own calls and a few moves of raw memory, behind an interface that is safe to use.
//!
//! Invariant: a handle is only used while MPI runs and what it names is alive. [`call`] checks the first, and a
//! [`Duplicate`] owns its communicator. The proofs here take both as given. Every way into this crate starts with
//! [`enter`], which checks the thread.
#![allow(unsafe_code)]

mod comm;
mod file;
mod guarded;
pub(crate) mod left;
mod lending;
mod message;
mod process;
mod removal;
mod scratch;
mod transfer;

pub(crate) use comm::{Duplicate, Seat, Sum};
pub(crate) use file::LockingFile;
pub(crate) use guarded::Guarded;
pub(crate) use lending::{Loans, lending};
pub(crate) use message::{Envelope, Filter, Mode, Receipt, max_tag};
pub(crate) use process::{Counter, Entry, at_finalize, ended, enter, has_threads, is_running};
pub(crate) use removal::remove_all;
pub(crate) use scratch::{Scratch, make_room};
pub(crate) use transfer::{Kept, Transfer};

use crate::error;
use dt_core::{Error, Result};
use mpi::Tag;
use mpi::ffi::{self, MPI_Datatype};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Calls an MPI function if MPI runs, and turns its return code into a `Result`.
///
/// Each call asks, since the user's code may end MPI in the middle of one of dt's.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        match $crate::sys::is_running() {
            true => $crate::sys::check(stringify!($name), mpi::ffi::$name($($argument),*)),
            false => Err($crate::sys::ended()),
        }
    };
}
pub(crate) use call;

/// A call only returns a failure if the error handler of its communicator lets it.
#[inline]
pub(crate) fn check(name: &str, code: i32) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(failure(name, code)) }
}

#[cold]
fn failure(name: &str, code: i32) -> Error {
    let (mut text, mut len) = ([0_u8; ffi::MPI_MAX_ERROR_STRING as usize], 0);
    // SAFETY: the text has the room that MPI asks for.
    unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut len) };
    error!(Mpi, "{name} has failed: {}", String::from_utf8_lossy(&text[..len as usize]))
}

/// Runs a call that writes one result.
///
/// # Safety
///
/// The call must initialise the result whenever it succeeds.
#[inline]
pub(crate) unsafe fn output<T>(call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    let mut result = MaybeUninit::uninit();
    call(result.as_mut_ptr())?;
    // SAFETY: the call has succeeded, so by the contract it has initialised the result.
    Ok(unsafe { result.assume_init() })
}

/// What a wait does between two looks, so that other work goes on.
pub(crate) type Idle<'a> = &'a mut dyn FnMut();

/// Polls until there is a result, letting other threads run now and then.
#[inline]
pub(crate) fn spin<R>(mut idle: impl FnMut(), mut poll: impl FnMut() -> Result<Option<R>>) -> Result<R> {
    loop {
        for _ in 0..256 {
            if let Some(result) = poll()? {
                return Ok(result);
            }
            idle();
        }
        std::thread::yield_now();
    }
}

/// The same, for a poll that only tells whether it is done.
#[inline]
pub(crate) fn spin_until(idle: impl FnMut(), mut poll: impl FnMut() -> Result<bool>) -> Result<()> {
    spin(idle, || poll().map(|is_done| is_done.then_some(())))
}

/// No panic leaves one of this crate's tables half changed, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
pub(crate) fn any_tag() -> Tag {
    // SAFETY: the constant is never written.
    unsafe { ffi::RSMPI_ANY_TAG }
}

/// Ends the whole job.
pub(crate) fn abort(code: i32) -> ! {
    if is_running() {
        // SAFETY: it has no buffer, and the constant is never written.
        unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, code) };
    }
    std::process::exit(code)
}

#[inline]
fn byte() -> MPI_Datatype {
    // SAFETY: the constant is never written.
    unsafe { ffi::RSMPI_UINT8_T }
}

/// The address to give MPI for a buffer. An empty `Vec<u8>` has address 1, which Open MPI takes for
/// `MPI_IN_PLACE`.
#[inline]
pub(crate) fn address<T>(start: *const T, is_empty: bool) -> *mut c_void {
    static NOTHING: u128 = 0;
    if is_empty { (&raw const NOTHING).cast_mut().cast() } else { start.cast_mut().cast() }
}

/// The address and the count of bytes that make one message.
#[inline]
fn buffer(bytes: *const [u8]) -> (*mut c_void, i32) {
    (
        address(bytes.cast::<u8>(), bytes.is_empty()),
        i32::try_from(bytes.len()).expect("a message is cut to size"),
    )
}
