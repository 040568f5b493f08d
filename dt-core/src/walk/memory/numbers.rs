//! Copies between two messages that are nothing but equal numbers, with no window between them.
//!
//! Invariant: that of [`Numbers`].

use super::bulk;
use super::strided::StridedRun;
use crate::simd::{self, Gather, Paired, Places, Scatter};
use crate::type_map::{Kind, TypeMap};
use crate::walk::{Attributes, Walk};
use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};
use core::{ptr, slice};

/// A strided run at its origin, or at each of some offsets from there.
///
/// It lies on initialised numbers that are borrowed for `'a`. If `WRITES`, the borrow is exclusive, no two runs
/// overlap, and any bytes are valid.
#[derive(Debug)]
pub struct Numbers<'a, const WRITES: bool> {
    origin: *mut u8,
    strided: StridedRun,
    offsets: Option<&'a [i64]>,
    /// The struct whose fields name the numbers, if any does.
    named_by: Option<&'static TypeMap>,
    borrow: PhantomData<&'a ()>,
}

impl<'a, const WRITES: bool> Numbers<'a, WRITES> {
    /// # Safety
    ///
    /// The type's invariant must hold, and a strided run with `offsets` must be a run.
    #[inline(always)]
    pub(crate) unsafe fn new(origin: *mut u8, strided: StridedRun, offsets: Option<&'a [i64]>) -> Self {
        Self { origin, strided, offsets, named_by: None, borrow: PhantomData }
    }

    /// # Safety
    ///
    /// The items must be borrowed as the invariant says. A type with a strided run is dense, so they are then that one run.
    #[inline(always)]
    unsafe fn of<T: Walk>(items: *const [T]) -> Option<Self> {
        let strided =
            const { StridedRun::of_type(T::MAP) }?.repeated(items.len(), size_of::<T>() as isize)?;
        let named_by = const { naming_struct(T::MAP) };
        Some(Self { origin: items.cast_mut().cast(), strided, offsets: None, named_by, borrow: PhantomData })
    }

    #[inline(always)]
    fn size(&self) -> Option<usize> {
        self.strided.size.checked_mul(self.offsets.map_or(1, <[i64]>::len))
    }
}

/// # Safety
///
/// Each target must be `count` valid `T`s that nothing else borrows, and each source as many bytes.
#[inline(always)]
unsafe fn lend<T>(places: impl Places, count: usize, visit: &mut impl FnMut(&mut T, &[u8])) {
    places.each(
        #[inline(always)]
        |src: *const u8, dst: *mut u8| {
            assert!(dst.cast::<T>().is_aligned());
            // SAFETY: as the caller promises, and it is aligned.
            let (olds, news) = unsafe {
                (
                    slice::from_raw_parts_mut(dst.cast(), count),
                    slice::from_raw_parts(src, count * size_of::<T>()),
                )
            };
            olds.iter_mut().zip(news.chunks_exact(size_of::<T>())).for_each(|(old, new)| visit(old, new));
        },
    );
}

