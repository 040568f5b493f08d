//! What the derive accepts and generates.

mod accepted;
mod len_methods;
mod lengths;
pub mod syntax;
