//! Large values with no large sub-buffer of plain numbers, which `send` packs as they go.

use crate::{failure, on_ranks, spy};
use dt_core::{ByteOrder, Config, Datatype, ErrorKind};
use dt_mpi::{ANY, Comm};
use mpi::traits::Communicator;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

type Records = Vec<(u8, f64, u16)>;

/// 11 bytes each, so that the pieces end inside scalars.
fn records(seed: i32, count: usize) -> Records {
    (0..count).map(|index| (index as u8, f64::from(seed) + index as f64 / 4.0, seed as u16)).collect()
}

#[test]
fn the_pieces_are_the_packed_bytes() {
    on_ranks(2, |world| {
        let value = records(1, 50_000);
        let comm = &Comm::new(world)?;
        if comm.rank() == 1 {
            return comm.receive::<Records>(0, 0).map(drop);
        }
        let (outcome, calls) = spy::watch(|| comm.byte_order(ByteOrder::Big).send(&value, 1, 0));
        outcome?;
        let messages: Vec<_> = calls.into_iter().filter_map(|call| call.sent).collect();
        assert_eq!(messages.iter().map(Vec::len).collect::<Vec<_>>(), [48, 262_144, 262_144, 25_720]);
        let fields =
            value.iter().flat_map(|(a, b, c)| [&[*a][..], &b.to_be_bytes(), &c.to_be_bytes()].concat());
        assert!(messages[1..].concat().into_iter().eq(50_000_u64.to_be_bytes().into_iter().chain(fields)));
        Ok(())
    });
}

#[test]
fn values_arrive_whole_by_every_kind_of_receive() {
    on_ranks(2, |world| {
        let (comm, words) =
            (&Comm::new(world)?, (0..99_999).map(|nth| format!("é{nth}")).collect::<Vec<_>>());
        // The second is a whole number of pieces.
        let values = [records(0, 23_831), records(1, 238_312), records(2, 150_000), records(3, 100_000)];
        if world.rank() == 0 {
            for (value, order) in values.iter().zip([ByteOrder::Big, ByteOrder::Little].repeat(2)) {
                comm.byte_order(order).send(value, 1, 0)?;
            }
            comm.send(dt_core::items(&values[3]), 1, 0)?;
            return comm.send(&words, 1, 1);
        }
        assert_eq!(comm.receive::<Records>(ANY, ANY)?.0, values[0]);
        let (earlier, mut target) = (comm.immediate_receive(ANY, ANY)?, records(9, 300_000));
        comm.receive_into(&mut target, 0, 0)?;
        assert_eq!((&earlier.wait::<Records>()?.0, &target), (&values[1], &values[2]));
        assert_eq!(comm.immediate_receive(0, 0)?.wait::<Records>()?.0, values[3]);
        comm.receive_into(dt_core::items_mut(&mut target[..100_000]), 0, 0)?;
        assert_eq!(target[..100_000], values[3]);
        assert_eq!(comm.receive::<Vec<String>>(0, ANY)?.0, words);
        Ok(())
    });
}

#[derive(Datatype)]
struct Narrowed(Records, Option<Box<Narrowed>>, #[datatype(wire = u8)] u32);

/// Its `len` is right for the pass that measures it, and wrong from then on.
#[derive(Datatype, Debug)]
struct Fickle(Records, #[datatype(len = fickle())] Vec<u8>);

fn fickle() -> u32 {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    CALLS.fetch_add(1, Relaxed)
}

#[test]
fn an_error_on_either_side_leaves_the_next_value_whole() {
    on_ranks(2, |world| {
        let (comm, value) = (&Comm::new(world)?, records(1, 100_000));
        if world.rank() == 0 {
            (0..2).try_for_each(|_| comm.send(&value, 1, 0))?;
            assert!(
                failure(comm.send(&Narrowed(value.clone(), None, 256), 1, 0)).contains("256 does not fit")
            );
            let fickle = Fickle(value.clone(), vec![]);
            assert_eq!(
                comm.zero_copy_threshold(usize::MAX).send(&fickle, 1, 0).unwrap_err().kind(),
                ErrorKind::Length
            );
            return comm.send(&value, 1, 0);
        }
        assert_eq!(comm.receive::<Vec<f64>>(0, 0).unwrap_err().kind(), ErrorKind::Mismatch);
        let limited = comm.limits(Config::new().max_memory(600_000));
        assert_eq!(limited.receive::<Records>(0, 0).unwrap_err().kind(), ErrorKind::Limit);
        assert_eq!(comm.receive::<Fickle>(0, 0).unwrap_err().kind(), ErrorKind::Truncated);
        assert_eq!(comm.receive::<Records>(0, 0)?.0, value);
        Ok(())
    });
}

#[test]
fn concurrent_receivers_never_share_the_pieces_of_a_value() {
    crate::on_ranks_with(mpi::Threading::Multiple, 2, |world| {
        let comm = &Comm::new(world)?;
        if world.rank() == 0 {
            return (0..20).try_for_each(|seed| comm.send(&(seed, records(seed, 60_000)), 1, 0));
        }
        let work = || {
            let values = [(); 10].map(|()| comm.receive::<(i32, Records)>(ANY, ANY));
            values.map(|value| value.unwrap().0)
        };
        let mut values = std::thread::scope(|scope| {
            [(); 2].map(|()| scope.spawn(work)).map(|thread| thread.join().unwrap()).concat()
        });
        values.sort_by_key(|value| value.0);
        assert!(values.into_iter().eq((0..20).map(|seed| (seed, records(seed, 60_000)))));
        Ok(())
    });
}

#[test]
fn the_memory_limit_is_that_of_the_whole_message() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        if world.rank() == 0 {
            let value = vec![None::<[f64; 32]>; 1_300_000];
            return comm.send(&value, 1, 0);
        }
        assert_eq!(comm.receive::<Vec<Option<[f64; 32]>>>(0, 0)?.0.len(), 1_300_000);
        Ok(())
    });
}

#[test]
fn types_with_one_definition_match_at_any_size() {
    #[derive(Datatype)]
    enum Bare {
        X,
        Y,
    }
    #[derive(Datatype, Debug, PartialEq)]
    enum Cached {
        X(#[datatype(skip)] u8),
        Y,
    }
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        let numbers = vec![1.5_f64; 100_000];
        if world.rank() == 0 {
            comm.send(&([Bare::Y, Bare::X], &numbers), 1, 0)?;
            return comm.receive::<([Bare; 2], Vec<f64>)>(1, 0).map(drop);
        }
        let (value, _) = comm.receive::<([Cached; 2], Vec<f64>)>(0, 0)?;
        assert!(value == ([Cached::Y, Cached::X(0)], numbers));
        comm.send(&value, 0, 0)
    });
}
