//! Random layouts against a naive type map: a flat list of entries and markers.

use crate::common::{cuts, pack_in_pieces};
use dt_core::{Layout, Order};
use fastrand::Rng;
use std::collections::HashSet;

/// The standard's type map: (displacement, width) entries, and (lb, ub) markers.
#[derive(Clone, Default)]
struct Flat {
    entries: Vec<(i64, i64)>,
    markers: Vec<(i64, i64)>,
}

impl Flat {
    fn bounds(&self) -> (i64, i64) {
        let hull = |spans: Vec<(i64, i64)>| spans.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        hull(self.markers.clone()).unwrap_or_else(|| {
            let (low, high) =
                hull(self.entries.iter().map(|&(at, width)| (at, at + width)).collect()).unwrap_or_default();
            let align = self.entries.iter().map(|&(_, width)| width).max().unwrap_or(1);
            (low, low + (high - low + align - 1) / align * align)
        })
    }

    fn extent(&self) -> i64 {
        self.bounds().1 - self.bounds().0
    }

    /// Blocks of copies, each as (length, displacement in bytes).
    fn blocks(&self, blocks: impl IntoIterator<Item = (i64, i64)>) -> Self {
        let (mut all, extent) = (Self::default(), self.extent());
        for by in blocks.into_iter().flat_map(|(len, start)| (0..len).map(move |nth| start + nth * extent)) {
            all.entries.extend(self.entries.iter().map(|&(at, width)| (at + by, width)));
            all.markers.extend(self.markers.iter().map(|&(lb, ub)| (lb + by, ub + by)));
        }
        all
    }
}

fn random(rng: &mut Rng, depth: u32) -> (Layout, Flat) {
    #[derive(dt_core::Datatype)]
    #[repr(C, align(8))]
    struct Double(f64);
    if depth == 0 {
        let nth = rng.usize(..4);
        let leaf = [Layout::of::<u8>, Layout::of::<i16>, Layout::of::<f32>, Layout::of::<Double>][nth]();
        return (leaf.unwrap(), Flat { entries: vec![(0, 1 << nth)], markers: vec![] });
    }
    let inner_depth = rng.u32(..depth);
    let (of, flat) = random(rng, inner_depth);
    let (count, len, step, extent) = (rng.i64(0..12), rng.i64(0..4), rng.i64(-6..12), flat.extent());
    let (lens, starts): (Vec<i64>, Vec<i64>) = (0..count).map(|_| (rng.i64(0..3), rng.i64(-40..40))).unzip();
    let listed = |unit: i64| lens.iter().zip(&starts).map(move |(&len, start)| (len, start * unit));
    let (layout, flat) = match rng.u8(..10) {
        0 => (Layout::contiguous(count, &of), flat.blocks([(count, 0)])),
        1 => (
            Layout::vector(count, len, step, &of),
            flat.blocks((0..count).map(|nth| (len, nth * step * extent))),
        ),
        2 => (
            Layout::hvector(count, len, 7 * step, &of),
            flat.blocks((0..count).map(|nth| (len, nth * 7 * step))),
        ),
        3 => (Layout::indexed(&lens, &starts, &of), flat.blocks(listed(extent))),
        4 => (Layout::hindexed(&lens, &starts, &of), flat.blocks(listed(1))),
        5 => (
            Layout::indexed_block(len, &starts, &of),
            flat.blocks(starts.iter().map(|start| (len, start * extent))),
        ),
        6 => {
            (Layout::hindexed_block(len, &starts, &of), flat.blocks(starts.iter().map(|&start| (len, start))))
        }
        7 => (Layout::resized(&of, step, 4 * len), Flat { markers: vec![(step, step + 4 * len)], ..flat }),
        8 => {
            let rows = flat.blocks((1..=count).map(|row| (len, (5 * row + 2) * extent)));
            let layout = Layout::subarray(&[5, 13], &[len, count], &[2, 1], Order::Fortran, &of);
            (layout, Flat { markers: vec![(0, 65 * extent)], ..rows })
        }
        _ => {
            let (other, other_flat) = random(rng, depth - 1);
            let (a, b) = (flat.blocks([(len, step)]), other_flat.blocks([(1, 9 * count)]));
            let flat =
                Flat { entries: [a.entries, b.entries].concat(), markers: [a.markers, b.markers].concat() };
            (Layout::structure(&[len, 1], &[step, 9 * count], &[of, other]), flat)
        }
    };
    (layout.unwrap(), flat)
}

