//! Compares the sub-buffers of a field with a `len` whose fields came after them.

use super::form::Form;
use super::rule::Rule;
use super::stage::{Cost, Entry, Listing};
use super::storage::{Flat, Runs};
use super::traits::Walk;
use super::visit::{
    Sealed, Stance, Stopped, Structure, StructureMut, Visit, VisitMut, Visitor, Walked, halves,
};
use crate::config::{Config, Encoding};
use crate::depth::Depth;
use crate::error::{Error, Result};
use crate::memory::ledger::Heap;

/// Checks field `index`, if all that its `lens` read has just arrived. A target that is filled out of
/// order is checked at the end.
#[inline]
pub fn recheck<T: Walk<F>, F: Form, V: VisitMut>(
    v: &mut V,
    at: V::At,
    index: u32,
    value: &T,
    lens: impl FnOnce() -> F::Lens,
) -> Walked<V::At> {
    if !matches!(v.structure().stance(), Stance::Arriving | Stance::Settling) {
        return Ok(at);
    }
    let mut visitor = Recheck { heap: *v.structure().heap(), error: None };
    let _ = value.walk(&mut visitor, (), lens());
    let Some(error) = visitor.error else { return Ok(at) };
    let position = v.structure().start_of_part(&at);
    Err(v.structure().refuse(index, position, error))
}

/// It goes only as deep as late lengths do, so a tree of them is checked in linear time.
struct Recheck {
    heap: Option<Heap>,
    error: Option<Error>,
}

impl Recheck {
    fn check(&mut self, rule: &Rule, count: usize) -> Walked<()> {
        rule.check(count as u64).map_err(|error| self.fail((), 0, error))
    }
}

impl Sealed for Recheck {}

impl Visitor for Recheck {
    type At = ();

    fn fail(&mut self, (): (), _: usize, error: Error) -> Stopped {
        self.error = Some(error);
        Stopped(())
    }
}

impl Visit for Recheck {
    halves!(structure);

    fn field<T: Walk<F>, F: Form>(&mut self, (): (), _: u32, value: &T, lens: F::Lens) -> Walked<()> {
        if const { F::IS_LATE } { value.walk(self, (), lens) } else { Ok(()) }
    }

    fn array<T: Walk<F>, F: Form>(&mut self, (): (), items: &[T], lens: F::Lens) -> Walked<()> {
        if const { !F::IS_LATE } {
            return Ok(());
        }
        items.iter().try_for_each(|item| item.walk(self, (), lens))
    }
}

impl Structure<()> for Recheck {
    fn sequence<'a, T: Walk<F> + 'a, F: Form>(
        &mut self,
        (): (),
        items: impl Runs<'a, T>,
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<()> {
        self.check(&rule, items.count())?;
        let mut index = 0;
        while index < items.count() {
            let run = items.run(index);
            self.array::<T, F>((), run, lens)?;
            index += run.len();
        }
        Ok(())
    }

    fn boxed<T: Walk<F>, F: Form>(&mut self, (): (), value: &T, lens: F::Lens) -> Walked<()> {
        self.field::<T, F>((), 0, value, lens)
    }

    fn converted<W: Walk<F>, F: Form>(
        &mut self,
        (): (),
        _: Cost,
        lens: F::Lens,
        convert: impl FnOnce() -> Result<W>,
    ) -> Walked<()> {
        let wire = convert().map_err(|error| self.fail((), 0, error))?;
        self.field::<W, F>((), 0, &wire, lens)
    }

    fn collection<T: Walk<F>, F: Form, L: Listing<T, F>>(
        &mut self,
        (): (),
        listing: L,
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<()> {
        let count = listing.count();
        self.check(&rule, count)?;
        if const { !F::IS_LATE } {
            return Ok(());
        }
        listing.entries().take(count).try_for_each(|entry| entry.walk_entry(self, (), lens))
    }

    fn flat(&mut self, (): (), _: &dyn Flat) -> Walked<()> {
        Ok(())
    }

    fn dimensions(&mut self, (): &(), _: usize) {}

    fn settings(&mut self) -> (Depth, Encoding) {
        (Depth::new(Config::new().max_depth), Encoding::Current)
    }

    fn heap(&mut self) -> &mut Option<Heap> {
        &mut self.heap
    }
}
