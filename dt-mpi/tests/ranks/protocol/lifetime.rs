//! What is dropped, leaked or late. No drop waits, nothing piles up, and nothing reaches another `Comm`.

use crate::{Cargo, await_signal, failure, on_ranks, peak_memory, signal, spy};
use dt_mpi::{ANY, Comm, Grid, Halo};
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

#[test]
fn dropped_sends_are_freed_during_collectives() {
    on_ranks(2, |world| {
        let (comm, snapshot, before) = (Comm::new(world)?, vec![1_u8; 1 << 20], peak_memory());
        for _ in 0..200 {
            match comm.rank() {
                0 => drop(comm.immediate_send(&snapshot, 1, 0)?),
                _ => drop(comm.receive::<Vec<u8>>(0, 0)?),
            }
            comm.barrier()?;
        }
        assert!(peak_memory() - before < 60 << 20, "{} bytes", peak_memory() - before);
        Ok(())
    });
}

/// The other chores rest for ten times as long as they took.
#[test]
fn dropped_sends_are_freed_after_a_slow_chore() {
    static FREED: AtomicUsize = AtomicUsize::new(0);
    #[derive(dt_core::Datatype, Clone)]
    struct Snapshot(Vec<u8>);
    impl Drop for Snapshot {
        fn drop(&mut self) {
            if FREED.fetch_add(1, Relaxed) == 0 {
                std::thread::sleep(Duration::from_millis(300));
            }
        }
    }
    on_ranks(1, |world| {
        let (comm, mut target) = (Comm::new(world)?, Snapshot(Vec::new()));
        for sent in 0..50 {
            drop(comm.immediate_send_owned(Snapshot(vec![1; 1 << 20]), 0, 0).unwrap());
            comm.receive_into(&mut target, 0, 0)?;
            std::thread::sleep(Duration::from_millis(2));
            comm.barrier()?;
            assert!(FREED.load(Relaxed) + 3 >= sent, "{sent} were sent, and {FREED:?} freed");
        }
        Ok(())
    });
}

#[test]
fn a_forgotten_send_arrives_though_its_rank_ends() {
    on_ranks(2, |world| {
        let comm = Comm::new(world)?;
        for cargo in [10, 10_000, 700_000].map(|size| Cargo::new(0, size)) {
            if comm.rank() == 0 {
                std::mem::forget(comm.immediate_send(&cargo, 1, 0)?);
            } else {
                std::thread::sleep(Duration::from_millis(50));
                assert!(comm.receive::<Cargo>(0, 0)?.0 == cargo);
            }
        }
        Ok(())
    });
}

#[test]
fn a_body_keeps_its_tag_however_many_follow() {
    spy::TAG_BOUND.store(32_767, Relaxed);
    on_ranks(1, |world| {
        let comm = Comm::new(world)?;
        assert!(failure(comm.send(&0, 0, 32_768)).ends_with("0..=32767"));
        let pending = comm.immediate_send(&vec![1_u8; 17_000], 0, 1)?;
        let (later, mut target) = (vec![2_u8; 17_000], Vec::<u8>::new());
        for _ in 0..17_000 {
            comm.send_receive(&later, 0, &mut target, 0, 2)?;
            assert_eq!(target[0], 2);
        }
        assert_eq!(comm.receive::<Vec<u8>>(0, 1)?.0[0], 1);
        pending.wait()
    });
}

#[test]
fn more_bodies_than_tags_are_an_error() {
    spy::TAG_BOUND.store(24, Relaxed);
    on_ranks(1, |world| {
        let comm = Comm::new(world)?;
        let send = |nth: u8| comm.immediate_send(&vec![nth; 17_000], 0, 0);
        let requests = (0..10).map(send).collect::<Result<Vec<_>, _>>()?;
        assert!(failure(send(10)).starts_with("10 large values are on their way"));
        for (request, nth) in requests.into_iter().zip(0..) {
            assert_eq!(comm.receive::<Vec<u8>>(0, 0)?.0[0], nth);
            request.wait()?;
        }
        send(10).map(drop)
    });
}

