//! Safe calls over raw memory: output that is not yet initialised, blank values, runs of atoms,
//! unaligned fields and C's heap. Each file states what it relies on.
#![allow(unsafe_code)]

pub(crate) mod blank;
pub(crate) mod bulk;
pub(crate) mod ledger;
pub(crate) mod numbers;
pub(crate) mod out;
pub(crate) mod strided;
pub(crate) mod unaligned;
