//! The visitor that unpacks: its state, atoms, tags, boxes and views.
//!
//! When `FROZEN`, the value has its final shape already. Counts and tags are then compared, not
//! applied, and a window may start anywhere.

use super::budget::{Account, Budget, Lookahead};
use super::bulk::{self, size};
use super::cursor::{Cursor, Depth, changed};
use super::journal::Journal;
use super::message::{MessageMut, Outcome, Outline, conclude};
use crate::config::Config;
use crate::describe::Step;
use crate::error::{Error, Result, error};
use crate::walk::atom;
use crate::walk::form::{Form, Plain};
use crate::walk::length::Length;
use crate::walk::traits::Walk;
use crate::walk::visit::{FlatMut, Rule, Sealed, VisitMut, Visitor};
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem::take;

/// A message with its type erased, so that all but its walk is compiled once for all types.
pub(crate) trait Unpacks<const SWAP: bool, const FROZEN: bool = false> {
    fn describe(&self) -> Outline;
    fn unpack<'a>(&mut self, v: &mut Unpacking<'_, 'a, SWAP, FROZEN>, at: &'a [u8]) -> Option<&'a [u8]>;
}

impl<M: MessageMut, const SWAP: bool, const FROZEN: bool> Unpacks<SWAP, FROZEN> for M {
    fn describe(&self) -> Outline {
        self.outline()
    }

    fn unpack<'a>(&mut self, v: &mut Unpacking<'_, 'a, SWAP, FROZEN>, at: &'a [u8]) -> Option<&'a [u8]> {
        self.walk_mut(v, at)
    }
}

/// What unpacking keeps from one window to the next.
#[derive(Clone, Debug)]
pub(crate) struct Intake {
    pub(crate) cursor: Cursor,
    pub(crate) budget: Budget,
    /// After a pause, a lower bound on the bytes still to come.
    pub(crate) needed: u64,
    /// When frozen, how many bytes at the window's start were only the end of a leaf, so not used.
    pub(crate) orphans: usize,
    /// Kept only where a checkpoint can be asked for.
    pub(crate) journal: Option<Journal>,
}

impl Intake {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(config: &Config) -> Self {
        Self { cursor: Cursor::default(), budget: Budget::new(config), needed: 0, orphans: 0, journal: None }
    }

    /// Goes on from the cursor until the message or the window ends, and moves the cursor. A
    /// `complete` window is known to be all the input there is.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn run<const SWAP: bool, const FROZEN: bool>(
        &mut self,
        message: &mut dyn Unpacks<SWAP, FROZEN>,
        config: &Config,
        window: &[u8],
        complete: bool,
    ) -> Result<Outcome> {
        self.run_ahead(message, config, window, complete, None)
    }

    /// [`run`](Self::run), for input of which more can be seen on demand.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn run_ahead<const SWAP: bool, const FROZEN: bool>(
        &mut self,
        message: &mut dyn Unpacks<SWAP, FROZEN>,
        config: &Config,
        window: &[u8],
        complete: bool,
        lookahead: Lookahead<'_>,
    ) -> Result<Outcome> {
        let end = self.cursor.position + window.len() as u64;
        self.budget.count_input(end);
        let (at, parked) = if self.cursor.resuming() { (&[][..], window) } else { (window, &[][..]) };
        let mut v = Unpacking::<SWAP, FROZEN> {
            state: self,
            parked,
            end,
            depth: Depth(config.max_depth),
            complete,
            lookahead: lookahead.map(|confirm| confirm as _),
            error: None,
        };
        let rest = message.unpack(&mut v, at);
        v.state.cursor.position = v.position(rest.unwrap_or_default());
        conclude(|| message.describe(), rest.is_some(), v.error, &v.state.cursor)
    }
}

pub(crate) struct Unpacking<'s, 'a, const SWAP: bool, const FROZEN: bool> {
    pub(super) state: &'s mut Intake,
    /// The window, while the walk is finding its way back to where it stopped.
    pub(super) parked: &'a [u8],
    /// The position at which the window ends.
    end: u64,
    pub(super) depth: Depth,
    pub(super) complete: bool,
    lookahead: Lookahead<'s>,
    pub(super) error: Option<Error>,
}

#[cold]
pub(super) fn contradiction(what: &str) -> Error {
    error!(Mismatch, "the fragment's {what} contradicts the shape")
}

impl<'s, 'a, const SWAP: bool, const FROZEN: bool> Unpacking<'s, 'a, SWAP, FROZEN> {
    #[inline(always)]
    pub(super) fn account(&mut self) -> Account<'_, 's> {
        Account { budget: &mut self.state.budget, lookahead: &mut self.lookahead }
    }

