//! Packs into memory that is not initialised: a `Vec`'s spare capacity, or the stack.
//!
//! Invariant: a packing walk that does not fail has written every byte of its window up to its new
//! position. Each piece that it splits off a sink is given to a `put`, which fills it.
#![allow(unsafe_code)]

use super::message::Message;
use super::pack::sink::Bytes;
use super::pack::{Packing, Staging, Subject, Writes};
use super::resume::{Outcome, Resume};
use super::stash::Stash;
use crate::config::Config;
use crate::error::Result;
use crate::memory::out::{Out, spare};
use alloc::vec::Vec;
use core::mem::MaybeUninit;

/// Appends the next `len` bytes of the message to `vec`, or fewer if it ends.
pub(crate) fn append<const SWAP: bool>(
    message: Writes<'_, SWAP>,
    resume: &mut Resume,
    config: &Config,
    subject: Subject,
    staging: Staging<'_>,
    vec: &mut Vec<u8>,
    len: u64,
) -> Result<Outcome> {
    let start = resume.place.position;
    let outcome =
        Packing::new(resume, config, subject, staging).run(message, Bytes::<SWAP>(spare(vec, len)?))?;
    // SAFETY: by the invariant, so many bytes of the spare capacity are written.
    unsafe { vec.set_len(vec.len() + (resume.place.position - start) as usize) };
    Ok(outcome)
}

/// Room for `N` packed bytes on the stack, which is never zeroed.
pub(crate) struct Window<const N: usize>([MaybeUninit<u8>; N]);

impl<const N: usize> Window<N> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self([const { MaybeUninit::uninit() }; N])
    }

    /// # Safety
    ///
    /// `fill` must write as many bytes from the start as it tells.
    #[inline(always)]
    unsafe fn filled<E>(&mut self, fill: impl FnOnce(&mut Out) -> Result<usize, E>) -> Result<&[u8], E> {
        let len = fill(Out::wrap(&mut self.0))?;
        // SAFETY: `fill` has written the first `len` bytes, and the slicing checks that they are ours.
        Ok(unsafe { core::slice::from_raw_parts(self.0[..len].as_ptr().cast(), len) })
    }

    /// The bytes of a message, if it has a shortcut and that can be taken.
    #[cfg(feature = "std")]
    #[inline(always)]
    pub(crate) fn at_once<M: Message, const SWAP: bool>(&mut self, message: &M) -> Option<&[u8]> {
        let fill = |out: &mut Out| {
            if M::HAS_SHORTCUT { message.pack_at_once::<SWAP>(out).ok_or(()) } else { Err(()) }
        };
        // SAFETY: a shortcut that does not fail has written all of its bytes, which is how many it tells.
        unsafe { self.filled(fill).ok() }
    }

    /// The next bytes of a message, at `most` so many, and whether they are its last.
    #[inline(always)]
    pub(crate) fn next<const SWAP: bool>(
        &mut self,
        message: Writes<'_, SWAP>,
        resume: &mut Resume,
        stash: &mut Stash,
        config: &Config,
        most: u64,
    ) -> Result<(&[u8], bool)> {
        let start = resume.place.position;
        let mut is_done = false;
        let fill = |out: &mut Out| -> Result<usize> {
            let packing = Packing::new(resume, config, Subject::Source, Staging::Kept(stash));
            is_done = packing.run(message, Bytes::<SWAP>(out.split(most.min(N as u64) as usize).0))?
                == Outcome::Done;
            Ok((resume.place.position - start) as usize)
        };
        // SAFETY: by the module's invariant, the walk has written as many bytes as its position has moved.
        let bytes = unsafe { self.filled(fill)? };
        Ok((bytes, is_done))
    }
}

/// The bytes of a message that has a shortcut, if that can be taken.
#[inline]
pub(crate) fn at_once<M: Message, const SWAP: bool>(message: &M) -> Option<Vec<u8>> {
    let size = message.most();
    let mut vec = Vec::with_capacity(if size <= 4096 { size as usize } else { 0 });
    let len = message.pack_at_once::<SWAP>(spare(&mut vec, size).ok()?)?;
    // SAFETY: a shortcut that does not fail has written all of its bytes, which is how many it tells.
    unsafe { vec.set_len(len) };
    Some(vec)
}

/// Appends the first `len` bytes of the message to `vec`, or fewer if it ends.
#[inline]
pub(crate) fn append_start<M: Message, const SWAP: bool>(
    message: &M,
    config: &Config,
    vec: &mut Vec<u8>,
    len: u64,
) -> Result<Outcome> {
    if M::HAS_SHORTCUT
        && let Some(len) = message.pack_at_once::<SWAP>(spare(vec, len)?)
    {
        // SAFETY: a shortcut that does not fail has written all of its bytes, which is how many it tells.
        unsafe { vec.set_len(vec.len() + len) };
        return Ok(Outcome::Done);
    }
    append::<SWAP>(message, &mut Resume::default(), config, Subject::Source, Staging::Inline, vec, len)
}
