//! Copies from a source to a target: directly if both are plain numbers, and else through a small window.

use crate::codec::from_slice;
use crate::codec::split::split;
use crate::codec::{
    Extent, Need, Options, Segment, Splitter, fetch, interleave, slices, stack_window, trailing,
};
use crate::config::{ByteOrder, Config};
use crate::error::{Result, error};
use crate::resume::{Inflow, ResumableTarget};
use crate::schema::Definition;
#[cfg(feature = "std")]
use crate::schema::Known;
use crate::type_map::Notes;
use crate::walk::{Message, MessageMut, MessageType, Out, Source, Target};
use alloc::vec::Vec;

const WINDOW: usize = 8192;
/// A sub-buffer of numbers from this size on does not go through the window.
const DIRECT: usize = 512;

#[inline]
fn check_types(from: MessageType, to: MessageType) -> Result<()> {
    match (from, to) {
        (MessageType::Value(a), MessageType::Value(b)) if core::ptr::eq(a, b) => Ok(()),
        _ => compare_types(from, to),
    }
}

#[inline(never)]
fn compare_types(from: MessageType, to: MessageType) -> Result<()> {
    match (from, to) {
        // One type may have its map at several addresses.
        (MessageType::Value(a), MessageType::Value(b)) if a.id() == b.id() => Ok(()),
        // So a slice and a `Vec` are compared once, and not at each call.
        #[cfg(feature = "std")]
        (MessageType::Value(a), MessageType::Value(b)) if Known::of(a).meaning == Known::of(b).meaning => {
            Ok(())
        }
        (MessageType::Items(a, count), MessageType::Items(b, other))
            if a.id() == b.id() && count == other =>
        {
            Ok(())
        }
        _ => match from.signature().zip(to.signature()) {
            Some((theirs, ours)) if theirs.matches(ours) => Ok(()),
            _ => compare_definitions(from, to),
        },
    }
}

fn compare_definitions(from: MessageType, to: MessageType) -> Result<()> {
    let [theirs, ours] = [from, to].map(|message_type| Definition::noted(message_type, Notes::Binding));
    ours.compare_as(&theirs, "the source")?;
    let difference = match (from, to) {
        (MessageType::Flat(..), _) | (_, MessageType::Flat(..)) => {
            "the source has the same scalars, but in fields with other names"
        }
        _ if theirs.notes() != ours.notes() => {
            "only one side has an inclusive range, or a field with `serde`"
        }
        _ => return Ok(()),
    };
    Err(error!(Mismatch, "{difference}").with_path(ours.name()))
}

/// Gives a target each window of a source, with the segments that lie in it.
struct Relay<'a, 'm> {
    target: &'a mut dyn ResumableTarget,
    config: &'a Config,
    /// There is none for as long as the first window lasts.
    inflow: Option<Inflow>,
    segments: Vec<Segment<'m>>,
}

impl Relay<'_, '_> {
    fn pass_on(&mut self, window: &[u8]) -> Result<&Inflow> {
        let inflow = self.inflow.get_or_insert_with(|| Inflow::new(self.config, Extent::AtLeast(0)));
        for part in interleave(inflow.position(), window, &self.segments) {
            inflow.feed_all(self.target, self.config, part)?;
        }
        self.segments.clear();
        Ok(inflow)
    }
}

impl<'m> Splitter<'m> for Relay<'_, 'm> {
    fn make_room(&mut self, first: &[u8], buffer: &mut Vec<u8>, need: Need) -> Result<Option<usize>> {
        self.pass_on(if buffer.is_empty() { first } else { buffer })?;
        buffer.clear();
        Ok(Some(usize::try_from(need.least).unwrap_or(usize::MAX).max(2 * WINDOW)))
    }

    fn take(&mut self, segment: Segment<'m>) -> bool {
        self.segments.push(segment);
        true
    }
}

impl Config {
    /// [`copy`] with these limits.
    #[inline]
    pub fn copy(&self, source: impl Source, target: impl Target) -> Result<()> {
        let (from, mut to) = (source.into_message(), target.into_message());
        if from.numbers().zip(to.numbers_mut()).is_some_and(|(from, to)| to.copy_from(from))
            || from.as_list().is_some_and(|list| to.set_list(list))
        {
            return Ok(());
        }
        let outcome = self.copy_by_window(&from, &mut to);
        to.judged(outcome)
    }

    #[inline(never)]
    fn copy_by_window(&self, from: &impl Message, to: &mut impl MessageMut) -> Result<()> {
        let message_type = to.message_type();
        check_types(from.message_type(), message_type)?;
        // The source is in memory, so only a limit that has been set could refuse a copy of it.
        let config = self.byte_order(ByteOrder::NATIVE).max_memory(self.memory_limit().unwrap_or(u64::MAX));
        let (mut window, mut buffer) = (stack_window::<WINDOW>(), Vec::new());
        let mut relay = Relay { target: to, config: &config, inflow: None, segments: Vec::new() };
        let Some(bytes) =
            split(from, &config, DIRECT, (Out::wrap(&mut window), &mut buffer), &mut relay)?.flatten()
        else {
            return relay.pass_on(&buffer)?.lack(message_type).map_or(Ok(()), Err);
        };
        let segments = relay.segments;
        let size = segments.iter().fold(bytes.len(), |size, segment| size + segment.bytes.len()) as u64;
        let used = match segments[..] {
            [] => from_slice::<_, true>(to, &config, bytes)? as u64,
            _ => fetch(
                to,
                &config,
                Extent::Exactly(size),
                &mut slices(interleave(0, bytes, &segments)),
                Options::new(false),
            )?,
        };
        match used {
            used if used < size => Err(trailing(used, size)),
            _ => Ok(()),
        }
    }
}

/// Copies a source into a target with the same definition, with no full-size buffer.
///
/// Fixed-size ones need only the same scalars, in fields of the same names if both sides have names.
///
/// ```
/// use dt_core::Layout;
///
/// let (matrix, mut row) = ([1, 2, 3, 4, 5, 6], [0; 3]);
/// let column = Layout::vector(3, 1, 2, &Layout::of::<i32>()?)?;
/// dt_core::copy(column.view(&matrix, 1)?, &mut row)?;
/// assert_eq!(row, [1, 3, 5]);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[inline]
pub fn copy(source: impl Source, target: impl Target) -> Result<()> {
    Config::new().copy(source, target)
}
