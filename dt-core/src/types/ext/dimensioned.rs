//! What arrays with dimensions share: those go first, and tell how many elements follow.

use crate::error::{Error, error};
use crate::type_map::{Field, LenPart, Repr, TypeMap};
use crate::walk::attributes::Len;
use crate::walk::{Count, Plain, Rule, Walk};
use alloc::vec::Vec;

pub(super) const RULE: Rule = Rule::new(Count::Dimensions, "array");

/// The field that holds the elements.
pub(super) const fn elements<T: Walk>(name: &'static str) -> Field {
    assert!(T::MAP.facts.fixed, "an array with dimensions needs fixed-size elements");
    Field::__new(name, None, <Vec<T> as Walk<Len<Plain, false>>>::MAP)
        .__bounded(&[&[LenPart::Text("product(shape)")]], None)
}

/// The map of an array `A`, whose `fields` are its dimensions and its [`elements`].
pub(super) const fn map<A>(fields: &'static [Field]) -> TypeMap {
    TypeMap::__struct::<A>(Repr::Dimensioned, fields)
}

#[cold]
pub(super) fn unfit(shape: &[u64]) -> Error {
    error!(Length, "no array has the shape {shape:?}")
}
