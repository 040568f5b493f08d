//! Describes types: the type map, and what is computed from it alone.

mod build;
pub(crate) mod constant;
mod display;
mod note;
mod path;
pub(crate) mod route;
mod rule;
mod scalar;
mod signature;
mod type_map;

pub use build::Repr;
pub(crate) use build::{Codec, Upkeep};
pub use note::Note;
pub(crate) use path::{Step, field_path};
pub(crate) use rule::Dialect;
pub use rule::LenPart;
pub use scalar::Scalar;
pub use signature::Signature;
pub use type_map::{Field, Kind, Pointee, TypeMap, Variant};
mod makeup;
mod past;
pub use makeup::Makeup;
pub use past::{PackedDefault, Past};
