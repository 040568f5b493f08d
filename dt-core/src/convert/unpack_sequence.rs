//! Unpacks arrays and sub-buffers, growing them only as their bytes arrive.

use super::bulk::{self, size};
use super::cursor::{Progress, changed};
use super::unpack::{Unpacking, contradiction};
use crate::describe::Step;
use crate::error::{Result, error};
use crate::walk::form::{Form, Plain};
use crate::walk::traits::Walk;
use crate::walk::visit::{Count, Rule, Visitor};
use crate::walk::{atom, blank};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem::take;
use core::num::NonZeroU64;

/// What a sequence is unpacked into.
#[derive(Clone, Copy)]
pub(super) enum Holder {
    /// Exactly this many elements.
    Fixed(usize),
    /// Any number, each of at least this packed size.
    Growing(u64),
}

impl<'a, const SWAP: bool, const FROZEN: bool> Unpacking<'_, 'a, SWAP, FROZEN> {
    /// The count, the elements' bytes and what follows, if all are in the window and are allowed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn whole(at: &'a [u8], rule: &Rule, size: usize) -> Option<(usize, &'a [u8], &'a [u8])> {
        let (count, body) = match rule.count {
            Count::OnWire => {
                let (head, body) = at.split_first_chunk()?;
                let count = u64::from_ne_bytes(*head);
                (if SWAP { count.swap_bytes() } else { count }, body)
            }
            Count::Given(given) => (given.get()?, at),
            Count::Inline => return None,
        };
        let count = usize::try_from(count).ok().filter(|_| count <= rule.max)?;
        let (bytes, rest) = body.split_at_checked(count.checked_mul(size)?)?;
        Some((count, bytes, rest))
    }

    /// Refuses a count that the input cannot hold, when all of the input is known.
    #[inline]
    pub(super) fn check_input(&self, at: &[u8], count: u64, least: u64) -> Result<()> {
        if self.complete && count.saturating_mul(least) > at.len() as u64 {
            let (needed, left) = (u128::from(count) * u128::from(least), at.len());
            return Err(error!(
                Truncated,
                "{count} elements need at least {needed} bytes, but the input has only {left} more"
            ));
        }
        Ok(())
    }

    /// Reads and checks a sequence's count, or finds the element at which it stopped.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn open(&mut self, at: &'a [u8], rule: &Rule, holder: Holder) -> Option<(&'a [u8], Progress)> {
        match self.state.cursor.steps.pop() {
            Some(Step::Element { index, count, count_end }) if !matches!(holder, Holder::Fixed(len) if len as u64 != count) => {
                Some((at, Progress { index, count, count_end }))
            }
            None | Some(Step::Count) => {
                let mut count = if let Holder::Fixed(len) = holder { len as u64 } else { 0 };
                let at = self.count(at, rule, holder, &mut count)?;
                let count_end = NonZeroU64::new(self.position(at)).filter(|_| rule.head() > 0);
                Some((at, Progress { index: 0, count, count_end }))
            }
            Some(_) => self.fail(at, 0, changed()),
        }
    }

    /// Sets `count`, which starts as the length of a fixed holder.
    #[inline]
    fn count(&mut self, mut at: &'a [u8], rule: &Rule, holder: Holder, count: &mut u64) -> Option<&'a [u8]> {
        match (rule.count, at.split_at_checked(8)) {
            (Count::OnWire, Some((head, rest))) => {
                at = atom::decode::<u64, Plain, SWAP>(count, head).ok().map(|()| rest)?
            }
            (Count::OnWire, None) => {
                at = self.cut_atom::<u64, Plain>(at, count).or_else(|| self.state.cursor.stop(Step::Count))?
            }
            // When frozen, the fields that give the length may not have come. It is checked at the end.
            (Count::Given(given), _) if !FROZEN => match given.checked() {
                Ok(given) => *count = given,
                Err(error) => return self.fail(at, 0, error),
            },
            _ => {}
        }
        let checked = match holder {
            Holder::Fixed(len) if FROZEN && len as u64 != *count => Err(contradiction("count")),
            Holder::Fixed(len) => rule.check_equal(*count, len as u64).and_then(|()| rule.check_max(*count)),
            Holder::Growing(least) => {
                rule.check_max(*count).and_then(|()| self.check_input(at, *count, least))
            }
        };
        match checked {
            Ok(()) => Some(at),
            Err(error) => self.fail(at, rule.head() as usize, error),
        }
    }

    /// Unwinds from element `progress.index`, each later one having at least `least` bytes.
    #[inline]
    fn stop_at<R>(&mut self, progress: Progress, least: u64) -> Option<R> {
        let later = (progress.count - progress.index - 1).saturating_mul(least);
        self.state.needed = self.state.needed.saturating_add(later);
        self.state.cursor.stop(progress.step())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_run(&mut self, outcome: Result<()>, at: &[u8], size: usize, from: Progress) -> Option<()> {
        let Err(error) = outcome else { return Some(()) };
        let start = self.position(at);
        self.error = Some(self.state.cursor.fail_in_run(error, start, size, from));
        None
    }

    /// Fills `items` from `progress.index` to their end, which may be before the sequence's.
    #[inline]
    fn fill<T: Walk<F>, F: Form>(
        &mut self,
        mut at: &'a [u8],
        items: &mut [T],
        progress: Progress,
        lens: F::Lens,
    ) -> Option<&'a [u8]> {
        let (mut index, least) = (progress.index as usize, T::MAP.facts.least);
        if const { T::MAP.goes_in_runs() } {
            let size = size::<T, F>();
            while index < items.len() {
                let fit = at.len().checked_div(size).unwrap_or(usize::MAX).min(items.len() - index);
                if fit > 0 {
                    let (bytes, rest) = at.split_at(fit * size);
                    let outcome = bulk::decode::<T, F, SWAP>(&mut items[index..index + fit], bytes);
                    self.check_run(outcome, at, size, progress.at(index))?;
                    self.note::<T, F>(bytes, rest);
                    (at, index) = (rest, index + fit);
                }
                if let Some(item) = items.get_mut(index) {
                    at = self
                        .cut_atom::<T, F>(at, item)
                        .or_else(|| self.stop_at(progress.at(index), least))?;
                    index += 1;
                }
            }
        } else {
            loop {
                if const { !FROZEN && T::MAP.is_small() } {
                    let (count, len) =
                        bulk::decode_small::<T, F, SWAP>(items.get_mut(index..).unwrap_or_default(), at);
                    (at, index) = (&at[len..], index + count);
                }
                let Some(item) = items.get_mut(index) else { break };
                let rest = if const { T::MAP.is_hollow() } {
                    self.cut_atom::<T, F>(at, item)
                } else {
                    item.walk_mut(self, at, lens)
                };
                match rest {
                    Some(rest) => (at, index) = (rest, index + 1),
                    None => return self.stop_at(progress.at(index), least),
                }
            }
        }
        Some(at)
    }

    /// Runs `body` one level deeper, if the sequence is one that counts as a level.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn nested<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        rule: &Rule,
        body: impl FnOnce(&mut Self) -> Option<&'a [u8]>,
    ) -> Option<&'a [u8]> {
        let nests = const { !T::MAP.is_atom() } && !matches!(rule.count, Count::Inline);
        if nests && let Err(error) = self.depth.enter() {
            return self.fail(at, 0, error);
        }
        let rest = body(self)?;
        if nests {
            self.depth.leave();
        }
        Some(rest)
    }

    #[inline(never)]
    pub(super) fn fill_slice<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        items: &mut [T],
        rule: &Rule,
        lens: F::Lens,
    ) -> Option<&'a [u8]> {
        let (at, progress) = self.open(at, rule, Holder::Fixed(items.len()))?;
        self.nested::<T, F>(at, rule, |v| v.fill::<T, F>(at, items, progress, lens))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn fill_vec<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        vec: &mut Vec<T>,
        rule: Rule,
        lens: F::Lens,
    ) -> Option<&'a [u8]> {
        if const { T::MAP.is_atom() && T::MAP.is_plain() && T::MAP.facts.least > 0 }
            && let Some((count, bytes, rest)) = Self::whole(at, &rule, size::<T, F>())
        {
            vec.clear();
            if count > vec.capacity() {
                self.make_room(at, vec, count as u64)?;
            }
            // A plain type has no value to refuse.
            return bulk::append::<T, F, SWAP>(vec, count, bytes).ok().map(|()| rest);
        }
        self.grow::<T, F>(at, vec, &rule.copied(), lens)
    }

    #[inline(never)]
    fn make_room<T>(&mut self, at: &'a [u8], vec: &mut Vec<T>, len: u64) -> Option<()> {
        match self.account().reserve(vec, len) {
            Ok(()) => Some(()),
            Err(error) => self.fail(at, 0, error),
        }
    }

    /// The slow twin of [`fill_vec`](Self::fill_vec). It overwrites the elements that are there, and
    /// then adds more, doubling the capacity but never past the count.
    #[inline(never)]
    fn grow<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        vec: &mut Vec<T>,
        rule: &Rule,
        lens: F::Lens,
    ) -> Option<&'a [u8]> {
        let least = T::MAP.facts.least;
        let fresh = !matches!(self.state.cursor.steps.last(), Some(Step::Element { .. }));
        let (at, mut progress) = self.open(at, rule, Holder::Growing(least))?;
        if fresh {
            vec.truncate(usize::try_from(progress.count).unwrap_or(usize::MAX));
            if let Err(error) = self.account().charge_empty::<T, F>(progress.count) {
                return self.fail(at, rule.head() as usize, error);
            }
        }
        self.nested::<T, F>(at, rule, |v| {
            let mut at = at;
            loop {
                at = v.fill::<T, F>(at, vec, progress, lens)?;
                let len = vec.len();
                progress = progress.at(len);
                let left = progress.count - progress.index;
                if left == 0 {
                    return Some(at);
                }
                // Elements with no bytes at all are all here already; of others, what the window holds.
                let here = match (at.len() as u64).checked_div(least) {
                    Some(fit) => fit.min(left),
                    None if T::MAP.facts.fixed => left,
                    None => 0,
                };
                let wanted = progress.index + here.saturating_add(1).min(left);
                if wanted > vec.capacity() as u64 {
                    v.make_room(at, vec, wanted.max(2 * progress.index).min(progress.count))?;
                }
                if const { T::MAP.goes_in_runs() } {
                    let (bytes, rest) = at.split_at(here as usize * size::<T, F>());
                    let outcome = bulk::append::<T, F, SWAP>(vec, here as usize, bytes);
                    v.check_run(outcome, at, size::<T, F>(), progress)?;
                    v.note::<T, F>(bytes, rest);
                    (at, progress) = (rest, progress.at(vec.len()));
                    blank::extend::<T, F>(vec, wanted as usize);
                } else {
                    // A blank may hold a Box, which is only charged when it is visited.
                    let batch =
                        const { if T::MAP.facts.boxed { 1 } else { 1 + 4096 / (size_of::<T>() + 1) } };
                    blank::extend::<T, F>(vec, (wanted as usize).min(len + batch));
                }
            }
        })
    }

    pub(super) fn fill_box<T: Walk<F>, F: Form>(
        &mut self,
        at: &'a [u8],
        items: &mut Box<[T]>,
        rule: Rule,
        lens: F::Lens,
    ) -> Option<&'a [u8]> {
        let mut vec = take(items).into_vec();
        let rest = self.fill_vec::<T, F>(at, &mut vec, rule, lens);
        if let (None, None, Some(&Step::Element { count, .. })) =
            (rest, &self.error, self.state.cursor.steps.last())
        {
            // A box has no spare capacity. Blanks keep it, or every window would reallocate.
            // Doubling is enough for that, and bounds what the blanks themselves allocate.
            if size_of::<T>() > 0 {
                let len = count.min(vec.capacity().min(2 * vec.len()) as u64);
                blank::extend::<T, F>(&mut vec, len as usize);
            }
        }
        *items = vec.into_boxed_slice();
        rest
    }
}
