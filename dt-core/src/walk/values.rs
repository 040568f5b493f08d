//! The messages that values and slices make.

use super::memory::numbers::List;
use super::{
    Message, MessageMut, MessageType, Numbers, Out, Plain, Prefix, Rule, Sealed, Verdict, Visit, VisitMut,
    Walk, Walked, atom, bulk, walk_value,
};
use crate::error::Result;
use crate::type_map::{Graph, Step};
use core::ops::{Deref, DerefMut};

/// One value, behind any pointer.
#[derive(Clone, Copy, Debug)]
pub struct Value<P>(pub(crate) P);

impl<P> Sealed for Value<P> {}

impl<T: Walk, P: Deref<Target = T>> Message for Value<P> {
    const HAS_SHORTCUT: bool = T::MAP.is_atom() || T::MAP.is_small();
    type Sent = T;

    #[inline(always)]
    fn message_type(&self) -> MessageType {
        MessageType::Value(T::MAP)
    }

    #[inline(always)]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At) -> Walked<V::At> {
        walk_value::<T, Plain, V>(&self.0, v, at, ())
    }

    fn address(&self) -> Option<usize> {
        // A `Held` slice lives in this message, not in the caller's memory.
        let held = core::ptr::addr_eq(&raw const self.0, &raw const *self.0) && size_of::<T>() > 0;
        (!held).then(|| core::ptr::from_ref::<T>(&self.0).addr())
    }

    #[inline(always)]
    fn pack_at_once<const SWAP: bool>(&self, out: &mut Out) -> Option<usize> {
        if const { T::MAP.is_small() } {
            return atom::encode_small::<T, Plain, SWAP>(&self.0, out);
        }
        let out = out.try_split(T::MAP.facts.least as usize)?.0;
        atom::encode::<T, Plain, SWAP>(&self.0, out).ok().map(|()| out.len())
    }

    #[inline(always)]
    fn numbers(&self) -> Option<Numbers<'_, false>> {
        Numbers::of_value(&self.0)
    }

    #[inline(always)]
    fn as_list(&self) -> Option<List<'_>> {
        List::of_value(&self.0)
    }
}

impl<T: Walk, P: DerefMut<Target = T>> MessageMut for Value<P> {
    #[inline(always)]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At) -> Walked<V::At> {
        if const { T::MAP.is_atom() } {
            v.field::<T, Plain>(at, Step::NO_FIELD, &mut self.0, ())
        } else {
            <T as Walk>::walk_mut(&mut self.0, v, at, ())
        }
    }

    #[inline(always)]
    fn unpack_at_once<const SWAP: bool>(&mut self, bytes: &[u8]) -> Option<usize> {
        if const { T::MAP.is_small() } {
            return atom::decode_small::<T, Plain, SWAP>(&mut self.0, bytes);
        }
        let bytes = bytes.get(..T::MAP.facts.least as usize)?;
        atom::decode::<T, Plain, SWAP>(&mut self.0, bytes).ok().map(|()| bytes.len())
    }

    #[inline(always)]
    fn numbers_mut(&mut self) -> Option<Numbers<'_, true>> {
        Numbers::of_value_mut(&mut self.0)
    }

    #[inline(always)]
    fn set_list(&mut self, list: List<'_>) -> bool {
        T::set_list(&mut self.0, list)
    }
}

/// Holds a value that is itself a borrow, such as a `&str`.
#[derive(Clone, Copy, Debug)]
pub struct Held<T>(pub(crate) T);

impl<T> Deref for Held<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Held<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Elements with no count: a source from [`items`](crate::items), or a target from
/// [`items_mut`](crate::items_mut).
#[derive(Clone, Copy, Debug)]
pub struct Items<S>(pub(crate) S);

/// The message of [`Items`], which anyone can make, and so must not be one itself.
#[derive(Debug)]
pub struct Elements<I>(pub(crate) I);

impl<I> Sealed for Elements<I> {}

impl<T: Walk, S: Deref<Target = [T]>> Message for Elements<Items<S>> {
    const HAS_SHORTCUT: bool = T::MAP.is_atom() && T::MAP.is_plain();
    type Sent = ();

