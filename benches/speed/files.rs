//! Files in memory, against `std::fs` with the same number of bytes.

use crate::data::{ByHand, Particle, records};
use crate::race::{Group, Race, Session};
use crate::small::Entry;
use dt_core::Datatype;
use fastrand::Rng;
use std::hint::black_box;

pub const PREFIX: &str = "files: ";

/// A particle that has gained a field.
#[derive(Datatype)]
struct Charged {
    pos: [f64; 3],
    vel: [f64; 3],
    #[datatype(default = 1.0)]
    charge: f32,
    mass: f32,
    id: i32,
    kind: u8,
}

pub fn run(session: &mut Session) {
    let folder = tempfile::tempdir_in("/dev/shm").expect("there is a file system in memory");
    let path = &folder.path().join("state.dt");
    for (label, size) in [("4 KiB", 4 << 10), ("1 MiB", 1 << 20), ("64 MiB", 64 << 20)] {
        let name = format!("{PREFIX}{label}");
        if !session.wants(&name) {
            continue;
        }
        let particles: Vec<Particle> = records(&mut Rng::with_seed(1), size / 57);
        let bytes = dt_core::pack(&particles).unwrap();
        dt_file::save(&particles, path).unwrap();
        assert!(dt_file::open(path).unwrap().read::<Vec<Particle>>().unwrap() == particles);
        assert_eq!(dt_file::open(path).unwrap().read::<Vec<Charged>>().unwrap().len(), particles.len());

        let mut race = Race::new(&name, particles, Vec::new(), bytes.clone(), 0);
        race.enter_unchecked(
            ("std::fs", Group::Hand),
            |_, _| std::fs::write(path, &bytes).map(|()| 0).unwrap(),
            |_, _| _ = black_box(std::fs::read(path).unwrap()),
        );
        let save = |value: &Vec<Particle>, _: &mut [u8]| dt_file::save(value, path).map(|()| 0).unwrap();
        race.enter_unchecked(("dt-file", Group::Dt), save, |_, _| {
            black_box(dt_file::open(path).unwrap().read::<Vec<Particle>>().unwrap());
        });
        race.enter_unchecked(("dt-file, with a new field", Group::Changed), save, |_, _| {
            black_box(dt_file::open(path).unwrap().read::<Vec<Charged>>().unwrap());
        });
        race.run(session);
    }
    let name = format!("{PREFIX}1 MiB of ragged records");
    if session.wants(&name) {
        let rng = &mut Rng::with_seed(1);
        let entries = Vec::from_iter((0..17_500).map(|_| Entry::random(rng)));
        let bytes = dt_core::pack(&entries).unwrap();
        let (mut room, mut target) = (bytes.clone(), entries.clone());
        let mut race = Race::new(&name, entries.clone(), entries, bytes, 0);
        race.enter_unchecked(
            ("a hand loop and std::fs", Group::Hand),
            |value, _| {
                value.pack(&mut room);
                std::fs::write(path, &room).map(|()| 0).unwrap()
            },
            |_, _| _ = target.unpack(&std::fs::read(path).unwrap()),
        );
        race.enter_unchecked(
            ("dt-file", Group::Dt),
            |value, _| dt_file::save(value, path).map(|()| 0).unwrap(),
            |target, _| dt_file::open(path).unwrap().read_into(target).unwrap(),
        );
        race.run(session);
    }
}
