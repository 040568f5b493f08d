//! Moves elements to the ranks that they belong to.
//!
//! Those that leave are only removed once every rank has unpacked what has come to it.

use crate::collective::turn::Turn;
use crate::collective::values::Order;
use crate::comm::Comm;
use crate::error;
use crate::protocol::stamp::Kind;
use crate::sys;
use dt_core::transport::Incoming;
use dt_core::{Result, Source, Target, Unpack};
use mpi::Rank;
use std::collections::BTreeMap;

/// The arrays of a struct of arrays, for [`Comm::migrate_columns`]: a tuple of `&mut Vec`s, or of such tuples.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a tuple of `&mut Vec<T>`, each of a `Datatype`")]
pub trait Columns: Table {}

impl<C: Table> Columns for C {}

/// Other crates cannot name this.
pub trait Table {
    fn rows<'a>(&'a self, indices: &'a [usize]) -> impl Source;
    fn ends(&mut self) -> impl Target;
    fn each(&mut self, visit: &mut dyn FnMut(&mut dyn Column));
}

/// Nor this.
pub trait Column {
    fn rows(&self) -> usize;
    fn cut(&mut self, rows: usize);
    /// Removes the elements at these indices, which ascend.
    fn remove_all(&mut self, indices: &[usize]);
}

impl<T> Column for Vec<T> {
    fn rows(&self) -> usize {
        self.len()
    }

    fn cut(&mut self, rows: usize) {
        self.truncate(rows);
    }

    fn remove_all(&mut self, indices: &[usize]) {
        sys::remove_all(self, indices);
    }
}

impl<T: Unpack> Table for &mut Vec<T> {
    fn rows<'a>(&'a self, indices: &'a [usize]) -> impl Source {
        dt_core::select(self, indices)
    }

    fn ends(&mut self) -> impl Target {
        dt_core::append(self)
    }

    fn each(&mut self, visit: &mut dyn FnMut(&mut dyn Column)) {
        visit(*self);
    }
}

macro_rules! table {
    ($($field:tt $part:ident)*) => {
        impl<$($part: Table),*> Table for ($($part,)*) {
            fn rows<'a>(&'a self, indices: &'a [usize]) -> impl Source {
                ($(self.$field.rows(indices),)*)
            }

            fn ends(&mut self) -> impl Target {
                ($(self.$field.ends(),)*)
            }

            fn each(&mut self, visit: &mut dyn FnMut(&mut dyn Column)) {
                $(self.$field.each(visit);)*
            }
        }
    };
}

crate::for_tuples!(table);

/// The rows that leave this rank.
#[derive(Default)]
struct Leavers {
    all: Vec<usize>,
    by_rank: BTreeMap<Rank, Vec<usize>>,
}

#[cold]
fn no_such_rank(index: usize, to: Rank, size: Rank) -> dt_core::Error {
    if to == crate::NOBODY {
        return error!(
            Mpi,
            "element {index} is to go to NOBODY, which `owner` gives outside a grid; wrap its position around, or remove it with `retain` first"
        );
    }
    error!(Mpi, "element {index} is to go to rank {to}, but there is no such rank among {size}")
}

impl Comm {
    #[inline]
    fn leavers<T>(&self, rows: &[T], mut destination: impl FnMut(&T) -> Rank) -> Result<Leavers> {
        const BATCH: usize = 64;
        let rank = self.rank();
        let size = self.size();
        let mut leavers = Leavers::default();
        let mut destinations = [0; BATCH];
        for (batch, rows) in rows.chunks(BATCH).enumerate() {
            // Which rows leave cannot be predicted, so they are found with no branch, as bits.
            let mut leaving = 0_u64;
            for (nth, row) in rows.iter().enumerate() {
                destinations[nth] = destination(row);
                leaving |= u64::from(destinations[nth] != rank) << nth;
            }
            while leaving != 0 {
                let nth = leaving.trailing_zeros() as usize;
                let index = batch * BATCH + nth;
                let to = destinations[nth];
                if !(0..size).contains(&to) {
                    return Err(no_such_rank(index, to, size));
                }
                leavers.all.push(index);
                leavers.by_rank.entry(to).or_default().push(index);
                leaving &= leaving - 1;
            }
        }
        Ok(leavers)
    }

    /// Sends each element of `vec` to the rank that `destination` names for it. It is collective.
    ///
    /// Those that stay keep their order. Behind them come those of each other rank, in order of rank, and in the
    /// order that they had there. If any rank fails, all get an error, and every `Vec` is as it was.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let mut positions = vec![0.1, 0.9, 0.5];
    /// comm.migrate(&mut positions, |x| (x * f64::from(comm.size())) as i32)?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn migrate<T: Unpack>(&self, vec: &mut Vec<T>, destination: impl FnMut(&T) -> Rank) -> Result<()> {
        self.collective(Kind::Migrate, None, |turn| {
            let leavers = turn.guard.run(|| self.leavers(vec, destination));
            turn.move_rows(vec, leavers)
        })
    }

    /// Like [`migrate`](Self::migrate), for a struct of arrays: row `i` of every column goes to `destinations[i]`.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let (mut ids, mut speeds) = (vec![7, 8], vec![0.5, 1.5]);
    /// let destinations: Vec<i32> = ids.iter().map(|id| id % comm.size()).collect();
    /// comm.migrate_columns((&mut ids, &mut speeds), &destinations)?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn migrate_columns(&self, mut columns: impl Columns, destinations: &[Rank]) -> Result<()> {
        let rows = destinations.len();
        let lens = lens(&mut columns);
        let leavers = match lens.iter().all(|&len| len == rows) {
            true => self.leavers(destinations, |&to| to),
            false => {
                Err(error!(Length, "there are {rows} destinations, but the columns have {lens:?} elements"))
            }
        };
        self.collective(Kind::Migrate, None, |turn| turn.move_rows(columns, leavers))
    }
}

impl Turn<'_> {
    fn move_rows(&mut self, mut table: impl Table, leavers: Result<Leavers>) -> Result<()> {
        let mut old_lens = lens(&mut table).into_iter();
        let parcels = self.pack(|turn, parcels| {
            let mut by_rank = leavers.as_ref().map_err(Clone::clone)?.by_rank.iter();
            by_rank.try_for_each(|(&rank, indices)| parcels.add_copy(turn, rank, table.rows(indices)))
        });
        let exchanged = self.transfer(parcels, None, Order::OfRank, &mut |parcel| {
            parcel.unpack(&mut Incoming::new(table.ends()))
        });
        match self.agree(exchanged).and(leavers) {
            Ok(leavers) => table.each(&mut |column| column.remove_all(&leavers.all)),
            Err(error) => {
                table.each(&mut |column| column.cut(old_lens.next().unwrap_or(usize::MAX)));
                return Err(error);
            }
        }
        Ok(())
    }
}

fn lens(table: &mut impl Table) -> Vec<usize> {
    let mut lens = Vec::new();
    table.each(&mut |column| lens.push(column.rows()));
    lens
}
