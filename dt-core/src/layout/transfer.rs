//! Moves a packed range of a tree between memory and the wire. The tree only gives positions; the
//! bytes go through the same kernels as any others.
//!
//! Every function here needs each entry of the tree, counted from `memory`, to lie on a valid value of its
//! type, as in a view. To unpack, no two may overlap, and nothing else may use them. The wire is apart from them.
//! Addresses are computed with wrapping arithmetic, since an origin may lie outside the slice.
#![allow(unsafe_code)]

use super::node::{Part, TreeNode};
use crate::error::Result;
use crate::simd::{self, Gather, Lattice, Loop, Places, Scatter};
use crate::type_map::{Kind, Scalar, TypeMap};
use crate::walk::StridedRun;
use core::ops::Range;

/// Records are converted one field at a time, this many at once: few enough to stay in the cache,
/// and enough to make the choice of kernel free.
const BATCH: usize = 128;

/// The direction is a parameter also so that only programs with layouts have to build this.
pub(super) struct Transfer<const PACK: bool> {
    pub(super) swap: bool,
    /// The start of the wire's bytes, from which errors count.
    pub(super) wire: *mut u8,
}

/// A kernel would leave a cut scalar unwritten.
#[inline(always)]
fn assert_uncut(scalar: Scalar, range: Range<u64>) {
    assert!((range.start | range.end) & (scalar.width() as u64 - 1) == 0, "a range cuts a scalar");
}

/// Where copies of a node are in memory.
#[derive(Clone, Copy)]
enum Spread<'a> {
    Every(isize),
    At(&'a [i64]),
}

/// Some copies of a node.
#[derive(Clone, Copy)]
struct Copies<'a> {
    memory: *mut u8,
    wire: *mut u8,
    count: usize,
    spread: Spread<'a>,
    wire_step: usize,
}

impl<'a> Copies<'a> {
    #[inline(always)]
    fn one(memory: *mut u8, wire: *mut u8) -> Self {
        Self { memory, wire, count: 1, spread: Spread::Every(0), wire_step: 0 }
    }

    /// Copies `indices` of what a `Repeat` or a `Gather` holds, with the first of them at `wire`.
    #[inline(always)]
    fn within(part: &'a Part, indices: Range<u64>, memory: *mut u8, wire: *mut u8) -> (&'a TreeNode, Self) {
        let (of, memory, spread) = match part {
            Part::Repeat(_, stride, of) => (
                of,
                memory.wrapping_offset(stride.wrapping_mul(indices.start as i64) as isize),
                Spread::Every(*stride as isize),
            ),
            Part::Gather(offsets, of) => {
                (of, memory, Spread::At(&offsets[indices.start as usize..indices.end as usize]))
            }
            _ => unreachable!("only repeats and gathers hold copies"),
        };
        (
            of,
            Self {
                memory,
                wire,
                count: (indices.end - indices.start) as usize,
                spread,
                wire_step: of.size as usize,
            },
        )
    }

    /// The same copies, further into each.
    #[inline(always)]
    fn inside(self, memory: i64, wire: u64) -> Self {
        Self {
            memory: self.memory.wrapping_offset(memory as isize),
            wire: self.wire.wrapping_add(wire as usize),
            ..self
        }
    }

    #[inline(always)]
    fn part(self, first: usize, count: usize) -> Self {
        let (memory, spread) = match self.spread {
            Spread::Every(step) => {
                (self.memory.wrapping_offset(step.wrapping_mul(first as isize)), self.spread)
            }
            Spread::At(offsets) => (self.memory, Spread::At(&offsets[first..first + count])),
        };
        Self { memory, wire: self.wire.wrapping_add(first * self.wire_step), count, spread, ..self }
    }

    /// The memory and wire addresses of one copy.
    #[inline(always)]
    fn nth(self, index: usize) -> (*mut u8, *mut u8) {
        let copy = self.part(index, 1);
        let offset = if let Spread::At(offsets) = copy.spread { offsets[0] } else { 0 };
        (copy.memory.wrapping_offset(offset as isize), copy.wire)
    }

