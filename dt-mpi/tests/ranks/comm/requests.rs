//! Posted receives: their order, cancelling, and what looking at them costs.

use crate::{Cargo, await_signal, on_ranks, signal, spy};
use dt_core::ErrorKind;
use dt_mpi::{ANY, Comm, Request};
use mpi::traits::*;
use std::time::Duration;

#[test]
fn dropping_a_receive_is_as_if_it_had_never_been_posted() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        for (size, sent, dropped) in [(10, 1, 1), (10, 2, 1), (10, 4, 2), (100_000, 1, 1), (100_000, 3, 2)] {
            if world.rank() == 1 {
                (0..sent).try_for_each(|seed| comm.send(&Cargo::new(seed, size), 0, 0))?;
                world.barrier();
                (sent..6).try_for_each(|seed| comm.send(&Cargo::new(seed, size), 0, 0))?;
                continue;
            }
            let mut requests = (0..4)
                .map(|nth| comm.immediate_receive([1, ANY][nth % 2], 0))
                .collect::<Result<Vec<_>, _>>()?;
            assert!(requests[..sent as usize].iter_mut().all(|request| request.wait_timeout(Duration::MAX)));
            requests.drain(..dropped);
            world.barrier();
            requests.extend((0..2 + dropped).map(|_| comm.immediate_receive(1, ANY).unwrap()));
            for (seed, request) in requests.into_iter().enumerate().rev() {
                assert_eq!(request.wait::<Cargo>()?.0, Cargo::new(seed as u32, size));
            }
        }
        Ok(())
    });
}

#[test]
fn a_cancel_that_is_too_late_gives_the_value() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        for cargo in [Cargo::new(0, 10), Cargo::new(0, 100_000)] {
            assert!(comm.immediate_receive(ANY, 5)?.cancel::<Cargo>()?.is_none());
            if world.rank() == 1 {
                comm.send(&cargo, 0, 0)?;
                continue;
            }
            let mut request = comm.immediate_receive(1, 0)?;
            while !request.test() {}
            assert_eq!(request.cancel::<Cargo>()?.unwrap().0, cargo);
        }
        Ok(())
    });
}

#[test]
fn a_sender_that_makes_no_mpi_call_delays_no_one() {
    on_ranks(3, |world| {
        let comm = &Comm::new(world)?;
        for cargo in [Cargo::new(0, 12_000), Cargo::new(0, 200_000), Cargo::new(1, 4 << 20)] {
            match world.rank() {
                0 => {
                    let mut slow = comm.immediate_receive(ANY, ANY)?;
                    await_signal("started");
                    let mut other = comm.immediate_receive(ANY, ANY)?;
                    (0..1000).for_each(|_| _ = (slow.test(), other.test()));
                    comm.send(&(), 2, 0)?;
                    let mut requests = [slow, other];
                    // Over TCP, not even the slow sender's head need have come.
                    let quick = loop {
                        if let Some(index) = (0..2).rev().find(|&index| requests[index].test()) {
                            break index;
                        }
                    };
                    signal("go on");
                    requests.swap(0, quick);
                    assert!(requests.into_iter().all(|request| request.wait::<Cargo>().unwrap().0 == cargo));
                }
                1 => {
                    let request = comm.immediate_send(&cargo, 0, 0)?;
                    signal("started");
                    await_signal("go on");
                    request.wait()?;
                }
                _ => comm.receive::<()>(0, 0).and_then(|_| comm.send(&cargo, 0, 0))?,
            }
            world.barrier();
        }
        Ok(())
    });
}

#[test]
fn each_test_makes_a_few_calls_however_many_receives_wait() {
    on_ranks(1, |world| {
        let comm = &Comm::new(world)?;
        let mut requests =
            (0..10_000).map(|tag| comm.immediate_receive(ANY, tag)).collect::<Result<Vec<_>, _>>()?;
        let (any, calls) = spy::watch(|| requests.iter_mut().any(|request| request.test()));
        assert!(!any && calls.len() <= 100_000, "{} calls", calls.len());
        let sends =
            (0..10_000).map(|tag| comm.immediate_send(&tag, 0, tag)).collect::<Result<Vec<_>, _>>()?;
        let (values, calls) = spy::watch(|| {
            requests.into_iter().map(|request| request.wait::<i32>().unwrap().0).collect::<Vec<_>>()
        });
        assert!(values.into_iter().eq(0..10_000) && calls.len() <= 100_000, "{} calls", calls.len());
        drop(sends);
        Ok(())
    });
}

