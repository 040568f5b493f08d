//! Files whose type has changed.

use crate::common::{failure, kind};
use crate::{files, framed, open, saved};
use dt_core::{Datatype, Definition, ErrorKind, Result, Source, Unpack};
use std::collections::BTreeMap;
use std::fmt::Debug;

#[track_caller]
pub fn reads<T: Unpack + Debug + PartialEq>(old: impl Source + Copy, new: T) {
    files(old).iter().for_each(|file| assert_eq!(file.read::<T>().unwrap(), new));
}

#[track_caller]
pub fn refusal<T: Unpack>(old: impl Source + Copy) -> String {
    let messages = files(old).map(|file| failure(file.read::<T>()));
    assert!(messages[0] == messages[1] && messages[1] == messages[2], "{messages:?}");
    messages[0].clone()
}

#[derive(Clone, Datatype)]
struct Old {
    id: u16,
    tags: Vec<String>,
    charge: i8,
    m: f32,
    path: Vec<[f32; 2]>,
}

#[derive(Datatype, Debug, PartialEq)]
#[datatype(removed(charge, tags))]
struct New {
    path: Vec<Vec<f64>>,
    #[datatype(alias = "weight", alias = "m")]
    mass: f64,
    #[datatype(default = vec![1, 2])]
    marks: Vec<u8>,
    id: Option<u64>,
    #[datatype(default)]
    spin: i32,
    #[datatype(skip = 9)]
    charge: u8,
}

fn old() -> Old {
    Old { id: 7, tags: vec!["a".into(), "bc".into()], charge: -1, m: 0.5, path: vec![[1.0, 2.0], [3.0, 4.0]] }
}

#[test]
fn fields_pair_by_name() {
    let new = || New {
        path: vec![vec![1.0, 2.0], vec![3.0, 4.0]],
        mass: 0.5,
        marks: vec![1, 2],
        id: Some(7),
        spin: 0,
        charge: 9,
    };
    reads(&old(), new());
    reads(
        &BTreeMap::from([(1_u8, old()), (2, old())]),
        BTreeMap::from([(1_i64, Box::new(new())), (2, Box::new(new()))]),
    );
}

