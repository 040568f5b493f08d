//! What a receiver needs to tell whether a message fits its target.

use crate::describe::{Signature, TypeMap};
use crate::engine::message::Outline;
use crate::schema::definition::Definition;

/// What kind of source or target a [`Label`] is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// One value.
    Value,
    /// [`items`](crate::items): so many values, with no count.
    Items,
    /// A view, of which only the signature is known.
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
    /// The fingerprint of the [`Definition`] of the value or of each item; 0 for a view.
    pub definition: u64,
    /// 1 for a value, the number of items, or that of a view's scalars.
    pub count: u64,
    /// The signature of all of it, if it is fixed-size.
    pub signature: Option<Signature>,
    /// Its packed size, if the type alone gives that.
    pub packed_size: Option<u64>,
}

impl Label {
    #[inline(always)]
    pub(super) fn of(outline: Outline) -> Self {
        let (form, definition, count, signature) = match outline {
            Outline::Value(map) => {
                let (definition, signature) = Definition::fingerprints(map);
                (Form::Value, definition, 1, signature)
            }
            Outline::Items(map, count) => {
                let (definition, signature) = Definition::fingerprints(map);
                (Form::Items, definition, count as u64, signature.map(|each| each.repeated(count as u64)))
            }
            Outline::Flat(signature, _) => (Form::View, 0, signature.scalars(), Some(signature)),
            Outline::Refused => (Form::View, 0, 0, None),
        };
        Self { form, type_map: outline.map(), definition, count, signature, packed_size: outline.size() }
    }
}
