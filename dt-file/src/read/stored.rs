//! The bytes of a file, each chunk checked as it is read, and the tables of its index.

use super::opened::Opened;
use crate::index::marks::{Key, Mark};
use crate::index::{CHUNK, Head, PAGE, VERSION};
use dt_core::{Error, Result};
use std::cell::RefCell;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::{Deref, Range};
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};

pub(crate) trait Disk {
    /// Fills `bytes` from this offset in the file.
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()>;
}

impl<R: Read + Seek> Disk for Mutex<R> {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let mut reader = self.lock().unwrap_or_else(PoisonError::into_inner);
        reader.seek(SeekFrom::Start(offset))?;
        reader.read_exact(bytes)
    }
}

/// Some bytes, at least one, that stay valid whatever else is read.
pub(crate) struct Held(pub(crate) Rc<Vec<u8>>, pub(crate) Range<usize>);

impl Held {
    /// No more than `len` of them.
    #[inline]
    pub(crate) fn up_to(mut self, len: u64) -> Self {
        self.1.end = self.1.start + len.min(self.1.len() as u64) as usize;
        self
    }
}

impl Deref for Held {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

/// Gives `each` the `len` bytes from `offset`, in the pieces in which `from` has them.
#[inline]
pub(crate) fn pieces(
    mut offset: u64,
    len: u64,
    from: impl Fn(u64) -> Result<Held>,
    mut each: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let end = offset + len;
    while offset < end {
        let piece = from(offset)?.up_to(end - offset);
        each(&piece)?;
        offset += piece.len() as u64;
    }
    Ok(())
}

const SLOTS: usize = 8;

/// A chunk's number, and its bytes.
type Slot = Option<(u64, Rc<Vec<u8>>)>;

/// A stretch of the file in chunks of `SIZE` bytes, of which a few are kept.
struct Chunks<const SIZE: u64> {
    at: u64,
    size: u64,
    slots: RefCell<[Slot; SLOTS]>,
}

impl<const SIZE: u64> Chunks<SIZE> {
    fn new(at: u64, size: u64) -> Self {
        Self { at, size, slots: RefCell::default() }
    }

    /// From `offset` to the end of its chunk. `check` gets the number and the bytes of a chunk that is new.
    #[inline]
    fn from(&self, disk: &dyn Disk, offset: u64, check: impl Fn(u64, &[u8]) -> Result<()>) -> Result<Held> {
        let number = offset / SIZE;
        let kept = self.slots.borrow()[number as usize % SLOTS].clone().filter(|(kept, _)| *kept == number);
        let chunk = kept.map_or_else(|| self.load(disk, number, &check), |(_, chunk)| Ok(chunk))?;
        let range = (offset % SIZE) as usize..chunk.len();
        if range.is_empty() { Err(past_the_end()) } else { Ok(Held(chunk, range)) }
    }

    #[inline(never)]
    fn load(
        &self,
        disk: &dyn Disk,
        number: u64,
        check: &dyn Fn(u64, &[u8]) -> Result<()>,
    ) -> Result<Rc<Vec<u8>>> {
        let len = self.size.checked_sub(number * SIZE).ok_or_else(past_the_end)?.min(SIZE);
        let slot = number as usize % SLOTS;
        let old = self.slots.borrow_mut()[slot].take();
        let mut bytes = old.and_then(|(_, old)| Rc::into_inner(old)).unwrap_or_default();
        bytes.resize(len as usize, 0);
        disk.read_at(self.at + number * SIZE, &mut bytes)?;
        check(number, &bytes)?;
        let chunk = Rc::new(bytes);
        self.slots.borrow_mut()[slot] = Some((number, chunk.clone()));
        Ok(chunk)
    }
}

fn past_the_end() -> Error {
    error!(Damaged, "the file is damaged: it points past its end")
}

pub(crate) fn damaged_chunks(bytes: Range<u64>) -> Error {
    let (start, end) = (bytes.start, bytes.end);
    error!(Damaged, "the file is damaged: the checksum of bytes {start}..{end} differs").with_offset(start)
}

pub(crate) struct Stored<'f> {
    disk: &'f dyn Disk,
    index: Head,
    payload: Chunks<CHUNK>,
    body: Chunks<PAGE>,
    sums: Chunks<PAGE>,
    /// What stands in for `sums` in a file with no index.
    found_sums: Option<&'f [u32]>,
    /// The same for its marks, once they have been found.
    found_marks: &'f [Mark],
}

