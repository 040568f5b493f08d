//! Stands in for MPI's calls through its profiling interface: it counts them, notes their buffers, and makes
//! them fail. It counts allocations too.
#![allow(unsafe_code, non_snake_case)]

use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Message, MPI_Op, MPI_Request, MPI_Status};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

/// One call of this thread.
#[derive(Clone, Debug)]
pub struct Call {
    pub name: &'static str,
    /// The addresses of its buffer, given that it counts bytes.
    pub buffer: Range<usize>,
    /// The bytes there, if it sends them.
    pub sent: Option<Vec<u8>>,
}

thread_local! {
    static LOG: RefCell<Option<Vec<Call>>> = const { RefCell::new(None) };
    static FAILING: Cell<&'static [&'static str]> = const { Cell::new(&[]) };
    static HOOK: Cell<Option<(&'static str, fn())>> = const { Cell::new(None) };
}

/// The calls that `work` makes.
pub fn watch<R>(work: impl FnOnce() -> R) -> (R, Vec<Call>) {
    LOG.set(Some(Vec::new()));
    (work(), LOG.take().unwrap())
}

/// Runs `work` while these calls fail, and do nothing.
pub fn failing<R>(names: &'static [&'static str], work: impl FnOnce() -> R) -> R {
    FAILING.set(names);
    let result = work();
    FAILING.set(&[]);
    result
}

/// Has `action` run just before the next call of this name.
pub fn before_next(name: &'static str, action: fn()) {
    HOOK.set(Some((name, action)));
}

/// How many of the bytes of `items` the calls had as their buffers.
pub fn touched<T>(calls: &[Call], items: &[T]) -> usize {
    let memory = items.as_ptr().addr()..items.as_ptr().addr() + size_of_val(items);
    calls
        .iter()
        .map(|call| (call.buffer.start.max(memory.start)..call.buffer.end.min(memory.end)).len())
        .sum()
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

// SAFETY: each call is the system's.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(start, layout) }
    }
}

/// How often Rust code allocates during `work`.
pub fn allocations<R>(work: impl FnOnce() -> R) -> (R, usize) {
    let before = ALLOCATIONS.get();
    (work(), ALLOCATIONS.get() - before)
}

fn note(name: &'static str, buffer: Range<usize>) {
    if let Some((_, action)) = HOOK.get().filter(|hook| hook.0 == name) {
        HOOK.set(None);
        action();
    }
    let _ = LOG.try_with(|log| {
        if let Some(log) = &mut *log.borrow_mut() {
            // SAFETY: MPI is about to read these bytes. Only sends of bytes are watched.
            let bytes =
                || unsafe { std::slice::from_raw_parts(buffer.start as *const u8, buffer.len()) }.to_vec();
            log.push(Call { name, sent: name.ends_with("send").then(bytes), buffer });
        }
    });
}

/// What the MPI says its greatest tag is, unless this is 0.
pub static TAG_BOUND: AtomicI32 = AtomicI32::new(0);

#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Comm_get_attr(comm: MPI_Comm, key: i32, value: *mut c_void, flag: *mut i32) -> i32 {
    // SAFETY: it is the same call. The value of that attribute is the address of an `int`.
    unsafe {
        let code = ffi::PMPI_Comm_get_attr(comm, key, value, flag);
        if key == ffi::MPI_TAG_UB as i32 && TAG_BOUND.load(Relaxed) > 0 {
            *value.cast() = TAG_BOUND.as_ptr();
        }
        code
    }
}

macro_rules! spy {
    ($($name:ident => $real:ident($($argument:ident: $type:ty),*) $(on $start:ident, $count:ident)?;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> i32 {
            let buffer = [$($start.expose_provenance()..$start.addr() + $count as usize,)? 0..0].into_iter().next().unwrap();
            note(stringify!($name), buffer);
            if FAILING.get().contains(&stringify!($name)) {
                return ffi::MPI_ERR_OTHER as i32;
            }
            // SAFETY: it is the same call.
            unsafe { ffi::$real($($argument),*) }
        }
    )*};
}

spy! {
    MPI_Isend => PMPI_Isend(a: *const c_void, n: i32, t: MPI_Datatype, to: i32, tag: i32, c: MPI_Comm, r: *mut MPI_Request) on a, n;
    MPI_Issend => PMPI_Issend(a: *const c_void, n: i32, t: MPI_Datatype, to: i32, tag: i32, c: MPI_Comm, r: *mut MPI_Request) on a, n;
    MPI_Irecv => PMPI_Irecv(a: *mut c_void, n: i32, t: MPI_Datatype, from: i32, tag: i32, c: MPI_Comm, r: *mut MPI_Request) on a, n;
    MPI_Imrecv => PMPI_Imrecv(a: *mut c_void, n: i32, t: MPI_Datatype, m: *mut MPI_Message, r: *mut MPI_Request) on a, n;
    MPI_Bcast => PMPI_Bcast(a: *mut c_void, n: i32, t: MPI_Datatype, root: i32, c: MPI_Comm) on a, n;
    MPI_Iallreduce => PMPI_Iallreduce(a: *const c_void, b: *mut c_void, n: i32, t: MPI_Datatype, o: MPI_Op, c: MPI_Comm, r: *mut MPI_Request);
    MPI_Iprobe => PMPI_Iprobe(from: i32, tag: i32, c: MPI_Comm, f: *mut i32, s: *mut MPI_Status);
    MPI_Improbe => PMPI_Improbe(from: i32, tag: i32, c: MPI_Comm, f: *mut i32, m: *mut MPI_Message, s: *mut MPI_Status);
    MPI_Test => PMPI_Test(r: *mut MPI_Request, f: *mut i32, s: *mut MPI_Status);
    MPI_Comm_dup => PMPI_Comm_dup(c: MPI_Comm, new: *mut MPI_Comm);
}
