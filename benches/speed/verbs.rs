//! `copy`, streams and the assembler, against what a user would write.

use crate::data::{ByHand, Particle, records};
use crate::hand::Record;
use crate::race::{Group, Race, Session};
use crate::small::Entry;
use dt_core::{Layout, Order, Unpack};
use fastrand::Rng;
use std::hint::black_box;
use std::io::{Read, Write};

pub const PREFIX: &str = "verbs: ";
const HAND: (&str, Group) = ("hand loop", Group::Hand);
const DT: (&str, Group) = ("dt", Group::Dt);

/// Copies within one array, whose value `by_hand` gives.
fn copy_within(
    session: &mut Session,
    name: &str,
    len: usize,
    [from, to]: [Layout; 2],
    by_hand: impl Fn(&mut [f64]),
) {
    let name = format!("{PREFIX}`copy` {name}");
    if session.wants(&name) {
        let blank: Vec<f64> = records(&mut Rng::with_seed(1), len);
        let mut value = blank.clone();
        by_hand(&mut value);
        let mut race = Race::new(&name, value, blank, vec![0; from.size() as usize], 0);
        race.enter_step(HAND, |_, array| by_hand(array));
        race.enter_step(DT, |_, array| {
            let (source, target) = Layout::view_pair(array, &from, &to).unwrap();
            dt_core::copy(source, target).unwrap();
        });
        race.run(session);
    }
}

fn copies(session: &mut Session) {
    let cell = Layout::of::<f64>().unwrap();
    for side in black_box([8, 64]) {
        let (all, at) = (side + 2, |i: usize, j: usize, k: usize| (i * (side + 2) + j) * (side + 2) + k);
        let face = |start: [usize; 3], lens: [usize; 3]| {
            Layout::subarray(&[all; 3], &lens, &start, Order::C, &cell).unwrap()
        };
        let faces = [side, 0].map(|k| face([1, 1, k], [side, side, 1]));
        copy_within(session, &format!("of a face of {side} x {side}, strided"), all.pow(3), faces, |grid| {
            (1..=side).for_each(|i| (1..=side).for_each(|j| grid[at(i, j, 0)] = grid[at(i, j, side)]));
        });
        let faces = [side, 0].map(|j| face([1, j, 1], [side, 1, side]));
        copy_within(session, &format!("of a face of {side} x {side}, in rows"), all.pow(3), faces, |grid| {
            (1..=side).for_each(|i| grid.copy_within(at(i, side, 1)..at(i, side, side + 1), at(i, 0, 1)));
        });
    }
    let name = format!("{PREFIX}`copy` of a face of 8 x 8, with origins");
    if session.wants(&name) {
        let (side, blank) = (black_box(8), records::<f64>(&mut Rng::with_seed(1), 1000));
        let at = |i: usize, j: usize, k: usize| (i * (side + 2) + j) * (side + 2) + k;
        let by_hand = |grid: &mut [f64]| {
            (1..=side).for_each(|i| (1..=side).for_each(|j| grid[at(i, j, 0)] = grid[at(i, j, side)]))
        };
        let face = Layout::subarray(&[side + 2; 3], &[side, side, 1], &[0; 3], Order::C, &cell).unwrap();
        let mut value = blank.clone();
        by_hand(&mut value);
        let mut race = Race::new(&name, value, blank, vec![0; 512], 0);
        race.enter_step(HAND, |_, grid| by_hand(grid));
        race.enter_step(DT, |_, grid| {
            let (source, target) =
                Layout::view_pair_at(grid, (&face, at(1, 1, side)), (&face, at(1, 1, 0))).unwrap();
            dt_core::copy(source, target).unwrap();
        });
        race.run(session);
    }
    let mut indices: Vec<usize> = (0..10_000).collect();
    Rng::with_seed(1).shuffle(&mut indices);
    let lists = [&indices[..1000], &indices[1000..2000]];
    let layouts = lists.map(|list| Layout::indexed_block(1, list, &cell).unwrap());
    copy_within(session, "of 1,000 indexed cells", indices.len(), layouts, |cells| {
        lists[0].iter().zip(lists[1]).for_each(|(&from, &to)| cells[to] = cells[from]);
    });

    for (label, len) in [("128 bytes", 16), ("256 KiB", 32_768)] {
        let name = format!("{PREFIX}`copy` of a `Vec` of {label}");
        if session.wants(&name) {
            let value: Vec<f64> = records(&mut Rng::with_seed(1), len);
            let mut race = Race::new(&name, value, Vec::new(), vec![0; 8 * len], 0);
            race.enter_step(HAND, |value, target| target.clone_from(value));
            race.enter_step(DT, |value, target| dt_core::copy(value, target).unwrap());
            race.run(session);
        }
    }
}

