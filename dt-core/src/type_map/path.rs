//! Turns a position in a walk into a field path such as `Tile.rows[3].x`.

use super::{Field, Kind, TypeMap};
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

/// One level of a position in a walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// A field of a struct, or the content of a `Box`. In an enum, 0 is the tag, and the fields of all variants follow.
    Field(u32),
    /// Element `index` of `count`. If a reader has taken that count from the wire, it ended at byte `first`.
    Element { index: u64, count: u64, first: u64 },
    /// The value of a `len` that has calls, kept for the field that it belongs to.
    Len(i64),
    /// Inside a buffered value, which starts at this position.
    Buffered(u64),
    /// The leaf that starts at this packed offset of a view.
    Flat(u64),
}

impl Step {
    /// The index under which an atom is walked as a field when it is none.
    pub(crate) const NO_FIELD: u32 = u32::MAX;
    const WHOLE: Self = Self::Field(Self::NO_FIELD);
}

/// Longer paths lose their middle: endless nesting should not print endlessly.
const MAX_SEGMENTS: usize = 24;

/// The path of `steps`, outermost first, below a value (or with `items`, a slice) of type `root`. It may go on
/// to the scalar that is so many bytes `within` the leaf.
pub(crate) fn field_path(
    root: &'static TypeMap,
    items: bool,
    mut steps: impl Iterator<Item = Step>,
    within: Option<u64>,
) -> String {
    let mut segments = Vec::from([if items { format!("[{}]", root.name()) } else { root.name() }]);
    if items && let Some(Step::Element { index, .. }) = steps.next() {
        segments.push(format!("[{index}]"));
    }
    let leaf = steps.try_fold(root, |map, step| descend(map, step, &mut segments));
    if let Some((leaf, offset)) = leaf.filter(|leaf| leaf.is_atom()).zip(within) {
        by_offset(leaf, offset, &mut segments);
    }
    if segments.len() > MAX_SEGMENTS {
        let hidden = segments.len() - MAX_SEGMENTS;
        segments.splice(MAX_SEGMENTS / 2..MAX_SEGMENTS / 2 + hidden, [format!(".({hidden} more)")]);
    }
    segments.concat()
}

fn descend(map: &'static TypeMap, step: Step, segments: &mut Vec<String>) -> Option<&'static TypeMap> {
    match (map.kind, step) {
        (_, Step::Len(_) | Step::Buffered(_) | Step::WHOLE) => Some(map),
        (Kind::Converted(wire), _) if !map.facts.fixed => descend(wire, step, segments),
        (Kind::Boxed(content), Step::Field(_)) => Some(content.type_map()),
        (Kind::Struct(fields), Step::Field(index)) => enter(fields.get(index as usize)?, segments),
        (Kind::Enum { variants, .. }, Step::Field(index)) => {
            let mut fields = variants.iter().flat_map(|v| v.fields.iter().map(move |field| (v, field)));
            let (variant, field) = fields.nth((index as usize).checked_sub(1)?)?;
            if map.repr == super::Repr::Builtin {
                return field.map;
            }
            segments.push(format!("::{}", variant.name));
            enter(field, segments)
        }
        (Kind::Array { element, .. }, Step::Element { index, .. }) => {
            segments.push(format!("[{index}]"));
            Some(element)
        }
        (Kind::Buffer { element, text: false, .. }, Step::Element { index, .. }) => {
            segments.push(format!("[{index}]"));
            Some(element.type_map())
        }
        _ => None,
    }
}

fn enter(field: &Field, segments: &mut Vec<String>) -> Option<&'static TypeMap> {
    segments.push(format!(".{}", field.name));
    field.map
}

/// Descends to the scalar at a packed offset of a fixed-size type.
fn by_offset(map: &'static TypeMap, mut offset: u64, segments: &mut Vec<String>) -> Option<&'static TypeMap> {
    match map.kind {
        Kind::Struct(fields) => {
            for (field, part) in TypeMap::sent(fields) {
                if offset < part.facts.least {
                    return by_offset(enter(field, segments)?, offset, segments);
                }
                offset -= part.facts.least;
            }
            None
        }
        Kind::Array { element, .. } => {
            segments.push(format!("[{}]", offset.checked_div(element.facts.least)?));
            by_offset(element, offset % element.facts.least, segments)
        }
        _ => Some(map),
    }
}
