//! The ghosts of a cube of doubles. Each of its neighbours is the other rank.

use crate::race::Race;
use dt_core::{Layout, Order, Result};
use mpi::point_to_point::send_receive_into;
use mpi::traits::*;
use std::ops::Range;

/// A box of cells in a cube of `side` cells and one ghost at each end.
#[derive(Clone)]
struct Block {
    side: usize,
    ranges: [Range<usize>; 3],
}

impl Block {
    /// The cells that go towards a neighbour.
    fn edge(side: usize, towards: [i32; 3]) -> Self {
        let ranges = towards.map(|step| [1..2, 1..side + 1, side..side + 1][(step + 1) as usize].clone());
        Self { side, ranges }
    }

    /// The ghosts that they fill there.
    fn ghosts(side: usize, towards: [i32; 3]) -> Self {
        let ranges = towards.map(|step| [side + 1..side + 2, 1..side + 1, 0..1][(step + 1) as usize].clone());
        Self { side, ranges }
    }

    fn len(&self) -> usize {
        self.ranges.iter().map(Range::len).product()
    }

    fn layout(&self) -> Result<Layout> {
        let (sizes, starts) =
            (self.ranges.clone().map(|range| range.len()), self.ranges.clone().map(|range| range.start));
        Layout::subarray(&[self.side + 2; 3], &sizes, &starts, Order::C, &Layout::of::<f64>()?)
    }

    /// Calls `row` with the cells of each row, and their place in a packed buffer.
    #[inline]
    fn rows(&self, mut row: impl FnMut(Range<usize>, Range<usize>)) {
        let ([xs, ys, zs], width, mut at) = (self.ranges.clone(), self.side + 2, 0);
        for x in xs {
            for y in ys.clone() {
                let start = (x * width + y) * width;
                row(start + zs.start..start + zs.end, at..at + zs.len());
                at += zs.len();
            }
        }
    }

    fn pack(&self, cells: &[f64], packed: &mut [f64]) {
        match self.ranges[2].len() {
            1 => self.rows(|from, to| packed[to.start] = cells[from.start]),
            _ => self.rows(|from, to| packed[to].copy_from_slice(&cells[from])),
        }
    }

    fn unpack(&self, packed: &[f64], cells: &mut [f64]) {
        match self.ranges[2].len() {
            1 => self.rows(|to, from| cells[to.start] = packed[from.start]),
            _ => self.rows(|to, from| cells[to].copy_from_slice(&packed[from])),
        }
    }
}

const FACES: [[i32; 3]; 6] = [[-1, 0, 0], [1, 0, 0], [0, -1, 0], [0, 1, 0], [0, 0, -1], [0, 0, 1]];

fn cube(side: usize, rank: i32) -> Vec<f64> {
    (0..(side + 2).pow(3)).map(|nth| (2 * nth) as f64 + f64::from(rank)).collect()
}

/// This rank's cube once these ghosts are filled.
fn filled(race: &Race, side: usize, blocks: &[(Block, Block)]) -> Vec<f64> {
    let (mut ours, theirs, mut packed) =
        (cube(side, race.rank), cube(side, race.other), vec![0.0; side * side]);
    for (edge, ghosts) in blocks {
        edge.pack(&theirs, &mut packed);
        ghosts.unpack(&packed, &mut ours);
    }
    ours
}

