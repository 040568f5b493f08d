//! Messages that say what they are: frames.

pub(crate) mod frame;
mod payload;
