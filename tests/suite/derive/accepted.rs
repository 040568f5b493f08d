//! What the derive accepts, each with literal bytes.
#![forbid(unsafe_code)]

use crate::common::types::{Mixed, Region, Tile, tile};
use crate::common::{failure, hex, is};
use dt_core::type_map::{Kind, Scalar};
use dt_core::{Datatype, Unpack};
use std::marker::PhantomData;
use std::num::NonZero;

#[test]
fn the_tile_has_open_mpis_bytes() {
    let (tile, bytes) = tile();
    assert_eq!(dt_core::pack(&tile).unwrap(), bytes);
    assert_eq!(dt_core::unpack::<Tile>(&bytes).unwrap(), tile);
}

#[test]
fn scalars() {
    is((1_u8, -2_i16, 3_u32, -4_i64), "01 fffe 00000003 fffffffffffffffc");
    is((1_usize, -1_isize, 2_u128), "0000000000000001 ffffffffffffffff 00000000000000000000000000000002");
    is((true, 'é', NonZero::new(5_i16).unwrap(), PhantomData::<String>, ()), "01 000000e9 0005");
    is(
        (half::f16::ONE, half::bf16::ONE, num_complex::Complex::new(1.0_f32, -2.0)),
        "3c00 3f80 3f800000 c0000000",
    );
    assert_eq!(dt_core::unpack::<[bool; 3]>(&[0, 2, 0xff]).unwrap(), [false, true, true]);
}

#[test]
fn any_nonzero_byte_is_true_in_bulk_too() {
    let flags: Vec<(bool, u8, u16, bool)> =
        dt_core::unpack(&[&99_u64.to_be_bytes()[..], &[0x80; 5 * 99]].concat()).unwrap();
    assert_eq!(dt_core::pack(dt_core::items(&flags)).unwrap(), [1, 0x80, 0x80, 0x80, 1].repeat(99));
}

