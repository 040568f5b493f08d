//! The calls that move or measure a whole message.

pub(crate) mod copy;
pub(crate) mod past;
pub(crate) mod regions;
#[cfg(feature = "std")]
pub(crate) mod stream;
pub(crate) mod whole;
