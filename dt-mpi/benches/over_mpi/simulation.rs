//! A reduction and a migration.
#![allow(unsafe_code)]

use crate::Particle;
use crate::race::Race;
use mpi::collective::UnsafeUserOperation;
use mpi::datatype::{Partition, PartitionMut};
use mpi::traits::*;
use std::ffi::c_void;

#[derive(dt_core::Datatype, Equivalence, Clone, Copy, Default, PartialEq)]
#[repr(C)]
struct Totals {
    energy: f64,
    fastest: f64,
    count: u64,
}

fn add(a: Totals, b: Totals) -> Totals {
    Totals { energy: a.energy + b.energy, fastest: a.fastest.max(b.fastest), count: a.count + b.count }
}

fn all_reduce(race: &Race) {
    unsafe extern "C" fn add_one(
        from: *mut c_void,
        to: *mut c_void,
        _: *mut i32,
        _: *mut mpi::ffi::MPI_Datatype,
    ) {
        // SAFETY: it is only used on one `Totals`.
        unsafe { *to.cast() = add(*from.cast(), *to.cast()) }
    }
    // SAFETY: the function does what an operation must.
    let operation = unsafe { UnsafeUserOperation::commutative(add_one) };
    let of = |rank: i32| Totals { energy: 1.5, fastest: rank.into(), count: 3 };
    race.row(
        "all_reduce of a small struct",
        &Totals::default(),
        &add(of(0), of(1)),
        &mut [&mut |totals| race.world.all_reduce_into(&of(race.rank), totals, &operation), &mut |totals| {
            *totals = race.comm.all_reduce(of(race.rank), add).unwrap()
        }],
    );
}

/// At each step, another tenth of the particles leave. Both contestants keep the order of those that stay.
fn migrate(race: &Race) {
    let new = |rank: i32| (0..100_000).map(move |nth| Particle::new(2 * nth + rank as usize));
    let (rank, other) = (race.rank, race.other);
    let expected =
        new(rank).filter(|it| !leaves(it, 0)).chain(new(other).filter(|it| leaves(it, 0))).collect();
    let (mut parts, mut sent, mut received) = ([Vec::new(), Vec::new()], Vec::new(), Vec::new());
    let by_hand = &mut |(particles, step): &mut (Vec<Particle>, u32)| {
        parts.iter_mut().for_each(Vec::clear);
        particles.retain(|particle| {
            let to = if leaves(particle, *step) { other } else { rank };
            if to != rank {
                let mut bytes = [0; Particle::SIZE];
                particle.pack(&mut bytes);
                parts[to as usize].push(bytes);
            }
            to == rank
        });
        let (counts, mut theirs) =
            (parts.each_ref().map(|part| (part.len() * Particle::SIZE) as i32), [0; 2]);
        race.world.all_to_all_into(&counts, &mut theirs);
        sent.clear();
        parts.iter().for_each(|part| sent.extend_from_slice(part.as_flattened()));
        received.resize((theirs[0] + theirs[1]) as usize, 0_u8);
        let from = Partition::new(&sent, counts, [0, counts[0]]);
        race.world
            .all_to_all_varcount_into(&from, &mut PartitionMut::new(&mut received, theirs, [0, theirs[0]]));
        particles.extend(received.as_chunks().0.iter().map(Particle::unpack));
        *step += 1;
    };
    race.row(
        "migrate, a tenth of 100,000",
        &(new(rank).collect(), 0),
        &(expected, 1),
        &mut [by_hand, &mut |(particles, step)| {
            race.comm
                .migrate(particles, |particle| if leaves(particle, *step) { other } else { rank })
                .unwrap();
            *step += 1;
        }],
    );
}

/// A hash of the particle and the step chooses.
#[inline]
fn leaves(particle: &Particle, step: u32) -> bool {
    let mixed = (particle.id as u32 ^ step << 18).wrapping_mul(0x9e37_79b9);
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) < u32::MAX / 10
}

pub fn run(race: &Race) {
    all_reduce(race);
    migrate(race);
}
