//! Finds all the damage in a file.

use super::opened::{Opened, Sequel, damaged_payload};
use super::reader::{Reader, false_index};
use super::stored::{Disk, Stored, damaged_chunks};
use crate::index::marks::{Marker, sorted};
use crate::index::{CHUNK, Head};
use crate::walk::Place;
use dt_core::{Error, ErrorKind, Result};
use std::ops::Range;

pub(crate) fn check(file: &Opened, disk: &dyn Disk) -> Result<Vec<Error>> {
    let (sums, whole) = file.find_sums(disk)?;
    let is_whole = whole == file.sum;
    let mut faults = Vec::new();
    if let Some(index) = file.index() {
        let stored = Stored::indexed(file, disk);
        let stretches = differing(&stored, &sums, file.head.size)?;
        if !is_whole {
            let (reader, _) = Reader::new(file, disk)?;
            faults.extend(
                stretches
                    .iter()
                    .map(|bytes| damaged_chunks(bytes.clone()).with_path(reader.paths(bytes.clone(), None))),
            );
        } else if !stretches.is_empty() {
            faults.push(error!(Damaged, "the index is damaged in its checksums; the data is whole"));
        }
        faults.extend(stored.body(0, index.body_size(), |_| ()).err());
    }
    if !is_whole && faults.iter().all(|fault| fault.path().is_empty()) {
        faults.push(damaged_payload());
    }
    if faults.is_empty() {
        faults.extend(structure(file, disk).err());
    }
    if let Sequel::Fault(fault) = &file.sequel {
        faults.push(fault.clone());
    }
    match faults.iter().position(|fault| fault.kind() == ErrorKind::Io) {
        Some(failure) => Err(faults.swap_remove(failure)),
        None => Ok(faults),
    }
}

/// The stretches of the payload whose checksums are not those of the index.
fn differing(stored: &Stored<'_>, sums: &[u32], size: u64) -> Result<Vec<Range<u64>>> {
    let mut stretches = Vec::<Range<u64>>::new();
    for (number, &sum) in (0..).zip(sums) {
        if sum != stored.sum(number)? {
            let start =
                stretches.pop_if(|last| last.end == number * CHUNK).map_or(number * CHUNK, |last| last.start);
            stretches.push(start..size.min((number + 1) * CHUNK));
        }
    }
    Ok(stretches)
}

/// Checks that the value takes up the payload, and has the marks that the index has.
fn structure(file: &Opened, disk: &dyn Disk) -> Result<()> {
    let (reader, bound) = Reader::new(file, disk)?;
    if file.scanned.get().is_some_and(|scanned| scanned.needs_its_type()) {
        return Ok(());
    }
    let mut walker = reader.walker(Marker::new(&file.types, &reader), bound);
    let end = walker.value(0, Place::default()).map_err(|error| reader.place(error))?;
    if end.offset < bound.offset {
        return Err(
            error!(TrailingBytes, "the file's payload has {} bytes", bound.offset).with_offset(end.offset)
        );
    }
    let (Some(Head { lengths, marks: count, .. }), Some(stored)) = (file.index(), reader.as_stored()) else {
        return Ok(());
    };
    let marks = sorted(walker.guide.marks);
    if (lengths, count) != (end.lengths, marks.len() as u64) {
        return Err(false_index(end));
    }
    (0..).zip(marks).try_for_each(|(number, mark)| {
        if stored.mark(number)? == mark { Ok(()) } else { Err(false_index(mark.place())) }
    })
}
