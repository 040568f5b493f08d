//! The visitor that packs. With a sink that only counts, it also measures, seeks and surveys.

mod collection;
pub(crate) mod index;
mod sequence;
pub(crate) mod sink;
mod stage;
pub(crate) mod streamed;
pub(crate) mod survey;

use super::message::{Message, Outline};
use super::resume::{Ending, Outcome, Resume, Walker, with_room};
use super::stash::Stash;
use crate::config::{Config, Encoding};
use crate::depth::Depth;
use crate::describe::{Step, TypeMap};
use crate::error::{Error, Result};
use crate::memory::bulk::size;
use crate::memory::ledger::Heap;
use crate::memory::out::Out;
use crate::number::length::Length;
use crate::walk::atom;
use crate::walk::form::{Form, Plain};
use crate::walk::rule::Rule;
use crate::walk::stage::{Cost, Listing};
use crate::walk::storage::{Flat, Runs};
use crate::walk::traits::Walk;
use crate::walk::visit::{Sealed, Stopped, Structure, Visit, Visitor, Walked, halves};
use sink::{Bytes, Sink, Task};
use survey::Survey;

/// How many variable-size elements and boxes a seek passes between two marks.
const STRIDE: u32 = 256;

/// A message with its type erased, so that all but its walk is compiled once for all types.
pub(crate) trait Packs<S> {
    fn describe(&self) -> Outline;
    fn pack(&self, v: &mut Packing<'_, S>, at: S) -> Walked<S>;
}

impl<M: Message, S: Sink> Packs<S> for M {
    fn describe(&self) -> Outline {
        self.outline()
    }

    fn pack(&self, v: &mut Packing<'_, S>, at: S) -> Walked<S> {
        self.walk(v, at)
    }
}

/// [`Packs`] into any window.
pub(crate) type Writes<'m, const SWAP: bool> = &'m dyn for<'w> Packs<Bytes<'w, SWAP>>;

/// What is being packed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    /// A value to send.
    Source,
    /// A target that has only partly arrived, so that its buffers may disagree with their `len`.
    Target,
}

/// What becomes of staged values.
pub(crate) enum Staging<'s> {
    /// They are converted where they stand, since the walk will not be resumed.
    Inline,
    /// The same, but a measure stops at the first conversion that has a cost.
    Unconverted,
    /// One that a window cuts goes into the stash, and is packed from there.
    Kept(&'s mut Stash),
    /// Those that the stash has are its bytes, whatever the value holds.
    Given(&'s Stash),
}

impl Staging<'_> {
    /// The same, for one of several walks.
    fn again(&mut self) -> Staging<'_> {
        match self {
            Self::Inline => Staging::Inline,
            Self::Unconverted => Staging::Unconverted,
            Self::Kept(stash) => Staging::Kept(stash),
            Self::Given(stash) => Staging::Given(stash),
        }
    }
}

/// Where the walk is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Message,
    /// In a staged value, whose parts may be temporaries.
    Stage,
    /// The same, and maps are sorted even to be measured, so that an error has its true place.
    SortedStage,
}

pub(crate) struct Packing<'r, S> {
    walker: Walker<'r, S>,
    subject: Subject,
    staging: Staging<'r>,
    within: Within,
    encoding: Encoding,
    /// How many more elements and boxes a seek passes before its next mark.
    until_mark: u32,
    /// From this position on, a seek also leaves a mark once it has computed a slow `len`.
    marks_from: u64,
    survey: Option<&'r mut Survey>,
}

impl<'r, S: Sink> Packing<'r, S> {
    const WRITES: bool = S::TASK.is(Task::Write);
    const SEEKS: bool = S::TASK.is(Task::Seek);

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(
        resume: &'r mut Resume,
        config: &Config,
        subject: Subject,
        staging: Staging<'r>,
    ) -> Self {
        Self {
            walker: Walker::new(resume, Depth::new(config.max_depth)),
            subject,
            staging,
            within: Within::Message,
            encoding: config.encoding,
            until_mark: STRIDE,
            marks_from: u64::MAX,
            survey: None,
        }
    }

