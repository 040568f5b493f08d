//! Runs a plan.
//!
//! A message is bare data, and its tag is its direction. A rank that fails sends an empty one in its place,
//! so that its peers get an error.

use super::arrays::{Array, Arrays, ArraysMut, Each, Filled, Kind, Share, Sums};
use crate::collective::turn::Turn;
use crate::error;
use crate::protocol::call::Call;
use crate::protocol::chores::{self, Membership, Owner};
use crate::protocol::guard::PanicGuard;
use crate::protocol::parcel::cut;
use crate::protocol::stall::Awaited;
use crate::sys::{self, Duplicate, Envelope, Filter, Mode, Scratch, Transfer, make_room};
use dt_core::transport::{Elements, ElementsMut};
use dt_core::{ByteOrder, Config, Result, Unpack};
use mpi::{Rank, Tag};
use std::marker::PhantomData;
use std::sync::Arc;

/// The most bytes of one message.
const LONGEST: usize = 1 << 30;

/// All that goes to one rank, or that comes from it.
#[derive(Debug)]
pub(super) struct Peer {
    rank: Rank,
    /// That in which it sends.
    order: ByteOrder,
    /// Each with the number of its array, in order of those.
    shares: Vec<(usize, Share)>,
    len: usize,
    buffer: Transfer,
}

impl Peer {
    pub(super) fn new(rank: Rank, order: ByteOrder, shares: Vec<(usize, Share)>) -> Result<Self> {
        let len = shares.last().map_or(0, |(_, share)| share.bytes.end);
        let mut buffer = Scratch::fresh();
        make_room(&mut buffer, len as u64)?;
        buffer.resize(len, 0);
        Ok(Self { rank, order, shares, len, buffer: Transfer::new(buffer) })
    }

    /// Waits for its messages, whatever becomes of any, and checks those that come.
    #[inline]
    fn wait(&mut self, call: &Call, direction: Direction) -> Result<()> {
        let peer = self.rank;
        let mut outcome = Ok(());
        call.wait(Awaited::Step(peer), || {
            let fault = match self.buffer.poll() {
                Ok(Some(receipt)) if receipt.from.tag != direction as Tag => {
                    error!(Mismatch, "rank {peer} runs this step of the plan in the other direction")
                }
                Ok(Some(receipt)) if receipt.len == 0 => {
                    error!(Mpi, "rank {peer} failed to start this step of the plan")
                }
                Ok(_) => return Ok(self.buffer.is_idle()),
                Err(error) => error,
            };
            outcome = Err(fault);
            Ok(self.buffer.is_idle())
        })?;
        outcome
    }

