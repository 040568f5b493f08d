//! Packs and unpacks a whole message in one call.

use crate::codec::{at_once, fill_exactly, from_slice, measure, prefix, to_slice, to_vec};
use crate::config::Config;
use crate::error::Result;
use crate::parts::{Allocatable, Allocated};
use crate::walk::source::blank;
use crate::walk::{Allocator, IntoMessage, Source, Target, Unpack, Value};
use alloc::vec::Vec;

#[inline]
fn new_value<T: Unpack, const IS_FLEXIBLE: bool>(config: &Config, bytes: &[u8]) -> Result<T> {
    // Each branch is its own function, so that a large value has no slot in this frame.
    if const { size_of::<T>() > 4096 } {
        on_heap::<T, IS_FLEXIBLE>(config, bytes)
    } else if const { T::MAP.is_atom() || T::MAP.is_small() } {
        in_registers::<T, IS_FLEXIBLE>(config, bytes)
    } else {
        on_stack::<T, IS_FLEXIBLE>(config, bytes)
    }
}

#[inline]
fn in_registers<T: Unpack, const IS_FLEXIBLE: bool>(config: &Config, bytes: &[u8]) -> Result<T> {
    let mut value = T::blank();
    if bytes.len() as u64 <= T::MAP.facts.most
        && at_once::<_, IS_FLEXIBLE>(&mut Value(&mut value), config, bytes) == Some(bytes.len())
    {
        return Ok(value);
    }
    on_stack::<T, IS_FLEXIBLE>(config, bytes)
}

fn on_stack<T: Unpack, const IS_FLEXIBLE: bool>(config: &Config, bytes: &[u8]) -> Result<T> {
    let mut value = T::blank();
    match fill_exactly::<IS_FLEXIBLE>(&mut Value(&mut value), config, bytes) {
        Ok(()) => Ok(value),
        Err(error) => Err(error),
    }
}

fn on_heap<T: Unpack, const IS_FLEXIBLE: bool>(config: &Config, bytes: &[u8]) -> Result<T> {
    let mut value = blank::<T>();
    match fill_exactly::<IS_FLEXIBLE>(&mut Value(&mut *value), config, bytes) {
        Ok(()) => Ok(*value),
        Err(error) => Err(error),
    }
}

impl Config {
    /// [`pack`] with these settings.
    #[inline]
    pub fn pack(&self, source: impl Source) -> Result<Vec<u8>> {
        to_vec::<_, true>(&source.into_message(), self)
    }

    /// [`pack_into`] with these settings.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn pack_into(&self, source: impl Source, bytes: &mut [u8]) -> Result<usize> {
        to_slice::<_, true>(&source.into_message(), self, bytes)
    }

    /// [`packed_size`] with these settings.
    #[inline]
    pub fn packed_size(&self, source: impl Source) -> Result<u64> {
        measure(&source.into_message(), self)
    }

    /// [`unpack`] with these settings.
    #[inline]
    pub fn unpack<T: Unpack>(&self, bytes: &[u8]) -> Result<T> {
        new_value::<T, true>(self, bytes)
    }

    /// [`unpack_allocated`] with these settings.
    pub fn unpack_allocated<T: Allocatable>(
        &self,
        bytes: &[u8],
        allocator: Allocator,
    ) -> Result<Allocated<T>> {
        let mut value = Allocated::<T>::new(allocator);
        fill_exactly::<true>(&mut (&mut value).into_message(), self, bytes)?;
        Ok(value)
    }

    /// [`unpack_into`] with these settings.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn unpack_into(&self, target: impl Target, bytes: &[u8]) -> Result<usize> {
        from_slice::<_, true>(&mut target.into_message(), self, bytes)
    }

    /// [`unpack_partial`] with these settings.
    pub fn unpack_partial(&self, target: impl Target, bytes: &[u8]) -> Result<u64> {
        prefix(&mut target.into_message(), self, bytes)
    }
}

