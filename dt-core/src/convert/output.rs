//! Packs into a `Vec`'s spare capacity, which is never zeroed first.
#![allow(unsafe_code)]

use super::cursor::Cursor;
use super::message::{Message, Outcome};
use super::pack::Packing;
use super::sink::Window;
use crate::config::Config;
use crate::error::{Result, error};
use alloc::vec::Vec;

/// Appends the next `len` bytes of the message to `vec`, or fewer if it ends.
#[inline]
pub(crate) fn append<const SWAP: bool>(
    message: &impl Message,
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

#[inline]
fn reserve(vec: &mut Vec<u8>, len: u64) -> Result<usize> {
    match usize::try_from(len) {
        Ok(len) if vec.try_reserve_exact(len).is_ok() => Ok(len),
        _ => Err(error!(OutOfMemory, "cannot allocate {len} bytes for the packed message")),
    }
}
