//! Reads a file: from checked bytes (`stored`), through places in them (`reader`), to parts and values.

pub(crate) mod check;
mod cut;
mod each;
pub(crate) mod gathered;
mod key;
mod locate;
pub(crate) mod opened;
pub(crate) mod part;
pub(crate) mod path;
pub(crate) mod reader;
pub(crate) mod stored;
pub(crate) mod value;
