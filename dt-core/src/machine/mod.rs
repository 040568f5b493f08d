//! Compares our memory with that of another machine.

pub(crate) mod architecture;
mod fingerprint;
pub(crate) mod safety;
