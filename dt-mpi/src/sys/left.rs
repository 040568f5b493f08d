//! Transfers that go on after they have been dropped. They need only MPI's own progress.

use super::{Transfer, lock};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static LEFT: Mutex<VecDeque<Transfer>> = Mutex::new(VecDeque::new());
/// With the one that is being looked at.
static COUNT: AtomicUsize = AtomicUsize::new(0);

pub(super) fn leave(transfer: Transfer) {
    COUNT.fetch_add(1, Relaxed);
    lock(&LEFT).push_back(transfer);
}

#[inline]
pub(crate) fn count() -> usize {
    COUNT.load(Relaxed)
}

/// Drops the one whose turn it is if it has ended, and tells whether it had. If not, its turn is last.
pub(crate) fn reap_next() -> bool {
    // The lock is not held meanwhile, since it may keep a value of the user's.
    let Some(mut transfer) = ({ lock(&LEFT).pop_front() }) else { return false };
    if !transfer.is_over() {
        lock(&LEFT).push_back(transfer);
        return false;
    }
    COUNT.fetch_sub(1, Relaxed);
    // If that value's `Drop` panics, the hook reports it. This call is about something else, and must go on.
    let _ = catch_unwind(AssertUnwindSafe(|| drop(transfer)));
    true
}

/// Drops them in turn, up to the first that has not ended.
pub(crate) fn reap_ended() {
    while count() > 0 && reap_next() {}
}

pub(crate) fn is_any_sending() -> bool {
    lock(&LEFT).iter().any(Transfer::is_sending)
}

/// Ends the receives, once no rank will send anything more.
pub(crate) fn cancel_all() {
    lock(&LEFT).iter_mut().for_each(|transfer| _ = transfer.cancel_uncounted());
}
