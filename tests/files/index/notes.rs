//! A file says what its bytes mean: matrices, ranges, maps and serde's bytes.

use crate::common::{failure, kept, kind};
use crate::{Memory, framed, open, saved};
use dt_core::definition::Note;
use dt_core::{Datatype, ErrorKind, Result, Source, Unpack, items};
use nalgebra::{DMatrix, Matrix2x3};
use ndarray::{Array2, ArrayD, array};
use std::collections::{BTreeMap, HashSet};
use std::ops::{Range, RangeInclusive};

fn reread<T: Unpack>(source: impl Source) -> Result<T> {
    open(saved(source)).read()
}

fn note(file: &Memory, path: &str) -> Option<Note> {
    let part = file.root().unwrap().at(path).unwrap();
    part.types().note(part.node())
}

fn stress() -> Matrix2x3<f64> {
    Matrix2x3::new(1.0, 2.0, 3.0, 4.0, 5.0, 6.0)
}

#[test]
fn types_with_the_same_bytes_keep_their_own_notes() -> Result<()> {
    let pairs = (BTreeMap::from([(1_u8, 2_u8)]), vec![(1_u8, 2_u8)], HashSet::from([1_u8]), vec![1_u8]);
    let file = open(saved(&(stress(), stress().data.0, 1_u8..=2, 1_u8..2, pairs)));
    let notes = ["0", "1", "2", "3", "4.0", "4.1", "4.2", "4.3"].map(|path| note(&file, path));
    let [matrix, inclusive, map, set] = [Note::Matrix, Note::Inclusive, Note::Map, Note::Set].map(Some);
    assert_eq!(notes, [matrix, None, inclusive, None, map, None, set, None]);
    assert!(file.check()?.is_empty());
    assert_eq!(note(&open(saved(&kept::run())), "settings"), Some(Note::Serde));
    Ok(())
}

