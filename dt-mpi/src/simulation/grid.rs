//! A Cartesian grid, cut into one block for each rank.

use super::blocks::{self, Block, Frame};
use super::tiling::{Tiling, even_blocks, near_cubes};
use crate::collective::turn::Turn;
use crate::comm::Comm;
use crate::error;
use crate::protocol::stamp::Kind;
use dt_core::Result;
use mpi::Rank;
use std::ops::Range;
use std::sync::Arc;
use std::{array, fmt};

/// A grid of cells in `D` dimensions, of which each rank owns a block.
///
/// A rank's arrays hold its block with a layer of ghost cells all around, in C order: the last index varies
/// fastest.
///
/// ```
/// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
/// let grid = dt_mpi::Grid::new(comm, [64, 96]).periodic([true, false]).ghosts(2);
/// let mut heat = vec![0.0; grid.array_len()];
/// let [rows, columns] = grid.block();
/// for cell in rows.flat_map(|row| columns.clone().map(move |column| [row, column])) {
///     heat[grid.index(cell)] = 1.0;
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct Grid<const D: usize> {
    tiling: Arc<Tiling<D>>,
    rank: Rank,
    /// How often it has been staggered along each axis.
    staggers: [usize; D],
    pub(super) is_periodic: [bool; D],
    pub(super) has_corners: bool,
    /// Of this rank's arrays.
    pub(super) frame: Frame<D>,
}

impl<const D: usize> Grid<D> {
    /// Cuts a grid of `cells` into blocks that are near to cubes, with the ranks in C order, as in `MPI_Cart_create`.
    ///
    /// It is not periodic, and has one layer of ghosts, of which those on the faces are exchanged. This is not
    /// collective, but every rank must make the same grid.
    pub fn new(comm: &Comm, cells: [usize; D]) -> Self {
        Self::of_blocks(comm.rank(), cells, even_blocks(cells, near_cubes(cells, comm.size() as usize)))
    }

