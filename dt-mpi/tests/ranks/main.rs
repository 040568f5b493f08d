//! Each test starts real ranks, which run that same test.
//!
//! `DT_MPIRUN` names the launcher, which must be that of the MPI this was built with.

mod collective;
mod comm;
mod datatype;
mod protocol;
mod simulation;
mod spy;

use dt_core::{Datatype, Result};
use mpi::Threading;
use mpi::topology::SimpleCommunicator;
use std::process::{Command, ExitStatus};

/// Set in each rank, to a folder that they share.
const IN_RANK: &str = "DT_TEST_RANK";

/// Starts `count` ranks of the current test, and then `others`. It tells how they end, and what they print.
fn start(count: u32, others: &[&str]) -> (ExitStatus, String) {
    start_in(tempfile::tempdir().unwrap().path(), count, others)
}

fn start_in(folder: &std::path::Path, count: u32, others: &[&str]) -> (ExitStatus, String) {
    let test = std::thread::current().name().unwrap().to_owned();
    let mpirun = std::env::var("DT_MPIRUN").unwrap_or("mpirun".into());
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../tools/loopback"))
        .args(["timeout", "-k", "5", "120", &mpirun, "-n", &count.to_string()])
        .arg(std::env::current_exe().unwrap())
        .args([&test, "--exact", "--nocapture", "--include-ignored"])
        .args(others)
        .env(IN_RANK, folder)
        .env("DT_STALL_SECONDS", "0.5")
        .output()
        .unwrap();
    (
        output.status,
        (String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr)).into(),
    )
}

/// The same, and checks that they end well.
fn launch(count: u32, others: &[&str]) {
    let (status, text) = start(count, others);
    let finished = text.matches("this rank has finished").count() == count as usize;
    // MPICH reports the datatypes that were not freed.
    assert!(
        status.success() && finished && !text.contains("leaked handle"),
        "{}\n{}",
        status,
        text.replace("test result", "rank")
    );
}

fn run_rank(level: Threading, body: impl FnOnce(&SimpleCommunicator) -> Result<()>) {
    // Unwinding would finalise MPI, which waits for the other ranks.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::exit(1);
    }));
    let (universe, _) = mpi::initialize_with_threading(level).unwrap();
    body(&universe.world()).unwrap();
    drop(universe);
    println!("this rank has finished");
}

fn is_rank() -> bool {
    std::env::var_os(IN_RANK).is_some()
}

fn on_ranks(count: u32, body: impl FnOnce(&SimpleCommunicator) -> Result<()>) {
    on_ranks_with(Threading::Single, count, body);
}

fn on_ranks_with(level: Threading, count: u32, body: impl FnOnce(&SimpleCommunicator) -> Result<()>) {
    if is_rank() { run_rank(level, body) } else { launch(count, &[]) }
}

/// Runs `body` on a `Comm` of the first rank, of the first two, and so on up to `most`.
fn on_each_size(most: u32, body: impl Fn(&dt_mpi::Comm) -> Result<()>) {
    use mpi::topology::{Color, Communicator};
    on_ranks(most, |world| {
        (1..=world.size()).try_for_each(|size| {
            let color = if world.rank() < size { Color::with_value(0) } else { Color::undefined() };
            world.split_by_color(color).map_or(Ok(()), |first| body(&dt_mpi::Comm::new(&first)?))
        })
    });
}

/// The same numbers on every rank.
fn shared_rng(comm: &dt_mpi::Comm) -> fastrand::Rng {
    fastrand::Rng::with_seed(seed() + 1000 * comm.size() as u64)
}

fn seed() -> u64 {
    std::env::var("DT_TEST_SEED").map_or(1, |seed| seed.parse().unwrap())
}

/// The result of `work`, unless it panics. That prints nothing, and does not end the rank.
fn unless_it_panics<R>(work: impl FnOnce() -> R) -> Option<R> {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| ()));
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    std::panic::set_hook(hook);
    outcome.ok()
}

/// It cannot be packed from 256 on.
#[derive(Datatype, Clone, Copy, Debug, PartialEq)]
struct Narrow(#[datatype(wire = u8)] u32);

/// A path in the folder that the ranks share.
fn shared(name: &str) -> std::path::PathBuf {
    std::path::Path::new(&std::env::var_os(IN_RANK).unwrap()).join(name)
}

/// Tells another rank something with no MPI call.
fn signal(name: &str) {
    std::fs::write(shared(name), "").unwrap();
}

/// Waits for that, with no MPI call.
fn await_signal(name: &str) {
    while std::fs::remove_file(shared(name)).is_err() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

/// The most bytes that this process has had in memory.
fn peak_memory() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    kib.unwrap().parse::<u64>().unwrap() << 10
}

/// A value that packs to about `size` bytes, and travels with no copy, in pieces, or packed whole.
#[derive(Datatype, Clone, Debug, Default, PartialEq)]
struct Cargo {
    seed: u32,
    dense: Vec<u8>,
    padded: Vec<(u8, u16)>,
    text: String,
    rows: Vec<Vec<u16>>,
}

impl Cargo {
    const KINDS: u32 = 5;

    /// The kind is that of the seed.
    fn new(seed: u32, size: usize) -> Self {
        let mut cargo = Self { seed, ..Self::default() };
        let bytes = |len: usize| {
            let mut bytes =
                (0..251).map(|index| (index + seed) as u8).collect::<Vec<_>>().repeat(len / 251 + 1);
            bytes.truncate(len);
            bytes
        };
        let padded = |len: usize| (0..len / 3).map(|index| (seed as u8, index as u16)).collect();
        match seed % Self::KINDS {
            0 => cargo.dense = bytes(size),
            1 => cargo.padded = padded(size),
            2 => cargo.text = "aé".repeat(size / 3),
            3 => cargo.rows = (0..4).map(|row| vec![seed as u16 ^ row; size / 8]).collect(),
            _ => (cargo.dense, cargo.padded) = (bytes(size - size / 4), padded(size / 4)),
        }
        cargo
    }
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
