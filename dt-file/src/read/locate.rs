//! Names the fields at an offset. Only errors need that, so no part carries its path.

use super::part::Part;
use super::reader::{Entered, Reader};
use crate::index::marks::{Key, Mark};
use crate::walk::Place;
use dt_core::definition::Node;
use dt_core::{Error, ErrorKind, Result};
use std::ops::Range;

/// A path is cut short after so many steps.
const STEPS: u32 = 64;
/// How many paths are given for one stretch of bytes.
const PATHS: usize = 32;

struct Search<'a, 'f> {
    reader: &'a Reader<'f>,
    bytes: Range<u64>,
    /// A type at which it stops, if a value of it starts at the first byte.
    goal: Option<usize>,
    paths: Vec<String>,
}

impl Search<'_, '_> {
    /// Adds the paths in a value that has some of the bytes. Where it cannot be read, that is the value's own.
    fn value(&mut self, node: usize, start: Place, bound: Place, path: String, steps: u32) {
        let is_goal = self.goal == Some(node) && start.offset == self.bytes.start;
        let before = self.paths.len();
        if steps < STEPS && !is_goal {
            let _ = self.inside(node, start, bound, &path, steps + 1);
        }
        if self.paths.len() == before && before < PATHS {
            self.paths.push(path);
        }
    }

    fn inside(&mut self, node: usize, start: Place, bound: Place, path: &str, steps: u32) -> Result<()> {
        let reader = self.reader;
        let types = &*self.reader.types;
        let entered = reader.enter(node, start, bound)?;
        match &types.nodes()[node] {
            Node::Struct(members) => {
                let mut next = Some(start);
                for (index, member) in members.iter().enumerate() {
                    if next.is_some_and(|next| next.offset >= self.bytes.end) || self.paths.len() >= PATHS {
                        break;
                    }
                    let dot = if path.is_empty() { "" } else { "." };
                    let path = format!("{path}{dot}{}", member.name.escape_debug());
                    let Some(start) = next.or_else(|| Some(reader.child(&entered, index as u64).ok()?.1))
                    else {
                        self.paths.push(path);
                        continue;
                    };
                    next = reader.end(member.node, start, bound).ok();
                    let is_goal = self.goal == Some(member.node) && start.offset == self.bytes.start;
                    if start.offset < self.bytes.end
                        && (is_goal || next.is_none_or(|end| end.offset > self.bytes.start))
                    {
                        self.value(member.node, start, bound, path, steps);
                        if self.bytes.end - self.bytes.start == 1 {
                            break;
                        }
                    }
                }
            }
            Node::Enum(_, cases) if entered.first.offset < self.bytes.end => {
                let case = &cases[entered.value.number as usize];
                if !types.members(case.node).is_empty() || self.goal == Some(case.node) {
                    self.value(
                        case.node,
                        entered.first,
                        bound,
                        format!("{path}::{}", case.name.escape_debug()),
                        steps,
                    );
                }
            }
            Node::Array(..) | Node::Buffer(..) if entered.first.offset < self.bytes.end => {
                let Range { start: first, end } = self.elements(&entered);
                if end == first + 1 {
                    let (element, start) = reader.child(&entered, first)?;
                    self.value(element, start, bound, format!("{path}[{first}]"), steps);
                } else if first < end && (first > 0 || end < entered.value.number) {
                    self.paths.push(format!("{path}[{first}..{end}]"));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Those that have some of the bytes, or cannot be found without them.
    fn elements(&self, entered: &Entered) -> Range<u64> {
        let (reader, Entered { value, first, bound, .. }) = (self.reader, *entered);
        let element = reader.types.element(value.node).unwrap_or(0);
        if let Some(size) = reader.types.packed_size(element) {
            let index = |offset: u64| offset.saturating_sub(first.offset).checked_div(size).unwrap_or(0);
            return index(self.bytes.start)..value.number.min(index(self.bytes.end - 1) + 1);
        }
        let least = Key::new(value.node, value.start, 0);
        let is_own = |mark: &Mark| Key { done: 0, ..mark.key } == least && mark.key.done <= value.number;
        let around = |offset: u64| {
            let is_early = |mark: Mark| mark.key < least || is_own(&mark) && mark.offset <= offset;
            reader.as_stored().map_or((None, None), |stored| stored.marks_around(is_early))
        };
        let known = around(self.bytes.start).0.filter(is_own).filter(|mark| mark.place().is_within(bound));
        let (mut index, mut at) = known.map_or((0, first), |mark| (mark.key.done, mark.place()));
        let most = around(self.bytes.end - 1).1.filter(is_own).map_or(value.number, |mark| mark.key.done);
        let mut start = index;
        while index < most && at.offset < self.bytes.end {
            let Ok(end) = reader.end(element, at, bound) else {
                // One byte that cannot be read is in the element that cannot.
                return start..if self.bytes.end - self.bytes.start == 1 { index + 1 } else { most };
            };
            index += 1;
            at = end;
            if end.offset <= self.bytes.start {
                start = index;
            }
        }
        start..index
    }
}

impl Reader<'_> {
    /// The paths of all that has some of these bytes of the file.
    pub(crate) fn paths(&self, bytes: Range<u64>, goal: Option<usize>) -> String {
        let mut search = Search { reader: self, bytes, goal, paths: Vec::new() };
        let lengths = self.file.index().map_or(Place::FAR.lengths, |index| index.lengths);
        let name =
            Some(self.file.definition().name()).filter(|&name| name != crate::JOINT).unwrap_or_default();
        let name = name.chars().take(200).flat_map(char::escape_debug).collect();
        search.value(0, Place::default(), Place { offset: self.file.head.size, lengths }, name, 0);
        search.paths.join(", ") + if search.paths.len() >= PATHS { ", and more" } else { "" }
    }

    /// Gives an error of this reader the field and the offset that it has in the file.
    #[cold]
    pub(crate) fn place(&self, error: Error) -> Error {
        if !error.path().is_empty() || error.kind() == ErrorKind::Io {
            return error;
        }
        let (file, offset) = self.origin(error.offset());
        error.with_path(file.paths(offset..offset.saturating_add(1), None)).with_offset(offset)
    }
}

impl Part<'_> {
    /// Its path, or for a range, that of its first element.
    pub(crate) fn path(&self) -> String {
        let (file, offset) = self.reader.origin(self.start.offset);
        let goal = Some(self.node).filter(|&node| node < file.types.nodes().len());
        file.paths(offset..offset + 1, goal.or_else(|| self.types().element(self.node)))
    }
}
