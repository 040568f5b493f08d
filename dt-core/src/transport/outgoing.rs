//! A source that can be used more than once.

use super::label::Label;
use crate::codec::stream::stream;
use crate::codec::{
    Lending, Outlet, Run, Scan, Segment, ShapeEntries, Subject, Totals, append, append_at_once,
    around_numbers, measure_lent, scan,
};
use crate::config::{ByteOrder, Config};
use crate::error::Result;
use crate::layout::Layout;
use crate::layout::scattered::scattered;
use crate::schema::{Definition, Known};
use crate::type_map::{Dialect, Notes};
use crate::walk::{Again, Message, Source};
use alloc::vec::Vec;
use core::fmt;

/// Holds a source, and lends it to any number of calls.
pub struct Outgoing<S: Source>(S::Message);

impl<S: Source> Outgoing<S> {
    /// Takes the source.
    #[inline]
    pub fn new(source: S) -> Self {
        Self(source.into_message())
    }

    /// The source, for any call.
    #[inline]
    pub fn source(&self) -> impl Source + Copy {
        Again(&self.0)
    }

    /// Its type.
    #[inline]
    pub fn label(&self) -> Label {
        Label::of(self.0.message_type())
    }

    /// Its definition, as a frame has it.
    pub fn definition(&self) -> Definition {
        Definition::of_message_type(self.0.message_type())
    }

    /// The same with its [notes](Definition::notes). That of a view has its scalars, as arrays and tuples.
    pub fn full_definition(&self) -> Definition {
        if self.0.message_type().map().is_some() {
            Definition::noted(self.0.message_type(), Notes::All)
        } else {
            Definition::of_parts(&self.0)
        }
    }

    /// Gives all of the message to `outlet`, in one pass and through a small buffer.
    ///
    /// It is an error if it does not have `size` bytes, as [`packed_size`](crate::packed_size) has told, or if its
    /// elements with no bytes are more than [`byteless_limit`](super::byteless_limit) lets a reader take.
    pub fn stream(&self, config: &Config, size: u64, outlet: &mut dyn Outlet) -> Result<Totals> {
        stream(&self.0, config, Subject::Source, Some(size), outlet)
    }

    /// Whether packing may refuse a value that measuring has passed, as `wire` and `with` may.
    pub fn may_refuse(&self) -> bool {
        self.0.message_type().map().is_none_or(|map| Known::of(map).is_converted)
    }

    /// Appends the message in one pass, and tells whether it could within `most` bytes. If not, what it has appended is
    /// of no use.
    #[inline]
    pub fn append(&self, config: &Config, most: u64, bytes: &mut Vec<u8>) -> Result<bool> {
        Ok(self.split(config, usize::MAX, most, bytes)?.is_some())
    }

    /// The same, but in native order it leaves out the sub-buffers of numbers that have at least `threshold` bytes, and
    /// gives those. [`Incoming::read`](super::Incoming::read) can take them with no copy.
    #[inline]
    pub fn split(
        &self,
        config: &Config,
        threshold: usize,
        most: u64,
        bytes: &mut Vec<u8>,
    ) -> Result<Option<Vec<Segment<'_>>>> {
        let most_at_once = most.min(threshold.saturating_sub(1) as u64);
        if append_at_once::<_, true>(&self.0, config.swaps(), bytes, most_at_once) {
            return Ok(Some(Vec::new()));
        }
        append(&self.0, config, threshold, most, bytes)
    }

    /// The size of the message, and how many of those bytes [`split`](Self::split) would leave out.
    pub fn measure(&self, config: &Config, threshold: usize) -> Result<(u64, u64)> {
        measure_lent(&self.0, config, if config.swaps() { Lending::NONE } else { Lending::dense(threshold) })
    }

    /// Describes the whole message in native order, scalar by scalar, with its sub-buffers of numbers in place.
    pub fn scatter(self, config: &Config) -> Result<Scattered<S>> {
        let config = &config.byte_order(ByteOrder::NATIVE);
        let (size, shape) = shape_of(&self.0, config)?;
        let runs = runs_of(&self.0, config, size, &shape)?;
        let mut direct = Vec::new();
        let mut rest = around_numbers(&self.0, config, &mut |buffer| {
            direct.push(buffer);
            true
        })?;
        let layout =
            scattered(&runs, &direct, core::ptr::slice_from_raw_parts_mut(rest.as_mut_ptr(), rest.len()))?;
        Ok(Scattered { layout, _rest: rest, _source: self })
    }
}

/// The size of a message, and the entries of its shape.
pub(super) fn shape_of(message: &impl Message, config: &Config) -> Result<(u64, Vec<u8>)> {
    let (size, scan) =
        scan(message, config, Subject::Source, Scan { entries: Some(Vec::new()), ..Scan::default() })?;
    Ok((size, scan.entries.unwrap_or_default()))
}

pub(super) fn runs_of(message: &impl Message, config: &Config, size: u64, shape: &[u8]) -> Result<Vec<Run>> {
    ShapeEntries::new(shape, Dialect::Exact, size).runs(message.message_type(), config.max_depth)
}

/// A source and a packed copy of all but its sub-buffers of numbers, from [`Outgoing::scatter`].
pub struct Scattered<S: Source> {
    layout: Layout,
    _rest: Vec<u8>,
    _source: Outgoing<S>,
}

impl<S: Source> Scattered<S> {
    /// The message, whose displacements are addresses. They can be read for as long as `self` lives.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }
}

impl<S: Source> fmt::Debug for Outgoing<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Outgoing").field(&self.label()).finish()
    }
}

impl<S: Source> fmt::Debug for Scattered<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scattered").field(&self.layout).finish()
    }
}
