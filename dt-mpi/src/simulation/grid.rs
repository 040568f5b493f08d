//! A Cartesian grid, cut into one block for each rank.

use crate::comm::Comm;
use crate::error;
use dt_core::Result;
use mpi::Rank;
use std::ops::Range;

/// A grid of cells in `D` dimensions, of which each rank owns a block.
///
/// A rank's arrays hold its block with a layer of ghost cells all around, in C order: the last index varies
/// fastest. Ranks are in that order too, as in `MPI_Cart_create`.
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
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Grid<const D: usize> {
    pub(crate) cells: [usize; D],
    pub(crate) ranks: [usize; D],
    pub(crate) is_periodic: [bool; D],
    pub(crate) ghosts: usize,
    pub(crate) has_corners: bool,
    /// Of this rank among the ranks.
    position: [usize; D],
    /// Its block.
    starts: [usize; D],
    lens: [usize; D],
}

/// The prime factors of a number, the greatest first.
fn factors(mut number: usize) -> Vec<usize> {
    let mut factors = Vec::new();
    let mut factor = 2;
    while number > 1 {
        if number.is_multiple_of(factor) {
            factors.insert(0, factor);
            number /= factor;
        } else {
            factor += 1;
        }
    }
    factors
}

/// Checks that an array has as many elements as its cells and ghosts are.
pub(crate) fn check_len(len: usize, wanted: usize) -> Result<()> {
    if len != wanted {
        return Err(error!(Length, "it has {len} elements, but with its ghosts it must have {wanted}"));
    }
    Ok(())
}

impl<const D: usize> Grid<D> {
    /// Cuts a grid of `cells` into blocks that are near to cubes. It is not periodic, and has one layer of ghosts,
    /// of which those on the faces are exchanged. This is not collective, but every rank must make the same grid.
    pub fn new(comm: &Comm, cells: [usize; D]) -> Self {
        const { assert!(D > 0, "a grid has at least one dimension") };
        let mut ranks = [1; D];
        for factor in factors(comm.size() as usize) {
            let longest = (0..D).rev().max_by_key(|&axis| cells[axis] / ranks[axis]).unwrap_or(0);
            ranks[longest] *= factor;
        }
        let (position, starts, lens) = ([0; D], [0; D], cells);
        let whole = Self {
            cells,
            ranks,
            is_periodic: [false; D],
            ghosts: 1,
            has_corners: false,
            position,
            starts,
            lens,
        };
        whole.cut(comm.rank() as usize, ranks)
    }

    fn cut(mut self, mut rank: usize, ranks: [usize; D]) -> Self {
        self.ranks = ranks;
        for axis in (0..D).rev() {
            self.position[axis] = rank % ranks[axis];
            rank /= ranks[axis];
            let share = self.share(axis, self.position[axis]);
            self.starts[axis] = share.start;
            self.lens[axis] = share.len();
        }
        self
    }

    /// Cuts it into so many blocks along each axis instead. Their product must be the number of ranks.
    pub fn ranks(self, ranks: [usize; D]) -> Result<Self> {
        let size: usize = self.ranks.iter().product();
        if ranks.iter().try_fold(1_usize, |all, &ranks| all.checked_mul(ranks)) != Some(size) {
            return Err(error!(Layout, "{size} ranks do not make a grid of {ranks:?}"));
        }
        let rank = self.rank_at(self.position) as usize;
        Ok(self.cut(rank, ranks))
    }

    /// Says along which axes it wraps around. Ghosts beyond any other edge are never written.
    pub fn periodic(self, is_periodic: [bool; D]) -> Self {
        Self { is_periodic, ..self }
    }

    /// Sets how many layers of ghosts there are. They may be more than a block is wide.
    pub fn ghosts(self, width: usize) -> Self {
        Self { ghosts: width, ..self }
    }

    /// Has the ghosts at the edges and corners exchanged too, so with all neighbours.
    pub fn corners(self) -> Self {
        Self { has_corners: true, ..self }
    }

    /// The cells that this rank owns. There may be none.
    #[inline]
    pub fn block(&self) -> [Range<usize>; D] {
        std::array::from_fn(|axis| self.starts[axis]..self.starts[axis] + self.lens[axis])
    }

    /// The cells that another rank owns.
    pub(crate) fn block_of(&self, rank: Rank) -> [Range<usize>; D] {
        self.clone().cut(rank as usize, self.ranks).block()
    }

    /// The dimensions of this rank's arrays, with their ghosts.
    #[inline]
    pub fn array_shape(&self) -> [usize; D] {
        self.lens.map(|len| len + 2 * self.ghosts)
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
        let place = std::array::from_fn(|axis| own[axis].wrapping_add_signed(steps[axis]));
        assert!(
            (0..D).all(|axis| place[axis] < shape[axis]),
            "{steps:?} from cell {cell:?} is past the {} layers of ghosts",
            self.ghosts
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
        let is_ghost = |&axis: &usize| place[axis].wrapping_sub(self.ghosts) >= self.lens[axis];
        let is_cell = |axis: usize| {
            self.is_periodic[axis]
                || (self.starts[axis] + place[axis]).wrapping_sub(self.ghosts) < self.cells[axis]
        };
        (0..D).filter(is_ghost).count() > 1 && (0..D).all(is_cell)
    }

    /// The coordinates of a cell of this rank's block in its arrays.
    #[inline]
    fn place_of(&self, cell: [usize; D]) -> [usize; D] {
        let block = self.block();
        assert!(
            (0..D).all(|axis| block[axis].contains(&cell[axis])),
            "cell {cell:?} is not in the block {block:?}; `index_near` reaches the ghosts"
        );
        std::array::from_fn(|axis| cell[axis] - self.starts[axis] + self.ghosts)
    }

    #[inline]
    fn index_of(&self, place: [usize; D]) -> usize {
        let shape = self.array_shape();
        (0..D).fold(0, |index, axis| index * shape[axis] + place[axis])
    }

    /// The rank that owns a cell. One that is outside the grid has [`NOBODY`](crate::NOBODY).
    #[inline]
    pub fn owner(&self, cell: [usize; D]) -> Rank {
        if (0..D).any(|axis| cell[axis] >= self.cells[axis]) {
            return crate::NOBODY;
        }
        self.rank_at(std::array::from_fn(|axis| self.position_of(axis, cell[axis])))
    }

    /// The cells along an axis of the blocks at a position. The first blocks have one more than the last.
    pub(crate) fn share(&self, axis: usize, position: usize) -> Range<usize> {
        let least = self.cells[axis] / self.ranks[axis];
        let longer = self.cells[axis] % self.ranks[axis];
        let start = |position: usize| position * least + position.min(longer);
        start(position)..start(position + 1)
    }

    /// The reverse.
    #[inline]
    pub(crate) fn position_of(&self, axis: usize, cell: usize) -> usize {
        let least = self.cells[axis] / self.ranks[axis];
        let longer = self.cells[axis] % self.ranks[axis];
        if cell < longer * (least + 1) { cell / (least + 1) } else { (cell - longer) / least }
    }

    #[inline]
    pub(crate) fn rank_at(&self, position: [usize; D]) -> Rank {
        (0..D).fold(0, |rank, axis| rank * self.ranks[axis] + position[axis]) as Rank
    }
}
