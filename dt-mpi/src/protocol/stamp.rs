//! What every message of a collective says of its call.

use mpi::Rank;
use std::fmt;

macro_rules! kinds {
    ($($kind:ident $name:literal,)*) => {
        /// The calls that all ranks must make together.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) enum Kind {
            $($kind,)*
        }

        const NAMES: &[&str] = &[$($name,)*];
    };
}

kinds! {
    Barrier "barrier",
    Broadcast "broadcast",
    Gather "gather",
    AllGather "all_gather",
    Scatter "scatter",
    AllToAll "all_to_all",
    Reduce "reduce",
    AllReduce "all_reduce",
    Scan "scan",
    ExclusiveScan "exclusive_scan",
    GatherFlat "gather_flat",
    AllGatherFlat "all_gather_flat",
    ScatterFlat "scatter_flat",
    AllReduceEach "all_reduce_each",
    Split "split",
    Plain "plain",
    Exchange "exchange",
    CompareCatalogues "compare_catalogues",
    Peers "peers",
    Migrate "migrate",
    GridFromBlock "Grid::from_block",
    Redistribute "redistribute",
    BuildRedistribution "redistribution",
    HaloOfGrid "Halo::of_grid",
    HaloOfIndices "Halo::of_indices",
    BuildPlan "a plan's build",
    Save "save",
    Open "open",
    ReadValue "a file's value",
    ReadList "a file's list",
    ReadBlock "a file's block",
    ReadGrid "a file's grid",
    Passed "long past",
}

impl Kind {
    #[inline]
    pub(crate) fn name(self) -> &'static str {
        NAMES[self as usize]
    }
}

/// The low 32 bits of a collective's number on its `Comm`, its kind in 6 bits, and its root in 26.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Stamp(pub(crate) u64);

const NO_ROOT: u64 = (1 << 26) - 1;
/// A root that is no rank.
const BAD_ROOT: u64 = NO_ROOT - 1;

impl Stamp {
    #[inline]
    pub(crate) fn new(number: u64, kind: Kind, root: Option<Rank>) -> Self {
        let root = root.map_or(NO_ROOT, |root| (root as u64).min(BAD_ROOT));
        Self(number << 32 | (kind as u64) << 26 | root)
    }

    /// Whether its sender only says that it has gone far past this number. Its latest stamp then follows.
    pub(crate) fn is_passed(self) -> bool {
        self.0 >> 26 & 63 == Kind::Passed as u64
    }

    /// Its whole number, given one that is near to it.
    pub(crate) fn number(self, near: u64) -> u64 {
        let ahead = ((self.0 >> 32) as u32).wrapping_sub(near as u32) as i32;
        near.wrapping_add_signed(ahead.into())
    }
}

/// Its call, such as `gather with root 2`.
impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES.get((self.0 >> 26 & 63) as usize).unwrap_or(&"an unknown call"))?;
        match self.0 & NO_ROOT {
            NO_ROOT => Ok(()),
            BAD_ROOT => f.write_str(" with a root that is no rank"),
            root => write!(f, " with root {root}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Kind, Stamp};

    #[test]
    fn numbers_go_on_past_four_billion() {
        let stamp = |number| Stamp::new(number, Kind::Gather, Some(2));
        assert_eq!(stamp((1 << 32) + 1).number((1 << 32) - 1), (1 << 32) + 1);
        assert_eq!(stamp((1 << 32) - 1).number((1 << 32) + 1), (1 << 32) - 1);
        assert_eq!(stamp(1 << 32).to_string(), "gather with root 2");
    }
}
