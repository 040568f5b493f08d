//! Packs collections that have no index, in their own order or in that of their keys' big-endian bytes.

use super::output::{Overflow, Setup, write};
use super::{NO_STEP, Sink, Subject, Within, Writer};
use crate::codec::whole::new_value;
use crate::codec::{EXTERNAL32, Growing};
use crate::error::{Error, Result, error};
use crate::walk::context::with_stack;
use crate::walk::{
    Attributes, Context, Entry, Listing, Out, Progress, Rule, Visitor, Walk, Walked, atom, cause, enter,
    walk_value,
};
use alloc::vec::Vec;
use core::borrow::Borrow;

type Key<T, F, L> = <<L as Listing<T, F>>::Entry as Entry<T, F>>::Key;
type KeyAttributes<T, F, L> = <<L as Listing<T, F>>::Entry as Entry<T, F>>::KeyAttributes;

/// Entries in order. Each follows the number that it was sorted by.
type Sorted<T, F, L> = Vec<(u64, <L as Listing<T, F>>::Entry)>;

#[cold]
fn miscounted(count: usize) -> Error {
    error!(Length, "the collection's len is {count}, but it yields another number of items")
}

impl<S: Sink> Writer<S> {
    pub(super) fn send_collection<T: Walk<F>, F: Attributes, L: Listing<T, F>>(
        &mut self,
        at: S::Room,
        listing: L,
        rule: &Rule,
        lens: F::Lens,
    ) -> Walked<S::Room> {
        if const { !T::MAP.facts.fixed } && self.context.depth.needs_room() {
            return with_stack(self, at, &mut move |v, at| {
                v.send_collection::<T, F, L>(at, listing, rule, lens)
            });
        }
        let count = listing.count();
        let keys = Keys::<T, F, L> {
            listing,
            count,
            lens,
            context: self.context.aside(),
            subject: self.subject,
            item: core::marker::PhantomData,
        };
        // Sizes add up alike in any order, and fixed-size entries leave nothing in a shape.
        let order_shows = S::WRITES || (S::SCANS && !T::MAP.facts.fixed);
        let sorts = const { !L::ORDERED } && (order_shows || self.within == Within::SortedBuffered);
        let checks = const {
            L::HAS_KEYS && S::WRITES && !<Key<T, F, L> as Walk<KeyAttributes<T, F, L>>>::MAP.is_surely_exact()
        };
        let sorted = self.check(&at, 0, sorts.then(|| keys.sort()).transpose())?;
        if checks {
            self.check(&at, 0, keys.check())?;
        }
        match sorted {
            Some(sorted) if const { !L::ORDERED } => {
                self.entries::<T, F, L>(at, count, sorted.iter().map(|(_, entry)| entry), rule, lens)
            }
            _ => self.entries::<T, F, L>(at, count, listing.entries(), rule, lens),
        }
    }

    fn entries<T: Walk<F>, F: Attributes, L: Listing<T, F>>(
        &mut self,
        at: S::Room,
        count: usize,
        mut entries: impl Iterator<Item: Borrow<L::Entry>>,
        rule: &Rule,
        lens: F::Lens,
    ) -> Walked<S::Room> {
        self.report(|scan| scan.count(count));
        self.announce::<T, F>(&at, rule, count)?;
        let mut at = self.open(at, count, rule)?;
        if const { !S::WRITES && T::MAP.facts.fixed } {
            let size = T::MAP.facts.least.saturating_mul(count as u64);
            return Ok(S::put(self, at, size, NO_STEP, |_, _| Ok(()))?.0);
        }
        let nests = const { !T::MAP.is_atom() };
        let level = self.context.depth.level();
        if nests {
            at = enter(self, at)?;
        }
        for index in 0..count {
            let Some(entry) = entries.next() else { return Err(self.fail(&at, 0, miscounted(count))) };
            match self.element::<T, F>(at, true, |v, at| entry.borrow().walk_entry(v, at, lens)) {
                Ok(rest) => at = rest,
                Err(_) => {
                    return Err(self.context.unwind_element(Progress::new(count as u64).at(index as u64)));
                }
            }
        }
        if entries.next().is_some() {
            return Err(self.fail(&at, 0, miscounted(count)));
        }
        self.context.depth.leave(level);
        Ok(at)
    }
}

/// The keys of a collection, which are packed apart from the message.
struct Keys<T, F: Attributes, L> {
    listing: L,
    count: usize,
    lens: F::Lens,
    context: Context,
    subject: Subject,
    item: core::marker::PhantomData<T>,
}

