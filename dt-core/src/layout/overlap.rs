//! Decides whether a layout touches a byte twice: by its structure if that shows it, else by
//! marking each byte.

use super::node::{Part, Placed, TreeNode};
use crate::error::{Result, error};
use alloc::vec::Vec;
use core::ops::Range;

/// A chain of repeats as its (stride, count) pairs, and the node that they repeat.
fn chain(mut node: &TreeNode) -> (Vec<(i128, i128)>, &TreeNode) {
    let mut axes = Vec::new();
    while let Part::Repeat(count, stride, of) = &node.part {
        axes.push((i128::from(*stride), i128::from(*count)));
        node = of;
    }
    (axes, node)
}

fn width(node: &TreeNode) -> i128 {
    i128::from(node.span.end - node.span.start)
}

fn apart(mut spans: Vec<Range<i128>>) -> bool {
    spans.sort_unstable_by_key(|span| span.start);
    spans.windows(2).all(|pair| pair[0].end <= pair[1].start)
}

fn span_at(node: &TreeNode, offset: i64) -> Range<i128> {
    i128::from(offset) + i128::from(node.span.start)..i128::from(offset) + i128::from(node.span.end)
}

/// Whether stretches of `width` bytes at each offset of a `Gather` are apart.
fn are_spaced(gather: &TreeNode, offsets: &[i64], width: u64) -> bool {
    let is_spaced = |sorted: &[i64]| {
        sorted.windows(2).all(|pair| pair[0] <= pair[1] && pair[0].abs_diff(pair[1]) >= width)
    };
    if offsets.is_sorted() {
        return is_spaced(offsets);
    }
    // Cells are the largest power of two that all start on. Marking those is quicker than sorting, unless they are many.
    let low = offsets.iter().copied().min().unwrap_or(0);
    let shift = gather.grain.trailing_zeros();
    let cells = (gather.span.end - gather.span.start) as u64 >> shift;
    // Within one grain, only equal offsets clash.
    let covered = if width <= gather.grain { 1 } else { width.div_ceil(1 << shift) };
    if covered > 8 || cells / 512 > offsets.len() as u64 {
        let mut sorted = offsets.to_vec();
        sorted.sort_unstable();
        return is_spaced(&sorted);
    }
    let (mut taken, mut clashes) = (alloc::vec![0_u8; (cells / 8) as usize + 2], 0);
    for offset in offsets {
        let cell = offset.abs_diff(low) >> shift;
        let at = (cell / 8) as usize;
        let bits = ((1_u16 << covered) - 1) << (cell % 8);
        let old = u16::from_le_bytes([taken[at], taken[at + 1]]);
        clashes |= old & bits;
        taken[at..at + 2].copy_from_slice(&(old | bits).to_le_bytes());
    }
    clashes == 0
}

/// Whether the structure alone rules out overlap.
fn proves_disjoint(node: &TreeNode) -> bool {
    node.disjoint.get_or(|| match &node.part {
        Part::Run(_) | Part::Leaf(_) => true,
        // In any order of nesting, each stride must clear all that the shorter ones cover.
        Part::Repeat(count, stride, of) => {
            let (mut axes, inner) = chain(of);
            axes.push((i128::from(*stride), i128::from(*count)));
            axes.sort_unstable_by_key(|(stride, _)| stride.abs());
            let clear = |covered: i128, &(stride, count): &(i128, i128)| {
                (stride.abs() >= covered).then(|| covered.saturating_add(stride.abs() * (count - 1)))
            };
            proves_disjoint(inner) && axes.iter().try_fold(width(inner), clear).is_some()
        }
        Part::Gather(offsets, of) => proves_disjoint(of) && are_spaced(node, offsets, width(of) as u64),
        Part::List(entries) => {
            entries.iter().all(|(_, entry)| proves_disjoint(&entry.node))
                && apart(entries.iter().map(|(_, entry)| span_at(&entry.node, entry.offset)).collect())
        }
    })
}

/// Whether the structure alone shows that two trees share no byte.
///
/// Modulo the length of a row or a plane, the longer strides of a grid vanish. Two faces are then
/// two short arcs of a circle.
fn proves_apart(a: &Placed, b: &Placed) -> bool {
    let chains = [a, b].map(|placed| (placed.offset, chain(&placed.node)));
    let arcs = |modulus: i128| {
        chains.each_ref().map(|(offset, (axes, inner))| {
            let reaches = axes
                .iter()
                .filter(|(stride, _)| stride % modulus != 0)
                .map(|(stride, count)| stride * (count - 1));
            reaches
                .fold(span_at(inner, *offset), |arc, reach| arc.start + reach.min(0)..arc.end + reach.max(0))
        })
    };
    let strides = chains.iter().flat_map(|(_, (axes, _))| axes).map(|(stride, _)| stride.abs());
    strides.filter(|&stride| stride > 0).chain([1 << 100]).any(|modulus| {
        let [a, b] = arcs(modulus);
        let distance = (b.start - a.start).rem_euclid(modulus);
        distance >= a.end - a.start && distance + (b.end - b.start) <= modulus
    })
}

/// One bit for each byte of a slice, from the first byte that is used.
struct Marks {
    words: Vec<u64>,
    first: i64,
}

impl Marks {
    fn new(span: Range<i64>) -> Result<Self> {
        let len = ((span.end - span.start) as usize).div_ceil(64);
        let mut words = Vec::new();
        words
            .try_reserve_exact(len)
            .map_err(|_| error!(OutOfMemory, "cannot allocate {len} words to look for overlap"))?;
        words.resize(len, 0);
        Ok(Self { words, first: span.start })
    }

    /// Marks the bytes of a node, and tells whether all were free. Since it stops at the first that
    /// is not, it never takes longer than the slice is long.
    fn claim(&mut self, node: &TreeNode, at: i64) -> bool {
        match &node.part {
            Part::Run(_) | Part::Leaf(_) => {
                let start = at.wrapping_sub(self.first) as usize;
                let end = start + node.span.end as usize;
                (start / 64..end.div_ceil(64)).all(|word| {
                    let below = |bit: usize| {
                        u64::MAX.unbounded_shr(64 - bit.saturating_sub(64 * word).min(64) as u32)
                    };
                    let bits = below(end) & !below(start);
                    let old = self.words[word];
                    self.words[word] |= bits;
                    old & bits == 0
                })
            }
            Part::Repeat(count, stride, of) => {
                (0..*count as i64).all(|index| self.claim(of, at.wrapping_add(index * stride)))
            }
            Part::Gather(offsets, of) => {
                offsets.iter().all(|offset| self.claim(of, at.wrapping_add(*offset)))
            }
            Part::List(entries) => {
                entries.iter().all(|(_, entry)| self.claim(&entry.node, at.wrapping_add(entry.offset)))
            }
        }
    }
}

/// Whether a tree that lies inside a slice touches each byte once at most.
pub(super) fn is_disjoint(tree: &Placed) -> Result<bool> {
    Ok(proves_disjoint(&tree.node) || Marks::new(tree.span()?)?.claim(&tree.node, tree.offset))
}

/// Whether two trees that lie inside one slice share no byte. Both are disjoint in themselves.
pub(super) fn are_apart(a: &Placed, b: &Placed) -> Result<bool> {
    if proves_apart(a, b) {
        return Ok(true);
    }
    let mut marks = Marks::new(super::node::hull(a.span()?, b.span()?))?;
    Ok(marks.claim(&a.node, a.offset) && marks.claim(&b.node, b.offset))
}