fn stream(session: &mut Session) {
    let name = format!("{PREFIX}`write` / `read` of one particle");
    if session.wants(&name) {
        let [value, blank] = [1, 2].map(|seed| Particle::random(&mut Rng::with_seed(seed)));
        let mut expected = vec![0; Particle::SIZE];
        value.put(&mut expected);
        let mut race = Race::new(&name, value, blank, expected, 0);
        race.enter(
            HAND,
            |value, mut out| {
                let mut bytes = [0; Particle::SIZE];
                value.put(&mut bytes);
                out.write_all(&bytes).map(|()| bytes.len()).unwrap()
            },
            |target, mut stream| {
                let mut bytes = [0; Particle::SIZE];
                stream.read_exact(&mut bytes).unwrap();
                target.get(&bytes);
            },
        );
        race.enter(
            DT,
            |value, out| dt_core::write(value, out).unwrap() as usize,
            |target, stream| _ = dt_core::read_into(target, stream).unwrap(),
        );
        race.run(session);
    }
}

/// By hand, a record has its size in front.
fn stream_record(session: &mut Session) {
    let name = format!("{PREFIX}`write` / `read` of one record");
    if session.wants(&name) {
        let [value, blank] = [1, 2].map(|seed| Entry::random(&mut Rng::with_seed(seed)));
        let mut race = Race::new(&name, value.clone(), blank, dt_core::pack(&value).unwrap(), 0);
        race.enter_unchecked(
            HAND,
            |value, mut out| {
                let mut bytes = [0; 128];
                let len = value.pack(&mut bytes[1..]);
                bytes[0] = len as u8;
                out.write_all(&bytes[..=len]).map(|()| len + 1).unwrap()
            },
            |target, mut stream| {
                let (mut len, mut bytes) = ([0], [0; 128]);
                stream.read_exact(&mut len).unwrap();
                stream.read_exact(&mut bytes[..len[0].into()]).unwrap();
                target.unpack(&bytes);
            },
        );
        race.enter(
            DT,
            |value, out| dt_core::write(value, out).unwrap() as usize,
            |target, stream| _ = dt_core::read_into(target, stream).unwrap(),
        );
        race.run(session);
    }
}

/// Both sides allocate their result, and touch its pages for the first time.
fn new_memory(session: &mut Session) {
    let name = format!("{PREFIX}`pack` / `unpack` of 64 MiB into new memory");
    if session.wants(&name) {
        let value: Vec<f64> = records(&mut Rng::with_seed(1), 8 << 20);
        let bytes = dt_core::pack(&value).unwrap();
        let mut race = Race::new(&name, value, Vec::new(), bytes.clone(), 0);
        race.enter_unchecked(
            HAND,
            |value, _| black_box(Vec::from_iter(value.iter().map(|number| number.to_be_bytes()))).len(),
            |_, _| {
                _ = black_box(Vec::from_iter(
                    bytes[8..].as_chunks().0.iter().map(|&word| f64::from_be_bytes(word)),
                ))
            },
        );
        race.enter_unchecked(
            DT,
            |value, _| black_box(dt_core::pack(value).unwrap()).len(),
            |_, _| _ = black_box(dt_core::unpack::<Vec<f64>>(&bytes).unwrap()),
        );
        race.run(session);
    }
}

/// By hand, the fragments are gathered in a buffer, which is then unpacked.
fn assemble<T: Unpack + ByHand + Clone + PartialEq + Default>(session: &mut Session, name: &str, value: T) {
    let (bytes, shape) = (dt_core::pack(&value).unwrap(), dt_core::shape(&value).unwrap());
    let mut fragments: Vec<_> = (0..).step_by(1500).zip(bytes.chunks(1500)).collect();
    for order in ["in order", "shuffled"] {
        let name = format!("{PREFIX}assembler, {name}, {order}");
        if session.wants(&name) {
            let mut buffer = vec![0; bytes.len()];
            let mut race = Race::new(&name, value.clone(), T::default(), bytes.clone(), 0);
            race.enter_step(HAND, |_, target| {
                fragments
                    .iter()
                    .for_each(|&(offset, piece)| buffer[offset..][..piece.len()].copy_from_slice(piece));
                target.unpack(&buffer);
            });
            race.enter_step(DT, |_, target| {
                let mut assembler = dt_core::assembler(target).with_shape(&shape).unwrap();
                fragments.iter().for_each(|&(offset, piece)| assembler.put(offset as u64, piece).unwrap());
                assembler.finish().unwrap();
            });
            race.run(session);
        }
        Rng::with_seed(1).shuffle(&mut fragments);
    }
}

pub fn run(session: &mut Session) {
    copies(session);
    stream(session);
    stream_record(session);
    new_memory(session);
    let rng = &mut Rng::with_seed(1);
    assemble(session, "doubles", records::<f64>(rng, 1 << 17));
    assemble(session, "particles", records::<Particle>(rng, 18_000));
    assemble(session, "records", (0..10_000).map(|_| Entry::random(rng)).collect::<Vec<_>>());
}
