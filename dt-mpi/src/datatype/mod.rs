//! Real MPI datatypes, for plain rsmpi calls.

pub(crate) mod borrowed;
mod build;
pub(crate) mod export;
pub(crate) mod handle;
