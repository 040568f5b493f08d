//! The types of a file, with the sizes that a walk needs. They may come from any bytes at all.

use dt_core::Result;
use dt_core::definition::{Case, Dimensioned, Length, Member, Node, Nodes, Note};
use dt_core::type_map::Scalar;
use std::collections::BTreeMap;

/// The [nodes](dt_core::Definition::nodes) of a file's definition, by their index. Only an index of
/// version 2 or later has notes.
#[derive(Clone, Debug)]
pub struct Types {
    nodes: Nodes,
    forms: Vec<Form>,
}

impl std::ops::Deref for Types {
    type Target = Nodes;

    fn deref(&self) -> &Nodes {
        &self.nodes
    }
}

/// How the bytes of a type are arranged. A size that overflows is `u64::MAX`, which no file has.
#[derive(Clone, Debug)]
pub(crate) enum Form {
    Fixed(u64),
    Struct(Fields),
    Sequence(Count, Element),
    /// With the index of the variant that each tag stands for.
    Enum(Scalar, BTreeMap<u128, usize>),
}

/// A struct, as the members that vary in size and the fixed bytes around them.
#[derive(Clone, Debug)]
pub(crate) struct Fields {
    /// The fixed bytes before each member that varies, and its type.
    pub(crate) varying: Vec<(u64, usize)>,
    /// The fixed bytes after the last.
    pub(crate) tail: u64,
}

/// Where the length of a sequence comes from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Count {
    Given(u64),
    Counted,
    Computed,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Element {
    /// Of this size.
    Fixed(u64),
    /// Of this type.
    Varying(usize),
}

impl From<Length> for Count {
    fn from(length: Length) -> Self {
        if length == Length::Counted { Self::Counted } else { Self::Computed }
    }
}

impl Types {
    /// The nodes must be those of a definition. Any that a view holds are not known, so it has `view_size` bytes.
    pub(crate) fn new(nodes: Vec<Node>, notes: &[Option<Note>], view_size: u64) -> Result<Self> {
        if nodes[1..].contains(&Node::View)
            || nodes.iter().any(|node| nodes[0] == Node::View && node.children().contains(&0))
        {
            return Err(error!(Damaged, "the definition is damaged: it has a view inside a type"));
        }
        let sizes = fixed_sizes(&nodes, view_size);
        let forms = nodes
            .iter()
            .zip(&sizes)
            .map(|(node, size)| size.map_or_else(|| varying(node, |child| sizes[child]), Form::Fixed));
        let types = Self { forms: forms.collect(), nodes: Nodes::new(nodes, notes.into()) };
        if !(0..notes.len()).all(|node| types.fits_its_note(node)) {
            return Err(error!(Damaged, "the index is damaged: a note does not fit its type"));
        }
        Ok(types)
    }

    fn fits_its_note(&self, node: usize) -> bool {
        match (self.note(node), self.nodes().get(node)) {
            (None, _) => true,
            (Some(Note::Matrix), _) => self.matrix(node).is_some(),
            (Some(Note::Inclusive), _) => self.members(node).len() == 2,
            (Some(Note::Map), Some(Node::Buffer(_, entry))) => self.members(*entry).len() == 2,
            (Some(_), found) => matches!(found, Some(Node::Buffer(..))),
        }
    }

    pub(crate) fn has_binding_notes(&self) -> bool {
        (0..self.forms.len()).filter_map(|node| self.note(node)).any(Note::is_binding)
    }

    /// Adds a type that is made of those here, and gives its index.
    pub(crate) fn add(&mut self, node: Node) -> usize {
        let size_of = |child| self.packed_size(child);
        let form = fixed_size(&node, size_of).map_or_else(|| varying(&node, size_of), Form::Fixed);
        self.forms.push(form);
        self.nodes.add(node)
    }

    /// Adds an array of that kind, with so many dimensions.
    pub(crate) fn add_block(&mut self, array: Dimensioned, rank: usize) -> usize {
        let len = self.add(Node::Scalar(Scalar::U64));
        let shape = self.add(Node::Array(rank as u64, len));
        let data = self.add(Node::Buffer(Length::Computed, array.element));
        let name = if array.is_by_columns && rank > 1 { "columns" } else { "data" };
        self.add(Node::Struct(vec![
            Member::new("shape", "", shape),
            Member::new(name, "product(shape)", data),
        ]))
    }

