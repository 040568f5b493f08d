//! Blocks of a grid's cells.

use crate::simulation::grid::Grid;
use dt_core::{Layout, Order, Pack, Result};
use std::array;
use std::ops::Range;

pub(super) type Block<const D: usize> = [Range<usize>; D];

/// How many cells it has.
pub(super) fn count<const D: usize>(block: &Block<D>) -> usize {
    block.iter().map(Range::len).product()
}

/// The cells that are in both, if any are.
pub(super) fn common<const D: usize>(a: &Block<D>, b: &Block<D>) -> Option<Block<D>> {
    let both = array::from_fn(|axis| a[axis].start.max(b[axis].start)..a[axis].end.min(b[axis].end));
    (count(&both) > 0).then_some(both)
}

/// Where `inner` is in an array of `outer` that has so many layers of ghosts.
pub(super) fn within<const D: usize>(
    inner: &Block<D>,
    outer: &Block<D>,
    ghosts: usize,
    element: &Layout,
) -> Result<Layout> {
    let shape = outer.each_ref().map(|range| range.len() + 2 * ghosts);
    let starts: [usize; D] = array::from_fn(|axis| inner[axis].start - outer[axis].start + ghosts);
    Layout::subarray(&shape, &inner.each_ref().map(Range::len), &starts, Order::C, element)
}

/// Where some of a rank's own cells are in its array.
pub(super) fn in_array<T: Pack + 'static, const D: usize>(
    cells: &Block<D>,
    grid: &Grid<D>,
) -> Result<Layout> {
    within(cells, &grid.block(), grid.ghosts, &Layout::of::<T>()?)
}

/// A block, cut into slabs of at most so many cells. They follow each other in its C order.
pub(super) struct Slabs<const D: usize> {
    block: Block<D>,
    /// A slab has one index on the axes before this, and all on those after it.
    axis: usize,
    thickness: usize,
}

impl<const D: usize> Slabs<D> {
    pub(super) fn new(block: Block<D>, most_cells: usize) -> Self {
        let mut axis = D - 1;
        let mut thickness = most_cells.max(1);
        while axis > 0 && thickness >= block[axis].len() {
            thickness /= block[axis].len().max(1);
            axis -= 1;
        }
        Self { block, axis, thickness }
    }

    fn along_axis(&self) -> usize {
        self.block[self.axis].len().div_ceil(self.thickness)
    }

    pub(super) fn len(&self) -> usize {
        match count(&self.block) {
            0 => 0,
            _ => self.block[..self.axis].iter().map(Range::len).product::<usize>() * self.along_axis(),
        }
    }

    pub(super) fn get(&self, number: usize) -> Option<Block<D>> {
        if number >= self.len() {
            return None;
        }
        let mut slab = self.block.clone();
        let cut = &mut slab[self.axis];
        cut.start += number % self.along_axis() * self.thickness;
        cut.end = cut.end.min(cut.start + self.thickness);
        let mut rest = number / self.along_axis();
        for range in slab[..self.axis].iter_mut().rev() {
            let index = range.start + rest % range.len();
            rest /= range.len();
            *range = index..index + 1;
        }
        Some(slab)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Block<D>> {
        (0..).map_while(|number| self.get(number))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells([a, b, c]: Block<3>) -> Vec<[usize; 3]> {
        let mut cells = Vec::new();
        for i in a {
            for j in b.clone() {
                cells.extend(c.clone().map(|k| [i, j, k]));
            }
        }
        cells
    }

    #[test]
    fn slabs_hold_each_cell_once_in_order_and_are_at_least_a_third_full() {
        for block in [[2..5, 1..5, 3..8], [0..1, 0..1, 0..30], [0..30, 4..5, 0..1], [0..3, 2..2, 0..4]] {
            for most in 1..70 {
                let slabs = Slabs::new(block.clone(), most);
                assert_eq!(slabs.iter().flat_map(cells).collect::<Vec<_>>(), cells(block.clone()));
                assert!(slabs.iter().all(|slab| count(&slab) <= most));
                assert!(slabs.len() <= (3 * count(&block)).div_ceil(most));
            }
        }
    }
}
