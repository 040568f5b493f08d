//! What simulations do: migration, grids and halos, plans, and restart files.

// Each module uses only those above it.
pub(crate) mod grid;
pub(crate) mod migrate;

pub(crate) mod halo;

mod ghosts;
mod mesh;

pub(crate) mod file;
pub(crate) mod plan;
