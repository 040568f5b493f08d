//! The visitor that unpacks: its state, atoms, tags, boxes and views.

mod buffered;
pub(crate) mod input;
pub(crate) mod journal;
mod sequence;
mod text;

use super::budget::{Account, Budget, Lookahead};
use super::{EXTERNAL32, in_order};
use crate::error::{Error, Result, error};
use crate::type_map::Step;
use crate::walk::context::with_stack;
use crate::walk::{
    Allowance, Arrival, Attributes, Context, FlatMut, LenValue, Plain, Refusal, Rule, Sealed, Stance,
    Storage, VisitMut, Visitor, Walk, Walked, atom, enter, size,
};
use alloc::string::String;
use alloc::vec::Vec;
use buffered::Slot;
use input::{Input, Rest};
use journal::Journal;

/// What a reader that pauses leaves for the next.
#[derive(Debug, Default)]
pub(crate) struct Memo {
    /// The buffered values that have half arrived, innermost first.
    slots: Vec<Slot>,
    /// Kept where a checkpoint can be asked for.
    pub(crate) journal: Option<Journal>,
    /// The bytes before this offset came by a checkpoint of version 1, and are in the first encoding.
    pub(crate) old_until: u64,
    /// In a shaped target, how many bytes at the window's start were only the end of a character, so not used.
    pub(crate) orphans: usize,
}

impl Memo {
    pub(crate) fn with_journal() -> Self {
        Self { journal: Some(Journal::default()), ..Self::default() }
    }
}

/// What only a flexible reader has.
pub(crate) struct Options<'a> {
    pub(crate) swaps: bool,
    pub(crate) stance: Stance,
    /// The offset up to which the message is sure to go on.
    pub(crate) sure: u64,
    pub(crate) lookahead: Lookahead<'a>,
    /// What the coming sub-buffers that have no count are known to hold.
    pub(crate) lengths: Option<&'a mut dyn FnMut(u64) -> Option<u64>>,
    pub(crate) memo: Option<&'a mut Memo>,
}

impl<'a> Options<'a> {
    /// The same, for a reader that does not last as long.
    #[inline(always)]
    pub(crate) fn shorter<'b>(self) -> Options<'b>
    where
        'a: 'b,
    {
        let Self { swaps, stance, sure, lookahead, lengths, memo } = self;
        Options {
            swaps,
            stance,
            sure,
            lookahead: lookahead.map(|it| it as _),
            lengths: lengths.map(|it| it as _),
            memo,
        }
    }

    #[inline(always)]
    pub(crate) fn new(swaps: bool) -> Self {
        Self { swaps, stance: Stance::Arriving, sure: 0, lookahead: None, lengths: None, memo: None }
    }
}

pub(crate) struct Reader<'a, const IS_FLEXIBLE: bool> {
    pub(crate) context: Context,
    pub(crate) budget: Budget,
    pub(crate) options: Options<'a>,
    input: Input<'a>,
    /// In how many buffered values the walk is.
    buffered_depth: u32,
}

/// As the field that asks for bytes: none, since its caller adds the step.
const NO_STEP: u32 = Step::NO_FIELD - 1;

#[cold]
fn contradiction(what: &str) -> Error {
    error!(Mismatch, "the fragment's {what} contradicts the shape")
}

impl<'a, const IS_FLEXIBLE: bool> Reader<'a, IS_FLEXIBLE> {
    #[inline(always)]
    pub(crate) fn new(context: Context, budget: Budget, input: Input<'a>, options: Options<'a>) -> Self {
        Self { context, budget, options, input, buffered_depth: 0 }
    }

    #[inline(always)]
    fn swaps(&self) -> bool {
        if IS_FLEXIBLE { self.options.swaps } else { EXTERNAL32 }
    }

    /// Whether counts and tags are compared with the target's, and not applied to it.
    #[inline(always)]
    fn keeps_shape(&self) -> bool {
        self.stance() != Stance::Arriving
    }

