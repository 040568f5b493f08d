//! Sends that have been started.

use super::{Request, within};
use crate::link::enter;
use crate::progress;
use crate::receive::arrival::Occasion;
use crate::send::left::Awaited;
use dt_core::{Error, Result};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

/// A send that has been started. It owns a packed copy of the value, so it borrows nothing of it
/// and is sound to leak.
///
/// If it is dropped, the send goes on. One from `world.dt()` is then waited for.
#[derive(Debug)]
#[must_use = "a send's error is only seen by waiting for it"]
pub struct SendRequest<'a> {
    sending: Awaited<'static>,
    failure: Option<Error>,
    is_own: bool,
    comm: PhantomData<(&'a (), *const ())>,
}

// An owner is only ever dropped.
impl std::panic::UnwindSafe for SendRequest<'_> {}
impl std::panic::RefUnwindSafe for SendRequest<'_> {}

impl SendRequest<'_> {
    pub(crate) fn new(sending: Awaited<'static>, is_own: bool) -> Self {
        Self { sending, failure: None, is_own, comm: PhantomData }
    }

    /// Whether [`wait`](Self::wait) would return at once. This never waits for a peer.
    pub fn test(&mut self) -> bool {
        let polled = enter(self.is_own).and_then(|_entry| {
            progress::serve(Occasion::Test);
            self.sending.poll()
        });
        polled.unwrap_or_else(|error| {
            self.failure.get_or_insert(error);
            true
        })
    }

    /// Waits until [`test`](Self::test) is true or the time is up, and tells which.
    pub fn wait_timeout(&mut self, timeout: Duration) -> bool {
        within(timeout, || self.test().then_some(())).is_some()
    }

    /// Waits until the value has left.
    pub fn wait(mut self) -> Result<()> {
        let _entry = enter(self.is_own)?;
        self.sending.wait(&mut progress::idle)?;
        self.failure.take().map_or(Ok(()), Err)
    }
}

impl Request for SendRequest<'_> {
    fn test(&mut self) -> bool {
        Self::test(self)
    }
}

impl Drop for SendRequest<'_> {
    fn drop(&mut self) {
        if self.sending.is_done() {
            return;
        }
        let Ok(_entry) = enter(self.is_own) else { return };
        if !self.is_own {
            let _ = self.sending.wait(&mut progress::idle);
        }
        self.sending = Awaited::DONE;
    }
}

/// A send that owns its value, from [`Comm::immediate_send_owned`](crate::Comm::immediate_send_owned).
///
/// If it is dropped or leaked, the send goes on.
#[derive(Debug)]
#[must_use = "waiting gives the value back"]
pub struct OwnedRequest<T> {
    pub(crate) request: SendRequest<'static>,
    pub(crate) value: Arc<T>,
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
    pub fn wait_timeout(&mut self, timeout: Duration) -> bool {
        self.request.wait_timeout(timeout)
    }

    /// Waits until the value has left, and gives it back.
    ///
    /// If its receiver has posted a receive and is busy in plain MPI calls, it stays with MPI and this gives a clone.
    pub fn wait(self) -> Result<T, Unsent<T>> {
        let outcome = self.request.wait();
        let value = Arc::unwrap_or_clone(self.value);
        match outcome {
            Ok(()) => Ok(value),
            Err(error) => Err(Unsent { value, error }),
        }
    }
}

impl<T> Request for OwnedRequest<T> {
    fn test(&mut self) -> bool {
        self.request.test()
    }
}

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
