//! The message of a combining target: flat data, each of whose leaves is an element.

use super::cells::{Cells, decode, size};
use crate::error::{Result, error};
use crate::walk::{
    Count, Flat, FlatMut, Message, MessageMut, MessageType, Out, Plain, Prefix, Rule, Sealed, Visit,
    VisitMut, Walk, Walked,
};
use alloc::vec;
use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ops::Range;

#[derive(Debug)]
pub struct Combining<C, T, F> {
    cells: C,
    operation: F,
    count: Result<usize>,
    /// So many elements from the start have been combined.
    done: usize,
    /// A bit for each later one that has. It is empty while they come in order.
    ahead: Vec<u64>,
    element: PhantomData<fn(T)>,
}

impl<C: Cells<T>, T: Walk, F: FnMut(&mut T, T)> Combining<C, T, F> {
    #[inline]
    pub(super) fn new(cells: C, operation: F) -> Self {
        let count = match T::MAP.packed_size() {
            Some(1..) => cells.count(),
            _ => Err(error!(Layout, "combining needs elements of a fixed size, which is not zero")),
        };
        Self { cells, operation, count, done: 0, ahead: Vec::new(), element: PhantomData }
    }

    fn len(&self) -> usize {
        *self.count.as_ref().unwrap_or(&0)
    }

    #[inline]
    fn take<const SWAP: bool>(&mut self, first: usize, bytes: &[u8]) -> Result<()> {
        let is_in_order = first == self.done && self.ahead.is_empty();
        if !is_in_order {
            self.ahead.resize(self.len().div_ceil(64), 0);
        }
        let Self { cells, operation, done, ahead, .. } = self;
        let mut combine = |old: &mut T, packed: &[u8]| {
            let mut new = T::blank();
            let start = packed.as_ptr().addr() - bytes.as_ptr().addr();
            decode::<T, SWAP>(&mut new, packed).map_err(|error| error.after(start as u64))?;
            operation(old, new);
            Ok(())
        };
        let mut nth = first;
        if is_in_order {
            let outcome = cells.update(first, bytes, |old, packed| combine(old, packed).map(|()| nth += 1));
            *done = nth;
            return outcome;
        }
        cells.update(first, bytes, |old, packed| {
            let word = &mut ahead[nth / 64];
            let bit = 1 << (nth % 64);
            if nth >= *done && *word & bit == 0 {
                combine(old, packed)?;
                *word |= bit;
            }
            nth += 1;
            Ok(())
        })
    }
}

impl<C: Cells<T>, T: Walk, F: FnMut(&mut T, T)> Flat for Combining<C, T, F> {
    fn size(&self) -> u64 {
        self.len() as u64 * size::<T>() as u64
    }

    fn leaf_at(&self, offset: u64) -> Range<u64> {
        let start = offset - offset % size::<T>() as u64;
        start..start + size::<T>() as u64
    }

    fn encode(&self, offset: u64, out: &mut Out, swap: bool) -> Result<()> {
        let first = (offset / size::<T>() as u64) as usize;
        if swap { self.cells.encode::<true>(first, out) } else { self.cells.encode::<false>(first, out) }
    }
}

impl<C: Cells<T>, T: Walk, F: FnMut(&mut T, T)> FlatMut for Combining<C, T, F> {
    /// It has no checkpoints to keep bytes for.
    fn is_proxied(&self) -> bool {
        false
    }

    fn decode(&mut self, offset: u64, bytes: &[u8], swap: bool) -> Result<()> {
        let first = (offset / size::<T>() as u64) as usize;
        match (bytes, swap) {
            ([], _) => Ok(()),
            (_, true) => self.take::<true>(first, bytes),
            (_, false) => self.take::<false>(first, bytes),
        }
    }
}

/// The count is walked as a slice of that many units, which is checked and has its entry in a shape.
const COUNT: Rule = Rule::new(Count::OnWire, "target");

impl<C, T, F> Sealed for Combining<C, T, F> {}

impl<C: Cells<T>, T: Walk, F: FnMut(&mut T, T)> Message for Combining<C, T, F> {
    type Sent = Vec<T>;

    #[inline]
    fn message_type(&self) -> MessageType {
        if C::IS_COUNTED {
            return MessageType::Value(<Vec<T> as Walk>::MAP);
        }
        let signature =
            self.count.as_ref().ok().and_then(|&count| MessageType::Items(T::MAP, count).signature());
        signature.map_or(MessageType::Refused, |signature| MessageType::Flat(signature, self.size()))
    }

    fn walk<V: Visit>(&self, v: &mut V, at: V::At) -> Walked<V::At> {
        match &self.count {
            Err(error) => Err(v.fail(&at, 0, error.clone())),
            Ok(_) if !C::IS_COUNTED => v.flat(at, self),
            &Ok(count) => {
                let units = vec![(); count];
                let at = v.part(at, 0, |v, at| v.sequence::<(), Plain>(at, &units[..], COUNT, ()))?;
                v.part(at, 1, |v, at| v.flat(at, self))
            }
        }
    }

    fn scalars_in(&self, bytes: u64) -> Option<u64> {
        T::MAP.scalars_in(bytes).filter(|_| bytes.is_multiple_of(size::<T>() as u64))
    }
}

impl<C: Cells<T>, T: Walk, F: FnMut(&mut T, T)> MessageMut for Combining<C, T, F> {
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At) -> Walked<V::At> {
        match &self.count {
            Err(error) => Err(v.fail(&at, 0, error.clone())),
            Ok(_) if !C::IS_COUNTED => v.flat(at, self),
            &Ok(count) => {
                let mut units = vec![(); count];
                let at = v.part(at, 0, |v, at| v.sequence::<(), Plain>(at, &mut units[..], COUNT, ()))?;
                v.part(at, 1, |v, at| v.flat(at, self))
            }
        }
    }

    fn next_message(&mut self) {
        self.done = 0;
        self.ahead.clear();
    }

    fn combines(&self) -> bool {
        true
    }

    fn write_prefix(&mut self, _: Prefix<'_>) -> Result<()> {
        Err(error!(Truncated, "the input ends inside an element to combine"))
    }
}
