//! The visitor that gives a value the counts and tags of a survey, before any of its data arrives.
//!
//! Invariant, which `transport` relies on: once a sub-buffer is in `direct`, none of the user's code is given
//! what holds it. Even a shared borrow would let that code free it, or share it with another thread.

use super::budget::Account;
use super::entries::{ShapeEntries, damaged};
use super::message::MessageMut;
use super::pack::survey::{Direct, TAG_SWAP, Wanted};
use super::resume::{Failure, Progress, changed};
use super::stash::Stash;
use crate::config::Config;
use crate::depth::Depth;
use crate::describe::{Dialect, Step, Upkeep};
use crate::error::{Error, Result};
use crate::memory::ledger::Heap;
use crate::walk::atom;
use crate::walk::form::{Form, Plain};
use crate::walk::rule::Rule;
use crate::walk::stage::{Allowance, Arrival, Refusal};
use crate::walk::storage::{FlatMut, Growth, Storage};
use crate::walk::traits::{Walk, reuse};
use crate::walk::visit::{Sealed, Stance, Stopped, StructureMut, VisitMut, Visitor, Walked, halves};
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem::take;

/// What a target with a new shape needs besides its fragments.
#[derive(Debug, Default)]
pub(crate) struct Reshaped {
    /// The sub-buffers that were asked for.
    pub(crate) direct: Vec<Direct>,
    /// Room for the bytes of its staged values.
    pub(crate) stash: Stash,
}

/// The position is the offset in the packed message that the entries describe.
pub(crate) struct Reshape<'a> {
    entries: ShapeEntries<'a>,
    account: Account<'a>,
    depth: Depth,
    /// The sub-buffers that are collected in `direct`.
    wanted: Wanted,
    /// Whether the walk is in a field that gives a length, which nothing but a walk may write.
    is_guarded: bool,
    /// Whether the target has a partly filled array, which only its `len` can tell the extent of.
    has_filled: bool,
    stance: Stance,
    heap: Option<Heap>,
    found: Reshaped,
    /// How many staged values it has passed.
    stages: u64,
    failure: Option<Box<Failure>>,
}

impl<'a> Reshape<'a> {
    pub(crate) fn new(entries: ShapeEntries<'a>, config: &Config, account: Account<'a>) -> Self {
        Self {
            entries,
            account,
            depth: Depth::new(config.max_depth),
            wanted: Wanted::Dense(usize::MAX),
            is_guarded: false,
            has_filled: false,
            stance: Stance::Shaping,
            heap: None,
            found: Reshaped::default(),
            stages: 0,
            failure: None,
        }
    }

    pub(crate) fn collecting(self, wanted: Wanted) -> Self {
        Self { wanted, ..self }
    }

    /// For entries that are the target's own, so that it keeps its content. Any others are an error.
    pub(crate) fn unchanged(self) -> Self {
        Self { stance: Stance::Shaped, ..self }
    }

    pub(crate) fn run(mut self, message: &mut impl MessageMut) -> Result<Reshaped> {
        // Such a target refuses every shape but its own.
        self.has_filled = self.stance == Stance::Shaped && message.outline().has(&[Upkeep::Filled]);
        let end = message.walk_mut(&mut self, 0);
        if let Some(failure) = self.failure {
            return Err(message.outline().explain(*failure));
        }
        if end.ok() != Some(self.entries.size) || !self.entries.bytes.is_empty() {
            return Err(damaged());
        }
        Ok(self.found)
    }

    fn check<R>(&mut self, at: u64, outcome: Result<R>) -> Walked<R> {
        outcome.map_err(|error| self.fail(at, 0, error))
    }

    fn unwind(&mut self, step: Step) -> Stopped {
        self.failure.iter_mut().for_each(|failure| failure.trail.push(step));
        Stopped(())
    }

    fn advance(&mut self, at: u64, count: u64, size: u64) -> Walked<u64> {
        self.check(at, self.entries.advance(at, count, size))
    }

    /// Runs `walk` one level deeper.
    fn nested(&mut self, at: u64, mut walk: impl FnMut(&mut Self) -> Walked<u64>) -> Walked<u64> {
        let outer = self.depth;
        let walked = outer.deeper(|depth| {
            self.depth = depth;
            walk(self)
        });
        self.depth = outer;
        self.check(at, walked)?
    }

