//! The end of a `Vec`, as a target.

use crate::error::{Result, error};
use crate::walk::memory::blank;
use crate::walk::{
    Count, Growth, IntoMessage, Message, MessageMut, MessageType, Plain, Rule, Sealed, Storage, Target,
    Unpack, Verdict, Visit, VisitMut, Walk, Walked, messages, permit,
};
use alloc::vec::Vec;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The target that [`append`] gives.
#[derive(Debug)]
pub struct Append<'a, T>(&'a mut Vec<T>);

/// A target that takes a `Vec<T>`, and unpacks its elements straight onto the end of `vec`.
///
/// Unless all of the message comes and is sound, `vec` is left with its old elements only.
///
/// ```
/// let (mut all, bytes) = (vec![1_u16], dt_core::pack(&vec![2_u16, 3])?);
/// assert!(dt_core::unpack_into(dt_core::append(&mut all), &bytes[..11]).is_err());
/// dt_core::unpack_into(dt_core::append(&mut all), &bytes)?;
/// assert_eq!(all, [1, 2, 3]);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[inline]
pub fn append<T>(vec: &mut Vec<T>) -> Append<'_, T> {
    Append(vec)
}

/// The message of an [`Append`]: the elements from `start` on, which go when it does unless they are kept.
#[derive(Debug)]
pub struct Tail<'a, T> {
    vec: &'a mut Vec<T>,
    start: usize,
    is_kept: AtomicBool,
}

const RULE: Rule = Rule::new(Count::OnWire, "Vec");

impl<T> Drop for Tail<'_, T> {
    fn drop(&mut self) {
        if !*self.is_kept.get_mut() {
            self.vec.truncate(self.start);
        }
    }
}

impl<T: Walk> Storage<T> for Tail<'_, T> {
    #[inline(always)]
    fn items(&mut self) -> &mut [T] {
        &mut self.vec[self.start..]
    }

    #[inline(always)]
    fn growth(&mut self) -> Growth<'_, T> {
        Growth::Blanks
    }

    #[inline]
    fn resize(&mut self, len: usize, _: impl Fn() -> T) -> Result<()> {
        let refused =
            || error!(OutOfMemory, "cannot allocate {len} more elements of {} bytes", size_of::<T>());
        let end = self.start.checked_add(len).ok_or_else(refused)?;
        self.vec.truncate(end);
        self.vec.try_reserve(end - self.vec.len()).map_err(|_| refused())?;
        blank::extend::<T, Plain>(self.vec, end);
        Ok(())
    }
}

impl<T> Sealed for Tail<'_, T> {}

impl<T: Walk> Message for Tail<'_, T> {
    type Sent = Vec<T>;

    #[inline(always)]
    fn message_type(&self) -> MessageType {
        MessageType::Value(<Vec<T> as Walk>::MAP)
    }

    fn walk<V: Visit>(&self, v: &mut V, at: V::At) -> Walked<V::At> {
        v.sequence::<T, Plain>(at, &self.vec[self.start..], RULE, ())
    }
}

impl<T: Walk> MessageMut for Tail<'_, T> {
    #[inline]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At) -> Walked<V::At> {
        self.conclude(Verdict::Incomplete);
        v.sequence::<T, Plain>(at, self, RULE, ())
    }

    #[inline]
    fn conclude(&self, verdict: Verdict) {
        self.is_kept.store(verdict == Verdict::Received, Relaxed);
    }

    #[inline]
    fn next_message(&mut self) {
        if core::mem::take(self.is_kept.get_mut()) {
            self.start = self.vec.len();
        }
        self.vec.truncate(self.start);
    }
}

messages! {
    ['a, T: Walk] Append<'a, T> => Tail<'a, T>,
        |Append(vec): Self| Tail { start: vec.len(), vec, is_kept: AtomicBool::new(false) };
}

permit! { Target:
    #[diagnostic::do_not_recommend] [T: Unpack] Append<'_, T>;
}
