//! Unpacks a message window by window.
//!
//! The reader only stops between leaves. So the start of a leaf that a window cuts waits in the *carry*.

use super::reentry::{Place, Reentry};
use super::run::{InRun, Taking};
use crate::codec::{Budget, ErasedMut, Extent, Inlet, Input, Memo, Options, Reader, trailing, truncated};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::walk::MessageMut;
use crate::walk::{Context, MessageType, Trail, Visitor};
use alloc::boxed::Box;
use alloc::vec::Vec;

/// A target that can be filled from any place.
pub(crate) trait ResumableTarget:
    for<'r, 'a> ErasedMut<Reentry<'r, Reader<'a, true>>> + for<'a> ErasedMut<InRun<'a, Taking<'a>>>
{
}

impl<M: MessageMut> ResumableTarget for M {}

#[derive(Debug)]
pub(crate) struct Inflow {
    /// Where the reader goes on, which is at the start of the carry.
    pub(super) place: Place,
    pub(super) carry: Vec<u8>,
    pub(super) is_done: bool,
    pub(super) memo: Memo,
    pub(super) budget: Budget,
    /// The offset up to which the message is sure to go on.
    sure: u64,
    spare: Option<Box<Trail>>,
}

impl Inflow {
    pub(crate) fn new(config: &Config, extent: Extent) -> Self {
        let (place, memo, budget) = (Place::default(), Memo::default(), Budget::new(config, extent));
        Self { place, carry: Vec::new(), is_done: false, memo, budget, sure: 0, spare: None }
    }

    /// How many bytes it has taken.
    pub(crate) fn position(&self) -> u64 {
        self.place.position + self.carry.len() as u64
    }

    /// Takes `window` and then what an inlet gives, as far as the message goes.
    ///
    /// After an error `self` must not be used again.
    pub(crate) fn feed(
        &mut self,
        message: &mut dyn ResumableTarget,
        config: &Config,
        window: &[u8],
        inlet: Option<&mut dyn Inlet>,
        options: Options<'_>,
    ) -> Result<()> {
        let message: &mut dyn for<'r, 'a> ErasedMut<Reentry<'r, Reader<'a, true>>> = message;
        let end = self.position() + window.len() as u64;
        let sure =
            if self.place.position == 0 { self.sure.max(message.describe().least()) } else { self.sure };
        let (input, rest) =
            Input::joined(self.place.position, &mut self.carry, window, inlet.map(|it| it as _));
        let options = Options { sure, memo: Some(&mut self.memo), ..options.shorter() };
        let context = Context { trail: self.spare.take(), ..Context::new(config) };
        let mut reader = Reader::new(context, self.budget, input, options);
        reader.budget.count_input(end);
        let walked = Reentry::run(&mut reader, &mut self.place.steps, rest, |v, at| message.show(v, at));
        (self.budget, self.sure) = (reader.budget, reader.options.sure);
        match walked {
            Ok(rest) => {
                self.place.position = reader.position(&rest);
                self.carry.clear();
                self.is_done = true;
            }
            Err(_) if reader.context.is_paused() => {
                self.place.follow(self.spare.insert(reader.context.trail.unwrap_or_default()));
            }
            Err(_) => return Err(message.describe().explain(reader.context.trail, truncated)),
        }
        Ok(())
    }

    /// Takes the parts, which start `distance` from the place, if they lie inside the run that it is in. It then tells how
    /// many bytes at their start are only the end of a value.
    #[inline]
    pub(super) fn feed_run(
        &mut self,
        message: &mut dyn ResumableTarget,
        config: &Config,
        parts: &[&[u8]],
        distance: i64,
    ) -> Option<usize> {
        let mut skipped = 0;
        let job = Taking { parts, carry: &mut self.carry, distance, skipped: &mut skipped };
        self.place.take(message, config, job).then_some(skipped)
    }

    /// Takes all of `window`.
    pub(crate) fn feed_all(
        &mut self,
        message: &mut dyn ResumableTarget,
        config: &Config,
        window: &[u8],
    ) -> Result<()> {
        let end = self.position() + window.len() as u64;
        if !self.is_done && self.feed_run(message, config, &[window], 0).is_none() {
            self.feed(message, config, window, None, Options::new(config.swaps()))?;
        }
        if self.position() < end { Err(trailing(self.position(), end)) } else { Ok(()) }
    }

    /// The error if nothing more comes, unless the message has ended.
    pub(crate) fn lack(&self, message_type: MessageType) -> Option<Error> {
        let within = Some(self.carry.len() as u64);
        (!self.is_done).then(|| message_type.place(truncated(self.position()), &self.place.steps, within))
    }
}
