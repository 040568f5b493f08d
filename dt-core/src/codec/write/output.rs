//! The sink that writes: into a first window, and then into the spare capacity of a buffer.
//!
//! Invariant: an [`Output`] has one [`Room`] at a time, which is the unwritten end of its current window. The rest of
//! that window is written, since each `put` fills what it takes or else ends the walk. While the window is in the
//! buffer, nothing else uses the buffer.
#![allow(unsafe_code)]

use super::scan::{Direct, Lending};
use super::{Need, Sink, Subject, Within, Writer};
use crate::codec::{EXTERNAL32, in_order};
use crate::config::Config;
use crate::error::{Result, error};
use crate::type_map::TypeMap;
use crate::walk::memory::blank;
use crate::walk::{Attributes, Walk, bulk};
use crate::walk::{Context, Fidelity, Message, Out, Plain, Rule, Trail, Visitor, Walked};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

/// What is left of a window.
#[derive(Debug)]
pub(crate) struct Room {
    at: NonNull<u8>,
    end: *mut u8,
}

impl Room {
    #[inline(always)]
    fn of(window: &mut Out) -> Self {
        let len = window.len();
        let at = NonNull::from(window).cast::<u8>();
        Self { at, end: at.as_ptr().wrapping_add(len) }
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.end.addr() - self.at.addr().get()
    }
}

/// Decides what becomes of a writer at the end of each window.
pub(crate) trait Drain {
    /// Tells how many bytes the writer gets next in the buffer, unless it is to stop. It may take bytes out first.
    ///
    /// `first` is what the first window holds, if that is the one that has ended.
    fn make_room(&mut self, first: &[u8], buffer: &mut Vec<u8>, need: Need) -> Result<Option<usize>>;

    /// Takes a sub-buffer from where it is, and tells whether it has.
    fn lend(&mut self, _: Direct) -> bool {
        false
    }

    /// Hears how many elements the next sub-buffer with no count has.
    fn note_length(&mut self, _: u64) {}

    /// Hears of so many elements of a sub-buffer that have no bytes.
    fn note_byteless(&mut self, _count: u64, _: &TypeMap) -> Result<()> {
        Ok(())
    }
}

pub(crate) struct Overflow<'a> {
    pub(crate) buffer: &'a mut Vec<u8>,
    pub(crate) drain: &'a mut dyn Drain,
}

/// How a writer starts.
pub(crate) struct Setup<'a> {
    pub(crate) context: Context,
    pub(crate) subject: Subject,
    /// The offset of its first window.
    pub(crate) position: u64,
    /// With none, it stops at that window's end.
    pub(crate) overflow: Option<Overflow<'a>>,
    pub(crate) swaps: bool,
    pub(crate) lending: Lending,
    /// Whether a window that is made for a buffered value ends with it.
    pub(crate) stops: bool,
    /// The bytes that stand for each buffered value which may not pack back to them.
    pub(crate) replay: Option<core::slice::Iter<'a, &'a [u8]>>,
}

impl Setup<'_> {
    #[inline(always)]
    pub(crate) fn new(config: &Config) -> Self {
        Self::within(Context::new(config), config.swaps())
    }

    #[inline(always)]
    pub(super) fn within(context: Context, swaps: bool) -> Self {
        let (subject, lending) = (Subject::Source, Lending::NONE);
        Self { context, subject, position: 0, overflow: None, swaps, lending, stops: false, replay: None }
    }
}

/// What has become of a writer.
pub(crate) struct Written<'f> {
    /// What its first window holds, unless it has failed there.
    pub(crate) first: &'f [u8],
    /// Whether it has come to that window's end.
    pub(crate) has_overflowed: bool,
    /// The offset at which the last buffered value has begun.
    pub(crate) last_buffered: u64,
    /// The offset at which its walk has ended, unless it has stopped.
    pub(crate) end: Result<u64, Option<Box<Trail>>>,
}

/// Runs `walk` on a writer. Unless that `IS_FLEXIBLE`, it writes external32, and neither lends nor stops nor replays.
#[inline(always)]
pub(crate) fn write<'f, 'a, const IS_FLEXIBLE: bool>(
    Setup { context, subject, position, overflow, swaps, lending, stops, replay }: Setup<'a>,
    first: &'f mut Out,
    walk: impl FnOnce(&mut Writer<Output<'a, IS_FLEXIBLE>>, Room) -> Walked<Room>,
) -> Written<'f> {
    let room = Room::of(first);
    let (start, end) = (room.at, position + room.len() as u64);
    let output =
        Output { start, end, first_len: None, last_buffered: 0, overflow, swaps, lending, stops, replay };
    let mut writer = Writer::new(context, output, subject);
    let walked = walk(&mut writer, room);
    let has_overflowed = writer.sink.first_len.is_some();
    let end = walked.map(|rest| writer.sink.close(rest)).map(|_| writer.sink.end);
    // SAFETY: the first window is borrowed for `'f`, and by the invariant so much of it is written.
    let first = unsafe { core::slice::from_raw_parts(start.as_ptr(), writer.sink.first_len.unwrap_or(0)) };
    Written { first, has_overflowed, last_buffered: writer.sink.last_buffered, end: writer.context.end(end) }
}

