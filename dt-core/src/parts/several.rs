//! Several sources or targets as one: a tuple of them, or any number that are [`joined`].

use crate::error::{Error, Result, error};
use crate::type_map::{Graph, Signature};
use crate::walk::{
    IntoMessage, Message, MessageMut, MessageType, Prefix, Sealed, Source, Target, Verdict, Visit, VisitMut,
    Walk, Walked, messages, permit,
};
use alloc::vec::Vec;

/// The source or target that [`joined`] gives.
#[derive(Clone, Debug)]
pub struct Joined<P>(Vec<P>);

/// Any number of fixed-size sources, or targets, one after another and with no count. Like a view, it matches
/// whatever has its signature.
///
/// For parts of different types, a tuple is a source or a target too.
///
/// ```
/// use dt_core::{Layout, joined};
///
/// let fields = vec![[1_u8, 2, 3], [4, 5, 6]];
/// let ends = Layout::indexed_block(1, &[0, 2], &Layout::of::<u8>()?)?;
/// let views = fields.iter().map(|field| ends.view(field, 1)).collect::<Result<Vec<_>, _>>()?;
/// assert_eq!(dt_core::pack((&9_u8, joined(views)))?, [9, 1, 3, 4, 6]);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn joined<P>(parts: impl IntoIterator<Item = P>) -> Joined<P> {
    Joined(parts.into_iter().collect())
}

/// The message of several parts.
#[derive(Debug)]
pub struct Several<P> {
    parts: P,
    message_type: MessageType,
    /// Whether the parts have no type together, though each has one.
    is_mixed: bool,
    /// Where each of some joined parts ends, if all have a size.
    ends: Vec<u64>,
}

impl<P> Sealed for Several<P> {}

impl<P> Several<P> {
    /// Of parts that are matched by their signature.
    fn flat(message_types: impl Iterator<Item = MessageType> + Clone, parts: P) -> Self {
        let add = |(signature, size): (Signature, u64), part: MessageType| {
            Some((signature.then(part.signature()?), size.checked_add(part.size()?)?))
        };
        let sum = message_types.clone().try_fold((Signature::EMPTY, 0), add);
        let is_mixed = sum.is_none() && !{ message_types }.any(|part| matches!(part, MessageType::Refused));
        Self {
            parts,
            message_type: sum
                .map_or(MessageType::Refused, |(signature, size)| MessageType::Flat(signature, size)),
            is_mixed,
            ends: Vec::new(),
        }
    }
}

#[cold]
fn mixed() -> Error {
    error!(
        Layout,
        "views, items and joined parts can only go with fixed-size values; send the others as slices or by select, or apart"
    )
}

/// Counts the scalars that a part has of the `bytes` that are left of a message.
fn take_scalars(part: &impl Message, bytes: &mut u64) -> Option<u64> {
    let share = part.message_type().size()?.min(*bytes);
    *bytes -= share;
    if share == 0 { Some(0) } else { part.scalars_in(share) }
}

/// Whether the atom of a prefix is in a part. If not, its start then counts from the next part.
fn holds(part: &impl Message, prefix: &mut Prefix<'_>) -> bool {
    let later = prefix.start.checked_sub(part.message_type().least());
    later.inspect(|&start| prefix.start = start).is_none()
}

/// Implements the messages, given a macro that walks the parts, or runs a block for each.
macro_rules! several {
    ([$($generic:ident)*] $parts:ty, $sent:ty, $each:ident $($list:tt)*) => {
        impl<$($generic: Message),*> Message for Several<$parts> {
            type Sent = $sent;

            #[inline]
            fn message_type(&self) -> MessageType {
                self.message_type
            }

            fn walk<V: Visit>(&self, v: &mut V, mut at: V::At) -> Walked<V::At> {
                if self.is_mixed {
                    return Err(v.fail(&at, 0, mixed()));
                }
                $each!(@walk [$($list)*] self, v, at, walk);
                Ok(at)
            }

            fn define(&self, graph: &mut Graph) -> usize {
                let mut parts = Vec::new();
                $each!([$($list)*] &self.parts, |part| parts.extend([part.define(graph)]));
                graph.tuple(parts)
            }

            fn has_buffered_blocks(&self) -> bool {
                let mut has = false;
                $each!([$($list)*] &self.parts, |part| has |= part.has_buffered_blocks());
                has
            }

            fn scalars_in(&self, mut bytes: u64) -> Option<u64> {
                let mut scalars = 0;
                $each!([$($list)*] &self.parts, |part| scalars += take_scalars(part, &mut bytes)?);
                Some(scalars)
            }
        }

        impl<$($generic: MessageMut),*> MessageMut for Several<$parts> {
            fn walk_mut<V: VisitMut>(&mut self, v: &mut V, mut at: V::At) -> Walked<V::At> {
                if self.is_mixed {
                    return Err(v.fail(&at, 0, mixed()));
                }
                $each!(@walk [$($list)*] self, v, at, walk_mut);
                Ok(at)
            }

            fn write_prefix(&mut self, mut prefix: Prefix<'_>) -> Result<()> {
                $each!([$($list)*] &mut self.parts, |part| if holds(part, &mut prefix) {
                    return part.write_prefix(prefix);
                });
                Ok(())
            }

            fn conclude(&self, verdict: Verdict) {
                $each!([$($list)*] &self.parts, |part| part.conclude(verdict));
            }

            fn next_message(&mut self) {
                $each!([$($list)*] &mut self.parts, |part| part.next_message());
            }

            fn combines(&self) -> bool {
                let mut combines = false;
                $each!([$($list)*] &self.parts, |part| combines |= part.combines());
                combines
            }
        }
    };
}

