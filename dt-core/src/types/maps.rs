//! Maps and sets.

use super::collection::{AsList, Collection};
use crate::impls::way::walk_by;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::IntoIter;

/// Inserts each item. `insert` tells whether its key was new.
fn insert_each<T>(items: &mut IntoIter<T>, insert: impl FnMut(T) -> bool) -> Result<(), &'static str> {
    if items.all(insert) { Ok(()) } else { Err("this key has come before") }
}

macro_rules! trees {
    ($([$($generics:tt)*] $tree:ty: $item:ty, $key:expr, $insert:expr;)*) => {$(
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

        walk_by! { [$($generics)*] $tree => AsList; }
    )*};
}

trees! {
    [K: Ord, V,] BTreeMap<K, V>: (K, V), |entry| &entry.0, |map: &mut Self, (key, value)| map.insert(key, value).is_none();
    [K: Ord,] BTreeSet<K>: K, |key| key, Self::insert;
}

#[cfg(any(feature = "std", feature = "indexmap"))]
macro_rules! tables {
    (ordered: $ordered:literal; $([$($value:ident)?] $table:ty: $item:ty, $insert:expr;)*) => {$(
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

        walk_by! { [K, $($value,)? S,] $table => AsList; }
    )*};
}

#[cfg(feature = "std")]
tables! {
    ordered: false;
    [V] std::collections::HashMap<K, V, S>: (K, V), |map: &mut Self, (key, value)| map.insert(key, value).is_none();
    [] std::collections::HashSet<K, S>: K, Self::insert;
}

#[cfg(feature = "indexmap")]
tables! {
    ordered: true;
    [V] indexmap::IndexMap<K, V, S>: (K, V), |map: &mut Self, (key, value)| map.insert(key, value).is_none();
    [] indexmap::IndexSet<K, S>: K, Self::insert;
}
