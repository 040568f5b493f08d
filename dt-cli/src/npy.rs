//! A column as a `.npy` file. numpy takes either byte order, so numbers keep the file's own.

use crate::columns::{Column, Content, safe};
use crate::pass::Found;
use crate::record::{Kind, Record};
use crate::stream;
use dt_core::type_map::Scalar;
use dt_core::{ByteOrder, Error, Result};
use dt_file::Part;
use npyz::{DType, Field, Order, WriteOptions, WriterBuilder};
use std::io::{self, Write};

/// numpy keeps an element's size in an `int`.
const MAX_CHARACTERS: u64 = i32::MAX as u64 / 4;

fn plain(order: ByteOrder, code: char, size: impl std::fmt::Display) -> DType {
    let order = if order == ByteOrder::Big { '>' } else { '<' };
    DType::Plain(format!("{order}{code}{size}").parse().expect("numpy has this type"))
}

fn scalar_type(scalar: Scalar, order: ByteOrder) -> DType {
    let code = match scalar {
        Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => 'u',
        Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => 'i',
        Scalar::F16 | Scalar::F32 | Scalar::F64 => 'f',
        Scalar::Bool => 'b',
        Scalar::Char => return plain(order, 'U', 1),
        // numpy has no such number, so it gets the bytes.
        _ => 'V',
    };
    plain(order, code, scalar.width())
}

fn is_complex(fields: &[(&str, Record<'_>)]) -> bool {
    let [("re", re), ("im", im)] = fields else { return false };
    matches!((&re.kind, &im.kind), (Kind::Scalar(a @ (Scalar::F32 | Scalar::F64)), Kind::Scalar(b)) if a == b)
}

fn record_type(record: &Record<'_>, order: ByteOrder) -> DType {
    match &record.kind {
        Kind::Scalar(scalar) | Kind::Tag(scalar, _) => scalar_type(*scalar, order),
        Kind::Array(len, element) => DType::Array(*len as u64, record_type(element, order).into()),
        Kind::Matrix([rows, columns], element) => DType::Array(
            *rows as u64,
            DType::Array(*columns as u64, record_type(element, order).into()).into(),
        ),
        Kind::Struct(fields) if is_complex(fields) => plain(order, 'c', record.size),
        Kind::Struct(fields) => DType::Record(
            fields
                .iter()
                .map(|(name, field)| Field { name: safe(name), dtype: record_type(field, order) })
                .collect(),
        ),
    }
}

fn too_large(column: &Column<'_>, what: std::fmt::Arguments<'_>) -> Error {
    error!(Limit, "numpy cannot hold {what}").with_path(column.label())
}

fn write_header(column: &Column<'_>, dtype: DType, shape: &[u64], out: &mut dyn Write) -> Result<()> {
    let count = shape.iter().try_fold(1_i64, |count, &len| count.checked_mul(len.max(1).try_into().ok()?));
    count.ok_or_else(|| too_large(column, format_args!("the shape {shape:?}")))?;
    let order = if column.is_by_columns() { Order::Fortran } else { Order::C };
    WriteOptions::new_header_only().dtype(dtype).order(order).shape(shape).writer(out).write_header_only()?;
    Ok(())
}

/// All of a column that is one text.
pub fn write_text(column: &Column<'_>, part: &Part<'_>, out: &mut dyn Write) -> Result<()> {
    let mut count = 0;
    let mut last = None;
    stream::text(part, |text| {
        count += text.chars().count() as u64;
        last = text.chars().next_back().or(last);
        Ok(())
    })?;
    // numpy drops the NULs at the end of a string.
    if last == Some('\0') {
        write_header(column, scalar_type(Scalar::U8, ByteOrder::Big), &[part.count()?], out)?;
        return part.bytes(|bytes| Ok(out.write_all(bytes)?));
    }
    if count > MAX_CHARACTERS {
        return Err(too_large(column, format_args!("a text of {count} characters")));
    }
    // numpy has no text of no characters.
    write_header(column, plain(ByteOrder::Big, 'U', count.max(1)), &[], out)?;
    out.write_all(if count == 0 { &[0; 4] } else { &[] })?;
    stream::text(part, |text| {
        Ok(text.chars().try_for_each(|it| out.write_all(&(it as u32).to_be_bytes()))?)
    })
}

/// Any other column, while it is written.
pub struct Array<'a, 't> {
    column: &'a Column<'t>,
    order: ByteOrder,
    count: u64,
    /// The sum of the lengths so far.
    offset: i64,
}

impl<'a, 't> Array<'a, 't> {
    pub fn new(column: &'a Column<'t>, order: ByteOrder) -> Self {
        Self { column, order, count: 0, offset: 0 }
    }

    pub fn count(&mut self, found: Found<'_, '_>) -> Result<()> {
        self.column.count(found, &mut self.count)
    }

    /// What comes before the values, which must all have been counted.
    pub fn write_start(&self, out: &mut dyn Write) -> Result<()> {
        let (mut dtype, first): (_, &[u8]) = match &self.column.content {
            Content::One(_, record) | Content::Run(_, record) => (record_type(record, self.order), &[]),
            Content::Offsets => (scalar_type(Scalar::I64, ByteOrder::Big), &[0; 8]),
            Content::Tags(tag) => (scalar_type(*tag, ByteOrder::Big), &[]),
            _ => (scalar_type(Scalar::U8, self.order), &[]),
        };
        let mut shape = self.column.shape(self.count);
        while let DType::Array(len, element) = dtype {
            shape.push(len);
            dtype = *element;
        }
        write_header(self.column, dtype, &shape, out)?;
        Ok(out.write_all(first)?)
    }

    /// Gives `write` the bytes of something found.
    pub fn encode(
        &mut self,
        found: Found<'_, '_>,
        mut write: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<()> {
        match (found, &self.column.content) {
            (Found::Part(part), Content::One(_, record) | Content::Run(_, record))
                if record.size > 0 && record.has_matrix() =>
            {
                let mut turned = Vec::new();
                stream::records(part, record.size, |bytes| {
                    turned.clear();
                    record.by_rows(bytes, &mut turned);
                    Ok(write(&turned)?)
                })?
            }
            (Found::Part(part), _) => part.bytes(|bytes| Ok(write(bytes)?))?,
            (Found::Length(len), _) => {
                let next = self.offset.checked_add_unsigned(len);
                self.offset = next.ok_or_else(|| too_large(self.column, format_args!("so many elements")))?;
                write(&self.offset.to_be_bytes())?;
            }
            (Found::Variant(case), Content::Tags(tag)) => {
                write(&case.discriminant.to_be_bytes()[16 - tag.width()..])?
            }
            (Found::Variant(_), _) => {}
        }
        Ok(())
    }
}
