//! A value in a file, which is read only as far as it is asked about.

use super::opened::Opened;
use super::reader::{Entered, Reader};
use super::stored::Disk;
use crate::types::Types;
use crate::walk::{Place, too_deep};
use dt_core::definition::{Case, Node};
use dt_core::{Error, Result, Target, Unpack, ViewMut};
use std::fmt;
use std::rc::Rc;

/// A value in a [`File`](crate::File): the whole, a field, an element, or a range of elements.
///
/// Making one reads next to nothing. It belongs to one thread.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("rows.dt");
/// dt_file::save(&vec![vec![1_u8, 2], vec![], vec![3]], &path)?;
/// let file = dt_file::open(&path)?;
/// let lens: Result<Vec<u64>, _> = file.root()?.children()?.map(|row| row?.count()).collect();
/// assert_eq!(lens?, [2, 0, 1]);
/// assert_eq!(file.root()?.at("[2][0]")?.value()?, dt_file::Value::Unsigned(3));
/// # Ok::<(), dt_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Part<'f> {
    pub(crate) reader: Rc<Reader<'f>>,
    pub(crate) node: usize,
    pub(crate) start: Place,
    /// It does not go past this.
    pub(crate) bound: Place,
    /// How many parts it is in.
    pub(crate) depth: u32,
}

/// The fields or elements of a [`Part`], in order. They end after an error.
#[derive(Debug)]
pub struct Children<'f> {
    holder: Part<'f>,
    indices: std::ops::Range<u64>,
    next: Place,
}

impl<'f> Part<'f> {
    pub(crate) fn root(file: &'f Opened, disk: &'f dyn Disk) -> Result<Self> {
        let (reader, bound) = Reader::new(file, disk)?;
        Ok(Self { reader: Rc::new(reader), node: 0, start: Place::default(), bound, depth: 0 })
    }

    /// Its type, as an index into [`types`](Self::types).
    pub fn node(&self) -> usize {
        self.node
    }

    /// Those of the file, and that of a range after them.
    pub fn types(&self) -> &Types {
        &self.reader.types
    }

    pub(crate) fn kind(&self) -> &Node {
        &self.types().nodes()[self.node]
    }