    /// Goes on from the place until the message or the sink ends, and moves the place.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn run(self, message: &dyn Packs<S>, sink: S) -> Result<Outcome> {
        self.walk(sink, |v, at| message.pack(v, at)).map_err(|failure| message.describe().explain(*failure))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn walk(mut self, sink: S, walk: impl FnOnce(&mut Self, S) -> Walked<S>) -> Ending {
        let at = self.walker.start(sink);
        let walked = walk(&mut self, at);
        self.walker.finish(walked)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn report(&mut self, note: impl FnOnce(&mut Survey)) {
        if const { S::TASK.is(Task::Survey) }
            && let Some(survey) = &mut self.survey
        {
            note(survey);
        }
    }

    fn depth(&mut self) -> &mut Depth {
        &mut self.walker.depth
    }

    /// Tells the sink of a sub-buffer of `count` elements that begins here.
    #[inline(always)]
    fn announce(&mut self, at: &S, rule: &Rule, count: usize, element: &TypeMap) -> Walked<()> {
        if rule.uncounted().is_some() {
            at.note_length(count as u64);
        }
        if element.has_no_bytes() { self.count_byteless(at, count, element) } else { Ok(()) }
    }

    #[inline(always)]
    fn count_byteless(&mut self, at: &S, count: usize, element: &TypeMap) -> Walked<()> {
        at.note_byteless(count as u64, element)
            .map_err(|error| self.walker.fail(self.walker.position(at), error))
    }

    /// Stops at `step` if a seek has passed enough elements and boxes since its last mark.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn mark_if_due(&mut self, at: S, step: Step) -> Walked<S> {
        if !Self::SEEKS || self.walker.is_resuming() || self.within != Within::Message {
            return Ok(at);
        }
        self.until_mark -= 1;
        if self.until_mark > 0 {
            return Ok(at);
        }
        self.walker.stop_early(at, Outcome::Marked);
        Err(self.walker.unwind(step))
    }

    /// Sends what fits of an atom that a window cuts, or the rest of one that the last window cut.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn cut(&mut self, mut at: S, size: usize, encode: &dyn Fn(&mut Out) -> Result<()>) -> Walked<S> {
        let mut done = 0;
        if let Some(step) = self.walker.pop() {
            at = self.walker.arrive(at);
            match step {
                Step::Atom { done: sent, .. } if sent as usize <= size => done = sent as usize,
                _ => return Err(self.walker.lost(&at)),
            }
        }
        let len = at.room().min((size - done) as u64) as usize;
        let start = self.walker.position(&at) - done as u64;
        let (head, rest) = at.split(len as u64);
        let carry = &mut self.walker.resume.carry;
        if Self::WRITES && len > 0 {
            if carry.len() != size {
                carry.resize(size, 0);
                if let Err(error) = encode(Out::new(carry)) {
                    return Err(self.walker.fail_in_atom(start, size, error));
                }
            }
            head.put_bytes(&carry[done..done + len]);
        }
        if done + len < size {
            return Err(self.walker.unwind(Step::Atom { done: (done + len) as u32, size: size as u32 }));
        }
        carry.clear();
        Ok(rest)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn cut_atom<T: Walk<F>, F: Form>(&mut self, at: S, value: &T) -> Walked<S> {
        self.cut(at, size::<T, F>(), &|out| encode::<T, F, S>(value, out))
    }

