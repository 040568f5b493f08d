//! Messages that say what they are: frames, and files of one frame.

pub(crate) mod file;
pub(crate) mod frame;
mod payload;
pub(crate) mod replace;
