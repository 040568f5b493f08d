//! Views of typed slices: MPI's own scenarios, what a layout may land on, and `ndarray`.

use crate::common::naive::Naive;
use crate::common::types::{Color, Mixed, Particle};
use crate::common::{failure, hex, kind, pack_in_pieces};
use dt_core::{ByteOrder, Datatype, Distribution, ErrorKind, Layout, Order, Result};
use ndarray::{Array2, Array3, ShapeBuilder, s};
use std::mem::offset_of;

fn of<T: Datatype + 'static>() -> Layout {
    Layout::of::<T>().unwrap()
}

fn encode<T: Naive>(values: impl IntoIterator<Item = T>) -> Vec<u8> {
    values.into_iter().flat_map(|value| value.encode(ByteOrder::Big)).collect()
}

/// Sends `0, 1, 2, ...` through a layout in pieces, every second one swapped with its mirror.
fn scenario<T>(layout: &Layout, count: usize, piece: usize, picked: &[usize]) -> Result<()>
where
    T: dt_core::Pack + Naive + From<i32> + Copy + PartialEq + 'static,
{
    let source: Vec<T> = (0..=picked[picked.len() - 1]).map(|index| T::from(index as i32)).collect();
    let bytes = pack_in_pieces(dt_core::packer(layout.view(&source, count)?), piece);
    assert_eq!(bytes, encode(picked.iter().map(|&index| source[index])));
    let mut pieces: Vec<_> = bytes.chunks(piece).enumerate().collect();
    let last = pieces.len() - 1;
    (0..last / 2).step_by(2).for_each(|index| pieces.swap(index, last - index));

    let (mut target, mut expected) = (vec![T::from(-1); source.len()], vec![T::from(-1); source.len()]);
    let mut assembler = dt_core::assembler(layout.view_mut(&mut target, count)?);
    pieces.into_iter().try_for_each(|(index, bytes)| assembler.put((index * piece) as u64, bytes))?;
    assembler.finish()?;
    picked.iter().for_each(|&index| expected[index] = source[index]);
    assert!(target == expected);
    Ok(())
}

#[test]
fn scenarios_in_pieces() -> Result<()> {
    scenario::<i32>(&Layout::vector(150, 1, 2, &of::<i32>())?, 1, 113, &Vec::from_iter((0..300).step_by(2)))?;
    let pairs = Layout::contiguous(2, &Layout::vector(3, 2, 4, &of::<f64>())?)?;
    scenario::<f64>(&pairs, 3, 28, &Vec::from_iter((0..60).filter(|index| index % 10 % 4 < 2)))?;
    let (lens, starts): (Vec<usize>, Vec<usize>) = (0..500).map(|row| (500 - row, 501 * row)).unzip();
    let upper = Layout::indexed(&lens, &starts, &of::<f64>())?;
    scenario::<f64>(&upper, 1, 4008, &Vec::from_iter((0..250_000).filter(|index| index % 500 >= index / 500)))
}

#[test]
fn the_resume_regression_as_a_layout() -> Result<()> {
    #[derive(Datatype, Clone, Copy, Debug, PartialEq)]
    #[repr(C, align(8))]
    struct Record([i32; 4], [f64; 3]);
    let members = [Layout::vector(2, 1, 2, &of::<i32>())?, Layout::vector(2, 1, 2, &of::<f64>())?];
    let layout = Layout::structure(&[1, 1], &[0, 16], &members)?;
    let record = |i: i32| Record([i, -1, i + 1, -1], [f64::from(i) / 7.0, -1.0, f64::from(i) / 3.0]);
    let (source, mut target): (Vec<_>, _) =
        ((0..331).map(record).collect(), [Record([-1; 4], [-1.0; 3]); 331]);
    let bytes = dt_core::pack(layout.view(&source, 331)?)?;
    assert_eq!(bytes, encode(source.iter().map(|Record(a, b)| ([a[0], a[2]], [b[0], b[2]]))));
    let mut assembler = dt_core::assembler(layout.view_mut(&mut target, 331)?);
    for (offset, len) in [(0, 992), (2317, 4960), (992, 1325), (7277, 667)] {
        assembler.put(offset as u64, &bytes[offset..offset + len])?;
    }
    assembler.finish()?;
    assert_eq!(target[..], source);
    Ok(())
}

