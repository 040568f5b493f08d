//! Unpacks fragments in any order.
//!
//! Each fragment's whole leaves go straight into the target. The cut leaves at its two ends wait in
//! a table until their neighbours come.

mod fragments;
mod gaps;
pub(crate) mod shape;
mod waiting;
mod write;

use super::inflow::Inflow;
use super::marks::{Goal, Marks};
use super::state::panicked;
use crate::codec::{Budget, Extent, Subject, measure, measure_target};
use crate::config::Config;
use crate::error::{Error, Result, error};
use crate::type_map::Upkeep;
use crate::walk::{Message, MessageMut, MessageType, Target, Verdict, changed};
use core::fmt;
use core::ops::Range;
use fragments::Fragments;
use gaps::Gaps;
use shape::{Applied, Shape};
use waiting::Waiting;

/// Takes the fragments of a message in any order, cut anywhere. Made by [`assembler`].
pub struct Assembler<T: Target> {
    message: T::Message,
    config: Config,
    size: u64,
    phase: Phase,
    marks: Marks,
    inflow: Inflow,
    /// The position of its place, unless that has been lost. A fragment that starts there needs no seek.
    paused_at: Option<u64>,
    missing: Gaps,
    waiting: Waiting,
}

enum Phase {
    /// The target has the message's shape, and takes fragments.
    Open,
    /// All have come, and are in the target.
    Settled,
    Unpaid(Unpaid),
    /// No shape can prepare the target, so all is kept, and unpacked in order.
    Gathering(Fragments),
    /// The target has no size, or could not be given the shape.
    Failed(Error),
    /// Set during each `put`, so that it stays if user code panics.
    Writing,
}

/// A shape that takes more memory than the bytes so far allow. Until they do, they are kept.
struct Unpaid {
    shape: Shape,
    budget: Budget,
    /// How many bytes must have arrived for the next try.
    due: u64,
    fragments: Fragments,
}

/// Whether a type has a part that can only be unpacked in order: a buffered value, or a partly filled array.
fn refuses_shapes(message_type: MessageType) -> bool {
    message_type.has(&[Upkeep::Rebuilt, Upkeep::Filled])
}

impl<T: Target> Assembler<T> {
    fn new(message: T::Message, config: Config) -> Self {
        let mut assembler = Self {
            message,
            config,
            size: 0,
            phase: Phase::Writing,
            marks: Marks::default(),
            inflow: Inflow::new(&config, Extent::AtLeast(0)),
            paused_at: None,
            missing: Gaps::default(),
            waiting: Waiting::default(),
        };
        assembler.phase = assembler.open_as_it_is().unwrap_or_else(Phase::Failed);
        assembler
    }

    fn open_as_it_is(&mut self) -> Result<Phase> {
        let Self { message, config, .. } = self;
        let message_type = message.message_type();
        if refuses_shapes(message_type) {
            let size = measure(message, config)?;
            return Ok(self.start_gathering(size));
        }
        let mut budget = Budget::new(config, Extent::AtLeast(0));
        let renews = message_type.map().is_some_and(|map| !map.facts.fixed && map.skips());
        if renews || message_type.has(&[Upkeep::Shared]) {
            // Its own shape parts it from any other owners, and renews its elements.
            let shape = Shape::of(message, config, Subject::Target)?;
            let Applied::Whole = shape.apply(message, config, &mut budget, u64::MAX)? else {
                return Err(changed());
            };
        }
        let size = measure_target(message, config)?;
        self.open(size, budget)
    }

    /// Starts afresh, with the shape that the target has.
    fn open(&mut self, size: u64, budget: Budget) -> Result<Phase> {
        (self.marks, self.paused_at) = Default::default();
        (self.size, self.missing) = (size, Gaps::new(size));
        self.inflow.budget = budget;
        if size == 0 {
            // No fragment will come to call the proxies of an empty message.
            self.write(0, [&[]; 3])?;
        }
        Ok(self.settle())
    }

    fn start_gathering(&mut self, size: u64) -> Phase {
        self.size = size;
        self.missing = Gaps::new(size);
        match self.unpack_gathered(Fragments::default()) {
            (phase, Ok(())) => phase,
            (_, Err(error)) => Phase::Failed(error),
        }
    }

