//! All that a `Comm` and its clones share.

use super::head::type_key;
use super::ledger::Ledger;
use super::mailbox::Mailbox;
use super::notice::Notice;
use super::sending::Roads;
use super::stamp::Stamp;
use super::tags::NOTICE;
use crate::sys::{Counter, Duplicate, Entry, Filter, Guarded, Scratch, Seat, Transfer};
use dt_core::{Definition, Result, transport};
use mpi::Rank;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) struct Context {
    pub(crate) seat: Seat,
    pub(crate) roads: Roads,
    pub(crate) mailbox: Guarded<Mailbox>,
    pub(crate) ledger: Guarded<Ledger>,
    /// How many values this rank has sent to single ranks.
    sent: Counter,
    /// The notice that is coming.
    notice: Guarded<Transfer>,
    /// The types that other ranks have been asked for, by key.
    types: Guarded<BTreeMap<u64, Inquiry>>,
}

/// What is known of another rank's type.
#[derive(Clone)]
pub(crate) enum Inquiry {
    Asked,
    Answered(Option<Definition>),
}

/// A type of this thread's that has this key.
pub(crate) fn find_type(key: u64) -> Option<Definition> {
    transport::find_type(|meaning| type_key(meaning) == key).map(transport::definition)
}

impl Context {
    /// It is collective, and blocks.
    pub(crate) fn new(main: Duplicate) -> Result<Self> {
        let lane = Arc::new(main.duplicate()?);
        let roads = Roads { main: Arc::new(main), lane, tags: Arc::default() };
        Ok(Self {
            seat: roads.main.seat,
            mailbox: Guarded::new(Mailbox::new(&roads)),
            ledger: Guarded::new(Ledger::new(roads.lane.clone())),
            sent: Counter::new(),
            notice: Guarded::new(Transfer::empty()),
            types: Guarded::new(BTreeMap::new()),
            roads,
        })
    }

    /// A buffer for a first message, with the number that gives its order.
    #[inline]
    pub(crate) fn next_message(&self) -> Scratch {
        let mut bytes = Scratch::new();
        bytes.extend_from_slice(&self.sent.add(1).to_le_bytes());
        bytes
    }

    /// Acts on the notices that have come, and tells whether none is still coming.
    pub(crate) fn read_notices(&self, entry: &Entry) -> Result<bool> {
        let mut notice = self.notice.lock(entry);
        loop {
            if notice.is_idle() {
                let filter = Filter { source: None, tag: Some(NOTICE) };
                let Some(next) = Transfer::taking(&self.roads.lane, filter)? else { return Ok(true) };
                *notice = next;
            }
            let Some(receipt) = notice.poll()? else { return Ok(false) };
            self.act_on(notice.bytes(), receipt.from.peer, entry)?;
        }
    }

    pub(super) fn act_on(&self, notice: &[u8], sender: Rank, entry: &Entry) -> Result<()> {
        match dt_core::unpack(notice)? {
            Notice::Waiting(stamp) => self.ledger.lock(entry).hear_waiter(sender, Stamp(stamp)),
            Notice::Refusal(refusal) => self.ledger.lock(entry).hear_refusal(refusal),
            Notice::Question(key) => Notice::Description(key, find_type(key)).send(&self.roads.lane, sender),
            Notice::Description(key, found) => {
                _ = self.types.lock(entry).insert(key, Inquiry::Answered(found))
            }
        }
        Ok(())
    }

    /// What is known of a type. If nobody has been asked for it yet, `rank` is, and this gives `None`.
    pub(crate) fn inquire(&self, key: u64, rank: Rank, entry: &Entry) -> Option<Inquiry> {
        let mut types = self.types.lock(entry);
        let known = types.get(&key).cloned();
        if known.is_none() {
            types.insert(key, Inquiry::Asked);
            Notice::Question(key).send(&self.roads.lane, rank);
        }
        known
    }
}
