//! Sends any [`dt_core::Datatype`] over MPI.
//!
//! ```no_run
//! dt_mpi::run(|comm| {
//!     if comm.rank() == 0 {
//!         comm.send(&vec![String::from("any"), String::from("size")], 1, 0)?;
//!     } else if comm.rank() == 1 {
//!         let (words, _) = comm.receive::<Vec<String>>(0, 0)?;
//!         assert_eq!(words, ["any", "size"]);
//!     }
//!     Ok(())
//! })
//! ```
//!
//! [`Comm`] has the calls that carry values and check their types. [`MpiDatatype`] is for plain rsmpi calls, and
//! for ranks in C.
#![warn(missing_debug_implementations)]

// Each module uses only those above it.
mod sys;

mod datatype;
mod protocol;

mod comm;

mod collective;
mod run;

mod simulation;

pub use collective::peers::Peers;
pub use comm::Comm;
pub use comm::ranks::{ANY, NOBODY};
pub use comm::receive::{ReceiveRequest, Status};
pub use comm::request::Request;
pub use comm::send::{OwnedRequest, SendRequest, Unsent};
pub use datatype::borrowed::{Borrowed, Exclusive};
pub use datatype::export::{Buffer, MpiDatatype};
/// The `dt-core` that this crate carries values of.
pub use dt_core;
/// The version of rsmpi that this crate extends.
pub use mpi;
pub use run::run;
pub use simulation::file::load::SharedFile;
pub use simulation::file::save::FileBuilder;
pub use simulation::grid::Grid;
pub use simulation::halo::Halo;
pub use simulation::migrate::Columns;
pub use simulation::plan::arrays::{Arrays, ArraysMut, Combining, Sums, combining};
pub use simulation::plan::build::PlanBuilder;
pub use simulation::plan::step::Plan;
pub use simulation::redistribute::Redistribution;

/// Builds an error from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($format:tt)+) => {
        dt_core::Error::new(dt_core::ErrorKind::$kind, format_args!($($format)+))
    };
}
use error;

/// Calls a macro with the fields and the type parameters of each tuple, of one to twelve.
macro_rules! for_tuples {
    ($macro:ident) => {
        crate::for_tuples!($macro [] 0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L);
    };
    ($macro:ident [$($done:tt)*]) => {};
    ($macro:ident [$($done:tt)*] $field:tt $part:ident $($rest:tt)*) => {
        $macro!($($done)* $field $part);
        crate::for_tuples!($macro [$($done)* $field $part] $($rest)*);
    };
}
use for_tuples;
