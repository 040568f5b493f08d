//! Lends the fields of `repr(packed)` structs, by copying them out and back.
#![allow(unsafe_code)]

use crate::describe::TypeMap;
use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::ops::{Deref, DerefMut};

/// An aligned copy of a value. With `WRITE`, it goes back when dropped, also in a panic.
#[derive(Debug)]
pub struct Lent<T, const WRITE: bool> {
    home: *mut T,
    /// `None` when the value is aligned where it is.
    copy: Option<ManuallyDrop<T>>,
}

/// Lends a value for reading.
///
/// # Safety
///
/// `home` must hold a valid `T` that stays borrowed while the result lives. If it is unaligned,
/// `T` must pass [`lendable`], so that nothing changes the copy behind a shared reference.
#[inline(always)]
pub unsafe fn read<T>(home: *const T) -> Lent<T, false> {
    // SAFETY: the caller's promise.
    unsafe { Lent::new(home.cast_mut()) }
}

/// Lends a value for writing.
///
/// # Safety
///
/// `home` must hold a valid `T` that nothing else uses until the result is dropped, as it must be.
#[inline(always)]
pub unsafe fn edit<T>(home: *mut T) -> Lent<T, true> {
    // SAFETY: the caller's promise.
    unsafe { Lent::new(home) }
}

impl<T, const WRITE: bool> Lent<T, WRITE> {
    #[inline(always)]
    unsafe fn new(home: *mut T) -> Self {
        // A small copy is a register move, cheaper than asking whether it is needed.
        let copies = (size_of::<T>() <= 16 && WRITE) || !home.is_aligned();
        // SAFETY: `home` holds a valid `T`, and the copy is never dropped.
        Self { home, copy: copies.then(|| ManuallyDrop::new(unsafe { home.read_unaligned() })) }
    }
}

impl<T, const WRITE: bool> Deref for Lent<T, WRITE> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: with no copy, `home` is aligned, valid and borrowed.
        self.copy.as_deref().unwrap_or_else(|| unsafe { &*self.home })
    }
}

impl<T> DerefMut for Lent<T, true> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: with no copy, `home` is aligned, valid and ours alone.
        self.copy.as_deref_mut().unwrap_or_else(|| unsafe { &mut *self.home })
    }
}

impl<T, const WRITE: bool> Drop for Lent<T, WRITE> {
    #[inline(always)]
    fn drop(&mut self) {
        if let (true, Some(copy)) = (WRITE, self.copy.take()) {
            // SAFETY: `home` is ours alone. Its old bits are the copy's ancestor, so not dropped.
            unsafe { self.home.write_unaligned(ManuallyDrop::into_inner(copy)) }
        }
    }
}

/// Checks that a bitwise copy of a type is as good as the original: it is `Copy`, or all of its
/// inline part is described and so holds no `UnsafeCell`.
pub const fn lendable(map: &'static TypeMap, is_copy: bool) -> &'static TypeMap {
    assert!(
        is_copy || !map.facts.opaque,
        "in a packed struct, a field that holds `skip` or `with` must be `Copy`"
    );
    map
}

/// `Probe::<T>::IS_COPY` finds the inherent constant when it applies, and else the trait's.
#[derive(Debug)]
pub struct Probe<T>(PhantomData<T>);

impl<T: Copy> Probe<T> {
    /// It is.
    pub const IS_COPY: bool = true;
}

/// The fallback of [`Probe`].
pub trait NotCopy {
    /// It is not.
    const IS_COPY: bool = false;
}

impl<T> NotCopy for Probe<T> {}
