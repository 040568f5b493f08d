//! The orders in which equal blocks are visited, and the moves that vector kernels make of them.

use super::prefetch::{self, BLOCKS_AHEAD};

/// Pairs of source and destination addresses. Computing one is safe; using it is the caller's risk.
pub(crate) trait Places: Copy {
    fn each(self, visit: impl FnMut(*const u8, *mut u8));
}

/// `count` blocks, a fixed step apart on each side.
#[derive(Clone, Copy)]
pub(crate) struct Strided {
    pub(crate) src: *const u8,
    pub(crate) dst: *mut u8,
    pub(crate) count: usize,
    /// Of the source and the destination, in bytes.
    pub(crate) steps: (isize, isize),
}

impl Strided {
    /// Blocks `first..first + count`.
    #[inline(always)]
    fn part(self, first: usize, count: usize) -> Self {
        let (src, dst) =
            (self.steps.0.wrapping_mul(first as isize), self.steps.1.wrapping_mul(first as isize));
        Self { src: self.src.wrapping_offset(src), dst: self.dst.wrapping_offset(dst), count, ..self }
    }

    #[inline(always)]
    fn in_turn(self, visit: &mut impl FnMut(*const u8, *mut u8)) {
        for index in 0..self.count {
            let block = self.part(index, 1);
            visit(block.src, block.dst);
        }
    }

    /// Stores that are a multiple of 512 bytes apart fall in a few sets of the cache, and a queue full
    /// of them evicts its own lines before they are written. Stores to one near line thin the queue out.
    #[inline(always)]
    fn spaced(self, visit: &mut impl FnMut(*const u8, *mut u8)) {
        if self.steps.1 % 512 != 0 {
            return self.in_turn(visit);
        }
        let mut spacer = 0_u8;
        self.in_turn(&mut |src, dst| {
            // SAFETY: a local variable.
            (0..2).for_each(|_| unsafe { (&raw mut spacer).write_volatile(0) });
            visit(src, dst);
        });
    }
}

impl Places for Strided {
    #[inline(always)]
    fn each(self, mut visit: impl FnMut(*const u8, *mut u8)) {
        // The processor does not foresee steps this long.
        let far = |step: isize| step.unsigned_abs() >= 256;
        if (far(self.steps.0) || far(self.steps.1)) && prefetch::helps_blocks() {
            let later = self.part(BLOCKS_AHEAD, 0);
            let (mut next, step) = if far(self.steps.1) {
                (later.dst.cast_const(), self.steps.1)
            } else {
                (later.src, self.steps.0)
            };
            self.spaced(&mut |src, dst| {
                prefetch::line(next);
                next = next.wrapping_offset(step);
                visit(src, dst);
            });
        } else {
            self.spaced(&mut visit);
        }
    }
}

/// Rows of blocks: each of `outer` starts `count` blocks that are `steps` apart.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub(crate) outer: Strided,
    pub(crate) count: usize,
    pub(crate) steps: (isize, isize),
}

impl Strided {
    /// These blocks as one row.
    #[inline(always)]
    pub(crate) fn row(self) -> Rows {
        Rows { outer: Self { count: 1, ..self }, count: self.count, steps: self.steps }
    }
}

impl Places for Rows {
    #[inline(always)]
    fn each(self, mut visit: impl FnMut(*const u8, *mut u8)) {
        for index in 0..self.outer.count {
            let start = self.outer.part(index, 1);
            Strided { count: self.count, steps: self.steps, ..start }.each(&mut visit);
        }
    }
}

/// A transposition: rows whose source is contiguous along one of the two ways, and
/// whose destination along the other. It goes
/// by square tiles, which use all of each cache line on both sides while it is near.
#[derive(Clone, Copy)]
pub(crate) struct Tiled(pub(crate) Rows);

impl Places for Tiled {
    #[inline(always)]
    fn each(self, mut visit: impl FnMut(*const u8, *mut u8)) {
        // The destination's contiguous way goes innermost, so each of its lines is written at once.
        let Rows { outer, count, steps } = self.0;
        let turned =
            Rows { outer: Strided { count, steps, ..outer }, count: outer.count, steps: outer.steps };
        if outer.steps.1.unsigned_abs() < steps.1.unsigned_abs() { turned } else { self.0 }.tiles(&mut visit);
    }
}

