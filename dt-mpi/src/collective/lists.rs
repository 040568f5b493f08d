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

impl Turn<'_> {
    /// Collects a list, so that its length is certain before anything is sent. It must have one thing for each rank.
    #[inline]
    fn one_each<T, W>(
        &mut self,
        what: &str,
        list: impl IntoIterator<Item = T>,
        wrap: fn(T) -> W,
        few: &mut Few<W>,
    ) -> Result<()> {
        self.guard.run(|| {
            list.into_iter().for_each(|thing| few.push(wrap(thing)));
            Ok(())
        })?;
        if few.len() != self.seat.size as usize {
            return Err(error!(Length, "{} {what} to {} ranks", few.len(), self.seat.size));
        }
        Ok(())
    }

    /// Packs one source for each rank. `held` keeps them.
    #[inline]
    fn pack_one_each<'s, S: Source>(
        &mut self,
        sources: impl IntoIterator<Item = S>,
        held: &'s mut Few<Outgoing<S>>,
    ) -> Result<Parcels<'s>> {
        self.one_each("values cannot go one each", sources, Outgoing::new, held)?;
        self.pack(|turn, parcels| {
            (0..).zip(&*held).try_for_each(|(to, source)| parcels.add(turn, to, source))
        })
    }

    /// Sends the parcels, and unpacks each value that comes into the target of its sender. A rank that is not sent
    /// any has no targets.
    #[inline]
    fn fill(
        &mut self,
        parcels: Result<Parcels<'_>>,
        targets: Option<impl IntoIterator<Item: Target>>,
    ) -> Result<()> {
        let mut held = Few::new();
        let listed = targets
            .map(|list| self.one_each("targets cannot belong one each", list, Incoming::new, &mut held));
        let parcels = listed.transpose().and(parcels);
        self.transfer(parcels, None, Order::Fastest, &mut |parcel| {
            held.get_mut(parcel.sender() as usize).map_or(Ok(()), |target| parcel.unpack(target))
        })
    }

    /// The same into `count` new values.
    #[inline]
    fn fill_new<T: Unpack>(&mut self, parcels: Result<Parcels<'_>>, count: Rank) -> Result<Vec<T>> {
        let mut values = Vec::new();
        let made = self.guard.run(|| {
            values.extend((0..count).map(|_| *dt_core::blank::<T>()));
            Ok(())
        });
        self.transfer(made.and(parcels), None, Order::Fastest, &mut |parcel| {
            values
                .get_mut(parcel.sender() as usize)
                .map_or(Ok(()), |value| parcel.unpack(&mut Incoming::new(value)))
        })?;
        Ok(values)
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
    pub(super) fn scatter(
        &mut self,
        sources: impl IntoIterator<Item: Source>,
        root: Rank,
        mut receive: impl FnMut(Parcel<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut held = Few::new();
        let parcels =
            if self.seat.rank == root { self.pack_one_each(sources, &mut held) } else { Ok(Parcels::new()) };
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
            turn.fill(parcels, (self.rank() == root).then_some(targets))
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
            turn.fill(parcels, Some(targets))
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
            let mut held = Few::new();
            let parcels = turn.pack_one_each(values, &mut held);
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
            let mut held = Few::new();
            let parcels = turn.pack_one_each(sources, &mut held);
            turn.fill(parcels, Some(targets))
        })
    }
}
