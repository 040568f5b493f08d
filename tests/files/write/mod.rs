//! Saving.

mod joint;
mod replacing;
mod saved_loads;
