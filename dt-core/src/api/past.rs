//! Packs what a field's `default` or `was` gives, apart from its struct.

use crate::codec::stream::stream;
use crate::codec::{Extent, Options, Outlet, Subject, fetch, slices};
use crate::config::Config;
use crate::error::Result;
use crate::type_map::{PackedField, Packing};
use crate::walk::{
    Attributes, Ledger, Message, MessageType, Nested, Out, Sealed, Unpack, Value, Visit, Walk, Walked, atom,
};
use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::marker::PhantomData;

/// A value with its field's attributes. No raw pointer in it is followed.
struct Lone<T, F>(T, PhantomData<F>);

impl<T, F> Sealed for Lone<T, F> {}

impl<T: Walk<F>, F: Attributes> Message for Lone<T, F> {
    type Sent = ();

    fn message_type(&self) -> MessageType {
        MessageType::Value(T::MAP)
    }

    fn walk<V: Visit>(&self, v: &mut V, at: V::At) -> Walked<V::At> {
        Ledger::show_alone::<T, F, V>(&self.0, v, at)
    }
}

impl Outlet for PackedField {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn note_length(&mut self, length: u64) {
        self.lengths.push(length);
    }
}

/// Its `len` is not known here, so it is packed as a target is, unchecked.
#[inline]
pub fn pack_default<T: Walk<F>, F: Attributes>(
    value: T,
    config: &Config,
    packed: &mut PackedField,
) -> Result<()> {
    packed.lengths.clear();
    if const { T::MAP.is_atom() } {
        packed.bytes.resize(T::MAP.facts.least as usize, 0);
        return atom::encode_in::<T, F>(config.swaps(), &value, Out::new(&mut packed.bytes));
    }
    packed.bytes.clear();
    let message = Lone::<T, F>(value, PhantomData);
    stream(&message, config, Subject::Target, None, packed).map(drop)
}

/// Replaces a packed `Old` by what `convert` makes of it.
pub fn convert_packed<Old: Unpack, T: Walk<F>, F: Attributes>(
    convert: fn(Old) -> T,
    config: &Config,
    packed: &mut PackedField,
) -> Result<()> {
    let mut old = crate::walk::source::blank::<Old>();
    let mut lengths = packed.lengths.iter().copied();
    let options = Options { lengths: Some(&mut |_| lengths.next()), ..Options::new(config.swaps()) };
    let extent = Extent::Exactly(packed.bytes.len() as u64);
    fetch(&mut Value(&mut *old), config, extent, &mut slices([&packed.bytes[..]].into_iter()), options)?;
    pack_default::<T, F>(convert(*old), config, packed)
}

/// A type with sub-buffers at these `Levels`, such as `((),)` for one, whose elements have a default.
pub trait Column<F, Levels> {
    /// Packs that.
    const ELEMENT: Packing;
}

impl<T: Walk<F> + Default, F: Attributes> Column<F, ()> for T {
    const ELEMENT: Packing = |config, packed| pack_default::<T, F>(T::default(), config, packed);
}

macro_rules! columns {
    ($($(#[$only:meta])? [$($generics:tt)*] $type:ty => $attributes:ident, $levels:ty;)*) => {$(
        $(#[$only])?
        impl<T: Column<F::$attributes, $levels>, F: Nested, L, $($generics)*> Column<F, (L,)> for $type {
            const ELEMENT: Packing = T::ELEMENT;
        }
    )*};
}

columns! {
    [] Vec<T> => Element, L;
    [] Box<[T]> => Element, L;
    [] VecDeque<T> => Element, L;
    #[cfg(feature = "smallvec")] [A: smallvec::Array<Item = T>] smallvec::SmallVec<A> => Element, L;
    #[cfg(feature = "nalgebra")] [] nalgebra::DVector<T> => Element, L;
    [const N: usize] [T; N] => Content, (L,);
}

/// `Columns::<T, F, Levels>::ELEMENT` finds the inherent constant if `T` is a `Column`, and else that of [`NoColumn`].
#[derive(Debug)]
pub struct Columns<T, F, Levels>(PhantomData<(T, F, Levels)>);

impl<T: Column<F, Levels>, F, Levels> Columns<T, F, Levels> {
    /// It is one.
    pub const ELEMENT: Option<Packing> = Some(T::ELEMENT);
}

/// The fallback of [`Columns`].
pub trait NoColumn {
    /// It is none.
    const ELEMENT: Option<Packing> = None;
}

impl<T, F, Levels> NoColumn for Columns<T, F, Levels> {}
