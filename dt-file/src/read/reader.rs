//! Finds places in a message: a value's count, its children and its end. Nothing here trusts the file.

use super::gathered::Gathered;
use super::opened::Opened;
use super::stored::{Disk, Held, Stored, pieces};
use crate::index::marks::{Key, Mark, Marker, reach, sorted};
use crate::number;
use crate::rule::{Scanned, scan};
use crate::types::{Count, Element, Form, Types, tag_bits};
use crate::walk::{Guide, Level, Open, Place, Walker, body, overrun, tail};
use dt_core::definition::Node;
use dt_core::transport::EMPTY_ELEMENT;
use dt_core::{Error, ErrorKind, Result};
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Where the lengths of the sub-buffers with no count are.
pub(crate) enum Lengths<'f> {
    Indexed,
    Scanned(&'f Scanned),
    /// Those that a scan has found so far.
    Scanning(RefCell<Vec<u64>>),
}

enum Source<'f> {
    Stored(Box<Stored<'f>>, Lengths<'f>),
    Gathered(Gathered<'f>),
}

pub(crate) struct Reader<'f> {
    pub(crate) file: &'f Opened,
    pub(crate) types: Cow<'f, Types>,
    source: Source<'f>,
    /// How many more steps may be taken that use up no byte of the file.
    steps: Rc<Cell<u64>>,
}

/// A value whose count or tag has been read.
#[derive(Clone, Copy)]
pub(crate) struct Entered {
    pub(crate) value: Open,
    /// The place after that.
    pub(crate) first: Place,
    /// How many of its children vary in size.
    pub(crate) varying: u64,
    pub(crate) bound: Place,
}

impl<'f> Reader<'f> {
    /// Gives the end of the message too.
    pub(crate) fn new(file: &'f Opened, disk: &'f dyn Disk) -> Result<(Self, Place)> {
        let end = |lengths| Place { offset: file.head.size, lengths };
        let (scanned, count) = match file.index() {
            Some(index) => (None, index.lengths),
            None if !file.types.has_computed_lengths() => (None, 0),
            None => {
                if file.scanned.get().is_none() {
                    let scanning = Self::stored(file, disk, Lengths::Scanning(RefCell::default()))?;
                    scanning
                        .steps
                        .set(scanning.steps.get().saturating_add(file.head.size.saturating_mul(64)));
                    let _ = file.scanned.set(scan(&scanning, end(Place::FAR.lengths))?);
                }
                let scanned = file.scanned.wait();
                (Some(scanned), scanned.count())
            }
        };
        let reader = || Self::stored(file, disk, scanned.map_or(Lengths::Indexed, Lengths::Scanned));
        if file.index().is_none() && file.marks.get().is_none() {
            let _ = file.marks.set(reader()?.find_marks(end(count))?);
        }
        Ok((reader()?, end(count)))
    }

    /// The marks that an index would have, as far as the message can be walked. Only a failure to read is an error.
    fn find_marks(&self, bound: Place) -> Result<Vec<Mark>> {
        let mut walker = self.walker(Marker::new(&self.types, self), bound);
        match walker.value(0, Place::default()) {
            Err(error) if error.kind() == ErrorKind::Io => Err(error),
            _ => Ok(sorted(walker.guide.marks)),
        }
    }

    fn stored(file: &'f Opened, disk: &'f dyn Disk, lengths: Lengths<'f>) -> Result<Self> {
        let source = Source::Stored(Box::new(Stored::new(file, disk)?), lengths);
        Ok(Self {
            file,
            types: Cow::Borrowed(&file.types),
            source,
            steps: Rc::new(Cell::new(file.max_memory() / EMPTY_ELEMENT)),
        })
    }

    pub(super) fn gathered(types: Types, gathered: Gathered<'f>) -> Self {
        let Self { file, steps, .. } = &*gathered.whole;
        Self { file, types: Cow::Owned(types), steps: steps.clone(), source: Source::Gathered(gathered) }
    }

