//! MPI-style marshalling: derived type maps, external32 at the speed of `memcpy`, and packing that
//! stops and resumes at any byte.
//!
//! ```
//! use dt_core::Datatype;
//!
//! #[derive(Datatype, Debug, PartialEq)]
//! struct Row {
//!     n: u16,
//!     #[datatype(len = n)]
//!     values: Vec<f32>,
//! }
//!
//! let row = Row { n: 1, values: vec![1.5] };
//! let bytes = dt_core::pack(&row)?;
//! assert_eq!(bytes, [0, 1, 0x3f, 0xc0, 0, 0]);
//! assert_eq!(dt_core::unpack::<Row>(&bytes)?, row);
//! # Ok::<(), dt_core::Error>(())
//! ```
//!
//! Every verb takes any [`Source`] or [`Target`]. The free functions use external32 and the default
//! limits, and [`Config`] has the same verbs for other settings.
//!
//! | to | use |
//! |---|---|
//! | convert a whole message | [`pack`], [`pack_into`], [`unpack`], [`unpack_into`] |
//! | work in pieces, seek, and save the position | [`packer`], [`unpacker`], [`Checkpoint`] |
//! | take fragments in any order | [`assembler`], [`shape`] |
//! | use streams | [`write()`], [`read`], [`write_frame`], [`read_frame`] |
//! | use files | the crate `dt-file` |
//! | send part of an array | [`Layout`], [`copy`] |
//! | send chosen elements, and add to what is there | [`select`], [`append`], [`combine()`] |
//! | send several things as one | a tuple, [`joined`] |
//! | send a type that has no derive | [`Proxy`], [`Contiguous`], [`Collection`] |
//! | send C structs | [`raw`], [`raw_mut`], [`Allocated`] |
//! | carry values over a network of your own | [`transport`] |
//! | compare with a peer | [`Definition`], [`Catalogue`], [`ByteSafety`] |
//!
//! # Features
//!
//! `std` (streams, frames, kernels chosen at run time) and `derive` are on by default. `glam`,
//! `half`, `indexmap`, `nalgebra`, `ndarray`, `num-complex` and `smallvec` add those crates' types, and
//! `serde` adds `#[datatype(serde)]`.
#![no_std]
#![warn(missing_debug_implementations)]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

// Each module uses only those above it.
mod error;

mod config;
mod depth;
mod hash;
mod version;

mod describe;

mod kernel;
mod number;

// These two use each other: a walk makes blanks and writes to an `Out`.
mod memory;
mod walk;

mod impls;

mod codec;

mod message;

mod layout;
mod schema;

mod combine;
mod types;

mod machine;

mod resume;

mod verbs;

pub mod transport;

#[doc(hidden)]
pub mod __private;

pub use combine::{Combinable, Combine, combine, combine_at};
pub use config::{ByteOrder, Config};
#[cfg(feature = "derive")]
pub use dt_derive::Datatype;
pub use error::{Error, ErrorKind, Result};
pub use impls::wire::CChar;
pub use layout::arrays::{Distribution, Order};
pub use layout::handle::Layout;
pub use layout::view::{View, ViewMut};
pub use machine::architecture::Architecture;
pub use machine::safety::{ByteSafety, Translation};
pub use memory::ledger::Allocator;
pub use message::allocated::{Allocatable, Allocated};
pub use message::append::{Append, append};
pub use message::raw::{Raw, RawMut, raw, raw_mut};
pub use message::select::{Index, Select, select};
pub use message::several::{Joined, joined};
pub use message::source::{New, Source, Target, blank, items, items_mut};
pub use message::values::Items;
pub use number::f128::F128;
pub use resume::assembler::shape::{Shape, shape};
pub use resume::assembler::{Assembler, assembler};
pub use resume::checkpoint::Checkpoint;
pub use resume::packer::{Packer, packer};
pub use resume::unpacker::{Unpacker, unpacker, unpacker_into};
pub use schema::catalogue::Catalogue;
pub use schema::definition::Definition;
pub use types::collection::Collection;
pub use types::contiguous::Contiguous;
pub use types::proxy::Proxy;
pub use verbs::copy::copy;
pub use verbs::regions::regions;
#[cfg(feature = "std")]
pub use verbs::stored::frame::{read_frame, read_frame_into, read_frames, write_frame};
#[cfg(feature = "std")]
pub use verbs::stream::{read, read_into, write};
pub use verbs::whole::{pack, pack_into, packed_size, unpack, unpack_allocated, unpack_into, unpack_partial};
pub use walk::traits::{Datatype, Pack, Unpack, UnpackInto};

#[doc(inline)]
pub use type_map::TypeMap;

/// The parts of a [`Definition`], for programs that inspect one.
pub mod definition {
    pub use crate::describe::Note;
    pub use crate::schema::inspect::{Case, Length, Member, Node};
}

/// The parts of a [`TypeMap`], for programs that inspect one.
pub mod type_map {
    pub use crate::describe::{Field, Kind, PackedDefault, Pointee, Scalar, Signature, TypeMap, Variant};
    pub use crate::verbs::regions::Region;
}
