//! The pieces that follow a head. They are kept, looked at one by one, or put straight into a target.

use super::head::{Head, TABLE_ENTRY, Way};
use super::sizes;
use crate::error;
use crate::sys::{Duplicate, Envelope, Idle, Scratch, Transfer, lending, make_room, spin_until};
use dt_core::transport::Inlet;
use dt_core::{Error, ErrorKind, Result};
use std::ops::Range;
use std::sync::Arc;

/// How the pieces come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Delivery {
    /// As messages, whose sender awaits an answer with the next tag.
    Asking,
    Messages,
    /// Each by `MPI_Bcast`, which every rank is sure to call.
    Broadcast,
}

#[derive(Debug)]
struct Origin {
    lane: Arc<Duplicate>,
    from: Envelope,
    delivery: Delivery,
}

impl Origin {
    /// Starts to receive the next piece behind the bytes of a transfer that has the room.
    fn start(&self, transfer: &mut Transfer, len: usize) -> Result<()> {
        if self.delivery != Delivery::Broadcast {
            return transfer.receive(&self.lane, len, self.from.filter());
        }
        let bytes = transfer.bytes_mut();
        let start = bytes.len();
        bytes.resize(start + len, 0);
        self.lane.take_broadcast(&mut bytes[start..], self.from.peer)
    }
}

#[derive(Debug)]
pub(crate) struct Body {
    pub(crate) head: Head,
    origin: Origin,
    /// The start of what follows the head.
    kept: Transfer,
    /// The one piece that is looked at.
    window: Transfer,
    /// How much of what follows the head has been started.
    started: u64,
    /// Where the parts end that are cut into pieces each by itself, as far as that is known.
    ends: Vec<u64>,
    /// Where the segments lie in the packed value, once the table has come.
    segments: Vec<Range<u64>>,
    /// Whether all is to be kept.
    pub(crate) is_staged: bool,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Sound,
    /// The sender has given up, and its remaining pieces are empty.
    Abandoned,
    /// MPI has failed, or the head makes no sense, so nothing more can be expected.
    Broken,
}

#[cold]
fn nonsense() -> Error {
    error!(Damaged, "the parts of the message do not add up")
}

#[cold]
fn abandoned() -> Error {
    error!(Truncated, "the sender has given up in the middle of the value")
}

/// Moves a transfer on, and tells whether it is idle then.
fn land(transfer: &mut Transfer, state: &mut State) -> Result<bool> {
    while let Some(receipt) = transfer.poll()? {
        if receipt.len == 0 {
            *state = State::Abandoned;
        }
    }
    Ok(transfer.is_idle())
}

impl Body {
    /// `inline` is what followed the head in the first message.
    pub(crate) fn new(
        head: Head,
        inline: &[u8],
        lane: &Arc<Duplicate>,
        sender: mpi::Rank,
        delivery: Delivery,
    ) -> Box<Self> {
        let mut kept = Scratch::new();
        kept.extend_from_slice(inline);
        let first_end = match head.way {
            Way::Direct { segments } => segments.saturating_mul(TABLE_ENTRY),
            _ => head.size,
        };
        Box::new(Self {
            head,
            origin: Origin {
                lane: lane.clone(),
                from: Envelope { peer: sender, tag: head.body_tag },
                delivery,
            },
            kept: Transfer::new(kept),
            window: Transfer::empty(),
            started: inline.len() as u64,
            ends: vec![first_end],
            segments: Vec::new(),
            is_staged: false,
            state: State::Sound,
        })
    }

    /// What has been kept of all that follows the head.
    pub(crate) fn kept(&self) -> Result<&[u8]> {
        if self.state == State::Sound { Ok(self.kept.bytes()) } else { Err(abandoned()) }
    }

    /// How many bytes follow the head before the first segment.
    pub(crate) fn preamble(&self) -> u64 {
        self.ends.get(1).copied().unwrap_or(0)
    }

    /// Runs a step, after whose failure the body is given up.
    fn step<R>(&mut self, step: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        if self.state == State::Broken {
            return Err(nonsense());
        }
        step(self).inspect_err(|error| {
            if error.kind() != ErrorKind::OutOfMemory {
                self.state = State::Broken;
            }
        })
    }

