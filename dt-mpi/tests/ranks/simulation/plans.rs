//! Plans, against serial answers.

use crate::{Narrow, failure, on_each_size, on_ranks, shared_rng, spy};
use dt_core::{ByteOrder, Layout, Result};
use dt_mpi::{Comm, Grid, Halo, NOBODY, combining};
use fastrand::Rng;

/// Each element of a rank's array: the number of its cell in the grid if it is owned or exchanged, and whether
/// it is owned.
fn places<const D: usize>(
    grid: &Grid<D>,
    cells: [usize; D],
    periodic: [bool; D],
    ghosts: usize,
    corners: bool,
) -> Vec<(Option<usize>, bool)> {
    let (block, shape) = (grid.block(), grid.array_shape());
    let place = |index: usize| {
        let (mut number, mut outside) = (Some(0), 0);
        for axis in 0..D {
            let local = index / shape[axis + 1..].iter().product::<usize>() % shape[axis];
            let (at, len) = ((block[axis].start + local) as isize - ghosts as isize, cells[axis] as isize);
            outside += usize::from(local < ghosts || local >= ghosts + block[axis].len());
            number = number
                .filter(|_| periodic[axis] || (0..len).contains(&at))
                .map(|number| number * len + at.rem_euclid(len));
        }
        (number.filter(|_| corners || outside <= 1).map(|number| number as usize), outside == 0)
    };
    (0..grid.array_len()).map(place).collect()
}

/// Runs both ways over elements that each stand for a global number, or for none.
fn check(comm: &Comm, halo: &Halo, places: &[(Option<usize>, bool)]) -> Result<()> {
    let filled = |step: usize, all: bool| -> (Vec<f64>, Vec<(bool, u16)>) {
        let value = |&(number, is_owned): &(Option<usize>, bool)| match number {
            Some(number) if is_owned || all => ((number + step) as f64, (true, number as u16)),
            _ => (-1.0, (false, 0)),
        };
        places.iter().map(value).collect()
    };
    let (doubles, pairs) = filled(0, false);
    let mut plan = comm.plan().array(&doubles, halo).array(&pairs, halo).build()?;
    for step in 0..2 {
        let (mut doubles, mut pairs) = filled(step, false);
        plan.start((&doubles, &pairs))?;
        plan.finish((&mut doubles, &mut pairs))?;
        assert_eq!((doubles, pairs), filled(step, true));
    }

    let all: Vec<Vec<(Option<usize>, bool)>> = comm.all_gather(places)?;
    let (mut sums, mut order) = (
        vec![1.0 + f64::from(comm.rank()); places.len()],
        vec![(true, 1 + comm.rank() as u16); places.len()],
    );
    plan.start_backwards((&sums, &order))?;
    let in_order =
        |old: &mut (bool, u16), new: (bool, u16)| *old = (old.0, old.1.wrapping_mul(7).wrapping_add(new.1));
    plan.finish_backwards((&mut sums, combining(&mut order, in_order)))?;
    for (nth, &(number, is_owned)) in places.iter().enumerate() {
        let mut expected = (1.0 + f64::from(comm.rank()), (true, 1 + comm.rank() as u16));
        for (rank, places) in (1_u16..).zip(&all) {
            for _ in places.iter().filter(|&&place| is_owned && place == (number, false)) {
                expected.0 += f64::from(rank);
                in_order(&mut expected.1, (true, rank));
            }
        }
        assert_eq!((sums[nth], order[nth]), expected);
    }
    Ok(())
}

fn check_grid<const D: usize>(comm: &Comm, rng: &mut Rng) -> Result<()> {
    let (cells, periodic) = ([0; D].map(|_| rng.usize(1..18 / D)), [0; D].map(|_| rng.bool()));
    let (ghosts, corners) = (rng.usize(..=4 - D / 2), rng.bool());
    let mut grid = Grid::new(comm, cells).periodic(periodic).ghosts(ghosts);
    if corners {
        grid = grid.corners();
    }
    if rng.bool() {
        grid =
            grid.ranks(std::array::from_fn(|axis| if axis == D - 1 { comm.size() as usize } else { 1 }))?;
    }
    let places = places(&grid, cells, periodic, ghosts, corners);
    let owned: Vec<_> = places
        .iter()
        .enumerate()
        .filter(|(_, place)| place.1)
        .map(|(index, place)| (index, place.0.unwrap()))
        .collect();
    assert_eq!(comm.all_reduce(owned.len(), |a, b| a + b)?, cells.iter().product::<usize>());
    for (index, number) in owned {
        let cell =
            std::array::from_fn(|axis| number / cells[axis + 1..].iter().product::<usize>() % cells[axis]);
        assert_eq!((grid.index(cell), grid.owner(cell)), (index, comm.rank()));
    }
    assert_eq!(grid.owner(cells), NOBODY);
    check(comm, &Halo::of_grid(comm, &grid)?, &places)
}

