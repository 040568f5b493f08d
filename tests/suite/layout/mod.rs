//! Layouts and views.

mod cases;
mod properties;
mod regular_views;
mod views;