macro_rules! each_element {
    (@walk [] $this:ident, $v:ident, $at:ident, $walk:ident) => {
        let mut next = 0;
        loop {
            if !$this.ends.is_empty() {
                ($at, next) = $v.next_part($at, next, &$this.ends);
            }
            if next >= $this.parts.len() {
                break;
            }
            $at = $v.part($at, next as u32, |v, at| $this.parts[next].$walk(v, at))?;
            next += 1;
        }
    };
    ([] $parts:expr, |$part:ident| $body:expr) => {
        for $part in $parts {
            $body;
        }
    };
}

macro_rules! each_field {
    (@walk [$($field:tt)*] $this:ident, $v:ident, $at:ident, $walk:ident) => {
        $($at = $v.part($at, $field, |v, at| $this.parts.$field.$walk(v, at))?;)*
    };
    ([$($field:tt)*] &mut $parts:expr, |$part:ident| $body:expr) => {
        $({
            let $part = &mut $parts.$field;
            $body;
        })*
    };
    ([$($field:tt)*] &$parts:expr, |$part:ident| $body:expr) => {
        $({
            let $part = &$parts.$field;
            $body;
        })*
    };
}

several!([M] Vec<M>, (), each_element);

messages! {
    [P: IntoMessage] Joined<P> => Several<Vec<P::Message>>, |Joined(parts): Self| {
        let parts: Vec<_> = parts.into_iter().map(P::into_message).collect();
        let Several { message_type, is_mixed, .. } = Several::flat(parts.iter().map(Message::message_type), ());
        let add = |end: &mut u64, part: &P::Message| {
            *end = end.saturating_add(part.message_type().least());
            Some(*end)
        };
        let ends = if message_type.size().is_some() { parts.iter().scan(0, add).collect() } else { Vec::new() };
        Several { parts, message_type, is_mixed, ends }
    };
}

permit! { Source: #[diagnostic::do_not_recommend] [P: Source] Joined<P>; }
permit! { Target: #[diagnostic::do_not_recommend] [P: Target] Joined<P>; }

macro_rules! tuples {
    ([$($field:tt $part:ident)+] $($next_field:tt $next:ident $($rest:tt)*)?) => {
        several!([$($part)*] ($($part,)*), ($($part::Sent,)*), each_field $($field)*);

        #[diagnostic::do_not_recommend]
        impl<$($part: IntoMessage),*> IntoMessage for ($($part,)*) {
            type Message = Several<($($part::Message,)*)>;

            #[inline]
            fn into_message(self) -> Self::Message {
                let parts = ($(self.$field.into_message(),)*);
                let message_types = [$(parts.$field.message_type()),*];
                if !message_types.iter().all(|message_type| matches!(message_type, MessageType::Value(_))) {
                    return Several::flat(message_types.into_iter(), parts);
                }
                Several { parts, message_type: MessageType::Value(<<Self::Message as Message>::Sent as Walk>::MAP), is_mixed: false, ends: Vec::new() }
            }
        }

        permit! { Source: #[diagnostic::do_not_recommend] [$($part: Source),*] ($($part,)*); }
        permit! { Target: #[diagnostic::do_not_recommend] [$($part: Target),*] ($($part,)*); }
        tuples!(@next [$($field $part)*] $($next_field $next $($rest)*)?);
    };
    (@next [$($done:tt)*]) => {};
    (@next [$($done:tt)*] $field:tt $part:ident $($rest:tt)*) => {
        tuples!([$($done)* $field $part] $($rest)*);
    };
}

tuples!([0 A] 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L);
