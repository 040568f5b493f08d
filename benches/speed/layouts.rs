//! The workloads that are run-time layouts. dt makes its view anew in every call.

use crate::hand::{get_all, put_all};
use crate::race::{Group, Race, Session};
use dt_core::{Layout, Order};
use fastrand::Rng;

/// A layout of `count` copies over `len` doubles, and the starts of its blocks of `BLOCK`.
struct Workload<const BLOCK: usize> {
    name: String,
    layout: Layout,
    count: usize,
    len: usize,
    starts: Vec<usize>,
}

impl<const BLOCK: usize> Workload<BLOCK> {
    fn run(self, session: &mut Session) {
        let Self { name, layout, count, len, starts } = self;
        if !session.wants(&name) {
            return;
        }
        let (mut rng, blank) = (Rng::with_seed(1), vec![-1.0_f64; len]);
        let mut value = blank.clone();
        starts.iter().for_each(|&start| value[start..start + BLOCK].fill_with(|| rng.f64()));
        let picked: Vec<f64> =
            starts.iter().flat_map(|&start| &value[start..start + BLOCK]).copied().collect();
        let native: Vec<u8> = picked.iter().flat_map(|x| x.to_ne_bytes()).collect();
        let mut race =
            Race::new(&name, value, blank, picked.iter().flat_map(|x| x.to_be_bytes()).collect(), 0);
        race.enter_memcpy();
        race.enter(
            ("hand loop", Group::Hand),
            |grid, out| {
                starts
                    .iter()
                    .zip(out.chunks_exact_mut(8 * BLOCK))
                    .map(|(&at, out)| put_all(&grid[at..at + BLOCK], out))
                    .sum()
            },
            |grid, bytes| {
                starts
                    .iter()
                    .zip(bytes.chunks_exact(8 * BLOCK))
                    .for_each(|(&at, bytes)| _ = get_all(&mut grid[at..at + BLOCK], bytes))
            },
        );
        race.enter(
            ("dt", Group::Dt),
            |grid, out| dt_core::pack_into(layout.view(grid, count).unwrap(), out).unwrap(),
            |grid, bytes| _ = dt_core::unpack_into(layout.view_mut(grid, count).unwrap(), bytes).unwrap(),
        );
        let indices: Vec<i32> = starts.iter().map(|&start| start as i32).collect();
        let mut forms = vec![(name.clone(), "")];
        forms.extend((count > 1).then(|| (format!("{name}-whole"), ", one contiguous type")));
        race.enter_mpi(&session.libraries, &forms, &native, &indices);
        race.run(session);
    }
}

fn face<const BLOCK: usize>(name: &str, axis: usize, starts: impl Iterator<Item = usize>) -> Workload<BLOCK> {
    let (mut subsizes, mut corner) = ([128; 3], [0; 3]);
    (subsizes[axis], corner[axis]) = (1, 1);
    let layout =
        Layout::subarray(&[128; 3], &subsizes, &corner, Order::C, &Layout::of::<f64>().unwrap()).unwrap();
    Workload { name: name.into(), layout, count: 1, len: 1 << 21, starts: starts.collect() }
}

pub fn run(session: &mut Session) {
    face::<1>("face x", 2, (0..128 * 128).map(|row| row * 128 + 1)).run(session);
    face::<128>("face y", 1, (0..128).map(|plane| plane * 128 * 128 + 128)).run(session);
    face::<{ 128 * 128 }>("face z", 0, [128 * 128].into_iter()).run(session);

    let mut rng = Rng::with_seed(1);
    let starts: Vec<usize> =
        (0..).filter(|_| rng.u8(..8) == 0).map(|block| 3 * block).take((1 << 20) / 24).collect();
    let layout = Layout::indexed_block(3, &starts, &Layout::of::<f64>().unwrap()).unwrap();
    Workload::<3> { name: "gather".into(), layout, count: 1, len: starts[starts.len() - 1] + 3, starts }
        .run(session);

    let column = Layout::vector(256, 1, 256, &Layout::of::<[f64; 2]>().unwrap()).unwrap();
    let starts = (0..256 * 256).map(|nth| 2 * (nth % 256 * 256 + nth / 256)).collect();
    let layout = Layout::resized(&column, 0, 16).unwrap();
    Workload::<2> { name: "transpose".into(), layout, count: 256, len: 2 * 256 * 256, starts }.run(session);
}