    #[inline(always)]
    fn pack_at_once<const SWAP: bool>(&self, out: &mut Out) -> Option<usize> {
        let items = &*self.0.0;
        let out = out.try_split(items.len() * bulk::size::<T, Plain>())?.0;
        bulk::encode::<T, Plain, SWAP>(items, out).ok().map(|()| out.len())
    }

    #[inline(always)]
    fn numbers(&self) -> Option<Numbers<'_, false>> {
        Numbers::of_items(&self.0.0)
    }

    #[inline(always)]
    fn message_type(&self) -> MessageType {
        MessageType::Items(T::MAP, self.0.0.len())
    }

    #[inline(always)]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At) -> Walked<V::At> {
        v.sequence::<T, Plain>(at, &*self.0.0, Rule::exact(self.0.0.len()), ())
    }
}

impl<T: Walk, S: DerefMut<Target = [T]>> MessageMut for Elements<Items<S>> {
    #[inline(always)]
    fn unpack_at_once<const SWAP: bool>(&mut self, bytes: &[u8]) -> Option<usize> {
        let items = &mut *self.0.0;
        let bytes = bytes.get(..items.len() * bulk::size::<T, Plain>())?;
        bulk::decode::<T, Plain, SWAP>(items, bytes).ok().map(|()| bytes.len())
    }

    #[inline(always)]
    fn numbers_mut(&mut self) -> Option<Numbers<'_, true>> {
        Numbers::of_items_mut(&mut self.0.0)
    }

    #[inline(always)]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At) -> Walked<V::At> {
        let rule = Rule::exact(self.0.0.len());
        v.sequence::<T, Plain>(at, &mut *self.0.0, rule, ())
    }

    fn write_prefix(&mut self, prefix: Prefix<'_>) -> Result<()> {
        prefix.write_by(|v| v.array::<T, Plain>(0, &mut self.0.0, ()))
    }
}

/// A message lent as a source or a target, so that it can be used more than once.
#[derive(Clone, Copy, Debug)]
pub struct Again<P>(pub(crate) P);

impl<P> Sealed for Again<P> {}

impl<M: Message, P: Deref<Target = M>> Message for Again<P> {
    const HAS_SHORTCUT: bool = M::HAS_SHORTCUT;
    type Sent = M::Sent;

    #[inline(always)]
    fn pack_at_once<const SWAP: bool>(&self, out: &mut Out) -> Option<usize> {
        self.0.pack_at_once::<SWAP>(out)
    }

    fn address(&self) -> Option<usize> {
        self.0.address()
    }

    fn define(&self, graph: &mut Graph) -> usize {
        self.0.define(graph)
    }

    fn has_buffered_blocks(&self) -> bool {
        self.0.has_buffered_blocks()
    }

    #[inline(always)]
    fn message_type(&self) -> MessageType {
        self.0.message_type()
    }

    #[inline(always)]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At) -> Walked<V::At> {
        M::walk(&self.0, v, at)
    }

    fn scalars_in(&self, bytes: u64) -> Option<u64> {
        self.0.scalars_in(bytes)
    }
}

impl<P: DerefMut<Target: MessageMut + Sized>> MessageMut for Again<P> {
    #[inline(always)]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At) -> Walked<V::At> {
        MessageMut::walk_mut(&mut *self.0, v, at)
    }

    fn write_prefix(&mut self, prefix: Prefix<'_>) -> Result<()> {
        self.0.write_prefix(prefix)
    }

    #[inline(always)]
    fn conclude(&self, verdict: Verdict) {
        self.0.conclude(verdict);
    }

    #[inline(always)]
    fn next_message(&mut self) {
        self.0.next_message();
    }

    fn combines(&self) -> bool {
        self.0.combines()
    }

    #[inline(always)]
    fn unpack_at_once<const SWAP: bool>(&mut self, bytes: &[u8]) -> Option<usize> {
        self.0.unpack_at_once::<SWAP>(bytes)
    }
}
