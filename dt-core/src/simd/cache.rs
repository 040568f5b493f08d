//! Keeps each type's plans for the life of the process, with no lock and no allocation.
//!
//! Plans are made at run time because making them in constants slows the user's build.

use super::Direction;
use super::plan::Plan;
use crate::type_map::TypeMap;
use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicUsize, Ordering};

const SLOTS: usize = 1024;
const PROBES: usize = 16;
const FREE: usize = 0;
const BUSY: usize = 1;

struct CacheSlot {
    key: AtomicUsize,
    plan: UnsafeCell<MaybeUninit<Option<Plan>>>,
}

// SAFETY: only the thread that changes `key` from `FREE` to `BUSY` writes `plan`, once, and it is
// read only after that thread has released the final key.
unsafe impl Sync for CacheSlot {}

/// All zeros, so the system backs only the slots in use.
static CACHE: [CacheSlot; SLOTS] =
    [const { CacheSlot { key: AtomicUsize::new(FREE), plan: UnsafeCell::new(MaybeUninit::uninit()) } };
        SLOTS];

/// The plan of a type, if it has one and the cache has room for it.
#[inline]
pub(super) fn plan(
    map: &'static TypeMap,
    swap: bool,
    direction: Direction,
    lanes: usize,
) -> Option<&'static Plan> {
    // A map is never moved or freed, and is longer than 8 bytes, so no two keys are equal.
    let key = core::ptr::from_ref(map).addr()
        + usize::from(swap)
        + 2 * direction as usize
        + 4 * usize::from(lanes == 64);
    let home = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SLOTS.ilog2());
    for probe in 0..PROBES {
        let slot = &CACHE[(home + probe) % SLOTS];
        match slot.key.load(Ordering::Acquire) {
            found if found == key => {}
            FREE if fill(slot, key, || Plan::new(map, swap, direction, lanes)) => {}
            FREE | BUSY => return None,
            _ => continue,
        }
        // SAFETY: the slot has its final key, so its plan is written and never changes.
        return unsafe { (*slot.plan.get()).assume_init_ref() }.as_ref();
    }
    None
}

#[cold]
#[inline(never)]
fn fill(slot: &CacheSlot, key: usize, make: impl FnOnce() -> Option<Plan>) -> bool {
    let ours = slot.key.compare_exchange(FREE, BUSY, Ordering::Acquire, Ordering::Relaxed).is_ok();
    if ours {
        // SAFETY: the exchange made this thread the slot's only user.
        unsafe { (*slot.plan.get()).write(make()) };
        slot.key.store(key, Ordering::Release);
    }
    ours
}
