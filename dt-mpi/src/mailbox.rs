//! Matches messages to receives, in the order the receives were posted.
//!
//! A value of unknown size cannot have a buffer posted for it, so receives wait here and are served
//! by probing. Every call of this crate that blocks serves all of them. One lock covers sending and
//! matching, which keeps the messages of a large value together when threads share a tag.
#![allow(unsafe_code)]

use crate::arrival::Arrival;
use crate::handles::lock;
use crate::sys::{self, Comm, Filter, Request, Span, spin};
use mpi::ffi::MPI_Comm;
use mpi::{Rank, Tag};
use std::ffi::c_void;
use std::sync::{LazyLock, Mutex};

/// Names a receive that has been posted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ticket(u64);

struct Mailbox {
    next: u64,
    waiting: Vec<(Ticket, Filter)>,
    /// In order of arrival. Those of a cancelled receive have no ticket, and go to a later one.
    arrived: Vec<(Option<Ticket>, Arrival)>,
}

static MAILBOX: Mutex<Mailbox> = Mutex::new(Mailbox { next: 0, waiting: Vec::new(), arrived: Vec::new() });

impl Mailbox {
    /// Probes once for each receive that waits. What comes for `caller` is given with its later
    /// messages still in MPI's hands, and what comes for others is received whole.
    fn serve(&mut self, caller: Option<Ticket>) -> Option<Arrival> {
        let mut index = 0;
        while let Some(&(ticket, filter)) = self.waiting.get(index) {
            let found = if index == 0 { Some(filter) } else { filter.peek() };
            if found
                .is_some_and(|found| self.waiting[..index].iter().any(|(_, earlier)| earlier.accepts(&found)))
            {
                // It has come since an earlier receive looked, and that one has the first claim.
                index = 0;
            } else if let Some(mut arrival) = found.and_then(|found| found.take()).map(Arrival::new) {
                self.waiting.remove(index);
                if Some(ticket) != caller || sys::has_threads() {
                    // Once the lock is free, another receive could match them.
                    arrival.pieces.hold();
                }
                if Some(ticket) == caller {
                    return Some(arrival);
                }
                arrival.second.staged();
                self.arrived.push((Some(ticket), arrival));
            } else {
                index += 1;
            }
        }
        None
    }

    /// Gives the arrivals that have no owner to the receives that accept them.
    fn adopt(&mut self) {
        for (owner, arrival) in self.arrived.iter_mut().filter(|(owner, _)| owner.is_none()) {
            let index = self.waiting.iter().position(|(_, filter)| filter.accepts(&arrival.from));
            *owner = index.map(|index| self.waiting.remove(index).0);
        }
    }

    fn position(&self, ticket: Ticket) -> Option<usize> {
        self.arrived.iter().position(|(owner, _)| *owner == Some(ticket))
    }
}

fn post(filter: Filter) -> Ticket {
    let mut mailbox = lock(&MAILBOX);
    mailbox.next += 1;
    let ticket = Ticket(mailbox.next);
    mailbox.waiting.push((ticket, filter));
    mailbox.adopt();
    ticket
}

/// [`post`] for a receive that may be leaked, and so outlive its communicator.
pub(crate) fn post_detached(filter: Filter) -> Ticket {
    unsafe extern "C" fn forget(comm: MPI_Comm, _: i32, _: *mut c_void, _: *mut c_void) -> i32 {
        let mut mailbox = lock(&MAILBOX);
        mailbox.waiting.retain(|(_, filter)| filter.comm != Comm(comm));
        mailbox.arrived.retain(|(_, arrival)| arrival.from.comm != Comm(comm));
        0
    }
    static KEY: LazyLock<i32> = LazyLock::new(|| sys::attribute_key(forget));
    filter.comm.watch(*KEY);
    post(filter)
}

pub(crate) fn cancel(ticket: Ticket) {
    let mut mailbox = lock(&MAILBOX);
    mailbox.waiting.retain(|(waiting, _)| *waiting != ticket);
    if let Some(index) = mailbox.position(ticket) {
        mailbox.arrived[index].0 = None;
        mailbox.adopt();
    }
}

pub(crate) fn has_arrived(ticket: Ticket) -> bool {
    let mut mailbox = lock(&MAILBOX);
    mailbox.serve(None);
    mailbox.position(ticket).is_some()
}

pub(crate) fn collect(ticket: Ticket) -> Arrival {
    spin(|| {
        let mut mailbox = lock(&MAILBOX);
        match mailbox.position(ticket) {
            Some(index) => Some(mailbox.arrived.remove(index).1),
            None => mailbox.serve(Some(ticket)),
        }
    })
}

/// Whether a request is complete. If not, the receives that wait are served.
pub(crate) fn test(request: &mut Request) -> bool {
    let complete = request.is_complete();
    if !complete {
        lock(&MAILBOX).serve(None);
    }
    complete
}

pub(crate) fn wait(request: &mut Request) {
    spin(|| test(request).then_some(()));
}

/// Whether a call may block inside MPI, with no receive to serve and no thread to keep out.
pub(crate) fn is_idle() -> bool {
    !sys::has_threads() && {
        let mailbox = lock(&MAILBOX);
        mailbox.waiting.is_empty() && mailbox.arrived.is_empty()
    }
}

/// Waits for a value.
pub(crate) fn receive(filter: Filter) -> Arrival {
    if is_idle() { Arrival::new(spin(|| filter.take())) } else { collect(post(filter)) }
}

/// Starts a value's one or two messages, with no other thread's between them.
///
/// # Safety
///
/// That of [`Request::send`], for each span.
pub(crate) unsafe fn send(spans: [Option<Span>; 2], to: Rank, tag: Tag, comm: Comm) -> [Option<Request>; 2] {
    let _together = lock(&MAILBOX);
    // SAFETY: the caller's promise.
    spans.map(|span| span.map(|span| unsafe { Request::send(span, to, tag, comm) }))
}
