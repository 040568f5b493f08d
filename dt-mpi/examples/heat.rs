//! The 2-D heat equation on strips of columns, with halo exchange, checked against a serial run.
//!
//! It runs up to STEPS. Given a FILE, it starts from the state there, if any, and saves its own;
//! the number of ranks may change between runs.
//!
//! ```sh
//! cargo build --release -p dt-mpi --examples
//! mpirun -n 4 target/release/examples/heat 100 heat.dt
//! mpirun -n 3 target/release/examples/heat 250 heat.dt
//! ```

use dt_core::{Datatype, Layout, Order};
use dt_mpi::{Comm, Halo, NOBODY};
use std::path::Path;

const ROWS: usize = 64;
const COLUMNS: usize = 96;

/// The whole plate, whose edge cells keep their temperatures.
#[derive(Datatype, PartialEq)]
struct Plate {
    step: u32,
    #[datatype(len = ROWS * COLUMNS)]
    cells: Vec<f64>,
}

impl Plate {
    fn new() -> Self {
        Self {
            step: 0,
            cells: (0..ROWS * COLUMNS)
                .map(|cell| if cell < COLUMNS || cell % 37 == 0 { 100.0 } else { 0.0 })
                .collect(),
        }
    }
}

/// One step on all but the edges of a grid that is `width` wide.
fn diffuse(cells: &mut [f64], width: usize) {
    let old = cells.to_vec();
    for cell in (width..cells.len() - width).filter(|cell| (1..width - 1).contains(&(cell % width))) {
        cells[cell] = (old[cell - 1] + old[cell + 1] + old[cell - width] + old[cell + width]) / 4.0;
    }
}

/// `count` columns from `first` on, in a grid that is `width` wide.
fn columns(first: usize, count: usize, width: usize) -> dt_core::Result<Layout> {
    Layout::subarray(&[ROWS, width], &[ROWS, count], &[0, first], Order::C, &Layout::of::<f64>()?)
}

fn main() {
    dt_mpi::run(simulate)
}

fn simulate(comm: &Comm) -> Result<(), Box<dyn std::error::Error>> {
    let steps: u32 = std::env::args().nth(1).map_or(Ok(100), |steps| steps.parse())?;
    let file = std::env::args().nth(2);
    let (rank, ranks) = (comm.rank(), comm.size());

    let mut plate = match &file {
        Some(file) if Path::new(file).exists() => dt_file::open(file)?.read()?,
        _ => Plate::new(),
    };
    // A rank's first column, which is a ghost or an edge, and its width with the one at its other end.
    let strip = |rank: i32| {
        let [first, last] = [rank, rank + 1].map(|rank| (COLUMNS - 2) * rank as usize / ranks as usize);
        (first, last - first + 2)
    };
    let (first, width) = strip(rank);
    let mut ours = vec![0.0_f64; ROWS * width];
    dt_core::copy(columns(first, width, COLUMNS)?.view(&plate.cells, 1)?, dt_core::items_mut(&mut ours))?;

    let [left, right] =
        [rank - 1, rank + 1].map(|other| if (0..ranks).contains(&other) { other } else { NOBODY });
    let column = |at| columns(at, 1, width);
    let halo = Halo::new()
        .send(left, &column(1)?)
        .receive(left, &column(0)?)
        .send(right, &column(width - 2)?)
        .receive(right, &column(width - 1)?);
    let mut plan = comm.plan().array(&ours, &halo).build()?;
    for _ in plate.step..steps {
        diffuse(&mut ours, width);
        plan.start(&ours)?;
        plan.finish(&mut ours)?;
    }

    let Some(strips) = comm.gather::<Vec<f64>>(&ours, 0)? else { return Ok(()) };
    for ((first, width), cells) in (0..ranks).map(strip).zip(&strips) {
        dt_core::copy(dt_core::items(cells), columns(first, width, COLUMNS)?.view_mut(&mut plate.cells, 1)?)?;
    }
    let (start, mut serial) = (plate.step, Plate::new());
    plate.step = start.max(steps);
    (0..plate.step).for_each(|_| diffuse(&mut serial.cells, COLUMNS));
    assert!(plate.cells == serial.cells);
    println!("steps {start} to {} on {ranks} ranks: identical to a serial run", plate.step);
    Ok(file.map_or(Ok(()), |file| dt_file::save(&plate, file))?)
}
