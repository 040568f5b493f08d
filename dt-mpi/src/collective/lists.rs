//! The collectives that have one value for each rank.

use super::mail::EVERYONE;
use super::turn::Turn;
use super::values::{Few, Order, Parcel, Parcels};
use crate::comm::Comm;
use crate::error;
use crate::protocol::stamp::Kind;
use dt_core::transport::{Incoming, Outgoing};
use dt_core::{Result, Source, Target, Unpack};
use mpi::Rank;

/// `count` values to unpack into. It runs the user's code.
#[inline]
fn blanks<T: Unpack>(count: Rank) -> Result<Vec<T>> {
    Ok((0..count).map(|_| *dt_core::blank::<T>()).collect())
}

impl Turn<'_> {
    /// Collects a list, so that its length is certain before anything is sent. It must have one thing for each rank.
    #[inline]
    fn one_each<T>(&mut self, what: &str, list: impl Iterator<Item = T>) -> Result<Few<T>> {
        let list = self.guard.run(|| Ok(Few::from_iter(list)))?;
        if list.len() != self.seat.size as usize {
            return Err(error!(Length, "{} {what} to {} ranks", list.len(), self.seat.size));
        }
        Ok(list)
    }

    #[inline]
    fn sources<S: Source>(&mut self, list: impl IntoIterator<Item = S>) -> Result<Few<Outgoing<S>>> {
        let list = self.guard.run(|| Ok(list.into_iter()))?;
        self.one_each("values cannot go one each", list.map(Outgoing::new))
    }

    #[inline]
    fn targets<T: Target>(&mut self, list: impl IntoIterator<Item = T>) -> Result<Few<Incoming<T>>> {
        let list = self.guard.run(|| Ok(list.into_iter()))?;
        self.one_each("targets cannot belong one each", list.map(Incoming::new))
    }

    #[inline]
    fn pack_one_each<'s>(&mut self, sources: &'s Result<Few<Outgoing<impl Source>>>) -> Result<Parcels<'s>> {
        let sources = sources.as_ref().map_err(Clone::clone)?;
        self.pack(|turn, parcels| {
            (0..).zip(sources).try_for_each(|(to, source)| parcels.add(turn, to, source))
        })
    }

    /// Sends the parcels, and unpacks each value that comes into the target of its sender.
    #[inline]
    fn fill<T: Target>(
        &mut self,
        parcels: Result<Parcels<'_>>,
        targets: Result<Few<Incoming<T>>>,
    ) -> Result<()> {
        let (parcels, mut targets) = match targets {
            Ok(targets) => (parcels, targets),
            Err(error) => (Err(error), Few::new()),
        };
        let mut receive = |parcel: Parcel<'_>| {
            let target = targets.get_mut(parcel.sender() as usize);
            target.map_or(Ok(()), |target| parcel.unpack(target))
        };
        self.transfer(parcels, None, Order::Fastest, &mut receive)
    }

    /// The same into `count` new values.
    #[inline]
    fn fill_new<T: Unpack>(&mut self, parcels: Result<Parcels<'_>>, count: Rank) -> Result<Vec<T>> {
        let mut values = self.guard.run(|| blanks::<T>(count));
        let targets = values.as_mut().map(|values| values.iter_mut().map(Incoming::new).collect());
        self.fill(parcels, targets.map_err(|error| error.clone())).and(values)
    }

    #[inline]
    pub(crate) fn gather<T: Unpack>(&mut self, source: impl Source, root: Rank) -> Result<Option<Vec<T>>> {
        let outgoing = Outgoing::new(source);
        let parcels = self.pack(|turn, parcels| parcels.add(turn, root, &outgoing));
        let is_root = self.seat.rank == root;
        self.fill_new(parcels, if is_root { self.seat.size } else { 0 })
            .map(|values| is_root.then_some(values))
    }

    #[inline]
    pub(crate) fn all_gather<T: Unpack>(&mut self, source: impl Source) -> Result<Vec<T>> {
        let outgoing = Outgoing::new(source);
        let parcels = self.pack(|turn, parcels| parcels.add(turn, EVERYONE, &outgoing));
        self.fill_new(parcels, self.seat.size)
    }

    #[inline]
    fn scatter(
        &mut self,
        sources: impl IntoIterator<Item: Source>,
        root: Rank,
        mut receive: impl FnMut(Parcel<'_>) -> Result<()>,
    ) -> Result<()> {
        let sources = if self.seat.rank == root { self.sources(sources) } else { Ok(Few::new()) };
        let parcels = self.pack_one_each(&sources);
        self.transfer(parcels, Some(root), Order::Fastest, &mut receive)
    }
}

