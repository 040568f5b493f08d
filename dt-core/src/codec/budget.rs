//! Limits what a message can make its receiver allocate.

use crate::config::{Config, MemoryLimit};
use crate::error::{Error, Result, error};
use crate::type_map::TypeMap;
use crate::walk::memory::blank;
use crate::walk::{Attributes, Storage, Walk};
use alloc::string::String;
use alloc::vec::Vec;

const BASE: u64 = 256 << 20;
const PER_INPUT_BYTE: u64 = 64;
const UNTOUCHED: u64 = 16 << 30;
/// From this size on, allocators map fresh pages for zeros. Below it, they may write them.
const MAPPED: u64 = 32 << 20;
/// The price of an element that takes neither memory nor input, since it still takes time.
pub const EMPTY_ELEMENT: u64 = 16;

/// The memory that the default limit gives to so many bytes of input.
#[inline]
fn allowed(input: u64) -> u64 {
    BASE.saturating_add(input.saturating_mul(PER_INPUT_BYTE))
}

/// How much the elements with no bytes may take, in a message of `size` bytes. Nothing else limits their number.
pub fn byteless_limit(config: &Config, size: u64) -> u64 {
    config.memory_limit().unwrap_or(allowed(size))
}

/// What such an element takes, with its boxes.
pub(crate) fn byteless_price(map: &TypeMap) -> u64 {
    if map.extent == 0 { EMPTY_ELEMENT } else { blank::heap_size(map).saturating_add(map.extent as u64) }
}

#[cold]
pub(crate) fn too_many_byteless(limit: u64) -> Error {
    error!(
        Limit,
        "the elements that have no bytes take more than the limit of {limit}; raise it with Config::max_memory"
    )
}

/// What is known of the size of a message that comes in pieces.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Extent {
    /// It stands for at least so many bytes, which exist.
    AtLeast(u64),
    /// It has so many, which exist.
    Exactly(u64),
    /// It says that it has so many.
    #[cfg(feature = "std")]
    Claimed(u64),
}

