//! Holds a half-arrived value between two windows, whatever its type.
//!
//! Invariant, which `engine/unpack/stage.rs` keeps:
//!
//! - The value was made from a blank and from bytes alone. No code that made it was given a borrow, so
//!   it holds none that could end, whatever lifetimes its type names.
//! - If the slot's owner can move to another thread, the value is `Send`. Either the target owns
//!   values of its type, or the derive has seen that it is, as it does for what a user's container holds.

use alloc::boxed::Box;
use core::any::TypeId;
use core::ptr::NonNull;

#[derive(Debug)]
pub(crate) struct Slot {
    /// From a `Box` of the type that `id` names.
    value: NonNull<()>,
    id: TypeId,
    drop: unsafe fn(NonNull<()>),
}

// SAFETY: by the invariant, the value is `Send` whenever this matters.
unsafe impl Send for Slot {}
// SAFETY: nothing reaches the value through `&Slot`.
unsafe impl Sync for Slot {}

impl Slot {
    /// # Safety
    ///
    /// The module's invariant must hold of `value`.
    pub(crate) unsafe fn new<T>(value: Box<T>) -> Self {
        Self {
            value: NonNull::from(Box::leak(value)).cast(),
            id: typeid::of::<T>(),
            // SAFETY: it is called once, with the pointer above.
            drop: |value| drop(unsafe { Box::from_raw(value.cast::<T>().as_ptr()) }),
        }
    }

    /// The value, if it is a `T`.
    pub(crate) fn take<T>(self) -> Option<Box<T>> {
        if self.id != typeid::of::<T>() {
            return None;
        }
        let slot = core::mem::ManuallyDrop::new(self);
        // SAFETY: it is a boxed `T` but for lifetimes, which by the invariant it may take as it likes.
        Some(unsafe { Box::from_raw(slot.value.cast().as_ptr()) })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // SAFETY: the function is that of the value's type, and nothing else has taken the value.
        unsafe { (self.drop)(self.value) }
    }
}
