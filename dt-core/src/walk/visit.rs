//! What a walk can meet, and so what a visitor must handle.
//!
//! A value's walk calls one method for each of its parts, in the order of the message. Every visitor meets fields, tags
//! and arrays. Only the visitors of an atom meet scalars, and only the others meet what is behind a pointer.
//! By default, a visitor stops at a part that it has no method for.

use super::changed;
use super::{
    Allowance, Arrival, Attributes, Context, Fidelity, Flat, FlatMut, LenValue, Listing, Refusal, Rule, Runs,
    Storage, Walk,
};
use crate::error::{Error, Result};
use alloc::string::String;
use alloc::vec::Vec;

/// Keeps visitors inside this crate: a walk follows raw pointers for whoever holds one.
pub trait Sealed {}

/// Shows that the visitor has stopped. It keeps the reason itself, so that this costs no register.
#[derive(Debug)]
pub struct Stopped(pub(crate) ());

/// The position after a part, unless the visitor stopped in it.
pub type Walked<At> = core::result::Result<At, Stopped>;

/// What a walk that overwrites is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    /// Taking bytes in order, so that all earlier fields have come.
    Arriving,
    /// On its way back to where it was [`Arriving`](Self::Arriving).
    Returning,
    /// Taking bytes in order, into a value that must keep its counts and tags.
    Overwriting,
    /// Giving the value the counts and tags of another, before any data.
    Shaping,
    /// Working on a value that has its counts and tags, in any order.
    Shaped,
}

/// No walk that agrees with its type map gets here.
#[cold]
pub(crate) fn never_met() -> ! {
    unreachable!("a walk disagrees with its type map")
}

/// What all visitors have.
pub trait Visitor: Sealed + Sized {
    /// Where it is in the message. That is passed along by value, so that it stays in registers.
    type At;

    /// Its limits, and why it has stopped.
    fn context(&mut self) -> &mut Context {
        never_met()
    }

    /// The offset in the message.
    fn position(&self, _at: &Self::At) -> u64 {
        0
    }

    /// Stops with an error about the `back` bytes before `at`.
    #[inline(always)]
    fn fail(&mut self, at: &Self::At, back: usize, error: Error) -> Stopped {
        let position = self.position(at).saturating_sub(back as u64);
        self.context().fail(position, error)
    }

    /// The same, if `outcome` is an error.
    #[inline(always)]
    fn check<R>(&mut self, at: &Self::At, back: usize, outcome: Result<R>) -> Walked<R> {
        match outcome {
            Ok(value) => Ok(value),
            Err(error) => Err(self.fail(at, back, error)),
        }
    }

    /// Part `index` of a struct or an enum, which is not an atom and which `walk` walks.
    #[inline(always)]
    fn part(
        &mut self,
        at: Self::At,
        index: u32,
        walk: impl FnOnce(&mut Self, Self::At) -> Walked<Self::At>,
    ) -> Walked<Self::At> {
        match walk(self, at) {
            Ok(rest) => Ok(rest),
            Err(_) => Err(self.context().unwind_field(index)),
        }
    }

    /// A [`part`](Self::part) whose lengths have calls, which may take any time. They are computed
    /// at most once, however many windows the part takes.
    #[inline]
    fn slow_part<const N: usize>(
        &mut self,
        at: Self::At,
        index: u32,
        lens: impl FnOnce() -> [LenValue; N],
        walk: impl FnOnce(&mut Self, Self::At, [LenValue; N]) -> Walked<Self::At>,
    ) -> Walked<Self::At> {
        self.part(at, index, |v, at| {
            let (at, lens) = v.slow_lens(at, lens);
            walk(v, at, lens).map_err(|_| v.context().unwind_lens(&lens))
        })
    }

    /// Those lengths, if the visitor looks at them.
    #[inline]
    fn slow_lens<const N: usize>(
        &mut self,
        at: Self::At,
        _lens: impl FnOnce() -> [LenValue; N],
    ) -> (Self::At, [LenValue; N]) {
        (at, [LenValue::UNUSED; N])
    }

    /// The next of some fixed-size parts that has to be walked, from `next` on, and its position. `ends` has the
    /// packed offset at which each ends.
    #[inline]
    fn next_part(&mut self, at: Self::At, next: usize, _ends: &[u64]) -> (Self::At, usize) {
        (at, next)
    }
}

/// Reads a value.
pub trait Visit: Visitor {
    /// Part `index` of a struct or an enum.
    fn field<T: Walk<F>, F: Attributes>(
        &mut self,
        at: Self::At,
        index: u32,
        value: &T,
        lens: F::Lens,
    ) -> Walked<Self::At>;

    /// Part 0, an atom that decides what follows: a discriminant, or an array's dimensions.
    #[inline(always)]
    fn tag<T: Walk>(&mut self, at: Self::At, tag: T) -> Walked<Self::At> {
        self.field(at, 0, &tag, ())
    }

    /// The tag of an enum that sends no field, so that it decides nothing.
    #[inline(always)]
    fn lone_tag<T: Walk>(&mut self, at: Self::At, tag: T) -> Walked<Self::At> {
        self.field(at, 0, &tag, ())
    }

    /// The elements of an array.
    #[inline(always)]
    fn array<T: Walk<F>, F: Attributes>(
        &mut self,
        at: Self::At,
        items: &[T],
        lens: F::Lens,
    ) -> Walked<Self::At> {
        self.sequence::<T, F>(at, items, Rule::ARRAY, lens)
    }

    /// A scalar, as its bytes in native order.
    fn scalar<const N: usize>(&mut self, _at: Self::At, _bytes: [u8; N]) -> Walked<Self::At> {
        Err(Stopped(()))
    }

