//! Unpacks fragments in any order.
//!
//! Each fragment's whole leaves go straight into the target. The cut leaves at its two ends wait in
//! a table until their neighbours come.

use super::index::Index;
use super::shape::Shape;
use crate::config::Config;
use crate::convert::cursor::Cursor;
use crate::convert::message::Message;
use crate::convert::unpack::{Intake, Unpacks};
use crate::error::{Error, Result, error};
use crate::verbs::source::Target;
use crate::verbs::whole::{in_order, measure};
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

/// Takes the fragments of a message in any order, cut anywhere. Made by [`assembler`].
pub struct Assembler<T: Target> {
    message: T::Message,
    config: Config,
    /// The packed size, or why the target has none.
    size: Result<u64>,
    index: Index,
    intake: Intake,
    /// The end of each missing range, by its start. No two touch.
    missing: BTreeMap<u64, u64>,
    /// Bytes that have arrived and hold no whole leaf, by offset. No two touch.
    waiting: BTreeMap<u64, Vec<u8>>,
}

fn overwrite<const SWAP: bool>(
    message: &mut dyn Unpacks<SWAP, true>,
    intake: &mut Intake,
    config: &Config,
    bytes: &[u8],
) -> Result<()> {
    intake.run::<SWAP, true>(message, config, bytes, false).map(drop)
}

impl<T: Target> Assembler<T> {
    fn new(message: T::Message, config: Config) -> Self {
        let size = measure(&message, &config, true);
        let missing = size.iter().filter(|&&size| size > 0).map(|&size| (0, size)).collect();
        Self {
            message,
            config,
            size,
            index: Index::default(),
            intake: Intake::new(&config),
            missing,
            waiting: BTreeMap::new(),
        }
    }

    /// Gives the target the sender's counts and tags, under the limits, and starts afresh.
    pub fn with_shape(mut self, shape: &Shape) -> Result<Self> {
        shape.apply(&mut self.message, &self.config)?;
        Ok(Self::new(self.message, self.config))
    }

    /// Takes the bytes that start at `offset` of the message. Those that came before are ignored.
    ///
    /// After an error the bytes at fault are still [`missing`](Self::missing), and can be sent again.
    pub fn put(&mut self, offset: u64, fragment: &[u8]) -> Result<()> {
        let size = self.size.clone()?;
        let Some(end) = offset.checked_add(fragment.len() as u64).filter(|&end| end <= size) else {
            let len = fragment.len();
            return Err(error!(Position, "a fragment of {len} bytes goes past the message's end at {size}")
                .after(offset));
        };
        let mut at = offset;
        while let Some(gap) = self.gap_after(at).filter(|gap| gap.start.max(at) < end) {
            let new = gap.start.max(at)..gap.end.min(end);
            if gap.start < new.start && new.end < gap.end && self.missing.len() >= self.config.max_gaps {
                return Err(error!(Limit, "too many separate ranges are missing; raise Config::max_gaps")
                    .after(offset));
            }
            at = new.end;
            let bytes = &fragment[(new.start - offset) as usize..(new.end - offset) as usize];
            let used = self.write(new.start, bytes)?;
            self.arrive(gap, new.clone());
            let [head, tail] =
                leftovers(new.start, bytes, used).map(|(offset, piece)| self.join(offset, piece));
            head.and(tail)?;
        }
        Ok(())
    }

    /// Counts a range as arrived, whose whole leaves were written by other means. It is missing now.
    pub(super) fn skip(&mut self, range: Range<u64>) {
        if let Some(gap) = self.gap_after(range.start) {
            self.arrive(gap, range);
        }
    }

    fn arrive(&mut self, gap: Range<u64>, part: Range<u64>) {
        self.missing.remove(&gap.start);
        self.missing.extend(
            [(gap.start, part.start), (part.end, gap.end)].into_iter().filter(|(start, end)| start < end),
        );
    }

    /// The ranges of the message that have not arrived, in order.
    pub fn missing(&self) -> impl Iterator<Item = Range<u64>> {
        self.missing.iter().map(|(&start, &end)| start..end)
    }

