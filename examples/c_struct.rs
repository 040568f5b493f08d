//! A C struct with pointers, sent as it is, and the same struct in safe Rust.
//!
//! `cargo run --example c_struct`
//!
//! ```c
//! struct Data {
//!     struct { int position[2]; int length[2]; } region;
//!     struct { float *data1, *data2, *data3, *data4; } planes;
//!     struct { float *data; } extra;
//! };
//! ```
#![allow(unsafe_code)]

use dt_core::{Datatype, Definition};
use std::ffi::c_int;

#[derive(Datatype, Clone, Copy, Debug, Default)]
#[repr(C)]
struct Region {
    position: [c_int; 2],
    length: [c_int; 2],
}

/// Defines the struct with `$buffer` for each `float *`.
macro_rules! data {
    ($buffer:ty $(, $raw:ident)?) => {
        #[derive(Datatype, Debug)]
        #[datatype($($raw)?)]
        #[repr(C)]
        pub struct Data {
            pub region: Region,
            #[datatype(len = region.length[0] * region.length[1])]
            pub planes: Planes,
            #[datatype(len = region.length[0] * region.length[1])]
            pub extra: Extra,
        }

        #[derive(Datatype, Debug)]
        #[datatype($($raw)?)]
        #[repr(C)]
        pub struct Planes {
            #[datatype(len = super)]
            pub data1: $buffer,
            #[datatype(len = super)]
            pub data2: $buffer,
            #[datatype(len = super)]
            pub data3: $buffer,
            #[datatype(len = super)]
            pub data4: $buffer,
        }

        #[derive(Datatype, Debug)]
        #[datatype($($raw)?)]
        #[repr(C)]
        pub struct Extra {
            #[datatype(len = super)]
            pub data: $buffer,
        }
    };
}

mod c {
    use super::{Datatype, Region};
    data!(*mut f32, raw);

    impl Data {
        pub fn new(region: Region, buffers: &mut [Vec<f32>; 5]) -> Self {
            let [data1, data2, data3, data4, data] = buffers.each_mut().map(Vec::as_mut_ptr);
            Self { region, planes: Planes { data1, data2, data3, data4 }, extra: Extra { data } }
        }
    }
}

mod safe {
    use super::{Datatype, Region};
    data!(Vec<f32>);
}

fn main() -> dt_core::Result<()> {
    println!("{}\n", c::Data::TYPE_MAP);
    Definition::of::<safe::Data>().compare(&Definition::of::<c::Data>())?;

    let mut planes = [1.0, 2.0, 3.0, 4.0, 5.0].map(|value| vec![value, -value]);
    let data = c::Data::new(Region { position: [3, -4], length: [2, 1] }, &mut planes);
    // SAFETY: each pointer is to the two floats that the region calls for.
    let bytes = dt_core::pack(unsafe { dt_core::raw(&data) })?;
    println!("safe Rust reads those {} bytes as {:?}\n", bytes.len(), dt_core::unpack::<safe::Data>(&bytes)?);

    // To receive into pointers: read the sizes, allocate, and then unpack.
    let mut region = Region::default();
    dt_core::unpack_into(&mut region, &bytes)?;
    let mut copies = [(); 5].map(|()| vec![0.0; (region.length[0] * region.length[1]) as usize]);
    let mut copy = c::Data::new(region, &mut copies);
    // SAFETY: each pointer is to as many floats as the region calls for, which nothing else uses.
    dt_core::unpack_into(unsafe { dt_core::raw_mut(&mut copy) }, &bytes)?;
    assert_eq!(copies, planes);
    println!("the pointer form reads them as {copies:?}");
    Ok(())
}