#[test]
fn sizes_are_64_bit_and_overflow_is_an_error() -> Result<()> {
    let huge = Layout::indexed(&[192, 192], &[576, 0], &Layout::contiguous(20_000_000, &of::<f32>())?)?;
    assert_eq!((huge.size(), huge.extent()), (30_720_000_000, 61_440_000_000));
    assert_eq!(Layout::hvector(6553, 1, 819_208, &of::<i32>())?.extent(), 5_367_450_820);
    let giga = |of: &Layout| Layout::contiguous(1 << 30, of);
    assert_eq!(failure(giga(&giga(&giga(&of::<u8>())?)?)), "the layout's size or bounds overflow 64 bits");
    assert_eq!(kind(Layout::hvector(3, 1, i64::MAX, &of::<u8>())), ErrorKind::Layout);
    assert_eq!(failure(Layout::contiguous(-1, &of::<u8>())), "a count or size of -1 is negative");
    assert_eq!(
        failure(Layout::indexed(&[1, 2], &[0], &of::<u8>())),
        "the lists have different lengths: [2, 1]"
    );
    assert_eq!(
        failure(Layout::subarray(&[4], &[3], &[2], Order::C, &of::<u8>())),
        "in dimension 0, start 2 plus subsize 3 is more than the size, 4"
    );
    assert_eq!(
        failure(huge.view(&[0.0_f32; 4], 1)),
        "the view needs bytes 0..61440000000 of a slice of 16 bytes (4 elements)"
    );
    Ok(())
}

#[test]
fn the_shares_of_a_distributed_array_cover_it_once() -> Result<()> {
    let cells: Vec<u8> = (0..7 * 5 * 3).collect();
    let distributions = [Distribution::Cyclic(2), Distribution::BlockOf(4), Distribution::None];
    for rank in 0..6 {
        let share = Layout::darray(6, rank, &[7, 5, 3], &distributions, &[3, 2, 1], Order::C, &of::<u8>())?;
        let owned = cells.iter().copied().filter(|cell| cell / 15 / 2 % 3 * 2 + cell / 3 % 5 / 4 == rank);
        assert_eq!(dt_core::pack(share.view(&cells, 1)?)?, owned.collect::<Vec<_>>());
    }
    assert_eq!(
        kind(Layout::darray(2, 0, &[9], &[Distribution::BlockOf(4)], &[2], Order::C, &of::<u8>())),
        ErrorKind::Layout
    );
    Ok(())
}

#[test]
fn the_sides_may_differ_if_the_signatures_agree() -> Result<()> {
    let (source, mut target): (Vec<i32>, _) = ((0..19).collect(), [-1; 13]);
    let (from, to) = (Layout::vector(7, 1, 3, &of::<i32>())?, Layout::vector(7, 1, 2, &of::<i32>())?);
    dt_core::copy(from.view(&source, 1)?, to.view_mut(&mut target, 1)?)?;
    assert_eq!(target, [0, -1, 3, -1, 6, -1, 9, -1, 12, -1, 15, -1, 18]);
    assert_eq!(kind(dt_core::copy(from.view(&source, 1)?, &mut [0.0_f32; 7])), ErrorKind::Mismatch);
    Ok(())
}

#[test]
fn transposes_of_any_size() -> Result<()> {
    for (rows, columns) in [(1, 9), (8, 8), (13, 21), (40, 3)] {
        let matrix: Vec<u32> = (0..rows * columns).collect();
        let column = Layout::resized(&Layout::vector(rows, 1, columns, &of::<u32>())?, 0, 4)?;
        let bytes = encode((0..rows * columns).map(|nth| nth % rows * columns + nth / rows));
        assert_eq!(dt_core::pack(column.view(&matrix, columns as usize)?)?, bytes);
        let mut back = vec![0; matrix.len()];
        dt_core::unpack_into(column.view_mut(&mut back, columns as usize)?, &bytes)?;
        assert_eq!(back, matrix);
    }
    Ok(())
}

#[test]
fn a_short_message_fills_a_prefix() -> Result<()> {
    let old = Mixed { a: 9, b: 9.0, c: 9, d: 9 };
    let bytes = encode([Mixed::default(); 2]);
    let expected = [Mixed::default(), old, Mixed { a: 0, b: 0.0, ..old }];
    let (every_other, mut target) = (Layout::vector(2, 1, 2, &of::<Mixed>())?, [old; 3]);
    assert_eq!(dt_core::unpack_partial(every_other.view_mut(&mut target, 1)?, &bytes[..24])?, 6);
    assert_eq!(target, expected);
    let mut target = [old; 2];
    assert_eq!(dt_core::unpack_partial(dt_core::items_mut(&mut target), &bytes[..24])?, 6);
    assert_eq!(target, [expected[0], expected[2]]);
    assert_eq!(
        failure(dt_core::unpack_partial(&mut target, &bytes[..23])),
        "the input ends inside a scalar (at byte 23)"
    );
    assert_eq!(kind(dt_core::unpack_partial(&mut target[0], &bytes)), ErrorKind::TrailingBytes);
    Ok(())
}

