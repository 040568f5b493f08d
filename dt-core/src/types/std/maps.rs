//! Maps and sets.

use crate::type_map::{Note, TypeMap};
use crate::types::adapter::Adapter;
use crate::types::{AsList, Collection, walk_by};
use crate::walk::{Attributes, Entry, Listing, Nested, Visit, VisitMut, Walk, Walked};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::{IntoIter, Vec};

/// A collection in which no two items have the same key.
pub trait Keyed: Collection {
    /// A map's key, or a set's item.
    type Key;
    /// Which of the two it is.
    const NOTE: Note;

    /// Whether it could hold all of these.
    fn are_distinct(keys: Vec<Self::Key>) -> bool;
}

/// The adapter of a [`Keyed`] collection.
#[derive(Debug)]
pub struct ByKey;

/// The entries of one.
#[derive(Debug)]
pub struct KeyedEntries<'a, C>(&'a C);

impl<C> Clone for KeyedEntries<'_, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C> Copy for KeyedEntries<'_, C> {}

impl<'a, C: Keyed, F: Attributes> Listing<C::Item, F> for KeyedEntries<'a, C>
where
    &'a C: IntoIterator<Item: Entry<C::Item, F, Key = C::Key>>,
{
    const ORDERED: bool = C::ORDERED;
    const HAS_KEYS: bool = true;
    type Entry = <&'a C as IntoIterator>::Item;

    #[inline]
    fn count(self) -> usize {
        self.0.count()
    }

    #[inline]
    fn entries(self) -> impl Iterator<Item = Self::Entry> {
        self.0.into_iter()
    }

    fn are_distinct(keys: Vec<C::Key>) -> bool {
        C::are_distinct(keys)
    }
}

impl<C: Keyed<Item: Walk<F::Element>>, F: Nested> Adapter<C, F> for ByKey
where
    AsList: Adapter<C, F>,
    for<'a> KeyedEntries<'a, C>: Listing<C::Item, F::Element>,
{
    type Marker = <C::Item as Walk<F::Element>>::Marker;
    const MAP: TypeMap = <AsList as Adapter<C, F>>::MAP.noted(C::NOTE);

    fn blank() -> C {
        C::empty()
    }

    fn walk<V: Visit>(collection: &C, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let (rule, lens) = F::split(lens, "collection");
        v.collection::<C::Item, F::Element, _>(at, KeyedEntries(collection), rule, lens)
    }

    fn walk_mut<V: VisitMut>(collection: &mut C, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        <AsList as Adapter<C, F>>::walk_mut(collection, v, at, lens)
    }
}

/// Inserts each item. `insert` tells whether its key was new.
fn insert_each<T>(items: &mut IntoIter<T>, insert: impl FnMut(T) -> bool) -> Result<(), &'static str> {
    if items.all(insert) { Ok(()) } else { Err("this key has come before") }
}

macro_rules! trees {
    ($([$($generics:tt)*] $tree:ty: $note:ident of $item:ty, $key:expr, $insert:expr;)*) => {$(
        impl<$($generics)*> Collection for $tree {
            type Item = $item;

            fn empty() -> Self {
                Self::new()
            }

            fn count(&self) -> usize {
                self.len()
            }

            fn refill(&mut self, items: &mut IntoIter<$item>) -> Result<(), &'static str> {
                let key: fn(&$item) -> &K = $key;
                self.clear();
                if items.as_slice().is_sorted_by(|a, b| key(a) < key(b)) {
                    // This builds the tree in one pass.
                    *self = core::mem::take(items).collect();
                    return Ok(());
                }
                insert_each(items, |item| $insert(self, item))
            }
        }

        impl<$($generics)*> Keyed for $tree {
            type Key = K;
            const NOTE: Note = Note::$note;

            fn are_distinct(keys: Vec<K>) -> bool {
                let mut seen = BTreeSet::new();
                keys.into_iter().all(|key| seen.insert(key))
            }
        }

        walk_by! { [$($generics)*] $tree => ByKey; }
    )*};
}

trees! {
    [K: Ord, V,] BTreeMap<K, V>: Map of (K, V), |entry| &entry.0, |map: &mut Self, (key, value)| map.insert(key, value).is_none();
    [K: Ord,] BTreeSet<K>: Set of K, |key| key, Self::insert;
}

#[cfg(any(feature = "std", feature = "indexmap"))]
macro_rules! tables {
    (ordered: $ordered:literal, keys: $set:ty; $([$($value:ident)?] $table:ty: $note:ident of $item:ty, $insert:expr;)*) => {$(
        impl<K: core::hash::Hash + Eq, $($value,)? S: core::hash::BuildHasher + Default> Collection for $table {
            type Item = $item;
            const ORDERED: bool = $ordered;

            fn empty() -> Self {
                Self::default()
            }

            fn count(&self) -> usize {
                self.len()
            }

            fn refill(&mut self, items: &mut IntoIter<$item>) -> Result<(), &'static str> {
                self.clear();
                self.try_reserve(items.len()).or(Err("there is no memory for the table"))?;
                insert_each(items, |item| $insert(self, item))
            }
        }

        impl<K: core::hash::Hash + Eq, $($value,)? S: core::hash::BuildHasher + Default> Keyed for $table {
            type Key = K;
            const NOTE: Note = Note::$note;

            fn are_distinct(keys: Vec<K>) -> bool {
                let mut seen = <$set>::default();
                keys.into_iter().all(|key| seen.insert(key))
            }
        }

        walk_by! { [K, $($value,)? S,] $table => ByKey; }
    )*};
}

#[cfg(feature = "std")]
tables! {
    ordered: false, keys: std::collections::HashSet<K, S>;
    [V] std::collections::HashMap<K, V, S>: Map of (K, V), |map: &mut Self, (key, value)| map.insert(key, value).is_none();
    [] std::collections::HashSet<K, S>: Set of K, Self::insert;
}

#[cfg(feature = "indexmap")]
tables! {
    ordered: true, keys: indexmap::IndexSet<K, S>;
    [V] indexmap::IndexMap<K, V, S>: Map of (K, V), |map: &mut Self, (key, value)| map.insert(key, value).is_none();
    [] indexmap::IndexSet<K, S>: Set of K, Self::insert;
}
