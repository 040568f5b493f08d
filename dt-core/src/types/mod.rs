//! Every type that dt can send, and the traits that let in the rest.
//!
//! Invariant of each implementation of [`Walk`](crate::walk::Walk) here: its map is true of its type's memory,
//! and its marker carries the marks of all parts. Kernels, views and zero copy read and write memory by the maps alone.
//! All other types are safe code, each with an [`Adapter`](adapter::Adapter).

pub(crate) mod adapter;
pub(crate) mod collection;
pub(crate) mod contiguous;
pub(crate) mod proxy;

pub(crate) mod c;
pub(crate) mod ext;
pub(crate) mod std;

pub(crate) use adapter::{sent_as, sequences, walk_by};
pub(crate) use collection::{AsList, Collection};
pub(crate) use std::inline::record;