#[derive(Datatype, Clone, Debug, PartialEq)]
#[repr(C)]
struct Body {
    alive: bool,
    color: Color,
    particle: Particle,
    name: String,
    #[datatype(skip)]
    cache: u32,
}

fn bodies() -> Vec<Body> {
    let body = |id| Body {
        alive: true,
        color: Color::Blue,
        particle: Particle { id, ..Particle::default() },
        name: "dust".into(),
        cache: 5,
    };
    (0..20).map(body).collect()
}

#[test]
fn some_fields_of_each_struct() -> Result<()> {
    let (layout, mut target) = (Layout::fields::<Body>(&["particle.id", "color", "alive"])?, bodies());
    assert_eq!(dt_core::pack(layout.view(&target, 2)?)?, hex("00000000 012c 01 00000001 012c 01"));
    dt_core::unpack_into(layout.view_mut(&mut target, 20)?, &hex("00000007 fffe 80").repeat(20))?;
    assert_eq!(target, vec![Body { color: Color::Red, ..bodies().remove(7) }; 20]);
    let outcome =
        dt_core::unpack_into(layout.view_mut(&mut target, 2)?, &hex("00000007 fffe 00 00000007 0005 00"));
    assert_eq!(failure(outcome), "view: 5 is not a tag of Color (at byte 11)");
    assert!(
        failure(Layout::fields::<Body>(&["particle.spin"]))
            .starts_with("Body.particle.spin: no such field is sent")
    );
    assert_eq!(kind(Layout::fields::<Body>(&["name"])), ErrorKind::Layout);
    Ok(())
}

#[test]
fn an_entry_lands_only_on_a_field_of_its_type() -> Result<()> {
    let mut bodies = bodies();
    let mut places = |leaf: Layout| -> Vec<usize> {
        let fits =
            |&at: &usize| Layout::hindexed_block(1, &[at], &leaf).unwrap().view_mut(&mut bodies, 1).is_ok();
        (0..size_of::<Body>()).filter(fits).collect()
    };
    let particle = offset_of!(Body, particle);
    assert_eq!(places(of::<bool>()), [offset_of!(Body, alive)]);
    assert_eq!(places(of::<Color>()), [offset_of!(Body, color)]);
    assert_eq!(places(of::<[f64; 2]>()), Vec::from_iter((particle..=particle + 32).step_by(8)));
    assert_eq!(places(of::<u8>()), Vec::from_iter(particle..particle + 57));
    assert_eq!(places(of::<Particle>()), [particle]);
    assert_eq!(places(of::<char>()), [0; 0]);

    // The first copy fits, and is remembered, but the second is on padding.
    let drifting = Layout::resized(&of::<bool>(), 0, size_of::<Body>() + 1)?;
    assert!(drifting.view_mut(&mut bodies, 1).is_ok());
    assert_eq!(
        failure(drifting.view_mut(&mut bodies, 2)),
        "the layout has a bool at byte 1 of an element, but the slice's Body has none there"
    );
    assert!(of::<bool>().view(&[7_u8], 1).is_err() && of::<u8>().view_mut(&mut [true], 1).is_err());
    Ok(())
}

#[test]
fn an_entry_with_no_memory_may_end_its_struct() -> Result<()> {
    #[derive(Datatype, Clone, Copy)]
    enum One {
        Only = 7,
    }
    #[derive(Datatype, Clone, Copy)]
    #[repr(C)]
    struct Last(u8, One);
    assert_eq!(dt_core::pack(of::<Last>().view(&[Last(1, One::Only)], 1)?)?, [1, 0, 0, 0, 7]);
    assert_eq!(dt_core::packed_size(of::<([Last; 2],)>().view(&[([Last(1, One::Only); 2],)], 1)?)?, 10);
    Ok(())
}

