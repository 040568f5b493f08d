//! For transports that move large sub-buffers straight from and into their own memory.
//!
//! The message on the wire is the ordinary packed one, in native order. Each side cuts it into its
//! own direct sub-buffers and the gaps between them, so the two need not agree on those.

use crate::config::Config;
use crate::describe::{Dialect, TypeMap};
use crate::engine::budget::{Account, Budget};
use crate::engine::entries::Entries;
use crate::engine::message::{Message, MessageMut, Outline};
use crate::engine::output;
use crate::engine::pack::survey::{Direct, Survey};
use crate::engine::pack::{Staging, Subject};
use crate::engine::reshape::Reshape;
use crate::engine::resume::{Outcome, Resume};
use crate::engine::stash::Stash;
use crate::engine::whole::{self, in_order};
use crate::error::Result;
use crate::message::source::Target;
use crate::message::values::Again;
use crate::schema::definition::Definition;
use crate::verbs::assembler::Assembler;
use crate::verbs::pieces::unpacker::Unpacker;
use alloc::vec::Vec;
use core::ops::Range;

/// A message's size and direct sub-buffers.
#[derive(Debug)]
pub struct Split {
    /// The packed size.
    pub size: u64,
    /// In order of offset.
    pub direct: Vec<Direct>,
}

/// What [`reshape`] leaves for [`fill_gaps`].
#[derive(Debug)]
pub struct Pending(Stash, Budget);

/// The fingerprint of a type's definition.
pub fn definition(map: &'static TypeMap) -> u64 {
    Definition::fingerprint_of(Outline::Value(map))
}

/// Appends the whole packed message, of `size` bytes, to `bytes`.
#[inline]
pub fn append(message: &impl Message, config: &Config, size: u64, bytes: &mut Vec<u8>) -> Result<()> {
    in_order!(config, whole::append(message, config, size, bytes))
}

/// Appends the message if it has at most `most` bytes, with no pass to measure it first. If it has
/// more, its first `most` are appended.
#[inline]
pub fn append_small(message: &impl Message, config: &Config, most: u64, bytes: &mut Vec<u8>) -> Result<bool> {
    let resume = &mut Resume::default();
    Ok(matches!(
        in_order!(
            config,
            output::append(message, resume, config, Subject::Source, Staging::Inline, bytes, most)
        )?,
        Outcome::Done
    ))
}

/// Finds the sub-buffers of at least `threshold` bytes, and the entries of the shape.
pub fn survey(message: &impl Message, config: &Config, threshold: usize) -> Result<(Split, Vec<u8>)> {
    let mut survey =
        Survey { entries: Some(Vec::new()), direct: Some((threshold, Vec::new())), ..Survey::default() };
    let size = survey.run(message, config, Subject::Source)?;
    Ok((Split { size, direct: survey.direct.unwrap_or_default().1 }, survey.entries.unwrap_or_default()))
}

/// Gives a target the shape of a message that is on its way. The direct sub-buffers may be written
/// with any bytes, until the target is next used.
pub fn reshape(
    message: &mut impl MessageMut,
    config: &Config,
    entries: &[u8],
    size: u64,
    threshold: usize,
) -> Result<(Split, Pending)> {
    let mut budget = Budget::new(config);
    budget.count_input(size);
    let account = Account { budget: &mut budget, lookahead: None };
    let entries = Entries { bytes: entries, dialect: Dialect::Exact, size };
    let found = Reshape::new(entries, config, account).collecting(threshold).run(message)?;
    Ok((Split { size, direct: found.direct }, Pending(found.stash, budget)))
}

/// An unpacker for a message of `size` bytes that is on its way. It cannot be checkpointed.
pub fn unpacker<T: Target>(target: T, config: &Config, size: u64) -> Unpacker<T> {
    Unpacker::one_way(target, config, size)
}

/// The packed range before each direct sub-buffer, and the one after the last.
pub fn gaps(split: &Split) -> impl Iterator<Item = Range<u64>> {
    let starts = [0].into_iter().chain(split.direct.iter().map(|direct| direct.offset + direct.len as u64));
    starts
        .zip(split.direct.iter().map(|direct| direct.offset).chain([split.size]))
        .map(|(start, end)| start..end)
}

/// Packs the gaps, one after another, into all of `out`.
pub fn pack_gaps(message: &impl Message, config: &Config, split: &Split, mut out: &mut [u8]) -> Result<()> {
    let mut packer = config.packer(Again(message));
    for gap in gaps(split).filter(|gap| !gap.is_empty()) {
        packer.seek(gap.start)?;
        packer.pack(out.split_off_mut(..(gap.end - gap.start) as usize).unwrap_or_default())?;
    }
    Ok(())
}

/// Completes a target whose direct sub-buffers have arrived, with the bytes of its gaps.
pub fn fill_gaps(
    message: &mut impl MessageMut,
    config: &Config,
    split: &Split,
    Pending(stash, budget): Pending,
    mut bytes: &[u8],
) -> Result<()> {
    let mut assembler = Assembler::<Again<&mut _>>::of_shaped(Again(message), *config, stash, budget);
    split.direct.iter().for_each(|direct| assembler.skip(direct.offset..direct.offset + direct.len as u64));
    for gap in gaps(split) {
        assembler.put(gap.start, bytes.split_off(..(gap.end - gap.start) as usize).unwrap_or_default())?;
    }
    assembler.finish()
}
