//! The start and the end of a program.

use crate::comm::Comm;
use crate::protocol::call::Call;
use crate::protocol::stall::{self, Awaited, WATCH, Watch, print};
use crate::sys;
use mpi::Threading;
use mpi::environment::Universe;
use mpi::traits::Communicator;
use std::error::Error;
use std::panic::Location;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// Starts MPI, runs `main` with a [`Comm`] of all ranks, and finalises MPI.
///
/// If `main` gives an error, or any thread panics, that is printed with the rank and the whole job ends. So
/// no rank is left waiting for this one. Only this thread may call MPI.
///
/// A rank that has waited in one call for `DT_STALL_SECONDS` prints where, and goes on waiting. The default is 60, and
/// 0 means never.
///
/// # Panics
///
/// If MPI has been started before.
///
/// ```no_run
/// dt_mpi::run(|comm| {
///     let ranks: Vec<i32> = comm.all_gather(&comm.rank())?;
///     println!("{ranks:?}");
///     Ok(())
/// })
/// ```
#[track_caller]
pub fn run<T>(main: impl FnOnce(&Comm) -> Result<T, Box<dyn Error>>) -> T {
    let place = Location::caller();
    let limit = stall::limit(&std::env::var_os("DT_STALL_SECONDS").unwrap_or_default().to_string_lossy());
    let universe = start(*limit.as_ref().unwrap_or(&Duration::MAX), place);
    let rank = universe.world().rank();
    // Unwinding may wait for other ranks, so the job ends before it starts.
    let usual = std::sync::Arc::new(std::panic::take_hook());
    let describe = usual.clone();
    std::panic::set_hook(Box::new(move |panic| {
        print(format!("rank {rank} has panicked"));
        describe(panic);
        sys::abort(101)
    }));
    let fail = |error: &dyn Error| -> ! {
        let causes = std::iter::successors(error.source(), |&cause| cause.source());
        print(causes.fold(format!("rank {rank} failed: {error}"), |text, cause| format!("{text}: {cause}")));
        sys::abort(1)
    };
    let limit = limit.unwrap_or_else(|why| fail(&*Box::<dyn Error>::from(why)));
    WATCH.get_or_init(|| Watch { rank, limit, place });
    let comm = Call::begin(START).and_then(|call| Comm::new_in(&call, &universe.world()));
    let comm = comm.unwrap_or_else(|error| fail(&error));
    let result = main(&comm).unwrap_or_else(|error| fail(&*error));
    drop(comm);
    drop(universe);
    std::panic::set_hook(Box::new(move |panic| usual(panic)));
    result
}

const START: &str = "the start of dt_mpi::run";

/// Starts MPI. That waits for the other processes and cannot be polled, so a thread watches the time.
fn start(limit: Duration, place: &Location<'_>) -> Universe {
    // Only the launcher can tell the rank yet.
    let rank = ["PMIX_RANK", "PMI_RANK"].into_iter().find_map(|name| std::env::var(name).ok());
    let (started, signal) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if signal.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                stall::report(rank.as_deref().unwrap_or("?"), limit, START, Awaited::Everyone, place);
            }
        });
        let universe = mpi::initialize_with_threading(Threading::Funneled);
        drop(started);
        universe.expect("MPI starts only once").0
    })
}
