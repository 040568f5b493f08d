//! Each test starts real ranks, which run that same test.
//!
//! `DT_MPIRUN` names the launcher, which must be that of the MPI this was built with.

mod c_structs;
mod collectives;
mod containers;
mod datatypes;
mod large;
mod pieces;
mod point_to_point;

use dt_core::{Datatype, Result};
use mpi::topology::SimpleCommunicator;
use std::process::Command;

const IN_RANK: &str = "DT_TEST_RANK";

/// Starts `count` ranks of the current test, and then `others`, and checks how they end.
fn launch(count: u32, others: &[&str]) {
    let (test, mpirun) = (
        std::thread::current().name().unwrap().to_owned(),
        std::env::var("DT_MPIRUN").unwrap_or("mpirun".into()),
    );
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../tools/loopback"))
        .args(["timeout", "-k", "5", "120", &mpirun, "-n", &count.to_string()])
        .arg(std::env::current_exe().unwrap())
        .args([&test, "--exact", "--nocapture", "--include-ignored"])
        .args(others)
        .env(IN_RANK, "1")
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    let finished = text.matches("this rank has finished").count() == count as usize;
    // MPICH reports the datatypes that were not freed.
    assert!(
        output.status.success() && finished && !text.contains("leaked handle"),
        "{}\n{}",
        output.status,
        text.replace("test result", "rank")
    );
}

fn run_rank(body: impl FnOnce(&SimpleCommunicator) -> Result<()>) {
    // Unwinding would finalise MPI, which waits for the other ranks.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::exit(1);
    }));
    let test = std::thread::current().name().unwrap().to_owned();
    let is_first = ["OMPI_COMM_WORLD_RANK", "PMI_RANK"]
        .iter()
        .any(|name| std::env::var(name).is_ok_and(|rank| rank == "0"));
    let has_threads = test.contains("concurrent") && !(is_first && test.contains("concurrent_receivers"));
    let level = if has_threads { mpi::Threading::Multiple } else { mpi::Threading::Single };
    let (universe, _) = mpi::initialize_with_threading(level).unwrap();
    body(&universe.world()).unwrap();
    drop(universe);
    println!("this rank has finished");
}

fn is_rank() -> bool {
    std::env::var_os(IN_RANK).is_some()
}

fn on_ranks(count: u32, body: impl FnOnce(&SimpleCommunicator) -> Result<()>) {
    if is_rank() { run_rank(body) } else { launch(count, &[]) }
}

fn failure<T>(outcome: Result<T>) -> String {
    outcome.err().expect("an error").to_string()
}

#[derive(Datatype, Clone, Debug, Default, PartialEq)]
struct Tile {
    n: u32,
    #[datatype(len = n)]
    red: Vec<f32>,
    name: String,
    flags: Vec<bool>,
    rows: Vec<Box<[u16]>>,
    #[datatype(skip)]
    cache: u8,
}

/// A tile that differs with `seed`, and whose buffers grow with `n`.
fn tile(seed: i32, n: u32) -> Tile {
    Tile {
        n,
        red: (0..n).map(|index| index as f32 + seed as f32 / 8.0).collect(),
        name: format!("é{seed}").repeat(n as usize / 8),
        flags: (0..n % 7).map(|index| index % 2 == 0).collect(),
        rows: [n, 0, 3].map(|len| (0..len).map(|index| index as u16 ^ seed as u16).collect()).into(),
        cache: 0,
    }
}
