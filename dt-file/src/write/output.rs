//! Puts the parts of a file at their offsets, and keeps what its index needs.

use crate::index::marks::{Mark, Marker, sorted};
use crate::index::notes::Notes;
use crate::index::sums::Sums;
use crate::index::{CHUNK, Head, PAGE, VERSION};
use crate::types::{Count, Form, Types};
use crate::walk::{Guide, Level, Place, Walker};
use dt_core::transport::FrameHead;
use dt_core::{Datatype, Result};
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

/// Guides a walk by a source's [skeleton](dt_core::transport::Outgoing::skeleton).
pub(super) struct Skeleton<'a> {
    types: &'a Types,
    numbers: std::slice::Iter<'a, u64>,
    /// Those of the sub-buffers with no count, so far.
    pub(super) lengths: Vec<u64>,
}

impl<'a> Skeleton<'a> {
    pub(super) fn walker(types: &'a Types, numbers: &'a [u64]) -> Walker<'a, Marker<'a, Self>> {
        let skeleton = Self { types, numbers: numbers.iter(), lengths: Vec::new() };
        Walker::new(types, Marker::new(types, skeleton), Place::FAR, usize::MAX)
    }
}

impl Guide for Skeleton<'_> {
    #[inline]
    fn number(&mut self, node: usize, _: Place, _: &[Level]) -> Result<u64> {
        let number =
            *self.numbers.next().ok_or_else(|| error!(Length, "the value does not fit its definition"))?;
        if let Form::Sequence(Count::Computed, _) = self.types.form(node) {
            self.lengths.push(number);
        }
        Ok(number)
    }
}

/// What one process has written of a file, for the process that finishes it.
#[derive(Clone, Datatype, Debug, Default)]
pub struct Receipt {
    payload: Sums<CHUNK>,
    body: Sums<PAGE>,
    pub(super) marks: Vec<Mark>,
}

#[derive(Debug)]
pub(super) struct Output {
    /// All of the frame before its payload.
    head: Vec<u8>,
    size: u64,
    pub(super) receipt: Receipt,
}

/// A stream into the payload.
pub(super) struct Payload<'a> {
    output: &'a mut Output,
    file: &'a mut dyn WriteAt,
    offset: u64,
}

impl Write for Payload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output.receipt.payload.add(self.offset, bytes);
        self.file.write_at(self.output.head.len() as u64 + self.offset, bytes)?;
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Output {
    pub(super) fn new(head: &FrameHead) -> Result<Self> {
        Ok(Self { head: head.to_bytes()?, size: head.size, receipt: Receipt::default() })
    }

    pub(super) fn head(&self, file: &mut dyn WriteAt) -> Result<()> {
        Ok(file.write_at(0, &self.head)?)
    }

    pub(super) fn payload<'a>(&'a mut self, file: &'a mut dyn WriteAt, offset: u64) -> Payload<'a> {
        Payload { output: self, file, offset }
    }

    fn payload_end(&self) -> u64 {
        self.head.len() as u64 + self.size
    }

    fn body_at(&self) -> u64 {
        self.payload_end() + 4 + Head::SIZE
    }

    /// Keeps the marks of a walk, and writes its lengths, which follow `first` others.
    pub(super) fn note(
        &mut self,
        file: &mut dyn WriteAt,
        walked: Marker<'_, Skeleton<'_>>,
        first: u64,
    ) -> Result<()> {
        self.receipt.marks.extend(walked.marks);
        let mut offset = 8 * first;
        for lengths in walked.inner.lengths.chunks(CHUNK as usize) {
            let bytes = dt_core::pack(dt_core::items(lengths))?;
            self.receipt.body.add(offset, &bytes);
            file.write_at(self.body_at() + offset, &bytes)?;
            offset += bytes.len() as u64;
        }
        Ok(())
    }

    pub(super) fn merge(&mut self, other: Receipt) {
        self.receipt.payload.append(other.payload);
        self.receipt.body.append(other.body);
        self.receipt.marks.extend(other.marks);
    }

    /// Writes all that follows the payload but for the `lengths`.
    pub(super) fn finish(self, file: &mut dyn WriteAt, lengths: u64, notes: &Notes) -> Result<()> {
        let (payload_end, body_at) = (self.payload_end(), self.body_at());
        let Receipt { payload, mut body, marks } = self.receipt;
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
