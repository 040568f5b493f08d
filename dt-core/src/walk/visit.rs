//! What a walk can meet, and so what a visitor must handle.

use super::form::Form;
use super::length::Length;
use super::traits::Walk;
use crate::error::{Error, Result, error};
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem::MaybeUninit;
use core::ops::Range;

/// Keeps visitors inside this crate: a walk follows raw pointers for whoever holds one.
pub trait Sealed {}

/// The same as a type, for a trait whose errors must name only the trait itself.
#[derive(Debug)]
pub struct Seal;

/// Where the number of elements comes from.
#[derive(Clone, Copy, Debug)]
pub enum Count {
    /// The type: an array.
    Inline,
    /// A `u64` in front of the elements.
    OnWire,
    /// A `len` expression.
    Given(Length),
}

/// What a sequence's length must satisfy.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub(crate) count: Count,
    pub(crate) max: u64,
    /// What holds the elements, for messages.
    pub(crate) holder: &'static str,
}

impl Rule {
    #[inline(always)]
    pub(crate) const fn new(count: Count, holder: &'static str) -> Self {
        Self { count, max: u64::MAX, holder }
    }

    /// The rule of elements that are sent with no count because both sides know it.
    #[inline(always)]
    pub(crate) fn exact(len: usize) -> Self {
        Self::new(Count::Given(Length::new(|| Ok(len as i64))), "slice")
    }

    /// A copy for a slow path to borrow, which lets the fast path keep the original in registers.
    #[inline(always)]
    pub(crate) fn copied(&self) -> Self {
        *self
    }

    /// The size of the count on the wire.
    #[inline(always)]
    pub(crate) fn head(&self) -> u64 {
        if matches!(self.count, Count::OnWire) { 8 } else { 0 }
    }

    /// Whether [`check`](Self::check) passes.
    #[inline(always)]
    pub(crate) fn admits(&self, len: u64) -> bool {
        len <= self.max && !matches!(self.count, Count::Given(given) if given.get() != Some(len))
    }

    /// Checks a buffer that holds `len` elements.
    pub(crate) fn check(&self, len: u64) -> Result<()> {
        if let Count::Given(given) = self.count {
            self.check_equal(given.checked()?, len)?;
        }
        self.check_max(len)
    }

