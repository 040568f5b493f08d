//! `VecDeque`, `LinkedList` and `BinaryHeap`.

use super::indirect::map_of;
use crate::config::Encoding;
use crate::error::error;
use crate::type_map::TypeMap;
use crate::types::adapter::Adapter;
use crate::types::{AsList, Collection, sequences, walk_by};
use crate::walk::{
    Arrival, AsVec, Attributes, Fidelity, Indices, Listing, Nested, VecLike, Visit, VisitMut, Walk, Walked,
};
use alloc::collections::{BinaryHeap, LinkedList, VecDeque};
use alloc::vec::{IntoIter, Vec};
use core::mem::take;

/// The adapter of a `BinaryHeap`.
#[derive(Debug)]
pub struct Queue;

walk_by! {

    [T,] BinaryHeap<T> => Queue;
    [T,] LinkedList<T> => AsList;
}

impl<T> VecLike<T> for VecDeque<T> {
    fn take_vec(&mut self) -> Vec<T> {
        take(self).into()
    }

    fn put_vec(&mut self, vec: Vec<T>) {
        *self = vec.into();
    }
}

impl<T> Indices for VecDeque<T> {
    fn __end(&self) -> usize {
        self.len()
    }
}

sequences! {
    [T,] VecDeque<T>, "VecDeque", VecDeque::new(), |deque| deque.as_slices(), &mut AsVec::new(deque);
}

impl<T> Collection for LinkedList<T> {
    type Item = T;

    fn empty() -> Self {
        Self::new()
    }

    fn count(&self) -> usize {
        self.len()
    }

    fn refill(&mut self, items: &mut IntoIter<T>) -> Result<(), &'static str> {
        *self = items.collect();
        Ok(())
    }
}

/// A heap's items in the order of its array, which decides the order in which it pops ties.
struct Heaped<'a, T>(&'a BinaryHeap<T>, Encoding);

impl<T> Clone for Heaped<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Heaped<'_, T> {}

impl<'a, T: Ord + Walk<F>, F: Attributes> Listing<T, F> for Heaped<'a, T> {
    const ORDERED: bool = true;
    type Entry = &'a T;

    fn count(self) -> usize {
        self.0.len()
    }

    fn entries(self) -> impl Iterator<Item = &'a T> {
        let (unsorted, sorted) = match self.1 {
            Encoding::Current => (self.0.as_slice(), Vec::new()),
            Encoding::First => {
                let mut ascending = Vec::from_iter(self.0);
                ascending.sort();
                (&[][..], ascending)
            }
        };
        unsorted.iter().chain(sorted)
    }
}

impl<T: Ord + Walk<F::Element>, F: Nested> Adapter<BinaryHeap<T>, F> for Queue {
    type Marker = T::Marker;
    const MAP: TypeMap =
        TypeMap::buffer::<BinaryHeap<T>>(map_of::<T, F::Element>, F::COUNTED, false).rebuilt();

    fn blank() -> BinaryHeap<T> {
        BinaryHeap::new()
    }

    fn walk<V: Visit>(heap: &BinaryHeap<T>, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let (rule, lens) = F::split(lens, "BinaryHeap");
        let encoding = v.context().encoding;
        v.collection::<T, F::Element, _>(at, Heaped(heap, encoding), rule, lens)
    }

    fn walk_mut<V: VisitMut>(heap: &mut BinaryHeap<T>, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let arrival = Arrival { fidelity: Fidelity::Loose, movable: true };
        v.buffered::<Vec<T>, F>(at, arrival, lens, |items, allowance| {
            if allowance.encoding() == Encoding::First && !items.is_sorted() {
                let mixed = error!(
                    Mismatch,
                    "the heap began in the order of an earlier release, and goes on in another"
                );
                return Err(mixed.with_hint("restore the packer from its checkpoint too").into());
            }
            // Items that are a heap already stay where they are.
            *heap = items.into();
            Ok(())
        })
    }
}
