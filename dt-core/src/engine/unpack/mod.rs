//! The visitor that unpacks: its state, atoms, tags, boxes and views.

mod sequence;
pub(crate) mod settle;
mod stage;
mod text;

use super::budget::{Account, Budget, Lookahead};
use super::journal::Journal;
use super::message::{MessageMut, Outline, Verdict};
use super::pack::survey::TAG_SWAP;
use super::resume::{Ending, Outcome, Resume, Walker, with_room};
use crate::config::Config;
use crate::depth::Depth;
use crate::describe::Step;
use crate::error::{Error, Result, error};
use crate::memory::bulk::{self, size};
use crate::memory::ledger::Heap;
use crate::number::length::Length;
use crate::walk::atom;
use crate::walk::form::{Form, Plain};
use crate::walk::rule::Rule;
use crate::walk::stage::{Allowance, Arrival, Refusal};
use crate::walk::storage::{FlatMut, Storage};
use crate::walk::traits::Walk;
use crate::walk::visit::{Sealed, Stance, Stopped, StructureMut, VisitMut, Visitor, Walked, halves};
use alloc::string::String;
use alloc::vec::Vec;
use core::marker::PhantomData;

/// What the counts and tags of a message do to its target.
pub(crate) trait Mode {
    const SHAPED: bool;
}

/// They are applied, and buffers grow as their bytes arrive.
pub(crate) struct Growing;

/// The target has them already, so they are compared, and a window may start anywhere.
pub(crate) struct Shaped;

impl Mode for Growing {
    const SHAPED: bool = false;
}

impl Mode for Shaped {
    const SHAPED: bool = true;
}

/// What a window is to the input.
pub(crate) enum Input<'a> {
    /// All there is.
    Whole,
    /// One of several.
    Piece(Lookahead<'a>),
    /// One of several, with what the coming sub-buffers that have no count are known to hold.
    WithLengths(&'a mut dyn Iterator<Item = u64>),
}

/// A message with its type erased, so that all but its walk is compiled once for all types.
pub(crate) trait Unpacks<const SWAP: bool, M = Growing> {
    fn describe(&self) -> Outline;
    fn unpack<'a>(&mut self, v: &mut Unpacking<'_, 'a, SWAP, M>, at: &'a [u8]) -> Walked<&'a [u8]>;
}

impl<T: MessageMut, const SWAP: bool, M: Mode> Unpacks<SWAP, M> for T {
    fn describe(&self) -> Outline {
        self.outline()
    }

    fn unpack<'a>(&mut self, v: &mut Unpacking<'_, 'a, SWAP, M>, at: &'a [u8]) -> Walked<&'a [u8]> {
        let rest = self.walk_mut(v, at)?;
        if !M::SHAPED {
            self.conclude(Verdict::Received);
        }
        Ok(rest)
    }
}

/// What unpacking keeps from one window to the next.
#[derive(Debug)]
pub(crate) struct Intake {
    pub(crate) resume: Resume,
    pub(crate) notes: Notes,
}

/// The part of that which is not about the place.
#[derive(Debug)]
pub(crate) struct Notes {
    pub(crate) budget: Budget,
    /// After a pause, a lower bound on the bytes still to come.
    pub(crate) needed: u64,
    /// In a shaped target, how many bytes at the window's start were only the end of a leaf, so not used.
    pub(crate) orphans: usize,
    /// Kept where a checkpoint can be asked for, and by an assembler for its stash.
    pub(crate) journal: Option<Journal>,
    /// The bytes before this offset came by a checkpoint of version 1, and are in the first encoding.
    pub(crate) old_until: u64,
}

impl Intake {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(config: &Config) -> Self {
        let notes = Notes { budget: Budget::new(config), needed: 0, orphans: 0, journal: None, old_until: 0 };
        Self { resume: Resume::default(), notes }
    }

    #[inline(always)]
    pub(crate) fn position(&self) -> u64 {
        self.resume.place.position
    }

    /// Goes on from the place until the message or the window ends, and moves the place.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn run<const SWAP: bool, M: Mode>(
        &mut self,
        message: &mut dyn Unpacks<SWAP, M>,
        config: &Config,
        window: &[u8],
        input: Input<'_>,
    ) -> Result<Outcome> {
        let ending =
            self.walk_window(Depth::new(config.max_depth), window, input, |v, at| message.unpack(v, at));
        ending.map_err(|failure| message.describe().explain(*failure))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk_window<'a, const SWAP: bool, M: Mode>(
        &mut self,
        depth: Depth,
        window: &'a [u8],
        input: Input<'_>,
        walk: impl FnOnce(&mut Unpacking<'_, 'a, SWAP, M>, &'a [u8]) -> Walked<&'a [u8]>,
    ) -> Ending {
        let mut walker = Walker::new(&mut self.resume, depth);
        let at = walker.start(window);
        self.notes.budget.count_input(walker.end);
        let input = match input {
            Input::Whole => Input::Whole,
            Input::Piece(lookahead) => Input::Piece(lookahead.map(|confirm| confirm as _)),
            Input::WithLengths(lengths) => Input::WithLengths(lengths),
        };
        let mut v =
            Unpacking { walker, notes: &mut self.notes, input, window, in_stage: false, mode: PhantomData };
        let walked = walk(&mut v, at);
        v.walker.finish(walked)
    }
}

