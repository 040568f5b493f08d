//! The packed bytes of staged values, by their number in the message. One inside another has none.
//!
//! A packer keeps the value that its window has cut. An unpacker keeps those that have arrived, for
//! its checkpoints. An assembler collects them here, and unpacks them when the message is whole.

use crate::error::{Result, error};
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;

#[derive(Debug, Default)]
pub(crate) struct Stash {
    stages: BTreeMap<u64, Stage>,
    bytes: Vec<u8>,
    /// Whether a stage stays once it is packed, since a seek may come back to it.
    pub(crate) keeps: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Stage {
    /// Its position in the message.
    pub(crate) start: u64,
    pub(crate) size: u64,
    /// Where its bytes are in the stash, unless only its size is known.
    home: Option<usize>,
}

impl Stage {
    pub(crate) fn has_bytes(self) -> bool {
        self.home.is_some()
    }

    pub(crate) fn range(self) -> Range<u64> {
        self.start..self.start + self.size
    }

    fn place(self) -> Range<usize> {
        self.home.map_or(0..0, |home| home..home + self.size as usize)
    }
}

impl Stash {
    /// About what a stage takes besides its bytes.
    pub(crate) const OVERHEAD: u64 = 64;

    pub(crate) const fn new() -> Self {
        Self { stages: BTreeMap::new(), bytes: Vec::new(), keeps: false }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.stages.is_empty()
    }

    pub(crate) fn get(&self, nth: u64) -> Option<Stage> {
        self.stages.get(&nth).copied()
    }

    pub(crate) fn bytes(&self, stage: Stage) -> &[u8] {
        &self.bytes[stage.place()]
    }

    pub(crate) fn bytes_mut(&mut self, stage: Stage) -> &mut [u8] {
        &mut self.bytes[stage.place()]
    }

    pub(crate) fn note_size(&mut self, nth: u64, start: u64, size: u64) -> Stage {
        self.add(nth, Stage { start, size, home: None })
    }

    /// Room of `size` zeros for a stage.
    pub(crate) fn make_room(&mut self, start: u64, size: u64) -> Result<Stage> {
        let home = self.bytes.len();
        match usize::try_from(size) {
            Ok(size) if self.bytes.try_reserve(size).is_ok() => self.bytes.resize(home + size, 0),
            _ => return Err(error!(OutOfMemory, "cannot allocate {size} bytes to stage this value")),
        }
        Ok(Stage { start, size, home: Some(home) })
    }

    /// Makes that room stage `nth`.
    pub(crate) fn add(&mut self, nth: u64, stage: Stage) -> Stage {
        self.stages.insert(nth, stage);
        stage
    }

    /// Adds bytes to the last stage, or starts a new last one.
    pub(crate) fn extend(&mut self, nth: u64, start: u64, bytes: &[u8]) {
        let new = Stage { start, size: 0, home: Some(self.bytes.len()) };
        self.stages.entry(nth).or_insert(new).size += bytes.len() as u64;
        self.bytes.extend_from_slice(bytes);
    }

    /// Forgets stage `nth`, which is the last if it is there.
    pub(crate) fn forget(&mut self, nth: u64) {
        if let Some(Stage { home: Some(home), .. }) = self.stages.remove(&nth) {
            self.bytes.truncate(home);
        }
    }
}
