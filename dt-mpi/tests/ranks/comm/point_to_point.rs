use crate::{Tile, failure, on_ranks, tile};
use dt_core::{ByteOrder, Datatype, ErrorKind, Layout, Order};
use dt_mpi::{ANY, Comm, NOBODY};
use mpi::traits::*;

/// Sizes that are packed whole, and that travel with no copy.
const SIZES: [u32; 4] = [0, 16, 100_000, 50_000];

#[test]
fn values_of_any_size_in_either_order() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        let mut target = Tile { cache: 7, ..Tile::default() };
        for (n, order) in SIZES.into_iter().flat_map(|n| [(n, ByteOrder::Big), (n, ByteOrder::Little)]) {
            if world.rank() == 0 {
                (0..3).try_for_each(|seed| comm.byte_order(order).send(&tile(seed, n), 1, seed))?;
                continue;
            }
            let (new, status) = comm.receive::<Tile>(ANY, ANY)?;
            assert_eq!((new, status.source, status.tag), (tile(0, n), 0, 0));
            comm.zero_copy_threshold(1).receive_into(&mut target, 0, 1)?;
            assert_eq!(target, Tile { cache: 7, ..tile(1, n) });
            let buffer = target.red.as_ptr();
            comm.receive_into(&mut target, 0, 2)?;
            assert_eq!((target.red.as_ptr(), &target.red), (buffer, &tile(2, n).red));
        }
        Ok(())
    });
}

#[test]
fn a_wrong_type_is_an_error_and_the_next_message_is_whole() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        if world.rank() == 0 {
            comm.send(&(1.5_f64, 2_i64), 1, 0)?;
            comm.send(&tile(0, 100_000), 1, 0)?;
            comm.send(dt_core::items(&[1, 2, 3]), 1, 0)?;
            comm.send(&[1, 2][..], 1, 0)?;
            comm.send(&tile(0, 100_000), 1, 0)?;
            return comm.send(&tile(1, 100_000), 1, 0);
        }
        assert!(failure(comm.receive::<(i64, f64)>(0, 0)).starts_with("receive with tag 0: rank 0 sent a "));
        assert_eq!(comm.receive::<Vec<f32>>(0, 0).unwrap_err().kind(), ErrorKind::Mismatch);
        assert_eq!(
            failure(comm.receive_into(dt_core::items_mut(&mut [0; 2]), 0, 0)),
            "receive_into with tag 0: rank 0 sent 3 items of i32, but the target is 2 items of i32"
        );
        assert!(
            failure(comm.receive_into(dt_core::items_mut(&mut [0; 2]), 0, 0))
                .ends_with("a slice carries a count, but items and views do not")
        );
        assert_eq!(
            comm.limits(dt_core::Config::new().max_memory(1000)).receive::<Tile>(0, 0).unwrap_err().kind(),
            ErrorKind::Limit
        );
        assert_eq!(comm.receive::<Tile>(0, 0)?.0, tile(1, 100_000));
        assert_eq!(failure(comm.send(&0, 2, 0)), "there is no rank 2 among 2");
        assert!(failure(comm.send(&0, 0, -1)).starts_with("-1 is not a tag; this MPI has 0..="));
        Ok(())
    });
}

#[test]
fn items_arrays_and_views_match_by_signature() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        let (mut cells, every_other) =
            (vec![-1.0; 20_000], Layout::vector(10_000, 1, 2, &Layout::of::<f64>()?)?);
        let row: [f64; 10_000] = std::array::from_fn(|index| index as f64);
        if world.rank() == 0 {
            (0..3).try_for_each(|_| comm.send(dt_core::items(&row), 1, 0))?;
            return comm
                .receive_into(dt_core::items_mut(&mut cells[..10_000]), 1, 0)
                .map(|_| assert_eq!(cells[..10_000], row));
        }
        assert_eq!(comm.receive::<[f64; 1]>(0, 0).unwrap_err().kind(), ErrorKind::Mismatch);
        assert_eq!(comm.receive::<[f64; 10_000]>(0, 0)?.0, row);
        comm.receive_into(every_other.view_mut(&mut cells, 1)?, 0, 0)?;
        assert!(cells.chunks(2).zip(row).all(|(pair, value)| pair == [value, -1.0]));
        comm.send(every_other.view(&cells, 1)?, 0, 0)
    });
}

#[test]
fn names_and_the_end_of_a_range_are_part_of_the_type() {
    #[derive(Clone, Copy, Datatype, Debug, PartialEq)]
    struct Place {
        lat: f64,
        lon: f64,
    }
    #[derive(Datatype, Debug)]
    struct Other {
        lon: f64,
        lat: f64,
    }
    on_ranks(2, |world| {
        let (comm, place) = (dt_mpi::Comm::new(world)?, Place { lat: 1.0, lon: 2.0 });
        if world.rank() == 0 {
            (0..3).try_for_each(|_| comm.send(dt_core::items(&[place]), 1, 0))?;
            comm.send(&(1..=5), 1, 0)?;
            return comm.send(&std::collections::BTreeMap::from([(1, 2)]), 1, 0);
        }
        assert!(failure(comm.receive::<[Other; 1]>(0, 0)).contains("the fields have other names"));
        assert_eq!(comm.receive::<[Place; 1]>(0, 0)?.0, [place]);
        assert_eq!(comm.receive::<[f64; 2]>(0, 0)?.0, [1.0, 2.0]);
        assert_eq!(comm.receive::<std::ops::Range<i32>>(0, 0).unwrap_err().kind(), ErrorKind::Mismatch);
        assert_eq!(comm.receive::<Vec<(i32, i32)>>(0, 0)?.0, [(1, 2)]);
        Ok(())
    });
}