#[test]
fn the_ghosts_of_any_grid() {
    on_each_size(6, |comm| {
        let mut rng = shared_rng(comm);
        (0..if comm.size() > 3 { 2 } else { 6 }).try_for_each(|_| {
            check_grid::<1>(comm, &mut rng)
                .and(check_grid::<2>(comm, &mut rng))
                .and(check_grid::<3>(comm, &mut rng))
        })
    });
}

#[test]
fn the_ghosts_of_any_mesh() {
    on_each_size(4, |comm| {
        let mut rng = shared_rng(comm);
        for count in [1, 5, 60] {
            let mut nodes: Vec<_> = (0..count).map(|nth| (nth * nth, rng.i32(0..comm.size()))).collect();
            rng.shuffle(&mut nodes);
            let needs: Vec<Vec<_>> = (0..comm.size())
                .map(|_| (0..rng.usize(..20)).map(|_| nodes[rng.usize(..count)].0).collect())
                .collect();
            let owned: Vec<_> =
                nodes.iter().filter(|node| node.1 == comm.rank()).map(|node| node.0).collect();
            let needed = &needs[comm.rank() as usize];
            let places = owned
                .iter()
                .map(|&index| (Some(index), true))
                .chain(needed.iter().map(|&index| (Some(index), false)));
            let order = if comm.rank() % 2 == 0 { ByteOrder::Big } else { ByteOrder::Little };
            check(
                &comm.byte_order(order),
                &Halo::of_indices(comm, &owned, needed)?,
                &places.collect::<Vec<_>>(),
            )?;
        }
        let rank = comm.rank() as usize;
        assert!(
            failure(Halo::of_indices(comm, &[rank], &[99])).contains("needs index 99, which no rank owns")
        );
        assert!(
            failure(Halo::of_indices(comm, &[rank as u64, u64::MAX, u64::MAX], &[]))
                .contains("is owned twice")
        );
        assert!(
            failure(Halo::of_indices(comm, &[comm.rank()], &[-comm.rank() - 1]))
                .contains("element 1 is negative")
        );
        Ok(())
    });
}

fn cells<T: dt_core::Datatype + 'static>(indices: &[usize]) -> Layout {
    Layout::indexed_block(1, indices, &Layout::of::<T>().unwrap()).unwrap()
}

#[test]
fn a_mismatch_is_found_at_once_on_all_ranks() {
    on_ranks(3, |world| {
        let comm = Comm::new(world)?;
        let (is_bad, right, left) = (comm.rank() == 1, (comm.rank() + 1) % 3, (comm.rank() + 2) % 3);
        let ring = |sent: &[usize], to, received: &[usize]| {
            let halo = Halo::new().send(to, &cells::<u8>(sent)).receive(left, &cells::<u8>(received));
            failure(comm.plan().array(&[0_u8; 3], &halo).build())
        };
        assert!(
            ring(if is_bad { &[0, 1] } else { &[0] }, right, &[2])
                .ends_with("array 0: rank 1 sends 2 bytes, where 1 are received")
        );
        assert!(ring(&[0], if is_bad { NOBODY } else { right }, &[2]).contains("rank 1 sends 0 bytes"));
        assert!(ring(&[0], if is_bad { 3 } else { right }, &[2]).contains("there is no rank 3"));
        assert!(ring(&[0], right, if is_bad { &[3] } else { &[2] }).contains("of a slice of 3 bytes"));
        assert!(ring(&[0, 1], right, if is_bad { &[2, 2] } else { &[1, 2] }).contains("overlap"));

        let halo = Halo::of_grid(&comm, &Grid::new(&comm, [3]))?;
        let plan = if is_bad {
            comm.plan().array(&[(0_u8, 0_u8); 3], &halo)
        } else {
            comm.plan().array(&[[0_u8; 2]; 3], &halo)
        };
        assert!(failure(plan.build()).contains("of another type"));
        assert!(
            failure(comm.plan().array(&vec![0; 3 + usize::from(is_bad)], &halo).build())
                .contains("it must have 3")
        );
        assert!(
            failure(Halo::of_grid(&comm, &Grid::new(&comm, [3]).periodic([is_bad])))
                .contains("that of rank 0 has")
        );
        assert!(failure(Grid::new(&comm, [3, 3]).ranks([2, 2])).contains("3 ranks do not make"));
        Ok(())
    });
}

#[test]
fn a_failed_step_reaches_the_peers_and_spoils_no_later_one() {
    on_ranks(3, |world| {
        let comm = Comm::new(world)?;
        let halo = Halo::of_grid(&comm, &Grid::new(&comm, [3]))?;
        let mut row = [Narrow(comm.rank() as u32); 3];
        let mut plan = comm.plan().array(&row, &halo).build()?;
        for cause in ["256", "the plan is for 3 elements", "there are 2 arrays"] {
            if comm.rank() == 0 {
                let started = match cause {
                    "256" => plan.start(&[Narrow(256); 3]),
                    "there are 2 arrays" => plan.start([&row, &row]),
                    _ => plan.start(&[0_u32; 3]),
                };
                assert!(failure(started).contains(cause));
                assert!(failure(plan.finish(&mut row)).contains("no step"));
                continue;
            }
            plan.start(&row)?;
            assert!(failure(plan.start(&row)).contains("has not been finished"));
            assert_eq!(plan.finish(&mut row).is_err(), comm.rank() == 1);
        }
        plan.start(&row)?;
        plan.finish(&mut row)?;
        assert_eq!(row.map(|cell| cell.0), [[0, 0, 1], [0, 1, 2], [1, 2, 2]][comm.rank() as usize]);
        plan.start(&row)
    });
}

