//! Finds the cursor of any byte offset.
//!
//! Fixed-size data is crossed by division. Ragged data is scanned once, leaving a mark every few
//! hundred elements, from which later seeks start.

use crate::config::Config;
use crate::convert::cursor::Cursor;
use crate::convert::message::Outcome;
use crate::convert::pack::{Packing, Packs};
use crate::convert::sink::{Seek, Tally};
use crate::describe::Step;
use crate::error::{Result, error};
use alloc::vec::Vec;

/// Marks that save computing a `len` are left only while there are this many bytes for each.
const BYTES_PER_MARK: u64 = 1024;
/// But for the first ones.
const FREE_MARKS: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Index {
    /// In the order of the walk.
    marks: Vec<Cursor>,
}

impl Index {
    /// The index of a whole target, whose lengths are not checked, and its packed size.
    pub(super) fn of(message: &dyn Packs<Seek>, config: &Config) -> Result<(Self, u64)> {
        let mut index = Self::default();
        if let Some(size) = message.describe().size() {
            return Ok((index, size));
        }
        let mut cursor = Cursor::default();
        match index.scan(message, config, true, &mut cursor, u64::MAX)? {
            Outcome::Done => Ok((index, cursor.position)),
            Outcome::Paused => Err(error!(Length, "the packed size overflows")),
        }
    }

    /// Puts `cursor` at `offset`, and tells whether that is the end of the message.
    pub(super) fn seek(
        &mut self,
        message: &dyn Packs<Seek>,
        config: &Config,
        lenient: bool,
        cursor: &mut Cursor,
        offset: u64,
    ) -> Result<Outcome> {
        let outcome = self.scan(message, config, lenient, cursor, offset)?;
        if cursor.position < offset {
            return Err(error!(Position, "the message has only {} bytes", cursor.position).after(offset));
        }
        Ok(outcome)
    }

    /// A new index with only the mark from which to seek `offset`.
    pub(super) fn near(&self, offset: u64) -> Self {
        Self { marks: self.before(offset).last().cloned().into_iter().collect() }
    }

    fn before(&self, offset: u64) -> &[Cursor] {
        &self.marks[..self.marks.partition_point(|mark| mark.position <= offset)]
    }

    /// Moves `cursor` to `offset`, or to the end of the message if that comes first.
    fn scan(
        &mut self,
        message: &dyn Packs<Seek>,
        config: &Config,
        lenient: bool,
        cursor: &mut Cursor,
        offset: u64,
    ) -> Result<Outcome> {
        let before = self.before(offset);
        let is_past_the_marks = before.len() == self.marks.len();
        cursor.position = before.last().map_or(0, |mark| mark.position);
        cursor.carry.clear();
        cursor.steps.clear();
        cursor.steps.extend(before.last().iter().flat_map(|mark| &mark.steps));
        loop {
            let marks_from = self.marks.len().saturating_sub(FREE_MARKS) as u64 * BYTES_PER_MARK;
            let room = Tally(offset - cursor.position);
            let packing = Packing::<Seek>::new(cursor, config).lenient(lenient).marking_lens_from(marks_from);
            let outcome = packing.run(message, room)?;
            if matches!((&outcome, cursor.steps.first()), (Outcome::Done, _) | (_, Some(Step::Atom { .. }))) {
                return Ok(outcome);
            }
            if is_past_the_marks {
                self.marks.push(cursor.clone());
            }
        }
    }
}
