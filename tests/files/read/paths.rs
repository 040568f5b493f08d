//! Paths that take a part of each element, or a map's value by its key.

use crate::common::failure;
use crate::{Grain, files, open, saved};
use dt_core::{Datatype, Source, Unpack};
use ndarray::{Array2, array};
use std::collections::BTreeMap;
use std::fmt::Debug;

#[track_caller]
fn gives<T: Unpack + Debug + PartialEq>(value: impl Source + Copy, path: &str, wanted: T) {
    files(value).iter().for_each(|file| assert_eq!(file.read_at::<T>(path).unwrap(), wanted));
}

#[derive(Clone, Copy, Datatype)]
struct Star {
    mass: f32,
    pos: [i32; 3],
}

#[test]
fn a_part_of_each_fixed_size_element() {
    let stars: Vec<_> = (0..20_000).map(|nth| Star { mass: nth as f32, pos: [nth, -nth, 0] }).collect();
    gives(&stars, "[..].mass", Vec::from_iter((0..20_000).map(f64::from)));
    gives((&stars[..4],), "0[1..3] . pos[1]", vec![-1, -2]);
    gives(&stars, "[1..3].pos[1..]", vec![[-1, 0], [-2, 0]]);
    gives(&stars, "[5..5].pos[1..]", Vec::<Vec<i32>>::new());
    gives(&stars, "[1..3][1].mass", 2.0);
    let plane = Array2::from_shape_fn((2, 3), |(row, column)| stars[3 * row + column]);
    gives(&plane, "[.., 1..].mass", array![[1.0, 2.0], [4.0, 5.0]]);
    gives(&plane, "[.., 1].pos[0]", vec![1, 4]);
    gives(&plane, "[.., 1..].shape", [2, 2]);
    assert!(failure(open(saved(&stars)).read_at::<f32>("mass")).contains("[..].mass"));
    assert!(failure(open(saved(&stars)).read_at::<Vec<f32>>("[..].mas")).contains("no field `mas`"));
    assert!(failure(open(saved(&stars)).read_at::<Vec<f32>>("[..0].mas")).contains("no such part"));
}

#[test]
fn a_part_of_each_element_of_any_size() {
    let grain = |id: u32| Grain {
        id,
        corners: id as u8,
        angles: vec![0.5; id as usize],
        name: (id > 0).then(|| "é".repeat(id as usize)),
    };
    let grains = [0, 1, 2].map(grain);
    gives(&grains, "[..].id", vec![0, 1, 2]);
    gives(&grains, "[..].angles", vec![vec![], vec![0.5], vec![0.5, 0.5]]);
    gives(&grains, "[1..].name", vec![String::from("é"), String::from("éé")]);
    gives(&grains, "[1..].angles[0]", vec![0.5, 0.5]);
    gives(&vec![(grains.to_vec(),), (Vec::new(),)], "[..].0[..].id", vec![vec![0, 1, 2], vec![]]);
    let file = open(saved(&grains));
    assert!(failure(file.read_at::<Vec<f32>>("[..].angles[0]")).contains("[0].angles"));
    assert!(failure(file.read_at::<Vec<String>>("[..].name")).contains("[0].name: the file has None"));
}

#[test]
fn a_map_is_read_by_key() {
    let nodes = BTreeMap::from([(-1_i128, 0.5), (7, 1.5), (1 << 100, 2.5)]);
    gives(&nodes, "{7}", 1.5);
    gives(&nodes, " { -1 } ", 0.5);
    gives(&nodes, "{1267650600228229401496703205376}", 2.5);
    let names = BTreeMap::from([("a.b}".to_string(), (1, 2)), ("é\"".to_string(), (3, 4))]);
    gives(&(names.clone(),), r#"0{"a.b}"}.1"#, 2);
    gives(&vec![names.clone(); 2], r#"[..]{"\u00e9\""}.0"#, vec![3, 3]);
    gives(&BTreeMap::from([((1, 'x'), 5), ((1, 'y'), 6)]), r#"{[1, "y"]}"#, 6);
    let error = |path| failure(open(saved(&names)).read_at::<u8>(path));
    assert!(error("{7}").contains("there is no key 7; each key is String"));
    assert!(["{a}", "{'a'}", "{7", "{}"].map(error).iter().all(|error| error.contains("a key must be JSON")));
    assert!(failure(open(saved(&vec![1])).read_at::<u8>("{0}")).contains("is no map"));
}

#[test]
fn an_empty_list_has_the_type_of_the_part() {
    let none = Vec::<(Array2<u8>, Option<Star>)>::new();
    gives(&none, "[..].0[1]", Vec::<ndarray::Array1<u8>>::new());
    gives(&none, "[..].0[1, 1]", Vec::<u8>::new());
    gives(&none, "[..].1.mass", Vec::<f32>::new());
}

#[test]
fn the_part_must_have_one_type_in_all_variants() {
    #[derive(Datatype)]
    enum Body {
        Dust { mass: u8 },
        Rock { mass: i8 },
    }
    let file = open(saved(&[Body::Dust { mass: 1 }, Body::Rock { mass: -1 }]));
    assert!(failure(file.read_at::<Vec<u8>>("[..].mass")).contains("another type than in the first element"));
}

#[test]
fn an_error_in_a_part_of_each_element_has_its_offset_in_the_whole() {
    let rows = [(String::from("ab"), [1_u16, 2]), (String::from("c"), [3, 256])];
    let error = open(saved(&rows)).read_at::<Vec<[u8; 2]>>("[..].1").unwrap_err();
    assert_eq!(error.offset(), 14 + 9 + 2);
}

#[test]
fn a_field_may_have_the_name_of_its_type() {
    #[derive(Datatype)]
    #[allow(non_snake_case)]
    struct Heat {
        Heat: (u8, u8),
    }
    gives(&Heat { Heat: (1, 2) }, "Heat.1", 2);
}
