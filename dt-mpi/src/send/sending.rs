//! The messages of one value on their way.
//!
//! On a `Comm`, a send must finish once its receive is posted, even if the receiver then sits in a plain MPI
//! call, where it cannot take a body. So a head goes synchronously, and the receiver answers it when it is
//! ready for the body. If the head has matched and no answer comes, the body is [left](super::left) with MPI.
//!
//! Invariant: each request reads a buffer of this value, or a segment that lasts for `'a`. Only a
//! `Sending<'static>` reaches the user, who may leak it, and its buffers with it.
#![allow(unsafe_code)]

use super::parcel::{Load, Parcel};
use crate::scratch::Scratch;
use crate::sizes;
use crate::sys::{self, Envelope, Flight, RawComm, Request, lock};
use dt_core::Result;
use mpi::Tag;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Where the bodies of a `Comm` go, so that no wildcard can match them.
#[derive(Debug)]
pub(crate) struct Lane {
    pub(crate) comm: RawComm,
    /// It never wraps, so a tag only comes again after all others.
    sent: AtomicU64,
    exchanges: AtomicU32,
}

impl Lane {
    /// The tag of the bodies of collectives.
    pub(crate) const COLLECTIVE: Tag = 0;
    /// That of the first messages of reductions.
    pub(crate) const REDUCTION: Tag = 1;
    /// Exchanges take this and the next in turn, since a rank may be one exchange ahead of another.
    const EXCHANGE: Tag = 2;
    /// The tags below this have such fixed uses.
    const FIRST: Tag = 16;

    pub(crate) fn new(comm: RawComm) -> Self {
        Self { comm, sent: AtomicU64::new(0), exchanges: AtomicU32::new(0) }
    }

    /// The tag of the first messages of the next exchange.
    pub(crate) fn next_exchange(&self) -> Tag {
        Self::EXCHANGE + (self.exchanges.fetch_add(1, Relaxed) % 2) as Tag
    }

    fn next_tag(&self) -> Tag {
        Self::body_tag(self.sent.fetch_add(1, Relaxed), sys::max_tag())
    }

    /// The tag of the `nth` body. The one after it is free for its answer.
    fn body_tag(nth: u64, max_tag: Tag) -> Tag {
        let pairs = (max_tag - Self::FIRST) as u64 / 2;
        Self::FIRST + 2 * (nth % pairs) as Tag
    }
}

/// Where a value goes.
#[derive(Clone, Copy)]
pub(crate) struct Address<'a> {
    pub(crate) to: Envelope,
    /// With none, the body follows its head under the same envelope.
    pub(crate) lane: Option<&'a Lane>,
    /// Whether even a small value is only sent once a receive has matched it.
    pub(crate) is_synchronous: bool,
}

/// How far a send has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Progress {
    /// It waits for MPI, or for a receive to be posted.
    Going,
    /// A receive has matched it, and its rank does not answer.
    Unanswered,
    Done,
}

/// What a sender knows of its receiver.
#[derive(Debug)]
enum Answer {
    /// The head has not been matched.
    Awaited(Request),
    /// It has been, and the answer is due by then.
    Due(Request, Instant),
    /// The receiver is ready, or is not asked.
    Given,
}

#[derive(Debug)]
pub(crate) struct Sending<'a> {
    // The requests come first, so that they are waited for before their buffers go.
    head: Request,
    body: Option<Box<Body<'a>>>,
    _first: Scratch,
}

#[derive(Debug)]
struct Body<'a> {
    flight: Flight,
    answer: Answer,
    to: Envelope,
    /// Whether the segments have yet to be started.
    is_held: bool,
    load: Load<'a>,
    /// The segments, if they have been copied.
    copy: Vec<u8>,
    /// What keeps the segments alive, if this does.
    owner: Option<Arc<dyn Owner>>,
}

/// A value that a send owns.
pub(crate) trait Owner: Send + Sync {}

impl<T: Send + Sync> Owner for T {}

