//! The `unsafe` implementations of [`Walk`](crate::walk::traits::Walk).
//!
//! Invariant: each map is true of its type's memory, and each marker carries the marks of all parts.
//! Kernels, views and zero copy read and write memory by the maps alone.
#![allow(unsafe_code)]

mod c_string;
pub(crate) mod filled;
pub(crate) mod indirect;
pub(crate) mod inline;
mod pointer;
mod scalars;
pub(crate) mod way;
pub(crate) mod wire;
mod wrappers;
