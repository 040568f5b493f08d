//! Plans beside PETSc, and restart files beside HDF5, through the library that `rivals.c` is built into.
#![allow(unsafe_code)]

use crate::Particle;
use crate::race::{Race, Step};
use dt_core::Result;
use dt_mpi::{Grid, Halo};
use libloading::Library;
use std::ffi::{CString, c_char, c_void};
use std::hint::black_box;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

/// Asks for these rows. The ranks find the library's path in it.
pub const WANTED: &str = "DT_BENCH_RIVALS";

/// Builds the library, and gives its path.
pub fn build() -> &'static str {
    let library = concat!(env!("CARGO_TARGET_TMPDIR"), "/rivals.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/over_mpi/rivals.c");
    let line =
        r#"${MPICC:-mpicc} -O2 -shared -fPIC "$0" -o "$1" $(pkg-config --cflags --libs PETSc hdf5-openmpi)"#;
    assert!(Command::new("sh").args(["-c", line, source, library]).status().unwrap().success());
    library
}

type Forest = *mut c_void;
type NewForest = unsafe extern "C" fn(i32, i32, *const i32, *const i32, *const i32) -> Forest;
type ForestStep = unsafe extern "C" fn(Forest, *mut f64);
type Transfer = unsafe extern "C" fn(*const c_char, &Block, *mut c_void, i32);

#[repr(C)]
struct Block {
    dimensions: u64,
    whole: [u64; 3],
    start: [u64; 3],
    lens: [u64; 3],
    ghosts: u64,
}

struct Rivals<'a> {
    race: &'a Race,
    new_forest: NewForest,
    forwards: ForestStep,
    backwards: ForestStep,
    transfer: Transfer,
}

/// A ghost's place, its owner, and its place there.
type Link = [usize; 3];

fn cells([xs, ys, zs]: [Range<usize>; 3]) -> impl Iterator<Item = [usize; 3]> {
    xs.flat_map(move |x| {
        let zs = zs.clone();
        ys.clone().flat_map(move |y| zs.clone().map(move |z| [x, y, z]))
    })
}

