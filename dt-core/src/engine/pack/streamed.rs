//! Packs a whole message in one walk, through a buffer that is handed on whenever it is full.

use super::sink::{Sink, Task};
use super::{Packing, Packs, Staging, Subject};
use crate::config::Config;
use crate::describe::TypeMap;
use crate::engine::budget::{EMPTY_ELEMENT, byteless_limit, byteless_price, too_many_byteless};
use crate::engine::resume::{Outcome, Resume, Window};
use crate::error::{Error, Result, error};
use crate::memory::bulk::{self, size};
use crate::memory::out::Out;
use crate::walk::atom;
use crate::walk::form::Form;
use crate::walk::storage::{Flat, Runs};
use crate::walk::traits::Walk;
use alloc::vec::Vec;
use core::cell::RefCell;

/// The buffer starts with the first size and doubles up to the second, so that a small message zeroes little.
const FIRST: usize = 512;
const FULL: usize = 64 << 10;

/// What takes a message in order, from [`Outgoing::stream`](crate::transport::Outgoing::stream).
pub trait Outlet {
    /// Takes the next bytes. No scalar, count or tag is cut between two calls.
    fn put(&mut self, bytes: &[u8]) -> Result<()>;

    /// Hears the length of the next sub-buffer or text that has no count, before any byte that follows it is put.
    /// The elements of an array with dimensions are such a sub-buffer.
    fn note_length(&mut self, _length: u64) {}
}

pub(crate) struct Stream<'a> {
    outlet: &'a mut dyn Outlet,
    buffer: Vec<u8>,
    used: usize,
    /// What the outlet has refused with. It gets nothing after that.
    refusal: Option<Error>,
    /// What the elements with no bytes take, and what they may.
    byteless: u64,
    byteless_limit: u64,
}

impl Stream<'_> {
    /// The rest of the buffer, which has at least `least` bytes, and up to `wanted` if it can grow to that.
    #[inline(always)]
    fn room(&mut self, least: usize, wanted: usize) -> Result<&mut [u8]> {
        if self.buffer.len() - self.used < wanted {
            self.make_room(least, wanted)?;
        }
        Ok(&mut self.buffer[self.used..])
    }

    #[inline(never)]
    fn make_room(&mut self, least: usize, wanted: usize) -> Result<()> {
        if self.used + least > FULL {
            self.flush()?;
        }
        let len = self.used.saturating_add(wanted).max(2 * self.buffer.len()).clamp(FIRST, FULL).max(least);
        if len > self.buffer.len() {
            self.buffer.resize(len, 0);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.refusal.is_none() && self.used > 0 {
            self.refusal = self.outlet.put(&self.buffer[..self.used]).err();
        }
        self.refusal.clone().map_or(Ok(()), Err)?;
        self.used = 0;
        Ok(())
    }

    /// Has `fill` write `count` things of `size` bytes, given the index of the first and room for some.
    #[inline(always)]
    fn put_each(
        &mut self,
        count: usize,
        size: usize,
        mut fill: impl FnMut(usize, &mut Out) -> Result<()>,
    ) -> Result<()> {
        let mut done = 0;
        while done < count && size > 0 {
            let room = self.room(size, (count - done).saturating_mul(size))?;
            let fit = (room.len() / size).min(count - done);
            fill(done, Out::new(&mut room[..fit * size]))
                .map_err(|error| error.after(done as u64 * size as u64))?;
            self.used += fit * size;
            done += fit;
        }
        Ok(())
    }
}

/// How many bytes the message may still have, and where they go. A walk puts them in order.
#[derive(Default)]
pub(crate) struct Streamed<'s, 'a, const SWAP: bool>(u64, Option<&'s RefCell<Stream<'a>>>);

impl<'a, const SWAP: bool> Streamed<'_, 'a, SWAP> {
    #[inline(always)]
    fn with<R>(&self, put: impl FnOnce(&mut Stream<'a>) -> R) -> R {
        put(&mut self.1.expect("only a walk that is resumed has an empty sink").borrow_mut())
    }
}

impl<const SWAP: bool> Window for Streamed<'_, '_, SWAP> {
    #[inline(always)]
    fn room(&self) -> u64 {
        self.0
    }
}

impl<const SWAP: bool> Sink for Streamed<'_, '_, SWAP> {
    const TASK: Task = Task::Write;
    const SWAP: bool = SWAP;
    const STREAMS: bool = true;

    fn note_length(&self, length: u64) {
        self.with(|stream| stream.outlet.note_length(length));
    }

