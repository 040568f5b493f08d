//! Checks that each entry of a layout lands on a field of its own type in a slice's elements.
//!
//! The slice repeats with its element's size, so only displacements modulo that size matter. They
//! are few, however many entries there are.

use super::node::{Part, Placed, TreeNode};
use crate::error::{Result, error};
use crate::type_map::{Kind, Scalar, TypeMap};
use alloc::vec::Vec;

/// What a slice of `map` is an array of, with any inner arrays opened.
#[inline]
pub(super) fn unit(mut map: &'static TypeMap) -> &'static TypeMap {
    while let Kind::Array { element, .. } = map.kind {
        map = element;
    }
    map
}

/// Checks a tree that lies inside a slice of `unit`, whose size is therefore not zero.
pub(super) fn check(tree: &Placed, unit: &'static TypeMap) -> Result<()> {
    if tree.node.numbers && is_number(unit, Scalar::U8) {
        return Ok(());
    }
    let fit = Fit { unit, period: unit.extent as i64 };
    fit.at(&tree.node, &[0], tree.offset)
}

fn is_number(map: &TypeMap, scalar: Scalar) -> bool {
    map.facts.dense && matches!(map.kind, Kind::Scalar(own) if own == scalar)
}

struct Fit {
    unit: &'static TypeMap,
    period: i64,
}

impl Fit {
    fn shifted(&self, starts: &[i64], offsets: impl IntoIterator<Item = i64>) -> Vec<i64> {
        let distinct = |mut all: Vec<i64>| {
            all.sort_unstable();
            all.dedup();
            all
        };
        let shifts = distinct(offsets.into_iter().map(|offset| offset.rem_euclid(self.period)).collect());
        let sums =
            shifts.iter().flat_map(|shift| starts.iter().map(move |start| (start + shift) % self.period));
        distinct(sums.collect())
    }

    /// Checks a node at one offset from each start.
    fn at(&self, node: &TreeNode, starts: &[i64], offset: i64) -> Result<()> {
        if offset % self.period == 0 {
            self.node(node, starts)
        } else {
            self.node(node, &self.shifted(starts, [offset]))
        }
    }

    /// A leaf with no memory may lie at the very end of an element, which is the next one's start.
    fn has_leaf(&self, leaf: &TypeMap, start: usize) -> bool {
        has(self.unit, leaf, start)
            || (leaf.extent == 0 && start == 0 && has(self.unit, leaf, self.unit.extent))
    }

    fn node(&self, node: &TreeNode, starts: &[i64]) -> Result<()> {
        let misfit = |what: &dyn core::fmt::Display, start: &i64| {
            Err(error!(
                Layout,
                "the layout has a {what} at byte {start} of an element, but the slice's {} has none there",
                self.unit.name()
            ))
        };
        match &node.part {
            Part::Run(scalar) => {
                let fits = |&start: &i64| elements_hold(self.unit, *scalar, -start, i64::MAX, node.span.end);
                starts.iter().find(|start| !fits(start)).map_or(Ok(()), |start| misfit(scalar, start))
            }
            Part::Leaf(leaf) => starts
                .iter()
                .find(|&&start| !self.has_leaf(leaf, start as usize))
                .map_or(Ok(()), |start| misfit(&leaf.name(), start)),
            Part::Repeat(_, stride, of) if stride % self.period == 0 => self.node(of, starts),
            Part::Repeat(count, stride, of) => {
                let step = stride.rem_euclid(self.period);
                let cycle = core::iter::successors(Some(0), |at| {
                    Some((at + step) % self.period).filter(|&next| next != 0)
                });
                self.node(
                    of,
                    &self.shifted(starts, cycle.take(usize::try_from(*count).unwrap_or(usize::MAX))),
                )
            }
            Part::Gather(offsets, of) if node.grain.is_multiple_of(self.period as u64) => {
                self.at(of, starts, offsets[0])
            }
            Part::Gather(offsets, of) => self.node(of, &self.shifted(starts, offsets.iter().copied())),
            Part::List(entries) => {
                entries.iter().try_for_each(|(_, entry)| self.at(&entry.node, starts, entry.offset))
            }
        }
    }
}

/// Whether a value of `map` has the type `leaf` at `offset`.
fn has(map: &'static TypeMap, leaf: &TypeMap, offset: usize) -> bool {
    (offset == 0 && map.id() == leaf.id())
        || match map.kind {
            Kind::Array { element, len } if offset <= map.extent => {
                let last = offset.checked_div(element.extent).unwrap_or(0);
                (last.saturating_sub(1)..len.min(last + 1))
                    .any(|index| has(element, leaf, offset - index * element.extent))
            }
            Kind::Struct(fields) => TypeMap::sent(fields).any(|(field, part)| {
                field
                    .offset
                    .and_then(|start| offset.checked_sub(start))
                    .is_some_and(|inner| has(part, leaf, inner))
            }),
            _ => false,
        }
}

/// Whether a run of `scalar` on bytes `0..end` meets only such numbers in a value of `map` that
/// starts at byte `at`. A `u8` on either side stands for any number, as `MPI_BYTE` does.
fn holds(map: &'static TypeMap, scalar: Scalar, at: i64, end: i64) -> bool {
    let met = |start: i64, len: usize| (start.saturating_add(len as i64).min(end) - start.max(0)).max(0);
    match map.kind {
        _ if met(at, map.extent) == 0 => true,
        Kind::Scalar(own) => {
            map.facts.dense
                && (own == Scalar::U8
                    || scalar == Scalar::U8
                    || (own == scalar && at % own.width() as i64 == 0))
        }
        Kind::Array { element, len } => elements_hold(element, scalar, at, len as i64, end),
        Kind::Struct(fields) => {
            let parts = || {
                TypeMap::sent(fields)
                    .filter_map(|(field, part)| Some((at.saturating_add(field.offset? as i64), part)))
            };
            // Fields never overlap, so if their shares add up, no padding or skipped field is met.
            parts().map(|(start, part)| met(start, part.extent)).sum::<i64>() == met(at, map.extent)
                && parts().all(|(start, part)| holds(part, scalar, start, end))
        }
        _ => false,
    }
}

/// [`holds`] for `len` elements. Those in the middle are met whole, so one stands for them all.
fn elements_hold(element: &'static TypeMap, scalar: Scalar, at: i64, len: i64, end: i64) -> bool {
    let size = element.extent as i64;
    let first = (-at).max(0) / size;
    let last = ((end - 1 - at) / size).min(len - 1);
    [first, (first + 1).min(last), last]
        .into_iter()
        .all(|index| holds(element, scalar, at + index * size, end))
}
