//! A frame's payload as a stream: summed, and read ahead when its size must be proved.

use crc32fast::Hasher;
use std::collections::VecDeque;
use std::io::{self, Read, Take, Write};

/// A reader or writer that sums what passes.
pub(super) struct Summed<S> {
    stream: S,
    sum: Hasher,
}

impl<S> Summed<S> {
    pub(super) fn new(stream: S) -> Self {
        Self { stream, sum: Hasher::new() }
    }

    pub(super) fn sum(self) -> u32 {
        self.sum.finalize()
    }
}

impl<S: Read> Read for Summed<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer).inspect(|&len| self.sum.update(&buffer[..len]))
    }
}

impl<S: Write> Write for Summed<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes).inspect(|&len| self.sum.update(&bytes[..len]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

/// The bytes that a header says will follow.
pub(super) struct Payload<R> {
    source: Summed<Take<R>>,
    size: u64,
    /// Taken from the source, and not yet read.
    ahead: VecDeque<u8>,
    /// What stopped the reading ahead.
    fault: Option<io::Error>,
}

impl<R: Read> Payload<R> {
    pub(super) fn new(reader: R, size: u64) -> Self {
        Self { source: Summed::new(reader.take(size)), size, ahead: VecDeque::new(), fault: None }
    }

    fn taken(&self) -> u64 {
        self.size - self.source.stream.limit()
    }

    /// Reads ahead until `wanted` bytes are known to exist, or all, and tells how many are.
    pub(super) fn confirm(&mut self, wanted: u64) -> u64 {
        if self.fault.is_none() {
            let more = wanted.saturating_sub(self.taken());
            self.fault = io::copy(&mut (&mut self.source).take(more), &mut self.ahead).err();
        }
        self.taken()
    }

    /// Reads the rest. It tells whether all was there, and the checksum.
    pub(super) fn drain(mut self) -> io::Result<(bool, u32)> {
        io::copy(&mut self, &mut io::sink())?;
        Ok((self.taken() == self.size, self.source.sum()))
    }
}

impl<R: Read> Read for Payload<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.ahead.is_empty() {
            return self.ahead.read(buffer);
        }
        self.fault.take().map_or_else(|| self.source.read(buffer), Err)
    }
}

/// A payload that is also read ahead, between two reads.
pub(super) struct SharedPayload<'a, R>(pub(super) &'a core::cell::RefCell<Payload<R>>);

impl<R: Read> Read for SharedPayload<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.borrow_mut().read(buffer)
    }
}
