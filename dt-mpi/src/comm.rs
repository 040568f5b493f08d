//! dt's calls on communicators of its own.
#![allow(unsafe_code)]

use crate::link::Link;
use crate::progress::Own;
use crate::request::receive::Status;
use crate::request::send::{OwnedRequest, Unsent};
use crate::request::{Request, within};
use crate::send::sending::Lane;
use crate::settings::Settings;
use crate::shield::Shield;
use crate::sys::{self, Pattern, RawComm};
use dt_core::{ByteOrder, Config, Pack, Result, Source, Target, Unpack};
use mpi::traits::Communicator;
use mpi::{Rank, Tag};
use std::sync::Arc;
use std::time::Duration;

/// Sends and receives typed values among the ranks of a communicator, on duplicates of its own.
///
/// Its messages never meet plain ones, and a program that is right with plain MPI calls is right with these.
/// Clones share the duplicates, which are freed with the last.
///
/// Any thread that MPI's threading level allows may call it. Others get an error. So does a collective while
/// another is under way, on another thread or around the closure that calls it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Comm {
    own: Arc<Own>,
    settings: Settings,
}

impl Comm {
    /// Duplicates a communicator, with its error handler. This is collective.
    ///
    /// ```no_run
    /// let universe = dt_mpi::mpi::initialize().unwrap();
    /// let comm = dt_mpi::Comm::new(&universe.world())?;
    /// # Ok::<(), dt_core::Error>(())
    /// ```
    pub fn new(communicator: &(impl Communicator + ?Sized)) -> Result<Self> {
        let _entry = sys::enter()?;
        // SAFETY: the communicator is borrowed for this call, and only its duplicates are kept.
        let original = unsafe { RawComm::new(communicator.as_raw()) };
        Ok(Self { own: Arc::new(Own::new(original)?), settings: Settings::DEFAULT })
    }

    /// The rank of this process.
    pub fn rank(&self) -> Rank {
        self.own.seat.rank
    }

    /// How many ranks there are.
    pub fn size(&self) -> Rank {
        self.own.seat.size
    }

    /// A clone that uses the limits of `config`. Its byte order is not used.
    pub fn limits(&self, config: Config) -> Self {
        self.with(Settings { limits: dt_core::transport::by_value(&config), ..self.settings })
    }

    /// A clone that sends in this byte order. By default each rank sends in its own, and a receiver converts
    /// only if that is not its own too.
    pub fn byte_order(&self, order: ByteOrder) -> Self {
        self.with(Settings { order, ..self.settings })
    }

    /// A clone that sends sub-buffers of numbers with no copy from this size on. The default is 32 KiB.
    /// Only the sender's counts.
    pub fn zero_copy_threshold(&self, bytes: usize) -> Self {
        self.with(Settings { zero_copy_threshold: bytes, ..self.settings })
    }

    fn with(&self, settings: Settings) -> Self {
        Self { own: self.own.clone(), settings }
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    #[inline]
    pub(crate) fn lane(&self) -> &Lane {
        &self.own.lane
    }

    /// A link whose first messages go where only dt's own calls receive.
    #[inline]
    pub(crate) fn private_link(&self) -> Result<Link<'_>> {
        Link::new(self.own.lane.comm, Some(&self.own), &self.settings)
    }

    /// Tells every rank whether any has failed. It is collective.
    pub(crate) fn agree<T>(&self, ours: Result<T>) -> Result<T> {
        let link = self.link()?;
        let _occupant = link.occupy()?;
        link.agree(link.group()?, ours, false, None).map(|(value, _)| value)
    }

    /// Does this rank's part, which may run the user's code, and tells every rank whether any has failed.
    pub(crate) fn together<T>(&self, part: impl FnOnce() -> Result<T>) -> Result<T> {
        Shield::around(|shield| self.agree(shield.run(part)))
    }

