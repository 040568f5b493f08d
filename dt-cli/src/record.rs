//! Small types of a fixed size, whose values are worked on as bytes, many at a time.

use dt_core::definition::{Case, Node};
use dt_core::type_map::Scalar;
use dt_file::Types;

/// Larger types are taken apart instead.
const MAX_SIZE: u64 = 1 << 20;
const MAX_DEPTH: u32 = 24;

pub struct Record<'t> {
    /// Packed.
    pub size: usize,
    /// How many scalar fields it has. An array counts as its element does.
    pub leaves: usize,
    pub kind: Kind<'t>,
}

pub enum Kind<'t> {
    Scalar(Scalar),
    /// An enum with no fields.
    Tag(Scalar, &'t [Case]),
    /// Its element has at least one byte.
    Array(usize, Box<Record<'t>>),
    Struct(Vec<(&'t str, Record<'t>)>),
}

impl<'t> Record<'t> {
    /// There is none if the type varies in size, is large or deep, or has more than `fields`, which it counts down.
    pub fn new(types: &'t Types, node: usize, fields: &mut usize) -> Option<Self> {
        Self::at_depth(types, node, fields, 0)
    }

    fn at_depth(types: &'t Types, node: usize, fields: &mut usize, depth: u32) -> Option<Self> {
        let size = types.packed_size(node).filter(|&size| size <= MAX_SIZE && depth < MAX_DEPTH)? as usize;
        *fields = fields.checked_sub(1)?;
        let mut inner = |node| Self::at_depth(types, node, fields, depth + 1);
        let (leaves, kind) = match &types.nodes()[node] {
            Node::Scalar(scalar) => (1, Kind::Scalar(*scalar)),
            Node::Enum(tag, cases) => (1, Kind::Tag(*tag, cases)),
            Node::Array(len, element) => {
                let element = inner(*element).filter(|element| element.size > 0)?;
                (element.leaves, Kind::Array(*len as usize, element.into()))
            }
            Node::Struct(members) => {
                let members = members.iter().map(|member| Some((&*member.name, inner(member.node)?)));
                let members: Vec<_> = members.collect::<Option<_>>()?;
                (members.iter().map(|(_, member)| member.leaves).sum(), Kind::Struct(members))
            }
            _ => return None,
        };
        Some(Self { size, leaves, kind })
    }
}
