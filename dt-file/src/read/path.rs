//! Paths as people type them, such as `grains[3..5]` or `mesh.cells[2, ..].kind`.

use super::cut::Select;
use super::key::Key;
use super::part::Part;
use dt_core::definition::Node;
use dt_core::{Error, Result};

#[derive(Debug)]
pub(super) enum Step<'a> {
    /// Of a field or a variant.
    Name(&'a str),
    Brackets(Vec<Select>),
    Key(Key<'a>),
}

impl Step<'_> {
    pub(super) fn is_range(&self) -> bool {
        matches!(self, Self::Brackets(selects) if selects.iter().any(|select| matches!(select, Select::Range(..))))
    }
}

fn index(text: &str) -> Result<u64> {
    let digits = text.trim().replace('_', "");
    match digits.parse() {
        Ok(index) => Ok(index),
        Err(_) if digits.starts_with('-') => {
            Err(error!(Position, "the index {digits:?} is negative; count from the start"))
        }
        Err(_) => {
            Err(error!(Position, "{:?} is no index; write one as in [3], [3..5] or [3.., 2]", text.trim()))
        }
    }
}

fn select(text: &str) -> Result<Select> {
    let Some((start, end)) = text.split_once("..").or_else(|| text.split_once(':')) else {
        return index(text).map(Select::One);
    };
    let start = if start.trim().is_empty() { 0 } else { index(start)? };
    let end = match end.trim().strip_prefix('=') {
        Some(last) => Some(index(last)?.saturating_add(1)),
        None if end.trim().is_empty() => None,
        None => Some(index(end)?),
    };
    Ok(Select::Range(start, end))
}

fn parse(path: &str) -> Result<Vec<Step<'_>>> {
    let mut steps = Vec::new();
    let mut rest = path.trim().strip_suffix('.').filter(|rest| rest.is_empty()).unwrap_or(path.trim());
    while !rest.is_empty() {
        if let Some(open) = rest.strip_prefix('[') {
            let (inside, after) = open.split_once(']').ok_or_else(|| error!(Position, "a `[` has no `]`"))?;
            let inside = inside.trim().strip_suffix(',').unwrap_or(inside);
            steps.push(Step::Brackets(inside.split(',').map(select).collect::<Result<_>>()?));
            rest = after.trim_start();
            continue;
        }
        if let Some(open) = rest.strip_prefix('{') {
            let (key, after) = Key::parse(open)?;
            steps.push(Step::Key(key));
            rest = after.trim_start();
            continue;
        }
        let named = rest.strip_prefix('.').or_else(|| rest.strip_prefix("::")).unwrap_or(rest);
        let (name, after) = named.split_at(named.find(['.', '[', ']', ':', '{']).unwrap_or(named.len()));
        match name.trim() {
            "" if after.starts_with(['[', '{']) => {}
            "" => return Err(error!(Position, "a name is missing at {rest:?}")),
            name => steps.push(Step::Name(name.strip_prefix("r#").unwrap_or(name))),
        }
        rest = after;
    }
    Ok(steps)
}

/// Names for an error, as many as can be read.
pub(crate) fn listed<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const MOST: usize = 200;
    let more = if names.len() > MOST { ", and more" } else { "" };
    names.take(MOST).map(|name| format!("`{}`", name.escape_debug())).collect::<Vec<_>>().join(", ") + more
}

impl<'f> Part<'f> {
    /// The part at a path inside this one. An empty path is this one.
    ///
    /// | step | goes to |
    /// |---|---|
    /// | `.name`, `.0` | a field; in an enum, one of its present variant |
    /// | `::Name` | the fields of a variant, which must be the present one |
    /// | `[3]` | an element |
    /// | `[3..5]`, `[3..=4]`, `[3..]`, `[3:5]` | a range of elements, as a `Vec` |
    /// | `[3, ..]` | the same for each dimension of an `ndarray` array, or for the rows and columns of a matrix |
    /// | `[..].name` | after a range, the rest of the path is taken in each element, and gives a `Vec` |
    /// | `{7}`, `{"left wall"}` | the value of a map for a key, which is written as JSON |
    ///
    /// Steps go through an `Option` that holds something. Spaces around them do not matter.
    pub fn at(&self, path: &str) -> Result<Self> {
        let root = self.reader.file.definition().name();
        let is_field = |name: &str| self.types().members(self.node).iter().any(|member| member.name == name);
        // The path of an error starts with the type's name.
        let after_root = path.trim_start().strip_prefix(root).filter(|_| self.depth == 0 && !is_field(root));
        let relative =
            after_root.filter(|rest| rest.trim_start().starts_with(['.', '[', ':', '{'])).unwrap_or(path);
        let steps = parse(relative).map_err(|error| error.with_hint(format_args!("the path is {path:?}")))?;
        self.clone().follow(&steps)
    }

