//! What ranks tell each other when something is slow or wrong. A sound call that does not wait long sends none.

use super::tags::NOTICE;
use crate::sys::{Duplicate, Envelope, Mode, Scratch, Transfer};
use dt_core::{Datatype, Definition};
use mpi::Rank;

#[derive(Datatype, Debug)]
pub(super) enum Notice {
    /// The sender waits for the receiver, in the collective with this stamp.
    Waiting(u64),
    Refusal(Refusal),
    /// The sender asks which type has this key.
    Question(u64),
    /// The answer to that.
    Description(u64, Option<Definition>),
}

/// The collectives from `first` on are refused. Those up to `last` can end well on no rank, so their waits end too.
#[derive(Clone, Datatype, Debug)]
pub(super) struct Refusal {
    pub(super) first: u64,
    pub(super) last: u64,
    pub(super) why: String,
}

impl Notice {
    /// It goes on by itself. If it is lost, its receiver only knows less.
    pub(super) fn send(&self, lane: &Duplicate, to: Rank) {
        let mut bytes = Scratch::new();
        if dt_core::write(self, &mut *bytes).is_ok() {
            let to = Envelope { peer: to, tag: NOTICE };
            let _ = Transfer::sending(lane, bytes, to, Mode::Standard).and_then(|mut sent| sent.is_done());
        }
    }
}
