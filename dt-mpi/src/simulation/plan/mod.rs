//! Exchanges that repeat.

pub(crate) mod arrays;
pub(crate) mod build;
pub(crate) mod step;
