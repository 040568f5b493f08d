//! The user's code panics, calls dt or ends MPI, in the middle of a call.

use crate::{failure, is_rank, launch, on_ranks, unless_it_panics};
use dt_core::{Datatype, Layout, Proxy, Result};
use dt_mpi::{Comm, Halo};
use mpi::traits::*;
use std::cell::Cell;
use std::convert::Infallible;

/// When a value runs the user's code.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Moment {
    Pack,
    Unpack,
    Blank,
    Drop,
}

const MOMENTS: [Moment; 4] = [Moment::Pack, Moment::Unpack, Moment::Blank, Moment::Drop];

// The moment that panics, after so many that do not.
thread_local!(static FUSE: Cell<Option<(Moment, u32)>> = const { Cell::new(None) });

fn reach(now: Moment) {
    match FUSE.get() {
        Some((moment, left)) if moment == now && !std::thread::panicking() => {
            FUSE.set(left.checked_sub(1).map(|left| (moment, left)));
            assert!(left > 0, "the fuse has burnt down");
        }
        _ => {}
    }
}

/// Runs `work` with a fuse, whose panic must come out of it.
fn with_fuse<R>(fuse: Option<(Moment, u32)>, work: impl FnOnce() -> R) -> Option<R> {
    FUSE.set(fuse);
    let outcome = unless_it_panics(work);
    assert_eq!(outcome.is_none(), FUSE.take().is_none() && fuse.is_some(), "{fuse:?}");
    outcome
}

#[derive(Datatype)]
struct Stand(u8);

impl Proxy<u8> for Stand {
    type Error = Infallible;

    fn from_value(value: &u8) -> Result<Self, Infallible> {
        reach(Moment::Pack);
        Ok(Self(*value))
    }

    fn into_value(self) -> Result<u8, Infallible> {
        reach(Moment::Unpack);
        Ok(self.0)
    }

