//! Unpacks arrays and sub-buffers, whatever holds their elements. They grow only as their bytes arrive.

use super::{Input, Mode, Unpacking, contradiction};
use crate::describe::{Step, TypeMap};
use crate::engine::resume::{Progress, with_room};
use crate::error::{Result, error};
use crate::memory::blank;
use crate::memory::bulk::{self, size};
use crate::walk::atom;
use crate::walk::form::{Form, Plain};
use crate::walk::rule::{Count, Rule};
use crate::walk::storage::{Growth, Storage};
use crate::walk::traits::{Walk, renew_each};
use crate::walk::visit::{Stopped, Walked};
use alloc::vec::Vec;
use core::num::NonZeroU64;

/// Which counts a sequence takes.
#[derive(Clone, Copy)]
pub(super) enum Takes {
    /// Exactly this one.
    Only(usize),
    /// Any, of elements that have at least this packed size.
    Any(u64),
}

impl<'a, const SWAP: bool, M: Mode> Unpacking<'_, 'a, SWAP, M> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn take_sequence<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        storage: &mut (impl Storage<T> + ?Sized),
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<&'a [u8]> {
        if const { T::MAP.is_atom() && T::MAP.is_plain() && T::MAP.facts.least > 0 }
            && let Growth::Vec(vec) = storage.growth()
            && let Some((count, bytes, rest)) = Self::whole(at, &rule, size::<T, F>())
        {
            vec.clear();
            if count > vec.capacity() {
                self.make_room(at, vec, count as u64)?;
            }
            // A plain type has no value to refuse.
            let _ = bulk::append::<T, F, SWAP>(vec, count, bytes);
            return Ok(rest);
        }
        if const { T::MAP.is_atom() && T::MAP.is_plain() && T::MAP.facts.least > 0 }
            && let Growth::Blanks = storage.growth()
            && let Some((count, bytes, rest)) = Self::whole(at, &rule, size::<T, F>())
        {
            if storage.items().len() != count {
                let resized = self.account().resize_storage::<T, F>(storage, count as u64);
                self.check(at, 0, resized)?;
            }
            let items = storage.items();
            if items.len() != count {
                return Err(self.walker.lost(&at));
            }
            let _ = bulk::decode::<T, F, SWAP>(items, bytes);
            return Ok(rest);
        }
        self.drive::<T, F, _>(at, storage, &rule.copied(), lens)
    }

    /// The slow twin of [`take_sequence`](Self::take_sequence). It overwrites the elements that are
    /// there, and then adds more.
    #[inline(never)]
    fn drive<T: Walk<F>, F: Form, S: Storage<T> + ?Sized>(
        &mut self,
        at: &'a [u8],
        storage: &mut S,
        rule: &Rule,
        lens: F::Lens,
    ) -> Walked<&'a [u8]> {
        if const { !T::MAP.facts.fixed } && self.walker.depth.needs_room() {
            return with_room(self, Self::depth, at, &mut move |v, at| {
                v.drive::<T, F, S>(at, storage, rule, lens)
            });
        }
        let is_new = !matches!(self.walker.peek(), Some(Step::Element { .. }));
        let takes =
            if S::GROWS { Takes::Any(T::MAP.facts.least) } else { Takes::Only(storage.items().len()) };
        let (mut at, mut progress) = self.open(at, rule, takes)?;
        if S::GROWS && is_new {
            let count = usize::try_from(progress.count).unwrap_or(usize::MAX);
            if let Growth::Vec(vec) = storage.growth() {
                vec.truncate(count);
            } else if storage.items().len() > count {
                let shortened = storage.resize(count, T::blank);
                self.check(at, 0, shortened)?;
            }
            if const { T::MAP.facts.lingers } {
                renew_each::<T, F>(storage.items());
            }
            let charged = self.account().charge_empty::<T, F>(progress.count);
            self.check(at, rule.head() as usize, charged)?;
        }
        let nests = const { !T::MAP.is_atom() } && rule.is_buffer();
        if nests {
            self.walker.enter(&at)?;
        }
        // The element that was begun is there, and so are those that are added, unless the storage lies.
        let mut least_len = if is_new { 0 } else { progress.index + 1 };
        loop {
            let items = storage.items();
            if !(least_len..=progress.count).contains(&(items.len() as u64)) {
                return Err(self.walker.lost(&at));
            }
            match self.fill::<T, F>(at, items, progress, S::GROWS, lens) {
                Ok(rest) => at = rest,
                Err(stopped) => {
                    if const { !S::KEEPS_CAPACITY } {
                        self.keep_capacity::<T, F>(storage.growth(), progress.count);
                    }
                    return Err(stopped);
                }
            }
            progress = progress.at(items.len());
            if const { !S::GROWS } || progress.index == progress.count {
                break;
            }
            least_len = progress.index + 1;
            (at, progress) = self.grow::<T, F>(at, storage, progress)?;
        }
        if nests {
            self.walker.leave();
        }
        Ok(at)
    }

    /// Adds the elements that the window holds, and a blank for the next. The capacity doubles, but
    /// never past the count, which it takes at once if all their bytes are known to exist.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn grow<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        storage: &mut (impl Storage<T> + ?Sized),
        progress: Progress,
    ) -> Walked<(&'a [u8], Progress)> {
        let left = progress.count - progress.index;
        // Elements with no bytes at all are all here already.
        let here = match (at.len() as u64).checked_div(T::MAP.facts.least) {
            Some(fit) if T::MAP.goes_in_runs() => fit.min(left),
            Some(fit) => self.notes.budget.ahead::<T>(fit.min(left)),
            None if T::MAP.facts.fixed => left,
            None => 0,
        };
        let wanted = progress.index + here.saturating_add(1).min(left);
        let known = self.notes.budget.input().saturating_sub(self.walker.position(&at));
        let is_sure = const { T::MAP.goes_in_runs() } && left.saturating_mul(T::MAP.facts.least) <= known;
        let doubled =
            if is_sure { progress.count } else { wanted.max(2 * progress.index).min(progress.count) };
        let Growth::Vec(vec) = storage.growth() else {
            let resized = self.account().resize_storage::<T, F>(storage, doubled);
            return self.check(at, 0, resized).map(|()| (at, progress));
        };
        if wanted > vec.capacity() as u64 {
            self.make_room(at, vec, doubled)?;
        }
        if const { !T::MAP.goes_in_runs() } {
            // A blank may hold a Box, which is only charged when it is visited.
            let batch = const { if T::MAP.facts.boxed { 1 } else { 1 + 4096 / (size_of::<T>() + 1) } };
            blank::extend::<T, F>(vec, (wanted as usize).min(vec.len() + batch));
            return Ok((at, progress));
        }
        let (bytes, rest) = at.split_at(here as usize * size::<T, F>());
        let outcome = bulk::append::<T, F, SWAP>(vec, here as usize, bytes);
        self.check_run::<T, F>(outcome, bytes, rest, progress)?;
        let progress = progress.at(vec.len());
        blank::extend::<T, F>(vec, wanted as usize);
        Ok((rest, progress))
    }

    /// Fills the spare capacity of a holder that would drop it, or every window would reallocate.
    /// Doubling is enough for that, and bounds what the blanks themselves allocate.
    fn keep_capacity<T: Walk<F>, F: Form>(&mut self, growth: Growth<'_, T>, count: u64) {
        if let Growth::Vec(vec) = growth
            && size_of::<T>() > 0
            && !self.walker.has_failed()
        {
            let len = count.min(vec.capacity().min(2 * vec.len()) as u64) as usize;
            blank::extend::<T, F>(vec, len);
            self.notes.budget.refund(((vec.capacity() - len) * size_of::<T>()) as u64);
        }
    }

    #[inline(never)]
    fn make_room<T>(&mut self, at: &'a [u8], vec: &mut Vec<T>, len: u64) -> Walked<()> {
        let reserved = self.account().reserve(vec, len);
        self.check(at, 0, reserved)
    }

    /// The count, the elements' bytes and what follows, if all are in the window and are allowed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn whole(at: &'a [u8], rule: &Rule, size: usize) -> Option<(usize, &'a [u8], &'a [u8])> {
        let (count, body) = match rule.count {
            Count::OnWire | Count::Late(_) => {
                let (head, body) = at.split_first_chunk()?;
                let count = u64::from_ne_bytes(*head);
                (if SWAP { count.swap_bytes() } else { count }, body)
            }
            Count::Given(given) => (given.get()?, at),
            _ => return None,
        };
        let count = usize::try_from(count).ok().filter(|_| count <= rule.max)?;
        let (bytes, rest) = body.split_at_checked(count.checked_mul(size)?)?;
        Some((count, bytes, rest))
    }

    /// Refuses a count that the input cannot hold, when the size of the input is known.
    #[inline]
    pub(super) fn check_input(&self, at: &'a [u8], count: u64, least: u64) -> Result<()> {
        let left = match (&self.input, self.notes.budget.size()) {
            (Input::Whole, _) => at.len() as u64,
            (_, Some(size)) => size.saturating_sub(self.walker.position(&at)),
            (_, None) => u64::MAX,
        };
        if count.saturating_mul(least) > left {
            let needed = u128::from(count) * u128::from(least);
            return Err(error!(
                Truncated,
                "{count} elements need at least {needed} bytes, but the input has only {left} more"
            ));
        }
        Ok(())
    }

    /// Reads and checks a sequence's count, or finds the element at which it stopped.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn open(&mut self, at: &'a [u8], rule: &Rule, takes: Takes) -> Walked<(&'a [u8], Progress)> {
        match (self.walker.pop(), takes) {
            (Some(Step::Element { count, .. }), Takes::Only(len)) if len as u64 != count => {
                Err(self.walker.lost(&at))
            }
            (Some(Step::Element { index, count, count_end }), _) => {
                Ok((at, Progress { index, count, count_end }))
            }
            (None | Some(Step::Count), _) => {
                let mut count = if let Takes::Only(len) = takes { len as u64 } else { 0 };
                let at = self.count(at, rule, takes, &mut count)?;
                let count_end = NonZeroU64::new(self.walker.position(&at)).filter(|_| rule.head() > 0);
                Ok((at, Progress { index: 0, count, count_end }))
            }
            (Some(_), _) => Err(self.walker.lost(&at)),
        }
    }

    #[inline(never)]
    fn cut_count(&mut self, at: &'a [u8], count: &mut u64) -> Walked<&'a [u8]> {
        self.cut_atom::<u64, Plain>(at, count).map_err(|_| self.walker.unwind(Step::Count))
    }

    /// Sets `count`, which starts as the only one that is taken, if there is such a one.
    #[inline]
    fn count(&mut self, mut at: &'a [u8], rule: &Rule, takes: Takes, count: &mut u64) -> Walked<&'a [u8]> {
        match (rule.count, at.split_at_checked(8)) {
            (Count::OnWire | Count::Late(_), Some((head, rest))) => {
                // Any bytes are a number.
                let _ = atom::decode::<u64, Plain, SWAP>(count, head);
                at = rest;
            }
            (Count::OnWire | Count::Late(_), None) => at = self.cut_count(at, count)?,
            // In a shaped target, the fields that give the length may not have come. It is checked at the end.
            (Count::Given(given), _) if !M::SHAPED => *count = self.check(at, 0, given.checked())?,
            _ => {}
        }
        let checked = match takes {
            Takes::Only(len) if M::SHAPED && len as u64 != *count => Err(contradiction("count")),
            Takes::Only(len) => rule.check_equal(*count, len as u64).and_then(|()| rule.check_max(*count)),
            Takes::Any(least) => rule.check_max(*count).and_then(|()| self.check_input(at, *count, least)),
        };
        self.check(at, rule.head() as usize, checked).map(|()| at)
    }

    #[cold]
    fn count_byteless(&mut self, at: &'a [u8], map: &TypeMap) -> Walked<&'a [u8]> {
        let charged = self.account().charge_byteless(1, map);
        self.check(at, 0, charged).map(|()| at)
    }

    /// Unwinds from element `progress.index`, each later one having at least `least` bytes.
    #[inline]
    fn stop_at(&mut self, progress: Progress, least: u64) -> Stopped {
        let later = (progress.count - progress.index - 1).saturating_mul(least);
        self.notes.needed = self.notes.needed.saturating_add(later);
        self.walker.unwind(progress.step())
    }

    /// Concludes a run of atoms, which were the `bytes` before `rest`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_run<T: Walk<F>, F: Form>(
        &mut self,
        outcome: Result<()>,
        bytes: &[u8],
        rest: &'a [u8],
        from: Progress,
    ) -> Walked<()> {
        if let Err(error) = outcome {
            let start = self.walker.position(&rest) - bytes.len() as u64;
            return Err(self.walker.fail_in_run(start, size::<T, F>(), from, error));
        }
        self.note(T::MAP.facts.proxied, bytes, rest);
        Ok(())
    }

    /// Fills `items` from `progress.index` to their end, which may be before the sequence's.
    #[inline]
    fn fill<T: Walk<F>, F: Form>(
        &mut self,
        mut at: &'a [u8],
        items: &mut [T],
        progress: Progress,
        grows: bool,
        lens: F::Lens,
    ) -> Walked<&'a [u8]> {
        let mut index = progress.index as usize;
        while index < items.len() {
            if const { T::MAP.goes_in_runs() } {
                let fit = at.len().checked_div(size::<T, F>()).unwrap_or(usize::MAX).min(items.len() - index);
                if fit > 0 {
                    let (bytes, rest) = at.split_at(fit * size::<T, F>());
                    let outcome = bulk::decode::<T, F, SWAP>(&mut items[index..index + fit], bytes);
                    self.check_run::<T, F>(outcome, bytes, rest, progress.at(index))?;
                    at = rest;
                    index += fit;
                }
            } else if const { !M::SHAPED && T::MAP.is_small() } {
                let (count, len) = bulk::decode_small::<T, F, SWAP>(&mut items[index..], at);
                at = &at[len..];
                index += count;
            }
            let Some(item) = items.get_mut(index) else { break };
            let is_watched = const { T::MAP.may_have_no_bytes() } && grows && !self.walker.is_resuming();
            let walked = if const { T::MAP.is_atom() } {
                self.cut_atom::<T, F>(at, item)
            } else {
                item.walk_mut(self, at, lens)
            };
            let walked = walked.and_then(|rest| match is_watched && rest.len() == at.len() {
                true => self.count_byteless(rest, T::MAP),
                false => Ok(rest),
            });
            match walked {
                Ok(rest) => at = rest,
                Err(_) => return Err(self.stop_at(progress.at(index), T::MAP.facts.least)),
            }
            index += 1;
        }
        Ok(at)
    }
}
