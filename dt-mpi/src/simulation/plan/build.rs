//! Builds a plan, and checks that its ranks agree.

use super::arrays::{Kind, Share};
use super::step::{Own, Peer, Plan};
use crate::collective::turn::Turn;
use crate::comm::Comm;
use crate::error;
use crate::protocol::stamp;
use crate::simulation::given::Given;
use crate::simulation::halo::{Cells, Halo, Route};
use dt_core::transport::{Outgoing, Reach, check_can_receive};
use dt_core::{ByteOrder, Layout, Result, Unpack};
use mpi::Rank;
use std::collections::BTreeMap;

/// What two ranks compare of a share: its array, its size, its signature, and its elements' definition if it is of
/// whole elements.
type Terms = (usize, u64, u64, Option<u64>);

/// The shares that go one way, by peer.
type Side = BTreeMap<Rank, Vec<(Terms, Share)>>;

/// Collects the arrays of a [`Plan`]; see [`Comm::plan`].
#[derive(Debug)]
#[must_use]
pub struct PlanBuilder<'a> {
    comm: &'a Comm,
    /// Of the arrays that are sent from, and of those that receive.
    kinds: [Vec<Kind>; 2],
    sends: Side,
    receives: Side,
    own: Own,
    /// The first error, which is kept until all ranks can hear of it.
    outcome: Result<()>,
}

impl Comm {
    /// Starts to build a [`Plan`].
    pub fn plan(&self) -> PlanBuilder<'_> {
        PlanBuilder {
            comm: self,
            kinds: Default::default(),
            sends: Side::new(),
            receives: Side::new(),
            own: Own::Copied,
            outcome: Ok(()),
        }
    }
}

/// Adds the shares of the `nth` array to a side.
fn add_shares<T: Unpack + 'static>(
    side: &mut Side,
    nth: usize,
    routes: &[Route],
    check: impl Fn(Rank, &Layout) -> Result<()>,
) -> Result<()> {
    let mut by_peer = BTreeMap::<Rank, Vec<&Cells>>::new();
    routes.iter().for_each(|route| by_peer.entry(route.peer).or_default().push(&route.cells));
    for (peer, cells) in by_peer {
        let routes = cells.iter().map(|cells| cells.layout(Layout::of::<T>)).collect::<Result<Vec<_>>>()?;
        let whole = Layout::structure(&vec![1; routes.len()], &vec![0; routes.len()], &routes)?;
        check(peer, &whole)?;
        if whole.size() == 0 {
            continue;
        }
        let is_typed = !cells.iter().any(|cells| matches!(cells, Cells::Layout(_)));
        let definition = is_typed.then(|| Outgoing::new(dt_core::items::<T>(&[])).label().meaning);
        let shares = side.entry(peer).or_default();
        let start = shares.last().map_or(0, |(_, share)| share.bytes.end);
        let end = usize::try_from(whole.size()).ok().and_then(|size| start.checked_add(size));
        let bytes =
            start..end.ok_or_else(|| error!(OutOfMemory, "its message is too large for this host"))?;
        shares.push((
            (nth, whole.size(), whole.signature().fingerprint(), definition),
            Share { whole, routes, bytes },
        ));
    }
    Ok(())
}

fn terms(shares: &[(Terms, Share)]) -> Vec<Terms> {
    shares.iter().map(|&(terms, _)| terms).collect()
}

/// Checks what a rank says that it sends against what this one receives from it.
fn compare(peer: Rank, sent: &[Terms], expected: &[Terms]) -> Result<()> {
    for nth in sent.iter().chain(expected).map(|terms| terms.0) {
        let [(_, size, signature, definition), (_, room, our_signature, our_definition)] =
            [sent, expected].map(|all| all.iter().copied().find(|terms| terms.0 == nth).unwrap_or_default());
        if signature != our_signature
            || definition.zip(our_definition).is_some_and(|(theirs, ours)| theirs != ours)
        {
            let hint = if size == room { " of another type" } else { "" };
            return Err(error!(
                Mismatch,
                "array {nth}: rank {peer} sends {size} bytes, where {room}{hint} are received"
            ));
        }
    }
    Ok(())
}

