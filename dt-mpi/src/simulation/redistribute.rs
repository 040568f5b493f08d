//! Moves an array from the blocks of one grid to those of another.

use super::blocks::{self, Block, Frame};
use super::given::Given;
use super::grid::Grid;
use super::halo::{Halo, Route};
use super::plan::step::Plan;
use crate::collective::turn::Turn;
use crate::collective::values::Order;
use crate::comm::Comm;
use crate::error;
use crate::protocol::stamp::Kind;
use dt_core::transport::{Incoming, Outgoing, Reach, ReachMut};
use dt_core::{Error, Layout, Result, Unpack, items, items_mut};
use mpi::Rank;

/// The cells of a frame, in its array.
pub(super) struct Framed<'a, S, const D: usize>(pub(super) &'a Frame<D>, pub(super) S);

/// Copies cells that both arrays have.
fn copy_cells<T: Unpack + 'static, const D: usize>(
    cells: &Block<D>,
    from: &Framed<'_, &[T], D>,
    to: &mut Framed<'_, &mut [T], D>,
) -> Result<()> {
    let element = Layout::of::<T>()?;
    dt_core::copy(
        from.0.layout(cells, &element)?.view(from.1, 1)?,
        to.0.layout(cells, &element)?.view_mut(to.1, 1)?,
    )
}

impl Turn<'_> {
    /// Sends each rank that `to_grid` names its cells of `from`, and fills `to` with those that come. `block_of` tells
    /// what a rank sends from. An error may be this rank's alone.
    pub(super) fn move_cells<T: Unpack + 'static, const D: usize>(
        &mut self,
        from: Framed<'_, &[T], D>,
        block_of: impl Fn(Rank) -> Option<Block<D>>,
        to_grid: &Grid<D>,
        to: &mut [T],
    ) -> Result<()> {
        let mut to = Framed(&to_grid.frame, to);
        let (mut stretches, mut views) = (Vec::new(), Vec::new());
        let listed = self.run(|turn| {
            for (rank, cells) in to_grid.owners(&from.0.block) {
                match from.0.stretch(&cells) {
                    _ if rank == turn.seat.rank => copy_cells(&cells, &from, &mut to)?,
                    Some(stretch) => stretches.push((rank, Outgoing::new(items(&from.1[stretch])))),
                    None => views.push((
                        rank,
                        Outgoing::new(from.0.layout(&cells, &Layout::of::<T>()?)?.view(from.1, 1)?),
                    )),
                }
            }
            Ok(())
        });
        let parcels = self.pack(|turn, parcels| {
            listed?;
            stretches.iter().try_for_each(|(rank, source)| parcels.add(turn, *rank, source))?;
            views.iter().try_for_each(|(rank, source)| parcels.add(turn, *rank, source))
        });
        self.transfer(parcels, None, Order::Fastest, &mut |parcel| {
            let cells = block_of(parcel.sender()).and_then(|block| blocks::common(&block, &to.0.block));
            let cells =
                cells.ok_or_else(|| error!(Damaged, "rank {} has sent cells of another", parcel.sender()))?;
            match to.0.stretch(&cells) {
                Some(stretch) => parcel.unpack(&mut Incoming::new(items_mut(&mut to.1[stretch]))),
                None => parcel
                    .unpack(&mut Incoming::new(to.0.layout(&cells, &Layout::of::<T>()?)?.view_mut(to.1, 1)?)),
            }
        })
    }

    /// Checks that all ranks move the same elements between the same two grids.
    fn check_move<T: Unpack + 'static, const D: usize>(
        &mut self,
        from: &Grid<D>,
        to: &Grid<D>,
    ) -> Result<()> {
        self.check_grid(from)?;
        self.check_grid(to)?;
        if from.cells() != to.cells() {
            return Err(error!(
                Mismatch,
                "the source has {:?} cells, but the target has {:?}",
                from.cells(),
                to.cells()
            ));
        }
        // An empty list from rank 0 has the check of any message.
        let mut none = Vec::<T>::new();
        let compared = self.broadcast(&mut none, 0);
        self.agree(compared.and_then(|()| Layout::of::<T>()).map(drop))
    }
}

fn of_the(side: &str) -> impl Fn(Error) -> Error {
    move |error| Error::new(error.kind(), format_args!("the {side}: {error}"))
}

/// A [`redistribute`](Comm::redistribute) that is checked once and repeated often, from [`Comm::redistribution`].
///
/// It keeps its buffers, and each run sends one message to each peer.
#[derive(Debug)]
pub struct Redistribution<const D: usize> {
    /// It has all but the cells that stay on this rank.
    plan: Plan,
    frames: [Frame<D>; 2],
}

