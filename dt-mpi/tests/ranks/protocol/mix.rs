//! A seeded mix of sizes, calls, wildcards, cancels, errors and plain traffic. Every rank draws the same script.

use crate::{Cargo, on_ranks, seed};
use dt_core::{ByteOrder, ErrorKind, Result};
use dt_mpi::{ANY, Comm};
use fastrand::Rng;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

/// Where a value changes its way: mail among many ranks, the trial, MPI's eager limit, mail among three, a posted buffer, zero copy for one
/// sub-buffer and for four, and pieces.
const THRESHOLDS: [usize; 9] = [256, 2048, 4096, 8224, 16_448, 32_768, 131_072, 262_144, 524_288];

fn size(rng: &mut Rng) -> usize {
    (THRESHOLDS[rng.usize(..THRESHOLDS.len())] + rng.usize(..100)).saturating_sub(80)
}

/// One value of a round. Its tag is its own.
struct Message {
    from: i32,
    to: i32,
    tag: i32,
    seed: u32,
    size: usize,
    order: ByteOrder,
    threshold: usize,
    is_sent_at_once: bool,
    is_posted: bool,
    /// Whether a receive is posted for it and then dropped.
    has_decoy: bool,
    is_from_any: bool,
    is_refused: bool,
}

impl Message {
    fn draw(rng: &mut Rng, ranks: i32, tag: i32) -> Self {
        let (from, to) = (rng.i32(0..ranks), rng.i32(0..ranks));
        Self {
            from,
            to,
            tag,
            seed: rng.u32(..),
            size: size(rng),
            order: if rng.u8(..5) == 0 { ByteOrder::Big } else { ByteOrder::Little },
            threshold: [1, 32 << 10, 32 << 10, usize::MAX][rng.usize(..4)],
            is_sent_at_once: from == to || rng.bool(),
            is_posted: rng.bool(),
            has_decoy: rng.u8(..4) == 0,
            is_from_any: rng.bool(),
            is_refused: rng.u8(..8) == 0,
        }
    }

    fn cargo(&self) -> Cargo {
        Cargo::new(self.seed % 1000, self.size)
    }

    fn source(&self) -> i32 {
        if self.is_from_any { ANY } else { self.from }
    }

    fn check(&self, received: Result<dt_mpi::Status>, value: &Cargo) {
        if self.is_refused {
            return assert_eq!(received.unwrap_err().kind(), ErrorKind::Mismatch);
        }
        assert_eq!(received.map(|status| (status.source, status.tag)).unwrap(), (self.from, self.tag));
        assert!(*value == self.cargo(), "seed {}, size {}", self.seed, self.size);
    }
}

/// A round that is right with plain calls: all that does not block is started first, and the rest follows in
/// an order that all ranks share. `pause` runs between the sends and the waits.
fn round(
    comm: &Comm,
    script: &[Message],
    target: &mut Cargo,
    pause: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let rank = comm.rank();
    let (ours, mut posted, mut started) = (|it: &&Message| it.to == rank, Vec::new(), Vec::new());
    let sender = |it: &Message| comm.byte_order(it.order).zero_copy_threshold(it.threshold);
    let decoys = script
        .iter()
        .filter(ours)
        .filter(|it| it.has_decoy)
        .map(|it| comm.immediate_receive(it.source(), it.tag));
    let mut decoys = decoys.collect::<Result<Vec<_>>>()?;
    for it in script.iter().filter(ours).filter(|it| it.is_posted) {
        posted.push((it, comm.immediate_receive(it.source(), it.tag)?));
    }
    for it in script.iter().filter(|it| it.from == rank && it.is_sent_at_once) {
        started.push(sender(it).immediate_send(&it.cargo(), it.to, it.tag)?);
    }
    decoys.iter_mut().for_each(|decoy| _ = decoy.test());
    drop(decoys);
    for it in script {
        if it.from == rank && !it.is_sent_at_once {
            sender(it).send(&it.cargo(), it.to, it.tag)?;
        }
        if it.to == rank && !it.is_posted {
            let received = if it.is_refused {
                comm.receive_into(&mut 0, it.source(), it.tag)
            } else {
                comm.receive_into(&mut *target, it.source(), it.tag)
            };
            it.check(received, target);
        }
    }
    pause()?;
    for (it, request) in posted.into_iter().rev() {
        let received =
            if it.is_refused { request.wait_into(&mut 0) } else { request.wait_into(&mut *target) };
        it.check(received, target);
    }
    started.into_iter().try_for_each(|request| request.wait())?;
    Ok(())
}

fn collective(comm: &Comm, rng: &mut Rng) -> Result<()> {
    let (rank, ranks) = (comm.rank(), comm.size());
    let (root, largest) = (rng.i32(0..ranks), size(rng).min(40_000));
    let seed = rng.u32(..900);
    let of = |from: i32, to: i32| Cargo::new(seed + (8 * from + to) as u32, largest >> ((from + to) % 3 * 4));
    let row = |from| (0..ranks).map(|to| of(from, to)).collect::<Vec<_>>();
    let column = |to| (0..ranks).map(|from| of(from, to)).collect::<Vec<_>>();
    let mut value = of(rank, 0);
    match rng.u8(..5) {
        0 => assert!(comm.all_gather::<Cargo>(&value)? == column(0)),
        1 => assert!(comm.gather(&value, root)? == (rank == root).then(|| column(0))),
        2 => assert!(comm.scatter(&row(root), root)? == of(root, rank)),
        3 => assert!(comm.all_to_all(&row(rank))? == column(rank)),
        _ => comm.broadcast(&mut value, root).map(|()| assert!(value == of(root, 0)))?,
    }
    Ok(())
}

fn script(rng: &mut Rng, ranks: i32, first_tag: i32) -> Vec<Message> {
    (first_tag..first_tag + 4 + 2 * ranks).map(|tag| Message::draw(rng, ranks, tag)).collect()
}

fn mix(world: &SimpleCommunicator, rounds: u32) -> Result<()> {
    let (comm, rank, ranks) = (Comm::new(world)?, world.rank(), world.size());
    let (rng, target) = (&mut Rng::with_seed(seed()), &mut Cargo::default());
    for _ in 0..rounds {
        let plain = || {
            let (right, any) = (world.process_at_rank((rank + 1) % ranks), world.any_process());
            assert_eq!(
                mpi::point_to_point::send_receive::<i32, _, _, _>(&rank, &right, &any).0,
                (rank + ranks - 1) % ranks
            );
            world.barrier();
        };
        round(&comm, &script(rng, ranks, 0), target, || collective(&comm, rng))?;
        comm.barrier()?;
        plain();
    }
    Ok(())
}

#[test]
fn on_one_rank() {
    on_ranks(1, |world| mix(world, 120));
}

#[test]
fn on_three_ranks() {
    on_ranks(3, |world| mix(world, 60));
}

#[test]
fn on_eight_ranks() {
    on_ranks(8, |world| mix(world, 10));
}

#[test]
fn on_concurrent_threads() {
    crate::on_ranks_with(mpi::Threading::Multiple, 3, |world| {
        let comm = &Comm::new(world)?;
        let work = move |thread: i32| {
            let (rng, target) = (&mut Rng::with_seed(seed() + 1000 * thread as u64), &mut Cargo::default());
            for nth in 0..20 {
                round(comm, &script(rng, 3, 1000 * thread + 50 * nth), target, || Ok(()))?;
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            [0, 1]
                .map(|thread| scope.spawn(move || work(thread)))
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap())
        })
    });
}
