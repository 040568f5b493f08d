//! On a `Comm`, a program that is right with plain MPI calls is right with dt's.

use crate::{Cargo, failure, is_rank, on_ranks, spy, start};
use dt_core::{ErrorKind, Layout};
use dt_mpi::{ANY, Comm, NOBODY};
use mpi::traits::*;

const SIZES: [usize; 5] = [10, 5000, 20_000, 100_000, 700_000];

fn cargoes() -> impl Iterator<Item = Cargo> {
    SIZES.into_iter().flat_map(|size| (0..Cargo::KINDS).map(move |seed| Cargo::new(seed, size)))
}

#[test]
fn every_send_finishes_while_its_receiver_is_in_a_plain_call() {
    on_ranks(2, |world| {
        let comm = Comm::new(world)?;
        // A body costs a second, so each way has only some kinds: with no copy, packed, and packed as it goes.
        let small = (0..5).map(|way| (Cargo::new(0, 5000), way));
        let large = [
            (0, 100_000, 0),
            (1, 700_000, 0),
            (1, 20_000, 1),
            (3, 700_000, 2),
            (4, 700_000, 3),
            (3, 700_000, 4),
        ];
        for (cargo, way) in small.chain(large.map(|(seed, size, way)| (Cargo::new(seed, size), way))) {
            if world.rank() == 0 {
                let mut request = comm.immediate_receive(1, way)?;
                if way == 4 {
                    // It may have begun to take the body.
                    request.wait_timeout(std::time::Duration::from_micros(300));
                }
                world.barrier();
                assert_eq!(request.wait::<Cargo>()?.0, cargo);
                continue;
            }
            let mut value = cargo.clone();
            match way {
                1 => comm.immediate_send(&value, 0, way)?.wait()?,
                2 => value = comm.immediate_send_owned(value, 0, way)?.wait()?,
                3 => _ = comm.send_receive(&value, 0, &mut 0, NOBODY, way)?,
                _ => comm.send(&value, 0, way)?,
            }
            assert_eq!(value, cargo);
            // The value is the sender's again.
            value.dense.fill(0);
            value.rows.iter_mut().for_each(|row| row.fill(0));
            world.barrier();
        }
        Ok(())
    });
}

#[test]
fn every_receive_finishes_while_its_sender_is_in_a_plain_call() {
    on_ranks(2, |world| {
        let comm = Comm::new(world)?;
        for cargo in cargoes() {
            if world.rank() == 0 {
                (0..2).try_for_each(|_| {
                    comm.receive::<Cargo>(1, 0).map(|(value, _)| assert_eq!(value, cargo))
                })?;
                world.barrier();
            } else {
                let requests =
                    (comm.immediate_send(&cargo, 0, 0)?, comm.immediate_send_owned(cargo.clone(), 0, 0)?);
                world.barrier();
                requests.0.wait()?;
                assert_eq!(requests.1.wait()?, cargo);
            }
        }
        Ok(())
    });
}

#[test]
fn ranks_that_have_posted_may_send_to_each_other() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        for cargo in cargoes() {
            let request = comm.immediate_receive(ANY, ANY)?;
            comm.send(&cargo, 1 - world.rank(), 0)?;
            assert_eq!(request.wait::<Cargo>()?.0, cargo);
            let mut theirs = Cargo::default();
            comm.send_receive(&cargo, 1 - world.rank(), &mut theirs, ANY, 0)?;
            assert_eq!(theirs, cargo);
            assert_eq!(
                comm.send_receive(&cargo, 1 - world.rank(), &mut 0, ANY, 0).unwrap_err().kind(),
                ErrorKind::Mismatch
            );
        }
        Ok(())
    });
}

#[test]
fn its_messages_meet_no_others() {
    on_ranks(2, |world| {
        let (first, second, large) = (Comm::new(world)?, Comm::new(world)?, Cargo::new(0, 100_000));
        if world.rank() == 0 {
            let _requests = [first.immediate_send(&large, 1, 0)?, second.immediate_send(&2, 1, 0)?];
            world.process_at_rank(1).send(&3);
        } else {
            assert_eq!(world.any_process().receive::<i32>().0, 3);
            assert_eq!(second.receive::<i32>(ANY, ANY)?.0, 2);
            assert_eq!(first.receive::<Cargo>(ANY, ANY)?.0, large);
        }
        Ok(())
    });
}

