//! A lock that costs next to nothing in a program whose threads do not call MPI at once.

use super::{Entry, has_threads};
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A value for threads that have an [`Entry`]. Whoever has it runs none of the user's code, and waits for no peer.
///
/// Invariant: the flag is set while a guard lives, and a guard is only made by setting it.
pub(crate) struct Guarded<T> {
    is_taken: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: only a guard reaches the value, and `lock` makes one at a time.
unsafe impl<T: Send> Sync for Guarded<T> {}

// No panic leaves one of this crate's tables half changed.
impl<T> std::panic::RefUnwindSafe for Guarded<T> {}

pub(crate) struct Guard<'a, T>(&'a Guarded<T>, PhantomData<&'a mut T>);

impl<T> Guarded<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { is_taken: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    #[inline]
    pub(crate) fn lock<'a>(&'a self, _: &'a Entry) -> Guard<'a, T> {
        if has_threads() {
            while self.is_taken.swap(true, Acquire) {
                std::thread::yield_now();
            }
        } else {
            // Only this thread has an entry, so no other comes between the load and the store.
            assert!(!self.is_taken.load(Acquire), "nothing locks a value twice");
            self.is_taken.store(true, Relaxed);
        }
        Guard(self, PhantomData)
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: by the invariant, this is the only guard.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: by the invariant, this is the only guard.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.is_taken.store(false, Release);
    }
}