    /// Runs a public call, and has its error tell the field and the offset in the file.
    pub(crate) fn placed<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        call().map_err(|error| self.reader.place(error))
    }

    pub(crate) fn enter(&self) -> Result<Entered> {
        self.reader.enter(self.node, self.start, self.bound)
    }

    pub(crate) fn end(&self) -> Result<Place> {
        self.reader.end(self.node, self.start, self.bound)
    }

    pub(crate) fn inner(&self, node: usize, start: Place, bound: Place) -> Result<Self> {
        if self.depth >= self.reader.file.max_nesting() {
            return Err(too_deep(start));
        }
        if self.types().packed_size(node) == Some(0) {
            self.reader.spend(1, start)?;
        }
        Ok(Self { reader: self.reader.clone(), node, start, bound, depth: self.depth + 1 })
    }

    /// An error about all of it.
    pub(crate) fn fault(&self, error: Error) -> Error {
        error.with_path(self.path()).with_offset(self.reader.origin(self.start.offset).1)
    }

    /// How many fields a struct has, elements an array or a sub-buffer, or bytes a text. Other types have 0.
    pub fn count(&self) -> Result<u64> {
        match self.kind() {
            Node::Struct(members) => Ok(members.len() as u64),
            Node::Array(..) | Node::Buffer(..) | Node::Text(_) => {
                self.placed(|| Ok(self.enter()?.value.number))
            }
            _ => Ok(0),
        }
    }

    /// How many of its elements each process gave, if it is a whole list of a [joint](crate::joint) file of several.
    pub fn shares(&self) -> Option<&[u64]> {
        let file = self.reader.file;
        let is_whole_list = self.node < file.types.nodes().len() && self.reader.as_stored().is_some();
        let (_, shares) =
            file.notes.shares.iter().find(|&&(start, _)| is_whole_list && start == self.start.offset)?;
        let sum = shares.iter().try_fold(0_u64, |sum, &share| sum.checked_add(share));
        (matches!(self.kind(), Node::Buffer(..)) && sum == self.count().ok()).then_some(shares)
    }

    /// Its packed size.
    pub fn packed_size(&self) -> Result<u64> {
        self.placed(|| Ok(self.end()?.offset - self.start.offset))
    }

    /// The variant of an enum, and the struct of its fields.
    pub fn variant(&self) -> Result<Option<(&Case, Self)>> {
        let Node::Enum(_, cases) = self.kind() else { return Ok(None) };
        self.placed(|| {
            let entered = self.enter()?;
            let case = &cases[entered.value.number as usize];
            // The tag has paid for this part, even if it has no bytes.
            Ok(Some((
                case,
                Self { node: case.node, start: entered.first, depth: self.depth + 1, ..self.clone() },
            )))
        })
    }

    /// The field or the element with this index.
    pub fn child(&self, index: u64) -> Result<Self> {
        let count = self.child_count()?;
        if index >= count {
            return Err(
                self.fault(error!(Position, "there is no index {index}, since the length is {count}"))
            );
        }
        self.placed(|| {
            let (node, start) = self.reader.child(&self.enter()?, index)?;
            self.inner(node, start, self.bound)
        })
    }

    /// All of those.
    pub fn children(&self) -> Result<Children<'f>> {
        let indices = 0..self.child_count()?;
        let next = if indices.is_empty() { self.start } else { self.placed(|| self.enter())?.first };
        if self.types().element(self.node).is_some_and(|element| self.types().packed_size(element) == Some(0))
        {
            self.placed(|| self.reader.spend(indices.end, next))?;
        }
        Ok(Children { holder: self.clone(), indices, next })
    }

    fn child_count(&self) -> Result<u64> {
        if let Node::Text(_) = self.kind() { Ok(0) } else { self.count() }
    }

    /// Gives `each` its packed bytes in pieces, in the file's byte order. A count in front of it is left out.
    pub fn bytes(&self, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let is_sequence = matches!(self.kind(), Node::Buffer(..) | Node::Text(_));
        let (from, to) =
            self.placed(|| Ok((if is_sequence { self.enter()?.first } else { self.start }, self.end()?)))?;
        let read = |offset| self.placed(|| self.reader.from(offset));
        super::stored::pieces(from.offset, to.offset - from.offset, read, &mut each)
    }

    /// Reads it as a new value, as [`File::read`](crate::File::read) does.
    pub fn read<T: Unpack>(&self) -> Result<T> {
        let mut value = dt_core::blank::<T>();
        self.read_into(&mut *value).map(|()| *value)
    }

    /// The same, into a target that is not a view. After an error, the target may hold anything.
    pub fn read_into(&self, target: impl Target) -> Result<()> {
        crate::fit::read_into(self, target)
    }

    /// Reads its elements as `T`s, into a view of so many.
    pub fn read_into_view<T: Unpack + 'static>(&self, view: ViewMut<'_, T>) -> Result<()> {
        crate::fit::read_items::<T>(self, view)
    }
}

impl<'f> Children<'f> {
    fn advance(&mut self, index: u64) -> Result<Part<'f>> {
        let Part { reader, node, bound, .. } = &self.holder;
        let child =
            reader.types.element(*node).unwrap_or_else(|| reader.types.members(*node)[index as usize].node);
        // Each gets its own bytes alone, so that no false index has any read twice.
        let end = reader.end(child, self.next, *bound)?;
        self.holder.inner(child, std::mem::replace(&mut self.next, end), end)
    }
}

impl<'f> Iterator for Children<'f> {
    type Item = Result<Part<'f>>;

    fn next(&mut self) -> Option<Self::Item> {
        let index = self.indices.next()?;
        Some(self.advance(index).map_err(|error| {
            self.indices = 0..0;
            self.holder.reader.place(error)
        }))
    }
}

impl fmt::Debug for Part<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Part")
            .field("type", &self.types().spell(self.node))
            .field("offset", &self.start.offset)
            .finish()
    }
}
