//! Types as data that can be stored and compared.

pub(crate) mod catalogue;
mod compare;
pub(crate) mod definition;
#[cfg(feature = "std")]
mod known;
