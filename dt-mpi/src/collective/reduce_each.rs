//! Reduces an array element by element, in the tree of [`reduce`](super::reduce).
//!
//! A short array goes up that tree whole. Of a long one, the ranks of each range hold one share each. When two halves
//! merge, their ranks line up by turns, so each keeps about half of its share, and gives the rest to the ranks on its
//! left and right. The finished shares go back the same way. So a rank sends about twice the array in all.

use super::reduce::{Merge, merges};
use super::turn::Turn;
use super::values::{Few, Parcel};
use crate::comm::Comm;
use crate::error;
use crate::protocol::stamp::Kind;
use dt_core::transport::{Incoming, Outgoing};
use dt_core::{Datatype, Result, Source, Unpack, items, items_mut};
use mpi::Rank;
use std::ops::Range;

/// An array of up to so many packed bytes is short.
const SHORT: u64 = 8 << 10;

/// What goes up the tree first. The error for types that differ calls the user's array by these names.
#[derive(Datatype)]
struct List<T> {
    /// The least and the greatest length, each with a rank that has it.
    shortest: (u64, Rank),
    longest: (u64, Rank),
    /// None, if any rank takes the array for long.
    elements: Vec<T>,
}

impl<T: Unpack> List<T> {
    fn new(array: &[T], turn: &Turn<'_>) -> Result<Self> {
        let label = Outgoing::new(items(array)).label();
        let mut elements = Vec::new();
        // A finished share would be changed on its way back, unless its type arrives exactly as it is.
        if !label.is_exact || label.packed_size.is_some_and(|size| size <= SHORT) {
            turn.settings.limits.copy(array, &mut elements)?;
        }
        let len = (array.len() as u64, turn.seat.rank);
        Ok(Self { shortest: len, longest: len, elements })
    }

    fn merge(self, upper: Self, mut operation: impl FnMut(T, T) -> T) -> Self {
        let shortest = self.shortest.min(upper.shortest);
        let longest = self.longest.max(upper.longest);
        let elements = match shortest.0 == longest.0 {
            true => self
                .elements
                .into_iter()
                .zip(upper.elements)
                .map(|(lower, upper)| operation(lower, upper))
                .collect(),
            false => Vec::new(),
        };
        Self { shortest, longest, elements }
    }

    fn checked(self) -> Result<Vec<T>> {
        let Self { shortest: (least, short), longest: (most, long), elements } = self;
        if least != most {
            return Err(error!(
                Length,
                "all_reduce_each: rank {short} has {least} elements, but rank {long} has {most}"
            ));
        }
        Ok(elements)
    }
}

/// A rank's part in one merge of a long array.
struct Step {
    is_lower: bool,
    /// Its share before the merge, and after.
    before: Range<usize>,
    after: Range<usize>,
    /// Its neighbours in the line, who are of the other half.
    left: Option<Rank>,
    right: Option<Rank>,
    /// Where the share of the right one began before the merge, counted in `after`.
    border: usize,
}

/// The rank at a place in the line of a range.
fn rank_at(mut place: usize, mut ranks: Range<Rank>) -> Rank {
    while ranks.len() > 1 {
        let Merge { lower, upper } = Merge::of(ranks);
        ranks = if place.is_multiple_of(2) { lower } else { upper };
        place /= 2;
    }
    ranks.start
}

fn steps(turn: &Turn<'_>, len: usize) -> Few<Step> {
    let start = |place: usize, ranks: usize| (len as u128 * place as u128 / ranks as u128) as usize;
    let (mut place, mut share) = (0, 0..len);
    let step = |Merge { lower, upper }: Merge| {
        let is_lower = lower.contains(&turn.seat.rank);
        let ranks = lower.start..upper.end;
        let others = if is_lower { upper.len() } else { lower.len() };
        place = 2 * place + usize::from(!is_lower);
        let after = start(place, ranks.len())..start(place + 1, ranks.len());
        Step {
            is_lower,
            left: (place > 0).then(|| rank_at(place - 1, ranks.clone())),
            right: (place + 1 < ranks.len()).then(|| rank_at(place + 1, ranks.clone())),
            border: start(place.div_ceil(2), others).clamp(after.start, after.end) - after.start,
            before: std::mem::replace(&mut share, after.clone()),
            after,
        }
    };
    merges(turn.seat).map(step).collect()
}

