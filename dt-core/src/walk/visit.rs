//! What a walk can meet, and so what a visitor must handle.
//!
//! Every visitor meets fields, tags and arrays. Scalars occur only inside atoms, and pointers only
//! outside. So a visitor has [`Leaves`] or [`Structure`], and [`Never`] for the other.

use super::form::Form;
use super::rule::Rule;
use super::stage::{Allowance, Arrival, Cost, Listing, Refusal};
use super::storage::{Flat, FlatMut, Runs, Storage};
use super::traits::Walk;
use crate::config::Encoding;
use crate::depth::Depth;
use crate::error::{Error, Result};
use crate::memory::ledger::Heap;
use crate::number::length::Length;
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
    /// Giving the value the counts and tags of another, before any data.
    Shaping,
    /// Working on a value that has its counts and tags, in any order.
    Shaped,
    /// Going through such a value once all of it has come, to unpack its staged parts.
    Settling,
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
        walk: impl FnOnce(&mut Self, Self::At) -> Walked<Self::At>,
    ) -> Walked<Self::At> {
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
        walk: impl FnOnce(&mut Self, Self::At, [Length; N]) -> Walked<Self::At>,
    ) -> Walked<Self::At> {
        self.part(at, index, |v, at| walk(v, at, [Length::UNUSED; N]))
    }

    /// The next of some fixed-size parts that has to be walked, from `next` on, and its position. `ends` has the
    /// packed offset at which each ends.
    #[inline(always)]
    fn next_part(&mut self, at: Self::At, next: usize, _ends: &[u64]) -> (Self::At, usize) {
        (at, next)
    }

    /// Stops with an error about the `back` bytes before `at`.
    fn fail(&mut self, at: Self::At, back: usize, error: Error) -> Stopped;
}

/// Reads a value.
pub trait Visit: Visitor {
    /// What takes its scalars.
    type Leaves: Leaves<Self::At>;
    /// What takes all that is behind a pointer.
    type Structure: Structure<Self::At>;

    /// Inside an atom.
    fn leaves(&mut self) -> &mut Self::Leaves;

    /// Outside one.
    fn structure(&mut self) -> &mut Self::Structure;

    /// Part `index` of a struct or an enum.
    fn field<T: Walk<F>, F: Form>(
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
    fn array<T: Walk<F>, F: Form>(&mut self, at: Self::At, items: &[T], lens: F::Lens) -> Walked<Self::At>;
}

/// Overwrites a value, which stays valid throughout.
pub trait VisitMut: Visitor {
    /// What gives its scalars.
    type Leaves: LeavesMut<Self::At>;
    /// What fills all that is behind a pointer.
    type Structure: StructureMut<Self::At>;

    /// Whether nothing of an enum's old variant is needed, so that it need not be looked at.
    const REBUILDS: bool = false;

    /// Inside an atom.
    fn leaves(&mut self) -> &mut Self::Leaves;

    /// Outside one.
    fn structure(&mut self) -> &mut Self::Structure;