#[test]
fn every_matrix_goes_by_row_and_column() -> Result<()> {
    let padded = glam::Mat3A::from_cols_array(&[1.0, 4.0, 7.0, 2.0, 5.0, 8.0, 3.0, 6.0, 9.0]);
    let dynamic = DMatrix::from_row_slice(2, 3, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let file = open(saved(&(stress(), padded, glam::Mat3::from(padded), dynamic.clone(), [stress(); 2])));
    for matrix in ["0", "1", "2", "3", "4[1]"] {
        assert_eq!(file.read_at::<f64>(&format!("{matrix}[0, 1]"))?, 2.0);
        assert_eq!(file.read_at::<Vec<f64>>(&format!("{matrix}[1, ..]"))?, [4.0, 5.0, 6.0]);
        assert_eq!(file.read_at::<Vec<f64>>(&format!("{matrix}[..2, 2]"))?, [3.0, 6.0]);
        assert_eq!(file.read_at::<DMatrix<f64>>(&format!("{matrix}[..2, 1..]"))?, dynamic.columns(1, 2));
        assert_eq!(kind(file.read_at::<f64>(&format!("{matrix}[3, 0]"))), ErrorKind::Position);
    }
    assert_eq!(file.read_at::<f64>("4[1, 0, 1]")?, 2.0);
    assert_eq!(file.read_at::<[f64; 2]>("0[1]")?, [2.0, 5.0]);
    assert_eq!(file.read_at::<f64>("0[0][1]")?, 4.0);

    let rows = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    assert_eq!(reread::<Array2<f64>>(&stress())?, rows);
    assert_eq!(reread::<ArrayD<f64>>(&stress())?, rows.into_dyn());
    assert_eq!(reread::<DMatrix<f64>>(&stress())?, dynamic);
    assert_eq!(reread::<[[f64; 2]; 3]>(&stress())?, stress().data.0);
    Ok(())
}

#[test]
fn nested_arrays_with_no_note_take_one_index_at_a_time() -> Result<()> {
    let old = open(std::fs::read("tests/data/v1-postcard/indexed")?);
    for (file, path) in [(old, "stress"), (open(framed(&stress())), ""), (open(saved(&stress().data.0)), "")]
    {
        assert!(failure(file.read_at::<f64>(&format!("{path}[0, 1]"))).contains("write [i][j]"));
        assert_eq!(file.read_at::<f64>(&format!("{path}[0][1]"))?, 4.0);
    }
    assert_eq!(open(saved(&vec![[1_u8, 2]])).read_at::<u8>("[0, 1]")?, 2);
    Ok(())
}

#[test]
fn a_range_does_not_gain_or_lose_its_end() -> Result<()> {
    assert!(failure(reread::<Range<u32>>(&(1_u32..=5))).contains("the file has an inclusive range"));
    assert_eq!(kind(reread::<RangeInclusive<u32>>(&(1_u32..5))), ErrorKind::Mismatch);
    assert_eq!(kind(reread::<Vec<Option<Range<u64>>>>(&vec![1_u32..=5])), ErrorKind::Mismatch);
    assert_eq!(kind(reread::<Vec<Range<u32>>>(&vec![1_u32..=5])), ErrorKind::Mismatch);
    let swapped = reread::<Vec<(Range<u8>, RangeInclusive<u8>)>>(&vec![(1_u8..=5, 1_u8..5)]);
    assert_eq!(kind(swapped), ErrorKind::Mismatch);
    assert_eq!(reread::<Vec<RangeInclusive<u64>>>(&vec![1_u32..=5])?, [1..=5]);

    assert_eq!(kind(dt_core::copy(&(1_u32..=5), &mut (0_u32..0))), ErrorKind::Mismatch);
    assert_eq!(kind(dt_core::copy(&vec![1_u32..=5], &mut Vec::<Range<u32>>::new())), ErrorKind::Mismatch);
    Ok(())
}

#[test]
fn serdes_bytes_are_not_taken_for_others() -> Result<()> {
    #[derive(Datatype, Debug)]
    struct Through(#[datatype(serde)] String);
    let through = Through("argon".into());
    assert!(failure(reread::<(String,)>(&through)).contains("the file has a field with `serde`"));
    assert_eq!(kind(reread::<(Vec<u8>,)>(&through)), ErrorKind::Mismatch);
    assert_eq!(kind(reread::<(Vec<u32>,)>(&through)), ErrorKind::Mismatch);
    assert_eq!(kind(reread::<Through>(&(vec![1_u8, 65],))), ErrorKind::Mismatch);
    assert_eq!(kind(dt_core::copy(&through, &mut (Vec::<u8>::new(),))), ErrorKind::Mismatch);
    assert_eq!(reread::<Through>(&through)?.0, "argon");
    Ok(())
}

#[test]
fn parts_with_names_do_not_load_by_signature() -> Result<()> {
    #[derive(Datatype, Debug, PartialEq)]
    struct Place {
        lat: f64,
        lon: f64,
    }
    #[derive(Datatype, Debug)]
    struct Other {
        lon: f64,
        lat: f64,
    }
    let places = [Place { lat: 1.0, lon: 2.0 }];
    let file = open(saved((items(&places),)));
    assert_eq!(file.read::<[Other; 1]>()?.map(|other| (other.lat, other.lon)), [(1.0, 2.0)]);
    assert_eq!(file.read::<[Place; 1]>()?, places);
    assert_eq!(file.read::<[f64; 2]>()?, [1.0, 2.0]);
    let mut others = [Other { lon: 0.0, lat: 0.0 }];
    let loaded = open(saved(&places)).read_into((dt_core::items_mut(&mut others),));
    assert_eq!(kind(loaded), ErrorKind::Mismatch);
    Ok(())
}

#[test]
fn a_tuple_of_another_length_gets_no_hint_that_misleads() -> Result<()> {
    #[derive(Datatype, Debug, PartialEq)]
    #[datatype(removed(1))]
    struct Ends {
        #[datatype(alias = "0")]
        first: u8,
        #[datatype(alias = "2")]
        last: u8,
    }
    let three = (1_u8, 2_u8, 3_u8);
    for message in [failure(reread::<(u8, u8)>(&three)), failure(reread::<(u8, u8, u8, u8)>(&three))] {
        assert!(message.contains("name the fields") && !message.contains("removed(2)"), "{message}");
        assert!(!message.contains("default"), "{message}");
    }
    assert_eq!(reread::<Ends>(&three)?, Ends { first: 1, last: 3 });
    Ok(())
}
