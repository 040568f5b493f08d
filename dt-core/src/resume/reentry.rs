//! Finds the way back to where a writer or a reader has stopped.
//!
//! It passes the parts that are done, goes down into the one that was cut, and hands all else to the straight
//! visitor. So it converts no byte itself.

use crate::codec::{Reader, Rest, Sink, Writer};
use crate::error::Result;
use crate::type_map::Step;
use crate::walk::{
    Allowance, Arrival, Attributes, Context, Fidelity, Flat, FlatMut, LenValue, Listing, Progress, Refusal,
    Rule, Runs, Sealed, Stance, Stopped, Storage, Trail, Visit, VisitMut, Visitor, Walk, Walked, changed,
    nested,
};
use alloc::string::String;
use alloc::vec::Vec;

/// A place in a message, just before a leaf, as plain numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Place {
    pub(crate) position: u64,
    /// Where the run of leaves ends that it is in.
    pub(crate) run_end: u64,
    /// The way there, innermost first.
    pub(crate) steps: Vec<Step>,
}

impl Place {
    pub(super) fn copy_from(&mut self, other: &Self) {
        (self.position, self.run_end) = (other.position, other.run_end);
        self.steps.clone_from(&other.steps);
    }

    /// Moves to where a walk has paused. The trail gets the old memory, for the next pause.
    pub(super) fn follow(&mut self, trail: &mut Trail) {
        (self.position, self.run_end) = (trail.position, trail.run_end);
        core::mem::swap(&mut self.steps, &mut trail.steps);
    }
}

pub(crate) struct Reentry<'r, V> {
    straight: &'r mut V,
    /// What is left of the way. Once that is nothing, the walk has arrived.
    steps: &'r mut Vec<Step>,
}

/// What to do with a part.
enum Move {
    /// Nothing, since it is done.
    Pass,
    /// Go down into it.
    Enter,
    /// Hand it over whole.
    Straight,
    /// The way does not lead here.
    Lost,
}

/// Where part `index` is on the way, whose step is taken if it is that part's.
fn next_move(steps: &mut Vec<Step>, index: u32) -> Move {
    match steps[..] {
        [] => Move::Straight,
        [.., Step::Field(stopped)] if index < stopped => Move::Pass,
        [.., Step::Field(stopped)] if index == stopped => {
            steps.pop();
            if steps.is_empty() { Move::Straight } else { Move::Enter }
        }
        _ => Move::Lost,
    }
}

impl<'r, V: Visitor> Reentry<'r, V> {
    /// Runs `walk` from the place that `steps` lead to, and uses those up.
    pub(super) fn run(
        straight: &'r mut V,
        steps: &'r mut Vec<Step>,
        at: V::At,
        walk: impl FnOnce(&mut Self, V::At) -> Walked<V::At>,
    ) -> Walked<V::At> {
        let mut v = Self { straight, steps };
        let rest = walk(&mut v, at)?;
        if v.has_arrived() { Ok(rest) } else { Err(v.lost(rest)) }
    }

    fn has_arrived(&self) -> bool {
        self.steps.is_empty()
    }

    /// Only the user's code can cause this, by changing its answer.
    #[cold]
    fn lost(&mut self, at: V::At) -> Stopped {
        self.fail(&at, 0, changed())
    }

    /// Takes the step into a sequence.
    fn progress(&mut self) -> Option<Progress> {
        match self.steps.pop()? {
            Step::Element { index, count, first } => Some(Progress { index, count, first }),
            _ => None,
        }
    }

    /// Finishes the element that was cut, and tells where to go on.
    #[inline(always)]
    fn finish_element(
        &mut self,
        at: V::At,
        progress: Progress,
        nests: bool,
        walk: &mut dyn FnMut(&mut Self, V::At) -> Walked<V::At>,
    ) -> Walked<(V::At, Progress)> {
        if self.has_arrived() {
            return Ok((at, progress));
        }
        match if nests { nested(self, at, walk) } else { walk(self, at) } {
            Ok(rest) if self.has_arrived() => Ok((rest, progress.at(progress.index + 1))),
            Ok(rest) => Err(self.lost(rest)),
            Err(_) => Err(self.context().unwind_element(progress)),
        }
    }
}

impl<V> Sealed for Reentry<'_, V> {}

