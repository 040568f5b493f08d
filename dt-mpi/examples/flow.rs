//! Shallow water in a channel, on a staggered grid of uneven blocks, checked against a run on one rank.
//!
//! It runs up to STEPS. Given a FILE, it starts from the state there, if any, and saves its own;
//! the number of ranks may change between runs.
//!
//! ```sh
//! cargo build --release -p dt-mpi --examples
//! mpirun -n 4 target/release/examples/flow 100 flow.dt
//! mpirun -n 3 target/release/examples/flow 250 flow.dt
//! ```

use dt_core::Result;
use dt_mpi::{Comm, Grid, Halo};
use std::ops::Range;
use std::path::Path;

/// Across the channel, which has walls, and along it, where it wraps around.
const CELLS: [usize; 2] = [48, 80];
/// A time step over the width of a cell.
const RATE: f64 = 0.2;
const NAMES: [&str; 3] = ["depth", "across", "along"];

/// The program's own decomposition: each rank but the last takes a third of what is left, along the two axes in turn.
fn block_of(rank: i32, ranks: i32) -> [Range<usize>; 2] {
    let mut block = CELLS.map(|len| 0..len);
    for taker in 0..(rank + 1).min(ranks - 1) {
        let range = &mut block[taker as usize % 2];
        let cut = range.start + range.len() / 3;
        *range = if taker == rank { range.start..cut } else { cut..range.end };
    }
    block
}

fn points(grid: &Grid<2>) -> impl Iterator<Item = [usize; 2]> + use<> {
    let [rows, columns] = grid.block();
    rows.flat_map(move |row| columns.clone().map(move |column| [row, column]))
}

/// The depth lies in the cells, and each velocity on the faces that it crosses.
struct Water {
    step: u32,
    grids: [Grid<2>; 3],
    fields: [Vec<f64>; 3],
}

impl Water {
    /// A mound of water at rest.
    fn new(comm: &Comm) -> Result<Self> {
        let cells =
            Grid::from_block(comm, CELLS, block_of(comm.rank(), comm.size()))?.periodic([false, true]);
        let grids = [[false, false], [true, false], [false, true]].map(|axes| cells.staggered(axes));
        let mut fields = grids.each_ref().map(|grid| vec![0.0; grid.array_len()]);
        for cell in points(&cells) {
            let distance = cell[0].abs_diff(20).pow(2) + cell[1].abs_diff(30).pow(2);
            fields[0][cells.index(cell)] = 1.0 + 2.0 / (20.0 + distance as f64);
        }
        Ok(Self { step: 0, grids, fields })
    }

    /// The slope of the surface speeds the water up. Nothing crosses the walls.
    fn accelerate(&mut self) {
        let [depth, velocities @ ..] = &mut self.fields;
        for (axis, (velocity, faces)) in velocities.iter_mut().zip(&self.grids[1..]).enumerate() {
            let behind = [[-1, 0], [0, -1]][axis];
            for face in points(&self.grids[0]).filter(|face| axis == 1 || face[0] > 0) {
                let slope = depth[self.grids[0].index(face)] - depth[self.grids[0].index_near(face, behind)];
                velocity[faces.index(face)] -= RATE * slope;
            }
        }
    }

    /// What flows out of a cell lowers it.
    fn drain(&mut self) {
        let [depth, velocities @ ..] = &mut self.fields;
        for cell in points(&self.grids[0]) {
            for ((velocity, faces), ahead) in velocities.iter().zip(&self.grids[1..]).zip([[1, 0], [0, 1]]) {
                let outflow = velocity[faces.index_near(cell, ahead)] - velocity[faces.index(cell)];
                depth[self.grids[0].index(cell)] -= RATE * outflow;
            }
        }
    }

    fn run_until(&mut self, comm: &Comm, steps: u32) -> Result<()> {
        let halo = |nth: usize| Halo::of_grid(comm, &self.grids[nth]);
        let [depth, across, along] = &self.fields;
        let mut depths = comm.plan().array(depth, &halo(0)?).build()?;
        let mut velocities = comm.plan().array(across, &halo(1)?).array(along, &halo(2)?).build()?;
        while self.step < steps {
            depths.update(&mut self.fields[0])?;
            self.accelerate();
            let [_, across, along] = &mut self.fields;
            velocities.update((across, along))?;
            self.drain();
            self.step += 1;
        }
        Ok(())
    }

    fn load(&mut self, comm: &Comm, path: &str) -> Result<()> {
        let file = comm.open(path)?;
        self.step = file.value("step")?;
        (0..3).try_for_each(|nth| file.grid(NAMES[nth], &self.grids[nth], &mut self.fields[nth]))
    }

    fn save(&self, comm: &Comm, path: &str) -> Result<()> {
        let file = comm.save(path).value("step", &self.step);
        (0..3).fold(file, |file, nth| file.grid(NAMES[nth], &self.grids[nth], &self.fields[nth])).write()
    }
}

fn main() {
    dt_mpi::run(simulate)
}

fn simulate(comm: &Comm) -> Result<(), Box<dyn std::error::Error>> {
    let steps: u32 = std::env::args().nth(1).map_or(Ok(100), |steps| steps.parse())?;
    let path = std::env::args().nth(2);

    let mut water = Water::new(comm)?;
    if let Some(path) = path.as_ref().filter(|path| Path::new(path).exists()) {
        water.load(comm, path)?;
    }
    let start = water.step;
    water.run_until(comm, steps)?;

    let alone = comm.split(comm.rank(), 0)?;
    let mut serial = Water::new(&alone)?;
    serial.run_until(&alone, water.step)?;
    for nth in 0..3 {
        let bits = |water: &Water, point| water.fields[nth][water.grids[nth].index(point)].to_bits();
        assert!(points(&water.grids[nth]).all(|point| bits(&water, point) == bits(&serial, point)));
    }
    comm.barrier()?;
    if comm.rank() == 0 {
        println!("steps {start} to {} on {} ranks: the same bits as on one", water.step, comm.size());
    }
    Ok(path.map_or(Ok(()), |path| water.save(comm, &path))?)
}
