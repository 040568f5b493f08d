//! dt beside plain rsmpi calls, on two ranks that it starts itself.
//!
//! ```sh
//! cargo bench -p dt-mpi            # everything
//! cargo bench -p dt-mpi -- 'faces|file'   # the rows with such a word in their name
//! DT_BENCH_RIVALS= cargo bench -p dt-mpi   # PETSc and HDF5 too, on Open MPI
//! ```

mod collectives;
mod faces;
mod files;
mod ping_pong;
mod race;
mod rivals;
mod simulation;
mod transpose;

use std::process::Command;

const IN_RANK: &str = "DT_BENCH_RANK";

/// A struct of 57 bytes in 64.
#[derive(
    dt_core::Datatype,
    mpi::traits::Equivalence,
    bincode::Encode,
    bincode::Decode,
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
)]
#[repr(C)]
struct Particle {
    position: [f64; 3],
    velocity: [f64; 3],
    mass: f32,
    id: i32,
    kind: u8,
}

impl Particle {
    const SIZE: usize = 57;

    fn new(id: usize) -> Self {
        Self { position: [id as f64; 3], velocity: [0.5; 3], mass: 1.5, id: id as i32, kind: id as u8 }
    }

    fn pack(&self, bytes: &mut [u8; Self::SIZE]) {
        for (bytes, number) in
            bytes.as_chunks_mut().0.iter_mut().zip(self.position.iter().chain(&self.velocity))
        {
            *bytes = number.to_ne_bytes();
        }
        bytes[48..52].copy_from_slice(&self.mass.to_ne_bytes());
        bytes[52..56].copy_from_slice(&self.id.to_ne_bytes());
        bytes[56] = self.kind;
    }

    fn unpack(bytes: &[u8; Self::SIZE]) -> Self {
        let (doubles, words) = (bytes.as_chunks().0, bytes.as_chunks().0);
        Self {
            position: [0, 1, 2].map(|nth| f64::from_ne_bytes(doubles[nth])),
            velocity: [3, 4, 5].map(|nth| f64::from_ne_bytes(doubles[nth])),
            mass: f32::from_ne_bytes(words[12]),
            id: i32::from_ne_bytes(words[13]),
            kind: bytes[56],
        }
    }
}

fn main() -> dt_core::Result<()> {
    if std::env::var_os(IN_RANK).is_none() {
        let mpirun = std::env::var("DT_MPIRUN").unwrap_or("mpirun".into());
        let status = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../tools/loopback"))
            // Each of the two ranks has a core, so they need not yield.
            .args(["env", "OMPI_MCA_mpi_yield_when_idle=0", &mpirun, "-n", "2"])
            .args(std::env::args())
            .env(IN_RANK, "")
            .envs(std::env::var_os(rivals::WANTED).map(|_| (rivals::WANTED, rivals::build())))
            .status();
        assert!(status.unwrap().success());
        return Ok(());
    }
    let universe = mpi::initialize().unwrap();
    let race = race::Race::new(universe.world())?;
    race.table(&["plain MPI", "`Comm`"]);
    ping_pong::with_plain_calls(&race);
    faces::by_sends(&race)?;
    collectives::run(&race);
    collectives::of_arrays(&race);
    faces::by_a_plan(&race)?;
    simulation::run(&race);
    let folder = (race.rank == 0).then(|| tempfile::tempdir_in("/dev/shm").unwrap());
    let mut path = folder.as_ref().map(|folder| folder.path().to_owned()).unwrap_or_default();
    race.comm.broadcast(&mut path, 0)?;
    files::run(&race, &path);
    if let Some(library) = std::env::var_os(rivals::WANTED) {
        race.table(&["the rival", "`Comm`", "a plan's `update`"]);
        rivals::run(&race, library.as_ref(), &path)?;
    }
    race.table(&["plain MPI", "`redistribute`", "`Redistribution`"]);
    transpose::run(&race)?;
    race.table(&["`Comm`", "rsmpi's derive", "bincode"]);
    ping_pong::with_other_crates(&race);
    race.table(&["packed", "no copy"]);
    ping_pong::with_no_copy(&race);
    race.comm.barrier()?;
    Ok(())
}
