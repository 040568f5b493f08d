//! What a `len` reads, what its definition records, and how often it is computed.

use crate::common;
use crate::common::twins::{self, Cached, Capped, Cell, Double, Half, Product, Quadratic};
use crate::common::{failure, hex, is, kind};
use dt_core::{Catalogue, Datatype, Definition, ErrorKind, Unpack};
use std::ops::{Deref, Index};

/// It counts from 1, as Fortran does, and lists its dimensions without the last.
#[derive(Datatype, Debug, PartialEq)]
struct Dims([u8; 2]);

impl Deref for Dims {
    type Target = [u8; 2];

    fn deref(&self) -> &[u8; 2] {
        &self.0
    }
}

impl Index<usize> for Dims {
    type Output = u8;

    fn index(&self, nth: usize) -> &u8 {
        &self.0[nth - 1]
    }
}

impl Dims {
    fn iter(&self) -> impl Iterator<Item = &u8> {
        self.0[..1].iter()
    }
}

#[test]
fn indexing_and_iterating_mean_what_they_do_in_rust() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Grid {
        dims: Dims,
        #[datatype(len = dims[1])]
        first: Vec<u8>,
        #[datatype(len = dims[2])]
        second: Vec<u8>,
        #[datatype(len = dims.iter().sum())]
        listed: Vec<u8>,
    }
    is(Grid { dims: Dims([1, 2]), first: vec![7], second: vec![8, 8], listed: vec![9] }, "0102 07 0808 09");
}

#[derive(Datatype, Debug, PartialEq)]
struct Wrapped<T>(T, #[datatype(skip)] u8);

impl<T> Deref for Wrapped<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

#[derive(Datatype, Debug, PartialEq)]
struct Head {
    n: u8,
    #[datatype(skip)]
    local: u8,
}

#[test]
#[allow(clippy::vec_box, reason = "the length is read through both")]
fn a_safe_struct_may_read_through_deref_and_pointers() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Row {
        heads: Wrapped<Vec<Box<Head>>>,
        #[datatype(len = heads[0].n)]
        data: Vec<u8>,
    }
    let heads = Wrapped(vec![Box::new(Head { n: 1, local: 0 })], 0);
    is(Row { heads, data: vec![7] }, "0000000000000001 01 07");
    assert_eq!(failure(dt_core::unpack::<Row>(&[0; 8])), "Row.data: len indexes out of range (at byte 8)");
}

