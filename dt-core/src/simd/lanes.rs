//! The moves that vector kernels make of short blocks.

use super::Places;

/// A register's worth of byte reversal.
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
#[derive(Clone, Copy)]
pub(super) struct Single(pub(super) *const u8, pub(super) *mut u8);

impl Places for Single {
    #[inline(always)]
    fn each(self, mut visit: impl FnMut(*const u8, *mut u8)) {
        visit(self.0, self.1);
    }
}

/// The shuffle that reverses each group of `width` bytes in 16.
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
