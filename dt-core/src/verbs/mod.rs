//! Every call that moves or measures a message.

pub(crate) mod assembler;
pub(crate) mod copy;
pub(crate) mod default;
pub(crate) mod pieces;
pub(crate) mod regions;
#[cfg(feature = "std")]
pub(crate) mod stored;
#[cfg(feature = "std")]
pub(crate) mod stream;
pub(crate) mod whole;
