//! Ranks whose collectives differ, and messages of another type.

use crate::{Cargo, failure, on_ranks};
use dt_core::{ByteOrder, Config, Datatype, ErrorKind, Result};
use dt_mpi::{Comm, Grid, Halo};
use mpi::traits::*;

fn assert_refused<T>(outcome: Result<T>, words: &[&str]) {
    let error = outcome.err().expect("an error");
    assert_eq!(error.kind(), ErrorKind::Mismatch, "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{error}");
}

#[test]
fn a_stray_reduce_is_named_and_ends_the_collectives_of_its_comm_alone() {
    on_ranks(2, |world| {
        let (comm, other) = (Comm::new(world)?, Comm::new(world)?);
        if comm.rank() == 1 {
            comm.reduce(1000, |a, b| a + b, 0)?;
        }
        let words = ["number 1 of rank 0 is all_reduce", "number 1 of rank 1 is reduce with root 0"];
        assert_refused(comm.all_reduce(1, |a, b| a + b), &words);
        assert_refused(comm.barrier(), &words);
        let mut theirs = 9;
        comm.send_receive(&comm.rank(), 1 - comm.rank(), &mut theirs, 1 - comm.rank(), 0)?;
        assert_eq!((theirs, other.all_reduce(1, |a, b| a + b)?), (1 - comm.rank(), 2));
        Ok(())
    });
}

#[test]
fn two_roots_spoil_no_later_call() {
    on_ranks(2, |world| {
        for size in [1, 10_000, 100_000] {
            let comm = Comm::new(world)?;
            let _ = comm.scatter(&[Cargo::new(0, size), Cargo::new(0, size)], comm.rank());
            let next = comm.scatter(&[7, 7], 0);
            assert!(next.as_ref().map_or(true, |&value| value == 7 && comm.rank() == 0), "{next:?}");
            assert_refused(comm.barrier(), &["scatter with root 0", "scatter with root 1"]);
        }
        Ok(())
    });
}

#[test]
fn ranks_that_only_wait_for_each_other_get_an_error() {
    on_ranks(2, |world| {
        let comm = Comm::new(world)?;
        assert_refused(
            comm.broadcast(&mut 0, 1 - comm.rank()),
            &["broadcast with root 0", "broadcast with root 1"],
        );
        let comm = Comm::new(world)?;
        assert_refused(
            comm.reduce(1, |a, b| a + b, comm.rank()),
            &["rank 0 is reduce with root 0", "rank 1"],
        );
        Ok(())
    });
}

#[test]
fn a_rank_that_has_ended_leaves_none_waiting() {
    on_ranks(3, |world| {
        let comm = Comm::new(world)?;
        comm.barrier()?;
        if comm.rank() != 1 {
            assert_refused(
                comm.all_gather::<i32>(&0),
                &["is all_gather", "rank 1 has dropped its Comm or ended, after 1"],
            );
        }
        Ok(())
    });
}

