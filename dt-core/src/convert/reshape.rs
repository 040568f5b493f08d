//! The visitor that gives a value the counts and tags of a survey, before any of its data arrives.

use super::budget::Account;
use super::cursor::{Cursor, Depth, Progress};
use super::message::{MessageMut, conclude};
use super::survey::{Direct, TAG_SWAP};
use crate::config::Config;
use crate::describe::{Dialect, Step};
use crate::error::{Error, Result, error};
use crate::walk::atom;
use crate::walk::form::{Form, Plain};
use crate::walk::traits::Walk;
use crate::walk::visit::{Count, FlatMut, Rule, Sealed, VisitMut, Visitor};
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem::take;

/// The position is the offset in the packed message that the entries describe.
pub(crate) struct Reshape<'a, 'b> {
    entries: &'a [u8],
    dialect: Dialect,
    /// The packed size that the entries must add up to.
    size: u64,
    account: Account<'a, 'b>,
    depth: Depth,
    threshold: usize,
    direct: Vec<Direct>,
    cursor: Cursor,
    error: Option<Error>,
}

#[cold]
fn damaged() -> Error {
    error!(Damaged, "the shape does not add up")
}

impl<'a, 'b> Reshape<'a, 'b> {
    pub(crate) fn new(entries: &'a [u8], size: u64, config: &Config, account: Account<'a, 'b>) -> Self {
        Self {
            entries,
            dialect: Dialect::Exact,
            size,
            account,
            depth: Depth(config.max_depth),
            threshold: usize::MAX,
            direct: Vec::new(),
            cursor: Cursor::default(),
            error: None,
        }
    }

    pub(crate) fn in_dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Collects the sub-buffers of at least `threshold` bytes.
    pub(crate) fn collecting(self, threshold: usize) -> Self {
        Self { threshold, ..self }
    }

    pub(crate) fn run(mut self, message: &mut impl MessageMut) -> Result<Vec<Direct>> {
        let end = message.walk_mut(&mut self, 0);
        conclude(|| message.outline(), true, self.error, &self.cursor)?;
        if end != Some(self.size) || !self.entries.is_empty() {
            return Err(damaged());
        }
        Ok(self.direct)
    }

    fn check<R>(&mut self, at: u64, outcome: Result<R>) -> Option<R> {
        outcome.map_or_else(|error| self.fail(at, 0, error), Some)
    }

    /// The position after `count` things of `size` bytes, which must be in the message.
    fn advance(&mut self, at: u64, count: u64, size: u64) -> Option<u64> {
        let end = count.checked_mul(size).and_then(|bytes| at.checked_add(bytes));
        self.check(at, end.filter(|&end| end <= self.size).ok_or_else(damaged))
    }

    /// Reads a count, and gives it with the position of the first element.
    fn count(&mut self, at: u64, rule: &Rule, least: u64) -> Option<(u64, u64)> {
        let len = self.entries.iter().take(10).position(|&byte| byte < 0x80).ok_or_else(damaged);
        let (digits, rest) = self.entries.split_at(self.check(at, len)? + 1);
        self.entries = rest;
        let count = digits
            .iter()
            .rev()
            .fold(0, |count: u64, &digit| count.saturating_mul(128) | u64::from(digit & 0x7f));
        self.check(at, rule.check_max(count))?;
        let first = self.advance(at, 1, rule.head())?;
        self.advance(first, count, least)?;
        Some((first, count))
    }

    /// No fragment need ever pass a value with no bytes, so its proxies are called now.
    fn hollow<T: Walk<F>, F: Form>(&mut self, at: u64, value: &mut T) -> Option<u64> {
        self.check(at, atom::decode::<T, F, false>(value, &[])).map(|()| at)
    }

    fn elements<T: Walk<F>, F: Form>(
        &mut self,
        mut at: u64,
        items: &mut [T],
        rule: &Rule,
        lens: F::Lens,
    ) -> Option<u64> {
        let nests = !matches!(rule.count, Count::Inline);
        if const { T::MAP.is_hollow() } {
            return items.iter_mut().try_fold(at, |at, item| self.hollow::<T, F>(at, item));
        }
        if const { T::MAP.facts.fixed } {
            if nests {
                self.direct.extend(Direct::new(
                    T::MAP,
                    items.as_mut_ptr().cast(),
                    items.len(),
                    at,
                    self.threshold,
                ));
            }
            return self.advance(at, items.len() as u64, T::MAP.facts.least);
        }
        let depth = self.depth;
        if nests {
            let entered = self.depth.enter();
            self.check(at, entered)?;
        }
        let progress = Progress::new(items.len() as u64);
        for (index, item) in items.iter_mut().enumerate() {
            at = item.walk_mut(self, at, lens).or_else(|| self.cursor.stop(progress.at(index).step()))?;
        }
        self.depth = depth;
        Some(at)
    }

