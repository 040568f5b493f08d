//! Calls between two ranks.

mod point_to_point;
mod requests;
