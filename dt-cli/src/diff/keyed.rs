//! Pairs the entries of two maps by key, and the items of two sets by value.
//!
//! Entries that have the same keys in the same order need no memory. For the rest, a table has digests of those of
//! the second file. Only values whose digests differ are then looked up there, in an order that spares the disk.

use super::digest::Digest;
use super::{Both, Compared, Comparison};
use crate::json::Json;
use dt_core::Result;
use dt_core::definition::Note;
use dt_file::Part;
use std::num::NonZeroU64;

/// A larger value gets no digest, since looking it up costs little more.
const SMALL: u64 = 4 << 10;
/// How many bytes of the first file stay in its cache, in any order of reading.
const WINDOW: u64 = 256 << 10;
/// How many pairs wait to be compared.
const BATCH: usize = 1 << 17;

#[derive(Clone, Copy, PartialEq)]
pub enum Keyed {
    Map,
    Set,
}

impl Keyed {
    /// One note is enough, since the other file may have none.
    pub fn of(lists: &Both<Part<'_>>) -> Option<Self> {
        let has = |note| lists.iter().any(|list| list.types().note(list.node()) == Some(note));
        let has_pairs = |list: &Part<'_>| {
            list.types().element(list.node()).is_some_and(|entry| list.types().members(entry).len() == 2)
        };
        if has(Note::Map) && lists.iter().all(has_pairs) {
            Some(Self::Map)
        } else {
            has(Note::Set).then_some(Self::Set)
        }
    }

    fn key<'f>(self, entry: &Part<'f>) -> Result<Part<'f>> {
        if self == Self::Map { entry.child(0) } else { Ok(entry.clone()) }
    }
}

/// An entry of the second file, in the table.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Known {
    key: Digest,
    /// Among those that are out of order.
    place: usize,
    value: Option<NonZeroU64>,
}

/// An entry of the first file whose value may differ from that of its partner.
struct Suspect<'f> {
    entry: Part<'f>,
    window: u64,
    /// That of the partner.
    place: usize,
}

/// The entries of a list, after so many.
fn entries<'f>(list: &Part<'f>, skipped: usize) -> Result<impl Iterator<Item = Result<Part<'f>>> + use<'f>> {
    Ok(list.children()?.skip(skipped))
}

impl Comparison<'_> {
    pub(super) fn keyed(&mut self, lists: &Both<Part<'_>>, keyed: Keyed) -> Compared {
        let [ours, theirs] = self.ask(lists, Part::children)?;
        let mut done = 0;
        for (a, b) in ours.zip(theirs) {
            let pair = self.named([a, b])?;
            let [key, other] = self.ask(&pair, |entry| self.digester.digest(&keyed.key(entry)?))?;
            if key != other {
                break;
            }
            if keyed == Keyed::Map {
                self.values(&pair)?;
            }
            done += 1;
        }
        if self.ask(lists, Part::count)? == [done as u64; 2] {
            Ok(())
        } else {
            self.out_of_order(lists, keyed, done)
        }
    }

    fn out_of_order(&mut self, [ours, theirs]: &Both<Part<'_>>, keyed: Keyed, done: usize) -> Compared {
        let table = self.in_file(1, self.table(theirs, keyed, done))?;
        let mut is_paired = vec![false; table.len()];
        let mut suspects = Vec::new();
        let mut size = 0;
        for entry in self.in_file(0, entries(ours, done))? {
            let entry = self.in_file(0, entry)?;
            let (key, value) = self.in_file(0, self.digests(&entry, keyed))?;
            size += self.in_file(0, entry.packed_size())?;
            // A list with no note may have a key twice. Those that are paired come first.
            let at = table.partition_point(|it| it.key < key || (it.key == key && is_paired[it.place]));
            let Some(partner) = table.get(at).filter(|partner| partner.key == key) else {
                self.only_in(0, &entry, keyed)?;
                continue;
            };
            is_paired[partner.place] = true;
            if keyed == Keyed::Map && (value.is_none() || value != partner.value) {
                suspects.push(Suspect { entry, window: size / WINDOW, place: partner.place });
            }
            if suspects.len() == BATCH {
                self.suspects(std::mem::take(&mut suspects), theirs, done)?;
            }
        }
        self.suspects(suspects, theirs, done)?;
        let left = is_paired.iter().rposition(|is_paired| !is_paired).map_or(0, |last| last + 1);
        for (is_paired, entry) in is_paired[..left].iter().zip(self.in_file(1, entries(theirs, done))?) {
            let entry = self.in_file(1, entry)?;
            if !is_paired {
                self.only_in(1, &entry, keyed)?;
            }
        }
        Ok(())
    }

    /// Those of an entry's key, and of its value if that is small.
    fn digests(&self, entry: &Part<'_>, keyed: Keyed) -> Result<(Digest, Option<NonZeroU64>)> {
        let key = self.digester.digest(&keyed.key(entry)?)?;
        if keyed == Keyed::Set || entry.packed_size()? > SMALL {
            return Ok((key, None));
        }
        Ok((key, NonZeroU64::new(self.digester.digest(&entry.child(1)?)?[0])))
    }

    fn table(&self, list: &Part<'_>, keyed: Keyed, done: usize) -> Result<Vec<Known>> {
        let mut table = Vec::new();
        for (place, entry) in entries(list, done)?.enumerate() {
            let (key, value) = self.digests(&entry?, keyed)?;
            table
                .try_reserve(1)
                .map_err(|_| error!(OutOfMemory, "there is no memory to pair so many keys"))?;
            table.push(Known { key, place, value });
        }
        table.sort_unstable();
        Ok(table)
    }

    /// Finds their partners in one pass, and compares them a window of the first file at a time.
    fn suspects<'f>(&mut self, mut suspects: Vec<Suspect<'f>>, theirs: &Part<'f>, done: usize) -> Compared {
        suspects.sort_unstable_by_key(|suspect| suspect.place);
        let mut partners = self.in_file(1, entries(theirs, done))?.enumerate();
        let mut pairs = Vec::with_capacity(suspects.len());
        for Suspect { entry, window, place } in suspects {
            if let Some((_, partner)) = partners.find(|(at, partner)| *at == place || partner.is_err()) {
                pairs.push((window, place, [entry, self.in_file(1, partner)?]));
            }
        }
        pairs.sort_unstable_by_key(|(window, place, _)| (*window, *place));
        pairs.iter().try_for_each(|(.., pair)| self.values(pair))
    }

    /// As a step of a path has it.
    fn name(&self, side: usize, entry: &Part<'_>, keyed: Keyed) -> Result<String> {
        let mut name = Vec::new();
        let mut json = Json { order: self.orders[side], out: &mut name };
        self.in_file(side, keyed.key(entry).and_then(|key| json.part(&key)))?;
        Ok(format!("{{{}}}", String::from_utf8_lossy(&name)))
    }

    /// Compares those of two entries with the same key.
    fn values(&mut self, entries: &Both<Part<'_>>) -> Compared {
        let name = self.name(0, &entries[0], Keyed::Map)?;
        let values = self.ask(entries, |entry| entry.child(1))?;
        self.inside(format_args!("{name}"), |this| this.parts(&values))
    }

    fn only_in(&mut self, side: usize, entry: &Part<'_>, keyed: Keyed) -> Compared {
        let name = self.name(side, entry, keyed)?;
        self.inside(format_args!("{name}"), |this| {
            this.report(["only in the first", "only in the second"][side])
        })
    }
}
