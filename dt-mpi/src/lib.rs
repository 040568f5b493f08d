//! Sends any [`dt_core::Datatype`] over MPI, through rsmpi's communicators.
//!
//! ```no_run
//! use dt_mpi::CommunicatorExt;
//! use dt_mpi::mpi::traits::Communicator;
//!
//! let universe = dt_mpi::mpi::initialize().unwrap();
//! let world = universe.world();
//! if world.rank() == 0 {
//!     world.dt().send(&vec![String::from("any"), String::from("size")], 1, 0)?;
//! } else if world.rank() == 1 {
//!     let (words, _) = world.dt().receive::<Vec<String>>(0, 0)?;
//!     assert_eq!(words, ["any", "size"]);
//! }
//! # Ok::<(), dt_core::Error>(())
//! ```
//!
//! [`Channel`] has the calls that carry values and check their types. [`MpiDatatype`] is for plain
//! rsmpi calls, and for ranks that are written in C.
#![warn(missing_debug_implementations)]

// Each module uses only those above it.
mod sys;

mod handles;

mod envelope;
mod export;
mod scratch;

mod arrival;
mod borrowed;

mod mailbox;
mod pipeline;

mod transfer;

mod channel;

mod collective;
mod peers;
mod point_to_point;

pub use borrowed::{Borrowed, Exclusive};
pub use channel::{ANY, Channel, CommunicatorExt, NOBODY};
/// The `dt-core` that this crate carries values of.
pub use dt_core;
pub use export::{Buffer, MpiDatatype};
/// The version of rsmpi that this crate extends.
pub use mpi;
pub use peers::Peers;
pub use point_to_point::{ReceiveRequest, SendRequest, Status};

/// Builds an error from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($format:tt)+) => {
        dt_core::__private::transport::new_error(dt_core::ErrorKind::$kind, format_args!($($format)+))
    };
}
use error;

#[cfg(doctest)]
#[doc = include_str!("../../docs/mpi.md")]
mod manual {}
