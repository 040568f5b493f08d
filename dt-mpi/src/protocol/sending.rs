//! The messages of one value on their way.
//!
//! A send must finish once its receive is posted, even if the receiver then sits in a plain MPI call, where it
//! cannot take a body. So a head goes synchronously, and the receiver answers it when it is ready for the body.
//! If the head has matched and no answer comes, a copy of the body is left with MPI.

use super::parcel::{Load, cut};
use super::sizes;
use super::tags::{BodyTags, Lease};
use crate::sys::{Duplicate, Envelope, Kept, Loans, Mode, Scratch, Transfer, make_room};
use dt_core::Result;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The two duplicates that a `Comm` sends on.
#[derive(Debug)]
pub(crate) struct Roads {
    /// For the first messages of sends, which the user's receives match.
    pub(crate) main: Arc<Duplicate>,
    /// For all else; see [`tags`](super::tags).
    pub(crate) lane: Arc<Duplicate>,
    pub(crate) tags: Arc<BodyTags>,
}

/// How far a send with a body has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Progress {
    /// It waits for MPI, or for a receive to be posted.
    Going,
    /// The receiver waits for the pieces that have not been started.
    Ready,
    /// A receive has matched it, and its rank does not answer.
    Late,
    /// It has all gone, or its receiver wants no more of it.
    Done,
}

/// A value with a body. If it is dropped, what has been started goes on.
#[derive(Debug)]
pub(crate) struct Sending {
    head: Transfer,
    answer: Transfer,
    start: Instant,
    /// When the answer is late, once the head has matched.
    due: Option<Instant>,
    size: u64,
    transfers: Vec<Transfer>,
    /// How many pieces have not been started.
    owed: u64,
    lane: Arc<Duplicate>,
    to: Envelope,
    /// Each transfer keeps it too. The last piece is synchronous, so the tag stays ours until all have matched.
    lease: Arc<Lease>,
}

/// How long an answer may take from the start of its send. A receiver that computes between posting and waiting looks like one in a plain
/// call, and a body that is left may not move until its sender next calls MPI. So it is long.
fn patience(size: u64) -> Duration {
    Duration::from_secs(1) + Duration::from_nanos(size)
}

/// How long it may take from when the head is found to have matched, if that is later.
const GRACE: Duration = Duration::from_millis(50);

