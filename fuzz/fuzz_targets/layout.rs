//! Any constructor arguments, and views of the result over bytes and over structs.
#![no_main]

use dt_core::{Datatype, Distribution, Layout, Order, Result};
use dt_fuzz::{Color, byte};

#[derive(Datatype)]
#[repr(C)]
struct Cell {
    numbers: [u16; 3],
    flag: bool,
    color: Color,
    wide: f64,
    name: String,
    #[datatype(skip)]
    kept: u32,
}

/// Mostly small, sometimes at the edge of a width.
fn number(input: &mut &[u8]) -> i64 {
    match byte(input) {
        small @ ..200 => i64::from(small % 50) - 2 * i64::from(small / 150) * i64::from(small % 50),
        200..228 => (1_i64 << (byte(input) % 64)).wrapping_sub((byte(input) % 3).into()),
        _ => (-1_i64 << (byte(input) % 64)).wrapping_add((byte(input) % 3).into()),
    }
}

fn layout(input: &mut &[u8], depth: u32) -> Result<Layout> {
    let choice = byte(input);
    if depth == 0 || choice < 64 {
        let some_fields = || Layout::fields::<Cell>(&["color", "wide", "numbers"]);
        return [
            Layout::of::<u8>,
            Layout::of::<u16>,
            Layout::of::<f64>,
            Layout::of::<bool>,
            Layout::of::<Color>,
            Layout::of::<()>,
            some_fields,
        ][usize::from(choice % 7)]();
    }
    let (of, len) = (&layout(input, depth - 1)?, byte(input) % 4);
    let order = if choice & 64 == 0 { Order::C } else { Order::Fortran };
    let mut list = || (0..len).map(|_| number(input)).collect::<Vec<_>>();
    match choice % 11 {
        0 => Layout::indexed(&list(), &list(), of),
        1 => Layout::hindexed(&list(), &list(), of),
        2 => Layout::subarray(&list(), &list(), &list(), order, of),
        3 => {
            let (sizes, procs, blocks) = (list(), list(), list());
            let kinds = |&block: &i64| {
                [
                    Distribution::Block,
                    Distribution::None,
                    Distribution::Cyclic(block as u64 / 4),
                    Distribution::BlockOf(block as u64),
                ][(block & 3) as usize]
            };
            let size = procs.iter().fold(1_i64, |size, &procs| size.wrapping_mul(procs));
            Layout::darray(
                size,
                number(input),
                &sizes,
                &blocks.iter().map(kinds).collect::<Vec<_>>(),
                &procs,
                order,
                of,
            )
        }
        4 => Layout::structure(
            &list(),
            &list(),
            &(0..len).map(|_| layout(input, depth - 1)).collect::<Result<Vec<_>>>()?,
        ),
        5 => Layout::indexed_block(len, &list(), of),
        6 => Layout::hindexed_block(len, &list(), of),
        7 => Layout::contiguous(number(input), of),
        8 => Layout::vector(number(input), number(input), number(input), of),
        9 => Layout::hvector(number(input), number(input), number(input), of),
        _ => Layout::resized(of, number(input), number(input)),
    }
}

/// Packs through a view, and if it may receive, fills it and reads that back.
fn exercise<T: dt_core::Pack + 'static>(
    layout: &Layout,
    slice: &mut [T],
    count: usize,
    origin: usize,
    window: usize,
) {
    let Ok(view) = layout.view_at(slice, origin, count) else { return };
    let size = dt_core::packed_size(&view).unwrap();
    assert_eq!(size, layout.size() * count as u64);
    let (mut packer, mut tail) = (dt_core::packer(&view), vec![0; window]);
    packer.seek(size.saturating_sub(window as u64)).unwrap();
    let len = packer.pack(&mut tail).unwrap();
    assert!(packer.is_done() && (size > 1 << 16 || dt_core::pack(&view).unwrap().ends_with(&tail[..len])));
    let Ok(mut view) = layout.view_mut_at(slice, origin, count) else { return };
    // A 5 is a number's byte, a `Color`, and true.
    let mut unpacker = dt_core::unpacker_into(&mut view);
    while !unpacker.is_done() {
        unpacker.unpack(&vec![5; window]).unwrap();
    }
    assert!(dt_core::pack(&view).unwrap().iter().all(|&byte| byte == 5 || byte == 1));
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut input = input;
    let (count, origin, window) =
        (number(&mut input) as usize, number(&mut input) as usize, 1 + usize::from(byte(&mut input)));
    let Ok(first) = layout(&mut input, 4) else { return };
    exercise(&first, &mut vec![0_u8; 3000], count, origin, window);

    let cell =
        |_| Cell { numbers: [0; 3], flag: false, color: Color::Red, wide: 0.0, name: "name".into(), kept: 7 };
    let mut cells: Vec<_> = (0..60).map(cell).collect();
    exercise(&first, &mut cells, count, origin, window);
    assert_eq!(dt_core::unpack::<Vec<Cell>>(&dt_core::pack(&cells).unwrap()).unwrap().len(), 60);
    assert!(cells.iter().all(|cell| cell.name == "name" && cell.kept == 7 && u8::from(cell.flag) <= 1));

    let mut bytes = vec![0_u8; 3000];
    if let Ok((source, target)) =
        layout(&mut input, 3).and_then(|second| Layout::view_pair(&mut bytes, &first, &second))
    {
        let size = dt_core::packed_size(&target).unwrap() as usize;
        dt_core::unpack_into(target, &vec![1; size]).unwrap();
        assert!(dt_core::pack(source).unwrap().iter().all(|&byte| byte == 0));
    }
});
