//! Guards the fields that give a length which a message must not change.

use super::{VisitMut, Walked};
use crate::error::error;
use core::fmt::Display;

/// Why a field keeps its value.
#[derive(Clone, Copy, Debug)]
pub struct Reasons {
    /// It may give the length of a raw pointer, which counts unless dt owns the pointer's memory.
    pub pins: bool,
    /// An array before it has [announced](crate::types::std::filled::announce) its value.
    pub is_announced: bool,
}

/// Puts a length back when dropped, so that even a panic cannot leave the sender's in its place.
struct Kept<'a, T, L: Copy> {
    field: &'a mut T,
    len: L,
    set: fn(&mut T, L),
}

impl<T, L: Copy> Drop for Kept<'_, T, L> {
    fn drop(&mut self) {
        (self.set)(self.field, self.len);
    }
}

/// Runs `walk` on field `index`, whose part `name` gives a length: that part is compared with what
/// arrives, and keeps its value.
#[inline]
pub fn keep<V: VisitMut, T, L: Copy + PartialEq + Display>(
    (v, at, field): (&mut V, V::At, &mut T),
    (index, name, reasons): (u32, &str, Reasons),
    get: fn(&T) -> L,
    set: fn(&mut T, L),
    walk: impl FnOnce(&mut V, V::At, &mut T) -> Walked<V::At>,
) -> Walked<V::At> {
    let whose = match reasons {
        Reasons { pins: true, .. } if v.context().heap.is_none() => "in the receiver",
        Reasons { is_announced: true, .. } => "in the count before it",
        _ => return walk(v, at, field),
    };
    let start = v.position(&at);
    let kept = Kept { len: get(field), field, set };
    let was_guarded = core::mem::replace(&mut v.context().is_guarded, true);
    let outcome = walk(v, at, kept.field);
    v.context().is_guarded = was_guarded;
    let theirs = get(kept.field);
    let ours = kept.len;
    if theirs != ours {
        let differs = error!(Length, "{name} is {theirs} on the wire but {ours} {whose}");
        return Err(v.context().refuse(index, start, differs));
    }
    outcome
}
