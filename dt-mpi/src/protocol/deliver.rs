//! Checks a value that has been matched against its target, and unpacks it.

use super::arrival::{self, Arrival};
use super::body::Body;
use super::call::Call;
use super::context::{Context, Inquiry, find_type};
use super::guard::PanicGuard;
use super::head::{Head, Way, failed, foreign};
use super::parcel::Load;
use super::sizes::PIECE;
use crate::error;
use crate::sys::{Idle, spin};
use dt_core::transport::{Incoming, Label, memory_limit, slices};
use dt_core::{Config, Definition, Error, Result, Target};
use mpi::{Rank, Tag};
use std::time::{Duration, Instant};

/// How long a rank that has got a value of another type waits for its sender to name that. On a machine with more
/// processes than cores, a sender can take some tenths of a second.
const INQUIRY: Duration = Duration::from_secs(1);

/// The call that takes a value, and where that comes from.
#[derive(Clone, Copy)]
pub(crate) struct Reception<'a> {
    pub(crate) call: &'a Call,
    pub(crate) context: &'a Context,
    pub(crate) limits: &'a Config,
    pub(crate) sender: Rank,
    /// A collective has none.
    pub(crate) tag: Option<Tag>,
}

impl Reception<'_> {
    /// Checks a value's type, and gives the settings to unpack it with.
    #[inline]
    fn check(&self, head: &Head, label: Label) -> Result<Config> {
        if head.fits(&label) {
            Ok(self.limits.byte_order(head.order))
        } else {
            Err(self.mismatch(*head, label))
        }
    }

    #[cold]
    fn mismatch(&self, head: Head, label: Label) -> Error {
        let theirs = head.type_key().and_then(|key| find_type(key).or_else(|| self.ask_for_type(key)));
        let tag = self.tag.map(|tag| format!(" with tag {tag}")).unwrap_or_default();
        let why = head.mismatch(label, theirs.as_ref());
        error!(Mismatch, "{}{tag}: rank {} sent {why}", self.call.name, self.sender)
    }

    /// The sender answers if it waits in a call of dt's soon. Only the first mismatch with a type waits for that.
    fn ask_for_type(&self, key: u64) -> Option<Definition> {
        let inquire = || self.context.inquire(key, self.sender, &self.call.entry);
        let deadline = Instant::now() + if inquire().is_none() { INQUIRY } else { Duration::ZERO };
        let poll = || {
            self.context.read_notices(&self.call.entry)?;
            Ok(match inquire() {
                Some(Inquiry::Answered(found)) => Some(found),
                _ => (Instant::now() >= deadline).then_some(None),
            })
        };
        spin(|| self.call.idle(), poll).ok().flatten()
    }

    /// Unpacks a value that is all in its first message.
    #[inline]
    pub(crate) fn first(&self, bytes: &[u8], incoming: &mut Incoming<impl Target>) -> Result<()> {
        match Head::read(bytes) {
            Some((head, packed)) if head.way == Way::Inline => {
                let config = self.check(&head, incoming.label())?;
                whole(packed, incoming, &config)
            }
            Some((head, text)) if head.way == Way::Failure => Err(failed(self.sender, text)),
            _ => Err(foreign(bytes.len(), self.sender)),
        }
    }

    /// Unpacks a value that this rank sends to itself.
    pub(crate) fn own(&self, load: &Load<'_>, incoming: &mut Incoming<impl Target>) -> Result<()> {
        let config = self.check(&load.head, incoming.label())?;
        incoming.read(&config, load.head.size, &mut slices(load.parts()), None)
    }

    /// Unpacks a body, and may leave pieces of it.
    #[inline(never)]
    pub(crate) fn body(
        &self,
        body: &mut Body,
        incoming: &mut Incoming<impl Target>,
        idle: Idle<'_>,
    ) -> Result<()> {
        body.answer()?;
        let config = self.check(&body.head, incoming.label())?;
        self.call.be_patient();
        unpack(body, incoming, &config, idle).inspect_err(|_| incoming.reject())
    }

    /// Unpacks what a receive has matched. Whatever the outcome, all of its messages are consumed.
    #[inline]
    pub(crate) fn arrival(
        &self,
        mut arrival: Arrival,
        incoming: &mut Incoming<impl Target>,
        idle: Idle<'_>,
    ) -> Result<()> {
        let Some(body) = arrival.body(&self.context.roads.lane) else {
            return self.first(arrival::open(arrival.message.bytes()).1, incoming);
        };
        PanicGuard::around(|guard| {
            let outcome = guard.run(|| self.body(body, incoming, idle));
            body.discard(idle);
            outcome
        })
    }
}

#[inline]
fn whole(packed: &[u8], incoming: &mut Incoming<impl Target>, config: &Config) -> Result<()> {
    let used = config.unpack_into(incoming.target(), packed)?;
    none_left((packed.len() - used) as u64).inspect_err(|_| incoming.reject())
}

#[inline]
fn none_left(bytes: u64) -> Result<()> {
    if bytes > 0 {
        return Err(error!(TrailingBytes, "{bytes} bytes are left over after the message"));
    }
    Ok(())
}

fn unpack(
    body: &mut Body,
    incoming: &mut Incoming<impl Target>,
    config: &Config,
    idle: Idle<'_>,
) -> Result<()> {
    let head = body.head;
    body.open(idle)?;
    let preamble = body.preamble();
    if !body.is_staged && memory_limit(config).is_some_and(|limit| preamble > limit.max(PIECE as u64)) {
        return Err(error!(
            Limit,
            "the {preamble} bytes around the value's large sub-buffers are more than the memory limit; raise it with Config::max_memory"
        ));
    }
    body.keep(if body.is_staged { head.total() } else { preamble }, idle)?;
    incoming.read(config, head.size, &mut body.in_order(idle), None)
}
