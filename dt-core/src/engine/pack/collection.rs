//! Packs collections that have no index, in their own order or in that of their keys' big-endian bytes.

use super::sink::{Sink, Task};
use super::stage::{Body, SideWalk, Wire};
use super::survey::TAG_SWAP;
use super::{Packing, Subject, Within};
use crate::engine::resume::{Progress, with_room};
use crate::engine::unpack::new_value;
use crate::error::{Result, error};
use crate::memory::out::Out;
use crate::walk::atom;
use crate::walk::form::Form;
use crate::walk::rule::Rule;
use crate::walk::stage::{Entry, Listing};
use crate::walk::traits::Walk;
use crate::walk::visit::{Visitor, Walked};
use alloc::vec::Vec;
use core::borrow::Borrow;
use core::marker::PhantomData;

type Key<T, F, L> = <<L as Listing<T, F>>::Entry as Entry<T, F>>::Key;
type KeyForm<T, F, L> = <<L as Listing<T, F>>::Entry as Entry<T, F>>::KeyForm;

/// A collection that is ready to be packed.
struct Listed<T, F: Form, L: Listing<T, F>> {
    listing: L,
    count: usize,
    /// The entries in order, if they have been sorted. Each follows the number that it was sorted by.
    sorted: Option<Vec<(u64, L::Entry)>>,
    rule: Rule,
    lens: F::Lens,
}

impl<T: Walk<F>, F: Form, L: Listing<T, F>> Body for Listed<T, F, L> {
    fn walk<S: Sink>(&self, v: &mut Packing<'_, S>, at: S) -> Walked<S> {
        if const { !T::MAP.facts.fixed } && v.walker.depth.needs_room() {
            return with_room(v, Packing::depth, at, &mut |v, at| Body::walk(self, v, at));
        }
        match &self.sorted {
            Some(sorted) if !L::ORDERED => self.walk_each(v, at, sorted.iter().map(|(_, entry)| entry)),
            _ => self.walk_each(v, at, self.listing.entries()),
        }
    }
}

#[cold]
fn miscounted(count: usize) -> crate::error::Error {
    error!(Length, "the collection's len is {count}, but it yields another number of items")
}

impl<T: Walk<F>, F: Form, L: Listing<T, F>> Listed<T, F, L> {
    fn walk_each<S: Sink>(
        &self,
        v: &mut Packing<'_, S>,
        at: S,
        mut entries: impl Iterator<Item: Borrow<L::Entry>>,
    ) -> Walked<S> {
        v.report(|survey| survey.count(self.count));
        if const { S::STREAMS } {
            v.announce(&at, &self.rule, self.count, T::MAP)?;
        }
        let (mut at, progress) = v.open(at, self.count, &self.rule)?;
        let size = T::MAP.facts.least.saturating_mul(self.count as u64);
        if const { !S::TASK.is(Task::Write) && T::MAP.facts.fixed } {
            // A seek that ends in here needs no way back, since the stash will have the stage.
            return if size <= at.room() {
                Ok(at.split(size).1)
            } else {
                Err(v.walker.unwind(progress.step()))
            };
        }
        let nests = const { !T::MAP.is_atom() };
        if nests {
            v.walker.enter(&at)?;
        }
        for index in 0..self.count {
            let Some(entry) = entries.next() else { return Err(v.fail(at, 0, miscounted(self.count))) };
            let walk = |v: &mut Packing<'_, S>, at| entry.borrow().walk_entry(v, at, self.lens);
            let is_watched = const { S::STREAMS && T::MAP.may_have_no_bytes() };
            match if is_watched { v.watched(at, T::MAP, walk) } else { walk(v, at) } {
                Ok(rest) => at = rest,
                Err(_) => return Err(v.walker.unwind(Progress::at(progress, index).step())),
            }
        }
        if entries.next().is_some() {
            return Err(v.fail(at, 0, miscounted(self.count)));
        }
        if nests {
            v.walker.leave();
        }
        Ok(at)
    }

    fn sort(&mut self, side: SideWalk) -> Result<()> {
        let mut entries = Vec::new();
        entries
            .try_reserve_exact(self.count)
            .map_err(|_| error!(OutOfMemory, "cannot allocate an order for {} entries", self.count))?;
        entries.extend(self.listing.entries().take(self.count.saturating_add(1)).map(|entry| (0, entry)));
        let key = <Key<T, F, L> as Walk<_>>::MAP;
        let is_distinct = if key.facts.fixed && key.facts.least <= 8 {
            self.sort_by_numbers(&mut entries)?
        } else {
            self.sort_by_bytes(&mut entries, side)?
        };
        if !is_distinct {
            return Err(error!(InvalidValue, "two keys pack to the same bytes"));
        }
        self.sorted = Some(entries);
        Ok(())
    }

