use crate::{on_ranks, peak_memory};
use dt_mpi::Comm;
use mpi::traits::*;

const LEN: usize = (1 << 28) + 1000;
const MARKS: [usize; 4] = [0, 1 << 27, 1 << 28, LEN - 1];

/// More bytes than an `int` counts: with no copy, in pieces, packed whole, and in a collective.
#[test]
fn messages_over_two_gib() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        let mut value: Vec<u64> = Vec::new();
        if world.rank() == 0 {
            value = vec![0; LEN];
        }
        for round in 0..4 {
            let comm = if round == 1 { comm.zero_copy_threshold(usize::MAX) } else { comm.clone() };
            if world.rank() == 0 {
                MARKS.into_iter().for_each(|at| value[at] = (at + round) as u64);
            }
            match (round, world.rank()) {
                (3, _) => comm.broadcast(&mut value, 0)?,
                (2, 0) => comm.immediate_send(&value, 1, 0)?.wait()?,
                (_, 0) => comm.send(&value, 1, 0)?,
                _ => _ = comm.receive_into(&mut value, 0, 0)?,
            }
            assert!(round > 1 || peak_memory() < 5 << 29, "the message was staged");
            assert_eq!((value.len(), MARKS.map(|at| value[at])), (LEN, MARKS.map(|at| (at + round) as u64)));
        }
        Ok(())
    });
}

/// With no copy, also in a collective.
#[test]
fn messages_over_two_gib_on_a_comm() {
    on_ranks(2, |world| {
        let (comm, is_sender) = (dt_mpi::Comm::new(world)?, world.rank() == 0);
        let mut value: Vec<u64> = if is_sender { vec![0; LEN] } else { Vec::new() };
        for round in 0..2 {
            if is_sender {
                MARKS.into_iter().for_each(|at| value[at] = (at + round) as u64);
            }
            match (round, is_sender) {
                (1, _) => comm.broadcast(&mut value, 0)?,
                (_, true) => comm.send(&value, 1, 0)?,
                _ => _ = comm.receive_into(&mut value, 0, 0)?,
            }
            assert!(peak_memory() < 5 << 29, "the message was staged");
            assert_eq!((value.len(), MARKS.map(|at| value[at])), (LEN, MARKS.map(|at| (at + round) as u64)));
        }
        Ok(())
    });
}