    fn batches(self) -> impl Iterator<Item = Self> {
        (0..self.count).step_by(BATCH).map(move |first| self.part(first, BATCH.min(self.count - first)))
    }
}

impl<const PACK: bool> Transfer<PACK> {
    /// Moves all of a node.
    ///
    /// # Safety
    ///
    /// That of [`range`](Self::range), with `self.wire` for the wire.
    #[inline]
    pub(super) unsafe fn all(&self, node: &TreeNode, memory: *mut u8) -> Result<()> {
        // SAFETY: the one copy is the node at `memory`, and `self.wire` is valid for all of its bytes.
        unsafe { self.whole(node, Copies::one(memory, self.wire)) }
    }

    /// Moves all of a strided run.
    ///
    /// # Safety
    ///
    /// That of [`range`](Self::range).
    #[inline(always)]
    pub(super) unsafe fn strided(&self, strided: &StridedRun, memory: *mut u8, wire: *mut u8) {
        let ((src, dst), width) = (self.ends(memory, wire), self.width(strided.scalar.width()));
        // SAFETY: each run lies on numbers, so is initialised, takes any bytes and is a multiple of the width.
        // The wire holds all runs one after another, and in a target they do not overlap.
        unsafe {
            if strided.is_run() {
                return simd::reverse(src, dst, strided.run, width);
            }
            let lattice = if PACK {
                strided.onto(&strided.packed(), src, dst)
            } else {
                strided.packed().onto(strided, src, dst)
            };
            simd::lattice(&lattice, strided.run, width);
        }
    }

    /// Moves the packed bytes `range` of a strided run, which start at `wire`. It panics if they cut a scalar.
    ///
    /// # Safety
    ///
    /// That of [`range`](Self::range).
    pub(super) unsafe fn strided_range(
        &self,
        strided: &StridedRun,
        memory: *mut u8,
        range: Range<usize>,
        wire: *mut u8,
    ) {
        let Some((axis, inner)) = strided.peeled() else {
            assert_uncut(strided.scalar, range.start as u64..range.end as u64);
            // SAFETY: it is whole scalars of the one run.
            return unsafe {
                self.strided(
                    &StridedRun::run(strided.scalar, range.len()),
                    memory.wrapping_add(range.start),
                    wire,
                )
            };
        };
        let mut at = range.start;
        while at < range.end {
            let index = at / inner.size;
            let within = at % inner.size;
            let memory = memory.wrapping_offset(axis.stride.wrapping_mul(index as isize));
            let wire = wire.wrapping_add(at - range.start);
            let whole =
                if within == 0 { inner.repeated((range.end - at) / inner.size, axis.stride) } else { None };
            let len = whole.map_or((inner.size - within).min(range.end - at), |whole| whole.size);
            // SAFETY: each call gets a part of the strided run at its own address, and its part of the wire.
            unsafe {
                match whole {
                    Some(whole) => self.strided(&whole, memory, wire),
                    None => self.strided_range(&inner, memory, within..within + len, wire),
                }
            }
            at += len;
        }
    }