#[test]
fn the_default_limits_take_what_was_sent() {
    on_ranks(2, |world| {
        let (comm, sites) = (dt_mpi::Comm::new(world)?, 1_000_000);
        if world.rank() == 0 {
            return comm.send(&vec![None::<[f64; 40]>; sites], 1, 0);
        }
        assert_eq!(comm.receive::<Vec<Option<[f64; 40]>>>(0, 0)?.0.len(), sites);
        Ok(())
    });
}

#[test]
fn a_ring_exchanges_faces_of_one_grid() {
    on_ranks(3, |world| {
        let (rank, comm) = (world.rank(), &Comm::new(world)?);
        let (right, left) = ((rank + 1) % 3, (rank + 2) % 3);
        let face = |x| Layout::subarray(&[3000, 4], &[3000, 1], &[0, x], Order::C, &Layout::of::<i32>()?);
        let mut grid = vec![rank; 12_000];
        let (from, to) = Layout::view_pair(&mut grid, &face(2)?, &face(0)?)?;
        comm.send_receive(from, right, to, left, 0)?;
        assert_eq!(grid, [left, rank, rank, rank].repeat(3000));

        let mut theirs = Tile::default();
        comm.send_receive(&tile(rank, 100_000), right, &mut theirs, left, 0)?;
        assert_eq!(theirs, tile(left, 100_000));
        assert_eq!(comm.send_receive(&0, NOBODY, &mut theirs, NOBODY, 0)?.source, NOBODY);

        let outcome = comm.send_receive(
            &Tile { n: (rank == 0).into(), ..Tile::default() },
            right,
            &mut theirs,
            left,
            0,
        );
        let why = "Tile.red: len is 1 but the Vec holds 0 (at byte 4)";
        assert_eq!(
            outcome.err().map(|error| error.to_string()),
            [Some(why.into()), Some(format!("rank 0 failed: {why}")), None][rank as usize]
        );
        Ok(())
    });
}

#[test]
fn posted_receives_move_on_and_keep_their_order() {
    on_ranks(2, |world| {
        let (comm, other) = (&Comm::new(world)?, 1 - world.rank());
        let (mut first, second) = (comm.immediate_receive(ANY, ANY)?, comm.immediate_receive(other, 5)?);
        assert!(!first.test());
        world.barrier();
        // Each send blocks until the other rank, itself in a send, has received it.
        (0..3).try_for_each(|seed| {
            if seed < 2 { comm.send(&tile(seed, 100_000), other, 5) } else { comm.send(&seed, other, 5) }
        })?;
        assert_eq!(comm.receive::<i32>(other, 5)?.0, 2);
        assert!(first.test());
        assert_eq!(second.wait::<Tile>()?.0, tile(1, 100_000));
        // What a cancelled receive had matched is not lost.
        drop(first);
        assert_eq!(comm.receive::<Tile>(other, ANY)?.0, tile(0, 100_000));

        let request = (world.rank() == 0).then(|| comm.immediate_receive(1, 0)).transpose()?;
        if request.is_none() {
            comm.send(&tile(3, 100_000), 0, 0)?;
        }
        assert_eq!(comm.all_gather::<u8>(&1_u8)?, [1, 1]);
        request.map_or(Ok(()), |request| {
            request.wait::<Tile>().map(|(value, _)| assert_eq!(value, tile(3, 100_000)))
        })
    });
}

#[test]
fn leaked_requests_are_harmless() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        let other = 1 - world.rank();
        std::mem::forget(Comm::new(world)?.immediate_receive(ANY, ANY)?);

        let mut value = tile(1, 100_000);
        let mut request = comm.immediate_send(&value, other, 0)?;
        value.red.fill(0.0);
        drop(value);
        assert_eq!(comm.receive::<Tile>(other, 0)?.0, tile(1, 100_000));
        while !request.test() {}

        std::mem::forget(comm.immediate_send(&vec![9_u8; 100], other, 1)?);
        assert_eq!(comm.receive::<Vec<u8>>(other, 1)?.0, [9; 100]);
        world.barrier();
        Ok(())
    });
}

#[test]
fn concurrent_senders_and_receivers_never_mix_their_parts() {
    crate::on_ranks_with(mpi::Threading::Multiple, 3, |world| {
        let comm = &Comm::new(world)?;
        let rank = world.rank();
        let work = move |thread: i32| {
            let size = |seed: i32| [9, 10_000][seed as usize % 2];
            if rank > 0 {
                let seeds = (0..10).map(|nth| 100 * rank + 10 * thread + nth);
                return seeds
                    .inspect(|&seed| comm.send(&(seed, tile(seed, size(seed))), 0, 0).unwrap())
                    .collect();
            }
            let received = (0..20).map(|_| comm.receive::<(i32, Tile)>(ANY, ANY).unwrap().0);
            received
                .inspect(|(seed, value)| assert_eq!(*value, tile(*seed, size(*seed))))
                .map(|(seed, _)| seed)
                .collect::<Vec<_>>()
        };
        let mut seeds = std::thread::scope(|scope| {
            [0, 1]
                .map(|thread| scope.spawn(move || work(thread)))
                .map(|thread| thread.join().unwrap())
                .concat()
        });
        seeds.sort_unstable();
        assert!(rank > 0 || seeds.into_iter().eq((100..120).chain(200..220)));
        Ok(())
    });
}
