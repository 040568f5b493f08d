//! Packs arrays and sub-buffers, whatever holds their elements.

use super::scan::{Direct, Scan};
use super::{NO_STEP, Sink, Subject, Within, Writer, encode};
use crate::codec::in_order;
use crate::error::Result;
use crate::type_map::{Step, TypeMap};
use crate::walk::context::with_stack;
use crate::walk::{Attributes, Out, Plain, Progress, Rule, Runs, Visitor, Walk, Walked, bulk, enter};

/// A sequence of atoms with their type erased.
struct Atoms<'a> {
    element: &'static TypeMap,
    count: usize,
    /// Where the run is that starts at an index, and how many atoms it has.
    run: &'a dyn Fn(usize) -> (*const u8, usize),
    /// Fills its output from an index on, within one run.
    encode: &'a dyn Fn(usize, &mut Out, bool) -> Result<()>,
}

impl<S: Sink> Writer<S> {
    /// Tells the sink of a sub-buffer of `count` elements that begins here.
    #[inline(always)]
    pub(super) fn announce<T: Walk<F>, F: Attributes>(
        &mut self,
        at: &S::Room,
        rule: &Rule,
        count: usize,
    ) -> Walked<()> {
        if const { S::IS_FLEXIBLE } && rule.uncounted().is_some() {
            self.sink.note_length(count as u64);
        }
        if const { S::IS_FLEXIBLE && T::MAP.has_no_bytes() } {
            let noted = self.sink.note_byteless(count as u64, T::MAP);
            self.check(at, 0, noted)?;
        }
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn send_sequence<'a, T: Walk<F> + 'a, F: Attributes>(
        &mut self,
        at: S::Room,
        items: impl Runs<'a, T>,
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<S::Room> {
        if const { !T::MAP.goes_in_runs() } {
            let mut at = self.open(at, items.count(), &rule)?;
            let may_lend = const { T::MAP.facts.permutes } && rule.stays && rule.is_buffer();
            let lent = if may_lend { self.lend_runs::<T, F, _>(&mut at, items) } else { 0 };
            return self.elements::<T, F>(at, items, lent, rule.is_buffer(), lens);
        }
        let run = items.run(0);
        let count = run.len() as u64;
        let size = const { T::MAP.facts.least };
        // No slice of elements this wide in memory is long enough to overflow.
        let len = if const { T::MAP.facts.least <= T::MAP.extent as u64 } {
            count * size + rule.head()
        } else {
            count.saturating_mul(size).saturating_add(rule.head())
        };
        if len > S::left(&at)
            || !rule.admits(count)
            || run.len() < items.count()
            || self.sink.lending().may_take(len)
        {
            return self.all_atoms::<T, F>(at, items, &rule.copied());
        }
        let written = S::put(
            self,
            at,
            len,
            NO_STEP,
            #[inline(always)]
            |out, swaps| {
                let (head, body) = out.split(rule.head() as usize);
                if rule.head() > 0 {
                    encode::<u64, Plain, S>(&count, head, swaps)?;
                }
                in_order!(S::IS_FLEXIBLE, swaps, bulk::encode::<T, F>(run, body))
            },
        );
        match written? {
            (rest, Ok(())) => Ok(rest),
            (rest, Err(error)) => {
                Err(self.context.fail_in_run(self.position(&rest) - count * size, size, 0, error))
            }
        }
    }

    /// Lends the first runs of elements that are too large for atoms, and tells how many elements those have.
    #[inline(never)]
    fn lend_runs<'a, T: Walk<F> + 'a, F: Attributes, R: Runs<'a, T>>(
        &mut self,
        at: &mut S::Room,
        items: R,
    ) -> usize {
        let mut index = 0;
        while let run @ [_, ..] = items.run(index)
            && !R::IS_SCATTERED
            && self.within == Within::Message
            && let Some(direct) = Direct::new(
                T::MAP,
                run.as_ptr().cast_mut().cast(),
                run.len(),
                self.position(at),
                self.sink.lending(),
            )
            && self.sink.lend(at, direct)
        {
            index += run.len();
        }
        index
    }

    /// Checks a sequence, and sends its count.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn open(&mut self, mut at: S::Room, count: usize, rule: &Rule) -> Walked<S::Room> {
        let count = count as u64;
        if !rule.admits(count) {
            at = self.refuse_count(at, count, &rule.copied())?;
        }
        if rule.head() == 0 {
            return Ok(at);
        }
        Ok(S::put(
            self,
            at,
            8,
            NO_STEP,
            #[inline(always)]
            |out, swaps| encode::<u64, Plain, S>(&count, out, swaps),
        )?
        .0)
    }

