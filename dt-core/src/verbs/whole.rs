//! Packs and unpacks a whole message in one call.

use super::messages::Value;
use super::source::{Source, Target};
use crate::config::Config;
use crate::convert::cursor::{Cursor, changed};
use crate::convert::message::{Message, MessageMut, Outcome};
use crate::convert::output;
use crate::convert::pack::{Packing, Packs, Writes};
use crate::convert::prefix::Prefix;
use crate::convert::sink::{Measure, Tally, Window};
use crate::convert::unpack::{Intake, Unpacks};
use crate::describe::Step;
use crate::error::{Error, Result, error};
use crate::walk::atom::{Out, as_out};
use crate::walk::traits::Unpack;
use alloc::vec::Vec;

/// The free functions name their byte order as a constant, so that only one is compiled for them.
const EXTERNAL32: bool = Config::new().swaps();

/// Calls `$function::<SWAP>` for the byte order of `$config`.
macro_rules! in_order {
    ($config:expr, $($function:ident)::+ $(<$($type:ty),*>)? ($($argument:expr),*)) => {
        if $config.swaps() {
            $($function)::+::<$($($type,)*)? true>($($argument),*)
        } else {
            $($function)::+::<$($($type,)*)? false>($($argument),*)
        }
    };
}
pub(crate) use in_order;

pub(crate) fn measure(message: &dyn Packs<Measure>, config: &Config, lenient: bool) -> Result<u64> {
    if let Some(size) = message.describe().size() {
        return Ok(size);
    }
    let mut cursor = Cursor::default();
    match Packing::<Measure>::new(&mut cursor, config).lenient(lenient).run(message, Tally(u64::MAX))? {
        Outcome::Done => Ok(cursor.position),
        Outcome::Paused => Err(error!(Length, "the packed size overflows")),
    }
}

/// Appends the message, which has `size` bytes, to `bytes`, with one allocation at most.
pub(crate) fn append<const SWAP: bool>(
    message: Writes<'_, SWAP>,
    config: &Config,
    size: u64,
    bytes: &mut Vec<u8>,
) -> Result<()> {
    match output::append::<SWAP>(message, (&mut Cursor::default(), config), false, bytes, size)? {
        Outcome::Done => Ok(()),
        Outcome::Paused => Err(changed()),
    }
}

#[inline(always)]
fn to_vec<M: Message, const SWAP: bool>(message: &M, config: &Config) -> Result<Vec<u8>> {
    if M::IS_ATOM
        && let Some(bytes) = output::atom::<M, SWAP>(message)
    {
        return Ok(bytes);
    }
    walk_to_vec::<SWAP>(message, message, config)
}

#[inline(never)]
fn walk_to_vec<const SWAP: bool>(
    message: Writes<'_, SWAP>,
    same: &dyn Packs<Measure>,
    config: &Config,
) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    append(message, config, measure(same, config, false)?, &mut bytes).map(|()| bytes)
}

#[inline(always)]
fn to_slice<M: Message, const SWAP: bool>(message: &M, config: &Config, bytes: &mut [u8]) -> Result<usize> {
    if M::IS_ATOM
        && let Some(len) = message.pack_atom::<SWAP>(as_out(bytes))
    {
        return Ok(len);
    }
    walk_to_slice::<SWAP>(message, config, as_out(bytes))
}

#[inline(never)]
fn walk_to_slice<const SWAP: bool>(
    message: Writes<'_, SWAP>,
    config: &Config,
    out: &mut Out,
) -> Result<usize> {
    let mut cursor = Cursor::default();
    match Packing::new(&mut cursor, config).run(message, Window::<SWAP>(out))? {
        Outcome::Done => Ok(cursor.position as usize),
        Outcome::Paused => Err(message.describe().place(short_output(cursor.position), &cursor)),
    }
}

#[cold]
fn short_output(len: u64) -> Error {
    error!(ShortOutput, "the output ends before the message; packed_size tells how much it needs").after(len)
}

#[cold]
pub(crate) fn truncated(len: u64) -> Error {
    error!(Truncated, "the input ends before the message").after(len)
}

#[cold]
pub(crate) fn trailing(used: usize, len: usize) -> Error {
    error!(TrailingBytes, "{} bytes are left over after the message", len - used).after(used as u64)
}

#[inline(always)]
fn from_slice<M: MessageMut, const SWAP: bool>(
    message: &mut M,
    config: &Config,
    bytes: &[u8],
) -> Result<usize> {
    if M::IS_ATOM
        && let Some(len) = message.unpack_atom::<SWAP>(bytes)
    {
        return Ok(len);
    }
    walk_from_slice::<SWAP>(message, config, bytes)
}

#[inline(never)]
fn walk_from_slice<const SWAP: bool>(
    message: &mut dyn Unpacks<SWAP>,
    config: &Config,
    bytes: &[u8],
) -> Result<usize> {
    let mut intake = Intake::new(config);
    match intake.run::<SWAP, false>(message, config, bytes, true)? {
        Outcome::Done => Ok(intake.cursor.position as usize),
        Outcome::Paused => Err(message.describe().place(truncated(intake.cursor.position), &intake.cursor)),
    }
}

#[inline(never)]
fn fill_exactly<const SWAP: bool>(
    message: &mut dyn Unpacks<SWAP>,
    config: &Config,
    bytes: &[u8],
) -> Result<()> {
    match walk_from_slice(message, config, bytes)? {
        used if used == bytes.len() => Ok(()),
        used => Err(message.describe().place(trailing(used, bytes.len()), &Cursor::default())),
    }
}