    /// Notes the `bytes` before `rest`, if values of this type may not pack back to them.
    #[inline(always)]
    pub(super) fn note<T: Walk<F>, F: Form>(&mut self, bytes: &[u8], rest: &[u8]) {
        if const { T::MAP.facts.proxied }
            && let Some(journal) = &mut self.state.journal
        {
            journal.note(self.end - (rest.len() + bytes.len()) as u64, bytes);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn position(&self, at: &[u8]) -> u64 {
        self.end - (at.len() + self.parked.len()) as u64
    }

    /// Carries the start of an atom that a window cuts, or completes one that the last window cut.
    #[inline]
    fn cut(
        &mut self,
        mut at: &'a [u8],
        size: usize,
        proxied: bool,
        decode: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Option<&'a [u8]> {
        let cursor = &mut self.state.cursor;
        let mut done = 0;
        if let Some(step) = cursor.steps.pop() {
            at = take(&mut self.parked);
            match step {
                Step::Atom { done: had, size: was } if was as usize == size => done = had as usize,
                _ => return self.fail(at, 0, changed()),
            }
        }
        let (head, rest) = at.split_at(at.len().min(size - done));
        let orphaned = FROZEN && done > 0;
        if orphaned {
            self.state.orphans = head.len();
        } else {
            bulk::extend(&mut cursor.carry, head);
        }
        done += head.len();
        if done < size {
            self.state.needed = (size - done) as u64;
            return cursor.stop(Step::Atom { done: done as u32, size: size as u32 });
        }
        if !orphaned && let Err(error) = decode(&cursor.carry) {
            self.error = Some(cursor.fail_in_atom(error, self.end - (rest.len() + size) as u64, size));
            return None;
        }
        if proxied && let Some(journal) = &mut self.state.journal {
            journal.note(self.end - (rest.len() + size) as u64, &cursor.carry);
        }
        cursor.carry.clear();
        Some(rest)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn cut_atom<T: Walk<F>, F: Form>(&mut self, at: &'a [u8], value: &mut T) -> Option<&'a [u8]> {
        self.cut(at, size::<T, F>(), T::MAP.facts.proxied, &mut |bytes| {
            atom::decode::<T, F, SWAP>(value, &bytes[..size::<T, F>()])
        })
    }

    /// A field that is no atom. All structs share this call, which keeps their walks quick to build.
    #[inline(never)]
    fn larger_field<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        index: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Option<&'a [u8]> {
        self.part(
            at,
            index,
            #[inline(always)]
            |v, at| value.walk_mut(v, at, lens),
        )
    }

    /// The slow twin of an atom's field.
    #[cold]
    #[inline(never)]
    fn cut_field<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        index: u32,
        value: &mut T,
    ) -> Option<&'a [u8]> {
        if self.state.cursor.passed(index) {
            return Some(at);
        }
        self.cut_atom::<T, F>(at, value).or_else(|| self.state.cursor.stop(Step::Field(index)))
    }

    #[cold]
    #[inline(never)]
    fn fail_field(&mut self, rest: usize, size: usize, index: u32, error: Error) {
        self.error = Some(self.state.cursor.fail_in_atom(error, self.end - (rest + size) as u64, size));
        self.state.cursor.stop_in(index);
    }
}

impl<const SWAP: bool, const FROZEN: bool> Sealed for Unpacking<'_, '_, SWAP, FROZEN> {}

impl<'a, const SWAP: bool, const FROZEN: bool> Visitor for Unpacking<'_, 'a, SWAP, FROZEN> {
    type At = &'a [u8];

