//! Small types of a fixed size, whose values are worked on as bytes, many at a time.

use dt_core::definition::{Case, Node, Note};
use dt_core::type_map::Scalar;
use dt_file::{Matrix, Types};

/// Larger types are taken apart instead, but for a matrix, whose rows need all of it.
const MAX_SIZE: u64 = 1 << 20;
const MAX_DEPTH: u32 = 24;

pub struct Record<'t> {
    /// Packed.
    pub size: usize,
    /// How many scalar fields it has. An array counts as its element does.
    pub leaves: usize,
    pub note: Option<Note>,
    pub kind: Kind<'t>,
}

pub enum Kind<'t> {
    Scalar(Scalar),
    /// An enum with no fields.
    Tag(Scalar, &'t [Case]),
    /// Its element has at least one byte.
    Array(usize, Box<Record<'t>>),
    /// The same, with its rows and columns. It is stored by columns.
    Matrix([usize; 2], Box<Record<'t>>),
    Struct(Vec<(&'t str, Record<'t>)>),
}

impl<'t> Record<'t> {
    /// There is none if the type varies in size, is large or deep, or has more than `fields`, which it counts down.
    pub fn new(types: &'t Types, node: usize, fields: &mut usize) -> Option<Self> {
        Self::at_depth(types, node, fields, 0)
    }

    fn at_depth(types: &'t Types, node: usize, fields: &mut usize, depth: u32) -> Option<Self> {
        let max_size = if depth == 0 && types.matrix(node).is_some() { usize::MAX as u64 } else { MAX_SIZE };
        let size = types.packed_size(node).filter(|&size| size <= max_size && depth < MAX_DEPTH)? as usize;
        *fields = fields.checked_sub(1)?;
        let mut inner = |node| Self::at_depth(types, node, fields, depth + 1);
        let (leaves, kind) = match &types.nodes()[node] {
            Node::Scalar(scalar) => (1, Kind::Scalar(*scalar)),
            Node::Enum(tag, cases) => (1, Kind::Tag(*tag, cases)),
            Node::Array(..) if types.note(node) == Some(Note::Matrix) => {
                let Matrix { rows, columns, element, .. } = types.matrix(node)?;
                let element = inner(element).filter(|element| element.size > 0)?;
                (element.leaves, Kind::Matrix([rows as usize, columns as usize], element.into()))
            }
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
        Some(Self { size, leaves, note: types.note(node), kind })
    }

    pub fn has_matrix(&self) -> bool {
        match &self.kind {
            Kind::Scalar(_) | Kind::Tag(..) => false,
            Kind::Array(_, element) => element.has_matrix(),
            Kind::Matrix(..) => true,
            Kind::Struct(fields) => fields.iter().any(|(_, field)| field.has_matrix()),
        }
    }

    /// Appends any number of whole records to `out`, with each matrix by rows.
    pub fn by_rows(&self, bytes: &[u8], out: &mut Vec<u8>) {
        let records = bytes.chunks_exact(self.size.max(1));
        match &self.kind {
            Kind::Scalar(_) | Kind::Tag(..) => out.extend_from_slice(bytes),
            Kind::Array(_, element) => element.by_rows(bytes, out),
            Kind::Matrix([rows, _], element) => records.for_each(|bytes| {
                for row in 0..*rows {
                    for column in bytes.chunks_exact(rows * element.size) {
                        element.by_rows(&column[row * element.size..][..element.size], out);
                    }
                }
            }),
            Kind::Struct(fields) => records.for_each(|mut bytes| {
                for (_, field) in fields {
                    field.by_rows(bytes.split_off(..field.size).unwrap_or_default(), out);
                }
            }),
        }
    }
}