fn peers(side: Side, order: impl Fn(Rank) -> ByteOrder) -> Result<Vec<Peer>> {
    let peer = |(rank, shares): (Rank, Vec<(Terms, Share)>)| {
        Peer::new(rank, order(rank), shares.into_iter().map(|(terms, share)| (terms.0, share)).collect())
    };
    side.into_iter().map(peer).collect()
}

impl PlanBuilder<'_> {
    /// Adds an array, of which `halo` is exchanged. Only its shape and the type of its elements are kept.
    ///
    /// Every step takes such arrays, in the order that they were added. Elements must be fixed-size, but for fields
    /// that a halo's own layouts leave out.
    pub fn array<T: Unpack + 'static, Way>(
        mut self,
        array: &(impl Reach<T, Way> + ?Sized),
        halo: &Halo,
    ) -> Self {
        let nth = self.kinds[0].len();
        let added = Given::new(array.reach()).and_then(|array| {
            let array = if let Some(shape) = &halo.shape { array.shaped(shape)? } else { array };
            self.add([&array, &array], halo)
        });
        let added =
            added.map_err(|error| dt_core::Error::new(error.kind(), format_args!("array {nth}: {error}")));
        self.outcome = self.outcome.and(added);
        self
    }

    /// Adds an array that is sent from, and one that receives.
    pub(in crate::simulation) fn add<T: Unpack + 'static>(
        &mut self,
        [from, to]: [&Given<&[T]>; 2],
        halo: &Halo,
    ) -> Result<()> {
        let nth = self.kinds[0].len();
        // Only the blocks of a grid are known to pair up, and to lie apart.
        let mut own = halo.sends.iter().chain(&halo.receives).filter(|route| route.peer == self.comm.rank());
        if !own.all(|route| matches!(route.cells, Cells::Block { .. })) {
            self.own = Own::Packed;
        }
        self.kinds[0].push(Kind::of(from));
        self.kinds[1].push(Kind::of(to));
        add_shares::<T>(&mut self.sends, nth, &halo.sends, |peer, layout| {
            self.comm.check_rank(peer)?;
            layout.view(from.elements, 1).map(drop)
        })?;
        add_shares::<T>(&mut self.receives, nth, &halo.receives, |peer, layout| {
            self.comm.check_rank(peer)?;
            check_can_receive(layout, to.elements)
        })
    }

    /// Builds the plan. It is collective. If any two ranks disagree on a type or a size, all get an error.
    #[track_caller]
    pub fn build(self) -> Result<Plan> {
        self.comm.collective(stamp::Kind::BuildPlan, None, |turn| self.build_in(turn))
    }

    pub(in crate::simulation) fn build_in(self, turn: &mut Turn<'_>) -> Result<Plan> {
        let Self { kinds, sends, receives, own, outcome, .. } = self;
        turn.agree(outcome)?;
        let order = turn.settings.order;
        // Those that only send to this rank hear from it too, since a plan also runs backwards.
        let mut offers: BTreeMap<_, _> =
            receives.keys().map(|&peer| (peer, (order == ByteOrder::Big, Vec::new()))).collect();
        offers.extend(sends.iter().map(|(&peer, shares)| (peer, (order == ByteOrder::Big, terms(shares)))));
        let heard = turn.exchange::<(bool, Vec<Terms>)>(offers.iter().map(|(&peer, offer)| (peer, offer)));
        let sides = heard.and_then(|heard| {
            let heard = BTreeMap::from_iter(heard);
            for &peer in heard.keys().chain(receives.keys()) {
                let expected = receives.get(&peer).map(|shares| terms(shares)).unwrap_or_default();
                compare(peer, heard.get(&peer).map_or(&[], |(_, sent)| sent), &expected)?;
            }
            let order = |peer| {
                if heard.get(&peer).is_some_and(|&(is_big, _)| is_big) {
                    ByteOrder::Big
                } else {
                    ByteOrder::Little
                }
            };
            Ok([peers(sends, order)?, peers(receives, order)?])
        });
        let sides = turn.agree(sides)?;
        Plan::new(turn, kinds, sides, own)
    }
}