#[test]
fn a_skipped_field_behind_a_pointer_is_an_error() {
    #[derive(Datatype)]
    struct Row(Box<Wrapped<Head>>, #[datatype(len = self.0.local)] Vec<u8>);
    let message = "Row.1: len reads a skipped field, which a receiver would not have (at byte 1)";
    let row = Row(Box::new(Wrapped(Head { n: 0, local: 3 }, 0)), vec![7, 8, 9]);
    assert_eq!(failure(dt_core::pack(&row)), message);
    assert_eq!(failure(dt_core::unpack_into(&mut { row }, &[0, 7, 8, 9])), message);
}

#[test]
fn a_raw_struct_may_read_through_a_box() {
    #[derive(Datatype)]
    #[datatype(raw)]
    struct Row<T>(Box<(Head, [u8; 2])>, #[datatype(len = self.0.0.n * self.0.1[1])] Vec<T>);
    let mut row = Row(Box::new((Head { n: 1, local: 0 }, [0, 2])), vec![7_u8, 8]);
    assert_eq!(dt_core::pack(&row).unwrap(), [1, 0, 2, 7, 8]);
    assert_eq!(kind(dt_core::unpack_into(&mut row, &[1, 0, 1, 7])), ErrorKind::Length);
    assert_eq!(row.0.1, [0, 2]);
}

/// Nothing that is written for `value` opens as a `B`.
fn differs<A: Unpack, B: Unpack>(value: A) {
    let mut frame = Vec::new();
    dt_core::write_frame(&value, &mut frame).unwrap();
    assert_eq!(kind(dt_core::read_frame::<B>(&frame[..])), ErrorKind::Mismatch);
    let shape = dt_core::shape(&value).unwrap();
    assert_eq!(kind(dt_core::assembler(&mut *dt_core::blank::<B>()).with_shape(&shape)), ErrorKind::Mismatch);
    let checkpoint = dt_core::unpacker::<A>().checkpoint().unwrap();
    assert_eq!(kind(dt_core::unpacker::<B>().restore(&checkpoint)), ErrorKind::Mismatch);
    let sent = dt_core::pack(&Catalogue::new().with_name::<A>("twin")).unwrap();
    assert!(Catalogue::new().with_name::<B>("twin").compare(&dt_core::unpack(&sent).unwrap()).is_err());
    assert_ne!(Definition::of::<A>().fingerprint(), Definition::of::<B>().fingerprint());
}

#[test]
fn types_with_different_bytes_have_different_definitions() {
    differs::<_, Capped<3>>(twins::capped());
    differs::<_, Cell<Quadratic>>(twins::cell());
    differs::<_, Half>(twins::whole());
    differs::<_, Double>(twins::product());
    differs::<_, Product>(twins::double());
    differs::<_, twins::NegativeResult>(twins::negative());
}

fn rules<T: Datatype>() -> Vec<String> {
    T::TYPE_MAP.fields().iter().flat_map(|field| field.len_rules()).collect()
}

#[test]
fn constants_are_recorded_by_value() {
    struct Element {
        nodes: [u8; 2],
    }
    enum Mode {
        Fast,
    }
    const ELEMENTS: [Element; 2] = [Element { nodes: [1, 2] }, Element { nodes: [3, 4] }];
    static WIDTHS: &[u8] = &[5, 6];
    const TWO: usize = 2;
    const MODE: Mode = Mode::Fast;
    type U8 = u8;
    fn scaled<T, const N: usize>(n: u8, _: Mode, _: Option<f64>) -> u8 {
        n + size_of::<[T; N]>() as u8
    }
    #[derive(Datatype)]
    struct Rules<const N: usize> {
        n: u8,
        #[datatype(len = [ELEMENTS[n].nodes[n], WIDTHS[n], WIDTHS.len(), TWO.min(n as usize)])]
        tables: Vec<Vec<Vec<Vec<u8>>>>,
        #[datatype(len = [scaled::<U8, TWO>(n, MODE, None), scaled::<[u8; N], { TWO + 1 }>(n, Mode::Fast, None)])]
        calls: Vec<Vec<u8>>,
        #[datatype(len = [n.min(u8::MAX - 1), n.min(0x10), n.min(3)])]
        arguments: Vec<Vec<Vec<u8>>>,
    }
    let expected = [
        "[[1, 2], [3, 4]][n].nodes[n]",
        "[5, 6][n]",
        "[5, 6].len()",
        "2.min(n)",
        "scaled::<U8,2>(n, MODE, None)",
        "scaled::<[u8;7],3>(n, Mode::Fast, None)",
        "n.min(254)",
        "n.min(0x10)",
        "n.min(3)",
    ];
    assert_eq!(rules::<Rules<7>>(), expected);
}

#[test]
fn a_rule_keeps_only_the_brackets_that_matter() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Rules {
        dims: [u8; 3],
        #[datatype(len = (dims)[0] - (dims[1] - dims[2]))]
        right: Vec<u8>,
        #[datatype(len = (dims[0] - dims[1]) - (dims[2]))]
        left: Vec<u8>,
    }
    is(Rules { dims: [4, 2, 1], right: vec![7; 3], left: vec![8] }, "040201 070707 08");
    assert_eq!(rules::<Rules>(), ["dims[0] - (dims[1] - dims[2])", "dims[0] - dims[1] - dims[2]"]);
}

#[test]
fn a_negative_receiver_keeps_its_brackets() {
    const LOW: i8 = -3;
    #[derive(Datatype)]
    struct Rules {
        n: i8,
        #[datatype(len = [(-n).pow(2).div_ceil(2), -n.pow(2), (-n as i16).max(1)])]
        negated: Vec<Vec<Vec<u8>>>,
        #[datatype(len = [LOW.pow(2), LOW.max(n), n.max(LOW)])]
        constant: Vec<Vec<Vec<u8>>>,
    }
    let expected =
        ["(-n).pow(2).div_ceil(2)", "-n.pow(2)", "(-n).max(1)", "(-3).pow(2)", "(-3).max(n)", "n.max(-3)"];
    assert_eq!(rules::<Rules>(), expected);
}

#[test]
#[deny(unused_imports)]
fn a_constant_is_recorded_by_value_however_it_is_spelled() {
    struct Limits {
        most: u8,
    }
    const LIMITS: Limits = Limits { most: 5 };
    const TWO: u8 = 2;
    struct Shapes;
    impl Shapes {
        fn nodes<T, const N: usize>(n: u8, _: Option<T>) -> u8 {
            n + N as u8
        }
    }
    #[allow(clippy::upper_case_acronyms, reason = "it must look like a constant")]
    type FEM = Shapes;
    macro_rules! with_function {
        ($function:expr) => {
            #[derive(Datatype)]
            struct Rules<const A: usize, const B: usize> {
                n: u8,
                #[datatype(len = [LIMITS.most, n.min((TWO) + 1), $function(n)])]
                parts: Vec<Vec<Vec<u8>>>,
                #[datatype(len = FEM::nodes::<FEM, B>(n, Option::<FEM>::None))]
                paths: Vec<u8>,
            }
        };
    }
    with_function!(usize::from);
    let expected = ["5", "n.min(3)", "usize::from(n)", "FEM::nodes::<FEM,7>(n, Option::<FEM>::None)"];
    assert_eq!(rules::<Rules<6, 7>>(), expected);
}

#[test]
fn a_part_of_a_types_path_is_not_taken_for_a_constant_of_that_name() {
    mod scalars {
        pub type R = f32;
    }
    type V<T> = [T; 3];
    const R: usize = 8;
    const V: usize = 9;
    const fn bytes<T, const N: usize>(n: u8) -> usize {
        n as usize * size_of::<T>() + N
    }
    #[derive(Datatype)]
    struct Rules {
        n: u8,
        #[datatype(len = [bytes::<scalars::R, R>(n), bytes::<V<u8>, { V }>(n)])]
        rows: Vec<Vec<u8>>,
    }
    assert_eq!(rules::<Rules>(), ["bytes::<scalars::R,8>(n)", "bytes::<V<u8>,9>(n)"]);
}

#[test]
fn types_and_functions_are_recorded_by_name() {
    struct D3;
    impl D3 {
        fn same<T>(n: T) -> T {
            n
        }
    }
    fn apply<T>(n: u8, function: fn(u8) -> u8) -> usize {
        usize::from(function(n)) * size_of::<T>()
    }
    macro_rules! with_function {
        ($function:expr) => {
            #[derive(Datatype, Debug, PartialEq)]
            struct Rules<T> {
                n: u8,
                #[datatype(len = apply::<T>(n, D3::same))]
                plain: Vec<T>,
                #[datatype(len = [apply::<T>(n, $function), apply::<T>(n, (D3::same))])]
                grouped: Vec<Vec<T>>,
            }
        };
    }
    with_function!(D3::same);
    is(Rules { n: 1, plain: vec![7_u8], grouped: vec![vec![8]] }, "01 07 08");
    assert_eq!(rules::<Rules<u8>>()[..2], ["apply::<T>(n, D3::same)"; 2]);
}

#[test]
fn a_sum_of_copies_does_not_overflow_either() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Sums {
        widths: [u8; 2],
        #[datatype(len = widths.iter().copied().sum::<u8>() - 299)]
        copied: Vec<u8>,
        #[datatype(len = widths.iter().cloned().sum::<u8>() - 298)]
        cloned: Vec<u8>,
        #[datatype(len = widths.iter().skip(1).sum::<u8>() - 99)]
        some: Vec<u8>,
    }
    is(Sums { widths: [200, 100], copied: vec![7], cloned: vec![8; 2], some: vec![9] }, "c864 07 0808 09");
}