#[test]
fn waits_for_several_and_with_a_timeout() {
    on_ranks(3, |world| {
        let (comm, soon) = (Comm::new(world)?, Duration::from_millis(5));
        if world.rank() > 0 {
            comm.receive::<()>(0, 0)?;
            return comm.send(&Cargo::new(world.rank() as u32, 400_000), 0, 0);
        }
        let mut requests = vec![comm.immediate_receive(1, 0)?, comm.immediate_receive(2, 0)?];
        assert_eq!(comm.wait_any_timeout(&mut requests, soon), None);
        assert!(!requests[0].wait_timeout(soon));
        let mut go = comm.immediate_send(&(), 2, 0)?;
        assert_eq!(comm.wait_any(&mut requests), Some(1));
        assert!(!comm.wait_all_timeout(&mut requests, soon));
        let mut owned = comm.immediate_send_owned((), 1, 0)?;
        let [first, second] = &mut requests[..] else { unreachable!() };
        comm.wait_all(&mut [first as &mut dyn Request, second, &mut go, &mut owned]);
        assert!(comm.wait_all_timeout(&mut requests, Duration::ZERO));
        for (request, seed) in requests.drain(..).zip(1..) {
            assert_eq!(request.wait::<Cargo>()?.0, Cargo::new(seed, 400_000));
        }
        assert_eq!(comm.wait_any(&mut requests), None);

        let unsent = comm.immediate_send_owned(vec![1, 2], 3, 0).unwrap_err();
        assert_eq!((unsent.value, unsent.error.kind()), (vec![1, 2], ErrorKind::Mpi));
        Ok(())
    });
}

#[test]
fn trying_to_receive_loses_nothing_and_keeps_the_order() {
    on_ranks(2, |world| {
        let (comm, cargoes) =
            (Comm::new(world)?, [700_000, 10, 12_000, 100_000].map(|size| Cargo::new(1, size)));
        assert!(comm.try_receive::<Cargo>(ANY, ANY)?.is_none());
        world.barrier();
        if world.rank() == 1 {
            let requests = cargoes.each_ref().map(|cargo| comm.immediate_send(cargo, 0, 3).unwrap());
            return requests.into_iter().try_for_each(|request| request.wait());
        }
        for cargo in cargoes {
            let (value, status) = std::iter::repeat_with(|| comm.try_receive::<Cargo>(ANY, ANY).unwrap())
                .flatten()
                .next()
                .unwrap();
            assert_eq!((value, status.source, status.tag), (cargo, 1, 3));
        }
        Ok(())
    });
}

#[test]
fn concurrent_first_receives_are_all_kept() {
    crate::on_ranks_with(mpi::Threading::Multiple, 1, |world| {
        for _ in 0..300 {
            let (comm, start) = (&Comm::new(world)?, &std::sync::Barrier::new(2));
            std::thread::scope(|scope| {
                for tag in 0..2 {
                    scope.spawn(move || {
                        start.wait();
                        let request = comm.immediate_receive(0, tag).unwrap();
                        start.wait();
                        comm.send(&tag, 0, tag).unwrap();
                        assert_eq!(request.wait::<i32>().unwrap().0, tag);
                    });
                }
            });
        }
        Ok(())
    });
}

#[test]
fn a_large_send_is_not_done_until_its_receiver_has_come() {
    on_ranks(2, |world| {
        let comm = Comm::new(world)?;
        let cells = vec![0.5_f64; 1 << 17];
        if comm.rank() == 1 {
            await_signal("looked");
            for tag in [0, 1] {
                assert!(comm.receive::<Vec<f64>>(0, tag)?.0 == cells);
            }
            return Ok(());
        }
        let mut copied = comm.immediate_send(&cells, 1, 0)?;
        let mut owned = comm.immediate_send_owned(cells.clone(), 1, 1)?;
        let moment = Duration::from_millis(1);
        assert!(!copied.wait_timeout(moment) && !owned.wait_timeout(moment) && !owned.test());
        signal("looked");
        assert!(copied.wait_timeout(Duration::MAX) && owned.wait_timeout(Duration::MAX) && owned.test());
        assert!(owned.wait()? == cells);
        copied.wait()
    });
}

#[test]
fn no_new_value_comes_from_nobody() {
    on_ranks(1, |world| {
        let comm = Comm::new(world)?;
        assert!(crate::failure(comm.receive::<u8>(dt_mpi::NOBODY, 0)).contains("receive into a target"));
        Ok(())
    });
}
