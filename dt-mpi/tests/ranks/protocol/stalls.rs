//! What `run` prints of a job that is stuck. The tests' ranks have a limit of half a second.

use crate::{is_rank, start};
use dt_mpi::{ANY, Grid, Halo};
use std::thread::sleep;
use std::time::Duration;

const LATE: Duration = Duration::from_millis(1300);

/// The lines about stalls, in order of rank, each without the numbers of its place in this file.
fn reports(ranks: u32) -> Vec<String> {
    let (status, text) = start(ranks, &[]);
    assert!(status.success(), "{text}");
    let lines = text
        .lines()
        .filter_map(|line| line.get(line.find("rank ")?..))
        .filter(|line| line.contains("has waited"));
    let mut lines: Vec<String> =
        lines.map(|line| line.split_once(concat!(", at ", file!(), ":")).unwrap().0.into()).collect();
    lines.sort_by_key(|line| line[..6].to_owned());
    lines
}

#[test]
fn each_call_that_waits_too_long_says_so_once_and_goes_on() {
    if !is_rank() {
        let mut lines = reports(5);
        lines.retain(|line| !line.contains("dt_mpi::run"));
        return assert_eq!(
            lines,
            [
                "rank 1 has waited 0.5 s in receive, for any rank with tag 7",
                "rank 2 has waited 0.5 s in send, for rank 0 with tag 8",
                "rank 3 has waited 0.5 s in a plan's finish, for rank 0",
                "rank 4 has waited 0.5 s in broadcast, collective 2 of its Comm, for rank 0",
            ]
        );
    }
    dt_mpi::run(|comm| {
        let (cell, mut cells) = (dt_core::Layout::of::<u8>()?, [0_u8]);
        let halo = match comm.rank() {
            0 => Halo::new().send(3, &cell),
            3 => Halo::new().receive(0, &cell),
            _ => Halo::new(),
        };
        let mut plan = comm.plan().array(&cells, &halo).build()?;
        match comm.rank() {
            0 => {
                sleep(LATE);
                comm.send(&1_u8, 1, 7)?;
                comm.receive::<Vec<u8>>(2, 8)?;
            }
            1 => _ = comm.receive::<u8>(ANY, 7)?,
            2 => comm.send(&vec![0_u8; 100_000], 0, 8)?,
            _ => {}
        }
        plan.start(&cells)?;
        plan.finish(&mut cells)?;
        Ok(comm.broadcast(&mut 0, 0)?)
    });
}

#[test]
fn so_do_the_start_and_the_end() {
    if !is_rank() {
        return assert_eq!(
            reports(2),
            ["start", "end"].map(|part| format!(
                "rank 1 has waited 0.5 s in the {part} of dt_mpi::run, for the other ranks"
            ))
        );
    }
    if ["PMIX_RANK", "PMI_RANK"].iter().any(|name| std::env::var(name).is_ok_and(|rank| rank == "0")) {
        sleep(LATE);
        let universe = mpi::initialize().unwrap();
        let _comm = dt_mpi::Comm::new(&universe.world()).unwrap();
        return sleep(LATE);
    }
    dt_mpi::run(|_| Ok(()));
}

#[test]
fn an_error_in_the_middle_of_a_step_is_printed() {
    if !is_rank() {
        let (status, text) = start(2, &[]);
        return assert!(status.code() != Some(124) && text.contains("rank 0 failed: No such file"), "{text}");
    }
    dt_mpi::run(|comm| {
        let grid = Grid::new(comm, [8]);
        let heat = vec![0.0_f64; grid.array_len()];
        let mut plan = comm.plan().array(&heat, &Halo::of_grid(comm, &grid)?).build()?;
        if comm.rank() == 0 {
            plan.start(&heat)?;
            std::fs::read("no such file")?;
        }
        Ok(comm.receive::<u8>(ANY, 0).map(drop)?)
    });
}
