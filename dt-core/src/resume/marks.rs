//! Finds the place of any byte offset.
//!
//! Fixed-size data is crossed by division. Ragged data is measured once, which leaves marks for later seeks to start from.

use super::reentry::{Place, Reentry};
use crate::codec::{Counter, Erased, Subject, Writer, overflows};
use crate::config::Config;
use crate::error::{Result, error};
use crate::walk::{Context, Trail, Visitor};
use alloc::boxed::Box;
use alloc::vec::Vec;

/// About how far apart the marks are.
const STRIDE: u64 = 2048;
/// Marks that save computing a slow `len` again may double their number, and add so many more.
const FREE_MARKS: u64 = 64;

pub(super) type Seekable<'m> = &'m dyn for<'r> Erased<Reentry<'r, Writer<Counter>>>;

/// Which place stands for an offset inside a leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Goal {
    /// That of the leaf, in a source.
    Leaf,
    /// The same in a target, whose lengths may not have come.
    TargetLeaf,
    /// That of the next leaf, in a target.
    NextLeaf,
}

#[derive(Debug, Default)]
pub(super) struct Marks {
    /// In the order of the walk.
    marks: Vec<Place>,
    /// Where the last seek ended, since the next is often just after it.
    last: Place,
    spare: Option<Box<Trail>>,
}

impl Marks {
    /// The place of `offset`, unless that is the end of the message.
    pub(super) fn seek(
        &mut self,
        message: Seekable<'_>,
        config: &Config,
        goal: Goal,
        offset: u64,
    ) -> Result<Option<&Place>> {
        let before = self.marks.partition_point(|mark| mark.position <= offset);
        let leaves_marks = before == self.marks.len() && message.describe().size().is_none();
        let first = Place::default();
        let mark = self.marks[..before].last().unwrap_or(&first);
        // It is taken, since a walk that fails or panics leaves no place.
        let mut place = core::mem::take(&mut self.last);
        if !(mark.position + 1..=offset).contains(&place.position) {
            place.copy_from(mark);
        }
        loop {
            let end = if leaves_marks { offset.min(place.position.saturating_add(STRIDE)) } else { offset };
            let mut sink = Counter::until(end);
            sink.reserve = offset - end;
            sink.rounds_up = goal == Goal::NextLeaf;
            sink.ends_after_lens =
                leaves_marks && self.marks.len() as u64 <= FREE_MARKS + 2 * place.position / STRIDE;
            let subject = if goal == Goal::Leaf { Subject::Source } else { Subject::Target };
            let mut writer =
                Writer::new(Context { trail: self.spare.take(), ..Context::new(config) }, sink, subject);
            let walked = Reentry::run(&mut writer, &mut place.steps, end - place.position, |v, at| {
                message.show(v, at)
            });
            match walked.map(|rest| writer.position(&rest)) {
                Ok(size) if size < offset => {
                    return Err(error!(Position, "the message has only {size} bytes").after(offset));
                }
                Ok(_) => return Ok(None),
                Err(_) if writer.context.is_paused() => {}
                Err(_) => return Err(message.describe().explain(writer.context.trail, overflows)),
            }
            place.follow(self.spare.insert(writer.context.trail.unwrap_or_default()));
            let is_there = writer.sink.reserve == 0;
            let is_far = place.position >= self.marks.last().map_or(0, |mark| mark.position) + STRIDE;
            if leaves_marks && (is_far || !is_there) {
                self.marks.push(place.clone());
            }
            if is_there {
                self.last = place;
                return Ok(Some(&self.last));
            }
        }
    }

    /// A new index with only the mark from which to seek `offset`.
    pub(super) fn near(&self, offset: u64) -> Self {
        let before = &self.marks[..self.marks.partition_point(|mark| mark.position <= offset)];
        Self { marks: before.last().cloned().into_iter().collect(), ..Self::default() }
    }
}
