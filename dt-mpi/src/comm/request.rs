//! Waits for requests of any kind.

use super::Comm;
use crate::protocol::call::Call;
use crate::sys;
use std::time::{Duration, Instant};

/// Other crates cannot name this.
pub trait Poll {
    /// Moves it on, and tells whether its `wait` would return at once. With no call, MPI cannot be used.
    fn poll(&mut self, call: Option<&Call>) -> bool;
}

/// Any kind of request, for [`Comm::wait_any`] and its like. A list of several kinds holds `&mut dyn Request`.
pub trait Request: Poll {
    /// Whether its `wait` would return at once. This never waits for a peer.
    fn test(&mut self) -> bool {
        test(self)
    }
}

impl<R: Request + ?Sized> Poll for &mut R {
    fn poll(&mut self, call: Option<&Call>) -> bool {
        R::poll(self, call)
    }
}

impl<R: Request + ?Sized> Request for &mut R {}

pub(super) fn test(request: &mut (impl Poll + ?Sized)) -> bool {
    let Ok(call) = Call::begin("test") else { return request.poll(None) };
    call.polled(request.poll(Some(&call)))
}

/// Polls until there is a result, or the time is up. It polls at least once.
#[track_caller]
pub(super) fn within<R>(
    name: &'static str,
    timeout: Duration,
    mut poll: impl FnMut(Option<&Call>) -> Option<R>,
) -> Option<R> {
    let Ok(call) = Call::begin(name) else { return poll(None) };
    let deadline = (timeout < Duration::MAX).then(|| Instant::now().checked_add(timeout)).flatten();
    let is_over = || deadline.is_some_and(|deadline| Instant::now() >= deadline);
    let poll = || Ok(poll(Some(&call)).map(Some).or_else(|| is_over().then_some(None)));
    let result = sys::spin(|| call.idle(), poll).ok().flatten();
    call.polled(result.is_some());
    result
}

impl Comm {
    /// Waits until every request's own `wait` would return at once.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let mut requests = [comm.immediate_receive(1, 0)?, comm.immediate_receive(2, 0)?];
    /// comm.wait_all(&mut requests);
    /// for request in requests {
    ///     let (energy, status) = request.wait::<f64>()?;
    /// }
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn wait_all(&self, requests: &mut [impl Request]) {
        self.wait_all_timeout(requests, Duration::MAX);
    }

    /// The same for at most `timeout`, and tells whether they all would.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let mut requests = [comm.immediate_send("ping", 1, 0)?];
    /// let is_sent = comm.wait_all_timeout(&mut requests, std::time::Duration::from_secs(1));
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn wait_all_timeout(&self, requests: &mut [impl Request], timeout: Duration) -> bool {
        /// How many polls of the first pending request share one of each of the others.
        const SELDOM: usize = 1024;
        let (mut done, mut polls) = (0, 0);
        let poll = |call: Option<&Call>| {
            polls += 1;
            if polls % SELDOM.max(requests.len()) == 0 {
                requests[done..].iter_mut().rev().for_each(|request| _ = request.poll(call));
            }
            while requests.get_mut(done).is_some_and(|request| request.poll(call)) {
                done += 1;
            }
            (done == requests.len()).then_some(())
        };
        within("wait_all", timeout, poll).is_some()
    }

    /// Waits until one request's own `wait` would return at once, and gives its index. An empty list has none.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let mut requests = vec![comm.immediate_receive(1, 0)?, comm.immediate_receive(2, 0)?];
    /// while let Some(index) = comm.wait_any(&mut requests) {
    ///     let (energy, status) = requests.swap_remove(index).wait::<f64>()?;
    /// }
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn wait_any(&self, requests: &mut [impl Request]) -> Option<usize> {
        self.wait_any_timeout(requests, Duration::MAX)
    }

    /// The same for at most `timeout`, after which there is none.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let mut requests = [comm.immediate_receive(1, 0)?];
    /// let first = comm.wait_any_timeout(&mut requests, std::time::Duration::from_millis(10));
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn wait_any_timeout(&self, requests: &mut [impl Request], timeout: Duration) -> Option<usize> {
        if requests.is_empty() {
            return None;
        }
        within("wait_any", timeout, |call| requests.iter_mut().position(|request| request.poll(call)))
    }
}
