//! Ranges of a sequence, and blocks of an array with dimensions, as parts of their own.

use super::gathered::{Axis, Gathered};
use super::part::Part;
use super::reader::{Reader, false_index};
use crate::types::Types;
use crate::walk::Place;
use dt_core::Result;
use dt_core::definition::{Dimensioned, Length, Matrix, Node};
use std::ops::Range;
use std::rc::Rc;

/// What is wanted along one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Select {
    /// One index. The axis is gone.
    One(u64),
    /// From the first, to the second or the end.
    Range(u64, Option<u64>),
}

impl Select {
    const ALL: Self = Self::Range(0, None);

    fn within(self, len: u64) -> Result<Range<u64>> {
        match self {
            Self::One(index) if index < len => Ok(index..index + 1),
            Self::One(index) => Err(error!(Position, "there is no index {index}, since the length is {len}")),
            Self::Range(start, end) => match end.unwrap_or(len) {
                end if start <= end && end <= len => Ok(start..end),
                end if start.max(end) > len => {
                    Err(error!(Position, "the range {start}..{end} is not within the length {len}"))
                }
                end => Err(error!(Position, "the range {start}..{end} ends before it starts")),
            },
        }
    }
}

impl<'f> Part<'f> {
    /// The dimensions of an `ndarray` array or a `DMatrix`. Its elements are its second [child](Self::child).
    pub fn shape(&self) -> Result<Option<Vec<u64>>> {
        if self.types().dimensioned(self.node).is_none() {
            return Ok(None);
        }
        self.placed(|| Ok(Some(self.reader.shape(&self.enter()?)?.0)))
    }

    /// Some elements of an array or a sub-buffer, as a `Vec`.
    pub fn range(&self, range: Range<u64>) -> Result<Self> {
        self.select(Select::Range(range.start, Some(range.end)))
    }

    /// A block of an array with dimensions or of a matrix, as such an array. It has all of any axes after those of `ranges`.
    pub fn block(&self, ranges: &[Range<u64>]) -> Result<Self> {
        self.cut(&ranges.iter().map(|range| Select::Range(range.start, Some(range.end))).collect::<Vec<_>>())
    }

    pub(super) fn select(&self, select: Select) -> Result<Self> {
        let Some(element) = self.types().element(self.node) else {
            return Err(self.fault(error!(Mismatch, "{} has no elements", self.types().spell(self.node))));
        };
        let range = select.within(self.count()?).map_err(|error| self.fault(error))?;
        if let Select::One(index) = select {
            return self.child(index);
        }
        let (first, end) = self.placed(|| {
            let entered = self.enter()?;
            let first = self.reader.child(&entered, range.start)?.1;
            let end = self.reader.child(&entered, range.end)?.1;
            if first.is_within(end) { Ok((first, end)) } else { Err(false_index(first)) }
        })?;
        let mut types = self.types().clone();
        let node = types.add(Node::Buffer(Length::Counted, element));
        let head = self.reader.file.config.pack(&(range.end - range.start))?;
        let row = end.offset - first.offset;
        let gathered = Gathered::new(self.reader.clone(), head, first, row);
        self.of_gathered(
            types,
            node,
            gathered,
            Place { offset: 8 + row, lengths: end.lengths - first.lengths },
        )
    }

    pub(super) fn of_gathered(
        &self,
        types: Types,
        node: usize,
        gathered: Gathered<'f>,
        bound: Place,
    ) -> Result<Self> {
        let deeper = self.placed(|| self.inner(self.node, self.start, self.bound))?;
        Ok(Self {
            reader: Rc::new(Reader::gathered(types, gathered)),
            node,
            start: Place::default(),
            bound,
            ..deeper
        })
    }

    /// Its kind of array, its dimensions, and the place of its first element.
    fn grid(&self) -> Result<(Dimensioned, Vec<u64>, Place)> {
        let types = self.types();
        if let Some(Matrix { rows, columns, element, .. }) = types.matrix(self.node)
            && types.packed_size(element).is_some()
        {
            let array = Dimensioned { rank: Some(2), element, is_by_columns: true };
            return Ok((array, vec![rows, columns], self.placed(|| self.enter())?.first));
        }
        let (Some(array), Some(shape)) = (types.dimensioned(self.node), self.shape()?) else {
            return Err(self.fault(error!(Mismatch, "{} has no dimensions", types.spell(self.node))));
        };
        let data = self.child(1)?;
        Ok((array, shape, self.placed(|| data.enter())?.first))
    }

    pub(super) fn cut(&self, selects: &[Select]) -> Result<Self> {
        if let (Some(_), &[row, column @ Select::One(_)]) = (self.types().matrix(self.node), selects) {
            return self.select(column)?.select(row);
        }
        let (array, shape, mut first) = self.grid()?;
        if selects.len() > shape.len() {
            return Err(self.fault(error!(
                Position,
                "it has {} dimensions, not {}",
                shape.len(),
                selects.len()
            )));
        }
        let each = self.types().packed_size(array.element).unwrap_or(0);
        let mut order: Vec<_> = (0..shape.len()).collect();
        if !array.is_by_columns {
            order.reverse();
        }
        let select = |axis: usize| selects.get(axis).copied().unwrap_or(Select::ALL);
        let ranges: Result<Vec<_>> = (0..shape.len()).map(|axis| select(axis).within(shape[axis])).collect();
        let ranges = ranges.map_err(|error| self.fault(error))?;
        let len = |axis: usize| ranges[axis].end - ranges[axis].start;
        let count = order.iter().fold(1_u64, |count, &axis| count.saturating_mul(len(axis)));

        let mut row = each;
        let mut stride = each;
        let mut axes = Vec::new();
        for &axis in order.iter().filter(|_| count > 0) {
            first.offset += ranges[axis].start * stride;
            if row == stride {
                row *= len(axis);
            } else if len(axis) > 1 {
                axes.push(Axis { len: len(axis), stride });
            }
            stride *= shape[axis];
        }
        let kept: Vec<_> =
            (0..shape.len()).filter(|&axis| matches!(select(axis), Select::Range(..))).map(len).collect();
        if kept.is_empty() {
            return self.placed(|| self.inner(array.element, first, self.bound));
        }
        let mut types = self.types().clone();
        let node = types.add_block(array, kept.len());
        let head = self.reader.file.config.pack(dt_core::items(&kept))?;
        let bound = Place { offset: head.len() as u64 + count * each, lengths: 1 };
        self.of_gathered(
            types,
            node,
            Gathered { axes, length: Some(count), ..Gathered::new(self.reader.clone(), head, first, row) },
            bound,
        )
    }
}
