//! The normalised tree behind a layout. Its size follows the description, not the element count.

use crate::error::{Error, Result, error};
use crate::type_map::{Graph, Node, Scalar, Signature, TypeMap};
use crate::walk::StridedRun;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Trees are walked by recursion, so their depth is limited.
const MAX_DEPTH: u32 = 256;
/// A list this short is merged into the list that holds it.
const SHORT_LIST: usize = 32;

/// How a node's bytes are arranged, as displacements from its own origin.
#[derive(Debug)]
pub enum Part {
    /// Adjacent numbers from the origin on.
    Run(Scalar),
    /// One value at the origin that needs its type's own conversion.
    Leaf(&'static TypeMap),
    /// So many copies of a node, so many bytes apart.
    Repeat(u64, i64, Arc<TreeNode>),
    /// A copy of a node at each displacement.
    Gather(Vec<i64>, Arc<TreeNode>),
    /// Different nodes, each with its packed offset.
    List(Vec<(u64, Placed)>),
}

impl Part {
    /// How many nodes it holds.
    #[inline]
    pub(super) fn len(&self) -> u64 {
        match self {
            Self::Run(_) | Self::Leaf(_) => 0,
            Self::Repeat(count, ..) => *count,
            Self::Gather(offsets, _) => offsets.len() as u64,
            Self::List(entries) => entries.len() as u64,
        }
    }
}

/// A tree with at least one packed byte.
#[derive(Debug)]
pub struct TreeNode {
    pub(crate) part: Part,
    pub(crate) size: u64,
    pub(super) signature: Signature,
    /// The true bounds. Their distance fits in an `i64`.
    pub(super) span: Range<i64>,
    /// Whether its structure proves that no byte is touched twice, once that has been asked.
    pub(super) disjoint: Proof,
    /// In a `Gather`, a number that divides the distance of any two offsets.
    pub(super) grain: u64,
    /// Whether it has no `Leaf`.
    pub(crate) numbers: bool,
    /// Whether a `Leaf` goes through a proxy.
    pub(super) proxied: bool,
    depth: u32,
}

/// An answer that is worked out when it is first wanted. It is the same on any thread.
#[derive(Debug, Default)]
pub(super) struct Proof(AtomicU8);

impl Proof {
    pub(super) fn get_or(&self, prove: impl FnOnce() -> bool) -> bool {
        const OPEN: u8 = 0;
        const HOLDS: u8 = 1;
        const FAILS: u8 = 2;
        if self.0.load(Relaxed) == OPEN {
            self.0.store(if prove() { HOLDS } else { FAILS }, Relaxed);
        }
        self.0.load(Relaxed) == HOLDS
    }
}

/// A node at a displacement.
#[derive(Clone, Debug)]
pub struct Placed {
    /// In bytes.
    pub offset: i64,
    /// What is there.
    pub node: Arc<TreeNode>,
}

#[cold]
pub(super) fn overflow() -> Error {
    error!(Layout, "the layout's size or bounds overflow 64 bits")
}

/// Narrows the result of wide arithmetic.
pub(super) fn narrow(wide: i128) -> Result<i64> {
    i64::try_from(wide).map_err(|_| overflow())
}

/// The bounds of copies of `span` whose displacements go from `first` to `last`.
pub(super) fn spread(span: &Range<i64>, first: i128, last: i128) -> Result<Range<i64>> {
    Ok(narrow(i128::from(span.start) + first.min(last))?..narrow(i128::from(span.end) + first.max(last))?)
}

pub(super) fn hull(a: Range<i64>, b: Range<i64>) -> Range<i64> {
    a.start.min(b.start)..a.end.max(b.end)
}

impl TreeNode {
    fn build(part: Part, size: i128, signature: Signature, span: Range<i64>) -> Result<Placed> {
        Self::new(part, size, signature, span).map(Placed::from)
    }

