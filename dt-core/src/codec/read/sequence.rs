//! Unpacks arrays and sub-buffers, whatever holds their elements. They grow only as their bytes arrive.

use super::input::Rest;
use super::{NO_STEP, Reader, contradiction};
use crate::codec::in_order;
use crate::error::{Result, error};
use crate::walk::context::with_stack;
use crate::walk::memory::blank;
use crate::walk::{
    Attributes, Count, Growth, Progress, Rule, Stance, Storage, VisitMut, Visitor, Walk, Walked, atom, bulk,
    changed, enter, renew_each, size,
};
use alloc::vec::Vec;

/// Which counts a sequence takes.
#[derive(Clone, Copy)]
pub(super) enum Takes {
    /// Exactly this one.
    Only(usize),
    Any,
}

impl<const IS_FLEXIBLE: bool> Reader<'_, IS_FLEXIBLE> {
    #[inline(always)]
    fn count_of(&self, bytes: [u8; 8]) -> u64 {
        let count = u64::from_ne_bytes(bytes);
        if self.swaps() { count.swap_bytes() } else { count }
    }

    /// The count and the elements' bytes, if all are in the window and are allowed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn whole<'r>(&self, at: &'r Rest, rule: &Rule, size: usize) -> Option<(usize, &'r [u8])> {
        let (count, body) = match rule.count {
            Count::OnWire | Count::Late(_) => {
                let (head, body) = at.bytes().split_first_chunk()?;
                (self.count_of(*head), body)
            }
            Count::Given(given) => (given.get()?, at.bytes()),
            Count::Inline | Count::Dimensions => return None,
        };
        let count = usize::try_from(count).ok().filter(|_| count <= rule.max)?;
        (count <= body.len() / size).then(|| (count, &body[..count * size]))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn take_sequence<T: Walk<F>, F: Attributes, S: Storage<T> + ?Sized>(
        &mut self,
        at: Rest,
        storage: &mut S,
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<Rest> {
        if const { !T::MAP.goes_in_runs() } {
            let (at, progress) = self.open_sequence::<T, F, S>(at, storage, &rule)?;
            return self.sequence_from::<T, F, S>(at, storage, progress, rule.is_buffer(), lens);
        }
        if const { T::MAP.is_plain() && T::MAP.facts.least > 0 && S::GROWS }
            && !self.expects_length(&rule)
            && let Some((count, bytes)) = self.whole(&at, &rule, size::<T, F>())
            && (!self.keeps_shape() || count == storage.items().len())
        {
            // A plain type has no value to refuse.
            if let Growth::Vec(vec) = storage.growth() {
                vec.clear();
                if count > vec.capacity() {
                    self.make_room(self.position(&at), vec, count as u64)?;
                }
                let _ = in_order!(IS_FLEXIBLE, self.swaps(), bulk::append::<T, F>(vec, count, bytes));
            } else {
                if storage.items().len() != count {
                    let resized = self.account().resize_storage::<T, F>(storage, count as u64);
                    self.check(&at, 0, resized)?;
                }
                let Some(items) = Some(storage.items()).filter(|items| items.len() == count) else {
                    return Err(self.fail(&at, 0, changed()));
                };
                let _ = in_order!(IS_FLEXIBLE, self.swaps(), bulk::decode::<T, F>(items, bytes));
            }
            let len = bytes.len();
            self.promise(1, len as u64);
            return Ok(at.after(rule.head() as usize + len));
        }
        self.all_atoms::<T, F, S>(at, storage, &rule.copied(), lens)
    }

    #[inline(never)]
    fn all_atoms<T: Walk<F>, F: Attributes, S: Storage<T> + ?Sized>(
        &mut self,
        at: Rest,
        storage: &mut S,
        rule: &Rule,
        lens: F::Lens,
    ) -> Walked<Rest> {
        let (at, progress) = self.open_sequence::<T, F, S>(at, storage, rule)?;
        self.sequence_from::<T, F, S>(at, storage, progress, true, lens)
    }

    /// Reads the count of a sequence, and drops the elements that are too many.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn open_sequence<T: Walk<F>, F: Attributes, S: Storage<T> + ?Sized>(
        &mut self,
        at: Rest,
        storage: &mut S,
        rule: &Rule,
    ) -> Walked<(Rest, Progress)> {
        let grows = S::GROWS && !self.keeps_shape();
        let takes = if grows { Takes::Any } else { Takes::Only(storage.items().len()) };
        let (at, progress) = self.open(at, rule, takes, T::MAP.facts.least)?;
        if grows {
            let count = usize::try_from(progress.count).unwrap_or(usize::MAX);
            if let Growth::Vec(vec) = storage.growth() {
                vec.truncate(count);
            } else if storage.items().len() > count {
                self.check(&at, 0, storage.resize(count, T::blank))?;
            }
            if const { T::MAP.facts.lingers } {
                renew_each::<T, F>(storage.items());
            }
            if const { T::MAP.facts.least == 0 } {
                let charged = self.account().charge_empty::<T, F>(progress.count);
                self.check(&at, rule.head() as usize, charged)?;
            }
        }
        Ok((at, progress))
    }

    /// Reads and checks the count of a sequence whose elements have at least `least` bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn open(
        &mut self,
        at: Rest,
        rule: &Rule,
        takes: Takes,
        least: u64,
    ) -> Walked<(Rest, Progress)> {
        if let (true, Some(len)) = (self.expects_length(rule), rule.uncounted()) {
            self.compare_expected(&at, len.checked())?;
        }
        let (at, count) = match (rule.count, takes) {
            (Count::OnWire | Count::Late(_), _) => self.take(
                at,
                8,
                NO_STEP,
                #[inline(always)]
                |v, bytes| v.count_of(bytes.try_into().unwrap_or_default()),
            )?,
            // In a shaped target, the fields that give the length may not have come. It is checked at the end.
            (Count::Given(given), _) if self.stance() != Stance::Shaped => match given.get() {
                Some(count) => (at, count),
                None => return self.check(&at, 0, given.checked().and(Err(changed()))),
            },
            (_, Takes::Only(len)) => (at, len as u64),
            (_, Takes::Any) => (at, 0),
        };
        let is_usual = match takes {
            Takes::Only(len) => count == len as u64,
            Takes::Any if IS_FLEXIBLE && self.budget.size().is_none() => true,
            Takes::Any => count <= (at.len() as u64).checked_div(least).unwrap_or(u64::MAX),
        };
        if !is_usual || count > rule.max {
            self.check_count(&at, &rule.copied(), takes, count, least)?;
        }
        if rule.is_declared && rule.is_buffer() {
            self.promise(count, least);
        }
        let first = if IS_FLEXIBLE && rule.head() > 0 { self.position(&at) } else { 0 };
        Ok((at, Progress { index: 0, count, first }))
    }

    #[inline(never)]
    fn check_count(&mut self, at: &Rest, rule: &Rule, takes: Takes, count: u64, least: u64) -> Walked<()> {
        let checked = match takes {
            Takes::Only(len) if self.keeps_shape() && rule.head() > 0 && len as u64 != count => {
                Err(contradiction("count"))
            }
            Takes::Only(len) => rule.check_equal(count, len as u64).and_then(|()| rule.check_max(count)),
            Takes::Any => rule.check_max(count).and_then(|()| self.check_input(at, count, least)),
        };
        self.check(at, rule.head() as usize, checked)
    }

    /// Refuses a count that the input cannot hold, when the size of the input is known.
    pub(super) fn check_input(&self, at: &Rest, count: u64, least: u64) -> Result<()> {
        let left = self.budget.size().map_or(u64::MAX, |size| size.saturating_sub(self.position(at)));
        if count.saturating_mul(least) > left {
            let needed = u128::from(count) * u128::from(least);
            return Err(error!(
                Truncated,
                "{count} elements need at least {needed} bytes, but the input has only {left} more"
            ));
        }
        Ok(())
    }

    /// Goes on with a sequence. It overwrites the elements that are there, and then adds more.
    #[inline(always)]
    pub(crate) fn sequence_from<T: Walk<F>, F: Attributes, S: Storage<T> + ?Sized>(
        &mut self,
        at: Rest,
        storage: &mut S,
        progress: Progress,
        is_buffer: bool,
        lens: F::Lens,
    ) -> Walked<Rest> {
        let walked = if const { T::MAP.goes_in_runs() } {
            self.atoms::<T, F, S>(at, storage, progress)
        } else {
            self.elements::<T, F, S>(at, storage, progress, is_buffer, lens)
        };
        walked.inspect_err(|_| self.keep_capacity::<T, F, S>(storage, progress.count))
    }

    #[inline(never)]
    fn atoms<T: Walk<F>, F: Attributes, S: Storage<T> + ?Sized>(
        &mut self,
        mut at: Rest,
        storage: &mut S,
        mut progress: Progress,
    ) -> Walked<Rest> {
        let size = size::<T, F>();
        while progress.left() > 0 {
            if at.len() < size {
                if const { IS_FLEXIBLE && T::MAP.facts.permutes } && self.input.direct_len(&at) > 0 {
                    let count;
                    (at, count) = self.take_direct::<T, F, S>(at, storage, progress)?;
                    progress.index += count;
                    if count > 0 {
                        continue;
                    }
                }
                let more = self.refill(at, size, progress.left().saturating_mul(size as u64));
                at = more.map_err(|_| self.context.unwind_element(progress))?;
            }
            // Elements with no bytes at all are all here already.
            let here =
                at.len().checked_div(size).map_or(progress.left(), |fit| progress.left().min(fit as u64));
            let held = storage.items().len() as u64;
            if held == progress.index && S::GROWS {
                self.grow::<T, F, S>(&at, storage, progress, here)?;
            }
            let (index, swaps) = (progress.index as usize, self.swaps());
            let (count, outcome) = match storage.growth() {
                Growth::Vec(vec) if vec.len() == index => {
                    let count = here as usize;
                    (
                        count,
                        in_order!(
                            IS_FLEXIBLE,
                            swaps,
                            bulk::append::<T, F>(vec, count, &at.bytes()[..count * size])
                        ),
                    )
                }
                _ => {
                    let items = storage.items();
                    if !(progress.index + 1..=progress.count).contains(&(items.len() as u64)) {
                        return Err(self.fail(&at, 0, changed()));
                    }
                    let count = here.min((items.len() - index) as u64) as usize;
                    let bytes = &at.bytes()[..count * size];
                    (
                        count,
                        in_order!(
                            IS_FLEXIBLE,
                            swaps,
                            bulk::decode::<T, F>(&mut items[index..][..count], bytes)
                        ),
                    )
                }
            };
            if let Err(error) = outcome {
                return Err(self.context.fail_in_run(self.position(&at), size as u64, progress.index, error));
            }
            at = at.after(count * size);
            if const { IS_FLEXIBLE && T::MAP.facts.proxied } {
                self.note_proxied(&at, count * size);
            }
            progress.index += count as u64;
        }
        Ok(at)
    }

    /// Has the inlet put the next elements straight into their memory, if that can be done, and tells how many.
    #[inline(never)]
    fn take_direct<T: Walk<F>, F: Attributes, S: Storage<T> + ?Sized>(
        &mut self,
        at: Rest,
        storage: &mut S,
        progress: Progress,
    ) -> Walked<(Rest, u64)> {
        let (len, size) = (self.input.direct_len(&at), T::MAP.facts.least);
        let count = len.checked_div(size).filter(|&count| count * size == len && count <= progress.left());
        let is_in_place = self.stance() == Stance::Overwriting;
        let Some(count) = count.filter(|_| is_in_place || T::MAP.run_width(self.swaps()) == Some(1)) else {
            return Ok((at, 0));
        };
        let end = progress.index + count;
        if (storage.items().len() as u64) < end {
            let account = &mut self.account();
            let resized = match storage.growth() {
                Growth::Vec(vec) if progress.index == 0 => account.resize::<T, F>(vec, progress.count),
                Growth::Vec(vec) => {
                    account.reserve(vec, progress.count).map(|()| blank::extend::<T, F>(vec, end as usize))
                }
                _ => account.resize_storage::<T, F>(storage, progress.count),
            };
            self.check(&at, 0, resized)?;
        }
        let Some(items) = storage.items().get_mut(progress.index as usize..end as usize) else {
            return Err(self.fail(&at, 0, changed()));
        };
        let room = if is_in_place { &mut [] } else { bulk::dense_bytes::<T, F>(items) };
        let rest = self.input.fill(at, len, room).map_err(|error| self.context.interrupt(error))?;
        Ok((rest, count))
    }

    #[inline]
    fn elements<T: Walk<F>, F: Attributes, S: Storage<T> + ?Sized>(
        &mut self,
        mut at: Rest,
        storage: &mut S,
        progress: Progress,
        is_buffer: bool,
        lens: F::Lens,
    ) -> Walked<Rest> {
        if const { !T::MAP.facts.fixed } && self.context.depth.needs_room() {
            return with_stack(self, at, &mut move |v, at| {
                v.elements::<T, F, S>(at, storage, progress, is_buffer, lens)
            });
        }
        let nests = const { !T::MAP.is_atom() } && is_buffer;
        let level = self.context.depth.level();
        if nests {
            at = enter(self, at)?;
        }
        let mut index = progress.index;
        while index < progress.count {
            if const { IS_FLEXIBLE && T::MAP.facts.permutes } && self.input.direct_len(&at) > 0 {
                let count;
                (at, count) = self.take_direct::<T, F, S>(at, storage, progress.at(index))?;
                index += count;
                if count > 0 {
                    continue;
                }
            }
            if S::GROWS && storage.items().len() as u64 == index {
                self.add_blanks::<T, F, S>(&at, storage, progress.at(index))?;
            }
            let items = storage.items();
            if !(index + 1..=progress.count).contains(&(items.len() as u64)) {
                return Err(self.fail(&at, 0, changed()));
            }
            let mut items = &mut items[index as usize..];
            if const { T::MAP.is_small() } && !self.keeps_shape() {
                let (count, len) =
                    in_order!(IS_FLEXIBLE, self.swaps(), bulk::decode_small::<T, F>(items, at.bytes()));
                (at, index) = (at.after(len), index + count as u64);
                // The next is too near the window's end, or is refused.
                let end = items.len().min(count + 1);
                items = &mut items[count..end];
            }
            for item in items {
                match self.element::<T, F>(at, item, S::GROWS, lens) {
                    Ok(rest) => at = rest,
                    Err(_) => return Err(self.context.unwind_element(progress.at(index))),
                }
                index += 1;
            }
        }
        self.context.depth.leave(level);
        Ok(at)
    }

    #[inline(always)]
    fn element<T: Walk<F>, F: Attributes>(
        &mut self,
        at: Rest,
        item: &mut T,
        grows: bool,
        lens: F::Lens,
    ) -> Walked<Rest> {
        if const { T::MAP.is_atom() } {
            // It has no bytes, but its proxies are called.
            return self.check(&at, 0, atom::decode::<T, F, false>(item, &[])).map(|()| at);
        }
        if const { !T::MAP.may_have_no_bytes() } {
            return item.walk_mut(self, at, lens);
        }
        let start = self.position(&at);
        let rest = item.walk_mut(self, at, lens)?;
        if grows && !self.keeps_shape() && self.position(&rest) == start {
            let charged = self.account().charge_byteless(1, T::MAP);
            self.check(&rest, 0, charged)?;
        }
        Ok(rest)
    }

    /// Adds blanks for some of the elements that the window may hold, and at least one.
    #[inline]
    fn add_blanks<T: Walk<F>, F: Attributes, S: Storage<T> + ?Sized>(
        &mut self,
        at: &Rest,
        storage: &mut S,
        progress: Progress,
    ) -> Walked<()> {
        let here = match (at.len() as u64).checked_div(T::MAP.facts.least) {
            Some(fit) => self.budget.ahead::<T>(fit.min(progress.left())),
            None if T::MAP.facts.fixed => progress.left(),
            None => 0,
        };
        let more = here.saturating_add(1).min(progress.left());
        self.grow::<T, F, S>(at, storage, progress, more)?;
        if let Growth::Vec(vec) = storage.growth() {
            // A blank may hold a Box, which is only charged when it is visited.
            let batch = const { if T::MAP.facts.boxed { 1 } else { 1 + 4096 / (size_of::<T>() + 1) } };
            blank::extend::<T, F>(vec, vec.len() + (more as usize).min(batch));
        }
        Ok(())
    }

    /// Makes room for `more` elements. It doubles, but never past the count, which it takes at once if all their bytes
    /// are known to exist. Only a `Vec` has room without elements.
    #[inline(always)]
    fn grow<T: Walk<F>, F: Attributes, S: Storage<T> + ?Sized>(
        &mut self,
        at: &Rest,
        storage: &mut S,
        progress: Progress,
        more: u64,
    ) -> Walked<()> {
        let wanted = progress.index + more;
        let known = self.budget.input().saturating_sub(self.position(at));
        let is_sure =
            const { T::MAP.goes_in_runs() } && progress.left().saturating_mul(T::MAP.facts.least) <= known;
        let doubled =
            if is_sure { progress.count } else { wanted.max(2 * progress.index).min(progress.count) };
        match storage.growth() {
            Growth::Vec(vec) if wanted <= vec.capacity() as u64 => Ok(()),
            Growth::Vec(vec) => self.make_room(self.position(at), vec, doubled),
            _ => {
                let resized = self.account().resize_storage::<T, F>(storage, doubled);
                self.check(at, 0, resized)
            }
        }
    }

    #[inline]
    fn make_room<T>(&mut self, position: u64, vec: &mut Vec<T>, len: u64) -> Walked<()> {
        self.account().reserve(vec, len).map_err(|error| self.context.fail(position, error))
    }

    /// Fills the spare capacity of a holder that would drop it, or every window would reallocate.
    /// Doubling is enough for that, and bounds what the blanks themselves allocate.
    #[inline(always)]
    pub(crate) fn keep_capacity<T: Walk<F>, F: Attributes, S: Storage<T> + ?Sized>(
        &mut self,
        storage: &mut S,
        count: u64,
    ) {
        if const { IS_FLEXIBLE && !S::KEEPS_CAPACITY && size_of::<T>() > 0 }
            && let Growth::Vec(vec) = storage.growth()
            && self.context.is_paused()
        {
            let len = count.min(vec.capacity().min(2 * vec.len()) as u64) as usize;
            blank::extend::<T, F>(vec, len);
            self.budget.refund(((vec.capacity() - len) * size_of::<T>()) as u64);
        }
    }
}