#[test]
fn halos_plans_and_files_are_collectives_too() {
    on_ranks(2, |world| {
        let comm = Comm::new(world)?;
        let (path, grid) = (crate::shared("state.dt"), Grid::new(&comm, [4]));
        comm.save(&path).value("step", &1).list("ids", &[1]).write()?;
        type Call<'a> = &'a dyn Fn(&Comm, &dt_mpi::SharedFile) -> Result<()>;
        let calls: [(&str, Call<'_>); 9] = [
            ("Halo::of_grid", &|comm, _| Halo::of_grid(comm, &grid).map(drop)),
            ("Halo::of_indices", &|comm, _| Halo::of_indices(comm, &[comm.rank()], &[]).map(drop)),
            ("a plan's build", &|comm, _| comm.plan().build().map(drop)),
            ("save", &|comm, _| comm.save(&path).write()),
            ("open", &|comm, _| comm.open(&path).map(drop)),
            ("a file's value", &|_, file| file.value::<i32>("step").map(drop)),
            ("a file's list", &|_, file| file.list::<i32>("ids").map(drop)),
            ("migrate", &|comm, _| comm.migrate(&mut vec![1], |_| 0)),
            ("barrier", &|comm, _| comm.barrier()),
        ];
        for pair in calls.windows(2) {
            let comm = Comm::new(world)?;
            let file = comm.open(&path)?;
            assert_refused(pair[comm.rank() as usize].1(&comm, &file), &[pair[0].0, pair[1].0]);
        }
        Ok(())
    });
}

#[test]
fn other_errors_leave_the_comm_usable() {
    on_ranks(3, |world| {
        let comm = Comm::new(world)?;
        assert!(failure(comm.gather::<i32>(&1, 3 + comm.rank())).contains("there is no rank"));
        assert!(comm.all_gather::<u8>(&1_i8).is_err());
        assert!(comm.all_reduce(crate::Narrow(255 + comm.rank() as u32), |a, _| a).is_err());
        // A long wait is no mismatch, and nor is a root that runs far ahead.
        std::thread::sleep(std::time::Duration::from_millis(if comm.rank() == 0 { 400 } else { 0 }));
        for mut nth in 0..200 {
            comm.broadcast(&mut nth, 0)?;
        }
        comm.all_reduce(1, |a, b| a + b).map(|sum| assert_eq!(sum, 3))
    });
}

#[test]
fn a_wrong_type_is_named_with_its_first_field_that_differs() {
    #[derive(Datatype)]
    struct Track {
        id: u8,
        points: Vec<[f32; 3]>,
    }
    #[derive(Datatype, Debug)]
    struct Path {
        id: u8,
        points: Vec<[f64; 3]>,
    }
    on_ranks(2, |world| {
        for len in [1, 100_000] {
            let comm = Comm::new(world)?;
            if comm.rank() == 0 {
                comm.send(&Track { id: 1, points: vec![[0.0; 3]; len] }, 1, 7)?;
            } else {
                assert_eq!(
                    failure(comm.receive::<Path>(0, 7)),
                    "receive with tag 7: rank 0 sent a Track, but the target is a Path; \
                     Path.points: the peer has Vec<[f32; 3]>, we have Vec<[f64; 3]>"
                );
            }
            comm.barrier()?;
        }
        // A sender in a plain call cannot be asked.
        let comm = Comm::new(world)?;
        if comm.rank() == 0 {
            comm.broadcast(&mut (1_u8, 2_u16), 0)?;
        } else {
            let error = failure(comm.broadcast(&mut 0_u8, 0));
            assert!(
                error.starts_with("broadcast: rank 0 sent a value of 3 bytes, but the target is a u8"),
                "{error}"
            );
        }
        world.barrier();
        Ok(())
    });
}

#[test]
fn limits_take_the_byte_order_that_their_config_was_given() {
    on_ranks(1, |world| {
        let comm = Comm::new(world)?;
        let sent = |comm: Comm| {
            let calls = crate::spy::watch(|| comm.send_receive(&0x0102_u16, 0, &mut 0_u16, 0, 0).unwrap()).1;
            *calls.into_iter().find_map(|call| call.sent).unwrap().last_chunk::<2>().unwrap()
        };
        let [big, little] = [ByteOrder::Big, ByteOrder::Little];
        assert_eq!(sent(comm.limits(Config::new())), 0x0102_u16.to_ne_bytes());
        assert_eq!(sent(comm.limits(Config::new().byte_order(big))), [1, 2]);
        assert_eq!(sent(comm.byte_order(big).limits(Config::new().max_depth(9))), [1, 2]);
        assert_eq!(sent(comm.byte_order(big).limits(Config::new().byte_order(little))), [2, 1]);
        Ok(())
    });
}

#[test]
fn a_rank_that_hears_of_a_mismatch_late_leaves_none_waiting() {
    on_ranks(4, |world| {
        let (comm, other) = (Comm::new(world)?, Comm::new(world)?);
        let root = if comm.rank() == 3 { 3 } else { 0 };
        let outcome = comm.broadcast(&mut 0, root).and_then(|()| comm.broadcast(&mut 0, 0));
        assert_refused(outcome.and_then(|()| comm.barrier()), &["broadcast with root 3"]);
        other.barrier()
    });
}

#[test]
fn a_rank_that_is_far_ahead_is_found() {
    on_ranks(4, |world| {
        let comm = Comm::new(world)?;
        let outcome = match comm.rank() {
            3 => (0..100).try_for_each(|_| comm.reduce(1, |a, b| a + b, 0).map(drop)),
            _ => comm.broadcast(&mut 0, 3),
        };
        assert_refused(outcome.and_then(|()| comm.barrier()), &["is broadcast with root 3", "of rank 3"]);
        Ok(())
    });
}

#[test]
fn a_root_may_run_far_ahead_of_a_rank_that_has_waited() {
    on_ranks(2, |world| {
        let comm = Comm::new(world)?;
        if comm.rank() == 0 {
            std::thread::sleep(std::time::Duration::from_millis(400));
        }
        for round in 0..300 {
            let mut value = if comm.rank() == 0 { round } else { -1 };
            comm.broadcast(&mut value, 0)?;
            assert_eq!(value, round);
        }
        assert_eq!(comm.all_reduce(1, |a, b| a + b)?, 2);
        Ok(())
    });
}

#[test]
fn a_rank_that_only_polls_leaves_none_waiting() {
    on_ranks(4, |world| {
        let comm = Comm::new(world)?;
        if comm.rank() == 3 {
            comm.reduce(1, |a, b| a + b, 0)?;
            while comm.try_receive::<i32>(0, 0)?.is_none() {
                std::thread::yield_now();
            }
            return Ok(());
        }
        assert_refused(comm.broadcast(&mut 0, 3), &["broadcast with root 3", "reduce with root 0"]);
        if comm.rank() == 0 { comm.send(&1, 3, 0) } else { Ok(()) }
    });
}