    pub(super) fn follow(mut self, steps: &[Step<'_>]) -> Result<Self> {
        for (nth, step) in steps.iter().enumerate() {
            self = match step {
                Step::Name(_) | Step::Key(_) if nth > 0 && steps[nth - 1].is_range() && !self.takes(step) => {
                    return self.each(&steps[nth..]);
                }
                Step::Name(name) => self.named(name)?,
                Step::Brackets(selects) => self.selected(selects)?,
                Step::Key(key) => self.present()?.keyed(key)?,
            };
        }
        Ok(self)
    }

    /// Whether a step names a field of a block itself, such as its `shape`.
    fn takes(&self, step: &Step<'_>) -> bool {
        matches!(step, Step::Name(name) if self.types().members(self.node).iter().any(|member| member.name == *name))
    }

    /// What it holds, through any `Option`s.
    fn present(mut self) -> Result<Self> {
        while self.types().content(self.node).is_some() {
            self = match self.variant()? {
                Some((case, fields)) if case.name == "Some" => fields.child(0)?,
                _ => return Err(self.fault(error!(Position, "it is None"))),
            };
        }
        Ok(self)
    }

    fn named(self, name: &str) -> Result<Self> {
        let is_variant = |part: &Self| part.types().cases(part.node).iter().any(|case| case.name == name);
        let part = if is_variant(&self) { self } else { self.present()? };
        match part.variant()? {
            Some((case, fields)) if case.name == name => Ok(fields),
            Some((case, _)) if is_variant(&part) => Err(part.fault(error!(
                Position,
                "it is `{}`, not `{}`",
                case.name.escape_debug(),
                name.escape_debug()
            ))),
            Some((_, fields)) => fields.field(name),
            None => part.field(name),
        }
    }

    /// The field of a struct that has this name.
    pub fn field(&self, name: &str) -> Result<Self> {
        match self.types().members(self.node).iter().position(|member| member.name == name) {
            Some(index) => self.child(index as u64),
            None => Err(self.fault(self.no_field(name))),
        }
    }

    fn no_field(&self, name: &str) -> Error {
        let spelled = self.types().spell(self.node);
        let name = name.escape_debug();
        let missing = error!(Mismatch, "there is no field `{name}`");
        missing.with_hint(match self.kind() {
            Node::Struct(members) if members.is_empty() => "it has no fields".into(),
            Node::Struct(members) => {
                format!("the fields are {}", listed(members.iter().map(|member| &*member.name)))
            }
            Node::Array(..) | Node::Buffer(..) => {
                format!("this is {spelled}, so choose its elements first, as in [0].{name} or [..].{name}")
            }
            _ => format!("this is {spelled}"),
        })
    }

    /// Whether it is an array of arrays, none of which is known to be a matrix.
    fn may_be_a_matrix(&self) -> bool {
        let types = self.types();
        let Node::Array(_, inner) = *self.kind() else { return false };
        matches!(types.nodes()[inner], Node::Array(..)) && types.matrix(inner).is_none()
    }

    fn selected(mut self, mut selects: &[Select]) -> Result<Self> {
        while let [first, rest @ ..] = selects {
            let part = self.present()?;
            let rank = match part.shape()? {
                Some(shape) => Some(shape.len()),
                None => part.types().matrix(part.node).filter(|_| !rest.is_empty()).map(|_| 2),
            };
            if rank.is_none() && !rest.is_empty() && part.may_be_a_matrix() {
                return Err(part.fault(error!(
                    Position,
                    "the file does not say whether these arrays are rows or columns; write [i][j], where i picks the inner array"
                )));
            }
            let (now, later) = selects.split_at(rank.unwrap_or(1).min(selects.len()));
            if !later.is_empty() && now.iter().any(|select| matches!(select, Select::Range(..))) {
                let has = now.len();
                return Err(part.fault(error!(
                    Position,
                    "it has {has} dimension(s), so no index can follow a range of them"
                )));
            }
            self = if rank.is_some() { part.cut(now)? } else { part.select(*first)? };
            selects = later;
        }
        Ok(self)
    }
}
