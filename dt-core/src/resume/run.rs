//! Converts a window that lies inside one long run of plain values, as most windows of a large message do.
//!
//! The way to such a run stays the same but for its last index. So this only follows it down, and needs neither a
//! writer nor a reader. Wherever it finds anything else it stops with nothing done, and leaves the window to those.

use super::reentry::Place;
use crate::codec::{Erased, ErasedMut, in_order};
use crate::config::Config;
use crate::type_map::Step;
use crate::walk::memory::bulk::{self, size};
use crate::walk::{
    Attributes, Context, Growth, LenValue, Out, Rule, Runs, Sealed, Stance, Stopped, Storage, Visit,
    VisitMut, Visitor, Walk, Walked, atom,
};
use alloc::vec::Vec;

/// A longer way might need more stack.
const MOST_STEPS: usize = 24;

/// Follows a way down, to do a job at its end. It always stops there, or before.
pub(crate) struct InRun<'a, J> {
    steps: &'a [Step],
    context: Context,
    swaps: bool,
    job: J,
    /// Once the job is done, the index of the next element, and by how many bytes the place has moved.
    reached: Option<(u64, i64)>,
}

/// Fills a window, and puts the value that it cuts into the spill.
pub(crate) struct Giving<'a> {
    pub(super) window: &'a mut [u8],
    pub(super) spill: &'a mut Vec<u8>,
}

/// Takes bytes that follow the carry, and leaves the start of the value that they cut there.
pub(crate) struct Taking<'a> {
    pub(super) parts: &'a [&'a [u8]],
    pub(super) carry: &'a mut Vec<u8>,
    /// How far from the place they start. Unless that is 0, the carry is empty.
    pub(super) distance: i64,
    /// Gets how many of them are only the end of a value, and so are not used.
    pub(super) skipped: &'a mut usize,
}

impl Place {
    /// Tells whether it has filled the window, and has moved on to the end of the spill.
    #[inline]
    pub(super) fn give(
        &mut self,
        message: &dyn for<'a> Erased<InRun<'a, Giving<'a>>>,
        config: &Config,
        job: Giving<'_>,
    ) -> bool {
        if !self.is_in_run(job.window.len() as i64) {
            return false;
        }
        let mut v = InRun::new(&self.steps, config, Giving { ..job });
        let _ = message.show(&mut v, ());
        let reached = v.reached;
        self.move_in_run(reached)
    }

    /// Tells whether it has taken all, and has moved on to the start of the carry.
    #[inline]
    pub(super) fn take(
        &mut self,
        message: &mut dyn for<'a> ErasedMut<InRun<'a, Taking<'a>>>,
        config: &Config,
        job: Taking<'_>,
    ) -> bool {
        if !self.is_in_run(job.distance.wrapping_add(job.parts.iter().map(|part| part.len() as i64).sum())) {
            return false;
        }
        let mut v = InRun::new(&self.steps, config, Taking { ..job });
        let _ = message.show(&mut v, ());
        let reached = v.reached;
        self.move_in_run(reached)
    }

    /// Whether it is in a run that goes on past so many more bytes.
    #[inline]
    fn is_in_run(&self, distance: i64) -> bool {
        self.position.wrapping_add_signed(distance) < self.run_end && self.steps.len() <= MOST_STEPS
    }

    #[inline]
    fn move_in_run(&mut self, reached: Option<(u64, i64)>) -> bool {
        let (Some((next, moved)), Some(Step::Element { index, .. })) = (reached, self.steps.first_mut())
        else {
            return false;
        };
        *index = next;
        self.position = self.position.wrapping_add_signed(moved);
        true
    }
}

impl<'a, J> InRun<'a, J> {
    #[inline]
    fn new(steps: &'a [Step], config: &Config, job: J) -> Self {
        Self { steps, context: Context::new(config), swaps: config.swaps(), job, reached: None }
    }

    /// Takes the step into a sequence, and gives its index and its count.
    #[inline(always)]
    fn element(&mut self) -> Walked<(usize, u64)> {
        match self.steps.split_off_last() {
            Some(&Step::Element { index, count, .. }) => Ok((index as usize, count)),
            _ => Err(Stopped(())),
        }
    }
}

/// Whether these go in runs, and can neither be refused nor run the user's code.
const fn is_plain_atom<T: Walk<F>, F: Attributes>() -> bool {
    T::MAP.is_atom() && T::MAP.is_plain() && T::MAP.facts.least > 0
}

impl<J> Sealed for InRun<'_, J> {}

impl<J> Visitor for InRun<'_, J> {
    type At = ();

    fn context(&mut self) -> &mut Context {
        &mut self.context
    }

    #[inline(always)]
    fn part(&mut self, (): (), index: u32, walk: impl FnOnce(&mut Self, ()) -> Walked<()>) -> Walked<()> {
        match self.steps {
            [.., Step::Field(stopped)] if index < *stopped => Ok(()),
            [rest @ .., Step::Field(stopped)] if index == *stopped => {
                self.steps = rest;
                walk(self, ()).and(Err(Stopped(())))
            }
            _ => Err(Stopped(())),
        }
    }

    fn slow_part<const N: usize>(
        &mut self,
        (): (),
        index: u32,
        _: impl FnOnce() -> [LenValue; N],
        walk: impl FnOnce(&mut Self, (), [LenValue; N]) -> Walked<()>,
    ) -> Walked<()> {
        self.part((), index, |v, ()| {
            let kept = |_| {
                if let Some(&Step::Len(len)) = v.steps.split_off_last() {
                    LenValue(len)
                } else {
                    LenValue::UNUSED
                }
            };
            let lens = core::array::from_fn(kept);
            walk(v, (), lens)
        })
    }

    fn next_part(&mut self, (): (), next: usize, _: &[u64]) -> ((), usize) {
        (
            (),
            if let Some(&Step::Field(stopped)) = self.steps.last() {
                next.max(stopped as usize)
            } else {
                next
            },
        )
    }
}

