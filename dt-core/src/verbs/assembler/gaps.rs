//! The ranges of a message that have not arrived.

use alloc::collections::BTreeMap;
use core::ops::Range;

#[derive(Debug, Default)]
pub(super) struct Gaps {
    /// The end of each, by its start. No two touch.
    ends: BTreeMap<u64, u64>,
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
        self.ends.len()
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Range<u64>> {
        self.ends.iter().map(|(&start, &end)| start..end)
    }

    /// The first that ends after `offset`.
    pub(super) fn after(&self, offset: u64) -> Option<Range<u64>> {
        let around = self.ends.range(..=offset).next_back().filter(|&(_, &end)| end > offset);
        around.or_else(|| self.ends.range(offset..).next()).map(|(&start, &end)| start..end)
    }

    /// Notes that `part` of `gap` has arrived.
    pub(super) fn close(&mut self, gap: &Range<u64>, part: &Range<u64>) {
        self.ends.remove(&gap.start);
        let sides = [(gap.start, part.start), (part.end, gap.end)];
        self.ends.extend(sides.into_iter().filter(|(start, end)| start < end));
        self.bytes -= part.end - part.start;
    }

    /// Marks a range that had arrived as missing again.
    pub(super) fn open(&mut self, range: Range<u64>) {
        if range.is_empty() {
            return;
        }
        let before = self.ends.range(..range.start).next_back().filter(|&(_, &end)| end == range.start);
        let start = before.map_or(range.start, |(&start, _)| start);
        let end = self.ends.remove(&range.end).unwrap_or(range.end);
        self.ends.insert(start, end);
        self.bytes += range.end - range.start;
    }
}
