//! Collects what varies between values of one type: counts, tags, and where the sub-buffers are.

use super::sink::Surveyed;
use super::{Packing, Packs, Staging, Subject};
use crate::config::Config;
use crate::describe::{Dialect, Step, TypeMap};
use crate::engine::resume::Resume;
use crate::error::Result;
use crate::hash::{FNV_START, fnv};
use crate::memory::out::Out;
use crate::walk::atom;
use crate::walk::form::Plain;
use crate::walk::storage::Runs;
use crate::walk::traits::Walk;
use alloc::vec::Vec;

/// Whether big-endian is the swapped order here. Tags are big-endian in every shape.
pub(crate) const TAG_SWAP: bool = cfg!(target_endian = "little");

/// A sub-buffer that can travel with no copy, since any bytes are valid in all that it sends.
#[derive(Clone, Copy, Debug)]
pub struct Direct {
    /// Where it starts in the packed message.
    pub offset: u64,
    /// Where it starts in memory.
    pub address: *mut u8,
    /// Its packed size.
    pub len: usize,
    /// The type of its elements.
    pub element: &'static TypeMap,
}

/// Which sub-buffers are [`Direct`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum Wanted {
    /// Those of at least so many bytes whose memory is their packed form in native order.
    Dense(usize),
    /// All that send only numbers, with any padding between them.
    Numbers,
}

impl Direct {
    /// Where it lies in the message.
    pub(crate) fn range(&self) -> core::ops::Range<u64> {
        self.offset..self.offset + self.len as u64
    }

    /// The sub-buffer of `count` elements, if it is wanted.
    pub(crate) fn new(
        element: &'static TypeMap,
        address: *mut u8,
        count: usize,
        offset: u64,
        wanted: Wanted,
    ) -> Option<Self> {
        let least = match wanted {
            Wanted::Dense(threshold) if element.facts.dense => threshold.max(1),
            Wanted::Numbers if element.facts.permutes && !element.facts.bools => 1,
            _ => return None,
        };
        let len = count * element.facts.least as usize;
        (len >= least).then_some(Self { offset, address, len, element })
    }
}

/// A sub-buffer or a box, with the steps that lead to it, outermost first.
pub(crate) struct Found {
    pub(crate) steps: Vec<Step>,
    pub(crate) element: &'static TypeMap,
    pub(crate) address: *const u8,
    pub(crate) count: usize,
}

/// Each part is collected only if it starts as `Some`.
#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) dialect: Dialect,
    /// The counts as LEB128 and the tags as on the wire, in the order of the walk.
    pub(crate) entries: Option<Vec<u8>>,
    /// A running checksum of the entries.
    pub(crate) hash: u64,
    /// Which direct sub-buffers are wanted, and those found.
    pub(crate) direct: Option<(Wanted, Vec<Direct>)>,
    pub(crate) found: Option<Vec<Found>>,
    pub(crate) trail: Vec<Step>,
}

impl Survey {
    /// Surveys a message and gives its packed size.
    pub(crate) fn run(
        &mut self,
        message: &dyn Packs<Surveyed>,
        config: &Config,
        subject: Subject,
    ) -> Result<u64> {
        let mut resume = Resume::default();
        self.hash = FNV_START;
        let mut packing = Packing::new(&mut resume, config, subject, Staging::Inline);
        packing.survey = Some(self);
        packing.run(message, Surveyed(u64::MAX))?;
        Ok(resume.place.position)
    }

    #[inline]
    pub(super) fn enter(&mut self, step: Step) {
        if self.found.is_some() {
            self.trail.push(step);
        }
    }

    #[inline]
    pub(super) fn leave(&mut self) {
        self.trail.pop();
    }

    #[inline]
    fn entry(&mut self, bytes: &[u8]) {
        self.hash = fnv(self.hash, bytes);
        if let Some(entries) = &mut self.entries {
            entries.extend_from_slice(bytes);
        }
    }

    pub(super) fn tag<T: Walk>(&mut self, tag: &T) {
        let mut bytes = [0; 48];
        let bytes = &mut bytes[..T::MAP.facts.least as usize];
        // A tag is made of integers, which always pack.
        let _ = atom::encode::<T, Plain, TAG_SWAP>(tag, Out::new(bytes));
        self.entry(bytes);
    }

    pub(super) fn lone_tag<T: Walk>(&mut self, tag: &T) {
        if self.dialect == Dialect::Loose {
            self.tag(tag);
        }
    }

    pub(super) fn count(&mut self, mut count: usize) {
        while count >= 0x80 {
            self.entry(&[count as u8 | 0x80]);
            count >>= 7;
        }
        self.entry(&[count as u8]);
    }

    /// A sub-buffer whose first element is at `offset` of the message.
    pub(super) fn buffer<'a, T: 'a>(
        &mut self,
        element: &'static TypeMap,
        items: impl Runs<'a, T>,
        offset: u64,
        stays: bool,
    ) {
        if !stays && self.found.is_none() {
            return;
        }
        let mut index = 0;
        loop {
            let run = items.run(index);
            if stays && let Some((wanted, direct)) = &mut self.direct {
                let offset = offset + index as u64 * element.facts.least;
                direct.extend(Direct::new(
                    element,
                    run.as_ptr().cast_mut().cast(),
                    run.len(),
                    offset,
                    *wanted,
                ));
            }
            self.note(element, run.as_ptr().cast(), run.len());
            index += run.len();
            if index == items.count() {
                break;
            }
        }
    }

    pub(super) fn boxed(&mut self, content: &'static TypeMap, address: *const u8) {
        self.note(content, address, 1);
    }

    fn note(&mut self, element: &'static TypeMap, address: *const u8, count: usize) {
        if let Some(found) = &mut self.found {
            found.push(Found { steps: self.trail.clone(), element, address, count });
        }
    }
}
