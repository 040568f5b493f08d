//! The text of `len` rules, as definitions record it.

use super::{Field, Kind, TypeMap};
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

/// A piece of a `len` expression.
#[derive(Clone, Copy, Debug)]
pub enum LenPart {
    /// Field names, operators and functions.
    Text(&'static str),
    /// An integer literal or constant.
    Number(i128),
    /// A field of a tuple, and its type.
    Position(usize, &'static TypeMap),
    /// Any other constant: its name, and its value if that can be spelled.
    Named(&'static str, fn() -> Option<String>),
    /// The generic arguments of a method.
    Turbofish(&'static [LenPart]),
    /// What a method is called on.
    Receiver(&'static [LenPart]),
}

/// The two ways in which stored bytes describe a type. Both are read, and the first is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Constants by value, and no shape entry for a tag that decides no size.
    #[default]
    Exact,
    /// Some constants by name, tuple fields as bare numbers, no brackets around a negative receiver,
    /// and a shape entry for each enum that has fields.
    Loose,
}

/// Whether a field of this type could stand where a number does.
fn is_number_like(map: &TypeMap) -> bool {
    match map.kind {
        Kind::Scalar(_) | Kind::Enum { .. } => true,
        Kind::Boxed(inner) => is_number_like(inner.type_map()),
        Kind::Converted(wire) => is_number_like(wire),
        _ => false,
    }
}

impl LenPart {
    /// `earlier` are the fields that the rule could name.
    fn spell(&self, earlier: &[Field], dialect: Dialect) -> String {
        let value = match (*self, dialect) {
            (Self::Text(text), _) | (Self::Named(text, _), Dialect::Loose) => return text.into(),
            (Self::Position(index, map), Dialect::Exact) if is_number_like(map) => {
                return format!("self.{index}");
            }
            (Self::Position(index, _), _) => return index.to_string(),
            (Self::Turbofish(parts), Dialect::Exact) => return spell(parts, &[], dialect),
            (Self::Turbofish(_), Dialect::Loose) => return String::new(),
            (Self::Receiver(parts), _) => return spell_receiver(parts, earlier, dialect),
            (Self::Number(number), _) => number.to_string(),
            (Self::Named(name, value), Dialect::Exact) => value().unwrap_or_else(|| name.into()),
        };
        // Bare, it would be the loose spelling of that field, and so open as a type that names it.
        let is_position = |field: &Field| field.name == value && field.map.is_some_and(is_number_like);
        if dialect == Dialect::Exact && earlier.iter().any(is_position) {
            format!("({value})")
        } else {
            value
        }
    }
}

fn spell(parts: &[LenPart], earlier: &[Field], dialect: Dialect) -> String {
    parts.iter().map(|part| part.spell(earlier, dialect)).collect()
}

/// Outside brackets, a minus would belong to the method's result.
fn spell_receiver(parts: &[LenPart], earlier: &[Field], dialect: Dialect) -> String {
    let text = spell(parts, earlier, dialect);
    if dialect == Dialect::Exact && text.starts_with('-') { format!("({text})") } else { text }
}

impl Field {
    /// Its `len` expressions, outermost sub-buffer first, with constants replaced by their values.
    pub fn len_rules(&self) -> Vec<String> {
        self.rules(&[], Dialect::Exact)
    }

    pub(crate) fn rules(&self, earlier: &[Self], dialect: Dialect) -> Vec<String> {
        self.len.iter().map(|parts| spell(parts, earlier, dialect)).collect()
    }
}