impl Comm {
    /// Gives the root every rank's value, in order of rank, and the other ranks `None`.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let ranks: Option<Vec<i32>> = comm.gather(&comm.rank(), 0)?;
    /// # Ok(()) }
    /// ```
    #[inline]
    #[track_caller]
    pub fn gather<T: Unpack>(&self, source: impl Source, root: Rank) -> Result<Option<Vec<T>>> {
        self.collective(Kind::Gather, Some(root), |turn| turn.gather(source, root))
    }

    /// Like [`gather`](Self::gather), into one target for each rank. Only the root's are used.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let mut rows = vec![0.0; 8 * comm.size() as usize];
    /// comm.gather_into(&[0.5; 8], rows.chunks_mut(8).map(dt_core::items_mut), 0)?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn gather_into(
        &self,
        source: impl Source,
        targets: impl IntoIterator<Item: Target>,
        root: Rank,
    ) -> Result<()> {
        self.collective(Kind::Gather, Some(root), |turn| {
            let outgoing = Outgoing::new(source);
            let parcels = turn.pack(|turn, parcels| parcels.add(turn, root, &outgoing));
            let targets = if self.rank() == root { turn.targets(targets) } else { Ok(Few::new()) };
            turn.fill(parcels, targets)
        })
    }

    /// Gives every rank every rank's value, in order of rank.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let names: Vec<String> = comm.all_gather(&comm.rank().to_string())?;
    /// # Ok(()) }
    /// ```
    #[inline]
    #[track_caller]
    pub fn all_gather<T: Unpack>(&self, source: impl Source) -> Result<Vec<T>> {
        self.collective(Kind::AllGather, None, |turn| turn.all_gather(source))
    }

    /// Like [`all_gather`](Self::all_gather), into one target for each rank.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let mut names = vec![String::new(); comm.size() as usize];
    /// comm.all_gather_into("a name", &mut names)?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn all_gather_into(
        &self,
        source: impl Source,
        targets: impl IntoIterator<Item: Target>,
    ) -> Result<()> {
        self.collective(Kind::AllGather, None, |turn| {
            let outgoing = Outgoing::new(source);
            let parcels = turn.pack(|turn, parcels| parcels.add(turn, EVERYONE, &outgoing));
            let targets = turn.targets(targets);
            turn.fill(parcels, targets)
        })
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
    #[track_caller]
    pub fn scatter<T: Unpack>(&self, values: &[T], root: Rank) -> Result<T> {
        self.collective(Kind::Scatter, Some(root), |turn| {
            let mut ours = None;
            turn.scatter(values, root, |parcel| {
                parcel.unpack(&mut Incoming::new(&mut **ours.insert(dt_core::blank::<T>())))
            })?;
            ours.map(|value| *value).ok_or_else(|| error!(Damaged, "the root has sent no value"))
        })
    }

    /// Like [`scatter`](Self::scatter), from one source for each rank, into a target. Only the root's sources are used.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let (cells, mut ours) = (vec![0.5; 8 * comm.size() as usize], Vec::<f64>::new());
    /// comm.scatter_into(cells.chunks(8), &mut ours, 0)?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn scatter_into(
        &self,
        sources: impl IntoIterator<Item: Source>,
        target: impl Target,
        root: Rank,
    ) -> Result<()> {
        let mut incoming = Incoming::new(target);
        self.collective(Kind::Scatter, Some(root), |turn| {
            turn.scatter(sources, root, |parcel| parcel.unpack(&mut incoming))
        })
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
    #[track_caller]
    pub fn all_to_all<T: Unpack>(&self, values: &[T]) -> Result<Vec<T>> {
        self.collective(Kind::AllToAll, None, |turn| {
            let sources = turn.sources(values);
            let parcels = turn.pack_one_each(&sources);
            turn.fill_new(parcels, self.size())
        })
    }

    /// Like [`all_to_all`](Self::all_to_all), from one source for each rank, into one target for each.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let (cells, mut parts) = (vec![0.5; 8 * comm.size() as usize], vec![Vec::<f64>::new(); comm.size() as usize]);
    /// comm.all_to_all_into(cells.chunks(8), &mut parts)?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn all_to_all_into(
        &self,
        sources: impl IntoIterator<Item: Source>,
        targets: impl IntoIterator<Item: Target>,
    ) -> Result<()> {
        self.collective(Kind::AllToAll, None, |turn| {
            let sources = turn.sources(sources);
            let parcels = turn.pack_one_each(&sources);
            let targets = turn.targets(targets);
            turn.fill(parcels, targets)
        })
    }
}