#[test]
fn leaked_and_dropped_requests_end_with_their_comm_or_with_mpi() {
    on_ranks(2, |world| {
        for (round, cargo) in
            [10, 10, 10_000, 10_000, 100_000, 700_000].map(|size| Cargo::new(0, size)).into_iter().enumerate()
        {
            let comm = Comm::new(world)?;
            if world.rank() == 0 {
                assert!(comm.try_receive::<Cargo>(ANY, ANY)?.is_none(), "an old message has come");
                let request = comm.immediate_receive(ANY, ANY)?;
                world.barrier();
                world.barrier();
                if round % 2 == 0 { std::mem::forget(request) } else { drop(request) }
            } else {
                world.barrier();
                comm.send(&cargo, 0, 0)?;
                world.barrier();
            }
        }
        let (comm, large) = (Comm::new(world)?, Cargo::new(0, 700_000));
        if world.rank() == 0 {
            (0..2)
                .try_for_each(|_| comm.receive::<Cargo>(1, 0).map(|(value, _)| assert_eq!(value, large)))?;
        } else {
            std::mem::forget(comm.immediate_send_owned(large.clone(), 0, 0)?);
            drop(comm.immediate_send_owned(large, 0, 0)?);
        }
        std::mem::forget(comm);
        Ok(())
    });
}

/// MPICH has about 2,000 contexts.
#[test]
fn a_comm_gives_its_contexts_back() {
    on_ranks(1, |world| {
        (0..3000).try_for_each(|round| {
            let comm = Comm::new(world)?;
            let request = comm.immediate_receive(0, 0)?;
            comm.send(&round, 0, 0)?;
            request.wait::<i32>().map(|(value, _)| assert_eq!(value, round))
        })
    });
}

#[test]
fn large_sub_buffers_are_the_buffers_of_mpis_calls() {
    on_ranks(2, |world| {
        let sent = (7_u8, vec![1.5_f64; 100_000], vec![2_u16; 16_384], vec![3_u16; 16_383]);
        let in_place = |calls: &[spy::Call], value: &(u8, Vec<f64>, Vec<u16>, Vec<u16>)| {
            assert_eq!(value, &sent);
            assert_eq!(
                [spy::touched(calls, &value.1), spy::touched(calls, &value.2), spy::touched(calls, &value.3)],
                [800_000, 32_768, 0]
            );
        };
        let comm = &Comm::new(world)?;
        let mut value = if world.rank() == 0 { sent.clone() } else { Default::default() };
        let (outcome, calls) = match world.rank() {
            0 => spy::watch(|| comm.send(&value, 1, 0)),
            _ => spy::watch(|| comm.receive_into(&mut value, 0, 0).map(drop)),
        };
        outcome.map(|()| in_place(&calls, &value))?;

        let mut value = if world.rank() == 0 { sent.clone() } else { Default::default() };
        let (outcome, calls) = spy::watch(|| comm.broadcast(&mut value, 0));
        outcome.map(|()| in_place(&calls, &value))?;
        let (all, calls) = spy::watch(|| comm.all_gather(&sent));
        let all: Vec<_> = all?;
        in_place(&calls, &all[1 - world.rank() as usize]);
        assert_eq!((&all[world.rank() as usize], spy::touched(&calls, &sent.1)), (&sent, 800_000));
        if world.rank() == 1 {
            return comm.receive_into(&mut sent.clone(), 0, 0).map(drop);
        }
        let (request, calls) = spy::watch(|| comm.immediate_send_owned(sent.clone(), 1, 0));
        let request = request?;
        in_place(&calls, request.value());
        Ok(request.wait().map(drop)?)
    });
}

#[test]
fn a_small_value_is_one_message() {
    on_ranks(2, |world| {
        let (comm, mut value) = (Comm::new(world)?, vec![0_u8; 16_384]);
        let names = |calls: Vec<spy::Call>| {
            let polls = ["MPI_Test", "MPI_Improbe"];
            calls.iter().map(|call| call.name).filter(|name| !polls.contains(name)).collect::<Vec<_>>()
        };
        match world.rank() {
            0 => assert_eq!(names(spy::watch(|| comm.send(&value, 1, 0).unwrap()).1), ["MPI_Isend"]),
            _ => assert_eq!(
                names(spy::watch(|| comm.receive_into(&mut value, 0, 0).unwrap()).1),
                ["MPI_Irecv"]
            ),
        }
        assert_eq!(names(spy::watch(|| comm.broadcast(&mut value, 0).unwrap()).1).len(), 1);
        assert_eq!(
            names(spy::watch(|| comm.all_gather::<Vec<u8>>(&value).unwrap()).1),
            ["MPI_Isend", "MPI_Irecv"]
        );
        Ok(())
    });
}

