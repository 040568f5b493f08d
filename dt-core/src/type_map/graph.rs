//! Finds the nodes of a message's type.

use super::nodes::{Case, Length, Member, Node, Nodes};
use super::{Dialect, Field, Kind, Note, Repr, Scalar, TypeMap};
use alloc::collections::BTreeMap;
use alloc::string::ToString;
use alloc::vec::Vec;
use core::any::TypeId;

/// Which notes a definition has.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Notes {
    #[default]
    None,
    Binding,
    All,
}

/// Each method adds a type, and gives its index.
#[derive(Debug, Default)]
pub struct Graph {
    pub(crate) dialect: Dialect,
    pub(crate) notes: Notes,
    pub(crate) found: Nodes,
    /// The derived types met so far. Every cycle goes through one.
    pub(crate) derived: BTreeMap<TypeId, usize>,
}

impl Graph {
    pub(crate) fn value(&mut self, map: &'static TypeMap) -> usize {
        let is_derived = matches!(map.kind, Kind::Struct(_) | Kind::Enum { .. }) && map.repr != Repr::Builtin;
        if let Some(&known) = self.derived.get(&map.id()).filter(|_| is_derived) {
            return known;
        }
        let index = match map.kind {
            Kind::Boxed(content) => self.value(content.type_map()),
            Kind::Converted(wire) => self.value(wire),
            _ => {
                // Its parts may lead back to it, so it has its place first.
                let index = self.found.add(Node::View);
                self.derived.extend(is_derived.then(|| (map.id(), index)));
                self.found.nodes[index] = self.node(map.kind);
                index
            }
        };
        let is_wanted = |note: &Note| match self.notes {
            Notes::None => false,
            Notes::Binding => note.is_binding(),
            Notes::All => true,
        };
        if let Some(note) = map.note.filter(is_wanted) {
            self.found.notes.resize(self.found.nodes.len(), None);
            self.found.notes[index] = Some(note);
        }
        index
    }

    fn node(&mut self, kind: Kind) -> Node {
        let length = |counted| if counted { Length::Counted } else { Length::Computed };
        match kind {
            Kind::Scalar(scalar) => Node::Scalar(scalar),
            Kind::Array { element, len } => Node::Array(len as u64, self.value(element)),
            Kind::Buffer { counted, text: true, .. } => Node::Text(length(counted)),
            Kind::Buffer { counted, element, .. } => {
                Node::Buffer(length(counted), self.value(element.type_map()))
            }
            Kind::Struct(fields) => self.fields(fields),
            Kind::Enum { tag, variants } => {
                let cases = variants.iter().map(|variant| {
                    let fields = self.fields(variant.fields);
                    Case::new(variant.name, variant.discriminant, self.found.add(fields))
                });
                Node::Enum(tag, cases.collect())
            }
            Kind::Boxed(_) | Kind::Converted(_) => unreachable!("these have no node of their own"),
        }
    }

    fn fields(&mut self, fields: &'static [Field]) -> Node {
        let members = fields.iter().enumerate().filter_map(|(index, field)| {
            let len = field.rules(&fields[..index], self.dialect).join(", ");
            Some(Member::new(field.name, len, self.value(field.map?)))
        });
        Node::Struct(members.collect())
    }

    /// So many adjacent scalars of a view.
    pub(crate) fn run(&mut self, scalar: Scalar, count: u64) -> usize {
        let one = self.found.add(Node::Scalar(scalar));
        if count == 1 { one } else { self.found.add(Node::Array(count, one)) }
    }

    /// Parts one after another.
    pub(crate) fn tuple(&mut self, parts: Vec<usize>) -> usize {
        let members =
            parts.into_iter().enumerate().map(|(index, part)| Member::new(index.to_string(), "", part));
        self.found.add(Node::Struct(members.collect()))
    }
}