impl std::fmt::Debug for dyn Owner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

/// How long an answer may take: as long as the copy that it would save, or a time slice.
fn patience(size: u64) -> Duration {
    Duration::from_millis(4) + Duration::from_nanos(size)
}

impl<'a> Sending<'a> {
    /// Starts the first message, and as much of the body as could be left behind.
    ///
    /// # Safety
    ///
    /// The result must not be leaked, unless the parcel has no segment.
    #[inline]
    pub(crate) unsafe fn start(parcel: Parcel<'a>, address: Address<'_>) -> Result<Self> {
        // SAFETY: the result is only leaked if it has no segment, and then none is outside an owner.
        unsafe { Self::start_owned(parcel, address, None) }
    }

    /// The same, for segments that may be in `owner`. Then all is started.
    ///
    /// # Safety
    ///
    /// The result must not be leaked, unless all segments are in the owner.
    #[inline]
    pub(crate) unsafe fn start_owned(
        parcel: Parcel<'a>,
        address: Address<'_>,
        owner: Option<Arc<dyn Owner>>,
    ) -> Result<Self> {
        /// Keeps another thread's message from coming between a head and its body.
        static TOGETHER: Mutex<()> = Mutex::new(());
        let _together = (address.lane.is_none() && sys::has_threads()).then(|| lock(&TOGETHER));
        match parcel {
            Parcel::Whole(first) => {
                // SAFETY: the buffer is on the heap, and outlives the request.
                let head = unsafe { address.to.start_send_as(&first, address.is_synchronous)? };
                Ok(Self { head, body: None, _first: first })
            }
            // SAFETY: its result is returned, so it is only leaked if all segments are in the owner.
            Parcel::Split(load) => unsafe { Self::start_split(load, address, owner) },
        }
    }

    /// # Safety
    ///
    /// That of [`start_owned`](Self::start_owned).
    unsafe fn start_split(
        load: Load<'a>,
        address: Address<'_>,
        owner: Option<Arc<dyn Owner>>,
    ) -> Result<Self> {
        let to = address.lane.map_or(address.to, |lane| Envelope {
            comm: lane.comm,
            tag: lane.next_tag(),
            ..address.to
        });
        let mut first = Scratch::new();
        load.write_first(to.tag, &mut first);
        // SAFETY: the buffer is on the heap, and outlives the request.
        let head = unsafe { address.to.start_send_as(&first, address.lane.is_some())? };
        let is_held = address.lane.is_some() && owner.is_none() && !load.segments.is_empty();
        let owner = owner.filter(|_| !load.segments.is_empty());
        let body = Body {
            flight: Flight::default(),
            answer: Answer::Given,
            to,
            is_held,
            load,
            copy: Vec::new(),
            owner,
        };
        let mut sending = Self { head, body: None, _first: first };
        let body = sending.body.insert(Box::new(body));
        // SAFETY: by the invariant, the pieces outlive the flight. An answer has no bytes.
        unsafe {
            if address.lane.is_some() {
                body.answer =
                    Answer::Awaited(Envelope { tag: to.tag + 1, ..to }.filter().start_receive(&mut [])?);
            }
            body.flight.send(body.load.packed_pieces(), to)?;
            if !is_held {
                body.flight.send(body.load.segment_pieces(), to)?;
            }
        }
        Ok(sending)
    }

    /// Moves it on, and never waits.
    #[inline]
    pub(crate) fn poll(&mut self) -> Result<Progress> {
        let is_matched = self.head.is_complete()?;
        let progress = self.body.as_mut().map_or(Ok(Progress::Done), |body| body.poll(is_matched))?;
        Ok(if is_matched { progress } else { Progress::Going })
    }

    /// Whether its first message had gone at the last poll. If that is synchronous, a receive has matched it.
    pub(crate) fn is_matched(&self) -> bool {
        self.head.has_ended()
    }

    /// Where its body goes.
    pub(crate) fn body_envelope(&self) -> Option<Envelope> {
        self.body.as_ref().map(|body| body.to)
    }

