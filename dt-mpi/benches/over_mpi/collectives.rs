//! Collectives of doubles, into buffers that are reused.

use crate::race::{Race, label};
use dt_core::{items, items_mut};
use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::traits::*;

pub fn run(race: &Race) {
    let (world, rank) = (&race.world, race.rank as usize);
    for size in [8, 1 << 10, 64 << 10, 1 << 20] {
        let len = size / 8;
        let part = |seed: usize| (0..len).map(|nth| (seed + 4 * nth) as f64).collect::<Vec<_>>();
        let (ours, blank) = (part(rank), vec![0.0; 2 * len]);
        let name = |call| format!("{call}, {}", label(size));

        // A root would run ahead of the other rank, so they take turns.
        race.row(
            &name("two broadcasts"),
            &ours,
            &part(0),
            &mut [
                &mut |cells| (0..2).for_each(|root| world.process_at_rank(root).broadcast_into(cells)),
                &mut |cells| (0..2).for_each(|root| race.comm.broadcast(&mut *cells, root).unwrap()),
            ],
        );

        race.row(
            &name("all_gather"),
            &blank,
            &[part(0), part(1)].concat(),
            &mut [&mut |all| world.all_gather_into(&ours, all), &mut |all| {
                race.comm.all_gather_into(items(&ours), all.chunks_mut(len).map(items_mut)).unwrap()
            }],
        );

        let lists = [part(2 * rank), part(2 * rank + 1)];
        let joined = lists.concat();
        race.row(
            &name("all_to_all"),
            &blank,
            &[part(rank), part(2 + rank)].concat(),
            &mut [&mut |all| world.all_to_all_into(&joined, all), &mut |all| {
                race.comm
                    .all_to_all_into(joined.chunks(len).map(items), all.chunks_mut(len).map(items_mut))
                    .unwrap()
            }],
        );
    }
}

pub fn of_arrays(race: &Race) {
    let world = &race.world;
    for size in [1 << 10, 64 << 10, 1 << 20] {
        let len = size / 8;
        let part = |rank: i32| (0..len).map(|nth| nth as f64 + f64::from(rank)).collect::<Vec<_>>();
        let ours = part(race.rank);
        // Both contestants give a new `Vec`, since its length is not known before.
        let with_counts = &mut |all: &mut Vec<f64>| {
            let mut counts = [0; 2];
            world.all_gather_into(&(len as i32), &mut counts);
            *all = vec![0.0; (counts[0] + counts[1]) as usize];
            world.all_gather_varcount_into(&ours, &mut PartitionMut::new(all, counts, [0, counts[0]]));
        };
        race.row(
            &format!("all_gather_flat, {}", label(size)),
            &Vec::new(),
            &[part(0), part(1)].concat(),
            &mut [with_counts, &mut |all| *all = race.comm.all_gather_flat(&ours).unwrap().0],
        );

        // rsmpi has no `MPI_IN_PLACE`, so its two arrays take turns.
        let mut spare = ours.clone();
        let plain = &mut |array: &mut Vec<f64>| {
            world.all_reduce_into(&*array, &mut spare, SystemOperation::sum());
            std::mem::swap(array, &mut spare);
        };
        race.row(
            &format!("all_reduce_each, {}", label(size)),
            &ours,
            &(0..len).map(|nth| (2 * nth + 1) as f64).collect(),
            &mut [plain, &mut |array| race.comm.all_reduce_each(array, |a, b| a + b).unwrap()],
        );
    }
}
