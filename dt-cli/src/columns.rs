//! Takes a value apart into rectangular arrays.
//!
//! Outside any list, the value itself says which there are. Inside a list only the type can, and an array gathers
//! one field from all the elements. So `Vec<(u8, Vec<f32>)>` gives `0`, `1.offsets` and `1.values`.

use crate::pass::{Found, Step};
use dt_core::Result;
use dt_core::definition::Node;
use dt_core::type_map::Scalar;
use dt_file::numpy::{Dtype, Kind, Record};
use dt_file::{Part, Types};
use std::collections::BTreeMap;
use std::fmt::Write;

const MAX_NAME: usize = 1000;
/// Of the name of a column. It also bounds how deep one is.
const MAX_PATH: usize = 16 << 10;

/// `numpy.load` refuses more dimensions before version 2.
const MAX_RANK: usize = 32;
/// It also refuses a header of over 10,000 characters, of which the shape may take a tenth.
const MAX_SPELLING: usize = 9000;

/// At least as many characters as a header spells a type with. It is too many if an array in it has too many dimensions.
fn spelling(dtype: &Dtype, rank: usize) -> usize {
    match dtype {
        _ if rank > MAX_RANK => MAX_SPELLING + 1,
        Dtype::Plain(text) => text.len() + 2,
        Dtype::Array(len, element) => len.to_string().len() + 4 + spelling(element, rank + 1),
        Dtype::Fields(fields) => {
            fields.iter().map(|(name, field)| safe(name).len() + 10 + spelling(field, 0)).sum::<usize>() + 2
        }
    }
}

/// What a column takes from each of its parts.
pub enum Content<'t> {
    /// The part's bytes are records, in a block of these dimensions.
    One(Vec<u64>, Record<'t>),
    /// The same for each of its elements.
    Run(Vec<u64>, Record<'t>),
    /// The bytes of each part, which is a text.
    Utf8,
    /// A zero, and then the sum of their lengths so far.
    Offsets,
    Tags(Scalar),
    /// The only part is a text.
    Text,
    /// A type that holds itself, which no set of arrays can.
    Recursive,
}

/// The dimensions of a column, before those of its block.
enum Extent {
    /// None, since it has one value.
    Single,
    /// One, which a pass finds.
    Counted,
    /// Those of an `ndarray` array.
    ByRows(Vec<u64>),
    /// Those of a `DMatrix`.
    ByColumns(Vec<u64>),
}

pub struct Column<'t> {
    /// It is safe as the name of a file, but may be empty.
    pub name: String,
    pub content: Content<'t>,
    extent: Extent,
}

impl Column<'_> {
    /// Its name, or one that stands for the whole.
    pub fn label(&self) -> &str {
        if self.name.is_empty() { "values" } else { &self.name }
    }

    pub fn is_by_columns(&self) -> bool {
        matches!(self.extent, Extent::ByColumns(_))
    }

    /// Adds the values that something found has for it to `count`.
    pub fn count(&self, found: Found<'_, '_>, count: &mut u64) -> Result<()> {
        *count = count.saturating_add(match (&self.content, found) {
            (Content::Run(..) | Content::Utf8 | Content::Text, Found::Part(part)) => part.count()?,
            _ => 1,
        });
        Ok(())
    }

    /// Its shape, from the [count](Self::count) of a whole pass.
    pub fn shape(&self, count: u64) -> Vec<u64> {
        let mut shape = match &self.extent {
            Extent::Single => Vec::new(),
            Extent::Counted => vec![count.saturating_add(matches!(self.content, Content::Offsets).into())],
            Extent::ByRows(dimensions) | Extent::ByColumns(dimensions) => dimensions.clone(),
        };
        if let Content::One(block, _) | Content::Run(block, _) = &self.content {
            shape.extend(block);
        }
        shape
    }
}

/// The columns that one pass fills: all those of a list, or one that is in no list. It has at least one.
pub struct Group<'t, 'f> {
    pub columns: Vec<Column<'t>>,
    pub root: Part<'f>,
    step: Step,
}

impl Group<'_, '_> {
    /// Gives `feed` each thing that it finds, with the number of its column.
    pub fn read(&self, mut feed: impl FnMut(usize, Found<'_, '_>) -> Result<()>) -> Result<()> {
        self.step.run(&self.root, &mut feed)
    }
}

/// A name from a file, with `%` and hex digits for all that is no letter, digit, space, `_` or `-`.
pub fn safe(name: &str) -> String {
    let mut safe = String::from(if name.is_empty() { "%" } else { "" });
    for character in name.chars().take(MAX_NAME + 1) {
        if character.is_alphanumeric() || "_- ".contains(character) {
            safe.push(character);
        } else {
            character
                .encode_utf8(&mut [0; 4])
                .bytes()
                .for_each(|byte| write!(safe, "%{byte:02x}").expect("a String grows"));
        }
    }
    safe
}