#[test]
fn a_periodic_halo_within_one_grid() -> Result<()> {
    let face = |x| Layout::subarray(&[3, 4], &[3, 1], &[0, x], Order::C, &of::<u8>());
    let mut grid: Vec<u8> = (0..12).collect();
    let (from, to) = Layout::view_pair(&mut grid, &face(2)?, &face(0)?)?;
    dt_core::copy(from, to)?;
    assert_eq!(grid, [2, 1, 2, 3, 6, 5, 6, 7, 10, 9, 10, 11]);
    let (from, to) = Layout::view_pair_at(&mut grid, (&face(0)?, 1), (&face(0)?, 3))?;
    dt_core::copy(from, to)?;
    assert_eq!(grid[..8], [2, 1, 2, 1, 6, 5, 6, 5]);
    let row = Layout::contiguous(3, &of::<u8>())?;
    assert_eq!(failure(Layout::view_pair(&mut grid, &face(2)?, &row)), "the source and the target overlap");
    Ok(())
}

#[test]
fn ndarray_views_go_in_logical_order() -> Result<()> {
    let array = Array3::from_shape_fn((4, 5, 6), |(z, y, x)| (100 * z + 10 * y + x) as u16);
    for view in [array.view(), array.t(), array.slice(s![..;-1, 1..4, ..;2]), array.slice(s![.., 2..2, ..])] {
        let bytes = encode(view.iter().copied());
        assert_eq!(pack_in_pieces(dt_core::packer(view), 7), bytes);
        let mut target = Array3::<u16>::zeros(view.raw_dim());
        dt_core::unpack_into(target.slice_mut(s![.., ..;-1, ..]), &bytes)?;
        assert_eq!(target.slice(s![.., ..;-1, ..]), view);
    }
    assert_eq!(dt_core::pack(ndarray::arr1(&[1_u8, 2]).broadcast((2, 2)).unwrap())?, [1, 2, 1, 2]);
    assert_eq!(kind(dt_core::pack(ndarray::arr1(&[String::new()]).view())), ErrorKind::Layout);
    Ok(())
}

#[test]
fn an_owned_ndarray_is_a_field() -> Result<()> {
    #[derive(Datatype, Debug, Default, PartialEq)]
    struct Grid(Array2<u8>, u8);
    let grid = Grid(Array2::from_shape_vec((2, 3).f(), vec![1, 4, 2, 5, 3, 6]).unwrap(), 7);
    let bytes = hex("0000000000000002 0000000000000003 010203040506 07");
    assert_eq!(pack_in_pieces(dt_core::packer(&grid), 1), bytes);
    for cut in 0..bytes.len() {
        let (mut first, mut second) = (dt_core::unpacker::<Grid>(), dt_core::unpacker::<Grid>());
        first.unpack(&bytes[..cut])?;
        second.restore(&first.checkpoint()?)?;
        second.unpack(&bytes[cut..])?;
        assert_eq!(second.finish()?, grid);
    }
    let mut target = Grid::default();
    let mut assembler = dt_core::assembler(&mut target).with_shape(&dt_core::shape(&grid)?)?;
    bytes.iter().enumerate().rev().try_for_each(|(at, &byte)| assembler.put(at as u64, &[byte]))?;
    assembler.finish()?;
    assert_eq!(target, grid);
    assert_eq!(
        kind(dt_core::unpack::<Grid>(&hex("0000000000007000 0000000000007000"))),
        ErrorKind::Truncated
    );
    assert_eq!(kind(dt_core::unpack::<Grid>(&[0xff; 16])), ErrorKind::Length);
    Ok(())
}

#[test]
fn an_ndarray_view_that_cannot_be_packed_has_no_size() {
    let mut words = ndarray::arr1(&[String::from("a")]);
    let refusal = failure(dt_core::pack(words.view()));
    assert!(refusal.contains("a layout needs a fixed-size type"), "{refusal}");
    assert_eq!(failure(dt_core::packed_size(words.view())), refusal);
    assert_eq!(failure(dt_core::assembler(words.view_mut()).finish()), refusal);
    let mut frame = Vec::new();
    assert_eq!((failure(dt_core::write_frame(words.view(), &mut frame)), frame.len()), (refusal, 0));
}

#[test]
fn what_a_layout_remembers_holds_for_no_other_pair() -> dt_core::Result<()> {
    let cell = Layout::of::<u8>()?;
    let [first, second, also_second] = [0, 1, 1].map(|at| Layout::indexed_block(1, &[at], &cell).unwrap());
    let mut row = [0_u8; 3];
    for _ in 0..2 {
        Layout::view_pair(&mut row, &first, &second)?;
        assert!(Layout::view_pair(&mut row, &also_second, &second).is_err());
        assert!(Layout::view_pair_at(&mut row, (&first, 1), (&second, 0)).is_err());
        Layout::view_pair_at(&mut row, (&also_second, 1), (&second, 0))?;
        assert!(first.view(&[true], 1).is_err());
    }
    Ok(())
}