    /// Tells the sender that it may go on, and that all will be taken with no more ado.
    pub(crate) fn answer(&mut self) -> Result<()> {
        self.signal(None)
    }

    /// Tells it that nothing will be taken, unless it has had its answer.
    pub(crate) fn decline(&mut self) -> Result<()> {
        self.signal(Some(0))
    }

    fn signal(&mut self, byte: Option<u8>) -> Result<()> {
        if self.origin.delivery != Delivery::Asking {
            return Ok(());
        }
        self.origin.delivery = Delivery::Messages;
        let to = Envelope { tag: self.origin.from.tag + 1, ..self.origin.from };
        self.step(|body| Transfer::signal(&body.origin.lane, byte, to))
    }

    fn next_len(&self) -> usize {
        let end = self.ends.get(self.ends.partition_point(|&end| end <= self.started));
        end.map_or(0, |end| (end - self.started).min(sizes::piece(self.head.size) as u64) as usize)
    }

    /// Starts to keep the bytes up to `goal`, which is the end of a part, and tells whether all are started.
    fn start_keeping(&mut self, goal: u64) -> Result<bool> {
        if goal > self.kept.bytes().capacity() as u64 {
            if !self.land()? {
                return Ok(false);
            }
            make_room(self.kept.bytes_mut(), goal)?;
        }
        while self.started < goal {
            let len = self.next_len();
            self.origin.start(&mut self.kept, len)?;
            self.started += len as u64;
        }
        Ok(true)
    }

    /// Tells whether all that is to be kept has come.
    fn land(&mut self) -> Result<bool> {
        land(&mut self.kept, &mut self.state)
    }

    /// Whether it is known how the body is cut. For segments, that takes their table.
    fn learn_cuts(&mut self) -> Result<bool> {
        let (Way::Direct { .. }, &[table]) = (self.head.way, &self.ends[..]) else { return Ok(true) };
        if !self.start_keeping(table)? || !self.land()? {
            return Ok(false);
        }
        let table = self.kept.bytes().get(..table as usize).ok_or_else(nonsense)?;
        let entries =
            table.as_chunks().0.chunks_exact(2).map(|entry| [entry[0], entry[1]].map(u64::from_le_bytes));
        self.segments = entries.map(|[offset, len]| offset..offset.saturating_add(len)).collect();
        let lens = || self.segments.iter().map(|segment| segment.end - segment.start);
        let in_segments = Some(lens().fold(0, u64::saturating_add)).filter(|&len| len <= self.head.size);
        let mut end = self.head.total() - in_segments.ok_or_else(nonsense)?;
        if self.started > end {
            return Err(nonsense());
        }
        self.ends.push(end);
        for len in lens() {
            end += len;
            self.ends.push(end);
        }
        Ok(true)
    }

    /// Moves on towards keeping all, and tells whether that is done. It never waits.
    pub(crate) fn stage(&mut self) -> Result<bool> {
        self.step(|body| {
            if !body.learn_cuts()? || !body.start_keeping(body.head.total())? {
                return Ok(false);
            }
            body.is_staged = true;
            // Every piece has its room, so the sender needs nothing more of this rank.
            body.answer()?;
            body.land()
        })
    }

    /// Waits until it is known how the body is cut.
    pub(crate) fn open(&mut self, idle: Idle<'_>) -> Result<()> {
        self.step(|body| spin_until(idle, || body.learn_cuts()))
    }

    /// Waits until the bytes up to `goal` are kept.
    pub(crate) fn keep(&mut self, goal: u64, idle: Idle<'_>) -> Result<()> {
        self.step(|body| spin_until(idle, || Ok(body.start_keeping(goal)? && body.land()?)))
    }

    /// Waits for the next piece, and has it in the window. After the last, that is empty.
    fn glimpse(&mut self, idle: Idle<'_>) -> Result<()> {
        spin_until(&mut *idle, || Ok(self.learn_cuts()? && self.land()?))?;
        let len = self.next_len();
        self.window.bytes_mut().clear();
        if len > 0 {
            make_room(self.window.bytes_mut(), len as u64)?;
            self.origin.start(&mut self.window, len)?;
            self.started += len as u64;
        }
        spin_until(idle, || land(&mut self.window, &mut self.state))
    }