    /// Moves the packed bytes `range` of a node, which start at `wire`. It panics if they cut a scalar or a leaf.
    ///
    /// # Safety
    ///
    /// See the [module](self). `range` must be inside the node, and `wire` be valid for that many bytes.
    pub(super) unsafe fn range(
        &self,
        node: &TreeNode,
        memory: *mut u8,
        range: Range<u64>,
        wire: *mut u8,
    ) -> Result<()> {
        let wire_at = |offset: u64| wire.wrapping_add((offset - range.start) as usize);
        // SAFETY: each call gets a part of the tree at its own address, and its part of the wire.
        unsafe {
            match &node.part {
                _ if range.is_empty() => Ok(()),
                _ if range == (0..node.size) => self.whole(node, Copies::one(memory, wire)),
                Part::Run(scalar) => {
                    assert_uncut(*scalar, range.clone());
                    let (src, dst) = self.ends(memory.wrapping_add(range.start as usize), wire);
                    simd::reverse(src, dst, (range.end - range.start) as usize, self.width(scalar.width()));
                    Ok(())
                }
                Part::Leaf(_) => unreachable!("a range cuts a leaf"),
                Part::Repeat(.., of) | Part::Gather(_, of) => {
                    let mut at = range.start;
                    while at < range.end {
                        let index = at / of.size;
                        let inner = at % of.size;
                        let whole = if inner == 0 { (range.end - at) / of.size } else { 0 };
                        let (_, copies) =
                            Copies::within(&node.part, index..index + whole.max(1), memory, wire_at(at));
                        let len =
                            if whole > 0 { whole * of.size } else { (of.size - inner).min(range.end - at) };
                        if whole > 0 {
                            self.whole(of, copies)?;
                        } else {
                            self.range(of, copies.nth(0).0, inner..inner + len, copies.wire)?;
                        }
                        at += len;
                    }
                    Ok(())
                }
                Part::List(entries) => {
                    let first = entries.partition_point(|(start, _)| *start <= range.start) - 1;
                    entries[first..].iter().take_while(|(start, _)| *start < range.end).try_for_each(
                        |(start, entry)| {
                            let from = range.start.max(*start);
                            let to = range.end.min(start + entry.node.size);
                            self.range(
                                &entry.node,
                                memory.wrapping_offset(entry.offset as isize),
                                from - start..to - start,
                                wire_at(from),
                            )
                        },
                    )
                }
            }
        }
    }

    /// Moves whole copies of a node, with the longest loop innermost.
    ///
    /// # Safety
    ///
    /// That of [`range`](Self::range), for each copy.
    unsafe fn whole(&self, node: &TreeNode, copies: Copies<'_>) -> Result<()> {
        // SAFETY: each call gets a part of the tree at its own addresses.
        unsafe {
            match (&node.part, copies.spread) {
                (Part::Run(scalar), _) => {
                    self.runs(copies, node.size as usize, self.width(scalar.width()));
                    Ok(())
                }
                (Part::Leaf(map), _) if map.facts.bools && matches!(map.kind, Kind::Scalar(Scalar::Bool)) => {
                    self.bools(copies);
                    Ok(())
                }
                (Part::Leaf(map), _) => {
                    (0..copies.count).try_for_each(|index| self.leaf(map, copies.nth(index)))
                }
                (Part::List(entries), Spread::Every(_)) if copies.count == 1 => {
                    entries.iter().try_for_each(|(start, entry)| {
                        self.whole(&entry.node, copies.inside(entry.offset, *start))
                    })
                }
                (Part::List(entries), _) => copies.batches().try_for_each(|batch| {
                    entries.iter().try_for_each(|(start, entry)| {
                        self.whole(&entry.node, batch.inside(entry.offset, *start))
                    })
                }),
                (&Part::Repeat(count @ ..8, stride, ref of), _) if copies.count >= 8 => {
                    copies.batches().try_for_each(|batch| {
                        (0..count).try_for_each(|index| {
                            self.whole(of, batch.inside(stride * index as i64, index * of.size))
                        })
                    })
                }
                (Part::Repeat(.., of) | Part::Gather(_, of), _) => {
                    if let Some(strided) = node.strided() {
                        self.strided_runs(&strided, copies);
                        return Ok(());
                    }
                    (0..copies.count).try_for_each(|index| {
                        let (memory, wire) = copies.nth(index);
                        self.whole(of, Copies::within(&node.part, 0..node.part.len(), memory, wire).1)
                    })
                }
            }
        }
    }

