//! The checksums of chunks, from pieces that may have been written in any order, by any process.

use crc32fast::Hasher;
use dt_core::{Datatype, Result};

/// The checksum of some bytes of one chunk.
#[derive(Clone, Copy, Datatype, Debug)]
pub(crate) struct Piece {
    offset: u64,
    len: u32,
    sum: u32,
}

impl Piece {
    fn hasher(self) -> Hasher {
        Hasher::new_with_initial_len(self.sum, self.len.into())
    }
}

/// Those of a payload or a body, whose chunks have `SIZE` bytes.
#[derive(Clone, Datatype, Debug, Default)]
pub(crate) struct Sums<const SIZE: u64>(Vec<Piece>);

impl<const SIZE: u64> Sums<SIZE> {
    pub(crate) fn add(&mut self, mut offset: u64, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (now, rest) = bytes.split_at(bytes.len().min((SIZE - offset % SIZE) as usize));
            let goes_on = |last: &mut Piece| {
                last.offset + u64::from(last.len) == offset && !offset.is_multiple_of(SIZE)
            };
            let piece = self.0.pop_if(goes_on).unwrap_or(Piece { offset, len: 0, sum: 0 });
            let mut hasher = piece.hasher();
            hasher.update(now);
            self.0.push(Piece {
                offset: piece.offset,
                len: piece.len + now.len() as u32,
                sum: hasher.finalize(),
            });
            offset += now.len() as u64;
            bytes = rest;
        }
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The checksum of each chunk, and that of all. The pieces must make up exactly `size` bytes.
    pub(crate) fn finish(mut self, size: u64) -> Result<(Vec<u32>, u32)> {
        self.0.sort_unstable_by_key(|piece| piece.offset);
        let next = |end: u64, piece: &Piece| (piece.offset == end).then_some(end + u64::from(piece.len));
        if self.0.iter().try_fold(0, next) != Some(size) {
            return Err(error!(
                Length,
                "what was written does not make up the {size} bytes that were measured"
            ));
        }
        let chunks = self.0.chunk_by(|a, b| a.offset / SIZE == b.offset / SIZE);
        Ok((chunks.map(combined).collect(), combined(&self.0)))
    }
}

fn combined(pieces: &[Piece]) -> u32 {
    let join = |mut all: Hasher, next: Hasher| {
        all.combine(&next);
        all
    };
    pieces.iter().map(|piece| piece.hasher()).reduce(join).map_or(0, Hasher::finalize)
}