impl<const D: usize> Redistribution<D> {
    /// Moves the cells. Every rank must call it, with arrays like those that it was made for.
    #[track_caller]
    pub fn run<T: Unpack + 'static, A, B>(
        &mut self,
        from: &(impl Reach<T, A> + ?Sized),
        to: &mut (impl ReachMut<T, B> + ?Sized),
    ) -> Result<()> {
        let (from, to, [source, target]) = (from.reach(), to.reach_mut(), &self.frames);
        self.plan.exchange(from, to, |to| {
            let Some(cells) = blocks::common(&source.block, &target.block) else { return Ok(()) };
            copy_cells(
                &cells,
                &Framed(source, Given::new(from)?.elements),
                &mut Framed(target, Given::new_mut(to)?.elements),
            )
        })
    }
}

impl Comm {
    /// Moves an array from one grid to another of the same cells, as for a transpose or a new balance. It is collective.
    ///
    /// The elements must be fixed-size. The target's ghosts stay as they are. If any rank fails, all get an error.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let ranks = comm.size() as usize;
    /// let rows = dt_mpi::Grid::new(comm, [64, 64]).ranks([ranks, 1])?;
    /// let columns = rows.clone().ranks([1, ranks])?;
    /// let (by_rows, mut by_columns) = (vec![0.5; rows.array_len()], vec![0.0; columns.array_len()]);
    /// comm.redistribute(&rows, &by_rows, &columns, &mut by_columns)?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn redistribute<T: Unpack + 'static, const D: usize, A, B>(
        &self,
        from_grid: &Grid<D>,
        from: &(impl Reach<T, A> + ?Sized),
        to_grid: &Grid<D>,
        to: &mut (impl ReachMut<T, B> + ?Sized),
    ) -> Result<()> {
        self.collective(Kind::Redistribute, None, |turn| {
            turn.check_move::<T, D>(from_grid, to_grid)?;
            let (from, to) = turn.together(|| {
                let from = Given::new(from.reach()).and_then(|it| it.shaped(&from_grid.array_shape()));
                let to = Given::new_mut(to.reach_mut()).and_then(|it| it.shaped(&to_grid.array_shape()));
                Ok((from.map_err(of_the("source"))?.elements, to.map_err(of_the("target"))?.elements))
            })?;
            let moved = turn.move_cells(
                Framed(&from_grid.frame, from),
                |rank| Some(from_grid.block_of(rank)),
                to_grid,
                to,
            );
            turn.agree(moved)
        })
    }

    /// Prepares a [`redistribute`](Self::redistribute) for every time step, and moves nothing yet. It is collective.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm, [rows, columns]: [dt_mpi::Grid<2>; 2], a: &[f64], b: &mut [f64]) -> dt_core::Result<()> {
    /// let mut transpose = comm.redistribution(&rows, a, &columns, b)?;
    /// for _ in 0..100 {
    ///     transpose.run(a, b)?;
    /// }
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn redistribution<T: Unpack + 'static, const D: usize, A, B>(
        &self,
        from_grid: &Grid<D>,
        from: &(impl Reach<T, A> + ?Sized),
        to_grid: &Grid<D>,
        to: &(impl Reach<T, B> + ?Sized),
    ) -> Result<Redistribution<D>> {
        let routes = |ours: &Frame<D>, theirs: &Grid<D>| {
            let others = theirs.owners(&ours.block).into_iter().filter(|&(rank, _)| rank != self.rank());
            others.map(|(rank, cells)| Route::of_block(rank, ours, &cells, ours.corner(&cells))).collect()
        };
        self.collective(Kind::BuildRedistribution, None, |turn| {
            turn.check_move::<T, D>(from_grid, to_grid)?;
            let mut builder = self.plan();
            turn.together(|| {
                let from = Given::new(from.reach()).and_then(|it| it.shaped(&from_grid.array_shape()));
                let to = Given::new(to.reach()).and_then(|it| it.shaped(&to_grid.array_shape()));
                let halo = Halo {
                    sends: routes(&from_grid.frame, to_grid),
                    receives: routes(&to_grid.frame, from_grid),
                    shape: None,
                };
                builder.add([&from.map_err(of_the("source"))?, &to.map_err(of_the("target"))?], &halo)
            })?;
            Ok(Redistribution {
                plan: builder.build_in(turn)?,
                frames: [from_grid.frame.clone(), to_grid.frame.clone()],
            })
        })
    }
}
