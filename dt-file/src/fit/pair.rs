//! Pairs the file's types with ours, by name. Here are the rules of what reads into what.

use super::plan::{Action, Length, Number, Step, Want};
use crate::number::{self, Format};
use crate::read::opened::Opened;
use crate::read::value::unknown_view;
use crate::types::{Types, tag_bits};
use dt_core::definition::{self, Case, Node, Note};
use dt_core::transport;
use dt_core::type_map::{Kind, Scalar, Variant};
use dt_core::{ByteOrder, Config, Error, Result, TypeMap};
use std::cell::OnceCell;
use std::collections::HashMap;

/// An action, and whether it leaves the bytes as they are if its inner steps do.
pub(super) type Paired = (Action, bool);

/// The hint for a value that only the user's function can turn into ours.
pub(super) const CONVERT: &str = "to convert it, give the field that holds it `#[datatype(was(OldType, function))]`; \
    if it is in no field, read it as its old type";

struct Pair {
    node: usize,
    want: Want,
    /// The pair that has led to it, and how.
    from: Option<(usize, &'static str, &'static str)>,
}

pub(super) struct Pairing<'a> {
    pub(super) types: &'a Types,
    config: &'a Config,
    /// Whether a type of the file that has no note is known to have none.
    is_noted: bool,
    pairs: Vec<Pair>,
    known: HashMap<(usize, usize, std::mem::Discriminant<Want>), usize>,
    /// The one that is being paired.
    current: usize,
}