    /// Checks that the target is complete, and that each `len` agrees with its buffer.
    ///
    /// It fails while any range is missing. Fragments can still be put after that.
    pub fn finish(&self) -> Result<()> {
        self.size.clone()?;
        if let Some(first) = self.missing().next() {
            let (bytes, ranges): (u64, _) =
                (self.missing().map(|gap| gap.end - gap.start).sum(), self.missing.len());
            return Err(
                self.place(error!(Truncated, "{bytes} bytes are missing, in {ranges} ranges"), first.start)
            );
        }
        if let Some((&offset, _)) = self.waiting.first_key_value() {
            return Err(self.place(error!(InvalidText, "the text is not UTF-8"), offset));
        }
        measure(&self.message, &self.config, false).map(drop)
    }

    fn place(&self, error: Error, offset: u64) -> Error {
        let mut cursor = Cursor::default();
        let _ = Index::default().seek(&self.message, &self.config, true, &mut cursor, offset);
        self.message.outline().place(error.after(offset), &cursor)
    }

    /// The first missing range that ends after `offset`.
    fn gap_after(&self, offset: u64) -> Option<Range<u64>> {
        let around = self.missing.range(..=offset).next_back().filter(|&(_, &end)| end > offset);
        around.or_else(|| self.missing.range(offset..).next()).map(|(&start, &end)| start..end)
    }

    /// Writes the whole leaves of `bytes`, and tells which of the bytes those are.
    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<Range<usize>> {
        let Self { message, config, index, intake, .. } = self;
        index.seek(message, config, true, &mut intake.cursor, offset)?;
        intake.orphans = 0;
        in_order!(config, overwrite(message, intake, config, bytes))?;
        Ok(intake.orphans..bytes.len() - intake.cursor.carry.len())
    }

    /// Adds a piece to the table, and writes the leaves that it completes with its neighbours.
    fn join(&mut self, offset: u64, piece: &[u8]) -> Result<()> {
        if piece.is_empty() {
            return Ok(());
        }
        let before = self
            .waiting
            .range(..offset)
            .next_back()
            .filter(|(start, bytes)| **start + bytes.len() as u64 == offset);
        let start = before.map_or(offset, |(&start, _)| start);
        let mut joined = self.waiting.remove(&start).unwrap_or_default();
        joined.extend_from_slice(piece);
        joined.extend(self.waiting.remove(&(offset + piece.len() as u64)).unwrap_or_default());
        if joined.len() == piece.len() {
            self.waiting.insert(start, joined);
            return Ok(());
        }
        let used =
            self.write(start, &joined).inspect_err(|_| self.forget(start..start + joined.len() as u64))?;
        let pieces = leftovers(start, &joined, used).into_iter().filter(|(_, piece)| !piece.is_empty());
        self.waiting.extend(pieces.map(|(offset, piece)| (offset, piece.to_vec())));
        Ok(())
    }

    /// Marks a range that had arrived as missing again.
    fn forget(&mut self, range: Range<u64>) {
        let before = self.missing.range(..range.start).next_back().filter(|&(_, &end)| end == range.start);
        let start = before.map_or(range.start, |(&start, _)| start);
        let end = self.missing.remove(&range.end).unwrap_or(range.end);
        self.missing.insert(start, end);
    }
}

/// The pieces of `bytes` before and after the part that was `used`, with their offsets.
fn leftovers(offset: u64, bytes: &[u8], used: Range<usize>) -> [(u64, &[u8]); 2] {
    let used = if used.is_empty() { 0..0 } else { used };
    [(offset, &bytes[..used.start]), (offset + used.end as u64, &bytes[used.end..])]
}

impl<T: Target> fmt::Debug for Assembler<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Assembler")
            .field("size", &self.size)
            .field("gaps", &self.missing.len())
            .finish_non_exhaustive()
    }
}

impl Config {
    /// [`assembler`] with these settings.
    pub fn assembler<T: Target>(&self, target: T) -> Assembler<T> {
        Assembler::new(target.into_message(), *self)
    }
}

/// Starts unpacking external32 fragments into a target, in any order.
///
/// The target must have the sender's counts and tags already, or get them from
/// [`with_shape`](Assembler::with_shape). A fixed-size target always has.
///
/// ```
/// let mut value = 0_u32;
/// let mut assembler = dt_core::assembler(&mut value);
/// assembler.put(3, &[4])?;
/// assert!(assembler.missing().eq([0..3]));
/// assembler.put(0, &[1, 2, 3])?;
/// assembler.finish()?;
/// assert_eq!(value, 0x0102_0304);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn assembler<T: Target>(target: T) -> Assembler<T> {
    Config::new().assembler(target)
}
