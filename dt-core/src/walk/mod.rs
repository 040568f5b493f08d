//! The contract between types and visitors. A type says what its parts are, and a visitor decides
//! what to do with them.

pub(crate) mod atom;
pub(crate) mod capability;
pub(crate) mod context;
pub(crate) mod convert;
pub(crate) mod form;
pub(crate) mod keep;
pub(crate) mod message;
pub(crate) mod prefix;
pub(crate) mod recheck;
pub(crate) mod rule;
pub(crate) mod stage;
pub(crate) mod storage;
pub(crate) mod traits;
pub(crate) mod visit;