impl<V: Visitor> Visitor for Reentry<'_, V> {
    type At = V::At;

    fn context(&mut self) -> &mut Context {
        self.straight.context()
    }

    fn position(&self, at: &V::At) -> u64 {
        self.straight.position(at)
    }

    fn part(
        &mut self,
        at: V::At,
        index: u32,
        walk: impl FnOnce(&mut Self, V::At) -> Walked<V::At>,
    ) -> Walked<V::At> {
        match next_move(self.steps, index) {
            Move::Pass => Ok(at),
            Move::Enter | Move::Straight => walk(self, at).map_err(|_| self.context().unwind_field(index)),
            Move::Lost => Err(self.lost(at)),
        }
    }

    fn slow_lens<const N: usize>(
        &mut self,
        at: V::At,
        lens: impl FnOnce() -> [LenValue; N],
    ) -> (V::At, [LenValue; N]) {
        if self.has_arrived() {
            return self.straight.slow_lens(at, lens);
        }
        let kept =
            |_| if let Some(Step::Len(len)) = self.steps.pop() { LenValue(len) } else { LenValue::UNUSED };
        (at, core::array::from_fn(kept))
    }

    fn next_part(&mut self, at: V::At, next: usize, ends: &[u64]) -> (V::At, usize) {
        match self.steps.last() {
            None => self.straight.next_part(at, next, ends),
            Some(&Step::Field(stopped)) => (at, next.max(stopped as usize)),
            Some(_) => (at, next),
        }
    }
}

impl<S: Sink> Reentry<'_, Writer<S>> {
    /// It is one function for each type, so that a struct's way back has no copy of its straight walk.
    #[inline(never)]
    fn write_field<T: Walk<F>, F: Attributes>(
        &mut self,
        at: S::Room,
        index: u32,
        value: &T,
        lens: F::Lens,
    ) -> Walked<S::Room> {
        match next_move(self.steps, index) {
            Move::Pass => Ok(at),
            Move::Straight => self.straight.field::<T, F>(at, index, value, lens),
            Move::Enter if const { !T::MAP.is_atom() } => {
                value.walk(self, at, lens).map_err(|_| self.context().unwind_field(index))
            }
            Move::Enter | Move::Lost => Err(self.lost(at)),
        }
    }
}

