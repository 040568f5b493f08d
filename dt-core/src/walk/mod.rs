//! Walks values. Each type says what its parts are; visitors decide what to do with them.

pub(crate) mod atom;
pub(crate) mod blank;
mod buffers;
pub(crate) mod capability;
pub(crate) mod containers;
pub(crate) mod f128;
pub(crate) mod form;
pub(crate) mod length;
pub(crate) mod pointer;
pub(crate) mod proxy;
pub(crate) mod record;
mod scalars;
pub(crate) mod traits;
pub(crate) mod unaligned;
pub(crate) mod visit;
pub(crate) mod wire;
