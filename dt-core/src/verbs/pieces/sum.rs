//! The checksum of the bytes that a packer has given. They are packed once more for it, and only when a checkpoint
//! asks, so that packing itself pays nothing.

use crate::config::Config;
use crate::engine::output::Window;
use crate::engine::pack::Writes;
use crate::engine::resume::{Place, Resume};
use crate::engine::stash::Stash;
use crate::error::{Result, error};
use alloc::vec::Vec;

const WINDOW: usize = 16 << 10;
/// How far apart the places are from which the sum starts again after a seek back.
const BYTES_PER_MARK: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Sum {
    resume: Resume,
    stash: Stash,
    /// Of the bytes before that place.
    crc: u32,
    marks: Vec<(Place, u32)>,
}

impl Sum {
    /// The CRC-32 of the first `end` bytes. After an error, `self` must not be used again.
    pub(super) fn up_to<const SWAP: bool>(
        &mut self,
        message: Writes<'_, SWAP>,
        config: &Config,
        end: u64,
    ) -> Result<u32> {
        let mark = self.marks[..self.marks.partition_point(|(place, _)| place.position <= end)].last();
        let (place, crc) = mark.cloned().unwrap_or_default();
        if !(place.position..=end).contains(&self.resume.place.position) {
            self.resume = Resume { place, ..Resume::default() };
            self.stash = Stash::default();
            self.crc = crc;
        }
        let mut window = Window::<WINDOW>::new();
        while let left @ 1.. = end - self.resume.place.position {
            let (bytes, is_done) =
                window.next::<SWAP>(message, &mut self.resume, &mut self.stash, config, left)?;
            let mut hasher = crc32fast::Hasher::new_with_initial(self.crc);
            hasher.update(bytes);
            self.crc = hasher.finalize();
            let place = &self.resume.place;
            if is_done && place.position < end {
                return Err(error!(Position, "the message has only {} bytes", place.position).after(end));
            }
            let last = self.marks.last().map_or(0, |(mark, _)| mark.position);
            if !is_done && place.position >= last + BYTES_PER_MARK {
                self.marks.push((place.clone(), self.crc));
            }
        }
        Ok(self.crc)
    }
}
