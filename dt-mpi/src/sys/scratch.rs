//! Buffers for messages.

use super::Transfer;
use crate::error;
use dt_core::Result;
use std::ops::{Deref, DerefMut};

/// A buffer that MPI has no part in yet. It is a [`Transfer`] that is idle, and is reused as one.
#[derive(Debug)]
pub(crate) struct Scratch(pub(super) Transfer);

impl Scratch {
    #[inline]
    pub(crate) fn new() -> Self {
        Self(Transfer::empty())
    }

    /// One with no spare memory in it, to be kept for long.
    pub(crate) fn fresh() -> Self {
        Self(Transfer::fresh())
    }
}

/// Makes room for `len` bytes in all, unless the allocator refuses.
#[inline]
pub(crate) fn make_room(bytes: &mut Vec<u8>, len: u64) -> Result<()> {
    if len <= bytes.capacity() as u64 {
        return Ok(());
    }
    let more = usize::try_from(len).unwrap_or(usize::MAX) - bytes.len();
    bytes.try_reserve(more).map_err(|_| error!(OutOfMemory, "cannot allocate {len} bytes for a message"))
}

impl Deref for Scratch {
    type Target = Vec<u8>;

    #[inline]
    fn deref(&self) -> &Vec<u8> {
        self.0.bytes()
    }
}

impl DerefMut for Scratch {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        self.0.bytes_mut()
    }
}
