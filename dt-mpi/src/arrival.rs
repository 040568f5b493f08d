//! The messages of one value, on the receiver's side.
#![allow(unsafe_code)]

use crate::envelope::{Body, Head};
use crate::scratch::Scratch;
use crate::sys::{Filter, Matched, spin};
use std::collections::VecDeque;

/// A value's first message, and those that its head announces.
pub(crate) struct Arrival {
    pub(crate) from: Filter,
    pub(crate) first: Scratch,
    pub(crate) second: Second,
    pub(crate) pieces: Pieces,
}

/// The packed bytes that follow a shape. They are received when dropped, or the sender would hang.
pub(crate) struct Second {
    pub(crate) matched: Option<Matched>,
    staged: Option<Scratch>,
}

// SAFETY: a matched message is only a name, and any thread that may call MPI may receive it.
unsafe impl Send for Second {}

impl Second {
    /// The bytes, received into a buffer of their own.
    pub(crate) fn staged(&mut self) -> &[u8] {
        if let Some(message) = self.matched.take() {
            self.staged = Some(Scratch::receive(message));
        }
        self.staged.as_deref().map_or(&[], Vec::as_slice)
    }
}

impl Drop for Second {
    fn drop(&mut self) {
        self.staged();
    }
}

/// The pieces of a value that is packed as it goes. They too are received when dropped.
pub(crate) struct Pieces {
    from: Filter,
    /// The bytes that are still with the sender.
    left: u64,
    held: VecDeque<Scratch>,
}

impl Pieces {
    /// An empty piece tells that the sender has given up.
    fn fetch(&mut self) -> Option<Scratch> {
        let piece = (self.left > 0).then(|| Scratch::receive(spin(|| self.from.take())))?;
        self.left = if piece.is_empty() { 0 } else { self.left.saturating_sub(piece.len() as u64) };
        Some(piece)
    }

    /// Receives all of them now, to be given later.
    pub(crate) fn hold(&mut self) {
        while let Some(piece) = self.fetch() {
            self.held.push_back(piece);
        }
    }
}

impl Iterator for Pieces {
    type Item = Scratch;

    fn next(&mut self) -> Option<Scratch> {
        self.held.pop_front().or_else(|| self.fetch())
    }
}

impl Drop for Pieces {
    fn drop(&mut self) {
        while self.fetch().is_some() {}
    }
}

impl Arrival {
    pub(crate) fn new(message: Matched) -> Self {
        let (from, first) = (message.from, Scratch::receive(message));
        let (matched, left) = match Head::read(&first) {
            // The sender posts both at once, so the second is on its way.
            Some(Head { body: Body::Shape, .. }) => (Some(spin(|| from.take())), 0),
            Some(Head { body: Body::Pieces, size, .. }) => (None, size),
            _ => (None, 0),
        };
        let pieces = Pieces { from, left, held: VecDeque::new() };
        Self { from, first, second: Second { matched, staged: None }, pieces }
    }
}
