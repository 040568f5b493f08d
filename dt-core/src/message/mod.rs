//! What the verbs take: sources and targets.

pub(crate) mod allocated;
pub(crate) mod append;
pub(crate) mod raw;
pub(crate) mod select;
pub(crate) mod several;
pub(crate) mod source;
pub(crate) mod values;
