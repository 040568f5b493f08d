//! Round trips between two ranks, which it starts itself: `cargo bench -p dt-mpi`.
//!
//! Contestants take turns in one run, and each keeps its best round.

use dt_core::{Datatype, Unpack};
use dt_mpi::CommunicatorExt;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use std::time::Instant;

#[derive(Datatype, Equivalence, bincode::Encode, bincode::Decode, Clone, Copy, Default, PartialEq)]
#[repr(C)]
struct Particle {
    pos: [f64; 3],
    vel: [f64; 3],
    mass: f32,
    id: i32,
    kind: u8,
}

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

fn tile(len: i32) -> Tile {
    let planes = [0, 1, 2, 3, 4].map(|plane| (0..len).map(|index| (plane + index) as f32).collect());
    Tile { region: Region { position: [3, -4], length: [len, 1] }, planes }
}

/// Sends the value if told `true`, and else receives into it.
type Contestant<'a, T> = Box<dyn FnMut(&mut T, bool) + 'a>;

fn dt<'a, T: Unpack>(world: &'a SimpleCommunicator, zero_copy_threshold: Option<usize>) -> Contestant<'a, T> {
    let (dt, other) = (
        zero_copy_threshold.map_or(world.dt(), |bytes| world.dt().zero_copy_threshold(bytes)),
        1 - world.rank(),
    );
    Box::new(move |value, sends| {
        if sends {
            dt.send(&*value, other, 0).unwrap()
        } else {
            _ = dt.receive_into(value, other, 0).unwrap()
        }
    })
}

/// The microseconds of one way, for each contestant.
fn race<T: Clone + PartialEq>(
    world: &SimpleCommunicator,
    expected: &T,
    size: usize,
    contestants: &mut [Contestant<'_, T>],
) -> Vec<f64> {
    let (trips, mut best, mut value) =
        ((4_000_000 / (size + 2000)).max(4), vec![f64::MAX; contestants.len()], expected.clone());
    for _ in 0..40 {
        for (contestant, best) in contestants.iter_mut().zip(&mut best) {
            world.barrier();
            let start = Instant::now();
            (0..2 * trips).for_each(|way| contestant(&mut value, way as i32 % 2 == world.rank()));
            *best = best.min(start.elapsed().as_secs_f64() * 1e6 / (2 * trips) as f64);
            assert!(value == *expected);
        }
    }
    best
}

/// `targets` are dt's least throughput over that of the raw send, rsmpi's derive and bincode.
fn workload<T>(
    world: &SimpleCommunicator,
    name: &str,
    value: &T,
    derived: Contestant<'_, T>,
    targets: [f64; 3],
) where
    T: Unpack + bincode::Encode + bincode::Decode<()> + Clone + PartialEq,
{
    let (other, mut raw) = (world.process_at_rank(1 - world.rank()), dt_core::pack(value).unwrap());
    let (size, mut buffer, format) = (raw.len(), vec![0; raw.len() + 100], bincode::config::legacy());
    let raw_send = |_: &mut T, sends| if sends { other.send(&raw) } else { _ = other.receive_into(&mut raw) };
    let with_bincode = |value: &mut T, sends| {
        if sends {
            let len = bincode::encode_into_slice(&*value, &mut buffer, format).unwrap();
            other.send(&buffer[..len]);
        } else {
            other.receive_into(&mut buffer);
            *value = bincode::decode_from_slice(&buffer, format).unwrap().0;
        }
    };
    let times =
        race(world, value, size, &mut [dt(world, None), Box::new(raw_send), derived, Box::new(with_bincode)]);
    let cells = times[1..].iter().zip(targets).map(|(theirs, target)| match theirs / times[0] {
        ratio if target == 0.0 => format!("{ratio:.2}"),
        ratio if ratio >= target => format!("{ratio:.2} ({target:.2} met)"),
        ratio => format!("{ratio:.2} (**{target:.2} missed**)"),
    });
    say(world, &format!("| {name} | {:.2} µs | {} |", times[0], cells.collect::<Vec<_>>().join(" | ")));
}

fn say(world: &SimpleCommunicator, line: &str) {
    if world.rank() == 0 {
        println!("{line}");
    }
}

fn main() {
    if std::env::args().all(|argument| argument != "rank") {
        let mut command =
            std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../tools/loopback"));
        // Each of the two ranks has a core, so they need not yield.
        command.args([
            "env",
            "OMPI_MCA_mpi_yield_when_idle=0",
            &std::env::var("DT_MPIRUN").unwrap_or("mpirun".into()),
            "-n",
            "2",
        ]);
        return assert!(
            command.arg(std::env::current_exe().unwrap()).arg("rank").status().unwrap().success()
        );
    }
    let universe = mpi::initialize().unwrap();
    let (world, other) = (&universe.world(), 1 - universe.world().rank());
    let other = world.process_at_rank(other);
    say(
        world,
        "| workload | dt, one way | over a raw send | over rsmpi's derive | over rsmpi with bincode |\n|---|---|---|---|---|",
    );

    // rsmpi's derive has no sub-buffers, so the region and each plane are a message.
    let parts = |tile: &mut Tile, sends| {
        if sends {
            other.send(&tile.region);
            tile.planes.iter().for_each(|plane| other.send(plane));
        } else {
            other.receive_into(&mut tile.region);
            tile.planes.iter_mut().for_each(|plane| _ = other.receive_into(plane));
        }
    };
    workload(world, "tile, 16", &tile(16), Box::new(parts), [1.0 / 1.3, 0.0, 1.0]);
    workload(world, "tile, 50,000", &tile(50_000), Box::new(parts), [0.9, 0.0, 1.0]);
    let particles: Vec<_> =
        (0..(1 << 20) / 57).map(|id| Particle { id, mass: 1.5, ..Particle::default() }).collect();
    let whole = |particles: &mut Vec<Particle>, sends| {
        if sends { other.send(particles) } else { _ = other.receive_into(particles) }
    };
    workload(world, "particles", &particles, Box::new(whole), [0.0, 1.0, 1.0]);

    say(world, "\n| bytes in each of a tile's five planes | packed, µs | zero copy, µs |\n|---|---|---|");
    for bytes in [1 << 10, 4 << 10, 8 << 10, 16 << 10, 32 << 10, 64 << 10, 256 << 10] {
        let times = race(
            world,
            &tile(bytes as i32 / 4),
            5 * bytes,
            &mut [dt(world, Some(usize::MAX)), dt(world, Some(1))],
        );
        say(world, &format!("| {bytes} | {:.1} | {:.1} |", times[0], times[1]));
    }
}
