//! The orders in which equal blocks are visited.

use super::hints::{self, BLOCKS_AHEAD};

/// Pairs of source and destination addresses. Computing one is safe; using it is the caller's risk.
pub(crate) trait Places: Copy {
    fn each(self, visit: impl FnMut(*const u8, *mut u8));
}

type Pair = (*const u8, *mut u8);

/// One loop: so many blocks, a fixed number of bytes apart on each side.
#[derive(Clone, Copy)]
pub(crate) struct Loop {
    pub(crate) count: usize,
    pub(crate) src: isize,
    pub(crate) dst: isize,
}

impl Loop {
    pub(crate) const ONCE: Self = Self { count: 1, src: 0, dst: 0 };

    /// The places so many steps on.
    #[inline(always)]
    fn moved(self, (src, dst): Pair, steps: usize) -> Pair {
        let by = steps as isize;
        (src.wrapping_offset(self.src.wrapping_mul(by)), dst.wrapping_offset(self.dst.wrapping_mul(by)))
    }

    #[inline(always)]
    fn run(self, mut at: Pair, visit: &mut impl FnMut(*const u8, *mut u8)) {
        for _ in 0..self.count {
            visit(at.0, at.1);
            at = self.moved(at, 1);
        }
    }

    #[inline(always)]
    fn run_around(self, inner: Self, mut at: Pair, visit: &mut impl FnMut(*const u8, *mut u8)) {
        for _ in 0..self.count {
            inner.run(at, visit);
            at = self.moved(at, 1);
        }
    }
}

/// Three loops, the innermost first.
#[derive(Clone, Copy)]
pub(crate) struct Lattice {
    pub(crate) src: *const u8,
    pub(crate) dst: *mut u8,
    pub(crate) loops: [Loop; 3],
}

/// Fewer blocks than this are in the first cache, or are over before a prefetch would help.
const MANY: usize = 256;

impl Lattice {
    #[inline(always)]
    fn in_order(&self, mut visit: impl FnMut(*const u8, *mut u8)) {
        let [inner, middle, outer] = self.loops;
        for nth in 0..outer.count {
            middle.run_around(inner, outer.moved((self.src, self.dst), nth), &mut visit);
        }
    }

    #[inline(always)]
    pub(crate) fn is_row(&self) -> bool {
        let [inner, middle, outer] = self.loops;
        inner.count < MANY && middle.count == 1 && outer.count == 1
    }

    /// Whether the inner loop leaves each cache line of one side at once, and the middle one comes back to it.
    #[inline(always)]
    pub(crate) fn transposes(&self) -> bool {
        let [inner, middle, _] = self.loops;
        let crosses = |inner: isize, middle: isize| middle.unsigned_abs() < 64 && inner.unsigned_abs() > 64;
        middle.count > 1
            && inner.count * middle.count >= MANY
            && (crosses(inner.src, middle.src) || crosses(inner.dst, middle.dst))
    }
}

impl Places for &Lattice {
    #[inline(always)]
    fn each(self, mut visit: impl FnMut(*const u8, *mut u8)) {
        let [inner, middle, _] = self.loops;
        // The processor does not foresee steps this long.
        let is_far = |step: isize| step.unsigned_abs() >= 256;
        if inner.count * middle.count < MANY || !(is_far(inner.src) || is_far(inner.dst)) {
            return self.in_order(visit);
        }
        let asks = hints::helps_blocks();
        let asks_for_dst = is_far(inner.dst);
        let ahead = if asks_for_dst { inner.dst } else { inner.src }.wrapping_mul(BLOCKS_AHEAD as isize);
        // Stores that are a multiple of 512 bytes apart fall in a few sets of the cache, and a queue full
        // of them evicts its own lines before they are written. Stores to one near line thin the queue out.
        let is_spaced = inner.dst % 512 == 0;
        let mut spacer = 0_u8;
        if !asks && !is_spaced {
            return self.in_order(visit);
        }
        self.in_order(
            #[inline(always)]
            |src, dst| {
                if asks {
                    hints::prefetch(if asks_for_dst { dst } else { src }.wrapping_offset(ahead));
                }
                if is_spaced {
                    hints::store_twice(&mut spacer);
                }
                visit(src, dst);
            },
        );
    }
}

/// A lattice that [is one short loop](Lattice::is_row). Setting up the other two would take as long as that does.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a>(pub(crate) &'a Lattice);

impl Places for Row<'_> {
    #[inline(always)]
    fn each(self, mut visit: impl FnMut(*const u8, *mut u8)) {
        self.0.loops[0].run((self.0.src, self.0.dst), &mut visit);
    }
}

/// A lattice that [transposes](Lattice::transposes). It goes by square tiles, which use all of each cache line on both
/// sides while it is near.
#[derive(Clone, Copy)]
pub(crate) struct Tiled<'a>(pub(crate) &'a Lattice);

impl Places for Tiled<'_> {
    #[inline(always)]
    fn each(self, mut visit: impl FnMut(*const u8, *mut u8)) {
        const SIDE: usize = 8;
        let [mut inner, mut middle, outer] = self.0.loops;
        // The destination's contiguous way goes innermost, so each of its lines is written at once.
        if middle.dst.unsigned_abs() < inner.dst.unsigned_abs() {
            core::mem::swap(&mut inner, &mut middle);
        }
        for plane in 0..outer.count {
            let start = outer.moved((self.0.src, self.0.dst), plane);
            for top in (0..middle.count).step_by(SIDE) {
                let rows = Loop { count: SIDE.min(middle.count - top), ..middle };
                for left in (0..inner.count).step_by(SIDE) {
                    let corner = inner.moved(middle.moved(start, top), left);
                    // A constant count lets the compiler unroll the row.
                    match inner.count - left {
                        SIDE.. => rows.run_around(Loop { count: SIDE, ..inner }, corner, &mut visit),
                        count => rows.run_around(Loop { count, ..inner }, corner, &mut visit),
                    }
                }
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
        let Gather { mut src, dst, offsets, step } = self.0;
        let later =
            if offsets.len() >= MANY && hints::helps_blocks() { &offsets[2 * BLOCKS_AHEAD..] } else { &[] };
        for (&offset, &later) in offsets.iter().zip(later) {
            hints::prefetch(dst.wrapping_offset(later as isize));
            visit(src, dst.wrapping_offset(offset as isize));
            src = src.wrapping_add(step);
        }
        for &offset in &offsets[later.len()..] {
            visit(src, dst.wrapping_offset(offset as isize));
            src = src.wrapping_add(step);
        }
    }
}

/// From blocks at some offsets to blocks at others.
#[derive(Clone, Copy)]
pub(crate) struct Paired<'a> {
    pub(crate) src: (*const u8, &'a [i64]),
    pub(crate) dst: (*mut u8, &'a [i64]),
}

impl Places for Paired<'_> {
    #[inline(always)]
    fn each(self, mut visit: impl FnMut(*const u8, *mut u8)) {
        for (&from, &to) in self.src.1.iter().zip(self.dst.1) {
            visit(self.src.0.wrapping_offset(from as isize), self.dst.0.wrapping_offset(to as isize));
        }
    }
}
