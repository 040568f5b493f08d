//! Rank 0 hands out tasks, and gives one to another worker if its answer is late.
//!
//! ```sh
//! cargo build --release -p dt-mpi --examples
//! mpirun -n 4 target/release/examples/task_farm
//! ```

use dt_core::{Datatype, Result};
use dt_mpi::{ANY, Comm};
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

const TASKS: u32 = 40;
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Datatype)]
enum Order {
    Task(u32),
    Stop,
}

#[derive(Datatype)]
struct Answer {
    task: u32,
    primes: Vec<u32>,
}

/// The primes among a task's thousand numbers.
fn solve(task: u32) -> Vec<u32> {
    let is_prime = |n: &u32| *n > 1 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
    (1000 * task..1000 * (task + 1)).filter(is_prime).collect()
}

fn work(comm: &Comm) -> Result<()> {
    // The first worker dozes off over its first task.
    let mut nap = (comm.rank() == 1).then_some(3 * PATIENCE);
    while let (Order::Task(task), _) = comm.receive(0, 0)? {
        std::thread::sleep(nap.take().unwrap_or_default());
        comm.send(&Answer { task, primes: solve(task) }, 0, 0)?;
    }
    Ok(())
}

fn farm(comm: &Comm) -> Result<BTreeMap<u32, Vec<u32>>> {
    let mut waiting: VecDeque<u32> = (0..TASKS).collect();
    let mut free: VecDeque<i32> = (1..comm.size()).collect();
    let (mut busy, mut done) = (BTreeMap::new(), BTreeMap::new());
    while !waiting.is_empty() || !busy.is_empty() {
        let count = free.len().min(waiting.len());
        for (worker, task) in free.drain(..count).zip(waiting.drain(..count)) {
            comm.send(&Order::Task(task), worker, 0)?;
            busy.insert(worker, task);
        }
        let mut request = comm.immediate_receive(ANY, 0)?;
        if request.wait_timeout(PATIENCE) {
            let (answer, status) = request.wait::<Answer>()?;
            busy.remove(&status.source);
            free.push_back(status.source);
            done.insert(answer.task, answer.primes);
        } else if waiting.is_empty() {
            // Dropping the request loses nothing, even if the answer has come this instant.
            waiting.extend(busy.values().filter(|task| !done.contains_key(task)));
            waiting.iter().for_each(|task| println!("task {task} is late, and goes to another worker"));
        }
    }
    free.into_iter().try_for_each(|worker| comm.send(&Order::Stop, worker, 0))?;
    Ok(done)
}

fn main() {
    dt_mpi::run(|comm| {
        if comm.size() < 2 {
            return Err("this needs a worker: start it with mpirun -n 2 or more".into());
        }
        if comm.rank() > 0 {
            return Ok(work(comm)?);
        }
        let primes: Vec<u32> = farm(comm)?.into_values().flatten().collect();
        assert_eq!(primes, (0..TASKS).flat_map(solve).collect::<Vec<_>>());
        println!("{} primes below {}: identical to a serial run", primes.len(), 1000 * TASKS);
        Ok(())
    })
}
