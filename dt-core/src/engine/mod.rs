//! The visitors, and the state that lets them stop and go on. The wire format is implemented here,
//! once for each direction.

pub(crate) mod budget;
pub(crate) mod entries;
pub(crate) mod journal;
pub(crate) mod message;
pub(crate) mod output;
pub(crate) mod pack;
pub(crate) mod prefix;
pub(crate) mod reshape;
pub(crate) mod resume;
pub(crate) mod stash;
pub(crate) mod unpack;
pub(crate) mod whole;