    fn new(part: Part, size: i128, signature: Signature, span: Range<i64>) -> Result<Self> {
        narrow(i128::from(span.end) - i128::from(span.start))?;
        let (numbers, depth) = match &part {
            Part::Run(_) => (true, 0),
            Part::Leaf(_) => (false, 0),
            Part::Repeat(.., of) | Part::Gather(_, of) => (of.numbers, of.depth + 1),
            Part::List(entries) => entries.iter().fold((true, 0), |all, (_, entry)| {
                (all.0 && entry.node.numbers, all.1.max(entry.node.depth + 1))
            }),
        };
        let proxied = match &part {
            Part::Run(_) => false,
            Part::Leaf(map) => map.facts.proxied,
            Part::Repeat(.., of) | Part::Gather(_, of) => of.proxied,
            Part::List(entries) => entries.iter().any(|(_, entry)| entry.node.proxied),
        };
        if depth > MAX_DEPTH {
            return Err(error!(
                Limit,
                "the layout nests more than {MAX_DEPTH} levels; list the parts in one constructor"
            ));
        }
        let size = narrow(size)? as u64;
        Ok(Self {
            part,
            size,
            signature,
            span,
            disjoint: Proof::default(),
            grain: 1,
            numbers,
            proxied,
            depth,
        })
    }

    /// The same entries as a strided run, if they are one.
    #[inline]
    pub(super) fn strided(&self) -> Option<StridedRun> {
        match &self.part {
            Part::Run(scalar) => Some(StridedRun::run(*scalar, self.size.try_into().ok()?)),
            Part::Repeat(count, stride, of) if self.numbers && self.depth <= 3 => {
                of.strided()?.repeated((*count).try_into().ok()?, (*stride).try_into().ok()?)
            }
            _ => None,
        }
    }

    pub(super) fn run(scalar: Scalar, len: i128) -> Result<Placed> {
        let end = narrow(len)?;
        Self::build(
            Part::Run(scalar),
            len,
            Signature::of(scalar).repeated(end as u64 / scalar.width() as u64),
            0..end,
        )
    }

    pub(super) fn leaf(map: &'static TypeMap, signature: Signature) -> Result<Placed> {
        Self::build(Part::Leaf(map), map.facts.least.into(), signature, 0..map.extent as i64)
    }

    fn same_as(self: &Arc<Self>, other: &Arc<Self>) -> bool {
        let same_run = matches!((&self.part, &other.part), (Part::Run(a), Part::Run(b)) if a == b);
        Arc::ptr_eq(self, other) || (same_run && self.size == other.size)
    }

    /// The child that holds a packed offset, and the packed offset at which that child starts.
    fn child_at(&self, offset: u64) -> Option<(&Self, u64)> {
        match &self.part {
            Part::Run(_) | Part::Leaf(_) => None,
            Part::Repeat(.., of) | Part::Gather(_, of) => Some((of, offset - offset % of.size)),
            Part::List(entries) => {
                let (start, entry) = &entries[entries.partition_point(|(start, _)| *start <= offset) - 1];
                Some((&entry.node, *start))
            }
        }
    }

    /// The packed range of the scalar or leaf that holds `offset`.
    pub(super) fn leaf_at(&self, offset: u64) -> Range<u64> {
        let (mut node, mut base) = (self, 0);
        while let Some((child, start)) = node.child_at(offset - base) {
            node = child;
            base += start;
        }
        let width = if let Part::Run(scalar) = node.part { scalar.width() as u64 } else { node.size };
        let start = offset - (offset - base) % width;
        start..start + width
    }

    /// How far from its origin the scalar or leaf is that starts at `offset`.
    pub(super) fn displacement(&self, offset: u64) -> i64 {
        let (moved, of, start) = match &self.part {
            Part::Run(_) | Part::Leaf(_) => return offset as i64,
            Part::Repeat(_, stride, of) => {
                (stride.wrapping_mul((offset / of.size) as i64), of, offset - offset % of.size)
            }
            Part::Gather(offsets, of) => {
                (offsets[(offset / of.size) as usize], of, offset - offset % of.size)
            }
            Part::List(entries) => {
                let (start, entry) = &entries[entries.partition_point(|(start, _)| *start <= offset) - 1];
                (entry.offset, &entry.node, *start)
            }
        };
        moved.wrapping_add(of.displacement(offset - start))
    }

