//! Converts one atom. The buffer has exactly the atom's size, so every bounds check folds away.

use super::visit::never_met;
use super::{Attributes, Out, Sealed, Stopped, Visit, VisitMut, Visitor, Walk, Walked};
use crate::error::{Error, Result};
use core::marker::PhantomData;

/// Packs `value` into all of `out`. An error's offset counts from the start of the atom.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn encode<T: Walk<F>, F: Attributes, const SWAP: bool>(value: &T, out: &mut Out) -> Result<()> {
    let mut v = Atom::<&mut Out, SWAP>::new(out.len());
    let rest = value.walk(&mut v, out, F::Lens::default());
    v.outcome(rest)
}

/// Unpacks all of `bytes` into `value`. An error's offset counts from the start of the atom.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn decode<T: Walk<F>, F: Attributes, const SWAP: bool>(value: &mut T, bytes: &[u8]) -> Result<()> {
    let mut v = Atom::<&[u8], SWAP>::new(bytes.len());
    let rest = value.walk_mut(&mut v, bytes, F::Lens::default());
    v.outcome(rest)
}

/// [`encode`], in an order that is only known at run time.
pub(crate) fn encode_in<T: Walk<F>, F: Attributes>(swaps: bool, value: &T, out: &mut Out) -> Result<()> {
    if swaps { encode::<T, F, true>(value, out) } else { encode::<T, F, false>(value, out) }
}

/// [`decode`], in such an order.
pub(crate) fn decode_in<T: Walk<F>, F: Attributes>(swaps: bool, value: &mut T, bytes: &[u8]) -> Result<()> {
    if swaps { decode::<T, F, true>(value, bytes) } else { decode::<T, F, false>(value, bytes) }
}

/// Packs a small value into room for the largest, and tells its size unless it is refused.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn encode_small<T: Walk<F>, F: Attributes, const SWAP: bool>(
    value: &T,
    out: &mut Out,
) -> Option<usize> {
    let mut v = Atom::<&mut Out, SWAP>::new(out.len());
    let rest = value.walk(&mut v, out, F::Lens::default());
    v.used(rest)
}

/// The reverse of [`encode_small`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn decode_small<T: Walk<F>, F: Attributes, const SWAP: bool>(
    value: &mut T,
    bytes: &[u8],
) -> Option<usize> {
    let mut v = Atom::<&[u8], SWAP>::new(bytes.len());
    let rest = value.walk_mut(&mut v, bytes, F::Lens::default());
    v.used(rest)
}

/// The bytes of an atom that are still to come.
trait Remainder {
    fn left(&self) -> usize;
}

impl Remainder for &mut Out {
    #[inline(always)]
    fn left(&self) -> usize {
        self.len()
    }
}

impl Remainder for &[u8] {
    #[inline(always)]
    fn left(&self) -> usize {
        self.len()
    }
}

struct Atom<At, const SWAP: bool> {
    size: usize,
    error: Option<Error>,
    at: PhantomData<At>,
}

impl<At: Remainder, const SWAP: bool> Atom<At, SWAP> {
    #[inline(always)]
    fn new(size: usize) -> Self {
        Self { size, error: None, at: PhantomData }
    }

    /// How many bytes a walk has used, unless it has failed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn used(self, rest: Walked<At>) -> Option<usize> {
        let used = self.size - rest.ok()?.left();
        // It holds no error, and a call to drop none would halve the speed of a loop over enums.
        core::mem::forget(self);
        Some(used)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn outcome(self, rest: Walked<At>) -> Result<()> {
        match (self.error, rest) {
            (Some(error), _) => Err(error),
            (None, Ok(rest)) if rest.left() == 0 => Ok(()),
            _ => never_met(),
        }
    }
}

/// Reverses through integers, which compile to one instruction each.
#[cfg_attr(not(debug_assertions), inline(always))]
fn ordered<const N: usize, const SWAP: bool>(mut bytes: [u8; N]) -> [u8; N] {
    macro_rules! reverse_as {
        ($($int:ty)*) => {$(
            if let (true, Ok(word)) = (SWAP, <&mut [u8; size_of::<$int>()]>::try_from(&mut bytes[..])) {
                *word = <$int>::from_ne_bytes(*word).swap_bytes().to_ne_bytes();
            }
        )*};
    }
    reverse_as!(u16 u32 u64 u128);
    bytes
}

impl<At, const SWAP: bool> Sealed for Atom<At, SWAP> {}

impl<At: Remainder, const SWAP: bool> Visitor for Atom<At, SWAP> {
    type At = At;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fail(&mut self, at: &At, back: usize, error: Error) -> Stopped {
        self.error = Some(error.after((self.size - at.left() - back) as u64));
        Stopped(())
    }
}

impl<'a, const SWAP: bool> Visit for Atom<&'a mut Out, SWAP> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scalar<const N: usize>(&mut self, at: &'a mut Out, bytes: [u8; N]) -> Walked<&'a mut Out> {
        at.put(ordered::<N, SWAP>(bytes)).ok_or(Stopped(()))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk<F>, F: Attributes>(
        &mut self,
        at: &'a mut Out,
        _: u32,
        value: &T,
        lens: F::Lens,
    ) -> Walked<&'a mut Out> {
        value.walk(self, at, lens)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn array<T: Walk<F>, F: Attributes>(
        &mut self,
        at: &'a mut Out,
        items: &[T],
        _: F::Lens,
    ) -> Walked<&'a mut Out> {
        let size = const { T::MAP.facts.least as usize };
        let (body, rest) = at.try_split(items.len() * size).ok_or(Stopped(()))?;
        if size > 0 || const { T::MAP.is_hollow() } {
            for (i, item) in items.iter().enumerate() {
                if let Err(error) = encode::<T, F, SWAP>(item, body.split(i * size).1.split(size).0) {
                    return Err(self.fail(&rest, (items.len() - i) * size, error));
                }
            }
        }
        Ok(rest)
    }
}

impl<'a, const SWAP: bool> VisitMut for Atom<&'a [u8], SWAP> {
    const REBUILDS: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scalar<const N: usize>(&mut self, at: &'a [u8]) -> Walked<(&'a [u8], [u8; N])> {
        let (head, rest) = at.split_first_chunk::<N>().ok_or(Stopped(()))?;
        Ok((rest, ordered::<N, SWAP>(*head)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk<F>, F: Attributes>(
        &mut self,
        at: &'a [u8],
        _: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Walked<&'a [u8]> {
        value.walk_mut(self, at, lens)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn array<T: Walk<F>, F: Attributes>(
        &mut self,
        at: &'a [u8],
        items: &mut [T],
        _: F::Lens,
    ) -> Walked<&'a [u8]> {
        let size = const { T::MAP.facts.least as usize };
        let len = items.len();
        let (body, rest) = at.split_at_checked(len * size).ok_or(Stopped(()))?;
        if size > 0 || const { T::MAP.is_hollow() } {
            for (i, item) in items.iter_mut().enumerate() {
                if let Err(error) = decode::<T, F, SWAP>(item, &body[i * size..][..size]) {
                    return Err(self.fail(&rest, (len - i) * size, error));
                }
            }
        }
        Ok(rest)
    }
}
