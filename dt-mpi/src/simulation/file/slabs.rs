//! Turns the ranks' blocks of a grid into long stretches of the file.
//!
//! Where only the first axis is cut, a rank's block is one stretch. Otherwise its rows are short, and far apart in
//! the file. Then each rank takes a stretch of the whole grid, and in each round gets one slab of it from its owners.

use super::blocks::{self, Block, Slabs};
use crate::collective::turn::Turn;
use crate::simulation::grid::Grid;
use dt_core::{Config, Layout, Pack, Result};
use mpi::Rank;

/// The packed size of a slab that is written from a rank's own cells, which should stay in the cache.
const OWN_SLAB: usize = 256 << 10;
/// That of one that is gathered, which must be worth a round.
const GATHERED_SLAB: usize = 4 << 20;

/// Takes packed cells, with the index of the first in the whole grid.
pub(super) type Put<'a> = &'a mut dyn FnMut(u64, &[u8]) -> Result<()>;

/// One rank's array, of elements with a fixed packed size.
pub(super) struct Cells<'a, T, const D: usize> {
    pub(super) grid: &'a Grid<D>,
    pub(super) array: &'a [T],
    pub(super) config: Config,
}

impl<T: Pack + 'static, const D: usize> Cells<'_, T, D> {
    const EACH: usize = match T::TYPE_MAP.packed_size() {
        Some(size) => size as usize,
        None => 0,
    };

    pub(super) fn write(&self, turn: &mut Turn<'_>, put: Put<'_>) -> Result<()> {
        turn.check_grid(self.grid)?;
        match self.grid.ranks[1..].iter().product::<usize>() {
            _ if Self::EACH == 0 => Ok(()),
            1 => turn.together(|| self.write_own(put)),
            _ => self.write_gathered(turn, put),
        }
    }

    fn pack(&self, cells: &Block<D>, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.resize(blocks::count(cells) * Self::EACH, 0);
        self.config
            .pack_into(blocks::in_array::<T, D>(cells, self.grid)?.view(self.array, 1)?, bytes)
            .map(drop)
    }

    fn first_of(&self, slab: &Block<D>) -> u64 {
        (0..D).fold(0, |index, axis| index * self.grid.cells[axis] as u64 + slab[axis].start as u64)
    }

    fn write_own(&self, put: Put<'_>) -> Result<()> {
        let mut bytes = Vec::new();
        Slabs::new(self.grid.block(), OWN_SLAB / Self::EACH).iter().try_for_each(|slab| {
            self.pack(&slab, &mut bytes)?;
            put(self.first_of(&slab), &bytes)
        })
    }

    fn write_gathered(&self, turn: &mut Turn<'_>, put: Put<'_>) -> Result<()> {
        let whole = self.grid.cells.map(|len| 0..len);
        let seat = turn.seat;
        let ranks = seat.size as usize;
        let most = (GATHERED_SLAB / Self::EACH).min(blocks::count(&whole).div_ceil(ranks));
        let slabs = Slabs::new(whole, most);
        let rounds = slabs.len().div_ceil(ranks);
        let mut bytes = Vec::new();
        for round in 0..rounds {
            let slab_of = |rank: Rank| slabs.get(rank as usize * rounds + round);
            let ours = turn.together(|| self.pieces(seat.size, slab_of))?;
            let pieces = turn.exchange::<Vec<u8>>(ours.iter().map(|(rank, piece)| (*rank, piece)));
            turn.together(|| {
                let (pieces, Some(slab)) = (pieces?, slab_of(seat.rank)) else { return Ok(()) };
                self.join(&slab, &pieces, &mut bytes)?;
                put(self.first_of(&slab), &bytes)
            })?;
        }
        Ok(())
    }

    /// Packs what this rank has of each rank's slab.
    fn pieces(
        &self,
        ranks: Rank,
        slab_of: impl Fn(Rank) -> Option<Block<D>>,
    ) -> Result<Vec<(Rank, Vec<u8>)>> {
        let mut pieces = Vec::new();
        for rank in 0..ranks {
            if let Some(cells) = slab_of(rank).and_then(|slab| blocks::common(&slab, &self.grid.block())) {
                let mut bytes = Vec::new();
                self.pack(&cells, &mut bytes)?;
                pieces.push((rank, bytes));
            }
        }
        Ok(pieces)
    }

    fn join(&self, slab: &Block<D>, pieces: &[(Rank, Vec<u8>)], bytes: &mut Vec<u8>) -> Result<()> {
        bytes.resize(blocks::count(slab) * Self::EACH, 0);
        let element = Layout::contiguous(Self::EACH, &Layout::of::<u8>()?)?;
        for (owner, piece) in pieces {
            if let Some(cells) = blocks::common(slab, &self.grid.block_of(*owner)) {
                dt_core::unpack_into(blocks::within(&cells, slab, 0, &element)?.view_mut(bytes, 1)?, piece)?;
            }
        }
        Ok(())
    }
}