    #[inline(always)]
    fn account(&mut self) -> Account<'_> {
        let lookahead = self.options.lookahead.as_mut().filter(|_| IS_FLEXIBLE);
        Account { budget: &mut self.budget, lookahead: lookahead.map(|confirm| &mut **confirm as _) }
    }

    /// Notes that the message has `count` things of `size` bytes more than was known.
    #[inline(always)]
    fn promise(&mut self, count: u64, size: u64) {
        if IS_FLEXIBLE {
            self.options.sure = self.options.sure.saturating_add(count.saturating_mul(size));
        }
    }

    #[inline(always)]
    fn charge(&mut self, at: &Rest, bytes: usize) -> Walked<()> {
        if self.budget.try_charge(bytes as u64) {
            Ok(())
        } else {
            self.charge_beyond(self.position(at), bytes)
        }
    }

    #[cold]
    #[inline(never)]
    fn charge_beyond(&mut self, position: u64, bytes: usize) -> Walked<()> {
        self.account().charge(1, bytes as u64).map_err(|error| self.context.fail(position, error))
    }

    /// Gets a window with `least` bytes, or stops before them. They start a run of `wanted`.
    #[inline(never)]
    fn refill(&mut self, at: Rest, least: usize, wanted: u64) -> Walked<Rest> {
        let position = self.position(&at);
        if self.buffered_depth > 0 {
            self.record_buffered(&at);
        }
        let more = self.input.more(at, least, self.options.sure.max(position.saturating_add(wanted)));
        self.budget.count_input(self.input.end);
        match more {
            Ok(Ok(rest)) => Ok(rest),
            Ok(Err(left)) => Err(self.context.pause(position, left as u64, wanted)),
            Err(error) => Err(self.context.interrupt(error)),
        }
    }

    /// Whether a `len` that stands in place of a count is to be compared with a length that is known.
    #[inline(always)]
    fn expects_length(&self, rule: &Rule) -> bool {
        IS_FLEXIBLE && rule.uncounted().is_some() && self.options.lengths.is_some()
    }

    #[inline(never)]
    fn compare_expected(&mut self, at: &Rest, len: Result<u64>) -> Walked<()> {
        let len = self.check(at, 0, len)?;
        match self.options.lengths.as_mut().and_then(|held| held(len)) {
            Some(held) if len != held => {
                self.check(at, 0, Err(error!(Length, "len is {len}, but there are {held} elements for it")))
            }
            _ => Ok(()),
        }
    }

    fn journal(&mut self) -> Option<&mut Journal> {
        self.options.memo.as_mut().filter(|_| IS_FLEXIBLE)?.journal.as_mut()
    }

    /// Keeps the `len` bytes before `at` for a checkpoint, since they went through a proxy.
    fn note_proxied(&mut self, at: &Rest, len: usize) {
        let (start, bytes) = (self.position(at) - len as u64, self.input.before(at, len));
        if self.buffered_depth == 0
            && let Some(journal) = self.journal()
        {
            journal.note(start, bytes);
        }
    }

    /// Goes on with a view from `offset`, which is between two leaves.
    pub(crate) fn flat_from(
        &mut self,
        mut at: Rest,
        flat: &mut dyn FlatMut,
        mut offset: u64,
    ) -> Walked<Rest> {
        let size = flat.size();
        while offset < size {
            let reach = offset.saturating_add(at.len() as u64);
            let cut = if reach < size { flat.leaf_at(reach) } else { size..size };
            if cut.start == offset {
                let more = self.refill(at, (cut.end - offset) as usize, size - offset);
                at = more.map_err(|_| self.context.unwind(Step::Flat(offset)))?;
                continue;
            }
            let len = (cut.start - offset) as usize;
            self.check(&at, 0, flat.decode(offset, &at.bytes()[..len], self.swaps()))?;
            at = at.after(len);
            if flat.is_proxied() {
                self.note_proxied(&at, len);
            }
            offset = cut.start;
        }
        Ok(at)
    }
}

impl<const IS_FLEXIBLE: bool> Sealed for Reader<'_, IS_FLEXIBLE> {}

impl<const IS_FLEXIBLE: bool> Visitor for Reader<'_, IS_FLEXIBLE> {
    type At = Rest;

    #[inline(always)]
    fn context(&mut self) -> &mut Context {
        &mut self.context
    }

    #[inline(always)]
    fn position(&self, at: &Rest) -> u64 {
        self.input.end - at.len() as u64
    }

    #[inline]
    fn slow_lens<const N: usize>(
        &mut self,
        at: Rest,
        lens: impl FnOnce() -> [LenValue; N],
    ) -> (Rest, [LenValue; N]) {
        (at, if self.stance() == Stance::Shaped { [LenValue::UNUSED; N] } else { lens() })
    }
}

