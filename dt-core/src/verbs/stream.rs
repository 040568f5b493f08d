//! Packs to writers and unpacks from readers, through one small buffer.

use crate::config::Config;
use crate::engine::message::Message;
use crate::engine::output;
use crate::engine::pack::{Staging, Subject};
use crate::engine::whole::in_order;
use crate::error::{Error, Result};
use crate::message::source::{Source, Target, blank};
use crate::verbs::pieces::packer::Packer;
use crate::verbs::pieces::unpacker::Unpacker;
use crate::walk::traits::Unpack;
use std::io::{self, Read, Write};
use std::vec::Vec;

const BUFFER: u64 = 64 << 10;

/// Repeats a call that a signal has interrupted.
fn uninterrupted(mut call: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}

impl<S: Source> Packer<S> {
    /// Writes the rest of the message. It does not flush.
    ///
    /// When the writer fails, the position is that of the first byte it did not take. So after an
    /// error that [`would_block`](Error::would_block), call this again.
    pub fn write_to(&mut self, mut writer: impl Write) -> Result<()> {
        let mut buffer = Vec::new();
        while !self.is_done() {
            let Self { message, config, resume, stash, state, .. } = self;
            let start = resume.place.position;
            buffer.clear();
            state
                .advance(|| {
                    in_order!(
                        config,
                        output::append(
                            message,
                            resume,
                            config,
                            Subject::Source,
                            Staging::Kept(stash),
                            &mut buffer,
                            BUFFER
                        )
                    )
                })
                .inspect_err(|_| resume.place.position = start)?;
            let mut sent = 0;
            while sent < buffer.len() {
                let error = match uninterrupted(|| writer.write(&buffer[sent..])) {
                    Ok(0) => io::ErrorKind::WriteZero.into(),
                    Ok(len) => {
                        sent += len;
                        continue;
                    }
                    Err(error) => error,
                };
                self.seek(start + sent as u64)?;
                return Err(Error::from(error).after(self.position()));
            }
        }
        Ok(())
    }
}

impl<S: Source> Read for Packer<S> {
    fn read(&mut self, window: &mut [u8]) -> io::Result<usize> {
        Ok(self.pack(window)?)
    }
}

impl<T: Target, R> Unpacker<T, R> {
    /// Reads the rest of the message, and never a byte past it.
    ///
    /// Reads are only as long as the message is sure to be, so wrap a slow reader in a `BufReader`.
    /// After an error that [`would_block`](Error::would_block), call this again.
    pub fn read_from(&mut self, mut reader: impl Read) -> Result<()> {
        self.read_ahead(&mut reader, |_, _| 0)
    }

    /// [`read_from`](Self::read_from), where `confirm` is the [`Lookahead`](crate::engine::budget::Lookahead).
    pub(crate) fn read_ahead<I: Read>(
        &mut self,
        reader: &mut I,
        confirm: fn(&mut I, u64) -> u64,
    ) -> Result<()> {
        self.unpack(&[])?;
        let mut buffer = Vec::new();
        while !self.is_done() {
            let sure =
                self.intake.notes.needed.max(self.message.outline().least().saturating_sub(self.position()));
            let len = sure.min(BUFFER) as usize;
            buffer.resize(len.max(buffer.len()), 0);
            match uninterrupted(|| reader.read(&mut buffer[..len])) {
                Ok(0) => return self.require_done(),
                Ok(len) => self.unpack_ahead(&buffer[..len], Some(&mut |input| confirm(reader, input)))?,
                Err(error) => return Err(Error::from(error).after(self.position())),
            };
        }
        Ok(())
    }
}

impl Config {
    /// [`write()`] with these settings.
    pub fn write(&self, source: impl Source, writer: impl Write) -> Result<u64> {
        let mut packer = self.packer(source);
        packer.write_to(writer).map(|()| packer.position())
    }

    /// [`read`] with these settings.
    pub fn read<T: Unpack>(&self, reader: impl Read) -> Result<T> {
        let mut value = blank::<T>();
        self.read_into(&mut *value, reader).map(|_| *value)
    }

    /// [`read_into`] with these settings.
    pub fn read_into(&self, target: impl Target, reader: impl Read) -> Result<u64> {
        let mut unpacker = Unpacker::one_way(target, self, 0);
        unpacker.read_from(reader).map(|()| unpacker.position())
    }
}

/// Writes a source as external32, and tells how many bytes that was.
///
/// For a writer that may block, use [`Packer::write_to`].
///
/// ```
/// let mut stream = Vec::new();
/// dt_core::write(&7_u16, &mut stream)?;
/// assert_eq!(stream, [0, 7]);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn write(source: impl Source, writer: impl Write) -> Result<u64> {
    Config::new().write(source, writer)
}

/// Reads one new value as external32, and leaves the reader at the byte after it.
///
/// A stream that has ended between two messages gives a [`Truncated`](crate::ErrorKind::Truncated)
/// error at offset 0. For a reader that may block, use [`Unpacker::read_from`].
///
/// ```
/// let mut stream = &[0, 7, 1][..];
/// assert_eq!(dt_core::read::<u16>(&mut stream)?, 7);
/// assert!(dt_core::read::<bool>(&mut stream)?);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn read<T: Unpack>(reader: impl Read) -> Result<T> {
    Config::new().read(reader)
}

/// Like [`read`], into a target. It tells how many bytes it read.
///
/// ```
/// let mut value = 0_u16;
/// assert_eq!(dt_core::read_into(&mut value, &[0, 7, 1][..])?, 2);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn read_into(target: impl Target, reader: impl Read) -> Result<u64> {
    Config::new().read_into(target, reader)
}
