//! Types as data that can be stored and compared, and the memory of other machines.

pub(crate) mod catalogue;
pub(crate) mod compare;
pub(crate) mod definition;
pub(crate) mod inspect;
pub(crate) mod known;
pub(crate) mod source;

pub(crate) mod architecture;
pub(crate) mod fingerprint;
pub(crate) mod safety;

pub(crate) use definition::Definition;
pub(crate) use known::Known;
#[cfg(feature = "std")]
pub(crate) use known::packed_definition;
