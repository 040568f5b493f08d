//! Refused messages, MPI's own errors, and calls from where MPI allows none.
#![allow(unsafe_code)]

use crate::{Cargo, failure, is_rank, on_ranks, peak_memory, spy};
use dt_core::{Catalogue, Config, ErrorKind, Layout};
use dt_mpi::{ANY, Comm, MpiDatatype};
use mpi::ffi;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

#[test]
fn a_refused_message_takes_no_memory_of_its_size() {
    const SIZE: usize = 64 << 20;
    on_ranks(2, |world| {
        let (is_sender, before) = (world.rank() == 1, peak_memory());
        let mut value = vec![0_u8; if is_sender { SIZE } else { 0 }];
        let comm = &Comm::new(world)?;
        let limited = comm.limits(Config::new().max_memory(1 << 20));
        if is_sender {
            for threshold in [1, usize::MAX] {
                (0..4).try_for_each(|_| comm.zero_copy_threshold(threshold).send(&value, 0, 0))?;
                comm.send(&(), 0, 1)?;
            }
            comm.immediate_send(&value, 0, 0)?.wait()?;
            (0..2).try_for_each(|_| comm.broadcast(&mut value, 1))?;
            comm.gather::<u8>(&value, 0)?;
        } else {
            for _ in 0..2 {
                assert_eq!(comm.receive::<Vec<f32>>(1, 0).unwrap_err().kind(), ErrorKind::Mismatch);
                assert_eq!(limited.receive::<Vec<u8>>(1, 0).unwrap_err().kind(), ErrorKind::Limit);
                let mut tested = limited.immediate_receive(1, 0)?;
                while !tested.test() {}
                assert_eq!(tested.wait::<Vec<f32>>().unwrap_err().kind(), ErrorKind::Mismatch);
                let unattended = limited.immediate_receive(1, 0)?;
                comm.receive::<()>(1, 1)?;
                assert_eq!(unattended.wait::<Vec<u8>>().unwrap_err().kind(), ErrorKind::Limit);
            }
            assert_eq!(comm.receive::<u8>(1, 0).unwrap_err().kind(), ErrorKind::Mismatch);
            assert_eq!(comm.broadcast(&mut 0, 1).unwrap_err().kind(), ErrorKind::Mismatch);
            assert_eq!(limited.broadcast(&mut value, 1).unwrap_err().kind(), ErrorKind::Limit);
            assert_eq!(comm.gather::<u8>(&0_u8, 0).unwrap_err().kind(), ErrorKind::Mismatch);
        }
        assert!(is_sender || peak_memory() - before < SIZE as u64 / 2, "{} bytes", peak_memory() - before);
        Ok(())
    });
}

#[test]
fn a_value_that_cannot_be_allocated_is_an_error() {
    on_ranks(2, |world| {
        let zeros = vec![0_u8; if world.rank() == 1 { 400 << 20 } else { 0 }];
        let comm = &Comm::new(world)?;
        if world.rank() == 1 {
            (0..2).try_for_each(|_| comm.send(&zeros, 0, 0))?;
        } else {
            let (new, posted) = with_room_for(200 << 20, || {
                let new = comm.receive::<Vec<u8>>(1, 0);
                let mut request = comm.immediate_receive(1, 0).unwrap();
                while !request.test() {}
                (new, request.wait::<Vec<u8>>())
            });
            assert_eq!([new, posted].map(|outcome| outcome.unwrap_err().kind()), [ErrorKind::OutOfMemory; 2]);
        }
        Ok(())
    });
}

/// Runs `work` while this process can map only so many more bytes.
fn with_room_for<R>(bytes: u64, work: impl FnOnce() -> R) -> R {
    let pages: u64 =
        std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').next().unwrap().parse().unwrap();
    // SAFETY: it only reads the struct.
    let limit = |rlim_cur| {
        assert_eq!(
            // SAFETY: the calls only read and write the limit.
            unsafe {
                libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur, rlim_max: libc::RLIM_INFINITY })
            },
            0
        )
    };
    limit(pages * 4096 + bytes);
    let result = work();
    limit(libc::RLIM_INFINITY);
    result
}

#[test]
fn a_call_that_mpi_fails_is_an_error() {
    const SENDS: &[&str] = &["MPI_Isend", "MPI_Issend"];
    const RECEIVES: &[&str] = &["MPI_Irecv", "MPI_Improbe", "MPI_Iprobe"];
    on_ranks(1, |world| {
        assert!(
            failure(spy::failing(&["MPI_Comm_dup"], || Comm::new(world)))
                .starts_with("MPI_Comm_dup has failed: ")
        );
        let comm = &Comm::new(world)?;
        for cargo in [Cargo::new(0, 10), Cargo::new(0, 100_000), Cargo::new(1, 700_000)] {
            assert_eq!(spy::failing(SENDS, || comm.send(&cargo, 0, 0)).unwrap_err().kind(), ErrorKind::Mpi);
            assert_eq!(
                spy::failing(SENDS, || comm.immediate_send(&cargo, 0, 0)).unwrap_err().kind(),
                ErrorKind::Mpi
            );
            let sent = comm.immediate_send(&cargo, 0, 0)?;
            assert_eq!(
                spy::failing(RECEIVES, || comm.receive::<Cargo>(0, 0)).unwrap_err().kind(),
                ErrorKind::Mpi
            );
            let posted = spy::failing(RECEIVES, || {
                comm.immediate_receive(0, 0).and_then(|request| request.wait::<Cargo>())
            });
            assert_eq!(posted.unwrap_err().kind(), ErrorKind::Mpi);
            assert_eq!(comm.receive::<Cargo>(0, 0)?.0, cargo);
            sent.wait()?;
        }
        let broadcast = || comm.broadcast(&mut Cargo::new(0, 100_000), 0);
        assert_eq!(spy::failing(&["MPI_Bcast"], broadcast).unwrap_err().kind(), ErrorKind::Mpi);
        Ok(())
    });
}

