//! The tests of `dt-core` that can share a process. They are one program, so that what they share is built once.

#[path = "../common/c_shapes.rs"]
mod c_samples;
#[path = "../common/mod.rs"]
mod common;

mod allocated;
mod c_mpi;
mod c_shapes;
mod c_structs;
mod containers;
mod depth;
mod derive;
mod derive_syntax;
mod edges;
mod errors;
mod frames;
mod geometry;
mod hostile_code;
mod layout_cases;
mod layout_properties;
mod len_methods;
mod lengths;
mod locks;
mod parts;
mod peers;
mod properties;
mod proxies;
mod regular_views;
mod resume;
mod reuse;
mod runs;
mod serde_fields;
mod transport;
mod views;
mod ways_in;
