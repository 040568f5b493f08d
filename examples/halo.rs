//! Fills the six ghost faces of a periodic 3-D grid from the opposite faces of its interior.
//!
//! `cargo run --release --example halo`

use dt_core::{Layout, Order};

/// The interior's size. One layer of ghost cells lies around it.
const INNER: [usize; 3] = [30, 40, 50];
const SIZES: [usize; 3] = [INNER[0] + 2, INNER[1] + 2, INNER[2] + 2];

/// The cells of one layer across `axis`. It is whole in the other axes, so corners follow too.
fn face(axis: usize, layer: usize) -> dt_core::Result<Layout> {
    let (mut subsizes, mut starts) = (SIZES, [0; 3]);
    (subsizes[axis], starts[axis]) = (1, layer);
    Layout::subarray(&SIZES, &subsizes, &starts, Order::C, &Layout::of::<f64>()?)
}

fn coordinates(cell: usize) -> [usize; 3] {
    [cell / SIZES[2] / SIZES[1], cell / SIZES[2] % SIZES[1], cell % SIZES[2]]
}

/// What a cell should hold, ghost or not.
fn periodic(cell: usize) -> f64 {
    (0..3).fold(0.0, |value, axis| {
        100.0 * value + ((coordinates(cell)[axis] + INNER[axis] - 1) % INNER[axis]) as f64
    })
}

fn main() -> dt_core::Result<()> {
    let is_inner = |cell| (0..3).all(|axis| (1..=INNER[axis]).contains(&coordinates(cell)[axis]));
    let mut grid: Vec<f64> = (0..SIZES.iter().product())
        .map(|cell| if is_inner(cell) { periodic(cell) } else { f64::NAN })
        .collect();

    for (axis, last) in INNER.into_iter().enumerate() {
        for (from, to) in [(last, 0), (1, last + 1)] {
            let (source, target) = (face(axis, from)?, face(axis, to)?);
            println!(
                "axis {axis}, layer {from:2} to {to:2}: {:5} bytes, spread over {:6}",
                source.size(),
                source.true_extent()
            );
            // Between processes, `pack` the first view and `unpack_into` the second.
            let (source, target) = Layout::view_pair(&mut grid, &source, &target)?;
            dt_core::copy(source, target)?;
        }
    }

    assert!(grid.iter().enumerate().all(|(cell, &value)| value == periodic(cell)));
    println!("every ghost cell holds its periodic image");
    Ok(())
}
