//! Arithmetic that Rust lacks: binary128, and the checked steps of a `len`.

pub(crate) mod f128;
pub(crate) mod length;
pub(crate) mod methods;
