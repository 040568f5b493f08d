//! Sends, and those that have been started.

use super::Comm;
use super::request::{Poll, Request, test, within};
use crate::protocol::call::Call;
use crate::protocol::parcel::{self, Load, Use};
use crate::protocol::sending::Sending;
use crate::protocol::sizes::POSTED;
use crate::protocol::stall::Awaited;
use crate::protocol::stream;
use crate::sys::{Envelope, Mode, Scratch, Transfer, lending};
use dt_core::transport::Outgoing;
use dt_core::{Error, Pack, Result, Source};
use mpi::{Rank, Tag};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

impl Comm {
    /// Sends a source. If it cannot be packed, nothing is sent.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// comm.send(&vec![1.5_f64; 100], 1, 0)?;
    /// # Ok(()) }
    /// ```
    #[inline]
    #[track_caller]
    pub fn send(&self, source: impl Source, to: Rank, tag: Tag) -> Result<()> {
        let call = Call::begin("send")?;
        let Some(to) = self.envelope(to, tag)? else { return Ok(()) };
        let outgoing = Outgoing::new(source);
        let mut first = self.context().next_message();
        match parcel::pack(&outgoing, &self.settings, POSTED, Use::Stream, &mut first)? {
            None => self.send_whole(&call, first, to),
            Some(load) => self.send_load(&call, &outgoing, first, load, to),
        }
    }

    #[inline]
    pub(super) fn start_whole(&self, first: Scratch, to: Envelope) -> Result<Transfer> {
        Transfer::sending(&self.context().roads.main, first, to, Mode::Standard)
    }

    fn send_whole(&self, call: &Call, first: Scratch, to: Envelope) -> Result<()> {
        let mut sent = self.start_whole(first, to)?;
        call.wait(Awaited::Peer(to.filter()), || sent.is_done())
    }

    #[inline(never)]
    fn send_load(
        &self,
        call: &Call,
        outgoing: &Outgoing<impl Source>,
        first: Scratch,
        mut load: Box<Load<'_>>,
        to: Envelope,
    ) -> Result<()> {
        let is_streamed = load.is_streamed();
        let mut sending = Sending::start(&self.context().roads, first, &mut load, to)?;
        let awaited = Awaited::Peer(to.filter());
        if is_streamed {
            call.turn_to(awaited);
            return stream::send(outgoing, &self.settings, sending, &mut || call.idle());
        }
        lending(|loans| call.wait(awaited, || sending.lend(&load, loans)))
    }

    /// Packs a source and starts sending it. The source is free again at once.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let request = comm.immediate_send("hello", 1, 0)?;
    /// request.wait()?;
    /// # Ok(()) }
    /// ```
    #[inline]
    #[track_caller]
    pub fn immediate_send(&self, source: impl Source, to: Rank, tag: Tag) -> Result<SendRequest<'static>> {
        let _call = Call::begin("immediate_send")?;
        let Some(to) = self.envelope(to, tag)? else { return Ok(SendRequest::new(Stage::Over(Ok(())))) };
        let mut first = self.context().next_message();
        let load = parcel::pack_copy(&Outgoing::new(source), &self.settings, POSTED, &mut first)?;
        Ok(SendRequest::new(match load {
            None => Stage::Whole(self.start_whole(first, to)?, to),
            Some(mut load) => {
                Stage::Body(Sending::start(&self.context().roads, first, &mut load, to)?.into(), to)
            }
        }))
    }

    /// Starts sending a value from its own memory, with no copy of its large sub-buffers. Waiting gives it back.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let request = comm.immediate_send_owned(vec![0.5_f64; 1 << 20], 1, 0)?;
    /// let cells: Vec<f64> = request.wait()?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn immediate_send_owned<T: Pack + Clone + Send + Sync + 'static>(
        &self,
        value: T,
        to: Rank,
        tag: Tag,
    ) -> Result<OwnedRequest<T>, Unsent<T>> {
        let value = Arc::new(value);
        match Call::begin("immediate_send_owned").and_then(|_call| self.start_shared(&value, to, tag)) {
            Ok(stage) => Ok(OwnedRequest { request: SendRequest::new(stage), value }),
            Err(error) => Err(Unsent { value: Arc::unwrap_or_clone(value), error }),
        }
    }

    #[allow(unsafe_code)]
    fn start_shared<T: Pack + Send + Sync + 'static>(
        &self,
        value: &Arc<T>,
        to: Rank,
        tag: Tag,
    ) -> Result<Stage> {
        let Some(to) = self.envelope(to, tag)? else { return Ok(Stage::Over(Ok(()))) };
        let outgoing = Outgoing::new(&**value);
        let mut first = self.context().next_message();
        let Some(mut load) = parcel::pack(&outgoing, &self.settings, POSTED, Use::Borrow, &mut first)? else {
            return Ok(Stage::Whole(self.start_whole(first, to)?, to));
        };
        let mut sending = Sending::start(&self.context().roads, first, &mut load, to)?;
        if !load.segments.is_empty() {
            // SAFETY: the segments are borrowed from the value, not from `outgoing`. While an `Arc` of it is kept,
            // it is neither dropped, moved nor changed.
            unsafe { sending.start_owned(&load, value.clone())? };
        }
        Ok(Stage::Body(sending.into(), to))
    }
}

