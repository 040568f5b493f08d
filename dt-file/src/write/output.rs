//! Puts the parts of a file at their offsets, and keeps what its index needs.

use crate::index::marks::{Mark, sorted};
use crate::index::notes::Notes;
use crate::index::sums::Sums;
use crate::index::{CHUNK, Head, PAGE, VERSION};
use dt_core::transport::FrameHead;
use dt_core::{ByteOrder, Datatype, Result};
use std::io::{self, Seek, SeekFrom, Write};

/// Where the bytes of a file go.
pub trait WriteAt {
    /// Writes all of them, at this offset in the file.
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()>;
}

/// A stream that seeks only when it must.
pub(super) struct Positioned<W> {
    stream: W,
    position: u64,
}

impl<W> Positioned<W> {
    pub(super) fn new(stream: W) -> Self {
        Self { stream, position: 0 }
    }
}

impl<W: Write + Seek> WriteAt for Positioned<W> {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if offset != self.position {
            self.stream.seek(SeekFrom::Start(offset))?;
        }
        self.position = offset + bytes.len() as u64;
        self.stream.write_all(bytes)
    }
}

/// What one process has written of a file, for the process that finishes it.
#[derive(Clone, Datatype, Debug, Default)]
pub struct Receipt {
    payload: Sums<CHUNK>,
    body: Sums<PAGE>,
    pub(super) marks: Vec<Mark>,
    /// What its elements with no bytes count for.
    pub(super) byteless: u64,
}

#[derive(Debug)]
pub(super) struct Output {
    /// All of the frame before its payload.
    head: Vec<u8>,
    size: u64,
    pub(super) order: ByteOrder,
    pub(super) receipt: Receipt,
}

impl Output {
    pub(super) fn new(head: &FrameHead) -> Result<Self> {
        Ok(Self { head: head.to_bytes()?, size: head.size, order: head.order, receipt: Receipt::default() })
    }

    pub(super) fn head(&self, file: &mut dyn WriteAt) -> Result<()> {
        Ok(file.write_at(0, &self.head)?)
    }

    /// Writes bytes at this offset in the payload.
    pub(super) fn payload(&mut self, file: &mut dyn WriteAt, offset: u64, bytes: &[u8]) -> Result<()> {
        self.receipt.payload.add(offset, bytes);
        Ok(file.write_at(self.head.len() as u64 + offset, bytes)?)
    }

    fn payload_end(&self) -> u64 {
        self.head.len() as u64 + self.size
    }

    fn body_at(&self) -> u64 {
        self.payload_end() + 4 + Head::SIZE
    }

    /// Writes lengths that follow `first` others.
    pub(super) fn lengths(&mut self, file: &mut dyn WriteAt, first: u64, lengths: &[u64]) -> Result<()> {
        if !lengths.is_empty() {
            let bytes = dt_core::pack(dt_core::items(lengths))?;
            self.receipt.body.add(8 * first, &bytes);
            file.write_at(self.body_at() + 8 * first, &bytes)?;
        }
        Ok(())
    }

    pub(super) fn merge(&mut self, other: Receipt) {
        self.receipt.payload.append(other.payload);
        self.receipt.body.append(other.body);
        self.receipt.marks.extend(other.marks);
        self.receipt.byteless = self.receipt.byteless.saturating_add(other.byteless);
    }

    /// Writes all that follows the payload but for the `lengths`.
    pub(super) fn finish(self, file: &mut dyn WriteAt, lengths: u64, notes: &Notes) -> Result<()> {
        let (payload_end, body_at) = (self.payload_end(), self.body_at());
        let Receipt { payload, mut body, marks, .. } = self.receipt;
        let marks = sorted(marks);
        let notes = notes.to_bytes()?;
        let head = Head { version: VERSION, lengths, marks: marks.len() as u64, notes: notes.len() as u64 };

        let mut rest = dt_core::pack(dt_core::items(&marks))?;
        rest.extend(notes);
        body.add(head.marks_at(), &rest);
        let (mut sums, whole) = payload.finish(self.size)?;
        sums.extend(body.finish(head.body_size())?.0);
        rest.extend(sums.iter().flat_map(|sum| sum.to_be_bytes()));

        file.write_at(payload_end, &[&whole.to_be_bytes()[..], &head.to_bytes()?].concat())?;
        Ok(file.write_at(body_at + head.marks_at(), &rest)?)
    }
}
