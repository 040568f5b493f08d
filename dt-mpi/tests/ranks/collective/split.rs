//! New communicators from a `Comm`.

use crate::{failure, on_ranks};
use dt_core::Config;
use dt_mpi::Comm;
use mpi::traits::*;

#[test]
fn ranks_of_one_colour_are_ordered_by_key_and_then_by_rank() {
    on_ranks(5, |world| {
        let comm = Comm::new(world)?;
        let rank = comm.rank() as usize;
        let part = comm.split([7, 0, 7, 7, i32::MAX][rank], [5, 0, -1, 5, 0][rank])?;
        let expected: &[i32] = [&[2, 0, 3][..], &[1], &[2, 0, 3], &[2, 0, 3], &[4]][rank];
        assert_eq!(part.all_gather::<i32>(&comm.rank())?, expected);
        assert_eq!(expected[part.rank() as usize], comm.rank());

        assert!(failure(comm.split(if rank == 3 { -1 } else { 0 }, 0)).contains("colour -1 is negative"));
        let strict = comm.limits(Config::new().max_memory(100)).split(0, 0)?;
        assert!(failure(strict.all_gather::<Vec<u8>>(&vec![0_u8; 1000])).contains("max_memory"));
        drop(comm);
        assert_eq!(part.all_reduce(1, |a, b| a + b)?, expected.len());
        Ok(())
    });
}

#[test]
fn those_that_are_dropped_are_freed() {
    on_ranks(2, |world| {
        let comm = Comm::new(world)?;
        // MPICH has 2,048 communicators.
        for round in 0..2500 {
            assert_eq!(comm.split(comm.rank() * (round % 2), 0)?.size(), 2 - round % 2);
            assert_eq!(comm.plain()?.size(), 2);
        }
        Ok(())
    });
}

#[test]
fn a_plain_communicator_has_the_same_ranks_and_its_own_messages() {
    on_ranks(2, |world| {
        let comm = Comm::new(world)?.split(0, -world.rank())?;
        let plain = comm.plain()?;
        assert_eq!(plain.rank(), 1 - world.rank());
        if plain.rank() == 0 {
            comm.send(&1.5, 1, 0)?;
            plain.process_at_rank(1).send(&7);
        } else {
            assert_eq!(plain.any_process().receive::<i32>().0, 7);
            assert_eq!(comm.receive::<f64>(0, 0)?.0, 1.5);
        }
        let error =
            if comm.rank() == 0 { failure(comm.plain().map(drop)) } else { failure(comm.split(0, 0)) };
        assert!(error.contains("plain") && error.contains("split"), "{error}");
        Ok(())
    });
}
