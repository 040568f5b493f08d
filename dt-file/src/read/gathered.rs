//! A message that no file holds as such: a count or a shape, and then rows of another message.

use super::reader::Reader;
use super::stored::Held;
use crate::walk::{Place, overrun};
use dt_core::Result;
use std::rc::Rc;

/// So many rows, so many bytes apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub(crate) len: u64,
    pub(crate) stride: u64,
}

pub(crate) struct Gathered<'f> {
    pub(crate) whole: Rc<Reader<'f>>,
    pub(crate) head: Rc<Vec<u8>>,
    /// Where the first row is in the whole.
    pub(crate) first: Place,
    /// The size of each row.
    pub(crate) row: u64,
    /// The fastest first.
    pub(crate) axes: Vec<Axis>,
    /// That of the data, if the head is a shape.
    pub(crate) length: Option<u64>,
    /// What stands in place of the rows, if those are of any sizes.
    pub(crate) copies: Option<Pieces>,
}

/// Copies of parts of the whole, one after the other.
pub(crate) struct Pieces {
    pub(crate) bytes: Rc<Vec<u8>>,
    /// Of their sub-buffers with no count.
    pub(crate) lengths: Vec<u64>,
    /// Where each starts here, and in the whole.
    pub(crate) origins: Vec<(u64, u64)>,
}

impl<'f> Gathered<'f> {
    /// One row.
    pub(crate) fn new(whole: Rc<Reader<'f>>, head: Vec<u8>, first: Place, row: u64) -> Self {
        Self { whole, head: Rc::new(head), first, row, axes: Vec::new(), length: None, copies: None }
    }

    /// The offset in the whole, and how many bytes of that row are left.
    pub(crate) fn source(&self, offset: u64) -> (u64, u64) {
        let offset = offset.saturating_sub(self.head.len() as u64);
        if let Some(Pieces { origins, .. }) = &self.copies {
            let piece = origins[..origins.partition_point(|&(start, _)| start <= offset)].last();
            return (piece.map_or(self.first.offset, |&(start, origin)| origin + (offset - start)), 0);
        }
        if self.axes.is_empty() || self.row == 0 {
            return (self.first.offset + offset, self.row.saturating_sub(offset));
        }
        let mut row = offset / self.row;
        let within = offset % self.row;
        let mut source = self.first.offset + within;
        for axis in &self.axes {
            source += row % axis.len * axis.stride;
            row /= axis.len;
        }
        (source, self.row - within)
    }

    pub(crate) fn from(&self, offset: u64) -> Result<Held> {
        if offset < self.head.len() as u64 {
            return Ok(Held(self.head.clone(), offset as usize..self.head.len()));
        }
        if let Some(Pieces { bytes, .. }) = &self.copies {
            let rest = offset as usize - self.head.len()..bytes.len();
            return if rest.is_empty() { Err(overrun(self.first)) } else { Ok(Held(bytes.clone(), rest)) };
        }
        let (source, left) = self.source(offset);
        Ok(self.whole.from(source)?.up_to(left.max(1)))
    }

    pub(crate) fn length(&self, number: u64) -> Result<u64> {
        match (self.length, &self.copies) {
            (Some(length), _) => Ok(length),
            (None, Some(pieces)) => {
                pieces.lengths.get(number as usize).copied().ok_or_else(|| overrun(self.first))
            }
            (None, None) => self.whole.length(self.first.lengths + number),
        }
    }
}
