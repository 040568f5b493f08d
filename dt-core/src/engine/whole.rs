//! Runs the visitors over a whole message.

use super::message::{Message, MessageMut};
use super::output;
use super::pack::sink::{Bytes, Measured};
use super::pack::{Packing, Packs, Staging, Subject, Writes};
use super::prefix::Prefix;
use super::resume::{Outcome, Resume, changed};
use super::stash::Stash;
use super::unpack::{Growing, Input, Intake, Unpacks};
use crate::config::Config;
use crate::describe::Step;
use crate::error::{Error, Result, error};
use crate::memory::out::Out;
use crate::version::FRAME_MAGIC;
use alloc::vec::Vec;

/// Whether external32 is the swapped order here. The free functions name it as a constant, so that
/// only one order is compiled for them.
pub(crate) const EXTERNAL32: bool = Config::new().swaps();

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

pub(crate) fn measure(message: &dyn Packs<Measured>, config: &Config) -> Result<u64> {
    measure_with(message, config, Staging::Inline).map(|(size, _)| size)
}

/// The size of the message, or with [`Outcome::Unmeasured`], of a first part of it.
pub(crate) fn measure_with(
    message: &dyn Packs<Measured>,
    config: &Config,
    staging: Staging<'_>,
) -> Result<(u64, Outcome)> {
    if let Some(size) = message.describe().size() {
        return Ok((size, Outcome::Done));
    }
    let mut resume = Resume::default();
    match Packing::new(&mut resume, config, Subject::Source, staging).run(message, Measured(u64::MAX))? {
        Outcome::Paused => Err(error!(Length, "the packed size overflows")),
        outcome => Ok((resume.place.position, outcome)),
    }
}

/// Appends the message, which has `size` bytes, to `bytes`, with one allocation at most.
pub(crate) fn append<const SWAP: bool>(
    message: Writes<'_, SWAP>,
    config: &Config,
    size: u64,
    bytes: &mut Vec<u8>,
) -> Result<()> {
    match output::append(
        message,
        &mut Resume::default(),
        config,
        Subject::Source,
        Staging::Inline,
        bytes,
        size,
    )? {
        Outcome::Done => Ok(()),
        _ => Err(changed()),
    }
}

#[inline(always)]
pub(crate) fn to_vec<M: Message, const SWAP: bool>(message: &M, config: &Config) -> Result<Vec<u8>> {
    if M::HAS_SHORTCUT
        && let Some(bytes) = output::at_once::<M, SWAP>(message)
    {
        return Ok(bytes);
    }
    walk_to_vec::<SWAP>(message, message, config)
}

#[inline(never)]
fn walk_to_vec<const SWAP: bool>(
    message: Writes<'_, SWAP>,
    same: &dyn Packs<Measured>,
    config: &Config,
) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match measure_with(same, config, Staging::Unconverted)? {
        (size, Outcome::Done) => append(message, config, size, &mut bytes).map(|()| bytes),
        (least, _) => grow_to_vec(message, config, least),
    }
}

/// Packs a message of at least `least` bytes without measuring it, which would convert its values twice.
#[inline(never)]
fn grow_to_vec<const SWAP: bool>(message: Writes<'_, SWAP>, config: &Config, least: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut resume = Resume::default();
    let mut stash = Stash::default();
    let mut window = least.saturating_add(1024);
    while output::append(
        message,
        &mut resume,
        config,
        Subject::Source,
        Staging::Kept(&mut stash),
        &mut bytes,
        window,
    )? != Outcome::Done
    {
        window = bytes.len() as u64;
    }
    bytes.shrink_to_fit();
    Ok(bytes)
}

#[inline(always)]
pub(crate) fn to_slice<M: Message, const SWAP: bool>(
    message: &M,
    config: &Config,
    bytes: &mut [u8],
) -> Result<usize> {
    if M::HAS_SHORTCUT
        && let Some(len) = message.pack_at_once::<SWAP>(Out::new(bytes))
    {
        return Ok(len);
    }
    walk_to_slice::<SWAP>(message, config, Out::new(bytes))
}

#[inline(never)]
fn walk_to_slice<const SWAP: bool>(
    message: Writes<'_, SWAP>,
    config: &Config,
    out: &mut Out,
) -> Result<usize> {
    let mut resume = Resume::default();
    let outcome = Packing::new(&mut resume, config, Subject::Source, Staging::Inline)
        .run(message, Bytes::<SWAP>(out))?;
    let place = &resume.place;
    match outcome {
        Outcome::Done => Ok(place.position as usize),
        _ => Err(message.describe().place(short_output(place.position), &place.steps)),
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
pub(crate) fn from_slice<M: MessageMut, const SWAP: bool>(
    message: &mut M,
    config: &Config,
    bytes: &[u8],
) -> Result<usize> {
    if M::HAS_SHORTCUT
        && let Some(len) = message.unpack_at_once::<SWAP>(bytes)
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
    match intake.run(message, config, bytes, Input::Whole)? {
        Outcome::Done => Ok(intake.position() as usize),
        _ => Err(message.describe().place(truncated(intake.position()), &intake.resume.place.steps)),
    }
}

/// Unpacks all of `bytes`.
#[inline(never)]
pub(crate) fn fill_exactly<const SWAP: bool>(
    message: &mut dyn Unpacks<SWAP>,
    config: &Config,
    bytes: &[u8],
) -> Result<()> {
    let error = match walk_from_slice(message, config, bytes) {
        Ok(used) if used == bytes.len() => return Ok(()),
        Ok(used) => message.describe().place(trailing(used, bytes.len()), &[]),
        Err(error) => error,
    };
    Err(noting_a_frame(error, bytes))
}

#[cold]
fn noting_a_frame(error: Error, bytes: &[u8]) -> Error {
    if bytes.starts_with(&FRAME_MAGIC) {
        return error.with_hint("these bytes are a frame, which `read_frame` and `dt_file::open` take");
    }
    error
}

/// Unpacks a message that may be shorter than its target, and tells how many scalars came.
pub(crate) fn prefix<const SWAP: bool>(
    message: &mut impl MessageMut,
    config: &Config,
    bytes: &[u8],
) -> Result<u64> {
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
    intake.run::<SWAP, Growing>(message, config, bytes, Input::Piece(None))?;
    let steps = &mut intake.resume.place.steps;
    if let Some(&Step::Atom { done: done @ 1.., size }) = steps.first() {
        let start = len - u64::from(done);
        let prefix = Prefix::<SWAP> { start, bytes: &bytes[start as usize..], error: None };
        if let Err(error) = message.write_prefix(prefix) {
            steps[0] = Step::Atom { done: error.offset() as u32, size };
            return Err(message.outline().place(error.after(start), steps));
        }
    }
    Ok(scalars)
}
