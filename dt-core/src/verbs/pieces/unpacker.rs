//! Unpacks in pieces.

use super::State;
use crate::config::{ByteOrder, Config};
use crate::describe::{Dialect, Step};
use crate::engine::budget::Extent;
use crate::engine::journal::Journal;
use crate::engine::message::{Message, MessageMut, Verdict};
use crate::engine::output;
use crate::engine::pack::{Staging, Subject};
use crate::engine::resume::{Outcome, Place, Resume};
use crate::engine::unpack::{Input, Intake, Unpacks};
use crate::engine::whole::{in_order, truncated};
use crate::error::{Result, error};
use crate::message::source::{New, Target, blank};
use crate::verbs::pieces::checkpoint::{Checkpoint, Reached, Stamp};
use crate::walk::traits::Unpack;
use alloc::vec::Vec;
use core::fmt;

/// Unpacks from windows of any size. Made by [`unpacker`] or [`unpacker_into`].
///
/// `R` is what [`finish`](Self::finish) gives: the new value, or nothing for a target in place.
pub struct Unpacker<T: Target, R = ()> {
    pub(crate) message: T::Message,
    config: Config,
    pub(crate) intake: Intake,
    state: State,
    result: fn(T::Message) -> R,
}

#[inline]
fn feed<const SWAP: bool>(
    message: &mut dyn Unpacks<SWAP>,
    intake: &mut Intake,
    config: &Config,
    window: &[u8],
    input: Input<'_>,
) -> Result<Outcome> {
    intake.run(message, config, window, input)
}

impl<T: Target> Unpacker<T> {
    /// An unpacker that is never asked for a checkpoint. Even an empty message is only done after a call.
    pub(crate) fn one_way(target: T, config: &Config, extent: Extent) -> Self {
        let mut intake = Intake::new(config);
        intake.notes.budget.expect(extent);
        Self { message: target.into_message(), config: *config, intake, state: State::Going, result: drop }
    }
}

fn journalled(config: &Config) -> Intake {
    let mut intake = Intake::new(config);
    intake.notes.journal = Some(Journal::default());
    intake
}

impl<T: Target, R> Unpacker<T, R> {
    fn new(target: T, config: &Config, intake: Intake, result: fn(T::Message) -> R) -> Self {
        let message = target.into_message();
        let mut unpacker = Self { message, config: *config, intake, state: State::Going, result };
        if unpacker.message.outline().least() == 0 {
            // An empty message is done from the start. An error stays for the first real call.
            let _ = unpacker.unpack(&[]);
        }
        unpacker
    }

    /// Takes all of `window`, unless the message ends first, and tells how many bytes it took.
    ///
    /// After an error every call repeats it, until a checkpoint is restored.
    #[inline]
    pub fn unpack(&mut self, window: &[u8]) -> Result<usize> {
        self.feed(window, Input::Piece(None))
    }

    #[inline]
    pub(crate) fn feed(&mut self, window: &[u8], input: Input<'_>) -> Result<usize> {
        let Self { message, config, intake, state, .. } = self;
        let start = intake.resume.place.position;
        state
            .advance(|| in_order!(config, feed(message, intake, config, window, input)))
            .inspect_err(|_| intake.resume.place.position = start)?;
        Ok((intake.resume.place.position - start) as usize)
    }

    /// Whether the whole message has arrived.
    pub fn is_done(&self) -> bool {
        matches!(self.state, State::Done)
    }

    /// How many bytes have been taken.
    pub fn position(&self) -> u64 {
        self.intake.resume.place.position
    }

    /// Ends the unpacking. It is an error if the message has not ended.
    pub fn finish(mut self) -> Result<R> {
        self.require_done()?;
        Ok((self.result)(self.message))
    }

    pub(crate) fn require_done(&mut self) -> Result<()> {
        self.unpack(&[])?;
        if self.is_done() {
            Ok(())
        } else {
            Err(self.message.outline().place(truncated(self.position()), &self.intake.resume.place.steps))
        }
    }

