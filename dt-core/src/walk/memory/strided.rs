//! A run of equal numbers inside up to three loops. That is all there is to most parts of an array, and it needs
//! no allocation.

use crate::simd::{Lattice, Loop};
use crate::type_map::{Kind, Scalar, Signature, TypeMap};

/// So many copies, so many bytes apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub(crate) count: usize,
    pub(crate) stride: isize,
}

/// It has at least one number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StridedRun {
    pub(crate) scalar: Scalar,
    /// The bytes of each run.
    pub(crate) run: usize,
    /// The innermost first. Those with a count of 1 are last.
    axes: [Axis; 3],
    /// Packed.
    pub(crate) size: usize,
}

/// The scalar of a type that is nothing but a run of it.
const fn sole_scalar(map: &TypeMap) -> Option<Scalar> {
    match map.kind {
        _ if !map.facts.dense || map.codec.is_some() => None,
        Kind::Scalar(scalar) => Some(scalar),
        Kind::Array { element, len: 1.. } => sole_scalar(element),
        Kind::Struct(mut fields) => {
            let mut found: Option<Scalar> = None;
            while let [field, rest @ ..] = fields {
                let Some(map) = field.map else { return None };
                match (found, sole_scalar(map)) {
                    (None, Some(scalar)) => found = Some(scalar),
                    (Some(found), Some(scalar)) if found as u8 == scalar as u8 => {}
                    _ => return None,
                }
                fields = rest;
            }
            found
        }
        _ => None,
    }
}

impl StridedRun {
    const NO_AXIS: Axis = Axis { count: 1, stride: 0 };

    #[inline(always)]
    pub(crate) const fn run(scalar: Scalar, bytes: usize) -> Self {
        Self { scalar, run: bytes, axes: [Self::NO_AXIS; 3], size: bytes }
    }

    /// One value, if its type is a run.
    pub(crate) const fn of_type(map: &TypeMap) -> Option<Self> {
        if let Some(scalar) = sole_scalar(map) { Some(Self::run(scalar, map.extent)) } else { None }
    }

    #[inline(always)]
    pub(crate) fn is_run(&self) -> bool {
        self.run == self.size
    }

    /// `count` copies, `stride` bytes apart, unless that is nothing, is too large, or takes a fourth loop.
    #[inline(always)]
    pub(crate) fn repeated(self, count: usize, stride: isize) -> Option<Self> {
        let size = self.size.checked_mul(count).filter(|size| (1..=isize::MAX as usize).contains(size))?;
        let goes_on = |axis: Axis| axis.stride.checked_mul(axis.count as isize) == Some(stride);
        let longer = |axis: Axis| Axis { count: axis.count * count, ..axis };
        let new = Axis { count, stride };
        let axes = match self.axes {
            _ if count == 1 => self.axes,
            [Axis { count: 1, .. }, ..] if stride == self.run as isize => {
                return Some(Self::run(self.scalar, size));
            }
            [Axis { count: 1, .. }, b, c] => [new, b, c],
            [a, b @ Axis { count: 1, .. }, c] if goes_on(a) => [longer(a), b, c],
            [a, Axis { count: 1, .. }, c] => [a, new, c],
            [a, b, c @ Axis { count: 1, .. }] if goes_on(b) => [a, longer(b), c],
            [a, b, Axis { count: 1, .. }] => [a, b, new],
            [a, b, c] if goes_on(c) => [a, b, longer(c)],
            _ => return None,
        };
        Some(Self { axes, size, ..self })
    }

    /// Its outermost loop, and what that repeats.
    #[inline]
    pub(crate) fn peeled(mut self) -> Option<(Axis, Self)> {
        let outermost = self.axes.iter_mut().rfind(|axis| axis.count > 1)?;
        let axis = core::mem::replace(outermost, Self::NO_AXIS);
        self.size = self.run * self.axes[0].count * self.axes[1].count;
        Some((axis, self))
    }

    /// The same numbers with no gaps, in the same loops.
    #[inline(always)]
    pub(crate) fn packed(&self) -> Self {
        let [a, b, c] = self.axes.map(|axis| axis.count);
        let axis = |count, stride: usize| Axis { count, stride: stride as isize };
        Self { axes: [axis(a, self.run), axis(b, self.run * a), axis(c, self.run * a * b)], ..*self }
    }

    /// Whether the two have the same loops but for their strides.
    #[inline(always)]
    pub(crate) fn matches(&self, other: &Self) -> bool {
        self.run == other.run && self.axes.iter().zip(&other.axes).all(|(a, b)| a.count == b.count)
    }

    /// From its runs at `src` to those of one that [matches](Self::matches) at `dst`.
    #[inline(always)]
    pub(crate) fn onto(&self, other: &Self, src: *const u8, dst: *mut u8) -> Lattice {
        let both = |axis: usize| Loop {
            count: self.axes[axis].count,
            src: self.axes[axis].stride,
            dst: other.axes[axis].stride,
        };
        Lattice { src, dst, loops: [both(0), both(1), both(2)] }
    }

    /// How far from the first byte the one at this packed offset is.
    pub(crate) fn displacement(&self, offset: usize) -> isize {
        let mut runs = offset / self.run;
        let mut displacement = (offset % self.run) as isize;
        for Axis { count, stride } in self.axes {
            displacement += (runs % count) as isize * stride;
            runs /= count;
        }
        displacement
    }

    pub(crate) fn scalars(&self) -> u64 {
        (self.size / self.scalar.width()) as u64
    }

    pub(crate) fn signature(&self) -> Signature {
        Signature::of(self.scalar).repeated(self.scalars())
    }
}
