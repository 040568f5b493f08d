//! Calls that all ranks make.

mod counts;
mod exchanges;
mod flat;
mod lists;
mod mismatches;
mod reduce_each;
mod reductions;
mod split;
