//! Times contestants in turns.
//!
//! The latency between two cores can change from second to second, so each round has its own ratio, and a
//! figure is the median of those.

use dt_mpi::Comm;
use mpi::Rank;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use std::time::{Duration, Instant};

const TURN: Duration = Duration::from_millis(2);

pub struct Race {
    pub world: SimpleCommunicator,
    pub comm: Comm,
    pub rank: Rank,
    pub other: Rank,
    filter: String,
    rounds: usize,
}

/// One step of a contestant.
pub type Step<'a, S> = &'a mut dyn FnMut(&mut S);

fn median(mut numbers: Vec<f64>) -> f64 {
    numbers.sort_by(f64::total_cmp);
    numbers[numbers.len() / 2]
}

impl Race {
    pub fn new(world: SimpleCommunicator) -> dt_core::Result<Self> {
        let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
        let rounds = std::env::var("DT_BENCH_ROUNDS").map_or(61, |rounds| rounds.parse().unwrap());
        Ok(Self {
            comm: Comm::new(&world)?,
            rank: world.rank(),
            other: 1 - world.rank(),
            world,
            filter,
            rounds,
        })
    }

    fn say(&self, line: &str) {
        if self.rank == 0 {
            println!("{line}");
        }
    }

    /// Starts a table: the time of the first contestant, and the speed of each other over that one's.
    pub fn table(&self, names: &[&str]) {
        self.say(&format!("\n| | {} |\n|{}", names.join(" | "), "---|".repeat(names.len() + 1)));
    }

    /// Checks that each contestant turns `start` into `expected`, and then times them all on one state.
    pub fn row<S: Clone + PartialEq>(&self, name: &str, start: &S, expected: &S, steps: &mut [Step<'_, S>]) {
        if !self.filter.split('|').any(|word| name.contains(word)) {
            return;
        }
        for (nth, step) in steps.iter_mut().enumerate() {
            let mut state = start.clone();
            step(&mut state);
            assert!(state == *expected, "contestant {nth} of {name} is wrong");
        }
        let mut state = start.clone();
        let mut time = |step: &mut Step<'_, S>, times: u32| {
            step(&mut state);
            self.world.barrier();
            let start = Instant::now();
            (0..times).for_each(|_| step(&mut state));
            start.elapsed().as_secs_f64() / f64::from(times)
        };
        let mut times = ((TURN.as_secs_f64() / time(&mut steps[0], 5)) as u32).max(2);
        self.world.process_at_rank(0).broadcast_into(&mut times);
        let rounds: Vec<Vec<f64>> =
            (0..self.rounds).map(|_| steps.iter_mut().map(|step| time(step, times)).collect()).collect();
        let mut line =
            format!("| {name} | {:.2} µs |", 1e6 * median(rounds.iter().map(|round| round[0]).collect()));
        for nth in 1..steps.len() {
            line += &format!(" {:.2} |", median(rounds.iter().map(|round| round[0] / round[nth]).collect()));
        }
        self.say(&line);
    }
}

/// A size as it is named in a row.
pub fn label(bytes: usize) -> String {
    match bytes {
        ..1024 => format!("{bytes} bytes"),
        1024..0x10_0000 => format!("{} KiB", bytes >> 10),
        _ => format!("{} MiB", bytes >> 20),
    }
}
