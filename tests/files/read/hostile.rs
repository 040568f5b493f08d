//! Files that describe themselves falsely, behind true checksums.

use crate::common::kind;
use crate::forge::{Node, frame, holding, index, members, scalar};
use crate::open;
use dt_core::{Config, Datatype, ErrorKind, Result};
use dt_file::Part;

fn visit(part: &Part<'_>) -> Result<()> {
    let mut parts = vec![part.children()?];
    while let Some(children) = parts.last_mut() {
        match children.next() {
            Some(child) => parts.push(child?.children()?),
            None => drop(parts.pop()),
        }
    }
    Ok(())
}

/// Checks that reading it with no type is an error in each way, with an index and without.
#[track_caller]
fn refused(nodes: &[Node], payload: &[u8], expected: ErrorKind) {
    for sequel in [vec![], index(payload, &[], &[])] {
        let bytes = std::io::Cursor::new([frame(nodes, payload), sequel].concat());
        let file = dt_file::File::new(bytes, &Config::new().max_memory(1 << 20)).unwrap();
        assert_eq!(kind(file.root().unwrap().value()), expected);
        assert_eq!(kind(visit(&file.root().unwrap())), expected);
        assert!(file.definition().to_string().len() < 1 << 20);
        file.check().unwrap();
    }
}

#[test]
fn cycles_end() {
    refused(&[members(&[("a", "", 0)])], &[], ErrorKind::Limit);
    refused(&[holding(2, 1, 0)], &[0; 9], ErrorKind::Limit);
    let chain: Vec<_> = (1..9_000).map(|next| members(&[("a", "", next)])).chain([scalar(1)]).collect();
    refused(&chain, &[1], ErrorKind::Limit);
}

#[test]
fn huge_counts_are_not_believed() {
    refused(&[holding(5, 1, 1), scalar(14)], &[0x10; 16], ErrorKind::Damaged);
    refused(&[holding(5, 1, 0)], &[0x10; 16], ErrorKind::Damaged);
    refused(&[holding(2, u64::MAX, 1), holding(2, u64::MAX, 2), scalar(5)], &[0; 16], ErrorKind::Damaged);
}

#[test]
fn elements_with_no_bytes_are_limited() {
    #[derive(Datatype)]
    struct Gained {
        #[datatype(default)]
        a: [u64; 8],
    }
    let nothing = [holding(5, 1, 1), members(&[])];
    refused(&nothing, &[0x10; 8], ErrorKind::Limit);
    assert_eq!(kind(open(frame(&nothing, &[0x10; 8])).read::<Vec<Gained>>()), ErrorKind::Limit);
    let doubling: Vec<_> =
        (1..80).map(|next| members(&[("a", "", next), ("b", "", next)])).chain([members(&[])]).collect();
    refused(&doubling, &[], ErrorKind::Limit);

    let empty_rows = [holding(2, 1 << 60, 1), members(&[("row", "0", 2)]), holding(5, 0, 3), scalar(1)];
    let file =
        dt_file::File::new(std::io::Cursor::new(frame(&empty_rows, &[])), &Config::new().max_memory(1 << 20))
            .unwrap();
    assert_eq!(kind(file.root().unwrap().packed_size()), ErrorKind::Limit);
}

#[test]
fn a_definition_that_makes_no_sense_does_not_open() {
    let view = Node(7, 0, vec![]);
    for nodes in [
        vec![],
        vec![holding(5, 1, 9)],
        vec![scalar(99)],
        vec![members(&[("a", "", 0), ("a", "", 0)])],
        vec![holding(2, 1, 1), view],
    ] {
        assert_eq!(
            kind(dt_file::File::new(std::io::Cursor::new(frame(&nodes, &[])), &Config::new())),
            ErrorKind::Damaged
        );
    }
}

#[test]
fn a_false_index_is_an_error() -> Result<()> {
    let rows = [holding(5, 1, 1), holding(5, 1, 2), scalar(1)];
    let payload = dt_core::pack(&vec![vec![1_u8], vec![2], vec![3]])?;
    for mark in [[0, 0, 1, 1 << 40, 0], [0, 0, 1, 0, 0], [0, 0, 1, 8, 0], [0, 0, 1, 17, 1], [0, 0, 1, 18, 0]]
    {
        let file = open([frame(&rows, &payload), index(&payload, &[], &[mark])].concat());
        assert_eq!(kind(file.read_at::<Vec<u8>>("[1]")), ErrorKind::Damaged);
        assert_eq!(file.check()?[0].kind(), ErrorKind::Damaged);
    }
    let computed = [members(&[("n", "", 2), ("data", "n", 1)]), holding(5, 0, 2), scalar(1)];
    for lengths in [&[][..], &[3], &[u64::MAX]] {
        let file = open([frame(&computed, &[2, 7, 7]), index(&[2, 7, 7], lengths, &[])].concat());
        assert_eq!(kind(file.read_at::<Vec<u8>>("data")), ErrorKind::Damaged);
    }
    Ok(())
}

#[test]
fn names_stay_text_in_errors() {
    let file = open(frame(&[members(&[("\x1b[2J", "", 1)]), scalar(17)], &[0xff; 4]));
    for error in [
        file.read::<()>().unwrap_err(),
        file.read_at::<u8>("a").unwrap_err(),
        file.root().unwrap().value().unwrap_err(),
    ] {
        assert!(error.to_string().contains("\\u{1b}[2J") && !error.to_string().contains('\x1b'), "{error}");
    }
}

#[test]
fn bytes_behind_the_value_and_unknown_tags_are_refused() {
    for sequel in [vec![], index(&[1, 2], &[], &[])] {
        let file = open([frame(&[scalar(1)], &[1, 2]), sequel].concat());
        assert_eq!(kind(file.read::<u8>()), ErrorKind::TrailingBytes);
        assert_eq!(kind(file.read::<u16>()), ErrorKind::TrailingBytes);
        assert_eq!(file.check().unwrap()[0].kind(), ErrorKind::TrailingBytes);
    }
    let case = vec![("A".to_owned(), "3".to_owned(), 1)];
    let file = open(frame(&[Node(4, 1, case), members(&[])], &[4]));
    assert_eq!(kind(file.root().and_then(|root| root.value())), ErrorKind::InvalidValue);
}

#[test]
fn an_index_of_a_later_version_is_not_used() -> Result<()> {
    let mut later = index(&[7], &[], &[]);
    later[11] = 3;
    let sum = crc32fast::hash(&later[8..36]);
    later[36..40].copy_from_slice(&sum.to_be_bytes());
    let file = open([frame(&[scalar(1)], &[7]), later].concat());
    assert!(!file.is_indexed());
    assert_eq!(file.read::<u16>()?, 7);
    assert_eq!(file.check()?[0].kind(), ErrorKind::Version);
    Ok(())
}
