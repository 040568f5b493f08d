//! Moves one value: packed whole, in pieces, or with its large sub-buffers left where they are.
#![allow(unsafe_code)]

use crate::arrival::Arrival;
use crate::envelope::{self, Body, Head};
use crate::handles::{GROUP, span};
use crate::scratch::Scratch;
use crate::sys::{self, Comm, Request};
use crate::{mailbox, pipeline};
use dt_core::__private::transport::{self, Again, Message, MessageMut, Outline, Split};
use dt_core::{ByteOrder, Config, Result};
use mpi::{Rank, Tag};
use std::marker::PhantomData;

/// Packing this much on trial costs a large message next to nothing, and saves a small one a pass.
const SMALL: u64 = 2048;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) limits: Config,
    pub(crate) order: ByteOrder,
    pub(crate) zero_copy_threshold: usize,
}

/// A value that is ready to go. It may point into the memory that `'a` borrows.
#[derive(Debug)]
pub(crate) struct Outgoing<'a> {
    first: Scratch,
    /// The direct sub-buffers, and the packed gaps between them.
    second: Option<(Split, Scratch)>,
    borrow: PhantomData<&'a ()>,
}

/// Room for the gaps of a message.
fn gap_buffer(split: &Split) -> Scratch {
    let mut bytes = Scratch::new();
    bytes.resize(split.size as usize - split.direct.iter().map(|direct| direct.len).sum::<usize>(), 0);
    bytes
}

/// The memory of the whole packed message, in order, with its gaps at `gaps`.
fn blocks(split: &Split, mut gaps: *const u8) -> Vec<(*const u8, usize)> {
    let mut blocks = Vec::with_capacity(2 * split.direct.len() + 1);
    for (index, gap) in transport::gaps(split).enumerate() {
        let len = (gap.end - gap.start) as usize;
        blocks.push((gaps, len));
        blocks.extend(split.direct.get(index).map(|direct| (direct.address.cast_const(), direct.len)));
        gaps = gaps.wrapping_add(len);
    }
    blocks.retain(|&(_, len)| len > 0);
    blocks
}

impl Outgoing<'static> {
    pub(crate) fn failure(error: &dt_core::Error) -> Self {
        let mut first = Scratch::new();
        first.extend(envelope::failure(error));
        Self { first, second: None, borrow: PhantomData }
    }

    /// Packs all of a message, so that it borrows nothing.
    pub(crate) fn packed(message: &impl Message, settings: &Settings) -> Result<Self> {
        Self::of_size(message, settings, settings.limits.packed_size(Again(message))?)
    }

    fn of_size(message: &impl Message, settings: &Settings, size: u64) -> Result<Self> {
        let mut first = Scratch::new();
        envelope::seal(message, &settings.limits, settings.order, size, &mut first)?;
        Ok(Self { first, second: None, borrow: PhantomData })
    }
}

/// How far [`Outgoing::prepare`] has come.
enum Prepared<'a> {
    Ready(Outgoing<'a>),
    /// All of it is still to be packed, and has this size.
    Measured(u64),
}

/// Sends a message, and waits until it has left.
pub(crate) fn send(
    message: &impl Message,
    settings: &Settings,
    to: Rank,
    tag: Tag,
    comm: Comm,
) -> Result<()> {
    let outgoing = match Outgoing::prepare(message, settings)? {
        Prepared::Ready(outgoing) => outgoing,
        Prepared::Measured(size) if pipeline::suits(message.outline(), size) && mailbox::is_idle() => {
            return pipeline::send(message, &settings.limits, settings.order, size, (to, tag, comm));
        }
        Prepared::Measured(size) => Outgoing::of_size(message, settings, size)?,
    };
    outgoing.send(to, tag, comm);
    Ok(())
}

impl<'a> Outgoing<'a> {
    pub(crate) fn new(message: &'a impl Message, settings: &Settings) -> Result<Self> {
        match Self::prepare(message, settings)? {
            Prepared::Ready(outgoing) => Ok(outgoing),
            Prepared::Measured(size) => Outgoing::of_size(message, settings, size),
        }
    }

