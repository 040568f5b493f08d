//! The visitor that packs. With a sink that only counts, it also measures, seeks and surveys.

use super::bulk::size;
use super::cursor::{Cursor, Depth, Progress, changed};
use super::message::{Message, Outcome, Outline, conclude};
use super::sink::{Sink, Window};
use super::survey::Survey;
use crate::config::Config;
use crate::describe::Step;
use crate::error::{Error, Result};
use crate::walk::atom::{Out, as_out};
use crate::walk::form::{Form, Plain};
use crate::walk::length::Length;
use crate::walk::traits::Walk;
use crate::walk::visit::{Count, Flat, Rule, Sealed, Visit, Visitor};
use core::mem::take;

/// How many variable-size elements and boxes a sink that `PAUSES` passes between two pauses.
const STRIDE: u32 = 256;

/// A message with its type erased, so that all but its walk is compiled once for all types.
pub(crate) trait Packs<S> {
    fn describe(&self) -> Outline;
    fn pack(&self, v: &mut Packing<'_, S>, at: S) -> Option<S>;
}

impl<M: Message, S: Sink> Packs<S> for M {
    fn describe(&self) -> Outline {
        self.outline()
    }

    fn pack(&self, v: &mut Packing<'_, S>, at: S) -> Option<S> {
        self.walk(v, at)
    }
}

/// [`Packs`] into any window.
pub(crate) type Writes<'m, const SWAP: bool> = &'m dyn for<'w> Packs<Window<'w, SWAP>>;

pub(crate) struct Packing<'c, S> {
    cursor: &'c mut Cursor,
    /// The sink, while the walk is finding its way back to where it stopped.
    parked: S,
    /// The position at which the sink is full.
    end: u64,
    depth: Depth,
    /// Whether buffers may disagree with their `len`, as in a value that has only partly arrived.
    lenient: bool,
    fuel: u32,
    /// From this position on, a sink that `PAUSES` also does so once it has computed a slow `len`.
    marks_from: u64,
    survey: Option<&'c mut Survey>,
    error: Option<Error>,
}

