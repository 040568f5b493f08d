//! Moves values of any size in a collective. Their first messages go as mail, and their bodies straight to their
//! receivers, once every rank knows that all are in this call and that none has failed.

use super::mail::{EVERYONE, Entry, Mail, distance};
use super::turn::Turn;
use crate::protocol::body::{self, Body};
use crate::protocol::deliver::Reception;
use crate::protocol::head::Head;
use crate::protocol::parcel::{self, Load, Use};
use crate::protocol::sizes::{POSTED, PREFIX};
use crate::protocol::tags::COLLECTIVE_BODY;
use crate::sys::{Envelope, Idle, Mode, Seat, Transfer, lending};
use dt_core::transport::{Incoming, Outgoing};
use dt_core::{Result, Source, Target};
use mpi::Rank;

/// One thing for each rank. Among a few ranks, allocating would take as long as the collective.
pub(crate) type Few<T> = smallvec::SmallVec<[T; 8]>;

/// A first message of this size goes as mail among any number of ranks.
const LEAST_ROOM: usize = 256;

/// How many pieces of bodies a rank has under way at most, since MPI has only so many requests.
const WINDOW: usize = 256;

/// What a rank sends.
pub(crate) struct Parcels<'s> {
    pub(super) mail: Mail,
    /// Each with where it goes.
    pub(super) loads: Vec<(Rank, Box<Load<'s>>)>,
}

/// A value that has come, and needs a target.
pub(crate) struct Parcel<'a> {
    reception: Reception<'a>,
    content: Content<'a>,
}

enum Content<'a> {
    Whole(&'a [u8]),
    /// This rank has sent it.
    Own(&'a Load<'a>),
    Body(&'a mut Body, Idle<'a>),
}

/// In which order a rank takes the values that have come.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    OfRank,
    /// Backwards from its own, so that not all turn to the same rank first.
    Fastest,
}

/// Takes a value. It may run the user's code.
pub(crate) type Receive<'a> = &'a mut dyn FnMut(Parcel<'_>) -> Result<()>;

/// The longest first message that goes to this receiver as mail. Those for single ranks share letters with up to
/// half as many others as there are ranks.
#[inline]
fn room(to: Rank, seat: Seat) -> usize {
    if to == EVERYONE || seat.size <= 2 {
        POSTED
    } else {
        LEAST_ROOM.max(POSTED / (seat.size as usize).div_ceil(2))
    }
}

impl<'s> Parcels<'s> {
    #[inline]
    pub(crate) fn new() -> Self {
        Self { mail: Mail::new(), loads: Vec::new() }
    }

    /// Adds a value for a rank, or for [`EVERYONE`].
    #[inline]
    pub(crate) fn add(
        &mut self,
        turn: &Turn<'_>,
        to: Rank,
        outgoing: &'s Outgoing<impl Source>,
    ) -> Result<()> {
        self.add_with(turn.seat, to, |room, first| {
            parcel::pack(outgoing, turn.settings, room, Use::Borrow, first)
        })
    }

    /// The same, and the source is free again at once.
    pub(crate) fn add_copy(&mut self, turn: &Turn<'_>, to: Rank, source: impl Source) -> Result<()> {
        let outgoing = Outgoing::new(source);
        self.add_with(turn.seat, to, |room, first| parcel::pack_copy(&outgoing, turn.settings, room, first))
    }

    #[inline]
    fn add_with(
        &mut self,
        seat: Seat,
        to: Rank,
        pack: impl FnOnce(usize, &mut Vec<u8>) -> Result<Option<Box<Load<'s>>>>,
    ) -> Result<()> {
        let write = |first: &mut Vec<u8>| {
            Ok(pack(room(to, seat), first)?.inspect(|load| load.write_first(COLLECTIVE_BODY, first)))
        };
        if let Some(load) = self.mail.add(seat.rank, to, write)? {
            self.mail.has_bodies = true;
            self.loads.push((to, load));
        }
        Ok(())
    }
}

impl Parcel<'_> {
    #[inline]
    pub(crate) fn sender(&self) -> Rank {
        self.reception.sender
    }

    #[inline]
    pub(crate) fn unpack(self, incoming: &mut Incoming<impl Target>) -> Result<()> {
        match self.content {
            Content::Whole(first) => self.reception.first(first, incoming),
            Content::Own(load) => self.reception.own(load, incoming),
            Content::Body(body, idle) => self.reception.body(body, incoming, idle),
        }
    }
}