impl Rows {
    #[inline(always)]
    fn tiles(self, visit: &mut impl FnMut(*const u8, *mut u8)) {
        const SIDE: usize = 8;
        for row in (0..self.outer.count).step_by(SIDE) {
            let rows = self.outer.part(row, SIDE.min(self.outer.count - row));
            for column in (0..self.count).step_by(SIDE) {
                let columns = SIDE.min(self.count - column);
                rows.in_turn(&mut |src, dst| {
                    let line = Strided { src, dst, count: 0, steps: self.steps };
                    if columns == SIDE {
                        line.part(column, SIDE).in_turn(visit);
                    } else {
                        line.part(column, columns).in_turn(visit);
                    }
                });
            }
        }
    }
}

/// From blocks at `offsets` to blocks `step` apart.
#[derive(Clone, Copy)]
pub(crate) struct Gather<'a> {
    pub(crate) src: *const u8,
    pub(crate) dst: *mut u8,
    pub(crate) offsets: &'a [i64],
    pub(crate) step: usize,
}

impl Places for Gather<'_> {
    #[inline(always)]
    fn each(self, mut visit: impl FnMut(*const u8, *mut u8)) {
        for (index, &offset) in self.offsets.iter().enumerate() {
            visit(self.src.wrapping_offset(offset as isize), self.dst.wrapping_add(index * self.step));
        }
    }
}

/// From blocks `step` apart to blocks at `offsets`.
#[derive(Clone, Copy)]
pub(crate) struct Scatter<'a>(pub(crate) Gather<'a>);

impl Places for Scatter<'_> {
    #[inline(always)]
    fn each(self, mut visit: impl FnMut(*const u8, *mut u8)) {
        let Gather { src, dst, offsets, step } = self.0;
        if prefetch::helps_blocks() {
            for (index, &offset) in offsets.iter().enumerate() {
                let later = *offsets.get(index + 2 * BLOCKS_AHEAD).unwrap_or(&offset);
                prefetch::line(dst.wrapping_offset(later as isize));
                visit(src.wrapping_add(index * step), dst.wrapping_offset(offset as isize));
            }
        } else {
            for (index, &offset) in offsets.iter().enumerate() {
                visit(src.wrapping_add(index * step), dst.wrapping_offset(offset as isize));
            }
        }
    }
}

/// A register's worth of byte reversal.
#[allow(dead_code, reason = "hosts with no vector kernels")]
pub(super) trait Lanes: Copy {
    /// Converts `K` bytes: a power of two up to 32, and at least the width.
    ///
    /// # Safety
    ///
    /// That of [`super::reverse`].
    unsafe fn convert<const K: usize>(self, src: *const u8, dst: *mut u8);

    /// Converts each block with one move, or with two that overlap, chosen once for all blocks.
    ///
    /// # Safety
    ///
    /// That of [`super::blocks`], and `len` is at most 64.
    #[inline(always)]
    unsafe fn short_blocks(self, places: impl Places, len: usize) {
        macro_rules! sizes {
            ($($k:literal)*) => {
                // SAFETY: both moves lie inside the block. `len` and `K` are multiples of the
                // width, as the largest power of two in `len` is, so both start on a scalar.
                unsafe {
                    match len {
                        0 => {}
                        1 => places.each(#[inline(always)] |src, dst| self.convert::<1>(src, dst)),
                        $(
                            $k => places.each(#[inline(always)] |src, dst| self.convert::<$k>(src, dst)),
                            _ if len < 2 * $k || $k == 32 => places.each(#[inline(always)] |src, dst| {
                                self.convert::<$k>(src, dst);
                                self.convert::<$k>(src.add(len - $k), dst.add(len - $k));
                            }),
                        )*
                        _ => {}
                    }
                }
            };
        }
        sizes!(2 4 8 16 32);
    }
}

/// The one block of a run.
#[allow(dead_code, reason = "hosts with no vector kernels")]
#[derive(Clone, Copy)]
pub(super) struct Single(pub(super) *const u8, pub(super) *mut u8);

impl Places for Single {
    #[inline(always)]
    fn each(self, mut visit: impl FnMut(*const u8, *mut u8)) {
        visit(self.0, self.1);
    }
}

/// The shuffle that reverses each group of `width` bytes in 16.
#[allow(dead_code, reason = "hosts with no vector kernels")]
#[inline(always)]
pub(super) fn reversal(width: usize) -> &'static [u8; 16] {
    static TABLE: [[u8; 16]; 16] = {
        let (mut table, mut i) = ([[0; 16]; 16], 0);
        while i < 256 {
            table[i / 16][i % 16] = ((i / 16) ^ (i % 16)) as u8;
            i += 1;
        }
        table
    };
    &TABLE[(width - 1) % 16]
}
