//! The start and the end of a program.

use crate::comm::Comm;
use crate::sys;
use mpi::Threading;
use mpi::traits::Communicator;
use std::error::Error;
use std::io::Write;

/// Starts MPI, runs `main` with a [`Comm`] of all ranks, and finalises MPI.
///
/// If `main` gives an error, or any thread panics, that is printed with the rank and the whole job ends. So
/// no rank is left waiting for this one. Only this thread may call MPI.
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
pub fn run<T>(main: impl FnOnce(&Comm) -> Result<T, Box<dyn Error>>) -> T {
    let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).expect("MPI starts only once");
    let rank = universe.world().rank();
    // Unwinding may wait for other ranks, so the job ends before it starts.
    let usual = std::sync::Arc::new(std::panic::take_hook());
    let print = usual.clone();
    std::panic::set_hook(Box::new(move |panic| {
        report(format!("rank {rank} has panicked"));
        print(panic);
        sys::abort(101)
    }));
    let fail = |error: &dyn Error| -> ! {
        let causes = std::iter::successors(error.source(), |&cause| cause.source());
        report(causes.fold(format!("rank {rank} failed: {error}"), |text, cause| format!("{text}: {cause}")));
        sys::abort(1)
    };
    let comm = Comm::new(&universe.world()).unwrap_or_else(|error| fail(&error));
    let result = main(&comm).unwrap_or_else(|error| fail(&*error));
    drop(comm);
    drop(universe);
    std::panic::set_hook(Box::new(move |panic| usual(panic)));
    result
}

/// Prints in one write, so that the lines of several ranks do not mix.
fn report(line: String) {
    let _ = std::io::stderr().write_all((line + "\n").as_bytes());
}