impl Visit for InRun<'_, Giving<'_>> {
    #[inline]
    fn field<T: Walk<F>, F: Attributes>(
        &mut self,
        (): (),
        index: u32,
        value: &T,
        lens: F::Lens,
    ) -> Walked<()> {
        self.part(
            (),
            index,
            |v, ()| if const { T::MAP.is_atom() } { Ok(()) } else { value.walk(v, (), lens) },
        )
    }

    #[inline]
    fn sequence<'a, T: Walk<F> + 'a, F: Attributes>(
        &mut self,
        (): (),
        items: impl Runs<'a, T>,
        _: Rule,
        lens: F::Lens,
    ) -> Walked<()> {
        let (index, count) = self.element()?;
        let run = if count == items.count() as u64 { items.run(index) } else { &[] };
        if const { !T::MAP.is_atom() } {
            return run.first().map_or(Ok(()), |item| item.walk(self, (), lens));
        }
        let (Giving { window, spill }, size) = (&mut self.job, size::<T, F>().max(1));
        let (whole, end) = (window.len() / size, window.len().div_ceil(size));
        if const { is_plain_atom::<T, F>() } && end < run.len() {
            let (body, cut) = window.split_at_mut(whole * size);
            let _ = in_order!(true, self.swaps, bulk::encode::<T, F>(&run[..whole], Out::new(body)));
            spill.resize((end - whole) * size, 0);
            if end > whole {
                let _ = in_order!(
                    true,
                    self.swaps,
                    atom::encode::<T, F>(&run[whole], Out::new(&mut spill[..size]))
                );
                bulk::copy(&spill[..cut.len()], Out::new(cut));
            }
            self.reached = Some(((index + end) as u64, (end * size) as i64));
        }
        Err(Stopped(()))
    }

    fn boxed<T: Walk<F>, F: Attributes>(&mut self, (): (), value: &T, lens: F::Lens) -> Walked<()> {
        self.field::<T, F>((), 0, value, lens)
    }
}

impl Taking<'_> {
    /// Takes all into a run of `count` values, given that the place is at `index`, unless that would reach its end.
    #[inline]
    fn take<T: Walk<F>, F: Attributes, const SWAP: bool>(
        &mut self,
        storage: &mut (impl Storage<T> + ?Sized),
        (index, count): (usize, u64),
    ) -> Option<(u64, i64)> {
        let size = size::<T, F>().max(1);
        let start = usize::try_from(((index * size) as i64).checked_add(self.distance)?).ok()?;
        let len = self.parts.iter().fold(self.carry.len(), |len, part| len + part.len());
        let (mut next, end) = (start.div_ceil(size), (start + len) / size);
        let held = storage.items().len();
        let has_room = end <= held
            || matches!(storage.growth(), Growth::Vec(vec) if held == next && end <= vec.capacity());
        if end < next || end as u64 >= count || !has_room {
            return None;
        }
        *self.skipped = next * size - start;
        let mut skip = *self.skipped;
        let mut put = |bytes: &[u8]| {
            let count = bytes.len() / size;
            let _ = match storage.growth() {
                Growth::Vec(vec) if held < end => bulk::append::<T, F, SWAP>(vec, count, bytes),
                _ => storage
                    .items()
                    .get_mut(next..next + count)
                    .map_or(Ok(()), |items| bulk::decode::<T, F, SWAP>(items, bytes)),
            };
            next += count;
        };
        for part in self.parts {
            let skipped = skip.min(part.len());
            skip -= skipped;
            let lacking = (size - self.carry.len()) % size;
            let (head, rest) = part[skipped..].split_at(lacking.min(part.len() - skipped));
            let (body, tail) = rest.split_at(rest.len() - rest.len() % size);
            bulk::extend(self.carry, head);
            if self.carry.len() == size {
                put(&self.carry[..size]);
                self.carry.clear();
            }
            if !body.is_empty() {
                put(body);
            }
            bulk::extend(self.carry, tail);
        }
        Some((end as u64, (end as i64 - index as i64) * size as i64))
    }
}

impl VisitMut for InRun<'_, Taking<'_>> {
    fn stance(&self) -> Stance {
        Stance::Returning
    }

    #[inline]
    fn field<T: Walk<F>, F: Attributes>(
        &mut self,
        (): (),
        index: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Walked<()> {
        self.part(
            (),
            index,
            |v, ()| if const { T::MAP.is_atom() } { Ok(()) } else { value.walk_mut(v, (), lens) },
        )
    }

    #[inline]
    fn sequence<T: Walk<F>, F: Attributes>(
        &mut self,
        (): (),
        items: &mut (impl Storage<T> + ?Sized),
        _: Rule,
        lens: F::Lens,
    ) -> Walked<()> {
        let (index, count) = self.element()?;
        if const { !T::MAP.is_atom() } {
            let _ = items.items().get_mut(index).map(|item| item.walk_mut(self, (), lens));
        } else if const { is_plain_atom::<T, F>() } {
            self.reached =
                in_order!(true, self.swaps, Taking::take::<T, F>(&mut self.job, items, (index, count)));
        }
        Err(Stopped(()))
    }

    fn boxed<T: Walk<F>, F: Attributes>(&mut self, (): (), value: &mut T, lens: F::Lens) -> Walked<()> {
        self.field::<T, F>((), 0, value, lens)
    }
}
