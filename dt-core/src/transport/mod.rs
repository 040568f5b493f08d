//! What it takes to carry values over a network, or into a file format, of your own.
//! `dt-mpi` and `dt-file` are built on this alone.
//!
//! A call uses up its source or target. An [`Outgoing`] or an [`Incoming`] holds one, so that it can be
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

mod arrays;
mod incoming;
mod label;
mod outgoing;
mod tree;

pub use crate::codec::budget::{EMPTY_ELEMENT, byteless_limit};
pub use crate::codec::read::input::{Inlet, slices};
pub use crate::codec::split::{Segment, interleave};
pub use crate::codec::stream::{Outlet, Totals};
#[cfg(feature = "std")]
pub use crate::frame::FrameHead;
#[cfg(feature = "std")]
pub use crate::schema::known::find_type;
pub use crate::walk::len_methods::len_step;
pub use arrays::{Elements, ElementsMut, Reach, ReachMut};
pub use incoming::Incoming;
pub use label::{Form, Label};
pub use outgoing::{Outgoing, Scattered};
pub use tree::{Arrangement, LayoutNode};

use crate::config::{ByteOrder, Config};
use crate::error::Result;
use crate::layout::Layout;
use crate::resume::Unpacker;
use crate::schema::Definition;
use crate::type_map::TypeMap;
use crate::walk::{MessageType, Pack, Target};

/// What has been given to [`Config::max_memory`], for a transport that holds messages back.
pub fn memory_limit(config: &Config) -> Option<u64> {
    config.memory_limit()
}

/// These settings, for messages that are known to be whole values of the receiver's type, as those of a file are.
/// Unless a memory limit has been set, one may then take what its value needs, but for [`byteless_limit`].
pub const fn by_value(config: &Config) -> Config {
    config.by_value()
}

/// The byte order that it packs in.
pub fn byte_order(config: &Config) -> ByteOrder {
    config.order
}

/// The same, if it has been given to [`Config::byte_order`].
pub fn chosen_byte_order(config: &Config) -> Option<ByteOrder> {
    config.has_order.then_some(config.order)
}

/// The definition of a [`Label`]'s type.
pub fn definition(map: &'static TypeMap) -> Definition {
    Definition::of_message_type(MessageType::Value(map))
}

/// What has been given to [`Config::max_depth`].
pub fn depth_limit(config: &Config) -> u32 {
    config.max_depth
}

/// [`Unpacker::unpack`], with the `lengths` of [`Incoming::read`].
///
/// An unpacker goes as far as it can, so a length must be there with the last byte in front of its sub-buffer.
pub fn unpack_with_lengths<T: Target>(
    unpacker: &mut Unpacker<T>,
    window: &[u8],
    lengths: &mut dyn FnMut(u64) -> Option<u64>,
) -> Result<usize> {
    unpacker.feed(window, None, Some(lengths))
}

/// Checks all that [`Layout::view_mut`] would of one copy, for a slice that is not at hand to be written yet.
pub fn check_can_receive<T: Pack + 'static>(layout: &Layout, slice: &[T]) -> Result<()> {
    layout.bind_disjoint(T::TYPE_MAP, slice.len(), 1, 0).map(drop)
}
