//! Packs arrays and sub-buffers, whatever holds their elements.

use super::sink::Sink;
use super::survey::Survey;
use super::{Packing, Subject, encode};
use crate::describe::{Step, TypeMap};
use crate::engine::resume::{Progress, with_room};
use crate::memory::bulk::size;
use crate::walk::form::{Form, Plain};
use crate::walk::rule::Rule;
use crate::walk::storage::Runs;
use crate::walk::traits::Walk;
use crate::walk::visit::{Visitor, Walked};

impl<S: Sink> Packing<'_, S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn send_sequence<'a, T: Walk<F> + 'a, F: Form>(
        &mut self,
        at: S,
        items: impl Runs<'a, T>,
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<S> {
        if const { !T::MAP.goes_in_runs() } {
            return self.elements::<T, F>(at, items, &rule, lens);
        }
        let run = items.run(0);
        let count = run.len() as u64;
        // No slice of elements this wide in memory is long enough to overflow.
        let bytes = if const { T::MAP.facts.least <= T::MAP.extent as u64 } {
            count * size::<T, F>() as u64 + rule.head()
        } else {
            count.saturating_mul(size::<T, F>() as u64).saturating_add(rule.head())
        };
        if bytes > at.room() || !rule.admits(count) || run.len() < items.count() {
            return self.atoms::<T, F, _>(at, items, &rule.copied());
        }
        let (head, body) = at.split(rule.head());
        if rule.head() > 0 {
            // A number always packs.
            let _ = head.put_atom::<u64, Plain>(&count);
        }
        self.run_of::<T, F>(body, run, Progress::new(count))
    }

    /// Checks a sequence and sends its count, or finds the element at which it stopped.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn open(&mut self, at: S, len: usize, rule: &Rule) -> Walked<(S, Progress)> {
        let progress = Progress::new(len as u64);
        match self.walker.pop() {
            Some(Step::Element { index, count, .. }) if count == progress.count => {
                Ok((self.walker.arrive(at), Progress { index, ..progress }))
            }
            None | Some(Step::Count) => Ok((self.count(at, progress.count, rule)?, progress)),
            Some(_) => Err(self.walker.lost(&at)),
        }
    }

    #[inline]
    fn count(&mut self, at: S, count: u64, rule: &Rule) -> Walked<S> {
        if !rule.admits(count)
            && self.subject == Subject::Source
            && let Err(error) = rule.check(count)
        {
            return Err(self.fail(at, 0, error));
        }
        if rule.head() == 0 {
            Ok(at)
        } else if at.room() >= 8 {
            let (head, rest) = at.split(8);
            let _ = head.put_atom::<u64, Plain>(&count);
            Ok(rest)
        } else {
            self.cut_count(at, count)
        }
    }

    #[inline(never)]
    fn cut_count(&mut self, at: S, count: u64) -> Walked<S> {
        self.cut_atom::<u64, Plain>(at, &count).map_err(|_| self.walker.unwind(Step::Count))
    }

    /// Sends atoms that are known to fit.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run_of<T: Walk<F>, F: Form>(&mut self, at: S, items: &[T], from: Progress) -> Walked<S> {
        let bytes = items.len() as u64 * size::<T, F>() as u64;
        let (head, rest) = at.split(bytes);
        if let Err(error) = head.put_atoms::<T, F>(items) {
            let start = self.walker.position(&rest) - bytes;
            return Err(self.walker.fail_in_run(start, size::<T, F>(), from, error));
        }
        Ok(rest)
    }

    /// The slow twin of a sequence of atoms.
    #[inline(never)]
    fn atoms<'a, T: Walk<F> + 'a, F: Form, R: Runs<'a, T>>(
        &mut self,
        at: S,
        items: R,
        rule: &Rule,
    ) -> Walked<S> {
        let (mut at, mut progress) = self.open(at, items.count(), rule)?;
        while progress.index < progress.count {
            if const { R::IS_SCATTERED } {
                let left = progress.count - progress.index;
                let fit = at.room().checked_div(size::<T, F>() as u64).unwrap_or(left).min(left);
                let (start, (head, rest)) =
                    (self.walker.position(&at), at.split(fit * size::<T, F>() as u64));
                if let Err(error) = head.put_scattered::<T, F>(items, progress.index as usize) {
                    return Err(self.walker.fail_in_run(start, size::<T, F>(), progress, error));
                }
                at = rest;
                progress.index += fit;
            }
            let run = items.run(progress.index as usize);
            let fit = at.room().checked_div(size::<T, F>() as u64).unwrap_or(u64::MAX).min(run.len() as u64);
            if fit > 0 {
                at = self.run_of::<T, F>(at, &run[..fit as usize], progress)?;
                progress.index += fit;
            }
            if let Some(next) = run.get(fit as usize) {
                at = self.cut_atom::<T, F>(at, next).map_err(|_| self.walker.unwind(progress.step()))?;
                progress.index += 1;
            }
        }
        Ok(at)
    }

    /// A sequence of anything else.
    #[inline(never)]
    fn elements<'a, T: Walk<F> + 'a, F: Form>(
        &mut self,
        at: S,
        items: impl Runs<'a, T>,
        rule: &Rule,
        lens: F::Lens,
    ) -> Walked<S> {
        if const { !T::MAP.facts.fixed } && self.walker.depth.needs_room() {
            return with_room(self, Self::depth, at, &mut move |v, at| {
                v.elements::<T, F>(at, items, rule, lens)
            });
        }
        let (mut at, progress) = self.open(at, items.count(), rule)?;
        let nests = const { !T::MAP.is_atom() } && rule.is_buffer();
        if nests {
            self.walker.enter(&at)?;
        }
        let mut index = progress.index as usize;
        loop {
            if const { Self::WRITES && T::MAP.is_small() } {
                let (count, len) = at.put_small::<T, F>(items.run(index));
                at = at.split(len as u64).1;
                index += count;
            }
            let Some(item) = items.run(index).first() else { break };
            if const { !Self::WRITES && T::MAP.facts.fixed } && at.room() >= T::MAP.facts.least {
                let left = (items.count() - index) as u64;
                let fit = at.room().checked_div(T::MAP.facts.least).unwrap_or(left).min(left);
                at = at.split(fit * T::MAP.facts.least).1;
                index += fit as usize;
                continue;
            }
            at = self.mark_if_due(at, progress.at(index).step())?;
            self.report(|survey| survey.enter(progress.at(index).step()));
            let walked = if const { T::MAP.is_hollow() } {
                self.hollow::<T, F>(at, item)
            } else if const { S::STREAMS && T::MAP.may_have_no_bytes() } && nests {
                self.watched(at, T::MAP, |v, at| item.walk(v, at, lens))
            } else {
                item.walk(self, at, lens)
            };
            match walked {
                Ok(rest) => at = rest,
                Err(_) => return Err(self.walker.unwind(progress.at(index).step())),
            }
            self.report(Survey::leave);
            index += 1;
        }
        if nests {
            self.walker.leave();
        }
        Ok(at)
    }

    /// Walks an element of a sub-buffer, and tells the sink if it has had no bytes.
    pub(super) fn watched(
        &mut self,
        at: S,
        element: &TypeMap,
        walk: impl FnOnce(&mut Self, S) -> Walked<S>,
    ) -> Walked<S> {
        let room = at.room();
        let rest = walk(self, at)?;
        if rest.room() == room {
            self.count_byteless(&rest, 1, element)?;
        }
        Ok(rest)
    }

    /// Calls the proxies of an element that has no bytes.
    fn hollow<T: Walk<F>, F: Form>(&mut self, at: S, value: &T) -> Walked<S> {
        match encode::<T, F, S>(value, Default::default()) {
            Ok(()) => Ok(at),
            Err(error) => Err(self.fail(at, 0, error)),
        }
    }
}
