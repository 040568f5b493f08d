//! The types of a file, with the sizes that a walk needs. They may come from any bytes at all.

use dt_core::Result;
use dt_core::definition::{Case, Length, Member, Node, Note};
use dt_core::type_map::Scalar;
use std::collections::BTreeMap;

/// The [nodes](dt_core::Definition::nodes) of a file's definition, by their index.
#[derive(Clone, Debug)]
pub struct Types {
    nodes: Vec<Node>,
    forms: Vec<Form>,
    /// Those of the first nodes.
    notes: Vec<Option<Note>>,
}

/// A matrix of a fixed size, which is stored as an array of its columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Matrix {
    /// How many elements each column has.
    pub rows: u64,
    /// How many columns there are.
    pub columns: u64,
    /// The type of each element.
    pub element: usize,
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

/// An `ndarray` array or a `DMatrix`: a struct of its dimensions and then its elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dimensioned {
    /// How many dimensions it has, unless the value tells.
    pub(crate) rank: Option<u64>,
    pub(crate) element: usize,
    pub(crate) is_by_columns: bool,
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
        let types = Self { forms: forms.collect(), nodes, notes: notes.to_vec() };
        if !(0..notes.len()).all(|node| types.fits_its_note(node)) {
            return Err(error!(Damaged, "the index is damaged: a note does not fit its type"));
        }
        Ok(types)
    }

    fn fits_its_note(&self, node: usize) -> bool {
        match (self.note(node), self.nodes.get(node)) {
            (None, _) => true,
            (Some(Note::Matrix), _) => self.matrix(node).is_some(),
            (Some(Note::Inclusive), _) => self.members(node).len() == 2,
            (Some(Note::Map), Some(Node::Buffer(_, entry))) => self.members(*entry).len() == 2,
            (Some(_), found) => matches!(found, Some(Node::Buffer(..))),
        }
    }

    /// What the bytes of a type mean, beyond their arrangement. Only an index of version 2 or later tells.
    pub fn note(&self, node: usize) -> Option<Note> {
        *self.notes.get(node)?
    }

    /// The dimensions of a type that is [noted](Self::note) as a matrix.
    pub fn matrix(&self, node: usize) -> Option<Matrix> {
        let (Some(Note::Matrix), &Node::Array(columns, column)) = (self.note(node), self.nodes.get(node)?)
        else {
            return None;
        };
        let Node::Array(rows, element) = self.nodes[column] else { return None };
        Some(Matrix { rows, columns, element })
    }

    pub(crate) fn has_binding_notes(&self) -> bool {
        self.notes.iter().flatten().any(|note| note.is_binding())
    }

    /// Adds a type that is made of those here, and gives its index.
    pub(crate) fn add(&mut self, node: Node) -> usize {
        let size_of = |child| self.packed_size(child);
        let form = fixed_size(&node, size_of).map_or_else(|| varying(&node, size_of), Form::Fixed);
        self.forms.push(form);
        self.nodes.push(node);
        self.nodes.len() - 1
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

    /// All of them.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The packed size of a type whose values all have the same.
    pub fn packed_size(&self, node: usize) -> Option<u64> {
        if let Form::Fixed(size) = self.forms.get(node)? { Some(*size) } else { None }
    }

    /// The type that an `Option` holds, if this is one.
    pub fn content(&self, node: usize) -> Option<usize> {
        match self.cases(node) {
            [none, some] if none.name == "None" && some.name == "Some" => {
                match (self.members(none.node), self.members(some.node)) {
                    ([], [content]) => Some(content.node),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The fields of a struct. Other types have none.
    pub fn members(&self, node: usize) -> &[Member] {
        if let Some(Node::Struct(members)) = self.nodes.get(node) { members } else { &[] }
    }

    /// The variants of an enum. Other types have none.
    pub fn cases(&self, node: usize) -> &[Case] {
        if let Some(Node::Enum(_, cases)) = self.nodes.get(node) { cases } else { &[] }
    }

    /// The type of each element of an array or a sub-buffer.
    pub fn element(&self, node: usize) -> Option<usize> {
        match self.nodes.get(node)? {
            Node::Array(_, element) | Node::Buffer(_, element) => Some(*element),
            _ => None,
        }
    }

    pub(crate) fn form(&self, node: usize) -> &Form {
        &self.forms[node]
    }

    pub(crate) fn has_computed_lengths(&self) -> bool {
        self.forms.iter().any(|form| matches!(form, Form::Sequence(Count::Computed, _)))
    }

    pub(crate) fn dimensioned(&self, node: usize) -> Option<Dimensioned> {
        let [shape, data] = self.members(node) else { return None };
        let Node::Buffer(Length::Computed, element) = self.nodes[data.node] else { return None };
        let is_named = shape.name == "shape"
            && data.len == "product(shape)"
            && ["data", "columns"].contains(&&*data.name);
        let has_numbers = self.nodes[self.element(shape.node)?] == Node::Scalar(Scalar::U64);
        let rank = if let Node::Array(rank, _) = self.nodes[shape.node] { Some(rank) } else { None };
        let found = Dimensioned { rank, element, is_by_columns: data.name == "columns" };
        (is_named && has_numbers && self.packed_size(element).is_some()).then_some(found)
    }

    /// A type in a few words.
    pub fn spell(&self, node: usize) -> String {
        self.spell_levels(node, 3)
    }

    fn spell_levels(&self, node: usize, levels: u32) -> String {
        let inner = |node| if levels == 0 { "..".into() } else { self.spell_levels(node, levels - 1) };
        if let Some(content) = self.content(node) {
            return format!("Option<{}>", inner(content));
        }
        if let Some(array) = self.dimensioned(node) {
            return format!(
                "{} of {}",
                if array.is_by_columns { "a matrix" } else { "an array with dimensions" },
                inner(array.element)
            );
        }
        if let Some(Matrix { rows, columns, element }) = self.matrix(node) {
            return format!("a {rows} x {columns} matrix of {}", inner(element));
        }
        match self.nodes[node] {
            _ if self.note(node) == Some(Note::Inclusive) => "an inclusive range".into(),
            _ if self.note(node) == Some(Note::Serde) => "a field with `serde`".into(),
            Node::Scalar(scalar) => scalar.to_string(),
            Node::Array(len, element) => format!("[{}; {len}]", inner(element)),
            Node::Buffer(_, element) => format!("Vec<{}>", inner(element)),
            Node::Text(_) => "String".into(),
            Node::Struct(_) => "a struct".into(),
            Node::Enum(..) => "an enum".into(),
            _ => "a view".into(),
        }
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
