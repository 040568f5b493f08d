//! Packs a message in one walk, but for its large sub-buffers of numbers, which stay where they are.
#![allow(unsafe_code)]

use super::whole::{AnySource, Growing, overflows};
use super::write::Need;
use super::write::output::{Drain, Overflow, Setup, write};
use super::write::scan::{Direct, Lending};
use crate::config::Config;
use crate::error::Result;
use crate::walk::{Out, Reason};
use alloc::vec::Vec;
use core::ops::Range;

/// A sub-buffer whose memory is its packed form in native order.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Segment<'a> {
    /// Where it starts in the message.
    pub offset: u64,
    /// Its memory.
    pub bytes: &'a [u8],
}

impl Segment<'_> {
    /// Where it lies in the message.
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset + self.bytes.len() as u64
    }
}

/// A message from `offset` on, in order, given its `segments` and all the `rest`.
pub fn interleave<'a>(
    mut offset: u64,
    mut rest: &'a [u8],
    segments: &'a [Segment<'a>],
) -> impl Iterator<Item = &'a [u8]> {
    let last = Segment { offset: u64::MAX, bytes: &[] };
    segments.iter().copied().chain([last]).flat_map(move |segment| {
        let gap = segment.offset.saturating_sub(offset).min(rest.len() as u64);
        offset = segment.range().end;
        [rest.split_off(..gap as usize).unwrap_or_default(), segment.bytes]
    })
}

/// What takes the bytes of a message from a buffer, and its segments from where they are.
pub(crate) trait Splitter<'m> {
    /// That of a [`Drain`].
    fn make_room(&mut self, first: &[u8], buffer: &mut Vec<u8>, need: Need) -> Result<Option<usize>>;

    /// Takes a segment, and tells whether it has.
    fn take(&mut self, segment: Segment<'m>) -> bool;
}

/// The drain of a writer that lends only dense sub-buffers, of a message that is borrowed for `'m`.
struct Dense<'a, 'm>(&'a mut dyn Splitter<'m>);

impl Drain for Dense<'_, '_> {
    fn make_room(&mut self, first: &[u8], buffer: &mut Vec<u8>, need: Need) -> Result<Option<usize>> {
        self.0.make_room(first, buffer, need)
    }

    fn lend(&mut self, Direct { offset, address, len, .. }: Direct) -> bool {
        // SAFETY: the writer took it from a slice of dense elements, which the message has lent for `'m` and which is no
        // temporary. So it is `len` initialised bytes that nothing changes.
        self.0.take(Segment { offset, bytes: unsafe { core::slice::from_raw_parts(address, len) } })
    }
}

/// Packs a message into `first` and then into `buffer`, with segments of at least `threshold` bytes if its order is native.
/// Unless the splitter has stopped it, it gives what is in the first window if that has been enough.
#[inline]
pub(crate) fn split<'m, 'f>(
    message: AnySource<'m, true>,
    config: &Config,
    threshold: usize,
    (first, buffer): (&'f mut Out, &mut Vec<u8>),
    splitter: &mut dyn Splitter<'m>,
) -> Result<Option<Option<&'f [u8]>>> {
    let lending = if config.swaps() { Lending::NONE } else { Lending::dense(threshold) };
    let overflow = Some(Overflow { buffer, drain: &mut Dense(splitter) });
    let written =
        write(Setup { overflow, lending, ..Setup::new(config) }, first, |v, at| message.show(v, at));
    match written.end {
        Ok(_) => Ok(Some(Some(written.first).filter(|_| !written.has_overflowed))),
        Err(Some(trail)) if matches!(trail.reason, Reason::Paused) => Ok(None),
        Err(trail) => Err(message.describe().explain(trail, overflows)),
    }
}

/// The most segments of one message, since a transport has only so many requests.
const MOST_SEGMENTS: usize = 1 << 14;

/// Lists the segments, and lets the buffer grow up to a length.
struct SegmentList<'m> {
    segments: Vec<Segment<'m>>,
    end: u64,
}

impl<'m> Splitter<'m> for SegmentList<'m> {
    fn make_room(&mut self, first: &[u8], buffer: &mut Vec<u8>, need: Need) -> Result<Option<usize>> {
        let left = self.end - buffer.len() as u64;
        if need.wanted > left {
            return Ok(None);
        }
        Ok(Growing.make_room(first, buffer, need)?.map(|len| left.min(len as u64) as usize))
    }

    fn take(&mut self, segment: Segment<'m>) -> bool {
        let has_room = self.segments.len() < MOST_SEGMENTS;
        self.segments.extend(Some(segment).filter(|_| has_room));
        has_room
    }
}

/// Appends all but the segments of a message, and gives those, unless that takes more than `most` bytes.
#[inline(never)]
pub(crate) fn append<'m>(
    message: AnySource<'m, true>,
    config: &Config,
    threshold: usize,
    most: u64,
    buffer: &mut Vec<u8>,
) -> Result<Option<Vec<Segment<'m>>>> {
    let mut list = SegmentList { segments: Vec::new(), end: most.saturating_add(buffer.len() as u64) };
    let ended = split(message, config, threshold, (Out::new(&mut []), buffer), &mut list)?;
    Ok(ended.map(|_| list.segments))
}

/// Leaves out the sub-buffers that a function takes.
struct Choosing<'a>(&'a mut dyn FnMut(Direct) -> bool);

impl Drain for Choosing<'_> {
    fn make_room(&mut self, first: &[u8], buffer: &mut Vec<u8>, need: Need) -> Result<Option<usize>> {
        Growing.make_room(first, buffer, need)
    }

    fn lend(&mut self, direct: Direct) -> bool {
        self.0(direct)
    }
}

/// All of a message but those sub-buffers of numbers, with any padding, that `takes` takes.
pub(crate) fn around_numbers(
    message: AnySource<'_, true>,
    config: &Config,
    takes: &mut dyn FnMut(Direct) -> bool,
) -> Result<Vec<u8>> {
    let mut rest = Vec::new();
    let overflow = Some(Overflow { buffer: &mut rest, drain: &mut Choosing(takes) });
    let setup = Setup { overflow, lending: Lending::NUMBERS, ..Setup::new(config) };
    let written = write(setup, Out::new(&mut []), |v, at| message.show(v, at));
    written.end.map_err(|trail| message.describe().explain(trail, overflows))?;
    Ok(rest)
}