#[test]
fn signalling_nans_keep_their_bits() {
    #[derive(Datatype)]
    struct Nans(f32, f64, Vec<f32>, Option<f64>, Vec<(u8, f64)>, #[datatype(wire = f64)] f32);
    let bytes = hex("7f800001 fff0000000000002 0000000000000001 ff800003 01 7ff0000000000004
                     0000000000000001 09 7ff0000000000005 7ff0000020000000");
    assert_eq!(dt_core::pack(&dt_core::unpack::<Nans>(&bytes).unwrap()).unwrap(), bytes);
}

#[test]
fn struct_forms() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Unit;
    #[derive(Datatype, Debug, PartialEq)]
    struct Tuple(u8, #[datatype(len = self.0)] Vec<u16>, Unit);
    const THREE: usize = 3;
    type Triple = [u8; THREE];
    #[derive(Datatype, Debug, PartialEq)]
    #[repr(align(64))]
    struct Named {
        r#type: Triple,
        #[datatype(len = r#type[1], max_len = THREE)]
        text: String,
    }
    is(Unit, "");
    is(Tuple(1, vec![2], Unit), "01 0002");
    is(Named { r#type: [1, 2, 3], text: "é".into() }, "010203 c3a9");
}

#[test]
fn packed_structs() {
    #[derive(Datatype, Clone, Copy, Debug, PartialEq)]
    #[repr(C, packed)]
    struct Tight(u8, f64);
    is([Tight(1, 1.0); 5], &"01 3ff0000000000000".repeat(5));

    #[derive(Datatype)]
    #[repr(C, packed(2))]
    struct Owning {
        n: u8,
        #[datatype(len = n)]
        words: Vec<String>,
        #[datatype(skip)]
        _cache: u64,
    }
    let bytes = hex("02 0000000000000001 61 0000000000000000");
    let mut unpacker = dt_core::unpacker::<[Owning; 2]>();
    bytes.repeat(2).chunks(3).for_each(|piece| assert!(unpacker.unpack(piece).is_ok()));
    assert_eq!(dt_core::pack(&unpacker.finish().unwrap()).unwrap(), bytes.repeat(2));
}

#[test]
fn generics_and_recursion() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Node<T, const N: usize = 1> {
        #[datatype(len = N)]
        values: Vec<T>,
        children: Vec<Node<T, N>>,
    }
    is(
        Node::<u8> { values: vec![1], children: vec![Node { values: vec![2], children: vec![] }] },
        "01 0000000000000001 02 0000000000000000",
    );

    #[derive(Datatype, Debug, PartialEq)]
    struct Even(Option<Box<Odd>>);
    #[derive(Datatype, Debug, PartialEq)]
    struct Odd(u8, Even);
    is(Even(Some(Box::new(Odd(9, Even(None))))), "01 09 00");

    #[derive(Debug, PartialEq, Default)]
    struct NotSent;
    #[derive(Datatype, Debug, PartialEq)]
    struct Projected<I: Iterator, U, S>(Vec<I::Item>, PhantomData<U>, #[datatype(skip)] S);
    is(Projected::<std::ops::Range<u8>, NotSent, _>(vec![], PhantomData, NotSent), "0000000000000000");

    type Hidden<T> = PhantomData<T>;
    #[derive(Datatype, Debug, PartialEq)]
    #[datatype(bound = "T: Datatype")]
    struct Bounded<T, U>(T, Hidden<U>);
    is(Bounded::<u8, NotSent>(4, PhantomData), "04");
}

#[test]
fn generic_code_needs_only_its_parameters_capability() {
    #[derive(Datatype)]
    struct Pair<T>(T, Vec<T>);
    fn again<T: Unpack>(pair: &Pair<T>) -> Pair<T> {
        dt_core::unpack(&dt_core::pack(pair).unwrap()).unwrap()
    }
    assert_eq!(again(&Pair(1_u8, vec![2])).1, [2]);
}

#[test]
fn enums() {
    #[derive(Datatype, Debug, PartialEq)]
    enum Plain {
        A = -1,
        B,
        C = 1 << 20,
    }
    is([Plain::A, Plain::B, Plain::C], "ffffffff 00000000 00100000");

    #[derive(Datatype, Debug, PartialEq)]
    #[repr(usize)]
    enum Data<T> {
        Rows {
            n: u8,
            #[datatype(len = n)]
            rows: Vec<T>,
            #[datatype(skip)]
            seen: bool,
        } = 3,
        Nothing,
    }
    is(
        [Data::Rows { n: 1, rows: vec![7_u8], seen: false }, Data::Nothing],
        "0000000000000003 01 07 0000000000000004",
    );

    #[derive(Datatype, Debug, PartialEq)]
    enum Only {
        One(u8),
    }
    is(Only::One(1), "00000000 01");
}

#[test]
fn length_expressions() {
    const GHOSTS: i32 = 1;
    fn half(n: u8) -> u8 {
        n / 2
    }
    #[derive(Datatype, Debug, PartialEq)]
    struct Sparse {
        low: i8,
        high: i8,
        #[datatype(len = (high - low) + GHOSTS)]
        starts: Vec<u8>,
        #[datatype(len = starts[starts.len() - 1] as usize)]
        values: Box<[u8]>,
        #[datatype(len = [half(values[0]), 2])]
        rows: Vec<Vec<u8>>,
        #[datatype(len = "values.len() % 2")]
        planes: [Vec<u8>; 2],
    }
    let (starts, values) = (vec![0, 1], [3].into());
    is(
        Sparse { low: -1, high: 0, starts, values, rows: vec![vec![4, 5]], planes: [vec![6], vec![7]] },
        "ff00 0001 03 0405 0607",
    );
    let rules: Vec<_> = Sparse::TYPE_MAP.fields().iter().flat_map(|field| field.len_rules()).collect();
    assert_eq!(
        rules,
        ["high - low + 1", "starts[starts.len() - 1]", "half(values[0])", "2", "values.len() % 2"]
    );
}

#[test]
fn borrows() {
    #[derive(Datatype)]
    struct Out<'a, T> {
        name: &'a str,
        values: &'a [T],
    }
    #[derive(Datatype)]
    struct In<'a> {
        name: String,
        values: &'a mut [u16],
    }
    #[derive(Datatype)]
    struct Nested(Out<'static, u16>);

    let bytes = dt_core::pack(&Nested(Out { name: "a", values: &[1, 2] })).unwrap();
    assert_eq!(bytes, hex("0000000000000001 61 0000000000000002 0001 0002"));
    let mut values = [0; 3];
    dt_core::unpack_into(&mut In { name: String::new(), values: &mut values[1..] }, &bytes).unwrap();
    assert_eq!(values, [0, 1, 2]);
    let outcome = dt_core::unpack_into(&mut In { name: String::new(), values: &mut values }, &bytes);
    assert_eq!(failure(outcome), "In<'_>.values: the count is 2 but the slice holds 3 (at byte 9)");
    let borrowing = &("a", &vec![1_u16, 2]);
    assert_eq!(dt_core::pack(borrowing).unwrap(), bytes);
    assert_eq!(dt_core::pack("a").unwrap(), bytes[..9]);
    assert_eq!(dt_core::pack(&values[1..]).unwrap(), bytes[9..]);
}

#[test]
fn skipped_fields_keep_their_values_in_place() {
    #[derive(Datatype, Clone, Copy, Debug, PartialEq)]
    struct Cell(u16, #[datatype(skip)] u8, u32, u8);
    let (mut cells, bytes) =
        (vec![Cell(0, 9, 0, 0); 70], dt_core::pack(&vec![Cell(1, 2, 3, 4); 70]).unwrap());
    dt_core::unpack_into(&mut cells[..], &bytes).unwrap();
    assert_eq!(cells, [Cell(1, 9, 3, 4); 70]);
    cells.truncate(40);
    dt_core::unpack_into(&mut cells, &bytes).unwrap();
    assert_eq!(cells, [Cell(1, 0, 3, 4); 70]);
}

#[test]
fn the_type_map_is_a_constant() {
    const SIZE: Option<u64> = Mixed::TYPE_MAP.packed_size();
    assert_eq!((SIZE, Mixed::TYPE_MAP.extent()), (Some(15), size_of::<Mixed>()));
    let b = &Mixed::TYPE_MAP.fields()[1];
    assert_eq!((b.name(), b.offset()), ("b", Some(std::mem::offset_of!(Mixed, b))));
    assert!(matches!(b.type_map().unwrap().kind(), Kind::Scalar(Scalar::F64)));

    let red = &Tile::TYPE_MAP.fields()[1];
    let Kind::Buffer { element, counted: false, .. } = red.type_map().unwrap().kind() else {
        panic!("{red:?}")
    };
    assert_eq!(
        (element.type_map().name(), red.len_rules()),
        ("f32".into(), vec!["region.length[0] * region.length[1]".into()])
    );
    assert_eq!((Tile::TYPE_MAP.packed_size(), Region::TYPE_MAP.packed_size()), (None, Some(16)));
}

#[test]
#[cfg(target_pointer_width = "64")]
fn the_table_shows_holes_and_sub_buffers() {
    #[derive(Datatype)]
    #[repr(C)]
    struct Row {
        head: (u8,),
        #[datatype(len = head.0, max_len = 9)]
        data: Vec<f32>,
        #[datatype(skip)]
        _seen: u16,
    }
    let table = "\
Row: extent 40, align 8, packed size 1+
  offset  bytes  packed  field      type
       0      1       1  head.0     u8
       1      7       0  (padding)
       8     24      0+  data       Vec<f32> -> sub-buffer of f32, len = head.0, max_len = 9
      32      2       0  _seen      (skipped)
      34      6       0  (padding)";
    assert_eq!(Row::TYPE_MAP.to_string(), table);
}

#[test]
fn regions_are_the_inline_part_and_each_sub_buffer() {
    let tiles = Box::new(vec![tile().0]);
    let regions = dt_core::regions(&tiles).unwrap();
    let found: Vec<_> =
        regions.iter().map(|region| (&region.path[14..], region.address, region.len)).collect();
    let expected = [
        ("", (&raw const tiles).addr(), size_of::<usize>()),
        ("", (&raw const *tiles).addr(), size_of::<Vec<Tile>>()),
        ("", tiles.as_ptr().addr(), size_of::<Tile>()),
        ("[0].red", tiles[0].red.as_ptr().addr(), 8),
        ("[0].samples", tiles[0].samples.as_ptr().addr(), 4),
    ];
    assert_eq!(found, expected);
}