    #[inline]
    pub(crate) fn link(&self) -> Result<Link<'_>> {
        Link::new(self.own.comm, Some(&self.own), &self.settings)
    }

    /// Waits until every rank has called it.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// comm.barrier()?;
    /// # Ok(()) }
    /// ```
    pub fn barrier(&self) -> Result<()> {
        let link = self.link()?;
        let _occupant = link.occupy()?;
        link.comm.barrier()
    }

    /// Like [`receive`](Self::receive), but gives `None` at once unless a value has come.
    ///
    /// One that is still on its way is kept for the next receive. If that has [`ANY`](crate::ANY) tag, it gets this
    /// one even before an earlier value with another tag.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// while let Some((text, _)) = comm.try_receive::<String>(dt_mpi::ANY, 0)? {
    ///     println!("{text}");
    /// }
    /// # Ok(()) }
    /// ```
    pub fn try_receive<T: Unpack>(&self, from: Rank, tag: Tag) -> Result<Option<(T, Status)>> {
        let mut request = self.link()?.immediate_receive(from, tag, true)?;
        request.test().then(|| request.wait()).transpose()
    }

    /// Starts sending a value from its own memory, with no copy of its large sub-buffers. Waiting gives it back.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let request = comm.immediate_send_owned(vec![0.5_f64; 1 << 20], 1, 0)?;
    /// let cells: Vec<f64> = request.wait()?;
    /// # Ok(()) }
    /// ```
    pub fn immediate_send_owned<T: Pack + Clone + Send + Sync + 'static>(
        &self,
        value: T,
        to: Rank,
        tag: Tag,
    ) -> Result<OwnedRequest<T>, Unsent<T>> {
        let value = Arc::new(value);
        match self.link().and_then(|link| link.immediate_send_shared(&value, to, tag)) {
            Ok(request) => Ok(OwnedRequest { request, value }),
            Err(error) => Err(Unsent { value: Arc::unwrap_or_clone(value), error }),
        }
    }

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
    pub fn wait_all_timeout(&self, requests: &mut [impl Request], timeout: Duration) -> bool {
        let mut pending = requests.iter_mut().peekable();
        let poll = || {
            while pending.peek_mut().is_some_and(|request| request.test()) {
                pending.next();
            }
            pending.peek().is_none().then_some(())
        };
        within(timeout, poll).is_some()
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
    pub fn wait_any_timeout(&self, requests: &mut [impl Request], timeout: Duration) -> Option<usize> {
        if requests.is_empty() {
            return None;
        }
        within(timeout, || requests.iter_mut().position(Request::test))
    }

    /// Like [`gather`](Self::gather), into one target for each rank. Only the root's are used.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let mut rows = vec![0.0; 8 * comm.size() as usize];
    /// comm.gather_into(&[0.5; 8], rows.chunks_mut(8).map(dt_core::items_mut), 0)?;
    /// # Ok(()) }
    /// ```
    pub fn gather_into(
        &self,
        source: impl Source,
        targets: impl IntoIterator<Item: Target>,
        root: Rank,
    ) -> Result<()> {
        self.link()?.exchange_lists(Pattern::Gather(root), [source], targets)
    }

    /// Like [`all_gather`](Self::all_gather), into one target for each rank.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let mut names = vec![String::new(); comm.size() as usize];
    /// comm.all_gather_into("a name", &mut names)?;
    /// # Ok(()) }
    /// ```
    pub fn all_gather_into(
        &self,
        source: impl Source,
        targets: impl IntoIterator<Item: Target>,
    ) -> Result<()> {
        self.link()?.exchange_lists(Pattern::AllGather, [source], targets)
    }

    /// Like [`scatter`](Self::scatter), from one source for each rank, into a target. Only the root's sources are used.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let (cells, mut ours) = (vec![0.5; 8 * comm.size() as usize], Vec::<f64>::new());
    /// comm.scatter_into(cells.chunks(8), &mut ours, 0)?;
    /// # Ok(()) }
    /// ```
    pub fn scatter_into(
        &self,
        sources: impl IntoIterator<Item: Source>,
        target: impl Target,
        root: Rank,
    ) -> Result<()> {
        self.link()?.exchange_lists(Pattern::Scatter(root), sources, [target])
    }

    /// Like [`all_to_all`](Self::all_to_all), from one source for each rank, into one target for each.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let (cells, mut parts) = (vec![0.5; 8 * comm.size() as usize], vec![Vec::<f64>::new(); comm.size() as usize]);
    /// comm.all_to_all_into(cells.chunks(8), &mut parts)?;
    /// # Ok(()) }
    /// ```
    pub fn all_to_all_into(
        &self,
        sources: impl IntoIterator<Item: Source>,
        targets: impl IntoIterator<Item: Target>,
    ) -> Result<()> {
        self.link()?.exchange_lists(Pattern::AllToAll, sources, targets)
    }
}
