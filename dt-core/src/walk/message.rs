//! What the visitors need of anything that is packed or unpacked.

use super::memory::numbers::List;
use super::{Numbers, Out, Prefix, Reason, Sealed, Stance, Trail, Visit, VisitMut, Walk, Walked};
use crate::error::{Error, Result};
use crate::type_map::{Graph, Node, Signature, Step, TypeMap, Upkeep, field_path};
use alloc::boxed::Box;

/// The type of a whole message.
#[derive(Clone, Copy, Debug)]
pub enum MessageType {
    /// One value.
    Value(&'static TypeMap),
    /// So many values, with no count.
    Items(&'static TypeMap, usize),
    /// A view, or several fixed-size parts, with its signature and packed size.
    Flat(Signature, u64),
    /// One that could not be made. Walking it gives the reason.
    Refused,
}

impl MessageType {
    /// The packed size, if the type alone gives it.
    #[inline]
    pub fn size(self) -> Option<u64> {
        match self {
            Self::Value(map) => map.packed_size(),
            Self::Items(_, 0) => Some(0),
            Self::Items(map, count) => map.packed_size()?.checked_mul(count as u64),
            Self::Flat(_, size) => Some(size),
            Self::Refused => None,
        }
    }

    /// The type of the value, or of each item.
    pub(crate) fn map(self) -> Option<&'static TypeMap> {
        match self {
            Self::Value(map) | Self::Items(map, _) => Some(map),
            Self::Flat(..) | Self::Refused => None,
        }
    }

    /// Adds it to a graph, and gives its node. Items are an array.
    pub(crate) fn define(self, graph: &mut Graph) -> usize {
        let node = match self {
            Self::Value(map) => return graph.value(map),
            Self::Items(map, count) => Node::Array(count as u64, graph.value(map)),
            Self::Flat(..) | Self::Refused => Node::View,
        };
        graph.found.add(node)
    }

    /// Whether any part of the type, behind pointers too, is kept in one of these ways.
    pub(crate) fn has(self, ways: &[Upkeep]) -> bool {
        self.map().is_some_and(|map| !map.facts.fixed && map.any(|part| ways.contains(&part.facts.upkeep)))
    }

    /// A lower bound on the packed size.
    #[inline]
    pub(crate) fn least(self) -> u64 {
        match self {
            Self::Value(map) => map.facts.least,
            Self::Items(map, count) => map.facts.least.saturating_mul(count as u64),
            Self::Flat(_, size) => size,
            Self::Refused => 0,
        }
    }

    /// An upper bound on it.
    #[inline]
    pub(crate) fn most(self) -> u64 {
        match self {
            Self::Value(map) => map.facts.most,
            _ => self.size().unwrap_or(u64::MAX),
        }
    }

    /// The signature, if the type alone gives it.
    pub fn signature(self) -> Option<Signature> {
        match self {
            Self::Value(map) => map.signature(),
            Self::Items(map, count) => Some(map.signature()?.repeated(count as u64)),
            Self::Flat(signature, _) => Some(signature),
            Self::Refused => None,
        }
    }

    /// The error of a walk that has stopped, with its path. If it has paused, `paused` gives one for the offset.
    #[cold]
    #[inline(never)]
    pub(crate) fn explain(self, trail: Option<Box<Trail>>, paused: fn(u64) -> Error) -> Error {
        let Trail { reason, position, steps, within, .. } = *trail.unwrap_or_default();
        match reason {
            Reason::Paused => self.place(paused(position + within.unwrap_or(0)), &steps, within),
            Reason::Failed(error) => self.place(error, &steps, within),
            Reason::Interrupted(error) => error,
        }
    }

    /// Gives an error the path that `steps` lead to, innermost first, and then so many bytes `within` the leaf.
    #[cold]
    pub(crate) fn place(self, error: Error, steps: &[Step], within: Option<u64>) -> Error {
        let steps = steps.iter().rev().copied();
        error.with_path(match self {
            Self::Value(map) => field_path(map, false, steps, within),
            Self::Items(map, _) => field_path(map, true, steps, within),
            Self::Flat(..) | Self::Refused => match { steps }.next() {
                Some(Step::Field(index)) => alloc::format!("part {index}"),
                _ => "view".into(),
            },
        })
    }
}

/// Something to pack.
pub trait Message: Sealed {
    /// Whether it can often skip the engine, as one atom or a view can.
    const HAS_SHORTCUT: bool = false;

