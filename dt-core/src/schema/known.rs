//! Remembers the fingerprints of the types that a thread has met, by the address of their maps.

use super::definition::Fingerprints;
use crate::describe::TypeMap;
use alloc::collections::BTreeMap;
use core::cell::{Cell, RefCell};

std::thread_local! {
    /// The last type, which is usually the next too.
    static LAST: Cell<(usize, Fingerprints)> = const { Cell::new((0, (0, None))) };
    static ALL: RefCell<BTreeMap<usize, Fingerprints>> = const { RefCell::new(BTreeMap::new()) };
}

#[inline]
pub(super) fn recall(map: &'static TypeMap, compute: fn(&'static TypeMap) -> Fingerprints) -> Fingerprints {
    match LAST.get() {
        (address, known) if address == core::ptr::from_ref(map).addr() => known,
        _ => look_up(map, compute),
    }
}

fn look_up(map: &'static TypeMap, compute: fn(&'static TypeMap) -> Fingerprints) -> Fingerprints {
    let address = core::ptr::from_ref(map).addr();
    let known = ALL.try_with(|all| *all.borrow_mut().entry(address).or_insert_with(|| compute(map)));
    let known = known.unwrap_or_else(|_| compute(map));
    LAST.set((address, known));
    known
}
