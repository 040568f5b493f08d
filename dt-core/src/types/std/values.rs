//! `Result`, `Cell`, `RangeInclusive` and `Duration`.

use super::indirect::bad_tag;
use super::inline::record;
use crate::error::error;
use crate::type_map::{Field, Note, Repr, TypeMap, Variant};
use crate::types::adapter::Adapter;
use crate::types::{sent_as, walk_by};
use crate::walk::memory::blank;
use crate::walk::{Nested, Plain, Visit, VisitMut, Walk, Walked, reuse};
use core::cell::Cell;
use core::ops::{Bound, Range, RangeBounds, RangeInclusive};
use core::time::Duration;

/// The adapter of these types.
#[derive(Debug)]
pub struct StdValue;

walk_by! {
    [T, E,] Result<T, E> => StdValue;
    [T,] Cell<T> => StdValue;
    [T,] RangeInclusive<T> => StdValue;

}

impl<T: Walk, E: Walk> Adapter<Result<T, E>> for StdValue {
    type Marker = (T::Marker, E::Marker);
    const MAP: TypeMap = TypeMap::enumeration::<Result<T, E>>(
        Repr::Rust,
        <u8 as Walk>::MAP,
        &[
            Variant::__new("Ok", 0, &[Field::__new("0", None, T::MAP)]),
            Variant::__new("Err", 1, &[Field::__new("0", None, E::MAP)]),
        ],
    );

    fn blank() -> Result<T, E> {
        if blank::variant::<Result<T, E>, Plain>() == 0 { Ok(T::blank()) } else { Err(E::blank()) }
    }

    #[inline]
    fn walk<V: Visit>(result: &Result<T, E>, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        let at = v.tag(at, u8::from(result.is_err()))?;
        match result {
            Ok(value) => v.field::<T, Plain>(at, 1, value, ()),
            Err(error) => v.field::<E, Plain>(at, 2, error, ()),
        }
    }

    #[inline]
    fn walk_mut<V: VisitMut>(result: &mut Result<T, E>, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        let (at, tag) = v.tag(at, || u8::from(result.is_err()))?;
        match (tag, &mut *result) {
            (0, Ok(value)) => reuse::<T, Plain>(v, [value]),
            (1, Err(error)) => reuse::<E, Plain>(v, [error]),
            (0, Err(_)) => *result = Ok(T::blank()),
            (1, Ok(_)) => *result = Err(E::blank()),
            _ => return bad_tag(v, at, tag, "Result"),
        }
        match result {
            Ok(value) => v.field::<T, Plain>(at, 1, value, ()),
            Err(error) => v.field::<E, Plain>(at, 2, error, ()),
        }
    }
}

/// A shared borrow can change a cell, so it is read through a copy and never by its address.
impl<T: Copy + Walk<F::Content>, F: Nested> Adapter<Cell<T>, F> for StdValue {
    type Marker = T::Marker;
    const MAP: TypeMap = TypeMap::opaque::<Cell<T>>(T::MAP);

    fn blank() -> Cell<T> {
        Cell::new(T::blank())
    }

    fn renew(cell: &mut Cell<T>) {
        cell.get_mut().renew();
    }

    #[inline]
    fn walk<V: Visit>(cell: &Cell<T>, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        cell.get().walk(v, at, lens)
    }

    #[inline]
    fn walk_mut<V: VisitMut>(cell: &mut Cell<T>, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        cell.get_mut().walk_mut(v, at, lens)
    }
}

impl<T: Walk> Adapter<RangeInclusive<T>> for StdValue {
    type Marker = T::Marker;
    const MAP: TypeMap = TypeMap::opaque::<RangeInclusive<T>>(
        const { &<Range<T> as Walk>::MAP.__known_as::<RangeInclusive<T>>().noted(Note::Inclusive) },
    );

    fn blank() -> RangeInclusive<T> {
        T::blank()..=T::blank()
    }

    fn renew(range: &mut RangeInclusive<T>) {
        as_range(range, <Range<T> as Walk>::renew);
    }

    #[inline]
    fn walk<V: Visit>(range: &RangeInclusive<T>, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        if let Bound::Excluded(_) = range.end_bound() {
            // Its two ends would arrive as a range of one element.
            return Err(v.fail(&at, 0, error!(InvalidValue, "the range has been iterated to its end")));
        }
        let at = v.field::<T, Plain>(at, 0, range.start(), ())?;
        v.field::<T, Plain>(at, 1, range.end(), ())
    }

    #[inline]
    fn walk_mut<V: VisitMut>(range: &mut RangeInclusive<T>, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        as_range(range, |ends| <Range<T> as Walk>::walk_mut(ends, v, at, ()))
    }
}

/// Lends the ends of a range, which cannot be changed in place.
#[inline]
fn as_range<T: Walk, R>(range: &mut RangeInclusive<T>, change: impl FnOnce(&mut Range<T>) -> R) -> R {
    let (start, end) = core::mem::replace(range, T::blank()..=T::blank()).into_inner();
    let mut ends = start..end;
    let outcome = change(&mut ends);
    *range = ends.start..=ends.end;
    outcome
}

/// What a `Duration` travels as.
struct Parts {
    secs: u64,
    nanos: u32,
}

record!(Parts { secs: u64, nanos: u32 });

sent_as! {
    Duration as Parts, Duration::ZERO, |time| Parts { secs: time.as_secs(), nanos: time.subsec_nanos() }, duration;
}

#[inline]
fn duration(Parts { secs, nanos }: Parts) -> crate::error::Result<Duration> {
    if nanos >= 1_000_000_000 {
        return Err(error!(InvalidValue, "{nanos} nanoseconds are a second or more").after(8));
    }
    Ok(Duration::new(secs, nanos))
}
