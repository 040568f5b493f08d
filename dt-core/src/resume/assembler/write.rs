//! Puts the bytes of a fragment into the target.

use super::Assembler;
use super::waiting::Piece;
use crate::codec::{Options, slices};
use crate::error::Result;
use crate::resume::marks::Goal;
use crate::resume::reentry::Place;
use crate::walk::{Stance, Target};
use core::ops::Range;

/// Some bytes, between the pieces that touch them.
type Neighbours<'a> = [&'a [u8]; 3];

fn bytes_of(piece: &Option<Piece>) -> &[u8] {
    piece.as_ref().map_or(&[], |(_, bytes)| bytes)
}

/// A range of all three.
fn part_of(joined: Neighbours<'_>, range: Range<usize>) -> Neighbours<'_> {
    let mut start = 0;
    joined.map(|bytes| {
        let [from, to] = [range.start, range.end].map(|end| end.saturating_sub(start).min(bytes.len()));
        start += bytes.len();
        &bytes[from..to]
    })
}

/// What is before and after the part of `len` bytes that was `used`.
fn leftovers(len: usize, used: Range<usize>) -> [Range<usize>; 2] {
    if used.is_empty() { [0..0, 0..len] } else { [0..used.start, used.end..len] }
}

impl<T: Target> Assembler<T> {
    /// Writes the bytes of `new`, which is part of a `gap`.
    pub(super) fn fill(&mut self, gap: &Range<u64>, new: &Range<u64>, bytes: &[u8]) -> Result<()> {
        let before = (gap.start == new.start).then(|| self.waiting.take_ending_at(new.start)).flatten();
        let after = (gap.end == new.end).then(|| self.waiting.take_starting_at(new.end)).flatten();
        let outcome = self.write_joined(&before, new.start, bytes, &after);
        if outcome.is_ok() {
            self.missing.close(gap, new);
            [before, after].into_iter().for_each(|piece| self.waiting.recycle(piece));
        } else if before.is_some() || after.is_some() {
            [before, after].into_iter().for_each(|piece| self.waiting.put_back(piece));
            return self.fill_apart(gap, new, bytes);
        }
        outcome
    }

    /// Tries the bytes and each of their ends by itself, so that only those at fault are missing again.
    #[cold]
    fn fill_apart(&mut self, gap: &Range<u64>, new: &Range<u64>, bytes: &[u8]) -> Result<()> {
        let used = self.write(new.start, [&[], bytes, &[]])?;
        self.missing.close(gap, new);
        let [head, tail] =
            leftovers(bytes.len(), used).map(|end| self.join(new.start + end.start as u64, &bytes[end]));
        head.and(tail)
    }

    /// Writes the leaves that a piece completes with its neighbours.
    fn join(&mut self, offset: u64, piece: &[u8]) -> Result<()> {
        if piece.is_empty() {
            return Ok(());
        }
        let end = offset + piece.len() as u64;
        let before = self.waiting.take_ending_at(offset);
        let after = self.waiting.take_starting_at(end);
        let all = offset - bytes_of(&before).len() as u64..end + bytes_of(&after).len() as u64;
        self.write_joined(&before, offset, piece, &after).inspect_err(|_| self.missing.open(all))
    }

    /// Writes bytes with the pieces that touch them, and keeps what is left at both ends.
    fn write_joined(
        &mut self,
        before: &Option<Piece>,
        offset: u64,
        bytes: &[u8],
        after: &Option<Piece>,
    ) -> Result<()> {
        let joined = [bytes_of(before), bytes, bytes_of(after)];
        let start = offset - joined[0].len() as u64;
        let used = self.write(start, joined)?;
        for end in leftovers(joined.iter().map(|bytes| bytes.len()).sum(), used) {
            if !end.is_empty() {
                self.waiting.add(start + end.start as u64, &part_of(joined, end));
            }
        }
        Ok(())
    }

    /// Writes the whole leaves of some bytes, and tells which of the bytes those are.
    pub(super) fn write(&mut self, offset: u64, joined: Neighbours<'_>) -> Result<Range<usize>> {
        let Self { message, config, marks, inflow, .. } = self;
        let len: usize = joined.iter().map(|bytes| bytes.len()).sum();
        inflow.carry.clear();
        if let Some(position) = self.paused_at.filter(|_| offset > 0)
            && let Some(skipped) =
                inflow.feed_run(message, config, &joined, offset.wrapping_sub(position) as i64)
        {
            self.paused_at = Some(inflow.place.position);
            return Ok(skipped..len - inflow.carry.len());
        }
        if offset == 0 {
            // A seek would pass the values with no bytes that lead the message.
            inflow.place.copy_from(&Place::default());
        } else if self.paused_at != Some(offset) {
            let place = marks.seek(message, config, Goal::NextLeaf, offset)?;
            let Some(place) = place.filter(|place| place.position - offset < len as u64) else {
                return Ok(0..0);
            };
            inflow.place.copy_from(place);
        }
        let start = (inflow.place.position - offset) as usize;
        (self.paused_at, inflow.memo.orphans) = (None, 0);
        let [before, bytes, after] = part_of(joined, start..len);
        inflow.carry.extend_from_slice(before);
        let options = Options { stance: Stance::Shaped, ..Options::new(config.swaps()) };
        inflow.feed(message, config, bytes, Some(&mut slices([after].into_iter())), options)?;
        self.paused_at = Some(inflow.place.position);
        Ok(start + inflow.memo.orphans..len - inflow.carry.len())
    }
}
