//! Packs staged values. One that fits its window is packed in place. One that a window cuts is packed
//! whole into the stash, so that it is converted or sorted once and not for each window.

use super::sink::{Bytes, Measured, Sink};
use super::{Packing, Staging, Subject, Within};
use crate::config::{Config, Encoding};
use crate::depth::Depth;
use crate::describe::Step;
use crate::engine::resume::{Failure, Outcome, Resume, changed};
use crate::engine::stash::Stage;
use crate::error::Result;
use crate::memory::ledger::Heap;
use crate::memory::out::Out;
use crate::walk::form::Form;
use crate::walk::stage::{Cost, walk_value};
use crate::walk::traits::Walk;
use crate::walk::visit::{Stopped, Walked};
use alloc::boxed::Box;
use core::borrow::Borrow;
use core::marker::PhantomData;

/// A seek remembers the size of a staged value from this many bytes on, to pass it at once next time.
const WORTH_NOTING: u64 = 256;

/// A staged value that is ready to be packed, any number of times.
pub(super) trait Body {
    fn walk<S: Sink>(&self, v: &mut Packing<'_, S>, at: S) -> Walked<S>;
}

/// A `W`, or a reference to one, with its lengths.
pub(super) struct Wire<B, W, F: Form>(pub(super) B, pub(super) F::Lens, pub(super) PhantomData<W>);

impl<B: Borrow<W>, W: Walk<F>, F: Form> Body for Wire<B, W, F> {
    #[inline]
    fn walk<S: Sink>(&self, v: &mut Packing<'_, S>, at: S) -> Walked<S> {
        walk_value::<W, F, _>(self.0.borrow(), v, at, self.1)
    }
}

impl<S: Sink> Packing<'_, S> {
    pub(super) fn send_converted<W: Walk<F>, F: Form>(
        &mut self,
        at: S,
        cost: Cost,
        lens: F::Lens,
        convert: impl FnOnce() -> Result<W>,
    ) -> Walked<S> {
        if cost == Cost::Unknown && matches!(self.staging, Staging::Unconverted) {
            self.walker.stop_early(at, Outcome::Unmeasured);
            return Err(Stopped(()));
        }
        self.staged(at, W::MAP.facts.least, |v, start| match convert() {
            Ok(wire) => Ok(Wire::<W, W, F>(wire, lens, PhantomData)),
            Err(error) => Err(v.walker.fail(start, error)),
        })
    }

    /// Sends the value that `prepare` gives, which has at least `least` bytes.
    #[inline]
    pub(super) fn staged<B: Body>(
        &mut self,
        at: S,
        least: u64,
        prepare: impl FnOnce(&mut Self, u64) -> Walked<B>,
    ) -> Walked<S> {
        if self.within != Within::Message || matches!(self.staging, Staging::Inline | Staging::Unconverted) {
            let body = prepare(self, self.walker.position(&at))?;
            return self.in_place(at, &body);
        }
        let (at, resumed) = self.walker.reenter_stage(at)?;
        let position = self.walker.position(&at);
        let start = resumed.unwrap_or(position);
        if let Some(stage) = self.stashed() {
            return self.send_stashed(at, stage);
        }
        if position == start && at.room() == 0 && least > 0 {
            return Err(self.walker.unwind(Step::Stage(start)));
        }
        let body = prepare(self, start)?;
        if position > start {
            let stage = self.stash(start, &body)?;
            return self.send_stashed(at, stage);
        }
        let depth = self.walker.depth;
        match self.in_place(at, &body) {
            Ok(rest) => Ok(self.passed_stage(start, rest)),
            Err(stopped) if self.walker.has_failed() => Err(stopped),
            Err(_) => {
                // The window is full, and holds the first bytes.
                self.walker.depth = depth;
                self.walker.resume.place.steps.clear();
                self.walker.resume.carry.clear();
                if matches!(self.staging, Staging::Kept(_)) {
                    self.stash(start, &body)?;
                }
                Err(self.walker.unwind(Step::Stage(start)))
            }
        }
    }

    #[inline]
    fn in_place(&mut self, at: S, body: &impl Body) -> Walked<S> {
        let outer = self.within;
        if outer == Within::Message {
            self.within = Within::Stage;
        }
        let walked = body.walk(self, at);
        self.within = outer;
        walked
    }

    /// The stage that comes next, if the stash has what this walk needs of it.
    fn stashed(&self) -> Option<Stage> {
        let nth = self.walker.resume.place.stages;
        let stage = match &self.staging {
            Staging::Kept(stash) => stash.get(nth),
            Staging::Given(stash) => stash.get(nth),
            Staging::Inline | Staging::Unconverted => None,
        };
        stage.filter(|stage| stage.has_bytes() || !Self::WRITES)
    }

