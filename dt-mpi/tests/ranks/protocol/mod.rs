//! A value on its way, whatever the call.

mod containers;
mod guarantees;
mod large;
mod lifetime;
mod mix;
mod model;
mod pieces;
mod robustness;
mod stalls;
mod user_code;
