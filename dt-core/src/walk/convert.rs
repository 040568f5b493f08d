//! Walks a fixed-size value as another, inside an atom.

use super::{Visit, VisitMut, Walk, Walked};
use crate::error::Result;

/// Sends the outcome of a conversion.
#[inline(always)]
pub(crate) fn write_as<V: Visit, W: Walk>(v: &mut V, at: V::At, converted: Result<W>) -> Walked<V::At> {
    v.check(&at, 0, converted)?.walk(v, at, ())
}

/// Receives a `W` and converts it.
#[inline(always)]
pub(crate) fn read_as<V: VisitMut, W: Walk, T>(
    v: &mut V,
    at: V::At,
    value: &mut T,
    convert: impl FnOnce(W) -> Result<T>,
) -> Walked<V::At> {
    let mut wire = W::blank();
    let at = wire.walk_mut(v, at, ())?;
    *value = v.check(&at, W::MAP.facts.least as usize, convert(wire))?;
    Ok(at)
}
