//! Packs the value of a field's `default`, apart from its struct.
#![allow(unsafe_code)]

use crate::codec::stream::stream;
use crate::codec::{Outlet, Subject};
use crate::config::Config;
use crate::error::Result;
use crate::type_map::PackedDefault;
use crate::walk::{
    Attributes, Heap, Ledger, Message, MessageType, Out, Sealed, Visit, Walk, Walked, atom, walk_value,
};
use core::marker::PhantomData;

/// A value with its field's attributes. Its ledger is empty, so no raw pointer in it is followed.
struct Lone<T, F>(T, Ledger, PhantomData<F>);

impl<T, F> Sealed for Lone<T, F> {}

impl<T: Walk<F>, F: Attributes> Message for Lone<T, F> {
    type Sent = ();

    fn message_type(&self) -> MessageType {
        MessageType::Value(T::MAP)
    }

    fn walk<V: Visit>(&self, v: &mut V, at: V::At) -> Walked<V::At> {
        // SAFETY: the visitor has it only during this borrow, in which it is only read.
        let outer = v.context().heap.replace(unsafe { Heap::new(&self.1) });
        let walked = walk_value::<T, F, V>(&self.0, v, at, F::Lens::default());
        v.context().heap = outer;
        walked
    }
}

impl Outlet for PackedDefault {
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
    packed: &mut PackedDefault,
) -> Result<()> {
    packed.lengths.clear();
    if const { T::MAP.is_atom() } {
        packed.bytes.resize(T::MAP.facts.least as usize, 0);
        return atom::encode_in::<T, F>(config.swaps(), &value, Out::new(&mut packed.bytes));
    }
    packed.bytes.clear();
    let message = Lone::<T, F>(value, Ledger::barren(), PhantomData);
    stream(&message, config, Subject::Target, None, packed).map(drop)
}
