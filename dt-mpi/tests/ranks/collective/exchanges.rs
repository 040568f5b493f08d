//! Sparse exchanges and migration, against serial answers.

use crate::{Cargo, Narrow, failure, on_each_size, on_ranks, shared_rng, unless_it_panics};
use dt_core::{Config, ErrorKind};
use dt_mpi::{Comm, NOBODY};

#[test]
fn exchanges_that_follow_one_another_never_mix() {
    on_each_size(5, |comm| {
        let mut rng = shared_rng(comm);
        for round in 0..30 {
            let size = |rng: &mut fastrand::Rng| {
                if round < 24 { rng.usize(..2000) } else { rng.usize(..600_000) >> rng.u32(..6) }
            };
            let mut letters: Vec<_> = (0..rng.i32(0..=2 * comm.size()))
                .map(|_| (rng.i32(0..comm.size()), rng.i32(0..comm.size()), rng.u32(..), size(&mut rng)))
                .collect();
            letters.sort_by_key(|letter| letter.0);
            let ours = letters.iter().filter(|letter| letter.0 == comm.rank());
            let ours: Vec<_> = ours.map(|&(_, to, seed, size)| (to, Cargo::new(seed, size))).collect();
            if rng.i32(0..3 * comm.size()) == comm.rank() {
                std::thread::sleep(std::time::Duration::from_millis(8));
            }
            let received = comm.exchange::<Cargo>(ours.iter().map(|(to, cargo)| (*to, cargo)))?;
            let expected = letters.iter().filter(|letter| letter.1 == comm.rank());
            assert!(
                received
                    == expected
                        .map(|&(from, _, seed, size)| (from, Cargo::new(seed, size)))
                        .collect::<Vec<_>>()
            );
        }
        Ok(())
    });
}

#[test]
fn a_failure_in_an_exchange_leaves_none_waiting() {
    on_ranks(3, |world| {
        let comm = Comm::new(world)?;
        let (is_bad, right) = (comm.rank() == 1, (comm.rank() + 1) % 3);
        let large = (Narrow(if is_bad { 256 } else { 1 }), vec![0_u8; 100_000]);
        assert!(failure(comm.exchange::<(Narrow, Vec<u8>)>([(right, &large)])).contains("256"));
        let strays = [(right, &large.1), (if is_bad { 3 } else { NOBODY }, &large.1)];
        assert!(failure(comm.exchange::<Vec<u8>>(strays)).contains("there is no rank 3"));
        let outcome = unless_it_panics(|| {
            comm.exchange::<u8>((0..1).map(|_| if is_bad { panic!() } else { (right, &1_u8) }))
        });
        assert_eq!(outcome.map(failure), (!is_bad).then(|| "rank 1 failed: it has panicked".into()));
        if is_bad {
            assert_eq!(comm.exchange::<String>([(right, &large.1)]).unwrap_err().kind(), ErrorKind::Mismatch);
        } else {
            assert_eq!(comm.exchange::<Vec<u8>>([(right, &large.1)])?.len(), 1);
        }
        assert_eq!(comm.exchange([(right, &comm.rank())])?, [((right + 1) % 3, (right + 1) % 3)]);
        Ok(())
    });
}

#[test]
fn those_that_stay_come_first_and_then_the_others_in_order_of_rank() {
    on_each_size(5, |comm| {
        let (mut rng, rank) = (shared_rng(comm), comm.rank() as usize);
        for most in [0, 3, 50, 30_000] {
            let mut element = |nth: usize| (rng.i32(0..comm.size()), "x".repeat(nth % 5), rng.u64(..));
            let lists: Vec<Vec<_>> = (0..comm.size())
                .map(|rank| (0..most * (rank as usize % 3)).map(&mut element).collect())
                .collect();
            let others = lists[..rank].iter().chain(&lists[rank + 1..]).flatten();
            let expected: Vec<_> = lists[rank]
                .iter()
                .chain(others)
                .filter(|element| element.0 == comm.rank())
                .cloned()
                .collect();

            let mut ours = lists[rank].clone();
            comm.migrate(&mut ours, |element| element.0)?;
            assert!(ours == expected);

            let (mut homes, mut names, mut numbers): (Vec<_>, Vec<_>, Vec<_>) =
                lists[rank].iter().cloned().collect();
            let destinations = homes.clone();
            comm.migrate_columns((&mut homes, (&mut names, &mut numbers)), &destinations)?;
            assert!((homes, names, numbers) == expected.into_iter().collect());
        }
        Ok(())
    });
}

#[test]
fn after_a_failure_anywhere_every_vec_is_as_it_was() {
    on_ranks(3, |world| {
        let comm = Comm::new(world)?;
        let (is_bad, right) = (comm.rank() == 1, (comm.rank() + 1) % 3);
        let before: Vec<_> = (0..100_000).map(|nth| Narrow(nth % 100 + comm.rank() as u32)).collect();
        let mut ours = before.clone();
        for (bad, name) in [(3, "rank 3"), (-1, "rank -1"), (NOBODY, "NOBODY")] {
            let message =
                failure(comm.migrate(&mut ours, |it| if is_bad && it.0 == 8 { bad } else { right }));
            assert!(message.contains(&format!("element 7 is to go to {name}")), "{message}");
        }
        let outcome = unless_it_panics(|| comm.migrate(&mut ours, |_| if is_bad { panic!() } else { right }));
        assert_eq!(outcome.map(|outcome| outcome.is_err()), (!is_bad).then_some(true));
        let limited = if is_bad { comm.limits(Config::new().max_memory(1000)) } else { comm.clone() };
        assert!(failure(limited.migrate(&mut ours, |_| right)).contains("memory limit"));
        let mut short = vec![0_u8; before.len() - usize::from(is_bad)];
        let message = failure(comm.migrate_columns((&mut ours, &mut short), &vec![right; before.len()]));
        assert!(message.contains("the columns have [100000, 99999] elements"), "{message}");
        ours.extend(is_bad.then_some(Narrow(256)));
        assert!(failure(comm.migrate(&mut ours, |_| right)).contains("256"));
        assert!(ours[..ours.len() - usize::from(is_bad)] == before);
        assert_eq!(short.len(), before.len() - usize::from(is_bad));
        Ok(())
    });
}