    /// The file's own bytes, if these are they.
    pub(crate) fn as_stored(&self) -> Option<&Stored<'f>> {
        if let Source::Stored(stored, _) = &self.source { Some(stored) } else { None }
    }

    /// The reader of the file's own bytes, and where an offset is there.
    pub(crate) fn origin(&self, offset: u64) -> (&Self, u64) {
        match &self.source {
            Source::Stored(..) => (self, offset),
            Source::Gathered(gathered) => gathered.whole.origin(gathered.source(offset).0),
        }
    }

    /// The lengths that a scan has found, if this is one.
    pub(crate) fn found(&self) -> Option<&RefCell<Vec<u64>>> {
        if let Source::Stored(_, Lengths::Scanning(found)) = &self.source { Some(found) } else { None }
    }

    /// Counts work that the size of the file does not bound.
    #[inline]
    pub(crate) fn spend(&self, steps: u64, at: Place) -> Result<()> {
        let left = self.steps.get().checked_sub(steps);
        let too_many = || {
            error!(Limit, "it has too many parts for its size; see `Config::max_memory`")
                .with_offset(at.offset)
        };
        left.map(|left| self.steps.set(left)).ok_or_else(too_many)
    }

    /// Some bytes from `offset` on.
    #[inline]
    pub(crate) fn from(&self, offset: u64) -> Result<Held> {
        match &self.source {
            Source::Stored(stored, _) => stored.payload(offset),
            Source::Gathered(gathered) => gathered.from(offset).map_err(|error| error.with_offset(offset)),
        }
    }

    #[inline]
    pub(crate) fn bytes(&self, from: Place, to: Place, each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        pieces(from.offset, to.offset - from.offset, |offset| self.from(offset), each)
    }

    /// The bits of a scalar of this width.
    #[inline]
    pub(crate) fn scalar(&self, at: Place, width: usize, bound: Place) -> Result<u128> {
        let end = at.after(width as u64, bound)?;
        let order = self.file.head.order;
        if let Some(bytes) = self.from(at.offset)?.get(..width) {
            return Ok(number::bits(bytes, order));
        }
        let mut bytes = Vec::new();
        self.bytes(at, end, |piece| {
            bytes.extend(piece);
            Ok(())
        })?;
        Ok(number::bits(&bytes, order))
    }

    /// That of the sub-buffer with no count which has this number.
    #[inline]
    pub(crate) fn length(&self, number: u64) -> Result<u64> {
        match &self.source {
            Source::Stored(stored, Lengths::Indexed) => stored.length(number),
            Source::Stored(_, Lengths::Scanned(scanned)) => scanned.get(number),
            Source::Stored(_, Lengths::Scanning(found)) => found
                .borrow()
                .get(number as usize)
                .copied()
                .ok_or_else(|| error!(Damaged, "a len names what comes after it")),
            Source::Gathered(gathered) => gathered.length(number),
        }
    }

    /// The length of a sub-buffer or a text, or the index of an enum's variant.
    #[inline]
    pub(crate) fn number(&self, node: usize, at: Place) -> Result<u64> {
        if self.found().is_some() {
            self.spend(1, at)?;
        }
        let read = |width| self.scalar(at, width, Place::FAR);
        let number = match (self.types.form(node), &self.types.nodes()[node]) {
            (Form::Sequence(Count::Computed, _), _) => {
                return self.length(at.lengths).map_err(|error| error.with_offset(at.offset));
            }
            (Form::Sequence(Count::Counted, _), _) => read(8).map(|count| count as u64),
            (Form::Enum(tag, cases), _) => read(tag.width())
                .and_then(|bits| cases.get(&bits).map(|&case| case as u64).ok_or_else(|| bad_tag(bits, at))),
            (_, Node::Enum(tag, cases)) => read(tag.width()).and_then(|bits| {
                let case = cases.iter().position(|case| tag_bits(*tag, case.discriminant) == bits);
                self.spend(case.unwrap_or(0) as u64 / 1024, at)?;
                case.map(|case| case as u64).ok_or_else(|| bad_tag(bits, at))
            }),
            (_, Node::Array(len, _)) => Ok(*len),
            _ => Ok(0),
        };
        number.or_else(|error| self.copied_number(node, at, &error).ok_or(error))
    }

    /// The index's copy of a number whose chunk is damaged.
    #[cold]
    fn copied_number(&self, node: usize, at: Place, error: &Error) -> Option<u64> {
        let key = Key::new(node, at, Key::NUMBER);
        let mark = self.as_stored().filter(|_| error.kind() == ErrorKind::Damaged)?.mark_up_to(key)?;
        let is_possible = match &self.types.nodes()[node] {
            Node::Enum(_, cases) => mark.offset < cases.len() as u64,
            _ => true,
        };
        (mark.key == key && is_possible).then_some(mark.offset)
    }

    /// Reads a value's count or tag, and checks that there is room for so much.
    #[inline]
    pub(crate) fn enter(&self, node: usize, start: Place, bound: Place) -> Result<Entered> {
        let form = self.types.form(node);
        let (mut first, _) = body(form, start, 0, bound)?;
        if let (Form::Fixed(size), Node::Enum(..)) = (form, &self.types.nodes()[node]) {
            first = start.after(*size, bound)?;
            let value = Open { node, start, number: self.number(node, start)?, done: 0 };
            return Ok(Entered { value, first, varying: 0, bound });
        }
        let number = self.number(node, start)?;
        let (_, varying) = body(form, start, number, bound)?;
        let room = (bound.offset - first.offset).saturating_add(bound.lengths - first.lengths);
        let are_too_many = matches!(form, Form::Sequence(..)) && varying > room;
        if are_too_many || first.after(tail(form, number), bound).is_err() {
            return Err(overrun(start));
        }
        Ok(Entered { value: Open { node, start, number, done: 0 }, first, varying, bound })
    }

    pub(crate) fn walker<G: Guide>(&self, guide: G, bound: Place) -> Walker<'_, G> {
        Walker::new(&self.types, guide, bound, 16 * self.file.max_nesting() as usize)
    }

    /// The place after so many of a value's children that vary in size.
    pub(crate) fn seek(&self, within: &Entered, done: u64) -> Result<Place> {
        let Entered { mut value, first: mut at, bound, .. } = *within;
        let stored = self.as_stored().filter(|_| done > 0);
        if let Some(mark) =
            stored.and_then(|stored| stored.mark_up_to(Key::new(value.node, value.start, done)))
        {
            if !at.is_within(mark.place()) || !mark.place().is_within(bound) || mark.place() == at {
                return Err(false_index(at));
            }
            value.done = mark.key.done;
            at = mark.place();
        }
        if value.done == done { Ok(at) } else { self.walker(self, bound).children(value, at, done) }
    }

    /// Where a value ends.
    #[inline]
    pub(crate) fn end(&self, node: usize, start: Place, bound: Place) -> Result<Place> {
        match self.types.form(node) {
            Form::Fixed(size) => start.after(*size, bound),
            _ if !self.as_stored().is_some_and(Stored::has_marks) => {
                self.walker(self, bound).value(node, start)
            }
            _ => {
                let far = reach(start);
                let near =
                    Place { offset: far.offset.min(bound.offset), lengths: far.lengths.min(bound.lengths) };
                self.walker(self, near).value(node, start).or_else(|_| self.end_by_marks(node, start, bound))
            }
        }
    }

    #[inline(never)]
    fn end_by_marks(&self, node: usize, start: Place, bound: Place) -> Result<Place> {
        let mut entered = self.enter(node, start, bound)?;
        if let Some(case) = self.types.cases(node).get(entered.value.number as usize) {
            entered = self.enter(case.node, entered.first, bound)?;
        }
        let Open { node, number, .. } = entered.value;
        self.seek(&entered, entered.varying)?.after(tail(self.types.form(node), number), bound)
    }

    /// The type and the start of a struct's field or a sequence's element, which must exist.
    pub(crate) fn child(&self, within: &Entered, index: u64) -> Result<(usize, Place)> {
        let node = within.value.node;
        let bound = within.bound;
        let Some(element) = self.types.element(node) else {
            let members = self.types.members(node);
            let (varying, gap) = self.slot(node, index as usize);
            return Ok((members[index as usize].node, self.seek(within, varying)?.after(gap, bound)?));
        };
        let start = match self.types.packed_size(element).map_or(Element::Varying(element), Element::Fixed) {
            Element::Fixed(size) => within.first.after(size.saturating_mul(index), bound)?,
            Element::Varying(_) => self.seek(within, index)?,
        };
        Ok((element, start))
    }

    /// The dimensions of an array that stores them, and the place of its first element.
    pub(crate) fn shape(&self, array: &Entered) -> Result<(Vec<u64>, Place)> {
        let enter =
            |index| self.child(array, index).and_then(|(node, start)| self.enter(node, start, array.bound));
        let (dimensions, data) = (enter(0)?, enter(1)?);
        let read =
            |nth: u64| Ok(self.scalar(dimensions.first.after(8 * nth, array.bound)?, 8, array.bound)? as u64);
        let shape = (0..dimensions.value.number).map(read).collect::<Result<Vec<_>>>()?;
        if shape.iter().fold(1_u64, |count, &len| count.saturating_mul(len)) != data.value.number {
            return Err(false_index(array.value.start));
        }
        Ok((shape, data.first))
    }

    /// How many members before this one vary in size, and the bytes between the last of them and it.
    fn slot(&self, node: usize, member: usize) -> (u64, u64) {
        let sizes =
            self.types.members(node)[..member].iter().map(|member| self.types.packed_size(member.node));
        sizes.fold((0, 0), |(varying, gap), size| {
            size.map_or((varying + 1, 0), |size| (varying, size.saturating_add(gap)))
        })
    }
}

impl Guide for &Reader<'_> {
    #[inline]
    fn number(&mut self, node: usize, at: Place, _: &[Level]) -> Result<u64> {
        Reader::number(self, node, at)
    }
}

#[cold]
fn bad_tag(bits: u128, at: Place) -> Error {
    error!(InvalidValue, "no variant has the tag {bits:#x}").with_offset(at.offset)
}

#[cold]
pub(crate) fn false_index(at: Place) -> Error {
    error!(Damaged, "the index does not fit the file").with_offset(at.offset)
}
