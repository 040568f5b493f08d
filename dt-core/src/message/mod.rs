//! What the verbs take: sources and targets.

pub(crate) mod allocated;
pub(crate) mod raw;
pub(crate) mod source;
pub(crate) mod values;
