//! Changes of a type that need no attribute, and `was` for the others.

use super::by_name::{reads, refusal};
use crate::common::failure;
use crate::{open, saved};
use dt_core::Datatype;
use nalgebra::{DMatrix, Matrix2x3};
use ndarray::{Array1, Array2, ArrayD, array};

#[derive(Clone, Datatype, Debug, PartialEq)]
struct Wrapped<T>(T);

#[test]
fn a_newtype_comes_and_goes() {
    reads(&vec![300.0; 40], vec![Wrapped(300.0); 40]);
    reads(&vec![Wrapped(3_u8); 40], vec![3.0; 40]);
    reads(&Wrapped(Wrapped(String::from("a"))), String::from("a"));
    reads(&(1, 2), Wrapped((1, 2)));
    reads(&Wrapped((1, 2)), (1, 2));
    reads(&Wrapped(1..=2), 1..=2);
    reads(&Wrapped(array![1, 2]), vec![1, 2]);
    assert!(refusal::<Wrapped<i32>>(&(1, 2)).contains("the file's tuple has 2 members, we have 1"));
}

#[test]
fn an_option_that_holds_something_is_that_thing() {
    reads(&vec![Some(1.5), Some(2.5)], vec![1.5, 2.5]);
    reads(&Some(Some((1, 2))), (1, 2));
    assert!(refusal::<Vec<f64>>(&vec![Some(1.5), None]).contains("[1]: the file has None"));
}

#[test]
fn a_none_stays_at_its_level_beside_newtypes() {
    reads(&Wrapped(None::<u8>), None::<u8>);
    reads(&None::<u8>, Wrapped(None::<u8>));
    reads(&Wrapped(None::<u8>), Some(Wrapped(None::<u8>)));
    reads(&Some(Wrapped(None::<u8>)), Wrapped(None::<u8>));
}

#[test]
fn arrays_of_one_shape_are_one_thing() {
    reads(&vec![1_u8, 2], array![1.0, 2.0]);
    reads(&[1, 2], array![1, 2].into_dyn());
    reads(&array![1, 2].into_dyn(), vec![1, 2]);
    let (fixed, rows) = (Matrix2x3::new(1, 2, 3, 4, 5, 6), array![[1_i64, 2, 3], [4, 5, 6]]);
    reads(&rows, fixed);
    reads(&DMatrix::from_row_slice(2, 3, &[1, 2, 3, 4, 5, 6]), fixed);
    assert_eq!(open(saved(&fixed)).read::<ArrayD<i64>>().unwrap(), rows.clone().into_dyn());
    for (height, width) in [(0, 3), (3, 0), (1, 5), (300, 200)] {
        let matrix = DMatrix::from_fn(height, width, |row, column| (1000 * row + column) as u32);
        let array = Array2::from_shape_fn((height, width), |(row, column)| (1000 * row + column) as f64);
        reads(&matrix, array.clone());
        reads(&array, matrix);
    }
    assert!(
        refusal::<Matrix2x3<i64>>(&rows.t().to_owned()).contains("the shape [3, 2], which ours cannot have")
    );
    assert!(refusal::<Vec<i64>>(&rows.clone().into_dyn()).contains("the shape [2, 3]"));
    assert!(refusal::<Array1<i64>>(&DMatrix::from_element(1, 1, 1)).contains("the file has a matrix"));
}

