//! Converts one atom. The buffer has exactly the atom's size, so every bounds check folds away.
#![allow(unsafe_code)]

use super::form::Form;
use super::traits::Walk;
use super::unaligned::{self, OnStack};
use super::visit::{Rule, Sealed, Visit, VisitMut, Visitor};
use crate::describe::Codec;
use crate::error::{Error, Result};
use core::marker::PhantomData;
use core::mem::MaybeUninit;

/// Bytes that are yet to be written. Only initialised bytes are ever stored in them.
pub(crate) type Out = [MaybeUninit<u8>];

/// Lends initialised bytes as an output.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn as_out(bytes: &mut [u8]) -> &mut Out {
    // SAFETY: the layouts are equal, and nothing in this crate stores an uninitialised byte in an
    // `Out`: the encoders write numbers, and the kernels select no byte of padding.
    unsafe { &mut *(core::ptr::from_mut(bytes) as *mut Out) }
}

/// Packs `value` into all of `out`. An error's offset counts from the start of the atom.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn encode<T: Walk<F>, F: Form, const SWAP: bool>(value: &T, out: &mut Out) -> Result<()> {
    let mut v = Atom::<&mut Out, SWAP> { size: out.len(), error: None, at: PhantomData };
    let rest = value.walk(&mut v, out, F::Lens::default());
    v.outcome(rest.map(|rest| rest.len()))
}

/// Unpacks all of `bytes` into `value`. An error's offset counts from the start of the atom.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn decode<T: Walk<F>, F: Form, const SWAP: bool>(value: &mut T, bytes: &[u8]) -> Result<()> {
    let mut v = Atom::<&[u8], SWAP> { size: bytes.len(), error: None, at: PhantomData };
    let rest = value.walk_mut(&mut v, bytes, F::Lens::default());
    v.outcome(rest.map(<[u8]>::len))
}

/// Packs a small value into room for the largest, and tells its size unless it is refused.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn encode_small<T: Walk<F>, F: Form, const SWAP: bool>(value: &T, out: &mut Out) -> Option<usize> {
    let size = out.len();
    let mut v = Atom::<&mut Out, SWAP> { size, error: None, at: PhantomData };
    Some(size - value.walk(&mut v, out, F::Lens::default())?.len())
}

/// The reverse of [`encode_small`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn decode_small<T: Walk<F>, F: Form, const SWAP: bool>(
    value: &mut T,
    bytes: &[u8],
) -> Option<usize> {
    let size = bytes.len();
    let mut v = Atom::<&[u8], SWAP> { size, error: None, at: PhantomData };
    Some(size - value.walk_mut(&mut v, bytes, F::Lens::default())?.len())
}

/// The conversion of `T` with its type erased, for layouts.
pub(crate) const fn codec<T: Walk<F>, F: Form>() -> Codec {
    Codec {
        encode: |address, out, swap| {
            // SAFETY: a `Codec` is called on a valid `T`. An unaligned one is in a packed struct,
            // whose derive has checked that it may be copied.
            let value = unsafe { unaligned::read::<T, OnStack>(address.cast::<T>()) };
            if swap { encode::<T, F, true>(&value, out) } else { encode::<T, F, false>(&value, out) }
        },
        decode: |address, bytes, swap| {
            // SAFETY: as above, and the caller has exclusive access.
            let mut value = unsafe { unaligned::edit::<T, OnStack>(address.cast::<T>()) };
            if swap {
                decode::<T, F, true>(&mut value, bytes)
            } else {
                decode::<T, F, false>(&mut value, bytes)
            }
        },
    }
}

struct Atom<At, const SWAP: bool> {
    size: usize,
    error: Option<Error>,
    at: PhantomData<At>,
}

impl<At, const SWAP: bool> Atom<At, SWAP> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn outcome(self, left: Option<usize>) -> Result<()> {
        match (self.error, left) {
            (Some(error), _) => Err(error),
            (None, Some(0)) => Ok(()),
            _ => unreachable!("a walk disagrees with its type map"),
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

impl<At: core::ops::Deref<Target = [B]>, B, const SWAP: bool> Visitor for Atom<At, SWAP> {
    type At = At;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fail<R>(&mut self, at: At, back: usize, error: Error) -> Option<R> {
        self.error = Some(error.after((self.size - at.len() - back) as u64));
        None
    }
}

impl<'a, const SWAP: bool> Visit for Atom<&'a mut Out, SWAP> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scalar<const N: usize>(&mut self, at: &'a mut Out, bytes: [u8; N]) -> Option<&'a mut Out> {
        let (head, rest) = at.split_first_chunk_mut::<N>()?;
        // SAFETY: `head` is `N` writable bytes, and an array of bytes needs no alignment.
        unsafe { head.as_mut_ptr().cast::<[u8; N]>().write(ordered::<N, SWAP>(bytes)) };
        Some(rest)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a mut Out,
        _: u32,
        value: &T,
        lens: F::Lens,
    ) -> Option<&'a mut Out> {
        value.walk(self, at, lens)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn slice<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a mut Out,
        items: &[T],
        _: Rule,
        lens: F::Lens,
    ) -> Option<&'a mut Out> {
        let size = const { T::MAP.facts.least as usize };
        let (body, rest) = at.split_at_mut_checked(items.len() * size)?;
        if size > 0 || const { T::MAP.is_hollow() } {
            for (i, item) in items.iter().enumerate() {
                let mut part = Atom::<&mut Out, SWAP> { size, error: None, at: PhantomData };
                if item.walk(&mut part, &mut body[i * size..][..size], lens).is_none() {
                    return self.fail(rest, (items.len() - i) * size, part.error?);
                }
            }
        }
        Some(rest)
    }
}

impl<'a, const SWAP: bool> VisitMut for Atom<&'a [u8], SWAP> {
    const REBUILDS: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scalar<const N: usize>(&mut self, at: &'a [u8]) -> Option<(&'a [u8], [u8; N])> {
        let (head, rest) = at.split_first_chunk::<N>()?;
        Some((rest, ordered::<N, SWAP>(*head)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        _: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Option<&'a [u8]> {
        value.walk_mut(self, at, lens)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tag<T: Walk>(&mut self, at: &'a [u8], _: impl FnOnce() -> T) -> Option<(&'a [u8], T)> {
        let mut tag = T::blank();
        Some((tag.walk_mut(self, at, ())?, tag))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn slice<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        items: &mut [T],
        _: Rule,
        lens: F::Lens,
    ) -> Option<&'a [u8]> {
        let (size, len) = (const { T::MAP.facts.least as usize }, items.len());
        let (body, rest) = at.split_at_checked(len * size)?;
        if size > 0 || const { T::MAP.is_hollow() } {
            for (i, item) in items.iter_mut().enumerate() {
                let mut part = Self { size, error: None, at: PhantomData };
                if item.walk_mut(&mut part, &body[i * size..][..size], lens).is_none() {
                    return self.fail(rest, (len - i) * size, part.error?);
                }
            }
        }
        Some(rest)
    }
}