/// Only [`write`] makes one, and its first window lasts as long as it does.
pub(crate) struct Output<'a, const IS_FLEXIBLE: bool> {
    /// Where the current window starts.
    start: NonNull<u8>,
    /// The offset at which it ends.
    end: u64,
    /// How many bytes the first window holds, once it has ended.
    first_len: Option<usize>,
    last_buffered: u64,
    overflow: Option<Overflow<'a>>,
    swaps: bool,
    lending: Lending,
    stops: bool,
    replay: Option<core::slice::Iter<'a, &'a [u8]>>,
}

impl<const IS_FLEXIBLE: bool> Output<'_, IS_FLEXIBLE> {
    /// Ends the current window, and gives its bytes if it is the first.
    #[inline(always)]
    fn close(&mut self, room: Room) -> *const [u8] {
        let len = room.at.addr().get() - self.start.addr().get();
        let start = core::mem::replace(&mut self.start, room.at).as_ptr();
        self.end -= room.len() as u64;
        if self.first_len.is_none() {
            self.first_len = Some(len);
            return core::ptr::slice_from_raw_parts(start, len);
        }
        if let Some(Overflow { buffer, .. }) = &mut self.overflow {
            // SAFETY: the window starts at the buffer's length, and by the invariant so much of it is written.
            unsafe { buffer.set_len(buffer.len() + len) };
        }
        &[]
    }
}

impl<const IS_FLEXIBLE: bool> Sink for Output<'_, IS_FLEXIBLE> {
    type Room = Room;

    const WRITES: bool = true;
    const IS_FLEXIBLE: bool = IS_FLEXIBLE;

    #[inline(always)]
    fn left(room: &Room) -> u64 {
        room.len() as u64
    }

    #[inline(always)]
    fn end(&self) -> u64 {
        self.end
    }

    #[inline(always)]
    fn swaps(&self) -> bool {
        if IS_FLEXIBLE { self.swaps } else { EXTERNAL32 }
    }

    fn more(&mut self, room: Room, need: Need) -> Result<Option<Room>> {
        // SAFETY: they are written, and their window has ended.
        let first = unsafe { &*self.close(room) };
        let Some(Overflow { buffer, drain }) = &mut self.overflow else { return Ok(None) };
        let Some(len) = drain.make_room(first, buffer, need)? else { return Ok(None) };
        let room = Room::of(Out::wrap(&mut reserve(buffer, len)?[..len]));
        self.start = room.at;
        self.end += len as u64;
        Ok(Some(room))
    }

    #[inline(always)]
    fn put(
        writer: &mut Writer<Self>,
        mut room: Room,
        len: u64,
        index: u32,
        fill: impl FnOnce(&mut Out, bool) -> Result<()>,
    ) -> Walked<(Room, Result<()>)> {
        if Self::left(&room) < len {
            room = writer.refill_field(room, len, index)?;
        }
        // SAFETY: the room has `len` bytes, as has been checked here or by `refill_field`. By the invariant they are
        // writable, and nothing else uses them.
        let (out, rest) =
            unsafe { (Out::from_raw(room.at.as_ptr(), len as usize), room.at.add(len as usize)) };
        Ok((Room { at: rest, ..room }, fill(out, writer.sink.swaps())))
    }

    #[inline(always)]
    fn put_small<T: Walk<F>, F: Attributes>(&self, room: Room, items: &[T]) -> (Room, usize) {
        // SAFETY: by the invariant, the room is writable and nothing else uses it. So much of it is then written.
        unsafe {
            let out = Out::from_raw(room.at.as_ptr(), room.len());
            let (count, len) = in_order!(IS_FLEXIBLE, self.swaps(), bulk::encode_small::<T, F>(items, out));
            (Room { at: room.at.add(len), ..room }, count)
        }
    }

    #[inline]
    fn buffered(
        writer: &mut Writer<Self>,
        room: Room,
        least: u64,
        fidelity: Fidelity,
        mut walk: impl FnMut(&mut Writer<Self>, Room) -> Walked<Room>,
    ) -> Walked<Room> {
        if IS_FLEXIBLE && writer.within == Within::Message {
            return outermost_buffered(writer, room, least, fidelity, &mut walk);
        }
        walk(writer, room)
    }

    fn is_past_window(&self) -> bool {
        self.stops && self.first_len.is_some()
    }

    #[inline(always)]
    fn lending(&self) -> Lending {
        if IS_FLEXIBLE { self.lending } else { Lending::NONE }
    }

    fn lend(&mut self, _: &mut Room, run: Direct) -> bool {
        let is_taken = self.overflow.as_mut().is_some_and(|overflow| overflow.drain.lend(run));
        self.end += if is_taken { run.len as u64 } else { 0 };
        is_taken
    }

    #[inline]
    fn note_length(&mut self, length: u64) {
        if let (true, Some(overflow)) = (IS_FLEXIBLE, &mut self.overflow) {
            overflow.drain.note_length(length);
        }
    }

    fn note_byteless(&mut self, count: u64, element: &TypeMap) -> Result<()> {
        self.overflow.as_mut().map_or(Ok(()), |overflow| overflow.drain.note_byteless(count, element))
    }
}

