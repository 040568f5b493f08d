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
//! # The calls that most programs need
//!
//! | call | does |
//! |---|---|
//! | [`pack`] | gives a value's bytes |
//! | [`pack_into`] | writes them into a buffer of yours |
//! | [`packed_size`] | tells how many there are |
//! | [`unpack`] | makes a new value from bytes |
//! | [`unpack_into`] | fills a value that you have, and reuses its memory |
//! | [`write_frame`] | sends a value down a stream, with its type and a checksum |
//! | [`read_frame`] | takes it from there |
//! | [`packer`] | packs in pieces, which may end at any byte |
//! | [`unpacker`] | takes such pieces |
//! | [`copy`] | moves data from one place to another, such as between two faces of a grid |
//!
//! What a call packs is a [`Source`], most often a `&value`. What it fills is a [`Target`], most often a `&mut value`. These
//! functions use external32 and the default limits, and [`Config`] has the same calls for other settings.
//!
//! # All else
//!
//! | to | use |
//! |---|---|
//! | stop a transfer, and go on in another process | [`Checkpoint`] |
//! | take fragments in any order | [`assembler`], [`shape`] |
//! | send bare bytes down a stream | [`write()`], [`read`] |
//! | use files | the crate `dt-file` |
//! | send part of an array | [`Layout`], [`items`] |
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
mod hash;
mod version;

pub mod type_map;

mod simd;

mod walk;

mod codec;

mod layout;

mod types;

mod parts;

mod schema;

mod resume;

mod api;

#[cfg(feature = "std")]
mod frame;
pub mod transport;

#[doc(hidden)]
pub mod __private;

pub use api::copy::copy;
pub use api::regions::regions;
#[cfg(feature = "std")]
pub use api::stream::{read, read_into, write};
pub use api::whole::{pack, pack_into, packed_size, unpack, unpack_allocated, unpack_into, unpack_partial};
pub use config::{ByteOrder, Config};
#[cfg(feature = "derive")]
pub use dt_derive::Datatype;
pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "std")]
pub use frame::{read_frame, read_frame_into, read_frames, write_frame};
pub use layout::arrays::{Distribution, Order};
pub use layout::handle::Layout;
pub use layout::view::{View, ViewMut};
pub use parts::allocated::Allocated;
pub use parts::append::append;
pub use parts::combine::{combine, combine_at};
pub use parts::raw::{raw, raw_mut};
pub use parts::select::select;
pub use parts::several::joined;
pub use resume::assembler::shape::{Shape, shape};
pub use resume::assembler::{Assembler, assembler};
pub use resume::checkpoint::Checkpoint;
pub use resume::packer::{Packer, packer};
pub use resume::unpacker::{Unpacker, unpacker, unpacker_into};
pub use schema::architecture::Architecture;
pub use schema::catalogue::Catalogue;
pub use schema::definition::Definition;
pub use schema::safety::{ByteSafety, Translation};
pub use types::collection::Collection;
pub use types::contiguous::Contiguous;
pub use types::proxy::Proxy;
pub use types::std::f128::F128;
#[cfg(feature = "std")]
pub use types::std::locks::threads::set_lock_timeout;
pub use types::std::wire::CChar;
pub use walk::memory::ledger::Allocator;
pub use walk::source::{Source, Target, blank, items, items_mut};
pub use walk::traits::{Datatype, Pack, Unpack, UnpackInto};

#[doc(inline)]
pub use type_map::TypeMap;

/// The parts of a [`Definition`], for programs that inspect one.
pub mod definition {
    pub use crate::type_map::nodes::{Case, Dimensioned, Length, Matrix, Member, Node, Nodes};
    pub use crate::type_map::note::Note;
}

/// What calls such as [`select`] return, and the traits in their bounds. A program seldom names these.
pub mod signatures {
    pub use crate::parts::allocated::Allocatable;
    pub use crate::parts::append::Append;
    pub use crate::parts::combine::{Combinable, Combine};
    pub use crate::parts::raw::{Raw, RawMut};
    pub use crate::parts::select::{Index, Select};
    pub use crate::parts::several::Joined;
    pub use crate::walk::source::New;
    pub use crate::walk::values::Items;
}

#[doc(hidden)]
pub use signatures::*;