    #[cold]
    fn refuse_count(&mut self, at: S::Room, count: u64, rule: &Rule) -> Walked<S::Room> {
        match rule.check(count) {
            Ok(()) => Ok(at),
            Err(_) if self.subject == Subject::Target => Ok(at),
            // The error is for the window that gets this far.
            Err(_) if S::left(&at) == 0 && self.sink.is_past_window() && self.within == Within::Message => {
                self.refill(at, 1, 1)
            }
            Err(error) => Err(self.fail(&at, 0, error)),
        }
    }

    /// Goes on with a sequence from element `index`.
    #[inline]
    pub(crate) fn sequence_from<'a, T: Walk<F> + 'a, F: Attributes>(
        &mut self,
        at: S::Room,
        items: impl Runs<'a, T>,
        index: usize,
        rule: &Rule,
        lens: F::Lens,
    ) -> Walked<S::Room> {
        if const { T::MAP.goes_in_runs() } {
            self.atoms_from::<T, F, _>(at, items, index, rule)
        } else {
            self.elements::<T, F>(at, items, index, rule.is_buffer(), lens)
        }
    }

    /// A sequence of atoms that does not simply fit.
    #[inline(never)]
    fn all_atoms<'a, T: Walk<F> + 'a, F: Attributes>(
        &mut self,
        at: S::Room,
        items: impl Runs<'a, T>,
        rule: &Rule,
    ) -> Walked<S::Room> {
        let at = self.open_apart(at, items.count(), rule)?;
        self.atoms_from::<T, F, _>(at, items, 0, rule)
    }

    #[inline(never)]
    pub(crate) fn open_apart(&mut self, at: S::Room, count: usize, rule: &Rule) -> Walked<S::Room> {
        self.open(at, count, rule)
    }