#[test]
fn a_late_answer_to_a_dropped_comm_is_thrown_away() {
    on_ranks(2, |world| {
        let outer = Comm::new(world)?;
        for (seed, size) in [(0, 10), (1, 10_000), (0, 100_000), (1, 700_000), (2, 10)] {
            let comm = Comm::new(world)?;
            if comm.rank() == 0 {
                assert!(!comm.immediate_receive(ANY, ANY)?.wait_timeout(Duration::from_millis(5)));
                drop(comm);
                signal("given up");
            } else {
                await_signal("given up");
                comm.send(&Cargo::new(seed, size), 0, 0)?;
            }
            // After the last, rank 0 goes straight on to end MPI.
            if seed < 2 {
                outer.barrier()?;
                assert!(world.duplicate().any_process().immediate_probe().is_none());
            }
        }
        Ok(())
    });
}

#[test]
fn no_drop_waits_for_a_peer() {
    on_ranks(2, |world| {
        let comm = Comm::new(world)?;
        let grid = Grid::new(&comm, [2, 9000]).ranks([2, 1])?;
        let heat = vec![0.0_f64; grid.array_len()];
        let halo = Halo::of_grid(&comm, &grid)?;
        let mut plan = comm.plan().array(&heat, &halo).build()?;
        let mut failed = comm.plan().array(&heat, &halo).build()?;
        let cargoes = [12_000, 700_000].map(|size| Cargo::new(0, size));
        if comm.rank() == 1 {
            let _requests = cargoes.each_ref().map(|cargo| comm.immediate_send(cargo, 0, 0).unwrap());
            signal("started");
            await_signal("dropped");
            return Ok(());
        }
        let mut receives = [comm.immediate_receive(1, 0)?, comm.immediate_receive(1, 0)?];
        await_signal("started");
        comm.wait_all_timeout(&mut receives, Duration::from_millis(20));
        plan.start(&heat)?;
        assert!(failed.start(&heat[1..]).is_err());
        drop((receives, plan, failed, comm.immediate_send(&cargoes[1], 1, 0)?, comm));
        signal("dropped");
        Ok(())
    });
}

#[test]
fn a_leaked_plan_does_not_hold_up_the_end() {
    on_ranks(2, |world| {
        let comm = Comm::new(world)?;
        let grid = Grid::new(&comm, [8]);
        let heat = vec![0.0_f64; grid.array_len()];
        let mut plan = comm.plan().array(&heat, &Halo::of_grid(&comm, &grid)?).build()?;
        if comm.rank() == 0 {
            plan.start(&heat)?;
            plan.start(&heat).unwrap_err();
        }
        std::mem::forget(plan);
        Ok(())
    });
}

/// A body that was left with MPI would have been copied, and would only move during its sender's next call.
#[test]
fn a_send_waits_for_a_receiver_that_computes_or_makes_other_calls() {
    on_ranks(2, |world| {
        let (comm, cells) = (Comm::new(world)?, vec![1.5_f64; 1 << 17]);
        for way in 0..3 {
            if comm.rank() == 0 {
                await_signal("posted");
                let (outcome, calls) = spy::watch(|| comm.send(&cells, 1, 0));
                assert_eq!(outcome.map(|()| spy::touched(&calls, &cells))?, 1 << 20);
                signal("sent");
                if way != 1 {
                    await_signal("received");
                }
                comm.barrier()?;
                continue;
            }
            let request = comm.immediate_receive(0, 0)?;
            signal("posted");
            match way {
                0 => std::thread::sleep(Duration::from_millis(100)),
                1 => comm.barrier()?,
                _ => {
                    while !crate::shared("sent").exists() {
                        comm.send(&0, dt_mpi::NOBODY, 0)?;
                    }
                }
            }
            assert!(request.wait::<Vec<f64>>()?.0 == cells);
            await_signal("sent");
            if way != 1 {
                signal("received");
                comm.barrier()?;
            }
        }
        Ok(())
    });
}