/// A buffer's spare capacity, which has at least `len` bytes.
#[inline]
pub(crate) fn reserve(buffer: &mut Vec<u8>, len: usize) -> Result<&mut [MaybeUninit<u8>]> {
    let refused = || error!(OutOfMemory, "cannot allocate {len} bytes for the packed message");
    if buffer.capacity() == 0 {
        *buffer = blank::with_capacity(len).ok_or_else(refused)?;
    } else if len > buffer.capacity() - buffer.len() {
        buffer.try_reserve_exact(len).map_err(|_| refused())?;
    }
    Ok(buffer.spare_capacity_mut())
}

type OutputWalk<'w, 'a, const IS_FLEXIBLE: bool> =
    &'w mut dyn FnMut(&mut Writer<Output<'a, IS_FLEXIBLE>>, Room) -> Walked<Room>;

fn outermost_buffered<'a, const IS_FLEXIBLE: bool>(
    writer: &mut Writer<Output<'a, IS_FLEXIBLE>>,
    mut room: Room,
    least: u64,
    fidelity: Fidelity,
    walk: OutputWalk<'_, 'a, IS_FLEXIBLE>,
) -> Walked<Room> {
    // A walk that is to stop does so before anything is converted.
    if room.len() == 0 && (least > 0 || writer.sink.is_past_window()) {
        room = writer.refill(room, 1, least)?;
    }
    writer.sink.last_buffered = writer.position(&room);
    let end = writer.sink.end;
    writer.within = Within::Buffered;
    let mut rest =
        match writer.sink.replay.as_mut().filter(|_| fidelity == Fidelity::Loose).map(Iterator::next) {
            None => walk(writer, room)?,
            Some(Some(bytes)) => writer.send_sequence::<u8, Plain>(room, *bytes, Rule::ARRAY, ())?,
            Some(None) => return Err(writer.context.pause(writer.position(&room), 0, 0)),
        };
    writer.within = Within::Message;
    if writer.sink.stops && writer.sink.end != end {
        writer.sink.end -= rest.len() as u64;
        rest.end = rest.at.as_ptr();
    }
    Ok(rest)
}

/// Appends a message by its shortcut, if it has one and that can be taken within `most` bytes.
#[inline(always)]
pub(crate) fn append_at_once<M: Message, const IS_FLEXIBLE: bool>(
    message: &M,
    swaps: bool,
    buffer: &mut Vec<u8>,
    most: u64,
) -> bool {
    let len = message.most();
    if M::HAS_SHORTCUT
        && len <= most.min(isize::MAX as u64)
        // A buffer that is appended to again and again must grow by doubling.
        && (buffer.is_empty() || buffer.try_reserve(len as usize).is_ok())
        && let Ok(room) = reserve(buffer, len as usize)
        && let Some(written) = at_once::<M, IS_FLEXIBLE>(message, swaps, Out::wrap(&mut room[..len as usize]))
    {
        // SAFETY: a shortcut that does not fail has written as many bytes as it tells.
        unsafe { buffer.set_len(buffer.len() + written) };
        return true;
    }
    false
}

/// Packs a message by its shortcut, if it has one and that can be taken, and tells its size.
#[inline(always)]
pub(crate) fn at_once<M: Message, const IS_FLEXIBLE: bool>(
    message: &M,
    swaps: bool,
    out: &mut Out,
) -> Option<usize> {
    if M::HAS_SHORTCUT { in_order!(IS_FLEXIBLE, swaps, M::pack_at_once(message, out)) } else { None }
}

/// The same, and it gives the bytes.
#[cfg(feature = "std")]
#[inline(always)]
pub(crate) fn bytes_at_once<'a, M: Message, const IS_FLEXIBLE: bool>(
    message: &M,
    swaps: bool,
    out: &'a mut Out,
) -> Option<&'a [u8]> {
    let len = at_once::<M, IS_FLEXIBLE>(message, swaps, out)?;
    // SAFETY: a shortcut that does not fail has written as many bytes as it tells.
    Some(unsafe { core::slice::from_raw_parts(out.as_mut_ptr(), len) })
}

/// Room on the stack, which is never zeroed.
#[inline(always)]
pub(crate) fn stack_window<const N: usize>() -> [MaybeUninit<u8>; N] {
    [const { MaybeUninit::uninit() }; N]
}
