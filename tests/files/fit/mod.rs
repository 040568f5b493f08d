//! Reading into a type that has changed.

mod by_name;
mod changes;
mod numbers;