    /// Starts the pieces of a body that was to be streamed, and has been packed after all.
    pub(crate) fn add_packed(&mut self, packed: Vec<u8>, size: u64) -> Result<()> {
        let Some(body) = self.body.as_mut().filter(|body| body.copy.is_empty()) else { return Ok(()) };
        body.copy = packed;
        let piece = sizes::piece(size);
        // If packing has failed, each piece is empty.
        let pieces = body
            .copy
            .chunks(piece)
            .chain(std::iter::repeat(&[][..]))
            .take(size.div_ceil(piece as u64) as usize);
        // SAFETY: the copy is on the heap, is not set again, and outlives the flight.
        unsafe { body.flight.send(pieces, body.to) }
    }

    /// Makes it independent of the source, by copying the segments. If they have been started, or there is no
    /// memory for that, it is given back.
    pub(crate) fn detach(mut self) -> Result<Result<Sending<'static>, Self>> {
        if let Some(body) =
            self.body.as_mut().filter(|body| body.owner.is_none() && !body.load.segments.is_empty())
        {
            let len = body.load.segments.iter().map(|segment| segment.len()).sum();
            if !body.is_held || body.copy.try_reserve_exact(len).is_err() {
                return Ok(Err(self));
            }
            body.load.segments.iter().for_each(|segment| body.copy.extend_from_slice(segment));
            let mut rest = &body.copy[..];
            let pieces = body.load.segment_pieces().map_while(|piece| rest.split_off(..piece.len()));
            // SAFETY: the copy is on the heap, is not set again, and outlives the flight.
            unsafe { body.flight.send(pieces, body.to)? };
            body.is_held = false;
            body.load.segments.clear();
        }
        // SAFETY: only the lifetime differs, and it has no segment but those that its owner keeps alive.
        Ok(Ok(unsafe { std::mem::transmute::<Self, Sending<'static>>(self) }))
    }
}

impl Body<'_> {
    fn poll(&mut self, is_matched: bool) -> Result<Progress> {
        if let Answer::Awaited(answer) | Answer::Due(answer, _) = &mut self.answer
            && answer.is_complete()?
        {
            self.answer = Answer::Given;
        }
        match std::mem::replace(&mut self.answer, Answer::Given) {
            Answer::Given => {
                if std::mem::take(&mut self.is_held) {
                    // SAFETY: by the invariant, the segments outlive the flight.
                    unsafe { self.flight.send(self.load.segment_pieces(), self.to)? };
                }
                return Ok(if self.flight.is_complete()? { Progress::Done } else { Progress::Going });
            }
            Answer::Awaited(answer) if is_matched => {
                self.answer = Answer::Due(answer, Instant::now() + patience(self.load.head.size))
            }
            waiting => self.answer = waiting,
        }
        let is_late = matches!(self.answer, Answer::Due(_, due) if Instant::now() > due);
        Ok(if is_late { Progress::Unanswered } else { Progress::Going })
    }
}

/// After one of MPI's errors, no answer may ever come.
impl Drop for Body<'_> {
    fn drop(&mut self) {
        if let Answer::Awaited(answer) | Answer::Due(answer, _) =
            std::mem::replace(&mut self.answer, Answer::Given)
            && sys::is_running()
        {
            answer.abandon();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Lane;

    /// The least that MPI allows as the greatest tag.
    const MAX_TAG: i32 = 32_767;

    #[test]
    fn the_tags_of_bodies_go_round_with_room_for_answers() {
        assert_eq!([0, 1, 16_374, 16_375].map(|nth| Lane::body_tag(nth, MAX_TAG)), [16, 18, 32_764, 16]);
    }

    #[test]
    fn no_tag_comes_again_early_after_four_billion_bodies() {
        assert_eq!([(1 << 32) - 1, 1 << 32].map(|nth| Lane::body_tag(nth, MAX_TAG)), [2606, 2608]);
    }
}
