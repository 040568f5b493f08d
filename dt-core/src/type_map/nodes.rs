//! The structure of a type as data, which is the same on every machine.

use super::{Note, Scalar};
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

/// One type of a [`Definition`](crate::Definition). It names others by their index among the [nodes](crate::Definition::nodes).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Node {
    /// One scalar.
    Scalar(Scalar),
    /// So many of an element.
    Array(u64, usize),
    /// A struct or a tuple.
    Struct(Vec<Member>),
    /// An enum or an `Option`, with the type of its tag.
    Enum(Scalar, Vec<Case>),
    /// A sub-buffer of an element.
    Buffer(Length, usize),
    /// UTF-8 text.
    Text(Length),
    /// A view, of which only the signature is known.
    View,
}

/// Where the length of a sub-buffer or a text comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// A count in front of it.
    Counted,
    /// A [`Member::len`] around it.
    Computed,
}

/// A field that is sent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// Its name, or its index in a tuple.
    pub name: String,
    /// Its `len` expressions, joined by commas, or nothing.
    pub len: String,
    /// Its type.
    pub node: usize,
}

/// A variant.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Case {
    /// Its name.
    pub name: String,
    /// Its tag. A `u128` above `i128::MAX` wraps around.
    pub discriminant: i128,
    /// The struct of its fields.
    pub node: usize,
}

impl Member {
    /// One for [`Definition::from_nodes`](crate::Definition::from_nodes).
    pub fn new(name: impl Into<String>, len: impl Into<String>, node: usize) -> Self {
        Self { name: name.into(), len: len.into(), node }
    }
}

impl Case {
    /// One for [`Definition::from_nodes`](crate::Definition::from_nodes).
    pub fn new(name: impl Into<String>, discriminant: i128, node: usize) -> Self {
        Self { name: name.into(), discriminant, node }
    }
}

impl Node {
    /// The indices of the nodes that it holds.
    pub fn children(&self) -> Vec<usize> {
        self.clone().children_mut().into_iter().map(|child| *child).collect()
    }

    /// The same, to renumber them.
    pub fn children_mut(&mut self) -> Vec<&mut usize> {
        match self {
            Self::Array(_, element) | Self::Buffer(_, element) => Vec::from([element]),
            Self::Struct(members) => members.iter_mut().map(|member| &mut member.node).collect(),
            Self::Enum(_, cases) => cases.iter_mut().map(|case| &mut case.node).collect(),
            Self::Scalar(_) | Self::Text(_) | Self::View => Vec::new(),
        }
    }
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

/// An `ndarray` array or a `DMatrix`: a struct of its dimensions and then its elements.
#[derive(Clone, Copy, Debug)]
pub struct Dimensioned {
    /// How many dimensions it has, unless the value tells.
    pub rank: Option<u64>,
    /// The type of each element.
    pub element: usize,
    /// Whether the first index changes fastest.
    pub is_by_columns: bool,
}

/// The [nodes](crate::Definition::nodes) of a definition with their notes, to be asked about by index.
#[derive(Clone, Debug, Default)]
pub struct Nodes {
    pub(crate) nodes: Vec<Node>,
    /// Those of the first nodes.
    pub(crate) notes: Vec<Option<Note>>,
}

impl Nodes {
    /// These nodes, of which the first have these notes.
    pub fn new(nodes: Vec<Node>, notes: Vec<Option<Note>>) -> Self {
        Self { nodes, notes }
    }

    /// Adds one, and gives its index.
    pub fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// All of them.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// What the bytes of a type mean, beyond their arrangement.
    pub fn note(&self, node: usize) -> Option<Note> {
        *self.notes.get(node)?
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

    /// The dimensions of a type that is [noted](Self::note) as a matrix.
    pub fn matrix(&self, node: usize) -> Option<Matrix> {
        let (Some(Note::Matrix), &Node::Array(columns, column)) = (self.note(node), self.nodes.get(node)?)
        else {
            return None;
        };
        let Node::Array(rows, element) = self.nodes[column] else { return None };
        Some(Matrix { rows, columns, element })
    }

    /// What an `ndarray` array or a `DMatrix` has, if this is one.
    pub fn dimensioned(&self, node: usize) -> Option<Dimensioned> {
        let [shape, data] = self.members(node) else { return None };
        let Node::Buffer(Length::Computed, element) = self.nodes[data.node] else { return None };
        let is_named = shape.name == "shape"
            && data.len == "product(shape)"
            && ["data", "columns"].contains(&&*data.name);
        let has_numbers = self.nodes[self.element(shape.node)?] == Node::Scalar(Scalar::U64);
        let rank = if let Node::Array(rank, _) = self.nodes[shape.node] { Some(rank) } else { None };
        let found = Dimensioned { rank, element, is_by_columns: data.name == "columns" };
        (is_named && has_numbers).then_some(found)
    }

    /// A type in a few words.
    pub fn spell(&self, node: usize) -> String {
        self.spell_levels(node, 4)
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
            Node::Enum(tag, _) => format!("an enum with {tag} tags"),
            Node::View => "a view".into(),
        }
    }
}
