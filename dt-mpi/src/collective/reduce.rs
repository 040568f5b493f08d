//! Reductions and scans.
//!
//! The ranks are halved again and again, the lower half taking the odd one. From the bottom of that tree up, the
//! two halves of each range trade their totals. A rank that has failed goes on trading, and sends its error.

use super::turn::Turn;
use crate::comm::Comm;
use crate::error;
use crate::protocol::head::Head;
use crate::protocol::parcel;
use crate::protocol::sizes::{PIECE, PREFIX};
use crate::protocol::stamp::Kind;
use crate::sys::Seat;
use dt_core::transport::{Incoming, Outgoing, memory_limit};
use dt_core::{ByteOrder, Result, Unpack};
use mpi::Rank;
use std::ops::Range;

/// Two halves whose totals are combined. The lower has as many ranks as the upper, or one more.
pub(super) struct Merge {
    pub(super) lower: Range<Rank>,
    pub(super) upper: Range<Rank>,
}

impl Merge {
    #[inline]
    pub(super) fn of(ranks: Range<Rank>) -> Self {
        let middle = ranks.end - (ranks.end - ranks.start) / 2;
        Self { lower: ranks.start..middle, upper: middle..ranks.end }
    }
}

/// Those that a rank has a part in, from the bottom up.
#[inline]
pub(super) fn merges(seat: Seat) -> impl Iterator<Item = Merge> {
    let (mut merges, mut range) = (smallvec::SmallVec::<[Merge; 8]>::new(), 0..seat.size);
    while range.len() > 1 {
        let merge = Merge::of(range);
        range = if merge.lower.contains(&seat.rank) { merge.lower.clone() } else { merge.upper.clone() };
        merges.push(merge);
    }
    merges.into_iter().rev()
}

/// One call on one rank.
struct Reduction<'r, 'a, F> {
    turn: &'r mut Turn<'a>,
    seat: Seat,
    operation: F,
}

impl<'r, 'a, F> Reduction<'r, 'a, F> {
    #[inline]
    fn new(turn: &'r mut Turn<'a>, operation: F) -> Self {
        Self { seat: turn.seat, turn, operation }
    }

    /// Starts to send a value or its error. One that cannot be sent becomes that error.
    #[inline]
    fn start<T: Unpack>(&mut self, ours: &mut Result<T>, to: Rank) {
        let Turn { settings, .. } = *self.turn;
        let mut letter = self.turn.letter();
        let pack = || {
            let outgoing = Outgoing::new(ours.as_ref().map_err(Clone::clone)?);
            parcel::pack_whole(&outgoing, settings, &mut letter)
        };
        let packed = self.turn.guard.run(pack).inspect_err(|error| {
            letter.truncate(PREFIX);
            Head::write_failure(error, &mut letter);
        });
        if let Err(error) = packed.and(self.turn.send(letter, to)) {
            self.turn.guard.discard(std::mem::replace(ours, Err(error)));
        }
    }

    fn send<T: Unpack>(&mut self, ours: &mut Result<T>, to: Rank) {
        self.start(ours, to);
        if let Err(error) = self.turn.flush() {
            self.turn.guard.discard(std::mem::replace(ours, Err(error)));
        }
    }

    /// Takes a rank's value, and waits for what this one has started.
    #[inline]
    fn receive<T: Unpack>(&mut self, from: Rank) -> Result<T> {
        let most = memory_limit(&self.turn.settings.limits).map_or(u64::MAX, |limit| limit.max(PIECE as u64));
        let letter = self.turn.take(from, most)?;
        self.turn.flush()?;
        if letter.bytes().len() as u64 >= most {
            return Err(error!(
                Limit,
                "the value of rank {from} has more bytes than the memory limit; raise it with Config::max_memory"
            ));
        }
        let reception = self.turn.reception(from);
        self.turn.guard.run(|| {
            let mut theirs = dt_core::blank::<T>();
            reception.first(&letter.bytes()[PREFIX..], &mut Incoming::new(&mut *theirs))?;
            Ok(*theirs)
        })
    }

    /// Gives the other half's total, while each rank of that half gets ours.
    #[inline]
    fn trade_totals<T: Unpack>(&mut self, ours: &mut Result<T>, Merge { lower, upper }: &Merge) -> Result<T> {
        let rank = self.seat.rank;
        let distance = lower.len() as Rank;
        let partner = if lower.contains(&rank) { rank + distance } else { rank - distance };
        if partner == upper.end {
            return self.receive(upper.end - 1);
        }
        self.start(ours, partner);
        if rank == upper.end - 1 && lower.len() > upper.len() {
            self.start(ours, lower.end - 1);
        }
        self.receive(partner)
    }

    /// What a rank would receive of a value.
    fn duplicate<T: Unpack>(&mut self, value: &Result<T>) -> Result<T> {
        let config = self.turn.settings.limits.byte_order(ByteOrder::NATIVE);
        self.turn.guard.run(|| config.unpack(&config.pack(value.as_ref().map_err(Clone::clone)?)?))
    }

    /// The same, with no copy if that is the value itself.
    #[inline]
    fn as_received<T: Unpack>(&mut self, value: Result<T>) -> Result<T> {
        if value.as_ref().is_ok_and(|value| Outgoing::new(value).label().is_exact) {
            return value;
        }
        let copy = self.duplicate(&value);
        self.turn.guard.discard(value);
        copy
    }

    /// A rank's own value. With no other rank, it is the result too, and so must be as a receiver has it.
    #[inline]
    fn first_total<T: Unpack>(&mut self, value: Result<T>) -> Result<T> {
        if self.seat.size == 1 { self.as_received(value) } else { value }
    }

