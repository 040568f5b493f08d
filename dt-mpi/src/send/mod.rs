//! The sender's side of one value.

pub(crate) mod left;
pub(crate) mod parcel;
pub(crate) mod sending;
pub(crate) mod stream;