    /// Reads a count, and gives it with the position of the first element.
    fn count(&mut self, at: u64, rule: &Rule, least: u64) -> Walked<(u64, u64)> {
        let count = self.entries.count();
        let count = self.check(at, count)?;
        self.check(at, rule.check_max(count))?;
        let first = self.advance(at, 1, rule.head())?;
        self.advance(first, count, least)?;
        Ok((first, count))
    }

    fn value<T: Walk<F>, F: Form>(&mut self, at: u64, value: &mut T, lens: F::Lens) -> Walked<u64> {
        if const { T::MAP.is_hollow() } {
            // No fragment need ever pass a value with no bytes, so its proxies are called now.
            self.check(at, atom::decode::<T, F, false>(value, &[])).map(|()| at)
        } else if const { T::MAP.facts.fixed } {
            self.advance(at, 1, T::MAP.facts.least)
        } else {
            value.walk_mut(self, at, lens)
        }
    }
}

impl Sealed for Reshape<'_> {}

impl Visitor for Reshape<'_> {
    type At = u64;

    fn part(&mut self, at: u64, index: u32, walk: impl FnOnce(&mut Self, u64) -> Walked<u64>) -> Walked<u64> {
        walk(self, at).map_err(|_| self.unwind(Step::Field(index)))
    }

    fn fail(&mut self, at: u64, back: usize, error: Error) -> Stopped {
        self.failure = Some(Failure::new(error.after(at - back as u64)));
        Stopped(())
    }
}

impl VisitMut for Reshape<'_> {
    halves!(structure);

    fn field<T: Walk<F>, F: Form>(
        &mut self,
        at: u64,
        index: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Walked<u64> {
        self.value::<T, F>(at, value, lens).map_err(|_| self.unwind(Step::Field(index)))
    }

    /// A partly filled array that keeps its shape must keep its elements.
    fn renews(&mut self) -> bool {
        !self.has_filled
    }

    fn lets_len_run(&mut self) -> bool {
        if self.has_filled {
            self.found.direct.clear();
        }
        self.has_filled
    }

    fn tag<T: Walk + Copy + PartialEq>(&mut self, at: u64, current: impl FnOnce() -> T) -> Walked<(u64, T)> {
        let mut tag = T::blank();
        let bytes = self.entries.tag(T::MAP.facts.least as usize);
        self.check(at, bytes.and_then(|bytes| atom::decode::<T, Plain, TAG_SWAP>(&mut tag, bytes)))?;
        if self.stance == Stance::Shaped && tag != current() {
            return Err(self.fail(at, 0, changed()));
        }
        Ok((self.advance(at, 1, T::MAP.facts.least)?, tag))
    }

    fn lone_tag<T: Walk + Copy + PartialEq>(
        &mut self,
        at: u64,
        current: impl FnOnce() -> T,
    ) -> Walked<(u64, T)> {
        match self.entries.dialect {
            Dialect::Exact => Ok((self.advance(at, 1, T::MAP.facts.least)?, current())),
            Dialect::Loose => self.tag(at, current),
        }
    }

    fn array<T: Walk<F>, F: Form>(&mut self, mut at: u64, items: &mut [T], lens: F::Lens) -> Walked<u64> {
        if const { T::MAP.facts.fixed && !T::MAP.is_hollow() } {
            return self.advance(at, items.len() as u64, T::MAP.facts.least);
        }
        let progress = Progress::new(items.len() as u64);
        for (index, item) in items.iter_mut().enumerate() {
            at = self.value::<T, F>(at, item, lens).map_err(|_| self.unwind(progress.at(index).step()))?;
        }
        Ok(at)
    }
}