/// What one message has allocated, and what it may.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    limit: MemoryLimit,
    /// What that allows for the input so far, less what has been charged. Where the limit is lifted, it may be negative.
    left: i64,
    /// That of the message, if it is known or claimed.
    size: Option<u64>,
    /// How many bytes of input are known to exist.
    input: u64,
    /// The charges that a second walk over the same value would be charged again.
    for_visits: u64,
    /// How much of the default's room for untouched zeros is used.
    zeroed: u64,
    /// What the elements with no bytes have taken, where the limit goes by the value.
    byteless: u64,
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
    pub(crate) fn new(config: &Config, extent: Extent) -> Self {
        let (input, size) = match extent {
            Extent::AtLeast(input) => (input, None),
            Extent::Exactly(size) => (size, Some(size)),
            #[cfg(feature = "std")]
            Extent::Claimed(size) => (0, Some(size)),
        };
        let left = config.memory_limit().unwrap_or(allowed(input)).min(i64::MAX as u64) as i64;
        Self { limit: config.max_memory, left, size, input, for_visits: 0, zeroed: 0, byteless: 0 }
    }

    #[inline(always)]
    pub(crate) fn size(&self) -> Option<u64> {
        self.size
    }

    /// Whether it may take what its value needs.
    #[inline]
    fn is_lifted(&self) -> bool {
        self.limit == MemoryLimit::ByValue && self.size.is_none_or(|size| size <= self.input)
    }

    /// How many of `count` elements that have not arrived to make room for. Where no limit would refuse a false
    /// count, that is no more than the default would allow.
    #[inline]
    pub(crate) fn ahead<T>(&self, count: u64) -> u64 {
        if self.is_lifted() { count.min(self.left() / size_of::<T>().max(1) as u64) } else { count }
    }

    /// Notes that the message has at least `bytes` bytes.
    #[inline(always)]
    pub(crate) fn count_input(&mut self, bytes: u64) {
        if !matches!(self.limit, MemoryLimit::Fixed(_)) {
            self.refund(bytes.saturating_sub(self.input).saturating_mul(PER_INPUT_BYTE));
        }
        self.input = self.input.max(bytes);
    }

    #[inline(always)]
    pub(crate) fn input(&self) -> u64 {
        self.input
    }

    /// Prepares for another walk over the same value, whose buffers have been paid for.
    pub(crate) fn rewind(&mut self) {
        let charged = core::mem::take(&mut self.for_visits);
        self.refund(charged);
    }

    /// Gives back what was charged for a capacity that is not kept.
    pub(crate) fn refund(&mut self, bytes: u64) {
        self.left = self.left.saturating_add_unsigned(bytes);
    }

    #[inline]
    fn left(&self) -> u64 {
        self.left.max(0) as u64
    }

    /// Charges for so many bytes if they are plainly within the limit, and tells whether they were.
    #[inline(always)]
    pub(crate) fn try_charge(&mut self, bytes: u64) -> bool {
        let bytes = i64::try_from(bytes).ok().filter(|&bytes| bytes <= self.left);
        bytes.map(|bytes| self.left -= bytes).is_some()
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
        if let (MemoryLimit::ByInput | MemoryLimit::ByValue, Some(confirm)) =
            (budget.limit, &mut self.lookahead)
        {
            let lacking = (bytes - budget.left()).div_ceil(PER_INPUT_BYTE);
            budget.count_input(confirm(budget.input.saturating_add(lacking)));
        }
        bytes <= budget.left() || budget.is_lifted()
    }

    #[inline]
    pub(crate) fn charge(&mut self, count: u64, size: u64) -> Result<()> {
        if count.checked_mul(size).is_some_and(|bytes| self.budget.try_charge(bytes)) {
            return Ok(());
        }
        self.charge_beyond(count, size)
    }

    #[cold]
    fn charge_beyond(&mut self, count: u64, size: u64) -> Result<()> {
        self.afford(count, size)
            .map(|bytes| self.budget.left = self.budget.left.saturating_sub_unsigned(bytes))
    }

    /// Charges for what is paid for when it is visited: a box, or an empty element.
    #[inline]
    pub(crate) fn charge_visits(&mut self, count: u64, size: u64) -> Result<()> {
        self.charge(count, size)?;
        self.budget.for_visits = self.budget.for_visits.saturating_add(count * size);
        Ok(())
    }

    /// Charges for a sequence whose elements no input would limit.
    #[inline(always)]
    pub(crate) fn charge_empty<T: Walk<F>, F: Attributes>(&mut self, count: u64) -> Result<()> {
        if const { T::MAP.has_no_bytes() } {
            self.charge_byteless(count, T::MAP)?;
        }
        if const { size_of::<T>() == 0 && T::MAP.facts.least == 0 } {
            self.charge_visits(count, EMPTY_ELEMENT)?;
        }
        Ok(())
    }

    /// Charges for elements that have no bytes, where no other limit would.
    pub(crate) fn charge_byteless(&mut self, count: u64, map: &TypeMap) -> Result<()> {
        let budget = &mut *self.budget;
        if budget.limit != MemoryLimit::ByValue {
            return Ok(());
        }
        budget.byteless = budget.byteless.saturating_add(count.saturating_mul(byteless_price(map)));
        if let (true, Some(confirm)) = (budget.byteless > allowed(budget.input), &mut self.lookahead) {
            budget.count_input(confirm(budget.byteless / PER_INPUT_BYTE));
        }
        let limit = allowed(budget.input);
        if budget.byteless > limit { Err(too_many_byteless(limit)) } else { Ok(()) }
    }

    /// Makes the capacity at least `len`.
    #[inline]
    pub(crate) fn reserve<T>(&mut self, vec: &mut Vec<T>, len: u64) -> Result<()> {
        if len <= vec.capacity() as u64 {
            return Ok(());
        }
        if vec.is_empty() {
            self.charge(len - vec.capacity() as u64, size_of::<T>() as u64)?;
            *vec = Vec::new();
            *vec = usize::try_from(len)
                .ok()
                .and_then(blank::with_capacity)
                .ok_or_else(|| refused(len, size_of::<T>()))?;
            return Ok(());
        }
        self.charge(len - vec.capacity() as u64, size_of::<T>() as u64)?;
        let more = usize::try_from(len - vec.len() as u64).unwrap_or(usize::MAX);
        vec.try_reserve_exact(more).map_err(|_| refused(len, size_of::<T>()))
    }

    /// The same for a text.
    #[inline]
    pub(crate) fn reserve_text(&mut self, text: &mut String, len: u64) -> Result<()> {
        self.charge(len.saturating_sub(text.capacity() as u64), 1)?;
        let more = usize::try_from(len.saturating_sub(text.len() as u64)).unwrap_or(usize::MAX);
        text.try_reserve_exact(more).map_err(|_| refused(len, 1))
    }

    /// Makes the length `len` at once, before any element has arrived.
    pub(crate) fn resize<T: Walk<F>, F: Attributes>(&mut self, vec: &mut Vec<T>, len: u64) -> Result<()> {
        self.charge_empty::<T, F>(len)?;
        let each = (size_of::<T>() as u64).max(1);
        let is_unproven = self.budget.is_lifted() && len > self.budget.input && !T::MAP.has_no_bytes();
        if is_unproven && len.saturating_mul(each) > self.budget.left() {
            return Err(over(len, each, self.budget.left()));
        }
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
    pub(crate) fn resize_storage<T: Walk<F>, F: Attributes>(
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
    fn charge_zeros<T: Walk<F>, F: Attributes>(&mut self, capacity: u64, len: u64) -> Result<()> {
        let size = size_of::<T>() as u64;
        let bytes = len.saturating_mul(size);
        let pays_its_way = size <= T::MAP.facts.least.saturating_mul(PER_INPUT_BYTE);
        if !matches!(self.budget.limit, MemoryLimit::Fixed(_))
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