pub fn join(outer: &str, inner: &str) -> String {
    if outer.is_empty() { safe(inner) } else { format!("{outer}.{}", safe(inner)) }
}

/// Whether a type can give an array `NAME.tag`, which would pass for that of a `None` in its place.
fn has_tag(types: &Types, node: usize) -> bool {
    let node = types.element(node).unwrap_or(node);
    let has_field = types.members(node).iter().any(|member| member.name == "tag");
    types.packed_size(node).is_none() && (has_field || !types.cases(node).is_empty())
}

struct Finder<'t, 'f> {
    types: &'t Types,
    groups: Vec<Group<'t, 'f>>,
    /// Those of the next group.
    columns: Vec<Column<'t>>,
    /// The types that it is in.
    holders: Vec<usize>,
    /// How many more it may go through.
    fields: usize,
}

impl<'t, 'f> Finder<'t, 'f> {
    /// Adds a column to the next group, and gives its number.
    fn column(&mut self, name: &str, extent: Extent, content: Content<'t>) -> usize {
        self.columns.push(Column { name: name.into(), content, extent });
        self.columns.len() - 1
    }

    fn group(&mut self, root: &Part<'f>, step: Step) {
        if !self.columns.is_empty() {
            self.groups.push(Group { columns: std::mem::take(&mut self.columns), root: root.clone(), step });
        }
    }

    /// Adds a column that is a group of its own.
    fn alone(&mut self, name: &str, part: &Part<'f>, extent: Extent, content: Content<'t>) {
        let step = match content {
            Content::Tags(_) => Step::Variant(0, BTreeMap::new()),
            Content::Recursive => Step::Skip,
            _ => Step::Take(0),
        };
        self.column(name, extent, content);
        self.group(part, step);
    }

    /// A type as a block of records.
    fn block(&mut self, mut node: usize) -> Option<(Vec<u64>, Record<'t>)> {
        let mut block = Vec::new();
        self.types.packed_size(node)?;
        while let (Node::Array(len, element), ..8) = (&self.types.nodes()[node], block.len())
            && self.types.matrix(node).is_none()
        {
            block.push(*len);
            node = *element;
        }
        let record = Record::new(self.types, node, &mut self.fields)?;
        (!matches!(record.kind, Kind::Array(..)) && spelling(&record.dtype(), 0) <= MAX_SPELLING)
            .then_some((block, record))
    }

    /// Goes into a type with `inside`, unless that holds itself.
    fn enter<T>(
        &mut self,
        name: &str,
        node: usize,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let more = self.fields.checked_sub(1);
        self.fields =
            more.ok_or_else(|| error!(Limit, "it has more fields than --max-fields; name a part of it"))?;
        if name.len() > MAX_PATH {
            return Err(error!(Limit, "the path of a field is over {MAX_PATH} bytes; name a part"));
        }
        if self.holders.contains(&node) {
            return Ok(None);
        }
        self.holders.push(node);
        let outcome = inside(self)?;
        self.holders.pop();
        Ok(Some(outcome))
    }

    /// One part, that is in no list.
    fn single(&mut self, name: &str, part: &Part<'f>) -> Result<()> {
        if self.enter(name, part.node(), |this| this.inside_single(name, part))?.is_none() {
            self.alone(name, part, Extent::Single, Content::Recursive);
        }
        Ok(())
    }

    fn inside_single(&mut self, name: &str, part: &Part<'f>) -> Result<()> {
        if let Some((block, record)) = self.block(part.node()) {
            self.alone(name, part, Extent::Single, Content::One(block, record));
            return Ok(());
        }
        match self.types.nodes()[part.node()] {
            Node::Enum(tag, _) => self.variant(name, part, tag)?,
            Node::Array(_, element) | Node::Buffer(_, element) => {
                let step = self.elements(name, part.node(), element)?;
                self.group(part, step);
            }
            Node::Text(_) => self.alone(name, part, Extent::Single, Content::Text),
            // Reading it says why it cannot be read.
            Node::View => drop(part.value()?),
            _ if self.array_with_dimensions(name, part)? => {}
            _ => self.fields_of(name, part)?,
        }
        Ok(())
    }

    fn variant(&mut self, name: &str, part: &Part<'f>, tag: Scalar) -> Result<()> {
        let Some((case, fields)) = part.variant()? else { return Ok(()) };
        let content = self.types.content(part.node()).filter(|_| case.name == "Some");
        if content.is_some_and(|content| !has_tag(self.types, content)) {
            return self.single(name, &fields.child(0)?);
        }
        self.alone(&join(name, "tag"), part, Extent::Single, Content::Tags(tag));
        match content {
            Some(_) => self.single(&join(name, "values"), &fields.child(0)?),
            None => self.fields_of(&join(name, &case.name), &fields),
        }
    }