impl<'c, S: Sink> Packing<'c, S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(cursor: &'c mut Cursor, config: &Config) -> Self {
        let depth = Depth(config.max_depth);
        Self {
            cursor,
            parked: S::default(),
            end: 0,
            depth,
            lenient: false,
            fuel: STRIDE,
            marks_from: u64::MAX,
            survey: None,
            error: None,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn lenient(self, lenient: bool) -> Self {
        Self { lenient, ..self }
    }

    pub(crate) fn marking_lens_from(self, marks_from: u64) -> Self {
        Self { marks_from, ..self }
    }

    pub(crate) fn reporting_to(self, survey: &'c mut Survey) -> Self {
        Self { survey: Some(survey), ..self }
    }

    /// Goes on from the cursor until the message or the sink ends, and moves the cursor.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn run(mut self, message: &dyn Packs<S>, mut sink: S) -> Result<Outcome> {
        self.end = self.cursor.position + sink.room();
        if self.cursor.resuming() {
            self.parked = take(&mut sink);
        }
        let rest = message.pack(&mut self, sink);
        let finished = rest.is_some();
        self.cursor.position = self.position(&rest.unwrap_or_default());
        conclude(|| message.describe(), finished, self.error, self.cursor)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn position(&self, at: &S) -> u64 {
        self.end - at.room() - self.parked.room()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn report(&mut self, note: impl FnOnce(&mut Survey)) {
        if let (true, Some(survey)) = (S::SURVEYS, &mut self.survey) {
            note(survey);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pause_is_due(&mut self) -> bool {
        if !S::PAUSES || self.cursor.resuming() {
            return false;
        }
        self.fuel -= 1;
        self.fuel == 0
    }

    /// Sends what fits of an atom that a window cuts, or the rest of one that the last window cut.
    #[inline]
    fn cut(&mut self, mut at: S, size: usize, encode: &dyn Fn(&mut Out) -> Result<()>) -> Option<S> {
        let mut done = 0;
        if let Some(step) = self.cursor.steps.pop() {
            at = take(&mut self.parked);
            match step {
                Step::Atom { done: sent, .. } if sent as usize <= size => done = sent as usize,
                _ => return self.fail(at, 0, changed()),
            }
        }
        let len = at.room().min((size - done) as u64) as usize;
        let start = self.position(&at) - done as u64;
        let (head, rest) = at.split(len as u64);
        if S::WRITES && len > 0 {
            if self.cursor.carry.len() != size {
                self.cursor.carry.resize(size, 0);
                if let Err(error) = encode(as_out(&mut self.cursor.carry)) {
                    self.error = Some(self.cursor.fail_in_atom(error, start, size));
                    return None;
                }
            }
            head.put_bytes(&self.cursor.carry[done..done + len]);
        }
        if done + len < size {
            return self.cursor.stop(Step::Atom { done: (done + len) as u32, size: size as u32 });
        }
        self.cursor.carry.clear();
        Some(rest)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn cut_atom<T: Walk<F>, F: Form>(&mut self, at: S, value: &T) -> Option<S> {
        self.cut(at, size::<T, F>(), &|out| encode::<T, F, S>(value, out))
    }

    fn hollow<T: Walk<F>, F: Form>(&mut self, at: S, value: &T) -> Option<S> {
        match encode::<T, F, S>(value, &mut []) {
            Ok(()) => Some(at),
            Err(error) => self.fail(at, 0, error),
        }
    }

    /// A field that is no atom. All structs share this call, which keeps their walks quick to build.
    #[inline(never)]
    fn larger_field<T: Walk<F>, F: Form>(
        &mut self,
        at: S,
        index: u32,
        value: &T,
        lens: F::Lens,
    ) -> Option<S> {
        self.part(
            at,
            index,
            #[inline(always)]
            |v, at| value.walk(v, at, lens),
        )
    }

    /// The slow twin of an atom's field.
    #[cold]
    #[inline(never)]
    fn cut_field<T: Walk<F>, F: Form>(&mut self, at: S, index: u32, value: &T) -> Option<S> {
        if self.cursor.passed(index) {
            return Some(at);
        }
        self.cut_atom::<T, F>(at, value).or_else(|| self.cursor.stop(Step::Field(index)))
    }

    #[cold]
    #[inline(never)]
    fn fail_field(&mut self, rest: u64, size: usize, index: u32, error: Error) {
        self.error = Some(self.cursor.fail_in_atom(error, self.end - rest - size as u64, size));
        self.cursor.stop_in(index);
    }

    /// Checks a sequence and sends its count, or finds the element at which it stopped.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn open(&mut self, at: S, len: usize, rule: &Rule) -> Option<(S, Progress)> {
        let progress = Progress::new(len as u64);
        match self.cursor.steps.pop() {
            Some(Step::Element { index, .. }) if index < progress.count => {
                let at = if self.cursor.resuming() { at } else { take(&mut self.parked) };
                Some((at, Progress { index, ..progress }))
            }
            None | Some(Step::Count) => Some((self.count(at, progress.count, rule)?, progress)),
            Some(_) => self.fail(at, 0, changed()),
        }
    }

    #[inline]
    fn count(&mut self, at: S, count: u64, rule: &Rule) -> Option<S> {
        if !rule.admits(count)
            && !self.lenient
            && let Err(error) = rule.check(count)
        {
            return self.fail(at, 0, error);
        }
        if rule.head() == 0 {
            Some(at)
        } else if at.room() >= 8 {
            let (head, rest) = at.split(8);
            head.put_atom::<u64, Plain>(&count).ok().map(|()| rest)
        } else {
            self.cut_atom::<u64, Plain>(at, &count).or_else(|| self.cursor.stop(Step::Count))
        }
    }

    /// Sends atoms that are known to fit.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run_of<T: Walk<F>, F: Form>(&mut self, at: S, items: &[T], from: Progress) -> Option<S> {
        let bytes = items.len() as u64 * size::<T, F>() as u64;
        let (head, rest) = at.split(bytes);
        if let Err(error) = head.put_atoms::<T, F>(items) {
            let start = self.position(&rest) - bytes;
            self.error = Some(self.cursor.fail_in_run(error, start, size::<T, F>(), from));
            return None;
        }
        Some(rest)
    }

    /// The slow twin of a sequence of atoms.
    #[inline(never)]
    fn atoms<T: Walk<F>, F: Form>(&mut self, at: S, items: &[T], rule: &Rule) -> Option<S> {
        let (mut at, mut progress) = self.open(at, items.len(), rule)?;
        loop {
            let rest = &items[progress.index as usize..];
            let fit = at.room().checked_div(size::<T, F>() as u64).unwrap_or(u64::MAX).min(rest.len() as u64);
            if fit > 0 {
                at = self.run_of::<T, F>(at, &rest[..fit as usize], progress)?;
                progress.index += fit;
            }
            let Some(next) = rest.get(fit as usize) else { return Some(at) };
            at = self.cut_atom::<T, F>(at, next).or_else(|| self.cursor.stop(progress.step()))?;
            progress.index += 1;
        }
    }

    /// A sequence of anything else.
    #[inline(never)]
    fn elements<T: Walk<F>, F: Form>(&mut self, at: S, items: &[T], rule: &Rule, lens: F::Lens) -> Option<S> {
        let (mut at, progress) = self.open(at, items.len(), rule)?;
        let nests = const { !T::MAP.is_atom() } && !matches!(rule.count, Count::Inline);
        if nests && let Err(error) = self.depth.enter() {
            return self.fail(at, 0, error);
        }
        let mut index = progress.index as usize;
        if const { !S::WRITES && T::MAP.is_hollow() } {
            index = items.len();
        }
        loop {
            if const { S::WRITES && T::MAP.is_small() } {
                let (count, len) = at.put_small::<T, F>(&items[index..]);
                (at, index) = (at.split(len as u64).1, index + count);
            }
            let Some(item) = items.get(index) else { break };
            if const { !S::WRITES && T::MAP.facts.fixed && T::MAP.facts.least > 0 }
                && at.room() >= T::MAP.facts.least
            {
                let fit = (at.room() / T::MAP.facts.least).min((items.len() - index) as u64);
                (at, index) = (at.split(fit * T::MAP.facts.least).1, index + fit as usize);
                continue;
            }
            if self.pause_is_due() {
                self.parked = at;
                return self.cursor.stop(progress.at(index).step());
            }
            self.report(|survey| survey.enter(progress.at(index).step()));
            let rest = if const { T::MAP.is_hollow() } {
                self.hollow::<T, F>(at, item)
            } else {
                item.walk(self, at, lens)
            };
            match rest {
                Some(rest) => at = rest,
                None => return self.cursor.stop(progress.at(index).step()),
            }
            self.report(Survey::leave);
            index += 1;
        }
        if nests {
            self.depth.leave();
        }
        Some(at)
    }
}

/// Packs one atom in the sink's byte order.
#[inline]
fn encode<T: Walk<F>, F: Form, S: Sink>(value: &T, out: &mut Out) -> Result<()> {
    let out = &mut out[..size::<T, F>()];
    if const { !S::WRITES } {
        Ok(())
    } else if const { S::SWAP } {
        Window::<true>(out).put_atom::<T, F>(value)
    } else {
        Window::<false>(out).put_atom::<T, F>(value)
    }
}

impl<S> Sealed for Packing<'_, S> {}

impl<S: Sink> Visitor for Packing<'_, S> {
    type At = S;

    #[inline]
    fn slow_part<const N: usize>(
        &mut self,
        at: S,
        index: u32,
        lens: impl FnOnce() -> [Length; N],
        walk: impl FnOnce(&mut Self, S, [Length; N]) -> Option<S>,
    ) -> Option<S> {
        let is_marked_here = S::PAUSES && self.cursor.steps.len() == N + 1;
        self.part(at, index, |v, mut at| {
            let is_new = !v.cursor.resuming();
            let lenient = v.lenient;
            let lens = v.cursor.lens(|| if lenient { [Length::UNUSED; N] } else { lens() });
            if is_marked_here {
                at = take(&mut v.parked);
            } else if S::PAUSES && is_new && !lenient && v.position(&at) >= v.marks_from {
                v.parked = at;
                return v.cursor.stop_with(&lens);
            }
            walk(v, at, lens).or_else(|| v.cursor.stop_with(&lens))
        })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn part(&mut self, at: S, index: u32, walk: impl FnOnce(&mut Self, S) -> Option<S>) -> Option<S> {
        if self.cursor.passed(index) {
            return Some(at);
        }
        self.report(|survey| survey.enter(Step::Field(index)));
        let rest = walk(self, at);
        self.report(Survey::leave);
        if rest.is_none() {
            self.cursor.stop_in(index);
        }
        rest
    }

    #[cold]
    fn fail<R>(&mut self, at: S, back: usize, error: Error) -> Option<R> {
        self.error = Some(error.after(self.position(&at) - back as u64));
        self.cursor.steps.clear();
        None
    }
}

impl<S: Sink> Visit for Packing<'_, S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk<F>, F: Form>(&mut self, at: S, index: u32, value: &T, lens: F::Lens) -> Option<S> {
        if const { T::MAP.is_atom() } {
            let size = size::<T, F>();
            if at.room() < size as u64 {
                return self.cut_field::<T, F>(at, index, value);
            }
            let (head, rest) = at.split(size as u64);
            if let Err(error) = head.put_atom::<T, F>(value) {
                self.fail_field(rest.room(), size, index, error);
                return None;
            }
            Some(rest)
        } else if const { T::MAP.has_given_len() } {
            // Inlined, so that planes which share a `len` share its checks.
            self.part(
                at,
                index,
                #[inline(always)]
                |v, at| value.walk(v, at, lens),
            )
        } else {
            self.larger_field::<T, F>(at, index, value, lens)
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tag<T: Walk>(&mut self, at: S, tag: T) -> Option<S> {
        self.report(|survey| survey.tag(&tag));
        if at.room() < size::<T, Plain>() as u64 {
            // Moved, so that only this path needs the tag in memory.
            return self.cut_field::<T, Plain>(at, 0, &{ tag });
        }
        self.field::<T, Plain>(at, 0, &tag, ())
    }

    #[inline]
    fn lone_tag<T: Walk>(&mut self, at: S, tag: T) -> Option<S> {
        self.report(|survey| survey.lone_tag(&tag));
        self.field::<T, Plain>(at, 0, &tag, ())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn slice<T: Walk<F>, F: Form>(&mut self, at: S, items: &[T], rule: Rule, lens: F::Lens) -> Option<S> {
        if S::SURVEYS && !matches!(rule.count, Count::Inline) {
            let offset = self.position(&at) + rule.head();
            self.report(|survey| survey.buffer(T::MAP, items.as_ptr().cast(), items.len(), offset));
        }
        if const { !T::MAP.goes_in_runs() } {
            return self.elements::<T, F>(at, items, &rule, lens);
        }
        let count = items.len() as u64;
        // No slice of elements this wide in memory is long enough to overflow.
        let bytes = if const { T::MAP.facts.least <= T::MAP.extent as u64 } {
            count * size::<T, F>() as u64 + rule.head()
        } else {
            count.saturating_mul(size::<T, F>() as u64).saturating_add(rule.head())
        };
        if bytes > at.room() || !rule.admits(count) {
            return self.atoms::<T, F>(at, items, &rule.copied());
        }
        let (head, body) = at.split(rule.head());
        if rule.head() > 0 {
            head.put_atom::<u64, Plain>(&count).ok()?;
        }
        self.run_of::<T, F>(body, items, Progress::new(count))
    }

    fn boxed<T: Walk<F>, F: Form>(&mut self, mut at: S, value: &T, lens: F::Lens) -> Option<S> {
        if S::PAUSES && self.cursor.steps == [Step::Count] {
            self.cursor.steps.clear();
            at = take(&mut self.parked);
        } else if self.pause_is_due() {
            self.parked = at;
            return self.cursor.stop(Step::Count);
        }
        if let Err(error) = self.depth.enter() {
            return self.fail(at, 0, error);
        }
        self.report(|survey| survey.boxed(T::MAP, core::ptr::from_ref(value).cast()));
        let at = self.field::<T, F>(at, 0, value, lens)?;
        self.depth.leave();
        Some(at)
    }

    fn flat(&mut self, mut at: S, flat: &dyn Flat) -> Option<S> {
        let mut offset = match self.cursor.steps.pop() {
            Some(Step::Flat(offset)) if offset < flat.size() => offset,
            Some(_) => return self.fail(at, 0, changed()),
            None => 0,
        };
        while offset < flat.size() {
            let reach = offset.saturating_add(at.room());
            let leaf = if reach < flat.size() { flat.leaf_at(reach) } else { flat.size()..flat.size() };
            let start = self.position(&at);
            let (head, rest) = at.split(leaf.start - offset);
            if let Err(error) = head.put_flat(flat, offset) {
                self.error = Some(error.after(start));
                return None;
            }
            (at, offset) = (rest, leaf.end);
            if !leaf.is_empty() {
                let cut = self
                    .cut(at, (leaf.end - leaf.start) as usize, &|out| flat.encode(leaf.start, out, S::SWAP));
                at = cut.or_else(|| self.cursor.stop(Step::Flat(leaf.start)))?;
            }
        }
        Some(at)
    }
}
