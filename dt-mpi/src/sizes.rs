//! The sizes at which a value changes its way of travelling.

/// The longest first message on a `Comm`, and so the buffer of each receive that is posted there.
pub(crate) const POSTED: usize = (16 << 10) + 64;

/// The longest first message that announces a body. Every MPI sends one this short with its envelope, so
/// reading it never waits for the sender.
pub(crate) const EAGER: usize = 1024;

/// The bytes of each message of a body. Of the powers of two from 32 KiB to this, the fastest over shared memory.
pub(crate) const PIECE: usize = 256 << 10;

/// The longest first message on a communicator of the user's.
pub(crate) const PROBED: usize = PIECE + 40;

/// Packing this much on trial costs a large message next to nothing, and saves a small one a pass.
pub(crate) const TRIAL: u64 = 2048;

/// About the most messages that a body is cut into, since MPI has only so many requests.
pub(crate) const MOST_PIECES: u64 = 1 << 15;

/// The size of the pieces of a value that packs to `size` bytes.
pub(crate) fn piece(size: u64) -> usize {
    (size / MOST_PIECES).clamp(PIECE as u64, 1 << 30) as usize
}
