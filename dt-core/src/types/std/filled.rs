//! Walks arrays that are filled as far as their `len` says.
#![allow(unsafe_code)]

use super::indirect::map_of;
use crate::error::{Result, error};
use crate::type_map::{Step, TypeMap};
use crate::walk::{Count, Filled, Nested, Operand, Rule, Stance, Visit, VisitMut, Walk, Walked, renew_each};

/// The rule of an array of `capacity`, and how many of its elements to show to a visitor. That visitor
/// then refuses a `len` which is not that number.
#[inline(always)]
fn extent(mut rule: Rule, capacity: usize) -> Result<(Rule, usize)> {
    rule.stays = false;
    let len = match rule.count {
        Count::Given(len) => len.checked()?,
        // Its field may not have come.
        _ => rule.len().and_then(|len| len.get()).unwrap_or(0),
    };
    Ok((rule, len.min(capacity as u64) as usize))
}

// SAFETY: the map claims nothing about the memory of a sub-buffer, and `init` writes every element.
#[diagnostic::do_not_recommend]
unsafe impl<T: Walk<F::Element>, F: Nested, const N: usize> Walk<Filled<F>> for [T; N] {
    type Marker = T::Marker;
    const MAP: &'static TypeMap =
        &TypeMap::buffer::<Self>(map_of::<T, F::Element>, F::COUNTED, false).unknown_inside().filled();

    #[inline]
    unsafe fn init(slot: *mut Self) {
        for index in 0..N {
            // SAFETY: the element lies inside the caller's slot.
            unsafe { T::init(slot.cast::<T>().add(index)) }
        }
    }

    /// How far the next message fills it is not known yet, so all is made blank, but for the caller's pointers.
    fn renew(&mut self) {
        if T::MAP.holds_lent() {
            renew_each::<T, F::Element>(self);
        } else {
            self.fill_with(T::blank);
        }
    }

    #[inline]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let (rule, lens) = F::split(lens, "array");
        match extent(rule, N) {
            Ok((rule, len)) => v.sequence::<T, F::Element>(at, &self[..len], rule, lens),
            Err(error) => Err(v.fail(at, 0, error)),
        }
    }

    #[inline]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let (rule, lens) = F::split(lens, "array");
        match extent(rule, N) {
            Ok((rule, len)) => v.sequence::<T, F::Element>(at, &mut self[..len], rule, lens),
            Err(error) => Err(v.fail(at, 0, error)),
        }
    }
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
        match accept(count, N, &rule) {
            Ok(count) => *len = count,
            Err(error) => return Err(v.fail(at, size_of::<u64>(), error)),
        }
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
