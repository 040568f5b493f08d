//! Chooses how a value travels, and makes its messages.

use super::head::{Head, Way};
use super::settings::Settings;
use super::sizes::{self, PIECE, TRIAL};
use crate::error;
use crate::sys::Scratch;
use dt_core::transport::{Outgoing, Segment, interleave};
use dt_core::{Error, Result, Source};
use mpi::Tag;
use std::ops::Range;

/// What a call allows, for as long as the value is on its way.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    /// Nothing: the source is free again at once.
    Copy,
    /// Reading its memory.
    Borrow,
    /// That, and packing it as it goes.
    Stream,
}

/// A head and its body.
#[derive(Debug)]
pub(crate) struct Load<'a> {
    pub(crate) head: Head,
    /// It holds the start of the body, unless that is still to be packed.
    pub(crate) packed: Scratch,
    /// Where in there the table of the segments is, and the rest of the value.
    table: Range<usize>,
    rest: Range<usize>,
    /// Whether those go in the first message.
    is_inline: bool,
    pub(crate) segments: Vec<Segment<'a>>,
}

/// Appends all of a value as one message of at most `room` bytes, or else appends nothing and gives its load.
#[inline]
pub(crate) fn pack<'a>(
    outgoing: &'a Outgoing<impl Source>,
    settings: &Settings,
    room: usize,
    allowed: Use,
    first: &mut Vec<u8>,
) -> Result<Option<Box<Load<'a>>>> {
    let start = first.len();
    Head::new(&outgoing.label(), settings.order, Way::Inline, 0).write(first);
    let head = start..first.len();
    let threshold = if allowed == Use::Copy { usize::MAX } else { settings.zero_copy_threshold };
    let most = if allowed == Use::Stream { TRIAL } else { u64::MAX };
    match outgoing.split(&settings.config(), threshold, most, first)? {
        Some(segments) if segments.is_empty() && first.len() - start <= room => Ok(None),
        segments => load(outgoing, settings, room, segments, (first, head)).map(Some),
    }
}

/// Takes what has been packed behind a `head` in `first`, around the `segments`. With none, that is only its start.
#[inline(never)]
fn load<'a>(
    outgoing: &'a Outgoing<impl Source>,
    settings: &Settings,
    room: usize,
    mut segments: Option<Vec<Segment<'a>>>,
    (first, head): (&mut Vec<u8>, Range<usize>),
) -> Result<Box<Load<'a>>> {
    let mut packed = Scratch::new();
    // Of what is in front of the head and what is behind it, the shorter is copied.
    let start = if first.len() - head.end < head.start {
        packed.extend_from_slice(&first[head.end..]);
        first.truncate(head.start);
        0
    } else {
        std::mem::swap(first, &mut packed);
        first.extend_from_slice(&packed[..head.start]);
        head.end
    };
    let mut unpacked = 0;
    if segments.is_none() {
        let (config, threshold) = (settings.config(), settings.zero_copy_threshold);
        let (size, in_segments) = outgoing.measure(&config, threshold)?;
        packed.truncate(start);
        // An error is only allowed before anything is sent.
        if in_segments > size / 2 || size <= PIECE as u64 || outgoing.may_refuse() {
            segments = outgoing.split(&config, threshold, u64::MAX, &mut packed)?;
        } else {
            unpacked = size;
        }
    }
    let head = |way, size| Head::new(&outgoing.label(), settings.order, way, size + unpacked);
    Ok(Load::new(head, packed, start, segments.unwrap_or_default(), room))
}

/// Appends all of a value as one message, whatever its size.
#[inline]
pub(crate) fn pack_whole(
    outgoing: &Outgoing<impl Source>,
    settings: &Settings,
    first: &mut Vec<u8>,
) -> Result<()> {
    pack(outgoing, settings, usize::MAX, Use::Copy, first).map(drop)
}

