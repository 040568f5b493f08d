//! Checks a layout against a slice. A layout remembers what it has been found to be, so that the same view is
//! quick to make again.
#![allow(unsafe_code)]

use super::entries::{Bound, Entries};
use super::handle::Layout;
use super::node::Placed;
use super::{fit, overlap};
use crate::error::{Error, Result, error};
use crate::type_map::TypeMap;
use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

/// What is known of a layout. Each fact stays true, so threads need no order.
#[derive(Default)]
pub(super) struct Findings {
    /// The most copies that do not overlap.
    disjoint_copies: AtomicUsize,
    /// The last `&'static TypeMap` that one copy was found to fit, or null.
    fits: AtomicPtr<TypeMap>,
    /// A number that no other layout has ever had, or 0.
    name: AtomicUsize,
    /// The [pairs](pair) of some layouts and distances at which it shares no byte with them, or 0.
    apart_from: [AtomicUsize; 8],
}

impl Findings {
    #[inline]
    fn fits(&self, unit: &'static TypeMap) -> bool {
        // SAFETY: only a `&'static TypeMap` is ever stored, which is a constant.
        let known = unsafe { self.fits.load(Relaxed).as_ref() };
        // One type may have its map at several addresses.
        known.is_some_and(|known| core::ptr::eq(known, unit) || known.id() == unit.id())
    }

    /// Its name, unless there are none left.
    fn name(&self) -> usize {
        static LAST: AtomicUsize = AtomicUsize::new(0);
        if self.name.load(Relaxed) == 0 {
            let last = LAST.fetch_update(Relaxed, Relaxed, |last| last.checked_add(1));
            self.name.store(last.map_or(0, |last| last + 1), Relaxed);
        }
        self.name.load(Relaxed)
    }
}

/// A layout's name and the distance of its origin in bytes as one number, if they fit, and where that is kept.
#[inline]
fn pair(name: usize, distance: i128) -> Option<(usize, usize)> {
    const NAME_BITS: u32 = usize::BITS / 8 * 3;
    let distance =
        isize::try_from(distance << NAME_BITS).ok().filter(|_| (1..1 << NAME_BITS).contains(&name))?;
    let pair = distance as usize | name;
    Some((pair, pair.wrapping_mul(0x9e37_79b9_7f4a_7c15_u64 as usize) >> (usize::BITS - 3)))
}

/// How many bytes one origin is after another.
#[inline]
fn distance(element: &TypeMap, from: usize, to: usize) -> i128 {
    (to as i128 - from as i128).saturating_mul(element.extent as i128).clamp(i64::MIN.into(), i64::MAX.into())
}

#[cold]
fn outside(start: i128, end: i128, size: usize, len: usize) -> Error {
    error!(Layout, "the view needs bytes {start}..{end} of a slice of {size} bytes ({len} elements)")
}

impl Layout {
    /// `count` copies with their origin at element `origin`, once they are known to lie inside a slice of
    /// `len` elements, and on fields of their own types.
    #[inline(always)]
    pub(super) fn bind(
        &self,
        element: &'static TypeMap,
        len: usize,
        count: usize,
        origin: usize,
    ) -> Result<Bound> {
        match self.known(element, len, count, origin) {
            Some(bound) => Ok(bound),
            None => self.checked(element, len, count, origin).map(Entries::of),
        }
    }

    /// [`bind`](Self::bind), once no byte is known to be touched twice either.
    #[inline(always)]
    pub(crate) fn bind_disjoint(
        &self,
        element: &'static TypeMap,
        len: usize,
        count: usize,
        origin: usize,
    ) -> Result<Bound> {
        match self.known_disjoint(element, len, count, origin) {
            Some(bound) => Ok(bound),
            None => self.checked_disjoint(element, len, count, origin).map(Entries::of),
        }
    }

    /// One copy of each of two layouts, each with its origin, once they are known to share no byte.
    #[inline(always)]
    pub(super) fn bind_apart(
        element: &'static TypeMap,
        len: usize,
        source: (&Self, usize),
        target: (&Self, usize),
    ) -> Result<(Bound, Bound)> {
        let name = source.0.0.findings.name.load(Relaxed);
        if let Some((pair, slot)) = pair(name, distance(element, source.1, target.1))
            && target.0.0.findings.apart_from[slot].load(Relaxed) == pair
            && let Some(from) = source.0.known_disjoint(element, len, 1, source.1)
            && let Some(to) = target.0.known_disjoint(element, len, 1, target.1)
        {
            return Ok((from, to));
        }
        Self::checked_apart(element, len, source, target)
            .map(|(from, to)| (Entries::of(from), Entries::of(to)))
    }

