//! C structs in their usual shapes, with memory of the user's.
#![allow(unsafe_code)]
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "every pointer here is to a local buffer of its length, or is refused"
)]

use crate::c_samples::{BYTES, Few, MALLOC, Names, Node, Point, Samples, Shapes, safe};
use crate::common::{failure, hex, is, kind, pack_in_pieces};
use dt_core::{Config, Datatype, Definition, ErrorKind, Source, Target, raw, raw_mut};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ffi::{CStr, c_char, c_int};
use std::ptr::{null, null_mut};

/// Checks the bytes of a source: at once, in every size of window, and after a seek to every byte.
#[track_caller]
fn packs_to(source: impl Source + Copy, bytes: &[u8]) {
    assert_eq!(dt_core::pack(source).unwrap(), bytes);
    assert_eq!(dt_core::packed_size(source).unwrap(), bytes.len() as u64);
    for cut in 1..=bytes.len() {
        assert_eq!(pack_in_pieces(dt_core::packer(source), cut), bytes);
        let (mut packer, mut rest) = (dt_core::packer(source), vec![0; bytes.len() - cut]);
        packer.seek(cut as u64).unwrap();
        packer.pack(&mut rest).unwrap();
        assert_eq!(rest, bytes[cut..]);
    }
}

/// Unpacks up to `cut`, and goes on from a checkpoint of that.
fn resume(target: impl Target, bytes: &[u8], cut: usize) -> dt_core::Result<()> {
    let mut unpacker = dt_core::unpacker_into(target);
    unpacker.unpack(&bytes[..cut])?;
    let checkpoint = unpacker.checkpoint()?;
    unpacker.restore(&checkpoint)?;
    unpacker.unpack(&bytes[cut..])?;
    unpacker.finish()
}

fn backwards<T: Target>(mut assembler: dt_core::Assembler<T>, bytes: &[u8]) -> dt_core::Result<()> {
    bytes.iter().enumerate().rev().try_for_each(|(at, &byte)| assembler.put(at as u64, &[byte]))?;
    assembler.finish()
}

/// Checks a safe value against literal bytes, with every verb and at every cut.
#[track_caller]
fn travels<T: dt_core::Unpack + Clone + std::fmt::Debug + PartialEq>(value: T, text: &str) {
    let bytes = hex(text);
    is(value.clone(), text);
    packs_to(&value, &bytes);
    for cut in 0..=bytes.len() {
        let mut copy = dt_core::blank::<T>();
        resume(&mut *copy, &bytes, cut).unwrap();
        assert_eq!(*copy, value);
    }
    let mut copy = dt_core::blank::<T>();
    backwards(dt_core::assembler(&mut *copy).with_shape(&dt_core::shape(&value).unwrap()).unwrap(), &bytes)
        .unwrap();
    assert_eq!(*copy, value);
    backwards(dt_core::assembler(&mut *copy), &bytes).unwrap();
    assert_eq!(*copy, value);
}

/// The error for these bytes, which must be the same in pieces.
#[track_caller]
fn refusal<T: dt_core::Unpack>(text: &str) -> String {
    let (bytes, mut unpacker) = (hex(text), dt_core::unpacker::<T>());
    let error = failure(dt_core::unpack::<T>(&bytes));
    assert_eq!(failure(bytes.chunks(1).try_for_each(|byte| unpacker.unpack(byte).map(drop))), error);
    error
}

fn unit(text: &[u8]) -> [c_char; 8] {
    std::array::from_fn(|index| text.get(index).map_or(0, |&byte| byte as c_char))
}

fn node(key: c_int, kids: [*mut Node; 2]) -> Node {
    Node { key, kids, parent: null_mut() }
}

#[test]
fn each_shape_has_the_bytes_the_definition_and_the_shape_of_its_twin() {
    let (mut values, weights) = ([1.5, -2.0], [0.25, 4.0]);
    let mut argv = [c"a", c"-b"].map(|text| text.as_ptr().cast_mut());
    let (mut four, mut eight) = (node(4, [null_mut(); 2]), node(8, [null_mut(); 2]));
    let mut three = node(3, [null_mut(), &raw mut four]);
    let mut five = node(5, [&raw mut three, &raw mut eight]);
    let shapes = Shapes {
        samples: Samples { values: values.as_mut_ptr(), n: 2, weights: weights.as_ptr(), errors: null_mut() },
        names: Names {
            name: c"héllo".as_ptr().cast_mut(),
            unit: unit(b"kg\0xx"),
            note: c"".as_ptr(),
            argc: 2,
            argv: argv.as_mut_ptr(),
        },
        few: Few { n: 3, d: [1.0, 2.0, 3.0, 9.0], points: [Point { x: -1, y: 0.5 }; 3], m: 1 },
        tree: &raw mut five,
    };
    packs_to(unsafe { raw(&shapes) }, &hex(&BYTES.concat()));
    is(safe::shapes(), &BYTES.concat());
    assert_eq!(Definition::of::<Shapes>().fingerprint(), Definition::of::<safe::Shapes>().fingerprint());
    assert_eq!(dt_core::shape(unsafe { raw(&shapes) }).unwrap(), dt_core::shape(&safe::shapes()).unwrap());
}

