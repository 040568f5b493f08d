//! The loops that a careful programmer would write: whole records, with one bounds check each.

use fastrand::Rng;

/// A fixed-size record, packed by hand.
pub trait Record: Sized {
    const SIZE: usize;
    fn put(&self, out: &mut [u8]);
    fn get(&mut self, bytes: &[u8]);
    fn random(rng: &mut Rng) -> Self;
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Record for $number {
            const SIZE: usize = size_of::<Self>();
            #[inline(always)]
            fn put(&self, out: &mut [u8]) {
                out.copy_from_slice(&self.to_be_bytes());
            }
            #[inline(always)]
            fn get(&mut self, bytes: &[u8]) {
                *self = Self::from_be_bytes(bytes.try_into().unwrap());
            }
            fn random(rng: &mut Rng) -> Self {
                (rng.u32(..) | 1) as Self
            }
        }
    )*};
}
numbers!(u8 u16 u32 u64 u128 i8 i16 i32 i64 f32 f64);

impl Record for bool {
    const SIZE: usize = 1;
    #[inline(always)]
    fn put(&self, out: &mut [u8]) {
        out[0] = u8::from(*self);
    }
    #[inline(always)]
    fn get(&mut self, bytes: &[u8]) {
        *self = bytes[0] != 0;
    }
    fn random(rng: &mut Rng) -> Self {
        rng.bool()
    }
}

impl Record for char {
    const SIZE: usize = 4;
    #[inline(always)]
    fn put(&self, out: &mut [u8]) {
        u32::from(*self).put(out);
    }
    #[inline(always)]
    fn get(&mut self, bytes: &[u8]) {
        *self = Self::from_u32(u32::from_be_bytes(bytes.try_into().unwrap())).unwrap();
    }
    fn random(rng: &mut Rng) -> Self {
        rng.alphabetic()
    }
}

impl<T: Record, const N: usize> Record for [T; N] {
    const SIZE: usize = N * T::SIZE;
    #[inline(always)]
    fn put(&self, out: &mut [u8]) {
        put_all(self, out);
    }
    #[inline(always)]
    fn get(&mut self, bytes: &[u8]) {
        get_all(self, bytes);
    }
    fn random(rng: &mut Rng) -> Self {
        std::array::from_fn(|_| T::random(rng))
    }
}

/// Packs `items` at the start of `out`, and tells how many bytes that is.
#[inline(always)]
pub fn put_all<T: Record>(items: &[T], out: &mut [u8]) -> usize {
    let out = &mut out[..items.len() * T::SIZE];
    items.iter().zip(out.chunks_exact_mut(T::SIZE)).for_each(|(item, out)| item.put(out));
    out.len()
}

#[inline(always)]
pub fn get_all<T: Record>(items: &mut [T], bytes: &[u8]) -> usize {
    let bytes = &bytes[..items.len() * T::SIZE];
    items.iter_mut().zip(bytes.chunks_exact(T::SIZE)).for_each(|(item, bytes)| item.get(bytes));
    bytes.len()
}

/// Defines a struct with its hand-written packing. Fields after `;` are skipped.
macro_rules! record {
    ($(#[$attr:meta])* $name:ident { $($field:ident: $type:ty),* $(; $skipped:ident: $cache:ty)? }) => {
        #[derive(dt_core::Datatype, Clone, PartialEq)]
        $(#[$attr])*
        pub struct $name { $(pub $field: $type,)* $(#[datatype(skip)] $skipped: $cache)? }

        #[allow(unused_assignments)]
        impl $crate::hand::Record for $name {
            const SIZE: usize = 0 $(+ <$type>::SIZE)*;
            #[inline(always)]
            fn put(&self, out: &mut [u8]) {
                let mut at = 0;
                $(self.$field.put(&mut out[at..at + <$type>::SIZE]); at += <$type>::SIZE;)*
            }
            #[inline(always)]
            fn get(&mut self, bytes: &[u8]) {
                let mut at = 0;
                $($crate::hand::Record::get(&mut self.$field, &bytes[at..at + <$type>::SIZE]); at += <$type>::SIZE;)*
            }
            fn random(rng: &mut fastrand::Rng) -> Self {
                Self { $($field: $crate::hand::Record::random(rng),)* $($skipped: Default::default())? }
            }
        }
    };
}
pub(crate) use record;