/// A new value from all of its big-endian bytes, as a receiver would make it.
pub(super) fn new_value<T: Walk<F>, F: Form>(bytes: &[u8], lens: F::Lens, depth: Depth) -> Result<T> {
    let mut value = T::blank();
    let mut intake = Intake::new(&Config::new().max_memory(u64::MAX));
    let ending = intake.walk_window::<TAG_SWAP, Growing>(depth, bytes, Input::Whole, |v, at| {
        v.field::<T, F>(at, Step::NO_FIELD, &mut value, lens)
    });
    ending.map(|_| value).map_err(|failure| failure.error.unplaced())
}

pub(crate) struct Unpacking<'s, 'a, const SWAP: bool, M> {
    walker: Walker<'s, &'a [u8]>,
    notes: &'s mut Notes,
    input: Input<'s>,
    window: &'a [u8],
    /// Whether the walk is inside a staged value, whose bytes are kept whole.
    in_stage: bool,
    mode: PhantomData<M>,
}

#[cold]
fn contradiction(what: &str) -> Error {
    error!(Mismatch, "the fragment's {what} contradicts the shape")
}

impl<'a, const SWAP: bool, M: Mode> Unpacking<'_, 'a, SWAP, M> {
    #[inline(always)]
    fn account(&mut self) -> Account<'_> {
        let lookahead = match &mut self.input {
            Input::Piece(Some(confirm)) => Some(&mut **confirm as _),
            _ => None,
        };
        Account { budget: &mut self.notes.budget, lookahead }
    }

    /// Stops if `outcome` is an error, which is about the `back` bytes before `at`.
    #[inline(always)]
    fn check<R>(&mut self, at: &'a [u8], back: usize, outcome: Result<R>) -> Walked<R> {
        outcome.map_err(|error| self.fail(at, back, error))
    }

    /// Compares a `len` that stands in place of a count with the length that is expected, if one is.
    #[inline(always)]
    fn check_expected(&mut self, at: &'a [u8], rule: &Rule) -> Walked<()> {
        match rule.uncounted() {
            Some(len) if self.has_lengths() => self.compare_expected(at, len.checked()),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn has_lengths(&self) -> bool {
        !M::SHAPED && matches!(self.input, Input::WithLengths(_)) && !self.walker.is_resuming()
    }

    #[inline(never)]
    fn compare_expected(&mut self, at: &'a [u8], len: Result<u64>) -> Walked<()> {
        let len = self.check(at, 0, len)?;
        let Input::WithLengths(lengths) = &mut self.input else { return Ok(()) };
        match lengths.next() {
            Some(held) if len != held => {
                Err(self.fail(at, 0, error!(Length, "len is {len}, but there are {held} elements for it")))
            }
            _ => Ok(()),
        }
    }

    fn depth(&mut self) -> &mut Depth {
        &mut self.walker.depth
    }

    /// Keeps the `bytes` before `rest` for a checkpoint, if they went through a proxy.
    #[inline(always)]
    fn note(&mut self, proxied: bool, bytes: &[u8], rest: &[u8]) {
        if proxied
            && !M::SHAPED
            && !self.in_stage
            && let Some(journal) = &mut self.notes.journal
        {
            journal.note(self.walker.end - (rest.len() + bytes.len()) as u64, bytes);
        }
    }

    /// Carries the start of an atom that a window cuts, or completes one that the last window cut.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn cut(
        &mut self,
        mut at: &'a [u8],
        size: usize,
        proxied: bool,
        decode: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Walked<&'a [u8]> {
        let mut done = 0;
        if let Some(step) = self.walker.pop() {
            at = self.walker.arrive(at);
            match step {
                Step::Atom { done: had, size: was } if was as usize == size => done = had as usize,
                _ => return Err(self.walker.lost(&at)),
            }
        }
        let (head, rest) = at.split_at(at.len().min(size - done));
        let carry = &mut self.walker.resume.carry;
        let is_orphan = M::SHAPED && done > 0;
        if is_orphan {
            self.notes.orphans = head.len();
        } else {
            bulk::extend(carry, head);
        }
        done += head.len();
        if done < size {
            self.notes.needed = (size - done) as u64;
            return Err(self.walker.unwind(Step::Atom { done: done as u32, size: size as u32 }));
        }
        let start = self.walker.end - (rest.len() + size) as u64;
        if !is_orphan && let Err(error) = decode(carry) {
            return Err(self.walker.fail_in_atom(start, size, error));
        }
        if proxied
            && !M::SHAPED
            && !self.in_stage
            && let Some(journal) = &mut self.notes.journal
        {
            journal.note(start, carry);
        }
        carry.clear();
        Ok(rest)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn cut_atom<T: Walk<F>, F: Form>(&mut self, at: &'a [u8], value: &mut T) -> Walked<&'a [u8]> {
        let mut decode = |bytes: &[u8]| atom::decode::<T, F, SWAP>(value, &bytes[..size::<T, F>()]);
        self.cut(at, size::<T, F>(), T::MAP.facts.proxied, &mut decode)
    }

    /// A field that is no atom. All structs share this call, which keeps their walks quick to build.
    #[inline(never)]
    fn larger_field<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        index: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Walked<&'a [u8]> {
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
    ) -> Walked<&'a [u8]> {
        if self.walker.passed(index) {
            return Ok(at);
        }
        self.cut_atom::<T, F>(at, value).map_err(|_| self.walker.unwind(Step::Field(index)))
    }
}

