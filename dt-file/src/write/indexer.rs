//! Makes the index of a message from the very bytes that are written, as they pass. So the two cannot disagree,
//! and nothing is held for each element.

use super::output::{Output, WriteAt};
use crate::index::CHUNK;
use crate::index::marks::{Marker, reach};
use crate::number;
use crate::types::{Count, Element, Form, Types};
use crate::walk::{Guide, Level, Open, Place, Walker};
use dt_core::transport::Outlet;
use dt_core::{ByteOrder, Error, Result};
use std::collections::VecDeque;

/// What has come of a message, and has not been walked yet.
struct Passing<'a> {
    types: &'a Types,
    order: ByteOrder,
    /// The last piece, and its offset in the message.
    bytes: Vec<u8>,
    offset: u64,
    lengths: VecDeque<u64>,
}

fn unfit() -> Error {
    error!(Length, "the value does not fit its definition")
}

impl Passing<'_> {
    #[inline]
    fn bytes_at(&self, at: Place, width: usize) -> Option<&[u8]> {
        self.bytes.get(usize::try_from(at.offset.checked_sub(self.offset)?).ok()?..)?.get(..width)
    }

    #[inline]
    fn bits(&self, at: Place, width: usize) -> Result<u128> {
        self.bytes_at(at, width).map(|bytes| number::bits(bytes, self.order)).ok_or_else(unfit)
    }

    /// What follows the value at the start of `bytes`, if that is all in them, has no `len`, and is not deep.
    #[inline(always)]
    fn after<'b>(&self, node: usize, bytes: &'b [u8], levels: u32) -> Option<&'b [u8]> {
        match *self.types.form(node) {
            Form::Sequence(Count::Counted, Element::Fixed(size)) => {
                let (count, rest) = bytes.split_first_chunk::<8>()?;
                rest.get(usize::try_from((number::bits(count, self.order) as u64).checked_mul(size)?).ok()?..)
            }
            _ => self.after_holder(node, bytes, levels.checked_sub(1)?),
        }
    }

    fn after_holder<'b>(&self, node: usize, mut bytes: &'b [u8], levels: u32) -> Option<&'b [u8]> {
        let skip = |bytes: &'b [u8], len: u64| bytes.get(usize::try_from(len).ok()?..);
        match *self.types.form(node) {
            Form::Fixed(size) => skip(bytes, size),
            Form::Struct(ref fields) => {
                for &(gap, field) in &fields.varying {
                    bytes = self.after(field, skip(bytes, gap)?, levels)?;
                }
                skip(bytes, fields.tail)
            }
            Form::Enum(tag, ref cases) => {
                let case = *cases.get(&number::bits(bytes.split_off(..tag.width())?, self.order))?;
                self.after(self.types.cases(node)[case].node, bytes, levels)
            }
            Form::Sequence(Count::Counted, Element::Varying(element)) => {
                let count = number::bits(bytes.split_off(..8)?, self.order);
                (0..count).try_fold(bytes, |bytes, _| self.after(element, bytes, levels))
            }
            Form::Sequence(..) => None,
        }
    }
}

impl Guide for Passing<'_> {
    /// A value that ends in the chunk where it starts has no marks.
    #[inline]
    fn hurry(&self, node: usize, most: u64, at: Place) -> (u64, Place) {
        const LEVELS: u32 = 8;
        let here = at
            .offset
            .checked_sub(self.offset)
            .and_then(|start| self.bytes.get(start as usize..))
            .unwrap_or_default();
        let here = &here[..here.len().min((reach(at).offset - at.offset) as usize)];
        let (mut count, mut rest) = (0, here);
        while count < most
            && let Some(after) = self.after(node, rest, LEVELS)
        {
            (count, rest) = (count + 1, after);
        }
        (count, Place { offset: at.offset + (here.len() - rest.len()) as u64, ..at })
    }

    #[inline]
    fn is_ready(&self, node: usize, at: Place) -> bool {
        match self.types.form(node) {
            Form::Sequence(Count::Computed, _) => !self.lengths.is_empty(),
            Form::Sequence(Count::Counted, _) | Form::Enum(..) => self.bytes_at(at, 1).is_some(),
            _ => true,
        }
    }

    #[inline]
    fn number(&mut self, node: usize, at: Place, _: &[Level]) -> Result<u64> {
        match self.types.form(node) {
            Form::Sequence(Count::Computed, _) => self.lengths.pop_front().ok_or_else(unfit),
            Form::Enum(tag, cases) => {
                cases.get(&self.bits(at, tag.width())?).map(|&case| case as u64).ok_or_else(unfit)
            }
            _ => self.bits(at, 8).map(|count| count as u64),
        }
    }
}