    fn array_with_dimensions(&mut self, name: &str, part: &Part<'f>) -> Result<bool> {
        let Some(dimensions) = part.shape()? else { return Ok(false) };
        let data = part.child(1)?;
        let element = self.types.element(data.node());
        let Some((block, record)) = element.and_then(|element| self.block(element)) else { return Ok(false) };
        let extent = match &*self.types.members(part.node())[1].name {
            _ if dimensions.len()
                + block.len()
                + 2 * usize::from(matches!(record.kind, Kind::Matrix(..)))
                > MAX_RANK =>
            {
                return Ok(false);
            }
            "data" => Extent::ByRows(dimensions),
            // In numpy, the dimensions of an element would be by columns too.
            _ if block.is_empty() && !matches!(record.kind, Kind::Matrix(..)) => {
                Extent::ByColumns(dimensions)
            }
            _ => return Ok(false),
        };
        self.alone(name, &data, extent, Content::Run(block, record));
        Ok(true)
    }

    fn fields_of(&mut self, name: &str, part: &Part<'f>) -> Result<()> {
        let mut fields = part.children()?;
        for (index, member) in (0..).zip(self.types.members(part.node())) {
            // Finding each by its number takes longer, but gets past damage.
            let field = fields.next().and_then(Result::ok).map_or_else(|| part.child(index), Ok)?;
            self.single(&join(name, &member.name), &field)?;
        }
        Ok(())
    }

    /// The step for the elements of many lists of one type. Those of a matrix are its rows.
    fn elements(&mut self, name: &str, list: usize, element: usize) -> Result<Step> {
        if let Some(matrix) = self.types.matrix(list) {
            let offsets = self.offsets(name);
            return Ok(Step::Rows(
                offsets,
                matrix,
                self.gathered(&join(name, "values"), matrix.element)?.into(),
            ));
        }
        Ok(match self.block(element) {
            Some((block, record)) => {
                Step::Take(self.column(name, Extent::Counted, Content::Run(block, record)))
            }
            None => Step::Elements(self.gathered(name, element)?.into()),
        })
    }

    /// The step for many parts of one type.
    fn gathered(&mut self, name: &str, node: usize) -> Result<Step> {
        let step = self.enter(name, node, |this| this.inside_gathered(name, node))?;
        Ok(step.unwrap_or_else(|| {
            self.column(name, Extent::Single, Content::Recursive);
            Step::Skip
        }))
    }

    fn inside_gathered(&mut self, name: &str, node: usize) -> Result<Step> {
        if let Some((block, record)) = self.block(node) {
            return Ok(Step::Take(self.column(name, Extent::Counted, Content::One(block, record))));
        }
        let values = join(name, "values");
        Ok(match &self.types.nodes()[node] {
            Node::Enum(tag, cases) => {
                let tags = self.column(&join(name, "tag"), Extent::Counted, Content::Tags(*tag));
                let mut steps = BTreeMap::new();
                let types = self.types;
                for case in cases.iter().filter(|case| !types.members(case.node).is_empty()) {
                    let step = match self.types.content(node) {
                        Some(content) => Step::Fields(vec![self.gathered(&values, content)?]),
                        None => self.gathered_fields(&join(name, &case.name), case.node)?,
                    };
                    steps.insert(case.discriminant, step);
                }
                Step::Variant(tags, steps)
            }
            Node::Array(_, element) | Node::Buffer(_, element) => {
                Step::Length(self.offsets(name), self.elements(&values, node, *element)?.into())
            }
            Node::Text(_) => {
                let offsets = self.offsets(name);
                Step::Length(offsets, Step::Take(self.column(&values, Extent::Counted, Content::Utf8)).into())
            }
            _ => self.gathered_fields(name, node)?,
        })
    }

    fn offsets(&mut self, name: &str) -> usize {
        self.column(&join(name, "offsets"), Extent::Counted, Content::Offsets)
    }

    fn gathered_fields(&mut self, name: &str, node: usize) -> Result<Step> {
        let members = self.types.members(node).iter();
        let steps = members.map(|member| self.gathered(&join(name, &member.name), member.node));
        steps.collect::<Result<_>>().map(Step::Fields)
    }
}

/// What to make of a part that is a struct of a fixed size.
#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    OneRecord,
    Fields,
}

/// The arrays of a part, which has at most so many `fields`. Their names start with `name`.
pub fn of<'t, 'f>(part: &'t Part<'f>, name: &str, root: Root, fields: usize) -> Result<Vec<Group<'t, 'f>>> {
    let types = part.types();
    let mut finder = Finder { types, groups: Vec::new(), columns: Vec::new(), holders: Vec::new(), fields };
    let is_fixed_struct = types.packed_size(part.node()).is_some() && !types.members(part.node()).is_empty();
    if is_fixed_struct && root == Root::Fields {
        finder.fields_of(name, part)?
    } else {
        finder.single(name, part)?
    }
    Ok(finder.groups)
}
