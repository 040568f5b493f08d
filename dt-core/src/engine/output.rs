//! Packs into a `Vec`'s spare capacity.
//!
//! Invariant: a packing walk that does not fail has written every byte of its window up to its new
//! position. Each piece that it splits off a sink is given to a `put`, which fills it.
#![allow(unsafe_code)]

use super::message::Message;
use super::pack::sink::Bytes;
use super::pack::{Packing, Staging, Subject, Writes};
use super::resume::{Outcome, Resume};
use crate::config::Config;
use crate::error::Result;
use crate::memory::out::spare;
use alloc::vec::Vec;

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
    let outcome = Packing::new(resume, config.max_depth, subject, staging)
        .run(message, Bytes::<SWAP>(spare(vec, len)?))?;
    // SAFETY: by the invariant, so many bytes of the spare capacity are written.
    unsafe { vec.set_len(vec.len() + (resume.place.position - start) as usize) };
    Ok(outcome)
}

/// The bytes of a message that has a shortcut, if that can be taken.
#[inline]
pub(crate) fn at_once<M: Message, const SWAP: bool>(message: &M) -> Option<Vec<u8>> {
    let size = message.outline().least();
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