#[test]
fn a_number_is_in_brackets_only_where_it_could_be_a_field() {
    #[derive(Datatype)]
    struct Tuple([u8; 2], u8, #[datatype(len = self.0[0] * self.0[1] + self.1 + 2)] Vec<u8>);
    let rule = b"0[0] * 0[(1)] + self.1 + 2";
    let definition = dt_core::pack(&Definition::of::<Tuple>()).unwrap();
    assert!(definition.windows(rule.len()).any(|bytes| bytes == rule));
}

#[test]
fn an_enum_that_sends_no_field_has_the_shape_of_one_that_has_none() {
    #[derive(Datatype, Debug, PartialEq)]
    enum Bare {
        X,
        Y,
    }
    let shape = dt_core::shape(&vec![Bare::Y, Bare::X, Bare::X]).unwrap();
    assert_eq!(shape, dt_core::shape(&vec![Cached::Y, Cached::X(1), Cached::X(2)]).unwrap());
    let mut target = vec![Cached::X(1), Cached::X(2), Cached::Y];
    let mut assembler = dt_core::assembler(&mut target).with_shape(&shape).unwrap();
    for (at, byte) in hex("0000000000000003 00000001 00000000 00000000").into_iter().enumerate().rev() {
        assembler.put(at as u64, &[byte]).unwrap();
    }
    assembler.finish().unwrap();
    assert_eq!(target, [Cached::Y, Cached::X(0), Cached::X(0)]);
}

thread_local!(static READ: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });

