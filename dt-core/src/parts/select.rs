//! Chosen elements of a slice, as a source.

use crate::error::{Result, error};
use crate::walk::{
    Count, IntoMessage, Message, MessageType, Pack, Plain, Rule, Runs, Sealed, Source, Visit, Walk, Walked,
    messages, permit,
};
use alloc::vec::Vec;

/// An integer type that a list of indices may have.
pub trait Index: seal::Index {}

pub(crate) mod seal {
    pub trait Index: Copy + core::fmt::Display {
        /// No slice has an element at what a negative one gives.
        fn get(self) -> usize;
    }
}

macro_rules! indices {
    ($($int:ty)*) => {$(
        impl Index for $int {}

        impl seal::Index for $int {
            #[inline(always)]
            fn get(self) -> usize {
                usize::try_from(self).unwrap_or(usize::MAX)
            }
        }
    )*};
}

indices!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// Checks that each index is below `len`.
pub(crate) fn check_indices(indices: &[impl Index], len: usize) -> Result<()> {
    // With no early exit, this loop is vectorised.
    if indices.iter().fold(true, |are_inside, index| are_inside & (index.get() < len)) {
        return Ok(());
    }
    let place = indices.iter().take_while(|index| index.get() < len).count();
    Err(error!(OutOfRange, "indices[{place}] is {}, but the slice has {len} elements", indices[place]))
}

/// The source that [`select`] gives.
#[derive(Debug)]
pub struct Select<'a, T, I> {
    slice: &'a [T],
    indices: &'a [I],
}

impl<T, I> Clone for Select<'_, T, I> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, I> Copy for Select<'_, T, I> {}

/// The elements at `indices`, as a source that travels as a `Vec<T>` of them. Nothing is copied until it is packed.
///
/// An index may repeat. One that is outside the slice is an error of the call, before it writes anything.
///
/// ```
/// let bytes = dt_core::pack(dt_core::select(&['a', 'b', 'c'], &[2, 0]))?;
/// assert_eq!(dt_core::unpack::<Vec<char>>(&bytes)?, ['c', 'a']);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[inline]
pub fn select<'a, T, I: Index>(slice: &'a [T], indices: &'a [I]) -> Select<'a, T, I> {
    Select { slice, indices }
}

impl<'a, T, I: Index> Runs<'a, T> for Select<'a, T, I> {
    const IS_SCATTERED: bool = true;

    #[inline(always)]
    fn count(self) -> usize {
        self.indices.len()
    }

    #[inline(always)]
    fn run(self, nth: usize) -> &'a [T] {
        self.indices.get(nth).map_or(&[], |index| core::slice::from_ref(&self.slice[index.get()]))
    }
}

/// The message of a [`Select`], once its indices have been looked at.
#[derive(Debug)]
pub struct Selected<'a, T, I>(Result<Select<'a, T, I>>);

impl<T, I> Sealed for Selected<'_, T, I> {}

impl<T: Walk, I: Index> Message for Selected<'_, T, I> {
    type Sent = Vec<T>;

    #[inline(always)]
    fn message_type(&self) -> MessageType {
        MessageType::Value(<Vec<T> as Walk>::MAP)
    }

    #[inline]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At) -> Walked<V::At> {
        // Single elements are too small to be worth leaving in place.
        const RULE: Rule = Rule { stays: false, ..Rule::new(Count::OnWire, "list of indices") };
        let select = v.check(&at, 0, self.0.clone())?;
        v.sequence::<T, Plain>(at, select, RULE, ())
    }
}

messages! {
    ['a, T: Walk, I: Index] Select<'a, T, I> => Selected<'a, T, I>,
        |select: Self| Selected(check_indices(select.indices, select.slice.len()).map(|()| select));
}

permit! { Source:
    #[diagnostic::do_not_recommend] [T: Pack, I: Index] Select<'_, T, I>;
}