/// The outermost struct of a type that is nothing but numbers.
const fn naming_struct(map: &'static TypeMap) -> Option<&'static TypeMap> {
    match map.kind {
        Kind::Array { element, .. } => naming_struct(element),
        Kind::Struct(_) => Some(map),
        _ => None,
    }
}

impl<'a> Numbers<'a, false> {
    #[inline(always)]
    pub(crate) fn of_value<T: Walk>(value: &'a impl Deref<Target = T>) -> Option<Self> {
        // SAFETY: `deref` lends it for `'a`.
        unsafe { Self::of(ptr::slice_from_raw_parts::<T>(&**value, 1)) }
    }

    #[inline(always)]
    pub(crate) fn of_items<T: Walk>(items: &'a impl Deref<Target = [T]>) -> Option<Self> {
        // SAFETY: `deref` lends them for `'a`.
        unsafe { Self::of(&**items) }
    }
}

impl<'a> Numbers<'a, true> {
    #[inline(always)]
    pub(crate) fn of_value_mut<T: Walk>(value: &'a mut impl DerefMut<Target = T>) -> Option<Self> {
        // SAFETY: it is ours alone for `'a`.
        unsafe { Self::of(ptr::slice_from_raw_parts_mut::<T>(&mut **value, 1)) }
    }

    #[inline(always)]
    pub(crate) fn of_items_mut<T: Walk>(items: &'a mut impl DerefMut<Target = [T]>) -> Option<Self> {
        // SAFETY: they are ours alone for `'a`.
        unsafe { Self::of(&raw mut **items) }
    }

    /// Whether a `T` is nothing but such numbers, aligned as they are, and each run has the size of whole `T`s.
    #[inline(always)]
    pub(crate) fn are<T: Walk>(&self) -> bool {
        let StridedRun { scalar, run, .. } = self.strided;
        const { StridedRun::of_type(T::MAP) }.is_some_and(|element| element.scalar == scalar)
            && align_of::<T>() <= scalar.width()
            && run.is_multiple_of(size_of::<T>())
    }

    /// Gives `visit` each element with as many of `bytes`, and tells whether it could: the numbers must
    /// [be](Self::are) `T`s, and `bytes` have the size of all.
    #[inline(always)]
    pub(crate) fn each_element<T: Walk>(self, bytes: &[u8], mut visit: impl FnMut(&mut T, &[u8])) -> bool {
        if !self.are::<T>() || self.size() != Some(bytes.len()) {
            return false;
        }
        let ours = &self.strided;
        let (src, dst, run) = (bytes.as_ptr(), self.origin, ours.run);
        let count = run / size_of::<T>();
        // SAFETY: each run is `count` elements' worth of numbers that are ours alone, and any such numbers are `T`s, since
        // a type with a strided run has nothing else. The places give each run as many of `bytes`.
        unsafe {
            // A constant count spares a loop around each lone element.
            match (self.offsets, count) {
                (Some(offsets), 1) => lend(Scatter(Gather { src, dst, offsets, step: run }), 1, &mut visit),
                (Some(offsets), _) => {
                    lend(Scatter(Gather { src, dst, offsets, step: run }), count, &mut visit)
                }
                (None, 1) => lend(&ours.packed().onto(ours, src, dst), 1, &mut visit),
                (None, _) => lend(&ours.packed().onto(ours, src, dst), count, &mut visit),
            }
        }
        true
    }

    /// Tells whether it could: the two must have the same numbers, in runs that pair up.
    #[inline(always)]
    pub(crate) fn copy_from(self, from: Numbers<'_, false>) -> bool {
        if from.strided.scalar != self.strided.scalar || from.size().is_none() || from.size() != self.size() {
            return false;
        }
        // Two different structs may have other names for the same numbers.
        if self
            .named_by
            .zip(from.named_by)
            .is_some_and(|(ours, theirs)| !ptr::eq(ours, theirs) && ours.id() != theirs.id())
        {
            return false;
        }
        let src = from.origin.cast_const();
        let dst = self.origin;
        let theirs = &from.strided;
        let ours = &self.strided;
        // SAFETY: both sides have the same size. In each arm they have the same runs, or one is a single run, which
        // is cut as the other is. They do not overlap, since our borrow is exclusive.
        unsafe {
            match (from.offsets, self.offsets) {
                (None, None) if theirs.is_run() && ours.is_run() => simd::reverse(src, dst, ours.run, 1),
                (None, None) if theirs.matches(ours) => {
                    simd::lattice(&theirs.onto(ours, src, dst), ours.run, 1)
                }
                (None, None) if theirs.is_run() => {
                    simd::lattice(&ours.packed().onto(ours, src, dst), ours.run, 1)
                }
                (None, None) if ours.is_run() => {
                    simd::lattice(&theirs.onto(&theirs.packed(), src, dst), theirs.run, 1)
                }
                (Some(offsets), None) if ours.is_run() => {
                    simd::blocks(Gather { src, dst, offsets, step: theirs.run }, theirs.run, 1)
                }
                (None, Some(offsets)) if theirs.is_run() => {
                    simd::blocks(Scatter(Gather { src, dst, offsets, step: ours.run }), ours.run, 1)
                }
                (Some(from), Some(to)) if theirs.run == ours.run => {
                    simd::blocks(Paired { src: (src, from), dst: (dst, to) }, ours.run, 1)
                }
                _ => return false,
            }
        }
        true
    }
}

/// The memory of dense elements, which are all that a message has besides their count.
#[derive(Debug)]
pub struct List<'a> {
    element: &'static TypeMap,
    bytes: &'a [u8],
}

impl<'a> List<'a> {
    #[inline(always)]
    pub(crate) fn of<T: Walk<F>, F: Attributes>(items: &'a [T]) -> Option<Self> {
        // SAFETY: a dense type is nothing but initialised bytes.
        let bytes = || unsafe { slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) };
        const { T::MAP.facts.dense && size_of::<T>() > 0 }.then(|| Self { element: T::MAP, bytes: bytes() })
    }

    #[inline(always)]
    pub(crate) fn of_value(value: &'a impl Deref<Target: Walk + Sized>) -> Option<Self> {
        Walk::as_list(&**value)
    }

    /// Replaces the elements of a `Vec` that has the room, and tells whether it could.
    #[inline(always)]
    pub(crate) fn copy_to<T: Walk<F>, F: Attributes>(self, vec: &mut Vec<T>) -> bool {
        let count = self.bytes.len() / size_of::<T>().max(1);
        let fits = const { T::MAP.facts.dense && size_of::<T>() > 0 }
            && self.element.id() == T::MAP.id()
            && count <= vec.capacity();
        if fits {
            vec.clear();
            let _ = bulk::append::<T, F, false>(vec, count, self.bytes);
        }
        fits
    }
}
