//! For transports that move large sub-buffers straight from and into their own memory.
//!
//! The message on the wire is the ordinary packed one, in native order. Each side cuts it into its
//! own direct sub-buffers and the gaps between them, so the two need not agree on those.

use crate::config::{ByteOrder, Config};
use crate::describe::{Dialect, TypeMap, Upkeep};
use crate::engine::budget::{Account, Budget};
use crate::engine::entries::Entries;
use crate::engine::message::{Message, MessageMut, Outline};
use crate::engine::output;
use crate::engine::pack::survey::{Direct, Survey, Wanted};
use crate::engine::pack::{Staging, Subject};
use crate::engine::reshape::Reshape;
use crate::engine::resume::{Outcome, Resume};
use crate::engine::stash::Stash;
use crate::engine::whole::{self, in_order};
use crate::error::{Error, Result, error};
use crate::layout::handle::Layout;
use crate::layout::scattered::scattered;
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
    survey_for(message, config, Wanted::Dense(threshold))
}

fn survey_for(message: &impl Message, config: &Config, wanted: Wanted) -> Result<(Split, Vec<u8>)> {
    let mut survey =
        Survey { entries: Some(Vec::new()), direct: Some((wanted, Vec::new())), ..Survey::default() };
    let size = survey.run(message, config, Subject::Source)?;
    let direct = survey.direct.map_or_else(Vec::new, |(_, direct)| direct);
    Ok((Split { size, direct }, survey.entries.unwrap_or_default()))
}

/// Whether a target can take the shape of any message. A partly filled array cannot.
pub fn takes_shapes(outline: Outline) -> bool {
    !outline.has(&[Upkeep::Filled])
}

fn packed_gaps(message: &impl Message, config: &Config, split: &Split) -> Result<Vec<u8>> {
    let mut bytes = alloc::vec![0; gaps(split).map(|gap| (gap.end - gap.start) as usize).sum()];
    pack_gaps(message, config, split, &mut bytes).map(|()| bytes)
}

/// The layout of a message by absolute addresses, and the packed bytes that it has besides the sub-buffers.
pub fn expose(message: &impl Message, config: &Config) -> Result<(Layout, Vec<u8>)> {
    let config = &config.byte_order(ByteOrder::NATIVE);
    let (split, entries) = survey_for(message, config, Wanted::Numbers)?;
    let runs =
        Entries::new(&entries, Dialect::Exact, split.size).runs(message.outline(), config.max_depth)?;
    let mut gaps = packed_gaps(message, config, &split)?;
    let layout =
        scattered(&runs, &split.direct, core::ptr::slice_from_raw_parts_mut(gaps.as_mut_ptr(), gaps.len()))?;
    Ok((layout, gaps))
}

/// Lets `overwrite` put any bytes in the entries of that layout, and then checks and takes them.
pub fn expose_mut<R>(
    message: &mut impl MessageMut,
    config: &Config,
    overwrite: impl FnOnce(&Layout) -> Result<R>,
) -> Result<R> {
    let config = &config.byte_order(ByteOrder::NATIVE);
    if message.outline().has(&[Upkeep::Shared]) {
        // This parts it from its other owners, and keeps its content.
        let bytes = config.pack(Again(&*message))?;
        config.unpack_into(Again(&mut *message), &bytes)?;
    }
    let (Split { size, .. }, entries) = survey_for(message, config, Wanted::Dense(usize::MAX))?;
    let runs = Entries::new(&entries, Dialect::Exact, size).runs(message.outline(), config.max_depth)?;
    let locate = |message: &mut _| {
        let mut budget = Budget::new(config);
        budget.count_input(size);
        let account = Account { budget: &mut budget, lookahead: None };
        let reshape = Reshape::new(Entries::new(&entries, Dialect::Exact, size), config, account);
        let found = reshape.unchanged().collecting(Wanted::Numbers).run(message)?;
        Ok::<_, Error>((Split { size, direct: found.direct }, Pending(found.stash, budget)))
    };
    let (split, _) = locate(&mut *message)?;
    let mut gaps = packed_gaps(message, config, &split)?;
    // Packing has run the user's code, which may have moved a buffer.
    let (split, pending) = locate(&mut *message)?;
    let result = overwrite(&scattered(&runs, &split.direct, &raw mut gaps[..])?)?;
    fill_gaps(message, config, &split, pending, &gaps)?;
    if survey_for(message, config, Wanted::Dense(usize::MAX))?.1 != entries {
        return Err(error!(Length, "the message fills an array to another length than the receiver's"));
    }
    Ok(result)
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
    let entries = Entries::new(entries, Dialect::Exact, size);
    let found = Reshape::new(entries, config, account).collecting(Wanted::Dense(threshold)).run(message)?;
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