    /// The packed size of a type whose values all have the same.
    pub fn packed_size(&self, node: usize) -> Option<u64> {
        if let Form::Fixed(size) = self.forms.get(node)? { Some(*size) } else { None }
    }

    pub(crate) fn form(&self, node: usize) -> &Form {
        &self.forms[node]
    }

    /// An array with dimensions, whose elements have a fixed size.
    pub(crate) fn dimensioned(&self, node: usize) -> Option<Dimensioned> {
        self.nodes.dimensioned(node).filter(|array| self.packed_size(array.element).is_some())
    }

    pub(crate) fn has_computed_lengths(&self) -> bool {
        self.forms.iter().any(|form| matches!(form, Form::Sequence(Count::Computed, _)))
    }
}

/// The bits of a discriminant that are on the wire.
pub(crate) fn tag_bits(tag: Scalar, discriminant: i128) -> u128 {
    discriminant as u128 & u128::MAX >> (128 - 8 * tag.width())
}

/// The size of a type, if that follows from the sizes of those that it holds.
fn fixed_size(node: &Node, size_of: impl Fn(usize) -> Option<u64>) -> Option<u64> {
    match node {
        Node::Scalar(scalar) => Some(scalar.width() as u64),
        Node::Array(0, _) => Some(0),
        Node::Array(len, element) => Some(size_of(*element)?.saturating_mul(*len)),
        Node::Struct(members) => {
            members.iter().try_fold(0_u64, |size, member| Some(size.saturating_add(size_of(member.node)?)))
        }
        _ => None,
    }
}

/// Finds them from the leaves up, so a type that holds itself has none.
fn fixed_sizes(nodes: &[Node], view_size: u64) -> Vec<Option<u64>> {
    let mut holders = vec![Vec::new(); nodes.len()];
    let mut missing = vec![0_usize; nodes.len()];
    for (holder, node) in nodes.iter().enumerate() {
        if matches!(node, Node::Array(1.., _) | Node::Struct(_)) {
            for child in node.children() {
                holders[child].push(holder);
                missing[holder] += 1;
            }
        }
    }
    let is_bare = |case: &Case| nodes[case.node] == Node::Struct(Vec::new());
    let mut sizes = vec![None; nodes.len()];
    let mut ready: Vec<usize> = (0..nodes.len()).filter(|&node| missing[node] == 0).collect();
    while let Some(node) = ready.pop() {
        sizes[node] = match &nodes[node] {
            Node::Enum(tag, cases) if cases.iter().all(is_bare) => Some(tag.width() as u64),
            Node::View => Some(view_size),
            other => fixed_size(other, |child| sizes[child]),
        };
        for &holder in &holders[node] {
            missing[holder] -= 1;
            if missing[holder] == 0 {
                ready.push(holder);
            }
        }
    }
    sizes
}

/// The form of a type that has no fixed size.
fn varying(node: &Node, size_of: impl Fn(usize) -> Option<u64>) -> Form {
    let element = |node| size_of(node).map_or(Element::Varying(node), Element::Fixed);
    match node {
        Node::Array(len, of) => Form::Sequence(Count::Given(*len), element(*of)),
        Node::Buffer(length, of) => Form::Sequence((*length).into(), element(*of)),
        Node::Text(length) => Form::Sequence((*length).into(), Element::Fixed(1)),
        Node::Enum(tag, cases) => Form::Enum(
            *tag,
            cases
                .iter()
                .enumerate()
                .map(|(index, case)| (tag_bits(*tag, case.discriminant), index))
                .collect(),
        ),
        Node::Struct(members) => {
            let mut fields = Fields { varying: Vec::new(), tail: 0 };
            for member in members {
                match size_of(member.node) {
                    Some(size) => fields.tail = fields.tail.saturating_add(size),
                    None => fields.varying.push((std::mem::take(&mut fields.tail), member.node)),
                }
            }
            Form::Struct(fields)
        }
        _ => Form::Fixed(u64::MAX),
    }
}