    /// Its scalar, if it has only numbers of one kind.
    fn sole_scalar(&self) -> Option<Scalar> {
        match &self.part {
            Part::Run(scalar) => Some(*scalar),
            Part::Leaf(_) => None,
            Part::Repeat(.., of) | Part::Gather(_, of) => of.sole_scalar(),
            Part::List(entries) => entries
                .iter()
                .map(|(_, entry)| entry.node.sole_scalar())
                .reduce(|a, b| a.filter(|_| a == b))?,
        }
    }

    /// Adds what it packs to. Neighbouring runs of one scalar are one array, and so are repeats of repeats.
    pub(super) fn define(&self, graph: &mut Graph) -> usize {
        if let Some(scalar) = self.sole_scalar() {
            return graph.run(scalar, self.signature.len);
        }
        match &self.part {
            Part::Run(_) => unreachable!("it has one scalar"),
            Part::Leaf(map) => graph.value(map),
            Part::Repeat(..) | Part::Gather(..) => {
                let mut inner = self;
                while let Part::Repeat(.., of) | Part::Gather(_, of) = &inner.part {
                    inner = of;
                }
                let element = inner.define(graph);
                graph.found.add(Node::Array(self.size / inner.size, element))
            }
            Part::List(entries) => {
                let scalar = |(_, entry): &(u64, Placed)| entry.node.sole_scalar();
                let groups = entries.chunk_by(|a, b| scalar(a).is_some() && scalar(a) == scalar(b));
                let parts = groups.map(|group| match scalar(&group[0]) {
                    Some(scalar) => {
                        graph.run(scalar, group.iter().map(|(_, entry)| entry.node.signature.len).sum())
                    }
                    None => group[0].1.node.define(graph),
                });
                let parts = parts.collect();
                graph.tuple(parts)
            }
        }
    }

    /// How many scalars the first `bytes` packed bytes hold, if they end between two.
    pub(super) fn scalars_in(&self, bytes: u64) -> Option<u64> {
        match &self.part {
            _ if bytes >= self.size => Some(self.signature.len),
            Part::Run(scalar) => {
                bytes.is_multiple_of(scalar.width() as u64).then(|| bytes / scalar.width() as u64)
            }
            Part::Leaf(map) => map.scalars_in(bytes),
            Part::Repeat(.., of) | Part::Gather(_, of) => {
                Some(bytes / of.size * of.signature.len + of.scalars_in(bytes % of.size)?)
            }
            Part::List(entries) => entries
                .iter()
                .take_while(|(start, _)| *start < bytes)
                .map(|(start, entry)| entry.node.scalars_in(bytes - start))
                .sum(),
        }
    }
}

impl From<TreeNode> for Placed {
    fn from(node: TreeNode) -> Self {
        Self { offset: 0, node: Arc::new(node) }
    }
}

/// Some offsets, with their bounds and a number that divides the distance of any two.
pub(super) struct Offsets {
    all: Vec<i64>,
    pub(super) low: i64,
    pub(super) high: i64,
    grain: u64,
}

impl Offsets {
    /// Each displacement, times `unit`, from `origin`. There is at least one.
    pub(super) fn new(mut all: Vec<i64>, unit: i64, origin: i64) -> Result<Self> {
        let first = all[0];
        let mut bounds = [i64::MAX, i64::MIN];
        let mut differences = 0;
        for at in &mut all {
            bounds = [bounds[0].min(*at), bounds[1].max(*at)];
            differences |= *at ^ first;
            // None wraps around unless a bound does.
            *at = at.wrapping_mul(unit).wrapping_add(origin);
        }
        let [a, b] = bounds.map(|bound| i128::from(bound) * i128::from(unit) + i128::from(origin));
        let grain = unit.unsigned_abs().checked_mul(1 << differences.trailing_zeros().min(63)).unwrap_or(1);
        Ok(Self { all, low: narrow(a.min(b))?, high: narrow(a.max(b))?, grain: grain.max(1) })
    }
}

impl Placed {
    /// The true bounds.
    pub(super) fn span(&self) -> Result<Range<i64>> {
        spread(&self.node.span, self.offset.into(), self.offset.into())
    }

