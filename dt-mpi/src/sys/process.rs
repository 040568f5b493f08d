//! Whether MPI runs, and which threads may call it.

use super::{call, lock, output};
use crate::error;
use dt_core::{Error, Result};
use mpi::Threading;
use mpi::ffi::{self, MPI_Comm};
use std::cell::Cell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::atomic::{
    AtomicBool, AtomicU64,
    Ordering::{Acquire, Relaxed, Release},
};
use std::sync::{Mutex, MutexGuard};

/// Set by the first call that finds MPI running, and cleared by `MPI_Finalize`.
static IS_WATCHED: AtomicBool = AtomicBool::new(false);
static HAS_THREADS: AtomicBool = AtomicBool::new(false);
/// What `MPI_Finalize` runs, last first.
static HOOKS: Mutex<Vec<fn()>> = Mutex::new(Vec::new());

/// Whether MPI has been initialised and not yet finalised.
#[inline]
pub(crate) fn is_running() -> bool {
    IS_WATCHED.load(Acquire) || asks_running()
}

#[cold]
fn asks_running() -> bool {
    let (mut has_started, mut has_ended) = (0, 1);
    // SAFETY: both calls are allowed at any time, on any thread, and only write their flags.
    unsafe {
        ffi::MPI_Initialized(&mut has_started);
        ffi::MPI_Finalized(&mut has_ended);
    }
    has_started != 0 && has_ended == 0
}

#[cold]
pub(crate) fn ended() -> Error {
    error!(Mpi, "dt needs MPI to be initialised, and not finalised; a session alone will not do")
}

fn check_running() -> Result<()> {
    if is_running() { Ok(()) } else { Err(ended()) }
}

/// Has `MPI_Finalize` tell this crate, unless it does already.
#[cold]
fn watch() -> Result<()> {
    /// `MPI_Finalize` frees `MPI_COMM_SELF` first, while all of MPI still works.
    unsafe extern "C" fn finish(_: MPI_Comm, mut key: i32, _: *mut c_void, _: *mut c_void) -> i32 {
        std::iter::from_fn(|| lock(&HOOKS).pop()).for_each(|hook| hook());
        IS_WATCHED.store(false, Release);
        // SAFETY: only this one attribute has the key, so it is not used again.
        unsafe { ffi::MPI_Comm_free_keyval(&mut key) }
    }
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
    let _one_at_a_time = lock(&HOOKS);
    if !IS_WATCHED.load(Acquire) {
        HAS_THREADS.store(mpi::environment::threading_support() == Threading::Multiple, Relaxed);
        let null = std::ptr::null_mut();
        // SAFETY: success writes the key. `MPI_COMM_SELF` lasts as long as MPI. Neither callback follows the null
        // pointers, and `finish` only uses its key, which is set nowhere else.
        unsafe {
            let key = output(|key| call!(MPI_Comm_create_keyval(Some(never_copy), Some(finish), key, null)))?;
            call!(MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, null))?;
        }
        IS_WATCHED.store(true, Release);
    }
    Ok(())
}

/// Has `MPI_Finalize` run `hook`.
pub(crate) fn at_finalize(hook: fn()) {
    lock(&HOOKS).push(hook);
}

/// Whether other threads may be in MPI calls while this one is.
#[inline]
pub(crate) fn has_threads() -> bool {
    HAS_THREADS.load(Relaxed)
}

/// A number that only threads with an [`Entry`] change. Where they take turns, that needs no locked instruction.
#[derive(Debug, Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub(crate) const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Gives the number as it was.
    #[inline]
    pub(crate) fn add(&self, step: i64) -> u64 {
        if has_threads() {
            return self.0.fetch_add(step as u64, Relaxed);
        }
        let before = self.get();
        self.0.store(before.wrapping_add_signed(step), Relaxed);
        before
    }
}

/// When this thread may call MPI.
#[derive(Clone, Copy, PartialEq)]
enum Right {
    Unknown,
    Always,
    /// While it has the turn.
    InTurn,
    /// It has the turn now.
    Now,
}

thread_local!(static RIGHT: Cell<Right> = const { Cell::new(Right::Unknown) });

/// Shows that this thread may call MPI.
pub(crate) struct Entry {
    turn: Option<MutexGuard<'static, ()>>,
    thread: PhantomData<*const ()>,
}

/// Checks that MPI runs and that this thread may call it. At the level `Serialized`, waits for its turn.
#[inline]
pub(crate) fn enter() -> Result<Entry> {
    if RIGHT.get() == Right::Always && IS_WATCHED.load(Acquire) {
        return Ok(Entry { turn: None, thread: PhantomData });
    }
    enter_slowly()
}

#[cold]
fn enter_slowly() -> Result<Entry> {
    static TURN: Mutex<()> = Mutex::new(());
    check_running()?;
    if RIGHT.get() == Right::Unknown {
        RIGHT.set(right()?);
    }
    let turn = (RIGHT.get() == Right::InTurn).then(|| lock(&TURN));
    if turn.is_some() {
        RIGHT.set(Right::Now);
    }
    let entry = Entry { turn, thread: PhantomData };
    watch().map(|()| entry)
}

fn right() -> Result<Right> {
    // SAFETY: any thread may ask this.
    let is_main = unsafe { output(|flag| call!(MPI_Is_thread_main(flag)))? != 0 };
    match mpi::environment::threading_support() {
        Threading::Multiple => Ok(Right::Always),
        Threading::Serialized => Ok(Right::InTurn),
        _ if is_main => Ok(Right::Always),
        level => Err(error!(
            Mpi,
            "at the level {level:?}, only the thread that started MPI may call it; start it with Threading::Multiple"
        )),
    }
}

impl Drop for Entry {
    #[inline]
    fn drop(&mut self) {
        if self.turn.is_some() {
            RIGHT.set(Right::InTurn);
        }
    }
}
