//! Saves the results of a small run, for the `dt` command and for Python to look at.
//!
//! ```sh
//! cargo run -p dt-python --example results -- FOLDER
//! ```

use dt_core::Datatype;
use nalgebra::{DMatrix, Matrix2x3};
use ndarray::Array3;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Datatype)]
struct Star {
    id: u32,
    mass: f64,
    pos: [f32; 3],
    is_bound: bool,
}

#[derive(Datatype)]
enum Wall {
    Open,
    Heated { kelvin: f64 },
}

#[derive(Datatype)]
struct Probe {
    name: String,
    readings: Vec<i16>,
    offset: Option<f32>,
}

#[derive(Datatype)]
struct State {
    step: u32,
    time: f64,
    title: String,
    heat: Array3<f64>,
    stars: Vec<Star>,
    probes: Vec<Probe>,
    stress: Matrix2x3<f64>,
    modes: DMatrix<i32>,
    walls: BTreeMap<String, Wall>,
    bonds: BTreeMap<(u8, u8), f32>,
    note: Option<String>,
}

fn state(step: u32) -> State {
    let star = |id: u32| Star {
        id,
        mass: f64::from(id) / 2.0,
        pos: [id as f32, 1.0, -1.0],
        is_bound: id.is_multiple_of(3),
    };
    let probe = |nth: i16| Probe {
        name: format!("probe {nth}"),
        readings: (0..nth).collect(),
        offset: (nth > 0).then_some(0.5),
    };
    State {
        step,
        time: f64::from(step) / 4.0,
        title: "größe".into(),
        heat: Array3::from_shape_fn([20, 30, 40], |(i, j, k)| {
            (10_000 * i + 100 * j + k) as f64 + f64::from(step)
        }),
        stars: (0..10_000).map(star).collect(),
        probes: (0..3).map(probe).collect(),
        stress: Matrix2x3::new(1.0, 2.0, 3.0, 4.0, 5.0, 6.0),
        modes: DMatrix::from_row_slice(3, 2, &[1, 2, 3, 4, 5, 6]),
        walls: [("left wall".into(), Wall::Heated { kelvin: 300.0 }), ("a.b".into(), Wall::Open)].into(),
        bonds: [((1, 2), 0.25)].into(),
        note: None,
    }
}

fn main() -> dt_core::Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).unwrap_or(".".into()));
    (0..3).try_for_each(|step| dt_file::save(&state(step), folder.join(format!("state-{step}.dt"))))
}
