//! Moves runs that are probably short, with no call. Most texts and lists are, and a kernel would cost them half their speed.

/// The first and the last word, which cover up to two words' length. It gives their bits together.
#[inline(always)]
unsafe fn ends<W: Copy + core::ops::BitOr<Output = W>>(src: *const u8, dst: *mut u8, len: usize) -> W {
    // SAFETY: by the caller's contract, both sides are valid for `len` bytes, which is at least a word.
    unsafe { word::<W>(src, dst, 0) | word::<W>(src, dst, len - size_of::<W>()) }
}

#[inline(always)]
unsafe fn word<W: Copy>(src: *const u8, dst: *mut u8, at: usize) -> W {
    // SAFETY: by the caller's contract, the word is inside both sides, and is initialised.
    unsafe {
        let word = src.add(at).cast::<W>().read_unaligned();
        dst.add(at).cast::<W>().write_unaligned(word);
        word
    }
}

/// Copies `len` bytes, and tells whether it has seen that none has any of the `bits`.
///
/// # Safety
///
/// That of [`reverse`](super::reverse).
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) unsafe fn copy(src: *const u8, dst: *mut u8, len: usize, bits: u8) -> bool {
    // SAFETY: in each arm, every word lies in the first `len` bytes.
    unsafe {
        if (4..=16).contains(&len) {
            // Four words that overlap cover all these lengths, with no branch.
            let step = len / 8 * 4;
            let seen = ends::<u32>(src, dst, len)
                | word::<u32>(src, dst, step)
                | word::<u32>(src, dst, len - 4 - step);
            seen & u32::from_ne_bytes([bits; 4]) == 0
        } else if (17..=64).contains(&len) {
            let step = len / 32 * 16;
            let seen = ends::<u128>(src, dst, len)
                | word::<u128>(src, dst, step)
                | word::<u128>(src, dst, len - 16 - step);
            seen & u128::from_ne_bytes([bits; 16]) == 0
        } else if len > 64 {
            dst.copy_from_nonoverlapping(src, len);
            false
        } else {
            len == 0 || (ends::<u8>(src, dst, len) | word::<u8>(src, dst, len / 2)) & bits == 0
        }
    }
}

/// [`reverse`](super::reverse), for a `width` that is known at compile time.
///
/// # Safety
///
/// That of `reverse`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) unsafe fn reverse(src: *const u8, dst: *mut u8, len: usize, width: usize) {
    macro_rules! few {
        ($word:ty) => {{
            let (count, src, dst) = (len / width, src.cast::<$word>(), dst.cast::<$word>());
            let swap = |nth: usize| dst.add(nth).write_unaligned(src.add(nth).read_unaligned().swap_bytes());
            // Words that overlap cover each range of counts, with no branch.
            match count {
                1..=4 => [0, (count - 1) / 2, count / 2, count - 1].into_iter().for_each(swap),
                5..=8 => [0, count - 4].into_iter().for_each(|first| (first..first + 4).for_each(swap)),
                0 => {}
                _ => super::reverse(src.cast(), dst.cast(), len, width),
            }
        }};
    }
    // SAFETY: both sides are valid for `len` bytes, which are whole words.
    unsafe {
        match width {
            1 => _ = copy(src, dst, len, 0),
            2 => few!(u16),
            4 => few!(u32),
            8 => few!(u64),
            _ => super::reverse(src, dst, len, width),
        }
    }
}
