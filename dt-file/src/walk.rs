//! Finds where a value ends, from its type and its counts and tags. It uses no stack, whatever the depth.

use crate::types::{Count, Element, Form, Types};
use dt_core::{Error, Result};

/// A point in a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) offset: u64,
    /// How many sub-buffers with no count have begun before it.
    pub(crate) lengths: u64,
}

impl Place {
    pub(crate) const FAR: Self = Self { offset: u64::MAX - 1, lengths: u64::MAX - 1 };

    /// A number that grows over every value that varies in size, even one with no bytes.
    pub(crate) fn progress(self) -> u64 {
        self.offset.wrapping_add(self.lengths)
    }

    pub(crate) fn is_within(self, bound: Self) -> bool {
        self.offset <= bound.offset && self.lengths <= bound.lengths
    }

    /// The place so many bytes on, which must not be past `bound`.
    #[inline]
    pub(crate) fn after(self, bytes: u64, bound: Self) -> Result<Self> {
        let end = Self { offset: self.offset.saturating_add(bytes), ..self };
        if end.is_within(bound) { Ok(end) } else { Err(overrun(self)) }
    }
}

#[cold]
pub(crate) fn overrun(at: Place) -> Error {
    error!(Damaged, "the file is damaged: it has no room for what its type and counts say")
        .with_offset(at.offset)
}

#[cold]
pub(crate) fn too_deep(at: Place) -> Error {
    error!(Limit, "it is nested too deeply; see `Config::max_depth`").with_offset(at.offset)
}

/// Runs `work`, a level of a recursion that may go `depth` levels deeper, on a new stack if little is left. One level
/// in sixteen looks.
#[inline]
pub(crate) fn with_stack<R>(depth: u32, work: impl FnOnce() -> R) -> R {
    const RESERVE: usize = 512 << 10;
    if depth % 16 == 1 { stacker::maybe_grow(RESERVE, 4 * RESERVE, work) } else { work() }
}

/// A value that varies in size, and has begun.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Open {
    pub(crate) node: usize,
    pub(crate) start: Place,
    /// Its length, or the index of its variant.
    pub(crate) number: u64,
    /// How many of its children that vary have ended.
    pub(crate) done: u64,
}

/// Where a walk gets the counts and tags, and whom it tells what it finds.
pub(crate) trait Guide {
    /// The length of the sub-buffer or text at `at`, or the index of the variant. `open` is all that holds it.
    fn number(&mut self, node: usize, at: Place, open: &[Level]) -> Result<u64>;

    /// Whether it could give the number of the value at `at` now. If not, the walk pauses in front of it.
    fn is_ready(&self, _node: usize, _at: Place) -> bool {
        true
    }

    /// Passes up to `most` values of one type that are so small that it need not hear of them, and tells how many.
    fn hurry(&self, _node: usize, _most: u64, at: Place) -> (u64, Place) {
        (0, at)
    }

    /// The next child that varies, with the fixed bytes before it, reaches from `from` to `to`.
    fn passed(&mut self, _holder: &Open, _from: Place, _to: Place) {}

    /// A value has ended at `to`. Since `from` it has had only fixed bytes.
    fn closed(&mut self, _value: &Open, _from: Place, _to: Place) {}
}

/// One of the values that a walk is in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Level {
    pub(crate) value: Open,
    /// At how many children it stops.
    until: u64,
    /// Where the child that is being walked began.
    child: Option<Place>,
}

/// The place after a value's count or tag, and how many of its children vary.
#[inline]
pub(crate) fn body(form: &Form, start: Place, number: u64, bound: Place) -> Result<(Place, u64)> {
    match *form {
        Form::Fixed(_) => Ok((start, 0)),
        Form::Struct(ref fields) => Ok((start, fields.varying.len() as u64)),
        Form::Enum(tag, _) => Ok((start.after(tag.width() as u64, bound)?, 1)),
        Form::Sequence(count, element) => {
            let first = match count {
                Count::Given(_) => start,
                Count::Counted => start.after(8, bound)?,
                Count::Computed => Place { lengths: start.lengths + 1, ..start }.after(0, bound)?,
            };
            Ok((first, if let Element::Varying(_) = element { number } else { 0 }))
        }
    }
}

