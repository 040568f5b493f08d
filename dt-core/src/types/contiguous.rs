//! `#[datatype(contiguous)]`: containers that hold their elements in one slice.

use super::adapter::Adapter;
use super::std::indirect::map_of;
use crate::error::Result;
use crate::type_map::TypeMap;
use crate::walk::{Growth, Nested, Storage, Visit, VisitMut, Walk, Walked};
use core::ops::Range;

/// A container whose elements are one slice. It travels as a `Vec` of them, with no copy between.
///
/// Implement it, and derive with `#[datatype(contiguous)]`. The elements must be `Send`. An implementation
/// that is wrong can give errors or wrong elements, but never undefined behaviour.
///
/// ```
/// use dt_core::{Contiguous, Datatype};
///
/// /// Up to four values, with no allocation.
/// #[derive(Datatype)]
/// #[datatype(contiguous)]
/// struct Few { values: [u16; 4], len: usize }
///
/// impl Contiguous for Few {
///     type Item = u16;
///
///     fn empty() -> Self { Few { values: [0; 4], len: 0 } }
///     fn as_slice(&self) -> &[u16] { &self.values[..self.len] }
///     fn as_mut_slice(&mut self) -> &mut [u16] { &mut self.values[..self.len] }
///     fn resize_with(&mut self, len: usize, _: impl FnMut() -> u16) { self.len = len.min(4) }
/// }
///
/// assert_eq!(dt_core::unpack::<Few>(&dt_core::pack(&vec![1_u16, 2])?)?.as_slice(), [1, 2]);
/// assert!(dt_core::unpack::<Few>(&dt_core::pack(&vec![0_u16; 5])?).is_err());
/// # Ok::<(), dt_core::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    note = "`#[datatype(contiguous)]` needs `impl dt_core::Contiguous for {Self}`"
)]
pub trait Contiguous {
    /// The type of the elements.
    type Item;

    /// A container to unpack into.
    fn empty() -> Self;

    /// The elements.
    fn as_slice(&self) -> &[Self::Item];

    /// The elements, to be overwritten.
    fn as_mut_slice(&mut self) -> &mut [Self::Item];

    /// Keeps the first `len` elements, adding what `blank` gives if there are fewer.
    ///
    /// To refuse a length, take any other.
    fn resize_with(&mut self, len: usize, blank: impl FnMut() -> Self::Item);
}

/// The adapter of a [`Contiguous`] container.
#[derive(Debug)]
pub struct AsSlice;

fn home<C>(container: &C) -> Range<usize> {
    let start = core::ptr::from_ref(container).addr();
    start..start + size_of::<C>()
}

struct Resizing<'a, C>(&'a mut C);

impl<C: Contiguous> Storage<C::Item> for Resizing<'_, C> {
    #[inline(always)]
    fn items(&mut self) -> &mut [C::Item] {
        self.0.as_mut_slice()
    }

    #[inline(always)]
    fn growth(&mut self) -> Growth<'_, C::Item> {
        Growth::Blanks
    }

    #[inline(always)]
    fn resize(&mut self, len: usize, blank: impl Fn() -> C::Item) -> Result<()> {
        self.0.resize_with(len, blank);
        Ok(())
    }

    fn home(&self) -> Range<usize> {
        home(self.0)
    }
}

impl<C: Contiguous<Item: Walk<F::Element>>, F: Nested> Adapter<C, F> for AsSlice {
    type Marker = <C::Item as Walk<F::Element>>::Marker;
    const MAP: TypeMap =
        TypeMap::buffer::<C>(map_of::<C::Item, F::Element>, F::COUNTED, false).unknown_inside();

    #[inline]
    fn blank() -> C {
        C::empty()
    }

    #[inline]
    fn walk<V: Visit>(container: &C, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let (mut rule, lens) = F::split(lens, "container");
        let items = container.as_slice();
        rule.stays = !home(container).contains(&items.as_ptr().addr());
        v.sequence::<C::Item, F::Element>(at, items, rule, lens)
    }

    #[inline]
    fn walk_mut<V: VisitMut>(container: &mut C, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let (rule, lens) = F::split(lens, "container");
        v.sequence::<C::Item, F::Element>(at, &mut Resizing(container), rule, lens)
    }
}

#[cfg(feature = "smallvec")]
impl<A: smallvec::Array> Contiguous for smallvec::SmallVec<A> {
    type Item = A::Item;

    #[inline]
    fn empty() -> Self {
        Self::new()
    }

    #[inline]
    fn as_slice(&self) -> &[A::Item] {
        self
    }

    #[inline]
    fn as_mut_slice(&mut self) -> &mut [A::Item] {
        self
    }

    #[inline]
    fn resize_with(&mut self, len: usize, blank: impl FnMut() -> A::Item) {
        if self.try_reserve_exact(len.saturating_sub(self.len())).is_ok() {
            Self::resize_with(self, len, blank);
        }
    }
}

#[cfg(feature = "smallvec")]
crate::types::adapter::walk_by! {
    [A: smallvec::Array,] smallvec::SmallVec<A> => AsSlice;
}
