//! The bytes that a half-filled value would not pack back to.
//!
//! An unpacker's checkpoint is the value packed again. A proxy may round on the way in and out, so
//! the bytes of whatever holds one are kept as they came.

use super::stash::Stash;
use alloc::vec::Vec;
use core::ops::Range;

#[derive(Debug, Default)]
pub(crate) struct Journal {
    /// Where in the message `bytes` were, in order.
    ranges: Vec<Range<u64>>,
    bytes: Vec<u8>,
    /// Those of staged values, which may even pack back to another size.
    pub(crate) stash: Stash,
}

impl Journal {
    pub(crate) fn of(stash: Stash) -> Self {
        Self { stash, ..Self::default() }
    }

    pub(crate) fn note(&mut self, start: u64, bytes: &[u8]) {
        let end = start + bytes.len() as u64;
        match self.ranges.last_mut() {
            _ if bytes.is_empty() => {}
            Some(last) if last.end == start => last.end = end,
            _ => self.ranges.push(start..end),
        }
        self.bytes.extend_from_slice(bytes);
    }

    /// Puts the bytes back into the start of the message.
    pub(crate) fn correct(&self, message: &mut [u8]) {
        let mut rest = &self.bytes[..];
        for range in &self.ranges {
            let (bytes, later) = rest.split_at((range.end - range.start) as usize);
            if let Some(place) = message.get_mut(range.start as usize..range.end as usize) {
                place.copy_from_slice(bytes);
            }
            rest = later;
        }
    }
}
