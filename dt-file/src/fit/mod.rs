//! Reads by name. A plan is made from the file's type and ours, and turns the file's bytes into those of our type,
//! which the usual engine unpacks.

mod arrays;
mod fields;
mod flat;
mod pair;
mod plan;
mod run;

use crate::read::part::Part;
use crate::walk::Place;
use dt_core::transport::{self, Form, Incoming};
use dt_core::{Error, Layout, Result, Target, Unpack, Unpacker};
use plan::{Plan, Want};
use run::{Run, Sink};
use std::collections::VecDeque;

/// How many bytes are gathered for the unpacker.
const BATCH: usize = 32 << 10;

/// Gives the bytes to an unpacker. It always keeps the last, so that a length can still come before it.
struct Feeder<T: Target> {
    unpacker: Unpacker<T>,
    waiting: Vec<u8>,
    /// Those that the unpacker has yet to come to.
    lengths: VecDeque<u64>,
    /// The `len`s that it has come to before their lengths were known.
    asked: VecDeque<u64>,
    /// What it has told of new columns.
    answers: VecDeque<u64>,
    /// What the unpacker has refused.
    refusal: Option<Error>,
}

impl<T: Target> Feeder<T> {
    fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        let mut lengths = |len| {
            let known = self.lengths.pop_front();
            self.asked.extend(known.is_none().then_some(len));
            known
        };
        let outcome = match transport::unpack_with_lengths(&mut self.unpacker, bytes, &mut lengths) {
            Ok(taken) if taken < bytes.len() => {
                Err(error!(Length, "a length does not fit its data").with_offset(self.unpacker.position()))
            }
            other => other.map(drop),
        };
        outcome.inspect_err(|error| self.refusal = Some(error.clone()))
    }

    fn flush(&mut self) -> Result<()> {
        let mut waiting = std::mem::take(&mut self.waiting);
        let outcome = self.feed(&waiting);
        waiting.clear();
        self.waiting = waiting;
        outcome
    }
}

impl<T: Target> Sink for Feeder<T> {
    fn put(&mut self, bytes: &[u8], _: Place) -> Result<()> {
        let Some((last, others)) = bytes.split_last() else { return Ok(()) };
        if bytes.len() >= BATCH / 8 || self.waiting.len() >= BATCH {
            self.flush()?;
            self.feed(others)?;
            self.waiting.push(*last);
        } else {
            self.waiting.extend_from_slice(bytes);
        }
        Ok(())
    }

    fn expect(&mut self, length: u64) -> Result<()> {
        match self.asked.pop_front() {
            Some(len) if len != length => {
                return Err(error!(Length, "len is {len}, but there are {length} elements for it"));
            }
            Some(_) => {}
            None => self.lengths.push_back(length),
        }
        Ok(())
    }

    fn ask(&mut self) -> Result<u64> {
        if self.asked.is_empty() {
            self.flush()?;
        }
        let len = self.asked.pop_front().ok_or_else(run::unknown_len)?;
        self.answers.push_back(len);
        Ok(len)
    }
}

/// Finds where in the file the byte is from that follows so many others, and fails with that offset.
struct Finder(u64, VecDeque<u64>);

impl Sink for Finder {
    fn put(&mut self, bytes: &[u8], from: Place) -> Result<()> {
        let found = || error!(Position, "found").with_offset(from.offset + self.0);
        self.0 = self.0.checked_sub(bytes.len() as u64).ok_or_else(found)?;
        Ok(())
    }

    fn expect(&mut self, _: u64) -> Result<()> {
        Ok(())
    }

    fn ask(&mut self) -> Result<u64> {
        self.1.pop_front().ok_or_else(run::unknown_len)
    }

    fn wants_places(&self) -> bool {
        true
    }
}

pub(crate) fn read_into(part: &Part<'_>, target: impl Target) -> Result<()> {
    let target = Incoming::new(target);
    let label = target.label();
    let want = match (label.type_map, label.form) {
        (Some(map), Form::Value) => Want::Value(map),
        (Some(map), Form::Items) => Want::Items(map, label.count),
        _ => return Err(error!(Mismatch, "a view takes only a whole file; read into a value or items")),
    };
    read_as(part, want, target)
}

/// Reads elements of a fixed size as `T`s, into any target that has just their bytes.
pub(crate) fn read_items<T: Unpack + 'static>(part: &Part<'_>, target: impl Target) -> Result<()> {
    let (target, count) = (Incoming::new(target), part.count()?);
    let ours = Layout::contiguous(count, &Layout::of::<T>()?)?.signature();
    if target.label().signature.is_none_or(|theirs| theirs.fingerprint() != ours.fingerprint()) {
        return Err(error!(
            Mismatch,
            "the target does not have the scalars of {count} of {}",
            T::TYPE_MAP.name()
        ));
    }
    read_as(part, Want::Items(T::TYPE_MAP, count), target)
}

fn read_as(part: &Part<'_>, want: Want, mut target: Incoming<impl Target>) -> Result<()> {
    let config = &part.reader.file.config;
    let plan = Plan::new(part.types(), part.node, want, part.reader.file)?;
    let unpacker = target.converter(config, part.bound.offset - part.start.offset);
    unpack(part, &plan, unpacker).inspect_err(|_| target.reject())
}

fn unpack<T: Target>(part: &Part<'_>, plan: &Plan, unpacker: Unpacker<T>) -> Result<()> {
    let reader = &*part.reader;
    let [lengths, asked, answers] = Default::default();
    let mut feeder = Feeder { unpacker, waiting: Vec::new(), lengths, asked, answers, refusal: None };
    let fed = Run::new(reader, plan, &mut feeder).all(part).and_then(|()| feeder.flush());
    let unpacked = match (fed, feeder.refusal) {
        (_, Some(refusal)) => Err(refusal),
        (Err(error), None) => return Err(reader.place(error)),
        (Ok(()), None) => feeder.unpacker.finish(),
    };
    // The unpacker knows our field, but its offset is one in our bytes.
    unpacked.map_err(|error| {
        let found = Run::new(reader, plan, &mut Finder(error.offset(), feeder.answers)).all(part).err();
        error.with_offset(reader.origin(found.map_or(part.bound.offset, |found| found.offset())).1)
    })
}
