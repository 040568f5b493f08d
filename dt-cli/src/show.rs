//! `dt show`.

use crate::columns::{self, Column, Content, Root, join};
use crate::input::Inputs;
use crate::record::{Kind, Record};
use crate::stream;
use crate::summary::Summary;
use crate::terminal::{Output, Verdict};
use dt_core::type_map::Scalar;
use dt_core::{ByteOrder, Result};
use dt_file::Value;
use indicatif::HumanBytes;
use std::path::Path;

/// How much of a text is shown.
const CHARACTERS: usize = 60;

/// A scalar field of a column's records.
struct Leaf {
    name: String,
    scalar: Scalar,
    /// Those of the arrays around it in a record.
    dimensions: Vec<u64>,
    summary: Summary,
}

fn find_leaves(record: &Record<'_>, name: &str, dimensions: &[u64], leaves: &mut Vec<Leaf>) {
    match &record.kind {
        Kind::Scalar(scalar) | Kind::Tag(scalar, _) => {
            leaves.push(Leaf {
                name: name.into(),
                scalar: *scalar,
                dimensions: dimensions.into(),
                summary: Summary::default(),
            });
        }
        Kind::Array(len, element) => {
            find_leaves(element, name, &[dimensions, &[*len as u64]].concat(), leaves)
        }
        Kind::Struct(fields) => {
            fields
                .iter()
                .for_each(|(field, record)| find_leaves(record, &join(name, field), dimensions, leaves));
        }
    }
}

fn leaves_of(column: &Column<'_, '_>) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    if let Content::One(_, record) | Content::Run(_, record) = &column.content {
        find_leaves(record, &column.name, &[], &mut leaves);
    }
    leaves
}

/// Adds any number of whole records to the summaries of their leaves.
fn add(record: &Record<'_>, bytes: &[u8], order: ByteOrder, leaves: &mut [Leaf]) -> Result<()> {
    let mut records = bytes.chunks_exact(record.size.max(1));
    match &record.kind {
        Kind::Scalar(scalar) | Kind::Tag(scalar, _) => records.try_for_each(|bytes| {
            Value::of_scalar(*scalar, bytes, order).map(|value| leaves[0].summary.add(value))
        }),
        Kind::Array(_, element) => add(element, bytes, order, leaves),
        Kind::Struct(fields) => records.try_for_each(|bytes| {
            let (mut offset, mut leaf) = (0, 0);
            for (_, field) in fields {
                add(field, &bytes[offset..][..field.size], order, &mut leaves[leaf..])?;
                offset += field.size;
                leaf += field.leaves;
            }
            Ok(())
        }),
    }
}

#[derive(Default)]
struct Row {
    name: String,
    type_name: String,
    shape: Vec<u64>,
    size: Option<u64>,
    values: String,
}

fn rows_of_records(column: &Column<'_, '_>, record: &Record<'_>, order: ByteOrder) -> Result<Vec<Row>> {
    let shape = column.shape()?;
    let mut leaves = leaves_of(column);
    if record.size > 0 {
        column.for_each_part(|part| {
            stream::records(part, record.size, |bytes| add(record, bytes, order, &mut leaves))
        })?;
    }
    let row = |leaf: Leaf| Row {
        name: if leaf.name.is_empty() { column.label().into() } else { leaf.name },
        type_name: leaf.scalar.to_string(),
        shape: [&shape[..], &leaf.dimensions].concat(),
        size: Some(leaf.summary.count() * leaf.scalar.width() as u64),
        values: leaf.summary.to_string(),
    };
    Ok(leaves.into_iter().map(row).collect())
}

fn start_of_text(column: &Column<'_, '_>) -> Result<String> {
    let mut start = String::new();
    let mut count = 0;
    stream::text(&column.root, |text| {
        start.extend(text.chars().take(CHARACTERS.saturating_sub(count)));
        count += text.chars().count();
        Ok(())
    })?;
    Ok(format!("{start:?}{}", if count > CHARACTERS { ".." } else { "" }))
}

/// How often each variant comes.
fn variants(column: &Column<'_, '_>) -> Result<String> {
    let mut counts = std::collections::BTreeMap::<i128, (String, u64)>::new();
    column.for_each_part(|part| {
        if let Some((case, _)) = part.variant()? {
            counts.entry(case.discriminant).or_insert_with(|| (case.name.clone(), 0)).1 += 1;
        }
        Ok(())
    })?;
    Ok(counts.values().map(|(name, count)| format!("{count} {name}")).collect::<Vec<_>>().join(", "))
}

fn lengths(column: &Column<'_, '_>) -> Result<String> {
    let mut summary = Summary::default();
    column.for_each_part(|part| part.count().map(|count| summary.add(Value::Unsigned(count.into()))))?;
    Ok(if summary.count() == 0 { String::new() } else { format!("lengths {summary}") })
}

fn rows(column: &Column<'_, '_>, order: ByteOrder) -> Result<Vec<Row>> {
    let row = |type_name: &str, values| Row {
        name: column.label().into(),
        type_name: type_name.into(),
        values,
        ..Row::default()
    };
    Ok(vec![match &column.content {
        Content::One(_, record) | Content::Run(_, record) => return rows_of_records(column, record, order),
        Content::Utf8 => {
            let shape = column.shape()?;
            Row { size: shape.first().copied(), shape, ..row("text", String::new()) }
        }
        Content::Offsets => Row { shape: column.shape()?, ..row("", lengths(column)?) },
        Content::Tags(_) => Row { shape: column.shape()?, ..row("enum", variants(column)?) },
        Content::Text => Row { size: Some(column.root.count()?), ..row("text", start_of_text(column)?) },
        Content::Recursive => row("", "holds its own type again; see `dt get`".into()),
    }])
}

pub fn run(inputs: &Inputs, path: &Path, part: &str, out: &mut Output) -> Result<()> {
    let file = inputs.open(path, out)?;
    let order = if file.byte_order() == ByteOrder::Big { "big-endian" } else { "little-endian" };
    let index = if file.is_indexed() { "indexed" } else { "no index" };
    out.line(&format!("{}: {}, {order}, {index}", path.display(), HumanBytes(file.packed_size())))?;
    if part.is_empty() {
        out.line("")?;
        file.definition().to_string().lines().try_for_each(|line| out.line(line))?;
    }

    let part = file.root()?.at(part)?;
    let columns = columns::of(&part, Root::OneRecord, inputs.limits.max_fields)?;
    inputs.expect(columns::bytes_to_read(&columns));
    let names = columns.iter().flat_map(|column| {
        leaves_of(column).into_iter().map(|leaf| leaf.name).chain([column.label().into()])
    });
    let width = names.map(|name| name.chars().count()).fold("field".len(), usize::max).min(60);
    let line = |[name, type_name, shape, size, values]: [&str; 5]| {
        format!("{name:width$}  {type_name:4}  {shape:16}  {size:>10}  {values}")
    };
    out.line("")?;
    out.line(&line(["field", "type", "shape", "size", "values"]))?;
    for column in &columns {
        match rows(column, file.byte_order()) {
            Ok(rows) => {
                for Row { name, type_name, shape, size, values } in rows {
                    let shape = shape.iter().map(u64::to_string).collect::<Vec<_>>().join(" x ");
                    let size = size.map(|size| HumanBytes(size).to_string()).unwrap_or_default();
                    out.line(&line([&name, &type_name, &shape, &size, &values]))?;
                }
            }
            Err(error) => {
                out.judge(Verdict::of(&error));
                out.line(&format!("{:width$}  {error}", column.label()))?;
            }
        }
    }
    Ok(())
}
