//! Packs in pieces.

use super::State;
use super::sum::Sum;
use crate::config::{Config, Encoding};
use crate::describe::Dialect;
use crate::engine::message::Message;
use crate::engine::pack::index::Index;
use crate::engine::pack::sink::Bytes;
use crate::engine::pack::survey::Survey;
use crate::engine::pack::{Packing, Staging, Subject, Writes};
use crate::engine::resume::{Outcome, Resume};
use crate::engine::stash::Stash;
use crate::engine::whole::in_order;
use crate::error::{Result, error};
use crate::memory::out::Out;
use crate::message::source::Source;
use crate::verbs::pieces::checkpoint::{Checkpoint, Reached, Stamp};
use alloc::boxed::Box;
use core::cell::{Cell, OnceCell};
use core::fmt;

/// Packs a source in windows of any size. Made by [`packer`].
///
/// With `std` it is also an `io::Read`.
pub struct Packer<S: Source> {
    pub(crate) message: S::Message,
    pub(crate) config: Config,
    pub(crate) resume: Resume,
    pub(in crate::verbs) state: State,
    pub(crate) stash: Stash,
    index: Index,
    stamp: OnceCell<Stamp>,
    sum: Cell<Option<Box<Sum>>>,
}

#[inline]
fn fill<const SWAP: bool>(
    message: Writes<'_, SWAP>,
    resume: &mut Resume,
    stash: &mut Stash,
    config: &Config,
    window: &mut [u8],
) -> Result<Outcome> {
    Packing::new(resume, config, Subject::Source, Staging::Kept(stash))
        .run(message, Bytes::<SWAP>(Out::new(window)))
}

impl<S: Source> Packer<S> {
    /// Fills `window`, unless the message ends first, and tells how many bytes it wrote.
    ///
    /// After an error the position is unchanged, and every call repeats the error until a seek.
    #[inline]
    pub fn pack(&mut self, window: &mut [u8]) -> Result<usize> {
        let Self { message, config, resume, stash, state, .. } = self;
        let start = resume.place.position;
        state
            .advance(|| in_order!(config, fill(message, resume, stash, config, window)))
            .inspect_err(|_| resume.place.position = start)?;
        Ok((resume.place.position - start) as usize)
    }

    /// Whether the whole message has been packed.
    pub fn is_done(&self) -> bool {
        matches!(self.state, State::Done)
    }

    /// The offset of the next byte.
    pub fn position(&self) -> u64 {
        self.resume.place.position
    }

    /// Moves to any offset up to the packed size. After an error the packer is where it was.
    pub fn seek(&mut self, offset: u64) -> Result<()> {
        let mut resume = Resume::default();
        self.stash.keeps = true;
        let staging = Staging::Kept(&mut self.stash);
        self.state = match self.index.seek(
            &self.message,
            &self.config,
            Subject::Source,
            staging,
            &mut resume,
            offset,
        )? {
            Outcome::Done => State::Done,
            _ => State::Going,
        };
        self.resume = resume;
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
            (self.stash, self.index, self.stamp, self.sum) = Default::default();
        }
        is_another
    }

    fn sum_up_to(&self, end: u64) -> Result<u32> {
        // It is put back only if nothing fails or panics.
        let mut sum = self.sum.take().unwrap_or_default();
        let crc = in_order!(self.config, Sum::up_to(&mut sum, &self.message, &self.config, end))?;
        self.sum.set(Some(sum));
        Ok(crc)
    }

    fn stamp(&self, dialect: Dialect) -> Stamp {
        let compute = || {
            // A value that cannot be packed has no size. Its error comes from `pack` or `seek`.
            let mut survey = Survey { dialect, ..Survey::default() };
            let size = survey.run(&self.message, &self.config, Subject::Target).unwrap_or(u64::MAX);
            Stamp::packer(self.message.outline(), &self.config, dialect, size, survey.hash)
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
        let message = source.into_message();
        let resume = Resume::default();
        let index = Index::default();
        let mut packer = Packer::<S> {
            message,
            config: *self,
            resume,
            state: State::Going,
            stash: Stash::default(),
            index,
            stamp: OnceCell::new(),
            sum: Cell::new(None),
        };
        if packer.message.outline().least() == 0 {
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
