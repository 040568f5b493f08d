//! Small types of a fixed size, whose values are worked on as bytes, many at a time.

use crate::Types;
use dt_core::definition::{Case, Matrix, Node, Note};
use dt_core::type_map::Scalar;
use dt_core::{ByteOrder, Config, Layout, Result};
use std::cell::OnceCell;

/// Larger types are taken apart instead, but for a matrix, whose rows need all of it.
const MAX_SIZE: u64 = 1 << 20;
const MAX_DEPTH: u32 = 24;

/// A type that can be the element of a numpy array.
#[derive(Debug)]
pub struct Record<'t> {
    /// Packed.
    pub size: usize,
    /// How many scalar fields it has. An array counts as its element does.
    pub leaves: usize,
    /// That of its type.
    pub note: Option<Note>,
    /// What it is made of.
    pub kind: Kind<'t>,
    /// Where each of its packed scalars goes in numpy's bytes.
    places: OnceCell<Result<Layout>>,
}

/// What a [`Record`] is made of.
#[derive(Debug)]
pub enum Kind<'t> {
    /// One scalar.
    Scalar(Scalar),
    /// An enum with no fields.
    Tag(Scalar, &'t [Case]),
    /// Its element has at least one byte.
    Array(usize, Box<Record<'t>>),
    /// The same, with its rows and columns. It is stored by columns.
    Matrix([usize; 2], Box<Record<'t>>),
    /// Each field with its name.
    Struct(Vec<(&'t str, Record<'t>)>),
}

/// One of numpy's types, with no padding.
#[derive(Clone, Debug, PartialEq)]
pub enum Dtype {
    /// As numpy spells it, such as `<f8`.
    Plain(String),
    /// So many of another.
    Array(u64, Box<Dtype>),
    /// Each field with its name.
    Fields(Vec<(String, Dtype)>),
}

impl Dtype {
    /// That of this kind and size, in native order.
    pub fn plain(code: char, size: impl std::fmt::Display) -> Self {
        let order = if ByteOrder::NATIVE == ByteOrder::Big { '>' } else { '<' };
        Self::Plain(format!("{order}{code}{size}"))
    }

    /// That of a scalar. One that numpy lacks is its bytes.
    pub fn of(scalar: Scalar) -> Self {
        let code = match scalar {
            Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => 'u',
            Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => 'i',
            Scalar::F16 | Scalar::F32 | Scalar::F64 => 'f',
            Scalar::Bool => 'b',
            Scalar::Char => return Self::plain('U', 1),
            _ => 'V',
        };
        Self::plain(code, scalar.width())
    }
}

fn is_complex(fields: &[(&str, Record<'_>)]) -> bool {
    let [("re", re), ("im", im)] = fields else { return false };
    matches!((&re.kind, &im.kind), (Kind::Scalar(a @ (Scalar::F32 | Scalar::F64)), Kind::Scalar(b)) if a == b)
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
        Some(Self { size, leaves, note: types.note(node), kind, places: OnceCell::new() })
    }

    /// Its type in numpy.
    pub fn dtype(&self) -> Dtype {
        let array = |len: usize, element| Dtype::Array(len as u64, Box::new(element));
        match &self.kind {
            Kind::Scalar(scalar) | Kind::Tag(scalar, _) => Dtype::of(*scalar),
            Kind::Array(len, element) => array(*len, element.dtype()),
            Kind::Matrix([rows, columns], element) => array(*rows, array(*columns, element.dtype())),
            Kind::Struct(fields) if is_complex(fields) => Dtype::plain('c', self.size),
            Kind::Struct(fields) => {
                Dtype::Fields(fields.iter().map(|(name, field)| (name.to_string(), field.dtype())).collect())
            }
        }
    }

    fn places(&self) -> Result<Layout> {
        let places = match &self.kind {
            Kind::Scalar(scalar) | Kind::Tag(scalar, _) => match scalar.width() {
                1 => Layout::of::<u8>(),
                2 => Layout::of::<u16>(),
                4 => Layout::of::<u32>(),
                8 => Layout::of::<u64>(),
                _ => Layout::of::<u128>(),
            },
            Kind::Array(len, element) => Layout::contiguous(*len, &element.places()?),
            Kind::Matrix([rows, columns], element) => Layout::hvector(
                *columns,
                1,
                element.size,
                &Layout::vector(*rows, 1, *columns, &element.places()?)?,
            ),
            Kind::Struct(fields) => {
                let starts: Vec<_> = fields
                    .iter()
                    .scan(0, |end, (_, field)| Some(std::mem::replace(end, *end + field.size)))
                    .collect();
                let parts: Vec<_> = fields.iter().map(|(_, field)| field.places()).collect::<Result<_>>()?;
                Layout::structure(&vec![1; parts.len()], &starts, &parts)
            }
        };
        Layout::resized(&places?, 0, self.size)
    }

    /// Turns whole records of a file that has this byte order into as many bytes of numpy's.
    pub fn convert(&self, order: ByteOrder, packed: &[u8], native: &mut [u8]) -> Result<()> {
        let Some(count @ 1..) = packed.len().checked_div(self.size) else { return Ok(()) };
        let places = self.places.get_or_init(|| self.places()).as_ref().map_err(Clone::clone)?;
        Config::new().byte_order(order).unpack_into(places.view_mut(native, count)?, packed).map(drop)
    }
}
