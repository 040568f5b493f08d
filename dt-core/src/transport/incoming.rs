//! A target that can be used more than once.
#![allow(unsafe_code)]

use super::label::Label;
use super::split::{gaps, pack_gaps, survey};
use crate::config::{ByteOrder, Config};
use crate::describe::{Dialect, Upkeep};
use crate::engine::budget::{Account, Budget, Extent};
use crate::engine::entries::ShapeEntries;
use crate::engine::message::{Message, MessageMut, Verdict};
use crate::engine::pack::survey::{Direct, Wanted};
use crate::engine::reshape::{Reshape, Reshaped};
use crate::engine::stash::Stash;
use crate::error::{Result, error};
use crate::layout::handle::Layout;
use crate::layout::scattered::scattered;
use crate::message::source::{Source, Target};
use crate::message::values::Again;
use crate::verbs::assembler::Assembler;
use crate::verbs::pieces::unpacker::Unpacker;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

/// Holds a target, and lends it to any number of calls.
pub struct Incoming<T: Target>(T::Message);

impl<T: Target> Incoming<T> {
    /// Takes the target.
    #[inline]
    pub fn new(target: T) -> Self {
        Self(target.into_message())
    }

    /// The target, for any verb to give a new message.
    #[inline]
    pub fn target(&mut self) -> impl Target {
        self.0.next_message();
        Again(&mut self.0)
    }

    /// What it holds now, to be packed.
    #[inline]
    pub fn source(&self) -> impl Source + Copy {
        Again(&self.0)
    }

    /// Says that the message was bad, though a verb has taken it. An [`append`](crate::append) then keeps none of it.
    pub fn reject(&mut self) {
        self.0.conclude(Verdict::Incomplete);
    }

    /// Its type.
    #[inline]
    pub fn label(&self) -> Label {
        Label::of(self.0.outline())
    }

