//! The workloads' types, each with its hand-written packing.

use crate::hand::{Record, get_all, put_all, record};
use fastrand::Rng;

record! {
    #[derive(wincode::SchemaWrite, wincode::SchemaRead, speedy::Writable, speedy::Readable)]
    #[derive(bincode::Encode, bincode::Decode, bitcode::Encode, bitcode::Decode)]
    #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
    #[repr(C)]
    Particle { pos: [f64; 3], vel: [f64; 3], mass: f32, id: i32, kind: u8 }
}

record! {
    #[derive(wincode::SchemaWrite, wincode::SchemaRead, speedy::Writable, speedy::Readable)]
    #[derive(bincode::Encode, bincode::Decode, bitcode::Encode, bitcode::Decode)]
    #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
    #[repr(C)]
    Mixed { a: u8, b: f64, c: u16, d: u32 }
}

#[derive(
    dt_core::Datatype,
    Clone,
    PartialEq,
    wincode::SchemaWrite,
    wincode::SchemaRead,
    speedy::Writable,
    speedy::Readable,
    bincode::Encode,
    bincode::Decode,
    bitcode::Encode,
    bitcode::Decode,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub struct Tile {
    position: [i32; 2],
    length: [i32; 2],
    #[datatype(len = length[0] * length[1])]
    red: Vec<f32>,
    #[datatype(len = length[0] * length[1])]
    green: Vec<f32>,
    #[datatype(len = length[0] * length[1])]
    blue: Vec<f32>,
    #[datatype(len = length[0] * length[1])]
    alpha: Vec<f32>,
    #[datatype(len = length[0] * length[1])]
    extra: Vec<f32>,
}

#[derive(
    dt_core::Datatype,
    Clone,
    PartialEq,
    wincode::SchemaWrite,
    wincode::SchemaRead,
    speedy::Writable,
    speedy::Readable,
    bincode::Encode,
    bincode::Decode,
    bitcode::Encode,
    bitcode::Decode,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub enum Event {
    Idle,
    Move(f32, f32),
    Hit { id: u64, energy: f64 },
}

/// A whole message, packed by hand. Unpacking reuses allocations, as dt does.
pub trait ByHand {
    fn pack(&self, out: &mut [u8]) -> usize;
    fn unpack(&mut self, bytes: &[u8]) -> usize;
}

pub fn records<T: Record>(rng: &mut Rng, count: usize) -> Vec<T> {
    (0..count).map(|_| T::random(rng)).collect()
}

pub fn count(bytes: &[u8]) -> usize {
    u64::from_be_bytes(bytes[..8].try_into().unwrap()) as usize
}

macro_rules! vectors {
    ($($type:ty)*) => {$(
        impl ByHand for Vec<$type> {
            #[inline]
            fn pack(&self, out: &mut [u8]) -> usize {
                put_all(&[self.len() as u64], out) + put_all(self, &mut out[8..])
            }
            #[inline]
            fn unpack(&mut self, bytes: &[u8]) -> usize {
                self.resize_with(count(bytes), || Record::random(&mut Rng::with_seed(0)));
                8 + get_all(self, &bytes[8..])
            }
        }
    )*};
}
vectors!(f32 f64 Particle Mixed);

macro_rules! ragged {
    ($($type:ty = $blank:expr),*) => {$(
        impl ByHand for Vec<$type> {
            fn pack(&self, out: &mut [u8]) -> usize {
                self.iter().fold(put_all(&[self.len() as u64], out), |at, item| at + item.pack(&mut out[at..]))
            }
            fn unpack(&mut self, bytes: &[u8]) -> usize {
                self.resize($crate::data::count(bytes), $blank);
                self.iter_mut().fold(8, |at, item| at + item.unpack(&bytes[at..]))
            }
        }
    )*};
}
pub(crate) use ragged;
ragged!(Vec<f32> = Vec::new(), String = String::new(), Event = Event::Idle);

impl ByHand for Particle {
    #[inline]
    fn pack(&self, out: &mut [u8]) -> usize {
        put_all(std::slice::from_ref(self), out)
    }
    #[inline]
    fn unpack(&mut self, bytes: &[u8]) -> usize {
        get_all(std::slice::from_mut(self), bytes)
    }
}

impl ByHand for String {
    #[inline]
    fn pack(&self, out: &mut [u8]) -> usize {
        out[8..8 + self.len()].copy_from_slice(self.as_bytes());
        put_all(&[self.len() as u64], out) + self.len()
    }
    #[inline]
    fn unpack(&mut self, bytes: &[u8]) -> usize {
        self.clear();
        self.push_str(std::str::from_utf8(&bytes[8..][..count(bytes)]).unwrap());
        8 + self.len()
    }
}

impl Event {
    pub fn random(rng: &mut Rng) -> Self {
        [Self::Idle, Self::Move(rng.f32(), rng.f32()), Self::Hit { id: rng.u64(..), energy: rng.f64() }]
            [rng.usize(..3)]
        .clone()
    }
}

impl ByHand for Event {
    #[inline]
    fn pack(&self, out: &mut [u8]) -> usize {
        match *self {
            Self::Idle => put_all(&[0], out),
            Self::Move(x, y) => put_all(&[1], out) + put_all(&[x, y], &mut out[4..]),
            Self::Hit { id, energy } => put_all(&[2], out) + put_all(&[id, energy.to_bits()], &mut out[4..]),
        }
    }
    #[inline]
    fn unpack(&mut self, bytes: &[u8]) -> usize {
        let (mut floats, mut words) = ([0.0; 2], [0; 2]);
        let (len, event) = match i32::from_be_bytes(bytes[..4].try_into().unwrap()) {
            0 => (0, Self::Idle),
            1 => (get_all(&mut floats, &bytes[4..]), Self::Move(floats[0], floats[1])),
            2 => (
                get_all(&mut words, &bytes[4..]),
                Self::Hit { id: words[0], energy: f64::from_bits(words[1]) },
            ),
            tag => panic!("{tag} is no event"),
        };
        *self = event;
        4 + len
    }
}

impl Tile {
    pub fn random(rng: &mut Rng, length: [i32; 2]) -> Self {
        let [red, green, blue, alpha, extra] =
            [(); 5].map(|()| records(rng, (length[0] * length[1]) as usize));
        Self { position: Record::random(rng), length, red, green, blue, alpha, extra }
    }
}

impl ByHand for Tile {
    fn pack(&self, out: &mut [u8]) -> usize {
        let planes = [&self.red, &self.green, &self.blue, &self.alpha, &self.extra];
        planes.iter().fold(put_all(&[self.position, self.length], out), |at, plane| {
            at + put_all(plane, &mut out[at..])
        })
    }
    fn unpack(&mut self, bytes: &[u8]) -> usize {
        let head = get_all(&mut self.position, bytes) + get_all(&mut self.length, &bytes[8..]);
        [&mut self.red, &mut self.green, &mut self.blue, &mut self.alpha, &mut self.extra].into_iter().fold(
            head,
            |at, plane| {
                plane.resize((self.length[0] * self.length[1]) as usize, 0.0);
                at + get_all(plane, &bytes[at..])
            },
        )
    }
}
