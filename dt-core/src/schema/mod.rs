//! Types as data that can be stored and compared.

pub(crate) mod catalogue;
mod compare;
pub(crate) mod definition;
pub(crate) mod inspect;
pub(crate) mod known;
mod source;