    /// Unpacks the fragments if all have come. If they are refused, all are missing again.
    fn unpack_gathered(&mut self, fragments: Fragments) -> (Phase, Result<()>) {
        if self.missing.bytes() > 0 {
            return (Phase::Gathering(fragments), Ok(()));
        }
        let unpacked = fragments.unpack(&mut self.message, &self.config, self.size);
        if let Err(error) = self.message.judged(unpacked) {
            self.missing = Gaps::new(self.size);
            return (Phase::Gathering(Fragments::default()), Err(error));
        }
        (Phase::Settled, Ok(()))
    }

    /// Keeps the message if all of it has arrived.
    fn settle(&mut self) -> Phase {
        if self.missing.bytes() > 0 {
            return Phase::Open;
        }
        self.message.conclude(Verdict::Received);
        Phase::Settled
    }

    /// Gives the target the sender's counts and tags, under the limits, and starts on a new message.
    ///
    /// The default limit counts only bytes that have arrived. So a large target may get its shape
    /// during a later [`put`](Self::put), and until then fragments are kept.
    pub fn with_shape(mut self, shape: &Shape) -> Result<Self> {
        if (1..self.size).contains(&self.missing.bytes()) && self.message.combines() {
            return Err(error!(
                Position,
                "a part of a message has been combined, so the target cannot start afresh"
            ));
        }
        self.message.next_message();
        let mut budget = Budget::new(&self.config, Extent::AtLeast(0));
        self.waiting = Waiting::default();
        self.message.conclude(Verdict::Incomplete);
        if refuses_shapes(self.message.message_type()) {
            shape.dialects(self.message.message_type())?;
            self.phase = self.start_gathering(shape.packed_size());
            return Ok(self);
        }
        self.phase = match shape.apply(&mut self.message, &self.config, &mut budget, 0)? {
            Applied::Whole => self.open(shape.packed_size(), budget).unwrap_or_else(Phase::Failed),
            Applied::Until(due) => {
                self.size = shape.packed_size();
                self.missing = Gaps::new(self.size);
                Phase::Unpaid(Unpaid { shape: shape.clone(), budget, due, fragments: Fragments::default() })
            }
        };
        Ok(self)
    }

    fn check(&self) -> Result<()> {
        match &self.phase {
            Phase::Open | Phase::Settled | Phase::Unpaid(_) | Phase::Gathering(_) => Ok(()),
            Phase::Failed(error) => Err(error.clone()),
            Phase::Writing => Err(panicked()),
        }
    }

    /// Takes the bytes that start at `offset` of the message. Those that came before are ignored.
    ///
    /// After an error the bytes at fault are still [`missing`](Self::missing), and can be sent again.
    /// After a panic in a proxy, every call is an error.
    pub fn put(&mut self, offset: u64, fragment: &[u8]) -> Result<()> {
        self.check()?;
        let len = fragment.len();
        let size = self.size;
        if offset.checked_add(len as u64).is_none_or(|end| end > size) {
            let past = error!(Position, "a fragment of {len} bytes goes past the message's end at {size}");
            return Err(past.after(offset));
        }
        let outcome;
        (self.phase, outcome) = match core::mem::replace(&mut self.phase, Phase::Writing) {
            Phase::Unpaid(mut unpaid) => {
                let kept = self.take(offset, fragment, Some(&mut unpaid.fragments));
                let (phase, paid) = self.try_to_pay(unpaid);
                (phase, kept.and(paid))
            }
            Phase::Gathering(mut fragments) => {
                let kept = self.take(offset, fragment, Some(&mut fragments));
                let (phase, unpacked) = self.unpack_gathered(fragments);
                (phase, kept.and(unpacked))
            }
            Phase::Settled => (Phase::Settled, Ok(())),
            _ => match self.take(offset, fragment, None) {
                Ok(()) => (self.settle(), Ok(())),
                refused => (Phase::Open, refused),
            },
        };
        outcome
    }

    /// Writes the new parts of a fragment, or keeps them for later.
    fn take(&mut self, offset: u64, fragment: &[u8], mut kept: Option<&mut Fragments>) -> Result<()> {
        let end = offset + fragment.len() as u64;
        let mut at = offset;
        while at < end
            && let Some(gap) = self.missing.after(at).filter(|gap| gap.start < end)
        {
            let new = gap.start.max(at)..gap.end.min(end);
            if gap.start < new.start && new.end < gap.end && self.missing.count() >= self.config.max_gaps {
                return Err(error!(Limit, "too many separate ranges are missing; raise Config::max_gaps")
                    .after(offset));
            }
            at = new.end;
            let bytes = &fragment[(new.start - offset) as usize..(new.end - offset) as usize];
            match &mut kept {
                Some(kept) => {
                    kept.keep(new.start, bytes);
                    self.missing.close(&gap, &new);
                }
                None => self.fill(&gap, &new, bytes)?,
            }
        }
        Ok(())
    }

