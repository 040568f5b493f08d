//! What the types of a file are in numpy, and their values as numpy holds them: in native order, and matrices by rows.

mod array;
mod record;

pub use array::{Array, Slice};
pub use record::{Dtype, Kind, Record};