#[test]
fn the_attributes_change_no_byte_and_no_fingerprint() -> Result<()> {
    #[derive(Datatype)]
    #[datatype(removed(c))]
    struct Marked(#[datatype(default = 3, alias = "a")] u8);
    assert_eq!(dt_core::pack(&Marked(1))?, [1]);
    assert_eq!(Definition::of::<Marked>().fingerprint(), Definition::of::<(u8,)>().fingerprint());
    Ok(())
}

#[test]
fn nothing_is_dropped_or_defaulted_in_silence() {
    #[derive(Datatype)]
    struct Two {
        a: u8,
        b: u8,
    }
    #[derive(Datatype)]
    struct One {
        a: u8,
    }
    #[derive(Datatype)]
    struct Renamed {
        a: u8,
        c: u8,
    }
    let message = refusal::<(Vec<One>,)>(&(Vec::<Two>::new(),));
    assert!(
        message.starts_with("(Vec<One>,).0[]: only the file has `b`; write `#[datatype(removed(b))]`"),
        "{message}"
    );
    assert_eq!(
        refusal::<Two>(&One { a: 1 }),
        "Two.b: the file has no field `b`; write `#[datatype(default)]` on it"
    );
    assert!(refusal::<Renamed>(&Two { a: 1, b: 2 }).contains("#[datatype(alias = \"b\")]"));
    assert!(refusal::<(String,)>(&(1_u8,)).contains(".0: the file has u8, we have String"));
    assert!(refusal::<u8>(&true).contains("the file has bool"));
    assert!(refusal::<Vec<u16>>(&String::new()).contains("the file has String"));
    assert!(refusal::<[u8; 3]>(&[1_u8; 2]).contains("the file has 2 elements, we have 3"));
    assert!(
        refusal::<Vec<[u8; 1]>>(&vec![vec![1_u8], vec![]])
            .ends_with("[1]: the file has 0 elements, we have 1 (at byte 17)")
    );
}

#[derive(Clone, Copy, Datatype)]
enum Phase {
    Solid,
    Fluid,
    Gas,
}

#[derive(Clone, Copy, Datatype, Debug, PartialEq)]
#[repr(u8)]
enum NewPhase {
    Plasma,
    #[datatype(alias = "Fluid")]
    Liquid,
    Solid = 9,
}

#[test]
fn variants_pair_by_name_and_one_that_is_gone_matters_only_when_met() {
    for count in [1, 40] {
        let mut phases = [Phase::Solid, Phase::Fluid].repeat(count);
        reads(&phases, [NewPhase::Solid, NewPhase::Liquid].repeat(count));
        phases.push(Phase::Gas);
        let message = refusal::<Vec<NewPhase>>(&phases);
        assert!(
            message.starts_with(&format!("Vec<Phase>[{}]: only the file has the variant `Gas`", 2 * count)),
            "{message}"
        );
    }
}

#[test]
fn recursive_types_pair_at_any_depth() {
    #[derive(Datatype)]
    enum Tree {
        Leaf { size: u8, old: String },
        Fork(Box<Tree>, Vec<Tree>),
    }
    #[derive(Datatype, Debug, PartialEq)]
    enum Wood {
        Stump,
        Fork(Box<Wood>, Vec<Wood>),
        #[datatype(removed(old))]
        Leaf {
            size: f32,
        },
    }
    let leaf = |size| Tree::Leaf { size, old: "x".into() };
    let tree = Tree::Fork(leaf(1).into(), vec![Tree::Fork(leaf(2).into(), vec![]), leaf(3)]);
    let leaf = |size| Wood::Leaf { size };
    reads(&tree, Wood::Fork(leaf(1.0).into(), vec![Wood::Fork(leaf(2.0).into(), vec![]), leaf(3.0)]));
}

#[test]
fn a_list_as_deep_as_the_limit_reads_on_a_usual_stack() -> Result<()> {
    #[derive(Datatype)]
    struct List<T>(T, Option<Box<List<T>>>);
    let list = (0..500).fold(List(0_u16, None), |next, number| List(number, Some(next.into())));
    let file = open(saved(&list));
    assert_eq!(file.read::<List<i64>>()?.0, 499);
    assert!(matches!(file.root()?.value()?, dt_file::Value::Struct(_)));
    Ok(())
}

#[derive(Datatype, Debug, PartialEq)]
struct Counted {
    n: u8,
    data: Vec<u8>,
    #[datatype(default)]
    last: Vec<u8>,
}

#[derive(Datatype, Debug, PartialEq)]
struct Computed {
    n: u64,
    #[datatype(len = n)]
    data: Vec<u16>,
    #[datatype(len = n - n, default)]
    last: Vec<u8>,
}

#[test]
fn a_len_may_come_and_go_but_must_hold() {
    let counted = |n, len| Counted { n, data: vec![5; len], last: vec![] };
    let computed = |len| Computed { n: len as u64, data: vec![5; len], last: vec![] };
    let lens = || (0..3_000).map(|index| index % 23);
    reads(
        &lens().map(|len| counted(len as u8, len)).collect::<Vec<_>>(),
        lens().map(computed).collect::<Vec<_>>(),
    );
    reads(&vec![computed(0), computed(2)], vec![counted(0, 0), counted(2, 2)]);
    let message = refusal::<Vec<Computed>>(&vec![counted(1, 1), counted(1, 3), counted(5, 3)]);
    assert_eq!(message, "Vec<Computed>[1].data: len is 1, but there are 3 elements for it (at byte 35)");
    assert!(refusal::<Computed>(&counted(2, 0)).contains("len is 2, but there are 0"));
}

#[test]
fn many_fixed_records_convert_in_batches() {
    #[derive(Datatype)]
    struct Before<const N: usize> {
        a: [u8; N],
        gone: u16,
        b: [f32; 2],
        c: Phase,
        d: i32,
    }
    #[derive(Datatype, Debug, PartialEq)]
    #[datatype(removed(gone))]
    struct After<const N: usize> {
        d: Option<i16>,
        #[datatype(default = 7)]
        new: u16,
        a: [u8; N],
        b: Vec<f64>,
        c: NewPhase,
    }
    fn sized<const N: usize>(count: usize) {
        let a = |index: usize| std::array::from_fn(|at| (index + at) as u8);
        let before =
            |i| Before::<N> { a: a(i), gone: 1, b: [i as f32, 0.25], c: Phase::Solid, d: -(i as i32) };
        let after = |i| After::<N> {
            d: Some(-(i as i16)),
            new: 7,
            a: a(i),
            b: vec![i as f64, 0.25],
            c: NewPhase::Solid,
        };
        let mut records: Vec<_> = (0..count).map(before).collect();
        reads(&records, (0..count).map(after).collect::<Vec<_>>());
        records[count - 2].d = 40_000;
        let message = failure(open(saved(&records)).read::<Vec<After<N>>>());
        assert!(
            message.contains(&format!("[{}].d: the file's i32 40000 does not fit i16 exactly", count - 2)),
            "{message}"
        );
    }
    sized::<3>(5_000);
    for check in
        [sized::<0>, sized::<1>, sized::<2>, sized::<4>, sized::<5>, sized::<8>, sized::<9>, sized::<16>]
    {
        check(20);
    }
    [sized::<17>, sized::<32>, sized::<33>, sized::<64>, sized::<65>, sized::<5_000>]
        .iter()
        .for_each(|check| check(20));
}

#[test]
fn arrays_with_dimensions_keep_them() {
    let array = ndarray::arr2(&[[1_u8, 2, 3], [4, 5, 6]]);
    reads(&array, array.mapv(f32::from));
    reads(&array, array.mapv(u64::from).into_dyn());
    reads(&array.clone().into_dyn(), array.mapv(i16::from));
    reads(&ndarray::arr1(&[1_u8, 2]), vec![1.0_f32, 2.0]);
    assert!(refusal::<ndarray::Array3<u8>>(&array).contains("the file has 2 elements, we have 3"));
    assert!(refusal::<Vec<u8>>(&array).contains("we have Vec<u8>"));
}

#[test]
fn text_and_bytes_pair_if_the_bytes_are_utf_8() {
    reads(&(c"né".to_owned(), 1_u8), (String::from("né"), 1_u16));
    reads(&vec!["ab"], vec![c"ab".to_owned()]);
    reads("ab", vec![97_u8, 98]);
    assert_eq!(kind(files(&vec![97_u8, 0xff])[0].read::<String>()), ErrorKind::InvalidText);
    assert!(refusal::<String>(&vec![97_u16]).contains("the file has Vec<u16>, we have String"));
    assert!(refusal::<Vec<i8>>("ab").contains("the file has String, we have Vec<i8>"));
}

#[test]
fn an_array_with_dimensions_points_to_its_elements() {
    let grid = ndarray::array![[1_u8, 2], [3, 4]];
    assert!(refusal::<Vec<u8>>(&grid).contains("read its part `.data` as a Vec"));
    assert_eq!(files(&grid)[0].read_at::<Vec<u8>>(".data").unwrap(), [1, 2, 3, 4]);
}

#[test]
fn any_target_takes_a_changed_type() -> Result<()> {
    let file = open(framed(&vec![1_u8, 200]));
    let (mut items, mut list) = ([0.0_f32; 2], vec![9_i32]);
    file.read_into(dt_core::items_mut(&mut items))?;
    file.read_into(dt_core::append(&mut list))?;
    assert_eq!((items, &list[..]), ([1.0, 200.0], &[9, 1, 200][..]));
    let mut small = vec![9_i8];
    assert_eq!(kind(file.read_into(dt_core::append(&mut small))), ErrorKind::OutOfRange);
    assert_eq!(small, [9]);
    assert_eq!(
        kind(open(saved(&(1_u8, 0_u8))).read::<(u8, std::num::NonZeroU32)>()),
        ErrorKind::InvalidValue
    );
    Ok(())
}

#[test]
fn neighbours_that_stay_and_defaults_with_a_len_are_right_in_batches() {
    #[derive(Clone, Datatype)]
    struct Before {
        a: u8,
        b: u16,
        gone: u8,
        c: u8,
        d: u8,
        n: u8,
    }

    #[derive(Datatype, Debug, PartialEq)]
    #[datatype(removed(gone))]
    struct After {
        a: u8,
        b: u16,
        c: u8,
        #[datatype(default = 9)]
        new: u8,
        d: u8,
        n: u8,
    }

    #[derive(Datatype, Debug, PartialEq)]
    #[datatype(removed(a, b, gone, c, d))]
    struct Counted {
        n: u8,
        #[datatype(len = n, default = vec![5, 6])]
        items: Vec<u8>,
    }

    let old: Vec<_> =
        (0..200).map(|a| Before { a, b: 1000 + u16::from(a), gone: 77, c: a / 2, d: a / 3, n: 2 }).collect();
    let after = |old: &Before| After { a: old.a, b: old.b, c: old.c, new: 9, d: old.d, n: 2 };
    reads(&old, Vec::from_iter(old.iter().map(after)));
    reads(&old, Vec::from_iter(old.iter().map(|_| Counted { n: 2, items: vec![5, 6] })));

    let mut wrong = old;
    wrong[150].n = 3;
    assert!(refusal::<Vec<Counted>>(&wrong).contains("[150].items"));
}

#[test]
fn variants_that_have_only_changed_places_keep_their_meaning() {
    #[derive(Datatype)]
    enum Before {
        Hot,
        Cold,
    }

    #[derive(Datatype, Debug, PartialEq)]
    enum After {
        Cold,
        Hot,
    }

    reads(&[Before::Hot, Before::Cold], [After::Hot, After::Cold]);
}

#[test]
fn an_enum_that_only_looks_like_an_option_goes_into_one_whole() {
    #[derive(Datatype, Debug, PartialEq)]
    #[repr(u8)]
    enum Charge {
        Neutral,
        Ion(i8),
    }

    reads(&[Charge::Neutral, Charge::Ion(2)], [Some(Charge::Neutral), Some(Charge::Ion(2))]);
}

#[test]
fn a_value_that_our_type_refuses_in_a_batch_has_the_file_s_offset() {
    let old: Vec<(u8, u32)> = (0..200).map(|nth| (nth ^ 150, 7)).collect();
    let error = files(&old)[0].read::<Vec<(std::num::NonZeroU16, u32)>>().unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::InvalidValue, 8 + 150 * 5));
}
