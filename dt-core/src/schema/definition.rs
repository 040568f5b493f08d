//! A type's definition: its structure as data, the same on every host.

use super::inspect::stored;
use super::known::Known;
use crate::codec::to_vec;
use crate::config::Config;
use crate::hash::{FNV_START, fnv};
use crate::type_map::{Dialect, Graph, Note, Notes, Signature};
use crate::types::record;
use crate::walk::{Datatype, Message, MessageType, Value};
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

pub(super) const VERSION: u32 = 1;

// The kinds of node.
pub(super) const SCALAR: u8 = 1;
pub(super) const ARRAY: u8 = 2;
pub(super) const STRUCT: u8 = 3;
pub(super) const ENUM: u8 = 4;
pub(super) const BUFFER: u8 = 5;
pub(super) const TEXT: u8 = 6;
pub(super) const SIGNATURE: u8 = 7;

/// The structure of a type: field names, scalars, tags and length rules. It is a `Datatype`, so it
/// can be sent to a peer and [compared](Self::compare) there. It prints as Rust-like source.
///
/// It leaves out all that does not reach the wire: type names, skipped fields, `Box`, `max_len`,
/// and whether a sub-buffer is a `Vec`, a slice or a pointer.
///
/// ```
/// use dt_core::Definition;
///
/// let theirs = Definition::of::<(u8, [f32; 3])>();
/// let error = Definition::of::<(u8, [f64; 3])>().compare(&theirs).unwrap_err();
/// assert!(error.to_string().ends_with(".1: the peer has [f32; 3], we have [f64; 3]"));
/// ```
#[derive(Clone, Debug)]
pub struct Definition {
    pub(super) version: u32,
    pub(super) name: String,
    /// The hash and the length of the signature, for a fixed-size type.
    pub(super) signature: Option<(u64, u64)>,
    /// The root is first. A type that contains itself refers back.
    pub(super) nodes: Vec<StoredNode>,
    /// The type that it was made from, whose [loose](Dialect::Loose) definition matches it too.
    pub(super) source: Option<MessageType>,
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        (self.version, &self.name, self.signature, &self.nodes)
            == (other.version, &other.name, other.signature, &other.nodes)
    }
}

impl Eq for Definition {}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StoredNode {
    pub(super) kind: u8,
    /// A scalar's or a tag's code, an array's length, or 1 for a buffer with a count.
    pub(super) number: u64,
    pub(super) edges: Vec<Edge>,
    /// It is not packed, but it keeps nodes apart that would else be one.
    pub(super) note: Option<Note>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Edge {
    /// A field's or a variant's name.
    pub(super) name: String,
    /// A field's `len` expressions, or a variant's discriminant.
    pub(super) rule: String,
    pub(super) node: u32,
}

record!(Definition { version: u32, name: String, signature: Option<(u64, u64)>, nodes: Vec<StoredNode> } forgets source: Option<MessageType>);
record!(StoredNode { kind: u8, number: u64, edges: Vec<Edge> } forgets note: Option<Note>);
record!(Edge { name: String, rule: String, node: u32 });

impl Definition {
    /// The definition of `T`.
    pub fn of<T: Datatype>() -> Self {
        Self::of_message_type(MessageType::Value(T::TYPE_MAP))
    }

    /// Items are defined as an array of them, and a view by its signature alone.
    pub(crate) fn of_message_type(message_type: MessageType) -> Self {
        Self::in_dialect(message_type, Dialect::Exact)
    }

    pub(crate) fn in_dialect(message_type: MessageType, dialect: Dialect) -> Self {
        Self::of_graph(message_type, Graph { dialect, ..Graph::default() })
    }

    /// That of a message, with some of its notes.
    pub(crate) fn noted(message_type: MessageType, notes: Notes) -> Self {
        Self::of_graph(message_type, Graph { notes, ..Graph::default() })
    }

    fn of_graph(message_type: MessageType, mut graph: Graph) -> Self {
        let root = message_type.define(&mut graph);
        let mut nodes = stored(&graph.found);
        let name = match message_type {
            MessageType::Value(map) => map.name(),
            MessageType::Items(map, _) => format!("[{}]", map.name()),
            MessageType::Flat(..) | MessageType::Refused => {
                nodes[root].number = message_type.signature().map_or(0, |signature| signature.hash);
                "view".into()
            }
        };
        let signature = message_type.signature().map(|signature| (signature.hash, signature.len));
        Self { version: VERSION, name, signature, nodes: canonical(&nodes, root), source: Some(message_type) }
    }

    /// That of a view, or of several parts, by the scalars that it has and with all its notes.
    pub(crate) fn of_parts(message: &impl Message) -> Self {
        let mut graph = Graph { notes: Notes::All, ..Graph::default() };
        let root = message.define(&mut graph);
        Self::of_nodes("view", &stored(&graph.found), root)
    }

    pub(super) fn of_nodes(name: &str, nodes: &[StoredNode], root: usize) -> Self {
        Self {
            version: VERSION,
            name: name.into(),
            signature: None,
            nodes: canonical(nodes, root),
            source: None,
        }
    }

    /// A hash that two definitions share when they are the same.
    pub fn fingerprint(&self) -> u64 {
        // Nodes are strings and numbers, so only a lack of memory could fail here.
        fnv(FNV_START, &to_vec::<_, false>(&Value(&self.nodes), &Config::new()).unwrap_or_default())
    }

    /// The fingerprint, with any notes in it too.
    pub(crate) fn meaning(&self) -> u64 {
        let noted = (0_u32..).zip(&self.nodes).filter_map(|(index, node)| Some((index, node.note?)));
        noted.fold(self.fingerprint(), |hash, (index, note)| {
            fnv(fnv(hash, &index.to_be_bytes()), &[note as u8])
        })
    }

    /// The fingerprint of a message's definition.
    pub(crate) fn fingerprint_of(message_type: MessageType) -> u64 {
        match message_type {
            MessageType::Value(map) => Known::of(map).definition,
            _ => Self::of_message_type(message_type).fingerprint(),
        }
    }

    pub(super) fn flat_signature(&self) -> Option<Signature> {
        self.signature.map(|(hash, len)| Signature { hash, len, names: 0 })
    }
}

/// The smallest graph that unfolds to the same tree, numbered breadth first from the root. So the
/// result does not depend on which Rust types happen to be one and the same.
fn canonical(nodes: &[StoredNode], root: usize) -> Vec<StoredNode> {
    let renumbered = |node: &StoredNode, number: &mut dyn FnMut(u32) -> u32| {
        let edges = node.edges.iter().map(|edge| Edge { node: number(edge.node), ..edge.clone() }).collect();
        StoredNode { edges, ..*node }
    };
    // Split the nodes into classes until no two in a class can be told apart.
    let (mut classes, mut count) = (alloc::vec![0; nodes.len()], 1);
    loop {
        let mut seen = BTreeMap::new();
        let classify = |node: &StoredNode| {
            let next = seen.len() as u32;
            *seen.entry(renumbered(node, &mut |child| classes[child as usize])).or_insert(next)
        };
        classes = nodes.iter().map(classify).collect();
        if core::mem::replace(&mut count, seen.len()) == seen.len() {
            break;
        }
    }
    let mut queue = Vec::from([root as u32]);
    let mut numbers = BTreeMap::from([(classes[root], 0)]);
    let mut result = Vec::new();
    while let Some(&next) = queue.get(result.len()) {
        result.push(renumbered(&nodes[next as usize], &mut |child| {
            *numbers.entry(classes[child as usize]).or_insert_with(|| {
                queue.push(child);
                queue.len() as u32 - 1
            })
        }));
    }
    result
}
