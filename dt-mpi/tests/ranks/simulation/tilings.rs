//! Grids of any blocks, against each cell's formula.

use crate::{failure, on_each_size, on_ranks, shared, shared_rng, spy};
use dt_core::Result;
use dt_mpi::{Comm, Grid, Halo, NOBODY, combining};
use ndarray::{Array2, Array3, ShapeBuilder, s};
use std::array::from_fn;
use std::ops::Range;

type Block = [Range<usize>; 3];

/// Cuts a random block in two until there are enough. Five may start as a pinwheel, which no cuts give.
fn random_blocks(rng: &mut fastrand::Rng, cells: [usize; 3], count: usize) -> Vec<Block> {
    let mut blocks = vec![cells.map(|len| 0..len)];
    if count >= 5 && cells[0] >= 3 && cells[2] >= 3 && rng.bool() {
        let [x, _, z] = cells;
        let wheel = [[0..2, 0..1], [2..x, 0..2], [1..x, 2..z], [0..1, 1..z], [1..2, 1..2]];
        blocks = wheel.map(|[xs, zs]| [xs, 0..cells[1], zs]).into();
    }
    while blocks.len() < count {
        let (nth, axis) = (rng.usize(..blocks.len()), rng.usize(..3));
        let mut upper = blocks[nth].clone();
        let cut = rng.usize(upper[axis].start..=upper[axis].end);
        (blocks[nth][axis].end, upper[axis].start) = (cut, cut);
        blocks.push(upper);
    }
    rng.shuffle(&mut blocks);
    blocks
}

/// A grid, and what it should be.
struct Model {
    grid: Grid<3>,
    cells: [usize; 3],
    blocks: Vec<Block>,
    ghosts: [usize; 3],
    is_periodic: [bool; 3],
    has_corners: bool,
}

/// What a place in a rank's array is.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Own([usize; 3]),
    Ghost([usize; 3]),
    Unused,
}

fn value(cell: [usize; 3]) -> i64 {
    (1 + cell[0] * 1_000_000 + cell[1] * 1000 + cell[2]) as i64
}

impl Model {
    fn new(
        comm: &Comm,
        rng: &mut fastrand::Rng,
        mut cells: [usize; 3],
        is_periodic: [bool; 3],
        staggers: [bool; 3],
    ) -> Result<Self> {
        let mut blocks = random_blocks(rng, cells, comm.size() as usize);
        let (ghosts, has_corners) = (from_fn(|_| rng.usize(..4)), rng.bool());
        let grid =
            Grid::from_block(comm, cells, blocks[comm.rank() as usize].clone())?.ghosts_by_axis(ghosts);
        let grid = if has_corners { grid.corners() } else { grid };
        let grid = if rng.bool() {
            grid.periodic(is_periodic).staggered(staggers)
        } else {
            grid.staggered(staggers).periodic(is_periodic)
        };
        for axis in (0..3).filter(|&axis| staggers[axis] && !is_periodic[axis]) {
            let ranges = blocks.iter_mut().map(|block| &mut block[axis]);
            ranges.filter(|range| range.contains(&(cells[axis] - 1))).for_each(|range| range.end += 1);
            cells[axis] += 1;
        }
        Ok(Self { grid, cells, blocks, ghosts, is_periodic, has_corners })
    }

    fn places(&self, rank: i32) -> Array3<Place> {
        let block = &self.blocks[rank as usize];
        let shape: [usize; 3] = from_fn(|axis| block[axis].len() + 2 * self.ghosts[axis]);
        Array3::from_shape_fn(shape, |place| {
            let place: [usize; 3] = place.into();
            let cell: [isize; 3] =
                from_fn(|axis| (block[axis].start + place[axis]) as isize - self.ghosts[axis] as isize);
            let wrapped = from_fn(|axis| cell[axis].rem_euclid(self.cells[axis] as isize) as usize);
            let exists = (0..3).all(|axis| self.is_periodic[axis] || wrapped[axis] as isize == cell[axis]);
            match (0..3).filter(|&axis| !block[axis].contains(&(cell[axis] as usize))).count() {
                0 => Place::Own(wrapped),
                outside if exists && (outside == 1 || self.has_corners) => Place::Ghost(wrapped),
                _ => Place::Unused,
            }
        })
    }