impl Rivals<'_> {
    /// Each contestant's result is checked against the other's.
    fn plan(&self, name: &str, len: usize, halo: &Halo, links: &[Link]) -> Result<()> {
        let [ghosts, owners, places] =
            [0, 1, 2].map(|nth| links.iter().map(|link| link[nth] as i32).collect::<Vec<_>>());
        // SAFETY: each list has so many numbers.
        let forest = unsafe {
            (self.new_forest)(
                len as i32,
                links.len() as i32,
                ghosts.as_ptr(),
                owners.as_ptr(),
                places.as_ptr(),
            )
        };
        let start: Vec<f64> = (0..len).map(|nth| (2 * nth) as f64 + f64::from(self.race.rank)).collect();
        let mut plan = self.race.comm.plan().array(&start, halo).build()?;
        let mut second = self.race.comm.plan().array(&start, halo).build()?;
        for (direction, step) in [("forwards", self.forwards), ("summed backwards", self.backwards)] {
            // SAFETY: the array has the forest's length.
            let mut with_petsc = |array: &mut Vec<f64>| unsafe { step(forest, array.as_mut_ptr()) };
            let mut with_dt = |array: &mut Vec<f64>| match direction {
                "forwards" => plan.start(&*array).and_then(|()| plan.finish(array)).unwrap(),
                _ => plan.start_backwards(&*array).and_then(|()| plan.finish_backwards(array)).unwrap(),
            };
            let mut in_one_call = |array: &mut Vec<f64>| second.update(array).unwrap();
            let mut expected = start.clone();
            with_petsc(&mut expected);
            let steps: &mut [Step<'_, _>] = &mut [&mut with_petsc, &mut with_dt, &mut in_one_call];
            self.race.row(
                &format!("PETSc: {name}, {direction}"),
                &start,
                &expected,
                &mut steps[..if direction == "forwards" { 3 } else { 2 }],
            );
        }
        Ok(())
    }

    fn grid_plan(&self, side: usize) -> Result<()> {
        let grid = Grid::new(&self.race.comm, [2 * side, side, side]).periodic([true; 3]);
        let index = |place: [usize; 3]| place.iter().fold(0, |index, place| index * (side + 2) + place);
        let is_ghost = |place: usize| place == 0 || place == side + 1;
        let link = |place: [usize; 3]| {
            let owner = if is_ghost(place[0]) { self.race.other } else { self.race.rank };
            [index(place), owner as usize, index(place.map(|place| (place + side - 1) % side + 1))]
        };
        let faces = cells([(); 3].map(|()| 0..side + 2))
            .filter(|place| place.iter().filter(|&&it| is_ghost(it)).count() == 1);
        let halo = Halo::of_grid(&self.race.comm, &grid)?;
        self.plan(
            &format!("the faces of {side}³"),
            grid.array_len(),
            &halo,
            &faces.map(link).collect::<Vec<_>>(),
        )
    }

    fn mesh_plan(&self, ghosts: usize) -> Result<()> {
        const OWNED: usize = 100_000;
        let [ours, theirs] = [self.race.rank, self.race.other].map(|rank| rank as usize * OWNED);
        let mut places = fastrand::Rng::with_seed(1).choose_multiple(0..OWNED, ghosts);
        places.sort_unstable();
        let needed: Vec<usize> = places.iter().map(|place| theirs + place).collect();
        let halo = Halo::of_indices(&self.race.comm, &Vec::from_iter(ours..ours + OWNED), &needed)?;
        let links: Vec<Link> =
            (OWNED..).zip(places).map(|(ghost, place)| [ghost, self.race.other as usize, place]).collect();
        self.plan(&format!("a mesh with {ghosts} ghosts"), OWNED + ghosts, &halo, &links)
    }

    /// Writes or reads HDF5's file of an array that has the block.
    fn hdf5<T>(&self, folder: &Path, block: &Block, array: *const [T], writes: bool) {
        let path = CString::new(folder.join("state.h5").into_os_string().into_encoded_bytes()).unwrap();
        // SAFETY: the array has the block's type and shape, and is only written where the caller has it for writing.
        unsafe { (self.transfer)(path.as_ptr(), block, array.cast_mut().cast(), writes.into()) }
    }

    /// Both contestants read into new memory.
    fn particles(&self, folder: &Path) {
        const EACH: u64 = 500_000;
        let (comm, path, first) = (&self.race.comm, folder.join("state.dt"), self.race.rank as u64 * EACH);
        let particles: Vec<Particle> = (first..first + EACH).map(|id| Particle::new(id as usize)).collect();
        let block =
            Block { dimensions: 1, whole: [2 * EACH; 3], start: [first; 3], lens: [EACH; 3], ghosts: 0 };
        let save = &mut |(): &mut ()| comm.save(&path).list("particles", &particles).write().unwrap();
        let write = &mut |(): &mut ()| self.hdf5(folder, &block, &particles[..], true);
        save(&mut ());
        write(&mut ());
        let load = || comm.open(&path).unwrap().list::<Particle>("particles").unwrap();
        let read = || {
            let mut particles = Vec::<Particle>::with_capacity(EACH as usize);
            self.hdf5(folder, &block, particles.spare_capacity_mut() as *mut [_], false);
            // SAFETY: HDF5 has filled so many.
            unsafe { particles.set_len(EACH as usize) };
            particles
        };
        assert!(load() == particles && read() == particles);
        self.race.row("HDF5: a million particles: save", &(), &(), &mut [write, save]);
        self.race.row(
            "HDF5: a million particles: load",
            &(),
            &(),
            &mut [&mut |_| drop(black_box(read())), &mut |_| drop(black_box(load()))],
        );
    }

    /// Both contestants read into memory that they have.
    fn grid(&self, folder: &Path, ghosts: usize) {
        let (comm, path) = (&self.race.comm, folder.join("state.dt"));
        let grid = Grid::new(comm, [256; 3]).ghosts(ghosts);
        let (blank, mut heat) = (vec![0.0; grid.array_len()], vec![0.0; grid.array_len()]);
        cells(grid.block()).for_each(|cell| heat[grid.index(cell)] = cell.iter().sum::<usize>() as f64);
        let (start, lens) =
            (grid.block().map(|range| range.start as u64), grid.block().map(|range| range.len() as u64));
        let block = Block { dimensions: 3, whole: [256; 3], start, lens, ghosts: ghosts as u64 };
        let save = &mut |(): &mut ()| comm.save(&path).grid("heat", &grid, &heat).write().unwrap();
        let write = &mut |(): &mut ()| self.hdf5(folder, &block, &heat[..], true);
        save(&mut ());
        write(&mut ());
        let name = format!("HDF5: a grid of 256³ with {ghosts} ghosts");
        self.race.row(&format!("{name}: save"), &(), &(), &mut [write, save]);
        self.race.row(
            &format!("{name}: load"),
            &blank,
            &heat,
            &mut [&mut |array| self.hdf5(folder, &block, &raw mut array[..], false), &mut |array| {
                comm.open(&path).unwrap().grid("heat", &grid, array).unwrap()
            }],
        );
    }
}

pub fn run(race: &Race, library: &Path, folder: &Path) -> Result<()> {
    // SAFETY: the library is ours, it has functions of these types, and it is never closed.
    let rivals = unsafe {
        let library = Box::leak(Box::new(Library::new(library).unwrap()));
        Rivals {
            race,
            new_forest: *library.get(b"forest_new").unwrap(),
            forwards: *library.get(b"forest_forwards").unwrap(),
            backwards: *library.get(b"forest_backwards").unwrap(),
            transfer: *library.get(b"hdf5_transfer").unwrap(),
        }
    };
    [8, 32, 128].into_iter().try_for_each(|side| rivals.grid_plan(side))?;
    [1000, 20_000].into_iter().try_for_each(|ghosts| rivals.mesh_plan(ghosts))?;
    rivals.particles(folder);
    rivals.grid(folder, 1);
    rivals.grid(folder, 0);
    Ok(())
}