    /// The elements of a sub-buffer.
    fn sequence<'a, T: Walk<F> + 'a, F: Attributes>(
        &mut self,
        _at: Self::At,
        _items: impl Runs<'a, T>,
        _rule: Rule,
        _lens: F::Lens,
    ) -> Walked<Self::At> {
        Err(Stopped(()))
    }

    /// The content of a `Box`.
    fn boxed<T: Walk<F>, F: Attributes>(
        &mut self,
        _at: Self::At,
        _value: &T,
        _lens: F::Lens,
    ) -> Walked<Self::At> {
        Err(Stopped(()))
    }

    /// A buffered value, as the `W` that `convert` gives.
    fn converted<W: Walk<F>, F: Attributes>(
        &mut self,
        _at: Self::At,
        _fidelity: Fidelity,
        _lens: F::Lens,
        _convert: impl Fn() -> Result<W>,
    ) -> Walked<Self::At> {
        Err(Stopped(()))
    }

    /// A buffered value, as a sub-buffer of its entries.
    fn collection<T: Walk<F>, F: Attributes, L: Listing<T, F>>(
        &mut self,
        _at: Self::At,
        _listing: L,
        _rule: Rule,
        _lens: F::Lens,
    ) -> Walked<Self::At> {
        Err(Stopped(()))
    }

    /// A view.
    fn flat(&mut self, _at: Self::At, _flat: &dyn Flat) -> Walked<Self::At> {
        Err(Stopped(()))
    }

    /// Hears how many elements the dimensions just walked multiply to.
    fn dimensions(&mut self, _count: usize) {}
}

/// Overwrites a value, which stays valid throughout.
pub trait VisitMut: Visitor {
    /// Whether nothing of an enum's old variant is needed, so that it need not be looked at.
    const REBUILDS: bool = false;

    /// What it is doing at this point.
    #[inline(always)]
    fn stance(&self) -> Stance {
        Stance::Shaped
    }

    /// Whether what is walked next is about to be overwritten from its start, and so is to be [renewed](Walk::renew).
    #[inline(always)]
    fn renews(&mut self) -> bool {
        self.stance() == Stance::Arriving
    }

    /// Whether to compute a `len` that may hand earlier fields to the user's `Deref`, `Index` or function.
    #[inline(always)]
    fn lets_len_run(&mut self) -> bool {
        true
    }

    /// Part `index` of a struct or an enum.
    fn field<T: Walk<F>, F: Attributes>(
        &mut self,
        at: Self::At,
        index: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Walked<Self::At>;

    /// Part 0. Gives the tag that the value must take, which may be its `current` one.
    #[inline(always)]
    fn tag<T: Walk + Copy + PartialEq>(
        &mut self,
        at: Self::At,
        current: impl FnOnce() -> T,
    ) -> Walked<(Self::At, T)> {
        self.lone_tag(at, current)
    }

    /// The tag of an enum that sends no field, so that it decides nothing.
    #[inline(always)]
    fn lone_tag<T: Walk + Copy + PartialEq>(
        &mut self,
        at: Self::At,
        current: impl FnOnce() -> T,
    ) -> Walked<(Self::At, T)> {
        let mut tag = if Self::REBUILDS { T::blank() } else { current() };
        Ok((self.field(at, 0, &mut tag, ())?, tag))
    }

    /// The elements of an array.
    #[inline(always)]
    fn array<T: Walk<F>, F: Attributes>(
        &mut self,
        at: Self::At,
        items: &mut [T],
        lens: F::Lens,
    ) -> Walked<Self::At> {
        self.sequence::<T, F>(at, items, Rule::ARRAY, lens)
    }

    /// A scalar, as its bytes in native order.
    fn scalar<const N: usize>(&mut self, _at: Self::At) -> Walked<(Self::At, [u8; N])> {
        Err(Stopped(()))
    }

    /// The elements of a sub-buffer.
    fn sequence<T: Walk<F>, F: Attributes>(
        &mut self,
        _at: Self::At,
        _items: &mut (impl Storage<T> + ?Sized),
        _rule: Rule,
        _lens: F::Lens,
    ) -> Walked<Self::At> {
        Err(Stopped(()))
    }

    /// Text.
    fn text(&mut self, _at: Self::At, _text: &mut String, _rule: Rule) -> Walked<Self::At> {
        Err(Stopped(()))
    }

    /// The content of a `Box`.
    fn boxed<T: Walk<F>, F: Attributes>(
        &mut self,
        _at: Self::At,
        _value: &mut T,
        _lens: F::Lens,
    ) -> Walked<Self::At> {
        Err(Stopped(()))
    }

    /// A buffered value. It arrives as a new `W`, which `accept` takes once it is whole.
    fn buffered<W: Walk<F>, F: Attributes>(
        &mut self,
        _at: Self::At,
        _arrival: Arrival,
        _lens: F::Lens,
        _accept: impl FnOnce(W, &mut dyn Allowance) -> Result<(), Refusal>,
    ) -> Walked<Self::At> {
        Err(Stopped(()))
    }

    /// A view.
    fn flat(&mut self, _at: Self::At, _flat: &mut dyn FlatMut) -> Walked<Self::At> {
        Err(Stopped(()))
    }

    /// Checks how many elements the dimensions just walked multiply to.
    fn dimensions(&mut self, at: Self::At, _count: usize) -> Walked<Self::At> {
        Ok(at)
    }

    /// Allocates `count` blank elements at once, under the limits.
    fn blanks<T: Walk>(&mut self, _at: &Self::At, _count: u64) -> Result<Vec<T>> {
        Err(changed())
    }

    /// Pays for `size` bytes that are about to be allocated.
    fn pay(&mut self, _size: usize) -> Result<()> {
        Ok(())
    }
}
