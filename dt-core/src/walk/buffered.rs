//! What a *buffered* value tells a visitor. Such a value cannot be found again by index, as an entry of
//! a map cannot, or is converted as a whole. So when a window cuts it, the engine holds on to it.

use super::{Attributes, Depth, Plain, Second, Visit, Walk, Walked};
use crate::config::Encoding;
use crate::error::{Error, Result};
use crate::type_map::Step;
use alloc::vec::Vec;

/// Whether a value that has arrived is sure to pack back to the bytes that came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fidelity {
    /// It is.
    Exact,
    /// It may be rounded, or change its order.
    Loose,
}

/// How a value that has arrived is taken in.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub(crate) fidelity: Fidelity,
    /// Whether what has half arrived may move to another thread whenever the target may.
    pub(crate) movable: bool,
}

/// What is left of the limits, for the last step of a buffered value.
pub trait Allowance {
    /// Pays for `count` things of `size` bytes.
    fn charge(&mut self, count: usize, size: usize) -> Result<()>;

    /// How much deeper the value may nest.
    fn depth(&self) -> Depth;

    /// The encoding that the value is known to have begun in, if a checkpoint has told.
    fn encoding(&self) -> Encoding;
}

/// Why a value that has arrived is not taken. The error's offset counts from the value's start.
#[derive(Debug)]
pub struct Refusal {
    pub(crate) error: Error,
    /// The element at fault, if one is.
    pub(crate) index: Option<usize>,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, index: None }
    }
}

/// Walks any value, an atom too, with no step of its own in an error's path.
#[inline(always)]
pub(crate) fn walk_value<T: Walk<F>, F: Attributes, V: Visit>(
    value: &T,
    v: &mut V,
    at: V::At,
    lens: F::Lens,
) -> Walked<V::At> {
    if const { T::MAP.is_atom() } {
        v.field::<T, F>(at, Step::NO_FIELD, value, lens)
    } else {
        value.walk(v, at, lens)
    }
}

/// What the iterator of a collection of `T` may yield: a `T`, a `&T`, or the `(&K, &V)` of a pair.
#[diagnostic::on_unimplemented(
    message = "iterating over a collection of `{T}` cannot yield `{Self}`",
    note = "it must yield the item, a reference to it, or `(&K, &V)` for the item `(K, V)`"
)]
pub trait Entry<T, F: Attributes> {
    /// The part that no two entries share.
    type Key: Walk<Self::KeyAttributes>;
    /// Its attributes.
    type KeyAttributes: Attributes;

    /// That part, and its lengths.
    fn key(&self, lens: F::Lens) -> (&Self::Key, <Self::KeyAttributes as Attributes>::Lens);

    /// Walks it as the `T` that it stands for.
    fn walk_entry<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At>;
}

macro_rules! items {
    ($($item:ty),*) => {$(
        impl<T: Walk<F>, F: Attributes> Entry<T, F> for $item {
            type Key = T;
            type KeyAttributes = F;

            #[inline(always)]
            fn key(&self, lens: F::Lens) -> (&T, F::Lens) {
                (self, lens)
            }

            #[inline(always)]
            fn walk_entry<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                walk_value::<T, F, V>(self, v, at, lens)
            }
        }
    )*};
}

items!(T, &T);

macro_rules! pairs {
    ($([$($generics:tt)*] $attributes:ty => $value_attributes:ty;)*) => {$(
        impl<K: Walk, T: Walk<$value_attributes>, $($generics)*> Entry<(K, T), $attributes> for (&K, &T) {
            type Key = K;
            type KeyAttributes = Plain;

            #[inline(always)]
            fn key(&self, _: <$attributes as Attributes>::Lens) -> (&K, ()) {
                (self.0, ())
            }

            #[inline(always)]
            fn walk_entry<V: Visit>(&self, v: &mut V, at: V::At, lens: <$attributes as Attributes>::Lens) -> Walked<V::At> {
                let at = v.field::<K, Plain>(at, 0, self.0, ())?;
                v.field::<T, $value_attributes>(at, 1, self.1, lens)
            }
        }
    )*};
}

pairs! {
    [] Plain => Plain;
    [F: Attributes] Second<F> => F;
}

/// The entries of a collection, which can be gone through more than once, though not by index.
pub trait Listing<T, F: Attributes>: Copy {
    /// Whether they come in an order that equal collections share. If not, they are sorted.
    const ORDERED: bool;

    /// Whether a receiver refuses two entries with the same [key](Entry::key).
    const HAS_KEYS: bool = false;

    /// What stands for each.
    type Entry: Entry<T, F>;

    /// How many it says there are.
    fn count(self) -> usize;

    /// All of them.
    fn entries(self) -> impl Iterator<Item = Self::Entry>;

    /// Whether a receiver would take entries with these keys.
    fn are_distinct(_keys: Vec<<Self::Entry as Entry<T, F>>::Key>) -> bool {
        true
    }
}
