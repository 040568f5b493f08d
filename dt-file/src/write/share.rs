//! What one process has of each part of a [joint](super::joint) file.

use dt_core::definition::{Length, Member, Node, Note};
use dt_core::transport::{self, EMPTY_ELEMENT, Outgoing, Outlet};
use dt_core::type_map::Scalar;
use dt_core::{ByteOrder, Config, Datatype, Definition, Error, Pack, Result, Source};
use std::fmt;

/// How the shares of a part make it up.
#[derive(Clone, Datatype, Debug, PartialEq)]
pub(super) enum Role {
    /// Each is the whole of it, with this checksum.
    Value(u32),
    /// Each has some elements, which follow those of the process before.
    List,
    /// An array of this shape, of which each writes any elements.
    Array(Vec<u64>),
}

/// What the other processes must know of a [`Share`].
#[derive(Clone, Datatype, Debug)]
pub struct Outline {
    pub(super) name: String,
    pub(super) role: Role,
    /// The fingerprint of its definition.
    definition: u64,
    notes: Vec<u8>,
    is_big_endian: bool,
    /// Of a list's elements.
    pub(super) count: u64,
    /// With no list's count.
    pub(super) bytes: u64,
    pub(super) lengths: u64,
}

/// Gives a share's bytes, and tells what its elements with no bytes count for.
type Packing<'a> = Box<dyn Fn(&mut dyn Outlet) -> Result<u64> + 'a>;

/// What one process has of a part.
pub struct Share<'a> {
    pub(super) outline: Outline,
    /// The type of the whole part.
    pub(super) graph: Graph,
    pub(super) pack: Packing<'a>,
}

/// What a pass over a share finds, beyond its size.
#[derive(Default)]
struct Tally {
    sum: crc32fast::Hasher,
    lengths: u64,
}

impl Outlet for Tally {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.sum.update(bytes);
        Ok(())
    }

    fn note_length(&mut self, _: u64) {
        self.lengths += 1;
    }
}

/// The nodes of a definition that is being put together, each with its note. The root is first.
#[derive(Clone)]
pub(super) struct Graph {
    pub(super) nodes: Vec<Node>,
    notes: Vec<Option<Note>>,
}

impl Graph {
    pub(super) fn new(nodes: Vec<Node>) -> Self {
        Self { notes: vec![None; nodes.len()], nodes }
    }

    fn of<S: Source>(source: &Outgoing<S>) -> Result<Self> {
        let definition = source.full_definition();
        Ok(Self { nodes: definition.nodes()?, notes: definition.notes() })
    }

    /// Adds the nodes of another, and gives the index of its root.
    pub(super) fn graft(&mut self, other: &Self) -> usize {
        let root = self.nodes.len();
        for mut node in other.nodes.iter().cloned() {
            node.children_mut().into_iter().for_each(|child| *child += root);
            self.nodes.push(node);
        }
        self.notes.extend(&other.notes);
        root
    }

    /// Makes the last node a sub-buffer of `T`.
    fn with_buffer<T: Pack>(mut self, length: Length) -> Result<Self> {
        let buffer = self.nodes.len() - 1;
        let items = self.graft(&Self::of(&Outgoing::new(dt_core::items::<T>(&[])))?);
        self.nodes[buffer] = Node::Buffer(length, self.nodes[items].children()[0]);
        Ok(self)
    }

    /// With its notes.
    pub(super) fn full_definition(&self, name: &str) -> Result<Definition> {
        Definition::from_noted_nodes(name, &self.nodes, &self.notes)
    }
}

/// Has an error's path start with a part's name, in place of `root`, the name of its type.
fn in_part(name: &str, root: &str) -> impl Fn(Error) -> Error + use<> {
    let (name, root) = (name.to_owned(), root.to_owned());
    move |error| {
        let path = format!("{name}{}", error.path().strip_prefix(&root).unwrap_or_default());
        error.with_path(path)
    }
}

impl<'a> Share<'a> {
    /// A value that every process has, the same.
    pub fn value(config: &Config, name: &str, source: impl Source + 'a) -> Result<Self> {
        let source = Outgoing::new(source);
        let root = source.definition().name().to_owned();
        let mut share = Self::new(config, name, &root, Graph::of(&source)?, source)?;
        let sum = share.tally()?;
        share.outline.role = Role::Value(sum);
        Ok(share)
    }

    /// Some elements of a `Vec<T>`.
    pub fn list<T: Pack>(config: &Config, name: &str, elements: &'a [T]) -> Result<Self> {
        let graph = Graph::new(vec![Node::View]).with_buffer::<T>(Length::Counted)?;
        let root = format!("[{}]", T::TYPE_MAP.name());
        let is_computed =
            |node: &Node| matches!(node, Node::Buffer(Length::Computed, _) | Node::Text(Length::Computed));
        let has_lengths = graph.nodes.iter().any(is_computed);
        let mut share = Self::new(config, name, &root, graph, Outgoing::new(dt_core::items(elements)))?;
        share.outline.count = elements.len() as u64;
        if has_lengths {
            share.tally()?;
        }
        Ok(share)
    }