impl<T: Walk<F>, F: Attributes, L: Listing<T, F>> Keys<T, F, L> {
    fn sort(&self) -> Result<Sorted<T, F, L>> {
        let mut entries = Vec::new();
        entries
            .try_reserve_exact(self.count)
            .map_err(|_| error!(OutOfMemory, "cannot allocate an order for {} entries", self.count))?;
        entries.extend(self.listing.entries().take(self.count.saturating_add(1)).map(|entry| (0, entry)));
        let is_distinct = if const { is_short(<Key<T, F, L> as Walk<KeyAttributes<T, F, L>>>::MAP) } {
            self.sort_by_numbers(&mut entries)?
        } else {
            self.sort_by_bytes(&mut entries)?
        };
        if is_distinct { Ok(entries) } else { Err(error!(InvalidValue, "two keys pack to the same bytes")) }
    }

    /// Sorts by keys of up to eight bytes, and tells whether all differ.
    fn sort_by_numbers(&self, entries: &mut [(u64, L::Entry)]) -> Result<bool> {
        for (number, entry) in &mut *entries {
            *number = key_as_number::<_, KeyAttributes<T, F, L>>(L::Entry::key(entry, self.lens).0)?;
        }
        entries.sort_unstable_by_key(|(number, _)| *number);
        Ok(entries.windows(2).all(|pair| pair[0].0 < pair[1].0))
    }

    /// Sorts by any keys, and tells whether all differ.
    fn sort_by_bytes(&self, entries: &mut [(u64, L::Entry)]) -> Result<bool> {
        let mut bytes = Vec::new();
        let mut starts = Vec::from([0]);
        for (nth, (number, entry)) in entries.iter_mut().enumerate() {
            self.append_key(entry, &mut bytes)?;
            starts.push(bytes.len());
            *number = nth as u64;
        }
        let key = |(nth, _): &(u64, L::Entry)| &bytes[starts[*nth as usize]..starts[*nth as usize + 1]];
        entries.sort_unstable_by_key(key);
        Ok(entries.windows(2).all(|pair| key(&pair[0]) != key(&pair[1])))
    }

    /// Appends the big-endian bytes of an entry's key.
    fn append_key(&self, entry: &L::Entry, bytes: &mut Vec<u8>) -> Result<()> {
        let (key, lens) = entry.key(self.lens);
        let overflow = Some(Overflow { buffer: bytes, drain: &mut Growing });
        let setup =
            Setup { overflow, subject: self.subject, ..Setup::within(self.context.aside(), EXTERNAL32) };
        let written = write::<false>(setup, Out::new(&mut []), |v, at| {
            walk_value::<_, KeyAttributes<T, F, L>, _>(key, v, at, lens)
        });
        written.end.map(drop).map_err(cause)
    }

    /// Checks that no two keys would arrive as one, as they do if they differ only in a skipped field.
    fn check(&self) -> Result<()> {
        let map = <Key<T, F, L> as Walk<KeyAttributes<T, F, L>>>::MAP;
        if self.subject == Subject::Target || self.count < 2 || !map.may_lose() {
            return Ok(());
        }
        if map.holds_lent() {
            // No such key can be made, so its bytes stand for it.
            return self.sort().map(drop);
        }
        let mut bytes = Vec::new();
        let arrive = |entry: L::Entry| {
            bytes.clear();
            self.append_key(&entry, &mut bytes)?;
            new_value::<Key<T, F, L>, KeyAttributes<T, F, L>>(
                &bytes,
                entry.key(self.lens).1,
                self.context.depth,
            )
        };
        if L::are_distinct(self.listing.entries().map(arrive).collect::<Result<_>>()?) {
            return Ok(());
        }
        Err(error!(InvalidValue, "two keys would arrive as one, since they differ only in what is not sent"))
    }
}

/// Whether every value has the same size, of up to eight bytes.
const fn is_short(key: &crate::type_map::TypeMap) -> bool {
    key.facts.fixed && key.facts.least <= 8
}

/// The big-endian bytes of such a key, as a number that sorts as they do.
#[inline(always)]
fn key_as_number<K: Walk<F>, F: Attributes>(key: &K) -> Result<u64> {
    let mut bytes = [0; 8];
    let out = Out::new(&mut bytes[..K::MAP.facts.least as usize]);
    atom::encode::<K, F, EXTERNAL32>(key, out).map_err(Error::unplaced)?;
    Ok(u64::from_be_bytes(bytes))
}
