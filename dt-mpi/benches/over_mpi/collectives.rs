//! Collectives of doubles, into buffers that are reused.

use crate::race::{Race, label};
use dt_core::{items, items_mut};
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
