//! Sample types, which between them have every kind of part.

use super::containers::WaysIn;
use super::naive::{Naive, Out};
use dt_core::Datatype;
use fastrand::Rng;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet, VecDeque};
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

/// Defines structs whose naive encoding is their fields in order.
macro_rules! structs {
    ($($(#[$attr:meta])* $name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Datatype)]
        $(#[$attr])*
        pub struct $name { $(pub $field: $type),* }

        impl Naive for $name {
            fn put(&self, out: &mut Out) {
                $(self.$field.put(out);)*
            }
            fn random(rng: &mut Rng) -> Self {
                Self { $($field: Naive::random(rng)),* }
            }
        }
    )*};
}

structs! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[repr(C)]
    Particle { pos: [f64; 3], vel: [f64; 3], mass: f32, id: i32, kind: u8 }

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[repr(C)]
    Mixed { a: u8, b: f64, c: u16, d: u32 }

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    Region { position: [i32; 2], length: [i32; 2] }

    Reordered { a: u8, b: u64, flag: bool, c: i16, d: [u32; 3], e: i128 }

    #[repr(align(32))]
    Checked { c: char, n: NonZeroU16, size: usize, offset: isize, color: Color }

    Large { head: u8, table: [Mixed; 40], tail: [u16; 3] }

    Basics {
        name: String,
        particles: Vec<Particle>,
        mixed: Box<[Mixed]>,
        rows: Vec<Vec<f32>>,
        words: Box<[String]>,
        events: Vec<Event>,
        pair: (Option<Box<Reordered>>, [Option<String>; 2]),
        checked: Vec<Checked>,
        flags: Vec<bool>,
        tile: Tile,
        tree: Tree
    }

    Smalls { options: Vec<Option<u16>>, moves: Vec<Move>, inline: [Option<(i32, bool)>; 3] }

    Everything {
        basics: Basics,
        smalls: Smalls,
        converted: Vec<Converted>,
        tight: (Vec<Tight>, Owning),
        grid: ndarray::Array2<(u16, char)>,
        ragged: Ragged,
        containers: Containers,
        ways_in: WaysIn
    }

    Containers {
        hashed: HashMap<String, HashSet<i16>>,
        ordered: (BTreeMap<i16, Option<char>>, indexmap::IndexMap<u8, u16>),
        queues: (VecDeque<u32>, (VecDeque<String>, BinaryHeap<i16>)),
        small: smallvec::SmallVec<[u16; 3]>,
        shared: (Arc<Option<u16>>, Arc<[String]>),
        outcomes: Vec<Result<Duration, Box<str>>>,
        values: (std::cell::Cell<u16>, std::ops::RangeInclusive<i16>),
        points: Vec<glam::DVec3>,
        arrays: (nalgebra::DMatrix<u16>, ndarray::ArrayD<u16>)
    }
}

#[derive(Datatype, Clone, Debug, Default, PartialEq)]
pub struct Tile {
    pub region: Region,
    #[datatype(len = region.length[0] * region.length[1])]
    pub red: Vec<f32>,
    pub samples: Vec<f32>,
    #[datatype(skip)]
    pub cache: Option<u64>,
}

/// The example of docs/wire-format.md, and its bytes from Open MPI.
pub fn tile() -> (Tile, Vec<u8>) {
    let region = Region { position: [3, -4], length: [2, 1] };
    let bytes = super::hex("00000003 fffffffc 00000002 00000001 3fc00000 c0000000 0000000000000001 3e800000");
    (Tile { region, red: vec![1.5, -2.0], samples: vec![0.25], cache: None }, bytes)
}

impl Naive for Tile {
    fn put(&self, out: &mut Out) {
        self.region.put(out);
        self.red.iter().for_each(|red| red.put(out));
        self.samples.put(out);
    }
    fn random(rng: &mut Rng) -> Self {
        let length = [rng.i32(0..4), rng.i32(0..4)];
        let red = (0..length[0] * length[1]).map(|_| f32::random(rng)).collect();
        Self {
            region: Region { position: Naive::random(rng), length },
            red,
            samples: Naive::random(rng),
            cache: None,
        }
    }
}

#[derive(Datatype, Clone, Copy, Debug, PartialEq)]
#[repr(i16)]
pub enum Color {
    Red = -2,
    Green,
    Blue = 300,
}

impl Naive for Color {
    fn put(&self, out: &mut Out) {
        (*self as i16).put(out);
    }
    fn random(rng: &mut Rng) -> Self {
        [Self::Red, Self::Green, Self::Blue][rng.usize(..3)]
    }
}

#[derive(Datatype, Clone, Debug, PartialEq)]
pub enum Event {
    Idle,
    Move(f32, i16),
    Note { text: String, marks: Vec<u8> },
}

impl Naive for Event {
    fn put(&self, out: &mut Out) {
        match self {
            Self::Idle => 0_i32.put(out),
            Self::Move(x, y) => (1_i32, (*x, *y)).put(out),
            Self::Note { text, marks } => (2_i32, (text.clone(), marks.clone())).put(out),
        }
    }
    fn random(rng: &mut Rng) -> Self {
        match rng.u8(..3) {
            0 => Self::Idle,
            1 => Self::Move(Naive::random(rng), Naive::random(rng)),
            _ => Self::Note { text: Naive::random(rng), marks: Naive::random(rng) },
        }
    }
}

/// Its first variant recurses, and all have a box, so its blank value has to be searched for.
#[derive(Datatype, Clone, Debug, PartialEq)]
#[repr(u8)]
pub enum Tree {
    Fork(Box<Self>, Box<Tree>),
    Leaf(Box<u16>) = 7,
}

impl Naive for Tree {
    fn put(&self, out: &mut Out) {
        match self {
            Self::Fork(left, right) => {
                0_u8.put(out);
                left.put(out);
                right.put(out);
            }
            Self::Leaf(value) => (7_u8, **value).put(out),
        }
    }
    fn random(rng: &mut Rng) -> Self {
        if rng.u8(..5) < 2 {
            Self::Fork(Naive::random(rng), Naive::random(rng))
        } else {
            Self::Leaf(Naive::random(rng))
        }
    }
}

/// It varies in size, and has no pointer.
#[derive(Datatype, Clone, Copy, Debug, PartialEq)]
#[repr(u16)]
pub enum Move {
    Stay = 0x0102,
    Step(i16),
    Jump { to: [f32; 2], high: Option<u32> },
}

impl Naive for Move {
    fn put(&self, out: &mut Out) {
        match *self {
            Self::Stay => 0x0102_u16.put(out),
            Self::Step(by) => (0x0103_u16, by).put(out),
            Self::Jump { to, high } => (0x0104_u16, (to, high)).put(out),
        }
    }
    fn random(rng: &mut Rng) -> Self {
        match rng.u8(..3) {
            0 => Self::Stay,
            1 => Self::Step(Naive::random(rng)),
            _ => Self::Jump { to: Naive::random(rng), high: Naive::random(rng) },
        }
    }
}

/// A number with its halves exchanged.
#[derive(Datatype)]
pub struct Crossed(u16, u16);

impl dt_core::Proxy<u32> for Crossed {
    type Error = std::convert::Infallible;

    fn from_value(value: &u32) -> Result<Self, Self::Error> {
        Ok(Self(*value as u16, (value >> 16) as u16))
    }
    fn into_value(self) -> Result<u32, Self::Error> {
        Ok(u32::from(self.1) << 16 | u32::from(self.0))
    }
    fn blank_value() -> u32 {
        0
    }
}

#[derive(Datatype)]
pub struct Converted {
    #[datatype(wire = i16)]
    narrow: i64,
    #[datatype(wire = u32)]
    wide: Vec<u8>,
    #[datatype(with = Crossed)]
    crossed: Vec<u32>,
}

impl Naive for Converted {
    fn put(&self, out: &mut Out) {
        (self.narrow as i16).put(out);
        self.wide.iter().map(|&byte| u32::from(byte)).collect::<Vec<_>>().put(out);
        self.crossed.iter().map(|&n| (n as u16, (n >> 16) as u16)).collect::<Vec<_>>().put(out);
    }
    fn random(rng: &mut Rng) -> Self {
        Self { narrow: rng.i16(..).into(), wide: Naive::random(rng), crossed: Naive::random(rng) }
    }
}

#[derive(Datatype, Clone, Copy)]
#[repr(C, packed)]
pub struct Tight(u8, [u32; 5], char);

impl Naive for Tight {
    fn put(&self, out: &mut Out) {
        (self.0, (self.1, self.2)).put(out);
    }
    fn random(rng: &mut Rng) -> Self {
        Self(Naive::random(rng), Naive::random(rng), Naive::random(rng))
    }
}

#[derive(Datatype)]
#[repr(C, packed)]
pub struct Owning(u8, Option<u64>, [Move; 2]);

impl Naive for Owning {
    fn put(&self, out: &mut Out) {
        (self.0, (self.1, self.2)).put(out);
    }
    fn random(rng: &mut Rng) -> Self {
        Self(Naive::random(rng), Naive::random(rng), Naive::random(rng))
    }
}

/// Its lengths have calls, and reach down two levels.
#[derive(Datatype)]
pub struct Ragged {
    widths: Vec<u8>,
    #[datatype(len = [widths.len(), widths.iter().sum()])]
    rows: Vec<Vec<u16>>,
}

impl Naive for Ragged {
    fn put(&self, out: &mut Out) {
        self.widths.put(out);
        self.rows.iter().flatten().for_each(|value| value.put(out));
    }
    fn random(rng: &mut Rng) -> Self {
        let widths: Vec<u8> = (0..rng.u8(..4)).map(|_| rng.u8(..3)).collect();
        let rows =
            widths.iter().map(|_| (0..widths.iter().sum::<u8>()).map(|_| rng.u16(..)).collect()).collect();
        Self { widths, rows }
    }
}

/// Runs `$check::<T>(rng)` as one test for each kind of type.
#[macro_export]
macro_rules! for_each_type {
    ($check:ident) => {
        $crate::for_each_type!($check:
            scalar u64, tile Tile, particles Vec<Particle>, reordered [Reordered; 9], large Box<[Large; 2]>,
            text Vec<String>, boxed Box<[Box<[u16]>]>, events Vec<Event>, tree Tree, smalls Smalls,
            everything Everything);
    };
    ($check:ident: $($name:ident $type:ty),*) => {
        mod $check {
            use $crate::common::types::*;
            $(
                #[test]
                fn $name() {
                    super::$check::<$type>(&mut fastrand::Rng::with_seed(1));
                }
            )*
        }
    };
}
