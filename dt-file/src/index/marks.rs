//! Marks: places inside large values, so that a reader need not walk to them.

use super::{CHUNK, PAGE};
use crate::types::{Count, Form, Types};
use crate::walk::{Guide, Level, Open, Place};
use dt_core::{Datatype, Result};

/// How many lengths there are to a page of the body.
const LENGTHS: u64 = PAGE / 8;

/// Which value a mark is in, and where. Marks are sorted by it.
#[derive(Clone, Copy, Datatype, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    /// The [progress](Place::progress) at the value's start.
    pub(crate) start: u64,
    pub(crate) node: u64,
    /// How many of its children that vary have ended, or [`NUMBER`](Self::NUMBER).
    pub(crate) done: u64,
}

impl Key {
    /// Stands for a copy of the value's count or variant, which is used when their chunk is damaged.
    pub(crate) const NUMBER: u64 = u64::MAX;

    pub(crate) fn new(node: usize, start: Place, done: u64) -> Self {
        Self { start: start.progress(), node: node as u64, done }
    }
}

#[derive(Clone, Copy, Datatype, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Mark {
    pub(crate) key: Key,
    /// Or the number.
    pub(crate) offset: u64,
    pub(crate) lengths: u64,
}

impl Mark {
    pub(crate) const SIZE: u64 = 40;

    pub(crate) fn place(self) -> Place {
        Place { offset: self.offset, lengths: self.lengths }
    }
}

/// The last place that a value from `start` can reach, and still be too small to have marks.
pub(crate) fn reach(start: Place) -> Place {
    Place { offset: start.offset | (CHUNK - 1), lengths: start.lengths | (LENGTHS - 1) }
}

/// A guide that notes the marks of what it walks.
pub(crate) struct Marker<'a, G> {
    types: &'a Types,
    pub(crate) inner: G,
    /// In no order, and some twice.
    pub(crate) marks: Vec<Mark>,
}

impl<'a, G> Marker<'a, G> {
    pub(crate) fn new(types: &'a Types, inner: G) -> Self {
        Self { types, inner, marks: Vec::new() }
    }

    /// That of [`Guide::passed`].
    #[inline]
    pub(crate) fn pass(&mut self, holder: &Open, from: Place, to: Place) {
        if !to.is_within(reach(from)) {
            self.mark(holder, holder.done, from);
            self.mark(holder, holder.done + 1, to);
        }
    }

    /// That of [`Guide::closed`].
    #[inline]
    pub(crate) fn close(&mut self, value: &Open, from: Place, to: Place) {
        if to.is_within(reach(value.start)) {
            return;
        }
        if !to.is_within(reach(from)) {
            self.mark(value, value.done, from);
        }
        if let Form::Sequence(Count::Counted, _) | Form::Enum(..) = self.types.form(value.node) {
            self.marks.push(Mark {
                key: Key::new(value.node, value.start, Key::NUMBER),
                offset: value.number,
                lengths: 0,
            });
        }
    }

    fn mark(&mut self, value: &Open, done: u64, at: Place) {
        if done > 0 && !matches!(self.types.form(value.node), Form::Enum(..)) {
            self.marks.push(Mark {
                key: Key::new(value.node, value.start, done),
                offset: at.offset,
                lengths: at.lengths,
            });
        }
    }
}

impl<G: Guide> Guide for Marker<'_, G> {
    #[inline]
    fn number(&mut self, node: usize, at: Place, open: &[Level]) -> Result<u64> {
        self.inner.number(node, at, open)
    }

    #[inline]
    fn hurry(&self, node: usize, most: u64, at: Place) -> (u64, Place) {
        self.inner.hurry(node, most, at)
    }

    #[inline]
    fn is_ready(&self, node: usize, at: Place) -> bool {
        self.inner.is_ready(node, at)
    }

    #[inline]
    fn passed(&mut self, holder: &Open, from: Place, to: Place) {
        self.pass(holder, from, to);
    }

    #[inline]
    fn closed(&mut self, value: &Open, from: Place, to: Place) {
        self.close(value, from, to);
    }
}

/// Puts marks as the index has them.
pub(crate) fn sorted(mut marks: Vec<Mark>) -> Vec<Mark> {
    marks.sort_unstable();
    marks.dedup();
    marks
}