    /// Sorts by keys of up to eight bytes, and tells whether all differ.
    fn sort_by_numbers(&self, entries: &mut [(u64, L::Entry)]) -> Result<bool> {
        for (number, entry) in &mut *entries {
            *number = key_as_number(L::Entry::key(entry, self.lens).0, PhantomData::<KeyForm<T, F, L>>)?;
        }
        entries.sort_unstable_by_key(|(number, _)| *number);
        Ok(entries.windows(2).all(|pair| pair[0].0 < pair[1].0))
    }

    /// Sorts by any keys, and tells whether all differ.
    fn sort_by_bytes(&self, entries: &mut [(u64, L::Entry)], side: SideWalk) -> Result<bool> {
        let mut bytes = Vec::new();
        let mut starts = Vec::from([0]);
        for (nth, (number, entry)) in entries.iter_mut().enumerate() {
            self.append_key(entry, side, &mut bytes)?;
            starts.push(bytes.len());
            *number = nth as u64;
        }
        let key = |(nth, _): &(u64, L::Entry)| &bytes[starts[*nth as usize]..starts[*nth as usize + 1]];
        entries.sort_unstable_by_key(key);
        Ok(entries.windows(2).all(|pair| key(&pair[0]) != key(&pair[1])))
    }

    /// Appends the big-endian bytes of an entry's key.
    fn append_key(&self, entry: &L::Entry, side: SideWalk, bytes: &mut Vec<u8>) -> Result<()> {
        let (key, lens) = entry.key(self.lens);
        let key = Wire::<_, Key<T, F, L>, KeyForm<T, F, L>>(key, lens, PhantomData);
        let start = bytes.len();
        let size = side.measure(&key).map_err(|failure| failure.error.unplaced())?;
        bytes.resize(start + size as usize, 0);
        side.write::<TAG_SWAP>(&key, &mut bytes[start..]).map_err(|failure| failure.error.unplaced())
    }

    /// Checks that no two keys would arrive as one, as they do if they differ only in a skipped field.
    fn check_keys(&mut self, side: SideWalk) -> Result<()> {
        let map = <Key<T, F, L> as Walk<KeyForm<T, F, L>>>::MAP;
        if self.count < 2 || !map.may_lose() {
            return Ok(());
        }
        if map.holds_lent() {
            // No such key can be made, so its bytes stand for it.
            return self.sort(side);
        }
        let mut bytes = Vec::new();
        let arrive = |entry: L::Entry| {
            bytes.clear();
            self.append_key(&entry, side, &mut bytes)?;
            new_value::<Key<T, F, L>, KeyForm<T, F, L>>(&bytes, entry.key(self.lens).1, side.depth)
        };
        if L::are_distinct(self.listing.entries().map(arrive).collect::<Result<_>>()?) {
            return Ok(());
        }
        Err(error!(InvalidValue, "two keys would arrive as one, since they differ only in what is not sent"))
    }
}

/// The big-endian bytes of a key that has up to eight, as a number that sorts as they do.
#[inline(always)]
fn key_as_number<K: Walk<F>, F: Form>(key: &K, _: PhantomData<F>) -> Result<u64> {
    let mut bytes = [0; 8];
    if const { K::MAP.facts.fixed && K::MAP.facts.least <= 8 } {
        let out = Out::new(&mut bytes[..K::MAP.facts.least as usize]);
        atom::encode::<K, F, TAG_SWAP>(key, out).map_err(crate::error::Error::unplaced)?;
    }
    Ok(u64::from_be_bytes(bytes))
}

impl<S: Sink> Packing<'_, S> {
    pub(super) fn send_collection<T: Walk<F>, F: Form, L: Listing<T, F>>(
        &mut self,
        at: S,
        listing: L,
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<S> {
        let listed = || Listed::<T, F, L> { listing, count: listing.count(), sorted: None, rule, lens };
        // Sizes add up alike in any order, and fixed-size entries leave nothing in a shape.
        let order_shows = Self::WRITES || (S::TASK == Task::Survey && !T::MAP.facts.fixed);
        let sorts = !L::ORDERED && (order_shows || self.within == Within::SortedStage);
        let side = self.side_walk(self.walker.position(&at));
        let walked = self.staged(at, rule.head(), |v, start| {
            let mut listed = listed();
            if sorts {
                listed.sort(v.side_walk(start)).map_err(|error| v.walker.fail(start, error))?;
            }
            if const {
                L::HAS_KEYS
                    && Self::WRITES
                    && !<Key<T, F, L> as Walk<KeyForm<T, F, L>>>::MAP.is_surely_exact()
            } && v.subject == Subject::Source
            {
                listed.check_keys(v.side_walk(start)).map_err(|error| v.walker.fail(start, error))?;
            }
            Ok(listed)
        });
        if const { !L::ORDERED && !Self::WRITES }
            && !sorts
            && self.walker.has_failed()
            && self.within == Within::Message
        {
            // Which entry fails first, and where, depends on the order.
            let side = SideWalk { within: Within::SortedStage, ..side };
            let mut listed = listed();
            if let Ok(Err(failure)) = listed.sort(side).map(|()| side.measure(&listed)) {
                self.walker.adopt(failure);
            }
        }
        walked
    }
}
