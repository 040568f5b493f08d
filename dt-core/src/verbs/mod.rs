//! Every call that moves or measures a message.

pub(crate) mod copy;
pub(crate) mod default;
pub(crate) mod regions;
#[cfg(feature = "std")]
pub(crate) mod stored;
#[cfg(feature = "std")]
pub(crate) mod stream;
pub(crate) mod whole;