/// What is written.
#[derive(Clone, Copy)]
pub(super) enum Stretch {
    /// A value of this type.
    Value(usize),
    /// The next elements of a list, up to this index.
    Elements(Open, u64),
    /// Elements of a fixed size, which have no marks.
    Fixed,
}

/// Writes a stretch of a message, with its lengths and its marks.
pub(super) struct Indexer<'a> {
    output: &'a mut Output,
    file: &'a mut dyn WriteAt,
    walker: Walker<'a, Marker<'a, Passing<'a>>>,
    /// The value that the walk has yet to begin.
    root: Option<usize>,
    left_open: usize,
    walked: Place,
    written: Place,
    /// The lengths that follow those written.
    lengths: Vec<u64>,
}

impl<'a> Indexer<'a> {
    pub(super) fn new(
        output: &'a mut Output,
        file: &'a mut dyn WriteAt,
        types: &'a Types,
        stretch: Stretch,
        at: Place,
    ) -> Self {
        let passing = Passing {
            types,
            order: output.order,
            bytes: Vec::new(),
            offset: at.offset,
            lengths: VecDeque::new(),
        };
        let mut walker = Walker::new(types, Marker::new(types, passing), Place::FAR, usize::MAX);
        let (root, left_open) = match stretch {
            Stretch::Value(node) => (Some(node), 0),
            Stretch::Elements(list, until) => {
                walker.reenter(list, until);
                (None, 1)
            }
            Stretch::Fixed => (None, 0),
        };
        Self { output, file, walker, root, left_open, walked: at, written: at, lengths: Vec::new() }
    }

    fn is_walked(&self) -> bool {
        self.root.is_none() && self.walker.is_done()
    }

    /// Walks as far as what has come allows.
    fn walk(&mut self) -> Result<()> {
        if let Some(node) = self.root.take_if(|node| self.walker.guide.is_ready(*node, self.walked)) {
            self.walked = self.walker.enter(node, self.walked)?;
        }
        self.walker.run(self.walked, self.left_open).map(|at| self.walked = at)
    }

    fn write_lengths(&mut self) -> Result<()> {
        self.output.lengths(self.file, self.written.lengths, &self.lengths)?;
        self.written.lengths += self.lengths.len() as u64;
        self.lengths.clear();
        Ok(())
    }

    /// Tells where the stretch has ended.
    pub(super) fn finish(mut self) -> Result<Place> {
        self.walk().and_then(|()| self.write_lengths())?;
        if !self.is_walked() || !self.walker.guide.inner.lengths.is_empty() {
            return Err(unfit());
        }
        self.output.receipt.marks.extend(self.walker.guide.marks);
        Ok(self.written)
    }
}

impl Outlet for Indexer<'_> {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        let offset = self.written.offset;
        self.output.payload(self.file, offset, bytes)?;
        self.written.offset += bytes.len() as u64;
        if !self.is_walked() {
            // A piece that lies inside a run of numbers has nothing for the walk.
            let skipped = self.walked.offset.saturating_sub(offset).min(bytes.len() as u64);
            let passing = &mut self.walker.guide.inner;
            passing.offset = offset + skipped;
            passing.bytes.clear();
            passing.bytes.extend_from_slice(&bytes[skipped as usize..]);
            self.walk()?;
        }
        if self.lengths.len() as u64 >= CHUNK / 8 { self.write_lengths() } else { Ok(()) }
    }

    fn note_length(&mut self, length: u64) {
        self.walker.guide.inner.lengths.push_back(length);
        self.lengths.push(length);
    }
}
