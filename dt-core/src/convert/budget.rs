//! Limits what a message can make its receiver allocate.

use crate::config::Config;
use crate::error::{Error, Result, error};
use crate::walk::blank;
use crate::walk::form::Form;
use crate::walk::traits::Walk;
use alloc::vec::Vec;

const BASE: u64 = 256 << 20;
const PER_INPUT_BYTE: u64 = 64;
const UNTOUCHED: u64 = 16 << 30;
/// The price of an element that takes neither memory nor input, since it still takes time.
const EMPTY_ELEMENT: u64 = 16;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    left: u64,
    /// Whether the limit is the default, which grows with the input.
    grows: bool,
    /// How much of the default's room for untouched zeros is used.
    zeroed: u64,
}

impl Budget {
    #[inline(always)]
    pub(crate) fn new(config: &Config) -> Self {
        Self { left: config.max_memory.unwrap_or(BASE), grows: config.max_memory.is_none(), zeroed: 0 }
    }

    /// Notes that `bytes` more of input have come.
    #[inline(always)]
    pub(crate) fn earn(&mut self, bytes: u64) {
        if self.grows {
            self.left = self.left.saturating_add(bytes.saturating_mul(PER_INPUT_BYTE));
        }
    }

    #[inline]
    pub(crate) fn charge(&mut self, count: u64, size: u64) -> Result<()> {
        match count.checked_mul(size).and_then(|bytes| self.left.checked_sub(bytes)) {
            Some(left) => self.left = left,
            None => return Err(over(count, size, self.left)),
        }
        Ok(())
    }

    /// Charges for a sequence whose elements no allocation and no input would limit.
    #[inline(always)]
    pub(crate) fn charge_empty<T: Walk<F>, F: Form>(&mut self, count: u64) -> Result<()> {
        if const { size_of::<T>() == 0 && T::MAP.facts.least == 0 } {
            self.charge(count, EMPTY_ELEMENT)
        } else {
            Ok(())
        }
    }

    /// Makes the capacity at least `len`.
    #[inline]
    pub(crate) fn reserve<T>(&mut self, vec: &mut Vec<T>, len: u64) -> Result<()> {
        if len <= vec.capacity() as u64 {
            return Ok(());
        }
        self.charge(len - vec.capacity() as u64, size_of::<T>() as u64)?;
        let more = usize::try_from(len - vec.len() as u64).unwrap_or(usize::MAX);
        vec.try_reserve_exact(more).map_err(|_| refused(len, size_of::<T>()))
    }

    /// Makes the length `len` at once, before any element has arrived.
    pub(crate) fn resize<T: Walk<F>, F: Form>(&mut self, vec: &mut Vec<T>, len: u64) -> Result<()> {
        let size = size_of::<T>() as u64;
        if size == 0 {
            self.charge(len, EMPTY_ELEMENT)?;
        } else if T::MAP.is_plain() && len > vec.capacity() as u64 {
            match len.saturating_mul(size).saturating_add(self.zeroed) {
                zeroed @ ..=UNTOUCHED if self.grows => self.zeroed = zeroed,
                _ => self.charge(len, size)?,
            }
            *vec = Vec::new();
            *vec = usize::try_from(len)
                .ok()
                .and_then(blank::zeroed::<T, F>)
                .ok_or_else(|| refused(len, size_of::<T>()))?;
        }
        if T::MAP.facts.boxed {
            self.charge(len.saturating_sub(vec.len() as u64), blank::heap_size(T::MAP))?;
        }
        self.reserve(vec, len)?;
        vec.truncate(len as usize);
        blank::extend::<T, F>(vec, len as usize);
        Ok(())
    }
}

#[cold]
fn over(count: u64, size: u64, left: u64) -> Error {
    error!(
        Limit,
        "{count} elements of {size} bytes are more than the {left} bytes left of the memory limit; raise it with Config::max_memory"
    )
}

#[cold]
fn refused(count: u64, size: usize) -> Error {
    error!(OutOfMemory, "cannot allocate {count} elements of {size} bytes")
}
