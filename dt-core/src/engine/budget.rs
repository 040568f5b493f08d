//! Limits what a message can make its receiver allocate.

use crate::config::Config;
use crate::error::{Error, Result, error};
use crate::memory::blank;
use crate::walk::form::Form;
use crate::walk::storage::Storage;
use crate::walk::traits::Walk;
use alloc::vec::Vec;

const BASE: u64 = 256 << 20;
const PER_INPUT_BYTE: u64 = 64;
const UNTOUCHED: u64 = 16 << 30;
/// From this size on, allocators map fresh pages for zeros. Below it, they may write them.
const MAPPED: u64 = 32 << 20;
/// The price of an element that takes neither memory nor input, since it still takes time.
const EMPTY_ELEMENT: u64 = 16;

/// What one message has allocated, and what it may.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    /// The limit that the user has set. The default grows with the input.
    fixed: Option<u64>,
    /// How many bytes of input are known to exist.
    input: u64,
    spent: u64,
    /// The part of `spent` that a second walk over the same value would be charged again.
    for_visits: u64,
    /// How much of the default's room for untouched zeros is used.
    zeroed: u64,
}

/// Asked when the default limit would allow an allocation if the message had so many bytes. It tells
/// how many it is now sure of: a size that a message only claims counts for nothing.
pub(crate) type Lookahead<'a> = Option<&'a mut dyn FnMut(u64) -> u64>;

/// A budget, with the means to learn of more input.
pub(crate) struct Account<'a> {
    pub(crate) budget: &'a mut Budget,
    pub(crate) lookahead: Lookahead<'a>,
}

impl Budget {
    #[inline(always)]
    pub(crate) fn new(config: &Config) -> Self {
        Self { fixed: config.max_memory, input: 0, spent: 0, for_visits: 0, zeroed: 0 }
    }

    /// Notes that the message has at least `bytes` bytes.
    #[inline(always)]
    pub(crate) fn count_input(&mut self, bytes: u64) {
        self.input = self.input.max(bytes);
    }

    #[inline(always)]
    pub(crate) fn input(&self) -> u64 {
        self.input
    }

    /// Prepares for another walk over the same value, whose buffers have been paid for.
    pub(crate) fn rewind(&mut self) {
        self.spent -= core::mem::take(&mut self.for_visits);
    }

    /// Gives back what was charged for a capacity that is not kept.
    pub(crate) fn refund(&mut self, bytes: u64) {
        self.spent -= bytes.min(self.spent - self.for_visits);
    }

    #[inline]
    fn left(&self) -> u64 {
        let default = || BASE.saturating_add(self.input.saturating_mul(PER_INPUT_BYTE));
        self.fixed.unwrap_or_else(default) - self.spent
    }
}

impl Account<'_> {
    /// Checks that `count` things of `size` bytes are within the limit, and gives their bytes.
    #[inline]
    fn afford(&mut self, count: u64, size: u64) -> Result<u64> {
        match count.checked_mul(size) {
            Some(bytes) if bytes <= self.budget.left() || self.look_ahead(bytes) => Ok(bytes),
            _ => Err(over(count, size, self.budget.left())),
        }
    }

    #[cold]
    fn look_ahead(&mut self, bytes: u64) -> bool {
        let budget = &mut *self.budget;
        if let (None, Some(confirm)) = (budget.fixed, &mut self.lookahead) {
            let lacking = (bytes - budget.left()).div_ceil(PER_INPUT_BYTE);
            budget.count_input(confirm(budget.input.saturating_add(lacking)));
        }
        bytes <= budget.left()
    }

    #[inline]
    pub(crate) fn charge(&mut self, count: u64, size: u64) -> Result<()> {
        self.budget.spent += self.afford(count, size)?;
        Ok(())
    }

    /// Charges for what is paid for when it is visited: a box, or an empty element.
    #[inline]
    pub(crate) fn charge_visits(&mut self, count: u64, size: u64) -> Result<()> {
        self.charge(count, size)?;
        self.budget.for_visits += count * size;
        Ok(())
    }

    /// Charges for a sequence whose elements no allocation and no input would limit.
    #[inline(always)]
    pub(crate) fn charge_empty<T: Walk<F>, F: Form>(&mut self, count: u64) -> Result<()> {
        if const { size_of::<T>() == 0 && T::MAP.facts.least == 0 } {
            self.charge_visits(count, EMPTY_ELEMENT)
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
        self.charge_empty::<T, F>(len)?;
        if size_of::<T>() == 0 && T::MAP.facts.least > 0 {
            // Making them takes time, which only their input would limit.
            self.afford(len, 1)?;
        }
        if T::MAP.is_plain() && size_of::<T>() > 0 && len > vec.capacity() as u64 {
            self.charge_zeros::<T, F>(vec.capacity() as u64, len)?;
            *vec = Vec::new();
            let zeros = usize::try_from(len).ok().and_then(blank::zeroed::<T, F>);
            *vec = zeros.ok_or_else(|| refused(len, size_of::<T>()))?;
        }
        self.reserve(vec, len)?;
        if T::MAP.facts.boxed {
            // The blanks bring their boxes, which are charged later.
            self.afford(len.saturating_sub(vec.len() as u64), blank::heap_size(T::MAP))?;
        }
        vec.truncate(len as usize);
        blank::extend::<T, F>(vec, len as usize);
        Ok(())
    }

    /// Makes the length of a storage that grows by blanks `len`.
    #[inline]
    pub(crate) fn resize_storage<T: Walk<F>, F: Form>(
        &mut self,
        storage: &mut (impl Storage<T> + ?Sized),
        len: u64,
    ) -> Result<()> {
        let more = len.saturating_sub(storage.items().len() as u64);
        self.charge(more, size_of::<T>() as u64)?;
        if T::MAP.facts.boxed {
            self.afford(more, blank::heap_size(T::MAP))?;
        }
        storage.resize(usize::try_from(len).map_err(|_| refused(len, size_of::<T>()))?, T::blank)?;
        match storage.items().len() {
            held if held as u64 == len => Ok(()),
            held => Err(error!(Length, "the container holds {held} elements when it is asked to hold {len}")),
        }
    }

    /// Zeros in fresh pages take no memory until their bytes come, and those then pay for them.
    fn charge_zeros<T: Walk<F>, F: Form>(&mut self, capacity: u64, len: u64) -> Result<()> {
        let size = size_of::<T>() as u64;
        let bytes = len.saturating_mul(size);
        let pays_its_way = size <= T::MAP.facts.least.saturating_mul(PER_INPUT_BYTE);
        if self.budget.fixed.is_none()
            && pays_its_way
            && (MAPPED..=UNTOUCHED - self.budget.zeroed).contains(&bytes)
        {
            self.budget.zeroed += bytes;
            return Ok(());
        }
        self.charge(len - capacity, size)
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
