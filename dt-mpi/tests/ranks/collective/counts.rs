//! How many messages a rank sends, as MPI's profiling interface sees them. The manual has these figures.

use crate::{on_ranks, spy};
use dt_core::Result;
use dt_mpi::{Comm, Grid, Halo};

/// The most messages that any rank sends. A rank that waits long sends a notice too, so it takes the best of three.
fn most<R>(comm: &Comm, mut work: impl FnMut() -> Result<R>) -> Result<usize> {
    let mut fewest = usize::MAX;
    for _ in 0..3 {
        comm.barrier()?;
        let (outcome, calls) = spy::watch(&mut work);
        fewest = fewest.min(outcome.map(|_| calls.iter().filter(|call| call.sent.is_some()).count())?);
    }
    comm.all_reduce(fewest, usize::max)
}

fn count_on(ranks: u32, neighbours: usize) {
    on_ranks(ranks, |world| {
        let comm = &Comm::new(world)?;
        let levels = ranks.ilog2() as usize;
        assert_eq!(most(comm, || comm.all_reduce(1.5, f64::max))?, levels);
        assert_eq!(most(comm, || comm.scan(1.5, f64::max))?, levels);
        assert_eq!(most(comm, || comm.reduce(1.5, f64::max, 0))?, 1);
        assert_eq!(most(comm, || comm.barrier())?, levels);
        assert_eq!(most(comm, || comm.broadcast(&mut 1.5, 1))?, levels);
        assert_eq!(most(comm, || comm.all_gather::<f64>(&1.5))?, levels);
        assert_eq!(most(comm, || comm.all_to_all(&vec![1.5; ranks as usize]))?, levels);
        assert_eq!(most(comm, || comm.all_gather_flat(&[1.5]))?, 2 * levels);
        assert_eq!(most(comm, || comm.gather_flat(&[1.5], 0))?, 2 * levels);
        assert_eq!(most(comm, || comm.scatter_flat::<f64>(&[], &vec![0; ranks as usize], 0))?, 2 * levels);
        assert_eq!(most(comm, || comm.all_reduce_each(&mut [1.5], f64::max))?, 2 * levels);

        let partners = [1, 2, 3].map(|step| (comm.rank() + step) % comm.size());
        assert_eq!(most(comm, || comm.exchange::<f64>(partners.map(|rank| (rank, &1.5))))?, levels);
        assert_eq!(most(comm, || comm.migrate(&mut partners.repeat(10), |&rank| rank))?, 2 * levels);

        let grid = Grid::new(comm, [64, 64]).periodic([true, true]).corners();
        let (halo, mut fields) = (Halo::of_grid(comm, &grid)?, [(); 3].map(|()| vec![0.5; grid.array_len()]));
        let mut plan = fields.iter().fold(comm.plan(), |plan, field| plan.array(field, &halo)).build()?;
        let step = || plan.start(fields.each_ref()).and_then(|()| plan.finish(fields.each_mut()));
        assert_eq!(most(comm, step)?, neighbours);
        Ok(())
    });
}

#[test]
fn on_4_ranks() {
    count_on(4, 3);
}

#[test]
fn on_16_ranks() {
    count_on(16, 8);
}

#[test]
#[ignore = "starts 64 processes"]
fn on_64_ranks() {
    count_on(64, 8);
}
