//! Finds the place of any byte offset.
//!
//! Fixed-size data is crossed by division. Ragged data is scanned once, leaving a mark every few
//! hundred elements, from which later seeks start.

use super::sink::Sought;
use super::{Packing, Packs, Staging, Subject};
use crate::config::Config;
use crate::engine::resume::{Outcome, Place, Resume};
use crate::engine::stash::Stash;
use crate::error::{Result, error};
use alloc::vec::Vec;

/// Marks that save computing a `len` are left only while there are this many bytes for each.
const BYTES_PER_MARK: u64 = 1024;
/// But for the first ones.
const FREE_MARKS: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Index {
    /// In the order of the walk.
    marks: Vec<Place>,
    /// Where the last seek ended, since the next is often just after it.
    last: Place,
}

impl Index {
    /// The index of a whole target, whose lengths are not checked, and its packed size.
    pub(crate) fn of(message: &dyn Packs<Sought>, config: &Config, stash: &Stash) -> Result<(Self, u64)> {
        let mut index = Self::default();
        if let Some(size) = message.describe().size() {
            return Ok((index, size));
        }
        let mut resume = Resume::default();
        match index.scan(message, config, Subject::Target, Staging::Given(stash), &mut resume, u64::MAX)? {
            Outcome::Done => Ok((index, resume.place.position)),
            _ => Err(error!(Length, "the packed size overflows")),
        }
    }

    /// Puts `resume` at `offset`, and tells whether that is the end of the message.
    pub(crate) fn seek(
        &mut self,
        message: &dyn Packs<Sought>,
        config: &Config,
        subject: Subject,
        staging: Staging<'_>,
        resume: &mut Resume,
        offset: u64,
    ) -> Result<Outcome> {
        let outcome = self.scan(message, config, subject, staging, resume, offset)?;
        if resume.place.position < offset {
            return Err(
                error!(Position, "the message has only {} bytes", resume.place.position).after(offset)
            );
        }
        if outcome == Outcome::Paused && !self.marks.is_empty() {
            self.last.copy_from(&resume.place);
        }
        Ok(outcome)
    }

    /// A new index with only the mark from which to seek `offset`.
    pub(crate) fn near(&self, offset: u64) -> Self {
        Self { marks: self.before(offset).last().cloned().into_iter().collect(), ..Self::default() }
    }

    fn before(&self, offset: u64) -> &[Place] {
        &self.marks[..self.marks.partition_point(|mark| mark.position <= offset)]
    }

    /// Moves `resume` to `offset`, or to the end of the message if that comes first.
    fn scan(
        &mut self,
        message: &dyn Packs<Sought>,
        config: &Config,
        subject: Subject,
        mut staging: Staging<'_>,
        resume: &mut Resume,
        offset: u64,
    ) -> Result<Outcome> {
        let before = self.before(offset);
        let is_past_the_marks = before.len() == self.marks.len();
        let first = Place::default();
        let mark = before.last().unwrap_or(&first);
        let is_nearer = (mark.position + 1..offset).contains(&self.last.position);
        resume.place.copy_from(if is_nearer { &self.last } else { mark });
        resume.carry.clear();
        loop {
            let marks_from = self.marks.len().saturating_sub(FREE_MARKS) as u64 * BYTES_PER_MARK;
            let room = Sought(offset - resume.place.position);
            let mut packing = Packing::new(resume, config, subject, staging.again());
            packing.marks_from = marks_from;
            match packing.run(message, room)? {
                Outcome::Marked if is_past_the_marks => self.marks.push(resume.place.clone()),
                Outcome::Marked => {}
                outcome => return Ok(outcome),
            }
        }
    }
}
