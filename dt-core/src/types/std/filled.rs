//! The lengths of arrays that are filled as far as their `len` says.

use crate::error::{Result, error};
use crate::type_map::Step;
use crate::walk::{Count, Filled, Nested, Operand, Rule, Stance, VisitMut, Walk, Walked};

/// The rule of an array of `capacity`, and how many of its elements to show to a visitor. That visitor
/// then refuses a `len` which is not that number.
#[inline(always)]
pub(super) fn extent(mut rule: Rule, capacity: usize) -> Result<(Rule, usize)> {
    rule.stays = false;
    let len = match rule.count {
        Count::Given(len) => len.checked()?,
        // Its field may not have come.
        _ => rule.len().and_then(|len| len.get()).unwrap_or(0),
    };
    Ok((rule, len.min(capacity as u64) as usize))
}

/// Overwrites field `index`, an array whose `len` is the later field `len`. An array has no room for
/// its count, so that field takes it at once, and is compared when its own bytes come.
///
/// If the field `pins` a pointer that dt does not own, it must have that count already.
pub fn announce<T: Walk<F::Element>, F: Nested, L: Operand + TryFrom<u64>, V: VisitMut, const N: usize>(
    (v, at, array): (&mut V, V::At, &mut [T; N]),
    (index, _): (u32, core::marker::PhantomData<Filled<F>>),
    lens: F::Lens,
    len: &mut L,
    pins: bool,
) -> Walked<V::At> {
    let is_in_order = matches!(v.stance(), Stance::Arriving | Stance::Returning);
    if !is_in_order || (pins && v.context().heap.is_none()) {
        return v.field::<[T; N], Filled<F>>(at, index, array, lens);
    }
    let (rule, lens) = F::split(lens, "array");
    v.part(at, index, |v, at| {
        let (at, count) = v.tag(at, || len.term().map_or(0, |len| len as u64))?;
        *len = v.check(&at, size_of::<u64>(), accept(count, N, &rule))?;
        let rule = Rule::exact(count as usize);
        let count = count as usize;
        v.part(at, Step::NO_FIELD, |v, at| v.sequence::<T, F::Element>(at, &mut array[..count], rule, lens))
    })
}

/// A count from the wire as the value of a length's field.
fn accept<L: TryFrom<u64>>(count: u64, capacity: usize, rule: &Rule) -> Result<L> {
    rule.check_equal(count, count.min(capacity as u64))?;
    rule.check_max(count)?;
    L::try_from(count).map_err(|_| error!(Length, "the count is {count}, more than its len can be"))
}
