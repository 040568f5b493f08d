//! Sources, targets, and the calls that convert a whole message at once.

pub(crate) mod messages;
pub(crate) mod raw;
pub(crate) mod regions;
pub(crate) mod source;
pub(crate) mod whole;
