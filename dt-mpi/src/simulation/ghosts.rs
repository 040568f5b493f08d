//! The halo of a grid. Each rank finds who owns its ghosts, and tells them.

use super::grid::Grid;
use super::halo::{Cells, Halo, Route};
use crate::collective::turn::Turn;
use crate::comm::Comm;
use crate::error;
use crate::protocol::stamp::Kind;
use dt_core::Result;
use std::collections::BTreeMap;

/// Along one axis, cells of a rank's array that one position of the ranks owns.
#[derive(Clone, Copy)]
struct Stretch {
    position: usize,
    len: usize,
    /// Where they start in this rank's array, and in their owner's.
    ours: usize,
    theirs: usize,
    is_ghost: bool,
}

/// The stretches along an axis, in order. Ghosts beyond an edge have none.
fn stretches<const D: usize>(grid: &Grid<D>, axis: usize) -> Vec<Stretch> {
    let block = grid.block()[axis].clone();
    let cells = grid.cells[axis] as i128;
    let ghosts = grid.ghosts;
    let mut stretches = Vec::new();
    let mut ours = 0;
    for (end, is_ghost) in [(ghosts, true), (ghosts + block.len(), false), (2 * ghosts + block.len(), true)] {
        while ours < end {
            let cell = (block.start + ours) as i128 - ghosts as i128;
            if cells == 0 || !(grid.is_periodic[axis] || (0..cells).contains(&cell)) {
                ours += 1;
                continue;
            }
            let cell = cell.rem_euclid(cells) as usize;
            let position = grid.position_of(axis, cell);
            let share = grid.share(axis, position);
            let len = (share.end - cell).min(end - ours);
            stretches.push(Stretch { position, len, ours, theirs: cell - share.start + ghosts, is_ghost });
            ours += len;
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
            .flat_map(|start| stretches.iter().map(|&next| [&start[..], &[next]].concat()))
            .collect();
        boxes.retain(|stretches| grid.has_corners || ghostly(stretches) <= 1);
    }
    boxes.retain(|stretches| ghostly(stretches) > 0);
    boxes
}

impl Turn<'_> {
    /// Checks that every rank has the same grid, of all the ranks.
    pub(crate) fn check_grid<const D: usize>(&mut self, grid: &Grid<D>) -> Result<()> {
        let Grid { cells, ranks, is_periodic, ghosts, has_corners, .. } = *grid;
        let ours = format!(
            "{cells:?} cells on {ranks:?} ranks, periodic {is_periodic:?}, {ghosts} ghosts, corners {has_corners}"
        );
        let mut first = ours.clone();
        let compared = self.broadcast(&mut first, 0).and_then(|()| match ranks.iter().product::<usize>() {
            size if size != self.seat.size as usize => {
                Err(error!(Mismatch, "the grid is for {size} ranks, but there are {}", self.seat.size))
            }
            _ if first != ours => {
                Err(error!(Mismatch, "its grid has {ours}, but that of rank 0 has {first}"))
            }
            _ if grid.block() != grid.block_of(self.seat.rank) => Err(error!(
                Mismatch,
                "the grid was made with a communicator whose ranks are in another order"
            )),
            _ => Ok(()),
        });
        self.agree(compared)
    }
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
        let block = |peer, lens, starts| Route {
            peer,
            cells: Cells::Block { shape: grid.array_shape().into(), lens, starts },
        };
        let mut halo = Self { len: Some(grid.array_len()), ..Self::new() };
        let mut wishes = BTreeMap::<_, Vec<(Vec<usize>, Vec<usize>)>>::new();
        for stretches in boxes(grid) {
            let owner = grid.rank_at(std::array::from_fn(|axis| stretches[axis].position));
            let each = |get: fn(&Stretch) -> usize| stretches.iter().map(get).collect::<Vec<_>>();
            halo.receives.push(block(owner, each(|stretch| stretch.len), each(|stretch| stretch.ours)));
            wishes
                .entry(owner)
                .or_default()
                .push((each(|stretch| stretch.len), each(|stretch| stretch.theirs)));
        }
        let wished = turn.exchange::<Vec<_>>(wishes.iter().map(|(&owner, boxes)| (owner, boxes)));
        for (peer, boxes) in turn.agree(wished)? {
            halo.sends.extend(boxes.into_iter().map(|(lens, starts)| block(peer, lens, starts)));
        }
        Ok(halo)
    }
}
