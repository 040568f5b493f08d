//! `dt export`. numpy takes either byte order, so the file's own bytes are copied.

use crate::columns::{self, Column, Content, Root, safe};
use crate::input::Inputs;
use crate::record::{Kind, Record};
use crate::stream;
use crate::terminal::Output;
use dt_core::type_map::Scalar;
use dt_core::{ByteOrder, Result};
use dt_file::Replacement;
use npyz::{DType, Field, Order, WriteOptions, WriterBuilder};
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;
use zip::write::SimpleFileOptions;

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
        Kind::Struct(fields) if is_complex(fields) => plain(order, 'c', record.size),
        Kind::Struct(fields) => DType::Record(
            fields
                .iter()
                .map(|(name, field)| Field { name: safe(name), dtype: record_type(field, order) })
                .collect(),
        ),
    }
}

fn write_header(column: &Column<'_, '_>, dtype: DType, out: &mut dyn Write) -> Result<()> {
    let shape = column.shape()?;
    let count = shape.iter().try_fold(1_i64, |count, &len| count.checked_mul(len.max(1).try_into().ok()?));
    count.ok_or_else(|| error!(Limit, "numpy cannot hold the shape {shape:?}").with_path(column.label()))?;
    let order = if column.is_by_columns { Order::Fortran } else { Order::C };
    WriteOptions::new_header_only()
        .dtype(dtype)
        .order(order)
        .shape(&shape)
        .writer(out)
        .write_header_only()?;
    Ok(())
}

fn write_text(column: &Column<'_, '_>, out: &mut dyn Write) -> Result<()> {
    let mut count = 0;
    stream::text(&column.root, |text| {
        count += text.chars().count() as u64;
        Ok(())
    })?;
    if count > MAX_CHARACTERS {
        return Err(error!(Limit, "numpy cannot hold a text of {count} characters").with_path(column.label()));
    }
    // numpy has no text of no characters, and drops NULs at the end.
    write_header(column, plain(ByteOrder::Big, 'U', count.max(1)), out)?;
    out.write_all(if count == 0 { &[0; 4] } else { &[] })?;
    stream::text(&column.root, |text| {
        Ok(text.chars().try_for_each(|it| out.write_all(&(it as u32).to_be_bytes()))?)
    })
}

fn write_records(
    column: &Column<'_, '_>,
    record: &Record<'_>,
    order: ByteOrder,
    out: &mut impl Write,
) -> Result<()> {
    write_header(column, record_type(record, order), out)?;
    column.for_each_part(|part| part.bytes(|bytes| Ok(out.write_all(bytes)?)))
}

fn write_npy(column: &Column<'_, '_>, order: ByteOrder, out: impl Write) -> Result<()> {
    let out = &mut BufWriter::with_capacity(64 << 10, out);
    match &column.content {
        Content::One(_, record) | Content::Run(_, record) => write_records(column, record, order, out)?,
        Content::Utf8 => write_records(column, &Record::BYTE, order, out)?,
        Content::Offsets => {
            write_header(column, scalar_type(Scalar::I64, ByteOrder::Big), out)?;
            let mut offset = 0_i64;
            out.write_all(&offset.to_be_bytes())?;
            column.for_each_part(|part| {
                let next = offset.checked_add_unsigned(part.count()?);
                offset =
                    next.ok_or_else(|| error!(Limit, "numpy cannot count so far").with_path(column.label()))?;
                Ok(out.write_all(&offset.to_be_bytes())?)
            })?;
        }
        Content::Tags(tag) => {
            write_header(column, scalar_type(*tag, ByteOrder::Big), out)?;
            column.for_each_part(|part| {
                let discriminant = part.variant()?.map_or(0, |(case, _)| case.discriminant);
                Ok(out.write_all(&discriminant.to_be_bytes()[16 - tag.width()..])?)
            })?;
        }
        Content::Text => write_text(column, out)?,
        Content::Recursive => {
            let error = error!(
                Mismatch,
                "no array can hold a type that holds itself; export other parts, or use `dt get`"
            );
            return Err(error.with_path(column.label()));
        }
    }
    Ok(out.flush()?)
}

fn write_npz(columns: &[Column<'_, '_>], order: ByteOrder, out: impl Write + Seek) -> Result<()> {
    let mut archive = zip::ZipWriter::new(out);
    let options =
        SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored).large_file(true);
    for column in columns {
        archive.start_file(format!("{}.npy", column.label()), options).map_err(io::Error::from)?;
        write_npy(column, order, &mut archive)?;
    }
    Ok(archive.finish().map(drop).map_err(io::Error::from)?)
}

pub fn run(inputs: &Inputs, path: &Path, part: &str, output: &Path, out: &mut Output) -> Result<()> {
    let root = match output.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("npy") => Root::OneRecord,
        Some("npz") => Root::Fields,
        _ => return Err(error!(Mismatch, "the output's name must end in .npy or .npz").with_file(output)),
    };
    let file = inputs.open(path, out)?;
    // The input has just been opened, so an output that cannot be is another file.
    if output.is_file() && same_file::is_same_file(path, output).unwrap_or(false) {
        return Err(error!(Mismatch, "the output is the input; choose another name").with_file(output));
    }
    let part = file.root()?.at(part)?;
    let columns = columns::of(&part, root, inputs.limits.max_fields)?;
    inputs.expect(columns::bytes_to_read(&columns));

    let new = Replacement::begin(output)?;
    match (root, &columns[..]) {
        (Root::Fields, _) => write_npz(&columns, file.byte_order(), new.file())?,
        (Root::OneRecord, [column]) => write_npy(column, file.byte_order(), new.file())?,
        (Root::OneRecord, _) => {
            let names: Vec<_> = columns.iter().take(20).map(Column::label).collect();
            let count = columns.len();
            let names = names.join(", ");
            return Err(error!(
                Mismatch,
                "a .npy file holds one array, but this has {count} ({names}); write a .npz file, or name a part"
            ));
        }
    }
    new.commit()
}