    /// Combines our half's total with the other's. Ours is taken as they have it, so that both get the same bits.
    #[inline]
    fn merge<T: Unpack>(&mut self, merge: &Merge, ours: Result<T>, theirs: Result<T>) -> Result<T>
    where
        F: FnMut(T, T) -> T,
    {
        let ours = self.as_received(ours);
        let is_lower = merge.lower.contains(&self.seat.rank);
        self.turn.guard.run(|| {
            let (ours, theirs) = (ours?, theirs?);
            let (lower, upper) = if is_lower { (ours, theirs) } else { (theirs, ours) };
            Ok((self.operation)(lower, upper))
        })
    }

    /// Combines the values of all lower ranks, and then `prefix` if there is one.
    fn scan<T: Unpack>(&mut self, value: T, mut prefix: Option<Result<T>>) -> Result<Option<T>>
    where
        F: FnMut(T, T) -> T,
    {
        // The total is only needed by higher ranks, so its errors are not this one's, but for the first.
        let mut own_failure = None;
        let mut total = Ok(value);
        for (nth, merge) in merges(self.seat).enumerate() {
            let is_upper = merge.upper.contains(&self.seat.rank);
            let is_total_needed = merge.upper.end < self.seat.size;
            let distance = merge.lower.len() as Rank;
            let theirs = match is_upper {
                _ if is_total_needed => Some(self.trade_totals(&mut total, &merge)),
                true => Some(self.receive(self.seat.rank - distance)),
                false if self.seat.rank + distance < merge.upper.end => {
                    self.send(&mut total, self.seat.rank + distance);
                    None
                }
                false => continue,
            };
            if nth == 0 {
                own_failure = total.as_ref().err().cloned();
            }
            let Some(mut theirs) = theirs else { continue };
            if is_total_needed {
                let copy = is_upper.then(|| self.duplicate(&theirs));
                total = self.merge(&merge, total, theirs);
                let Some(copy) = copy else { continue };
                theirs = copy;
            }
            if is_upper {
                prefix = Some(match prefix {
                    Some(prefix) => self.merge(&merge, prefix, theirs),
                    None => theirs,
                });
            }
        }
        own_failure.map_or(prefix.transpose(), Err)
    }
}

impl Turn<'_> {
    #[inline]
    pub(crate) fn all_reduce<T: Unpack>(
        &mut self,
        value: Result<T>,
        operation: impl FnMut(T, T) -> T,
    ) -> Result<T> {
        let mut reduction = Reduction::new(self, operation);
        let mut total = reduction.first_total(value);
        for merge in merges(reduction.seat) {
            let theirs = reduction.trade_totals(&mut total, &merge);
            total = reduction.merge(&merge, total, theirs);
        }
        total
    }
}

impl Comm {
    /// Combines the values of all ranks, and gives every rank the result.
    ///
    /// `operation` gets its operands in order of rank, so it must be associative but need not commute. They are
    /// grouped in a way that depends only on the number of ranks, so floats give the same bits on every rank,
    /// in every run and on every MPI. Each operand is as a receiver has it: a skipped field is its default.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let (energy, fastest) = comm.all_reduce((1.5, 0.25), |a, b| (a.0 + b.0, f64::max(a.1, b.1)))?;
    /// # Ok(()) }
    /// ```
    #[inline]
    #[track_caller]
    pub fn all_reduce<T: Unpack>(&self, value: T, operation: impl FnMut(T, T) -> T) -> Result<T> {
        self.collective(Kind::AllReduce, None, |turn| turn.all_reduce(Ok(value), operation))
    }

    /// Like [`all_reduce`](Self::all_reduce), with the same bits, but only the root gets the result.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// if let Some(log) = comm.reduce(format!("rank {} is well\n", comm.rank()), |a, b| a + &b, 0)? {
    ///     print!("{log}");
    /// }
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn reduce<T: Unpack>(
        &self,
        value: T,
        operation: impl FnMut(T, T) -> T,
        root: Rank,
    ) -> Result<Option<T>> {
        self.collective(Kind::Reduce, Some(root), |turn| {
            let mut reduction = Reduction::new(turn, operation);
            let holder = |range: &Range<Rank>| if range.contains(&root) { root } else { range.start };
            let mut total = reduction.first_total(Ok(value));
            for merge in merges(reduction.seat) {
                let next = holder(&(merge.lower.start..merge.upper.end));
                if next != self.rank() {
                    reduction.send(&mut total, next);
                    return total.map(|_| None);
                }
                let other = holder(if merge.lower.contains(&next) { &merge.upper } else { &merge.lower });
                let theirs = reduction.receive(other);
                total = reduction.merge(&merge, total, theirs);
            }
            total.map(Some)
        })
    }

    /// Like [`all_reduce`](Self::all_reduce), over the ranks up to and with this one.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// assert_eq!(comm.scan(1, |a, b| a + b)?, comm.rank() + 1);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn scan<T: Unpack>(&self, value: T, operation: impl FnMut(T, T) -> T) -> Result<T> {
        self.collective(Kind::Scan, None, |turn| {
            let mut reduction = Reduction::new(turn, operation);
            let value = Ok(value);
            let own = reduction.duplicate(&value);
            Ok(reduction.scan(value?, Some(own))?.expect("a prefix only grows"))
        })
    }

    /// Like [`scan`](Self::scan), over the ranks before this one. Rank 0 gets `None`.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm, particles: &[f64]) -> dt_core::Result<()> {
    /// let first_id = comm.exclusive_scan(particles.len(), |a, b| a + b)?.unwrap_or(0);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn exclusive_scan<T: Unpack>(&self, value: T, operation: impl FnMut(T, T) -> T) -> Result<Option<T>> {
        self.collective(Kind::ExclusiveScan, None, |turn| Reduction::new(turn, operation).scan(value, None))
    }
}