    /// This rank's array, with -1 in all but its own cells.
    fn array(&self, comm: &Comm) -> Array3<i64> {
        self.places(comm.rank()).map(|place| if let Place::Own(cell) = *place { value(cell) } else { -1 })
    }

    fn check_owners(&self) {
        assert_eq!(self.grid.cells(), self.cells);
        for (rank, block) in (0..).zip(&self.blocks) {
            assert_eq!(self.grid.block_of(rank), *block);
            assert!(
                self.places(rank)
                    .iter()
                    .all(|place| !matches!(*place, Place::Own(cell) if self.grid.owner(cell) != rank))
            );
        }
        assert_eq!(self.grid.owner([0, self.cells[1], 0]), NOBODY);
    }

    fn check_plan(&self, comm: &Comm) -> Result<()> {
        let (places, mut array) = (self.places(comm.rank()), self.array(comm));
        let mut plan = comm.plan().array(&array, &Halo::of_grid(comm, &self.grid)?).build()?;
        plan.start(&array)?;
        plan.finish(&mut array)?;
        assert_eq!(
            array,
            places.map(|place| if let Place::Own(cell) | Place::Ghost(cell) = *place {
                value(cell)
            } else {
                -1
            })
        );

        let mut updated = self.array(comm);
        plan.update(&mut updated)?;
        assert_eq!(updated, array);

        let mut copies = Array3::from_elem(self.cells, 1);
        for place in (0..comm.size()).flat_map(|rank| self.places(rank)) {
            if let Place::Ghost(cell) = place {
                copies[cell] += 1;
            }
        }
        let mut expected = array.clone();
        expected.zip_mut_with(&places, |sum, place| {
            *sum *= if let Place::Own(cell) = *place { copies[cell] } else { 1 }
        });
        plan.start_backwards(&array)?;
        plan.finish_backwards(combining(&mut array, |sum, term| *sum += term))?;
        assert_eq!(array, expected);
        Ok(())
    }

    fn check_moves(&self, comm: &Comm, other: &Self) -> Result<()> {
        let (from, expected) = (self.array(comm), other.array(comm));
        let blank = || expected.map(|_| -1);
        let mut to = blank();
        comm.redistribute(&self.grid, &from, &other.grid, &mut to)?;
        assert_eq!(to, expected);

        let mut repeated = comm.redistribution(&self.grid, &from, &other.grid, &to)?;
        for _ in 0..2 {
            let mut to = vec![-1; to.len()];
            repeated.run(&from, &mut to)?;
            assert_eq!(to, expected.as_slice().unwrap());
        }

        let path = shared(&format!("grid of {}.dt", comm.size()));
        comm.save(&path).grid("cells", &self.grid, &from).write()?;
        let whole: Array3<i64> = dt_file::open(&path)?.read_at("cells")?;
        assert_eq!(whole, Array3::from_shape_fn(self.cells, |cell| value(cell.into())));
        let mut to = blank();
        comm.open(&path)?.grid("cells", &other.grid, &mut to)?;
        assert_eq!(to, expected);
        Ok(())
    }
}

#[test]
fn random_tilings_exchange_move_and_restart() {
    on_each_size(6, |comm| {
        let mut rng = shared_rng(comm);
        for _ in 0..12 {
            let cells = from_fn(|_| rng.usize(1..7));
            let [is_periodic, staggers] = from_fn(|_| from_fn(|_| rng.bool()));
            let model = Model::new(comm, &mut rng, cells, is_periodic, staggers)?;
            model.check_owners();
            model.check_plan(comm)?;
            model.check_moves(comm, &Model::new(comm, &mut rng, cells, is_periodic, staggers)?)?;
        }
        Ok(())
    });
}

#[test]
fn a_grid_of_several_slabs_for_each_rank_moves_and_restarts() {
    on_ranks(3, |world| {
        let comm = &Comm::new(world)?;
        let mut rng = shared_rng(comm);
        let mut model = || Model::new(comm, &mut rng, [90, 70, 75], [false; 3], [false; 3]);
        model()?.check_moves(comm, &model()?)
    });
}

