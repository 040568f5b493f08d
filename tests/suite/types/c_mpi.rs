//! The same bytes as a C program's `MPI_Pack_external`, in both directions.
//!
//! These need Debian's Open MPI and MPICH: `cargo test --test suite -- --ignored c_mpi`.
#![allow(unsafe_code)]

use crate::c_samples::{MALLOC, Shapes, safe};
use crate::common;
use crate::common::c_data::{Data, REGION, Region, buffers};
use crate::common::types::{Mixed, Particle, Tile};
use dt_core::F128;
use std::io::Write;
use std::process::{Command, Stdio};

/// Has C check our bytes, and gives its own.
fn exchange(mpicc: &str, case: &str, ours: &[u8]) -> Vec<u8> {
    let program = format!("{}/external32-{case}", env!("CARGO_TARGET_TMPDIR"));
    assert!(
        Command::new(mpicc).args(["tests/c/external32.c", "-o", &program]).status().expect(mpicc).success()
    );
    let run = |verb: &str, input: &[u8]| {
        let mut command = Command::new("tools/loopback");
        let mut child = command
            .args(["timeout", "60", &program, verb, case])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap()
    };
    assert!(run("check", ours).status.success(), "C does not read our {case}");
    assert!(!run("check", &[&[!ours[0]], &ours[1..]].concat()).status.success(), "C accepts anything");
    run("pack", &[]).stdout
}

#[test]
#[ignore = "needs Open MPI"]
fn padded_structs() {
    let mixed = |i: usize| Mixed { a: i as u8, b: i as f64 / 7.0, c: 300 * i as u16, d: 70001 * i as u32 };
    let particle = |i: usize| Particle {
        pos: [0.0, 1.0, 2.0].map(|k| i as f64 / 3.0 + k),
        vel: [0.0, 1.0, 2.0].map(|k| -1.0 - i as f64 - k),
        mass: i as f32 / 4.0,
        id: -(i as i32),
        kind: 200 + i as u8,
    };
    let value: ([Mixed; 50], [Particle; 50]) = (std::array::from_fn(mixed), std::array::from_fn(particle));
    let theirs = exchange("mpicc.openmpi", "padded", &dt_core::pack(&value).unwrap());
    assert_eq!(dt_core::unpack::<([Mixed; 50], [Particle; 50])>(&theirs).unwrap(), value);
}

#[test]
#[ignore = "needs Open MPI"]
fn the_tile() {
    let (tile, _) = common::types::tile();
    let theirs = exchange("mpicc.openmpi", "tile", &dt_core::pack(&tile).unwrap());
    assert_eq!(dt_core::unpack::<Tile>(&theirs).unwrap(), tile);
}

#[test]
#[ignore = "needs Open MPI"]
fn the_struct_with_pointers() {
    let (mut sent, mut received) = (buffers(), [(); 5].map(|()| vec![0.0; 6]));
    let data = Data::new(REGION, &mut sent);
    // SAFETY: each pointer is to the six floats that the region calls for.
    let ours = dt_core::pack(unsafe { dt_core::raw(&data) }).unwrap();
    let theirs = exchange("mpicc.openmpi", "data", &ours);
    let mut data = Data::new(Region { position: [0, 0], ..REGION }, &mut received);
    // SAFETY: as above, and nothing else uses them.
    assert_eq!(dt_core::unpack_into(unsafe { dt_core::raw_mut(&mut data) }, &theirs).unwrap(), theirs.len());
    assert_eq!((data.region, received), (REGION, buffers()));
}

#[test]
#[ignore = "needs Open MPI"]
fn the_other_shapes_of_a_header() {
    let ours = dt_core::pack(&safe::shapes()).unwrap();
    let theirs = exchange("mpicc.openmpi", "shapes", &ours);
    let shapes = dt_core::unpack_allocated::<Shapes>(&theirs, MALLOC).unwrap();
    assert_eq!(theirs, ours);
    // SAFETY: dt has just made each pointer, for its length.
    assert_eq!(dt_core::pack(unsafe { dt_core::raw(&*shapes) }).unwrap(), theirs);
}

#[test]
#[ignore = "needs MPICH"]
fn long_doubles() {
    let doubles = [1.0, 2.0, 3.0, -0.1, 1e300, 5e-324, 1.0, 1.0 + f64::EPSILON];
    let ours = dt_core::pack(&doubles.map(F128::from)).unwrap();
    let theirs = exchange("mpicc.mpich", "long-double", &ours);
    assert_eq!(theirs[..6 * 16], ours[..6 * 16]);
    assert_eq!(dt_core::unpack::<[F128; 8]>(&theirs).unwrap().map(F128::to_f64), doubles);
}
