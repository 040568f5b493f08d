//! What simulations do: migration, grids and halos, plans, and restart files.

// Each module uses only those above it.
mod blocks;
mod given;
pub(crate) mod migrate;

mod tiling;

pub(crate) mod grid;
pub(crate) mod halo;

mod ghosts;
mod mesh;
pub(crate) mod plan;

pub(crate) mod redistribute;

pub(crate) mod file;