impl<S: Sink> Visit for Reentry<'_, Writer<S>> {
    #[inline]
    fn field<T: Walk<F>, F: Attributes>(
        &mut self,
        at: S::Room,
        index: u32,
        value: &T,
        lens: F::Lens,
    ) -> Walked<S::Room> {
        self.write_field::<T, F>(at, index, value, lens)
    }

    fn sequence<'a, T: Walk<F> + 'a, F: Attributes>(
        &mut self,
        at: S::Room,
        items: impl Runs<'a, T>,
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<S::Room> {
        let count = items.count() as u64;
        let (at, progress) = if self.has_arrived() {
            (self.straight.open_apart(at, items.count(), &rule)?, Progress::new(count))
        } else {
            let Some(progress) = self.progress().filter(|progress| progress.count == count) else {
                return Err(self.lost(at));
            };
            self.finish_element(at, progress, rule.is_buffer(), &mut |v, at| match items
                .run(progress.index as usize)
            {
                [item, ..] if const { !T::MAP.is_atom() } => item.walk(v, at, lens),
                _ => Err(v.lost(at)),
            })?
        };
        self.straight.sequence_from::<T, F>(at, items, progress.index as usize, &rule, lens)
    }

    fn boxed<T: Walk<F>, F: Attributes>(&mut self, at: S::Room, value: &T, lens: F::Lens) -> Walked<S::Room> {
        nested(self, at, &mut |v, at| v.write_field::<T, F>(at, 0, value, lens))
    }

    fn converted<W: Walk<F>, F: Attributes>(
        &mut self,
        at: S::Room,
        fidelity: Fidelity,
        lens: F::Lens,
        convert: impl Fn() -> Result<W>,
    ) -> Walked<S::Room> {
        if self.has_arrived() {
            self.straight.converted::<W, F>(at, fidelity, lens, convert)
        } else {
            Err(self.lost(at))
        }
    }

    fn collection<T: Walk<F>, F: Attributes, L: Listing<T, F>>(
        &mut self,
        at: S::Room,
        listing: L,
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<S::Room> {
        if self.has_arrived() {
            self.straight.collection::<T, F, L>(at, listing, rule, lens)
        } else {
            Err(self.lost(at))
        }
    }

    fn flat(&mut self, at: S::Room, flat: &dyn Flat) -> Walked<S::Room> {
        match self.steps.pop().unwrap_or(Step::Flat(0)) {
            Step::Flat(offset) if offset <= flat.size() => self.straight.flat_from(at, flat, offset),
            _ => Err(self.lost(at)),
        }
    }
}

impl VisitMut for Reentry<'_, Reader<'_, true>> {
    fn stance(&self) -> Stance {
        match self.straight.stance() {
            Stance::Arriving if !self.has_arrived() => Stance::Returning,
            stance => stance,
        }
    }

    #[inline(never)]
    fn field<T: Walk<F>, F: Attributes>(
        &mut self,
        at: Rest,
        index: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Walked<Rest> {
        match next_move(self.steps, index) {
            Move::Pass => Ok(at),
            Move::Straight => self.straight.field::<T, F>(at, index, value, lens),
            Move::Enter if const { !T::MAP.is_atom() } => {
                value.walk_mut(self, at, lens).map_err(|_| self.context().unwind_field(index))
            }
            Move::Enter | Move::Lost => Err(self.lost(at)),
        }
    }

    fn tag<T: Walk + Copy + PartialEq>(
        &mut self,
        at: Rest,
        current: impl FnOnce() -> T,
    ) -> Walked<(Rest, T)> {
        match next_move(self.steps, 0) {
            Move::Pass => Ok((at, current())),
            Move::Straight => self.straight.tag(at, current),
            Move::Enter | Move::Lost => Err(self.lost(at)),
        }
    }

    fn sequence<T: Walk<F>, F: Attributes>(
        &mut self,
        at: Rest,
        items: &mut (impl Storage<T> + ?Sized),
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<Rest> {
        let (at, progress) = if self.has_arrived() {
            self.straight.open_sequence::<T, F, _>(at, items, &rule)?
        } else {
            let Some(progress) = self.progress() else { return Err(self.lost(at)) };
            let finished = self.finish_element(at, progress, rule.is_buffer(), &mut |v, at| match items
                .items()
                .get_mut(progress.index as usize)
            {
                Some(item) if const { !T::MAP.is_atom() } => item.walk_mut(v, at, lens),
                _ => Err(v.lost(at)),
            });
            finished.inspect_err(|_| self.straight.keep_capacity::<T, F, _>(items, progress.count))?
        };
        self.straight.sequence_from::<T, F, _>(at, items, progress, rule.is_buffer(), lens)
    }

    fn text(&mut self, at: Rest, text: &mut String, rule: Rule) -> Walked<Rest> {
        if self.has_arrived() {
            return self.straight.text_apart(at, text, &rule);
        }
        match self.progress() {
            Some(progress) => self.straight.text_from(at, text, progress),
            None => Err(self.lost(at)),
        }
    }

    fn boxed<T: Walk<F>, F: Attributes>(&mut self, at: Rest, value: &mut T, lens: F::Lens) -> Walked<Rest> {
        if self.has_arrived() {
            return self.straight.boxed::<T, F>(at, value, lens);
        }
        nested(self, at, &mut |v, at| v.field::<T, F>(at, 0, value, lens))
    }

    fn buffered<W: Walk<F>, F: Attributes>(
        &mut self,
        at: Rest,
        arrival: Arrival,
        lens: F::Lens,
        accept: impl FnOnce(W, &mut dyn Allowance) -> Result<(), Refusal>,
    ) -> Walked<Rest> {
        let entered = match self.steps.pop() {
            None => Some((self.straight.begin_buffered(&at, arrival)?, W::blank())),
            Some(Step::Buffered(start)) => self.straight.reenter_buffered(start, arrival),
            Some(_) => None,
        };
        let Some((begun, mut wire)) = entered else { return Err(self.lost(at)) };
        let walked = wire.walk_mut(self, at, lens);
        self.straight.end_buffered::<W, F>(begun, walked, wire, accept)
    }

    fn flat(&mut self, at: Rest, flat: &mut dyn FlatMut) -> Walked<Rest> {
        match self.steps.pop().unwrap_or(Step::Flat(0)) {
            Step::Flat(offset) if offset <= flat.size() => self.straight.flat_from(at, flat, offset),
            _ => Err(self.lost(at)),
        }
    }

    fn dimensions(&mut self, at: Rest, count: usize) -> Walked<Rest> {
        if self.has_arrived() { self.straight.dimensions(at, count) } else { Ok(at) }
    }

    fn blanks<T: Walk>(&mut self, at: &Rest, count: u64) -> Result<Vec<T>> {
        self.straight.blanks(at, count)
    }

    fn pay(&mut self, size: usize) -> Result<()> {
        self.straight.pay(size)
    }
}
