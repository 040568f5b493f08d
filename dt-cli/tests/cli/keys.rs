//! `diff` of maps, sets and ranges.

use crate::*;
use dt_core::{ByteOrder, Config};
use indexmap::{IndexMap, IndexSet};
use std::collections::{BTreeMap, HashMap};

/// The differences, sorted. The second file has the other byte order.
#[track_caller]
fn diff(first: impl Source, second: impl Source, options: &[&str], code: i32) -> Vec<String> {
    let folder = Folder(tempfile::tempdir().unwrap());
    folder.save("a.dt", first);
    dt_file::save_with(&Config::new().byte_order(ByteOrder::Little), second, folder.path("b.dt")).unwrap();
    let text = folder.dt(&[&["diff", "a.dt", "b.dt"], options].concat(), code);
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    lines.sort();
    lines
}

fn named<V, const N: usize>(entries: [(&str, V); N]) -> IndexMap<String, V> {
    entries.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

#[test]
fn entries_pair_by_key_and_are_named_by_it() {
    #[derive(Datatype)]
    struct Town {
        ages: IndexMap<String, u8>,
        nodes: BTreeMap<u32, Vec<u8>>,
    }
    let first = Town {
        ages: named([("same", 0), ("a", 1), ("b \"", 2), ("gone", 3)]),
        nodes: [(7, vec![1, 2]), (8, vec![])].into(),
    };
    let second = Town {
        ages: named([("same", 0), ("new", 3), ("b \"", 5), ("a", 1)]),
        nodes: [(7, vec![1, 3]), (8, vec![]), (9, vec![])].into(),
    };
    let wanted = [
        r#"ages{"b \""}: 2 against 5"#,
        r#"ages{"gone"}: only in the first"#,
        r#"ages{"new"}: only in the second"#,
        "nodes{7}[1]: 2 against 3",
        "nodes{9}: only in the second",
    ];
    assert_eq!(diff(&first, &second, &[], 1), wanted);
}

#[test]
fn keys_compare_by_value_and_values_within_the_tolerance() {
    let first: HashMap<_, _> = (0..5000_u16).map(|key| ((key, key.to_string()), f32::from(key))).collect();
    let second: HashMap<_, _> =
        (0..5000_i64).map(|key| ((key, key.to_string()), key as f64 + 0.25)).collect();
    assert_eq!(diff(&first, &second, &["-t", "0.25"], 0).len(), 0);
    assert_eq!(diff(&first, &second, &["-n", "9999"], 1).len(), 5000);
    let [a, b] = [u64::MAX, u64::MAX - 1].map(|key| BTreeMap::from([(key, ())]));
    assert_eq!(diff(&a, &b, &[], 1).len(), 2);
}

#[test]
fn large_values_and_maps_in_maps_pair_too() {
    let long = |last: u8| [vec![0; 100_000], vec![last]].concat();
    let first =
        named([("x", named([("a", long(1)), ("b", vec![])])), ("y", named([("c", vec![]), ("d", vec![1])]))]);
    let second =
        named([("y", named([("d", vec![1]), ("c", vec![])])), ("x", named([("b", vec![]), ("a", long(2))]))]);
    assert_eq!(diff(&first, &second, &[], 1), [r#"{"x"}{"a"}[100000]: 1 against 2"#]);
}

#[test]
fn the_items_of_sets_pair_by_value() {
    let [a, b] = [[1, 2, 3], [3, 4, 1]].map(IndexSet::<i8>::from);
    assert_eq!(diff(&a, &b, &[], 1), ["{2}: only in the first", "{4}: only in the second"]);
}

#[test]
fn a_list_of_pairs_goes_by_key_only_against_a_map() {
    let map = BTreeMap::from([(1_u8, 5_u8), (2, 6)]);
    assert_eq!(diff(&map, &vec![(2_u8, 6_u8), (1, 5), (1, 5)], &[], 1), ["{1}: only in the second"]);
    assert_eq!(diff(&vec![(1_u8, ()), (2, ())], &vec![(2_u8, ()), (1, ())], &[], 1).len(), 2);
}

#[test]
fn an_inclusive_range_is_not_a_half_open_one() {
    let wanted = "an inclusive range against a half-open range";
    assert_eq!(diff(&(1..=5_u8), &(1..5_u8), &[], 1), [format!("the whole: {wanted}")]);
    assert_eq!(diff(&vec![1..=5_u8; 40], &vec![1..5_u8; 40], &["-n", "99"], 1).len(), 40);
    let first = named([("a", 1..=5_u8), ("b", 1..=5)]);
    assert_eq!(diff(&first, &named([("b", 1..5_u8), ("a", 1..5)]), &[], 1).len(), 2);
}

#[test]
fn a_file_with_no_notes_may_have_either_range() {
    let folder = Folder::new();
    folder.save("new.dt", &(1..=5_u8));
    dt_core::write_frame(&(1..=5_u8), std::fs::File::create(folder.path("frame.dt")).unwrap()).unwrap();
    assert_eq!(folder.dt(&["diff", "new.dt", "frame.dt"], 0), "");

    // With no notes, the two versions of the index differ only in their number.
    folder.save("old.dt", &(1..5_u8, Vec::<u8>::new()));
    let mut bytes = std::fs::read(folder.path("old.dt")).unwrap();
    let head = 8 + bytes.windows(8).position(|it| it == dt_core::transport::FrameHead::INDEX_MAGIC).unwrap();
    bytes[head + 3] = 1;
    let sum = crc32fast::hash(&bytes[head..][..28]);
    bytes[head + 28..][..4].copy_from_slice(&sum.to_be_bytes());
    std::fs::write(folder.path("old.dt"), bytes).unwrap();
    folder.save("new.dt", &(1..=5_u8, Vec::<u8>::new()));
    assert_eq!(folder.dt(&["diff", "new.dt", "old.dt"], 0), "");
}

#[test]
fn keys_with_the_same_numbers_in_other_lists_differ() {
    let first = IndexSet::from([vec![vec![1_u8], vec![]]]);
    let second = IndexSet::from([vec![vec![], vec![1_u16]]]);
    assert_eq!(diff(&first, &second, &[], 1).len(), 2);
}