    fn blank_value() -> u8 {
        0
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Local;

impl Default for Local {
    fn default() -> Self {
        reach(Moment::Blank);
        Self
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        reach(Moment::Drop);
    }
}

#[derive(Datatype, Clone, Debug, PartialEq)]
struct Touchy {
    #[datatype(with = Stand)]
    seed: u8,
    #[datatype(skip)]
    local: Local,
    /// Its elements are made before `dense` comes.
    parts: Vec<Part>,
    dense: Vec<u8>,
}

#[derive(Datatype, Clone, Debug, PartialEq)]
struct Part(u8, #[datatype(skip)] Local);

fn touchy(seed: u8, len: usize) -> Touchy {
    Touchy { seed, local: Local, parts: vec![Part(seed, Local)], dense: vec![seed; len] }
}

const LENS: [usize; 3] = [1, 1000, 100_000];

/// Each moment with each delay, on one rank and on all.
fn fuses(rank: i32) -> impl Iterator<Item = Option<(Moment, u32)>> {
    let fuses = MOMENTS.into_iter().flat_map(|moment| (0..6).map(move |delay| (moment, delay)));
    fuses.flat_map(move |fuse| [(rank == 1).then_some(fuse), Some(fuse)])
}

#[test]
fn a_panic_in_a_collective_leaves_none_waiting_and_nothing_behind() {
    on_ranks(3, |world| {
        let comm = &Comm::new(world)?;
        for len in LENS {
            let (mut value, values) = (touchy(1, len), vec![touchy(1, len); 3]);
            for fuse in fuses(world.rank()) {
                with_fuse(fuse, || comm.broadcast(&mut value, 1));
                with_fuse(fuse, || comm.gather::<Touchy>(&values[0], 1));
                with_fuse(fuse, || comm.all_gather::<Touchy>(&values[0]));
                with_fuse(fuse, || comm.scatter(&values, 1));
                with_fuse(fuse, || comm.all_to_all(&values));
                let next = vec![touchy(2, len); 3];
                assert!(comm.all_to_all(&next)? == next);
            }
        }
        Ok(())
    });
}

#[test]
fn a_panic_in_packing_is_an_error_on_the_other_ranks() {
    on_ranks(2, |world| {
        let (value, other) = (touchy(1, 1), 1 - world.rank());
        let fuse = (world.rank() == 1).then_some((Moment::Pack, 0));
        let comm = &Comm::new(world)?;
        let mut target = value.clone();
        let outcomes = [
            with_fuse(fuse, || comm.all_gather::<Touchy>(&value).map(drop)),
            with_fuse(fuse, || comm.broadcast(&mut target, 1)),
            with_fuse(fuse, || comm.send_receive(&value, other, &mut target, other, 0).map(drop)),
        ];
        for outcome in outcomes.into_iter().flatten() {
            assert_eq!(failure(outcome), "rank 1 failed: it has panicked");
        }
        Ok(())
    });
}

#[test]
fn a_panic_in_an_iterator_is_an_error_on_the_other_ranks() {
    on_ranks(2, |world| {
        let (comm, mut numbers) = (Comm::new(world)?, [0, 0]);
        let check = || assert_eq!(comm.rank(), 0);
        let outcomes = [
            unless_it_panics(|| comm.all_gather_into(&1, numbers.iter_mut().inspect(|_| check()))),
            unless_it_panics(|| comm.gather_into(&1, numbers.iter_mut().inspect(|_| check()), 1)),
            unless_it_panics(|| comm.scatter_into([1, 2].iter().inspect(|_| check()), &mut 0, 1)),
            unless_it_panics(|| comm.all_to_all_into([1, 2].iter().inspect(|_| check()), &mut numbers)),
        ];
        for outcome in outcomes {
            let expected = (comm.rank() == 0).then(|| "rank 1 failed: it has panicked".into());
            assert_eq!(outcome.map(failure), expected);
        }
        // Only the root's list counts.
        let outcome = unless_it_panics(|| comm.scatter_into([1, 2].iter().inspect(|_| check()), &mut 0, 0));
        assert!(outcome.is_none_or(|outcome| outcome.is_ok()));
        assert_eq!(comm.all_gather::<i32>(&comm.rank())?, [0, 1]);
        Ok(())
    });
}

#[test]
fn a_panic_in_a_reduction_leaves_none_waiting_and_nothing_behind() {
    on_ranks(3, |world| {
        let comm = Comm::new(world)?;
        for len in LENS {
            for fuse in fuses(comm.rank()) {
                let value = || touchy(1, len);
                with_fuse(fuse, || comm.all_reduce(value(), |a, _| a));
                with_fuse(fuse, || comm.reduce(value(), |a, _| a, 1));
                with_fuse(fuse, || comm.scan(value(), |a, _| a));
                with_fuse(fuse, || comm.exclusive_scan(value(), |a, _| a));
                assert!(comm.all_reduce(touchy(2, len), |a, _| a)? == touchy(2, len));
            }
        }
        Ok(())
    });
}

#[test]
fn a_panic_in_receiving_does_not_stop_a_ranks_own_sends() {
    on_ranks(2, |world| {
        let (comm, value) = (Comm::new(world)?, touchy(1, 100_000));
        for to in [comm.rank(), 1 - comm.rank()] {
            for fuse in fuses(comm.rank()) {
                let mut target = Touchy { parts: Vec::new(), ..touchy(0, 0) };
                with_fuse(fuse, || comm.send_receive(&value, to, &mut target, to, 0));
                with_fuse(fuse, || comm.exchange::<Touchy>([(to, &value), (to, &value)]));
            }
        }
        Ok(())
    });
}

#[test]
fn the_drop_of_a_value_that_was_left_to_be_sent_spoils_no_other_call() {
    on_ranks(1, |world| {
        let comm = Comm::new(world)?;
        drop(comm.immediate_send_owned(touchy(1, 100_000), 0, 0)?);
        let mut target = touchy(1, 0);
        comm.receive_into(&mut target, 0, 0)?;
        FUSE.set(Some((Moment::Drop, 0)));
        while FUSE.get().is_some() {
            assert_eq!(unless_it_panics(|| comm.exchange([(0, &7)])).transpose()?, Some(vec![(0, 7)]));
        }
        Ok(())
    });
}

#[test]
fn a_collective_inside_another_is_refused() {
    on_ranks(4, |world| {
        let comm = Comm::new(world)?;
        let add = |a, b| {
            let inner = [comm.all_reduce(1000, |a, b| a + b).map(drop), comm.barrier()];
            assert!(inner.map(failure).iter().all(|error| error.contains("another collective")));
            a + b
        };
        assert_eq!(comm.reduce(1, add, 0)?, (comm.rank() == 0).then_some(4));
        assert_eq!(comm.all_reduce(1, add)?, 4);
        comm.migrate(&mut vec![1], |&one| add(one, 1))?;
        comm.exchange::<i32>([&1].map(|one| (0, one)).into_iter().inspect(|_| _ = add(1, 1)))?;
        comm.barrier()
    });
}

#[test]
fn concurrent_collectives_on_one_comm_are_refused() {
    crate::on_ranks_with(mpi::Threading::Multiple, 2, |world| {
        let comm = Comm::new(world)?;
        let add = |a, b| {
            let other = std::thread::scope(|scope| scope.spawn(|| comm.all_gather::<u8>(&0_u8)).join());
            assert!(failure(other.unwrap()).contains("another collective"));
            a + b
        };
        comm.all_reduce(1, add).map(|sum| assert_eq!(sum, 2))
    });
}

#[test]
fn a_closure_that_ends_mpi_gets_an_error() {
    if !is_rank() {
        return launch(4, &[]);
    }
    let mut universe = mpi::initialize();
    let comm = Comm::new(&universe.as_ref().unwrap().world()).unwrap();
    let outcome = comm.all_reduce(1, |a, b| {
        universe = None;
        a + b
    });
    assert!(failure(outcome).contains("not finalised"));
    println!("this rank has finished");
}

#[test]
fn printing_a_plan_does_not_read_what_mpi_is_writing() {
    on_ranks(2, |world| {
        let (comm, other) = (Comm::new(world)?, 1 - world.rank());
        let (layout, mut cells) = (Layout::contiguous(2, &Layout::of::<u8>()?)?, [201_u8, 202]);
        let halo = Halo::new().send(other, &layout).receive(other, &layout);
        let mut plan = comm.plan().array(&cells, &halo).build()?;
        plan.start(&cells)?;
        assert!(!format!("{plan:?}").contains("201, 202"));
        plan.finish(&mut cells)
    });
}
