//! `#[datatype(collection)]`: containers that are read by iterating, and filled from all their items.

use super::adapter::Adapter;
use super::std::indirect::map_of;
use crate::error::error;
use crate::type_map::TypeMap;
use crate::walk::{
    Arrival, Attributes, Entry, Fidelity, Listing, Nested, Refusal, Visit, VisitMut, Walk, Walked,
};
use alloc::vec::{IntoIter, Vec};

/// A container that is no slice, such as a map. It travels as a `Vec` of its items.
///
/// Implement it and `IntoIterator` for `&Self`, and derive with `#[datatype(collection)]`. The iterator
/// may yield items, references to them, or for the items `(K, V)` of a map, `(&K, &V)`. The items must
/// be `Send`. An implementation that is wrong can give errors or wrong items, but never undefined behaviour.
///
/// ```
/// use dt_core::{Collection, Datatype};
///
/// /// A set of numbers below 64.
/// #[derive(Datatype)]
/// #[datatype(collection)]
/// struct Bits(u64);
///
/// impl IntoIterator for &Bits {
///     type Item = u8;
///     type IntoIter = std::vec::IntoIter<u8>;
///
///     fn into_iter(self) -> Self::IntoIter {
///         Vec::from_iter((0..64).filter(|bit| self.0 >> bit & 1 == 1)).into_iter()
///     }
/// }
///
/// impl Collection for Bits {
///     type Item = u8;
///
///     fn empty() -> Self { Bits(0) }
///     fn count(&self) -> usize { self.0.count_ones() as usize }
///     fn refill(&mut self, items: &mut std::vec::IntoIter<u8>) -> Result<(), &'static str> {
///         self.0 = 0;
///         items.try_for_each(|bit| Ok(self.0 |= 1_u64.checked_shl(bit.into()).ok_or("it is over 63")?))
///     }
/// }
///
/// assert_eq!(dt_core::pack(&Bits(0b101))?, dt_core::pack(&vec![0_u8, 2])?);
/// let error = dt_core::unpack::<Bits>(&dt_core::pack(&vec![1_u8, 64])?).err().unwrap();
/// assert_eq!(error.to_string(), "Bits[1]: it is over 63 (at byte 9)");
/// # Ok::<(), dt_core::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    note = "`#[datatype(collection)]` needs `impl dt_core::Collection for {Self}`"
)]
pub trait Collection {
    /// What it holds; for a map, `(K, V)`.
    type Item;

    /// Whether equal collections yield their items in one order. If not, as in a hash table, they
    /// are sent in the order of their keys' packed big-endian bytes.
    const ORDERED: bool = true;

    /// A collection to unpack into.
    fn empty() -> Self;

    /// How many items its iterator yields.
    fn count(&self) -> usize;

    /// Replaces its items with those that have arrived. An error is about the item that was taken last.
    ///
    /// If it holds another number of items afterwards, that is an error too.
    fn refill(&mut self, items: &mut IntoIter<Self::Item>) -> Result<(), &'static str>;
}

/// The adapter of a [`Collection`].
#[derive(Debug)]
pub struct AsList;

/// About what a table or a node takes for each item, besides the item.
const OVERHEAD: usize = 2 * size_of::<usize>();

impl<'a, C: Collection, F: Attributes> Listing<C::Item, F> for &'a C
where
    &'a C: IntoIterator<Item: Entry<C::Item, F>>,
{
    const ORDERED: bool = C::ORDERED;
    type Entry = <&'a C as IntoIterator>::Item;

    #[inline]
    fn count(self) -> usize {
        C::count(self)
    }

    #[inline]
    fn entries(self) -> impl Iterator<Item = Self::Entry> {
        self.into_iter()
    }
}

impl<C: Collection<Item: Walk<F::Element>>, F: Nested> Adapter<C, F> for AsList
where
    for<'a> &'a C: Listing<C::Item, F::Element>,
{
    type Marker = <C::Item as Walk<F::Element>>::Marker;
    const MAP: TypeMap =
        TypeMap::buffer::<C>(map_of::<C::Item, F::Element>, F::COUNTED, false).unknown_inside().rebuilt();

    fn blank() -> C {
        C::empty()
    }

    fn walk<V: Visit>(collection: &C, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let (rule, lens) = F::split(lens, "collection");
        v.collection::<C::Item, F::Element, _>(at, collection, rule, lens)
    }

    fn walk_mut<V: VisitMut>(collection: &mut C, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let arrival = Arrival { fidelity: Fidelity::Loose, movable: true };
        v.buffered::<Vec<C::Item>, F>(at, arrival, lens, |items, allowance| {
            allowance.charge(items.len(), size_of::<C::Item>() + OVERHEAD)?;
            refill(
                collection,
                items,
                8 * u64::from(F::COUNTED),
                <C::Item as Walk<F::Element>>::MAP.packed_size(),
            )
        })
    }
}

/// Has a collection take the items that have come, which follow `head` bytes and may have a fixed `size`.
fn refill<C: Collection>(
    collection: &mut C,
    items: Vec<C::Item>,
    head: u64,
    size: Option<u64>,
) -> Result<(), Refusal> {
    let count = items.len();
    let mut items = items.into_iter();
    match collection.refill(&mut items).map(|()| collection.count()) {
        Ok(held) if held == count => Ok(()),
        Ok(held) => {
            Err(error!(InvalidValue, "the collection holds {held} of the {count} items that came").into())
        }
        Err(why) => {
            let index = (count - items.len().min(count)).checked_sub(1);
            // Only where items are fixed-size is the offset of one known. Else it is the collection's.
            let offset = index.zip(size).map(|(index, size)| head + index as u64 * size);
            Err(Refusal { error: error!(InvalidValue, "{why}").after(offset.unwrap_or(0)), index })
        }
    }
}
