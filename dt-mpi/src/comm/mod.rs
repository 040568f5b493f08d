//! A communicator, and its calls between two ranks.

pub(crate) mod ranks;
pub(crate) mod receive;
pub(crate) mod request;
pub(crate) mod send;
mod send_receive;

use crate::protocol::call::Call;
use crate::protocol::chores::{self, Membership, Owner};
use crate::protocol::context::Context;
use crate::protocol::settings::Settings;
use crate::sys::Duplicate;
use dt_core::{ByteOrder, Config, Result, transport};
use mpi::Rank;
use mpi::traits::Communicator;
use std::fmt;
use std::sync::Arc;

/// Sends and receives typed values among the ranks of a communicator, on duplicates of its own.
///
/// Its messages never meet plain ones, and a program that is right with plain MPI calls is right with these.
/// Clones share the duplicates. Dropping the last waits for no rank: the duplicates are freed during later calls,
/// once all ranks have dropped theirs, and what is sent to it until then is thrown away.
///
/// Any thread that MPI's threading level allows may call it. Others get an error. So does a collective while
/// another is under way, on another thread or around the closure that calls it.
#[derive(Clone)]
#[must_use]
pub struct Comm {
    shared: Arc<Shared>,
    pub(crate) settings: Settings,
}

struct Shared {
    context: Arc<Context>,
    _membership: Membership,
}

impl Comm {
    /// Duplicates a communicator, with its error handler. This is collective.
    ///
    /// ```no_run
    /// let universe = dt_mpi::mpi::initialize().unwrap();
    /// let comm = dt_mpi::Comm::new(&universe.world())?;
    /// # Ok::<(), dt_core::Error>(())
    /// ```
    #[track_caller]
    pub fn new(communicator: &(impl Communicator + ?Sized)) -> Result<Self> {
        Self::new_in(&Call::begin_at_once("Comm::new")?, communicator)
    }

    pub(crate) fn new_in(call: &Call, communicator: &(impl Communicator + ?Sized)) -> Result<Self> {
        Self::around(call, Settings::DEFAULT, || Duplicate::of(communicator, &mut || call.idle()))
    }

    /// One around the communicator that `make` gives. It is collective.
    pub(crate) fn around(
        call: &Call,
        settings: Settings,
        make: impl FnOnce() -> Result<Duplicate>,
    ) -> Result<Self> {
        // MPI has only so many communicators, so those that close must keep up.
        chores::do_all(&call.entry);
        let context = Arc::new(Context::new(make()?)?);
        let merged = context.seat.is_inter.then(|| context.roads.main.merged()).transpose()?;
        let membership = Membership::new(Owner::Comm(context.clone(), merged));
        Ok(Self { shared: Arc::new(Shared { context, _membership: membership }), settings })
    }

    /// The rank of this process.
    #[inline]
    pub fn rank(&self) -> Rank {
        self.context().seat.rank
    }

    /// How many ranks there are.
    #[inline]
    pub fn size(&self) -> Rank {
        self.context().seat.size
    }

    /// A clone that uses the limits of `config`, and its byte order if that has been set.
    pub fn limits(&self, config: Config) -> Self {
        let order = transport::chosen_byte_order(&config).unwrap_or(self.settings.order);
        self.with(Settings { limits: transport::by_value(&config), order, ..self.settings })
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
        Self { shared: self.shared.clone(), settings }
    }

    #[inline]
    pub(crate) fn context(&self) -> &Context {
        &self.shared.context
    }
}

impl fmt::Debug for Comm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Comm").field("rank", &self.rank()).field("size", &self.size()).finish_non_exhaustive()
    }
}
