//! The visitor that packs. With a sink that only counts, it measures.

mod collection;
pub(crate) mod count;
pub(crate) mod output;
pub(crate) mod scan;
mod sequence;

use super::in_order;
use crate::error::Result;
use crate::type_map::{Step, TypeMap};
use crate::walk::context::with_stack;
use crate::walk::{
    Attributes, Context, Fidelity, Flat, LenValue, Listing, Out, Plain, Rule, Runs, Sealed, Visit, Visitor,
    Walk, Walked, atom, enter, walk_value,
};
use scan::{Direct, Lending, Scan};

/// What a writer asks for at the end of its window.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Need {
    /// The bytes of the next leaf, which must lie in one window.
    pub(crate) least: u64,
    /// Those of the run that it starts.
    pub(crate) wanted: u64,
    /// Whether that is in a buffered value, to which there would be no way back.
    pub(crate) is_buffered: bool,
    /// Whether it holds a lock, so that no byte may be handed on yet.
    pub(crate) is_locking: bool,
}

/// Where packed bytes go: into windows, or nowhere, to be counted.
pub(crate) trait Sink: Sized {
    /// What is left of the window.
    type Room;

    const WRITES: bool;
    /// Whether it may have another byte order than external32, and wants to hear of sub-buffers.
    const IS_FLEXIBLE: bool;
    /// Whether it has a [`scan`](Self::scan).
    const SCANS: bool = false;

    fn left(room: &Self::Room) -> u64;

    /// The offset at which the window ends.
    fn end(&self) -> u64;

    fn swaps(&self) -> bool;

    /// Takes the rest of a window back, and gives one that meets the need, unless the walk is to stop.
    fn more(&mut self, room: Self::Room, need: Need) -> Result<Option<Self::Room>>;

    /// Has `fill` write all of the next `len` bytes. If they do not fit, it asks for more as field `index`.
    fn put(
        writer: &mut Writer<Self>,
        room: Self::Room,
        len: u64,
        index: u32,
        fill: impl FnOnce(&mut Out, bool) -> Result<()>,
    ) -> Walked<(Self::Room, Result<()>)>;

    /// Writes the first of some small values with one check of the room for each, and tells how many.
    #[inline(always)]
    fn put_small<T: Walk<F>, F: Attributes>(&self, room: Self::Room, _: &[T]) -> (Self::Room, usize) {
        (room, 0)
    }

    /// Runs `walk` on a buffered value of at least `least` bytes.
    fn buffered(
        writer: &mut Writer<Self>,
        room: Self::Room,
        least: u64,
        fidelity: Fidelity,
        walk: impl FnMut(&mut Writer<Self>, Self::Room) -> Walked<Self::Room>,
    ) -> Walked<Self::Room>;

    /// Whether it has finished a leaf past the end of its caller's window, and is sure to stop when it is next full.
    fn is_past_window(&self) -> bool {
        false
    }

    /// Which sub-buffers it takes from where they are.
    fn lending(&self) -> Lending;

    /// Takes one of those, and tells whether it has.
    fn lend(&mut self, room: &mut Self::Room, run: Direct) -> bool;

    /// Hears that `len` bytes follow which are quick to pass.
    #[inline]
    fn stretch(&mut self, room: Self::Room, _len: u64) -> Self::Room {
        room
    }

    /// Hears that a slow `len` has been computed.
    #[inline]
    fn after_slow_lens(&mut self, room: Self::Room) -> Self::Room {
        room
    }

    /// Hears how many elements the next sub-buffer with no count has.
    #[inline]
    fn note_length(&mut self, _: u64) {}

    /// Hears of so many elements of a sub-buffer that have no bytes.
    #[inline]
    fn note_byteless(&mut self, _count: u64, _: &TypeMap) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn scan(&mut self) -> Option<&mut Scan> {
        None
    }
}

/// What is being packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    /// A value to send.
    Source,
    /// A target that has only partly arrived, so that its buffers may disagree with their `len`.
    Target,
}

/// Where the walk is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Message,
    /// In a buffered value, whose parts may be temporaries.
    Buffered,
    /// The same, and maps are sorted even to be measured, so that an error has its true place.
    SortedBuffered,
}

pub(crate) struct Writer<S> {
    pub(crate) context: Context,
    pub(crate) sink: S,
    subject: Subject,
    within: Within,
}