impl Sending {
    /// Sends the head after the bytes of `first`, and starts the pieces that are packed.
    pub(crate) fn start(
        roads: &Roads,
        mut first: Scratch,
        load: &mut Load<'_>,
        to: Envelope,
    ) -> Result<Self> {
        let lease = Arc::new(roads.tags.lease()?);
        let size = load.head.size;
        load.write_first(lease.tag, &mut first);
        let owed = match load.is_streamed() {
            true => size.div_ceil(sizes::piece(size) as u64),
            false => load.pieces().count() as u64,
        };
        let mut sending = Self {
            head: Transfer::sending(&roads.main, first, to, Mode::Synchronous)?,
            answer: Transfer::keeping(Scratch::new(), lease.clone()),
            start: Instant::now(),
            due: None,
            size,
            transfers: Vec::new(),
            owed,
            lane: roads.lane.clone(),
            to: Envelope { tag: lease.tag, ..to },
            lease,
        };
        sending.answer.await_signal(&roads.lane, Envelope { tag: sending.to.tag + 1, ..to })?;
        let pieces = load.packed_pieces();
        sending.start_pieces(std::mem::replace(&mut load.packed, Scratch::new()), pieces).map(|()| sending)
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    /// Has `send` start the next piece.
    pub(crate) fn next(&mut self, send: impl FnOnce(&Duplicate, Envelope, Mode) -> Result<()>) -> Result<()> {
        let mode = if self.owed == 1 { Mode::Synchronous } else { Mode::Standard };
        send(&self.lane, self.to, mode).map(|()| self.owed -= 1)
    }

    /// Starts the next pieces, which are parts of a buffer.
    pub(crate) fn start_pieces(
        &mut self,
        bytes: Scratch,
        mut pieces: impl Iterator<Item = Range<usize>>,
    ) -> Result<()> {
        let mut transfer = Transfer::keeping(bytes, self.lease.clone());
        pieces.try_for_each(|piece| self.next(|lane, to, mode| transfer.send(lane, piece, to, mode)))?;
        self.transfers.push(transfer);
        Ok(())
    }

    /// Starts the segments of a load from where they are.
    ///
    /// # Safety
    ///
    /// They must stay readable and unchanged for as long as `owner` is kept.
    #[allow(unsafe_code)]
    pub(crate) unsafe fn start_owned(&mut self, load: &Load<'_>, owner: Kept) -> Result<()> {
        let mut transfer = Transfer::keeping(Scratch::new(), Arc::new((owner, self.lease.clone())));
        for piece in load.segment_pieces() {
            // SAFETY: the transfer keeps the owner.
            self.next(|lane, to, mode| unsafe { transfer.send_kept(lane, piece, to, mode) })?;
        }
        self.transfers.push(transfer);
        Ok(())
    }

    /// Moves it on, and never waits.
    pub(crate) fn poll(&mut self) -> Result<Progress> {
        let is_matched = self.head.is_done()?;
        if !self.answer.is_done()? {
            let is_late = is_matched && {
                let now = Instant::now();
                now > *self.due.get_or_insert((self.start + patience(self.size)).max(now + GRACE))
            };
            return Ok(if is_late { Progress::Late } else { Progress::Going });
        }
        if !self.answer.bytes().is_empty() {
            return Ok(Progress::Done);
        }
        if self.owed > 0 {
            return Ok(Progress::Ready);
        }
        let mut is_done = is_matched;
        for transfer in &mut self.transfers {
            is_done &= transfer.is_done()?;
        }
        Ok(if is_done { Progress::Done } else { Progress::Going })
    }

    /// Moves it on, and tells whether its sender need wait no longer. All of its pieces have been started.
    pub(crate) fn is_over(&mut self) -> Result<bool> {
        Ok(self.poll()? != Progress::Going)
    }

    /// The same, where it has yet to start the segments of `load`. It lends them to a receiver that is ready.
    pub(crate) fn lend<'a>(&mut self, load: &Load<'a>, loans: &mut Loans<'a>) -> Result<bool> {
        match self.poll()? {
            Progress::Going => Ok(false),
            Progress::Ready => {
                for piece in load.segment_pieces() {
                    self.next(|lane, to, mode| loans.send(lane, piece, to, mode))?;
                }
                Ok(false)
            }
            Progress::Late => self.start_copy(load),
            Progress::Done => loans.is_done(),
        }
    }

    /// Starts a copy of the segments, and tells whether there was memory for that.
    fn start_copy(&mut self, load: &Load<'_>) -> Result<bool> {
        if self.owed == 0 {
            return Ok(true);
        }
        let mut copy = Scratch::new();
        if make_room(&mut copy, load.segments.iter().map(|segment| segment.bytes.len() as u64).sum()).is_err()
        {
            return Ok(false);
        }
        let mut pieces = Vec::new();
        for segment in &load.segments {
            pieces.extend(cut(copy.len()..copy.len() + segment.bytes.len(), sizes::piece(self.size)));
            copy.extend_from_slice(segment.bytes);
        }
        self.start_pieces(copy, pieces.into_iter()).map(|()| true)
    }
}

/// The user's code can leave pieces owed, by a panic or by changing its answer, and so can a receiver that closes.
/// Empty ones release the receiver.
impl Drop for Sending {
    fn drop(&mut self) {
        if self.owed > 0 {
            let _ = self.start_pieces(Scratch::new(), (0..self.owed).map(|_| 0..0));
        }
    }
}
