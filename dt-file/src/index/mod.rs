//! The index that follows a file's frame: a head, a body, and the checksum of each chunk of the payload and the body.

pub(crate) mod marks;
pub(crate) mod notes;
pub(crate) mod sums;

use dt_core::transport::FrameHead;
use dt_core::{Datatype, Result};
use marks::Mark;

pub(crate) const VERSION: u32 = 2;

/// How many bytes of the payload share a checksum.
pub(crate) const CHUNK: u64 = 64 << 10;
/// The same for the body.
pub(crate) const PAGE: u64 = 4 << 10;

/// The version, and what the body holds, in this order.
#[derive(Clone, Copy, Datatype, Debug, PartialEq)]
pub(crate) struct Head {
    pub(crate) version: u32,
    /// How many lengths of sub-buffers with no count.
    pub(crate) lengths: u64,
    pub(crate) marks: u64,
    /// The size of the [notes](notes::Notes).
    pub(crate) notes: u64,
}

impl Head {
    pub(crate) const SIZE: u64 = 8 + 4 + 24 + 4;

    pub(crate) fn to_bytes(self) -> Result<Vec<u8>> {
        let fields = dt_core::pack(&self)?;
        Ok([&FrameHead::INDEX_MAGIC[..], &fields, &crc32fast::hash(&fields).to_be_bytes()].concat())
    }

    /// Reads the first bytes after a frame. The outer error says that they are no index, and the inner one
    /// that they are one which cannot be used.
    pub(crate) fn read(bytes: &[u8]) -> Result<Result<Self>> {
        let has_magic = bytes.iter().zip(FrameHead::INDEX_MAGIC).all(|(&byte, magic)| byte == magic);
        let fields = dt_core::unpack::<([u8; 8], [u8; 28], u32)>(bytes).ok();
        let fields = fields.filter(|(_, fields, sum)| crc32fast::hash(fields) == *sum);
        match fields {
            Some((_, fields, _)) if has_magic => Ok(match dt_core::unpack(&fields)? {
                head @ Self { version: 1..=VERSION, .. } => Ok(head),
                Self { version, .. } => Err(error!(
                    Version,
                    "the index has version {version}, and this release reads up to {VERSION}"
                )),
            }),
            None if !has_magic => Err(error!(TrailingBytes, "the file goes on after its frame")),
            _ => Ok(Err(error!(Damaged, "the head of the index is damaged"))),
        }
    }

    /// Where the marks begin in the body.
    pub(crate) fn marks_at(self) -> u64 {
        self.lengths.saturating_mul(8)
    }

    pub(crate) fn notes_at(self) -> u64 {
        self.marks_at().saturating_add(self.marks.saturating_mul(Mark::SIZE))
    }

    pub(crate) fn body_size(self) -> u64 {
        self.notes_at().saturating_add(self.notes)
    }

    /// The size of the checksums, for a payload of this size.
    pub(crate) fn sums_size(self, payload: u64) -> u64 {
        4 * (payload.div_ceil(CHUNK) + self.body_size().div_ceil(PAGE))
    }
}