    /// The type that it travels as, if its type is that of a value.
    type Sent: Walk;

    /// Its type.
    fn message_type(&self) -> MessageType;

    /// Walks it. An atom is walked as a field with no index, and items as a slice.
    fn walk<V: Visit>(&self, v: &mut V, at: V::At) -> Walked<V::At>;

    /// Adds its type to a graph, and gives the node. That of a view has its scalars.
    fn define(&self, graph: &mut Graph) -> usize {
        self.message_type().define(graph)
    }

    /// Where its inline part is, if it has one.
    fn address(&self) -> Option<usize> {
        None
    }

    /// Whether it owns memory that a buffered collection may point to. Unpacking such a collection twice would
    /// leave that memory with no pointer.
    fn has_buffered_blocks(&self) -> bool {
        false
    }

    /// An upper bound on its packed size.
    #[inline(always)]
    fn most(&self) -> u64 {
        self.message_type().most()
    }

    /// Packs it by its shortcut, if it fits and is valid, and tells its size. It has then written all of that.
    #[inline(always)]
    fn pack_at_once<const SWAP: bool>(&self, _: &mut Out) -> Option<usize> {
        None
    }

    /// Where its numbers are, if it is nothing but those, all of one type.
    #[inline(always)]
    fn numbers(&self) -> Option<Numbers<'_, false>> {
        None
    }

    /// That of [`Walk::as_list`].
    #[inline(always)]
    fn as_list(&self) -> Option<List<'_>> {
        None
    }

    /// How many scalars its first `bytes` packed bytes hold, if that is a whole, known number.
    fn scalars_in(&self, bytes: u64) -> Option<u64> {
        self.message_type().map()?.scalars_in(bytes)
    }
}

/// What has become of a message that a target was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// All of it has come, and is sound.
    Received,
    /// It has not, or not yet.
    Incomplete,
}

/// Something to unpack into.
pub trait MessageMut: Message {
    /// Walks it.
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At) -> Walked<V::At>;

    /// Walks it, and keeps what has come if that was all of a message in order.
    #[inline(always)]
    fn take<V: VisitMut>(&mut self, v: &mut V, at: V::At) -> Walked<V::At> {
        let walked = self.walk_mut(v, at);
        if walked.is_ok() && v.stance() != Stance::Shaped {
            self.conclude(Verdict::Received);
        }
        walked
    }

    /// Writes the first scalars of an atom, given that it is fixed-size. An error's offset counts from the atom.
    fn write_prefix(&mut self, prefix: Prefix<'_>) -> Result<()> {
        prefix.write_by(|v| self.walk_mut(v, 0))
    }

    /// Hears whether what it has been given is to be kept. A call may change its mind until it drops the target.
    #[inline(always)]
    fn conclude(&self, _: Verdict) {}

    /// Gets ready for another message, keeping what the last has brought.
    #[inline(always)]
    fn next_message(&mut self) {}

    /// Whether any of it combines what arrives with what is there, so that it must not get the same bytes twice.
    fn combines(&self) -> bool {
        false
    }

    /// Takes the verdict back if the outcome is an error.
    #[inline]
    fn judged<R>(&self, outcome: Result<R>) -> Result<R> {
        outcome.inspect_err(|_| self.conclude(Verdict::Incomplete))
    }

    /// Its [`numbers`](Message::numbers), to be written.
    #[inline(always)]
    fn numbers_mut(&mut self) -> Option<Numbers<'_, true>> {
        None
    }

    /// That of [`Walk::set_list`].
    #[inline(always)]
    fn set_list(&mut self, _: List<'_>) -> bool {
        false
    }

    /// Unpacks it by its shortcut, if its bytes are there and valid.
    #[inline(always)]
    fn unpack_at_once<const SWAP: bool>(&mut self, _: &[u8]) -> Option<usize> {
        None
    }
}
