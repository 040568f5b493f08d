//! The checksum of the bytes that a packer has given. They are packed once more for it, and only when a checkpoint
//! asks, so that packing itself pays nothing.

use super::outflow::{Outflow, ResumableSource};
use super::reentry::Place;
use crate::config::Config;
use crate::error::{Result, error};
use alloc::vec::Vec;

const WINDOW: u64 = 16 << 10;
/// How far apart the places are from which the sum starts again after a seek back.
const BYTES_PER_MARK: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Sum {
    outflow: Outflow,
    /// Of the bytes before its position.
    crc: u32,
    marks: Vec<(Place, u32)>,
}

impl Sum {
    /// The CRC-32 of the first `end` bytes. After an error, `self` must not be used again.
    pub(super) fn up_to(&mut self, message: &dyn ResumableSource, config: &Config, end: u64) -> Result<u32> {
        let mark = self.marks[..self.marks.partition_point(|(place, _)| place.position <= end)].last();
        let (place, crc) = mark.cloned().unwrap_or_default();
        if !(place.position..=end).contains(&self.outflow.position()) {
            (self.outflow, self.crc) = (Outflow::at(Some(&place), place.position), crc);
        }
        while let left @ 1.. = end - self.outflow.position() {
            // It packs no leaf past the end, which might be refused.
            let bytes = self.outflow.peek(message, config, left.min(WINDOW) as usize)?;
            let len = left.min(bytes.len() as u64);
            if len == 0 {
                return Err(error!(Position, "the message has only {} bytes", end - left).after(end));
            }
            let mut hasher = crc32fast::Hasher::new_with_initial(self.crc);
            hasher.update(&bytes[..len as usize]);
            self.crc = hasher.finalize();
            let position = end - left + len;
            self.outflow.move_to(position);
            let due = self.marks.last().map_or(0, |(mark, _)| mark.position) + BYTES_PER_MARK;
            let mark = self.outflow.place().filter(|place| place.position == position && position >= due);
            self.marks.extend(mark.map(|place| (place.clone(), self.crc)));
        }
        Ok(self.crc)
    }
}
