//! Real MPI datatypes, in plain calls.

mod c_structs;
mod export;
