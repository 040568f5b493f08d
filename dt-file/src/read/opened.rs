//! What is known of a file once it is open, and the passes over all of its payload.

use super::stored::{Disk, Stored};
use crate::index::marks::Mark;
use crate::index::notes::Notes;
use crate::index::sums::Sums;
use crate::index::{CHUNK, Head};
use crate::rule::Scanned;
use crate::types::Types;
use dt_core::definition::Node;
use dt_core::transport::{self, FrameHead, Incoming, Inlet, Outgoing};
use dt_core::{Config, Definition, Error, Result, Target};
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::sync::OnceLock;

/// What follows the frame.
pub(crate) enum Sequel {
    Nothing,
    Index(Head),
    /// An index that cannot be used.
    Fault(Error),
}

pub(crate) struct Opened {
    /// With the file's byte order.
    pub(crate) config: Config,
    pub(crate) head: FrameHead,
    pub(crate) notes: Notes,
    pub(crate) types: Types,
    pub(crate) payload_at: u64,
    /// The frame's checksum of its payload.
    pub(crate) sum: u32,
    pub(crate) sequel: Sequel,
    /// What stands in for an index, once it has been found.
    sums: OnceLock<Vec<u32>>,
    pub(crate) scanned: OnceLock<Scanned>,
    pub(crate) marks: OnceLock<Vec<Mark>>,
}

pub(crate) fn damaged_payload() -> Error {
    error!(Damaged, "the file is damaged: the checksum of its payload differs")
}

impl Opened {
    pub(crate) fn new(reader: &mut (impl Read + Seek), config: &Config) -> Result<Self> {
        let len = reader.seek(SeekFrom::End(0))?;
        reader.rewind()?;
        let mut reader = BufReader::with_capacity(1 << 10, reader);
        let head = FrameHead::read(&mut reader, config)?;
        let payload_at = reader.stream_position()?;
        let after = len.checked_sub(payload_at.saturating_add(head.size).saturating_add(4));
        let after = after.ok_or_else(|| error!(Truncated, "the file is truncated in its payload"))?;

        let (mut sum, mut next) = ([0; 4], vec![0; after.min(Head::SIZE) as usize]);
        reader.seek(SeekFrom::Start(payload_at + head.size))?;
        reader.read_exact(&mut sum)?;
        reader.read_exact(&mut next)?;
        let fits =
            |index: Head| index.body_size().saturating_add(index.sums_size(head.size) + Head::SIZE) == after;
        let sequel = match Head::read(&next)? {
            _ if after == 0 => Sequel::Nothing,
            Ok(index) if fits(index) => Sequel::Index(index),
            Ok(_) => Sequel::Fault(error!(Damaged, "the index has another size than its head says")),
            Err(fault) => Sequel::Fault(fault),
        };
        Ok(Self {
            config: transport::by_value(config).byte_order(head.order),
            types: Types::new(head.definition.nodes()?, &[], head.size)?,
            head,
            notes: Notes::default(),
            payload_at,
            sum: u32::from_be_bytes(sum),
            sequel,
            sums: OnceLock::new(),
            scanned: OnceLock::new(),
            marks: OnceLock::new(),
        })
    }

    /// Takes the notes from the index. One whose notes cannot be read cannot be used.
    pub(crate) fn with_notes(mut self, disk: &dyn Disk) -> Self {
        let Some(index) = self.index().filter(|index| index.notes > 0) else { return self };
        match self.read_notes(index, disk) {
            Ok((types, notes)) => (self.types, self.notes) = (types, notes),
            Err(fault) => self.sequel = Sequel::Fault(fault),
        }
        self
    }

    fn read_notes(&self, index: Head, disk: &dyn Disk) -> Result<(Types, Notes)> {
        let mut bytes = Vec::new();
        Stored::indexed(self, disk).body(index.notes_at(), index.notes, |piece| bytes.extend(piece))?;
        let notes = Notes::read(&bytes, index.version)?;
        let is_another = |full: &Definition| full.compare(&self.head.definition).is_err();
        if !self.is_view() && notes.definition.as_ref().is_some_and(is_another) {
            return Err(error!(Damaged, "the index is damaged: it has another type than the frame"));
        }
        Ok((notes.types(&self.head.definition, self.head.size)?, notes))
    }

    fn is_view(&self) -> bool {
        self.head.definition.nodes().is_ok_and(|nodes| nodes[0] == Node::View)
    }

    /// The frame's, unless that is a view's and the index has its scalars.
    pub(crate) fn definition(&self) -> &Definition {
        self.notes.definition.as_ref().filter(|_| self.is_view()).unwrap_or(&self.head.definition)
    }

    /// Whether a type with no note is known to have none.
    pub(crate) fn is_noted(&self) -> bool {
        self.index().is_some_and(|index| index.version > 1)
    }

    pub(crate) fn index(&self) -> Option<Head> {
        if let Sequel::Index(head) = self.sequel { Some(head) } else { None }
    }

    /// How much its tables may take, and its parts that have no bytes.
    pub(crate) fn max_memory(&self) -> u64 {
        transport::byteless_limit(&self.config, self.head.size)
    }