#[test]
fn each_shape_is_filled_in_place_at_every_cut() {
    let (bytes, shape) = (hex(&BYTES.concat()), dt_core::shape(&safe::shapes()).unwrap());
    let mut other = safe::shapes();
    other.samples.values.fill(0.0);
    other.samples.weights = Some(vec![0.0; 2]);
    other.names.name = c"a longer name".into();
    other.names.unit = b"1234567".into();
    other.few = safe::Few { n: 1, d: vec![7.0], points: vec![Point::default(); 3], m: 3 };
    other.tree.key = 0;
    for cut in 0..=bytes.len() + 1 {
        let mut shapes =
            dt_core::unpack_allocated::<Shapes>(&dt_core::pack(&other).unwrap(), MALLOC).unwrap();
        let pointers = (shapes.samples.values, shapes.names.name, shapes.tree);
        let target = unsafe { raw_mut(&mut *shapes) };
        if cut <= bytes.len() {
            resume(target, &bytes, cut).unwrap();
        } else {
            backwards(dt_core::assembler(target).with_shape(&shape).unwrap(), &bytes).unwrap();
        }
        assert_eq!(dt_core::pack(unsafe { raw(&*shapes) }).unwrap(), bytes);
        assert_eq!((shapes.samples.values, shapes.names.name, shapes.tree), pointers);
        assert_eq!(
            (unsafe { CStr::from_ptr(shapes.names.name) }, shapes.names.unit),
            (c"héllo", unit(b"kg"))
        );
    }
}

#[test]
fn in_place_a_message_never_chooses_a_capacity() {
    let attempt = |change: fn(&mut safe::Shapes)| {
        let mut shapes = dt_core::unpack_allocated::<Shapes>(&hex(&BYTES.concat()), MALLOC).unwrap();
        let mut other = safe::shapes();
        change(&mut other);
        let error =
            failure(dt_core::unpack_into(unsafe { raw_mut(&mut *shapes) }, &dt_core::pack(&other).unwrap()));
        assert_eq!((shapes.samples.n, shapes.samples.errors, shapes.names.argc), (2, null_mut(), 2));
        error
    };
    assert_eq!(
        attempt(|shapes| shapes.samples.values.push(0.0)),
        "Shapes.samples.values: the count is 3 but the buffer holds 2 (at byte 0)"
    );
    assert_eq!(
        attempt(|shapes| (shapes.samples.n, shapes.samples.weights) = (9, None)),
        "Shapes.samples.n: n is 9 on the wire but 2 in the receiver (at byte 16)"
    );
    assert_eq!(
        attempt(|shapes| shapes.samples.weights = None),
        "Shapes.samples.weights: the pointer is null on the wire but not in the receiver (at byte 20)"
    );
    assert_eq!(
        attempt(|shapes| shapes.samples.errors = Some(vec![0.0; 2])),
        "Shapes.samples.errors: the pointer is null in the receiver but not on the wire (at byte 37)"
    );
    assert_eq!(
        attempt(|shapes| shapes.names.name = c"héllo!".into()),
        "Shapes.names.name: the string and its NUL are 8 bytes, but the receiver has 7 (at byte 38)"
    );
    assert!(
        attempt(|shapes| shapes.tree.kids[1] = None)
            .starts_with("Shapes.tree.kids[1]: the pointer is null on the wire")
    );
}

#[derive(Datatype, Clone, Debug, PartialEq)]
struct Late {
    columns: u8,
    #[datatype(len = [rows, columns])]
    cells: Vec<Vec<u8>>,
    #[datatype(len = [columns, rows], max_len = 2)]
    turned: Option<VecDeque<Box<[u8]>>>,
    #[datatype(len = rows)]
    text: Box<str>,
    #[datatype(len = tail.len() + rows)]
    map: BTreeMap<u8, bool>,
    rows: i8,
    tail: String,
}