/// A send that has been started. It owns a packed copy of the value, so it borrows nothing of it
/// and is sound to leak.
///
/// If it is dropped, the send goes on, and a later call frees the copy.
#[derive(Debug)]
#[must_use = "a send's error is only seen by waiting for it"]
pub struct SendRequest<'a> {
    stage: Stage,
    thread: PhantomData<(&'a (), *const ())>,
}

#[derive(Debug)]
enum Stage {
    Whole(Transfer, Envelope),
    Body(Box<Sending>, Envelope),
    Over(Result<()>),
}

// A value that it keeps is only ever dropped.
impl std::panic::UnwindSafe for SendRequest<'_> {}
impl std::panic::RefUnwindSafe for SendRequest<'_> {}

impl SendRequest<'_> {
    #[inline]
    fn new(stage: Stage) -> Self {
        Self { stage, thread: PhantomData }
    }

    /// Whether [`wait`](Self::wait) would return at once. This never waits for a peer.
    pub fn test(&mut self) -> bool {
        test(self)
    }

    /// Waits until [`test`](Self::test) is true or the time is up, and tells which.
    #[track_caller]
    pub fn wait_timeout(&mut self, timeout: Duration) -> bool {
        within("wait_timeout", timeout, |call| self.poll(call).then_some(())).is_some()
    }

    /// Waits until the value has left.
    #[track_caller]
    pub fn wait(mut self) -> Result<()> {
        let call = Call::begin("the wait of a send")?;
        call.wait(Awaited::Everyone, || Ok(self.poll(Some(&call))))?;
        if let Stage::Over(outcome) = self.stage { outcome } else { Ok(()) }
    }
}

impl Poll for SendRequest<'_> {
    #[inline]
    fn poll(&mut self, call: Option<&Call>) -> bool {
        let Some(call) = call else { return true };
        let (is_over, to) = match &mut self.stage {
            Stage::Whole(sent, to) => (sent.is_done(), to),
            Stage::Body(sending, to) => (sending.is_over(), to),
            Stage::Over(_) => return true,
        };
        if let Ok(false) = is_over {
            call.blame(Awaited::Peer(to.filter()));
            return false;
        }
        self.stage = Stage::Over(is_over.map(drop));
        true
    }
}

impl Request for SendRequest<'_> {}

/// A send that owns its value, from [`Comm::immediate_send_owned`](crate::Comm::immediate_send_owned).
///
/// If it is dropped or leaked, the send goes on.
#[derive(Debug)]
#[must_use = "waiting gives the value back"]
pub struct OwnedRequest<T> {
    request: SendRequest<'static>,
    value: Arc<T>,
}

impl<T: Clone> OwnedRequest<T> {
    /// The value, which can be read meanwhile.
    pub fn value(&self) -> &T {
        &self.value
    }

    /// Whether [`wait`](Self::wait) would return at once. This never waits for a peer.
    pub fn test(&mut self) -> bool {
        self.request.test()
    }

    /// Waits until [`test`](Self::test) is true or the time is up, and tells which.
    #[track_caller]
    pub fn wait_timeout(&mut self, timeout: Duration) -> bool {
        self.request.wait_timeout(timeout)
    }

    /// Waits until the value has left, and gives it back.
    ///
    /// If its receiver has posted a receive and is busy in plain MPI calls, it stays with MPI and this gives a clone.
    #[track_caller]
    pub fn wait(self) -> Result<T, Unsent<T>> {
        let outcome = self.request.wait();
        let value = Arc::unwrap_or_clone(self.value);
        match outcome {
            Ok(()) => Ok(value),
            Err(error) => Err(Unsent { value, error }),
        }
    }
}

impl<T> Poll for OwnedRequest<T> {
    fn poll(&mut self, call: Option<&Call>) -> bool {
        self.request.poll(call)
    }
}

impl<T> Request for OwnedRequest<T> {}

/// An owned value that could not be sent. `?` turns it into its error.
#[non_exhaustive]
pub struct Unsent<T> {
    /// The value.
    pub value: T,
    /// Why not.
    pub error: Error,
}

impl<T> From<Unsent<T>> for Error {
    fn from(unsent: Unsent<T>) -> Self {
        unsent.error
    }
}

impl<T> fmt::Debug for Unsent<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}

impl<T> fmt::Display for Unsent<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<T> std::error::Error for Unsent<T> {}