/// Like [`pack`], with a load that borrows nothing.
#[inline]
pub(crate) fn pack_copy(
    outgoing: &Outgoing<impl Source>,
    settings: &Settings,
    room: usize,
    first: &mut Vec<u8>,
) -> Result<Option<Box<Load<'static>>>> {
    let load = pack(outgoing, settings, room, Use::Copy, first)?;
    Ok(load.map(|load| {
        let Load { head, packed, table, rest, is_inline, .. } = *load;
        Box::new(Load { head, packed, table, rest, is_inline, segments: Vec::new() })
    }))
}

/// Appends a message that has been measured as `size` bytes.
pub(crate) fn pack_all(
    outgoing: &Outgoing<impl Source>,
    settings: &Settings,
    size: u64,
    bytes: &mut Vec<u8>,
) -> Result<()> {
    let start = bytes.len();
    if !outgoing.append(&settings.config(), size, bytes)? || (bytes.len() - start) as u64 != size {
        return Err(changed());
    }
    Ok(())
}

#[cold]
pub(crate) fn changed() -> Error {
    error!(Length, "the value changed between two calls")
}

impl<'a> Load<'a> {
    /// The rest of the value is in `packed` from `start` on.
    fn new(
        head: impl FnOnce(Way, u64) -> Head,
        mut packed: Scratch,
        start: usize,
        segments: Vec<Segment<'a>>,
        room: usize,
    ) -> Box<Self> {
        let rest = start..packed.len();
        let mut size = rest.len() as u64;
        for segment in &segments {
            size += segment.bytes.len() as u64;
            packed.extend(segment.offset.to_le_bytes());
            packed.extend((segment.bytes.len() as u64).to_le_bytes());
        }
        let way =
            if segments.is_empty() { Way::Packed } else { Way::Direct { segments: segments.len() as u64 } };
        let head = head(way, size);
        let is_inline = !segments.is_empty() && head.len() + packed.len() - start <= room;
        Box::new(Self { head, table: rest.end..packed.len(), rest, packed, is_inline, segments })
    }

    /// Appends the first message.
    pub(crate) fn write_first(&self, body_tag: Tag, bytes: &mut Vec<u8>) {
        let mut head = self.head;
        head.body_tag = body_tag;
        head.write(bytes);
        if self.is_inline {
            bytes.extend_from_slice(&self.packed[self.table.clone()]);
            bytes.extend_from_slice(&self.packed[self.rest.clone()]);
        }
    }

    /// Whether it is to be packed as it goes.
    pub(crate) fn is_streamed(&self) -> bool {
        self.head.way == Way::Packed && self.rest.is_empty()
    }

    /// The messages of the body that are packed, as parts of `packed`.
    pub(crate) fn packed_pieces(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let parts = if self.is_inline { [0..0, 0..0] } else { [self.table.clone(), self.rest.clone()] };
        let piece = sizes::piece(self.head.size);
        parts.into_iter().flat_map(move |part| cut(part, piece))
    }

    /// Those that follow them, from the source's own memory.
    pub(crate) fn segment_pieces(&self) -> impl Iterator<Item = &'a [u8]> {
        let piece = sizes::piece(self.head.size);
        self.segments.iter().flat_map(move |segment| segment.bytes.chunks(piece))
    }

    /// The packed value in order, for a receiver in this process.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &[u8]> {
        interleave(0, &self.packed[self.rest.clone()], &self.segments)
    }

    /// All the messages of the body.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        let packed = self.packed_pieces().map(|piece| &self.packed[piece]);
        packed.chain(self.segment_pieces().map(|piece| -> &[u8] { piece }))
    }
}

/// Cuts a range into parts of `piece` bytes, and a last that may be shorter.
pub(crate) fn cut(whole: Range<usize>, piece: usize) -> impl Iterator<Item = Range<usize>> {
    let end = whole.end;
    whole.step_by(piece).map(move |start| start..end.min(start + piece))
}
