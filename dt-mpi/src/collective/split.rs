//! New communicators from a `Comm`'s ranks.

use crate::comm::Comm;
use crate::error;
use crate::protocol::stamp::Kind;
use dt_core::Result;
use mpi::topology::SimpleCommunicator;

impl Comm {
    /// Gives each rank a new `Comm` of the ranks that have named its colour, in order of their keys, and then of their
    /// ranks here. It is collective, and the new one has this one's settings.
    ///
    /// A negative colour is an error, also `MPI_UNDEFINED`. Give the ranks that are left out a colour of their own.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let row = comm.split(comm.rank() / 4, comm.rank() % 4)?;
    /// let sum_of_row = row.all_reduce(1.5, |a, b| a + b)?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn split(&self, colour: i32, key: i32) -> Result<Self> {
        self.collective(Kind::Split, None, |turn| {
            turn.agree(match colour {
                0.. => Ok(()),
                _ => Err(error!(
                    Mpi,
                    "colour {colour} is negative; give the ranks that are left out one of their own"
                )),
            })?;
            Self::around(turn.call, self.settings, || turn.lane().split(colour, key))
        })
    }

    /// A new communicator of these ranks, for plain calls and other libraries. It is collective.
    ///
    /// Its messages never meet dt's. Like any of rsmpi's, it must be dropped before MPI ends.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// use dt_mpi::mpi::traits::*;
    ///
    /// let plain = comm.plain()?;
    /// let handle_for_c = plain.as_raw();
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn plain(&self) -> Result<SimpleCommunicator> {
        self.collective(Kind::Plain, None, |turn| turn.agree(Ok(())).and_then(|()| turn.lane().plain()))
    }
}
