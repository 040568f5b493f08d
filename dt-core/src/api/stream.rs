//! Packs to writers and unpacks from readers, through one small buffer.

use crate::codec::stream::{BUFFER, SMALL, stream};
use crate::codec::write::output::bytes_at_once;
use crate::codec::{
    AnySource, AnyTarget, Extent, Inlet, Options, Outlet, Subject, fetch, from_slice, stack_window,
};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::resume::{Unpacker, packer::Packer};
use crate::walk::source::blank;
use crate::walk::{Message, Out, Source, Target, Unpack};
use std::io::{self, Read, Write};
use std::vec::Vec;

/// Repeats a call that a signal has interrupted.
#[inline]
fn uninterrupted(mut call: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}

/// Writes all the bytes, or tells how many it could.
#[inline]
fn send(writer: &mut (impl Write + ?Sized), bytes: &[u8]) -> Result<(), (usize, io::Error)> {
    let mut sent = 0;
    while sent < bytes.len() {
        match uninterrupted(|| writer.write(&bytes[sent..])) {
            Ok(0) => return Err((sent, io::ErrorKind::WriteZero.into())),
            Ok(len) => sent += len,
            Err(error) => return Err((sent, error)),
        }
    }
    Ok(())
}

/// Fills `bytes` unless the stream ends, and tells how many came.
#[inline]
fn fill(reader: &mut impl Read, bytes: &mut [u8]) -> Result<usize, (usize, io::Error)> {
    let mut got = 0;
    while got < bytes.len() {
        match uninterrupted(|| reader.read(&mut bytes[got..])) {
            Ok(0) => break,
            Ok(len) => got += len,
            Err(error) => return Err((got, error)),
        }
    }
    Ok(got)
}

#[inline(always)]
fn size_by_shortcut<M: Message>(message: &M) -> Option<u64> {
    if M::HAS_SHORTCUT { message.message_type().size() } else { None }
}

#[cold]
fn after((offset, error): (usize, io::Error)) -> Error {
    Error::from(error).after(offset as u64)
}

struct Writing<'a> {
    writer: &'a mut dyn Write,
    position: u64,
}

impl Outlet for Writing<'_> {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        send(self.writer, bytes).map_err(|failure| after(failure).after(self.position))?;
        self.position += bytes.len() as u64;
        Ok(())
    }
}

/// Reads no more than a message is sure to have.
pub(crate) struct Reading<'a> {
    reader: &'a mut dyn Read,
    position: u64,
    small: [u8; 128],
    large: Vec<u8>,
}

impl<'a> Reading<'a> {
    #[inline(always)]
    pub(crate) fn new(reader: &'a mut dyn Read, position: u64) -> Self {
        Self { reader, position, small: [0; 128], large: Vec::new() }
    }
}

impl Inlet for Reading<'_> {
    fn next(&mut self, sure: u64) -> Result<&[u8]> {
        let len = sure.min(BUFFER as u64) as usize;
        let buffer = self.small.get_mut(..len).unwrap_or_else(|| {
            self.large.resize(len.max(self.large.len()), 0);
            &mut self.large[..len]
        });
        let len = uninterrupted(|| self.reader.read(buffer))
            .map_err(|error| Error::from(error).after(self.position))?;
        self.position += len as u64;
        Ok(&buffer[..len])
    }
}

/// An inlet that ends at its first error, so that its reader only pauses.
struct Pausing<I>(I, Option<Error>);

impl<I: Inlet> Inlet for Pausing<I> {
    fn next(&mut self, sure: u64) -> Result<&[u8]> {
        Ok(self.0.next(sure).map_err(|error| self.1 = Some(error)).unwrap_or_default())
    }
}

impl<S: Source> Packer<S> {
    /// Writes the rest of the message. It does not flush.
    ///
    /// When the writer fails, the position is that of the first byte it did not take. So after an
    /// error that [`would_block`](Error::would_block), call this again.
    pub fn write_to(&mut self, mut writer: impl Write) -> Result<()> {
        while !self.is_done() {
            let position = self.position();
            self.send_some(BUFFER, |bytes| match uninterrupted(|| writer.write(bytes)) {
                Ok(0) => Err(Error::from(io::Error::from(io::ErrorKind::WriteZero)).after(position)),
                outcome => outcome.map_err(|error| Error::from(error).after(position)),
            })?;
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
        let mut inlet = Pausing(Reading::new(&mut reader, self.position()), None);
        self.feed(&[], Some(&mut inlet), None)?;
        inlet.1.map_or_else(|| self.require_done(), Err)
    }
}

impl Config {
    /// [`write()`] with these settings.
    #[inline]
    pub fn write(&self, source: impl Source, mut writer: impl Write) -> Result<u64> {
        let message = source.into_message();
        match bytes_at_once::<_, true>(&message, self.swaps(), Out::wrap(&mut stack_window::<SMALL>())) {
            Some(bytes) => send(&mut writer, bytes).map(|()| bytes.len() as u64).map_err(after),
            None => self.write_in_pieces(&message, None, &mut writer),
        }
    }

    /// Writes a message, which must have the size that it has been `measured` to have, if it has.
    #[inline(never)]
    pub(crate) fn write_in_pieces(
        &self,
        message: AnySource<'_, true>,
        measured: Option<u64>,
        writer: &mut dyn Write,
    ) -> Result<u64> {
        let mut outlet = Writing { writer, position: 0 };
        stream(message, self, Subject::Source, measured, &mut outlet).map(|totals| totals.size)
    }

    /// [`read`] with these settings.
    #[inline]
    pub fn read<T: Unpack>(&self, reader: impl Read) -> Result<T> {
        // Each branch is its own function, so that a large value has no slot in this frame.
        if const { size_of::<T>() <= SMALL } { self.read_on_stack(reader) } else { self.read_on_heap(reader) }
    }

    #[inline]
    fn read_on_stack<T: Unpack>(&self, reader: impl Read) -> Result<T> {
        let mut value = T::blank();
        self.read_into(&mut value, reader).map(|_| value)
    }

    fn read_on_heap<T: Unpack>(&self, reader: impl Read) -> Result<T> {
        let mut value = blank::<T>();
        self.read_into(&mut *value, reader).map(|_| *value)
    }

    /// [`read_into`] with these settings.
    #[inline]
    pub fn read_into(&self, target: impl Target, mut reader: impl Read) -> Result<u64> {
        let mut message = target.into_message();
        let size = size_by_shortcut(&message);
        let Some(size) = size.filter(|&size| size <= SMALL as u64) else {
            return self.read_in_pieces(&mut message, &mut reader);
        };
        let bytes = &mut [0; SMALL][..size as usize];
        let got = fill(&mut reader, bytes).map_err(after)?;
        if got < bytes.len() {
            return self.read_in_pieces(&mut message, &mut &bytes[..got]);
        }
        from_slice::<_, true>(&mut message, self, bytes).map(|len| len as u64)
    }

    #[inline(never)]
    fn read_in_pieces(&self, message: AnyTarget<'_>, reader: &mut dyn Read) -> Result<u64> {
        fetch(message, self, Extent::AtLeast(0), &mut Reading::new(reader, 0), Options::new(self.swaps()))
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
#[inline]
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
#[inline]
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
#[inline]
pub fn read_into(target: impl Target, reader: impl Read) -> Result<u64> {
    Config::new().read_into(target, reader)
}
