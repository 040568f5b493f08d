//! Packs in pieces.

use super::checkpoint::{Checkpoint, Reached, Stamp};
use super::marks::{Goal, Marks};
use super::outflow::Outflow;
use super::state::State;
use super::sum::Sum;
use crate::codec::{Scan, Subject, scan};
use crate::config::{Config, Encoding};
use crate::error::{Result, error};
use crate::type_map::Dialect;
use crate::walk::{Message, Source};
use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use core::cell::{Cell, OnceCell};
use core::fmt;

/// Packs a source in windows of any size. Made by [`packer`].
///
/// With `std` it is also an `io::Read`.
pub struct Packer<S: Source> {
    message: S::Message,
    config: Config,
    outflow: Outflow,
    state: State,
    marks: Marks,
    /// By the end of their spills.
    kept: BTreeMap<u64, Outflow>,
    stamp: OnceCell<Stamp>,
    sum: Cell<Option<Box<Sum>>>,
}

impl<S: Source> Packer<S> {
    /// Fills `window`, unless the message ends first, and tells how many bytes it wrote.
    ///
    /// After an error the position is unchanged, and every call repeats the error until a seek.
    #[inline]
    pub fn pack(&mut self, window: &mut [u8]) -> Result<usize> {
        let start = self.outflow.position();
        let window = if self.kept.is_empty() { window } else { self.pack_up_to_kept(window)? };
        self.fill(window)?;
        Ok((self.outflow.position() - start) as usize)
    }

    #[inline]
    fn fill(&mut self, window: &mut [u8]) -> Result<()> {
        self.state.advance(self.outflow.position(), || self.outflow.fill(&self.message, &self.config, window))
    }

