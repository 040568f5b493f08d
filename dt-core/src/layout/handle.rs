//! The layout itself: a tree, and the bounds that MPI's formulas give it.

use super::bind::Findings;
use super::node::{Offsets, Placed, hull, narrow, overflow, spread};
use crate::error::Result;
use crate::type_map::Signature;
use crate::walk::StridedRun;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

/// Where scalars lie around an origin, chosen at run time: an MPI derived datatype.
///
/// The constructors have MPI's names and argument order, and take any integer type. A negative
/// count, or a size or bound past 64 bits, is an error. Clones share their memory.
///
/// ```
/// use dt_core::Layout;
///
/// // The second column of a 2 x 3 matrix.
/// let matrix: [u16; 6] = [1, 2, 3, 4, 5, 6];
/// let column = Layout::vector(2, 1, 3, &Layout::of::<u16>()?)?;
/// assert_eq!(dt_core::pack(column.view_at(&matrix, 1, 1)?)?, [0, 2, 0, 5]);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Layout(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub(super) draft: Draft,
    bounds: Range<i64>,
    true_bounds: Range<i64>,
    /// The tree, if it is one.
    pub(super) strided: Option<StridedRun>,
    pub(super) findings: Findings,
}

/// A type map under construction, in MPI's sense.
#[derive(Clone, Default)]
pub(super) struct Draft {
    pub(super) tree: Option<Placed>,
    /// The bounds of the entries, where a derived type counts with its padding.
    pub(super) entries: Option<Range<i64>>,
    /// The least lower marker and the greatest upper one, which may be below it.
    pub(super) markers: Option<Range<i64>>,
    /// The greatest alignment of an entry, or 0.
    pub(super) align: usize,
}

impl Draft {
    /// `count` copies, `stride` bytes apart.
    pub(super) fn repeat(&self, count: u64, stride: i128) -> Result<Self> {
        if count == 0 || (self.entries.is_none() && self.markers.is_none()) {
            return Ok(Self::default());
        }
        let stride = if count == 1 { 0 } else { narrow(stride)? };
        let tree = self.tree.as_ref().map(|tree| tree.repeat(count, stride)).transpose()?;
        self.spread(tree, 0, i128::from(count - 1) * i128::from(stride))
    }

    /// A copy at each displacement, counted in `unit` bytes.
    pub(super) fn gather(&self, displacements: Vec<i64>, unit: i64) -> Result<Self> {
        if displacements.is_empty() || (self.entries.is_none() && self.markers.is_none()) {
            return Ok(Self::default());
        }
        let origin = self.tree.as_ref().map_or(0, |tree| tree.offset);
        let offsets = Offsets::new(displacements, unit, origin)?;
        let [low, high] = [offsets.low, offsets.high].map(|bound| i128::from(bound) - i128::from(origin));
        self.spread(
            self.tree.as_ref().map(|tree| Placed::gather(&tree.node, offsets)).transpose()?,
            low,
            high,
        )
    }

    pub(super) fn moved(&self, by: i128) -> Result<Self> {
        self.spread(self.tree.clone().map(|tree| tree.moved(by)).transpose()?, by, by)
    }

    fn spread(&self, tree: Option<Placed>, first: i128, last: i128) -> Result<Self> {
        let widen = |bounds: &Option<Range<i64>>| {
            bounds.as_ref().map(|bounds| spread(bounds, first, last)).transpose()
        };
        Ok(Self { tree, entries: widen(&self.entries)?, markers: widen(&self.markers)?, align: self.align })
    }

    /// The parts one after another.
    pub(super) fn list(parts: impl IntoIterator<Item = Result<Self>>) -> Result<Self> {
        let join = |a: Option<Range<i64>>, b: Option<Range<i64>>| a.into_iter().chain(b).reduce(hull);
        let (mut all, mut trees) = (Self::default(), Vec::new());
        for part in parts {
            let part = part?;
            trees.extend(part.tree);
            all.entries = join(all.entries, part.entries);
            all.markers = join(all.markers, part.markers);
            all.align = all.align.max(part.align);
        }
        Ok(Self { tree: Placed::list(trees)?, ..all })
    }

    /// Replaces the markers.
    pub(super) fn resized(self, lb: i64, extent: i128) -> Result<Self> {
        Ok(Self { markers: Some(lb..narrow(i128::from(lb) + extent)?), ..self })
    }

    pub(super) fn finish(self) -> Result<Layout> {
        let bounds = match (self.markers.clone(), self.entries.clone()) {
            (Some(markers), _) => markers,
            (None, Some(Range { start, end })) => {
                let extent =
                    end.abs_diff(start).checked_next_multiple_of(self.align as u64).ok_or_else(overflow)?;
                start..narrow(i128::from(start) + i128::from(extent))?
            }
            (None, None) => 0..0,
        };
        bounds.end.checked_sub(bounds.start).ok_or_else(overflow)?;
        let true_bounds = self.tree.as_ref().map_or(Ok(0..0), Placed::span)?;
        let strided = self.tree.as_ref().and_then(|tree| tree.node.strided());
        Ok(Layout(Arc::new(Shared {
            draft: self,
            bounds,
            true_bounds,
            strided,
            findings: Findings::default(),
        })))
    }
}

impl Layout {
    #[inline]
    pub(crate) fn tree(&self) -> Option<&Placed> {
        self.0.draft.tree.as_ref()
    }

    /// The packed size of one copy, in bytes.
    #[inline]
    pub fn size(&self) -> u64 {
        self.0.draft.tree.as_ref().map_or(0, |tree| tree.node.size)
    }

    /// The lower bound, in bytes from the origin.
    #[inline]
    pub fn lb(&self) -> i64 {
        self.0.bounds.start
    }

    /// The distance from one copy to the next, in bytes. It may be zero or negative.
    #[inline]
    pub fn extent(&self) -> i64 {
        self.0.bounds.end - self.0.bounds.start
    }

    /// The displacement of the first byte that is touched.
    #[inline]
    pub fn true_lb(&self) -> i64 {
        self.0.true_bounds.start
    }

    /// The distance from the first byte that is touched to the end of the last.
    #[inline]
    pub fn true_extent(&self) -> i64 {
        self.0.true_bounds.end - self.0.true_bounds.start
    }

    /// The signature of one copy.
    pub fn signature(&self) -> Signature {
        self.0.draft.tree.as_ref().map_or(Signature::EMPTY, |tree| tree.node.signature)
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Layout")
            .field("size", &self.size())
            .field("lb", &self.lb())
            .field("extent", &self.extent())
            .finish_non_exhaustive()
    }
}
