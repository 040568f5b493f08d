//! Describes types: the type map, and what is computed from it alone.

mod build;
mod display;
mod path;
mod scalar;
mod signature;
mod type_map;

pub(crate) use build::Codec;
pub use build::Repr;
pub(crate) use path::{Step, field_path};
pub use scalar::Scalar;
pub use signature::Signature;
pub use type_map::{Field, Kind, LenPart, Pointee, TypeMap, Variant};
