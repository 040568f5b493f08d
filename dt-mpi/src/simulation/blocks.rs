//! Blocks of a grid's cells.

use dt_core::{Layout, Order, Result};
use std::array;
use std::ops::Range;

pub(super) type Block<const D: usize> = [Range<usize>; D];

pub(super) fn lens<const D: usize>(block: &Block<D>) -> [usize; D] {
    block.each_ref().map(Range::len)
}

pub(super) fn is_empty<const D: usize>(block: &Block<D>) -> bool {
    block.iter().any(Range::is_empty)
}

/// How many cells it has.
pub(super) fn count<const D: usize>(block: &Block<D>) -> usize {
    lens(block).into_iter().fold(1, usize::saturating_mul)
}

/// The cells that are in both, if any are.
pub(super) fn common<const D: usize>(a: &Block<D>, b: &Block<D>) -> Option<Block<D>> {
    let both = array::from_fn(|axis| a[axis].start.max(b[axis].start)..a[axis].end.min(b[axis].end));
    (!is_empty(&both)).then_some(both)
}

/// A block that an array holds in C order, with so many layers of ghosts on each axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Frame<const D: usize> {
    pub(super) block: Block<D>,
    pub(super) ghosts: [usize; D],
}

impl<const D: usize> Frame<D> {
    pub(super) fn bare(block: Block<D>) -> Self {
        Self { block, ghosts: [0; D] }
    }

    #[inline]
    pub(super) fn shape(&self) -> [usize; D] {
        array::from_fn(|axis| self.block[axis].len() + 2 * self.ghosts[axis])
    }

    /// Where some of its cells start in the array.
    pub(super) fn corner(&self, cells: &Block<D>) -> [usize; D] {
        array::from_fn(|axis| cells[axis].start - self.block[axis].start + self.ghosts[axis])
    }

    /// Where they all are.
    pub(super) fn layout(&self, cells: &Block<D>, element: &Layout) -> Result<Layout> {
        Layout::subarray(&self.shape(), &lens(cells), &self.corner(cells), Order::C, element)
    }

    /// The same as a range, if there is no gap between them.
    pub(super) fn stretch(&self, cells: &Block<D>) -> Option<Range<usize>> {
        let (shape, corner) = (self.shape(), self.corner(cells));
        let index = |place: [usize; D]| (0..D).fold(0, |index, axis| index * shape[axis] + place[axis]);
        let stretch = index(corner)..index(array::from_fn(|axis| corner[axis] + cells[axis].len() - 1)) + 1;
        (stretch.len() == count(cells)).then_some(stretch)
    }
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
