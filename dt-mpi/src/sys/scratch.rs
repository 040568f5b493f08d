//! Reusable buffers for messages.

use crate::error;
use dt_core::Result;
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

/// A buffer that goes back to its thread when dropped, so that repeated messages allocate nothing.
#[derive(Default)]
pub(crate) struct Scratch(Vec<u8>);

struct Spare {
    buffers: Vec<Vec<u8>>,
    /// The sum of their capacities.
    bytes: usize,
}

thread_local!(static SPARE: RefCell<Spare> = const { RefCell::new(Spare { buffers: Vec::new(), bytes: 0 }) });

impl Scratch {
    const KEPT: usize = 64;
    /// Of all that are kept. A larger message is slow enough to pay for its own memory.
    const BYTES_KEPT: usize = 8 << 20;

    #[inline]
    pub(crate) fn new() -> Self {
        Self(SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten().unwrap_or_default())
    }

    /// Makes room for `len` bytes in all, unless the allocator refuses.
    #[inline]
    pub(crate) fn make_room(&mut self, len: u64) -> Result<()> {
        if len <= self.capacity() as u64 {
            return Ok(());
        }
        let more = usize::try_from(len).unwrap_or(usize::MAX) - self.len();
        self.0.try_reserve(more).map_err(|_| error!(OutOfMemory, "cannot allocate {len} bytes for a message"))
    }
}

impl Spare {
    #[inline]
    fn pop(&mut self) -> Option<Vec<u8>> {
        self.buffers.pop().inspect(|buffer| self.bytes -= buffer.capacity())
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if self.0.capacity() == 0 {
            return;
        }
        self.0.clear();
        let _ = SPARE.try_with(|spare| {
            let spare = &mut *spare.borrow_mut();
            let bytes = spare.bytes + self.0.capacity();
            if spare.buffers.len() < Self::KEPT && bytes <= Self::BYTES_KEPT {
                spare.bytes = bytes;
                spare.buffers.push(std::mem::take(&mut self.0));
            }
        });
    }
}

impl std::fmt::Debug for Scratch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}

impl Deref for Scratch {
    type Target = Vec<u8>;

    #[inline]
    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Scratch {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}
