//! One file that all ranks write and read. `dt-file` knows its format; this moves the bytes.

mod slabs;

pub(crate) mod load;
pub(crate) mod save;
