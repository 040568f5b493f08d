//! Reads the counts and tags of a shape.

use crate::error::{Error, Result, error};
use crate::type_map::{Dialect, Field, Kind, Repr, Scalar, TypeMap, Variant};
use crate::walk::{Depth, MessageType};
use alloc::vec::Vec;
use core::ops::Range;

/// The counts and tags of a shape that are still to be read.
pub(crate) struct ShapeEntries<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) dialect: Dialect,
    /// The packed size that they must add up to.
    pub(crate) size: u64,
    /// All that has been [skipped](Self::skip), if this starts as `Some`.
    pub(crate) runs: Option<Vec<Run>>,
}

/// What a run of a message is made of.
#[derive(Clone, Copy)]
pub(crate) enum Unit {
    /// A count or a tag.
    Scalar(Scalar),
    /// A fixed-size value.
    Value(&'static TypeMap),
}

/// Units that follow one another in a message.
pub(crate) struct Run {
    pub(crate) unit: Unit,
    pub(crate) bytes: Range<u64>,
}

#[cold]
pub(super) fn damaged() -> Error {
    error!(Damaged, "the shape does not add up")
}

impl<'a> ShapeEntries<'a> {
    pub(crate) fn new(bytes: &'a [u8], dialect: Dialect, size: u64) -> Self {
        Self { bytes, dialect, size, runs: None }
    }

    /// The runs of a whole message, in order.
    pub(crate) fn runs(mut self, message_type: MessageType, depth: u32) -> Result<Vec<Run>> {
        self.runs = Some(Vec::new());
        self.skip_all(message_type, Depth::new(depth)).map(|()| self.runs.unwrap_or_default())
    }

    fn skip_all(&mut self, message_type: MessageType, depth: Depth) -> Result<()> {
        match message_type {
            MessageType::Value(map) => self.skip(0, map, depth)?,
            MessageType::Items(map, _) => {
                self.count().and_then(|count| self.skip_each(0, map, count, depth))?
            }
            MessageType::Flat(..) | MessageType::Refused => {
                return Err(error!(Layout, "a view has a layout already; use that"));
            }
        };
        Ok(())
    }

    fn pass(&mut self, at: u64, count: u64, unit: Unit) -> Result<u64> {
        let size = match unit {
            Unit::Scalar(scalar) => scalar.width() as u64,
            Unit::Value(map) => map.facts.least,
        };
        let end = self.advance(at, count, size)?;
        if let Some(runs) = &mut self.runs
            && end > at
        {
            runs.push(Run { unit, bytes: at..end });
        }
        Ok(end)
    }

    pub(super) fn tag(&mut self, len: usize) -> Result<&'a [u8]> {
        self.bytes.split_off(..len).ok_or_else(damaged)
    }

    pub(super) fn count(&mut self) -> Result<u64> {
        let last = self.bytes.iter().take(10).position(|&byte| byte < 0x80).ok_or_else(damaged)?;
        let digits = self.tag(last + 1)?.iter().rev();
        Ok(digits.fold(0, |count: u64, &digit| count.saturating_mul(128) | u64::from(digit & 0x7f)))
    }

    /// The position after `count` things of `size` bytes, which must be in the message.
    pub(super) fn advance(&self, at: u64, count: u64, size: u64) -> Result<u64> {
        let end = count.checked_mul(size).and_then(|bytes| at.checked_add(bytes));
        end.filter(|&end| end <= self.size).ok_or_else(damaged)
    }

    /// Reads the entries of a value of type `map` that starts at `at`, and tells where it ends.
    pub(super) fn skip(&mut self, at: u64, map: &'static TypeMap, depth: Depth) -> Result<u64> {
        match map.kind {
            Kind::Scalar(_) => self.pass(at, 1, Unit::Value(map)),
            _ if map.facts.fixed => self.pass(at, 1, Unit::Value(map)),
            Kind::Converted(wire) => self.skip(at, wire, depth),
            Kind::Boxed(content) => depth.deeper(|depth| self.skip(at, content.type_map(), depth))?,
            Kind::Array { element, len } => self.skip_each(at, element, len as u64, depth),
            Kind::Buffer { element, counted, .. } => {
                let element = element.type_map();
                let count = self.count()?;
                let first = self.pass(at, counted.into(), Unit::Scalar(Scalar::U64))?;
                let mut elements = |depth| self.skip_each(first, element, count, depth);
                if element.facts.fixed { elements(depth) } else { depth.deeper(elements)? }
            }
            Kind::Struct(fields) if map.repr == Repr::Dimensioned => self.skip_dimensioned(at, fields),
            Kind::Struct(fields) => self.skip_fields(at, fields, depth),
            Kind::Enum { tag, variants } => {
                let at = self.pass(at, 1, Unit::Scalar(tag))?;
                let is_lone = variants.iter().all(|variant| TypeMap::sent(variant.fields).next().is_none());
                if is_lone && self.dialect == Dialect::Exact {
                    return Ok(at);
                }
                let tag = self.tag(tag.width())?;
                let is_it = |variant: &Variant| variant.discriminant.to_be_bytes().ends_with(tag);
                self.skip_fields(
                    at,
                    variants.iter().find(|variant| is_it(variant)).ok_or_else(damaged)?.fields,
                    depth,
                )
            }
        }
    }

    fn skip_fields(&mut self, at: u64, fields: &'static [Field], depth: Depth) -> Result<u64> {
        TypeMap::sent(fields).try_fold(at, |at, (_, map)| self.skip(at, map, depth))
    }

    fn skip_each(&mut self, mut at: u64, element: &'static TypeMap, count: u64, depth: Depth) -> Result<u64> {
        if element.facts.fixed {
            return self.pass(at, count, Unit::Value(element));
        }
        for done in 0..count {
            let start = at;
            let entries = self.bytes.len();
            at = self.skip(at, element, depth)?;
            if self.bytes.len() == entries && self.runs.is_none() {
                // It has no entries, so all have its size.
                return self.advance(start, count - done, at - start);
            }
        }
        Ok(at)
    }

    fn skip_dimensioned(&mut self, mut at: u64, fields: &'static [Field]) -> Result<u64> {
        let mut number = |this: &mut Self| {
            at = this.pass(at, 1, Unit::Scalar(Scalar::U64))?;
            this.tag(8).map(|bytes| bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
        };
        let kinds: Vec<_> = TypeMap::sent(fields).map(|(_, map)| map.kind).collect();
        let [dimensions, Kind::Buffer { element, .. }] = kinds[..] else { return Err(damaged()) };
        let rank = if let Kind::Array { len, .. } = dimensions { len as u64 } else { number(self)? };
        let count =
            (0..rank).try_fold(1_u64, |count, _| number(self).map(|len| count.saturating_mul(len)))?;
        self.pass(at, count, Unit::Value(element.type_map()))
    }
}