    /// An unpacker for a new message of `size` bytes that is sure to come. It has no checkpoints.
    pub fn unpacker(&mut self, config: &Config, size: u64) -> Unpacker<impl Target + use<'_, T>> {
        self.one_way(config, Extent::Exactly(size))
    }

    /// The same for a message whose size is not known, since it is converted from `size` bytes of another type.
    pub fn converter(&mut self, config: &Config, size: u64) -> Unpacker<impl Target + use<'_, T>> {
        self.one_way(config, Extent::AtLeast(size))
    }

    fn one_way(&mut self, config: &Config, extent: Extent) -> Unpacker<impl Target + use<'_, T>> {
        self.0.next_message();
        // It may hold a proxy that is not `Send`, so the target's type must stay hidden.
        Unpacker::one_way(Again(&mut self.0), config, extent)
    }

    /// Takes a message that its sender has [split](super::Outgoing::split), with no copy of the segments.
    ///
    /// The target gets the `shape`, `receive` is given its memory for each of the `segments`, and the `rest` is
    /// unpacked around them. The sender must have this definition and this host's byte order.
    ///
    /// If the target has no such memory for a segment, as a `String` has not, `receive` is not called and the
    /// result is `false`. Use an [`unpacker`](Self::unpacker) then.
    pub fn fill(
        &mut self,
        config: &Config,
        shape: &[u8],
        segments: &[Range<u64>],
        rest: &[u8],
        receive: impl FnOnce(&mut [&mut [u8]]) -> Result<()>,
    ) -> Result<bool> {
        if self.0.refuses_shapes() {
            return Ok(false);
        }
        self.0.next_message();
        let lens = || segments.iter().map(|range| range.end.saturating_sub(range.start));
        let size = lens().fold(rest.len() as u64, u64::saturating_add);
        let gaps = gaps(segments.iter().cloned(), size)?;
        let threshold = lens().min().and_then(|len| len.try_into().ok()).unwrap_or(usize::MAX);
        let (found, budget) =
            self.reshape(config, shape, size, |reshape| reshape.collecting(Wanted::Dense(threshold)))?;
        let mut direct = found.direct.iter().peekable();
        let mut rooms = Vec::with_capacity(segments.len());
        for range in segments {
            while direct.next_if(|buffer| buffer.range().end < range.end).is_some() {}
            let Some(buffer) = direct.peek().filter(|buffer| buffer.offset <= range.start) else {
                return Ok(false);
            };
            // SAFETY: the range is inside a sub-buffer of dense elements, which take any bytes. Reshaping has
            // just borrowed each such buffer exclusively, and by its invariant has let no code reach it since.
            // The target is not used until `rooms` is gone.
            // No two ranges overlap, as `gaps` has checked.
            rooms.push(unsafe {
                let start = buffer.address.add((range.start - buffer.offset) as usize);
                core::slice::from_raw_parts_mut(start, (range.end - range.start) as usize)
            });
        }
        receive(&mut rooms)?;
        drop(rooms);
        self.fill_gaps(config, (found.stash, budget), segments.iter().cloned(), &gaps, rest).map(|()| true)
    }

    /// Lends the target as a layout like that of [`Scattered`](super::Scattered), and then checks and takes
    /// what `overwrite` has put there. The target keeps its counts and tags.
    ///
    /// During the call, any bytes may be written to the entries of the layout.
    pub fn overwrite<R>(
        &mut self,
        config: &Config,
        overwrite: impl FnOnce(&Layout) -> Result<R>,
    ) -> Result<R> {
        if self.0.has_staged_blocks() {
            return Err(error!(Pointer, "a map or a list of an Allocated cannot be overwritten in place"));
        }
        self.0.next_message();
        if self.0.outline().has(&[Upkeep::Shared, Upkeep::Filled]) {
            if self.0.combines() {
                return Err(error!(
                    Layout,
                    "a target that combines cannot be overwritten beside an Arc or a partly filled array"
                ));
            }
            // This parts it from its other owners and renews it, and keeps its content.
            let bytes = config.pack(self.source())?;
            config.by_value().unpack_into(Again(&mut self.0), &bytes)?;
        }
        let (size, shape, _) = survey(&self.0, config, Wanted::Dense(usize::MAX))?;
        let runs =
            ShapeEntries::new(&shape, Dialect::Exact, size).runs(self.0.outline(), config.max_depth)?;
        let locate = |this: &mut Self| {
            this.reshape(config, &shape, size, |reshape| reshape.unchanged().collecting(Wanted::Numbers))
        };
        let gaps = gaps(locate(self)?.0.direct.iter().map(Direct::range), size)?;
        let mut rest = Vec::new();
        pack_gaps(&self.0, config, &gaps, &mut rest)?;
        // Packing has run the user's code, which may have moved a buffer.
        let (found, budget) = locate(self)?;
        let result = overwrite(&scattered(&runs, &found.direct, &raw mut rest[..])?)?;
        self.fill_gaps(config, (found.stash, budget), found.direct.iter().map(Direct::range), &gaps, &rest)?;
        if survey(&self.0, config, Wanted::Dense(usize::MAX))?.1 != shape {
            return Err(error!(Length, "the message fills an array to another length than the receiver's"));
        }
        Ok(result)
    }

    fn reshape(
        &mut self,
        config: &Config,
        shape: &[u8],
        size: u64,
        how: impl FnOnce(Reshape<'_>) -> Reshape<'_>,
    ) -> Result<(Reshaped, Budget)> {
        let mut budget = Budget::new(config);
        budget.count_input(size);
        let account = Account { budget: &mut budget, lookahead: None };
        let found = how(Reshape::new(ShapeEntries::new(shape, Dialect::Exact, size), config, account))
            .run(&mut self.0)?;
        Ok((found, budget))
    }

    /// Completes a reshaped target, of which the ranges `filled` have arrived, with the bytes of its `gaps`.
    fn fill_gaps(
        &mut self,
        config: &Config,
        (stash, budget): (Stash, Budget),
        filled: impl Iterator<Item = Range<u64>>,
        gaps: &[Range<u64>],
        mut bytes: &[u8],
    ) -> Result<()> {
        let config = config.byte_order(ByteOrder::NATIVE);
        let mut assembler = Assembler::<Again<&mut _>>::of_shaped(Again(&mut self.0), config, stash, budget);
        filled.for_each(|range| assembler.skip(range));
        for gap in gaps {
            assembler
                .put(gap.start, bytes.split_off(..(gap.end - gap.start) as usize).unwrap_or_default())?;
        }
        assembler.finish()
    }
}

impl<T: Target> fmt::Debug for Incoming<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Incoming").field(&self.label()).finish()
    }
}
