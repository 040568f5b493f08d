//! Views that are loops or index lists over equal numbers, against plain indexing.

use crate::common::{ORDERS, config, kind, pack_in_pieces};
use dt_core::{ByteOrder, Datatype, ErrorKind, Layout};
use fastrand::Rng;
use std::collections::HashSet;

/// A layout of `u32`s, and the elements that it names, in order.
#[derive(Clone)]
struct Named {
    layout: Layout,
    elements: Vec<usize>,
}

/// A run inside loops of (count, stride), the innermost first.
fn loops(run: usize, axes: &[(usize, usize)]) -> Named {
    let mut layout = Layout::contiguous(run, &Layout::of::<u32>().unwrap()).unwrap();
    let mut elements: Vec<usize> = (0..run).collect();
    for &(count, stride) in axes {
        layout = Layout::hvector(count, 1, 4 * stride, &layout).unwrap();
        elements = (0..count).flat_map(|nth| elements.iter().map(move |at| at + nth * stride)).collect();
    }
    Named { layout, elements }
}

fn listed(run: usize, starts: &[usize]) -> Named {
    Named {
        layout: Layout::indexed_block(run, starts, &Layout::of::<u32>().unwrap()).unwrap(),
        elements: starts.iter().flat_map(|&start| start..start + run).collect(),
    }
}

fn shuffled(count: usize, step: usize) -> Vec<usize> {
    let mut starts: Vec<usize> = (0..count).map(|nth| nth * step).collect();
    Rng::with_seed(1).shuffle(&mut starts);
    starts
}

/// Memory that just holds the elements, with no zero and no two equal.
fn memory_under(elements: &[usize]) -> Vec<u32> {
    (0..=*elements.iter().max().unwrap() as u32).map(|at| 0x0102_0304 + at).collect()
}

/// Both ways, at once and in pieces. The second round takes what the layout has remembered.
fn agrees(Named { layout, elements }: &Named, count: usize) {
    let extent = layout.extent() as usize / 4;
    let elements: Vec<usize> =
        (0..count).flat_map(|nth| elements.iter().map(move |at| at + nth * extent)).collect();
    let memory = memory_under(&elements);
    let mut wanted = vec![0; memory.len()];
    elements.iter().for_each(|&at| wanted[at] = memory[at]);
    for order in ORDERS {
        let encode = if order == ByteOrder::Big { u32::to_be_bytes } else { u32::to_le_bytes };
        let bytes: Vec<u8> = elements.iter().flat_map(|&at| encode(memory[at])).collect();
        assert!(config(order).pack(layout.view(&memory, count).unwrap()).unwrap() == bytes);
        assert_eq!(kind(layout.view(&memory[1..], count)), ErrorKind::Layout);
        assert_eq!(kind(layout.view_at(&memory, 1, count)), ErrorKind::Layout);

        let mut target = vec![0; memory.len()];
        config(order).unpack_into(layout.view_mut(&mut target, count).unwrap(), &bytes).unwrap();
        assert!(target == wanted);
        for window in [7, 100, 1 + bytes.len() / 2] {
            let view = layout.view(&memory, count).unwrap();
            assert!(pack_in_pieces(config(order).packer(view), window) == bytes);
            target.fill(0);
            let mut unpacker = config(order).unpacker_into(layout.view_mut(&mut target, count).unwrap());
            bytes.chunks(window).for_each(|piece| assert_eq!(unpacker.unpack(piece).unwrap(), piece.len()));
            unpacker.finish().unwrap();
            assert!(target == wanted);
        }
    }
}

#[test]
fn up_to_five_loops_of_which_some_continue_each_other() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..150 {
        let run = rng.usize(1..4);
        let (mut axes, mut covered) = (Vec::new(), run);
        for _ in 0..rng.usize(..5) {
            let (count, stride) = (rng.usize(1..4), covered + rng.usize(..2));
            axes.push((count, stride));
            covered = count * stride;
        }
        if rng.bool() {
            rng.shuffle(&mut axes);
        }
        agrees(&loops(run, &axes), rng.usize(1..4));
    }
}

/// From 256 blocks on, transposes go by tiles of 8, and far blocks are asked for ahead.
#[test]
fn many_blocks() {
    for (rows, columns) in [(15, 17), (16, 17), (17, 24), (3, 100), (100, 3)] {
        agrees(&loops(1, &[(rows, columns), (columns, 1)]), 2);
    }
    for count in [255, 256, 300] {
        for stride in [63, 64, 128] {
            agrees(&loops(2, &[(count, stride)]), 1);
        }
        agrees(&listed(3, &shuffled(count, 4)), 1);
    }
}

