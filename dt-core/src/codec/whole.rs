//! Runs the writer and the reader over a whole message in memory.

use super::budget::{Budget, Extent};
use super::read::input::Input;
use super::read::{self, Reader};
use super::write::count::Counter;
use super::write::output::{self, Drain, Output, Overflow, Setup, reserve, stack_window, write};
use super::write::scan::{Lending, Scan};
use super::write::{Need, Subject, Writer};
use super::{EXTERNAL32, in_order};
use crate::config::Config;
use crate::error::{Error, Result, error};
use crate::type_map::Step;
use crate::version::FRAME_MAGIC;
use crate::walk::{
    Attributes, Context, Depth, Message, MessageMut, MessageType, Out, Prefix, Visit, VisitMut, Visitor,
    Walk, Walked, cause,
};
use alloc::boxed::Box;
use alloc::vec::Vec;

/// A message that one visitor can walk, with its type erased. So all but its walk is compiled once for all types.
pub(crate) trait Erased<V: Visit> {
    fn describe(&self) -> MessageType;
    fn show(&self, v: &mut V, at: V::At) -> Walked<V::At>;
}

impl<M: Message, V: Visit> Erased<V> for M {
    fn describe(&self) -> MessageType {
        self.message_type()
    }

    fn show(&self, v: &mut V, at: V::At) -> Walked<V::At> {
        self.walk(v, at)
    }
}

/// The same for a target.
pub(crate) trait ErasedMut<V: VisitMut> {
    fn describe(&self) -> MessageType;
    fn show(&mut self, v: &mut V, at: V::At) -> Walked<V::At>;
}

impl<M: MessageMut, V: VisitMut> ErasedMut<V> for M {
    fn describe(&self) -> MessageType {
        self.message_type()
    }

    fn show(&mut self, v: &mut V, at: V::At) -> Walked<V::At> {
        self.take(v, at)
    }
}