    #[inline]
    pub(crate) fn check_equal(&self, count: u64, len: u64) -> Result<()> {
        let source = if matches!(self.count, Count::Given(_)) { "len" } else { "the count" };
        if count != len {
            return Err(error!(Length, "{source} is {count} but the {} holds {len}", self.holder));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn check_max(&self, count: u64) -> Result<()> {
        if count > self.max {
            return Err(error!(Limit, "{count} elements are more than the field's max_len of {}", self.max));
        }
        Ok(())
    }
}

/// Fixed-size data that is addressed by packed offset, as a view is.
///
/// The ranges given to `encode` and `decode` start and end between leaves.
pub trait Flat {
    /// The packed size.
    fn size(&self) -> u64;
    /// The packed range of the leaf that holds `offset`.
    fn leaf_at(&self, offset: u64) -> Range<u64>;
    /// Fills all of `out`. An error's offset counts from `offset`.
    fn encode(&self, offset: u64, out: &mut [MaybeUninit<u8>], swap: bool) -> Result<()>;
}

/// [`Flat`] data that can be written.
pub trait FlatMut: Flat {
    /// Whether any of it goes through a proxy.
    fn is_proxied(&self) -> bool;
    /// Takes all of `bytes`. An error's offset counts from `offset`.
    fn decode(&mut self, offset: u64, bytes: &[u8], swap: bool) -> Result<()>;
}

/// What all visitors have.
pub trait Visitor: Sealed + Sized {
    /// The position. It is passed along by value, so that it stays in registers.
    type At;

    /// Part `index` of a struct or an enum, which is not an atom and which `walk` walks.
    #[inline(always)]
    fn part(
        &mut self,
        at: Self::At,
        _index: u32,
        walk: impl FnOnce(&mut Self, Self::At) -> Option<Self::At>,
    ) -> Option<Self::At> {
        walk(self, at)
    }

    /// A [`part`](Self::part) whose lengths have calls, which may take any time. They are computed
    /// at most once, however many windows the part takes, and only for a visitor that looks at them.
    #[inline(always)]
    fn slow_part<const N: usize>(
        &mut self,
        at: Self::At,
        index: u32,
        _lens: impl FnOnce() -> [Length; N],
        walk: impl FnOnce(&mut Self, Self::At, [Length; N]) -> Option<Self::At>,
    ) -> Option<Self::At> {
        self.part(at, index, |v, at| walk(v, at, [Length::UNUSED; N]))
    }

    /// Stops with an error about the `back` bytes before `at`.
    fn fail<R>(&mut self, at: Self::At, back: usize, error: Error) -> Option<R>;
}

/// Reads a value.
///
/// Scalars only occur inside atoms, and pointers only outside, so no visitor meets everything.
pub trait Visit: Visitor {
    /// A scalar, as its bytes in native order.
    fn scalar<const N: usize>(&mut self, _: Self::At, _: [u8; N]) -> Option<Self::At> {
        unreachable!("a scalar outside an atom")
    }

    /// Part `index` of a struct or an enum.
    fn field<T: Walk<F>, F: Form>(
        &mut self,
        at: Self::At,
        index: u32,
        value: &T,
        lens: F::Lens,
    ) -> Option<Self::At>;

    /// Part 0, an atom that decides what follows: a discriminant, or an array's dimensions.
    #[inline(always)]
    fn tag<T: Walk>(&mut self, at: Self::At, tag: T) -> Option<Self::At> {
        self.field(at, 0, &tag, ())
    }

    /// The tag of an enum that sends no field, so that it decides nothing.
    #[inline(always)]
    fn lone_tag<T: Walk>(&mut self, at: Self::At, tag: T) -> Option<Self::At> {
        self.field(at, 0, &tag, ())
    }

    /// The elements of an array or a sub-buffer.
    fn slice<T: Walk<F>, F: Form>(
        &mut self,
        at: Self::At,
        items: &[T],
        rule: Rule,
        lens: F::Lens,
    ) -> Option<Self::At>;

    /// The content of a `Box`.
    fn boxed<T: Walk<F>, F: Form>(&mut self, _: Self::At, _: &T, _: F::Lens) -> Option<Self::At> {
        unreachable!("a Box inside an atom")
    }

    /// A view.
    fn flat(&mut self, _: Self::At, _: &dyn Flat) -> Option<Self::At> {
        unreachable!("a view inside an atom")
    }
}

/// Overwrites a value, which stays valid throughout.
pub trait VisitMut: Visitor {
    /// Whether nothing of an enum's old variant is needed, so that it need not be looked at.
    const REBUILDS: bool = false;

    /// A scalar, as its bytes in native order.
    fn scalar<const N: usize>(&mut self, _: Self::At) -> Option<(Self::At, [u8; N])> {
        unreachable!("a scalar outside an atom")
    }

    /// Part `index` of a struct or an enum.
    fn field<T: Walk<F>, F: Form>(
        &mut self,
        at: Self::At,
        index: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Option<Self::At>;

    /// Part 0. Gives the tag that the value must take, which may be its `current` one.
    fn tag<T: Walk + Copy + PartialEq>(
        &mut self,
        at: Self::At,
        current: impl FnOnce() -> T,
    ) -> Option<(Self::At, T)>;

    /// The tag of an enum that sends no field, so that it decides nothing.
    #[inline(always)]
    fn lone_tag<T: Walk + Copy + PartialEq>(
        &mut self,
        at: Self::At,
        current: impl FnOnce() -> T,
    ) -> Option<(Self::At, T)> {
        self.tag(at, current)
    }

    /// Elements whose number cannot change.
    fn slice<T: Walk<F>, F: Form>(
        &mut self,
        at: Self::At,
        items: &mut [T],
        rule: Rule,
        lens: F::Lens,
    ) -> Option<Self::At>;

    /// Elements whose number can.
    fn vec<T: Walk<F>, F: Form>(
        &mut self,
        _: Self::At,
        _: &mut Vec<T>,
        _: Rule,
        _: F::Lens,
    ) -> Option<Self::At> {
        unreachable!("a Vec inside an atom")
    }

    /// The same, with no spare capacity.
    fn boxed_slice<T: Walk<F>, F: Form>(
        &mut self,
        _: Self::At,
        _: &mut Box<[T]>,
        _: Rule,
        _: F::Lens,
    ) -> Option<Self::At> {
        unreachable!("a Box inside an atom")
    }

    /// Text.
    fn string(&mut self, _: Self::At, _: &mut String, _: Rule) -> Option<Self::At> {
        unreachable!("a String inside an atom")
    }

    /// The content of a `Box`.
    fn boxed<T: Walk<F>, F: Form>(&mut self, _: Self::At, _: &mut T, _: F::Lens) -> Option<Self::At> {
        unreachable!("a Box inside an atom")
    }

    /// A view.
    fn flat(&mut self, _: Self::At, _: &mut dyn FlatMut) -> Option<Self::At> {
        unreachable!("a view inside an atom")
    }

    /// Allocates `count` blank elements at once, under the limits.
    fn blanks<T: Walk>(&mut self, _: &Self::At, _: u64) -> Result<Vec<T>> {
        unreachable!("an allocation inside an atom")
    }

    /// The offset at which the part that comes next, or is being resumed, began.
    fn mark(&self, _: &Self::At) -> u64 {
        0
    }

    /// Replaces the outcome of field `index`, which began at `mark`, with an error.
    fn refuse(&mut self, _index: u32, _mark: u64, _: Error) {
        unreachable!("only unpacking changes a field that gives a length")
    }
}
