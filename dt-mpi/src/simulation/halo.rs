//! Which elements of an array go to which rank, and which come from it.

use super::blocks::{self, Block, Frame};
use super::given::Shape;
use crate::comm::ranks::NOBODY;
use dt_core::{Layout, Order, Result};
use mpi::Rank;

/// Which elements of an array go to which ranks, and which are filled by them, for a [`Plan`](crate::Plan).
///
/// Make one from layouts, [from a grid](Self::of_grid), or [from the indices of a mesh](Self::of_indices).
///
/// ```
/// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
/// use dt_core::Layout;
///
/// let cell = |index| Layout::indexed_block(1, &[index], &Layout::of::<f64>()?);
/// let [left, right] = [comm.size() - 1, 1].map(|step| (comm.rank() + step) % comm.size());
/// let halo = dt_mpi::Halo::new().send(right, &cell(8)?).receive(left, &cell(0)?);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Halo {
    pub(super) sends: Vec<Route>,
    pub(super) receives: Vec<Route>,
    /// That which an array must have, if it is known.
    pub(super) shape: Option<Shape>,
}

#[derive(Clone, Debug)]
pub(super) struct Route {
    pub(super) peer: Rank,
    pub(super) cells: Cells,
}

#[derive(Clone, Debug)]
pub(super) enum Cells {
    Layout(Layout),
    /// No two are the same.
    Indices(Vec<usize>),
    Block {
        shape: Vec<usize>,
        lens: Vec<usize>,
        starts: Vec<usize>,
    },
}

impl Route {
    /// For so many cells as `cells` are, from `corner` on in the array of a frame.
    pub(super) fn of_block<const D: usize>(
        peer: Rank,
        frame: &Frame<D>,
        cells: &Block<D>,
        corner: [usize; D],
    ) -> Self {
        Self {
            peer,
            cells: Cells::Block {
                shape: frame.shape().into(),
                lens: blocks::lens(cells).into(),
                starts: corner.into(),
            },
        }
    }
}

impl Cells {
    pub(super) fn layout(&self, element: impl FnOnce() -> Result<Layout>) -> Result<Layout> {
        match self {
            Self::Layout(layout) => Ok(layout.clone()),
            Self::Indices(indices) => Layout::indexed_block(1, indices, &element()?),
            Self::Block { shape, lens, starts } => {
                Layout::subarray(shape, lens, starts, Order::C, &element()?)
            }
        }
    }
}

impl Halo {
    /// One in which nothing moves yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a layout that goes to a rank, which may be this one or [`NOBODY`]. Its origin is the
    /// array's start.
    ///
    /// All that goes to one rank is joined in the order that it was added, and must have the signature of all that
    /// is received there from this one.
    pub fn send(mut self, to: Rank, layout: &Layout) -> Self {
        self.sends.extend(route(to, layout));
        self
    }

    /// Adds a layout that a rank fills; see [`send`](Self::send). Those of one rank must not overlap.
    pub fn receive(mut self, from: Rank, layout: &Layout) -> Self {
        self.receives.extend(route(from, layout));
        self
    }
}

fn route(peer: Rank, layout: &Layout) -> Option<Route> {
    (peer != NOBODY).then(|| Route { peer, cells: Cells::Layout(layout.clone()) })
}
