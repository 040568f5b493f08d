//! Reductions and scans, against serial answers.

use crate::{Cargo, Narrow, failure, on_each_size, on_ranks, shared_rng, unless_it_panics};
use dt_core::Datatype;
use dt_mpi::Comm;

/// The documented grouping: the lower half, which takes the odd one, and then the upper.
pub fn grouped<T: Clone>(values: &[T], operation: fn(T, T) -> T) -> T {
    let (lower, upper) = values.split_at(values.len().div_ceil(2));
    if upper.is_empty() {
        lower[0].clone()
    } else {
        operation(grouped(lower, operation), grouped(upper, operation))
    }
}

#[test]
fn operands_are_grouped_by_halves_in_order_of_rank() {
    on_each_size(7, |comm| {
        let bracket = |a: String, b: String| format!("({a} {b})");
        let (names, rank) =
            ((0..comm.size()).map(|rank| rank.to_string()).collect::<Vec<_>>(), comm.rank() as usize);
        let expected = grouped(&names, bracket);
        assert!(comm.size() != 5 || expected == "(((0 1) 2) (3 4))");
        assert_eq!(comm.all_reduce(names[rank].clone(), bracket)?, expected);
        for root in 0..comm.size() {
            assert_eq!(
                comm.reduce(names[rank].clone(), bracket, root)?,
                (comm.rank() == root).then(|| expected.clone())
            );
        }
        let bare = |text: String| text.replace(['(', ')'], "");
        assert_eq!(bare(comm.scan(names[rank].clone(), bracket)?), names[..=rank].join(" "));
        assert_eq!(
            comm.exclusive_scan(names[rank].clone(), bracket)?.map(bare),
            (rank > 0).then(|| names[..rank].join(" "))
        );
        assert!(failure(comm.reduce(0, i32::max, comm.size())).contains("there is no rank"));
        Ok(())
    });
}

#[test]
fn values_of_any_size_are_reduced() {
    on_each_size(5, |comm| {
        let (mut rng, rank) = (shared_rng(comm), comm.rank() as usize);
        for _ in 0..4 {
            let mut list = |_| {
                (0..rng.usize(..3))
                    .map(|_| Cargo::new(rng.u32(..), rng.usize(..1 << 17) >> rng.u32(..8)))
                    .collect()
            };
            let lists: Vec<Vec<Cargo>> = (0..comm.size()).map(&mut list).collect();
            let join = |a: Vec<Cargo>, b| [a, b].concat();
            assert!(comm.all_reduce(lists[rank].clone(), join)? == lists.concat());
            assert!(comm.reduce(lists[rank].clone(), join, 0)? == (rank == 0).then(|| lists.concat()));
            assert!(comm.scan(lists[rank].clone(), join)? == lists[..=rank].concat());
        }
        Ok(())
    });
}

#[test]
fn every_rank_has_the_same_bits_even_if_a_proxy_rounds() {
    #[derive(Datatype, Clone)]
    struct Sums {
        exact: f64,
        #[datatype(with = Single)]
        rounded: f64,
    }
    #[derive(Datatype)]
    struct Single(f32);
    impl dt_core::Proxy<f64> for Single {
        type Error = std::convert::Infallible;

        fn from_value(value: &f64) -> Result<Self, Self::Error> {
            Ok(Self(*value as f32))
        }
        fn into_value(self) -> Result<f64, Self::Error> {
            Ok(self.0.into())
        }
        fn blank_value() -> f64 {
            0.0
        }
    }
    #[derive(Datatype)]
    struct Cached(u32, #[datatype(skip)] u32);

    on_each_size(6, |comm| {
        let mut rng = shared_rng(comm);
        let terms: Vec<f64> = (0..comm.size()).map(|_| rng.f64() * 10_f64.powi(rng.i32(-8..8))).collect();
        let ours = terms[comm.rank() as usize];
        let add = |a: Sums, b: Sums| Sums { exact: a.exact + b.exact, rounded: a.rounded + b.rounded };
        let sums = comm.all_reduce(Sums { exact: ours, rounded: ours }, add)?;
        assert_eq!(sums.exact, grouped(&terms, |a, b| a + b));
        let terms: Vec<f64> = terms.iter().map(|&term| f64::from(term as f32)).collect();
        assert_eq!(sums.rounded, grouped(&terms, |a, b| f64::from(a as f32) + f64::from(b as f32)));
        assert_eq!(
            comm.all_reduce(Cached(1, 9), |a, b| Cached(a.0 + a.1 + b.0 + b.1, 9))?.0,
            comm.size() as u32
        );
        Ok(())
    });
}

#[test]
fn a_failure_reaches_all_that_depend_on_it() {
    on_each_size(6, |comm| {
        for bad in (0..comm.size()).filter(|_| comm.size() > 1) {
            let ours = Narrow(if comm.rank() == bad { 256 } else { 1 });
            let first = |a: Narrow, _| a;
            assert!(failure(comm.all_reduce(ours, first)).contains("256"));
            let reduced = comm.reduce(ours, first, 1);
            assert!(reduced.is_err() || (comm.rank() != 1 && comm.rank() != bad));
            assert_eq!(comm.scan(ours, first).is_err(), comm.rank() >= bad);
            let before = comm.exclusive_scan(ours, first);
            assert!(comm.rank() == bad || before.is_err() == (comm.rank() > bad));
            let mixed = if comm.rank() == bad {
                comm.all_reduce(1.0, f32::max).map(drop)
            } else {
                comm.all_reduce(1, i32::max).map(drop)
            };
            assert!(failure(mixed).contains("but the target is a"));
            assert_eq!(comm.all_reduce(1, |a, b| a + b)?, comm.size());
        }
        Ok(())
    });
}

#[test]
fn a_panic_in_the_operation_leaves_none_waiting() {
    on_ranks(4, |world| {
        let comm = Comm::new(world)?;
        let outcome =
            unless_it_panics(|| comm.all_reduce(1, |a, b| if comm.rank() == 1 { panic!() } else { a + b }));
        match comm.rank() {
            1 => assert!(outcome.is_none()),
            3 => assert_eq!(failure(outcome.unwrap()), "rank 1 failed: it has panicked"),
            _ => assert_eq!(outcome.unwrap()?, 4),
        }
        Ok(())
    });
}

#[test]
fn one_rank_gets_its_value_as_a_receiver_would() {
    crate::on_ranks(1, |world| {
        let (comm, value) = (dt_mpi::Comm::new(world)?, || crate::Tile { cache: 7, ..Default::default() });
        assert_eq!(comm.all_reduce(value(), |a, _| a)?.cache, 0);
        assert_eq!(comm.reduce(value(), |a, _| a, 0)?.unwrap().cache, 0);
        assert_eq!(comm.scan(value(), |a, _| a)?.cache, 0);
        Ok(())
    });
}

#[test]
fn values_of_any_size_are_reduced_within_the_limit() {
    crate::on_ranks(2, |world| {
        let comm = dt_mpi::Comm::new(world)?;
        // With its stamp, head and count, each ends near the end of a letter's first message, or of its sequel.
        for len in [16_480, 16_480 + 262_144].into_iter().flat_map(|end| end - 1..=end + 1) {
            assert_eq!(comm.all_reduce(vec![comm.rank() as u8; len], |_, b| b)?, vec![1; len]);
        }
        let limited = comm.limits(dt_core::Config::new().max_memory(1 << 20));
        let error = limited.all_reduce(vec![0_u8; 4 << 20], |a, _| a).unwrap_err();
        assert_eq!(error.kind(), dt_core::ErrorKind::Limit);
        comm.barrier()
    });
}
