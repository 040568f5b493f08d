//! Files in memory, against `std::fs` with the same number of bytes.

use crate::data::{Particle, records};
use crate::race::{Group, Race, Session};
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
}
