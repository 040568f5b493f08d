//! Each type that can be sent, and the ways in for others.

mod c_mpi;
mod c_shapes;
mod c_structs;
mod containers;
mod geometry;
mod locks;
mod proxies;
mod serde_fields;
mod ways_in;