    #[inline]
    fn atoms_from<'a, T: Walk<F> + 'a, F: Attributes, R: Runs<'a, T>>(
        &mut self,
        at: S::Room,
        items: R,
        index: usize,
        rule: &Rule,
    ) -> Walked<S::Room> {
        let run = |index| {
            let run = items.run(index);
            (run.as_ptr().cast(), if R::IS_SCATTERED { items.count() - index } else { run.len() })
        };
        let encode = |index: usize, out: &mut Out, swaps: bool| {
            if const { !S::WRITES } {
                Ok(())
            } else if const { R::IS_SCATTERED } {
                in_order!(
                    S::IS_FLEXIBLE,
                    swaps,
                    bulk::encode_scattered::<T, F>(|nth| &items.run(index + nth)[0], out)
                )
            } else {
                let run = &items.run(index)[..out.len() / bulk::size::<T, F>().max(1)];
                in_order!(S::IS_FLEXIBLE, swaps, bulk::encode::<T, F>(run, out))
            }
        };
        let may_lend = rule.stays && rule.is_buffer() && !R::IS_SCATTERED;
        self.atoms(
            at,
            &Atoms { element: T::MAP, count: items.count(), run: &run, encode: &encode },
            index,
            may_lend,
        )
    }

    #[inline(never)]
    fn atoms(
        &mut self,
        mut at: S::Room,
        atoms: &Atoms<'_>,
        mut index: usize,
        may_lend: bool,
    ) -> Walked<S::Room> {
        let size = atoms.element.facts.least;
        let wanted = |index: usize| ((atoms.count - index) as u64).saturating_mul(size);
        let lending = Some(self.sink.lending()).filter(|_| may_lend && self.within == Within::Message);
        at = self.sink.stretch(at, wanted(index));
        while wanted(index) > 0 {
            let (address, len) = (atoms.run)(index);
            let start = self.position(&at);
            let direct = lending
                .and_then(|lending| Direct::new(atoms.element, address.cast_mut(), len, start, lending));
            if direct.is_some_and(|direct| self.sink.lend(&mut at, direct)) {
                index += len;
                continue;
            }
            if S::left(&at) < size {
                let progress = Progress::new(atoms.count as u64).at(index as u64);
                at = self
                    .refill(at, size, (len as u64).saturating_mul(size))
                    .map_err(|_| self.context.unwind_element(progress))?;
            }
            let fit = (S::left(&at) / size).min(len as u64);
            let outcome;
            (at, outcome) =
                S::put(self, at, fit * size, NO_STEP, |out, swaps| (atoms.encode)(index, out, swaps))?;
            outcome.map_err(|error| self.context.fail_in_run(start, size, index as u64, error))?;
            index += fit as usize;
        }
        Ok(at)
    }

    /// The elements of a sequence of anything else, from `index` on.
    #[inline]
    fn elements<'a, T: Walk<F> + 'a, F: Attributes>(
        &mut self,
        mut at: S::Room,
        items: impl Runs<'a, T>,
        mut index: usize,
        is_buffer: bool,
        lens: F::Lens,
    ) -> Walked<S::Room> {
        if const { !T::MAP.facts.fixed } && self.context.depth.needs_room() {
            return with_stack(self, at, &mut move |v, at| {
                v.elements::<T, F>(at, items, index, is_buffer, lens)
            });
        }
        let nests = const { !T::MAP.is_atom() } && is_buffer;
        let level = self.context.depth.level();
        if nests {
            at = enter(self, at)?;
        }
        if const { !S::WRITES && T::MAP.facts.fixed } {
            (at, index) = self.pass_fixed(at, index, items.count(), T::MAP.facts.least)?;
        }
        while let run @ [_, ..] = items.run(index) {
            let mut run = run;
            if const { S::WRITES && T::MAP.is_small() } {
                let count;
                (at, count) = self.sink.put_small::<T, F>(at, run);
                index += count;
                // The next is too near the window's end, or is refused.
                run = &run[count..run.len().min(count + 1)];
            }
            for item in run {
                self.report(|scan| scan.enter(Step::Element { index: index as u64, count: 0, first: 0 }));
                match self.element::<T, F>(
                    at,
                    nests,
                    #[inline(always)]
                    |v, at| v.item::<T, F>(at, item, lens),
                ) {
                    Ok(rest) => at = rest,
                    Err(_) => {
                        return Err(self
                            .context
                            .unwind_element(Progress::new(items.count() as u64).at(index as u64)));
                    }
                }
                self.report(Scan::leave);
                index += 1;
            }
        }
        self.context.depth.leave(level);
        Ok(at)
    }

    /// Passes as many elements of `size` bytes as fit, and gives the index of the next.
    fn pass_fixed(&mut self, at: S::Room, index: usize, count: usize, size: u64) -> Walked<(S::Room, usize)> {
        let left = (count - index) as u64;
        let at = self.sink.stretch(at, left.saturating_mul(size));
        let fit = S::left(&at).checked_div(size).unwrap_or(left).min(left);
        Ok((S::put(self, at, fit * size, NO_STEP, |_, _| Ok(()))?.0, index + fit as usize))
    }

    #[inline(always)]
    fn item<T: Walk<F>, F: Attributes>(&mut self, at: S::Room, item: &T, lens: F::Lens) -> Walked<S::Room> {
        if const { !T::MAP.is_atom() } {
            return item.walk(self, at, lens);
        }
        // It has no bytes, but its proxies are called.
        let (rest, outcome) = S::put(self, at, 0, NO_STEP, |out, swaps| encode::<T, F, S>(item, out, swaps))?;
        self.check(&rest, 0, outcome).map(|()| rest)
    }

    /// Walks an element, and tells the sink if it is one of a sub-buffer and has had no bytes.
    #[inline(always)]
    pub(super) fn element<T: Walk<F>, F: Attributes>(
        &mut self,
        at: S::Room,
        is_buffer: bool,
        walk: impl FnOnce(&mut Self, S::Room) -> Walked<S::Room>,
    ) -> Walked<S::Room> {
        if const { !(S::IS_FLEXIBLE && T::MAP.may_have_no_bytes()) } {
            return walk(self, at);
        }
        let start = self.position(&at);
        let rest = walk(self, at)?;
        if is_buffer && self.position(&rest) == start {
            let noted = self.sink.note_byteless(1, T::MAP);
            self.check(&rest, 0, noted)?;
        }
        Ok(rest)
    }
}
