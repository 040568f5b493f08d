//! Finds the lengths of a file with no index, by computing the `len` rules of its definition.

mod compute;
mod parse;

use crate::read::reader::Reader;
use crate::types::{Count, Form};
use crate::walk::{Guide, Level, Place};
use compute::Computer;
use dt_core::{Error, ErrorKind, Result};

/// The lengths of the sub-buffers with no count, as far as they could be found.
pub(crate) struct Scanned {
    lengths: Vec<u64>,
    /// Why there are no more.
    fault: Option<Error>,
}

impl Scanned {
    /// How many there may be.
    pub(crate) fn count(&self) -> u64 {
        if self.fault.is_some() { Place::FAR.lengths } else { self.lengths.len() as u64 }
    }

    pub(crate) fn get(&self, number: u64) -> Result<u64> {
        let missing = || self.fault.clone().unwrap_or_else(|| error!(Damaged, "a length is missing"));
        usize::try_from(number).ok().and_then(|number| self.lengths.get(number).copied()).ok_or_else(missing)
    }

    /// Whether a rule could not be computed from the file alone.
    pub(crate) fn needs_its_type(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.kind() == ErrorKind::Mismatch)
    }
}

struct Scanner<'a, 'f> {
    reader: &'a Reader<'f>,
    computer: Computer<'a, 'f>,
}

impl Guide for Scanner<'_, '_> {
    fn number(&mut self, node: usize, at: Place, open: &[Level]) -> Result<u64> {
        let (Form::Sequence(Count::Computed, _), Some(found)) =
            (self.reader.types.form(node), self.reader.found())
        else {
            return self.reader.number(node, at);
        };
        let length = self.computer.length(open, at)?;
        if found.borrow().len() as u64 >= self.reader.file.max_memory() / 8 {
            return Err(error!(Limit, "it needs more memory than `Config::max_memory` allows"));
        }
        found.borrow_mut().push(length);
        Ok(length)
    }
}

/// Walks all of a file that ends at `bound`. Only a failure to read is an error yet.
pub(crate) fn scan(reader: &Reader<'_>, bound: Place) -> Result<Scanned> {
    let scanner = Scanner { reader, computer: Computer::new(reader, bound) };
    let end = reader.walker(scanner, bound).value(0, Place::default());
    let lengths = reader.found().map(|found| found.take()).unwrap_or_default();
    Ok(match end {
        Ok(end) if end.offset == bound.offset => Scanned { lengths, fault: None },
        Err(fault) if fault.kind() == ErrorKind::Io => return Err(fault),
        Err(fault) if fault.kind() == ErrorKind::Mismatch => Scanned { lengths, fault: Some(fault) },
        // Any of the lengths may be the wrong one.
        Err(fault) => Scanned { lengths: Vec::new(), fault: Some(fault) },
        Ok(_) => {
            Scanned { lengths: Vec::new(), fault: Some(needs_its_type("its len rules do not give its size")) }
        }
    })
}

fn needs_its_type(reason: impl std::fmt::Display) -> Error {
    error!(Mismatch, "the file does not tell this length: it has no index, and {reason}")
        .with_hint("load it with the type that wrote it, and save it with dt-file")
}