/// As the field that asks for room: none, since its caller adds the step.
const NO_STEP: u32 = Step::NO_FIELD - 1;

impl<S: Sink> Writer<S> {
    #[inline(always)]
    pub(crate) fn new(context: Context, sink: S, subject: Subject) -> Self {
        Self { context, sink, subject, within: Within::Message }
    }

    /// Gets a window with room for `least` bytes, or stops before them.
    #[inline(never)]
    fn refill(&mut self, at: S::Room, least: u64, wanted: u64) -> Walked<S::Room> {
        let (position, left) = (self.position(&at), S::left(&at));
        let need = Need {
            least,
            wanted,
            is_buffered: self.within != Within::Message,
            is_locking: self.context.is_locking,
        };
        match self.sink.more(at, need) {
            Ok(Some(room)) => Ok(room),
            Ok(None) => Err(self.context.pause(position, left, wanted)),
            Err(error) => Err(self.context.interrupt(error)),
        }
    }

    /// The same, for field `index`. The room that it gives has `len` bytes.
    #[cold]
    #[inline(never)]
    fn refill_field(&mut self, at: S::Room, len: u64, index: u32) -> Walked<S::Room> {
        match self.refill(at, len, len) {
            Ok(room) => {
                assert!(S::left(&room) >= len, "a sink gives what is needed");
                Ok(room)
            }
            Err(stopped) if index == NO_STEP => Err(stopped),
            Err(_) => Err(self.context.unwind_field(index)),
        }
    }

    #[inline(always)]
    fn report(&mut self, note: impl FnOnce(&mut Scan)) {
        if const { S::SCANS }
            && let Some(scan) = self.sink.scan()
        {
            note(scan);
        }
    }

    /// Goes on with a view from `offset`, which is between two leaves.
    pub(crate) fn flat_from(&mut self, mut at: S::Room, flat: &dyn Flat, mut offset: u64) -> Walked<S::Room> {
        let size = flat.size();
        at = self.sink.stretch(at, size - offset);
        while offset < size {
            let reach = offset.saturating_add(S::left(&at));
            let cut = if reach < size { flat.leaf_at(reach) } else { size..size };
            if cut.start == offset {
                let more = self.refill(at, cut.end - offset, size - offset);
                at = more.map_err(|_| self.context.unwind(Step::Flat(offset)))?;
                continue;
            }
            let start = self.position(&at);
            let outcome;
            (at, outcome) =
                S::put(self, at, cut.start - offset, NO_STEP, |out, swaps| flat.encode(offset, out, swaps))?;
            outcome.map_err(|error| self.context.fail(start, error))?;
            offset = cut.start;
        }
        Ok(at)
    }
}

/// Packs one atom.
#[inline(always)]
fn encode<T: Walk<F>, F: Attributes, S: Sink>(value: &T, out: &mut Out, swaps: bool) -> Result<()> {
    in_order!(S::IS_FLEXIBLE, swaps, atom::encode::<T, F>(value, out))
}

impl<S> Sealed for Writer<S> {}

impl<S: Sink> Visitor for Writer<S> {
    type At = S::Room;

    #[inline(always)]
    fn context(&mut self) -> &mut Context {
        &mut self.context
    }

    #[inline(always)]
    fn position(&self, at: &S::Room) -> u64 {
        self.sink.end() - S::left(at)
    }

    #[inline(always)]
    fn part(
        &mut self,
        at: S::Room,
        index: u32,
        walk: impl FnOnce(&mut Self, S::Room) -> Walked<S::Room>,
    ) -> Walked<S::Room> {
        self.report(|scan| scan.enter(Step::Field(index)));
        let Ok(rest) = walk(self, at) else { return Err(self.context.unwind_field(index)) };
        self.report(Scan::leave);
        Ok(rest)
    }

    #[inline]
    fn slow_lens<const N: usize>(
        &mut self,
        at: S::Room,
        lens: impl FnOnce() -> [LenValue; N],
    ) -> (S::Room, [LenValue; N]) {
        match (self.subject, self.within) {
            (Subject::Target, _) => (at, [LenValue::UNUSED; N]),
            (Subject::Source, Within::Message) => (self.sink.after_slow_lens(at), lens()),
            (Subject::Source, _) => (at, lens()),
        }
    }

