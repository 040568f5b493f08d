//! The blocks of all ranks, and a tree that finds those in a region.

use super::blocks::{self, Block};
use mpi::Rank;
use std::array;
use std::ops::{ControlFlow, Range};

#[derive(PartialEq, Eq)]
pub(super) struct Tiling<const D: usize> {
    pub(super) cells: [usize; D],
    /// In order of rank.
    pub(super) blocks: Vec<Block<D>>,
    /// It has the blocks that are not empty. Each fork is followed by its lower side.
    tree: Vec<Node>,
    /// The same on every machine.
    pub(super) hash: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Node {
    Leaf(Rank),
    /// Along the axis, the blocks of the lower side end by `lower_end`, and the others start from `upper_start` on.
    Fork {
        axis: u8,
        lower_end: usize,
        upper_start: usize,
        upper: u32,
    },
}

/// The prime factors of a number, the greatest first.
fn factors(mut number: usize) -> Vec<usize> {
    let mut factors = Vec::new();
    let mut factor = 2;
    while number > 1 {
        if number.is_multiple_of(factor) {
            factors.insert(0, factor);
            number /= factor;
        } else {
            factor += 1;
        }
    }
    factors
}

/// How many blocks along each axis make them near to cubes.
pub(super) fn near_cubes<const D: usize>(cells: [usize; D], size: usize) -> [usize; D] {
    let mut ranks = [1; D];
    for factor in factors(size) {
        let longest = (0..D).rev().max_by_key(|&axis| cells[axis] / ranks[axis]).unwrap_or(0);
        ranks[longest] *= factor;
    }
    ranks
}

/// So many even blocks along each axis, in C order. The first have one more cell than the last.
pub(super) fn even_blocks<const D: usize>(cells: [usize; D], ranks: [usize; D]) -> Vec<Block<D>> {
    let share = |rank: usize, axis: usize| -> Range<usize> {
        let position = rank / ranks[axis + 1..].iter().product::<usize>() % ranks[axis];
        let start = |position: usize| {
            position * (cells[axis] / ranks[axis]) + position.min(cells[axis] % ranks[axis])
        };
        start(position)..start(position + 1)
    };
    (0..ranks.iter().product()).map(|rank| array::from_fn(|axis| share(rank, axis))).collect()
}

impl<const D: usize> Tiling<D> {
    pub(super) fn new(cells: [usize; D], blocks: Vec<Block<D>>) -> Self {
        let ends = blocks.iter().flatten().flat_map(|range| [range.start, range.end]);
        let hash = ends.fold(1, |hash: u64, end| {
            (hash.rotate_left(23) ^ end as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        });
        let mut ranks: Vec<usize> =
            (0..blocks.len()).filter(|&rank| !blocks::is_empty(&blocks[rank])).collect();
        let mut tiling = Self { cells, blocks, tree: Vec::with_capacity(2 * ranks.len()), hash };
        if !ranks.is_empty() {
            tiling.grow(&mut ranks);
        }
        tiling
    }

    /// Adds the tree of these ranks. They are parted as evenly as can be between two blocks that start apart.
    fn grow(&mut self, ranks: &mut [usize]) {
        if let [rank] = *ranks {
            return self.tree.push(Node::Leaf(rank as Rank));
        }
        let (blocks, half) = (&self.blocks, ranks.len() / 2);
        let partings = (0..D).flat_map(|axis| {
            let start = |rank: &usize| blocks[*rank][axis].start;
            let middle = start(ranks.select_nth_unstable_by_key(half, start).1);
            [middle, middle + 1].map(|limit| (axis, ranks.iter().filter(|rank| start(rank) < limit).count()))
        });
        let (axis, count) = partings.min_by_key(|&(_, count)| count.abs_diff(half)).unwrap_or_default();
        // Only blocks that overlap all start at one cell.
        let count = if (1..ranks.len()).contains(&count) { count } else { half };
        ranks.select_nth_unstable_by_key(count, |&rank| blocks[rank][axis].start);
        let (lower, upper) = ranks.split_at_mut(count);
        let lower_end = lower.iter().map(|&rank| blocks[rank][axis].end).max().unwrap_or(0);
        let upper_start = blocks[upper[0]][axis].start;
        let after_lower = (self.tree.len() + 2 * count) as u32;
        self.tree.push(Node::Fork { axis: axis as u8, lower_end, upper_start, upper: after_lower });
        self.grow(lower);
        self.grow(upper);
    }

    /// Gives `visit` each rank below a node that has cells of a region, with those cells.
    #[inline]
    fn search<R>(
        &self,
        mut node: usize,
        region: &Block<D>,
        visit: &mut impl FnMut(Rank, Block<D>) -> ControlFlow<R>,
    ) -> ControlFlow<R> {
        while let Some(&Node::Fork { axis, lower_end, upper_start, upper }) = self.tree.get(node) {
            let range = &region[usize::from(axis)];
            let is_in_upper = range.end > upper_start;
            if is_in_upper && range.start < lower_end {
                self.search(node + 1, region, visit)?;
            }
            node = if is_in_upper { upper as usize } else { node + 1 };
        }
        let Some(&Node::Leaf(rank)) = self.tree.get(node) else { return ControlFlow::Continue(()) };
        blocks::common(region, &self.blocks[rank as usize])
            .map_or(ControlFlow::Continue(()), |cells| visit(rank, cells))
    }

    /// The owner of a cell of the grid.
    #[inline]
    pub(super) fn owner(&self, cell: [usize; D]) -> Option<Rank> {
        self.search(0, &cell.map(|index| index..index + 1), &mut |rank, _| ControlFlow::Break(rank))
            .break_value()
    }

    /// Each rank that has cells of a region, with those cells, in order of rank.
    pub(super) fn owners(&self, region: &Block<D>) -> Vec<(Rank, Block<D>)> {
        let mut owners = Vec::new();
        let _ = self.search::<()>(0, region, &mut |rank, cells| {
            owners.push((rank, cells));
            ControlFlow::Continue(())
        });
        owners.sort_unstable_by_key(|&(rank, _)| rank);
        owners
    }

    /// A cell that no block has. None may overlap.
    pub(super) fn gap(&self) -> Option<[usize; D]> {
        let has_gap = |region: &Block<D>| {
            self.owners(region).iter().map(|(_, cells)| blocks::count(cells)).sum::<usize>()
                < blocks::count(region)
        };
        let mut region = Some(self.cells.map(|len| 0..len)).filter(has_gap)?;
        for axis in 0..D {
            while region[axis].len() > 1 {
                let Range { start, end } = region[axis];
                region[axis].end = start.midpoint(end);
                if !has_gap(&region) {
                    region[axis] = start.midpoint(end)..end;
                }
            }
        }
        Some(region.map(|range| range.start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hundred_thousand_blocks_take_ten_megabytes_and_each_is_found() {
        let tiling = Tiling::new([4000; 3], even_blocks([4000; 3], near_cubes([4000; 3], 100_000)));
        assert!(size_of_val(&tiling.blocks[..]) + size_of_val(&tiling.tree[..]) <= 96 * 100_000);
        for (rank, block) in (0..).zip(&tiling.blocks) {
            assert_eq!(tiling.owner(block.each_ref().map(|range| range.end - 1)), Some(rank));
        }
        assert_eq!(tiling.gap(), None);
    }
}
