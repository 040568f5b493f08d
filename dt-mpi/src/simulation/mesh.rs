//! The halo of a mesh.
//!
//! No rank knows who owns an index. So each index has a *registrar*, which hears from its owner and its needers, and
//! tells them of each other.

use super::halo::{Cells, Halo, Route};
use crate::collective::turn::Turn;
use crate::comm::Comm;
use crate::error;
use crate::protocol::stamp::Kind;
use dt_core::Result;
use mpi::Rank;
use std::collections::{BTreeMap, HashMap, HashSet};

/// Global indices, each with its place in a rank's array: those that the rank owns, and those that it needs.
type Claims = [Vec<(u64, usize)>; 2];

/// The peer, the place in the needer's array, and that in the owner's: what a rank sends, and what it receives.
type Links = [Vec<(Rank, usize, usize)>; 2];

/// Indices are cut into blocks, which are dealt out by a hash. A block has too few to load one rank however the
/// indices lie, and enough that a rank whose own are close together needs few registrars.
fn registrar(index: u64, total: u64, ranks: Rank) -> Rank {
    const BLOCKS_A_RANK: u64 = 16;
    let block = index / (total / (BLOCKS_A_RANK * ranks as u64)).max(1);
    // The hash must be the same on every machine and with every compiler.
    let mix = |bits: u64| (bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mix(mix(block)) >> 32) % ranks as u64) as Rank
}

/// Pairs each index that is needed with its owner.
fn introduce(claims: &[(Rank, Claims)]) -> Result<BTreeMap<Rank, Links>> {
    let mut owners = HashMap::new();
    for (rank, [owned, _]) in claims {
        for &(index, place) in owned {
            if let Some((other, _)) = owners.insert(index, (*rank, place)) {
                return Err(error!(Layout, "index {index} is owned twice, by ranks {other} and {rank}"));
            }
        }
    }
    let mut links = BTreeMap::<Rank, Links>::new();
    for (needer, [_, needed]) in claims {
        for &(index, ghost) in needed {
            let unowned = || error!(Layout, "rank {needer} needs index {index}, which no rank owns");
            let &(owner, place) = owners.get(&index).ok_or_else(unowned)?;
            links.entry(owner).or_default()[0].push((*needer, ghost, place));
            links.entry(*needer).or_default()[1].push((owner, ghost, place));
        }
    }
    Ok(links)
}

/// Lists places by peer, and starts a new route wherever one would be in its route twice.
fn routes(places: impl Iterator<Item = (Rank, usize)>) -> Vec<Route> {
    let (mut routes, mut seen) = (Vec::new(), HashSet::new());
    for (rank, place) in places {
        match routes.last_mut() {
            Some(Route { peer, cells: Cells::Indices(places) }) if *peer == rank && seen.insert(place) => {
                places.push(place)
            }
            _ => {
                routes.push(Route { peer: rank, cells: Cells::Indices(vec![place]) });
                seen = HashSet::from([place]);
            }
        }
    }
    routes
}

impl Halo {
    /// The ghosts of a mesh, from the global indices that this rank owns and those that it needs. It is collective.
    ///
    /// Its arrays have an element for each of `owned`, and then one for each of `needed`, in those orders. Indices
    /// may be of any integer type, with gaps and in any order. One that two ranks own, or that is needed and
    /// has no owner, is an error.
    ///
    /// ```
    /// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
    /// let owned: Vec<i32> = (0..100).map(|nth| 100 * comm.rank() + nth).collect();
    /// let halo = dt_mpi::Halo::of_indices(comm, &owned, &[0, 57])?;
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn of_indices<I: Copy + TryInto<u64>>(comm: &Comm, owned: &[I], needed: &[I]) -> Result<Self> {
        let global = |(place, &index): (usize, &I)| {
            index
                .try_into()
                .map_err(|_| error!(Layout, "the index of element {place} is negative, or has over 64 bits"))
        };
        comm.collective(Kind::HaloOfIndices, None, |turn| {
            let indices: Vec<u64> =
                turn.together(|| owned.iter().chain(needed).enumerate().map(global).collect())?;
            Self::ask_registrars(turn, &indices, owned.len())
        })
    }

    /// The first `owned` of the indices are this rank's.
    fn ask_registrars(turn: &mut Turn<'_>, indices: &[u64], owned: usize) -> Result<Self> {
        let total = turn.all_reduce(Ok(owned as u64), u64::saturating_add);
        let total = turn.agree(total)?;
        let mut claims = BTreeMap::<Rank, Claims>::new();
        for (place, &index) in indices.iter().enumerate() {
            let list = usize::from(place >= owned);
            claims.entry(registrar(index, total, turn.seat.size)).or_default()[list].push((index, place));
        }
        let heard = turn.exchange(claims.iter().map(|(&rank, claims)| (rank, claims)));
        let links = turn.agree(heard.and_then(|claims| introduce(&claims)))?;
        let told = turn.exchange::<Links>(links.iter().map(|(&rank, links)| (rank, links)));
        let told = turn.agree(told)?;
        let [sends, receives] = [0, 1].map(|list| {
            let mut links: Vec<_> = told.iter().flat_map(|(_, links)| &links[list]).copied().collect();
            links.sort_unstable();
            links
        });
        Ok(Self {
            sends: routes(sends.into_iter().map(|(peer, _, place)| (peer, place))),
            receives: routes(receives.into_iter().map(|(peer, ghost, _)| (peer, ghost))),
            shape: Some([indices.len()][..].into()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::registrar;

    #[test]
    fn no_rank_registers_much_more_than_its_share() {
        const TOTAL: u64 = 64_000;
        for (first, step) in [(0, 1), (1_000_000_000, 1), (7, 64), (0, 1 << 40), (u64::MAX - TOTAL, 1)] {
            let mut counts = [0; 64];
            (0..TOTAL).for_each(|nth| counts[registrar(first + nth * step, TOTAL, 64) as usize] += 1);
            assert!(counts.iter().all(|&count| count < 2200), "from {first} by {step}: {counts:?}");
        }
    }
}
