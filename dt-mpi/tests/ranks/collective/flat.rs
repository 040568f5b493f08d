//! Lists that are joined into one, or cut from one.

use crate::{Cargo, Narrow, failure, on_each_size, on_ranks, peak_memory, shared_rng, spy};
use dt_core::{Config, Result, Unpack};
use dt_mpi::Comm;

fn check<T: Unpack + Clone + PartialEq>(comm: &Comm, lists: &[Vec<T>]) -> Result<()> {
    let ours = &lists[comm.rank() as usize];
    let joined = (lists.concat(), lists.iter().map(Vec::len).collect::<Vec<_>>());
    assert!(comm.all_gather_flat(ours)? == joined);
    for root in [0, comm.size() - 1] {
        let is_root = comm.rank() == root;
        assert!(comm.gather_flat(ours, root)? == is_root.then(|| joined.clone()));
        let (all, counts) = if is_root { (&joined.0[..], &joined.1[..]) } else { (&[][..], &[7][..]) };
        assert!(comm.scatter_flat(all, counts, root)? == *ours);
    }
    Ok(())
}

#[test]
fn lists_of_any_lengths_and_elements_are_joined_and_cut() {
    on_each_size(5, |comm| {
        let mut rng = shared_rng(comm);
        for _ in 0..6 {
            let lens: Vec<usize> = (0..comm.size()).map(|_| rng.usize(..50_000) >> rng.u32(..18)).collect();
            check(comm, &lens.iter().map(|&len| (0..len).map(|_| rng.f64()).collect()).collect::<Vec<_>>())?;
            check(comm, &lens.iter().map(|&len| vec![(rng.u8(..), rng.u32(..)); len]).collect::<Vec<_>>())?;
            check(comm, &lens.iter().map(|&len| vec![(); len]).collect::<Vec<_>>())?;
            let cargo = |len: usize| (0..len % 3).map(|_| Cargo::new(rng.u32(..), len)).collect();
            check(comm, &lens.into_iter().map(cargo).collect::<Vec<_>>())?;
        }
        Ok(())
    });
}

#[test]
fn fixed_size_elements_land_straight_in_the_one_vec() {
    on_ranks(3, |world| {
        let comm = Comm::new(world)?;
        let ours = vec![[0.5_f32; 3]; 10_000 * (comm.rank() as usize + 1)];
        let (joined, calls) = spy::watch(|| comm.all_gather_flat(&ours));
        let all = joined?.0;
        assert_eq!((all.len(), all.capacity()), (60_000, 60_000));
        assert_eq!(spy::touched(&calls, &all), 12 * (all.len() - ours.len()));
        Ok(())
    });
}

#[test]
fn a_failure_on_one_rank_is_an_error_on_all() {
    on_ranks(3, |world| {
        let comm = Comm::new(world)?;
        let is_odd = comm.rank() == 1;
        let narrow = [Narrow(if is_odd { 256 } else { 1 })];
        assert!(failure(comm.all_gather_flat(&narrow)).contains("256"));
        assert!(failure(comm.gather_flat(&narrow, 0)).contains("256"));
        assert!(failure(comm.scatter_flat(&narrow, &[0, 0, 1], 1)).contains("256"));

        for len in [1, 100_000] {
            let (floats, integers) = (vec![0.5_f64; len], vec![1_u64; len]);
            let errors = match is_odd {
                true => [
                    failure(comm.all_gather_flat(&floats)),
                    failure(comm.gather_flat(&floats, 0)),
                    failure(comm.scatter_flat(&floats, &[], 0)),
                ],
                false => [
                    failure(comm.all_gather_flat(&integers)),
                    failure(comm.gather_flat(&integers, 0)),
                    failure(comm.scatter_flat(&integers, &[0, len, 0], 0)),
                ],
            };
            assert!(errors.iter().all(|error| error.contains("but the target is a Vec<")), "{errors:?}");
        }

        let strict = if is_odd { comm.limits(Config::new().max_memory(1000)) } else { comm.clone() };
        assert!(failure(strict.all_gather_flat(&vec![0.5; 10_000])).contains("max_memory"));
        assert!(failure(comm.scatter_flat(&[1, 2], &[1, 1], 0)).contains("there are 2 counts for 3 ranks"));
        assert!(failure(comm.scatter_flat(&[1, 2], &[1, 1, 1], 0)).contains("add up to 3, but there are 2"));
        assert!(failure(comm.scatter_flat(&[1, 2], &[usize::MAX, 1, 2], 0)).contains("add up to"));
        assert!(failure(comm.gather_flat(&[1], 3)).contains("there is no rank"));
        assert_eq!(comm.all_gather_flat(&[comm.rank()])?, (vec![0, 1, 2], vec![1; 3]));
        Ok(())
    });
}

#[test]
fn a_total_may_pass_what_an_int_counts() {
    const EACH: usize = (1 << 30) + 5;
    on_ranks(2, |world| {
        let comm = Comm::new(world)?;
        let mut ours = vec![0_u8; EACH];
        ours[EACH - 1] = comm.rank() as u8 + 1;
        if let Some((all, counts)) = comm.gather_flat(&ours, 1)? {
            assert_eq!(
                (all[EACH - 1], all[2 * EACH - 1], all.len(), counts),
                (1, 2, 2 * EACH, vec![EACH; 2])
            );
        }
        assert!(peak_memory() < 5 << 29, "a list was staged");
        Ok(())
    });
}
