//! The parts of a [`TypeMap`], for programs that inspect one.

pub(crate) mod build;
pub(crate) mod constant;
pub(crate) mod display;
pub(crate) mod graph;
pub(crate) mod map;
pub(crate) mod nodes;
pub(crate) mod note;
pub(crate) mod past;
pub(crate) mod path;
pub(crate) mod route;
pub(crate) mod rule;
pub(crate) mod scalar;
pub(crate) mod signature;

pub use map::{Field, Kind, Pointee, Region, TypeMap, Variant};
pub use past::{Conversion, PackedField, Packing};
pub use scalar::Scalar;
pub use signature::Signature;

pub(crate) use build::{Codec, Repr, Upkeep};
pub(crate) use graph::{Graph, Notes};
pub(crate) use nodes::Node;
pub(crate) use note::Note;
pub(crate) use past::Past;
pub(crate) use path::{Step, field_path};
pub(crate) use rule::{Dialect, LenPart};
