//! The visitors. The wire format is implemented here, once for each direction.

pub(crate) mod budget;
mod bulk;
pub(crate) mod cursor;
pub(crate) mod journal;
pub(crate) mod message;
pub(crate) mod output;
pub(crate) mod pack;
pub(crate) mod prefix;
pub(crate) mod reshape;
pub(crate) mod sink;
pub(crate) mod survey;
pub(crate) mod unpack;
mod unpack_sequence;
mod unpack_text;