    fn note_byteless(&self, count: u64, element: &TypeMap) -> Result<()> {
        self.with(|stream| {
            let price = byteless_price(element).max(EMPTY_ELEMENT);
            stream.byteless = stream.byteless.saturating_add(count.saturating_mul(price));
            if stream.byteless > stream.byteless_limit {
                Err(too_many_byteless(stream.byteless_limit))
            } else {
                Ok(())
            }
        })
    }

    #[inline(always)]
    fn split(self, len: u64) -> (Self, Self) {
        (Self(len, self.1), Self(self.0 - len, self.1))
    }

    #[inline]
    fn put_atom<T: Walk<F>, F: Form>(self, value: &T) -> Result<()> {
        let size = size::<T, F>();
        self.with(|stream| {
            atom::encode::<T, F, SWAP>(value, Out::new(&mut stream.room(size, size)?[..size]))?;
            stream.used += size;
            Ok(())
        })
    }

    #[inline]
    fn put_atoms<T: Walk<F>, F: Form>(self, items: &[T]) -> Result<()> {
        let size = size::<T, F>();
        let fill =
            |first, out: &mut Out| bulk::encode::<T, F, SWAP>(&items[first..][..out.len() / size], out);
        self.with(|stream| stream.put_each(items.len(), size, fill))
    }

    fn put_scattered<'a, T: Walk<F> + 'a, F: Form>(
        self,
        items: impl Runs<'a, T>,
        first: usize,
    ) -> Result<()> {
        let size = size::<T, F>();
        let count = self.0.checked_div(size as u64).unwrap_or(0) as usize;
        let fill = |done, out: &mut Out| {
            bulk::encode_scattered::<T, F, SWAP>(|nth| &items.run(first + done + nth)[0], out)
        };
        self.with(|stream| stream.put_each(count, size, fill))
    }

    #[inline]
    fn put_small<T: Walk<F>, F: Form>(&mut self, items: &[T]) -> (usize, usize) {
        self.with(|stream| {
            let room = &mut stream.buffer[stream.used..];
            let len = (room.len() as u64).min(self.0) as usize;
            let (count, len) = bulk::encode_small::<T, F, SWAP>(items, Out::new(&mut room[..len]));
            stream.used += len;
            (count, len)
        })
    }

    /// These are the start of an atom that is past the size of the message, so the walk is about to fail.
    fn put_bytes(self, _: &[u8]) {}

    fn put_flat(self, flat: &dyn Flat, start: u64) -> Result<()> {
        let end = start + self.0;
        let mut offset = start;
        self.with(|stream| {
            while offset < end {
                let least = (flat.leaf_at(offset).end - offset) as usize;
                let room = stream.room(least, usize::try_from(end - offset).unwrap_or(usize::MAX))?;
                let reach = offset + room.len() as u64;
                let len = (if reach < end { flat.leaf_at(reach).start } else { end } - offset) as usize;
                flat.encode(offset, Out::new(&mut room[..len]), SWAP)
                    .map_err(|error| error.after(offset - start))?;
                stream.used += len;
                offset += len as u64;
            }
            Ok(())
        })
    }
}

/// [`Packs`] into any stream.
pub(crate) type Streams<'m, const SWAP: bool> = &'m dyn for<'s, 'a> Packs<Streamed<'s, 'a, SWAP>>;

/// What has gone into a stream.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Totals {
    /// The size of the message.
    pub size: u64,
    /// What its elements with no bytes count for against [`byteless_limit`].
    pub byteless: u64,
}

/// Gives all of a message to `outlet`. If it has been `measured`, it must have that size, and be within the limit
/// that its reader has for elements with no bytes.
pub(crate) fn stream<const SWAP: bool>(
    message: Streams<'_, SWAP>,
    config: &Config,
    subject: Subject,
    measured: Option<u64>,
    outlet: &mut dyn Outlet,
) -> Result<Totals> {
    let byteless_limit = measured.map_or(u64::MAX, |size| byteless_limit(config, size));
    let stream = RefCell::new(Stream {
        outlet,
        buffer: Vec::new(),
        used: 0,
        refusal: None,
        byteless: 0,
        byteless_limit,
    });
    let mut resume = Resume::default();
    let sink = Streamed::<SWAP>(measured.unwrap_or(u64::MAX), Some(&stream));
    let outcome = Packing::new(&mut resume, config, subject, Staging::Inline).run(message, sink);
    let mut stream = stream.into_inner();
    stream.refusal.take().map_or(Ok(()), Err)?;
    let size = resume.place.position;
    if outcome? != Outcome::Done || measured.is_some_and(|measured| measured != size) {
        let changed = error!(
            Length,
            "the value has changed its size since it was measured; a proxy must give the same each time"
        );
        return Err(message.describe().place(changed.after(size), &resume.place.steps));
    }
    stream.flush().map(|()| Totals { size, byteless: stream.byteless })
}
