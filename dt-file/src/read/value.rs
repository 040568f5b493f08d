//! Values whose type is only known when the program runs.

use super::part::Part;
use super::reader::Reader;
use crate::number::{self, Format};
use crate::walk::{Place, too_deep, with_stack};
use dt_core::definition::Node;
use dt_core::type_map::Scalar;
use dt_core::{ByteOrder, Error, F128, Result};

/// Any value of a file, from [`Part::value`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A `bool`.
    Bool(bool),
    /// A `char`.
    Char(char),
    /// From `u8` to `u128`.
    Unsigned(u128),
    /// From `i8` to `i128`.
    Signed(i128),
    /// An `f32`, or a float of 16 bits.
    F32(f32),
    /// An `f64`.
    F64(f64),
    /// An `F128`.
    F128(F128),
    /// A string.
    Text(String),
    /// An array or a sub-buffer.
    List(Vec<Self>),
    /// A struct or a tuple: each field with its name.
    Struct(Vec<(String, Self)>),
    /// An enum or an `Option`: the name of the variant, and its fields.
    Variant(String, Vec<(String, Self)>),
}

impl Value {
    /// One scalar, from its [bytes](Part::bytes). It is an error if they are not so many, or are no `char`.
    #[inline]
    pub fn of_scalar(scalar: Scalar, bytes: &[u8], order: ByteOrder) -> Result<Self> {
        if bytes.len() != scalar.width() {
            return Err(error!(Length, "{scalar} does not have {} bytes", bytes.len()));
        }
        Self::of_bits(scalar, number::bits(bytes, order))
    }

    #[inline]
    pub(crate) fn of_bits(scalar: Scalar, bits: u128) -> Result<Self> {
        Ok(match (scalar, Format::of(scalar)) {
            (Scalar::F64, _) => Self::F64(f64::from_bits(bits as u64)),
            (Scalar::F32, _) => Self::F32(f32::from_bits(bits as u32)),
            (Scalar::F128, _) => Self::F128(F128::from_bits(bits)),
            (Scalar::Bool, _) => Self::Bool(bits != 0),
            (_, Some(Format::Unsigned { .. })) => Self::Unsigned(bits),
            (_, Some(Format::Signed { bits: width })) => {
                Self::Signed((bits << (128 - width)) as i128 >> (128 - width))
            }
            (_, Some(half)) => Self::F32(
                half.convert(bits, Format::F32).map_or(f32::NAN, |bits| f32::from_bits(bits as u32)),
            ),
            _ => Self::Char(
                char::from_u32(bits as u32).ok_or_else(|| error!(InvalidValue, "{bits:#x} is no char"))?,
            ),
        })
    }
}

struct Builder<'a, 'f> {
    reader: &'a Reader<'f>,
    at: Place,
    bound: Place,
    /// How many more bytes it may allocate.
    memory: u64,
}

impl Builder<'_, '_> {
    fn here(&self, error: Error) -> Error {
        error.with_offset(self.at.offset)
    }

    fn room<T>(&mut self, count: u64) -> Result<Vec<T>> {
        let left = self.memory.checked_sub(count.saturating_mul(size_of::<T>() as u64));
        self.memory = left.ok_or_else(|| {
            self.here(error!(Limit, "it needs more memory than `Config::max_memory` allows"))
        })?;
        let mut room = Vec::new();
        room.try_reserve_exact(count.try_into().unwrap_or(usize::MAX))
            .map_err(|error| self.here(error!(OutOfMemory, "{error}")))?;
        Ok(room)
    }

    fn name(&mut self, name: &str) -> Result<String> {
        self.room::<u8>(name.len() as u64).map(|_| name.into())
    }

    fn value(&mut self, node: usize, depth: u32) -> Result<Value> {
        let deeper = depth.checked_sub(1).ok_or_else(|| too_deep(self.at))?;
        with_stack(deeper, || match &self.reader.types.nodes()[node] {
            Node::Struct(_) => self.fields(node, deeper).map(Value::Struct),
            Node::Enum(..) => self.variant(node, deeper),
            Node::Array(_, element) | Node::Buffer(_, element) => self.list(node, *element, deeper),
            _ => self.leaf(node),
        })
    }

    fn enter(&mut self, node: usize) -> Result<u64> {
        let entered = self.reader.enter(node, self.at, self.bound)?;
        self.at = entered.first;
        Ok(entered.value.number)
    }

    fn fields(&mut self, node: usize, depth: u32) -> Result<Vec<(String, Value)>> {
        let members = self.reader.types.members(node);
        let mut fields = self.room(members.len() as u64)?;
        for member in members {
            fields.push((self.name(&member.name)?, self.value(member.node, depth)?));
        }
        Ok(fields)
    }

    fn variant(&mut self, node: usize, depth: u32) -> Result<Value> {
        let case = &self.reader.types.cases(node)[self.enter(node)? as usize];
        Ok(Value::Variant(self.name(&case.name)?, self.variant_fields(case.node, depth)?))
    }

    fn variant_fields(&mut self, node: usize, depth: u32) -> Result<Vec<(String, Value)>> {
        let deeper = depth.saturating_sub(1);
        with_stack(deeper, || self.fields(node, deeper))
    }

    fn list(&mut self, node: usize, element: usize, depth: u32) -> Result<Value> {
        let count = self.enter(node)?;
        let mut list = self.room(count)?;
        for _ in 0..count {
            list.push(self.value(element, depth)?);
        }
        Ok(Value::List(list))
    }

    fn leaf(&mut self, node: usize) -> Result<Value> {
        let start = self.at;
        let value = match self.reader.types.nodes()[node] {
            Node::Scalar(scalar) => {
                let bits = self.reader.scalar(start, scalar.width(), self.bound)?;
                self.at.offset += scalar.width() as u64;
                Value::of_bits(scalar, bits)
            }
            Node::Text(_) => {
                let len = self.enter(node)?;
                let first = self.at;
                let mut bytes = self.room(len)?;
                self.at.offset += len;
                self.reader.bytes(first, self.at, |piece| {
                    bytes.extend_from_slice(piece);
                    Ok(())
                })?;
                String::from_utf8(bytes)
                    .map(Value::Text)
                    .map_err(|_| error!(InvalidText, "the text is not UTF-8"))
            }
            _ => Err(unknown_view()),
        };
        value.map_err(|error| error.with_offset(start.offset))
    }
}

pub(crate) fn unknown_view() -> Error {
    error!(
        Mismatch,
        "the file holds a view and has no index, so only a type with the very same scalars reads it"
    )
}

impl Part<'_> {
    /// Reads it with no type. Each number then takes 64 bytes or less, so go through a large part by its
    /// [children](Self::children) or its [bytes](Self::bytes).
    pub fn value(&self) -> Result<Value> {
        let file = self.reader.file;
        let mut builder =
            Builder { reader: &self.reader, at: self.start, bound: self.bound, memory: file.max_value() };
        self.placed(|| builder.value(self.node, file.max_nesting().saturating_sub(self.depth) + 1))
    }
}
