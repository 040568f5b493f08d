//! The sizes at which a value changes its way of travelling.

/// The longest first message.
pub(crate) const POSTED: usize = (16 << 10) + 64;

/// The bytes in front of that: a number that gives its order, or the stamp of its collective.
pub(crate) const PREFIX: usize = 8;

/// The bytes of each message of a body. Of the powers of two from 32 KiB to this, the fastest over shared memory.
pub(crate) const PIECE: usize = 256 << 10;

/// A blocking send packs this much before it measures its value, to send the rest as it is packed.
pub(crate) const TRIAL: u64 = 128 << 10;

/// About the most messages that a body is cut into, since MPI has only so many requests.
pub(crate) const MOST_PIECES: u64 = 1 << 15;

/// The size of the pieces of a value that packs to `size` bytes.
pub(crate) fn piece(size: u64) -> usize {
    (size / MOST_PIECES).clamp(PIECE as u64, 1 << 30) as usize
}
