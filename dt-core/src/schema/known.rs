//! Remembers the fingerprints of the types that a thread has met, by the address of their maps.

use super::definition::Fingerprints;
use crate::describe::TypeMap;
use alloc::collections::BTreeMap;
use core::cell::{Cell, RefCell};

const RECENT_LEN: usize = 64;

std::thread_local! {
    /// The last type that each hash has been met for. One type may have its map at several addresses.
    static RECENT: [Cell<(usize, Fingerprints)>; RECENT_LEN] = const { [const { Cell::new((0, (0, None))) }; RECENT_LEN] };
    static ALL: RefCell<BTreeMap<usize, Fingerprints>> = const { RefCell::new(BTreeMap::new()) };
}

#[inline]
fn hash(address: usize) -> usize {
    ((address as u32).wrapping_mul(0x9e37_79b9) >> 24) as usize % RECENT_LEN
}

#[inline]
pub(super) fn recall(map: &'static TypeMap, compute: fn(&'static TypeMap) -> Fingerprints) -> Fingerprints {
    let address = core::ptr::from_ref(map).addr();
    match RECENT.with(|recent| recent[hash(address)].get()) {
        (last, known) if last == address => known,
        _ => look_up(map, compute),
    }
}

#[cold]
fn look_up(map: &'static TypeMap, compute: fn(&'static TypeMap) -> Fingerprints) -> Fingerprints {
    let address = core::ptr::from_ref(map).addr();
    let known = ALL.try_with(|all| *all.borrow_mut().entry(address).or_insert_with(|| compute(map)));
    let known = known.unwrap_or_else(|_| compute(map));
    RECENT.with(|recent| recent[hash(address)].set((address, known)));
    known
}