    fn resize<T: Walk<F>, F: Form>(&mut self, at: u64, vec: &mut Vec<T>, rule: &Rule) -> Option<u64> {
        let (first, count) = self.count(at, rule, T::MAP.facts.least)?;
        let resized = self.account.resize::<T, F>(vec, count);
        self.check(at, resized).map(|()| first)
    }
}

impl Sealed for Reshape<'_, '_> {}

impl Visitor for Reshape<'_, '_> {
    type At = u64;

    fn part(&mut self, at: u64, index: u32, walk: impl FnOnce(&mut Self, u64) -> Option<u64>) -> Option<u64> {
        walk(self, at).or_else(|| self.cursor.stop(Step::Field(index)))
    }

    fn fail<R>(&mut self, at: u64, back: usize, error: Error) -> Option<R> {
        self.error = Some(error.after(at - back as u64));
        None
    }
}

impl VisitMut for Reshape<'_, '_> {
    fn field<T: Walk<F>, F: Form>(
        &mut self,
        at: u64,
        index: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Option<u64> {
        let end = if const { T::MAP.is_hollow() } {
            self.hollow::<T, F>(at, value)
        } else if const { T::MAP.facts.fixed } {
            self.advance(at, 1, T::MAP.facts.least)
        } else {
            value.walk_mut(self, at, lens)
        };
        end.or_else(|| self.cursor.stop(Step::Field(index)))
    }

    fn tag<T: Walk + Copy + PartialEq>(&mut self, at: u64, _: impl FnOnce() -> T) -> Option<(u64, T)> {
        let split = self.entries.split_at_checked(T::MAP.facts.least as usize).ok_or_else(damaged);
        let (bytes, rest) = self.check(at, split)?;
        self.entries = rest;
        let mut tag = T::blank();
        self.check(at, atom::decode::<T, Plain, TAG_SWAP>(&mut tag, bytes))?;
        Some((self.advance(at, 1, T::MAP.facts.least)?, tag))
    }

    fn lone_tag<T: Walk + Copy + PartialEq>(
        &mut self,
        at: u64,
        current: impl FnOnce() -> T,
    ) -> Option<(u64, T)> {
        match self.dialect {
            Dialect::Exact => Some((self.advance(at, 1, T::MAP.facts.least)?, current())),
            Dialect::Loose => self.tag(at, current),
        }
    }

    fn slice<T: Walk<F>, F: Form>(
        &mut self,
        mut at: u64,
        items: &mut [T],
        rule: Rule,
        lens: F::Lens,
    ) -> Option<u64> {
        if !matches!(rule.count, Count::Inline) {
            let (first, count) = self.count(at, &rule, T::MAP.facts.least)?;
            self.check(at, rule.check_equal(count, items.len() as u64))?;
            at = first;
        }
        self.elements::<T, F>(at, items, &rule, lens)
    }

    fn vec<T: Walk<F>, F: Form>(
        &mut self,
        at: u64,
        vec: &mut Vec<T>,
        rule: Rule,
        lens: F::Lens,
    ) -> Option<u64> {
        let first = self.resize::<T, F>(at, vec, &rule)?;
        self.elements::<T, F>(first, vec, &rule, lens)
    }

    fn boxed_slice<T: Walk<F>, F: Form>(
        &mut self,
        at: u64,
        items: &mut Box<[T]>,
        rule: Rule,
        lens: F::Lens,
    ) -> Option<u64> {
        let mut vec = take(items).into_vec();
        let first = self.resize::<T, F>(at, &mut vec, &rule);
        *items = vec.into_boxed_slice();
        self.elements::<T, F>(first?, items, &rule, lens)
    }

    fn string(&mut self, at: u64, text: &mut String, rule: Rule) -> Option<u64> {
        let mut bytes = take(text).into_bytes();
        bytes.clear();
        // Text is validated, so its zeros are touched, and are charged in full.
        let (first, count) = self.count(at, &rule, 1)?;
        let reserved = self.account.reserve(&mut bytes, count);
        self.check(at, reserved)?;
        bytes.resize(count as usize, 0);
        *text = String::from_utf8(bytes).unwrap_or_default();
        Some(first + text.len() as u64)
    }

    fn boxed<T: Walk<F>, F: Form>(&mut self, at: u64, value: &mut T, lens: F::Lens) -> Option<u64> {
        let entered = self.depth.enter().and_then(|()| self.account.charge_visits(1, size_of::<T>() as u64));
        self.check(at, entered)?;
        let end = self.field::<T, F>(at, 0, value, lens)?;
        self.depth.leave();
        Some(end)
    }

    fn flat(&mut self, at: u64, flat: &mut dyn FlatMut) -> Option<u64> {
        self.advance(at, 1, flat.size())
    }

    fn blanks<T: Walk>(&mut self, at: &u64, count: u64) -> Result<Vec<T>> {
        if count.saturating_mul(T::MAP.facts.least) > self.size - at {
            return Err(damaged());
        }
        let mut vec = Vec::new();
        self.account.resize::<T, Plain>(&mut vec, count).map(|()| vec)
    }
}