#[test]
fn collectives_take_borrowed_parts_and_fill_targets() {
    on_ranks(3, |world| {
        let (comm, rank) = (Comm::new(world)?, world.rank() as usize);
        for len in [1, 20, 3000, 50_000] {
            let row =
                |from: usize, to: usize| (0..len).map(move |index| (100 * from + 10 * to + index) as f64);
            let ours: Vec<_> = (0..3).flat_map(|to| row(rank, to)).collect();
            let mut theirs = vec![0.0; 3 * len];
            comm.all_to_all_into(
                ours.chunks(len).map(dt_core::items),
                theirs.chunks_mut(len).map(dt_core::items_mut),
            )?;
            assert!(theirs.iter().copied().eq((0..3).flat_map(|from| row(from, rank))));
            comm.all_gather_into(
                dt_core::items(&ours[..len]),
                theirs.chunks_mut(len).map(dt_core::items_mut),
            )?;
            assert!(theirs.iter().copied().eq((0..3).flat_map(|from| row(from, 0))));

            let mut parts = vec![Vec::<f64>::new(); if rank == 1 { 3 } else { 0 }];
            comm.gather_into(&ours[..len], &mut parts, 1)?;
            assert!(parts.into_iter().enumerate().all(|(from, part)| part.into_iter().eq(row(from, 0))));
            let column = Layout::vector(len, 1, 3, &Layout::of::<f64>()?)?;
            comm.scatter_into(ours.chunks(len).map(dt_core::items), column.view_mut(&mut theirs, 1)?, 2)?;
            assert!(theirs.into_iter().step_by(3).eq(row(2, rank)));
        }
        let error = failure(comm.all_gather_into(&0, &mut vec![0; if rank == 2 { 2 } else { 3 }]));
        assert!(error.ends_with("2 targets cannot belong one each to 3 ranks"), "{error}");
        comm.barrier()
    });
}

#[test]
fn a_failure_in_a_collective_reaches_all_and_a_wrong_type_spoils_nothing() {
    on_ranks(3, |world| {
        let (comm, rank) = (Comm::new(world)?, world.rank());
        let mut value = crate::Tile { n: (rank == 1).into(), ..crate::tile(0, 0) };
        let values = vec![value.clone(); 3];
        let why = format!(
            "{}Tile.red: len is 1 but the Vec holds 0 (at byte 4)",
            if rank == 1 { "" } else { "rank 1 failed: " }
        );
        assert_eq!(failure(comm.all_gather::<crate::Tile>(&value)), why);
        assert_eq!(failure(comm.gather::<crate::Tile>(&value, 0)), why);
        assert_eq!(failure(comm.all_to_all(&values)), why);
        assert_eq!(failure(comm.scatter(&values, 1)), why);
        assert_eq!(failure(comm.broadcast(&mut value, 1)), why);
        assert_eq!(failure(comm.scatter(&values, 3)), "there is no rank 3 among 3");
        for mut cargo in cargoes() {
            let outcomes = match rank {
                2 => [comm.broadcast(&mut 0, 0), comm.all_gather::<u8>(&cargo).map(drop)],
                _ => [comm.broadcast(&mut cargo, 0), comm.all_gather::<Cargo>(&cargo).map(drop)],
            };
            assert_eq!(outcomes.map(|outcome| outcome.is_err()), [rank == 2; 2]);
            assert_eq!(comm.all_to_all(&vec![cargo.clone(); 3])?, vec![cargo; 3]);
        }
        Ok(())
    });
}

#[test]
fn run_ends_the_job_after_an_error() {
    if !is_rank() {
        let (status, text) = start(2, &[]);
        return assert!(
            status.code() != Some(124)
                && !status.success()
                && text.contains("rank 1 failed: there is no rank 9 among 2"),
            "{text}"
        );
    }
    dt_mpi::run(|comm| {
        let _unreceived = comm.immediate_send(&Cargo::new(0, 700_000), 0, 1)?;
        comm.receive::<u8>(if comm.rank() == 1 { 9 } else { 1 }, 0)?;
        Ok(())
    });
}

#[test]
fn run_ends_the_job_after_a_panic() {
    if !is_rank() {
        let (status, text) = start(2, &[]);
        return assert!(
            status.code() != Some(124)
                && !status.success()
                && text.contains("rank 1 has panicked")
                && text.contains("odd rank"),
            "{text}"
        );
    }
    dt_mpi::run(|comm| {
        assert!(comm.rank() == 0, "odd rank");
        Ok(comm.barrier()?)
    });
}
