//! A view that is made of whole elements of its slice, which can therefore be lent as they are.
#![allow(unsafe_code)]

use super::view::{ViewMut, Viewed};
use crate::type_map::{Kind, TypeMap};
use crate::walk::{Flat, IntoMessage, Walk};
use alloc::vec::Vec;

/// Invariant: each stretch of the view that has the packed size of a `T` is all that is sent of one element of the
/// slice, whose address is `first` bytes before that of the stretch's first byte.
#[derive(Debug)]
pub struct WholeElements<'a, T> {
    view: Viewed<&'a mut [T]>,
    first: usize,
}

/// Adds the packed offset and the offset in memory of each scalar or leaf of a fixed-size type, which is at these two.
fn add_leaves(map: &TypeMap, mut packed: u64, memory: usize, leaves: &mut Vec<(u64, usize)>) {
    match map.kind {
        _ if map.facts.least == 0 => {}
        Kind::Array { element, len } if map.codec.is_none() => {
            for nth in 0..len {
                add_leaves(
                    element,
                    packed + nth as u64 * element.facts.least,
                    memory + nth * element.extent,
                    leaves,
                );
            }
        }
        Kind::Struct(fields) if map.codec.is_none() => {
            for (field, part) in TypeMap::sent(fields) {
                add_leaves(part, packed, memory + field.offset.unwrap_or(0), leaves);
                packed += part.facts.least;
            }
        }
        _ => leaves.push((packed, memory)),
    }
}

impl<'a, T: Walk> WholeElements<'a, T> {
    /// For a view that has the signature of some `T`s, unless its scalars are not those of whole elements.
    pub(crate) fn new(view: ViewMut<'a, T>) -> Option<Self> {
        let mut leaves = Vec::new();
        add_leaves(T::MAP, 0, 0, &mut leaves);
        let &(_, first) = leaves.first()?;
        let start = view.slice_address();
        let view = view.into_message();
        let is_whole = |offset: u64| {
            let element = view.address(offset).addr().wrapping_sub(first);
            let is_own = |&(packed, memory): &(u64, usize)| {
                view.address(offset + packed).addr() == element.wrapping_add(memory)
            };
            element.checked_sub(start).is_some_and(|distance| distance.is_multiple_of(size_of::<T>()))
                && leaves.iter().all(is_own)
        };
        let size = T::MAP.facts.least;
        let are_whole =
            view.size().is_multiple_of(size) && (0..view.size() / size).all(|nth| is_whole(nth * size));
        are_whole.then_some(Self { view, first })
    }

    pub(crate) fn scalars(&self) -> &Viewed<&'a mut [T]> {
        &self.view
    }

    /// It panics unless the view has so many.
    pub(crate) fn get_mut(&mut self, nth: usize) -> &mut T {
        let offset = (nth as u64).saturating_mul(T::MAP.facts.least);
        assert!(offset < self.view.size());
        // SAFETY: by the invariant this is the address of an element, which has a leaf inside the slice and so lies in
        // it. The view borrows that slice exclusively, but for the source of a pair. That shares no byte with the view,
        // and can lie only on what is sent of an element, so on nothing of this one.
        unsafe { &mut *self.view.address(offset).wrapping_sub(self.first).cast() }
    }
}