/// A sum that counts how much it has read.
fn total(widths: &[u8]) -> usize {
    READ.set(READ.get() + widths.len());
    widths.iter().map(|&width| usize::from(width)).sum()
}

#[derive(Datatype, Clone, Debug, Default, PartialEq)]
struct Ragged {
    widths: Vec<u8>,
    #[datatype(len = total(&widths))]
    values: Vec<u16>,
    #[datatype(len = [2, total(&widths)])]
    planes: Vec<Vec<u8>>,
}

#[test]
fn a_slow_len_is_computed_a_few_times_whatever_the_calls() {
    let one = Ragged { widths: vec![1; 2000], values: (0..2000).collect(), planes: vec![vec![3; 2000]; 2] };
    let value = vec![one; 50];
    let bytes = dt_core::pack(&value).unwrap();
    // Each pass over the value reads 200,000 widths.
    let passes = |work: &mut dyn FnMut()| {
        READ.set(0);
        work();
        READ.get().div_ceil(200_000)
    };
    let mut pieces: Vec<_> =
        bytes.chunks(301).enumerate().map(|(nth, piece)| (301 * nth as u64, piece)).collect();

    let mut unpacker = dt_core::unpacker::<Vec<Ragged>>();
    assert_eq!(passes(&mut || pieces.iter().for_each(|piece| _ = unpacker.unpack(piece.1).unwrap())), 1);
    assert!(unpacker.finish().unwrap() == value);
    assert_eq!(passes(&mut || assert!(common::pack_in_pieces(dt_core::packer(&value), 301) == bytes)), 1);

    fastrand::Rng::with_seed(1).shuffle(&mut pieces);
    let mut packer = dt_core::packer(&value);
    let mut seek = || {
        for &(offset, piece) in &pieces {
            let mut window = vec![0; piece.len()];
            packer.seek(offset).and_then(|()| packer.pack(&mut window)).unwrap();
            assert_eq!(window, piece);
        }
    };
    assert_eq!(passes(&mut seek), 2);

    let (shape, mut target) = (dt_core::shape(&value).unwrap(), Vec::<Ragged>::new());
    let mut assemble = || {
        let mut assembler = dt_core::assembler(&mut target).with_shape(&shape).unwrap();
        for &(offset, piece) in &pieces {
            assert_eq!(kind(assembler.finish()), ErrorKind::Truncated);
            assembler.put(offset, piece).unwrap();
        }
        assembler.finish().unwrap();
    };
    assert_eq!(passes(&mut assemble), 1);
    assert!(target == value);
}

#[test]
fn a_late_len_is_checked_behind_a_box_and_in_a_collection() {
    use std::collections::LinkedList;

    #[derive(Datatype, Debug, PartialEq)]
    struct Boxed(#[datatype(len = self.1)] Box<[Vec<u8>; 1]>, u8);

    #[derive(Datatype, Debug, PartialEq)]
    struct Table(#[datatype(len = [self.1, self.2])] LinkedList<Vec<u8>>, u8, u8);

    is(Boxed(Box::new([vec![7]]), 1), "0000000000000001 07 01");
    assert_eq!(kind(dt_core::unpack::<Boxed>(&hex("0000000000000001 07 02"))), ErrorKind::Length);
    let entry = "0000000000000001 0000000000000001 07";
    is(Table(LinkedList::from([vec![7]]), 1, 1), &format!("{entry} 01 01"));
    for lengths in ["02 01", "01 02"] {
        assert_eq!(kind(dt_core::unpack::<Table>(&hex(&format!("{entry} {lengths}")))), ErrorKind::Length);
    }
}
