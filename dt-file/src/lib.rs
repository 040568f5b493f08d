//! Files that outlive their program: read them in part, without their type, or into a type that has changed.
//!
//! ```
//! use dt_core::Datatype;
//!
//! #[derive(Datatype)]
//! struct Old { step: u32, masses: Vec<f32> }
//!
//! #[derive(Datatype)]
//! struct New {
//!     masses: Vec<f64>,
//!     #[datatype(default = 300.0)]
//!     kelvin: f64,
//!     step: u64,
//! }
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("state.dt");
//! dt_file::save(&Old { step: 7, masses: vec![0.5, 1.5, 2.5] }, &path)?;
//!
//! let file = dt_file::open(&path)?;
//! assert_eq!(file.read::<New>()?.kelvin, 300.0);
//! assert_eq!(file.read_at::<Vec<f32>>("masses[1..]")?, [1.5, 2.5]);
//! # Ok::<(), dt_core::Error>(())
//! ```
#![forbid(unsafe_code)]

/// An error of this kind, from a format string.
macro_rules! error {
    ($kind:ident, $($format:tt)+) => {
        dt_core::Error::new(dt_core::ErrorKind::$kind, format_args!($($format)+))
    };
}

/// The name of the struct in a [joint] file. No program has that type, so paths leave it out.
const JOINT: &str = "Parts";

mod file;
mod fit;
mod index;
mod number;
pub mod numpy;
mod read;
mod rule;
mod types;
mod walk;
mod write;

pub use file::{File, open};
pub use read::part::{Children, Part};
pub use read::value::Value;
pub use types::Types;
pub use write::replace::Replacement;
pub use write::{joint, save, save_with};