    /// How much a [`Value`](crate::Value) of it may take. Each holds the names of its fields, which may be any length.
    pub(crate) fn max_value(&self) -> u64 {
        let default = self.max_memory().saturating_mul(4).saturating_add(self.head.size.saturating_mul(768));
        transport::memory_limit(&self.config).unwrap_or(default)
    }

    /// How many types may nest. A level of [`Config::max_depth`] is often a struct, an `Option` and its variant, and
    /// can be as many types as the definition has.
    pub(crate) fn max_nesting(&self) -> u32 {
        let per_level = self.types.nodes().len().clamp(4, 16) as u32;
        transport::depth_limit(&self.config).saturating_mul(per_level).saturating_add(64)
    }

    /// Whether a target has the very type of the file, so that the same bytes are the same value.
    pub(crate) fn compare<T: Target>(&self, target: &Incoming<T>) -> Result<()> {
        let label = target.label();
        let ours = Outgoing::new(target.source());
        ours.definition().compare(&self.head.definition)?;
        let names = label.signature.map_or(0, |signature| signature.names());
        if names != 0 && self.notes.names != 0 && names != self.notes.names {
            return Err(error!(Mismatch, "the file has the same scalars, but in fields with other names"));
        }
        let is_bound = self.types.has_binding_notes() || label.meaning != label.definition;
        let has_same_notes = || {
            let full = ours.full_definition();
            let theirs = (0..self.types.nodes().len()).map(|node| self.types.note(node));
            full.nodes().is_ok_and(|nodes| nodes == self.types.nodes()) && theirs.eq(full.notes())
        };
        // Against a view, the names have covered the notes.
        if self.is_noted() && is_bound && label.type_map.is_some() && !self.is_view() && !has_same_notes() {
            return Err(error!(Mismatch, "the file's type has other notes"));
        }
        Ok(())
    }

    /// Reads the payload in order, and unchecked.
    pub(crate) fn pass(&self, disk: &dyn Disk, mut each: impl FnMut(u64, &[u8])) -> Result<()> {
        let mut payload = Payload::new(self, disk);
        while payload.offset < self.head.size {
            each(payload.offset, payload.read()?);
        }
        Ok(())
    }

    /// The checksum of each chunk as it is now, and that of all.
    pub(crate) fn find_sums(&self, disk: &dyn Disk) -> Result<(Vec<u32>, u32)> {
        let mut sums = Sums::<CHUNK>::default();
        self.pass(disk, |offset, piece| sums.add(offset, piece))?;
        sums.finish(self.head.size)
    }

    /// The checksums of the chunks of a file with no index.
    pub(crate) fn sums(&self, disk: &dyn Disk) -> Result<&[u32]> {
        if let Some(sums) = self.sums.get() {
            return Ok(sums);
        }
        let (sums, whole) = self.find_sums(disk)?;
        if whole == self.sum { Ok(self.sums.get_or_init(|| sums)) } else { Err(damaged_payload()) }
    }

    /// Reads it into a target of its very type. The index only confirms each `len`, so damage there does not matter.
    pub(crate) fn load<T: Target>(&self, disk: &dyn Disk, target: &mut Incoming<T>) -> Result<()> {
        let mut summed = Summed(Payload::new(self, disk), crc32fast::Hasher::new());
        let stored = Stored::indexed(self, disk);
        let mut lengths = stored.lengths();
        let unpacked = target.read(&self.config, self.head.size, &mut summed, Some(&mut |_| lengths.next()));
        // Damage can look like any other error, so the checksum is heard first.
        let outcome = summed
            .finish()
            .and_then(|sum| if sum == self.sum { unpacked } else { Err(self.first_damage(disk)) });
        outcome.inspect_err(|_| target.reject())
    }

    fn first_damage(&self, disk: &dyn Disk) -> Error {
        let faults = self.index().and_then(|_| super::check::check(self, disk).ok());
        faults.and_then(|faults| faults.into_iter().next()).unwrap_or_else(damaged_payload)
    }
}

/// The payload in order, through one buffer.
struct Payload<'a> {
    file: &'a Opened,
    disk: &'a dyn Disk,
    offset: u64,
    buffer: Vec<u8>,
}

impl<'a> Payload<'a> {
    fn new(file: &'a Opened, disk: &'a dyn Disk) -> Self {
        Self { file, disk, offset: 0, buffer: vec![0; file.head.size.min(2 * CHUNK) as usize] }
    }

    /// The next piece, which is empty at the end.
    fn read(&mut self) -> Result<&[u8]> {
        let piece = &mut self.buffer[..(self.file.head.size - self.offset).min(2 * CHUNK) as usize];
        self.disk.read_at(self.file.payload_at + self.offset, piece)?;
        self.offset += piece.len() as u64;
        Ok(piece)
    }
}

/// A payload, with the checksum of what has been read.
struct Summed<'a>(Payload<'a>, crc32fast::Hasher);

impl Inlet for Summed<'_> {
    fn next(&mut self, _: u64) -> Result<&[u8]> {
        self.0.read().inspect(|piece| self.1.update(piece))
    }
}

impl Summed<'_> {
    /// Reads the rest.
    fn finish(mut self) -> Result<u32> {
        while self.0.offset < self.0.file.head.size {
            self.next(0)?;
        }
        Ok(self.1.finalize())
    }
}
