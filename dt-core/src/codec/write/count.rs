//! The sink that only counts. It measures a message, and finds the place of an offset.

use super::scan::{Direct, Lending, Scan};
use super::{Need, Sink, Within, Writer};
use crate::error::Result;
use crate::walk::{Fidelity, Out, Visitor, Walked};

/// Its room is a number of bytes.
pub(crate) struct Counter<const SCANS: bool = false> {
    end: u64,
    /// How much further the window may be stretched, so that it does not end inside a run or a leaf.
    pub(crate) reserve: u64,
    /// Whether a leaf that goes past that too is passed, if it starts before.
    pub(crate) rounds_up: bool,
    /// Whether to end the window once a slow `len` has been computed.
    pub(crate) ends_after_lens: bool,
    pub(crate) lending: Lending,
    /// How many bytes have been in sub-buffers that could be lent.
    pub(crate) lent: u64,
    pub(crate) scan: Option<alloc::boxed::Box<Scan>>,
}

impl<const SCANS: bool> Counter<SCANS> {
    /// One whose window ends at this offset.
    #[inline]
    pub(crate) fn until(end: u64) -> Self {
        Self {
            end,
            reserve: 0,
            rounds_up: false,
            ends_after_lens: false,
            lending: Lending::NONE,
            lent: 0,
            scan: None,
        }
    }
}

impl<const SCANS: bool> Sink for Counter<SCANS> {
    type Room = u64;

    const WRITES: bool = false;
    const IS_FLEXIBLE: bool = false;
    const SCANS: bool = SCANS;

    #[inline(always)]
    fn left(room: &u64) -> u64 {
        *room
    }

    #[inline(always)]
    fn end(&self) -> u64 {
        self.end
    }

    fn swaps(&self) -> bool {
        false
    }

    fn more(&mut self, room: u64, need: Need) -> Result<Option<u64>> {
        let room = self.stretch(room, need.wanted);
        if room < need.least && room > 0 && self.rounds_up {
            self.end += need.least - room;
            return Ok(Some(need.least));
        }
        Ok(Some(room).filter(|&room| room >= need.least))
    }

    #[inline(always)]
    fn put(
        writer: &mut Writer<Self>,
        mut room: u64,
        len: u64,
        index: u32,
        _: impl FnOnce(&mut Out, bool) -> Result<()>,
    ) -> Walked<(u64, Result<()>)> {
        if room < len {
            room = writer.refill_field(room, len, index)?;
        }
        Ok((room - len, Ok(())))
    }

    /// It is measured whole, and is then one leaf.
    fn buffered(
        writer: &mut Writer<Self>,
        room: u64,
        least: u64,
        _: Fidelity,
        mut walk: impl FnMut(&mut Writer<Self>, u64) -> Walked<u64>,
    ) -> Walked<u64> {
        if writer.within != Within::Message {
            return walk(writer, room);
        }
        let size = if room == 0 && least > 0 { least } else { measure_buffered(writer, room, &mut walk)? };
        Ok(Self::put(writer, room, size, super::NO_STEP, |_, _| Ok(()))?.0)
    }

    #[inline(always)]
    fn lending(&self) -> Lending {
        self.lending
    }

    fn lend(&mut self, room: &mut u64, run: Direct) -> bool {
        let Some(rest) = room.checked_sub(run.len as u64) else { return false };
        self.lent += run.len as u64;
        *room = rest;
        true
    }

    fn stretch(&mut self, room: u64, len: u64) -> u64 {
        let more = if room > 0 { len.saturating_sub(room).min(self.reserve) } else { 0 };
        self.reserve -= more;
        self.end += more;
        room + more
    }

    fn after_slow_lens(&mut self, room: u64) -> u64 {
        if !self.ends_after_lens {
            return room;
        }
        self.reserve += room;
        self.end -= room;
        0
    }

    #[inline]
    fn scan(&mut self) -> Option<&mut Scan> {
        self.scan.as_deref_mut()
    }
}

type CounterWalk<'a, const SCANS: bool> = &'a mut dyn FnMut(&mut Writer<Counter<SCANS>>, u64) -> Walked<u64>;

#[inline(never)]
fn measure_buffered<const SCANS: bool>(
    writer: &mut Writer<Counter<SCANS>>,
    room: u64,
    walk: CounterWalk<'_, SCANS>,
) -> Walked<u64> {
    let all = u64::MAX - writer.position(&room);
    let (end, reserve, depth) = (writer.sink.end, writer.sink.reserve, writer.context.depth);
    (writer.sink.end, writer.sink.reserve, writer.within) = (u64::MAX, 0, Within::Buffered);
    let rest = walk(writer, all).or_else(|_| {
        // Which entry of a hash table fails first, and where, depends on their order.
        (writer.context.depth, writer.within) = (depth, Within::SortedBuffered);
        walk(writer, all)
    })?;
    (writer.sink.end, writer.sink.reserve, writer.within) = (end, reserve, Within::Message);
    Ok(all - rest)
}
