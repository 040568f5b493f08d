//! The ranges of a message that have not arrived.

use alloc::collections::BTreeMap;
use core::ops::{Bound, Range};

#[derive(Debug, Default)]
pub(super) struct Gaps {
    /// The start of each, by its end, which stays while fragments come in order. No two touch.
    starts: BTreeMap<u64, u64>,
    bytes: u64,
}

impl Gaps {
    /// All of a message of `size` bytes.
    pub(super) fn new(size: u64) -> Self {
        let mut gaps = Self::default();
        gaps.open(0..size);
        gaps
    }

    pub(super) fn count(&self) -> usize {
        self.starts.len()
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Range<u64>> {
        self.starts.iter().map(|(&end, &start)| start..end)
    }

    /// The first that ends after `offset`.
    pub(super) fn after(&self, offset: u64) -> Option<Range<u64>> {
        self.starts.range((Bound::Excluded(offset), Bound::Unbounded)).next().map(|(&end, &start)| start..end)
    }

    /// Notes that `part` of `gap` has arrived.
    pub(super) fn close(&mut self, gap: &Range<u64>, part: &Range<u64>) {
        if part.end < gap.end {
            self.starts.insert(gap.end, part.end);
        } else {
            self.starts.remove(&gap.end);
        }
        if gap.start < part.start {
            self.starts.insert(part.start, gap.start);
        }
        self.bytes -= part.end - part.start;
    }

    /// Marks a range that had arrived as missing again.
    pub(super) fn open(&mut self, range: Range<u64>) {
        if range.is_empty() {
            return;
        }
        let start = self.starts.remove(&range.start).unwrap_or(range.start);
        let end =
            self.after(range.end).filter(|next| next.start == range.end).map_or(range.end, |next| next.end);
        self.starts.insert(end, start);
        self.bytes += range.end - range.start;
    }
}