impl StructureMut<u64> for Reshape<'_> {
    fn sequence<T: Walk<F>, F: Form>(
        &mut self,
        at: u64,
        storage: &mut (impl Storage<T> + ?Sized),
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<u64> {
        let home = storage.home();
        let (first, count) = if rule.has_entry() {
            self.count(at, &rule, T::MAP.facts.least)?
        } else {
            (at, storage.items().len() as u64)
        };
        if const { T::MAP.facts.lingers } && !matches!(storage.growth(), Growth::Never) {
            reuse::<T, F>(self, storage.items());
        }
        let resized = match storage.growth() {
            _ if self.stance == Stance::Shaped => Ok(()),
            Growth::Never => Ok(()),
            Growth::Vec(vec) => self.account.resize::<T, F>(vec, count),
            Growth::Blanks => self
                .account
                .charge_empty::<T, F>(count)
                .and_then(|()| self.account.resize_storage::<T, F>(storage, count)),
        };
        self.check(at, resized)?;
        // The storage is not touched after this, so no code of its own can move the elements.
        let items = storage.settled();
        self.check(at, rule.check_equal(count, items.len() as u64))?;
        if const { !T::MAP.facts.fixed } {
            return self.nested(first, |v| v.array::<T, F>(first, items, lens));
        }
        let end = self.array::<T, F>(first, items, lens)?;
        if rule.stays && !self.is_guarded && !home.contains(&items.as_ptr().addr()) {
            self.found.direct.extend(Direct::new(
                T::MAP,
                items.as_mut_ptr().cast(),
                items.len(),
                first,
                self.wanted,
            ));
        }
        Ok(end)
    }

    fn staged<W: Walk<F>, F: Form>(
        &mut self,
        at: u64,
        _: Arrival,
        _: F::Lens,
        _: impl FnOnce(W, &mut dyn Allowance) -> Result<(), Refusal>,
    ) -> Walked<u64> {
        let stage = self.entries.skip(at, W::MAP, self.depth).and_then(|end| {
            self.account.charge_visits(1, (end - at).saturating_add(Stash::OVERHEAD))?;
            self.found.stash.make_room(at, end - at)
        });
        let stage = self.check(at, stage)?;
        self.found.stash.add(self.stages, stage);
        self.stages += 1;
        Ok(stage.range().end)
    }

    fn text(&mut self, at: u64, text: &mut String, rule: Rule) -> Walked<u64> {
        let (first, count) = self.count(at, &rule, 1)?;
        if text.len() as u64 == count {
            return Ok(first + count);
        }
        let mut bytes = take(text).into_bytes();
        bytes.clear();
        // Text is validated, so its zeros are touched, and are charged in full.
        let reserved = self.account.reserve(&mut bytes, count);
        self.check(at, reserved)?;
        bytes.resize(count as usize, 0);
        *text = String::from_utf8(bytes).unwrap_or_default();
        Ok(first + text.len() as u64)
    }

    fn boxed<T: Walk<F>, F: Form>(&mut self, at: u64, value: &mut T, lens: F::Lens) -> Walked<u64> {
        let charged = self.account.charge_visits(1, size_of::<T>() as u64);
        self.check(at, charged)?;
        self.nested(at, |v| v.field::<T, F>(at, 0, value, lens))
    }

    fn flat(&mut self, at: u64, flat: &mut dyn FlatMut) -> Walked<u64> {
        self.advance(at, 1, flat.size())
    }

    fn dimensions(&mut self, at: u64, _: usize) -> Walked<u64> {
        Ok(at)
    }

    fn blanks<T: Walk>(&mut self, at: &u64, count: u64) -> Result<Vec<T>> {
        self.entries.advance(*at, count, T::MAP.facts.least)?;
        let mut vec = Vec::new();
        self.account.resize::<T, Plain>(&mut vec, count).map(|()| vec)
    }

    #[inline(always)]
    fn heap(&mut self) -> &mut Option<Heap> {
        &mut self.heap
    }

    fn pay(&mut self, size: usize) -> Result<()> {
        self.account.charge(1, size as u64)
    }

    fn stance(&mut self) -> Stance {
        self.stance
    }

    fn guard(&mut self, is_guarded: bool) -> bool {
        core::mem::replace(&mut self.is_guarded, is_guarded)
    }

    fn start_of_part(&mut self, at: &u64) -> u64 {
        *at
    }

    fn refuse(&mut self, index: u32, start: u64, error: Error) -> Stopped {
        self.fail(start, 0, error);
        self.unwind(Step::Field(index))
    }
}