#[test]
fn plans_that_are_under_way_together_do_not_meet_and_allocate_nothing() {
    on_ranks(2, |world| {
        let (comm, ours) = (Comm::new(world)?, mpi::traits::Communicator::rank(world));
        let grid = Grid::new(&comm, [4, 40_000]).ranks([2, 1])?.periodic([true, true]).corners();
        let halo = Halo::of_grid(&comm, &grid)?;
        let mut fields = [10, 20].map(|base| vec![base + ours; grid.array_len()]);
        let mut plans =
            [comm.plan().array(&fields[0], &halo).build()?, comm.plan().array(&fields[1], &halo).build()?];
        let mut step = || -> Result<()> {
            let order = [ours as usize, 1 - ours as usize];
            order.iter().try_for_each(|&nth| plans[nth].start(&fields[nth]))?;
            (0..2).try_for_each(|nth| plans[nth].finish(&mut fields[nth]))?;
            assert_eq!([fields[0][0], fields[1][0]], [11 - ours, 21 - ours]);
            let mut kept = |old: &mut i32, _| *old += 0;
            plans[0].start_backwards(&fields[0])?;
            plans[0].finish_backwards(combining(&mut fields[0], &mut kept))
        };
        step()?;
        let (outcome, allocations) = spy::allocations(step);
        assert_eq!(allocations, 0);
        outcome
    });
}

#[test]
fn a_ghost_is_found_by_its_steps_from_a_cell() {
    on_ranks(2, |world| {
        let comm = Comm::new(world)?;
        // Each rank has 2 x 3 cells, in an array of 6 x 7.
        let grid = Grid::new(&comm, [4, 3]).ranks([2, 1])?.ghosts(2).corners();
        let first = [2 * comm.rank() as usize, 0];
        assert_eq!(
            [[0, 0], [-2, -2], [1, -1], [3, 4]].map(|steps| grid.index_near(first, steps)),
            [16, 0, 22, 41]
        );
        std::panic::set_hook(Box::new(|_| ()));
        let is_refused = |steps| std::panic::catch_unwind(|| grid.index_near(first, steps)).is_err();
        assert!([[-3, 0], [4, 0], [0, -3], [0, 5]].into_iter().all(is_refused));

        let outside = comm.migrate(&mut vec![[4, 0]], |&cell| grid.owner(cell));
        assert!(failure(outside).contains("wrap its position around, or remove it with `retain` first"));
        Ok(())
    });
}

#[test]
fn a_grid_of_another_communicator_is_refused() {
    use mpi::topology::{Color, Communicator};

    on_ranks(2, |world| {
        let comm = Comm::new(world)?;
        let halo_on = |color, key| -> Result<Halo> {
            let other = world.split_by_color_with_key(Color::with_value(color), key).unwrap();
            Halo::of_grid(&comm, &Grid::new(&Comm::new(&other)?, [8]))
        };
        assert!(failure(halo_on(comm.rank(), 0)).contains("the grid is for 1 ranks, but there are 2"));
        assert!(failure(halo_on(0, -comm.rank())).contains("whose ranks are in another order"));
        Ok(())
    });
}

#[test]
fn a_corner_that_nothing_fills_is_refused() {
    crate::on_ranks(1, |world| {
        let grid = Grid::new(&Comm::new(world)?, [4, 4]);
        // Beyond an edge, no ghost is ever filled.
        assert_eq!(grid.index_near([3, 3], [1, 1]), 35);
        let grid = grid.periodic([true, true]);
        assert_eq!([grid.index_near([2, 2], [1, 1]), grid.index_near([2, 3], [1, 1])], [28, 29]);
        assert_eq!(crate::unless_it_panics(|| grid.index_near([3, 0], [1, -1])), None);
        assert_eq!(grid.corners().index_near([3, 0], [1, -1]), 30);
        Ok(())
    });
}

#[test]
fn an_update_sends_the_old_values_even_where_it_overwrites_them() {
    crate::on_ranks(1, |world| {
        let comm = dt_mpi::Comm::new(world)?;
        let cell = |index| dt_core::Layout::indexed_block(1, &[index], &dt_core::Layout::of::<i32>()?);
        let swap = dt_mpi::Halo::new()
            .send(0, &cell(0)?)
            .send(0, &cell(1)?)
            .receive(0, &cell(1)?)
            .receive(0, &cell(0)?);
        let mut pair = [1, 2];
        comm.plan().array(&pair, &swap).build()?.update(&mut pair)?;
        assert_eq!(pair, [2, 1]);
        Ok(())
    });
}