impl<'f> Stored<'f> {
    pub(crate) fn new(file: &'f Opened, disk: &'f dyn Disk) -> Result<Self> {
        let found_sums = if file.index().is_none() { Some(file.sums(disk)?) } else { None };
        let found_marks = file.marks.get().map_or(&[][..], |marks| marks);
        Ok(Self { found_sums, found_marks, ..Self::indexed(file, disk) })
    }

    pub(crate) fn indexed(file: &'f Opened, disk: &'f dyn Disk) -> Self {
        let index = file.index().unwrap_or(Head { version: VERSION, lengths: 0, marks: 0, notes: 0 });
        let body_at = file.payload_at + file.head.size + 4 + Head::SIZE;
        Self {
            disk,
            index,
            payload: Chunks::new(file.payload_at, file.head.size),
            body: Chunks::new(body_at, index.body_size()),
            sums: Chunks::new(body_at + index.body_size(), index.sums_size(file.head.size)),
            found_sums: None,
            found_marks: &[],
        }
    }

    /// What the checksum of a chunk should be. The pages of the body follow the chunks of the payload.
    pub(crate) fn sum(&self, number: u64) -> Result<u32> {
        match self.found_sums {
            Some(sums) => sums.get(number as usize).copied().ok_or_else(past_the_end),
            None => dt_core::unpack(&self.sums.from(self.disk, 4 * number, |_, _| Ok(()))?.up_to(4)),
        }
    }

    #[inline]
    pub(crate) fn payload(&self, offset: u64) -> Result<Held> {
        self.payload.from(self.disk, offset, |number, bytes| {
            match crc32fast::hash(bytes) == self.sum(number)? {
                true => Ok(()),
                false => {
                    Err(damaged_chunks(number * CHUNK..number * CHUNK + bytes.len() as u64)
                        .with_offset(offset))
                }
            }
        })
    }

    #[inline]
    pub(crate) fn body(&self, offset: u64, len: u64, mut each: impl FnMut(&[u8])) -> Result<()> {
        let first = self.payload.size.div_ceil(CHUNK);
        let check = |number, bytes: &[u8]| match crc32fast::hash(bytes) == self.sum(first + number)? {
            true => Ok(()),
            false => Err(error!(Damaged, "the index is damaged: the checksum of its page {number} differs")),
        };
        pieces(
            offset,
            len,
            |offset| self.body.from(self.disk, offset, check),
            |piece| {
                each(piece);
                Ok(())
            },
        )
    }

    /// The index must have so many.
    #[inline]
    pub(crate) fn length(&self, number: u64) -> Result<u64> {
        let mut length = 0;
        self.body(8 * number, 8, |bytes| {
            length = crate::number::bits(bytes, dt_core::ByteOrder::Big) as u64
        })?;
        Ok(length)
    }

    /// All the lengths, up to the first that is damaged.
    pub(crate) fn lengths(&self) -> impl Iterator<Item = u64> {
        let page = |start: u64| {
            let mut lengths = Vec::new();
            let add =
                |bytes: &[u8]| lengths.extend(bytes.as_chunks().0.iter().copied().map(u64::from_be_bytes));
            self.body(start, PAGE.min(self.index.marks_at() - start), add).ok().map(|()| lengths)
        };
        (0..self.index.marks_at()).step_by(PAGE as usize).map_while(page).flatten().fuse()
    }

    fn mark_count(&self) -> u64 {
        self.index.marks.max(self.found_marks.len() as u64)
    }

    pub(crate) fn has_marks(&self) -> bool {
        self.mark_count() > 0
    }

    pub(crate) fn mark(&self, number: u64) -> Result<Mark> {
        if let Some(&mark) = self.found_marks.get(number as usize) {
            return Ok(mark);
        }
        let mut bytes = Vec::new();
        self.body(self.index.marks_at() + number * Mark::SIZE, Mark::SIZE, |piece| bytes.extend(piece))?;
        dt_core::unpack(&bytes)
    }

    /// The last mark that is `early`, and the first that is not. Marks only save time, so damage hides them.
    pub(crate) fn marks_around(&self, is_early: impl Fn(Mark) -> bool) -> (Option<Mark>, Option<Mark>) {
        let mut range = 0..self.mark_count();
        let mut last = None;
        let mut first = None;
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end - 1);
            match self.mark(middle) {
                Ok(mark) if is_early(mark) => (range.start, last) = (middle + 1, Some(mark)),
                Ok(mark) => (range.end, first) = (middle, Some(mark)),
                Err(_) => break,
            }
        }
        (last, first)
    }

    /// The last mark of the same value that is not after `key`.
    pub(crate) fn mark_up_to(&self, key: Key) -> Option<Mark> {
        self.marks_around(|mark| mark.key <= key).0.filter(|mark| Key { done: key.done, ..mark.key } == key)
    }
}