    /// An array of fixed-size elements, as `ndarray` has it.
    /// They are written with [`write_elements`](crate::joint::Writer::write_elements).
    pub fn array<T: Pack>(config: &Config, name: &str, shape: &[u64]) -> Result<Self> {
        let each = T::TYPE_MAP.packed_size();
        let each = each.ok_or_else(|| {
            error!(Layout, "the elements of an array must have a fixed size").with_path(name)
        })?;
        let count = shape.iter().try_fold(1_u64, |count, &len| count.checked_mul(len));
        let count = count.filter(|count| count.saturating_mul(each) < 1 << 62);
        let count = count.ok_or_else(|| error!(Length, "an array of {shape:?} is too large"))?;
        let nodes = vec![
            Node::Struct(vec![Member::new("shape", "", 1), Member::new("data", "product(shape)", 3)]),
            Node::Array(shape.len() as u64, 2),
            Node::Scalar(Scalar::U64),
            Node::View,
        ];
        let graph = Graph::new(nodes).with_buffer::<T>(Length::Computed)?;
        let head = config.pack(dt_core::items(shape))?;
        let mut share = Self::new(config, name, "", graph, Outgoing::new(dt_core::items::<u8>(&[])))?;
        share.outline.role = Role::Array(shape.to_vec());
        share.outline.bytes = head.len() as u64 + count * each;
        share.outline.lengths = 1;
        share.pack = Box::new(move |outlet| {
            outlet.put(&head)?;
            outlet.note_length(count);
            Ok(if each == 0 {
                count.saturating_mul(size_of::<T>().max(EMPTY_ELEMENT as usize) as u64)
            } else {
                0
            })
        });
        Ok(share)
    }

    fn new<S: Source + 'a>(
        config: &Config,
        name: &str,
        root: &str,
        graph: Graph,
        source: Outgoing<S>,
    ) -> Result<Self> {
        if name.is_empty() || name != name.trim() || name.contains(['.', '[', ']', ':']) {
            return Err(error!(
                Layout,
                "{name:?} cannot stand in a path; leave out `.`, `:`, brackets and spaces at its ends"
            ));
        }
        let in_part = in_part(name, root);
        let bytes = config.packed_size(source.source()).map_err(&in_part)?;
        let definition = graph.full_definition(name)?;
        let outline = Outline {
            name: name.into(),
            role: Role::List,
            definition: definition.fingerprint(),
            notes: crate::index::notes::codes(&definition),
            is_big_endian: transport::byte_order(config) == ByteOrder::Big,
            count: 0,
            bytes,
            lengths: 0,
        };
        let config = *config;
        let pack: Packing<'a> = Box::new(move |outlet| {
            source.stream(&config, bytes, outlet).map(|totals| totals.byteless).map_err(&in_part)
        });
        Ok(Self { outline, graph, pack })
    }

    /// Packs it to count its lengths, and gives its checksum.
    fn tally(&mut self) -> Result<u32> {
        let mut tally = Tally::default();
        (self.pack)(&mut tally)?;
        self.outline.lengths = tally.lengths;
        Ok(tally.sum.finalize())
    }

    /// What the others must know of it.
    pub fn outline(&self) -> Outline {
        self.outline.clone()
    }
}

impl fmt::Debug for Share<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Share").field(&self.outline).finish()
    }
}

/// Checks that a process has the same parts as the first.
pub(super) fn compare(rank: usize, ours: &[Outline], first: &[Outline]) -> Result<()> {
    let names =
        |outlines: &[Outline]| outlines.iter().map(|outline| outline.name.clone()).collect::<Vec<_>>();
    if names(ours) != names(first) {
        return Err(error!(
            Mismatch,
            "rank {rank} has the parts {:?}, and rank 0 has {:?}",
            names(ours),
            names(first)
        ));
    }
    for (our, first) in ours.iter().zip(first) {
        let difference = match (&our.role, &first.role) {
            _ if (our.definition, &our.notes) != (first.definition, &first.notes) => "type",
            _ if our.is_big_endian != first.is_big_endian => "byte order",
            (Role::Array(_), Role::Array(_)) if our.role != first.role => "shape",
            (Role::Value(_), Role::Value(_)) if our.role != first.role || our.bytes != first.bytes => "value",
            _ if our.role != first.role => "kind of part",
            _ => continue,
        };
        return Err(error!(Mismatch, "rank {rank} has another {difference} than rank 0").with_path(&our.name));
    }
    Ok(())
}
