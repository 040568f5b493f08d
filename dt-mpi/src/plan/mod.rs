//! Exchanges that repeat.

pub(crate) mod arrays;
pub(crate) mod build;
mod ghosts;
pub(crate) mod grid;
pub(crate) mod halo;
mod mesh;
pub(crate) mod step;
