//! The tests of `dt-core` that can share a process. They are one program, so that what they share is built once.
//! Each module is named after the folder of the source that it tests.

#[path = "../common/c_shapes.rs"]
mod c_samples;
#[path = "../common/mod.rs"]
mod common;

mod codec;
mod derive;
mod frame;
mod layout;
mod parts;
mod resume;
mod schema;
mod transport;
mod types;
