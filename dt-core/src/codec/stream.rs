//! Runs the writer and the reader over a message that is never in memory whole.

use super::budget::{Budget, EMPTY_ELEMENT, Extent, byteless_limit, byteless_price, too_many_byteless};
use super::read::input::{Inlet, Input};
use super::read::{self, Reader};
use super::whole::{AnySource, AnyTarget, truncated};
use super::write::output::{Drain, Overflow, Setup, stack_window, write};
use super::write::{Need, Subject};
use crate::config::Config;
use crate::error::{Error, Result, error};
use crate::type_map::TypeMap;
use crate::walk::{Context, Out, Visitor};
use alloc::vec::Vec;

/// A message of up to this size goes through the stack.
pub(crate) const SMALL: usize = 512;
/// The buffer doubles up to this size.
pub(crate) const BUFFER: usize = 64 << 10;

/// What takes a message in order, from [`Outgoing::stream`](crate::transport::Outgoing::stream).
pub trait Outlet {
    /// Takes the next bytes.
    fn put(&mut self, bytes: &[u8]) -> Result<()>;

    /// The size that each piece but the last must have. By default any will do, and no scalar, count or tag is cut.
    fn piece_size(&self) -> Option<usize> {
        None
    }

    /// Hears the length of the next sub-buffer or text that has no count, before any byte that follows it is put.
    /// The elements of an array with dimensions are such a sub-buffer.
    fn note_length(&mut self, _length: u64) {}
}

/// What has gone into a stream.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Totals {
    /// The size of the message.
    pub size: u64,
    /// What its elements with no bytes count for against [`byteless_limit`].
    pub byteless: u64,
}

/// Hands the buffer on whenever it is full.
struct Streaming<'a> {
    outlet: &'a mut dyn Outlet,
    totals: Totals,
    /// The most that each of those may be.
    limits: Totals,
}

impl Streaming<'_> {
    fn piece_size(&self) -> Option<usize> {
        self.outlet.piece_size().map(|size| size.max(1))
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.totals.size += bytes.len() as u64;
        if bytes.is_empty() { Ok(()) } else { self.outlet.put(bytes) }
    }

    /// Hands on the whole pieces in the buffer.
    fn put_pieces(&mut self, buffer: &mut Vec<u8>, piece: usize) -> Result<()> {
        buffer.chunks_exact(piece).try_for_each(|piece| self.put(piece))?;
        buffer.drain(..buffer.len() - buffer.len() % piece);
        Ok(())
    }
}

impl Drain for Streaming<'_> {
    fn make_room(&mut self, first: &[u8], buffer: &mut Vec<u8>, need: Need) -> Result<Option<usize>> {
        let done = self.totals.size + (first.len() + buffer.len()) as u64;
        let Some(left) = self.limits.size.checked_sub(done).filter(|&left| left >= need.least) else {
            return Ok(None);
        };
        let piece = self.piece_size();
        let full = piece.unwrap_or(BUFFER);
        if buffer.capacity() == 0 && self.limits.size < u64::MAX {
            buffer.reserve_exact(self.limits.size.min(full.saturating_add(SMALL) as u64) as usize);
        }
        buffer.extend_from_slice(first);
        if need.is_locking {
            return Ok(Some(need.wanted.max(buffer.len().max(SMALL) as u64).min(left) as usize));
        }
        match piece {
            Some(piece) => self.put_pieces(buffer, piece)?,
            None if buffer.len() as u64 + need.least > full as u64 => {
                self.put(buffer).map(|()| buffer.clear())?
            }
            None => {}
        }
        let wanted =
            need.wanted.max(3 * done).max(SMALL as u64).min(full.saturating_sub(buffer.len()) as u64);
        Ok(Some(wanted.max(need.least).min(left) as usize))
    }

    fn note_length(&mut self, length: u64) {
        self.outlet.note_length(length);
    }

    fn note_byteless(&mut self, count: u64, element: &TypeMap) -> Result<()> {
        let price = byteless_price(element).max(EMPTY_ELEMENT);
        self.totals.byteless = self.totals.byteless.saturating_add(count.saturating_mul(price));
        if self.totals.byteless > self.limits.byteless {
            Err(too_many_byteless(self.limits.byteless))
        } else {
            Ok(())
        }
    }
}

#[cold]
fn resized(size: u64) -> Error {
    error!(
        Length,
        "the value has changed its size since it was measured; a proxy must give the same each time"
    )
    .after(size)
}

/// Gives all of a message to `outlet`. If it has been `measured`, it must have that size, and be within the limit
/// that its reader has for elements with no bytes.
pub(crate) fn stream(
    message: AnySource<'_, true>,
    config: &Config,
    subject: Subject,
    measured: Option<u64>,
    outlet: &mut dyn Outlet,
) -> Result<Totals> {
    let size = measured.unwrap_or(u64::MAX);
    let limits = Totals { size, byteless: measured.map_or(u64::MAX, |size| byteless_limit(config, size)) };
    let mut streaming = Streaming { outlet, totals: Totals { size: 0, byteless: 0 }, limits };
    let mut window = stack_window::<SMALL>();
    let mut buffer = Vec::new();
    let first = Out::wrap(&mut window[..size.min(SMALL as u64) as usize]);
    let overflow = Some(Overflow { buffer: &mut buffer, drain: &mut streaming });
    let written =
        write(Setup { overflow, subject, ..Setup::new(config) }, first, |v, at| message.show(v, at));
    written.end.map_err(|trail| message.describe().explain(trail, resized))?;
    let rest = if written.has_overflowed { &buffer } else { written.first };
    let total = streaming.totals.size + rest.len() as u64;
    if measured.is_some_and(|measured| measured != total) {
        return Err(message.describe().place(resized(total), &[], None));
    }
    match streaming.piece_size() {
        Some(piece) => rest.chunks(piece).try_for_each(|piece| streaming.put(piece))?,
        None => streaming.put(rest)?,
    }
    Ok(streaming.totals)
}

/// Fills a target with what an inlet gives, and tells the size of the message.
#[inline]
pub(crate) fn fetch(
    message: AnyTarget<'_>,
    config: &Config,
    extent: Extent,
    inlet: &mut dyn Inlet,
    options: read::Options<'_>,
) -> Result<u64> {
    let mut carry = Vec::new();
    let (input, rest) = Input::joined(0, &mut carry, &[], Some(inlet));
    let options = read::Options { sure: options.sure.max(message.describe().least()), ..options.shorter() };
    let mut reader = Reader::new(Context::new(config), Budget::new(config, extent), input, options);
    match message.show(&mut reader, rest) {
        Ok(rest) => Ok(reader.position(&rest)),
        Err(_) => Err(message.describe().explain(reader.context.trail, truncated)),
    }
}
