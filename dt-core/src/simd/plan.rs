//! Turns a type map into byte permutations, one for each vector store.

use super::{Direction, hints};
use crate::type_map::{Kind, Scalar, TypeMap};

const MAX_STEPS: usize = 16;
/// The tables of this many narrow steps stay in registers.
const IN_REGISTERS: usize = 4;
/// The most bytes that a group of values takes on the destination side.
const MAX_GROUP: usize = 64 * MAX_STEPS;
/// In a table of sources: nothing is written here.
const HOLE: u16 = u16::MAX;
/// In a table of sources: the byte is a `bool`.
const BOOL: u16 = 1 << 15;

/// One store of `lanes` bytes, picked from at most twice as many.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Shuffle {
    /// For each byte stored, its index in what was loaded; 255 for a hole.
    pub(super) index: [u8; 64],
    /// For each byte stored, its greatest value: 1 for a `bool`.
    pub(super) ceiling: [u8; 64],
    /// The bytes that are picked, as a set. No others may be loaded into a value.
    pub(super) load: u128,
    /// The bytes that are not holes.
    pub(super) store: u64,
    /// Where the load starts, from the start of the group.
    pub(super) from: usize,
    /// Where the store starts. It grows from step to step.
    pub(super) to: usize,
}

/// The steps that convert `group` values at a time.
pub(super) struct Plan {
    steps: [Shuffle; MAX_STEPS],
    len: usize,
    pub(super) group: usize,
    /// The size of one value in the source and in the destination.
    pub(super) strides: (usize, usize),
    /// Whether a step may pick from a second vector.
    pub(super) loads_two: bool,
}

/// Where each destination byte of one value comes from.
struct Sources {
    table: [u16; MAX_GROUP],
    strides: (usize, usize),
    swap: bool,
    direction: Direction,
    packed: usize,
}

impl Sources {
    fn add(&mut self, map: &TypeMap, offset: usize) {
        match map.kind {
            _ if map.facts.least == 0 => {}
            Kind::Scalar(scalar) => {
                let flag = if scalar == Scalar::Bool { BOOL } else { 0 };
                for byte in 0..map.extent {
                    let memory = offset + if self.swap { map.extent - 1 - byte } else { byte };
                    let (from, to) = match self.direction {
                        Direction::Pack => (memory, self.packed + byte),
                        Direction::Unpack => (self.packed + byte, memory),
                    };
                    self.table[to] = from as u16 | flag;
                }
                self.packed += map.extent;
            }
            Kind::Array { element, len } => {
                (0..len).for_each(|index| self.add(element, offset + index * element.extent))
            }
            Kind::Struct(fields) => {
                TypeMap::sent(fields)
                    .for_each(|(field, part)| self.add(part, offset + field.offset.unwrap_or(0)));
            }
            _ => unreachable!("a type that permutes has only numbers and bools"),
        }
    }

    /// The source of destination byte `to` of a group, and whether it is a `bool`.
    fn get(&self, to: usize) -> Option<(usize, bool)> {
        let entry = self.table[to % self.strides.1];
        (entry != HOLE)
            .then(|| (to / self.strides.1 * self.strides.0 + usize::from(entry & !BOOL), entry & BOOL != 0))
    }

    /// The step that writes as much as it can from byte `to` up to `end`, out of `reach` adjacent
    /// bytes, and where it stops.
    fn step(&self, to: usize, end: usize, lanes: usize, reach: usize) -> (Shuffle, usize) {
        let mut low = usize::MAX;
        let mut high = 0;
        let mut stop = to;
        while stop < end.min(to + lanes) {
            if let Some((from, _)) = self.get(stop) {
                if high.max(from) - low.min(from) >= reach {
                    break;
                }
                low = low.min(from);
                high = high.max(from);
            }
            stop += 1;
        }
        let mut step = Shuffle { from: low, to, ..Shuffle::EMPTY };
        for lane in 0..stop - to {
            if let Some((from, is_bool)) = self.get(to + lane) {
                step.index[lane] = (from - low) as u8;
                step.ceiling[lane] = if is_bool { 1 } else { u8::MAX };
                step.load |= 1 << (from - low);
                step.store |= 1 << lane;
            }
        }
        (step, stop)
    }

