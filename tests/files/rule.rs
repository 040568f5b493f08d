//! A file with no index tells its lengths by its `len` rules, as far as they need none of the user's code.

use crate::common::{failure, twins};
use crate::forge::{Node, frame, holding, members, scalar};
use crate::{framed, open, saved};
use dt_core::{Config, Datatype, Result};
use dt_file::Value;

struct Kind {
    nodes: u8,
}

const SIDES: [u8; 3] = [3, 4, 6];
const KINDS: [Kind; 2] = [Kind { nodes: 1 }, Kind { nodes: 2 }];

#[derive(Datatype)]
struct Entries(#[datatype(len = super)] Vec<u8>, #[datatype(len = super * 2)] String);

#[derive(Datatype)]
struct Pair(
    [u8; 2],
    u8,
    #[datatype(len = self.0[1] * self.1 + 1)] Vec<u8>,
    #[datatype(len = self.2.len() - 2)] Vec<u8>,
);

#[derive(Datatype)]
struct Rules {
    n: i16,
    kind: u8,
    counts: Vec<u8>,
    size: (u8, u8),
    #[datatype(len = (n + 1) * 2 - n / 2 % 3 + (1 << kind) + (n >> 1) + -1)]
    arithmetic: Vec<u8>,
    #[datatype(len = SIDES[kind] + KINDS[kind].nodes + counts[kind + 1])]
    tables: Vec<u16>,
    #[datatype(len = counts.iter().sum::<u8>() + counts.iter().product::<u8>() + counts.len())]
    sums: Option<Vec<u8>>,
    #[datatype(len = n.pow(2).div_ceil(2) + kind.max(3) + kind.min(3))]
    calls: String,
    #[datatype(len = [size.0, size.1])]
    nested: Vec<[Vec<u8>; 2]>,
    #[datatype(len = n)]
    inherited: Entries,
    #[datatype(len = kind)]
    filled: [u8; 4],
    #[datatype(len = [last, kind])]
    late: Vec<Vec<u8>>,
    last: u8,
    pair: Pair,
    array: ndarray::ArrayD<u8>,
}

#[test]
fn the_rules_give_what_the_index_holds() -> Result<()> {
    let rules = || Rules {
        n: 3,
        kind: 1,
        counts: vec![1, 2, 3],
        size: (2, 3),
        arithmetic: vec![1; 9],
        tables: vec![2; 9],
        sums: Some(vec![3; 15]),
        calls: "123456789".into(),
        nested: vec![[vec![4; 3], vec![5; 3]]; 2],
        inherited: Entries(vec![6; 3], "abcdef".into()),
        filled: [7; 4],
        late: vec![vec![8]; 2],
        last: 2,
        pair: Pair([0, 2], 2, vec![9; 5], vec![9; 3]),
        array: ndarray::ArrayD::ones(vec![2, 1, 2]),
    };
    let value = vec![rules(), rules()];
    assert_eq!(open(framed(&value)).root()?.value()?, open(saved(&value)).root()?.value()?);
    assert_eq!(open(framed(&value)).read_at::<String>("[1].inherited.1")?, "abcdef");
    Ok(())
}

#[test]
fn a_minus_belongs_to_the_receiver_only_in_brackets() -> Result<()> {
    const LOW: i8 = -3;
    // With each minus outside its call, the lengths would be 5 and 6, and the size the same.
    #[derive(Datatype)]
    struct Signs {
        n: i8,
        #[datatype(len = 6 + (-n as i16).max(1))]
        longer: Vec<u8>,
        #[datatype(len = 7 + LOW.min(n))]
        shorter: Vec<u8>,
    }
    let file = open(framed(&Signs { n: 1, longer: vec![7; 7], shorter: vec![8; 4] }));
    assert_eq!(file.read_at::<Vec<u8>>("longer")?, [7; 7]);
    assert_eq!(file.read_at::<Vec<u8>>("shorter")?, [8; 4]);
    Ok(())
}

#[test]
fn a_rule_that_needs_code_says_so_and_leaves_what_is_before_it() -> Result<()> {
    let value = (twins::capped(), twins::whole());
    let file = open(framed(&value));
    assert_eq!((file.read_at::<u8>("0.rest")?, file.read_at::<u8>("1.n")?), (1, 2));
    let message = failure(file.read_at::<u8>("1.rest"));
    assert!(
        message.contains(
            ".1.data: the file does not tell this length: it has no index, and `len = n.per::<1>()`"
        ),
        "{message}"
    );
    assert!(file.check()?.is_empty());
    assert_eq!(file.read::<(twins::Capped<2>, twins::Whole)>()?, value);
    assert_eq!(open(saved(&value)).read_at::<u8>("1.rest")?, 1);
    Ok(())
}

#[test]
fn the_files_of_the_first_release_read_by_name() -> Result<()> {
    for name in ["frame", "frame-little"] {
        let file = dt_file::open(format!("tests/data/v1/{name}"))?;
        assert_eq!(file.read_at::<[f64; 2]>("cells")?, [1.5, -2.0]);
        assert_eq!(file.root()?.at("state.degrees")?.value()?, Value::Signed(-3));
        assert_eq!(file.read_at::<String>("next.name")?.len(), 130);
    }
    // The loose dialect spells `self.1 * self.2` and `self.1 * 2` alike, and has the name of a constant.
    for (name, path) in [("product", "3"), ("double", "3"), ("capped", "data"), ("cell", "data")] {
        let bytes = std::fs::read(format!("tests/data/v1-loose/{name}"))?;
        let mut rest = &bytes[..];
        let head = dt_core::transport::FrameHead::read(&mut rest, &Config::new())?;
        let file = open(bytes[..bytes.len() - rest.len() + head.size as usize + 4].to_vec());
        assert!(failure(file.read_at::<Vec<u8>>(path)).contains("does not tell this length"), "{name}");
    }
    assert_eq!(open(framed(&twins::double())).read_at::<Vec<u8>>("3")?, [7, 8]);
    Ok(())
}

#[test]
fn rules_read_whole_tables_and_arrays_with_dimensions() -> Result<()> {
    #[derive(Datatype)]
    struct Folds {
        grid: ndarray::Array2<u8>,
        #[datatype(len = SIDES.len() + SIDES.iter().sum::<u8>() + SIDES.iter().product::<u8>())]
        of_a_table: Vec<u8>,
        #[datatype(len = grid.len())]
        of_a_grid: Vec<u8>,
        last: u8,
    }

    let value = Folds {
        grid: ndarray::Array2::ones([2, 3]),
        of_a_table: vec![1; 88],
        of_a_grid: vec![2; 6],
        last: 9,
    };
    let file = open(framed(&value));
    assert_eq!((file.read_at::<Vec<u8>>("of_a_grid")?, file.read_at::<u8>("last")?), (vec![2; 6], 9));
    Ok(())
}

#[test]
fn a_rule_reads_a_text_s_length_but_runs_no_unknown_method() -> Result<()> {
    #[derive(Datatype)]
    struct Letters {
        word: String,
        #[datatype(len = word.len())]
        widths: Vec<u8>,
        n: u8,
        #[datatype(len = n.count_ones())]
        others: Vec<u8>,
    }

    let file = open(framed(&Letters { word: "ab".into(), widths: vec![4, 5], n: 2, others: vec![6] }));
    assert_eq!(file.read_at::<Vec<u8>>("widths")?, [4, 5]);
    assert!(failure(file.read_at::<Vec<u8>>("others")).contains("does not tell this length"));
    Ok(())
}

#[test]
fn a_rule_may_inherit_any_number_of_times() -> Result<()> {
    let often = ["super"; 20].join(" + ");
    let inner = members(&[("data", &often, 3)]);
    let nodes = [members(&[("n", "", 2), ("inner", "n", 1)]), inner, scalar(1), holding(5, 0, 2)];
    let file = open(frame(&nodes, &[&[1][..], &[7; 20]].concat()));
    assert_eq!(file.read_at::<Vec<u8>>("inner.data")?, [7; 20]);
    Ok(())
}

#[test]
fn a_number_is_no_later_field_and_a_text_has_no_elements() -> Result<()> {
    let pair = [members(&[("0", "1", 1), ("1", "", 2)]), holding(5, 0, 2), scalar(1)];
    assert_eq!(open(frame(&pair, &[7, 9])).read_at::<Vec<u8>>("0")?, [7]);
    let word = members(&[("word", "", 3), ("data", "word[0]", 1)]);
    let file = open(frame(
        &[word, holding(5, 0, 2), scalar(1), Node(6, 1, vec![])],
        &[0, 0, 0, 0, 0, 0, 0, 1, 1, 7],
    ));
    assert!(failure(file.read_at::<Vec<u8>>("data")).contains("does not tell this length"));
    Ok(())
}
