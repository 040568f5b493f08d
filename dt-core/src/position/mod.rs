//! Works on a message in pieces: pausing, seeking, saving, and taking fragments in any order.

pub(crate) mod assembler;
pub(crate) mod checkpoint;
pub(crate) mod copy;
mod gaps;
mod index;
pub(crate) mod packer;
pub(crate) mod shape;
pub(crate) mod split;
#[cfg(feature = "std")]
pub(crate) mod stream;
pub(crate) mod unpacker;

use crate::convert::message::Outcome;
use crate::error::{Error, Result, error};

/// Whether a packer or an unpacker can go on.
#[derive(Clone, Debug)]
enum State {
    Going,
    Done,
    /// An error stays, since the cursor no longer describes a place in the message.
    Failed(Error),
    /// Set during each walk, so that it stays if user code panics.
    Walking,
}

impl State {
    /// Runs one walk, unless the message is over.
    #[inline(always)]
    fn advance(&mut self, walk: impl FnOnce() -> Result<Outcome>) -> Result<()> {
        if !matches!(self, Self::Going) {
            return self.check();
        }
        *self = Self::Walking;
        match walk() {
            Ok(Outcome::Paused) => *self = Self::Going,
            Ok(Outcome::Done) => *self = Self::Done,
            Err(error) => {
                *self = Self::Failed(error.clone());
                return Err(error);
            }
        }
        Ok(())
    }

    #[cold]
    fn check(&self) -> Result<()> {
        match self {
            Self::Going | Self::Done => Ok(()),
            Self::Failed(error) => Err(error.clone()),
            Self::Walking => Err(panicked()),
        }
    }
}

#[cold]
fn panicked() -> Error {
    error!(Position, "an earlier call panicked, so the position is lost")
}
