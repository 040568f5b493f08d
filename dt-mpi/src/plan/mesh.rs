//! The halo of a mesh.
//!
//! No rank knows who owns an index. So the indices are cut into one range for each rank, which hears from the
//! owners and the needers of that range, and tells them of each other.

use super::halo::{Cells, Halo, Route};
use crate::comm::Comm;
use crate::error;
use dt_core::Result;
use mpi::Rank;
use std::collections::{BTreeMap, HashMap, HashSet};

/// Global indices, each with its place in a rank's array: those that the rank owns, and those that it needs.
type Claims = [Vec<(u64, usize)>; 2];

/// The peer, the place in the needer's array, and that in the owner's: what a rank sends, and what it receives.
type Links = [Vec<(Rank, usize, usize)>; 2];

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
    pub fn of_indices<I: Copy + TryInto<u64>>(comm: &Comm, owned: &[I], needed: &[I]) -> Result<Self> {
        let global = |(place, &index): (usize, &I)| {
            index
                .try_into()
                .map_err(|_| error!(Layout, "the index of element {place} is negative, or has over 64 bits"))
        };
        let indices: Vec<u64> =
            comm.together(|| owned.iter().chain(needed).enumerate().map(global).collect())?;
        let greatest = comm.all_reduce(indices.iter().copied().max().unwrap_or(0), u64::max)?;
        let range = (greatest / comm.size() as u64).saturating_add(1);
        let mut claims = BTreeMap::<Rank, Claims>::new();
        for (place, &index) in indices.iter().enumerate() {
            let list = usize::from(place >= owned.len());
            let rank = ((index / range) as Rank).min(comm.size() - 1);
            claims.entry(rank).or_default()[list].push((index, place));
        }
        let heard = comm.exchange(claims.iter().map(|(&rank, claims)| (rank, claims)));
        let links = comm.agree(heard.and_then(|claims| introduce(&claims)))?;
        let told = comm.agree(comm.exchange::<Links>(links.iter().map(|(&rank, links)| (rank, links))))?;
        let [sends, receives] = [0, 1].map(|list| {
            let mut links: Vec<_> = told.iter().flat_map(|(_, links)| &links[list]).copied().collect();
            links.sort_unstable();
            links
        });
        Ok(Self {
            sends: routes(sends.into_iter().map(|(peer, _, place)| (peer, place))),
            receives: routes(receives.into_iter().map(|(peer, ghost, _)| (peer, ghost))),
            len: Some(indices.len()),
        })
    }
}
