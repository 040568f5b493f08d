//! Where a reader's bytes come from, and how a leaf that two windows share is joined.
//!
//! Invariant: a reader has one [`Rest`] at a time, which is the unread end of its current window. That window, and
//! the one that is pending, are the caller's first, the last that the inlet has given, or the carry. The inlet is only
//! called, and the carry only changed, by what has taken the rest back.
#![allow(unsafe_code)]

use super::{NO_STEP, Reader};
use crate::error::Result;
use crate::walk::Walked;
use crate::walk::bulk;
use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ptr::NonNull;

/// What gives a message in order, to [`Incoming::read`](crate::transport::Incoming::read).
pub trait Inlet {
    /// The next bytes, which may end anywhere, or none at the end. The message is sure to have `sure` more.
    fn next(&mut self, sure: u64) -> Result<&[u8]>;

    /// How many of the next bytes it would rather put straight where they belong, by [`fill`](Self::fill).
    fn direct_len(&self) -> u64 {
        0
    }

    /// Puts those bytes into a sub-buffer of the target. It is only called for a target that has such memory.
    fn fill(&mut self, _room: &mut [u8]) -> Result<()> {
        Ok(())
    }
}

/// An inlet of the slices that an iterator yields.
pub fn slices<'a>(slices: impl Iterator<Item = &'a [u8]>) -> impl Inlet {
    struct Slices<'a, I>(I, PhantomData<&'a [u8]>);

    impl<'a, I: Iterator<Item = &'a [u8]>> Inlet for Slices<'a, I> {
        fn next(&mut self, _: u64) -> Result<&[u8]> {
            Ok(self.0.find(|slice| !slice.is_empty()).unwrap_or_default())
        }
    }
    Slices(slices, PhantomData)
}

/// What is left of a window.
#[derive(Debug)]
pub(crate) struct Rest {
    at: NonNull<u8>,
    end: *const u8,
}

impl Rest {
    #[inline(always)]
    fn of(window: &[u8]) -> Self {
        let at = NonNull::from(window).cast::<u8>();
        Self { at, end: at.as_ptr().wrapping_add(window.len()) }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.end.addr() - self.at.addr().get()
    }

    #[inline(always)]
    pub(super) fn bytes(&self) -> &[u8] {
        // SAFETY: by the invariant, the window is alive and unchanged for as long as its rest is.
        unsafe { core::slice::from_raw_parts(self.at.as_ptr(), self.len()) }
    }

    /// What follows the first `len` bytes, which must be there.
    #[inline(always)]
    pub(super) fn after(self, len: usize) -> Self {
        Self { at: NonNull::from(&self.bytes()[len..]).cast(), end: self.end }
    }
}

/// The windows after the first.
pub(crate) struct Sequel<'a> {
    /// The start of a leaf whose end is in the next window.
    carry: &'a mut Vec<u8>,
    /// Whether the current window is that.
    is_in_carry: bool,
    /// What follows it.
    pending: Option<Rest>,
    inlet: Option<&'a mut dyn Inlet>,
}

pub(crate) struct Input<'a> {
    /// Where the current window starts.
    start: NonNull<u8>,
    /// The offset at which it ends.
    pub(super) end: u64,
    sequel: Option<Sequel<'a>>,
    first: PhantomData<&'a [u8]>,
}

impl<'a> Input<'a> {
    /// One window, and no more.
    #[inline(always)]
    pub(crate) fn whole(bytes: &'a [u8]) -> (Self, Rest) {
        let rest = Rest::of(bytes);
        (Self { start: rest.at, end: bytes.len() as u64, sequel: None, first: PhantomData }, rest)
    }

    /// What the carry holds from offset `position` on, then a window, and then what the inlet gives. If the reader
    /// pauses, the carry has the bytes that it has not used.
    #[inline]
    pub(crate) fn joined(
        position: u64,
        carry: &'a mut Vec<u8>,
        window: &'a [u8],
        inlet: Option<&'a mut dyn Inlet>,
    ) -> (Self, Rest) {
        let is_in_carry = !carry.is_empty();
        let (rest, pending) =
            if is_in_carry { (Rest::of(carry), Some(Rest::of(window))) } else { (Rest::of(window), None) };
        let sequel = Some(Sequel { carry, is_in_carry, pending, inlet });
        (Self { start: rest.at, end: position + rest.len() as u64, sequel, first: PhantomData }, rest)
    }

