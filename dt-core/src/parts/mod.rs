//! Sources and targets that are more, or less, than one value.

pub(crate) mod allocated;
pub(crate) mod append;
pub(crate) mod combine;
pub(crate) mod raw;
pub(crate) mod select;
pub(crate) mod several;

pub(crate) use allocated::{Allocatable, Allocated};