/// The type that travels for this one.
pub(super) fn on_the_wire(mut map: &'static TypeMap) -> &'static TypeMap {
    loop {
        map = match map.kind() {
            Kind::Boxed(content) => content.type_map(),
            Kind::Converted(wire) => wire,
            _ => return map,
        };
    }
}

/// What an `Option` holds.
pub(super) fn content(variants: &'static [Variant]) -> Option<&'static TypeMap> {
    match variants {
        [none, some] if (none.name(), some.name()) == ("None", "Some") && none.fields().is_empty() => {
            let is_builtin = (none.discriminant(), some.discriminant()) == (0, 1);
            if let [content] = some.fields() { content.type_map().filter(|_| is_builtin) } else { None }
        }
        _ => None,
    }
}

impl<'a> Pairing<'a> {
    pub(super) fn new(types: &'a Types, file: &'a Opened) -> Self {
        Self {
            types,
            config: &file.config,
            is_noted: file.is_noted(),
            pairs: Vec::new(),
            known: HashMap::new(),
            current: 0,
        }
    }

    pub(super) fn all(mut self, node: usize, want: Want) -> Result<Vec<(Step, bool)>> {
        self.pairs.push(Pair { node, want, from: None });
        let mut steps = Vec::new();
        while let Some(&Pair { node, want, .. }) = self.pairs.get(self.current) {
            let (action, is_copy) = self.pair(node, want).map_err(|error| {
                let path = self.path() + error.path();
                error.with_path(path)
            })?;
            steps.push((Step { node, action }, is_copy));
            self.current += 1;
        }
        Ok(steps)
    }

    /// Our path to the current pair.
    pub(super) fn path(&self) -> String {
        let mut words = Vec::new();
        let mut pair = &self.pairs[self.current];
        while let Some((from, mark, name)) = pair.from {
            words.extend([name, mark]);
            pair = &self.pairs[from];
        }
        let root = match pair.want {
            Want::Items(map, _) => format!("[{}]", map.name()),
            Want::Value(map) => map.name(),
            Want::Variant(variant) => variant.name().into(),
            Want::Was(conversion) => (conversion.old)().name(),
        };
        words.into_iter().rev().fold(root, |path, word| path + word)
    }

    /// The index of a pair's step.
    pub(super) fn step(&mut self, node: usize, want: Want, mark: &'static str, name: &'static str) -> usize {
        let address = match want {
            Want::Value(map) | Want::Items(map, _) => std::ptr::from_ref(map).addr(),
            Want::Variant(variant) => std::ptr::from_ref(variant).addr(),
            Want::Was(conversion) => std::ptr::from_ref(conversion).addr(),
        };
        *self.known.entry((node, address, std::mem::discriminant(&want))).or_insert_with(|| {
            self.pairs.push(Pair { node, want, from: Some((self.current, mark, name)) });
            self.pairs.len() - 1
        })
    }

    fn differ(&self, node: usize, ours: impl std::fmt::Display) -> Error {
        match self.types.nodes()[node] {
            Node::View => unknown_view(),
            _ => error!(Mismatch, "the file has {}, we have {ours}", self.types.spell(node)),
        }
    }

    fn pair(&mut self, node: usize, want: Want) -> Result<Paired> {
        if let Some(paired) = self.reshaped(node, want) {
            return Ok(paired);
        }
        let map = match want {
            Want::Was(conversion) => {
                let step = self.step(node, Want::Value((conversion.old)()), "", "");
                return Ok((Action::Was(step, conversion.convert), false));
            }
            Want::Variant(variant) => return self.fields(node, variant.fields(), variant.removed()),
            Want::Items(element, count) => {
                self.compare_notes(node, None, || "items".into())?;
                return self
                    .sequence(node, element, Length::Exactly(count))
                    .unwrap_or_else(|| Err(self.differ(node, "items")));
            }
            Want::Value(map) => on_the_wire(map),
        };
        if let Some(paired) = self.converted_newtype(node, map)?.or_else(|| self.unwrapped(node, map)) {
            return Ok(paired);
        }
        if !matches!(map.kind(), Kind::Enum { .. }) {
            self.compare_notes(node, map.note(), || map.name())?;
        }
        let length = |counted| if counted { Length::Counted } else { Length::Computed };
        let paired = match (map.kind(), &self.types.nodes()[node]) {
            (Kind::Scalar(ours), Node::Scalar(theirs)) => scalars(*theirs, ours).map(Ok),
            (Kind::Array { element, len, .. }, _) => {
                self.sequence(node, element, Length::Exactly(len as u64))
            }
            // Unpacking checks that bytes which become text are UTF-8.
            (Kind::Buffer { element, counted, text, .. }, Node::Text(theirs) | Node::Buffer(theirs, _))
                if (text || is_byte(element.type_map())) && self.holds_bytes(node) =>
            {
                let is_copy = counted && *theirs == definition::Length::Counted;
                Some(Ok((Action::Sequence(length(counted), None, OnceCell::new()), is_copy)))
            }
            (Kind::Buffer { element, counted, text: false, .. }, _) => {
                self.sequence(node, element.type_map(), length(counted))
            }
            (Kind::Struct(fields), _) if map.has_dimensions() => {
                let is_by_columns = fields.iter().any(|field| field.name() == "columns");
                let array = self.types.dimensioned(node).filter(|array| array.is_by_columns == is_by_columns);
                array.map(|_| self.fields(node, fields, &[]))
            }
            (Kind::Struct(fields), Node::Struct(_)) => Some(self.fields(node, fields, map.removed())),
            (Kind::Enum { tag, variants, .. }, theirs) => match (content(variants), theirs) {
                (Some(content), _) if self.types.content(node).is_none() && tag == Scalar::U8 => {
                    Some(Ok((Action::Some(self.step(node, Want::Value(content), "", "")), false)))
                }
                (_, Node::Enum(their_tag, cases)) => {
                    Some(Ok(self.variants(*their_tag, cases, tag, variants)))
                }
                _ => None,
            },
            _ => None,
        };
        paired.unwrap_or_else(|| Err(self.differ(node, map.name()).with_hint(self.way_out(node))))
    }

    /// Refuses a type of ours to which the file's bytes would be another value.
    fn compare_notes(&self, node: usize, ours: Option<Note>, name: impl Fn() -> String) -> Result<()> {
        let [theirs, ours] = [self.types.note(node), ours].map(|note| note.filter(|note| note.is_binding()));
        if !self.is_noted || theirs == ours {
            return Ok(());
        }
        let name = if ours == Some(Note::Serde) { "a field with `serde`".into() } else { name() };
        Err(self.differ(node, name).with_hint(self.way_out(node)))
    }

    /// Whether the file's type is a text, or a sequence of `u8`.
    fn holds_bytes(&self, node: usize) -> bool {
        let nodes = self.types.nodes();
        match self.types.element(node) {
            Some(element) => nodes[element] == Node::Scalar(Scalar::U8),
            None => matches!(nodes[node], Node::Text(_)),
        }
    }

    /// What to do about a type of the file that does not pair with ours.
    fn way_out(&self, node: usize) -> String {
        if self.types.dimensioned(node).is_some() {
            let elements = self.types.members(node)[1].name.escape_debug();
            return format!("read it as an array with dimensions, or read its part `.{elements}` as a Vec");
        }
        CONVERT.into()
    }

    fn sequence(&mut self, node: usize, element: &'static TypeMap, length: Length) -> Option<Result<Paired>> {
        let is_copy = match (&self.types.nodes()[node], length) {
            (Node::Array(theirs, _), Length::Exactly(ours)) if *theirs != ours => {
                return Some(Err(error!(Mismatch, "the file has {theirs} elements, we have {ours}")
                    .with_hint("a Vec takes any number")));
            }
            (Node::Array(..), Length::Exactly(_))
            | (Node::Buffer(definition::Length::Counted, _), Length::Counted) => true,
            _ => false,
        };
        let step = self.step(self.types.element(node)?, Want::Value(element), "[]", "");
        Some(Ok((Action::Sequence(length, Some(step), OnceCell::new()), is_copy)))
    }

    fn variants(
        &mut self,
        their_tag: Scalar,
        cases: &[Case],
        tag: Scalar,
        variants: &'static [Variant],
    ) -> Paired {
        let order = transport::byte_order(self.config);
        let mut is_copy = their_tag == tag;
        let pair = |case: &Case| {
            let variant = variants.iter().find(|variant| names(variant, &case.name));
            is_copy &= variant.is_some_and(|variant| variant.discriminant() == case.discriminant);
            let step = self.step(case.node, Want::Variant(variant?), "::", variant?.name());
            Some((tag_bytes(tag, variant?.discriminant(), order), step))
        };
        let cases = cases.iter().map(pair).collect();
        (Action::Enum(cases), is_copy)
    }
}

fn is_byte(map: &'static TypeMap) -> bool {
    matches!(on_the_wire(map).kind(), Kind::Scalar(Scalar::U8))
}

pub(super) fn names(variant: &Variant, name: &str) -> bool {
    variant.name() == name || variant.aliases().contains(&name)
}

fn tag_bytes(tag: Scalar, discriminant: i128, order: ByteOrder) -> Vec<u8> {
    let mut bytes = vec![0; tag.width()];
    number::put(tag_bits(tag, discriminant), &mut bytes, order);
    bytes
}

fn scalars(theirs: Scalar, ours: Scalar) -> Option<Paired> {
    let number = |scalar| Format::of(scalar).map(|format| Number { scalar, format });
    Some(if theirs == ours {
        (Action::Copy, true)
    } else {
        (Action::Convert(number(theirs)?, number(ours)?), false)
    })
}
