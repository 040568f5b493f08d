//! How the elements of a sequence are held. Of these traits, the engine trusts only that [`Flat::encode`] fills
//! its output, and only this crate implements that.

use super::Out;
use crate::error::Result;
use alloc::vec::Vec;
use core::ops::Range;

/// Elements to read, which lie in one run of memory or in several.
pub trait Runs<'a, T: 'a>: Copy {
    /// Whether each run is one element.
    const IS_SCATTERED: bool = false;

    /// How many there are.
    fn count(self) -> usize;

    /// Those from `index` to the end of its run. It is empty only when `index` is the count.
    fn run(self, index: usize) -> &'a [T];
}

impl<'a, T> Runs<'a, T> for &'a [T] {
    #[inline(always)]
    fn count(self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn run(self, index: usize) -> &'a [T] {
        &self[index..]
    }
}

impl<'a, T> Runs<'a, T> for (&'a [T], &'a [T]) {
    #[inline(always)]
    fn count(self) -> usize {
        self.0.len() + self.1.len()
    }

    #[inline(always)]
    fn run(self, index: usize) -> &'a [T] {
        match index.checked_sub(self.0.len()) {
            Some(index) => &self.1[index..],
            None => &self.0[index..],
        }
    }
}

/// How a [`Storage`] changes its length.
#[derive(Debug)]
pub enum Growth<'a, T> {
    /// It cannot, so a message must have exactly its length.
    Never,
    /// As this `Vec`, into whose spare capacity elements are unpacked.
    Vec(&'a mut Vec<T>),
    /// By [`Storage::resize`].
    Blanks,
}

/// Elements to overwrite.
pub trait Storage<T> {
    /// Whether its length can change.
    const GROWS: bool = true;
    /// Whether the spare capacity of its `Vec` is still there in the next window.
    const KEEPS_CAPACITY: bool = true;

    /// The elements.
    fn items(&mut self) -> &mut [T];

    /// How it takes another number of them.
    fn growth(&mut self) -> Growth<'_, T>;

    /// The elements, at the address that they keep once the walk is over.
    #[inline(always)]
    fn settled(&mut self) -> &mut [T] {
        if !Self::KEEPS_CAPACITY
            && let Growth::Vec(vec) = self.growth()
        {
            // Dropping the capacity may move them.
            *vec = core::mem::take(vec).into_boxed_slice().into_vec();
        }
        self.items()
    }

    /// Drops elements or adds blanks until there are `len`, if it grows by [`Growth::Blanks`].
    #[inline(always)]
    fn resize(&mut self, _len: usize, _blank: impl Fn() -> T) -> Result<()> {
        Ok(())
    }

    /// The addresses of the holder itself. Elements that lie there move when it does.
    #[inline(always)]
    fn home(&self) -> Range<usize> {
        0..0
    }
}

impl<T> Storage<T> for [T] {
    const GROWS: bool = false;

    #[inline(always)]
    fn items(&mut self) -> &mut [T] {
        self
    }

    #[inline(always)]
    fn growth(&mut self) -> Growth<'_, T> {
        Growth::Never
    }
}

impl<T> Storage<T> for Vec<T> {
    #[inline(always)]
    fn items(&mut self) -> &mut [T] {
        self
    }

    #[inline(always)]
    fn growth(&mut self) -> Growth<'_, T> {
        Growth::Vec(self)
    }
}

/// A holder that turns into a `Vec` and back without moving its elements.
pub trait VecLike<T> {
    /// That of [`Storage`].
    const KEEPS_CAPACITY: bool = true;

    /// Takes the elements out.
    fn take_vec(&mut self) -> Vec<T>;

    /// Puts them back.
    fn put_vec(&mut self, vec: Vec<T>);
}

impl<T> VecLike<T> for alloc::boxed::Box<[T]> {
    const KEEPS_CAPACITY: bool = false;

    fn take_vec(&mut self) -> Vec<T> {
        core::mem::take(self).into_vec()
    }

    fn put_vec(&mut self, vec: Vec<T>) {
        *self = vec.into_boxed_slice();
    }
}

/// A [`VecLike`] holder as a `Vec`. The elements go back when it is dropped.
#[derive(Debug)]
pub struct AsVec<'a, T, H: VecLike<T>> {
    holder: &'a mut H,
    vec: Vec<T>,
}

impl<'a, T, H: VecLike<T>> AsVec<'a, T, H> {
    pub(crate) fn new(holder: &'a mut H) -> Self {
        Self { vec: holder.take_vec(), holder }
    }
}

impl<T, H: VecLike<T>> Drop for AsVec<'_, T, H> {
    fn drop(&mut self) {
        self.holder.put_vec(core::mem::take(&mut self.vec));
    }
}

impl<T, H: VecLike<T>> Storage<T> for AsVec<'_, T, H> {
    const KEEPS_CAPACITY: bool = H::KEEPS_CAPACITY;

    #[inline(always)]
    fn items(&mut self) -> &mut [T] {
        &mut self.vec
    }

    #[inline(always)]
    fn growth(&mut self) -> Growth<'_, T> {
        Growth::Vec(&mut self.vec)
    }
}

/// Fixed-size data that is addressed by packed offset, as a view is.
///
/// The ranges given to `encode` and `decode` start and end between leaves.
pub trait Flat {
    /// The packed size.
    fn size(&self) -> u64;
    /// The packed range of the leaf that holds `offset`.
    fn leaf_at(&self, offset: u64) -> Range<u64>;
    /// Fills all of `out`. An error's offset counts from `offset`.
    fn encode(&self, offset: u64, out: &mut Out, swap: bool) -> Result<()>;
}

/// [`Flat`] data that can be written.
pub trait FlatMut: Flat {
    /// Whether any of it goes through a proxy.
    fn is_proxied(&self) -> bool;
    /// Takes all of `bytes`. An error's offset counts from `offset`.
    fn decode(&mut self, offset: u64, bytes: &[u8], swap: bool) -> Result<()>;
}