    fn passed_stage(&mut self, start: u64, rest: S) -> S {
        let size = self.walker.position(&rest) - start;
        let place = &mut self.walker.resume.place;
        if Self::SEEKS
            && size >= WORTH_NOTING
            && let Staging::Kept(stash) = &mut self.staging
        {
            stash.note_size(place.stages, start, size);
        }
        place.stages += 1;
        rest
    }

    /// Sends what fits of the rest of a stage.
    fn send_stashed(&mut self, at: S, stage: Stage) -> Walked<S> {
        let position = self.walker.position(&at);
        let Some(done) = position.checked_sub(stage.start).filter(|&done| done <= stage.size) else {
            return Err(self.walker.lost(&at));
        };
        let len = at.room().min(stage.size - done);
        let (head, rest) = at.split(len);
        if Self::WRITES {
            let bytes = match &self.staging {
                Staging::Kept(stash) => stash.bytes(stage),
                Staging::Given(stash) => stash.bytes(stage),
                Staging::Inline | Staging::Unconverted => &[],
            };
            head.put_bytes(&bytes[done as usize..][..len as usize]);
        }
        if done + len < stage.size {
            return Err(self.walker.unwind(Step::Stage(stage.start)));
        }
        let place = &mut self.walker.resume.place;
        if let Staging::Kept(stash) = &mut self.staging
            && !stash.keeps
        {
            stash.forget(place.stages);
        }
        place.stages += 1;
        Ok(rest)
    }

    /// Puts the stage that comes next into the stash. A walk that writes nothing needs only its size.
    #[inline(never)]
    fn stash(&mut self, start: u64, body: &impl Body) -> Walked<Stage> {
        let side = self.side_walk(start);
        let nth = self.walker.resume.place.stages;
        let Staging::Kept(stash) = &mut self.staging else { return Err(self.walker.fail(start, changed())) };
        let stashed = side.measure(body).and_then(|size| {
            if !Self::WRITES {
                return Ok(stash.note_size(nth, start, size));
            }
            let stage = stash.make_room(start, size).map_err(|error| Failure::new(error.after(start)))?;
            if const { S::SWAP } {
                side.write::<true>(body, stash.bytes_mut(stage))?;
            } else {
                side.write::<false>(body, stash.bytes_mut(stage))?;
            }
            Ok(stash.add(nth, stage))
        });
        stashed.map_err(|failure| self.walker.adopt(failure))
    }

    /// A walk of its own over a part that is at `start`, with what is left of this one's limits.
    pub(super) fn side_walk(&self, start: u64) -> SideWalk {
        let within = if self.within == Within::Message { Within::Stage } else { self.within };
        SideWalk {
            start,
            depth: self.walker.depth,
            subject: self.subject,
            within,
            encoding: self.encoding,
            heap: self.walker.heap,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct SideWalk {
    pub(super) start: u64,
    pub(super) depth: Depth,
    pub(super) encoding: Encoding,
    pub(super) subject: Subject,
    pub(super) within: Within,
    pub(super) heap: Option<Heap>,
}

impl SideWalk {
    /// Packs all of `body`, and tells its size.
    fn run<S: Sink>(self, body: &impl Body, sink: S) -> Result<u64, Box<Failure>> {
        let mut resume = Resume::default();
        resume.place.position = self.start;
        let mut packing = Packing::new(&mut resume, &Config::new(), self.subject, Staging::Inline);
        packing.walker.depth = self.depth;
        packing.encoding = self.encoding;
        packing.within = self.within;
        packing.walker.heap = self.heap;
        match packing.walk(sink, |v, at| body.walk(v, at))? {
            Outcome::Done => Ok(resume.place.position - self.start),
            _ => Err(Failure::new(changed().after(self.start))),
        }
    }

    pub(super) fn measure(self, body: &impl Body) -> Result<u64, Box<Failure>> {
        self.run(body, Measured(u64::MAX - self.start))
    }

    /// Fills all of `bytes`.
    pub(super) fn write<const SWAP: bool>(
        self,
        body: &impl Body,
        bytes: &mut [u8],
    ) -> Result<(), Box<Failure>> {
        let size = bytes.len() as u64;
        if self.run(body, Bytes::<SWAP>(Out::new(bytes)))? != size {
            return Err(Failure::new(changed().after(self.start)));
        }
        Ok(())
    }
}
