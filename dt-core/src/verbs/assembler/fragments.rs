//! Fragments that cannot be written yet.

use crate::config::Config;
use crate::engine::budget::Extent;
use crate::engine::message::MessageMut;
use crate::engine::whole::trailing;
use crate::error::Result;
use crate::message::values::Again;
use crate::verbs::pieces::unpacker::Unpacker;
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
    pub(super) fn unpack(self, message: &mut impl MessageMut, config: &Config, size: u64) -> Result<()> {
        let mut unpacker = Unpacker::one_way(Again(message), config, Extent::Exactly(size));
        for (_, bytes) in self.in_order() {
            if unpacker.unpack(&bytes)? < bytes.len() {
                return Err(trailing(unpacker.position() as usize, size as usize));
            }
        }
        unpacker.finish()
    }
}