    /// # Safety
    ///
    /// That of [`range`](Self::range), for a run of `len` bytes at each copy.
    unsafe fn runs(&self, copies: Copies<'_>, len: usize, width: usize) {
        // SAFETY: each copy is `len` bytes of numbers of this width, so is initialised and takes any bytes.
        // The wire has as many for each, `wire_step` apart.
        unsafe {
            match copies.spread {
                Spread::Every(_) if copies.count == 1 => {
                    let (src, dst) = self.ends(copies.memory, copies.wire);
                    simd::reverse(src, dst, len, width);
                }
                Spread::Every(step) => simd::blocks(&self.lattice(copies, step), len, width),
                Spread::At(offsets) => {
                    let (src, dst) = self.ends(copies.memory, copies.wire);
                    let places = Gather { src, dst, offsets, step: copies.wire_step };
                    if PACK {
                        simd::blocks(places, len, width)
                    } else {
                        simd::blocks(Scatter(places), len, width)
                    }
                }
            }
        }
    }

    /// # Safety
    ///
    /// That of [`range`](Self::range), for a strided run at each copy.
    #[inline(always)]
    unsafe fn strided_runs(&self, strided: &StridedRun, copies: Copies<'_>) {
        let all = match copies.spread {
            Spread::Every(step) if copies.count == 1 || copies.wire_step == strided.size => {
                strided.repeated(copies.count, step)
            }
            _ => None,
        };
        let (strided, count) = all.as_ref().map_or((strided, copies.count), |all| (all, 1));
        for (memory, wire) in (0..count).map(|index| copies.nth(index)) {
            // SAFETY: these are the addresses of one copy, or of the first if all are one larger strided run. That has the
            // same runs, since the copies follow each other on the wire.
            unsafe { self.strided(strided, memory, wire) };
        }
    }

    /// # Safety
    ///
    /// That of [`range`](Self::range), for a `bool` at each copy.
    unsafe fn bools(&self, copies: Copies<'_>) {
        // SAFETY: each side has one byte there, and 0 and 1 are valid on both.
        let convert = |src: *const u8, dst: *mut u8| unsafe { dst.write(u8::from(src.read() != 0)) };
        let (src, dst) = self.ends(copies.memory, copies.wire);
        match copies.spread {
            Spread::Every(step) => self.lattice(copies, step).each(convert),
            Spread::At(offsets) if PACK => Gather { src, dst, offsets, step: copies.wire_step }.each(convert),
            Spread::At(offsets) => {
                Scatter(Gather { src, dst, offsets, step: copies.wire_step }).each(convert)
            }
        }
    }

    /// # Safety
    ///
    /// That of [`range`](Self::range), for one leaf.
    unsafe fn leaf(&self, map: &TypeMap, (memory, wire): (*mut u8, *mut u8)) -> Result<()> {
        let (Some(codec), len) = (map.codec, map.facts.least as usize) else {
            unreachable!("a leaf has a codec")
        };
        // SAFETY: a view's check has shown that the memory holds a value of the leaf's type.
        let outcome = unsafe {
            match PACK {
                true => (codec.encode)(memory, wire, self.swap),
                false => (codec.decode)(memory, core::slice::from_raw_parts(wire, len), self.swap),
            }
        };
        outcome.map_err(|error| error.after((wire.addr() - self.wire.addr()) as u64))
    }

    #[inline(always)]
    fn width(&self, scalar_width: usize) -> usize {
        if self.swap { scalar_width } else { 1 }
    }

    /// The source and the destination.
    #[inline(always)]
    fn ends(&self, memory: *mut u8, wire: *mut u8) -> (*const u8, *mut u8) {
        if PACK { (memory, wire) } else { (wire, memory) }
    }

    #[inline(always)]
    fn lattice(&self, copies: Copies<'_>, step: isize) -> Lattice {
        let ((src, dst), count, wire) =
            (self.ends(copies.memory, copies.wire), copies.count, copies.wire_step as isize);
        let inner =
            if PACK { Loop { count, src: step, dst: wire } } else { Loop { count, src: wire, dst: step } };
        Lattice { src, dst, loops: [inner, Loop::ONCE, Loop::ONCE] }
    }
}
