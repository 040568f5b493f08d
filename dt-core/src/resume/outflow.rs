//! Packs a message window by window.
//!
//! The writer only stops between leaves. So the leaf that a window cuts goes whole into the *spill*, from which the next
//! windows start. That may be the rest of a buffered value, which is then converted or sorted once.

use super::reentry::{Place, Reentry};
use super::run::{Giving, InRun};
use crate::codec::write::output::write;
use crate::codec::{Drain, Erased, Growing, Need, Output, Overflow, Setup, Writer, overflows};
use crate::config::Config;
use crate::error::Result;
use crate::walk::{Message, bulk};
use crate::walk::{Out, Reason, Trail, changed};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;

/// A source that can be packed from any place.
pub(crate) trait ResumableSource:
    for<'r, 'a> Erased<Reentry<'r, Writer<Output<'a, true>>>> + for<'a> Erased<InRun<'a, Giving<'a>>>
{
}

impl<M: Message> ResumableSource for M {}

/// Gives the writer one window in the spill, and more only to finish a buffered value.
struct Spilling {
    /// How many bytes are still to be given, with those of the first window.
    wanted: usize,
    has_grown: bool,
}

impl Drain for Spilling {
    fn make_room(&mut self, first: &[u8], buffer: &mut Vec<u8>, need: Need) -> Result<Option<usize>> {
        self.has_grown |= need.is_buffered;
        match core::mem::take(&mut self.wanted).saturating_sub(first.len()) {
            _ if need.is_buffered => Growing.make_room(&[], buffer, need),
            0 => Ok(None),
            lacking => Ok(Some(lacking.max(usize::try_from(need.least).unwrap_or(usize::MAX)))),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Outflow {
    /// Where the writer goes on, which is at the end of the spill.
    place: Place,
    /// Whether that is the end of the message.
    is_walked: bool,
    spill: Vec<u8>,
    has_grown: bool,
    /// The offset of the next byte. After a seek, that may be inside the leaf at the place.
    position: u64,
    spare: Option<Box<Trail>>,
}

impl Outflow {
    /// One at `position`, which is in the leaf at `place`, or else is the end.
    pub(super) fn at(place: Option<&Place>, position: u64) -> Self {
        let is_walked = place.is_none();
        let place = place.cloned().unwrap_or(Place { position, ..Place::default() });
        Self { place, is_walked, position, ..Self::default() }
    }

    /// The place at the end of the spill, unless the message ends there.
    pub(super) fn place(&self) -> Option<&Place> {
        Some(&self.place).filter(|_| !self.is_walked)
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    pub(crate) fn is_done(&self) -> bool {
        self.is_walked && self.position == self.place.position
    }

    /// Where the spill lies in the message.
    pub(super) fn spilled(&self) -> Range<u64> {
        self.place.position - self.spill.len() as u64..self.place.position
    }

    /// Whether the spill has a large buffered value. It then has that from its start.
    pub(super) fn is_worth_keeping(&self) -> bool {
        self.has_grown && self.spill.len() >= 4096
    }

    /// Moves to an offset that is in the spill or at its end.
    pub(crate) fn move_to(&mut self, position: u64) {
        self.position = position;
    }

    fn unsent(&self) -> &[u8] {
        self.spill.get((self.position - self.spilled().start) as usize..).unwrap_or_default()
    }

    /// Fills `window`, unless the message ends first. After an error, `self` must not be used again.
    pub(super) fn fill(
        &mut self,
        message: &dyn ResumableSource,
        config: &Config,
        mut window: &mut [u8],
    ) -> Result<()> {
        if self.position > self.place.position {
            self.walk(message, config, &mut [], 1)?;
        }
        self.pour(&mut window);
        if !self.is_walked && self.position == self.place.position {
            let wanted = window.len();
            if self.place.give(message, config, Giving { window, spill: &mut self.spill }) {
                (self.position, self.has_grown) = (self.position + wanted as u64, false);
                return Ok(());
            }
            let len = self.walk(message, config, window, wanted)?;
            self.position += len as u64;
            self.pour(&mut &mut window[len..]);
        }
        Ok(())
    }

    /// The next bytes, which are about `wanted` or else few. There are none only at the end.
    pub(crate) fn peek(
        &mut self,
        message: &dyn ResumableSource,
        config: &Config,
        wanted: usize,
    ) -> Result<&[u8]> {
        if !self.is_walked && self.position >= self.place.position {
            self.walk(message, config, &mut [], wanted)?;
        }
        Ok(self.unsent())
    }

    #[inline(always)]
    fn pour(&mut self, window: &mut &mut [u8]) {
        let unsent = self.unsent();
        let len = unsent.len().min(window.len());
        bulk::copy(&unsent[..len], Out::new(window.split_off_mut(..len).unwrap_or_default()));
        self.position += len as u64;
    }

    /// Writes into `window` and then into a new spill, until they have `wanted` bytes. It tells how many the window has.
    fn walk(
        &mut self,
        message: &dyn ResumableSource,
        config: &Config,
        window: &mut [u8],
        wanted: usize,
    ) -> Result<usize> {
        let message: &dyn for<'r, 'a> Erased<Reentry<'r, Writer<Output<'a, true>>>> = message;
        self.spill.clear();
        let mut spilling = Spilling { wanted, has_grown: false };
        let overflow = Some(Overflow { buffer: &mut self.spill, drain: &mut spilling });
        let mut setup = Setup { overflow, position: self.place.position, stops: true, ..Setup::new(config) };
        setup.context.trail = self.spare.take();
        let steps = &mut self.place.steps;
        let written =
            write(setup, Out::new(window), |v, at| Reentry::run(v, steps, at, |v, at| message.show(v, at)));
        self.has_grown = spilling.has_grown;
        if self.is_worth_keeping() {
            let start = written.last_buffered.saturating_sub(self.place.position) as usize;
            self.spill.splice(..0, written.first.get(start..).unwrap_or_default().iter().copied());
        }
        match written.end {
            Ok(end) => (self.place.position, self.is_walked) = (end, true),
            Err(Some(trail)) if matches!(trail.reason, Reason::Paused) => {
                self.place.follow(self.spare.insert(trail))
            }
            Err(trail) => return Err(message.describe().explain(trail, overflows)),
        }
        if self.position > self.place.position {
            Err(changed().after(self.position))
        } else {
            Ok(written.first.len())
        }
    }
}