    /// What [`checked`](Self::checked) would give, if the findings and the bounds tell.
    #[inline(always)]
    fn known(&self, element: &'static TypeMap, len: usize, count: usize, origin: usize) -> Option<Bound> {
        let tree = self.tree()?;
        let unit = fit::unit(element);
        let origin = i64::try_from(origin.checked_mul(element.extent)?).ok()?;
        let last = match count {
            1 => 0,
            _ if self.extent() < 0 || self.extent().checked_rem(unit.extent as i64) != Some(0) => {
                return None;
            }
            _ => i64::try_from(count.checked_sub(1)?).ok()?.checked_mul(self.extent())?,
        };
        let start = origin.checked_add(self.true_lb())?;
        let end = start.checked_add(self.true_extent())?.checked_add(last)?;
        if start < 0
            || end as u64 > (len * element.extent) as u64
            || len * element.extent == 0
            || !self.0.findings.fits(unit)
        {
            return None;
        }
        let offset = origin.checked_add(tree.offset)? as isize;
        let entries = match (self.0.strided, count) {
            (Some(strided), 1) => Entries::StridedRun(strided, Some(tree.node.signature)),
            (Some(strided), _) => Entries::StridedRun(strided.repeated(count, self.extent() as isize)?, None),
            (None, 1) => Entries::Tree(tree.node.clone()),
            (None, _) => return None,
        };
        Some((offset, entries))
    }

    #[inline(always)]
    fn known_disjoint(
        &self,
        element: &'static TypeMap,
        len: usize,
        count: usize,
        origin: usize,
    ) -> Option<Bound> {
        if count <= self.0.findings.disjoint_copies.load(Relaxed) {
            self.known(element, len, count, origin)
        } else {
            None
        }
    }

    #[inline(never)]
    fn checked(
        &self,
        element: &'static TypeMap,
        len: usize,
        count: usize,
        origin: usize,
    ) -> Result<Option<Placed>> {
        let tree = if count == 1 { self.tree().cloned() } else { self.copies(count as u64)?.tree };
        let Some(mut tree) = tree else { return Ok(None) };
        let offset = i128::from(tree.offset) + origin as i128 * element.extent as i128;
        let start = offset + i128::from(tree.node.span.start);
        let end = offset + i128::from(tree.node.span.end);
        let size = len * element.extent;
        match i64::try_from(offset) {
            Ok(offset) if start >= 0 && end <= size as i128 && size > 0 => tree.offset = offset,
            _ => return Err(outside(start, end, size, len)),
        }
        let unit = fit::unit(element);
        let findings = &self.0.findings;
        // If each copy meets the elements as the first does, the answer holds for every count.
        let general = count == 1 || self.extent() % unit.extent as i64 == 0;
        if !general || !findings.fits(unit) {
            fit::check(&tree, unit)?;
            findings.fits.store(core::ptr::from_ref(unit).cast_mut(), Relaxed);
        }
        Ok(Some(tree))
    }

    #[inline(never)]
    fn checked_disjoint(
        &self,
        element: &'static TypeMap,
        len: usize,
        count: usize,
        origin: usize,
    ) -> Result<Option<Placed>> {
        let tree = self.checked(element, len, count, origin)?;
        if let Some(tree) = &tree
            && count > self.0.findings.disjoint_copies.load(Relaxed)
        {
            if !overlap::is_disjoint(tree)? {
                return Err(error!(Layout, "the layout's entries overlap, so it cannot receive"));
            }
            self.0.findings.disjoint_copies.store(count, Relaxed);
        }
        Ok(tree)
    }

    #[inline(never)]
    fn checked_apart(
        element: &'static TypeMap,
        len: usize,
        (source, source_origin): (&Self, usize),
        (target, target_origin): (&Self, usize),
    ) -> Result<(Option<Placed>, Option<Placed>)> {
        let from = source.checked_disjoint(element, len, 1, source_origin)?;
        let to = target.checked_disjoint(element, len, 1, target_origin)?;
        if let (Some(from), Some(to)) = (&from, &to) {
            if !overlap::are_apart(from, to)? {
                return Err(error!(Layout, "the source and the target overlap"));
            }
            if let Some((pair, slot)) =
                pair(source.0.findings.name(), distance(element, source_origin, target_origin))
            {
                target.0.findings.apart_from[slot].store(pair, Relaxed);
            }
        }
        Ok((from, to))
    }
}