#[test]
fn a_negative_rank_means_the_same_on_every_mpi() {
    on_ranks(1, |world| {
        let comm = &Comm::new(world)?;
        for rank in -4..0 {
            let outcomes = [
                comm.send(&1, rank, 0),
                comm.receive_into(&mut 0, rank, 0).map(drop),
                comm.immediate_receive(rank, 0).map(drop),
                comm.exchange::<i32>([(rank, &1)]).map(drop),
                comm.broadcast(&mut 0, rank),
            ];
            for error in outcomes.map(failure) {
                assert!(
                    error.contains(&format!("no rank {rank} among 1; for none write dt_mpi::NOBODY")),
                    "{error}"
                );
            }
        }
        comm.send(&1, dt_mpi::NOBODY, 0)?;
        let sent = comm.immediate_send(&2, 0, 7)?;
        // SAFETY: the constant is never written.
        let (value, status) = comm.receive::<i32>(ANY, unsafe { ffi::RSMPI_ANY_TAG })?;
        assert_eq!((value, status.tag), (2, 7));
        sent.wait()
    });
}

/// A session alone leaves MPI as it is here.
#[test]
fn mpi_must_be_running() {
    let mut kept = None;
    let check = || {
        assert!(failure(Comm::new(&SimpleCommunicator::world())).contains("a session alone will not do"));
        assert_eq!(Comm::new(&SimpleCommunicator::world()).unwrap_err().kind(), ErrorKind::Mpi);
    };
    check();
    on_ranks(1, |world| {
        let comm = Comm::new(world)?;
        kept = Some((comm.immediate_receive(0, 0)?, comm));
        Ok(())
    });
    check();
    assert_eq!(
        kept.map(|(request, comm)| comm.barrier().is_err() && request.wait::<u8>().is_err()),
        is_rank().then_some(true)
    );
}

#[test]
fn a_thread_that_may_not_call_mpi_is_refused() {
    on_ranks(1, |world| {
        let comm = Comm::new(world)?;
        let errors =
            std::thread::spawn(move || [failure(MpiDatatype::of::<(u8, f64)>()), failure(comm.barrier())]);
        assert!(
            errors.join().unwrap().iter().all(|error| error.contains("only the thread that started MPI"))
        );
        Ok(())
    });
}

#[test]
fn serialized_threads_take_turns() {
    crate::on_ranks_with(mpi::Threading::Serialized, 1, |_| {
        let work = || {
            (1..500).try_for_each(|count| {
                let layout = Layout::vector(count, 1, 2, &Layout::of::<(u8, f64)>()?)?;
                MpiDatatype::from_layout(&layout).map(drop)
            })
        };
        [(); 4].map(|()| std::thread::spawn(work)).into_iter().try_for_each(|thread| thread.join().unwrap())
    });
}

#[test]
fn a_limit_on_one_rank_leaves_none_waiting_for_catalogues() {
    on_ranks(3, |world| {
        let limits = if world.rank() == 1 { Config::new().max_memory(10) } else { Config::new() };
        let comm = &Comm::new(world)?;
        let error = comm.limits(limits).compare_catalogues(&Catalogue::new().with::<Cargo>()).unwrap_err();
        assert_eq!(error.kind(), if world.rank() == 1 { ErrorKind::Limit } else { ErrorKind::Mpi });
        comm.compare_catalogues(&Catalogue::new().with::<Cargo>())?;
        Ok(())
    });
}

#[test]
fn a_part_that_a_layout_shares_is_built_once() {
    on_ranks(1, |_| {
        let (byte, before) = (Layout::of::<u8>()?, peak_memory());
        let mut layout = Layout::of::<u16>()?;
        for _ in 0..19 {
            let half = layout.extent();
            layout =
                Layout::structure(&[1, 1, 1], &[0, half, half + 2], &[layout.clone(), byte.clone(), layout])?;
        }
        MpiDatatype::from_layout(&layout)?;
        assert!(peak_memory() - before < 256 << 20, "{} bytes", peak_memory() - before);
        Ok(())
    });
}

#[test]
fn ranks_that_run_a_plan_in_opposite_directions_get_an_error() {
    on_ranks(2, |world| {
        let (comm, other, mut cells) = (Comm::new(world)?, 1 - world.rank(), [1_u8, 2]);
        let cell = |index| Layout::indexed_block(1, &[index], &Layout::of::<u8>()?);
        let halo = dt_mpi::Halo::new().send(other, &cell(0)?).receive(other, &cell(1)?);
        let mut plan = comm.plan().array(&cells, &halo).build()?;
        let outcome = match comm.rank() {
            0 => plan.start(&cells).and_then(|()| plan.finish(&mut cells)),
            _ => plan.start_backwards(&cells).and_then(|()| plan.finish_backwards(&mut cells)),
        };
        assert_eq!(
            failure(outcome),
            format!("rank {other} runs this step of the plan in the other direction")
        );
        assert_eq!(cells, [1, 2]);
        plan.start(&cells)?;
        plan.finish(&mut cells).map(|()| assert_eq!(cells, [1, 1]))
    });
}