    /// Like [`new`](Self::new), but each rank names its own block. It is collective.
    ///
    /// Blocks may have any sizes and places, and be empty. Each cell must be in exactly one, or all ranks get an error.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm, first_row: usize, rows: usize) -> dt_core::Result<()> {
    /// let grid = dt_mpi::Grid::from_block(comm, [64, 96], [first_row..first_row + rows, 0..96])?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn from_block(comm: &Comm, cells: [usize; D], block: [Range<usize>; D]) -> Result<Self> {
        comm.collective(Kind::GridFromBlock, None, |turn| {
            turn.check_same("grid", &format!("{cells:?} cells"))?;
            turn.agree(check_block(&block, cells, turn.seat.rank))?;
            let blocks = turn.all_gather::<Block<D>>(&block);
            let grid = blocks.map(|blocks| Self::of_blocks(turn.seat.rank, cells, blocks));
            let grid = turn.agree(grid.and_then(Self::without_overlap))?;
            match grid.tiling.gap() {
                Some(cell) => Err(grid.unowned(cell)),
                None => Ok(grid),
            }
        })
    }

    fn of_blocks(rank: Rank, cells: [usize; D], blocks: Vec<Block<D>>) -> Self {
        const { assert!(D > 0 && D < 256, "a grid has from 1 to 255 dimensions") };
        let frame = Frame { block: blocks[rank as usize].clone(), ghosts: [1; D] };
        let tiling = Arc::new(Tiling::new(cells, blocks));
        Self { tiling, rank, staggers: [0; D], is_periodic: [false; D], has_corners: false, frame }
    }

    fn without_overlap(self) -> Result<Self> {
        let Some((other, cells)) =
            self.owners(&self.frame.block).into_iter().find(|&(rank, _)| rank != self.rank)
        else {
            return Ok(self);
        };
        let (cell, [first, second]) =
            (cells.map(|range| range.start), [self.rank.min(other), self.rank.max(other)]);
        Err(error!(Layout, "cell {cell:?} is in the blocks of both rank {first} and rank {second}"))
    }

    fn unowned(&self, cell: [usize; D]) -> dt_core::Error {
        let around = self.owners(&cell.map(|index| index.saturating_sub(1)..index.saturating_add(2)));
        let ranks: Vec<Rank> = around.into_iter().map(|(rank, _)| rank).collect();
        error!(Layout, "cell {cell:?} is in no rank's block; the cells around it are of the ranks {ranks:?}")
    }

    /// Makes this rank's block follow the other fields.
    fn updated(mut self) -> Self {
        self.frame.block = self.block_of(self.rank);
        self
    }

    /// Cuts it into so many even blocks along each axis instead. Their product must be the number of ranks.
    pub fn ranks(self, ranks: [usize; D]) -> Result<Self> {
        let (size, cells) = (self.size(), self.tiling.cells);
        if ranks.iter().try_fold(1_usize, |all, &ranks| all.checked_mul(ranks)) != Some(size) {
            return Err(error!(Layout, "{size} ranks do not make a grid of {ranks:?}"));
        }
        Ok(Self { tiling: Arc::new(Tiling::new(cells, even_blocks(cells, ranks))), ..self }.updated())
    }

    /// Says along which axes it wraps around. Ghosts beyond any other edge are never written.
    pub fn periodic(self, is_periodic: [bool; D]) -> Self {
        Self { is_periodic, ..self }.updated()
    }

    /// Sets how many layers of ghosts there are. They may be more than a block is wide.
    pub fn ghosts(self, width: usize) -> Self {
        self.ghosts_by_axis([width; D])
    }

    /// The same, with a width for each axis.
    pub fn ghosts_by_axis(mut self, widths: [usize; D]) -> Self {
        self.frame.ghosts = widths;
        self
    }

    /// Has the ghosts at the edges and corners exchanged too, so with all neighbours.
    pub fn corners(self) -> Self {
        Self { has_corners: true, ..self }
    }

    /// The grid of a field that lies between the cells along the chosen axes, such as a velocity on their faces.
    ///
    /// It has the same cuts, and point `i` lies in front of cell `i`. Each chosen axis that is not periodic has one more
    /// point, behind the last cell and in its block.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) {
    /// let faces = dt_mpi::Grid::new(comm, [8, 8]).staggered([false, true]);
    /// assert_eq!(faces.cells(), [8, 9]);
    /// # }
    /// ```
    pub fn staggered(&self, axes: [bool; D]) -> Self {
        let staggers = array::from_fn(|axis| self.staggers[axis] + usize::from(axes[axis]));
        Self { staggers, ..self.clone() }.updated()
    }

    /// How many cells it has along each axis.
    #[inline]
    pub fn cells(&self) -> [usize; D] {
        array::from_fn(|axis| match self.tiling.cells[axis] {
            len if len == 0 || self.is_periodic[axis] => len,
            len => len + self.staggers[axis],
        })
    }

    pub(super) fn size(&self) -> usize {
        self.tiling.blocks.len()
    }

    /// The cells that this rank owns. There may be none.
    #[inline]
    pub fn block(&self) -> [Range<usize>; D] {
        self.frame.block.clone()
    }

    /// The cells that a rank owns.
    ///
    /// # Panics
    ///
    /// If there is no such rank.
    pub fn block_of(&self, rank: Rank) -> [Range<usize>; D] {
        let block = usize::try_from(rank).ok().and_then(|rank| self.tiling.blocks.get(rank));
        let block =
            block.unwrap_or_else(|| panic!("there is no rank {rank} among the grid's {}", self.size()));
        array::from_fn(|axis| match block[axis].clone() {
            range if range.end == self.tiling.cells[axis] && !range.is_empty() => {
                range.start..self.cells()[axis]
            }
            range => range,
        })
    }

    /// Each rank that has cells of a region, with those cells, in order of rank.
    pub(super) fn owners(&self, region: &Block<D>) -> Vec<(Rank, Block<D>)> {
        // The points that staggering adds go with the last cell.
        let last = self.tiling.cells.map(|len| len.saturating_sub(1));
        let owners =
            self.tiling.owners(&array::from_fn(|axis| region[axis].start.min(last[axis])..region[axis].end));
        owners
            .into_iter()
            .filter_map(|(rank, _)| Some((rank, blocks::common(region, &self.block_of(rank))?)))
            .collect()
    }

    /// The dimensions of this rank's arrays, with their ghosts.
    #[inline]
    pub fn array_shape(&self) -> [usize; D] {
        self.frame.shape()
    }

    /// How many elements they have.
    pub fn array_len(&self) -> usize {
        self.array_shape().iter().product()
    }

    /// Where a cell of this rank's block is in those arrays.
    ///
    /// # Panics
    ///
    /// If this rank does not own the cell.
    #[inline]
    pub fn index(&self, cell: [usize; D]) -> usize {
        self.index_of(self.place_of(cell))
    }

    /// Where the cell so many steps from one of this rank's block is in those arrays. It may be a ghost.
    ///
    /// # Panics
    ///
    /// If this rank does not own `cell`, or the steps lead past the ghosts, or to a ghost at an edge or a corner of the
    /// block when the grid has no [`corners`](Self::corners).
    #[inline]
    pub fn index_near(&self, cell: [usize; D], steps: [isize; D]) -> usize {
        let (own, shape) = (self.place_of(cell), self.array_shape());
        // A step below zero wraps to a place that no array has.
        let place = array::from_fn(|axis| own[axis].wrapping_add_signed(steps[axis]));
        assert!(
            (0..D).all(|axis| place[axis] < shape[axis]),
            "{steps:?} from cell {cell:?} is past the {:?} layers of ghosts",
            self.frame.ghosts
        );
        if !self.has_corners && steps.iter().filter(|&&step| step != 0).count() > 1 {
            assert!(
                !self.is_corner(place),
                "{steps:?} from cell {cell:?} is a ghost off the block's faces, which nothing fills; call `corners` on the grid"
            );
        }
        self.index_of(place)
    }

    /// Whether a place is a ghost along several axes, and stands for a cell.
    #[inline]
    fn is_corner(&self, place: [usize; D]) -> bool {
        let Frame { block, ghosts } = &self.frame;
        let is_ghost = |&axis: &usize| place[axis].wrapping_sub(ghosts[axis]) >= block[axis].len();
        let is_cell = |axis: usize| {
            self.is_periodic[axis]
                || (block[axis].start + place[axis]).wrapping_sub(ghosts[axis]) < self.cells()[axis]
        };
        (0..D).filter(is_ghost).count() > 1 && (0..D).all(is_cell)
    }

    /// The coordinates of a cell of this rank's block in its arrays.
    #[inline]
    fn place_of(&self, cell: [usize; D]) -> [usize; D] {
        let Frame { block, ghosts } = &self.frame;
        assert!(
            (0..D).all(|axis| block[axis].contains(&cell[axis])),
            "cell {cell:?} is not in the block {block:?}; `index_near` reaches the ghosts"
        );
        array::from_fn(|axis| cell[axis] - block[axis].start + ghosts[axis])
    }

    #[inline]
    fn index_of(&self, place: [usize; D]) -> usize {
        let shape = self.array_shape();
        (0..D).fold(0, |index, axis| index * shape[axis] + place[axis])
    }

    /// The rank that owns a cell. One that is outside the grid has [`NOBODY`](crate::NOBODY).
    #[inline]
    pub fn owner(&self, cell: [usize; D]) -> Rank {
        let cells = self.cells();
        if (0..D).any(|axis| cell[axis] >= cells[axis]) {
            return crate::NOBODY;
        }
        self.tiling
            .owner(array::from_fn(|axis| cell[axis].min(self.tiling.cells[axis] - 1)))
            .unwrap_or(crate::NOBODY)
    }
}