    fn plan(&self, lanes: usize, loads_two: bool) -> Option<Plan> {
        let reach = if loads_two { 2 * lanes } else { lanes };
        let group = (lanes / self.strides.1).min(reach / self.strides.0).max(1);
        let mut plan =
            Plan { steps: [Shuffle::EMPTY; MAX_STEPS], len: 0, group, strides: self.strides, loads_two };
        let mut to = 0;
        let end = group * self.strides.1;
        while let Some(next) = (to..end).find(|&byte| self.get(byte).is_some()) {
            (*plan.steps.get_mut(plan.len)?, to) = self.step(next, end, lanes, reach);
            plan.len += 1;
        }
        Some(plan)
    }
}

/// About how many moves a compiled loop takes for one value: it vectorises runs of equal scalars.
fn moves(map: &TypeMap) -> usize {
    match map.kind {
        _ if map.run_width(true).is_some() => map.extent / 32 + (map.extent % 32).count_ones() as usize,
        Kind::Array { element, len } => len.saturating_mul(moves(element)),
        Kind::Struct(fields) => TypeMap::sent(fields).map(|(_, part)| moves(part)).sum(),
        _ => 1,
    }
}

impl Shuffle {
    const EMPTY: Self = Self { index: [u8::MAX; 64], ceiling: [0; 64], load: 0, store: 0, from: 0, to: 0 };
}

impl Plan {
    /// The plan for stores of `lanes` bytes, if it beats moving each scalar by itself.
    ///
    /// Only 64-byte stores are masked. Narrower ones also write the holes, which must be padding.
    pub(super) fn new(map: &TypeMap, swap: bool, direction: Direction, lanes: usize) -> Option<Self> {
        let packed = map.facts.least as usize;
        let masked = lanes == 64;
        if packed == 0 || map.extent > MAX_GROUP || (map.facts.opaque && !masked) {
            return None;
        }
        let strides = match direction {
            Direction::Pack => (map.extent, packed),
            Direction::Unpack => (packed, map.extent),
        };
        let mut sources = Sources { table: [HOLE; MAX_GROUP], strides, swap, direction, packed: 0 };
        sources.add(map, 0);
        // What a value costs, in eighths of a move.
        let cost = |plan: &Self| {
            let step = match (masked, plan.len, plan.loads_two) {
                (true, 1, _) => 16,
                (false, ..=IN_REGISTERS, false) => 10,
                (false, ..=IN_REGISTERS, true) | (false, _, false) => 16,
                _ => 24,
            };
            (step * plan.len).div_ceil(plan.group)
        };
        let best = match (sources.plan(lanes, true), sources.plan(lanes, false).filter(|_| !masked)) {
            (Some(two), Some(one)) if cost(&two) < cost(&one) => two,
            (two, one) => one.or(two)?,
        };
        (cost(&best) <= 8 * moves(map)).then_some(best)
    }

    #[inline(always)]
    pub(super) fn steps(&self) -> &[Shuffle] {
        &self.steps[..self.len]
    }

    /// Runs a plan of 16 lanes on as many values as its loads and stores leave inside the arrays.
    ///
    /// A store runs past its step's last byte. The next step, or the caller's loop over the
    /// values that are left, writes those bytes again.
    #[inline(always)]
    pub(super) fn run_narrow(
        &self,
        src: *const u8,
        dst: *mut u8,
        count: usize,
        store: impl Fn(&Shuffle, *const u8, *mut u8),
    ) -> usize {
        let spare = 32_usize.div_ceil(self.strides.0).max(16_usize.div_ceil(self.strides.1));
        let groups = count.saturating_sub(spare) / self.group;
        let src_step = self.group * self.strides.0;
        let dst_step = self.group * self.strides.1;
        macro_rules! run {
            ($steps:expr, $lines:expr) => {
                for group in 0..groups {
                    let src = src.wrapping_add(group * src_step);
                    let dst = dst.wrapping_add(group * dst_step);
                    hints::prefetch_ahead(src, $lines.0);
                    hints::prefetch_ahead(dst, $lines.1);
                    for step in $steps {
                        store(step, src.wrapping_add(step.from), dst.wrapping_add(step.to));
                    }
                }
            };
        }
        // Copies of the steps cannot be changed by the stores, so they stay in registers.
        match *self.steps() {
            [a] => run!([&a], (0, 1)),
            [a, b] => run!([&a, &b], (1, 1)),
            [a, b, c] => run!([&a, &b, &c], (1, 1)),
            [a, b, c, d] => run!([&a, &b, &c, &d], (1, 1)),
            ref steps => run!(steps, (src_step, dst_step)),
        }
        groups * self.group
    }
}
