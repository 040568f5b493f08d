//! The bytes that a half-filled value would not pack back to.
//!
//! An unpacker's checkpoint is the value packed again. A proxy may round on the way in and out, and a map may change
//! its order, so the bytes of those are kept as they came.

use crate::walk::Fidelity;
use alloc::vec::Vec;
use core::ops::Range;

#[derive(Debug, Default)]
pub(crate) struct Journal {
    /// Where in the message the fixed-size parts were that `bytes` has, in order.
    ranges: Vec<Range<u64>>,
    bytes: Vec<u8>,
    /// Those of buffered values, which may even pack back to another size.
    buffered: Vec<u8>,
    /// Where each that is whole ends in there.
    ends: Vec<usize>,
    /// The offset of the one that is arriving, whose bytes are last.
    open: Option<u64>,
}

impl Journal {
    pub(super) fn note(&mut self, start: u64, bytes: &[u8]) {
        let end = start + bytes.len() as u64;
        match self.ranges.last_mut() {
            _ if bytes.is_empty() => {}
            Some(last) if last.end == start => last.end = end,
            _ => self.ranges.push(start..end),
        }
        self.bytes.extend_from_slice(bytes);
    }

    pub(super) fn begin_buffered(&mut self, start: u64) {
        self.open = Some(start);
    }

    pub(super) fn recorded_until(&self) -> Option<u64> {
        self.open_buffered().map(|(start, bytes)| start + bytes.len() as u64)
    }

    pub(super) fn extend_buffered(&mut self, bytes: &[u8]) {
        self.buffered.extend_from_slice(bytes);
    }

    pub(super) fn end_buffered(&mut self, fidelity: Fidelity) {
        self.open = None;
        match fidelity {
            Fidelity::Exact => self.buffered.truncate(self.whole_len()),
            Fidelity::Loose => self.ends.push(self.buffered.len()),
        }
    }

    fn whole_len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The buffered value that is arriving: its offset, and what has come of it.
    pub(crate) fn open_buffered(&self) -> Option<(u64, &[u8])> {
        self.open.map(|start| (start, &self.buffered[self.whole_len()..]))
    }

    /// The bytes of each that has arrived, and may not pack back to them.
    pub(crate) fn whole_values(&self) -> impl Iterator<Item = &[u8]> {
        self.ends.iter().scan(0, |start, &end| Some(&self.buffered[core::mem::replace(start, end)..end]))
    }

    /// Puts the fixed-size parts back into the start of the message.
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
