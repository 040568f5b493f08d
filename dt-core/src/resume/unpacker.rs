//! Unpacks in pieces.

use super::checkpoint::{Checkpoint, Reached, Stamp};
use super::inflow::Inflow;
use super::reentry::Place;
use super::state::State;
use crate::codec::write::output::write;
use crate::codec::{AnySource, Extent, Inlet, Journal, Memo, Options, Setup, Subject};
use crate::config::{ByteOrder, Config};
use crate::error::{Result, error};
use crate::type_map::{Dialect, Step};
use crate::walk::source::blank;
use crate::walk::{Message, MessageMut, New, Out, Target, Unpack, Verdict, changed};
use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

/// Unpacks from windows of any size. Made by [`unpacker`] or [`unpacker_into`].
///
/// `R` is what [`finish`](Self::finish) gives: the new value, or nothing for a target in place.
pub struct Unpacker<T: Target, R = ()> {
    message: T::Message,
    config: Config,
    inflow: Inflow,
    state: State,
    result: fn(T::Message) -> R,
}

impl<T: Target> Unpacker<T> {
    /// An unpacker that is never asked for a checkpoint. Even an empty message is only done after a call.
    pub(crate) fn one_way(target: T, config: &Config, extent: Extent) -> Self {
        let inflow = Inflow::new(config, extent);
        Self { message: target.into_message(), config: *config, inflow, state: State::Sound, result: drop }
    }
}

fn journalled(config: &Config) -> Inflow {
    let mut inflow = Inflow::new(config, Extent::AtLeast(0));
    inflow.memo = Memo::with_journal();
    inflow
}

/// The bytes that have arrived before a place. They are what the half-filled target packs to, but for the journal and
/// the counts of the buffers that are still growing.
fn repack(
    message: AnySource<'_, true>,
    config: &Config,
    place: &Place,
    journal: &Journal,
) -> Result<Vec<u8>> {
    let (len, open_buffered) = journal.open_buffered().unwrap_or((place.position, &[]));
    let mut arrived = vec![0; len as usize];
    let values = Vec::from_iter(journal.whole_values());
    let setup = Setup { subject: Subject::Target, replay: Some(values.iter()), ..Setup::new(config) };
    match write(setup, Out::new(&mut arrived), |v, at| message.show(v, at)).end {
        Ok(end) if end < len => return Err(changed().after(end)),
        // What has not arrived need not be fit to pack.
        Err(Some(trail)) if trail.position < len => {
            return Err(message.describe().explain(Some(trail), |offset| changed().after(offset)));
        }
        _ => {}
    }
    for step in &place.steps {
        if let Step::Element { count, first, .. } = *step
            && let Some(slot) = arrived.get_mut(..first as usize).and_then(<[u8]>::last_chunk_mut)
        {
            *slot = if config.order == ByteOrder::Big { count.to_be_bytes() } else { count.to_le_bytes() };
        }
    }
    journal.correct(&mut arrived);
    arrived.extend_from_slice(open_buffered);
    Ok(arrived)
}

impl<T: Target, R> Unpacker<T, R> {
    fn new(target: T, config: &Config, result: fn(T::Message) -> R) -> Self {
        let (message, inflow) = (target.into_message(), journalled(config));
        let mut unpacker = Self { message, config: *config, inflow, state: State::Sound, result };
        if unpacker.message.message_type().least() == 0 {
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
        self.feed(window, None, None)
    }

    /// The same, with what an inlet gives after the window, and the lengths of the sub-buffers that have no count.
    #[inline]
    pub(crate) fn feed(
        &mut self,
        window: &[u8],
        inlet: Option<&mut dyn Inlet>,
        lengths: Option<&mut dyn FnMut(u64) -> Option<u64>>,
    ) -> Result<usize> {
        if self.is_done() {
            return Ok(0);
        }
        let start = self.inflow.position();
        self.state.advance(start, || {
            if inlet.is_none()
                && self.inflow.feed_run(&mut self.message, &self.config, &[window], 0).is_some()
            {
                return Ok(());
            }
            let options = Options { lengths: lengths.map(|it| it as _), ..Options::new(self.config.swaps()) };
            self.inflow.feed(&mut self.message, &self.config, window, inlet, options)
        })?;
        Ok((self.inflow.position() - start) as usize)
    }

    /// Whether the whole message has arrived.
    pub fn is_done(&self) -> bool {
        self.state.stuck_at().is_none() && self.inflow.is_done
    }

    /// How many bytes have been taken.
    pub fn position(&self) -> u64 {
        self.state.stuck_at().unwrap_or(self.inflow.position())
    }

    /// Ends the unpacking. It is an error if the message has not ended.
    pub fn finish(mut self) -> Result<R> {
        self.require_done()?;
        Ok((self.result)(self.message))
    }

    pub(crate) fn require_done(&mut self) -> Result<()> {
        self.unpack(&[])?;
        self.inflow.lack(self.message.message_type()).map_or(Ok(()), Err)
    }

    /// Saves all that has arrived, so the checkpoint is as large as the position.
    ///
    /// It is an error if the target [combines](crate::combine()).
    pub fn checkpoint(&self) -> Result<Checkpoint> {
        self.check_repeatable()?;
        self.state.check()?;
        let Inflow { place, carry, memo, .. } = &self.inflow;
        let journal = memo.journal.as_ref();
        let journal = journal.ok_or_else(|| error!(Position, "a transport's unpacker has no checkpoints"))?;
        let mut arrived = repack(&self.message, &self.config, place, journal)?;
        arrived.extend_from_slice(carry);
        let reached = Reached { position: self.position(), old_until: memo.old_until, sum: 0 };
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
        self.inflow = journalled(&self.config);
        self.inflow.memo.old_until = saved.old_until;
        self.state = State::Sound;
        self.message.conclude(Verdict::Incomplete);
        self.unpack(arrived)?;
        if self.position() != position || arrived.len() as u64 != position {
            let error = error!(Mismatch, "the checkpoint does not fit this target").after(self.position());
            self.state = State::Failed(error, self.position());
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
        Stamp::unpacker(self.message.message_type(), &self.config, dialect)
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
        Unpacker::new(New(blank()), self, |value| *value.0)
    }

    /// [`unpacker_into`] with these settings.
    pub fn unpacker_into<T: Target>(&self, target: T) -> Unpacker<T> {
        Unpacker::new(target, self, drop)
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