fn bytes_of(entries: &[(i64, i64)]) -> impl Iterator<Item = i64> {
    entries.iter().flat_map(|&(at, width)| at..at + width)
}

#[test]
fn layouts_agree_with_the_flat_type_map() {
    let (mut rng, mut received) = (Rng::with_seed(1), 0);
    for _ in 0..500 {
        let (layout, flat) = random(&mut rng, 3);
        assert_eq!((layout.lb(), layout.lb() + layout.extent()), flat.bounds());
        let count = rng.usize(..11);
        let entries = flat.blocks([(count as i64, 0)]).entries;
        let (low, high) =
            (bytes_of(&entries).min().unwrap_or(0).min(0), bytes_of(&entries).max().unwrap_or(-1) + 1);
        if high - low > 30_000 {
            continue;
        }
        let (memory, origin): (Vec<u8>, _) = ((low..high).map(|_| rng.u8(1..)).collect(), -low as usize);
        let scalar = |&(at, width): &(i64, i64)| {
            let mut bytes = memory[(at - low) as usize..][..width as usize].to_vec();
            if cfg!(target_endian = "little") {
                bytes.reverse();
            }
            bytes
        };
        let expected: Vec<u8> = entries.iter().flat_map(scalar).collect();
        let view = layout.view_at(&memory, origin, count).unwrap();
        assert_eq!(dt_core::pack(&view).unwrap(), expected);
        assert_eq!(pack_in_pieces(dt_core::packer(&view), rng.usize(1..200)), expected);
        assert_eq!(layout.signature().scalars() as usize * count, entries.len());
        assert!(entries.is_empty() || layout.view_at(&memory[..memory.len() - 1], origin, count).is_err());

        let (touched, mut target): (HashSet<i64>, _) = (bytes_of(&entries).collect(), vec![0; memory.len()]);
        let view = layout.view_mut_at(&mut target, origin, count);
        assert_eq!(view.is_ok(), touched.len() == expected.len());
        if let Ok(view) = view {
            let longest = [3, 50, 5000][rng.usize(..3)];
            let (mut assembler, mut pieces) =
                (dt_core::assembler(view), cuts(&mut rng, expected.len(), longest));
            rng.shuffle(&mut pieces);
            pieces.into_iter().for_each(|piece| assembler.put(piece.start as u64, &expected[piece]).unwrap());
            assembler.finish().unwrap();
            let wanted =
                (low..high).zip(&memory).map(|(at, &byte)| if touched.contains(&at) { byte } else { 0 });
            assert!(wanted.eq(target));
            received += usize::from(!expected.is_empty());
        }
    }
    assert!(received > 100, "only {received} layouts were received into");
}

#[test]
fn pairs_are_refused_exactly_when_they_share_a_byte() {
    let (mut rng, mut memory, mut accepted) = (Rng::with_seed(2), vec![0_u8; 40_000], 0);
    for _ in 0..1000 {
        let [(a, a_flat), (b, b_flat)] = [(); 2].map(|()| {
            let (start, (layout, flat)) = (20_000 + rng.i64(..=40).rem_euclid(40), random(&mut rng, 2));
            (Layout::hindexed_block(1, &[start], &layout).unwrap(), flat.blocks([(1, start)]).entries)
        });
        let bytes: Vec<_> = bytes_of(&a_flat).chain(bytes_of(&b_flat)).collect();
        let fine = bytes.iter().all(|at| (0..40_000).contains(at))
            && bytes.iter().collect::<HashSet<_>>().len() == bytes.len();
        assert_eq!(Layout::view_pair(&mut memory, &a, &b).is_ok(), fine);
        accepted += usize::from(fine && !a_flat.is_empty() && !b_flat.is_empty());
    }
    assert!(accepted > 30, "only {accepted} pairs were accepted");
}