#[test]
fn blocks_that_are_no_tiling_are_an_error_on_all_ranks() {
    on_ranks(3, |world| {
        let comm = &Comm::new(world)?;
        let error = |last| {
            failure(Grid::from_block(
                comm,
                [8, 8],
                [[0..4, 0..8], [4..8, 0..5], last][comm.rank() as usize].clone(),
            ))
        };
        assert!(error([4..8, 4..8]).contains("cell [4, 4] is in the blocks of both rank 1 and rank 2"));
        assert!(error([4..8, 0..5]).contains("cell [4, 0] is in the blocks of both rank 1 and rank 2"));
        assert!(
            error([4..7, 5..8])
                .contains("cell [7, 5] is in no rank's block; the cells around it are of the ranks [1, 2]")
        );
        assert!(error([4..8, 5..9]).contains("rank 2 has cell [7, 8], which is outside"));
        assert!(error([4..8, Range { start: 8, end: 5 }]).contains("ends before it starts"));
        assert!(
            failure(Grid::from_block(comm, [8, 8], [0..0, 0..0]))
                .contains("cell [0, 0] is in no rank's block")
        );
        assert!(
            failure(Grid::from_block(comm, [8, 8 + comm.rank() as usize], [0..0, 0..0]))
                .contains("rank 0 has [8, 8] cells")
        );
        Ok(())
    });
}

#[test]
fn arrays_of_another_shape_or_order_are_refused_on_all_ranks() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        let rows = Grid::new(comm, [4, 8]).ranks([2, 1])?.ghosts(0);
        let columns = rows.clone().ranks([1, 2])?;
        let (good, mut target) = (Array2::<f64>::zeros((2, 8)), Array2::<f64>::zeros((4, 4)));
        let halo = Halo::of_grid(comm, &rows)?;
        let mut plan = comm.plan().array(good.as_slice().unwrap(), &halo).build()?;
        let mut repeated = comm.redistribution(&rows, &good, &columns, &target)?;
        comm.save(shared("good.dt")).grid("a", &rows, &good).write()?;
        let faults = [
            (Array2::zeros((8, 2)), "shape [8, 2]"),
            (Array2::zeros((2, 8).f()), "not in C order"),
            (Array2::zeros((2, 16)).slice_move(s![.., ..;2]), "not in C order"),
        ];
        for (bad, why) in faults {
            assert!(failure(plan.start(&bad)).contains(why));
            let mut array = if comm.rank() == 1 { bad } else { good.clone() };
            assert!(failure(comm.plan().array(&array, &halo).build()).contains(why));
            assert!(failure(comm.redistribute(&rows, &array, &columns, &mut target)).contains(why));
            assert!(failure(comm.redistribute(&columns, &target, &rows, &mut array)).contains(why));
            assert!(
                failure(repeated.run(&array, &mut target))
                    .contains(["failed to start", why][comm.rank() as usize])
            );
            assert!(failure(comm.save(shared("bad.dt")).grid("a", &rows, &array).write()).contains(why));
            assert!(failure(comm.open(shared("good.dt"))?.grid("a", &rows, &mut array)).contains(why));
        }
        assert!(
            failure(comm.redistribute(&rows, &good, &columns.staggered([true, false]), &mut target))
                .contains("target has [5, 8]")
        );
        let error = match comm.rank() {
            0 => failure(comm.redistribute(&rows, &good, &columns, &mut target)),
            _ => failure(comm.redistribute(&rows, &[0_u64; 16], &columns, &mut [0; 16])),
        };
        assert!(error.contains("f64") && error.contains("u64"), "{error}");
        repeated.run(&good, &mut target)
    });
}

#[test]
fn cells_in_one_stretch_move_with_no_copy_and_any_pointer_is_an_array() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        let cut_at = |row: usize| {
            Grid::from_block(comm, [100, 1000], [[0..row, row..100][comm.rank() as usize].clone(), 0..1000])
        };
        let (before, after) = (cut_at(50)?.ghosts_by_axis([1, 0]), cut_at(70)?.ghosts(0));
        let from = std::cell::RefCell::new(vec![0.5; before.array_len()].into_boxed_slice());
        let mut to = Box::new(vec![0.0; after.array_len()]);
        let (outcome, calls) = spy::watch(|| comm.redistribute(&before, &from.borrow(), &after, &mut to));
        assert_eq!(spy::touched(&calls, &from.borrow()) + spy::touched(&calls, &to), 20 * 8000);
        assert!(to.iter().all(|&cell| cell == 0.5));
        outcome
    });
}