    /// Applies the shape if enough has arrived, and then writes the fragments that were kept.
    fn try_to_pay(&mut self, mut unpaid: Unpaid) -> (Phase, Result<()>) {
        let arrived = self.size - self.missing.bytes();
        if arrived < unpaid.due {
            return (Phase::Unpaid(unpaid), Ok(()));
        }
        let opened = match unpaid.shape.apply(&mut self.message, &self.config, &mut unpaid.budget, arrived) {
            Ok(Applied::Until(due)) => {
                // Each try walks the shape from its start, so they are spaced by doubling.
                let due = due.max(2 * arrived).min(self.size);
                return (Phase::Unpaid(Unpaid { due, ..unpaid }), Ok(()));
            }
            Ok(Applied::Whole) => self.open(self.size, unpaid.budget),
            Err(error) => Err(error),
        };
        if let Err(error) = opened {
            return (Phase::Failed(error.clone()), Err(error));
        }
        let mut outcome = Ok(());
        for (offset, bytes) in unpaid.fragments.in_order() {
            outcome = outcome.and(self.take(offset, &bytes, None));
        }
        (self.settle(), outcome)
    }

    /// The ranges of the message that have not arrived, in order.
    pub fn missing(&self) -> impl Iterator<Item = Range<u64>> {
        self.missing.iter()
    }

    /// Checks that the target is complete, and that each `len` agrees with its buffer.
    ///
    /// It fails while any range is missing. Fragments can still be put after that.
    pub fn finish(&self) -> Result<()> {
        self.message.judged(self.check_complete())
    }

    fn check_complete(&self) -> Result<()> {
        self.check()?;
        if let Some(first) = self.missing().next() {
            let (bytes, ranges) = (self.missing.bytes(), self.missing.count());
            return Err(
                self.place(error!(Truncated, "{bytes} bytes are missing, in {ranges} ranges"), first.start)
            );
        }
        if let Some(offset) = self.waiting.first_offset() {
            return Err(self.place(error!(InvalidText, "the text is not UTF-8"), offset));
        }
        // A message that has been unpacked in order has been checked on the way.
        if refuses_shapes(self.message.message_type()) {
            Ok(())
        } else {
            measure(&self.message, &self.config).map(drop)
        }
    }

    fn place(&self, error: Error, offset: u64) -> Error {
        let mut marks = self.marks.near(offset);
        let is_shaped = matches!(self.phase, Phase::Open | Phase::Settled);
        let place = is_shaped
            .then(|| marks.seek(&self.message, &self.config, Goal::TargetLeaf, offset).ok()?)
            .flatten();
        let (steps, within) =
            place.map_or((&[][..], None), |place| (&place.steps, Some(offset - place.position)));
        self.message.message_type().place(error.after(offset), steps, within.filter(|&within| within > 0))
    }
}

impl<T: Target> fmt::Debug for Assembler<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Assembler")
            .field("size", &self.size)
            .field("gaps", &self.missing.count())
            .finish_non_exhaustive()
    }
}

impl Config {
    /// [`assembler`] with these settings.
    pub fn assembler<T: Target>(&self, target: T) -> Assembler<T> {
        Assembler::new(target.into_message(), *self)
    }
}

/// Starts unpacking external32 fragments into a target, in any order.
///
/// The target must have the sender's counts and tags already, or get them from
/// [`with_shape`](Assembler::with_shape). A fixed-size target always has.
///
/// ```
/// let mut value = 0_u32;
/// let mut assembler = dt_core::assembler(&mut value);
/// assembler.put(3, &[4])?;
/// assert!(assembler.missing().eq([0..3]));
/// assembler.put(0, &[1, 2, 3])?;
/// assembler.finish()?;
/// assert_eq!(value, 0x0102_0304);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn assembler<T: Target>(target: T) -> Assembler<T> {
    Config::new().assembler(target)
}