#[inline]
fn new_value<T: Unpack, const SWAP: bool>(config: &Config, bytes: &[u8]) -> Result<T> {
    // Each branch is its own function, so that a large value has no slot in this frame.
    if const { size_of::<T>() > 4096 } {
        on_heap::<T, SWAP>(config, bytes)
    } else if const { T::MAP.is_atom() } {
        in_registers::<T, SWAP>(config, bytes)
    } else {
        on_stack::<T, SWAP>(config, bytes)
    }
}

#[inline]
fn in_registers<T: Unpack, const SWAP: bool>(config: &Config, bytes: &[u8]) -> Result<T> {
    let mut value = T::blank();
    if bytes.len() as u64 == T::MAP.facts.least && Value(&mut value).unpack_atom::<SWAP>(bytes).is_some() {
        return Ok(value);
    }
    on_stack::<T, SWAP>(config, bytes)
}

fn on_stack<T: Unpack, const SWAP: bool>(config: &Config, bytes: &[u8]) -> Result<T> {
    let mut value = T::blank();
    match fill_exactly::<SWAP>(&mut Value(&mut value), config, bytes) {
        Ok(()) => Ok(value),
        Err(error) => Err(error),
    }
}

fn on_heap<T: Unpack, const SWAP: bool>(config: &Config, bytes: &[u8]) -> Result<T> {
    let mut value = super::source::blank::<T>();
    match fill_exactly::<SWAP>(&mut Value(&mut *value), config, bytes) {
        Ok(()) => Ok(*value),
        Err(error) => Err(error),
    }
}

fn prefix<const SWAP: bool>(message: &mut impl MessageMut, config: &Config, bytes: &[u8]) -> Result<u64> {
    let len = bytes.len() as u64;
    let (Some(size), Some(_)) = (message.outline().size(), message.outline().signature()) else {
        return Err(error!(Mismatch, "only a fixed-size target can take a short message"));
    };
    if len > size {
        return Err(trailing(size as usize, bytes.len()));
    }
    let scalars = message
        .scalars_in(len)
        .ok_or_else(|| error!(Truncated, "the input ends inside a scalar").after(len))?;
    let mut intake = Intake::new(config);
    intake.run::<SWAP, false>(message, config, bytes, false)?;
    let cursor = &mut intake.cursor;
    if let Some(&Step::Atom { done: done @ 1.., size }) = cursor.steps.first() {
        let start = len - u64::from(done);
        let mut prefix = Prefix::<SWAP> { start, bytes: &bytes[start as usize..], error: None };
        message.walk_mut(&mut prefix, 0);
        if let Some(error) = prefix.error {
            cursor.steps[0] = Step::Atom { done: error.offset() as u32, size };
            return Err(message.outline().place(error.after(start), cursor));
        }
    }
    Ok(scalars)
}

impl Config {
    /// [`pack`] with these settings.
    #[inline]
    pub fn pack(&self, source: impl Source) -> Result<Vec<u8>> {
        in_order!(self, to_vec<_>(&source.into_message(), self))
    }

    /// [`pack_into`] with these settings.
    #[inline]
    pub fn pack_into(&self, source: impl Source, bytes: &mut [u8]) -> Result<usize> {
        in_order!(self, to_slice<_>(&source.into_message(), self, bytes))
    }

    /// [`packed_size`] with these settings.
    #[inline]
    pub fn packed_size(&self, source: impl Source) -> Result<u64> {
        measure(&source.into_message(), self, false)
    }

    /// [`unpack`] with these settings.
    #[inline]
    pub fn unpack<T: Unpack>(&self, bytes: &[u8]) -> Result<T> {
        in_order!(self, new_value<T>(self, bytes))
    }

    /// [`unpack_into`] with these settings.
    #[inline]
    pub fn unpack_into(&self, target: impl Target, bytes: &[u8]) -> Result<usize> {
        in_order!(self, from_slice<_>(&mut target.into_message(), self, bytes))
    }

    /// [`unpack_partial`] with these settings.
    pub fn unpack_partial(&self, target: impl Target, bytes: &[u8]) -> Result<u64> {
        in_order!(self, prefix(&mut target.into_message(), self, bytes))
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
    to_vec::<_, EXTERNAL32>(&source.into_message(), &const { Config::new() })
}

/// Packs a source into the start of `bytes`, and tells how many it wrote. It allocates nothing.
///
/// ```
/// let mut bytes = [0; 8];
/// assert_eq!(dt_core::pack_into(&1.5_f32, &mut bytes)?, 4);
/// assert_eq!(bytes[..4], [0x3f, 0xc0, 0, 0]);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[inline]
pub fn pack_into(source: impl Source, bytes: &mut [u8]) -> Result<usize> {
    to_slice::<_, EXTERNAL32>(&source.into_message(), &const { Config::new() }, bytes)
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
    new_value::<T, EXTERNAL32>(&const { Config::new() }, bytes)
}

/// Unpacks the start of `bytes` into a target, and tells how many it read.
///
/// Bytes may be left over, so compare the result with their length if none should be.
/// Allocations are reused, and skipped fields keep their values. After an error the target is
/// valid, but may be partly overwritten.
///
/// ```
/// let mut first = 0_u16;
/// assert_eq!(dt_core::unpack_into(&mut first, &[1, 2, 3])?, 2);
/// assert_eq!(first, 0x0102);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[inline]
pub fn unpack_into(target: impl Target, bytes: &[u8]) -> Result<usize> {
    from_slice::<_, EXTERNAL32>(&mut target.into_message(), &const { Config::new() }, bytes)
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