impl Step {
    /// What it gives to the left, what it keeps, and what it gives to the right.
    fn cut<'a, T>(&self, array: &'a mut [T]) -> [&'a mut [T]; 3] {
        let (rest, right) = array[..self.before.end].split_at_mut(self.after.end);
        let (left, kept) = rest.split_at_mut(self.after.start);
        [&mut left[self.before.start..], kept, right]
    }

    /// Sends a source to each neighbour. `receive` is told 0 for the left one's, and 1 for the right one's.
    fn trade(
        &self,
        turn: &mut Turn<'_>,
        sources: [impl Source; 2],
        mut receive: impl FnMut(usize, Parcel<'_>) -> Result<()>,
    ) -> Result<()> {
        let sources = sources.map(Outgoing::new);
        let neighbours = [self.left, self.right];
        let parcels = turn.pack(|turn, parcels| {
            neighbours
                .iter()
                .zip(&sources)
                .try_for_each(|(to, source)| to.map_or(Ok(()), |to| parcels.add(turn, to, source)))
        });
        let partners: Few<Rank> = neighbours.into_iter().flatten().collect();
        turn.trade(parcels, &partners, &mut |parcel| {
            receive(usize::from(Some(parcel.sender()) == self.right), parcel)
        })
    }
}

/// Replaces each of ours by what the operation makes of it and of theirs.
#[inline]
fn combine<T: Unpack>(ours: &mut [T], theirs: &mut Vec<T>, mut operation: impl FnMut(T, T) -> T) {
    // The operation takes its operands, so another value holds the place of each meanwhile.
    let mut stand_in = *dt_core::blank::<T>();
    for (place, theirs) in ours.iter_mut().zip(theirs.drain(..)) {
        let result = operation(std::mem::replace(place, stand_in), theirs);
        stand_in = std::mem::replace(place, result);
    }
}

impl Turn<'_> {
    /// A rank that has failed goes on trading, so that none waits for it.
    fn reduce_by_shares<T: Unpack>(
        &mut self,
        array: &mut [T],
        mut operation: impl FnMut(T, T) -> T,
    ) -> Result<()> {
        let steps = steps(self, array.len());
        let mut outcome = Ok(());
        let mut theirs = Vec::<T>::new();
        for step in &steps {
            let [left, kept, right] = step.cut(array);
            let (first, last) = kept.split_at_mut(step.border);
            let mut parts = [first, last];
            let traded = step.trade(self, [&*left, &*right], |side, parcel| {
                outcome.clone()?;
                parcel.unpack(&mut Incoming::new(&mut theirs))?;
                match step.is_lower {
                    true => combine(parts[side], &mut theirs, &mut operation),
                    false => combine(parts[side], &mut theirs, |ours, theirs| operation(theirs, ours)),
                }
                Ok(())
            });
            outcome = outcome.and(traded);
        }
        for step in steps.iter().rev() {
            let [left, kept, right] = step.cut(array);
            let (first, last) = kept.split_at(step.border);
            let mut parts = [left, right];
            let traded = step.trade(self, [items(first), items(last)], |side, parcel| {
                parcel.unpack(&mut Incoming::new(items_mut(parts[side])))
            });
            outcome = outcome.and(traded);
        }
        self.agree(outcome)
    }
}

impl Comm {
    /// Combines the arrays of all ranks element by element, in place. Each element gets the bits that
    /// [`all_reduce`](Self::all_reduce) would give it, so the same on every rank, in every run and on every MPI.
    ///
    /// Lengths or types that differ are an error on all ranks, and change nothing. Any other failure is one too, but may
    /// leave an array partly combined.
    ///
    /// A rank sends about twice its array in all. Elements with `skip`, `wire` or `with` are all sent in each round.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let mut histogram = vec![1_u64; 1000];
    /// comm.all_reduce_each(&mut histogram, |a, b| a + b)?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn all_reduce_each<T: Unpack>(
        &self,
        array: &mut [T],
        mut operation: impl FnMut(T, T) -> T,
    ) -> Result<()> {
        self.collective(Kind::AllReduceEach, None, |turn| {
            let ours = turn.run(|turn| List::new(array, turn));
            let total = turn.all_reduce(ours, |lower, upper| lower.merge(upper, &mut operation));
            let mut all = turn.agree(total.and_then(List::checked))?;
            if all.len() < array.len() {
                return turn.reduce_by_shares(array, operation);
            }
            array.swap_with_slice(&mut all);
            Ok(())
        })
    }
}
