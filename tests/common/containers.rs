//! The naive encoding of the containers, and a sample of each way in.

pub use super::decimal::Decimal;
use super::naive::{Naive, Out};
use dt_core::{ByteOrder, Collection, Contiguous, Datatype};
use fastrand::Rng;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

/// A type that travels as another, and is made of a random value of that.
macro_rules! like {
    ($([$($generics:tt)*] $type:ty as $wire:ty, |$this:ident| $to:expr, $from:expr;)*) => {$(
        impl<$($generics)*> Naive for $type {
            fn put(&self, out: &mut Out) {
                let $this = self;
                let wire: $wire = $to;
                wire.put(out);
            }
            fn random(rng: &mut Rng) -> Self {
                let from: fn($wire) -> Self = $from;
                from(Naive::random(rng))
            }
        }
    )*};
}

fn sorted<T, K: Ord>(items: impl IntoIterator<Item = T>, key: impl FnMut(&T) -> K) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_by_key(key);
    items
}

/// A deque whose elements go round the end of its buffer.
pub fn wrapped<T>(mut items: Vec<T>) -> VecDeque<T> {
    let mut deque = VecDeque::from(items.split_off(items.len() / 2));
    items.into_iter().rev().for_each(|item| deque.push_front(item));
    deque
}

like! {
    [K: Naive + Clone + Hash + Eq, V: Naive + Clone] HashMap<K, V> as Vec<(K, V)>,
        |map| sorted(map.clone(), |(key, _)| key.encode(ByteOrder::Big)), Self::from_iter;
    [K: Naive + Clone + Hash + Eq] HashSet<K> as Vec<K>,
        |set| sorted(set.clone(), |key| key.encode(ByteOrder::Big)), Self::from_iter;
    [K: Naive + Clone + Ord, V: Naive + Clone] BTreeMap<K, V> as Vec<(K, V)>,
        |map| Vec::from_iter(map.clone()), Self::from_iter;
    [] indexmap::IndexMap<u8, u16> as Vec<(u8, u16)>, |map| Vec::from_iter(map.clone()), Self::from_iter;
    [T: Naive + Clone] VecDeque<T> as Vec<T>, |deque| deque.clone().into(), wrapped;
    [] BinaryHeap<i16> as Vec<i16>, |heap| heap.clone().into_vec(), Self::from;
    [] smallvec::SmallVec<[u16; 3]> as Vec<u16>, |vec| vec.to_vec(), Self::from_iter;
    [T: Naive + Clone] Arc<T> as T, |arc| T::clone(arc), Arc::new;
    [T: Naive + Clone] Arc<[T]> as Vec<T>, |arc| arc.to_vec(), Self::from;
    [] Box<str> as String, |text| text.to_string(), Self::from;
    [] std::cell::Cell<u16> as u16, |cell| cell.get(), Self::new;
    [] std::ops::RangeInclusive<i16> as (i16, i16), |range| (*range.start(), *range.end()), |(a, b)| a..=b;
    [] Duration as (u64, u32),
        |time| (time.as_secs(), time.subsec_nanos()), |(secs, nanos)| Self::new(secs, nanos % 1_000_000_000);
    [] glam::DVec3 as [f64; 3], |vector| vector.to_array(), Self::from_array;
    [] Ring<u16> as Vec<u16>, |ring| ring.0.to_vec(), |items| Ring(items.into());
    [] Bag<String> as Vec<String>, |bag| sorted(bag.0.clone(), |item| item.encode(ByteOrder::Big)),
        |items| Bag(Vec::from_iter(HashSet::<String>::from_iter(items)));
}

impl<T: Naive, E: Naive> Naive for Result<T, E> {
    fn put(&self, out: &mut Out) {
        self.is_err().put(out);
        match self {
            Ok(value) => value.put(out),
            Err(error) => error.put(out),
        }
    }
    fn random(rng: &mut Rng) -> Self {
        if rng.bool() { Ok(T::random(rng)) } else { Err(E::random(rng)) }
    }
}

