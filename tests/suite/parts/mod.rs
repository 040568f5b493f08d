//! Sources and targets that are no plain value.

mod allocated;
mod pieces;
