//! A source that can be used more than once.

use super::label::Label;
use super::split::{Segment, Split, gaps, pack_gaps, survey};
use crate::config::Config;
use crate::describe::Dialect;
use crate::engine::entries::ShapeEntries;
use crate::engine::message::Message;
use crate::engine::output;
use crate::engine::pack::Subject;
use crate::engine::pack::streamed::{Outlet, Totals, stream};
use crate::engine::pack::survey::{Direct, Wanted};
use crate::engine::resume::Outcome;
use crate::engine::whole::in_order;
use crate::error::Result;
use crate::layout::handle::Layout;
use crate::layout::scattered::scattered;
use crate::message::source::Source;
use crate::message::values::Again;
use crate::schema::definition::{Definition, Notes};
use crate::schema::known::Known;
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

    /// The source, for any verb.
    #[inline]
    pub fn source(&self) -> impl Source + Copy {
        Again(&self.0)
    }

    /// Its type.
    #[inline]
    pub fn label(&self) -> Label {
        Label::of(self.0.outline())
    }

    /// Its definition, as a frame has it.
    pub fn definition(&self) -> Definition {
        Definition::of_outline(self.0.outline())
    }

    /// The same with its [notes](Definition::notes). That of a view has its scalars, as arrays and tuples.
    pub fn full_definition(&self) -> Definition {
        if self.0.outline().map().is_some() {
            Definition::noted(self.0.outline(), Notes::All)
        } else {
            Definition::of_makeup(&self.0.makeup())
        }
    }

    /// Gives all of the message to `outlet`, in one pass and through a small buffer.
    ///
    /// It is an error if it does not have `size` bytes, as [`packed_size`](crate::packed_size) has told, or if its
    /// elements with no bytes are more than [`byteless_limit`](super::byteless_limit) lets a reader take.
    pub fn stream(&self, config: &Config, size: u64, outlet: &mut dyn Outlet) -> Result<Totals> {
        in_order!(config, stream(&self.0, config, Subject::Source, Some(size), outlet))
    }

    /// Whether packing may refuse a value that measuring has passed, as `wire` and `with` may.
    pub fn may_refuse(&self) -> bool {
        self.0.outline().map().is_none_or(|map| Known::of(map).is_converted)
    }

    /// Appends up to `most` bytes of the message, with no pass to measure it, and tells whether that was all.
    #[inline]
    pub fn append(&self, config: &Config, most: u64, bytes: &mut Vec<u8>) -> Result<bool> {
        Ok(in_order!(config, output::append_start<_>(&self.0, config, bytes, most))? == Outcome::Done)
    }

    /// Measures the message, and finds its sub-buffers of numbers that have at least `threshold` bytes.
    pub fn split(&self, config: &Config, threshold: usize) -> Result<Split<'_>> {
        Split::of(&self.0, config, threshold)
    }

    /// Appends all of the message that is not in the segments of `split`, in native order.
    pub fn append_rest(&self, config: &Config, split: &Split<'_>, bytes: &mut Vec<u8>) -> Result<()> {
        pack_gaps(&self.0, config, &gaps(split.segments.iter().map(Segment::range), split.size)?, bytes)
    }

    /// Describes the whole message in native order, scalar by scalar, with its sub-buffers of numbers in place.
    pub fn scatter(self, config: &Config) -> Result<Scattered<S>> {
        let (size, entries, direct) = survey(&self.0, config, Wanted::Numbers)?;
        let runs =
            ShapeEntries::new(&entries, Dialect::Exact, size).runs(self.0.outline(), config.max_depth)?;
        let mut rest = Vec::new();
        pack_gaps(&self.0, config, &gaps(direct.iter().map(Direct::range), size)?, &mut rest)?;
        let layout =
            scattered(&runs, &direct, core::ptr::slice_from_raw_parts_mut(rest.as_mut_ptr(), rest.len()))?;
        Ok(Scattered { layout, _rest: rest, _source: self })
    }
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
