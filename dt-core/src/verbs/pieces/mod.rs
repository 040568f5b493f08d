//! Works on a message in windows, in order: pausing, seeking and saving the place.

pub(crate) mod checkpoint;
pub(crate) mod packer;
mod sum;
pub(crate) mod unpacker;

use crate::engine::resume::Outcome;
use crate::error::{Error, Result, error};

/// Whether a packer or an unpacker can go on.
#[derive(Clone, Debug)]
pub(super) enum State {
    Going,
    Done,
    /// An error stays, since the resume no longer describes a place in the message.
    Failed(Error),
    /// Set during each walk, so that it stays if user code panics.
    Walking,
}

impl State {
    /// Runs one walk, unless the message is over.
    #[inline(always)]
    pub(super) fn advance(&mut self, walk: impl FnOnce() -> Result<Outcome>) -> Result<()> {
        if !matches!(self, Self::Going) {
            return self.check();
        }
        *self = Self::Walking;
        match walk() {
            Ok(Outcome::Done) => *self = Self::Done,
            Ok(_) => *self = Self::Going,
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
pub(super) fn panicked() -> Error {
    error!(Position, "an earlier call panicked, so the position is lost")
}