impl Turn<'_> {
    /// Has `pack` make what this rank sends. It may run the user's code.
    #[inline]
    pub(crate) fn pack<'s>(
        &mut self,
        pack: impl FnOnce(&Self, &mut Parcels<'s>) -> Result<()>,
    ) -> Result<Parcels<'s>> {
        let mut parcels = Parcels::new();
        self.run(|turn| pack(turn, &mut parcels)).map(|()| parcels)
    }

    /// Sends the parcels, and has `receive` take each value that comes. If any rank could make none, all get an error.
    /// With a root, only that rank sends.
    pub(crate) fn transfer(
        &mut self,
        parcels: Result<Parcels<'_>>,
        root: Option<Rank>,
        order: Order,
        receive: Receive<'_>,
    ) -> Result<()> {
        let mut parcels = self.post(parcels, root)?;
        self.deliver(&mut parcels, root, order, receive)
    }

    /// The first half of [`transfer`](Self::transfer). Their mail is then what has come.
    #[inline]
    pub(crate) fn post<'s>(
        &mut self,
        parcels: Result<Parcels<'s>>,
        root: Option<Rank>,
    ) -> Result<Parcels<'s>> {
        match parcels {
            Ok(mut parcels) => self.route(&mut parcels.mail, None, root).map(|()| parcels),
            Err(error) => self.route(&mut Mail::new(), Some(&error), root).and(Err(error)),
        }
    }

    /// The second half.
    #[inline]
    pub(crate) fn deliver(
        &mut self,
        Parcels { mail, loads }: &mut Parcels<'_>,
        root: Option<Rank>,
        order: Order,
        receive: Receive<'_>,
    ) -> Result<()> {
        if order == Order::Fastest && !mail.has_bodies {
            return self.hand_over_all(mail.entries(), receive);
        }
        let seat = self.seat;
        let mut entries: Few<Entry<'_>> = mail.entries().collect();
        match order {
            Order::OfRank => entries.sort_by_key(|entry| entry.from),
            // Its own comes last, since no other rank waits for that.
            Order::Fastest => entries.sort_by_key(|entry| distance(entry.from + 1, seat.rank, seat)),
        }
        if mail.has_bodies {
            if root.is_some() {
                self.route(&mut Mail::new(), None, None)?;
            }
            loads.sort_by_key(|&(to, _)| distance(seat.rank, to, seat));
            return self.transfer_bodies(&entries, loads, receive);
        }
        self.hand_over_all(entries.into_iter(), receive)
    }

    /// Sends one parcel to each partner and takes one from each, with no other rank's help. All are known to be in this
    /// call. A rank must first take from the partner that first sends to it, so it sends in the reverse order.
    pub(super) fn trade(
        &mut self,
        parcels: Result<Parcels<'_>>,
        partners: &[Rank],
        receive: Receive<'_>,
    ) -> Result<()> {
        for (nth, &partner) in partners.iter().enumerate() {
            let mut letter = self.letter();
            match &parcels {
                Ok(parcels) => {
                    letter.extend_from_slice(parcels.mail.entries().nth(nth).map_or(&[], |entry| entry.first))
                }
                Err(error) => Head::write_failure(error, &mut letter),
            }
            self.send(letter, partner)?;
        }
        let letters: Few<Transfer> =
            partners.iter().map(|&from| self.take(from, u64::MAX)).collect::<Result<_>>()?;
        self.flush()?;
        let to = self.seat.rank;
        let entries: Few<Entry<'_>> = partners
            .iter()
            .zip(&letters)
            .map(|(&from, letter)| Entry { from, to, first: &letter.bytes()[PREFIX..] })
            .collect();
        let (packed, mut loads) = match parcels {
            Ok(parcels) => (Ok(()), parcels.loads),
            Err(error) => (Err(error), Vec::new()),
        };
        loads.reverse();
        packed.and(self.transfer_bodies(&entries, &loads, receive))
    }

    #[inline]
    fn hand_over_all<'m>(
        &mut self,
        entries: impl Iterator<Item = Entry<'m>>,
        receive: Receive<'_>,
    ) -> Result<()> {
        let mut outcome = Ok(());
        for entry in entries {
            outcome = outcome.and(self.hand_over(entry.from, Content::Whole(entry.first), receive));
        }
        outcome
    }

    #[inline]
    fn hand_over<'c>(&'c mut self, sender: Rank, content: Content<'c>, receive: Receive<'_>) -> Result<()> {
        let parcel = Parcel { reception: self.reception(sender), content };
        self.guard.run(|| receive(parcel))
    }

    /// Each rank sends forwards from its own, so in either order of receiving, some transfer can always go on.
    fn transfer_bodies(
        &mut self,
        entries: &[Entry<'_>],
        loads: &[(Rank, Box<Load<'_>>)],
        receive: Receive<'_>,
    ) -> Result<()> {
        let (seat, call, lane) = (self.seat, self.call, self.lane());
        let receivers = move |to: Rank| {
            let steps = if to == EVERYONE {
                1..seat.size
            } else {
                distance(seat.rank, to, seat)..distance(seat.rank, to, seat) + 1
            };
            steps.filter(|&step| step > 0).map(move |step| (seat.rank + step) % seat.size)
        };
        let mut pieces = loads.iter().flat_map(|(to, load)| {
            receivers(*to).flat_map(|peer| {
                load.pieces().map(move |piece| (piece, Envelope { peer, tag: COLLECTIVE_BODY }))
            })
        });
        let mut own = loads.iter().filter(|&&(to, _)| to == EVERYONE || to == seat.rank);
        lending(|loans| {
            let mut sent = Ok(());
            let mut send_more = || {
                let mut outcome = loans.is_done().map(drop);
                while loans.count() < WINDOW
                    && let Some((piece, to)) = pieces.next()
                {
                    outcome = outcome.and(loans.send(lane, piece, to, Mode::Standard));
                }
                sent = std::mem::replace(&mut sent, Ok(())).and(outcome);
                loans.count() == 0
            };
            send_more();
            let mut outcome = Ok(());
            for &Entry { from, first, .. } in entries {
                call.turn_to(self.awaited(Some(from)));
                let taken = match Head::read_announcing(first) {
                    None => self.hand_over(from, Content::Whole(first), receive),
                    Some(_) if from == seat.rank => own
                        .next()
                        .map_or(Ok(()), |(_, load)| self.hand_over(from, Content::Own(load), receive)),
                    Some((head, inline)) => {
                        let mut body = Body::new(head, inline, lane, from, body::Delivery::Messages);
                        let mut idle = || {
                            send_more();
                            call.idle();
                        };
                        let taken = self.hand_over(from, Content::Body(&mut body, &mut idle), receive);
                        body.discard(&mut idle);
                        taken
                    }
                };
                outcome = outcome.and(taken);
            }
            call.wait(self.awaited(None), || Ok(send_more())).and(sent).and(outcome)
        })
    }
}
