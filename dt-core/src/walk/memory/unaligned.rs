//! Lends the fields of `repr(packed)` structs, by copying them out and back.
//!
//! Invariant: while a copy is lent, nothing else uses the original, or both are only read.

use super::blank;
use crate::type_map::TypeMap;
use crate::walk::{Attributes, Walk};
use alloc::boxed::Box;
use core::borrow::{Borrow, BorrowMut};

use core::mem::MaybeUninit;
use core::ops::{Deref, DerefMut};

/// Whether a copy of a `T` may be made on the stack.
pub const fn fits_stack<T>() -> bool {
    size_of::<T>() <= 16 << 10
}

/// Runs `work` in a stack frame of its own, unless the build is optimised.
#[inline(always)]
pub fn apart<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Where an aligned copy is kept: [`OnStack`] or [`OnHeap`].
pub trait Scratch {
    /// Uninitialised room for a `T`.
    type Slot<T>: BorrowMut<MaybeUninit<T>>;
    /// Whether making a slot costs nothing.
    const IS_FREE: bool;

    /// Makes it.
    fn slot<T>() -> Self::Slot<T>;
}

/// For a value that [fits the stack](fits_stack).
#[derive(Debug)]
pub struct OnStack;

/// For a larger one.
#[derive(Debug)]
pub struct OnHeap;

impl Scratch for OnStack {
    type Slot<T> = MaybeUninit<T>;
    const IS_FREE: bool = true;

    #[inline(always)]
    fn slot<T>() -> MaybeUninit<T> {
        MaybeUninit::uninit()
    }
}

impl Scratch for OnHeap {
    type Slot<T> = Box<MaybeUninit<T>>;
    const IS_FREE: bool = false;

    fn slot<T>() -> Box<MaybeUninit<T>> {
        Box::new_uninit()
    }
}

/// An aligned copy of a value. With `WRITE`, it goes back when dropped, also in a panic.
#[allow(missing_debug_implementations, reason = "only generated code has one")]
pub struct Lent<T, R: Scratch, const WRITE: bool> {
    home: *mut T,
    /// Initialised, and never dropped as a `T`. `None` when the value is aligned where it is.
    copy: Option<R::Slot<T>>,
}

/// Lends a value for reading.
///
/// # Safety
///
/// `home` must hold a valid `T` that stays borrowed while the result lives. If it is unaligned,
/// `T` must pass [`lendable`], so that nothing changes the copy behind a shared reference.
#[inline(always)]
pub unsafe fn read<T, R: Scratch>(home: *const T) -> Lent<T, R, false> {
    // SAFETY: `home` holds a valid `T`, and a `Lent` without `WRITE` never writes to it.
    unsafe { Lent::new(home.cast_mut()) }
}

/// Lends a value for writing.
///
/// # Safety
///
/// `home` must hold a valid `T` that nothing else uses until the result is dropped, as it must be.
#[inline(always)]
pub unsafe fn edit<T, R: Scratch>(home: *mut T) -> Lent<T, R, true> {
    // SAFETY: `home` holds a valid `T`.
    unsafe { Lent::new(home) }
}

impl<T, R: Scratch, const WRITE: bool> Lent<T, R, WRITE> {
    /// # Safety
    ///
    /// `home` must hold a valid `T`.
    #[inline(always)]
    unsafe fn new(home: *mut T) -> Self {
        // A small copy is a register move, cheaper than asking whether it is needed.
        let is_cheap = size_of::<T>() <= 16 && R::IS_FREE && WRITE;
        if home.is_aligned() && !is_cheap {
            return Self { home, copy: None };
        }
        let mut slot = R::slot::<T>();
        // SAFETY: both are valid for one `T`, and the slot is new.
        unsafe { move_bytes(home, slot.borrow_mut().as_mut_ptr()) };
        Self { home, copy: Some(slot) }
    }
}

/// # Safety
///
/// Both must be valid for one `T`, and must not overlap. Neither need be aligned.
#[inline(always)]
unsafe fn move_bytes<T>(from: *const T, to: *mut T) {
    // SAFETY: bytes need no alignment, and the copy is untyped, so it keeps padding and pointers.
    unsafe { to.cast::<u8>().copy_from_nonoverlapping(from.cast(), size_of::<T>()) }
}

impl<T, R: Scratch, const WRITE: bool> Deref for Lent<T, R, WRITE> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        match &self.copy {
            // SAFETY: `new` has filled the slot.
            Some(slot) => unsafe { slot.borrow().assume_init_ref() },
            // SAFETY: with no copy, `home` is aligned, valid and borrowed.
            None => unsafe { &*self.home },
        }
    }
}

impl<T, R: Scratch> DerefMut for Lent<T, R, true> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        match &mut self.copy {
            // SAFETY: `new` has filled the slot.
            Some(slot) => unsafe { slot.borrow_mut().assume_init_mut() },
            // SAFETY: with no copy, `home` is aligned, valid and ours alone.
            None => unsafe { &mut *self.home },
        }
    }
}

impl<T, R: Scratch, const WRITE: bool> Drop for Lent<T, R, WRITE> {
    #[inline(always)]
    fn drop(&mut self) {
        if WRITE && let Some(slot) = &self.copy {
            // SAFETY: `home` is ours alone. Its old bits are the copy's ancestor, so not dropped.
            unsafe { move_bytes(slot.borrow().as_ptr(), self.home) }
        }
    }
}

/// [`Walk::init`] for a field of a packed struct.
///
/// # Safety
///
/// `slot` must be valid for writes.
#[inline(always)]
pub unsafe fn init_unaligned<T: Walk<F>, F: Attributes>(slot: *mut T) {
    if const { fits_stack::<T>() } {
        // SAFETY: the slot is writable.
        apart(|| unsafe { slot.write_unaligned(T::blank()) });
    } else {
        let value = Box::into_raw(blank::boxed::<T, F>());
        // SAFETY: the value moves to the writable slot, and its box is freed without dropping it.
        unsafe {
            move_bytes(value, slot);
            drop(Box::from_raw(value.cast::<MaybeUninit<T>>()));
        }
    }
}

/// [`Walk::renew`] for a field of a packed struct.
///
/// # Safety
///
/// `home` must hold a valid `T` that nothing else uses during the call.
#[inline]
pub unsafe fn renew_unaligned<T: Walk<F>, F: Attributes>(home: *mut T) {
    if const { !T::MAP.facts.lingers } {
    } else if const { fits_stack::<T>() } {
        // SAFETY: the caller's promise covers the loan, which ends here.
        apart(|| T::renew(&mut *unsafe { edit::<T, OnStack>(home) }));
    } else {
        // SAFETY: the same.
        T::renew(&mut *unsafe { edit::<T, OnHeap>(home) });
    }
}

/// Checks that a bitwise copy of a type is as good as the original: it is `Copy`, or all of its
/// inline part is described and so holds no `UnsafeCell`.
#[track_caller]
pub const fn lendable(map: &'static TypeMap, is_copy: bool) -> &'static TypeMap {
    assert!(
        is_copy || !map.facts.opaque,
        "in a packed struct, a field that holds `skip` or `with` must be `Copy`"
    );
    map
}
