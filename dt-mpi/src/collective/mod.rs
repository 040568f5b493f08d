//! The calls that all ranks make together.
//!
//! MPI's own collectives are undefined when the ranks' calls differ. So these are made of *letters*: messages between
//! two ranks, each with the stamp of its call.

// Each module uses only those above it.
pub(crate) mod turn;

pub(crate) mod mail;

pub(crate) mod values;

mod broadcast;
mod exchange;
mod lists;
mod reduce;
mod split;

mod flat;
mod reduce_each;

pub(crate) mod peers;