#[test]
fn a_copy_pairs_the_elements_of_any_two_layouts() {
    let of_24_elements = [
        loops(24, &[]),
        loops(2, &[(12, 3)]),
        loops(2, &[(12, 5)]),
        loops(3, &[(8, 4)]),
        loops(2, &[(3, 3), (4, 11)]),
        loops(2, &[(4, 3), (3, 13)]),
        loops(1, &[(2, 2), (3, 5), (4, 17)]),
        listed(2, &shuffled(12, 2)),
        listed(2, &shuffled(12, 7)),
        listed(3, &shuffled(8, 3)),
    ];
    for from in &of_24_elements {
        let memory = memory_under(&from.elements);
        let source = from.layout.view(&memory, 1).unwrap();
        for to in &of_24_elements {
            let mut target = vec![0; memory_under(&to.elements).len()];
            let mut wanted = target.clone();
            from.elements.iter().zip(&to.elements).for_each(|(&from, &to)| wanted[to] = memory[from]);
            dt_core::copy(&source, to.layout.view_mut(&mut target, 1).unwrap()).unwrap();
            assert_eq!(target, wanted);
        }
        let mut triples = [[0_u32; 3]; 8];
        dt_core::copy(&source, &mut triples).unwrap();
        assert!(triples.as_flattened().iter().eq(from.elements.iter().map(|&at| &memory[at])));
        assert_eq!(kind(dt_core::copy(&source, &mut [0_i32; 24])), ErrorKind::Mismatch);
        assert_eq!(kind(dt_core::copy(&source, &mut [0_u32; 23])), ErrorKind::Mismatch);
        assert_eq!(kind(dt_core::copy(&source, &mut [0_u32; 25])), ErrorKind::Mismatch);
    }
}

/// Sorted lists are scanned, close ones are marked, and sparse ones or those of long blocks are sorted.
#[test]
fn a_list_can_receive_exactly_when_it_names_no_element_twice() {
    let (mut rng, mut memory, mut outcomes) = (Rng::with_seed(1), vec![0_u32; 60_000], [0; 2]);
    for _ in 0..3000 {
        let (run, step, reach) = (rng.usize(1..12), rng.usize(1..9), [12, 60, 7000][rng.usize(..3)]);
        let mut starts: Vec<usize> = (0..rng.usize(3..7)).map(|_| 1 + step * rng.usize(..reach)).collect();
        if rng.bool() {
            starts[0] = starts[2] + rng.usize(..=run);
        }
        if rng.u8(..4) == 0 {
            starts.sort_unstable();
        }
        let Named { layout, elements } = listed(run, &starts);
        let is_disjoint = elements.iter().collect::<HashSet<_>>().len() == elements.len();
        assert_eq!(layout.view_mut(&mut memory, 1).is_ok(), is_disjoint, "{run} at each of {starts:?}");
        outcomes[usize::from(is_disjoint)] += 1;
    }
    assert!(outcomes.iter().all(|&times| times > 300), "{outcomes:?}");
}

#[derive(Datatype, Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
struct Cell {
    level: u16,
    is_wet: bool,
    kind: u8,
}

#[test]
fn each_entry_of_a_list_must_lie_on_its_own_type() {
    let (cells, level) = ([Cell::default(); 9], Layout::of::<u16>().unwrap());
    let fits =
        |offsets: [i64; 3]| Layout::hindexed_block(1, &offsets, &level).unwrap().view(&cells, 1).is_ok();
    assert!(fits([8, 0, 28]));
    assert!(!fits([8, 0, 30]));
    assert!(!fits([10, 2, 30]));
    assert!(!fits([8, 1, 28]));
}

#[test]
fn any_byte_but_zero_is_true_in_a_view() {
    let cell = Layout::of::<Cell>().unwrap();
    let strided = Layout::vector(3, 1, 2, &cell).unwrap();
    let indexed = Layout::indexed_block(1, &[4, 0, 1], &cell).unwrap();
    for (layout, places) in [(strided, [0, 2, 4]), (indexed, [4, 0, 1])] {
        let (mut cells, mut wanted) = ([Cell::default(); 5], [Cell::default(); 5]);
        for (at, (level, is_wet, kind)) in places.into_iter().zip([(1, true, 7), (2, false, 8), (3, true, 9)])
        {
            wanted[at] = Cell { level, is_wet, kind };
        }
        let bytes = [0, 1, 1, 7, 0, 2, 0, 8, 0, 3, 200, 9];
        dt_core::unpack_into(layout.view_mut(&mut cells, 1).unwrap(), &bytes).unwrap();
        assert_eq!(cells, wanted);
        assert_eq!(
            dt_core::pack(layout.view(&cells, 1).unwrap()).unwrap(),
            [0, 1, 1, 7, 0, 2, 0, 8, 0, 3, 1, 9]
        );
    }
}