#[test]
fn a_len_may_name_later_fields() {
    let late = Late {
        columns: 2,
        cells: vec![vec![1, 2]],
        turned: Some([[3].into(), [4].into()].into()),
        text: "a".into(),
        map: [(5, true)].into(),
        rows: 1,
        tail: String::new(),
    };
    let bytes = |turned: &str, text: &str, rest: &str| {
        format!(
            "02 0000000000000001 0102 01 0000000000000001 03 {turned} {text} 0000000000000001 0501 {rest}"
        )
    };
    let (turned, text) = ("0000000000000001 04", "0000000000000001 61");
    travels(late.clone(), &bytes(turned, text, "01 0000000000000000"));
    assert_eq!(
        failure(dt_core::pack(&Late { rows: 2, ..late.clone() })),
        "Late.cells: len is 2 but the Vec holds 1 (at byte 1)"
    );
    for (wrong, error) in [
        (bytes(turned, text, "02 0000000000000000"), "Late.cells: len is 2 but the Vec holds 1 (at byte 50)"),
        (
            bytes(turned, text, "ff 0000000000000000"),
            "Late.cells: len, or a factor of it, is negative (at byte 50)",
        ),
        (
            bytes("0000000000000000", text, "01 0000000000000000"),
            "Late.turned: len is 1 but the slice holds 0 (at byte 49)",
        ),
        (
            bytes(turned, "0000000000000000", "01 0000000000000000"),
            "Late.text: len is 1 but the slice holds 0 (at byte 49)",
        ),
        (
            bytes(turned, text, "01 0000000000000001 21"),
            "Late.map: len is 2 but the collection holds 1 (at byte 59)",
        ),
    ] {
        assert_eq!(refusal::<Late>(&wrong), error);
    }
    let wrong = hex(&bytes(turned, text, "02 0000000000000000"));
    assert_eq!(kind(backwards(dt_core::assembler(&mut late.clone()), &wrong)), ErrorKind::Length);

    #[derive(Datatype, Clone, Debug, PartialEq)]
    enum Variant {
        Empty,
        Row(#[datatype(len = self.1)] Vec<u8>, u8),
    }
    travels(Variant::Row(vec![7], 1), "00000001 0000000000000001 07 01");
    assert_eq!(
        refusal::<Variant>("00000001 0000000000000001 07 02"),
        "Variant::Row.0: len is 2 but the Vec holds 1 (at byte 14)"
    );
}

#[test]
fn an_assembler_checks_the_late_len_of_a_staged_value() {
    #[derive(Datatype, Debug)]
    struct Set(#[datatype(len = self.1)] BTreeSet<u8>, u8);
    let (shape, mut set) = (dt_core::shape(&Set([1, 2].into(), 2)).unwrap(), Set([].into(), 0));
    let assembler = dt_core::assembler(&mut set).with_shape(&shape).unwrap();
    assert_eq!(kind(backwards(assembler, &hex("0000000000000002 0102 09"))), ErrorKind::Length);
}

#[test]
fn the_len_of_an_array_may_have_a_call() {
    #[derive(Datatype, Clone, Debug, PartialEq)]
    struct Called(Vec<u8>, #[datatype(len = self.0.len())] [u8; 4], u8, [u8; 3]);
    travels(Called(vec![5, 6], [1, 2, 0, 0], 9, [7; 3]), "0000000000000002 0506 0102 09 070707");

    #[derive(Datatype)]
    struct Inner(#[datatype(len = super)] [u8; 4]);
    #[derive(Datatype)]
    struct Outer(Vec<u8>, #[datatype(len = self.0.len())] Inner, u8);
    let outcome = resume(&mut *dt_core::blank::<Outer>(), &hex("0000000000000002 0506 0102 09"), 11);
    assert!(failure(outcome).contains("cannot take a `len = super` that has a call"));
}

#[test]
fn a_transport_never_writes_the_length_of_a_pointer() {
    #[derive(Datatype)]
    struct Dims {
        all: Box<[u8; 1]>,
        more: Vec<u8>,
    }
    #[derive(Datatype)]
    #[datatype(raw)]
    struct Row(Dims, #[datatype(len = self.0.all[0])] *mut u8);
    let mut row = Row(Dims { all: [0].into(), more: vec![0; 4] }, null_mut());
    let more = row.0.more.as_ptr().addr();
    let mut incoming = dt_core::transport::Incoming::new(unsafe { raw_mut(&mut row) });
    let mut lent = 0;
    let count = |layout: &dt_core::Layout| {
        let (_, root) = dt_core::transport::LayoutNode::root(layout).unwrap();
        lent = usize::from(
            matches!(root.arrangement(), dt_core::transport::Arrangement::List(parts) if parts.iter().any(|part| part.0 as usize == more)),
        );
        Ok(())
    };
    incoming.overwrite(&Config::new(), count).unwrap();
    assert_eq!(lent, 0, "no memory of a field that gives a length is lent");
}

#[test]
fn an_array_is_filled_as_far_as_its_len_says() {
    let points = [Point { x: -1, y: 0.5 }, Point::default(), Point::default()];
    let few = Few { n: 3, d: [1.0, 2.0, 3.0, 0.0], points, m: 1 };
    travels(few, BYTES[2]);
    travels(
        vec![Few::default(), few],
        &format!("0000000000000002 00000000 0000000000000000 00 {}", BYTES[2]),
    );

    assert_eq!(
        failure(dt_core::pack(&Few { n: 5, ..few })),
        "Few.d: len is 5 but the array holds 4 (at byte 4)"
    );
    assert_eq!(
        failure(dt_core::pack(&Few { m: 4, ..few })),
        "Few.points: len is 4 but the array holds 3 (at byte 16)"
    );
    assert_eq!(kind(dt_core::pack(&Few { n: -1, ..few })), ErrorKind::Length);
    assert_eq!(refusal::<Few>("00000005 00000000"), "Few.d: len is 5 but the array holds 4 (at byte 4)");
    assert_eq!(
        refusal::<Few>("00000000 0000000000000004"),
        "Few.points: the count is 4 but the array holds 3 (at byte 4)"
    );
    assert_eq!(
        refusal::<Few>("00000000 0000000000000000 01"),
        "Few.m: m is 1 on the wire but 0 in the count before it (at byte 12)"
    );

    // An assembler that is refused takes the message again.
    let (mut copy, mut bytes) = (few, hex(BYTES[2]));
    let mut assembler = dt_core::assembler(&mut copy);
    bytes[3] = 9;
    assert_eq!(kind(assembler.put(0, &bytes)), ErrorKind::Length);
    assert_eq!(assembler.missing().collect::<Vec<_>>(), vec![0..31; 1]);
    backwards(assembler, &hex(BYTES[2])).unwrap();
    assert_eq!(copy, few);
}

#[test]
fn an_array_takes_a_len_only_if_its_elements_cannot() {
    #[derive(Datatype, Clone, Debug, PartialEq)]
    struct Plane(#[datatype(len = super)] Vec<u8>);
    type Pair = [u8; 2];
    #[derive(Datatype, Clone, Debug, PartialEq)]
    struct Arrays<T, const N: usize> {
        n: u8,
        #[datatype(len = n)]
        handed: [Plane; 2],
        #[datatype(len = n)]
        texts: [String; 2],
        #[datatype(len = n, partial)]
        names: [String; 2],
        #[datatype(len = n)]
        pairs: [Pair; N],
        #[datatype(len = [n, n], wire = u8)]
        square: [[u64; 2]; 2],
        #[datatype(len = [n, 2], max_len = 1)]
        rows: [Vec<u8>; 2],
        #[datatype(len = n, partial)]
        any: [T; 2],
        #[datatype(len = n, partial)]
        alias: Pair,
    }
    let arrays = Arrays {
        n: 1,
        handed: [Plane(vec![1]), Plane(vec![2])],
        texts: ["a".into(), "b".into()],
        names: ["cd".into(), String::new()],
        pairs: [[3, 4], [0, 0]],
        square: [[5, 0], [0, 0]],
        rows: [vec![6, 7], vec![]],
        any: [true, false],
        alias: [8, 0],
    };
    travels(arrays, "01 0102 6162 0000000000000002 6364 0304 05 0607 01 08");
}

#[test]
fn arrays_and_pointers_share_a_later_len() {
    #[derive(Datatype, Clone, Copy, Debug, PartialEq)]
    #[repr(C, packed)]
    struct Curve {
        #[datatype(len = size[1])]
        x: [u16; 3],
        #[datatype(len = size[0x1_usize])]
        y: [u8; 2],
        size: [u8; 2],
    }
    travels(
        Curve { x: [1, 0, 0], y: [2, 0], size: [9, 1] },
        "0000000000000001 0001 0000000000000001 02 0901",
    );
    assert_eq!(
        refusal::<Curve>("0000000000000001 0001 0000000000000000 0901"),
        "Curve.y: the count is 0 but the array holds 1 (at byte 10)"
    );

    #[derive(Datatype)]
    #[datatype(raw)]
    struct Both {
        #[datatype(len = n)]
        d: [u8; 4],
        #[datatype(len = n)]
        p: *mut u8,
        n: u8,
        k: u8,
        #[datatype(len = k)]
        free: [Point; 2],
    }
    let (mut room, two) = ([0], hex("0000000000000002 0102 0000000000000002 0304 02 00"));
    let mut both = Both { d: [0; 4], p: room.as_mut_ptr(), n: 1, k: 2, free: Default::default() };
    assert_eq!(
        failure(dt_core::unpack_into(unsafe { raw_mut(&mut both) }, &two)),
        "Both.d: the count is 2 but the array holds 1 (at byte 0)"
    );
    dt_core::unpack_into(
        unsafe { raw_mut(&mut both) },
        &hex("0000000000000001 01 0000000000000001 03 01 00"),
    )
    .unwrap();
    assert_eq!((both.d[0], room, both.k), (1, [3], 0));
    assert_eq!(dt_core::pack(&dt_core::unpack_allocated::<Both>(&two, MALLOC).unwrap()).unwrap(), two);
}

#[test]
fn a_c_string_has_one_nul_at_its_end() {
    #[derive(Datatype, Clone, Debug, PartialEq)]
    struct Label(#[datatype(c_string)] [c_char; 3], #[datatype(c_string, max_len = 1)] [[u8; 4]; 1]);
    let label = Label([0x61, 0x62, 0], [*b"c\0\0\0"]);
    travels(label.clone(), "0000000000000002 6162 0000000000000001 63");
    assert_eq!(
        failure(dt_core::pack(&Label([0x61; 3], label.1))),
        "Label.0: the array of 3 has no NUL (at byte 0)"
    );
    assert_eq!(kind(dt_core::pack(&Label(label.0, [*b"cd\0\0"]))), ErrorKind::Limit);
    assert_eq!(
        refusal::<Label>("0000000000000003 616263"),
        "Label.0: the string and its NUL are 4 bytes, but the receiver has 3 (at byte 0)"
    );
    assert_eq!(
        refusal::<Label>("0000000000000002 6100"),
        "Label.0: a C string cannot hold a NUL (at byte 9)"
    );

    #[derive(Datatype)]
    #[datatype(raw)]
    struct Table(#[datatype(len = 1, c_string, nullable)] *const [c_char; 3]);
    let table = Table(&raw const label.0);
    packs_to(unsafe { raw(&table) }, &hex("01 0000000000000002 6162"));

    let names = Names { name: null_mut(), unit: [0; 8], note: null(), argc: 0, argv: null_mut() };
    assert_eq!(
        failure(dt_core::pack(unsafe { raw(&names) })),
        "Names.name: the pointer is null; if it may be, add `nullable` (at byte 0)"
    );
}

#[test]
fn a_null_pointer_is_none_whatever_its_len_says() {
    #[derive(Datatype)]
    #[datatype(raw)]
    struct Rows {
        n: i8,
        #[datatype(len = [n, n], nullable)]
        cells: *mut *mut u8,
    }
    packs_to(unsafe { raw(&Rows { n: -1, cells: null_mut() }) }, &hex("ff 00"));
    let mut row = [1, 2];
    let mut rows = [null_mut(), row.as_mut_ptr()];
    let rows = Rows { n: 2, cells: rows.as_mut_ptr() };
    packs_to(unsafe { raw(&rows) }, &hex("02 01 00 01 0102"));
    // An empty buffer that is there stays there.
    assert!(!dt_core::unpack_allocated::<Rows>(&hex("00 01"), MALLOC).unwrap().cells.is_null());
    assert_eq!(
        failure(dt_core::unpack_allocated::<Rows>(&hex("00 02"), MALLOC)),
        "Rows.cells: 2 is not a tag of a nullable pointer (at byte 1)"
    );
}

#[test]
fn a_vec_may_hold_pointers_to_single_values() {
    #[derive(Datatype)]
    #[datatype(raw)]
    struct Links(#[datatype(one, nullable)] Vec<*const u8>);
    let links = Links(vec![&7, null()]);
    packs_to(unsafe { raw(&links) }, &hex("0000000000000002 0107 00"));
}

#[test]
fn a_pointer_pins_only_its_own_length() {
    #[derive(Datatype)]
    struct Counts {
        inline: u8,
        outside: u8,
    }
    #[derive(Datatype)]
    #[datatype(raw)]
    struct Both {
        #[datatype(len = counts.inline)]
        inline: [u8; 2],
        counts: Counts,
        #[datatype(len = counts.outside)]
        outside: *mut u8,
    }
    let mut byte = 0;
    let mut both = Both { inline: [0; 2], counts: Counts { inline: 0, outside: 1 }, outside: &raw mut byte };
    dt_core::unpack_into(unsafe { raw_mut(&mut both) }, &hex("0000000000000002 0708 0201 09")).unwrap();
    assert_eq!((both.inline, both.counts.inline, byte), ([7, 8], 2, 9));
}

#[test]
fn an_array_of_deques_hands_a_late_len_down() {
    #[derive(Datatype, Clone, Debug, PartialEq)]
    struct Queues(#[datatype(len = self.1)] [VecDeque<u8>; 2], u8);
    travels(Queues([[7].into(), [8].into()], 1), "0000000000000001 07 0000000000000001 08 01");
}

#[test]
fn a_cycle_is_an_error() {
    let ring = Box::into_raw(Box::new(node(1, [null_mut(); 2])));
    unsafe { (*ring).kids = [ring, ring] };
    let source = unsafe { raw(&*ring) };
    assert_eq!(kind(dt_core::pack(source)), ErrorKind::Limit);
    assert_eq!(kind(dt_core::write(source, std::io::sink())), ErrorKind::Limit);
    assert_eq!(kind(Config::new().max_depth(3).shape(source)), ErrorKind::Limit);
    drop(unsafe { Box::from_raw(ring) });

    #[derive(Datatype)]
    #[datatype(raw)]
    struct Endless(#[datatype(one)] *mut Endless);
    let endless = Config::new().max_depth(100).unpack_allocated::<Endless>(&[], MALLOC);
    assert_eq!(kind(endless), ErrorKind::Limit);
    assert_eq!(kind(dt_core::pack(unsafe { raw(&Endless(null_mut())) })), ErrorKind::Pointer);
}

/// As bindgen writes them.
mod ffi {
    use std::os::raw::{c_char, c_int};

    pub type Text = *const c_char;

    #[repr(C)]
    pub struct Cell {
        pub id: c_int,
    }

    #[repr(C)]
    pub struct Plane {
        pub data: *mut u8,
    }

    #[repr(C)]
    pub struct List {
        pub cells: *mut Cell,
        pub few: [Cell; 2usize],
        pub n: c_int,
        pub more: [Cell; 2usize],
        pub plane: Plane,
        pub name: Text,
        pub next: *mut List,
    }
}

#[test]
fn a_mirror_may_be_raw() {
    #[derive(Datatype)]
    #[datatype(remote = ffi::Cell)]
    struct Cell {
        id: c_int,
    }
    #[derive(Datatype)]
    #[datatype(remote = ffi::Plane, raw)]
    struct Plane {
        #[datatype(len = super)]
        data: *mut u8,
    }
    #[derive(Datatype)]
    #[datatype(remote = ffi::List, raw)]
    struct List {
        #[datatype(len = n, with = Cell)]
        cells: *mut ffi::Cell,
        #[datatype(len = n, with = Cell)]
        few: [ffi::Cell; 2],
        n: c_int,
        #[datatype(len = n, with = Cell)]
        more: [ffi::Cell; 2],
        #[datatype(len = n, with = Plane)]
        plane: ffi::Plane,
        #[datatype(c_string, nullable)]
        name: ffi::Text,
        #[datatype(one, nullable, with = List)]
        next: *mut ffi::List,
    }
    #[derive(Datatype)]
    struct Message(#[datatype(with = List)] ffi::List);

    let last = "0000000000000000 0000000000000000 00000000 00 00";
    let bytes = hex(&format!(
        "0000000000000001 00000007 0000000000000001 00000008 00000001 00000009 0a 01 0000000000000001 61 01 {last}"
    ));
    let message = dt_core::unpack_allocated::<Message>(&bytes, MALLOC).unwrap();
    let list = &message.0;
    assert_eq!(
        unsafe { ((*list.cells).id, list.few[0].id, list.more[0].id, *list.plane.data, (*list.next).n) },
        (7, 8, 9, 10, 0)
    );
    packs_to(unsafe { raw(&*message) }, &bytes);
}
