//! `dt show`.

use crate::columns::{self, Column, Content, Group, Root, join};
use crate::input::{Frame, Inputs};
use crate::pass::Found;
use crate::stream;
use crate::summary::Summary;
use crate::terminal::{Output, Verdict};
use dt_core::type_map::Scalar;
use dt_core::{ByteOrder, Result};
use dt_file::numpy::{Kind, Record};
use dt_file::{Part, Value};
use indicatif::HumanBytes;
use std::collections::BTreeMap;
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
        Kind::Matrix(shape, element) => {
            find_leaves(element, name, &[dimensions, &shape.map(|len| len as u64)].concat(), leaves)
        }
        Kind::Struct(fields) => {
            fields
                .iter()
                .for_each(|(field, record)| find_leaves(record, &join(name, field), dimensions, leaves));
        }
    }
}

fn leaves_of(column: &Column<'_>) -> Vec<Leaf> {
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
        Kind::Array(_, element) | Kind::Matrix(_, element) => add(element, bytes, order, leaves),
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

struct Row {
    name: String,
    type_name: String,
    shape: Vec<u64>,
    size: Option<u64>,
    values: String,
}

fn start_of_text(part: &Part<'_>) -> Result<String> {
    let mut start = String::new();
    let mut count = 0;
    stream::text(part, |text| {
        start.extend(text.chars().take(CHARACTERS.saturating_sub(count)));
        count += text.chars().count();
        Ok(())
    })?;
    Ok(format!("{start:?}{}", if count > CHARACTERS { ".." } else { "" }))
}

/// What a pass has found of one column. Its content says which of these it uses.
#[derive(Default)]
struct Tally {
    count: u64,
    leaves: Vec<Leaf>,
    lengths: Summary,
    /// How often each comes, by discriminant.
    variants: BTreeMap<i128, (String, u64)>,
    text: String,
}

impl Tally {
    fn add(&mut self, column: &Column<'_>, found: Found<'_, '_>, order: ByteOrder) -> Result<()> {
        match (found, &column.content) {
            (Found::Length(len), _) => self.lengths.add(Value::Unsigned(len.into())),
            (Found::Variant(case), _) => {
                self.variants.entry(case.discriminant).or_insert_with(|| (case.name.clone(), 0)).1 += 1
            }
            (Found::Part(part), Content::One(_, record) | Content::Run(_, record)) if record.size > 0 => {
                stream::records(part, record.size, |bytes| add(record, bytes, order, &mut self.leaves))?
            }
            (Found::Part(part), Content::Text) => self.text = start_of_text(part)?,
            (Found::Part(_), _) => {}
        }
        column.count(found, &mut self.count)
    }

    fn rows(self, column: &Column<'_>) -> Vec<Row> {
        let shape = column.shape(self.count);
        let row = |type_name: &str, size, values| {
            vec![Row {
                name: column.label().into(),
                type_name: type_name.into(),
                shape: shape.clone(),
                size,
                values,
            }]
        };
        let row_of_leaf = |leaf: Leaf| Row {
            name: if leaf.name.is_empty() { column.label().into() } else { leaf.name },
            type_name: leaf.scalar.to_string(),
            shape: [&shape[..], &leaf.dimensions].concat(),
            size: Some(leaf.summary.count() * leaf.scalar.width() as u64),
            values: leaf.summary.to_string(),
        };
        match column.content {
            Content::One(..) | Content::Run(..) => self.leaves.into_iter().map(row_of_leaf).collect(),
            Content::Utf8 | Content::Text => row("text", Some(self.count), self.text),
            Content::Offsets if self.count == 0 => row("", None, String::new()),
            Content::Offsets => row("", None, format!("lengths {}", self.lengths)),
            Content::Tags(_) => {
                let counts: Vec<_> =
                    self.variants.values().map(|(name, count)| format!("{count} {name}")).collect();
                row("enum", None, counts.join(", "))
            }
            Content::Recursive => row("", None, "holds its own type again; see `dt get`".into()),
        }
    }
}

/// That of each column. Damage to the values of one does not stop the others.
fn tallies(group: &Group<'_, '_>, order: ByteOrder) -> Vec<Result<Tally>> {
    let start = |column| Ok(Tally { leaves: leaves_of(column), ..Tally::default() });
    let mut tallies: Vec<_> = group.columns.iter().map(start).collect();
    let passed = group.read(|number, found| {
        if let Ok(tally) = &mut tallies[number]
            && let Err(error) = tally.add(&group.columns[number], found, order)
        {
            tallies[number] = Err(error);
        }
        Ok(())
    });
    tallies.into_iter().map(|tally| passed.clone().and(tally)).collect()
}

pub fn run(inputs: &Inputs, path: &Path, part: &str, out: &mut Output) -> Result<()> {
    for (nth, frame) in inputs.frames(path)?.iter().enumerate() {
        if nth > 0 {
            out.line("")?;
        }
        show(inputs, frame, part, out)?;
    }
    Ok(())
}

fn show(inputs: &Inputs, frame: &Frame<'_>, part: &str, out: &mut Output) -> Result<()> {
    let file = inputs.open(frame, out)?;
    let order = if file.byte_order() == ByteOrder::Big { "big-endian" } else { "little-endian" };
    let index = if file.is_indexed() { "indexed" } else { "no index" };
    out.line(&format!("{}: {}, {order}, {index}", frame.name().display(), HumanBytes(file.packed_size())))?;
    if part.is_empty() {
        out.line("")?;
        file.definition().to_string().lines().try_for_each(|line| out.line(line))?;
    }

    let part = file.root()?.at(part)?;
    let groups = columns::of(&part, "", Root::OneRecord, inputs.limits.max_fields)?;
    inputs.expect(std::slice::from_ref(&part));
    let names = groups.iter().flat_map(|group| &group.columns).flat_map(|column| {
        leaves_of(column).into_iter().map(|leaf| leaf.name).chain([column.label().into()])
    });
    let width = names.map(|name| name.chars().count()).fold("field".len(), usize::max).min(60);
    let line = |[name, type_name, shape, size, values]: [&str; 5]| {
        format!("{name:width$}  {type_name:4}  {shape:16}  {size:>10}  {values}")
    };
    out.line("")?;
    out.line(&line(["field", "type", "shape", "size", "values"]))?;
    for (column, tally) in
        groups.iter().flat_map(|group| group.columns.iter().zip(tallies(group, file.byte_order())))
    {
        match tally {
            Ok(tally) => {
                for Row { name, type_name, shape, size, values } in tally.rows(column) {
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
