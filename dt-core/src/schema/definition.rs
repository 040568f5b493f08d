//! A type's definition: its structure as data, the same on every host.

use super::known::Known;
use crate::codec::to_vec;
use crate::config::Config;
use crate::hash::{FNV_START, fnv};
use crate::type_map::{Dialect, Field, Kind, Makeup, Note, Repr, Scalar, Signature, TypeMap};
use crate::types::record;
use crate::walk::{Datatype, MessageType, Value};
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::any::TypeId;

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
        let name = match message_type {
            MessageType::Value(map) => {
                graph.add(map);
                map.name()
            }
            MessageType::Items(map, count) => {
                graph.wrap(ARRAY, count as u64, map);
                format!("[{}]", map.name())
            }
            MessageType::Flat(signature, _) => {
                graph.open(SIGNATURE, signature.hash);
                "view".into()
            }
            MessageType::Refused => {
                graph.open(SIGNATURE, 0);
                "view".into()
            }
        };
        let signature = message_type.signature().map(|signature| (signature.hash, signature.len));
        Self { version: VERSION, name, signature, nodes: canonical(&graph.nodes), source: Some(message_type) }
    }

    /// That of a message that is made of this, with all its notes.
    pub(crate) fn of_makeup(makeup: &Makeup) -> Self {
        let mut graph = Graph { notes: Notes::All, ..Graph::default() };
        graph.add_makeup(makeup);
        Self::of_nodes("view", &graph.nodes)
    }

    pub(super) fn of_nodes(name: &str, nodes: &[StoredNode]) -> Self {
        Self { version: VERSION, name: name.into(), signature: None, nodes: canonical(nodes), source: None }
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

/// Which notes a definition has.
#[derive(Clone, Copy, Default)]
pub(crate) enum Notes {
    #[default]
    None,
    Binding,
    All,
}

#[derive(Default)]
struct Graph {
    dialect: Dialect,
    notes: Notes,
    nodes: Vec<StoredNode>,
    /// The derived types met so far. Every cycle goes through one.
    derived: BTreeMap<TypeId, u32>,
}

impl Graph {
    fn open(&mut self, kind: u8, number: u64) -> u32 {
        self.nodes.push(StoredNode { kind, number, edges: Vec::new(), note: None });
        self.nodes.len() as u32 - 1
    }

    fn link(&mut self, from: u32, name: &str, rule: String, node: u32) {
        self.nodes[from as usize].edges.push(Edge { name: name.into(), rule, node });
    }

    fn wrap(&mut self, kind: u8, number: u64, element: &'static TypeMap) -> u32 {
        let node = self.open(kind, number);
        let element = self.add(element);
        self.link(node, "", String::new(), element);
        node
    }

    fn fields(&mut self, node: u32, fields: &'static [Field]) {
        for (index, field) in fields.iter().enumerate() {
            let Some(map) = field.map else { continue };
            let part = self.add(map);
            self.link(node, field.name, field.rules(&fields[..index], self.dialect).join(", "), part);
        }
    }

    fn add_makeup(&mut self, makeup: &Makeup) -> u32 {
        match makeup {
            Makeup::Scalar(scalar) => self.open(SCALAR, *scalar as u64),
            Makeup::Value(map) => self.add(map),
            Makeup::Repeat(count, of) => {
                let node = self.open(ARRAY, *count);
                let element = self.add_makeup(of);
                self.link(node, "", String::new(), element);
                node
            }
            Makeup::List(parts) => {
                let node = self.open(STRUCT, 0);
                for (index, part) in parts.iter().enumerate() {
                    let part = self.add_makeup(part);
                    self.link(node, &index.to_string(), String::new(), part);
                }
                node
            }
        }
    }

    fn add(&mut self, map: &'static TypeMap) -> u32 {
        if matches!(map.kind, Kind::Struct(_) | Kind::Enum { .. }) && map.repr != Repr::Builtin {
            let next = self.nodes.len() as u32;
            match *self.derived.entry(map.id()).or_insert(next) {
                known if known != next => return known,
                _ => {}
            }
        }
        let node = self.add_kind(map);
        let is_wanted = |note: &Note| match self.notes {
            Notes::None => false,
            Notes::Binding => note.is_binding(),
            Notes::All => true,
        };
        if let Some(note) = map.note.filter(is_wanted) {
            self.nodes[node as usize].note = Some(note);
        }
        node
    }

    fn add_kind(&mut self, map: &'static TypeMap) -> u32 {
        match map.kind {
            Kind::Scalar(scalar) => self.open(SCALAR, scalar as u64),
            Kind::Array { element, len } => self.wrap(ARRAY, len as u64, element),
            Kind::Boxed(content) => self.add(content.type_map()),
            Kind::Converted(wire) => self.add(wire),
            Kind::Buffer { counted, text: true, .. } => self.open(TEXT, counted.into()),
            Kind::Buffer { counted, element, .. } => self.wrap(BUFFER, counted.into(), element.type_map()),
            Kind::Struct(fields) => {
                let node = self.open(STRUCT, 0);
                self.fields(node, fields);
                node
            }
            Kind::Enum { tag, variants } => {
                let node = self.open(ENUM, tag as u64);
                for variant in variants {
                    let body = self.open(STRUCT, 0);
                    self.fields(body, variant.fields);
                    let unsigned = tag == Scalar::U128;
                    let rule = if unsigned {
                        (variant.discriminant as u128).to_string()
                    } else {
                        variant.discriminant.to_string()
                    };
                    self.link(node, variant.name, rule, body);
                }
                node
            }
        }
    }
}

/// The smallest graph that unfolds to the same tree, numbered breadth first from the root. So the
/// result does not depend on which Rust types happen to be one and the same.
fn canonical(nodes: &[StoredNode]) -> Vec<StoredNode> {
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
    let mut queue = Vec::from([0]);
    let mut numbers = BTreeMap::from([(classes[0], 0)]);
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
