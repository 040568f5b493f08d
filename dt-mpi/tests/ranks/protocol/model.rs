//! Seeded programs with slips in them, against a model of MPI's rules.

use crate::{on_ranks, seed};
use dt_core::{Catalogue, Result};
use dt_mpi::{ANY, Comm, ReceiveRequest};
use fastrand::Rng;
use mpi::topology::SimpleCommunicator;

/// The round, the sender, and a number that it has only once; then some bytes.
type Value = ((u32, i32, u32), Vec<u8>);

#[derive(Clone, Copy, Debug)]
struct Message {
    from: i32,
    to: i32,
    tag: i32,
    nth: u32,
    /// Below MPI's eager limit, above it, or with a body.
    size: usize,
}

/// One rank's receives. A sender's messages are in order, and so are the receives.
struct Model {
    round: u32,
    unreceived: Vec<Message>,
    posted: Vec<((i32, i32), ReceiveRequest<'static>)>,
}

impl Model {
    /// The message of a receive that comes after the first `earlier` of those that are posted.
    fn due(&self, earlier: usize, filter: (i32, i32)) -> Option<Message> {
        let mut left = self.unreceived.clone();
        let mut take = |(from, tag): (i32, i32)| {
            let fits = |it: &Message| [ANY, it.from].contains(&from) && [ANY, it.tag].contains(&tag);
            left.iter().position(fits).map(|index| left.remove(index))
        };
        self.posted[..earlier].iter().for_each(|&(filter, _)| _ = take(filter));
        take(filter)
    }

    fn check(&mut self, due: Option<Message>, (value, status): (Value, dt_mpi::Status)) {
        let due = due.expect("no message is due");
        assert_eq!(
            (value.0, value.1.len(), status.tag),
            ((self.round, due.from, due.nth), due.size, due.tag)
        );
        self.unreceived.retain(|it| it.nth != due.nth);
    }

