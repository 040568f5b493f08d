//! Fragments that cannot be written yet.

use crate::codec::{AnyTarget, Extent, Options, fetch, slices, trailing};
use crate::config::Config;
use crate::error::Result;
use alloc::vec::Vec;

/// Each with its offset. No two overlap.
#[derive(Default)]
pub(super) struct Fragments(Vec<(u64, Vec<u8>)>);

impl Fragments {
    pub(super) fn keep(&mut self, offset: u64, bytes: &[u8]) {
        match self.0.last_mut() {
            Some((start, last)) if *start + last.len() as u64 == offset => last.extend_from_slice(bytes),
            _ => self.0.push((offset, bytes.to_vec())),
        }
    }

    pub(super) fn in_order(mut self) -> Vec<(u64, Vec<u8>)> {
        self.0.sort_unstable_by_key(|(offset, _)| *offset);
        self.0
    }

    /// Unpacks them, given that they are a whole message of `size` bytes.
    pub(super) fn unpack(self, message: AnyTarget<'_>, config: &Config, size: u64) -> Result<()> {
        let fragments = self.in_order();
        let mut inlet = slices(fragments.iter().map(|(_, bytes)| &bytes[..]));
        match fetch(message, config, Extent::Exactly(size), &mut inlet, Options::new(config.swaps()))? {
            used if used < size => Err(trailing(used, size)),
            _ => Ok(()),
        }
    }
}
