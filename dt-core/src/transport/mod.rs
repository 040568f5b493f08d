//! What it takes to carry values over a network of your own. `dt-mpi` is built on this alone.
//!
//! A verb uses up its source or target. An [`Outgoing`] or an [`Incoming`] holds one, so that it can be
//! labelled, measured and then packed, or have its large sub-buffers moved with no copy.
//!
//! ```
//! use dt_core::transport::{Incoming, Outgoing};
//! use dt_core::{Error, ErrorKind, Result, Source, Target};
//!
//! fn send(source: impl Source, wire: &mut Vec<u8>) -> Result<()> {
//!     let outgoing = Outgoing::new(source);
//!     let head = (outgoing.label().definition, dt_core::packed_size(outgoing.source())?);
//!     dt_core::write(&head, &mut *wire)?;
//!     dt_core::write(outgoing.source(), wire).map(drop)
//! }
//!
//! fn receive(target: impl Target, mut wire: &[u8]) -> Result<()> {
//!     let mut incoming = Incoming::new(target);
//!     let (definition, _size): (u64, u64) = dt_core::read(&mut wire)?;
//!     if definition != incoming.label().definition {
//!         return Err(Error::new(ErrorKind::Mismatch, "the peer has sent another type"));
//!     }
//!     dt_core::read_into(incoming.target(), wire).map(drop)
//! }
//!
//! let (mut wire, mut text) = (Vec::new(), String::new());
//! send("hi", &mut wire)?;
//! receive(&mut text, &wire)?;
//! assert_eq!(text, "hi");
//! assert!(receive(&mut 0_u8, &wire).is_err());
//! # Ok::<(), Error>(())
//! ```

mod incoming;
mod label;
mod outgoing;
mod split;
mod tree;

pub use incoming::Incoming;
pub use label::{Form, Label};
pub use outgoing::{Outgoing, Scattered};
pub use split::{Segment, Split};
pub use tree::{Node, Part};

use crate::config::Config;
use crate::error::Result;
use crate::layout::handle::Layout;
use crate::walk::traits::Pack;

/// What has been given to [`Config::max_memory`], for a transport that holds messages back.
pub fn memory_limit(config: &Config) -> Option<u64> {
    config.max_memory
}

/// Checks all that [`Layout::view_mut`] would of one copy, for a slice that is not at hand to be written yet.
pub fn check_can_receive<T: Pack + 'static>(layout: &Layout, slice: &[T]) -> Result<()> {
    layout.bind_disjoint(T::TYPE_MAP, slice.len(), 1, 0).map(drop)
}
