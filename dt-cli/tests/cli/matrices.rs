//! A matrix goes by row and column, wherever it is.

use crate::*;
use nalgebra::{DMatrix, Matrix2x3, SMatrix};

type Wide = Matrix2x3<u8>;

#[derive(Datatype, Clone)]
struct Cell {
    id: u16,
    stress: Wide,
}

#[derive(Datatype, Clone)]
struct All {
    alone: Wide,
    plain: [[u8; 2]; 3],
    cell: Cell,
    list: Vec<Wide>,
    cells: Vec<Cell>,
    grid: Array2<Wide>,
    option: Option<Wide>,
    options: Vec<Option<Wide>>,
    nested: SMatrix<Wide, 1, 2>,
    texts: Vec<Matrix2x3<String>>,
    dynamic: DMatrix<u8>,
    blocks: DMatrix<Wide>,
    glam: glam::Mat2,
    empty: SMatrix<u8, 2, 0>,
}

const ROWS: &str = "[[1,2,3],[4,5,6]]";

fn all() -> All {
    let wide = Wide::new(1, 2, 3, 4, 5, 6);
    let cell = Cell { id: 7, stress: wide };
    All {
        alone: wide,
        plain: wide.data.0,
        cell: cell.clone(),
        list: vec![wide; 20_000],
        cells: vec![cell; 40],
        grid: Array2::from_elem((1, 2), wide),
        option: Some(wide),
        options: vec![None, Some(wide)],
        nested: SMatrix::from_element(wide),
        texts: vec![wide.map(|number| number.to_string())],
        dynamic: DMatrix::from_row_slice(2, 3, &[1, 2, 3, 4, 5, 6]),
        blocks: DMatrix::from_element(1, 2, wide),
        glam: glam::Mat2::from_cols_array(&[1.0, 3.0, 2.0, 4.0]),
        empty: SMatrix::zeros(),
    }
}

#[test]
fn json_is_an_array_of_rows() {
    let folder = Folder::new();
    folder.save("all.dt", &all());
    for (path, json) in [
        ("alone", "M"),
        ("alone[0, 2]", "3"),
        ("alone[0]", "[1,4]"),
        ("plain", "[[1,4],[2,5],[3,6]]"),
        ("cell", r#"{"id":7,"stress":M}"#),
        ("list[1..3]", "[M,M]"),
        ("grid", r#"{"shape":[1,2],"data":[M,M]}"#),
        ("option", "M"),
        ("options", "[null,M]"),
        ("nested", "[[M,M]]"),
        ("texts", r#"[[["1","2","3"],["4","5","6"]]]"#),
        ("dynamic", r#"{"shape":[2,3],"columns":[1,4,2,5,3,6]}"#),
        ("glam", "[[1.0,2.0],[3.0,4.0]]"),
        ("empty", "[[],[]]"),
    ] {
        assert_eq!(folder.dt(&["get", "all.dt", path], 0).trim_end(), json.replace('M', ROWS));
    }
}

#[test]
fn a_file_with_no_notes_has_columns() {
    let folder = Folder::new();
    dt_core::write_frame(&all().alone, std::fs::File::create(folder.path("frame.dt")).unwrap()).unwrap();
    assert_eq!(folder.dt(&["get", "frame.dt"], 0), "[[1,4],[2,5],[3,6]]\n");
    assert_eq!(folder.arrays("frame.dt")[0].2, [1, 4, 2, 5, 3, 6]);
    folder.save("noted.dt", &all().alone);
    assert_eq!(folder.dt(&["diff", "frame.dt", "noted.dt"], 0), "");
}

#[test]
fn show_gives_rows_and_then_columns() {
    let folder = Folder::new();
    folder.save("all.dt", &all());
    let wanted = [
        "alone u8 2 x 3 ",
        "plain u8 3 x 2 ",
        "list u8 20000 x 2 x 3 ",
        "cells.stress u8 40 x 2 x 3 ",
        "grid u8 1 x 2 x 2 x 3 ",
        "dynamic u8 2 x 3 ",
    ];
    assert_has(&folder.dt(&["show", "all.dt"], 0), &wanted);
}

#[test]
fn diff_names_the_row_and_the_column() {
    let folder = Folder::new();
    let mut other = all();
    other.alone[(0, 2)] = 9;
    other.cells[39].stress[(1, 0)] = 9;
    other.dynamic[(0, 2)] = 9;
    folder.save("all.dt", &all());
    folder.save("other.dt", &other);
    let wanted =
        "alone[0, 2]: 3 against 9\ncells[39].stress[1, 0]: 4 against 9\ndynamic[0, 2]: 3 against 9\n";
    assert_eq!(folder.dt(&["diff", "all.dt", "other.dt"], 1), wanted);
    folder.save("tall.dt", &(other.alone.transpose(),));
    folder.save("wide.dt", &(other.alone,));
    assert_eq!(folder.dt(&["diff", "tall.dt", "wide.dt"], 1), "0: the shape [3, 2] against [2, 3]\n");
}

#[test]
fn a_matrix_of_many_chunks_is_exported_by_rows() {
    let folder = Folder::new();
    let mut large = dt_core::blank::<SMatrix<u32, 600, 500>>();
    for number in 0..300_000 {
        large[(number / 500, number % 500)] = number as u32;
    }
    folder.save("large.dt", &*large);
    let (_, header, data) = &folder.arrays("large.dt")[0];
    assert_has(header, &["False", "(600, 500, )"]);
    assert!(data.iter().copied().eq((0..300_000).flat_map(u32::to_ne_bytes)));
}

#[test]
#[ignore = "needs numpy"]
fn numpy_goes_by_row_and_column() {
    let folder = Folder::new();
    folder.save("all.dt", &all());
    folder.dt(&["export", "all.dt", "-o", "all.npz"], 0);
    folder.python("matrices.py");
}