impl<const IS_FLEXIBLE: bool> VisitMut for Reader<'_, IS_FLEXIBLE> {
    #[inline(always)]
    fn stance(&self) -> Stance {
        if IS_FLEXIBLE { self.options.stance } else { Stance::Arriving }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Walk<F>, F: Attributes>(
        &mut self,
        at: Rest,
        index: u32,
        value: &mut T,
        lens: F::Lens,
    ) -> Walked<Rest> {
        if const { !T::MAP.is_atom() } {
            return self.part(
                at,
                index,
                #[inline(always)]
                |v, at| value.walk_mut(v, at, lens),
            );
        }
        let size = size::<T, F>();
        let (rest, outcome) = self.take(
            at,
            size,
            index,
            #[inline(always)]
            |v, bytes| in_order!(IS_FLEXIBLE, v.swaps(), atom::decode::<T, F>(value, bytes)),
        )?;
        if let Err(error) = outcome {
            return Err(self.context.fail_in_atom(self.position(&rest) - size as u64, index, error));
        }
        if const { IS_FLEXIBLE && T::MAP.facts.proxied } {
            self.note_proxied(&rest, size);
        }
        Ok(rest)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tag<T: Walk + Copy + PartialEq>(
        &mut self,
        at: Rest,
        current: impl FnOnce() -> T,
    ) -> Walked<(Rest, T)> {
        let mut tag = T::blank();
        let rest = self.field::<T, Plain>(at, 0, &mut tag, ())?;
        if self.keeps_shape() && tag != current() {
            return Err(self.fail(&rest, size::<T, Plain>(), contradiction("tag")));
        }
        Ok((rest, tag))
    }

    #[inline(always)]
    fn array<T: Walk<F>, F: Attributes>(&mut self, at: Rest, items: &mut [T], lens: F::Lens) -> Walked<Rest> {
        let progress = crate::walk::context::Progress::new(items.len() as u64);
        self.sequence_from::<T, F, _>(at, items, progress, false, lens)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sequence<T: Walk<F>, F: Attributes>(
        &mut self,
        at: Rest,
        items: &mut (impl Storage<T> + ?Sized),
        rule: Rule,
        lens: F::Lens,
    ) -> Walked<Rest> {
        self.take_sequence::<T, F, _>(at, items, rule, lens)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn text(&mut self, at: Rest, text: &mut String, rule: Rule) -> Walked<Rest> {
        self.take_text(at, text, rule)
    }

    #[inline]
    fn boxed<T: Walk<F>, F: Attributes>(&mut self, at: Rest, value: &mut T, lens: F::Lens) -> Walked<Rest> {
        if const { !T::MAP.facts.fixed } && self.context.depth.needs_room() {
            return with_stack(self, at, &mut move |v, at| v.boxed::<T, F>(at, value, lens));
        }
        let level = self.context.depth.level();
        let at = enter(self, at)?;
        if !self.keeps_shape() {
            // The box came with a blank value, which nothing has paid for.
            self.charge(&at, size_of::<T>())?;
            self.promise(1, T::MAP.facts.least);
        }
        let rest = self.field::<T, F>(at, 0, value, lens)?;
        self.context.depth.leave(level);
        Ok(rest)
    }

    #[inline]
    fn buffered<W: Walk<F>, F: Attributes>(
        &mut self,
        at: Rest,
        arrival: Arrival,
        lens: F::Lens,
        accept: impl FnOnce(W, &mut dyn Allowance) -> Result<(), Refusal>,
    ) -> Walked<Rest> {
        let begun = self.begin_buffered(&at, arrival)?;
        let mut wire = W::blank();
        let walked = wire.walk_mut(self, at, lens);
        self.end_buffered(begun, walked, wire, accept)
    }

    #[inline]
    fn flat(&mut self, at: Rest, flat: &mut dyn FlatMut) -> Walked<Rest> {
        self.flat_from(at, flat, 0)
    }

    fn dimensions(&mut self, at: Rest, count: usize) -> Walked<Rest> {
        if IS_FLEXIBLE && self.options.lengths.is_some() {
            self.compare_expected(&at, Ok(count as u64))?;
        }
        Ok(at)
    }

    fn blanks<T: Walk>(&mut self, at: &Rest, count: u64) -> Result<Vec<T>> {
        self.check_input(at, count, T::MAP.facts.least)?;
        let mut vec = Vec::new();
        self.account().resize::<T, Plain>(&mut vec, count).map(|()| vec)
    }

    fn pay(&mut self, size: usize) -> Result<()> {
        self.account().charge(1, size as u64)
    }
}