    /// A field that is no atom. All structs share this call, which keeps their walks quick to build.
    #[inline(never)]
    fn larger_field<T: Walk<F>, F: Form>(
        &mut self,
        at: S,
        index: u32,
        value: &T,
        lens: F::Lens,
    ) -> Walked<S> {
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
    fn cut_field<T: Walk<F>, F: Form>(&mut self, at: S, index: u32, value: &T) -> Walked<S> {
        if self.walker.passed(index) {
            return Ok(at);
        }
        self.cut_atom::<T, F>(at, value).map_err(|_| self.walker.unwind(Step::Field(index)))
    }
}

/// Packs one atom in the sink's byte order.
#[inline]
fn encode<T: Walk<F>, F: Form, S: Sink>(value: &T, out: &mut Out) -> Result<()> {
    let out = out.split(size::<T, F>()).0;
    if const { !S::TASK.is(Task::Write) } {
        Ok(())
    } else if const { S::SWAP } {
        atom::encode::<T, F, true>(value, out)
    } else {
        atom::encode::<T, F, false>(value, out)
    }
}

impl<S> Sealed for Packing<'_, S> {}

impl<S: Sink> Visitor for Packing<'_, S> {
    type At = S;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn part(&mut self, at: S, index: u32, walk: impl FnOnce(&mut Self, S) -> Walked<S>) -> Walked<S> {
        if self.walker.passed(index) {
            return Ok(at);
        }
        self.report(|survey| survey.enter(Step::Field(index)));
        let rest = walk(self, at);
        self.report(Survey::leave);
        if rest.is_err() {
            self.walker.unwind_field(index);
        }
        rest
    }

    #[inline]
    fn slow_part<const N: usize>(
        &mut self,
        at: S,
        index: u32,
        lens: impl FnOnce() -> [Length; N],
        walk: impl FnOnce(&mut Self, S, [Length; N]) -> Walked<S>,
    ) -> Walked<S> {
        self.part(at, index, |v, at| {
            let is_checked = v.subject == Subject::Source;
            let is_computed = is_checked && !v.walker.is_resuming();
            let (at, lens) = v.walker.lens(at, || if is_checked { lens() } else { [Length::UNUSED; N] });
            if Self::SEEKS
                && is_computed
                && v.within == Within::Message
                && v.walker.position(&at) >= v.marks_from
            {
                v.walker.stop_early(at, Outcome::Marked);
                return Err(v.walker.unwind_lens(&lens));
            }
            walk(v, at, lens).map_err(|_| v.walker.unwind_lens(&lens))
        })
    }

    #[inline]
    fn next_part(&mut self, at: S, next: usize, ends: &[u64]) -> (S, usize) {
        if let Some(resumed) = self.walker.resumed_field() {
            return (at, resumed.max(next));
        }
        if !Self::SEEKS {
            return (at, next);
        }
        let start = next.checked_sub(1).map_or(0, |last| ends[last]);
        let passed = ends[next..].partition_point(|end| end - start <= at.room());
        let bytes = ends[next..][..passed].last().map_or(0, |end| end - start);
        (at.split(bytes).1, next + passed)
    }

    #[cold]
    fn fail(&mut self, at: S, back: usize, error: Error) -> Stopped {
        self.walker.fail(self.walker.position(&at) - back as u64, error)
    }
}

