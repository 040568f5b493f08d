//! Many struct shapes against their hand-written loops, at odd lengths, in misaligned buffers.

use crate::data::records;
use crate::hand::{Record, get_all, put_all, record};
use crate::race::{Group, Race, Session};
use fastrand::Rng;

fn race<T: Record + dt_core::Unpack + Clone + PartialEq>(session: &mut Session, name: &str) {
    for (packed, skew) in [(12_000, 1), (300_000, 7)] {
        let count = (packed / T::SIZE) | 1;
        let name = format!("sweep {name}: {} of {} bytes, x {count}", T::SIZE, size_of::<T>());
        if !session.wants(&name) {
            continue;
        }
        let [value, blank] = [1, 2].map(|seed| records::<T>(&mut Rng::with_seed(seed), count));
        let mut expected = vec![0; count * T::SIZE];
        put_all(&value, &mut expected);
        let mut race = Race::new(&name, value, blank, expected, skew);
        race.enter(
            ("hand loop", Group::Hand),
            |items, out| put_all(items, out),
            |items, bytes| _ = get_all(items, bytes),
        );
        race.enter(
            ("dt", Group::Dt),
            |items, out| dt_core::pack_into(dt_core::items(items), out).unwrap(),
            |items, bytes| _ = dt_core::unpack_into(dt_core::items_mut(items), bytes).unwrap(),
        );
        race.run(session);
    }
}

macro_rules! shapes {
    ($($(#[$attr:meta])* $name:ident { $($fields:tt)* })*) => {
        $(record! { $(#[$attr])* $name { $($fields)* } })*

        pub fn run(session: &mut Session) {
            $(race::<$name>(session, stringify!($name));)*
        }
    };
}

shapes! {
    Rgb { r: u8, g: u8, b: u8 }
    Tagged { tag: u8, value: u16 }
    Flags { a: bool, b: bool, c: bool, n: u16 }
    #[repr(C)] Pair { key: u32, flag: bool }
    Sample { time: u32, left: i16, right: i16 }
    #[repr(C)] Entry { index: i32, value: f64 }
    Point { x: f32, y: f32, z: f32 }
    Reordered { a: u8, b: u64, c: u16, d: u32, e: i8 }
    Letter { c: char, weight: f32 }
    Cached { id: u32, value: f64; cache: u64 }
    #[repr(C)] Wide { id: u128, kind: u8 }
    Vertex { at: Point, normal: Point, color: Rgb, uv: [u16; 2] }
    #[repr(C)] Cell { rho: f64, momentum: [f64; 3], energy: f64, solid: bool }
    #[repr(C, align(64))] Padded { a: u16, b: f32, c: u8 }
    Atom { pos: [f64; 3], charge: f32, element: [u8; 2], fixed: bool; force: [f64; 3] }
    Named { name: [u8; 33], score: f32, rank: u16 }
    Triangle { corners: [Vertex; 3], material: u16 }
    #[repr(C)] Bonds { to: [Entry; 9], count: u8 }
    Matrix { m: [[f64; 4]; 4], dirty: bool }
    Interleaved { a: u8, p: [f64; 9], b: u16, q: [f32; 17], c: u8, r: [f64; 7], d: u32, e: bool, s: [u16; 11] }
    Record256 { head: Reordered, cells: [Cell; 5], text: [char; 6], tail: [i8; 11] }
    History { samples: [Sample; 40], last: Atom; notes: Vec<u8> }
    Block { values: [f32; 120], origin: [i32; 4], level: u8, flags: [bool; 3] }
}
