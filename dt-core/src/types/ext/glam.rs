//! The types of `glam` that have padding, each as its array. The others are their arrays; see `std/wrappers.rs`.

use glam::{Affine2, Affine3A, Mat3A, Vec3A};

crate::types::sent_as! {
    Vec3A as [f32; 3], Vec3A::ZERO, |vector| vector.to_array(), |array| Ok(Vec3A::from_array(array));
    Mat3A as [[f32; 3]; 3]: Matrix, Mat3A::ZERO, Mat3A::to_cols_array_2d, |array| Ok(Mat3A::from_cols_array_2d(&array));
    Affine2 as [[f32; 2]; 3]: Matrix, Affine2::ZERO, Affine2::to_cols_array_2d, |array| Ok(Affine2::from_cols_array_2d(&array));
    Affine3A as [[f32; 3]; 4]: Matrix, Affine3A::ZERO, Affine3A::to_cols_array_2d, |array| Ok(Affine3A::from_cols_array_2d(&array));
}
