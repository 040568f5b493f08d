//! Whether a packer or an unpacker can go on.

use crate::error::{Error, Result, error};

#[derive(Clone, Debug)]
pub(super) enum State {
    Sound,
    /// An error stays, since the place has been lost with it. The position is still this.
    Failed(Error, u64),
    /// Set during each walk from this position, so that it stays if the user's code panics.
    Walking(u64),
}

impl State {
    /// Runs one walk from `position`, unless an earlier one has failed.
    #[inline]
    pub(super) fn advance<R>(&mut self, position: u64, walk: impl FnOnce() -> Result<R>) -> Result<R> {
        self.check()?;
        *self = Self::Walking(position);
        let outcome = walk();
        *self = outcome.as_ref().map_or_else(|error| Self::Failed(error.clone(), position), |_| Self::Sound);
        outcome
    }

    #[inline]
    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self::Sound => Ok(()),
            Self::Failed(error, _) => Err(error.clone()),
            Self::Walking(_) => Err(panicked()),
        }
    }

    /// Where the walk began that has failed, if one has.
    #[inline]
    pub(super) fn stuck_at(&self) -> Option<u64> {
        match *self {
            Self::Sound => None,
            Self::Failed(_, position) | Self::Walking(position) => Some(position),
        }
    }
}

#[cold]
pub(super) fn panicked() -> Error {
    error!(Position, "an earlier call panicked, so the position is lost")
}