    pub(super) fn moved(self, by: i128) -> Result<Self> {
        Ok(Self { offset: narrow(i128::from(self.offset) + by)?, ..self })
    }

    /// `count` copies, `stride` bytes apart. There is at least one.
    pub(super) fn repeat(&self, count: u64, stride: i64) -> Result<Self> {
        let TreeNode { part, size, signature, span, .. } = &*self.node;
        let total = i128::from(count) * i128::from(*size);
        let repeated = match *part {
            _ if count == 1 => return Ok(self.clone()),
            Part::Run(scalar) if stride == span.end => TreeNode::run(scalar, total)?,
            Part::Repeat(inner, step, ref of) if i128::from(inner) * i128::from(step) == stride.into() => {
                Self { offset: 0, node: of.clone() }
                    .repeat(inner.checked_mul(count).ok_or_else(overflow)?, step)?
            }
            _ => {
                let span = spread(span, 0, i128::from(count - 1) * i128::from(stride))?;
                TreeNode::build(
                    Part::Repeat(count, stride, self.node.clone()),
                    total,
                    signature.repeated(count),
                    span,
                )?
            }
        };
        repeated.moved(self.offset.into())
    }

    /// The entries one after another, if there are any.
    pub(super) fn list(entries: Vec<Self>) -> Result<Option<Self>> {
        let Some(first) = entries.first() else { return Ok(None) };
        if entries.iter().all(|entry| entry.node.same_as(&first.node)) {
            let offsets = Offsets::new(entries.iter().map(|entry| entry.offset).collect(), 1, 0)?;
            return Self::gather(&first.node, offsets).map(Some);
        }
        let mut merged: Vec<Self> = Vec::with_capacity(entries.len());
        for entry in entries {
            match &entry.node.part {
                Part::List(inner) if inner.len() <= SHORT_LIST => {
                    inner.iter().try_for_each(|(_, part)| {
                        part.clone().moved(entry.offset.into())?.join(&mut merged)
                    })?;
                }
                _ => entry.join(&mut merged)?,
            }
        }
        if merged.len() == 1 {
            return Ok(merged.pop());
        }
        let mut size = 0;
        let mut signature = Signature::EMPTY;
        let mut span = merged[0].span()?;
        let mut list = Vec::with_capacity(merged.len());
        for entry in merged {
            let start = narrow(size)? as u64;
            size += i128::from(entry.node.size);
            signature = signature.then(entry.node.signature);
            span = hull(span, entry.span()?);
            list.push((start, entry));
        }
        TreeNode::build(Part::List(list), size, signature, span).map(Some)
    }

    /// Appends this entry, or extends the run that it continues.
    fn join(self, list: &mut Vec<Self>) -> Result<()> {
        if let Some(last) = list.last_mut()
            && let (&Part::Run(a), &Part::Run(b)) = (&last.node.part, &self.node.part)
            && a == b
            && last.span()?.end == self.offset
        {
            last.node = TreeNode::run(a, i128::from(last.node.size) + i128::from(self.node.size))?.node;
        } else {
            list.push(self);
        }
        Ok(())
    }

    /// A node at each of some offsets.
    pub(super) fn gather(node: &Arc<TreeNode>, Offsets { all, low, high, grain }: Offsets) -> Result<Self> {
        let count = all.len() as u64;
        let stride = all.get(1).map_or(Some(0), |second| second.checked_sub(all[0]));
        if let Some(stride) = stride
            && all.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(stride))
        {
            return Self { offset: all[0], node: node.clone() }.repeat(count, stride);
        }
        let TreeNode { size, signature, span, .. } = &**node;
        let size = i128::from(count) * i128::from(*size);
        let span = spread(span, low.into(), high.into())?;
        let gather = TreeNode::new(Part::Gather(all, node.clone()), size, signature.repeated(count), span)?;
        Ok(TreeNode { grain, ..gather }.into())
    }
}