    /// The last `len` bytes that have been read, which are in the current window.
    pub(super) fn before<'r>(&self, rest: &'r Rest, len: usize) -> &'r [u8] {
        assert!(len <= rest.at.addr().get() - self.start.addr().get());
        // SAFETY: they are in the window of that rest.
        unsafe { core::slice::from_raw_parts(rest.at.as_ptr().sub(len), len) }
    }

    /// Takes the rest back, and gives a window that starts with it and has `least` bytes. If there are not so many,
    /// it tells how many there are. The message is sure to go on until offset `sure`.
    #[inline(always)]
    pub(super) fn more(&mut self, rest: Rest, least: usize, sure: u64) -> Result<Result<Rest, usize>> {
        let Some(sequel) = &mut self.sequel else { return Ok(Err(rest.len())) };
        if core::mem::take(&mut sequel.is_in_carry) {
            sequel.carry.drain(..sequel.carry.len() - rest.len());
        } else {
            sequel.carry.clear();
            bulk::extend(sequel.carry, rest.bytes());
        }
        let window = loop {
            let lacking = least - sequel.carry.len();
            let next = match (sequel.pending.take().filter(|pending| pending.len() > 0), &mut sequel.inlet) {
                (Some(pending), _) => pending,
                (None, Some(inlet)) => {
                    Rest::of(inlet.next(sure.saturating_sub(self.end).max(lacking as u64))?)
                }
                (None, None) => Rest::of(&[]),
            };
            if next.len() == 0 {
                return Ok(Err(sequel.carry.len()));
            }
            if sequel.carry.is_empty() && next.len() >= least {
                self.end += next.len() as u64;
                break next;
            }
            let len = lacking.min(next.len());
            bulk::extend(sequel.carry, &next.bytes()[..len]);
            self.end += len as u64;
            if len == lacking {
                sequel.pending = Some(next.after(len));
                sequel.is_in_carry = true;
                break Rest::of(sequel.carry);
            }
        };
        self.start = window.at;
        Ok(Ok(window))
    }

    /// The inlet, if all that it has given has been read.
    fn idle_inlet(&mut self, rest: &Rest) -> Option<&mut (dyn Inlet + 'a)> {
        let sequel = self.sequel.as_mut().filter(|_| rest.len() == 0)?;
        sequel
            .inlet
            .as_deref_mut()
            .filter(|_| sequel.pending.as_ref().is_none_or(|pending| pending.len() == 0))
    }

    /// How many bytes the inlet would put straight into the target now.
    pub(super) fn direct_len(&mut self, rest: &Rest) -> u64 {
        self.idle_inlet(rest).map_or(0, |inlet| inlet.direct_len())
    }

    /// Has it put those `len` bytes into `room`.
    pub(super) fn fill(&mut self, rest: Rest, len: u64, room: &mut [u8]) -> Result<Rest> {
        self.idle_inlet(&rest).map_or(Ok(()), |inlet| inlet.fill(room))?;
        let rest = Rest::of(&[]);
        self.sequel.iter_mut().for_each(|sequel| sequel.pending = None);
        self.start = rest.at;
        self.end += len;
        Ok(rest)
    }
}

impl<const IS_FLEXIBLE: bool> Reader<'_, IS_FLEXIBLE> {
    /// Gives `read` the next `len` bytes. If the window has not so many, it asks for more as field `index`.
    #[inline(always)]
    pub(super) fn take<R>(
        &mut self,
        mut at: Rest,
        len: usize,
        index: u32,
        read: impl FnOnce(&mut Self, &[u8]) -> R,
    ) -> Walked<(Rest, R)> {
        if at.len() < len {
            at = self.refill_field(at, len, index)?;
        }
        // SAFETY: the rest has `len` bytes, as has been checked here or by `refill_field`. `read` has no rest to give
        // back, so by the invariant they stay.
        let (bytes, rest) = unsafe { (core::slice::from_raw_parts(at.at.as_ptr(), len), at.at.add(len)) };
        Ok((Rest { at: rest, ..at }, read(self, bytes)))
    }

    /// The rest that it gives has `len` bytes.
    #[cold]
    #[inline(never)]
    fn refill_field(&mut self, at: Rest, len: usize, index: u32) -> Walked<Rest> {
        match self.refill(at, len, len as u64) {
            Ok(rest) => {
                assert!(rest.len() >= len);
                Ok(rest)
            }
            Err(stopped) if index == NO_STEP => Err(stopped),
            Err(_) => Err(self.context.unwind_field(index)),
        }
    }
}
