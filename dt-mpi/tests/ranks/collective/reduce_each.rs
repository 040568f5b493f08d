//! Arrays that are reduced element by element, against serial answers.

use super::reductions::grouped;
use crate::{Narrow, failure, on_each_size, on_ranks, shared_rng, spy, unless_it_panics};
use dt_core::{Datatype, Result, Unpack};
use dt_mpi::Comm;

fn check<T: Unpack + Clone + PartialEq>(
    comm: &Comm,
    len: usize,
    mut make: impl FnMut() -> T,
    operation: fn(T, T) -> T,
) -> Result<()> {
    let by_element: Vec<Vec<T>> = (0..len).map(|_| (0..comm.size()).map(|_| make()).collect()).collect();
    let mut ours: Vec<T> = by_element.iter().map(|all| all[comm.rank() as usize].clone()).collect();
    comm.all_reduce_each(&mut ours, operation)?;
    assert!(ours.into_iter().eq(by_element.iter().map(|all| grouped(all, operation))), "{len} elements");
    Ok(())
}

#[test]
fn each_element_is_grouped_as_all_reduce_groups_it() {
    on_each_size(11, |comm| {
        let mut rng = shared_rng(comm);
        for len in [0, 1, 1024, 1025, 3001, 20_000] {
            check(comm, len, || rng.f64(), |a, b| a + 1.5 * b)?;
        }
        for len in [0, 1, 2, 3, 7, 12, 500] {
            check(comm, len, || rng.u8(..).to_string(), |a, b| format!("({a} {b})"))?;
        }
        Ok(())
    });
}

#[test]
fn elements_that_change_on_the_way_have_the_bits_of_all_reduce() {
    #[derive(Datatype, Clone, Copy, Debug, PartialEq)]
    struct Tally(Narrow, #[datatype(skip)] u32);

    on_each_size(3, |comm| {
        let add = |a: Tally, b: Tally| Tally(Narrow(a.0.0 + b.0.0), a.1 + b.1 + 1);
        let ours = Tally(Narrow(100), 9);
        let mut array = vec![ours; 20_000];
        comm.all_reduce_each(&mut array, add)?;
        assert_eq!(array, vec![comm.all_reduce(ours, add)?; 20_000]);
        Ok(())
    });
}

#[test]
fn a_long_array_is_sent_about_twice_and_a_short_one_in_few_messages() {
    on_each_size(9, |comm| {
        let sent = |len| -> Result<Vec<usize>> {
            let mut array = vec![1.0; len];
            let (outcome, calls) = spy::watch(|| comm.all_reduce_each(&mut array, |a, b| a + b));
            assert!(array == vec![f64::from(comm.size()); len]);
            outcome.map(|()| calls.iter().filter_map(|call| Some(call.sent.as_ref()?.len())).collect())
        };
        assert!(sent(100_000)?.iter().sum::<usize>() < 21 * 800_000 / 10);
        if comm.size() == 2 {
            assert!(sent(1024)?.iter().any(|&len| len > 8192));
            assert!(sent(1025)?.iter().all(|&len| len < 8192));
        }
        Ok(())
    });
}

#[test]
fn lengths_or_types_that_differ_are_an_error_on_all_ranks_and_change_nothing() {
    on_ranks(5, |world| {
        let comm = Comm::new(world)?;
        for (usual, odd) in [(3, 4), (0, 1), (3, 50_000), (50_000, 50_001)] {
            let len = if comm.rank() == 4 { odd } else { usual };
            let mut array = vec![1_u64; len];
            let error = failure(comm.all_reduce_each(&mut array, |a, b| a + b));
            assert!(error.contains(&format!("rank 0 has {usual} elements, but rank 4 has {odd}")), "{error}");
            let error = match comm.rank() {
                3 => failure(comm.all_reduce_each(&mut vec![1.0; len], f64::max)),
                _ => failure(comm.all_reduce_each(&mut array, |a, b| a + b)),
            };
            assert!(error.contains("f64") && error.contains("u64"), "{error}");
            assert!(array == vec![1; len]);
        }
        Ok(())
    });
}

#[test]
fn a_failure_on_one_rank_is_an_error_on_all() {
    #[derive(Datatype, Clone)]
    struct Row {
        len: u8,
        #[datatype(len = len)]
        cells: Vec<u8>,
    }

    on_ranks(3, |world| {
        let comm = Comm::new(world)?;
        for (len, odd) in [(3, 0), (3, 2), (50_000, 0), (50_000, 1), (50_000, 2)] {
            let is_odd = comm.rank() == odd;
            let add = |a, b| if is_odd { panic!("no sum") } else { a + b };
            let outcome = unless_it_panics(|| comm.all_reduce_each(&mut vec![1_u64; len], add));
            assert_eq!(
                outcome.map(failure).map(|error| error.contains("panicked")),
                (!is_odd).then_some(true)
            );

            let mut rows = vec![Row { len: is_odd.into(), cells: Vec::new() }; len];
            assert!(failure(comm.all_reduce_each(&mut rows, |a, _| a)).contains("cells"));
        }
        assert_eq!(comm.all_reduce(1, |a, b| a + b)?, 3);
        Ok(())
    });
}
