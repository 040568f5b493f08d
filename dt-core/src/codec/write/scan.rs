//! Collects what varies between values of one type: counts, tags, and where the sub-buffers are.

use crate::codec::EXTERNAL32;
use crate::hash::{FNV_START, fnv};
use crate::type_map::{Dialect, Step, TypeMap};
use crate::walk::{Out, Plain, Rule, Runs, Walk, atom};
use alloc::vec::Vec;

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
pub(crate) struct Lending {
    /// The fewest bytes of one.
    least: u64,
    /// Whether its memory must be its packed form in native order. If not, there may be padding between its numbers.
    is_dense: bool,
}

impl Lending {
    pub(crate) const NONE: Self = Self { least: u64::MAX, is_dense: true };
    pub(crate) const NUMBERS: Self = Self { least: 1, is_dense: false };

    pub(crate) fn dense(threshold: usize) -> Self {
        Self { least: threshold.max(1) as u64, is_dense: true }
    }

    /// Whether a sub-buffer of `len` bytes is long enough.
    #[inline(always)]
    pub(crate) fn may_take(self, len: u64) -> bool {
        len >= self.least
    }
}

impl Direct {
    /// Where it lies in the message.
    pub(crate) fn range(&self) -> core::ops::Range<u64> {
        self.offset..self.offset + self.len as u64
    }

    /// The sub-buffer of `count` elements, if it is to be lent.
    pub(crate) fn new(
        element: &'static TypeMap,
        address: *mut u8,
        count: usize,
        offset: u64,
        lending: Lending,
    ) -> Option<Self> {
        let facts = &element.facts;
        let is_fit = if lending.is_dense { facts.dense } else { facts.permutes && !facts.bools };
        // Such elements are no larger on the wire than in memory.
        let len = is_fit.then(|| count * facts.least as usize)?;
        lending.may_take(len as u64).then_some(Self { offset, address, len, element })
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
pub(crate) struct Scan {
    pub(crate) dialect: Dialect,
    /// The counts as LEB128 and the tags as in external32, in the order of the walk.
    pub(crate) entries: Option<Vec<u8>>,
    /// A running checksum of the entries.
    pub(crate) hash: u64,
    pub(crate) found: Option<Vec<Found>>,
    pub(crate) steps: Vec<Step>,
}

impl Default for Scan {
    fn default() -> Self {
        Self { dialect: Dialect::Exact, entries: None, hash: FNV_START, found: None, steps: Vec::new() }
    }
}

impl Scan {
    #[inline]
    pub(super) fn enter(&mut self, step: Step) {
        if self.found.is_some() {
            self.steps.push(step);
        }
    }

    #[inline]
    pub(super) fn leave(&mut self) {
        self.steps.pop();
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
        let _ = atom::encode::<T, Plain, EXTERNAL32>(tag, Out::new(bytes));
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

    /// A sub-buffer, whose memory is the message's own and no temporary if `is_own`.
    pub(super) fn sequence<'a, T: 'a>(
        &mut self,
        element: &'static TypeMap,
        items: impl Runs<'a, T>,
        rule: &Rule,
        is_own: bool,
    ) {
        if rule.has_entry() {
            self.count(items.count());
        }
        let mut index = 0;
        while is_own && self.found.is_some() {
            let run = items.run(index);
            self.note(element, run.as_ptr().cast(), run.len());
            index += run.len();
            if index == items.count() {
                break;
            }
        }
    }

    pub(super) fn note(&mut self, element: &'static TypeMap, address: *const u8, count: usize) {
        if let Some(found) = &mut self.found {
            found.push(Found { steps: self.steps.clone(), element, address, count });
        }
    }
}
