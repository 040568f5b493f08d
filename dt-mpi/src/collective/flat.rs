//! Lists of different lengths, joined into one or cut from one.

use super::mail::EVERYONE;
use super::turn::Turn;
use super::values::{Order, Parcels};
use crate::comm::Comm;
use crate::error;
use crate::protocol::head::Head;
use crate::protocol::stamp::Kind;
use dt_core::transport::{Incoming, Outgoing, memory_limit};
use dt_core::{Result, Unpack};
use mpi::Rank;

/// The bytes of the count in front of a list.
const COUNT: u64 = 8;

impl Turn<'_> {
    /// Makes room for all the fixed-size elements that are coming, so that none is moved again.
    fn room_for<T: Unpack>(&self, posted: &Parcels<'_>) -> Vec<T> {
        let mut all = Vec::new();
        let heads = posted.mail.entries().filter_map(|entry| Head::read(entry.first));
        let bytes: u64 = heads.map(|(head, _)| head.size.saturating_sub(COUNT)).sum();
        let count = T::TYPE_MAP.packed_size().and_then(|each| bytes.checked_div(each));
        if memory_limit(&self.settings.limits).is_none_or(|limit| bytes <= limit)
            && let Some(Ok(count)) = count.map(usize::try_from)
        {
            // A refusal is told by the list that then finds no room.
            let _ = all.try_reserve_exact(count);
        }
        all
    }

    /// Sends the elements to a rank or to [`EVERYONE`], and joins all that come.
    fn join<T: Unpack>(&mut self, elements: &[T], to: Rank) -> Result<(Vec<T>, Vec<usize>)> {
        let outgoing = Outgoing::new(elements);
        let parcels = self.pack(|turn, parcels| parcels.add(turn, to, &outgoing));
        let mut posted = self.post(parcels, None)?;
        let mut all = self.room_for::<T>(&posted);
        let mut counts = Vec::new();
        let joined = self.deliver(&mut posted, None, Order::OfRank, &mut |parcel| {
            let start = all.len();
            parcel.unpack(&mut Incoming::new(dt_core::append(&mut all)))?;
            counts.push(all.len() - start);
            Ok(())
        });
        self.agree(joined).map(|()| (all, counts))
    }
}

/// Cuts a list into parts of these lengths.
fn cut<'a, T>(mut elements: &'a [T], counts: &[usize], ranks: Rank) -> Result<Vec<&'a [T]>> {
    if counts.len() != ranks as usize {
        return Err(error!(Length, "there are {} counts for {ranks} ranks", counts.len()));
    }
    let sum: u128 = counts.iter().map(|&count| count as u128).sum();
    if sum != elements.len() as u128 {
        return Err(error!(Length, "the counts add up to {sum}, but there are {} elements", elements.len()));
    }
    Ok(counts.iter().filter_map(|&count| elements.split_off(..count)).collect())
}

impl Comm {
    /// Gives every rank the elements of all ranks in one `Vec`, in order of rank, and how many came from each.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm, positions: &[[f64; 3]]) -> dt_core::Result<()> {
    /// let (all, counts) = comm.all_gather_flat(positions)?;
    /// assert_eq!(counts[comm.rank() as usize], positions.len());
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn all_gather_flat<T: Unpack>(&self, elements: &[T]) -> Result<(Vec<T>, Vec<usize>)> {
        self.collective(Kind::AllGatherFlat, None, |turn| turn.join(elements, EVERYONE))
    }

    /// Like [`all_gather_flat`](Self::all_gather_flat), but only the root gets them, and the other ranks `None`.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm, names: &[String]) -> dt_core::Result<()> {
    /// if let Some((all, _counts)) = comm.gather_flat(names, 0)? {
    ///     println!("{all:?}");
    /// }
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn gather_flat<T: Unpack>(&self, elements: &[T], root: Rank) -> Result<Option<(Vec<T>, Vec<usize>)>> {
        let joined = self.collective(Kind::GatherFlat, Some(root), |turn| turn.join(elements, root))?;
        Ok((self.rank() == root).then_some(joined))
    }

    /// Gives rank 0 the first `counts[0]` of the root's elements, rank 1 the next `counts[1]`, and so on.
    /// The counts must add up to the number of elements. Only the root's arguments are read.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm, all: &[f64], counts: &[usize]) -> dt_core::Result<()> {
    /// let ours: Vec<f64> = comm.scatter_flat(all, counts, 0)?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn scatter_flat<T: Unpack>(&self, elements: &[T], counts: &[usize], root: Rank) -> Result<Vec<T>> {
        self.collective(Kind::ScatterFlat, Some(root), |turn| {
            let parts = if self.rank() == root { cut(elements, counts, self.size()) } else { Ok(Vec::new()) };
            let mut ours = Vec::new();
            let scattered = match parts {
                Ok(parts) => turn.scatter(parts, root, |parcel| parcel.unpack(&mut Incoming::new(&mut ours))),
                Err(error) => turn.post(Err(error), Some(root)).map(drop),
            };
            turn.agree(scattered).map(|()| ours)
        })
    }
}
