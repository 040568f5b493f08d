//! Compares our types and our machine with a peer's.

pub(crate) mod architecture;
pub(crate) mod catalogue;
mod compare;
pub(crate) mod definition;
pub(crate) mod memory;
pub(crate) mod safety;
