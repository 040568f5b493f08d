//! The types of other crates, each behind the feature of that name.

#[cfg(any(feature = "ndarray", feature = "nalgebra"))]
pub(crate) mod dimensioned;
#[cfg(feature = "nalgebra")]
pub(crate) mod geometry;
#[cfg(feature = "glam")]
pub(crate) mod glam;
#[cfg(feature = "nalgebra")]
pub(crate) mod nalgebra;
#[cfg(feature = "ndarray")]
pub(crate) mod ndarray;
#[cfg(feature = "serde")]
pub(crate) mod serde;
