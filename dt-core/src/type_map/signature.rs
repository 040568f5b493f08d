//! The signature fingerprint: the flat sequence of scalars, by which MPI matches types.

use super::{Field, Kind, Scalar, TypeMap, Variant};
use crate::hash::{FNV_START, fnv};
use core::fmt;
use core::hash::{Hash, Hasher};

const MODULUS: u64 = (1 << 61) - 1;
const BASE: u64 = 0x1f3d_5b79_a2c4_e687;
/// What tells the names inside a field from the field's own.
const INSIDE: u64 = 0x0b7e_1516_28ae_d2a7;

/// A hash of a flat sequence of scalars, with its length.
///
/// Equal sequences have equal signatures however they are nested, so `[f32; 2]` matches
/// `(f32, f32)`, and a matrix column matches a row.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub(crate) hash: u64,
    pub(crate) len: u64,
    /// The same hash of each scalar's path of named fields, where a scalar with no name is 0.
    pub(crate) names: u64,
}

impl PartialEq for Signature {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.hash, self.len) == (other.hash, other.len)
    }
}

impl Eq for Signature {}

impl Hash for Signature {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.hash, self.len).hash(state);
    }
}

/// `a * b + c`, modulo the prime.
fn mul_add(a: u64, b: u64, c: u64) -> u64 {
    let wide = u128::from(a) * u128::from(b) + u128::from(c);
    // All three are below the prime, so this is below twice that.
    let folded = (wide as u64 & MODULUS) + (wide >> 61) as u64;
    folded.min(folded.wrapping_sub(MODULUS))
}

impl Signature {
    pub(crate) const EMPTY: Self = Self { hash: 0, len: 0, names: 0 };

    /// The polynomial hash of the scalars' codes.
    pub const fn fingerprint(self) -> u64 {
        self.hash
    }

    /// How many scalars there are.
    pub const fn scalars(self) -> u64 {
        self.len
    }

    /// A hash of the names of the scalars' fields and variants, or 0 if none has a name, as in an array of numbers
    /// or a view. Equal signatures may differ in this, and then do not match unless one has no names.
    pub const fn names(self) -> u64 {
        self.names
    }

    /// Whether the scalars are the same, and so are their names if both sides have any.
    #[inline]
    pub(crate) fn matches(self, other: Self) -> bool {
        self == other && (self.names == other.names || self.names == 0 || other.names == 0)
    }

    pub(crate) const fn of(scalar: Scalar) -> Self {
        Self { hash: scalar as u64, len: 1, names: 0 }
    }

    pub(crate) const fn unnamed(self) -> Self {
        Self { names: 0, ..self }
    }

    /// That of the same scalars, inside something whose name has this hash.
    fn named(self, name: u64) -> Self {
        let each = Self { hash: name % MODULUS, len: 1, names: 0 };
        Self { names: mul_add(self.names, INSIDE, each.repeated(self.len).hash), ..self }
    }

    /// A place in a tuple is no name.
    fn in_field(self, field: &Field) -> Self {
        let is_place = field.name.starts_with(|first: char| first.is_ascii_digit());
        if is_place { self } else { self.named(fnv(FNV_START, field.name.as_bytes())) }
    }

    /// A sum, as the order of the variants means nothing, and of products, so that two which swap
    /// their discriminants change it.
    fn of_enum(tag: Scalar, variants: &[Variant]) -> Self {
        let hash = |bytes: &[u8]| fnv(FNV_START, bytes) % MODULUS;
        let add = |sum: u64, variant: &Variant| {
            mul_add(hash(variant.name.as_bytes()), hash(&variant.discriminant.to_be_bytes()), sum)
        };
        Self::of(tag).named(variants.iter().fold(0, add))
    }

    /// The base to the power of the length: what shifts an earlier hash past this one.
    fn shift(self) -> u64 {
        let Some(top) = self.len.checked_ilog2() else { return 1 };
        (0..top).rev().fold(BASE, |power, bit| {
            let square = mul_add(power, power, 0);
            if self.len >> bit & 1 == 1 { mul_add(square, BASE, 0) } else { square }
        })
    }

    pub(crate) fn then(self, next: Self) -> Self {
        let shift = next.shift();
        Self {
            hash: mul_add(self.hash, shift, next.hash),
            len: self.len.wrapping_add(next.len),
            names: mul_add(self.names, shift, next.names),
        }
    }

    pub(crate) fn repeated(self, mut count: u64) -> Self {
        if count == 1 {
            return self;
        }
        let len = self.len.wrapping_mul(count);
        // The sum of the shifts of all copies, and that of a block of copies which doubles.
        let mut all = 0;
        let mut block = 1;
        let mut shift = self.shift();
        while count > 0 {
            if count & 1 == 1 {
                all = mul_add(all, shift, block);
            }
            block = mul_add(block, shift, block);
            shift = mul_add(shift, shift, 0);
            count >>= 1;
        }
        Self { hash: mul_add(self.hash, all, 0), len, names: mul_add(self.names, all, 0) }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} scalars with signature {:016x}", self.len, self.hash)
    }
}

impl TypeMap {
    /// The signature of a fixed-size type. That of other types depends on the value.
    pub fn signature(&self) -> Option<Signature> {
        match self.kind {
            _ if !self.facts.fixed => None,
            Kind::Scalar(scalar) => Some(Signature::of(scalar)),
            Kind::Enum { tag, variants } => Some(Signature::of_enum(tag, variants)),
            Kind::Array { element, len } => Some(element.signature()?.repeated(len as u64)),
            Kind::Struct(fields) => {
                let add = |all: Signature, (field, map): (_, &Self)| {
                    Some(all.then(map.signature()?.in_field(field)))
                };
                let all = Self::sent(fields).try_fold(Signature::EMPTY, add)?;
                Some(self.note.map_or(all, |note| all.named(note as u64)))
            }
            Kind::Converted(wire) => wire.signature(),
            Kind::Boxed(_) | Kind::Buffer { .. } => None,
        }
    }

    /// How many scalars the first `bytes` packed bytes of a run of these hold, if they end
    /// between two scalars. The type is fixed-size.
    pub(crate) fn scalars_in(&self, bytes: u64) -> Option<u64> {
        let whole = bytes.checked_div(self.facts.least).unwrap_or(0);
        let mut rest = bytes - whole * self.facts.least;
        let mut scalars = whole * self.signature()?.len;
        match self.kind {
            _ if rest == 0 => Some(scalars),
            Kind::Array { element: part, .. } | Kind::Converted(part) => {
                Some(scalars + part.scalars_in(rest)?)
            }
            Kind::Struct(fields) => {
                for (_, map) in Self::sent(fields) {
                    let taken = rest.min(map.facts.least);
                    scalars += map.scalars_in(taken)?;
                    rest -= taken;
                }
                Some(scalars)
            }
            _ => None,
        }
    }
}