pub fn by_sends(race: &Race) -> Result<()> {
    let other = race.world.process_at_rank(race.other);
    for side in [8, 32, 128] {
        let blocks = FACES.map(|towards| (Block::edge(side, towards), Block::ghosts(side, towards)));
        let layouts = blocks
            .iter()
            .map(|(edge, ghosts)| Ok((edge.layout()?, ghosts.layout()?)))
            .collect::<Result<Vec<_>>>()?;
        let (mut sent, mut received) = (vec![0.0; blocks[0].0.len()], vec![0.0; blocks[0].0.len()]);
        let mut plain = |cells: &mut Vec<f64>| {
            for (edge, ghosts) in &blocks {
                edge.pack(cells, &mut sent);
                send_receive_into(&sent, &other, &mut received, &other);
                ghosts.unpack(&received, cells);
            }
        };
        let (name, expected) =
            (format!("six faces of {side}³ by `send_receive`"), filled(race, side, &blocks));
        let mut with_dt = |cells: &mut Vec<f64>| {
            for (edge, ghosts) in &layouts {
                let (source, target) = Layout::view_pair(cells, edge, ghosts).unwrap();
                race.comm.send_receive(source, race.other, target, race.other, 0).unwrap();
            }
        };
        race.row(&name, &cube(side, race.rank), &expected, &mut [&mut plain, &mut with_dt]);

        let mut buffers = [(); 6].map(|()| (sent.clone(), sent.clone()));
        let mut plain = |cells: &mut Vec<f64>| {
            mpi::request::multiple_scope(12, |scope, requests| {
                for (tag, ((edge, _), (sent, received))) in (0..).zip(blocks.iter().zip(&mut buffers)) {
                    requests.add(other.immediate_receive_into_with_tag(scope, &mut received[..], tag));
                    edge.pack(cells, sent);
                    requests.add(other.immediate_send_with_tag(scope, &sent[..], tag));
                }
                requests.wait_all(&mut Vec::with_capacity(12));
            });
            blocks
                .iter()
                .zip(&buffers)
                .for_each(|((_, ghosts), (_, received))| ghosts.unpack(received, cells));
        };
        let mut with_dt = |cells: &mut Vec<f64>| {
            let requests = [0, 1, 2, 3, 4, 5].map(|tag| {
                let receive = race.comm.immediate_receive(race.other, tag).unwrap();
                let edge = layouts[tag as usize].0.view(cells, 1).unwrap();
                (receive, race.comm.immediate_send(edge, race.other, tag).unwrap())
            });
            for ((receive, send), (_, ghosts)) in requests.into_iter().zip(&layouts) {
                receive.wait_into(ghosts.view_mut(cells, 1).unwrap()).unwrap();
                send.wait().unwrap();
            }
        };
        let name = format!("six faces of {side}³ by immediate calls");
        race.row(&name, &cube(side, race.rank), &expected, &mut [&mut plain, &mut with_dt]);
    }
    Ok(())
}

pub fn by_a_plan(race: &Race) -> Result<()> {
    let all: Vec<_> =
        (0..27).filter(|&nth| nth != 13).map(|nth| [nth / 9 - 1, nth / 3 % 3 - 1, nth % 3 - 1]).collect();
    let other = race.world.process_at_rank(race.other);
    for (neighbours, side) in
        [&FACES[..], &all].into_iter().flat_map(|list| [8, 32, 128].map(|side| (list, side)))
    {
        let blocks: Vec<_> = neighbours
            .iter()
            .map(|&towards| (Block::edge(side, towards), Block::ghosts(side, towards)))
            .collect();
        let (mut halo, start) = (dt_mpi::Halo::new(), cube(side, race.rank));
        for (edge, ghosts) in &blocks {
            halo = halo.send(race.other, &edge.layout()?).receive(race.other, &ghosts.layout()?);
        }
        let mut plan = race.comm.plan().array(&start, &halo).build()?;
        let mut sent = vec![0.0; blocks.iter().map(|(edge, _)| edge.len()).sum()];
        let mut received = sent.clone();
        let name = format!("{} neighbours of {side}³ by a plan", neighbours.len());
        race.row(
            &name,
            &start,
            &filled(race, side, &blocks),
            &mut [
                &mut |cells| {
                    let mut rest = &mut sent[..];
                    blocks
                        .iter()
                        .for_each(|(edge, _)| edge.pack(cells, rest.split_off_mut(..edge.len()).unwrap()));
                    send_receive_into(&sent, &other, &mut received, &other);
                    let mut rest = &received[..];
                    blocks.iter().for_each(|(_, ghosts)| {
                        ghosts.unpack(rest.split_off(..ghosts.len()).unwrap(), cells)
                    });
                },
                &mut |cells| plan.start(&*cells).and_then(|()| plan.finish(cells)).unwrap(),
            ],
        );
    }
    Ok(())
}