    /// Waits for the next piece, which is not kept. After the last, it is empty.
    fn next_piece(&mut self, idle: Idle<'_>) -> Result<&[u8]> {
        self.step(|body| body.glimpse(idle))?;
        if self.state == State::Sound { Ok(self.window.bytes()) } else { Err(abandoned()) }
    }

    /// Waits for the pieces that have not been taken, and throws them away.
    pub(crate) fn discard(&mut self, idle: Idle<'_>) {
        let _ = self.answer();
        let _ = self.step(|body| {
            while body.started < body.head.total() {
                body.glimpse(idle)?;
            }
            spin_until(idle, || body.land())
        });
    }

    /// Receives the next pieces straight into `room`.
    fn fill(&mut self, room: &mut [u8], idle: Idle<'_>) -> Result<()> {
        let Self { origin, started, state, head, .. } = self;
        *state = State::Broken;
        let is_short = lending(|loans| {
            for room in room.chunks_mut(sizes::piece(head.size)) {
                *started += room.len() as u64;
                match origin.delivery {
                    Delivery::Broadcast => origin.lane.take_broadcast(room, origin.from.peer)?,
                    _ => loans.receive(&origin.lane, room, origin.from)?,
                }
            }
            spin_until(idle, || loans.is_done()).map(|()| loans.is_short())
        })?;
        *state = State::Sound;
        if is_short { Err(abandoned()) } else { Ok(()) }
    }

    /// The value in order. All that is in front of its segments must have been kept.
    pub(crate) fn in_order<'b>(&'b mut self, idle: Idle<'b>) -> impl Inlet {
        let preamble = self.preamble() as usize;
        let (rest, left) = match self.head.way {
            Way::Direct { .. } => (self.ends[0] as usize..preamble, 0),
            _ => (0..0, self.head.size),
        };
        let mut value = InOrder { body: self, idle, position: 0, rest, next: 0, left, staged: preamble };
        value.advance(0);
        value
    }
}

/// A body as the packed value that it stands for. One with no table is one segment.
struct InOrder<'b> {
    body: &'b mut Body,
    idle: Idle<'b>,
    position: u64,
    /// What is left of the kept bytes between the segments.
    rest: Range<usize>,
    /// The next segment that has not begun, and what is left of the one that has.
    next: usize,
    left: u64,
    /// Where that goes on in the kept bytes, if all are kept.
    staged: usize,
}

impl InOrder<'_> {
    /// How many bytes of the rest come before the next segment.
    fn gap(&self) -> usize {
        let until = self.body.segments.get(self.next).map_or(u64::MAX, |segment| segment.start);
        until.saturating_sub(self.position).min(self.rest.len() as u64) as usize
    }

    /// Passes so many bytes of a segment, and begins the next if that is due.
    fn advance(&mut self, len: u64) {
        self.position += len;
        self.left -= len;
        if let (0, 0, Some(segment)) = (self.left, self.gap(), self.body.segments.get(self.next)) {
            self.left = segment.end - segment.start;
            self.next += 1;
        }
    }
}

impl Inlet for InOrder<'_> {
    fn next(&mut self, _: u64) -> Result<&[u8]> {
        if self.left > 0 && !self.body.is_staged {
            self.advance(self.left.min(self.body.next_len() as u64));
            return self.body.next_piece(self.idle);
        }
        let (start, len) =
            if self.left > 0 { (self.staged, self.left as usize) } else { (self.rest.start, self.gap()) };
        if self.left > 0 {
            self.staged += len;
            self.advance(len as u64);
        } else {
            self.rest.start += len;
            self.position += len as u64;
            self.advance(0);
        }
        self.body.kept()?.get(start..start + len).ok_or_else(nonsense)
    }

    fn direct_len(&self) -> u64 {
        if self.body.is_staged { 0 } else { self.left }
    }

    fn fill(&mut self, room: &mut [u8]) -> Result<()> {
        self.advance(room.len() as u64);
        self.body.fill(room, self.idle)
    }
}

/// Only a `Comm` that closes drops one that it has not taken, and then it throws away whatever comes.
impl Drop for Body {
    fn drop(&mut self) {
        let _ = self.decline();
    }
}