impl<const SWAP: bool, M> Sealed for Unpacking<'_, '_, SWAP, M> {}

impl<'a, const SWAP: bool, M: Mode> Visitor for Unpacking<'_, 'a, SWAP, M> {
    type At = &'a [u8];

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn part(
        &mut self,
        at: &'a [u8],
        index: u32,
        walk: impl FnOnce(&mut Self, &'a [u8]) -> Walked<&'a [u8]>,
    ) -> Walked<&'a [u8]> {
        if self.walker.passed(index) {
            return Ok(at);
        }
        let rest = walk(self, at);
        if rest.is_err() {
            self.walker.unwind_field(index);
        }
        rest
    }

    #[inline]
    fn slow_part<const N: usize>(
        &mut self,
        at: &'a [u8],
        index: u32,
        lens: impl FnOnce() -> [Length; N],
        walk: impl FnOnce(&mut Self, &'a [u8], [Length; N]) -> Walked<&'a [u8]>,
    ) -> Walked<&'a [u8]> {
        self.part(at, index, |v, at| {
            let (at, lens) = v.walker.lens(at, || if M::SHAPED { [Length::UNUSED; N] } else { lens() });
            walk(v, at, lens).map_err(|_| v.walker.unwind_lens(&lens))
        })
    }

    #[inline]
    fn next_part(&mut self, at: &'a [u8], next: usize, _: &[u64]) -> (&'a [u8], usize) {
        (at, self.walker.resumed_field().unwrap_or(next).max(next))
    }

    #[cold]
    fn fail(&mut self, at: &'a [u8], back: usize, error: Error) -> Stopped {
        self.walker.fail(self.walker.position(&at).saturating_sub(back as u64), error)
    }
}

impl<'a, const SWAP: bool, M: Mode> VisitMut for Unpacking<'_, 'a, SWAP, M> {
    halves!(structure);

    /// A shaped target has been renewed by its shape.
    #[inline(always)]
    fn renews(&mut self) -> bool {
        !M::SHAPED && !self.walker.is_resuming()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        index: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Walked<&'a [u8]> {
        if const { T::MAP.is_atom() } {
            let Some((bytes, rest)) = at.split_at_checked(size::<T, F>()) else {
                return self.cut_field::<T, F>(at, index, value);
            };
            if let Err(error) = atom::decode::<T, F, SWAP>(value, bytes) {
                return Err(self.walker.fail_in_field(rest.len() as u64, bytes.len(), index, error));
            }
            if const { T::MAP.facts.proxied } {
                self.note(true, bytes, rest);
            }
            Ok(rest)
        } else if const { T::MAP.is_thin() } {
            // A call would cost as much as the field, and planes that share a `len` share its checks too.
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
    ) -> Walked<(&'a [u8], T)> {
        if !M::SHAPED && at.len() >= size::<T, Plain>() {
            let mut tag = T::blank();
            return Ok((self.field::<T, Plain>(at, 0, &mut tag, ())?, tag));
        }
        let current = current();
        let mut tag = current;
        let rest = self.field::<T, Plain>(at, 0, &mut tag, ())?;
        if M::SHAPED && tag != current {
            return Err(self.fail(rest, size::<T, Plain>(), contradiction("tag")));
        }
        Ok((rest, tag))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn array<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        items: &mut [T],
        lens: F::Lens,
    ) -> Walked<&'a [u8]> {
        self.take_sequence::<T, F>(at, items, Rule::ARRAY, lens)
    }
}