/// Packs a source as external32.
///
/// ```
/// assert_eq!(dt_core::pack(&(1_u8, -2_i16))?, [1, 0xff, 0xfe]);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[inline]
pub fn pack(source: impl Source) -> Result<Vec<u8>> {
    to_vec::<_, false>(&source.into_message(), &const { Config::new() })
}

/// Packs a source into the start of `bytes`, and tells how many it wrote.
///
/// It allocates only to sort a hash table, to check keys that lose a part, and for what a proxy or serde makes.
///
/// ```
/// let mut bytes = [0; 8];
/// assert_eq!(dt_core::pack_into(&1.5_f32, &mut bytes)?, 4);
/// assert_eq!(bytes[..4], [0x3f, 0xc0, 0, 0]);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn pack_into(source: impl Source, bytes: &mut [u8]) -> Result<usize> {
    to_slice::<_, false>(&source.into_message(), &const { Config::new() }, bytes)
}

/// How many bytes a source packs to. It checks lengths, but not the values that `wire` or `with`
/// may refuse.
///
/// ```
/// assert_eq!(dt_core::packed_size(&vec![0.0_f64; 3])?, 8 + 24);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[inline]
pub fn packed_size(source: impl Source) -> Result<u64> {
    Config::new().packed_size(source)
}

/// Unpacks a new value from external32. Bytes left over are an error.
///
/// ```
/// assert_eq!(dt_core::unpack::<(u8, i16)>(&[1, 0xff, 0xfe])?, (1, -2));
/// # Ok::<(), dt_core::Error>(())
/// ```
#[inline]
pub fn unpack<T: Unpack>(bytes: &[u8]) -> Result<T> {
    new_value::<T, false>(&const { Config::new() }, bytes)
}

/// Unpacks a new C struct from external32, and allocates what its pointers need. Bytes left over are an error.
///
/// ```
/// # use std::ffi::{CStr, c_char, c_void};
/// # unsafe extern "C" { fn malloc(size: usize) -> *mut c_void; fn free(memory: *mut c_void); }
/// #[derive(dt_core::Datatype)]
/// #[datatype(raw)]
/// struct Name(#[datatype(c_string)] *mut c_char);
///
/// // SAFETY: these are C's own pair.
/// let allocator = unsafe { dt_core::Allocator::new(malloc, free) };
/// let name = dt_core::unpack_allocated::<Name>(&dt_core::pack("hi")?, allocator)?;
/// // SAFETY: it is a C string.
/// assert_eq!(unsafe { CStr::from_ptr(name.0) }, c"hi");
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn unpack_allocated<T: Allocatable>(bytes: &[u8], allocator: Allocator) -> Result<Allocated<T>> {
    Config::new().unpack_allocated(bytes, allocator)
}

/// Unpacks the start of `bytes` into a target, and tells how many it read.
///
/// Bytes may be left over, so compare the result with their length if none should be.
/// Allocations are reused. The target's own skipped fields keep their values, and those in its containers, options
/// and variants are as new. After an error the target is valid, but may be partly overwritten.
///
/// ```
/// let mut first = 0_u16;
/// assert_eq!(dt_core::unpack_into(&mut first, &[1, 2, 3])?, 2);
/// assert_eq!(first, 0x0102);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn unpack_into(target: impl Target, bytes: &[u8]) -> Result<usize> {
    from_slice::<_, false>(&mut target.into_message(), &const { Config::new() }, bytes)
}

/// Unpacks a message that may be shorter than its fixed-size target, as an MPI receive does, and
/// tells how many scalars came, as `MPI_Get_elements` does. The rest of the target keeps its values.
///
/// ```
/// let mut row = [9_u16; 4];
/// assert_eq!(dt_core::unpack_partial(&mut row, &[0, 1, 0, 2])?, 2);
/// assert_eq!(row, [1, 2, 9, 9]);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn unpack_partial(target: impl Target, bytes: &[u8]) -> Result<u64> {
    Config::new().unpack_partial(target, bytes)
}