#[cold]
pub(crate) fn overflows(_: u64) -> Error {
    error!(Length, "the packed size overflows")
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
pub(crate) fn trailing(used: u64, len: u64) -> Error {
    error!(TrailingBytes, "{} bytes are left over after the message", len - used).after(used)
}

fn count<const SCANS: bool>(
    message: &dyn Erased<Writer<Counter<SCANS>>>,
    config: &Config,
    subject: Subject,
    sink: Counter<SCANS>,
) -> Result<(u64, Counter<SCANS>)> {
    let mut writer = Writer::new(Context::new(config), sink, subject);
    match message.show(&mut writer, u64::MAX) {
        Ok(rest) => Ok((writer.position(&rest), writer.sink)),
        Err(_) if writer.context.is_paused() => Err(overflows(0)),
        Err(_) => Err(message.describe().explain(writer.context.trail, overflows)),
    }
}

pub(crate) fn measure(message: &dyn Erased<Writer<Counter>>, config: &Config) -> Result<u64> {
    match message.describe().size() {
        Some(size) => Ok(size),
        None => count(message, config, Subject::Source, Counter::until(u64::MAX)).map(|(size, _)| size),
    }
}

/// The same for a target, whose lengths may not have come.
pub(crate) fn measure_target(message: &dyn Erased<Writer<Counter>>, config: &Config) -> Result<u64> {
    count(message, config, Subject::Target, Counter::until(u64::MAX)).map(|(size, _)| size)
}

/// Its size, and how many of those bytes are in sub-buffers that could be lent.
pub(crate) fn measure_lent(
    message: &dyn Erased<Writer<Counter>>,
    config: &Config,
    lending: Lending,
) -> Result<(u64, u64)> {
    let mut sink = Counter::until(u64::MAX);
    sink.lending = lending;
    count(message, config, Subject::Source, sink).map(|(size, sink)| (size, sink.lent))
}

/// Its size, and the scan with what it has collected.
pub(crate) fn scan(
    message: &dyn Erased<Writer<Counter<true>>>,
    config: &Config,
    subject: Subject,
    scan: Scan,
) -> Result<(u64, Box<Scan>)> {
    let mut sink = Counter::until(u64::MAX);
    sink.scan = Some(Box::new(scan));
    count(message, config, subject, sink).map(|(size, sink)| (size, sink.scan.unwrap_or_default()))
}

/// Lets a buffer grow for as long as there is more. It doubles, unless a run needs more than that.
pub(crate) struct Growing;

impl Drain for Growing {
    fn make_room(&mut self, first: &[u8], buffer: &mut Vec<u8>, need: Need) -> Result<Option<usize>> {
        /// For what follows a run.
        const SLACK: usize = 256;
        let wanted = usize::try_from(need.wanted).unwrap_or(usize::MAX).saturating_add(first.len());
        if wanted > buffer.capacity() - buffer.len() {
            reserve(buffer, wanted.saturating_add(SLACK).max(buffer.len() + 2 * first.len()))?;
        }
        buffer.extend_from_slice(first);
        Ok(Some(buffer.capacity() - buffer.len()))
    }
}

#[inline(always)]
pub(crate) fn to_vec<M: Message, const IS_FLEXIBLE: bool>(message: &M, config: &Config) -> Result<Vec<u8>> {
    if const { M::HAS_SHORTCUT } {
        let mut bytes = Vec::new();
        if output::append_at_once::<M, IS_FLEXIBLE>(message, config.swaps(), &mut bytes, u64::MAX) {
            return Ok(bytes);
        }
    }
    walk_to_vec::<IS_FLEXIBLE>(message, config)
}

/// A message that a writer can pack into any window.
pub(crate) type AnySource<'m, const IS_FLEXIBLE: bool> =
    &'m dyn for<'a> Erased<Writer<Output<'a, IS_FLEXIBLE>>>;

/// A small message goes through the stack, so that it takes one allocation of its size.
#[inline(never)]
fn walk_to_vec<const IS_FLEXIBLE: bool>(
    message: AnySource<'_, IS_FLEXIBLE>,
    config: &Config,
) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut window = stack_window::<2048>();
    let size = message.describe().size();
    reserve(&mut bytes, usize::try_from(size.unwrap_or(0)).unwrap_or(usize::MAX))?;
    let first = Out::wrap(if size.is_some() { &mut [] } else { &mut window });
    let overflow = Some(Overflow { buffer: &mut bytes, drain: &mut Growing });
    let written = write(Setup { overflow, ..Setup::new(config) }, first, |v, at| message.show(v, at));
    written.end.map_err(|trail| message.describe().explain(trail, overflows))?;
    if !written.has_overflowed {
        return Ok(written.first.to_vec());
    }
    bytes.shrink_to_fit();
    Ok(bytes)
}

#[inline(always)]
pub(crate) fn to_slice<M: Message, const IS_FLEXIBLE: bool>(
    message: &M,
    config: &Config,
    bytes: &mut [u8],
) -> Result<usize> {
    if let Some(len) = output::at_once::<M, IS_FLEXIBLE>(message, config.swaps(), Out::new(bytes)) {
        return Ok(len);
    }
    walk_to_slice::<M, IS_FLEXIBLE>(message, config, bytes)
}

#[inline]
fn walk_to_slice<M: Message, const IS_FLEXIBLE: bool>(
    message: &M,
    config: &Config,
    bytes: &mut [u8],
) -> Result<usize> {
    match write::<IS_FLEXIBLE>(Setup::new(config), Out::new(bytes), |v, at| message.walk(v, at)).end {
        Ok(len) => Ok(len as usize),
        Err(trail) => Err(message.message_type().explain(trail, short_output)),
    }
}

/// Unpacks a message by its shortcut, if it has one and that can be taken, and tells its size.
#[inline(always)]
pub(crate) fn at_once<M: MessageMut, const IS_FLEXIBLE: bool>(
    message: &mut M,
    config: &Config,
    bytes: &[u8],
) -> Option<usize> {
    if M::HAS_SHORTCUT {
        in_order!(IS_FLEXIBLE, config.swaps(), M::unpack_at_once(message, bytes))
    } else {
        None
    }
}

#[inline(always)]
pub(crate) fn from_slice<M: MessageMut, const IS_FLEXIBLE: bool>(
    message: &mut M,
    config: &Config,
    bytes: &[u8],
) -> Result<usize> {
    match at_once::<M, IS_FLEXIBLE>(message, config, bytes) {
        Some(len) => Ok(len),
        None => walk_from_slice::<IS_FLEXIBLE>(message, config, bytes),
    }
}

