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

#[derive(Debug, Default)]
pub(super) struct Index {
    /// In order of position.
    marks: Vec<Cursor>,
}

impl Index {
    /// Puts `cursor` at `offset`, and tells whether that is the end of the message.
    pub(super) fn seek(
        &mut self,
        message: &dyn Packs<Seek>,
        config: &Config,
        lenient: bool,
        cursor: &mut Cursor,
        offset: u64,
    ) -> Result<Outcome> {
        let start = self.marks[..self.marks.partition_point(|mark| mark.position <= offset)].last();
        cursor.position = start.map_or(0, |mark| mark.position);
        cursor.carry.clear();
        cursor.steps.clear();
        cursor.steps.extend(start.iter().flat_map(|mark| &mark.steps));
        loop {
            let room = Tally(offset - cursor.position);
            let outcome = Packing::<Seek>::new(cursor, config).lenient(lenient).run(message, room)?;
            match (&outcome, cursor.steps.first()) {
                (Outcome::Done, _) if cursor.position < offset => {
                    return Err(
                        error!(Position, "the message has only {} bytes", cursor.position).after(offset)
                    );
                }
                (Outcome::Done, _) | (_, Some(Step::Atom { .. })) => return Ok(outcome),
                _ if self.marks.last().is_some_and(|mark| mark.position >= cursor.position) => {}
                _ => self.marks.push(cursor.clone()),
            }
        }
    }
}
