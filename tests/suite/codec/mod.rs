//! The writer and the reader.

mod depth;
mod edges;
mod errors;
mod hostile_code;
mod properties;
mod reuse;
mod runs;
