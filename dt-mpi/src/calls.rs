//! The calls that both kinds of channel have.

use crate::channel::Channel;
use crate::collective::outgoing;
use crate::comm::Comm;
use crate::peers::Peers;
use crate::request::receive::{ReceiveRequest, Status, new_value};
use crate::request::send::SendRequest;
use crate::sys::Pattern;
use dt_core::transport::Outgoing;
use dt_core::{Catalogue, Datatype, Result, Source, Target, Unpack};
use mpi::traits::Communicator;
use mpi::{Rank, Tag};

/// Requests last for `$request`.
macro_rules! calls {
    ($request:lifetime) => {
        /// Sends a source. If it cannot be packed, nothing is sent.
        ///
        /// ```
        /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
        /// comm.send(&vec![1.5_f64; 100], 1, 0)?;
        /// # Ok(()) }
        /// ```
        #[inline]
        pub fn send(&self, source: impl Source, to: Rank, tag: Tag) -> Result<()> {
            self.link()?.send(source, to, tag)
        }

        /// Receives a new value of any size. `from` and `tag` may be [`ANY`](crate::ANY).
        ///
        /// A value of another type is an error, and is consumed, so the communicator stays usable.
        ///
        /// ```
        /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
        /// let (values, status) = comm.receive::<Vec<f64>>(dt_mpi::ANY, 0)?;
        /// # Ok(()) }
        /// ```
        #[inline]
        pub fn receive<T: Unpack>(&self, from: Rank, tag: Tag) -> Result<(T, Status)> {
            new_value(|value| self.receive_into(value, from, tag))
        }

        /// Like [`receive`](Self::receive), into a target, whose allocations are reused.
        ///
        /// ```
        /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
        /// let mut values: Vec<f64> = Vec::new();
        /// comm.receive_into(&mut values, 0, 0)?;
        /// # Ok(()) }
        /// ```
        #[inline]
        pub fn receive_into(&self, target: impl Target, from: Rank, tag: Tag) -> Result<Status> {
            self.link()?.receive_into(target, from, tag)
        }

        /// Sends and receives at once, so that a ring of ranks cannot deadlock. For two faces of one
        /// array, see [`Layout::view_pair`](dt_core::Layout::view_pair).
        ///
        /// If the source cannot be packed, its receiver gets an error too.
        ///
        /// ```
        /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
        /// let (right, mut from_left) = ((comm.rank() + 1) % comm.size(), 0);
        /// comm.send_receive(&comm.rank(), right, &mut from_left, dt_mpi::ANY, 0)?;
        /// # Ok(()) }
        /// ```
        #[inline]
        pub fn send_receive(
            &self,
            source: impl Source,
            to: Rank,
            target: impl Target,
            from: Rank,
            tag: Tag,
        ) -> Result<Status> {
            self.link()?.send_receive(source, to, target, from, tag)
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
        pub fn immediate_send(
            &self,
            source: impl Source,
            to: Rank,
            tag: Tag,
        ) -> Result<SendRequest<$request>> {
            self.link()?.immediate_send(source, to, tag)
        }

        /// Posts a receive. Receives are matched in the order they are posted.
        ///
        /// ```
        /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
        /// let request = comm.immediate_receive(0, 0)?;
        /// let (text, _) = request.wait::<String>()?;
        /// # Ok(()) }
        /// ```
        #[inline]
        pub fn immediate_receive(&self, from: Rank, tag: Tag) -> Result<ReceiveRequest<$request>> {
            self.link()?.immediate_receive(from, tag, false)
        }

        /// Gives every rank the root's value. The root's target is only read.
        ///
        /// ```
        /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
        /// let mut cells = vec![comm.rank(); 10];
        /// comm.broadcast(&mut cells, 0)?;
        /// # Ok(()) }
        /// ```
        #[inline]
        pub fn broadcast(&self, value: impl Target, root: Rank) -> Result<()> {
            self.link()?.broadcast(value, root)
        }

        /// Gives the root every rank's value, in order of rank, and the other ranks `None`.
        ///
        /// ```
        /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
        /// let ranks: Option<Vec<i32>> = comm.gather(&comm.rank(), 0)?;
        /// # Ok(()) }
        /// ```
        #[inline]
        pub fn gather<T: Unpack>(&self, source: impl Source, root: Rank) -> Result<Option<Vec<T>>> {
            let values = self.link()?.collect(Pattern::Gather(root), &[Outgoing::new(source)])?;
            Ok(Some(values).filter(|values| !values.is_empty()))
        }

        /// Gives every rank every rank's value, in order of rank.
        ///
        /// ```
        /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
        /// let names: Vec<String> = comm.all_gather(&comm.rank().to_string())?;
        /// # Ok(()) }
        /// ```
        #[inline]
        pub fn all_gather<T: Unpack>(&self, source: impl Source) -> Result<Vec<T>> {
            self.link()?.all_gather(source)
        }

        /// Gives each rank its own of the root's values. The other ranks' `values` are not used.
        ///
        /// ```
        /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
        /// let work: Vec<Vec<i32>> = (0..comm.size()).map(|rank| (0..rank).collect()).collect();
        /// let ours = comm.scatter(&work, 0)?;
        /// # Ok(()) }
        /// ```
        #[inline]
        pub fn scatter<T: Unpack>(&self, values: &[T], root: Rank) -> Result<T> {
            Ok(self.link()?.collect(Pattern::Scatter(root), &outgoing(values))?.swap_remove(0))
        }

        /// Sends `values[r]` to each rank `r`, and gives what each rank sent here, in order of rank.
        ///
        /// ```
        /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
        /// let outgoing = vec![vec![comm.rank()]; comm.size() as usize];
        /// let incoming = comm.all_to_all(&outgoing)?;
        /// # Ok(()) }
        /// ```
        #[inline]
        pub fn all_to_all<T: Unpack>(&self, values: &[T]) -> Result<Vec<T>> {
            self.link()?.collect(Pattern::AllToAll, &outgoing(values))
        }

        /// Checks that all ranks have the same catalogue. It is collective. If any two differ, every
        /// rank gets an error that names a rank and the field in which it differs from this one.
        ///
        /// ```
        /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
        /// comm.compare_catalogues(&dt_core::Catalogue::new().with::<[f64; 3]>())?;
        /// # Ok(()) }
        /// ```
        #[inline]
        pub fn compare_catalogues(&self, catalogue: &Catalogue) -> Result<()> {
            self.link()?.compare_catalogues(catalogue)
        }

        /// Learns how each rank holds a `T`, and so whether its raw bytes are safe. It is collective.
        ///
        /// ```
        /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
        /// println!("{}", comm.peers::<[f64; 3]>()?.byte_safety());
        /// # Ok(()) }
        /// ```
        #[inline]
        pub fn peers<T: Datatype>(&self) -> Result<Peers> {
            self.link()?.peers::<T>()
        }
    };
}

impl Comm {
    calls!('static);
}

impl<'a, C: Communicator + ?Sized> Channel<'a, C> {
    calls!('a);
}