impl<'a, const SWAP: bool, M: Mode> StructureMut<&'a [u8]> for Unpacking<'_, 'a, SWAP, M> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sequence<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        items: &mut (impl Storage<T> + ?Sized),
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<&'a [u8]> {
        self.check_expected(at, &rule)?;
        if const { M::SHAPED } {
            self.take_sequence::<T, F>(at, items.items(), rule, lens)
        } else {
            self.take_sequence::<T, F>(at, items, rule, lens)
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn text(&mut self, at: &'a [u8], text: &mut String, rule: Rule) -> Walked<&'a [u8]> {
        self.check_expected(at, &rule)?;
        self.take_text(at, text, rule)
    }

    #[inline]
    fn boxed<T: Walk<F>, F: Form>(&mut self, at: &'a [u8], value: &mut T, lens: F::Lens) -> Walked<&'a [u8]> {
        if const { !T::MAP.facts.fixed } && self.walker.depth.needs_room() {
            return with_room(self, Self::depth, at, &mut move |v, at| v.boxed::<T, F>(at, value, lens));
        }
        self.walker.enter(&at)?;
        // The box came with a blank value, which nothing has paid for.
        if !M::SHAPED && !self.walker.is_resuming() {
            let charged = self.account().charge_visits(1, size_of::<T>() as u64);
            self.check(at, 0, charged)?;
        }
        let at = self.field::<T, F>(at, 0, value, lens)?;
        self.walker.leave();
        Ok(at)
    }

    #[inline]
    fn staged<W: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        arrival: Arrival,
        lens: F::Lens,
        accept: impl FnOnce(W, &mut dyn Allowance) -> Result<(), Refusal>,
    ) -> Walked<&'a [u8]> {
        if const { M::SHAPED } {
            self.collect_stage(at)
        } else {
            self.take_stage::<W, F>(at, arrival, lens, accept)
        }
    }

    fn flat(&mut self, mut at: &'a [u8], flat: &mut dyn FlatMut) -> Walked<&'a [u8]> {
        let (size, proxied) = (flat.size(), flat.is_proxied());
        let mut offset = match self.walker.pop() {
            Some(Step::Flat(offset)) if offset < size => offset,
            Some(_) => return Err(self.walker.lost(&at)),
            None => 0,
        };
        while offset < size {
            let reach = offset.saturating_add(at.len() as u64);
            let leaf = if reach < size { flat.leaf_at(reach) } else { size..size };
            let (head, rest) = at.split_at((leaf.start - offset) as usize);
            self.check(at, 0, flat.decode(offset, head, SWAP))?;
            self.note(proxied, head, rest);
            at = rest;
            offset = leaf.end;
            if !leaf.is_empty() {
                let mut decode = |bytes: &[u8]| flat.decode(leaf.start, bytes, SWAP);
                at = self.cut(at, (leaf.end - leaf.start) as usize, proxied, &mut decode).map_err(|_| {
                    self.notes.needed += size - leaf.end;
                    self.walker.unwind(Step::Flat(leaf.start))
                })?;
            }
        }
        Ok(at)
    }

    #[inline]
    fn dimensions(&mut self, at: &'a [u8], count: usize) -> Walked<&'a [u8]> {
        if self.has_lengths() {
            self.compare_expected(at, Ok(count as u64))?;
        }
        Ok(at)
    }

    fn blanks<T: Walk>(&mut self, at: &&'a [u8], count: u64) -> Result<Vec<T>> {
        self.check_input(at, count, T::MAP.facts.least)?;
        let mut vec = Vec::new();
        self.account().resize::<T, Plain>(&mut vec, count)?;
        Ok(vec)
    }

    #[inline(always)]
    fn heap(&mut self) -> &mut Option<Heap> {
        &mut self.walker.heap
    }

    fn pay(&mut self, size: usize) -> Result<()> {
        self.account().charge(1, size as u64)
    }

    #[inline(always)]
    fn stance(&mut self) -> Stance {
        match (M::SHAPED, self.walker.is_resuming()) {
            (true, _) => Stance::Shaped,
            (false, true) => Stance::Returning,
            (false, false) => Stance::Arriving,
        }
    }

    #[inline(always)]
    fn guard(&mut self, _: bool) -> bool {
        false
    }

    fn start_of_part(&mut self, at: &&'a [u8]) -> u64 {
        self.walker.position(at).saturating_sub(self.walker.resume.carry.len() as u64)
    }

    fn refuse(&mut self, index: u32, start: u64, error: Error) -> Stopped {
        self.walker.fail(start, error);
        self.walker.unwind_field(index)
    }
}
