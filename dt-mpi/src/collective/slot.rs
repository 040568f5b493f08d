//! First messages in slots of one size: a byte for the length, and then the message. A length of zero
//! says that the sender has failed.

use crate::scratch::Scratch;
use dt_core::Result;

/// A collective of these takes about as long as one of single numbers.
pub(super) const SLOT: usize = 64;
/// The most bytes of a first message.
pub(super) const ROOM: usize = SLOT - 1;

pub(super) struct Slots(Scratch);

impl Slots {
    #[inline]
    pub(super) fn new() -> Self {
        Self(Scratch::new())
    }

    /// Adds a slot, with what `write` appends.
    #[inline]
    pub(super) fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let _ = self.try_push(|slot| {
            write(slot);
            Ok(true)
        });
    }

    /// The same, unless `write` tells that it has failed to.
    #[inline]
    pub(super) fn try_push(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<bool>) -> Result<bool> {
        let start = self.0.len();
        self.0.push(0);
        let is_written = write(&mut self.0)?;
        self.0[start] = (self.0.len() - start - 1) as u8;
        self.0.resize(if is_written { start + SLOT } else { start }, 0);
        Ok(is_written)
    }

    /// Makes it so many slots that tell of a failure.
    #[inline]
    pub(super) fn blank(&mut self, count: usize) -> &mut [u8] {
        self.0.clear();
        self.0.resize(count * SLOT, 0);
        &mut self.0
    }

    #[inline]
    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }

    /// The message in a slot, unless its sender has failed.
    #[inline]
    pub(super) fn get(&self, nth: usize) -> Option<&[u8]> {
        let (&len, room) = self.0[nth * SLOT..][..SLOT].split_first()?;
        room.get(..len.into()).filter(|first| !first.is_empty())
    }
}
