//! Rank 0. It sends a struct that bindgen has made to a C rank and takes it back, with no copy of its planes.
//!
//! ```sh
//! cargo build -p c-rank
//! mpicc examples/c_rank/rank.c -o target/c-rank
//! mpirun -n 1 target/debug/rust-rank : -n 1 target/c-rank
//! ```
#![allow(unsafe_code)]

use dt_core::Datatype;
use dt_mpi::MpiDatatype;
use dt_mpi::mpi::traits::{Communicator, Destination, Source};
use std::ffi::c_int;

mod ffi {
    include!(concat!(env!("OUT_DIR"), "/image.rs"));
}

#[derive(Datatype)]
#[datatype(remote = ffi::Region)]
struct Region {
    position: [c_int; 2],
    length: [c_int; 2],
}

#[derive(Datatype)]
#[datatype(remote = ffi::Planes, raw)]
struct Planes {
    #[datatype(len = super)]
    data1: *mut f32,
    #[datatype(len = super)]
    data2: *mut f32,
    #[datatype(len = super)]
    data3: *mut f32,
    #[datatype(len = super)]
    data4: *mut f32,
}

#[derive(Datatype)]
#[datatype(remote = ffi::Image, raw)]
struct Image {
    #[datatype(with = Region)]
    region: ffi::Region,
    #[datatype(with = Planes, len = region.length[0] * region.length[1])]
    planes: ffi::Planes,
    #[datatype(len = region.length[0] * region.length[1])]
    extra: *mut f32,
}

/// A mirror is named by a field, so a message is a struct around the real one.
#[derive(Datatype)]
struct Message(#[datatype(with = Image)] ffi::Image);

fn main() -> dt_core::Result<()> {
    let universe = dt_mpi::mpi::initialize().expect("MPI starts");
    let world = universe.world();
    let c_rank = world.process_at_rank(1);

    let mut planes = [1.0, 2.0, 3.0, 4.0, 5.0].map(|value| vec![value; 300 * 200]);
    let [data1, data2, data3, data4, extra] = planes.each_mut().map(Vec::as_mut_ptr);
    let region = ffi::Region { position: [3, -4], length: [300, 200] };
    let mut image = Message(ffi::Image { region, planes: ffi::Planes { data1, data2, data3, data4 }, extra });

    // SAFETY: each pointer leads to a plane of the region's size, which nothing writes.
    c_rank.send(&MpiDatatype::borrow(unsafe { dt_core::raw(&image) })?);
    // SAFETY: the planes are writable and apart, and nothing else uses them.
    MpiDatatype::borrow_mut(unsafe { dt_core::raw_mut(&mut image) }, |buffer| c_rank.receive_into(buffer))?;

    assert_eq!(image.0.region.position, [13, -4]);
    assert_eq!(planes, [2.0, 4.0, 6.0, 8.0, 10.0].map(|value| vec![value; 300 * 200]));
    println!("the C rank has doubled five planes");
    Ok(())
}
