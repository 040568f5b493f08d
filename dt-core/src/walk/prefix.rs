//! The visitor that writes the first scalars of an atom, for a short message that ends inside one.

use super::{Attributes, FlatMut, Out, Sealed, Stopped, VisitMut, Visitor, Walk, Walked, atom};
use crate::error::{Error, Result};
use crate::type_map::Kind;
use alloc::vec;

/// The position is the offset in the message, whose target is fixed-size.
#[derive(Debug)]
pub struct Prefix<'a> {
    /// Where the atom starts.
    pub(crate) start: u64,
    /// What has come of it.
    bytes: &'a [u8],
    swaps: bool,
    /// Its offset counts from the start of the atom.
    error: Option<Error>,
}

impl<'a> Prefix<'a> {
    pub(crate) fn new(start: u64, bytes: &'a [u8], swaps: bool) -> Self {
        Self { start, bytes, swaps, error: None }
    }

    /// Writes the bytes into their atom, in a target that `walk` walks as one field or as an array.
    pub(crate) fn write_by(mut self, walk: impl FnOnce(&mut Self) -> Walked<u64>) -> Result<()> {
        // It stops where the bytes do.
        let _ = walk(&mut self);
        self.error.map_or(Ok(()), Err)
    }

    /// Writes them into their leaf, whose other scalars keep their values.
    pub(crate) fn write_flat(self, flat: &mut dyn FlatMut) -> Result<()> {
        let leaf = flat.leaf_at(self.start);
        let encode = |out: &mut [u8]| flat.encode(leaf.start, Out::new(out), self.swaps);
        flat.decode(leaf.start, &merged(self.bytes, leaf.end - leaf.start, encode)?, self.swaps)
    }

    /// The bytes that have come from `at` on, unless there are none.
    fn rest(&self, at: u64) -> Option<&[u8]> {
        self.bytes.get(at.saturating_sub(self.start) as usize..).filter(|rest| !rest.is_empty())
    }

    fn value<T: Walk<F>, F: Attributes>(&mut self, at: u64, value: &mut T, lens: F::Lens) -> Walked<u64> {
        let size = T::MAP.facts.least;
        let rest = self.rest(at).ok_or(Stopped(()))?;
        let outcome = if at + size <= self.start && at < self.start {
            Ok(())
        } else if const { matches!(T::MAP.kind, Kind::Struct(_) | Kind::Array { .. }) } {
            return value.walk_mut(self, at, lens);
        } else if let Some(bytes) = rest.get(..size as usize) {
            atom::decode_in::<T, F>(self.swaps, value, bytes)
        } else {
            // Only a proxy has several scalars. Those that have not come are the old value's.
            merged(rest, size, |out| atom::encode_in::<T, F>(self.swaps, value, Out::new(out)))
                .and_then(|bytes| atom::decode_in::<T, F>(self.swaps, value, &bytes))
        };
        self.check(&at, 0, outcome).map(|()| at + size)
    }
}

fn merged(head: &[u8], size: u64, encode: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<vec::Vec<u8>> {
    let mut bytes = vec![0; size as usize];
    encode(&mut bytes)?;
    bytes[..head.len()].copy_from_slice(head);
    Ok(bytes)
}

impl Sealed for Prefix<'_> {}

impl Visitor for Prefix<'_> {
    type At = u64;

    fn fail(&mut self, at: &u64, _: usize, error: Error) -> Stopped {
        self.error = Some(error.after(at - self.start));
        Stopped(())
    }
}

impl VisitMut for Prefix<'_> {
    fn field<T: Walk<F>, F: Attributes>(
        &mut self,
        at: u64,
        _: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Walked<u64> {
        self.value::<T, F>(at, value, lens)
    }

    fn array<T: Walk<F>, F: Attributes>(&mut self, at: u64, items: &mut [T], lens: F::Lens) -> Walked<u64> {
        let size = T::MAP.facts.least;
        let passed = self.start.saturating_sub(at).checked_div(size).unwrap_or(0);
        let mut rest = items.iter_mut().skip(passed as usize);
        rest.try_fold(at + passed * size, |at, item| self.value::<T, F>(at, item, lens))
    }
}
