//! Compares the sub-buffers of a field with a `len` whose fields came after them.

use super::{
    Attributes, Context, Entry, Fidelity, Flat, Listing, Reason, Rule, Runs, Sealed, Stance, Visit, VisitMut,
    Visitor, Walk, Walked,
};
use crate::error::Result;

/// Checks field `index`, if all that its `lens` read has just arrived. A target that is filled out of
/// order is checked at the end.
#[inline]
pub fn recheck<T: Walk<F>, F: Attributes, V: VisitMut>(
    v: &mut V,
    at: V::At,
    index: u32,
    value: &T,
    lens: impl FnOnce() -> F::Lens,
) -> Walked<V::At> {
    if !matches!(v.stance(), Stance::Arriving | Stance::Overwriting) {
        return Ok(at);
    }
    let mut visitor = Recheck(v.context().aside());
    let _ = value.walk(&mut visitor, (), lens());
    let Some(Reason::Failed(error)) = visitor.0.trail.map(|trail| trail.reason) else { return Ok(at) };
    let position = v.position(&at);
    Err(v.context().refuse(index, position, error))
}

/// It goes only as deep as late lengths do, so a tree of them is checked in linear time.
struct Recheck(Context);

impl Sealed for Recheck {}

impl Visitor for Recheck {
    type At = ();

    fn context(&mut self) -> &mut Context {
        &mut self.0
    }
}

impl Visit for Recheck {
    fn field<T: Walk<F>, F: Attributes>(&mut self, (): (), _: u32, value: &T, lens: F::Lens) -> Walked<()> {
        if const { F::IS_LATE } { value.walk(self, (), lens) } else { Ok(()) }
    }

    fn array<T: Walk<F>, F: Attributes>(&mut self, (): (), items: &[T], lens: F::Lens) -> Walked<()> {
        if const { !F::IS_LATE } {
            return Ok(());
        }
        items.iter().try_for_each(|item| item.walk(self, (), lens))
    }

    fn sequence<'a, T: Walk<F> + 'a, F: Attributes>(
        &mut self,
        (): (),
        items: impl Runs<'a, T>,
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<()> {
        self.check(&(), 0, rule.check(items.count() as u64))?;
        let mut index = 0;
        while index < items.count() {
            let run = items.run(index);
            self.array::<T, F>((), run, lens)?;
            index += run.len();
        }
        Ok(())
    }

    fn boxed<T: Walk<F>, F: Attributes>(&mut self, (): (), value: &T, lens: F::Lens) -> Walked<()> {
        self.field::<T, F>((), 0, value, lens)
    }

    fn converted<W: Walk<F>, F: Attributes>(
        &mut self,
        (): (),
        _: Fidelity,
        lens: F::Lens,
        convert: impl Fn() -> Result<W>,
    ) -> Walked<()> {
        let wire = self.check(&(), 0, convert())?;
        self.field::<W, F>((), 0, &wire, lens)
    }

    fn collection<T: Walk<F>, F: Attributes, L: Listing<T, F>>(
        &mut self,
        (): (),
        listing: L,
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<()> {
        let count = listing.count();
        self.check(&(), 0, rule.check(count as u64))?;
        if const { !F::IS_LATE } {
            return Ok(());
        }
        listing.entries().take(count).try_for_each(|entry| entry.walk_entry(self, (), lens))
    }

    fn flat(&mut self, (): (), _: &dyn Flat) -> Walked<()> {
        Ok(())
    }
}