fn check_block<const D: usize>(block: &Block<D>, cells: [usize; D], rank: Rank) -> Result<()> {
    if block.iter().any(|range| range.end < range.start) {
        return Err(error!(
            Layout,
            "the block {block:?} of rank {rank} has a range that ends before it starts"
        ));
    }
    if !blocks::is_empty(block) && (0..D).any(|axis| block[axis].end > cells[axis]) {
        let cell = block.each_ref().map(|range| range.end - 1);
        return Err(error!(
            Layout,
            "the block of rank {rank} has cell {cell:?}, which is outside the {cells:?} cells"
        ));
    }
    if blocks::count(&cells.map(|len| 0..len)) == usize::MAX {
        return Err(error!(Layout, "{cells:?} cells are too many to count"));
    }
    Ok(())
}

impl Turn<'_> {
    /// Checks that every rank says the same of a thing.
    fn check_same(&mut self, thing: &str, ours: &str) -> Result<()> {
        let mut first = ours.to_owned();
        let compared = self.broadcast(&mut first, 0).and_then(|()| match first == ours {
            true => Ok(()),
            false => Err(error!(Mismatch, "its {thing} has {ours}, but that of rank 0 has {first}")),
        });
        self.agree(compared)
    }

    /// Checks that every rank has the same grid, of all the ranks.
    pub(super) fn check_grid<const D: usize>(&mut self, grid: &Grid<D>) -> Result<()> {
        let (size, seat) = (grid.size(), self.seat);
        self.agree(match () {
            () if size != seat.size as usize => {
                Err(error!(Mismatch, "the grid is for {size} ranks, but there are {}", seat.size))
            }
            () if grid.frame.block != grid.block_of(seat.rank) => Err(error!(
                Mismatch,
                "the grid was made with a communicator whose ranks are in another order"
            )),
            () => Ok(()),
        })?;
        let Grid { is_periodic, has_corners, frame: Frame { ghosts, .. }, tiling, .. } = grid;
        let (cells, cuts) = (grid.cells(), tiling.hash);
        let ours = format!(
            "{cells:?} cells, periodic {is_periodic:?}, {ghosts:?} ghosts, corners {has_corners}, cuts {cuts:#x}"
        );
        self.check_same("grid", &ours)
    }
}

impl<const D: usize> fmt::Debug for Grid<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grid")
            .field("cells", &self.cells())
            .field("block", &self.frame.block)
            .field("ghosts", &self.frame.ghosts)
            .field("is_periodic", &self.is_periodic)
            .finish_non_exhaustive()
    }
}
