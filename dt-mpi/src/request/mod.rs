//! Sends and receives that have been started, and waits for several.

pub(crate) mod receive;
pub(crate) mod send;

use crate::sys;
use std::time::{Duration, Instant};

mod seal {
    pub trait Sealed {}

    impl Sealed for super::receive::ReceiveRequest<'_> {}
    impl Sealed for super::send::SendRequest<'_> {}
    impl<T> Sealed for super::send::OwnedRequest<T> {}
    impl<R: Sealed + ?Sized> Sealed for &mut R {}
}

/// Any kind of request, for [`Comm::wait_any`](crate::Comm::wait_any) and its like. A list of several
/// kinds holds `&mut dyn Request`.
pub trait Request: seal::Sealed {
    /// Whether its `wait` would return at once. This never waits for a peer.
    fn test(&mut self) -> bool;
}

impl<R: Request + ?Sized> Request for &mut R {
    fn test(&mut self) -> bool {
        R::test(self)
    }
}

/// Polls until there is a result, or the time is up. It polls at least once.
pub(crate) fn within<R>(timeout: Duration, mut poll: impl FnMut() -> Option<R>) -> Option<R> {
    let deadline = (timeout < Duration::MAX).then(|| Instant::now().checked_add(timeout)).flatten();
    let is_over = || deadline.is_some_and(|deadline| Instant::now() >= deadline);
    let poll = || Ok(poll().map(Some).or_else(|| is_over().then_some(None)));
    sys::spin(|| (), poll).ok().flatten()
}
