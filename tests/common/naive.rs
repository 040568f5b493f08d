//! An encoder written from docs/wire-format.md, which shares nothing with dt, and random values.

use dt_core::ByteOrder;
use fastrand::Rng;

pub struct Out {
    pub bytes: Vec<u8>,
    order: ByteOrder,
}

pub trait Naive: Sized {
    fn put(&self, out: &mut Out);
    fn random(rng: &mut Rng) -> Self;

    fn encode(&self, order: ByteOrder) -> Vec<u8> {
        let mut out = Out { bytes: Vec::new(), order };
        self.put(&mut out);
        out.bytes
    }
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Naive for $number {
            fn put(&self, out: &mut Out) {
                out.bytes.extend(if out.order == ByteOrder::Big { self.to_be_bytes() } else { self.to_le_bytes() });
            }
            fn random(rng: &mut Rng) -> Self {
                Self::from_be_bytes(std::array::from_fn(|_| rng.u8(..)))
            }
        }
    )*};
}
numbers!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64);

macro_rules! through {
    ($($type:ty => $put:expr, $random:expr;)*) => {$(
        impl Naive for $type {
            fn put(&self, out: &mut Out) {
                $put(self).put(out);
            }
            fn random(rng: &mut Rng) -> Self {
                $random(rng)
            }
        }
    )*};
}

fn random_char(rng: &mut Rng) -> char {
    ['a', 'Z', '\0', 'é', 'ß', '€', '語', '𝄞', '🦀'][rng.usize(..9)]
}

through! {
    bool => |flag: &bool| u8::from(*flag), Rng::bool;
    char => |c: &char| u32::from(*c), random_char;
    usize => |n: &usize| *n as u64, |rng: &mut Rng| rng.u32(..) as usize;
    isize => |n: &isize| *n as i64, |rng: &mut Rng| rng.i32(..) as isize;
    std::num::NonZeroU16 => |n: &Self| n.get(), |rng: &mut Rng| Self::new(rng.u16(1..)).unwrap();
    String => |text: &String| text.clone().into_bytes(), |rng: &mut Rng| (0..rng.usize(..7)).map(|_| random_char(rng)).collect();
}

impl<T: Naive, const N: usize> Naive for [T; N] {
    fn put(&self, out: &mut Out) {
        self.iter().for_each(|item| item.put(out));
    }
    fn random(rng: &mut Rng) -> Self {
        std::array::from_fn(|_| T::random(rng))
    }
}

impl<T: Naive> Naive for Vec<T> {
    fn put(&self, out: &mut Out) {
        self.len().put(out);
        self.iter().for_each(|item| item.put(out));
    }
    fn random(rng: &mut Rng) -> Self {
        (0..rng.usize(..7)).map(|_| T::random(rng)).collect()
    }
}

impl<T: Naive> Naive for Box<[T]> {
    fn put(&self, out: &mut Out) {
        self.len().put(out);
        self.iter().for_each(|item| item.put(out));
    }
    fn random(rng: &mut Rng) -> Self {
        Vec::random(rng).into()
    }
}

impl<T: Naive> Naive for Box<T> {
    fn put(&self, out: &mut Out) {
        T::put(self, out);
    }
    fn random(rng: &mut Rng) -> Self {
        Box::new(T::random(rng))
    }
}

impl<T: Naive> Naive for Option<T> {
    fn put(&self, out: &mut Out) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }
    fn random(rng: &mut Rng) -> Self {
        rng.bool().then(|| T::random(rng))
    }
}

impl<A: Naive, B: Naive> Naive for (A, B) {
    fn put(&self, out: &mut Out) {
        self.0.put(out);
        self.1.put(out);
    }
    fn random(rng: &mut Rng) -> Self {
        (A::random(rng), B::random(rng))
    }
}

impl<T: Naive> Naive for ndarray::Array2<T> {
    fn put(&self, out: &mut Out) {
        self.dim().put(out);
        self.iter().for_each(|item| item.put(out));
    }
    fn random(rng: &mut Rng) -> Self {
        let array = Self::from_shape_simple_fn((rng.usize(..4), rng.usize(..4)), || T::random(rng));
        if rng.bool() { array.reversed_axes() } else { array }
    }
}
