//! One file of both ranks, in memory, against plain MPI-IO with the same number of ready bytes.
#![allow(unsafe_code)]

use crate::Particle;
use crate::race::Race;
use dt_mpi::Grid;
use mpi::ffi;
use mpi::traits::*;
use std::ffi::CString;
use std::hint::black_box;
use std::mem::MaybeUninit;
use std::path::Path;

const PARTICLES: usize = 500_000;
const CELLS: [usize; 3] = [192; 3];

/// Each rank's bytes follow those of the rank before.
struct Plain<'a> {
    race: &'a Race,
    path: CString,
    bytes: Vec<u8>,
}

impl<'a> Plain<'a> {
    fn new(race: &'a Race, path: &Path, len: usize) -> Self {
        let path = CString::new(path.as_os_str().as_encoded_bytes()).unwrap();
        Self { race, path, bytes: vec![race.rank as u8 + 1; len] }
    }

    fn with_file(&self, mode: u32, work: impl FnOnce(ffi::MPI_File, ffi::MPI_Offset, i32) -> i32) {
        let (len, mut file) = (self.bytes.len(), MaybeUninit::uninit());
        let (world, path) = (self.race.world.as_raw(), self.path.as_ptr());
        // SAFETY: the path ends in a NUL, and the handle is only used between its opening and its closing.
        unsafe {
            assert_eq!(
                ffi::MPI_File_open(world, path, mode as i32, ffi::RSMPI_INFO_NULL, file.as_mut_ptr()),
                0
            );
            assert_eq!(work(file.assume_init(), (self.race.rank as usize * len) as _, len as i32), 0);
            assert_eq!(ffi::MPI_File_close(file.as_mut_ptr()), 0);
        }
    }

    /// Writes a new file, as a restart file must be.
    fn write(&self) {
        if self.race.rank == 0 {
            let _ = std::fs::remove_file(self.path.to_str().unwrap());
        }
        self.race.world.barrier();
        let start = self.bytes.as_ptr().cast();
        // SAFETY: the call reads only `bytes`.
        self.with_file(ffi::MPI_MODE_CREATE | ffi::MPI_MODE_WRONLY, |file, offset, count| unsafe {
            ffi::MPI_File_write_at(file, offset, start, count, ffi::RSMPI_UINT8_T, ffi::RSMPI_STATUS_IGNORE)
        });
    }

    fn read(&self, bytes: &mut [u8]) {
        let start = bytes[..self.bytes.len()].as_mut_ptr().cast();
        // SAFETY: the call writes only that part of `bytes`.
        self.with_file(ffi::MPI_MODE_RDONLY, |file, offset, count| unsafe {
            ffi::MPI_File_read_at(file, offset, start, count, ffi::RSMPI_UINT8_T, ffi::RSMPI_STATUS_IGNORE)
        });
    }
}

/// Both contestants read into new memory.
fn particles(race: &Race, path: &Path, plain: &Path) {
    let particles: Vec<_> = (0..PARTICLES).map(|nth| Particle::new(2 * nth + race.rank as usize)).collect();
    let plain = Plain::new(race, plain, PARTICLES * Particle::SIZE);
    let save = || race.comm.save(path).list("particles", &particles).write().unwrap();
    let load = || race.comm.open(path).unwrap().list::<Particle>("particles").unwrap();
    let read = || {
        let mut bytes = vec![0; plain.bytes.len()];
        plain.read(&mut bytes);
        bytes
    };
    save();
    plain.write();
    assert!(load() == particles && read() == plain.bytes);
    race.row("file of a million particles: save", &(), &(), &mut [&mut |_| plain.write(), &mut |_| save()]);
    race.row(
        "file of a million particles: load",
        &(),
        &(),
        &mut [&mut |_| drop(black_box(read())), &mut |_| drop(black_box(load()))],
    );
}

/// Both contestants read into memory that they have.
fn grid(race: &Race, path: &Path, plain: &Path, axis: &str, ranks: [usize; 3]) {
    let grid = Grid::new(&race.comm, CELLS).ranks(ranks).unwrap().ghosts(1);
    let cells: Vec<f64> = (0..grid.array_len()).map(|nth| nth as f64).collect();
    let plain = Plain::new(race, plain, CELLS.iter().product::<usize>() * 4);
    let save = || race.comm.save(path).grid("heat", &grid, &cells).write().unwrap();
    let load = |cells: &mut [f64]| race.comm.open(path).unwrap().grid("heat", &grid, cells).unwrap();
    let (mut loaded, mut bytes) = (vec![0.0; cells.len()], vec![0; plain.bytes.len()]);
    save();
    plain.write();
    load(&mut loaded);
    let last = grid.index(grid.block().map(|range| range.end - 1));
    assert_eq!(loaded[last], cells[last]);
    let name = format!("file of a 192³ grid, cut along its {axis} axis");
    race.row(&format!("{name}: save"), &(), &(), &mut [&mut |_| plain.write(), &mut |_| save()]);
    race.row(
        &format!("{name}: load"),
        &(),
        &(),
        &mut [&mut |_| plain.read(&mut bytes), &mut |_| load(&mut loaded)],
    );
}

pub fn run(race: &Race, path: &Path) {
    let (ours, plain) = (path.join("state.dt"), path.join("plain"));
    particles(race, &ours, &plain);
    grid(race, &ours, &plain, "first", [2, 1, 1]);
    grid(race, &ours, &plain, "last", [1, 1, 2]);
}
