//! What a receiver needs to tell whether a message fits its target.

use crate::schema::Known;
use crate::type_map::{Signature, TypeMap};
use crate::walk::MessageType;

/// What kind of source or target a [`Label`] is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// One value.
    Value,
    /// [`items`](crate::items): so many values, with no count.
    Items,
    /// A view, or several parts, of which only the signature is known.
    View,
}

/// The type of a source or a target.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Label {
    /// What it is.
    pub form: Form,
    /// The type of the value or of each item, where that is one type of the user's.
    pub type_map: Option<&'static TypeMap>,
    /// The fingerprint of the [`Definition`](crate::Definition) of the value or of each item; 0 for a view.
    pub definition: u64,
    /// The same, unless the type has [binding notes](crate::definition::Note::is_binding), which are then in it too.
    /// It is no stored format.
    pub meaning: u64,
    /// Whether the type has any notes.
    pub has_notes: bool,
    /// 1 for a value, the number of items, or that of a view's scalars.
    pub count: u64,
    /// The signature of all of it, if it is fixed-size.
    pub signature: Option<Signature>,
    /// Its packed size, if the type alone gives that.
    pub packed_size: Option<u64>,
    /// Whether a receiver is sure to get the very same value: it has no `skip`, `wire` or `with`, and is no view.
    pub is_exact: bool,
}

impl Label {
    #[inline(always)]
    pub(super) fn of(message_type: MessageType) -> Self {
        let known = message_type.map().map(Known::of);
        let each = known.and_then(|known| known.signature);
        let (form, count, signature) = match message_type {
            MessageType::Value(_) => (Form::Value, 1, each),
            MessageType::Items(_, count) => {
                (Form::Items, count as u64, each.map(|each| each.repeated(count as u64)))
            }
            MessageType::Flat(signature, _) => (Form::View, signature.scalars(), Some(signature)),
            MessageType::Refused => (Form::View, 0, None),
        };
        Self {
            form,
            type_map: message_type.map(),
            definition: known.map_or(0, |known| known.definition),
            meaning: known.map_or(0, |known| known.meaning),
            has_notes: known.is_some_and(|known| known.has_notes),
            count,
            signature,
            packed_size: message_type.size(),
            is_exact: known.is_some_and(|known| !known.is_converted && !known.skips),
        }
    }
}
