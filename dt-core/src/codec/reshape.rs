//! The visitor that gives a value the counts and tags of a scan, before any of its data arrives.
//!
//! Invariant, which `transport` relies on: once a sub-buffer is in `direct`, none of the user's code is given
//! what holds it. Even a shared borrow would let that code free it, or share it with another thread.

use super::EXTERNAL32;
use super::budget::Account;
use super::entries::{ShapeEntries, damaged};
use super::whole::overflows;
use super::write::scan::{Direct, Lending};
use crate::config::Config;
use crate::error::Result;
use crate::type_map::{Dialect, Upkeep};
use crate::walk::{
    Allowance, Arrival, Attributes, Context, FlatMut, Growth, MessageMut, Plain, Progress, Refusal, Rule,
    Sealed, Stance, Storage, VisitMut, Visitor, Walk, Walked, atom, changed, nested, reuse,
};
use alloc::string::String;
use alloc::vec::Vec;

/// The position is the offset in the packed message that the entries describe.
pub(crate) struct Reshape<'a> {
    entries: ShapeEntries<'a>,
    account: Account<'a>,
    context: Context,
    /// Whether the target has a partly filled array, which only its `len` can tell the extent of.
    has_filled: bool,
    stance: Stance,
    /// The sub-buffers of numbers, if the entries are the target's own.
    direct: Vec<Direct>,
}

impl<'a> Reshape<'a> {
    pub(crate) fn new(entries: ShapeEntries<'a>, config: &Config, account: Account<'a>) -> Self {
        let context = Context::new(config);
        Self { entries, account, context, has_filled: false, stance: Stance::Shaping, direct: Vec::new() }
    }

    /// Finds a target's sub-buffers of numbers, and keeps its content. Any entries but its own are an error.
    pub(crate) fn locate(self, message: &mut impl MessageMut) -> Result<Vec<Direct>> {
        Self { stance: Stance::Shaped, has_filled: message.message_type().has(&[Upkeep::Filled]), ..self }
            .walk(message)
    }

    pub(crate) fn run(self, message: &mut impl MessageMut) -> Result<()> {
        self.walk(message).map(drop)
    }

    fn walk(mut self, message: &mut impl MessageMut) -> Result<Vec<Direct>> {
        match message.walk_mut(&mut self, 0) {
            Ok(end) if end == self.entries.size && self.entries.bytes.is_empty() => Ok(self.direct),
            Ok(_) => Err(damaged()),
            Err(_) => Err(message.message_type().explain(self.context.trail, overflows)),
        }
    }

    fn advance(&mut self, at: u64, count: u64, size: u64) -> Walked<u64> {
        self.check(&at, 0, self.entries.advance(at, count, size))
    }

    /// Reads a count, and gives it with the position of the first element.
    fn count(&mut self, at: u64, rule: &Rule, least: u64) -> Walked<(u64, u64)> {
        let count = self.entries.count();
        let count = self.check(&at, 0, count)?;
        self.check(&at, 0, rule.check_max(count))?;
        let first = self.advance(at, 1, rule.head())?;
        self.advance(first, count, least)?;
        Ok((first, count))
    }