    /// Goes on from each kept value that begins in the window, and gives the rest of that.
    #[inline(never)]
    fn pack_up_to_kept<'w>(&mut self, mut window: &'w mut [u8]) -> Result<&'w mut [u8]> {
        while let Some((_, next)) = self.kept.range(self.outflow.position() + 1..).next()
            && let start = next.spilled().start
            && let Some(gap) =
                start.checked_sub(self.outflow.position()).filter(|&gap| gap < window.len() as u64)
            && !self.outflow.spilled().contains(&start)
        {
            self.fill(window.split_off_mut(..gap as usize).unwrap_or_default())?;
            self.seek(start)?;
        }
        Ok(window)
    }

    /// Has `send` take some of the next bytes and tell how many, unless there are none.
    #[cfg(feature = "std")]
    pub(crate) fn send_some(
        &mut self,
        wanted: usize,
        send: impl FnOnce(&[u8]) -> Result<usize>,
    ) -> Result<()> {
        let start = self.outflow.position();
        let bytes = self.state.advance(start, || self.outflow.peek(&self.message, &self.config, wanted))?;
        let len = if bytes.is_empty() { 0 } else { send(bytes)?.min(bytes.len()) };
        self.outflow.move_to(start + len as u64);
        Ok(())
    }

    /// Whether the whole message has been packed.
    pub fn is_done(&self) -> bool {
        self.state.stuck_at().is_none() && self.outflow.is_done()
    }

    /// The offset of the next byte.
    pub fn position(&self) -> u64 {
        self.state.stuck_at().unwrap_or(self.outflow.position())
    }

    /// Moves to any offset up to the packed size. After an error the packer is where it was.
    pub fn seek(&mut self, offset: u64) -> Result<()> {
        let is_sound = self.state.stuck_at().is_none();
        if !(is_sound && self.outflow.spilled().contains(&offset)) {
            let kept = self
                .kept
                .range(offset.saturating_add(1)..)
                .next()
                .filter(|(_, kept)| kept.spilled().contains(&offset));
            let next = match kept.map(|(&end, _)| end).and_then(|end| self.kept.remove(&end)) {
                Some(kept) => kept,
                None => {
                    Outflow::at(self.marks.seek(&self.message, &self.config, Goal::Leaf, offset)?, offset)
                }
            };
            let left = core::mem::replace(&mut self.outflow, next);
            if is_sound && left.is_worth_keeping() {
                self.kept.insert(left.spilled().end, left);
            }
        }
        self.outflow.move_to(offset);
        self.state = State::Sound;
        Ok(())
    }

    /// Saves the position, with the type, the byte order, the value's counts and tags, and a checksum of the bytes
    /// before the position.
    ///
    /// The first call reads all of those counts and tags. Each call packs the bytes since the last once more.
    pub fn checkpoint(&self) -> Checkpoint {
        let position = self.position();
        let old_until = if self.config.encoding == Encoding::First { u64::MAX } else { 0 };
        // A seek may have passed a value that cannot be packed. Its error comes from `restore`.
        let sum = self.sum_up_to(position).unwrap_or(0);
        Checkpoint::new(self.stamp(Dialect::Exact), Reached { position, old_until, sum }, &[])
    }

    /// Moves to a checkpoint that a packer of an equal value took, in any process. After an error the packer is
    /// where it was.
    ///
    /// Another type, byte order, count or tag is an error. So is any other byte before the position, which takes
    /// packing those once more.
    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        let saved = checkpoint.open()?;
        let before = (self.config.encoding, self.position());
        self.set_encoding(if saved.old_until > 0 { Encoding::First } else { Encoding::Current });
        let checked = saved.check(&|dialect| self.stamp(dialect)).and_then(|()| match saved.sum {
            Some(sum) if sum != self.sum_up_to(saved.position)? => Err(error!(
                Mismatch,
                "the checkpoint is of a value with other numbers in its first {} bytes", saved.position
            )),
            _ => self.seek(saved.position),
        });
        if checked.is_err() && self.set_encoding(before.0) {
            self.seek(before.1)?;
        }
        checked
    }

    /// Tells whether that is another, in which case all that is known of the message's bytes is forgotten.
    fn set_encoding(&mut self, encoding: Encoding) -> bool {
        let is_another = core::mem::replace(&mut self.config.encoding, encoding) != encoding;
        if is_another {
            (self.outflow, self.kept, self.marks, self.stamp, self.sum) = Default::default();
        }
        is_another
    }

    fn sum_up_to(&self, end: u64) -> Result<u32> {
        // It is put back only if nothing fails or panics.
        let mut sum = self.sum.take().unwrap_or_default();
        let crc = sum.up_to(&self.message, &self.config, end)?;
        self.sum.set(Some(sum));
        Ok(crc)
    }

    fn stamp(&self, dialect: Dialect) -> Stamp {
        let compute = || {
            // A value that cannot be packed has no size. Its error comes from `pack` or `seek`.
            let scanned =
                scan(&self.message, &self.config, Subject::Target, Scan { dialect, ..Scan::default() });
            let (size, hash) = scanned.map_or((u64::MAX, 0), |(size, scan)| (size, scan.hash));
            Stamp::packer(self.message.message_type(), &self.config, dialect, size, hash)
        };
        if dialect == Dialect::Exact { *self.stamp.get_or_init(compute) } else { compute() }
    }
}

impl<S: Source> fmt::Debug for Packer<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Packer")
            .field("position", &self.position())
            .field("state", &self.state)
            .finish_non_exhaustive()
    }
}

impl Config {
    /// [`packer`] with these settings.
    pub fn packer<S: Source>(&self, source: S) -> Packer<S> {
        let mut packer = Packer::<S> {
            message: source.into_message(),
            config: *self,
            outflow: Outflow::default(),
            state: State::Sound,
            marks: Marks::default(),
            kept: BTreeMap::new(),
            stamp: OnceCell::new(),
            sum: Cell::new(None),
        };
        if packer.message.message_type().least() == 0 {
            // An empty message is done from the start. An error stays for the first real call.
            let _ = packer.pack(&mut []);
        }
        packer
    }
}

/// Starts packing a source as external32, in pieces that may end at any byte.
///
/// ```
/// let mut packer = dt_core::packer(&0x0102_0304_u32);
/// let mut window = [0; 3];
/// assert_eq!((packer.pack(&mut window)?, window), (3, [1, 2, 3]));
/// assert_eq!((packer.pack(&mut window)?, window[0]), (1, 4));
/// assert!(packer.is_done());
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn packer<S: Source>(source: S) -> Packer<S> {
    Config::new().packer(source)
}
