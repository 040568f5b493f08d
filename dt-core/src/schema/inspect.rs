//! Turns a definition's stored nodes into those that programs inspect, and back.

use super::compare::damaged;
use super::definition::StoredNode;
use super::definition::{ARRAY, BUFFER, Definition, ENUM, Edge, SCALAR, SIGNATURE, STRUCT, TEXT};
use crate::error::Result;
use crate::type_map::nodes::{Case, Length, Member, Node, Nodes};
use crate::type_map::{Note, Scalar};
use alloc::collections::BTreeSet;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

impl Node {
    fn stored(&self, note: Option<Note>) -> StoredNode {
        let edge = |name: &str, rule: String, node: usize| Edge {
            name: name.into(),
            rule,
            node: node.try_into().unwrap_or(u32::MAX),
        };
        let unnamed = |node| Vec::from([edge("", String::new(), node)]);
        let counted = |length| u64::from(length == Length::Counted);
        let (kind, number, edges) = match *self {
            Self::Scalar(scalar) => (SCALAR, scalar as u64, Vec::new()),
            Self::Array(len, element) => (ARRAY, len, unnamed(element)),
            Self::Struct(ref members) => {
                (STRUCT, 0, members.iter().map(|it| edge(&it.name, it.len.clone(), it.node)).collect())
            }
            Self::Enum(tag, ref cases) => {
                let rule = |number: i128| {
                    if tag == Scalar::U128 { (number as u128).to_string() } else { number.to_string() }
                };
                (
                    ENUM,
                    tag as u64,
                    cases.iter().map(|it| edge(&it.name, rule(it.discriminant), it.node)).collect(),
                )
            }
            Self::Buffer(length, element) => (BUFFER, counted(length), unnamed(element)),
            Self::Text(length) => (TEXT, counted(length), Vec::new()),
            Self::View => (SIGNATURE, 0, Vec::new()),
        };
        StoredNode { kind, number, edges, note }
    }
}

pub(super) fn stored(all: &Nodes) -> Vec<StoredNode> {
    all.nodes.iter().enumerate().map(|(index, node)| node.stored(all.note(index))).collect()
}

impl Definition {
    /// The name of its type. One that was read from bytes may be any text.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its types, the root first. One that contains itself refers back.
    ///
    /// It is an error unless each index is that of a node, each variant is a struct, and no two fields or variants
    /// share a name or a tag. Names may still be any text.
    pub fn nodes(&self) -> Result<Vec<Node>> {
        self.validate()?;
        self.nodes.iter().map(|node| self.inspect(node).ok_or_else(damaged)).collect()
    }

    /// The definition with these nodes, the root first. It is an error if [`nodes`](Self::nodes) would refuse them.
    pub fn from_nodes(name: &str, nodes: &[Node]) -> Result<Self> {
        Self::from_noted_nodes(name, nodes, &[])
    }

    /// The note of each of its [nodes](Self::nodes). Only a
    /// [full definition](crate::transport::Outgoing::full_definition) has any, and they are not packed with it.
    pub fn notes(&self) -> Vec<Option<Note>> {
        self.nodes.iter().map(|node| node.note).collect()
    }

    /// [`from_nodes`](Self::from_nodes), where the first nodes have these notes.
    pub fn from_noted_nodes(name: &str, nodes: &[Node], notes: &[Option<Note>]) -> Result<Self> {
        let nodes = stored(&Nodes::new(nodes.into(), notes.into()));
        let unchecked = Self { nodes, ..Self::of::<()>() };
        unchecked.nodes().map(|_| Self::of_nodes(name, &unchecked.nodes, 0))
    }

    pub(super) fn noted_nodes(&self) -> Result<Nodes> {
        Ok(Nodes::new(self.nodes()?, self.notes()))
    }

    fn inspect(&self, StoredNode { kind, number, edges, .. }: &StoredNode) -> Option<Node> {
        let length = || [Length::Computed, Length::Counted].get(usize::try_from(*number).ok()?).copied();
        if edges.iter().map(|edge| &edge.name).collect::<BTreeSet<_>>().len() < edges.len() {
            return None;
        }
        Some(match *kind {
            SCALAR => Node::Scalar(Scalar::from_code(*number)?),
            ARRAY => Node::Array(*number, edges[0].node as usize),
            BUFFER => Node::Buffer(length()?, edges[0].node as usize),
            TEXT => Node::Text(length()?),
            STRUCT => Node::Struct(
                edges.iter().map(|it| Member::new(&it.name, &it.rule, it.node as usize)).collect(),
            ),
            ENUM => {
                let tag = Scalar::from_code(*number).filter(|_| *number <= Scalar::I128 as u64)?;
                let mut seen = BTreeSet::new();
                let case = |edge: &Edge| {
                    let discriminant =
                        edge.rule.parse().ok().or_else(|| Some(edge.rule.parse::<u128>().ok()? as i128))?;
                    let is_sound = self.nodes[edge.node as usize].kind == STRUCT && seen.insert(discriminant);
                    is_sound.then(|| Case::new(&edge.name, discriminant, edge.node as usize))
                };
                Node::Enum(tag, edges.iter().map(case).collect::<Option<_>>()?)
            }
            _ => Node::View,
        })
    }
}