    /// It blocks only if it `may_wait`.
    fn step(&mut self, comm: &Comm, rng: &mut Rng, filter: (i32, i32), may_wait: bool) -> Result<()> {
        let (last, chosen) = (self.posted.len(), rng.usize(..self.posted.len().max(1)));
        let due_chosen = self.posted.get(chosen).and_then(|&(filter, _)| self.due(chosen, filter));
        let due_new = self.due(last, filter);
        match rng.u8(..10) {
            0 => comm.try_receive(filter.0, filter.1)?.into_iter().for_each(|got| self.check(due_new, got)),
            1 if may_wait && due_new.is_some() => self.check(due_new, comm.receive(filter.0, filter.1)?),
            2 | 3 if last > 0 => drop(self.posted.remove(chosen)),
            4 if last > 0 => assert!(!self.posted[chosen].1.test() || due_chosen.is_some()),
            5 if last > 0 => {
                self.posted.remove(chosen).1.cancel()?.into_iter().for_each(|got| self.check(due_chosen, got))
            }
            6 if may_wait && due_chosen.is_some() => {
                let got = self.posted.remove(chosen).1.wait()?;
                self.check(due_chosen, got);
            }
            _ => self.posted.push((filter, comm.immediate_receive(filter.0, filter.1)?)),
        }
        Ok(())
    }
}

/// Sends and receives. In every other round each rank has one sender, so that `ANY` source has one outcome.
/// Some rounds drop their `Comm` with messages on it.
fn traffic(comm: &Comm, round: u32, shared: &mut Rng) -> Result<()> {
    let (rank, ranks, is_ring) = (comm.rank(), comm.size(), round.is_multiple_of(2));
    let draw = |nth| {
        let from = shared.i32(0..ranks);
        let to = if is_ring { (from + 1) % ranks } else { shared.i32(0..ranks) };
        Message {
            from,
            to,
            tag: shared.i32(0..3),
            nth,
            size: [0, 0, 12_000, 12_000, 40_000][shared.usize(..5)],
        }
    };
    let messages: Vec<_> = (0..20 * ranks as u32).map(draw).collect();
    let rng = &mut Rng::with_seed(shared.u64(..) + rank as u64);
    let unreceived = messages.iter().copied().filter(|it| it.to == rank).collect();
    let mut model = Model { round, unreceived, posted: Vec::new() };
    let mut unsent = messages.iter().filter(|it| it.from == rank).peekable();
    for _ in 0..100 {
        for it in unsent.by_ref().take(rng.usize(..3)) {
            drop(comm.immediate_send(&((round, rank, it.nth), vec![1_u8; it.size]), it.to, it.tag)?);
        }
        let from = match is_ring {
            true => [ANY, (rank + ranks - 1) % ranks][rng.usize(..2)],
            false => rng.i32(0..ranks),
        };
        let filter = (from, [ANY, 0, 1, 2][rng.usize(..4)]);
        model.step(comm, rng, filter, unsent.peek().is_none())?;
    }
    assert!(unsent.next().is_none());
    model.posted.clear();
    while let Some(&next) = model.unreceived.first().filter(|_| !round.is_multiple_of(5)) {
        model.check(Some(next), comm.receive(next.from, ANY)?);
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Collective {
    kind: u8,
    root: i32,
    size: usize,
}

const KINDS: u8 = 10;
/// The kinds below this have a root.
const ROOTED: u8 = 4;

impl Collective {
    fn draw(rng: &mut Rng, ranks: i32) -> Self {
        let kind = rng.u8(..KINDS);
        let root = if kind < ROOTED { rng.i32(0..ranks) } else { 0 };
        Self { kind, root, size: [0, 0, 6000, 40_000][rng.usize(..4)] }
    }

    /// Each value names the call that its sender has made, so one that is meant for another call is seen.
    fn run(self, comm: &Comm, number: usize) -> Result<()> {
        type Part = Vec<(usize, u8, i32, i32, i32, Vec<u8>)>;
        let Self { kind, root, size } = self;
        let (rank, ranks) = (comm.rank(), comm.size());
        let part = |from: i32, to: i32| -> Part { vec![(number, kind, root, from, to, vec![1; size])] };
        let row = || (0..ranks).map(|to| part(rank, to)).collect::<Vec<_>>();
        let join = |a: Part, b: Part| [a, b].concat();
        let mut ours = part(rank, 0);
        let (got, senders, to): (Part, _, _) = match kind {
            0 => (comm.broadcast(&mut ours, root).map(|()| ours)?, root..root + 1, 0),
            1 => (comm.scatter(&row(), root)?, root..root + 1, rank),
            2 | 3 => {
                let got = match kind {
                    2 => comm.gather::<Part>(&ours, root)?.map(|parts| parts.concat()),
                    _ => comm.reduce(ours, join, root)?,
                };
                (got.unwrap_or_default(), 0..if rank == root { ranks } else { 0 }, 0)
            }
            4 => (comm.all_gather::<Part>(&ours)?.concat(), 0..ranks, 0),
            5 => (comm.all_to_all(&row())?.concat(), 0..ranks, rank),
            6 => (comm.all_reduce(ours, join)?, 0..ranks, 0),
            7 => (comm.scan(ours, join)?, 0..rank + 1, 0),
            8 => {
                let mut parts = row().concat();
                comm.migrate(&mut parts, |part| part.4)?;
                parts.sort();
                (parts, 0..ranks, rank)
            }
            _ => (comm.barrier().map(|()| Part::new())?, 0..0, 0),
        };
        let names = got.into_iter().map(|(number, kind, root, from, to, _)| (number, kind, root, from, to));
        assert!(names.eq(senders.map(|from| (number, kind, root, from, to))), "call {number}: {self:?}");
        Ok(())
    }
}

/// One rank may add a call, leave one out, or make another. Then all ranks must hear of that in the end.
fn collectives(comm: &Comm, shared: &mut Rng) {
    let mut calls: Vec<_> = (0..8).map(|_| Collective::draw(shared, comm.size())).collect();
    let (slip, place, is_ours) =
        (shared.u8(..5), shared.usize(..8), shared.i32(0..comm.size()) == comm.rank());
    let (other, old) = (Collective::draw(shared, comm.size()), calls[place]);
    let other = if slip == 3 && old.kind < ROOTED { Collective { root: other.root, ..old } } else { other };
    let has_slip =
        comm.size() > 1 && (slip < 2 || (slip < 4 && (other.kind, other.root) != (old.kind, old.root)));
    match slip {
        _ if !has_slip || !is_ours => {}
        0 => calls.insert(place, other),
        1 => _ = calls.remove(place),
        _ => calls[place] = other,
    }
    for (number, call) in calls.iter().enumerate() {
        if let Err(error) = call.run(comm, number) {
            assert!(has_slip && error.to_string().contains("do not match"), "{error}");
        }
    }
    let last = [comm.compare_catalogues(&Catalogue::new()), comm.barrier(), comm.barrier()];
    assert_eq!(last[2].is_err(), has_slip, "{last:?}");
}

fn programs(world: &SimpleCommunicator, rounds: u32) -> Result<()> {
    let shared = &mut Rng::with_seed(seed());
    (0..rounds).try_for_each(|round| {
        let comm = Comm::new(world)?;
        traffic(&comm, round, shared)?;
        collectives(&comm, shared);
        Ok(())
    })
}

#[test]
fn on_one_rank() {
    on_ranks(1, |world| programs(world, 200));
}

#[test]
fn on_two_ranks() {
    on_ranks(2, |world| programs(world, 200));
}

#[test]
fn on_five_ranks() {
    on_ranks(5, |world| programs(world, 60));
}
