//! Chooses how a value travels, and makes its messages.

use super::head::{Head, TABLE_ENTRY, Way};
use super::settings::Settings;
use super::sizes::{self, MOST_PIECES, PIECE, TRIAL};
use crate::error;
use crate::sys::Scratch;
use dt_core::transport::{Form, Label, Outgoing, Split};
use dt_core::{ByteOrder, Error, Result, Source};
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
    /// The start of the body, which is packed already. The rest is `segments`, or is still to be packed.
    pub(crate) packed: Scratch,
    /// Whether `packed` goes in the first message.
    is_inline: bool,
    pub(crate) segments: Vec<&'a [u8]>,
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
    if try_whole(outgoing, settings, room, first)? {
        return Ok(None);
    }
    first.truncate(start);
    pack_large(outgoing, settings, room, allowed, first)
}

/// One pass measures the value and finds its large sub-buffers, and one more packs what has to be.
#[inline(never)]
fn pack_large<'a>(
    outgoing: &'a Outgoing<impl Source>,
    settings: &Settings,
    room: usize,
    allowed: Use,
    first: &mut Vec<u8>,
) -> Result<Option<Box<Load<'a>>>> {
    let label = outgoing.label();
    let config = settings.config();
    let size = if allowed != Use::Copy && may_have_segments(&label, settings) {
        let mut split = outgoing.split(&config, settings.zero_copy_threshold)?;
        split.segments.retain(|segment| segment.bytes.len() as u64 >= split.size / MOST_PIECES);
        if split.segments.iter().map(|segment| segment.bytes.len() as u64).sum::<u64>() > split.size / 2 {
            let mut load = Load::direct(&label, &split);
            outgoing.append_rest(&config, &split, &mut load.packed)?;
            load.is_inline = load.head.len() + load.packed.len() <= room;
            return Ok(Some(Box::new(load)));
        }
        split.size
    } else {
        config.packed_size(outgoing.source())?
    };
    let inline = Head::new(&label, settings.order, Way::Inline, 0);
    if size <= (room - inline.len()) as u64 {
        inline.write(first);
        return pack_all(outgoing, settings, size, first).map(|()| None);
    }
    let mut packed = Scratch::new();
    // An error is only allowed before anything is sent.
    if allowed != Use::Stream || size <= PIECE as u64 || outgoing.may_refuse() {
        pack_all(outgoing, settings, size, &mut packed)?;
    }
    let head = Head::new(&label, settings.order, Way::Packed, size);
    Ok(Some(Box::new(Load { head, packed, is_inline: false, segments: Vec::new() })))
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
        Box::new(Load { head: load.head, packed: load.packed, is_inline: false, segments: Vec::new() })
    }))
}

/// Appends all of a small value as one message of at most `room` bytes, with no pass to measure it. If it
/// tells that it could not, what it has appended is of no use.
#[inline]
fn try_whole(
    outgoing: &Outgoing<impl Source>,
    settings: &Settings,
    room: usize,
    bytes: &mut Vec<u8>,
) -> Result<bool> {
    let label = outgoing.label();
    let head = Head::new(&label, settings.order, Way::Inline, 0);
    head.write(bytes);
    let most = (room - head.len()).min(settings.zero_copy_threshold) as u64;
    let trial = label.packed_size.unwrap_or(most.min(TRIAL));
    Ok(trial <= most && outgoing.append(&settings.config(), trial, bytes)?)
}

fn may_have_segments(label: &Label, settings: &Settings) -> bool {
    let threshold = settings.zero_copy_threshold;
    let is_possible = match (label.form, label.packed_size) {
        (Form::Items, Some(size)) => size >= threshold as u64,
        (Form::Items | Form::Value, None) => threshold < usize::MAX,
        _ => false,
    };
    is_possible && settings.order == ByteOrder::NATIVE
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
    /// With the table and the shape, but not yet the rest.
    fn direct(label: &Label, split: &Split<'a>) -> Self {
        let way = Way::Direct { segments: split.segments.len() as u64, shape: split.shape.len() as u64 };
        let mut packed = Scratch::new();
        for segment in &split.segments {
            packed.extend(segment.offset.to_le_bytes());
            packed.extend((segment.bytes.len() as u64).to_le_bytes());
        }
        packed.extend_from_slice(&split.shape);
        let segments = split.segments.iter().map(|segment| segment.bytes).collect();
        Self {
            head: Head::new(label, ByteOrder::NATIVE, way, split.size),
            packed,
            is_inline: false,
            segments,
        }
    }

    /// Appends the first message.
    pub(crate) fn write_first(&self, body_tag: Tag, bytes: &mut Vec<u8>) {
        let mut head = self.head;
        head.body_tag = body_tag;
        head.write(bytes);
        if self.is_inline {
            bytes.extend_from_slice(&self.packed);
        }
    }

    /// Whether it is to be packed as it goes.
    pub(crate) fn is_streamed(&self) -> bool {
        self.head.way == Way::Packed && self.packed.is_empty()
    }

    /// The messages of the body that are packed, as parts of `packed`.
    pub(crate) fn packed_pieces(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let len = if self.is_inline { 0 } else { self.packed.len() };
        let table = match self.head.way {
            Way::Direct { segments, .. } => len.min((segments * TABLE_ENTRY) as usize),
            _ => 0,
        };
        let piece = sizes::piece(self.head.size);
        cut(0..table, piece).chain(cut(table..len, piece))
    }

    /// Those that follow them, from the source's own memory.
    pub(crate) fn segment_pieces(&self) -> impl Iterator<Item = &'a [u8]> {
        let piece = sizes::piece(self.head.size);
        self.segments.iter().flat_map(move |segment| segment.chunks(piece))
    }

    /// The packed value in order, for a receiver in this process.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &[u8]> {
        let (table, mut rest) = match self.head.way {
            Way::Direct { segments, shape } => {
                let (table, rest) = self.packed.split_at((segments * TABLE_ENTRY) as usize);
                (table, &rest[shape as usize..])
            }
            _ => self.packed.split_at(0),
        };
        let offsets = table.as_chunks().0.iter().step_by(2).map(|offset| u64::from_le_bytes(*offset));
        let mut position = 0;
        let segments = offsets.zip(self.segments.iter().copied()).chain([(self.head.size, &[][..])]);
        segments.flat_map(move |(offset, segment)| {
            let gap = rest.split_off(..(offset - position) as usize).unwrap_or_default();
            position = offset + segment.len() as u64;
            [gap, segment]
        })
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