impl Naive for nalgebra::DMatrix<u16> {
    fn put(&self, out: &mut Out) {
        self.shape().put(out);
        (0..self.ncols()).for_each(|column| (0..self.nrows()).for_each(|row| self[(row, column)].put(out)));
    }
    fn random(rng: &mut Rng) -> Self {
        Self::from_fn(rng.usize(..3), rng.usize(..4), |_, _| rng.u16(..))
    }
}

impl Naive for ndarray::ArrayD<u16> {
    fn put(&self, out: &mut Out) {
        self.shape().to_vec().put(out);
        self.iter().for_each(|item| item.put(out));
    }
    fn random(rng: &mut Rng) -> Self {
        let shape: Vec<_> = (0..rng.usize(..4)).map(|_| rng.usize(..4)).collect();
        Self::from_shape_simple_fn(shape, || rng.u16(..)).reversed_axes()
    }
}

/// A user's container.
#[derive(Datatype, Clone, Debug, PartialEq)]
#[datatype(contiguous)]
pub struct Ring<T>(pub Box<[T]>);

impl<T> Contiguous for Ring<T> {
    type Item = T;

    fn empty() -> Self {
        Self(Box::default())
    }
    fn as_slice(&self) -> &[T] {
        &self.0
    }
    fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.0
    }
    fn resize_with(&mut self, len: usize, blank: impl FnMut() -> T) {
        let mut items = std::mem::take(&mut self.0).into_vec();
        items.resize_with(len, blank);
        self.0 = items.into();
    }
}

/// A user's collection, in no order.
#[derive(Datatype, Clone, Debug, PartialEq)]
#[datatype(collection)]
pub struct Bag<T>(pub Vec<T>);

impl<'a, T> IntoIterator for &'a Bag<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl<T> Collection for Bag<T> {
    type Item = T;
    const ORDERED: bool = false;

    fn empty() -> Self {
        Self(Vec::new())
    }
    fn count(&self) -> usize {
        self.0.len()
    }
    fn refill(&mut self, items: &mut std::vec::IntoIter<T>) -> Result<(), &'static str> {
        self.0 = items.rev().collect();
        Ok(())
    }
}

/// It stands for another crate's struct.
pub struct Foreign {
    pub id: u16,
    pub name: String,
}

#[derive(Datatype)]
#[datatype(remote = Foreign)]
struct ForeignMirror {
    id: u16,
    name: String,
}

#[derive(Datatype)]
pub struct WaysIn {
    ring: Ring<u16>,
    bag: Bag<String>,
    #[datatype(with = Decimal)]
    decimals: BTreeMap<u8, Vec<u32>>,
    #[datatype(with = Decimal)]
    decimal: u32,
    #[datatype(with = ForeignMirror)]
    foreign: Foreign,
    #[datatype(serde)]
    opaque: Vec<u8>,
}

impl Naive for WaysIn {
    fn put(&self, out: &mut Out) {
        self.ring.put(out);
        self.bag.put(out);
        let texts = |numbers: &Vec<u32>| Vec::from_iter(numbers.iter().map(u32::to_string));
        Vec::from_iter(self.decimals.iter().map(|(key, numbers)| (*key, texts(numbers)))).put(out);
        self.decimal.to_string().put(out);
        (self.foreign.id, self.foreign.name.clone()).put(out);
        // The mark, one level, and a list of tokens of `u8`.
        let tokens: Vec<u8> = self.opaque.iter().flat_map(|&byte| [12, byte]).collect();
        [&b"\xff\xe4\xf4\xf3\xe5\xf2\xe4\x01\0\0\0\x01\x04"[..], &tokens, &[0]].concat().put(out);
    }
    fn random(rng: &mut Rng) -> Self {
        Self {
            ring: Naive::random(rng),
            bag: Naive::random(rng),
            decimals: Naive::random(rng),
            decimal: Naive::random(rng),
            foreign: Foreign { id: Naive::random(rng), name: Naive::random(rng) },
            opaque: Naive::random(rng),
        }
    }
}