#[test]
fn a_doubtful_receive_holds_up_only_those_that_could_have_its_value() {
    on_ranks(3, |world| {
        let (comm, slow) = (Comm::new(world)?, Cargo::new(0, 16_000));
        match comm.rank() {
            0 => {
                let mut request = comm.immediate_receive(1, 0)?;
                await_signal("started");
                request.wait_timeout(Duration::from_millis(20));
                drop(request);
                let later = comm.immediate_receive(1, ANY)?;
                assert_eq!(comm.receive::<u8>(2, ANY)?.0, 2);
                signal("go on");
                assert_eq!(comm.receive::<u8>(1, ANY)?.0, 1);
                assert!(later.wait::<Cargo>()?.0 == slow);
            }
            1 => {
                let requests = [comm.immediate_send(&slow, 0, 0)?, comm.immediate_send(&1_u8, 0, 0)?];
                signal("started");
                await_signal("go on");
                requests.into_iter().try_for_each(|request| request.wait())?;
            }
            _ => comm.send(&2_u8, 0, 0)?,
        }
        Ok(())
    });
}

#[test]
fn an_exchange_makes_calls_and_holds_memory_in_proportion() {
    on_ranks(1, |world| {
        let comm = Comm::new(world)?;
        let ids: Vec<u64> = (0..100_000).collect();
        let (came, calls) = spy::watch(|| comm.exchange::<u64>(ids.iter().map(|id| (0, id))));
        assert!(came?.into_iter().map(|pair| pair.1).eq(ids) && calls.is_empty());
        let resident =
            || std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse::<u64>();
        let before = resident().unwrap();
        comm.all_to_all(&[vec![(1_u8, 2_u16); 20 << 20]])?;
        assert!(resident().unwrap() < before + 2500);
        Ok(())
    });
}

#[test]
fn many_pairs_keep_their_order() {
    on_ranks(3, |world| {
        let comm = Comm::new(world)?;
        for (count, len) in [(30_000, 1), (700, 9000)] {
            let values: Vec<_> = (0..count).map(|nth| (nth, vec![comm.rank() as u8; len])).collect();
            let came = comm.exchange::<(i32, Vec<u8>)>(values.iter().map(|value| (value.0 % 2, value)))?;
            let wanted = |from| {
                (0..count)
                    .filter(|nth| nth % 2 == comm.rank())
                    .map(move |nth| (from, (nth, vec![from as u8; len])))
            };
            assert!(came.into_iter().eq((0..3).flat_map(wanted)));
        }
        Ok(())
    });
}

#[test]
fn a_send_ends_though_its_matched_receive_is_dropped_with_its_comm() {
    on_ranks(2, |world| {
        let (comm, short_lived) = (Comm::new(world)?, Comm::new(world)?);
        if comm.rank() == 0 {
            let request = short_lived.immediate_receive(1, 0)?;
            world.process_at_rank(1).receive::<u8>();
            drop((request, short_lived));
            std::thread::sleep(Duration::from_millis(5));
            comm.send(&1, 1, 0)?;
        } else {
            // This message follows the head, so rank 0's receive has matched once it has come.
            spy::before_next("MPI_Irecv", || SimpleCommunicator::world().process_at_rank(0).send(&0_u8));
            short_lived.send(&vec![1_u8; 4 << 20], 0, 0)?;
            assert_eq!(comm.receive::<i32>(0, 0)?.0, 1);
        }
        world.barrier();
        Ok(())
    });
}

#[test]
fn a_value_on_its_way_holds_up_no_other_sender() {
    on_ranks(3, |world| {
        let comm = Comm::new(world)?;
        match comm.rank() {
            1 => {
                let request = comm.immediate_send(&vec![1_u8; 1 << 20], 0, 1)?;
                signal("started");
                await_signal("taken");
                request.wait()
            }
            2 => {
                await_signal("tried");
                comm.send(&vec![2_u8], 0, 1)
            }
            _ => {
                await_signal("started");
                let mut senders = Vec::new();
                let mut poll = || {
                    comm.try_receive::<Vec<u8>>(ANY, 1).map(|got| senders.extend(got.map(|got| got.1.source)))
                };
                (0..100).try_for_each(|_| poll())?;
                signal("tried");
                while !senders.contains(&2) {
                    senders.extend(comm.try_receive::<Vec<u8>>(ANY, 1)?.map(|got| got.1.source));
                }
                signal("taken");
                if senders.contains(&1) { Ok(()) } else { comm.receive::<Vec<u8>>(1, 1).map(drop) }
            }
        }
    });
}
