//! The receiver's side of one value, and the receives that wait for one.

pub(crate) mod arrival;
pub(crate) mod body;
pub(crate) mod deliver;
pub(crate) mod mailbox;
pub(crate) mod probing;
