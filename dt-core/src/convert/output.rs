//! Packs into a `Vec`'s spare capacity, which is never zeroed first.
#![allow(unsafe_code)]

use super::cursor::Cursor;
use super::message::{Message, Outcome};
use super::pack::{Packing, Writes};
use super::sink::Window;
use crate::config::Config;
use crate::error::{Result, error};
use alloc::vec::Vec;

/// Appends the next `len` bytes of the message to `vec`, or fewer if it ends.
pub(crate) fn append<const SWAP: bool>(
    message: Writes<'_, SWAP>,
    (cursor, config): (&mut Cursor, &Config),
    lenient: bool,
    vec: &mut Vec<u8>,
    len: u64,
) -> Result<Outcome> {
    let len = reserve(vec, len)?;
    let (start, window) = (cursor.position, &mut vec.spare_capacity_mut()[..len]);
    let outcome = Packing::new(cursor, config).lenient(lenient).run(message, Window::<SWAP>(window))?;
    // SAFETY: a walk that does not fail writes every byte of its window up to the new position.
    unsafe { vec.set_len(vec.len() + (cursor.position - start) as usize) };
    Ok(outcome)
}

/// The bytes of a message that is one atom, if it is valid.
#[inline]
pub(crate) fn atom<M: Message, const SWAP: bool>(message: &M) -> Option<Vec<u8>> {
    let mut vec = Vec::with_capacity(message.outline().least() as usize);
    let len = message.pack_atom::<SWAP>(vec.spare_capacity_mut())?;
    // SAFETY: that many bytes at the start have been written.
    unsafe { vec.set_len(len) };
    Some(vec)
}

#[inline]
fn reserve(vec: &mut Vec<u8>, len: u64) -> Result<usize> {
    match usize::try_from(len) {
        Ok(len) if vec.try_reserve_exact(len).is_ok() => Ok(len),
        _ => Err(error!(OutOfMemory, "cannot allocate {len} bytes for the packed message")),
    }
}
