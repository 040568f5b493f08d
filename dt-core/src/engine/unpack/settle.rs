//! The visitor that unpacks the staged values of an assembler from its stash, once all has arrived.

use super::{Growing, Input, Intake, contradiction};
use crate::config::Config;
use crate::depth::Depth;
use crate::describe::Step;
use crate::engine::budget::Budget;
use crate::engine::message::MessageMut;
use crate::engine::resume::{Failure, Outcome, Progress, changed};
use crate::engine::stash::Stash;
use crate::error::{Error, Result};
use crate::memory::ledger::Heap;
use crate::number::length::Length;
use crate::walk::form::Form;
use crate::walk::rule::Rule;
use crate::walk::stage::{Allowance, Arrival, Refusal};
use crate::walk::storage::{FlatMut, Storage};
use crate::walk::traits::Walk;
use crate::walk::visit::{Sealed, Stance, Stopped, StructureMut, VisitMut, Visitor, Walked, halves};
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

/// Unpacks each stage into its place. An error comes with the range of the stage at fault.
pub(crate) fn settle<const SWAP: bool>(
    message: &mut impl MessageMut,
    stash: &Stash,
    config: &Config,
    budget: Budget,
) -> Result<(), (Error, Range<u64>)> {
    let mut intake = Intake::new(config);
    intake.notes.budget = budget;
    let mut v = Settle::<SWAP> {
        stash,
        intake,
        depth: Depth::new(config.max_depth),
        heap: None,
        range: 0..0,
        failure: None,
    };
    let _ = message.walk_mut(&mut v, ());
    v.failure.map_or(Ok(()), |failure| Err((message.outline().explain(*failure), v.range)))
}

/// It passes all but the stages, so it needs no position.
struct Settle<'a, const SWAP: bool> {
    stash: &'a Stash,
    intake: Intake,
    depth: Depth,
    heap: Option<Heap>,
    /// Of the latest stage.
    range: Range<u64>,
    failure: Option<Box<Failure>>,
}

impl<const SWAP: bool> Settle<'_, SWAP> {
    fn unwind(&mut self, step: Step) -> Stopped {
        self.failure.iter_mut().for_each(|failure| failure.trail.push(step));
        Stopped(())
    }

    /// Runs `walk` one level deeper.
    fn nested(&mut self, mut walk: impl FnMut(&mut Self) -> Walked<()>) -> Walked<()> {
        let outer = self.depth;
        let walked = outer.deeper(|depth| {
            self.depth = depth;
            walk(self)
        });
        self.depth = outer;
        walked.map_err(|error| self.fail((), 0, error))?
    }
}

impl<const SWAP: bool> Sealed for Settle<'_, SWAP> {}

impl<const SWAP: bool> Visitor for Settle<'_, SWAP> {
    type At = ();

    fn part(&mut self, (): (), index: u32, walk: impl FnOnce(&mut Self, ()) -> Walked<()>) -> Walked<()> {
        walk(self, ()).map_err(|_| self.unwind(Step::Field(index)))
    }

    fn slow_part<const N: usize>(
        &mut self,
        (): (),
        index: u32,
        lens: impl FnOnce() -> [Length; N],
        walk: impl FnOnce(&mut Self, (), [Length; N]) -> Walked<()>,
    ) -> Walked<()> {
        self.part((), index, |v, ()| walk(v, (), lens()))
    }

    fn fail(&mut self, (): (), _: usize, error: Error) -> Stopped {
        self.failure = Some(Failure::new(error.after(self.range.start)));
        Stopped(())
    }
}

impl<const SWAP: bool> VisitMut for Settle<'_, SWAP> {
    halves!(structure);

    fn field<T: Walk<F>, F: Form>(&mut self, (): (), index: u32, value: &mut T, lens: F::Lens) -> Walked<()> {
        if const { T::MAP.facts.fixed } {
            Ok(())
        } else {
            self.part((), index, |v, ()| value.walk_mut(v, (), lens))
        }
    }

    fn array<T: Walk<F>, F: Form>(&mut self, (): (), items: &mut [T], lens: F::Lens) -> Walked<()> {
        if const { !T::MAP.facts.fixed } {
            for (index, item) in items.iter_mut().enumerate() {
                item.walk_mut(self, (), lens).map_err(|_| self.unwind(Progress::new(0).at(index).step()))?;
            }
        }
        Ok(())
    }
}

impl<const SWAP: bool> StructureMut<()> for Settle<'_, SWAP> {
    fn staged<W: Walk<F>, F: Form>(
        &mut self,
        (): (),
        arrival: Arrival,
        lens: F::Lens,
        accept: impl FnOnce(W, &mut dyn Allowance) -> Result<(), Refusal>,
    ) -> Walked<()> {
        let stage =
            self.stash.get(self.intake.resume.place.stages).ok_or_else(|| self.fail((), 0, changed()))?;
        self.range = stage.range();
        self.intake.resume.place.position = stage.start;
        let ending = self.intake.walk_window::<SWAP, Growing>(
            self.depth,
            self.stash.bytes(stage),
            Input::Whole,
            |v, at| {
                v.walker.heap = self.heap;
                v.take_stage::<W, F>(at, arrival, lens, accept)
            },
        );
        match ending {
            Ok(Outcome::Done) if self.intake.position() == self.range.end => Ok(()),
            Ok(_) => Err(self.fail((), 0, contradiction("count or tag"))),
            Err(failure) => {
                self.failure = Some(failure);
                Err(Stopped(()))
            }
        }
    }

    fn sequence<T: Walk<F>, F: Form>(
        &mut self,
        (): (),
        storage: &mut (impl Storage<T> + ?Sized),
        _: Rule,
        lens: F::Lens,
    ) -> Walked<()> {
        if const { T::MAP.facts.fixed } {
            Ok(())
        } else {
            self.nested(|v| v.array::<T, F>((), storage.items(), lens))
        }
    }

    fn boxed<T: Walk<F>, F: Form>(&mut self, (): (), value: &mut T, lens: F::Lens) -> Walked<()> {
        self.nested(|v| v.field::<T, F>((), 0, value, lens))
    }

    fn text(&mut self, (): (), _: &mut String, _: Rule) -> Walked<()> {
        Ok(())
    }

    fn flat(&mut self, (): (), _: &mut dyn FlatMut) -> Walked<()> {
        Ok(())
    }

    fn dimensions(&mut self, (): (), _: usize) -> Walked<()> {
        Ok(())
    }

    /// Every tag keeps its value, so no array needs new elements.
    fn blanks<T: Walk>(&mut self, (): &(), _: u64) -> Result<Vec<T>> {
        Err(changed())
    }

    #[inline(always)]
    fn heap(&mut self) -> &mut Option<Heap> {
        &mut self.heap
    }

    /// The shape has been paid for.
    fn pay(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    fn stance(&mut self) -> Stance {
        Stance::Settling
    }

    #[inline(always)]
    fn guard(&mut self, _: bool) -> bool {
        false
    }

    fn start_of_part(&mut self, (): &()) -> u64 {
        0
    }

    fn refuse(&mut self, index: u32, _: u64, error: Error) -> Stopped {
        self.fail((), 0, error);
        self.unwind(Step::Field(index))
    }
}