/// A target that a reader can fill from any window.
pub(crate) type AnyTarget<'m, const IS_FLEXIBLE: bool = true> =
    &'m mut dyn for<'a> ErasedMut<Reader<'a, IS_FLEXIBLE>>;

#[inline]
fn walk_from_slice<const IS_FLEXIBLE: bool>(
    message: AnyTarget<'_, IS_FLEXIBLE>,
    config: &Config,
    bytes: &[u8],
) -> Result<usize> {
    let (input, rest) = Input::whole(bytes);
    let budget = Budget::new(config, Extent::Exactly(bytes.len() as u64));
    let options = read::Options::new(if IS_FLEXIBLE { config.swaps() } else { EXTERNAL32 });
    let mut reader = Reader::<IS_FLEXIBLE>::new(Context::new(config), budget, input, options);
    let walked = message.show(&mut reader, rest);
    match reader.context.end(walked) {
        Ok(rest) => Ok(bytes.len() - rest.len()),
        Err(trail) => Err(message.describe().explain(trail, truncated)),
    }
}

/// Unpacks all of `bytes`.
#[inline(never)]
pub(crate) fn fill_exactly<const IS_FLEXIBLE: bool>(
    message: AnyTarget<'_, IS_FLEXIBLE>,
    config: &Config,
    bytes: &[u8],
) -> Result<()> {
    match walk_from_slice::<IS_FLEXIBLE>(message, config, bytes) {
        Ok(used) if used == bytes.len() => Ok(()),
        outcome => Err(inexact(outcome, message.describe(), bytes)),
    }
}

#[cold]
fn inexact(outcome: Result<usize>, message_type: MessageType, bytes: &[u8]) -> Error {
    let error = outcome.map_or_else(
        |error| error,
        |used| message_type.place(trailing(used as u64, bytes.len() as u64), &[], None),
    );
    if bytes.starts_with(&FRAME_MAGIC) {
        return error.with_hint("these bytes are a frame, which `read_frame` and `dt_file::open` take");
    }
    error
}

/// Unpacks a message that may be shorter than its target, and tells how many scalars came.
pub(crate) fn prefix(message: &mut impl MessageMut, config: &Config, bytes: &[u8]) -> Result<u64> {
    let len = bytes.len() as u64;
    let (Some(size), Some(_)) = (message.message_type().size(), message.message_type().signature()) else {
        return Err(error!(Mismatch, "only a fixed-size target can take a short message"));
    };
    if len > size {
        return Err(trailing(size, len));
    }
    let scalars = message
        .scalars_in(len)
        .ok_or_else(|| error!(Truncated, "the input ends inside a scalar").after(len))?;
    let (input, rest) = Input::whole(bytes);
    let budget = Budget::new(config, Extent::AtLeast(len));
    let mut reader =
        Reader::<true>::new(Context::new(config), budget, input, read::Options::new(config.swaps()));
    if message.take(&mut reader, rest).is_ok() {
        return Ok(scalars);
    }
    if !reader.context.is_paused() {
        return Err(message.message_type().explain(reader.context.trail, truncated));
    }
    let trail = reader.context.trail.unwrap_or_default();
    if trail.position < len {
        let prefix = Prefix::new(trail.position, &bytes[trail.position as usize..], config.swaps());
        message.write_prefix(prefix).map_err(|error| {
            let within = Some(error.offset());
            message.message_type().place(error.after(trail.position), &trail.steps, within)
        })?;
    }
    Ok(scalars)
}

/// A new value from all of its bytes in external32, as a receiver would make it.
pub(crate) fn new_value<T: Walk<F>, F: Attributes>(bytes: &[u8], lens: F::Lens, depth: Depth) -> Result<T> {
    let config = Config::new().max_memory(u64::MAX);
    let (input, rest) = Input::whole(bytes);
    let budget = Budget::new(&config, Extent::Exactly(bytes.len() as u64));
    let context = Context { depth, ..Context::new(&config) };
    let mut reader = Reader::<false>::new(context, budget, input, read::Options::new(EXTERNAL32));
    let mut value = T::blank();
    match reader.field::<T, F>(rest, Step::NO_FIELD, &mut value, lens) {
        Ok(_) => Ok(value),
        Err(_) => Err(cause(reader.context.trail)),
    }
}
