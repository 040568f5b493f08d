//! Grids, plans and restart files.

mod files;
mod plans;
mod tilings;
