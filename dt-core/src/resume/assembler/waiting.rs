//! The ends of fragments, which hold no whole leaf.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

/// Some bytes, with their offset.
pub(super) type Piece = (u64, Vec<u8>);

#[derive(Default)]
pub(super) struct Waiting {
    /// By offset. No two touch, and none is empty.
    pieces: BTreeMap<u64, Vec<u8>>,
    /// The last that was added, which is not among those. In order, there is no other.
    newest: Option<Piece>,
    /// Memory for the next.
    spare: Vec<Vec<u8>>,
}

impl Waiting {
    pub(super) fn first_offset(&self) -> Option<u64> {
        self.pieces.keys().take(1).chain(self.newest.iter().map(|(offset, _)| offset)).min().copied()
    }

    pub(super) fn add(&mut self, offset: u64, parts: &[&[u8]]) {
        let mut piece = self.spare.pop().unwrap_or_default();
        parts.iter().for_each(|part| piece.extend_from_slice(part));
        self.put_back(Some((offset, piece)));
    }

    pub(super) fn put_back(&mut self, piece: Option<Piece>) {
        if let Some((offset, older)) = piece.and_then(|piece| self.newest.replace(piece)) {
            self.pieces.insert(offset, older);
        }
    }

    pub(super) fn recycle(&mut self, piece: Option<Piece>) {
        if let Some((_, mut bytes)) = piece {
            bytes.clear();
            self.spare.push(bytes);
        }
    }

    pub(super) fn take_ending_at(&mut self, end: u64) -> Option<Piece> {
        let ends_there = |offset: u64, bytes: &[u8]| offset + bytes.len() as u64 == end;
        self.newest.take_if(|(offset, bytes)| ends_there(*offset, bytes)).or_else(|| {
            let (&offset, _) =
                self.pieces.range(..end).next_back().filter(|(offset, bytes)| ends_there(**offset, bytes))?;
            self.pieces.remove_entry(&offset)
        })
    }

    pub(super) fn take_starting_at(&mut self, start: u64) -> Option<Piece> {
        self.newest.take_if(|(offset, _)| *offset == start).or_else(|| self.pieces.remove_entry(&start))
    }
}