#[test]
fn a_new_column_is_filled_to_its_len() {
    #[derive(Clone, Datatype, Debug, PartialEq)]
    struct Weight(f32);

    impl Default for Weight {
        fn default() -> Self {
            Self(1.0)
        }
    }

    #[derive(Datatype)]
    struct Old {
        n: u32,
        #[datatype(len = n)]
        ids: Vec<u8>,
    }

    #[derive(Datatype, Debug, PartialEq)]
    struct New {
        n: u32,
        #[datatype(len = n, default)]
        weights: Box<[Weight]>,
        #[datatype(len = n)]
        ids: Vec<u8>,
        #[datatype(len = [ids.len(), 2], default)]
        names: Vec<Vec<String>>,
        #[datatype(len = n, default, wire = u8)]
        planes: [Vec<u64>; 2],
    }

    let new = |n: usize| New {
        n: n as u32,
        weights: vec![Weight(1.0); n].into(),
        ids: vec![7; n],
        names: vec![vec![String::new(); 2]; n],
        planes: [vec![0; n], vec![0; n]],
    };
    let lens = [3, 0, 0, 20_000, 1];
    reads(&lens.map(|n| Old { n: n as u32, ids: vec![7; n] }), lens.map(new));

    #[derive(Datatype)]
    struct Huge(u64, #[datatype(len = self.0, default)] Vec<f64>);
    assert!(failure(open(saved(&(1_u64 << 50,))).read::<Huge>()).contains("max_memory"));
}

#[derive(Datatype, Debug, PartialEq)]
enum Phase {
    Solid,
    Fluid,
}

#[derive(Clone, Copy, Datatype)]
enum OldPhase {
    Solid,
    Plasma,
    Fluid,
}

#[derive(Datatype, Debug, PartialEq)]
struct Cell {
    #[datatype(was(f64, |mass| mass as f32))]
    mass: f32,
    #[datatype(was(celsius: f64, |celsius| celsius + 273.0))]
    kelvin: f64,
    #[datatype(was(OldPhase, |old| if let OldPhase::Solid = old { Phase::Solid } else { Phase::Fluid }))]
    phase: Phase,
    n: u8,
    #[datatype(len = n, was(Vec<f64>, |all| all.into_iter().map(|it| it as f32).collect()))]
    shells: Vec<f32>,
}

#[test]
fn a_field_names_its_old_type_and_a_function() {
    #[derive(Datatype)]
    struct Old {
        mass: f64,
        celsius: f32,
        phase: OldPhase,
        n: u8,
        #[datatype(len = n)]
        shells: Vec<f64>,
    }

    let old = |phase| Old { mass: 0.1, celsius: 27.0, phase, n: 1, shells: vec![0.2] };
    let new = |phase| Cell { mass: 0.1, kelvin: 300.0, phase, n: 1, shells: vec![0.2] };
    reads(
        &[OldPhase::Solid, OldPhase::Plasma, OldPhase::Fluid].map(old),
        [Phase::Solid, Phase::Fluid, Phase::Fluid].map(new),
    );
    // A new file is not converted again, even where something else has changed.
    reads(&(new(Phase::Fluid), 1_u8), (new(Phase::Fluid), 1_u64));
}

#[test]
fn a_conversion_that_cannot_tell_old_from_new_is_refused() {
    type Celsius = f64;

    #[derive(Datatype)]
    struct Heat(#[datatype(was(Celsius, |celsius| celsius + 273.0))] f64, u64);
    assert!(refusal::<Heat>(&(1.0, 1_u8)).contains("old and new files look alike"));
}

#[test]
fn a_tag_of_another_width_is_converted() {
    #[derive(Datatype)]
    #[repr(u8)]
    enum Narrow {
        Dust,
        Rock(u8),
    }
    #[derive(Datatype, Debug, PartialEq)]
    #[repr(u16)]
    enum Wide {
        Dust,
        Rock(u8),
    }
    reads(&vec![Narrow::Rock(7), Narrow::Dust], vec![Wide::Rock(7), Wide::Dust]);
}

#[test]
fn a_len_after_a_reshaped_array_keeps_its_length() -> dt_core::Result<()> {
    #[derive(Datatype)]
    struct Run<A> {
        cells: A,
        n: u8,
        #[datatype(len = n)]
        probes: Vec<u8>,
    }
    let file = open(saved(&Run { cells: Matrix2x3::repeat(1_u8), n: 2, probes: vec![4, 5] }));
    let run: Run<Array2<u8>> = file.read()?;
    assert_eq!((run.cells, run.probes), (Array2::ones((2, 3)), vec![4, 5]));
    Ok(())
}

#[test]
fn a_newtype_that_has_gone_is_converted_as_its_content() {
    #[derive(Datatype)]
    struct Seconds(f64);
    #[derive(Datatype, Debug, PartialEq)]
    struct Step(u8, #[datatype(was(f64, |seconds| (seconds * 1e3) as u32))] u32);
    reads(&(1_u8, Seconds(2.0)), Step(1, 2000));
    reads(&(1_u8, 2.0_f64), Step(1, 2000));
    reads(&(1_u8, (2_u32,)), Step(1, 2));

    // Here the file's newtype may be ours, with a wider number.
    #[derive(Datatype, Debug, PartialEq)]
    struct Millis(f32);
    #[derive(Datatype, Debug, PartialEq)]
    struct Later(u8, #[datatype(was(f64, |seconds| Millis(1e3 * seconds as f32)))] Millis);
    reads(&(1_u8, (2.0_f64,)), Later(1, Millis(2.0)));
}

#[test]
fn a_newtype_that_has_come_converts_what_was_there() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Heat(#[datatype(was(f64, |heat| heat as f32))] f32);
    reads(&vec![0.1_f64, 0.2], vec![Heat(0.1), Heat(0.2)]);
    reads(&vec![(0.1_f64,)], vec![Heat(0.1)]);
    reads(&vec![0.1_f32], vec![Heat(0.1)]);
    reads(&Some(0.1_f64), Heat(0.1));

    type Celsius = f64;
    #[derive(Datatype)]
    struct Kelvin(#[datatype(was(Celsius, |celsius| celsius + 273.0))] f64);
    assert!(refusal::<Kelvin>(&1.0).contains("old and new files look alike"));
    assert!(
        failure(open(saved(&0.1)).read::<f32>()).contains("if it is in no field, read it as its old type")
    );
}