    fn value<T: Walk<F>, F: Attributes>(&mut self, at: u64, value: &mut T, lens: F::Lens) -> Walked<u64> {
        if const { T::MAP.is_hollow() } {
            // No fragment need ever pass a value with no bytes, so its proxies are called now.
            self.check(&at, 0, atom::decode::<T, F, false>(value, &[])).map(|()| at)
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

    fn context(&mut self) -> &mut Context {
        &mut self.context
    }

    fn position(&self, at: &u64) -> u64 {
        *at
    }
}

impl VisitMut for Reshape<'_> {
    fn stance(&self) -> Stance {
        self.stance
    }

    fn field<T: Walk<F>, F: Attributes>(
        &mut self,
        at: u64,
        index: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Walked<u64> {
        self.value::<T, F>(at, value, lens).map_err(|_| self.context.unwind_field(index))
    }

    /// A partly filled array that keeps its shape must keep its elements.
    fn renews(&mut self) -> bool {
        !self.has_filled
    }

    fn lets_len_run(&mut self) -> bool {
        if self.has_filled {
            self.direct.clear();
        }
        self.has_filled
    }

    fn tag<T: Walk + Copy + PartialEq>(&mut self, at: u64, current: impl FnOnce() -> T) -> Walked<(u64, T)> {
        let mut tag = T::blank();
        let bytes = self.entries.tag(T::MAP.facts.least as usize);
        self.check(&at, 0, bytes.and_then(|bytes| atom::decode::<T, Plain, EXTERNAL32>(&mut tag, bytes)))?;
        if self.stance == Stance::Shaped && tag != current() {
            return Err(self.fail(&at, 0, changed()));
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

    fn array<T: Walk<F>, F: Attributes>(
        &mut self,
        mut at: u64,
        items: &mut [T],
        lens: F::Lens,
    ) -> Walked<u64> {
        if const { T::MAP.facts.fixed && !T::MAP.is_hollow() } {
            return self.advance(at, items.len() as u64, T::MAP.facts.least);
        }
        let progress = Progress::new(items.len() as u64);
        for (index, item) in items.iter_mut().enumerate() {
            at = self
                .value::<T, F>(at, item, lens)
                .map_err(|_| self.context.unwind_element(progress.at(index as u64)))?;
        }
        Ok(at)
    }

    fn sequence<T: Walk<F>, F: Attributes>(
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
        self.check(&at, 0, resized)?;
        // The storage is not touched after this, so no code of its own can move the elements.
        let items = storage.settled();
        self.check(&at, 0, rule.check_equal(count, items.len() as u64))?;
        if const { !T::MAP.facts.fixed } {
            return nested(self, first, &mut |v, at| v.array::<T, F>(at, items, lens));
        }
        let end = self.array::<T, F>(first, items, lens)?;
        let stays = rule.stays && !home.contains(&items.as_ptr().addr());
        if self.stance == Stance::Shaped && stays && !self.context.is_guarded {
            self.direct.extend(Direct::new(
                T::MAP,
                items.as_mut_ptr().cast(),
                items.len(),
                first,
                Lending::NUMBERS,
            ));
        }
        Ok(end)
    }

    fn buffered<W: Walk<F>, F: Attributes>(
        &mut self,
        at: u64,
        _: Arrival,
        _: F::Lens,
        _: impl FnOnce(W, &mut dyn Allowance) -> Result<(), Refusal>,
    ) -> Walked<u64> {
        let end = self.entries.skip(at, W::MAP, self.context.depth);
        self.check(&at, 0, end)
    }

    fn text(&mut self, at: u64, text: &mut String, rule: Rule) -> Walked<u64> {
        let (first, count) = self.count(at, &rule, 1)?;
        if text.len() as u64 == count {
            return Ok(first + count);
        }
        text.clear();
        // Text is validated, so its zeros are touched, and are charged in full.
        let reserved = self.account.reserve_text(text, count);
        self.check(&at, 0, reserved)?;
        let mut bytes = core::mem::take(text).into_bytes();
        bytes.resize(count as usize, 0);
        *text = String::from_utf8(bytes).unwrap_or_default();
        Ok(first + text.len() as u64)
    }

    fn boxed<T: Walk<F>, F: Attributes>(&mut self, at: u64, value: &mut T, lens: F::Lens) -> Walked<u64> {
        let charged = self.account.charge_visits(1, size_of::<T>() as u64);
        self.check(&at, 0, charged)?;
        nested(self, at, &mut |v, at| v.field::<T, F>(at, 0, value, lens))
    }

    fn flat(&mut self, at: u64, flat: &mut dyn FlatMut) -> Walked<u64> {
        self.advance(at, 1, flat.size())
    }

    fn blanks<T: Walk>(&mut self, at: &u64, count: u64) -> Result<Vec<T>> {
        self.entries.advance(*at, count, T::MAP.facts.least)?;
        let mut vec = Vec::new();
        self.account.resize::<T, Plain>(&mut vec, count).map(|()| vec)
    }

    fn pay(&mut self, size: usize) -> Result<()> {
        self.account.charge(1, size as u64)
    }
}