    /// Saves all that has arrived, so the checkpoint is as large as the position.
    ///
    /// It is an error if the target [combines](crate::combine()).
    pub fn checkpoint(&self) -> Result<Checkpoint> {
        self.check_repeatable()?;
        self.state.check()?;
        let Resume { place: Place { position, steps, .. }, carry, .. } = &self.intake.resume;
        // What has arrived is what the half-filled value packs to, but for the carry, the journal,
        // and the counts of the buffers that are still growing.
        let mut arrived = Vec::new();
        let len = position - carry.len() as u64;
        let replay = &mut Resume::default();
        let journal = self.intake.notes.journal.as_ref();
        let journal = journal.ok_or_else(|| error!(Position, "a transport's unpacker has no checkpoints"))?;
        let staging = Staging::Given(&journal.stash);
        if len > 0 {
            in_order!(
                self.config,
                output::append(
                    &self.message,
                    replay,
                    &self.config,
                    Subject::Target,
                    staging,
                    &mut arrived,
                    len
                )
            )?;
        }
        for step in steps {
            if let Step::Element { count, count_end: Some(end), .. } = *step
                && let Some(slot) = arrived.get_mut(..end.get() as usize).and_then(<[u8]>::last_chunk_mut)
            {
                *slot = if self.config.order == ByteOrder::Big {
                    count.to_be_bytes()
                } else {
                    count.to_le_bytes()
                };
            }
        }
        journal.correct(&mut arrived);
        arrived.extend_from_slice(carry);
        let reached = Reached { position: *position, old_until: self.intake.notes.old_until, sum: 0 };
        Ok(Checkpoint::new(self.stamp(Dialect::Exact), reached, &arrived))
    }

    /// Starts again from a checkpoint that an unpacker of the same type took, in any process.
    ///
    /// The target need not hold anything yet. Another type or byte order is an error, and so is a target that
    /// [combines](crate::combine()).
    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.check_repeatable()?;
        let saved = checkpoint.open()?;
        saved.check(&|dialect| self.stamp(dialect))?;
        let (position, arrived) = (saved.position, saved.arrived);
        self.intake = journalled(&self.config);
        self.intake.notes.old_until = saved.old_until;
        self.state = State::Going;
        self.message.conclude(Verdict::Incomplete);
        self.unpack(arrived)?;
        if self.position() != position || arrived.len() as u64 != position {
            let error = error!(Mismatch, "the checkpoint does not fit this target").after(self.position());
            self.state = State::Failed(error);
        }
        self.message.judged(self.state.check())
    }

    /// Restoring unpacks all that has arrived again, and no target can tell whether it has combined that before.
    fn check_repeatable(&self) -> Result<()> {
        if self.message.combines() {
            let twice = error!(
                Position,
                "a target that combines has no checkpoints, since it could add a term twice"
            );
            return Err(twice.with_hint("unpack into a target of its own, and then copy that into `combine`"));
        }
        Ok(())
    }

    fn stamp(&self, dialect: Dialect) -> Stamp {
        Stamp::unpacker(self.message.outline(), &self.config, dialect)
    }
}

impl<T: Target, R> fmt::Debug for Unpacker<T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unpacker")
            .field("position", &self.position())
            .field("state", &self.state)
            .finish_non_exhaustive()
    }
}

impl Config {
    /// [`unpacker`] with these settings.
    pub fn unpacker<T: Unpack>(&self) -> Unpacker<New<T>, T> {
        Unpacker::new(New(blank()), self, journalled(self), |value| *value.0)
    }

    /// [`unpacker_into`] with these settings.
    pub fn unpacker_into<T: Target>(&self, target: T) -> Unpacker<T> {
        Unpacker::new(target, self, journalled(self), drop)
    }
}

/// Starts unpacking a new value from external32, in pieces that may end at any byte.
///
/// ```
/// let mut unpacker = dt_core::unpacker::<u32>();
/// unpacker.unpack(&[1, 2, 3])?;
/// assert_eq!(unpacker.unpack(&[4, 5])?, 1);
/// assert_eq!(unpacker.finish()?, 0x0102_0304);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn unpacker<T: Unpack>() -> Unpacker<New<T>, T> {
    Config::new().unpacker()
}

/// Starts unpacking external32 into a target, in pieces that may end at any byte.
///
/// ```
/// let mut value = 0_u16;
/// let mut unpacker = dt_core::unpacker_into(&mut value);
/// unpacker.unpack(&[1])?;
/// unpacker.unpack(&[2])?;
/// unpacker.finish()?;
/// assert_eq!(value, 0x0102);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn unpacker_into<T: Target>(target: T) -> Unpacker<T> {
    Config::new().unpacker_into(target)
}
