//! The transforms of `nalgebra` and `glam`, against their numbers.

use dt_core::{Unpack, pack, unpack};
use nalgebra::{
    Isometry2, Isometry3, IsometryMatrix2, Quaternion, Rotation2, Similarity2, Translation2, Unit,
};
use std::fmt::Debug;

#[track_caller]
fn has<T: Unpack + Debug + PartialEq>(value: T, numbers: &[f32]) {
    let bytes: Vec<u8> = numbers.iter().flat_map(|number| number.to_be_bytes()).collect();
    assert_eq!(pack(&value).unwrap(), bytes);
    assert_eq!(unpack::<T>(&bytes).unwrap(), value);
}

#[test]
fn those_of_nalgebra_travel_as_their_fields() {
    let (shift, turn) = (
        Translation2::new(5.0_f32, 6.0),
        Rotation2::from_matrix_unchecked(nalgebra::Matrix2::new(0.0, -1.0, 1.0, 0.0)),
    );
    has(shift, &[5.0, 6.0]);
    has(turn, &[0.0, 1.0, -1.0, 0.0]);
    has(IsometryMatrix2::from_parts(shift, turn), &[0.0, 1.0, -1.0, 0.0, 5.0, 6.0]);
    let isometry = Isometry2::from_parts(shift, Unit::new_unchecked(nalgebra::Complex::new(0.0, 1.0)));
    has(Similarity2::from_isometry(isometry, 2.0), &[0.0, 1.0, 5.0, 6.0, 2.0]);
    let half_turn = Unit::new_unchecked(Quaternion::new(0.0_f32, 1.0, 0.0, 0.0));
    has(Isometry3::from_parts([1.0, 2.0, 3.0].into(), half_turn), &[1.0, 0.0, 0.0, 0.0, 1.0, 2.0, 3.0]);
    assert!(
        unpack::<Similarity2<f32>>(&[0; 20])
            .unwrap_err()
            .to_string()
            .contains("a similarity cannot scale by zero (at byte 16)")
    );
}

#[test]
fn those_of_glam_travel_as_their_columns() {
    let numbers: [f32; 12] = std::array::from_fn(|nth| nth as f32);
    has(glam::Affine2::from_cols_slice(&numbers), &numbers[..6]);
    has(glam::Affine3::from_cols_array(&numbers), &numbers);
    let doubles = numbers.map(f64::from);
    assert_eq!(
        pack(&glam::DAffine2::from_cols_slice(&doubles)).unwrap(),
        pack(dt_core::items(&doubles[..6])).unwrap()
    );
    assert_eq!(pack(&glam::DAffine3::from_cols_array(&doubles)).unwrap(), pack(&doubles).unwrap());
}