    /// Gives `convert` each array that it has a share of, with that share and its bytes.
    #[inline]
    fn each_share<Use>(
        &mut self,
        arrays: &mut impl Each<Use>,
        mut convert: impl FnMut(&mut dyn Array, &Share, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let buffer = self.buffer.bytes_mut();
        buffer.resize(self.len, 0);
        let mut shares = self.shares.iter().peekable();
        let mut numbers = 0..;
        arrays.each(&mut |array| {
            let nth = numbers.next();
            let share = shares.next_if(|&&(number, _)| Some(number) == nth);
            share.map_or(Ok(()), |(_, share)| convert(array, share, &mut buffer[share.bytes.clone()]))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Direction {
    Forwards,
    Backwards,
}

/// How the elements go that a rank sends to itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Own {
    /// As to any peer, since the arrays may change before the step ends.
    Packed,
    Copied,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Resting,
    UnderWay(Direction),
    /// A step has failed to start. The peers' messages for it are still to come.
    Failed(Direction),
}

/// An exchange that is checked once and repeated often, such as that of a grid's ghosts.
///
/// A step sends one message to each peer, however many arrays it has, and allocates nothing. It borrows the arrays
/// only during its two calls, so anything can be computed in between. Every rank must make the same steps.
///
/// A plan has a communicator of its own, so several can be under way at once. Dropping one waits for no rank, even
/// in the middle of a step.
///
/// ```
/// # fn run(comm: &dt_mpi::Comm) -> dt_core::Result<()> {
/// use dt_mpi::{Grid, Halo};
///
/// let grid = Grid::new(comm, [64, 64]).periodic([true, true]);
/// let halo = Halo::of_grid(comm, &grid)?;
/// let (mut heat, mut wind) = (vec![0.0_f64; grid.array_len()], vec![[0.0_f32; 2]; grid.array_len()]);
/// let mut plan = comm.plan().array(&heat, &halo).array(&wind, &halo).build()?;
/// for _ in 0..100 {
///     plan.start((&heat, &wind))?;
///     // The cells that need no ghost are computed here.
///     plan.finish((&mut heat, &mut wind))?;
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Plan {
    /// Those that it sends to forwards, and those that it receives from, each in order of rank.
    sides: [Vec<Peer>; 2],
    /// The arrays of each of those sides.
    kinds: [Vec<Kind>; 2],
    /// How the own elements of a step in one call go.
    own: Own,
    stage: Stage,
    comm: Arc<Duplicate>,
    _membership: Membership,
    config: Config,
    thread: PhantomData<*const ()>,
}

/// The side that sends, and the side that receives.
#[inline]
fn oriented([sends, receives]: &mut [Vec<Peer>; 2], direction: Direction) -> (&mut [Peer], &mut [Peer]) {
    if direction == Direction::Forwards { (sends, receives) } else { (receives, sends) }
}

#[inline]
fn check<Use>(kinds: &[Kind], arrays: &mut impl Each<Use>) -> Result<()> {
    let mut count = 0;
    arrays.each(&mut |array| {
        count += 1;
        match kinds.get(count - 1) {
            Some(kind) if !kind.fits(&array.kind()) => {
                Err(error!(Mismatch, "array {} has {}, but the plan is for {kind}", count - 1, array.kind()))
            }
            _ => Ok(()),
        }
    })?;
    if count != kinds.len() {
        return Err(error!(Mismatch, "there are {count} arrays, but the plan is for {}", kinds.len()));
    }
    Ok(())
}

impl Plan {
    /// All ranks have agreed to make it.
    pub(super) fn new(
        turn: &Turn<'_>,
        kinds: [Vec<Kind>; 2],
        sides: [Vec<Peer>; 2],
        own: Own,
    ) -> Result<Self> {
        // MPI has only so many communicators, so those that close must keep up.
        chores::do_all(&turn.call.entry);
        let comm = Arc::new(turn.lane().duplicate()?);
        Ok(Self {
            sides,
            kinds,
            own,
            stage: Stage::Resting,
            _membership: Membership::new(Owner::Plan(comm.clone())),
            comm,
            config: turn.settings.config(),
            thread: PhantomData,
        })
    }

    /// A [`start`](Self::start) and a [`finish`](Self::finish) in one. It is faster where a rank of a periodic grid is its
    /// own neighbour, since those ghosts are copied directly.
    #[track_caller]
    pub fn update(&mut self, mut arrays: impl ArraysMut) -> Result<()> {
        let call = &Call::begin("a plan's update")?;
        self.begin(call, Direction::Forwards, &mut arrays, self.own, Ok(()))?;
        PanicGuard::around(|guard| {
            let copied =
                if self.own == Own::Copied { guard.run(|| self.copy_own(&mut arrays)) } else { Ok(()) };
            self.end(call, Direction::Forwards, &mut arrays, self.own).and(copied)
        })
    }

    fn copy_own(&mut self, arrays: &mut impl ArraysMut) -> Result<()> {
        let rank = self.comm.seat.rank;
        let [Some(sends), Some(receives)] =
            self.sides.each_mut().map(|side| side.iter_mut().find(|peer| peer.rank == rank))
        else {
            return Ok(());
        };
        let mut targets = receives.shares.iter().flat_map(|(_, share)| &share.routes);
        sends.each_share(arrays, |array, share, _| {
            share.routes.iter().zip(&mut targets).try_for_each(|(from, to)| array.copy(from, to))
        })
    }

    /// Sends what the other ranks need of the arrays. It does not wait for them.
    ///
    /// After an error the step is over, and the ranks that it sends to get an error from their `finish`.
    #[inline]
    #[track_caller]
    pub fn start(&mut self, arrays: impl Arrays) -> Result<()> {
        self.begin(&Call::begin("a plan's start")?, Direction::Forwards, &mut { arrays }, Own::Packed, Ok(()))
    }

    /// Waits for the ghosts, and writes them.
    #[inline]
    #[track_caller]
    pub fn finish(&mut self, arrays: impl ArraysMut) -> Result<()> {
        self.end(&Call::begin("a plan's finish")?, Direction::Forwards, &mut { arrays }, Own::Packed)
    }

    /// Like [`start`](Self::start), but sends each ghost to its owner.
    #[inline]
    #[track_caller]
    pub fn start_backwards(&mut self, arrays: impl Arrays) -> Result<()> {
        self.begin(
            &Call::begin("a plan's start_backwards")?,
            Direction::Backwards,
            &mut { arrays },
            Own::Packed,
            Ok(()),
        )
    }

    /// Waits for the ghosts of this rank's elements, and adds them to those. The ghosts keep their values.
    ///
    /// They are added in order of rank, whenever they come, so the sums have the same bits in every run.
    #[inline]
    #[track_caller]
    pub fn finish_backwards(&mut self, arrays: impl Sums) -> Result<()> {
        self.end(
            &Call::begin("a plan's finish_backwards")?,
            Direction::Backwards,
            &mut { arrays },
            Own::Packed,
        )
    }

    /// A whole step, with `meanwhile` in its middle. A target that does not fit fails it for the peers too.
    #[track_caller]
    pub(in crate::simulation) fn exchange<T: Unpack + 'static, B: ElementsMut<Element = T> + ?Sized>(
        &mut self,
        from: &(impl Elements<Element = T> + ?Sized),
        to: &mut B,
        meanwhile: impl FnOnce(&mut B) -> Result<()>,
    ) -> Result<()> {
        let call = &Call::begin("a redistribution's run")?;
        let fits = check(&self.kinds[1], &mut &*to);
        self.begin(call, Direction::Forwards, &mut { from }, Own::Packed, fits)?;
        PanicGuard::around(|guard| {
            let done = guard.run(|| meanwhile(to));
            self.end::<Filled>(call, Direction::Forwards, &mut { to }, Own::Packed).and(done)
        })
    }

    /// Unless `outcome` is good, it sends only the news of that.
    fn begin<Use>(
        &mut self,
        call: &Call,
        direction: Direction,
        arrays: &mut impl Each<Use>,
        own: Own,
        outcome: Result<()>,
    ) -> Result<()> {
        match self.stage {
            Stage::Resting => {}
            Stage::UnderWay(_) => return Err(error!(Position, "the plan's last step has not been finished")),
            Stage::Failed(direction) => _ = self.wait(call, direction),
        }
        self.stage = Stage::Failed(direction);
        PanicGuard::around(|guard| {
            let mut packed = outcome.and_then(|()| check(&self.kinds[direction as usize], arrays));
            let sent = self.send(direction, own, |peer, config| {
                if packed.is_ok() {
                    packed = guard.run(|| {
                        peer.each_share(arrays, |array, share, bytes| array.pack(share, config, bytes))
                    });
                }
                packed.is_ok()
            });
            packed.and(sent)
        })?;
        self.stage = Stage::UnderWay(direction);
        Ok(())
    }

    /// Posts the receives, and sends to each peer once `pack` has filled its buffer, or told that it cannot.
    #[inline]
    fn send(
        &mut self,
        direction: Direction,
        own: Own,
        mut pack: impl FnMut(&mut Peer, &Config) -> bool,
    ) -> Result<()> {
        let rank = self.comm.seat.rank;
        let (sends, receives) = oriented(&mut self.sides, direction);
        for peer in receives.iter_mut().filter(|peer| peer.rank != rank) {
            peer.buffer.bytes_mut().clear();
            for room in cut(0..peer.len, LONGEST) {
                peer.buffer.receive(&self.comm, room.len(), Filter { source: Some(peer.rank), tag: None })?;
            }
        }
        // From its own rank on, so that not all turn to the same peer first. Its own part is last.
        let (lower, higher) = sends.split_at_mut(sends.partition_point(|peer| peer.rank <= rank));
        for peer in higher.iter_mut().chain(lower).filter(|peer| peer.rank != rank || own == Own::Packed) {
            let is_packed = pack(peer, &self.config);
            if peer.rank != rank {
                let to = Envelope { peer: peer.rank, tag: direction as Tag };
                for piece in cut(0..peer.len, LONGEST) {
                    peer.buffer.send(&self.comm, if is_packed { piece } else { 0..0 }, to, Mode::Standard)?;
                }
            } else if let Some(own) = receives.iter_mut().find(|peer| peer.rank == rank) {
                std::mem::swap(own.buffer.bytes_mut(), peer.buffer.bytes_mut());
            }
        }
        Ok(())
    }

    /// Waits for all messages, whatever becomes of any.
    #[inline]
    fn wait(&mut self, call: &Call, direction: Direction) -> Result<()> {
        self.stage = Stage::Resting;
        let (sends, receives) = oriented(&mut self.sides, direction);
        let mut outcome = Ok(());
        for peer in receives.iter_mut().chain(sends) {
            outcome = outcome.and(peer.wait(call, direction));
        }
        outcome
    }

    fn end<Use>(
        &mut self,
        call: &Call,
        direction: Direction,
        arrays: &mut impl Each<Use>,
        own: Own,
    ) -> Result<()> {
        if self.stage != Stage::UnderWay(direction) {
            return Err(error!(Position, "no step of the plan has been started in this direction"));
        }
        check(&self.kinds[1 - direction as usize], arrays)?;
        self.wait(call, direction)?;
        let (rank, receives) = (self.comm.seat.rank, oriented(&mut self.sides, direction).1);
        receives.iter_mut().filter(|peer| peer.rank != rank || own == Own::Packed).try_for_each(|peer| {
            let config = self.config.byte_order(peer.order);
            peer.each_share(arrays, |array, share, bytes| array.take(share, &config, bytes))
        })
    }
}

/// The sends of a step that is under way go on, and what comes for it is thrown away.
impl Drop for Plan {
    fn drop(&mut self) {
        if let Ok(_entry) = sys::enter() {
            self.sides.iter_mut().flatten().for_each(|peer| _ = peer.buffer.cancel(&self.comm));
        }
    }
}
