//! The layout of a whole message that lies scattered in memory, by absolute addresses.

use super::handle::{Draft, Layout};
use super::leaves::tree_of;
use super::node::{Placed, TreeNode};
use crate::codec::{Direct, Run, Unit};
use crate::error::Result;
use crate::type_map::{Kind, Scalar, TypeMap};
use crate::walk::changed;
use alloc::vec::Vec;

/// The tree of a fixed-size type's packed bytes, unless it has none.
fn packed_tree(map: &'static TypeMap) -> Result<Option<Placed>> {
    match map.kind {
        _ if map.facts.least == 0 => Ok(None),
        Kind::Scalar(scalar) | Kind::Enum { tag: scalar, .. } => scalar_tree(scalar),
        Kind::Converted(wire) => packed_tree(wire),
        Kind::Array { element, len } => {
            packed_tree(element)?.map(|tree| tree.repeat(len as u64, element.facts.least as i64)).transpose()
        }
        _ => {
            let mut trees = Vec::new();
            let mut offset = 0;
            for (_, part) in TypeMap::sent(map.fields()) {
                trees.extend(packed_tree(part)?.map(|tree| tree.moved(offset)).transpose()?);
                offset += i128::from(part.facts.least);
            }
            Placed::list(trees)
        }
    }
}

fn scalar_tree(scalar: Scalar) -> Result<Option<Placed>> {
    TreeNode::run(scalar, scalar.width() as i128).map(Some)
}

/// The units that pack to `len` bytes, at `address`. They are values if `is_direct`, and else packed.
fn place(unit: Unit, len: u64, address: *mut u8, is_direct: bool) -> Result<Placed> {
    let (tree, stride) = match unit {
        Unit::Scalar(scalar) => (scalar_tree(scalar)?, scalar.width() as i64),
        Unit::Value(map) if is_direct => (tree_of(map)?, map.extent as i64),
        Unit::Value(map) => (packed_tree(map)?, map.facts.least as i64),
    };
    let tree = tree.filter(|tree| len.is_multiple_of(tree.node.size)).ok_or_else(changed)?;
    tree.repeat(len / tree.node.size, stride)?.moved(address.expose_provenance() as i128)
}

/// The layout of `runs`, of which the `direct` parts are in place, and the others follow one another in `gaps`.
///
/// Each part that is in place is checked to be just one of `direct`, and each other one to be inside `gaps`.
pub(crate) fn scattered(runs: &[Run], mut direct: &[Direct], gaps: *mut [u8]) -> Result<Layout> {
    let mut trees = Vec::new();
    let mut used = 0;
    for Run { unit, bytes } in runs {
        let mut at = bytes.start;
        while at < bytes.end {
            let len;
            match (direct, unit) {
                ([next, rest @ ..], Unit::Value(map)) if next.offset == at => {
                    len = next.len as u64;
                    if next.element.signature() != map.signature() || at + len > bytes.end {
                        return Err(changed());
                    }
                    trees.push(place(Unit::Value(next.element), len, next.address, true)?);
                    direct = rest;
                }
                _ => {
                    len = direct
                        .first()
                        .map_or(bytes.end, |next| next.offset.min(bytes.end))
                        .saturating_sub(at);
                    if len == 0 || used + len > gaps.len() as u64 {
                        return Err(changed());
                    }
                    trees.push(place(*unit, len, gaps.cast::<u8>().wrapping_add(used as usize), false)?);
                    used += len;
                }
            }
            at += len;
        }
    }
    let tree = Placed::list(trees)?;
    let entries = tree.as_ref().map(Placed::span).transpose()?;
    Draft { tree, entries, markers: None, align: 1 }.finish()
}
