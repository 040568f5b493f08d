//! A column as a `.npy` file.

use crate::columns::{Column, Content, safe};
use crate::pass::Found;
use crate::stream;
use dt_core::type_map::Scalar;
use dt_core::{ByteOrder, Error, Result};
use dt_file::Part;
use dt_file::numpy::Dtype;
use npyz::{DType, Field, Order, WriteOptions, WriterBuilder};
use std::io::{self, Write};

/// numpy keeps an element's size in an `int`.
const MAX_CHARACTERS: u64 = i32::MAX as u64 / 4;

fn for_header(dtype: &Dtype) -> DType {
    match dtype {
        Dtype::Plain(text) => DType::Plain(text.parse().expect("numpy has this type")),
        Dtype::Array(len, element) => DType::Array(*len, for_header(element).into()),
        Dtype::Fields(fields) => DType::Record(
            fields.iter().map(|(name, field)| Field { name: safe(name), dtype: for_header(field) }).collect(),
        ),
    }
}

fn too_large(column: &Column<'_>, what: std::fmt::Arguments<'_>) -> Error {
    error!(Limit, "numpy cannot hold {what}").with_path(column.label())
}

fn write_header(column: &Column<'_>, dtype: &Dtype, shape: &[u64], out: &mut dyn Write) -> Result<()> {
    let count = shape.iter().try_fold(1_i64, |count, &len| count.checked_mul(len.max(1).try_into().ok()?));
    count.ok_or_else(|| too_large(column, format_args!("the shape {shape:?}")))?;
    let order = if column.is_by_columns() { Order::Fortran } else { Order::C };
    WriteOptions::new_header_only()
        .dtype(for_header(dtype))
        .order(order)
        .shape(shape)
        .writer(out)
        .write_header_only()?;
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
        write_header(column, &Dtype::of(Scalar::U8), &[part.count()?], out)?;
        return part.bytes(|bytes| Ok(out.write_all(bytes)?));
    }
    if count > MAX_CHARACTERS {
        return Err(too_large(column, format_args!("a text of {count} characters")));
    }
    // numpy has no text of no characters.
    write_header(column, &Dtype::plain('U', count.max(1)), &[], out)?;
    out.write_all(if count == 0 { &[0; 4] } else { &[] })?;
    stream::text(part, |text| {
        Ok(text.chars().try_for_each(|it| out.write_all(&(it as u32).to_ne_bytes()))?)
    })
}

/// Any other column, while it is written.
pub struct Array<'a, 't> {
    column: &'a Column<'t>,
    order: ByteOrder,
    count: u64,
    /// The sum of the lengths so far.
    offset: i64,
    native: Vec<u8>,
}

impl<'a, 't> Array<'a, 't> {
    pub fn new(column: &'a Column<'t>, order: ByteOrder) -> Self {
        Self { column, order, count: 0, offset: 0, native: Vec::new() }
    }

    pub fn count(&mut self, found: Found<'_, '_>) -> Result<()> {
        self.column.count(found, &mut self.count)
    }

    /// What comes before the values, which must all have been counted.
    pub fn write_start(&self, out: &mut dyn Write) -> Result<()> {
        let (mut dtype, first): (_, &[u8]) = match &self.column.content {
            Content::One(_, record) | Content::Run(_, record) => (record.dtype(), &[]),
            Content::Offsets => (Dtype::of(Scalar::I64), &[0; 8]),
            Content::Tags(tag) => (Dtype::of(*tag), &[]),
            _ => (Dtype::of(Scalar::U8), &[]),
        };
        let mut shape = self.column.shape(self.count);
        while let Dtype::Array(len, element) = dtype {
            shape.push(len);
            dtype = *element;
        }
        write_header(self.column, &dtype, &shape, out)?;
        Ok(out.write_all(first)?)
    }

    /// Gives `write` the bytes of something found.
    pub fn encode(
        &mut self,
        found: Found<'_, '_>,
        mut write: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<()> {
        match (found, &self.column.content) {
            (Found::Part(part), Content::One(_, record) | Content::Run(_, record)) if record.size > 0 => {
                stream::records(part, record.size, |bytes| {
                    self.native.resize(bytes.len(), 0);
                    record.convert(self.order, bytes, &mut self.native)?;
                    Ok(write(&self.native)?)
                })?
            }
            (Found::Part(part), _) => part.bytes(|bytes| Ok(write(bytes)?))?,
            (Found::Length(len), _) => {
                let next = self.offset.checked_add_unsigned(len);
                self.offset = next.ok_or_else(|| too_large(self.column, format_args!("so many elements")))?;
                write(&self.offset.to_ne_bytes())?;
            }
            (Found::Variant(case), Content::Tags(tag)) => {
                let start = if ByteOrder::NATIVE == ByteOrder::Big { 16 - tag.width() } else { 0 };
                write(&case.discriminant.to_ne_bytes()[start..][..tag.width()])?
            }
            (Found::Variant(_), _) => {}
        }
        Ok(())
    }
}
