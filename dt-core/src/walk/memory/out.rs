//! Room for packed bytes, which need not be initialised.
//!
//! Invariant: nothing stores an uninitialised byte in an [`Out`], so initialised bytes can be lent as
//! one. Safe code can only store whole bytes, and the kernels select no byte of padding.

use core::mem::MaybeUninit;

/// Bytes that are yet to be written.
#[derive(Debug)]
#[repr(transparent)]
pub struct Out([MaybeUninit<u8>]);

impl Out {
    #[inline(always)]
    pub(crate) fn wrap(bytes: &mut [MaybeUninit<u8>]) -> &mut Self {
        // SAFETY: `Out` is transparent.
        unsafe { &mut *(core::ptr::from_mut(bytes) as *mut Self) }
    }

    #[inline(always)]
    pub(crate) fn new(bytes: &mut [u8]) -> &mut Self {
        // SAFETY: the layouts are equal, and by the invariant the bytes stay initialised.
        unsafe { &mut *(core::ptr::from_mut(bytes) as *mut Self) }
    }

    /// # Safety
    ///
    /// `start` must be valid for writing `len` bytes, which nothing else uses during `'a`.
    #[inline(always)]
    pub(crate) unsafe fn from_raw<'a>(start: *mut u8, len: usize) -> &'a mut Self {
        // SAFETY: the bytes are writable and ours, and a `MaybeUninit` may hold anything.
        Self::wrap(unsafe { core::slice::from_raw_parts_mut(start.cast(), len) })
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Whoever writes through it must keep the invariant.
    #[inline(always)]
    pub(crate) fn as_mut_ptr(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }

    /// The first `len` bytes and the rest, if there are so many.
    #[inline(always)]
    pub(crate) fn try_split(&mut self, len: usize) -> Option<(&mut Self, &mut Self)> {
        let (head, rest) = self.0.split_at_mut_checked(len)?;
        Some((Self::wrap(head), Self::wrap(rest)))
    }

    /// The first `len` bytes, which must be there, and the rest.
    #[inline(always)]
    pub(crate) fn split(&mut self, len: usize) -> (&mut Self, &mut Self) {
        let (head, rest) = self.0.split_at_mut(len);
        (Self::wrap(head), Self::wrap(rest))
    }

    /// Writes `bytes` at the start and gives the rest, if they fit.
    #[inline(always)]
    pub(crate) fn put<const N: usize>(&mut self, bytes: [u8; N]) -> Option<&mut Self> {
        let (head, rest) = self.0.split_first_chunk_mut::<N>()?;
        // SAFETY: `head` is `N` writable bytes, and an array of bytes needs no alignment.
        unsafe { head.as_mut_ptr().cast::<[u8; N]>().write(bytes) };
        Some(Self::wrap(rest))
    }
}

impl Default for &mut Out {
    #[inline(always)]
    fn default() -> Self {
        Out::wrap(&mut [])
    }
}
