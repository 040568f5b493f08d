//! Single instructions that move no data: above all, asking for cache lines before a loop reaches them.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// How far ahead a loop over adjacent bytes asks. Shorter runs do not ask.
pub(super) const AHEAD: usize = 1024;
/// How far ahead a loop over blocks that lie apart asks, in blocks.
pub(super) const BLOCKS_AHEAD: usize = 8;

/// Asking for blocks that lie apart speeds up a Skylake and slows down a Zen 5. So dispatch sets this
/// on x86-64 processors without VBMI.
pub(super) static HELPS_BLOCKS: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub(super) fn helps_blocks() -> bool {
    cfg!(target_arch = "x86_64") && HELPS_BLOCKS.load(Relaxed)
}

/// Asks for one line, on the processors where that is known to help. Any address will do.
#[inline(always)]
pub(super) fn prefetch(_address: *const u8) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: the build has SSE, and a prefetch accesses nothing.
    unsafe {
        core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T0 }>(_address.cast())
    };
}

/// For a loop that moves on by `step` bytes from `address`: asks for as many, further on.
#[inline(always)]
pub(crate) fn prefetch_ahead(address: *const u8, step: usize) {
    (0..step.div_ceil(64)).for_each(|nth| prefetch(address.wrapping_add(AHEAD + 64 * nth)));
}

/// Makes two stores that the compiler keeps.
#[inline(always)]
pub(super) fn store_twice(byte: &mut u8) {
    // SAFETY: it is borrowed.
    (0..2).for_each(|_| unsafe { core::ptr::write_volatile(byte, 0) });
}

/// About where the stack ends now. It grows down. A sanitiser moves locals off the stack, so where there are
/// sanitisers it reads the register.
#[inline(always)]
#[allow(unreachable_code)]
pub(crate) fn stack_address() -> usize {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    {
        let address: usize;
        // SAFETY: it only copies one register to another.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            core::arch::asm!("mov {}, rsp", out(reg) address, options(nomem, nostack, preserves_flags));
            #[cfg(target_arch = "aarch64")]
            core::arch::asm!("mov {}, sp", out(reg) address, options(nomem, nostack, preserves_flags));
        }
        return address;
    }
    let local = 0_u8;
    (&raw const local).addr()
}