    fn next_part(&mut self, at: S::Room, next: usize, ends: &[u64]) -> (S::Room, usize) {
        if S::WRITES || S::SCANS {
            return (at, next);
        }
        let start = next.checked_sub(1).map_or(0, |last| ends[last]);
        let passed = ends[next..].partition_point(|end| end - start <= S::left(&at));
        let len = ends[next..][..passed].last().map_or(0, |end| end - start);
        match S::put(self, at, len, NO_STEP, |_, _| Ok(())) {
            Ok((rest, _)) => (rest, next + passed),
            Err(_) => unreachable!("they fit"),
        }
    }
}

impl<S: Sink> Visit for Writer<S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk<F>, F: Attributes>(
        &mut self,
        at: S::Room,
        index: u32,
        value: &T,
        lens: F::Lens,
    ) -> Walked<S::Room> {
        if const { !T::MAP.is_atom() } {
            return self.part(
                at,
                index,
                #[inline(always)]
                |v, at| value.walk(v, at, lens),
            );
        }
        let size = const { T::MAP.facts.least };
        match S::put(
            self,
            at,
            size,
            index,
            #[inline(always)]
            |out, swaps| encode::<T, F, S>(value, out, swaps),
        )? {
            (rest, Ok(())) => Ok(rest),
            (rest, Err(error)) => Err(self.context.fail_in_atom(self.position(&rest) - size, index, error)),
        }
    }

    #[inline(always)]
    fn tag<T: Walk>(&mut self, at: S::Room, tag: T) -> Walked<S::Room> {
        self.report(|scan| scan.tag(&tag));
        self.field::<T, Plain>(at, 0, &tag, ())
    }

    #[inline(always)]
    fn lone_tag<T: Walk>(&mut self, at: S::Room, tag: T) -> Walked<S::Room> {
        self.report(|scan| scan.lone_tag(&tag));
        self.field::<T, Plain>(at, 0, &tag, ())
    }

    #[inline(always)]
    fn array<T: Walk<F>, F: Attributes>(
        &mut self,
        at: S::Room,
        items: &[T],
        lens: F::Lens,
    ) -> Walked<S::Room> {
        self.send_sequence::<T, F>(at, items, Rule::ARRAY, lens)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sequence<'a, T: Walk<F> + 'a, F: Attributes>(
        &mut self,
        at: S::Room,
        items: impl Runs<'a, T>,
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<S::Room> {
        if const { S::SCANS } {
            let is_own = self.within == Within::Message;
            self.report(|scan| scan.sequence(T::MAP, items, &rule, is_own));
        }
        self.announce::<T, F>(&at, &rule, items.count())?;
        self.send_sequence::<T, F>(at, items, rule, lens)
    }

    #[inline]
    fn boxed<T: Walk<F>, F: Attributes>(&mut self, at: S::Room, value: &T, lens: F::Lens) -> Walked<S::Room> {
        if const { !T::MAP.facts.fixed } && self.context.depth.needs_room() {
            return with_stack(self, at, &mut move |v, at| v.boxed::<T, F>(at, value, lens));
        }
        let level = self.context.depth.level();
        let at = enter(self, at)?;
        if const { S::SCANS } && self.within == Within::Message {
            self.report(|scan| scan.note(T::MAP, core::ptr::from_ref(value).cast(), 1));
        }
        let rest = self.field::<T, F>(at, 0, value, lens)?;
        self.context.depth.leave(level);
        Ok(rest)
    }

    #[inline]
    fn converted<W: Walk<F>, F: Attributes>(
        &mut self,
        at: S::Room,
        fidelity: Fidelity,
        lens: F::Lens,
        convert: impl Fn() -> Result<W>,
    ) -> Walked<S::Room> {
        S::buffered(self, at, W::MAP.facts.least, fidelity, |v, at| {
            let wire = v.check(&at, 0, convert())?;
            walk_value::<W, F, _>(&wire, v, at, lens)
        })
    }

    fn collection<T: Walk<F>, F: Attributes, L: Listing<T, F>>(
        &mut self,
        at: S::Room,
        listing: L,
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<S::Room> {
        S::buffered(self, at, rule.head(), Fidelity::Loose, |v, at| {
            v.send_collection::<T, F, L>(at, listing, &rule, lens)
        })
    }

    #[inline]
    fn flat(&mut self, at: S::Room, flat: &dyn Flat) -> Walked<S::Room> {
        self.flat_from(at, flat, 0)
    }

    #[inline]
    fn dimensions(&mut self, count: usize) {
        self.sink.note_length(count as u64);
    }
}
