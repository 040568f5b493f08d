//! What C structs hold: raw pointers and C strings.

mod c_string;
mod pointer;
