//! Round trips: rank 0 sends a value, and rank 1 sends it back.

use crate::Particle;
use crate::race::{Race, label};
use dt_core::{Datatype, Unpack};
use dt_mpi::Comm;
use mpi::traits::*;

#[derive(Datatype, Equivalence, bincode::Encode, bincode::Decode, Clone, Default, PartialEq)]
struct Region {
    position: [i32; 2],
    length: [i32; 2],
}

#[derive(Datatype, bincode::Encode, bincode::Decode, Clone, Default, PartialEq)]
struct Tile {
    region: Region,
    #[datatype(len = region.length[0] * region.length[1])]
    planes: [Vec<f32>; 5],
}

fn tile(len: usize, first: usize) -> Tile {
    let planes = [0, 1, 2, 3, 4].map(|plane| (0..len).map(|index| (first + plane + index) as f32).collect());
    Tile { region: Region { position: [3, -4], length: [len as i32, 1] }, planes }
}

fn particles(bytes: usize, first: usize) -> Vec<Particle> {
    (first..first + bytes / Particle::SIZE).map(Particle::new).collect()
}

/// A round trip, from a call that sends if it is told `true` and else receives.
#[inline]
fn trip(race: &Race, mut one_way: impl FnMut(bool)) {
    one_way(race.rank == 0);
    one_way(race.rank == 1);
}

macro_rules! dt_trip {
    ($race:expr, $dt:expr, $value:expr) => {
        trip($race, |sends| match sends {
            true => $dt.send(&*$value, $race.other, 0).unwrap(),
            false => _ = $dt.receive_into(&mut *$value, $race.other, 0).unwrap(),
        })
    };
}

/// `make` gives the value that a rank starts with.
fn beside<T: Unpack + Clone + PartialEq>(
    race: &Race,
    name: &str,
    make: impl Fn(usize) -> T,
    mut plain: impl FnMut(&mut T, bool),
) {
    let (name, start) = (format!("ping-pong, {name}"), make(race.rank as usize));
    race.row(
        &name,
        &start,
        &make(0),
        &mut [&mut |value| trip(race, |sends| plain(value, sends)), &mut |value| {
            dt_trip!(race, race.comm, value)
        }],
    );
}

pub fn with_plain_calls(race: &Race) {
    let other = race.world.process_at_rank(race.other);
    let mut bytes = [0; Particle::SIZE];
    beside(race, "one struct", Particle::new, |particle, sends| {
        if sends {
            particle.pack(&mut bytes);
            other.send(&bytes[..]);
        } else {
            other.receive_into(&mut bytes[..]);
            *particle = Particle::unpack(&bytes);
        }
    });
    for size in [1 << 10, 64 << 10, 1 << 20] {
        let make = |first| (first..first + size / 8).map(|nth| nth as f64).collect::<Vec<_>>();
        beside(race, &format!("doubles, {}", label(size)), make, |doubles, sends| {
            if sends { other.send(doubles) } else { _ = other.receive_into(doubles) }
        });
    }
    for size in [64 << 10, 1 << 20] {
        let mut bytes = vec![[0; Particle::SIZE]; size / Particle::SIZE];
        beside(
            race,
            &format!("padded structs, {}", label(size)),
            |first| particles(size, first),
            |particles, sends| {
                if sends {
                    particles.iter().zip(&mut bytes).for_each(|(particle, bytes)| particle.pack(bytes));
                    other.send(bytes.as_flattened());
                } else {
                    other.receive_into(bytes.as_flattened_mut());
                    particles.clear();
                    particles.extend(bytes.iter().map(Particle::unpack));
                }
            },
        );
    }
}

fn beside_crates<T>(race: &Race, name: &str, make: impl Fn(usize) -> T, mut derived: impl FnMut(&mut T, bool))
where
    T: Unpack + bincode::Encode + bincode::Decode<()> + Clone + PartialEq,
{
    let (other, format) = (race.world.process_at_rank(race.other), bincode::config::legacy());
    let mut bytes = bincode::encode_to_vec(make(0), format).unwrap();
    let mut with_bincode = |value: &mut T, sends| {
        if sends {
            bincode::encode_into_slice(&*value, &mut bytes, format).unwrap();
            other.send(&bytes);
        } else {
            other.receive_into(&mut bytes);
            *value = bincode::decode_from_slice(&bytes, format).unwrap().0;
        }
    };
    race.row(
        name,
        &make(race.rank as usize),
        &make(0),
        &mut [
            &mut |value| dt_trip!(race, race.comm, value),
            &mut |value| trip(race, |sends| derived(value, sends)),
            &mut |value| trip(race, |sends| with_bincode(value, sends)),
        ],
    );
}

pub fn with_other_crates(race: &Race) {
    let other = race.world.process_at_rank(race.other);
    for len in [16, 50_000] {
        // rsmpi's derive has no sub-buffers, so the region and each plane are a message.
        beside_crates(
            race,
            &format!("five planes of {len}"),
            |first| tile(len, first),
            |tile, sends| {
                if sends {
                    other.send(&tile.region);
                    tile.planes.iter().for_each(|plane| other.send(plane));
                } else {
                    other.receive_into(&mut tile.region);
                    tile.planes.iter_mut().for_each(|plane| _ = other.receive_into(plane));
                }
            },
        );
    }
    beside_crates(
        race,
        "1 MiB of structs",
        |first| particles(1 << 20, first),
        |particles, sends| {
            if sends { other.send(particles) } else { _ = other.receive_into(particles) }
        },
    );
}

pub fn with_no_copy(race: &Race) {
    let [packed, direct]: [Comm; 2] = [usize::MAX, 1].map(|bytes| race.comm.zero_copy_threshold(bytes));
    for size in [4 << 10, 8 << 10, 16 << 10, 32 << 10, 64 << 10, 256 << 10] {
        race.row(
            &format!("threshold, planes of {}", label(size)),
            &tile(size / 4, race.rank as usize),
            &tile(size / 4, 0),
            &mut [&mut |value| dt_trip!(race, packed, value), &mut |value| dt_trip!(race, direct, value)],
        );
    }
}