    #[inline]
    fn slow_part<const N: usize>(
        &mut self,
        at: &'a [u8],
        index: u32,
        lens: impl FnOnce() -> [Length; N],
        walk: impl FnOnce(&mut Self, &'a [u8], [Length; N]) -> Option<&'a [u8]>,
    ) -> Option<&'a [u8]> {
        self.part(at, index, |v, at| {
            let lens = v.state.cursor.lens(|| if FROZEN { [Length::UNUSED; N] } else { lens() });
            walk(v, at, lens).or_else(|| v.state.cursor.stop_with(&lens))
        })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn part(
        &mut self,
        at: &'a [u8],
        index: u32,
        walk: impl FnOnce(&mut Self, &'a [u8]) -> Option<&'a [u8]>,
    ) -> Option<&'a [u8]> {
        if self.state.cursor.passed(index) {
            return Some(at);
        }
        let rest = walk(self, at);
        if rest.is_none() {
            self.state.cursor.stop_in(index);
        }
        rest
    }

    #[cold]
    fn fail<R>(&mut self, at: &'a [u8], back: usize, error: Error) -> Option<R> {
        self.error = Some(error.after(self.position(at).saturating_sub(back as u64)));
        self.state.cursor.steps.clear();
        None
    }
}

impl<'a, const SWAP: bool, const FROZEN: bool> VisitMut for Unpacking<'_, 'a, SWAP, FROZEN> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        index: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Option<&'a [u8]> {
        if const { T::MAP.is_atom() } {
            let Some((bytes, rest)) = at.split_at_checked(size::<T, F>()) else {
                return self.cut_field::<T, F>(at, index, value);
            };
            if let Err(error) = atom::decode::<T, F, SWAP>(value, bytes) {
                self.fail_field(rest.len(), bytes.len(), index, error);
                return None;
            }
            self.note::<T, F>(bytes, rest);
            Some(rest)
        } else if const { T::MAP.has_given_len() } {
            // Inlined, so that planes which share a `len` share its checks.
            self.part(
                at,
                index,
                #[inline(always)]
                |v, at| value.walk_mut(v, at, lens),
            )
        } else {
            self.larger_field::<T, F>(at, index, value, lens)
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tag<T: Walk + Copy + PartialEq>(
        &mut self,
        at: &'a [u8],
        current: impl FnOnce() -> T,
    ) -> Option<(&'a [u8], T)> {
        if !FROZEN && at.len() >= size::<T, Plain>() {
            let mut tag = T::blank();
            return Some((self.field::<T, Plain>(at, 0, &mut tag, ())?, tag));
        }
        let current = current();
        let mut tag = current;
        let rest = self.field::<T, Plain>(at, 0, &mut tag, ())?;
        if FROZEN && tag != current {
            return self.fail(rest, size::<T, Plain>(), contradiction("tag"));
        }
        Some((rest, tag))
    }

    #[inline]
    fn lone_tag<T: Walk + Copy + PartialEq>(
        &mut self,
        at: &'a [u8],
        current: impl FnOnce() -> T,
    ) -> Option<(&'a [u8], T)> {
        let mut tag = current();
        Some((self.field::<T, Plain>(at, 0, &mut tag, ())?, tag))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn slice<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        items: &mut [T],
        rule: Rule,
        lens: F::Lens,
    ) -> Option<&'a [u8]> {
        self.fill_slice::<T, F>(at, items, &rule, lens)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn vec<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        vec: &mut Vec<T>,
        rule: Rule,
        lens: F::Lens,
    ) -> Option<&'a [u8]> {
        if const { FROZEN } {
            self.fill_slice::<T, F>(at, vec, &rule, lens)
        } else {
            self.fill_vec::<T, F>(at, vec, rule, lens)
        }
    }

    #[inline]
    fn boxed_slice<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        items: &mut Box<[T]>,
        rule: Rule,
        lens: F::Lens,
    ) -> Option<&'a [u8]> {
        if const { FROZEN } {
            self.fill_slice::<T, F>(at, items, &rule, lens)
        } else {
            self.fill_box::<T, F>(at, items, rule, lens)
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn string(&mut self, at: &'a [u8], text: &mut String, rule: Rule) -> Option<&'a [u8]> {
        self.fill_string(at, text, rule)
    }

    fn boxed<T: Walk<F>, F: Form>(&mut self, at: &'a [u8], value: &mut T, lens: F::Lens) -> Option<&'a [u8]> {
        // The box came with a blank value, which nothing has paid for.
        let new = u64::from(!FROZEN && !self.state.cursor.resuming());
        if let Err(error) =
            self.depth.enter().and_then(|()| self.account().charge_visits(new, size_of::<T>() as u64))
        {
            return self.fail(at, 0, error);
        }
        let at = self.field::<T, F>(at, 0, value, lens)?;
        self.depth.leave();
        Some(at)
    }

    fn flat(&mut self, mut at: &'a [u8], flat: &mut dyn FlatMut) -> Option<&'a [u8]> {
        let (size, proxied) = (flat.size(), flat.is_proxied());
        let mut offset = match self.state.cursor.steps.pop() {
            Some(Step::Flat(offset)) if offset < size => offset,
            Some(_) => return self.fail(at, 0, changed()),
            None => 0,
        };
        while offset < size {
            let reach = offset.saturating_add(at.len() as u64);
            let leaf = if reach < size { flat.leaf_at(reach) } else { size..size };
            let (head, rest) = at.split_at((leaf.start - offset) as usize);
            if let Err(error) = flat.decode(offset, head, SWAP) {
                return self.fail(at, 0, error);
            }
            if proxied && let Some(journal) = &mut self.state.journal {
                journal.note(self.end - at.len() as u64, head);
            }
            (at, offset) = (rest, leaf.end);
            if !leaf.is_empty() {
                let cut = self.cut(at, (leaf.end - leaf.start) as usize, proxied, &mut |bytes| {
                    flat.decode(leaf.start, bytes, SWAP)
                });
                at = cut.or_else(|| {
                    self.state.needed += size - leaf.end;
                    self.state.cursor.stop(Step::Flat(leaf.start))
                })?;
            }
        }
        Some(at)
    }

    fn blanks<T: Walk>(&mut self, at: &&'a [u8], count: u64) -> Result<Vec<T>> {
        self.check_input(at, count, T::MAP.facts.least)?;
        let mut vec = Vec::new();
        self.account().resize::<T, Plain>(&mut vec, count)?;
        Ok(vec)
    }

    fn mark(&self, at: &&'a [u8]) -> u64 {
        self.position(at).saturating_sub(self.state.cursor.carry.len() as u64)
    }

    fn refuse(&mut self, index: u32, mark: u64, error: Error) {
        self.error = Some(error.after(mark));
        self.state.cursor.steps.clear();
        self.state.cursor.stop_in(index);
    }
}
