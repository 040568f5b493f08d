//! The halo of a grid. Each rank finds who owns its ghosts, and tells them.

use super::blocks::Block;
use super::grid::Grid;
use super::halo::{Halo, Route};
use crate::collective::turn::Turn;
use crate::comm::Comm;
use crate::protocol::stamp::Kind;
use dt_core::Result;
use std::array;
use std::collections::BTreeMap;
use std::ops::Range;

/// Along one axis, places of a rank's array that stand for consecutive cells.
#[derive(Clone)]
struct Stretch {
    cells: Range<usize>,
    /// Where they start in the array.
    place: usize,
    is_ghost: bool,
}

/// The stretches along an axis, in order. Ghosts beyond an edge have none.
fn stretches<const D: usize>(grid: &Grid<D>, axis: usize) -> Vec<Stretch> {
    let (block, ghosts) = (&grid.frame.block[axis], grid.frame.ghosts[axis]);
    let cells = grid.cells()[axis];
    let mut stretches = Vec::new();
    let mut place = 0;
    for (end, is_ghost) in [(ghosts, true), (ghosts + block.len(), false), (2 * ghosts + block.len(), true)] {
        while place < end {
            let cell = block.start as i128 + place as i128 - ghosts as i128;
            if cells == 0 || !(grid.is_periodic[axis] || (0..cells as i128).contains(&cell)) {
                place += 1;
                continue;
            }
            let cell = cell.rem_euclid(cells as i128) as usize;
            let len = (cells - cell).min(end - place);
            stretches.push(Stretch { cells: cell..cell + len, place, is_ghost });
            place += len;
        }
    }
    stretches
}

/// The boxes of ghosts that are exchanged, each as a stretch along every axis.
fn boxes<const D: usize>(grid: &Grid<D>) -> Vec<Vec<Stretch>> {
    let ghostly = |stretches: &[Stretch]| stretches.iter().filter(|stretch| stretch.is_ghost).count();
    let mut boxes = vec![Vec::new()];
    for axis in 0..D {
        let stretches = stretches(grid, axis);
        boxes = boxes
            .iter()
            .flat_map(|start| stretches.iter().map(|next| [&start[..], std::slice::from_ref(next)].concat()))
            .collect();
        boxes.retain(|stretches| grid.has_corners || ghostly(stretches) <= 1);
    }
    boxes.retain(|stretches| ghostly(stretches) > 0);
    boxes
}

impl Halo {
    /// The ghosts of a grid, each filled by the rank that owns its cell. It is collective.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let grid = dt_mpi::Grid::new(comm, [64; 3]).periodic([true; 3]).corners();
    /// let halo = dt_mpi::Halo::of_grid(comm, &grid)?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn of_grid<const D: usize>(comm: &Comm, grid: &Grid<D>) -> Result<Self> {
        comm.collective(Kind::HaloOfGrid, None, |turn| Self::ask_owners(turn, grid))
    }

    fn ask_owners<const D: usize>(turn: &mut Turn<'_>, grid: &Grid<D>) -> Result<Self> {
        turn.check_grid(grid)?;
        let mut halo = Self { shape: Some(grid.array_shape()[..].into()), ..Self::new() };
        let mut wishes = BTreeMap::<_, Vec<Block<D>>>::new();
        for stretches in boxes(grid) {
            for (owner, cells) in grid.owners(&array::from_fn(|axis| stretches[axis].cells.clone())) {
                let corner = array::from_fn(|axis| {
                    stretches[axis].place + cells[axis].start - stretches[axis].cells.start
                });
                halo.receives.push(Route::of_block(owner, &grid.frame, &cells, corner));
                wishes.entry(owner).or_default().push(cells);
            }
        }
        let wished = turn.exchange::<Vec<Block<D>>>(wishes.iter().map(|(&owner, boxes)| (owner, boxes)));
        for (peer, boxes) in turn.agree(wished)? {
            halo.sends.extend(
                boxes.iter().map(|cells| Route::of_block(peer, &grid.frame, cells, grid.frame.corner(cells))),
            );
        }
        Ok(halo)
    }
}
