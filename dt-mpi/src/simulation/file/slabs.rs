//! Moves a grid between the ranks' blocks and long stretches of the file.
//!
//! Where only the first axis is cut, a rank's block is one stretch. Otherwise its rows are short, and far apart in
//! the file. Then each rank takes a stretch of the whole grid, and in each round trades one slab of it with its owners.

use crate::collective::turn::Turn;
use crate::collective::values::Order;
use crate::simulation::blocks::{self, Block, Frame, Slabs};
use crate::simulation::grid::Grid;
use crate::simulation::redistribute::Framed;
use dt_core::transport::Incoming;
use dt_core::{Config, Layout, Pack, Result, Unpack, ViewMut, items};
use mpi::Rank;

/// The size of a slab of a rank's own cells, which should stay in the cache.
const OWN_SLAB: usize = 256 << 10;
/// That of one that is traded, which must be worth a round.
const TRADED_SLAB: usize = 1 << 20;

/// Whether each rank's block is one stretch of the file.
fn is_in_stretches<const D: usize>(grid: &Grid<D>) -> bool {
    let whole = Frame::bare(grid.cells().map(|len| 0..len));
    let mut blocks = (0..grid.size()).map(|rank| grid.block_of(rank as Rank));
    blocks.all(|block| blocks::is_empty(&block) || whole.stretch(&block).is_some())
}

/// The slabs of a whole grid, of which each rank has one in each round until they run out.
struct Rounds<const D: usize> {
    slabs: Slabs<D>,
    count: usize,
}

impl<const D: usize> Rounds<D> {
    fn new(grid: &Grid<D>, each: usize) -> Self {
        let whole = grid.cells().map(|len| 0..len);
        let most = (TRADED_SLAB / each).min(blocks::count(&whole).div_ceil(grid.size()));
        let slabs = Slabs::new(whole, most);
        Self { count: slabs.len().div_ceil(grid.size()), slabs }
    }

    fn slab(&self, round: usize, rank: Rank) -> Option<Block<D>> {
        self.slabs.get(rank as usize * self.count + round)
    }
}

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
        match is_in_stretches(self.grid) {
            _ if Self::EACH == 0 => Ok(()),
            true => turn.together(|| self.write_own(put)),
            false => self.write_gathered(turn, put),
        }
    }

    fn pack<'b>(&self, cells: &Block<D>, bytes: &'b mut Vec<u8>) -> Result<&'b [u8]> {
        let len = blocks::count(cells) * Self::EACH;
        bytes.resize(len.max(bytes.len()), 0);
        self.config
            .pack_into(self.grid.frame.layout(cells, &Layout::of::<T>()?)?.view(self.array, 1)?, bytes)?;
        Ok(&bytes[..len])
    }

    fn first_of(&self, slab: &Block<D>) -> u64 {
        (0..D).fold(0, |index, axis| index * self.grid.cells()[axis] as u64 + slab[axis].start as u64)
    }

    fn write_own(&self, put: Put<'_>) -> Result<()> {
        let mut bytes = Vec::new();
        let slabs = Slabs::new(self.grid.block(), OWN_SLAB / Self::EACH);
        slabs.iter().try_for_each(|slab| put(self.first_of(&slab), self.pack(&slab, &mut bytes)?))
    }

    fn write_gathered(&self, turn: &mut Turn<'_>, put: Put<'_>) -> Result<()> {
        let rounds = Rounds::new(self.grid, Self::EACH);
        let element = Layout::contiguous(Self::EACH, &Layout::of::<u8>()?)?;
        let (mut piece, mut bytes) = (Vec::new(), Vec::new());
        let mut outcome = Ok(());
        for round in 0..rounds.count {
            // The outcome of the last round goes with these, and ends the loop on all ranks.
            let parcels = turn.pack(|turn, parcels| {
                outcome?;
                for rank in 0..turn.seat.size {
                    if let Some(cells) = rounds
                        .slab(round, rank)
                        .and_then(|slab| blocks::common(&slab, &self.grid.frame.block))
                    {
                        parcels.add_copy(turn, rank, items(self.pack(&cells, &mut piece)?))?;
                    }
                }
                Ok(())
            });
            let mut posted = turn.post(parcels, None)?;
            let slab = Frame::bare(rounds.slab(round, turn.seat.rank).unwrap_or([(); D].map(|()| 0..0)));
            bytes.resize(blocks::count(&slab.block) * Self::EACH, 0);
            outcome = turn.deliver(&mut posted, None, Order::Fastest, &mut |parcel| {
                let Some(cells) = blocks::common(&slab.block, &self.grid.block_of(parcel.sender())) else {
                    return Ok(());
                };
                parcel.unpack(&mut Incoming::new(slab.layout(&cells, &element)?.view_mut(&mut bytes, 1)?))
            });
            if !bytes.is_empty() {
                outcome = outcome.and_then(|()| put(self.first_of(&slab.block), &bytes));
            }
        }
        turn.agree(outcome)
    }
}

/// Reads a block of the file's array into a view of its size.
pub(super) type Get<'a, T, const D: usize> = &'a dyn Fn(&Block<D>, ViewMut<'_, T>) -> Result<()>;

/// Reads the cells of a frame into its array.
fn read_frame<T: Unpack + 'static, const D: usize>(
    get: Get<'_, T, D>,
    frame: &Frame<D>,
    array: &mut [T],
) -> Result<()> {
    if blocks::is_empty(&frame.block) {
        return Ok(());
    }
    get(&frame.block, frame.layout(&frame.block, &Layout::of::<T>()?)?.view_mut(array, 1)?)
}

/// Fills this rank's cells of a grid.
pub(super) fn read<T: Unpack + 'static, const D: usize>(
    turn: &mut Turn<'_>,
    grid: &Grid<D>,
    array: &mut [T],
    get: Get<'_, T, D>,
) -> Result<()> {
    // Ranks that have grids of their own cannot trade.
    let is_shared = turn.check_grid(grid).is_ok();
    if !is_shared || is_in_stretches(grid) {
        return turn.together(|| read_frame(get, &grid.frame, array));
    }
    let mut cells = Vec::new();
    // Ranks on other machines may have elements of other sizes in memory.
    let rounds = Rounds::new(grid, T::TYPE_MAP.packed_size().unwrap_or(0).max(1) as usize);
    let mut outcome = Ok(());
    for round in 0..rounds.count {
        let slab = Frame::bare(rounds.slab(round, turn.seat.rank).unwrap_or([(); D].map(|()| 0..0)));
        turn.together(|| {
            cells.resize_with(blocks::count(&slab.block).max(cells.len()), || *dt_core::blank());
            outcome.and_then(|()| read_frame(get, &slab, &mut cells))
        })?;
        outcome = turn.move_cells(Framed(&slab, &cells), |rank| rounds.slab(round, rank), grid, array);
    }
    turn.agree(outcome)
}