    /// Packs a small message. Of a large one, leaves the large sub-buffers in place, if they are most of it.
    fn prepare(message: &'a impl Message, settings: &Settings) -> Result<Prepared<'a>> {
        let (config, outline) = (settings.limits.byte_order(settings.order), message.outline());
        let (mut first, small) = (Scratch::new(), SMALL.min(settings.zero_copy_threshold as u64));
        if envelope::seal_small(message, &config, settings.order, small, &mut first)? {
            return Ok(Prepared::Ready(Self { first, second: None, borrow: PhantomData }));
        }
        drop(first);
        let size = config.packed_size(Again(message))?;
        if size >= settings.zero_copy_threshold as u64
            && settings.order == ByteOrder::NATIVE
            && !matches!(outline, Outline::Flat(..))
        {
            let (split, shape) = transport::survey(message, &config, settings.zero_copy_threshold)?;
            if split.direct.iter().map(|direct| direct.len as u64).sum::<u64>() > size / 2 {
                let (mut first, mut gaps) = (Scratch::new(), gap_buffer(&split));
                Head::new(outline, settings.order, Body::Shape, split.size).write(&mut first)?;
                first.extend(shape);
                transport::pack_gaps(message, &config, &split, &mut gaps)?;
                return Ok(Prepared::Ready(Self { first, second: Some((split, gaps)), borrow: PhantomData }));
            }
        }
        Ok(Prepared::Measured(size))
    }

    /// Sends it, and waits until it has left.
    fn send(self, to: Rank, tag: Tag, comm: Comm) {
        // A small blocking send can return at once, where a request waits to hear from the receiver.
        if self.second.is_none() && self.first.len() as u64 <= GROUP && mailbox::is_idle() {
            sys::send(&self.first, to, tag, comm);
        } else {
            self.start(to, tag, comm).wait();
        }
    }

    /// Starts sending. The result must not be leaked unless `'a` is `'static`.
    pub(crate) fn start(self, to: Rank, tag: Tag, comm: Comm) -> Sending<'a> {
        let first = span(&[(self.first.as_ptr(), self.first.len())]);
        let second = self.second.as_ref().map(|(split, gaps)| span(&blocks(split, gaps.as_ptr())));
        // SAFETY: `Sending` keeps the buffers and the borrow until the requests are complete. If it
        // is leaked the buffers are too, and only one with no borrow ever reaches the user.
        let requests =
            unsafe { mailbox::send([Some(first.0), second.as_ref().map(|second| second.0)], to, tag, comm) };
        Sending { requests, _buffers: self }
    }
}

/// A value on its way. Dropping it waits until it has gone.
#[derive(Debug)]
pub(crate) struct Sending<'a> {
    requests: [Option<Request>; 2],
    _buffers: Outgoing<'a>,
}

impl Sending<'_> {
    pub(crate) fn is_complete(&mut self) -> bool {
        self.requests.iter_mut().for_each(|request| _ = request.take_if(mailbox::test));
        self.requests.iter().all(Option::is_none)
    }

    pub(crate) fn wait(mut self) {
        self.complete();
    }

    fn complete(&mut self) {
        self.requests.iter_mut().filter_map(Option::take).for_each(|mut request| mailbox::wait(&mut request));
    }
}

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        if self.requests.iter().any(Option::is_some) && sys::is_running() {
            self.complete();
        }
    }
}

/// Unpacks what has arrived. Whatever the outcome, all of its messages are consumed.
pub(crate) fn deliver(
    mut arrival: Arrival,
    message: &mut impl MessageMut,
    settings: &Settings,
) -> Result<()> {
    let sender = arrival.from.source.unwrap_or_default();
    let (head, rest) = envelope::open(&arrival.first, sender)?;
    head.check(message.outline(), sender)?;
    match head.body {
        Body::Packed => return envelope::unpack(&head, rest, message, &settings.limits),
        Body::Pieces => return pipeline::unpack(&head, &mut arrival.pieces, message, &settings.limits),
        // `open` has turned a failure into an error.
        Body::Shape | Body::Failure => {}
    }
    // A shape only fits the form that it was taken from.
    let direct = head.order() == ByteOrder::NATIVE
        && head.has_form_of(message.outline())
        && transport::takes_shapes(message.outline());
    if !direct || arrival.second.matched.as_ref().is_none_or(|second| second.len as u64 != head.size) {
        return envelope::unpack(&head, arrival.second.staged(), message, &settings.limits);
    }
    let config = settings.limits.byte_order(ByteOrder::NATIVE);
    let (split, pending) =
        transport::reshape(message, &config, rest, head.size, settings.zero_copy_threshold)?;
    let mut gaps = gap_buffer(&split);
    let (span, _datatype) = span(&blocks(&split, gaps.as_mut_ptr()));
    if let Some(second) = arrival.second.matched.take() {
        // SAFETY: the blocks add up to the message's length. Each is part of `gaps`, or a direct
        // sub-buffer of the target, which holds only numbers and has not been used since `reshape`.
        unsafe { second.receive(span) };
    }
    transport::fill_gaps(message, &config, &split, pending, &gaps)
}
