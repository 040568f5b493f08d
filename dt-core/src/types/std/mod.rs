//! The types of the language and of its standard library.

pub(crate) mod f128;
pub(crate) mod filled;
pub(crate) mod indirect;
pub(crate) mod inline;
pub(crate) mod locks;
pub(crate) mod maps;
pub(crate) mod queues;
pub(crate) mod scalars;
pub(crate) mod shared;
pub(crate) mod text;
pub(crate) mod values;
pub(crate) mod wire;
pub(crate) mod wrappers;