    /// Part `index` of a struct or an enum.
    fn field<T: Walk<F>, F: Form>(
        &mut self,
        at: Self::At,
        index: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Walked<Self::At>;

    /// Whether what is walked next is about to be overwritten from its start, and so is to be [renewed](Walk::renew).
    #[inline(always)]
    fn renews(&mut self) -> bool {
        false
    }

    /// Whether to compute a `len` that may hand earlier fields to the user's `Deref`, `Index` or function.
    #[inline(always)]
    fn lets_len_run(&mut self) -> bool {
        true
    }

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
    fn array<T: Walk<F>, F: Form>(
        &mut self,
        at: Self::At,
        items: &mut [T],
        lens: F::Lens,
    ) -> Walked<Self::At>;
}

/// Takes the scalars of an atom.
pub trait Leaves<At> {
    /// A scalar, as its bytes in native order.
    fn scalar<const N: usize>(&mut self, at: At, bytes: [u8; N]) -> Walked<At>;
}

/// Gives the scalars of an atom.
pub trait LeavesMut<At> {
    /// A scalar, as its bytes in native order.
    fn scalar<const N: usize>(&mut self, at: At) -> Walked<(At, [u8; N])>;
}

/// Declares a trait of the visitors that walk outside atoms, which [`Never`] then has too.
macro_rules! structure {
    ($(#[$doc:meta])* trait $name:ident {$(
        $(#[$method_doc:meta])*
        fn $method:ident[$($generics:tt)*]($($argument:ident: $type:ty),*) -> $output:ty;
    )*}) => {
        $(#[$doc])*
        pub trait $name<At> {$(
            $(#[$method_doc])*
            fn $method<$($generics)*>(&mut self, $($argument: $type),*) -> $output;
        )*}

        impl<At> $name<At> for Never {$(
            fn $method<$($generics)*>(&mut self, $(_: $type),*) -> $output {
                match *self {}
            }
        )*}
    };
}

structure! {
    /// Reads what is behind a pointer.
    trait Structure {
        /// The elements of a sub-buffer.
        fn sequence['a, T: Walk<F> + 'a, F: Form](at: At, items: impl Runs<'a, T>, rule: Rule, lens: F::Lens) -> Walked<At>;
        /// The content of a `Box`.
        fn boxed[T: Walk<F>, F: Form](at: At, value: &T, lens: F::Lens) -> Walked<At>;
        /// A staged value, as the `W` that `convert` gives.
        fn converted[W: Walk<F>, F: Form](at: At, cost: Cost, lens: F::Lens, convert: impl FnOnce() -> Result<W>) -> Walked<At>;
        /// A staged value, as a sub-buffer of its entries.
        fn collection[T: Walk<F>, F: Form, L: Listing<T, F>](at: At, listing: L, rule: Rule, lens: F::Lens) -> Walked<At>;
        /// A view.
        fn flat[](at: At, flat: &dyn Flat) -> Walked<At>;
        /// Hears how many elements the dimensions just walked multiply to.
        fn dimensions[](at: &At, count: usize) -> ();
        /// How much deeper a value may nest, and the encoding to write.
        fn settings[]() -> (Depth, Encoding);
        /// What owns the memory behind raw pointers, if dt does.
        fn heap[]() -> &mut Option<Heap>;
    }
}

structure! {
    /// Overwrites what is behind a pointer.
    trait StructureMut {
        /// The elements of a sub-buffer.
        fn sequence[T: Walk<F>, F: Form](at: At, items: &mut (impl Storage<T> + ?Sized), rule: Rule, lens: F::Lens) -> Walked<At>;
        /// Text.
        fn text[](at: At, text: &mut String, rule: Rule) -> Walked<At>;
        /// The content of a `Box`.
        fn boxed[T: Walk<F>, F: Form](at: At, value: &mut T, lens: F::Lens) -> Walked<At>;
        /// A staged value. It arrives as a new `W`, which `accept` takes once it is whole.
        fn staged[W: Walk<F>, F: Form](
            at: At,
            arrival: Arrival,
            lens: F::Lens,
            accept: impl FnOnce(W, &mut dyn Allowance) -> Result<(), Refusal>
        ) -> Walked<At>;
        /// A view.
        fn flat[](at: At, flat: &mut dyn FlatMut) -> Walked<At>;
        /// Checks how many elements the dimensions just walked multiply to.
        fn dimensions[](at: At, count: usize) -> Walked<At>;
        /// Allocates `count` blank elements at once, under the limits.
        fn blanks[T: Walk](at: &At, count: u64) -> Result<Vec<T>>;
        /// The offset at which the part that comes next, or is being resumed, began.
        fn start_of_part[](at: &At) -> u64;
        /// Replaces the outcome of field `index`, which began at `start`, with an error.
        fn refuse[](index: u32, start: u64, error: Error) -> Stopped;
        /// Pays for `size` bytes that are about to be allocated.
        fn pay[](size: usize) -> Result<()>;
        /// What owns the memory behind raw pointers, if dt does.
        fn heap[]() -> &mut Option<Heap>;
        /// Says whether what is walked next may hold a length that is kept, and tells whether it might before.
        fn guard[](is_guarded: bool) -> bool;
        /// What the walk is doing at this point.
        fn stance[]() -> Stance;
    }
}

/// The half that a visitor does not have.
#[derive(Debug)]
pub enum Never {}

impl Never {
    /// No walk that agrees with its type map asks for this.
    #[cold]
    pub(crate) fn reached() -> ! {
        unreachable!("a walk disagrees with its type map")
    }
}

impl<At> Leaves<At> for Never {
    fn scalar<const N: usize>(&mut self, _: At, _: [u8; N]) -> Walked<At> {
        match *self {}
    }
}

impl<At> LeavesMut<At> for Never {
    fn scalar<const N: usize>(&mut self, _: At) -> Walked<(At, [u8; N])> {
        match *self {}
    }
}

/// Fills in which half a visitor has: `leaves`, `structure`, or neither.
macro_rules! halves {
    (leaves) => {
        $crate::walk::visit::halves!(has Leaves leaves);
        $crate::walk::visit::halves!(lacks Structure structure);
    };
    (structure) => {
        $crate::walk::visit::halves!(lacks Leaves leaves);
        $crate::walk::visit::halves!(has Structure structure);
    };
    (neither) => {
        $crate::walk::visit::halves!(lacks Leaves leaves);
        $crate::walk::visit::halves!(lacks Structure structure);
    };
    (has $half:ident $get:ident) => {
        type $half = Self;

        #[inline(always)]
        fn $get(&mut self) -> &mut Self {
            self
        }
    };
    (lacks $half:ident $get:ident) => {
        type $half = $crate::walk::visit::Never;

        fn $get(&mut self) -> &mut Self::$half {
            $crate::walk::visit::Never::reached()
        }
    };
}
pub(crate) use halves;