impl<S: Sink> Visit for Packing<'_, S> {
    halves!(structure);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk<F>, F: Form>(&mut self, at: S, index: u32, value: &T, lens: F::Lens) -> Walked<S> {
        if const { T::MAP.is_atom() } {
            let size = size::<T, F>();
            if at.room() < size as u64 {
                return self.cut_field::<T, F>(at, index, value);
            }
            let (head, rest) = at.split(size as u64);
            if let Err(error) = head.put_atom::<T, F>(value) {
                return Err(self.walker.fail_in_field(rest.room(), size, index, error));
            }
            Ok(rest)
        } else if const { T::MAP.is_thin() } {
            // A call would cost as much as the field, and planes that share a `len` share its checks too.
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
    fn tag<T: Walk>(&mut self, at: S, tag: T) -> Walked<S> {
        self.report(|survey| survey.tag(&tag));
        if at.room() < size::<T, Plain>() as u64 {
            // Moved, so that only this path needs the tag in memory.
            return self.cut_field::<T, Plain>(at, 0, &{ tag });
        }
        self.field::<T, Plain>(at, 0, &tag, ())
    }

    #[inline]
    fn lone_tag<T: Walk>(&mut self, at: S, tag: T) -> Walked<S> {
        self.report(|survey| survey.lone_tag(&tag));
        self.field::<T, Plain>(at, 0, &tag, ())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn array<T: Walk<F>, F: Form>(&mut self, at: S, items: &[T], lens: F::Lens) -> Walked<S> {
        self.send_sequence::<T, F>(at, items, Rule::ARRAY, lens)
    }
}

impl<S: Sink> Structure<S> for Packing<'_, S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sequence<'a, T: Walk<F> + 'a, F: Form>(
        &mut self,
        at: S,
        items: impl Runs<'a, T>,
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<S> {
        if const { S::TASK.is(Task::Survey) } {
            let offset = self.walker.position(&at) + rule.head();
            if rule.has_entry() {
                self.report(|survey| survey.count(items.count()));
            }
            if self.within == Within::Message {
                self.report(|survey| survey.buffer(T::MAP, items, offset, rule.stays));
            }
        }
        if const { S::STREAMS } {
            self.announce(&at, &rule, items.count(), T::MAP)?;
        }
        self.send_sequence::<T, F>(at, items, rule, lens)
    }

    #[inline]
    fn boxed<T: Walk<F>, F: Form>(&mut self, mut at: S, value: &T, lens: F::Lens) -> Walked<S> {
        if const { !T::MAP.facts.fixed } && self.walker.depth.needs_room() {
            return with_room(self, Self::depth, at, &mut move |v, at| v.boxed::<T, F>(at, value, lens));
        }
        if Self::SEEKS && self.walker.peek() == Some(Step::Count) {
            self.walker.pop();
            at = self.walker.arrive(at);
        } else {
            at = self.mark_if_due(at, Step::Count)?;
        }
        self.walker.enter(&at)?;
        if self.within == Within::Message {
            self.report(|survey| survey.boxed(T::MAP, core::ptr::from_ref(value).cast()));
        }
        let at = self.field::<T, F>(at, 0, value, lens)?;
        self.walker.leave();
        Ok(at)
    }

    #[inline]
    fn converted<W: Walk<F>, F: Form>(
        &mut self,
        at: S,
        cost: Cost,
        lens: F::Lens,
        convert: impl FnOnce() -> Result<W>,
    ) -> Walked<S> {
        self.send_converted::<W, F>(at, cost, lens, convert)
    }

    #[inline]
    fn collection<T: Walk<F>, F: Form, L: Listing<T, F>>(
        &mut self,
        at: S,
        listing: L,
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<S> {
        self.send_collection::<T, F, L>(at, listing, rule, lens)
    }

    #[inline(always)]
    fn dimensions(&mut self, at: &S, count: usize) {
        at.note_length(count as u64);
    }

    fn settings(&mut self) -> (Depth, Encoding) {
        (self.walker.depth, self.encoding)
    }

    #[inline(always)]
    fn heap(&mut self) -> &mut Option<Heap> {
        &mut self.walker.heap
    }

    fn flat(&mut self, mut at: S, flat: &dyn Flat) -> Walked<S> {
        let mut offset = match self.walker.pop() {
            Some(Step::Flat(offset)) if offset < flat.size() => offset,
            Some(_) => return Err(self.walker.lost(&at)),
            None => 0,
        };
        while offset < flat.size() {
            let reach = offset.saturating_add(at.room());
            let leaf = if reach < flat.size() { flat.leaf_at(reach) } else { flat.size()..flat.size() };
            let start = self.walker.position(&at);
            let (head, rest) = at.split(leaf.start - offset);
            head.put_flat(flat, offset).map_err(|error| self.walker.fail(start, error))?;
            at = rest;
            offset = leaf.end;
            if !leaf.is_empty() {
                let cut = self
                    .cut(at, (leaf.end - leaf.start) as usize, &|out| flat.encode(leaf.start, out, S::SWAP));
                at = cut.map_err(|_| self.walker.unwind(Step::Flat(leaf.start)))?;
            }
        }
        Ok(at)
    }
}