/// The fixed bytes at the end of a value.
#[inline]
pub(crate) fn tail(form: &Form, number: u64) -> u64 {
    match *form {
        Form::Fixed(size) => size,
        Form::Struct(ref fields) => fields.tail,
        Form::Sequence(_, Element::Fixed(size)) => size.saturating_mul(number),
        Form::Sequence(..) | Form::Enum(..) => 0,
    }
}

pub(crate) struct Walker<'a, G> {
    pub(crate) types: &'a Types,
    pub(crate) guide: G,
    bound: Place,
    max_levels: usize,
    levels: Vec<Level>,
}

impl<'a, G: Guide> Walker<'a, G> {
    /// It refuses to go past `bound`.
    pub(crate) fn new(types: &'a Types, guide: G, bound: Place, max_levels: usize) -> Self {
        Self { types, guide, bound, max_levels, levels: Vec::new() }
    }

    /// Where the value at `start` ends.
    pub(crate) fn value(&mut self, node: usize, start: Place) -> Result<Place> {
        let at = self.enter(node, start)?;
        self.run(at, 0)
    }

    /// Goes on from `at`, inside `value`, until so many of its children that vary have ended.
    pub(crate) fn children(&mut self, value: Open, at: Place, until: u64) -> Result<Place> {
        self.reenter(value, until);
        self.run(at, 1)
    }

    /// Has the next [`run`](Self::run) be inside `value`, until so many of its children that vary have ended.
    pub(crate) fn reenter(&mut self, value: Open, until: u64) {
        self.levels.push(Level { value, until, child: None });
    }

    /// Whether the last run has come to its end, and has not paused.
    pub(crate) fn is_done(&self) -> bool {
        self.levels.is_empty()
    }

    /// Begins the value at `start`, and tells where the next [`run`](Self::run) goes on.
    #[inline]
    pub(crate) fn enter(&mut self, node: usize, start: Place) -> Result<Place> {
        let form = self.types.form(node);
        let number = match *form {
            Form::Fixed(size) => return start.after(size, self.bound),
            Form::Struct(_) => 0,
            Form::Sequence(Count::Given(len), _) => len,
            Form::Sequence(..) | Form::Enum(..) => {
                // What is out of bounds must not be read.
                body(form, start, 0, self.bound)?;
                self.guide.number(node, start, &self.levels)?
            }
        };
        let value = Open { node, start, number, done: 0 };
        let (first, until) = body(form, start, number, self.bound)?;
        if until == 0 {
            return self.close(&value, first);
        }
        if self.levels.len() >= self.max_levels {
            return Err(too_deep(start));
        }
        self.levels.push(Level { value, until, child: None });
        Ok(first)
    }

    #[inline]
    fn close(&mut self, value: &Open, at: Place) -> Result<Place> {
        let end = at
            .after(tail(self.types.form(value.node), value.number), self.bound)
            .map_err(|_| overrun(value.start))?;
        self.guide.closed(value, at, end);
        Ok(end)
    }

    /// Goes on from `at` until it is done or pauses. The lowest `left_open` levels are not closed.
    pub(crate) fn run(&mut self, mut at: Place, left_open: usize) -> Result<Place> {
        while let Some(level) = self.levels.last_mut() {
            if let Some(from) = level.child.take() {
                self.guide.passed(&level.value, from, at);
                level.value.done += 1;
            }
            if let &Form::Sequence(_, Element::Varying(element)) = self.types.form(level.value.node) {
                let count;
                (count, at) = self.guide.hurry(element, level.until.saturating_sub(level.value.done), at);
                level.value.done += count;
            }
            let value = level.value;
            if value.done >= level.until {
                self.levels.pop();
                if self.levels.len() >= left_open {
                    at = self.close(&value, at)?;
                }
                continue;
            }
            let (gap, child) = match self.types.form(value.node) {
                Form::Struct(fields) => fields.varying[value.done as usize],
                Form::Sequence(_, Element::Varying(element)) => (0, *element),
                _ => (0, self.types.cases(value.node)[value.number as usize].node),
            };
            let start = at.after(gap, self.bound)?;
            if !self.guide.is_ready(child, start) {
                break;
            }
            level.child = Some(at);
            at = self.enter(child, start)?;
        }
        Ok(at)
    }
}
