//! What a view has, around its origin.

use super::node::{Placed, TreeNode};
use crate::error::{Error, Result};
use crate::type_map::{Graph, Signature};
use crate::walk::StridedRun;
use alloc::sync::Arc;
use core::ops::Range;

#[derive(Clone)]
pub(crate) enum Entries {
    None,
    /// With its signature, if that is at hand. Most views are this, which takes no allocation and no count of owners.
    StridedRun(StridedRun, Option<Signature>),
    Tree(Arc<TreeNode>),
    /// The memory has no tree. The error waits here, since making a source cannot fail.
    #[cfg_attr(not(feature = "ndarray"), expect(dead_code, reason = "only its views can be refused"))]
    Refused(Error),
}

/// Entries, and the offset of their origin in a slice.
pub(crate) type Bound = (isize, Entries);

impl Entries {
    pub(super) fn of(tree: Option<Placed>) -> Bound {
        let Some(Placed { offset, node }) = tree else { return (0, Self::None) };
        let signature = Some(node.signature);
        (
            offset as isize,
            node.strided().map_or(Self::Tree(node), |strided| Self::StridedRun(strided, signature)),
        )
    }

    #[inline]
    pub(super) fn size(&self) -> u64 {
        match self {
            Self::StridedRun(strided, _) => strided.size as u64,
            Self::Tree(node) => node.size,
            Self::None | Self::Refused(_) => 0,
        }
    }

    #[inline]
    pub(super) fn signature(&self) -> Result<Signature, &Error> {
        match self {
            Self::None => Ok(Signature::EMPTY),
            Self::StridedRun(strided, signature) => Ok(signature.unwrap_or_else(|| strided.signature())),
            Self::Tree(node) => Ok(node.signature),
            Self::Refused(error) => Err(error),
        }
    }

    /// The packed range of the scalar or leaf that holds `offset`.
    pub(super) fn leaf_at(&self, offset: u64) -> Range<u64> {
        match self {
            Self::StridedRun(strided, _) => {
                let start = offset & !(strided.scalar.width() as u64 - 1);
                start..start + strided.scalar.width() as u64
            }
            Self::Tree(node) => node.leaf_at(offset),
            Self::None | Self::Refused(_) => 0..0,
        }
    }

    /// How far from the origin the scalar or leaf is that starts at `offset`.
    pub(super) fn displacement(&self, offset: u64) -> isize {
        match self {
            Self::StridedRun(strided, _) => strided.displacement(offset as usize),
            Self::Tree(node) => node.displacement(offset) as isize,
            Self::None | Self::Refused(_) => 0,
        }
    }

    pub(super) fn define(&self, graph: &mut Graph) -> usize {
        match self {
            Self::StridedRun(strided, _) => graph.run(strided.scalar, strided.scalars()),
            Self::Tree(node) => node.define(graph),
            Self::None | Self::Refused(_) => graph.tuple(alloc::vec::Vec::new()),
        }
    }

    /// How many scalars the first `bytes` packed bytes hold, if they end between two.
    pub(super) fn scalars_in(&self, bytes: u64) -> Option<u64> {
        match self {
            Self::StridedRun(strided, _) => {
                let bytes = bytes.min(strided.size as u64);
                let width = strided.scalar.width() as u64;
                bytes.is_multiple_of(width).then(|| bytes / width)
            }
            Self::Tree(node) => node.scalars_in(bytes),
            Self::None | Self::Refused(_) => Some(0),
        }
    }
}
