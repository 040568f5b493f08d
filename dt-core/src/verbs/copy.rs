//! Copies from a source to a target: directly if both are plain numbers, and else through a small window.

use crate::config::{ByteOrder, Config};
use crate::engine::budget::Extent;
use crate::engine::message::{Message, MessageMut, Outline};
use crate::engine::output::Window;
use crate::engine::resume::Resume;
use crate::engine::stash::Stash;
use crate::engine::whole::{from_slice, trailing};
use crate::error::{Result, error};
use crate::message::source::{Source, Target};
use crate::message::values::Again;
use crate::schema::definition::{Definition, Notes};
use crate::verbs::pieces::unpacker::Unpacker;

const WINDOW: usize = 8192;

#[inline]
fn check_types(from: Outline, to: Outline) -> Result<()> {
    match (from, to) {
        (Outline::Value(a), Outline::Value(b)) if core::ptr::eq(a, b) => Ok(()),
        _ => compare_types(from, to),
    }
}

#[inline(never)]
fn compare_types(from: Outline, to: Outline) -> Result<()> {
    match (from, to) {
        // One type may have its map at several addresses.
        (Outline::Value(a), Outline::Value(b)) if a.id() == b.id() => Ok(()),
        (Outline::Items(a, count), Outline::Items(b, other)) if a.id() == b.id() && count == other => Ok(()),
        _ => match from.signature().zip(to.signature()) {
            Some((theirs, ours)) if theirs.matches(ours) => Ok(()),
            _ => compare_definitions(from, to),
        },
    }
}

fn compare_definitions(from: Outline, to: Outline) -> Result<()> {
    let [theirs, ours] = [from, to].map(|outline| Definition::noted(outline, Notes::Binding));
    ours.compare_as(&theirs, "the source")?;
    let difference = match (from, to) {
        (Outline::Flat(..), _) | (_, Outline::Flat(..)) => {
            "the source has the same scalars, but in fields with other names"
        }
        _ if theirs.notes() != ours.notes() => {
            "only one side has an inclusive range, or a field with `serde`"
        }
        _ => return Ok(()),
    };
    Err(error!(Mismatch, "{difference}").in_field(ours.name().into()))
}

fn check_used(used: usize, bytes: &[u8]) -> Result<()> {
    if used < bytes.len() { Err(trailing(used, bytes.len())) } else { Ok(()) }
}

impl Config {
    /// [`copy`] with these limits.
    #[inline]
    pub fn copy(&self, source: impl Source, target: impl Target) -> Result<()> {
        let (from, mut to) = (source.into_message(), target.into_message());
        if from.numbers().zip(to.numbers_mut()).is_some_and(|(from, to)| to.copy_from(from)) {
            return Ok(());
        }
        let outcome = self.copy_by_window(&from, &mut to);
        to.judged(outcome)
    }

    #[inline(never)]
    fn copy_by_window(&self, from: &impl Message, to: &mut impl MessageMut) -> Result<()> {
        check_types(from.outline(), to.outline())?;
        // The source is in memory, so only a limit that has been set could refuse a copy of it.
        let config = self.byte_order(ByteOrder::NATIVE).max_memory(self.memory_limit().unwrap_or(u64::MAX));
        let mut window = Window::<WINDOW>::new();
        let mut resume = Resume::default();
        let mut stash = Stash::default();
        let (bytes, mut is_done) = window.next::<false>(from, &mut resume, &mut stash, &config, u64::MAX)?;
        if is_done {
            return check_used(from_slice::<_, false>(to, &config, bytes)?, bytes);
        }
        let mut unpacker = Unpacker::one_way(Again(to), &config, Extent::AtLeast(0));
        let mut feed = |bytes: &[u8]| check_used(unpacker.unpack(bytes)?, bytes);
        feed(bytes)?;
        while !is_done {
            let bytes;
            (bytes, is_done) = window.next::<false>(from, &mut resume, &mut stash, &config, u64::MAX)?;
            feed(bytes)?;
        }
        unpacker.finish()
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
