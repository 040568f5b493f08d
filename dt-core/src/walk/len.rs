//! The checked arithmetic behind `len = ...`.

use crate::error::{Error, error};
use crate::type_map::route::{End, Unchecked};
use core::num::NonZero;

/// Why a `len` expression has no value.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The result or a factor is negative.
    Negative,
    /// A step does not fit in an `i64`.
    Overflow,
    /// A divisor is zero.
    Division,
    /// An index is out of range.
    Index,
    /// It reads a skipped field.
    Skipped,
    /// It reads a partly filled array.
    Partly,
    /// A method has no result for its numbers, as the logarithm of 0 has none.
    Undefined,
    /// It has a call, which this walk does not make.
    Uncalled,
}

/// A step of a `len` expression.
pub type Term = Result<i64, Fault>;

/// The value of a `len` expression. A fault is only reported when its buffer is reached.
///
/// Faults are kept as negative numbers, so that a length is one register and one comparison.
#[derive(Clone, Copy, Debug, Default)]
pub struct LenValue(pub(crate) i64);

impl LenValue {
    /// In place of a length that the visitor will not look at.
    pub const UNUSED: Self = Self(-1 - Fault::Uncalled as i64);

    /// Evaluates an expression.
    #[inline(always)]
    pub fn new(expression: impl FnOnce() -> Term) -> Self {
        match expression() {
            Ok(len) => Self(len.max(-1)),
            Err(fault) => Self(-1 - fault as i64),
        }
    }

    /// The length as a step of another expression, for `len = super`.
    #[inline(always)]
    pub fn term(self) -> Term {
        match self.0 {
            0.. => Ok(self.0),
            -1 => Err(Fault::Negative),
            -2 => Err(Fault::Overflow),
            -3 => Err(Fault::Division),
            -4 => Err(Fault::Index),
            -5 => Err(Fault::Skipped),
            -6 => Err(Fault::Partly),
            -7 => Err(Fault::Undefined),
            _ => Err(Fault::Uncalled),
        }
    }

    #[inline(always)]
    pub(crate) fn get(self) -> Option<u64> {
        u64::try_from(self.0).ok()
    }

    pub(crate) fn checked(self) -> Result<u64, Error> {
        self.term().map(|len| len as u64).map_err(|fault| match fault {
            Fault::Negative => error!(Length, "len, or a factor of it, is negative"),
            Fault::Overflow => error!(Length, "len overflows"),
            Fault::Division => error!(Length, "len divides by zero"),
            Fault::Index => error!(Length, "len indexes out of range"),
            Fault::Skipped => error!(Length, "len reads a skipped field, which a receiver would not have"),
            Fault::Partly => error!(Length, "len reads an array of which a receiver would have only a part"),
            Fault::Undefined => error!(Length, "len calls a method that has no result for these numbers"),
            Fault::Uncalled => error!(Length, "here an array cannot take a `len = super` that has a call"),
        })
    }
}

impl Unchecked {
    /// Checks the rest of the route.
    #[inline(always)]
    pub fn check(self) -> Result<(), Fault> {
        match self.end() {
            End::Skipped => Err(Fault::Skipped),
            End::Partly => Err(Fault::Partly),
            _ => Ok(()),
        }
    }
}

/// Seals [`Operand`]. A supertrait would be named in its errors.
#[derive(Debug)]
pub struct Seal;

/// A type that can be part of a length.
#[diagnostic::on_unimplemented(
    message = "`len` is computed from integers, but this is a `{Self}`",
    label = "not an integer",
    note = "name an integer field, or a method that returns one, such as `other.len()`"
)]
pub trait Operand: Copy {
    /// Other crates cannot name this type, so no code of theirs gives the length of a pointer.
    const SEAL: Seal;

    /// Its value.
    fn term(self) -> Term;
}

macro_rules! operands {
    ($($int:ty)*) => {$(
        impl Operand for $int {
            const SEAL: Seal = Seal;

            #[inline(always)]
            fn term(self) -> Term {
                i64::try_from(self).or(Err(Fault::Overflow))
            }
        }

        #[diagnostic::do_not_recommend]
        impl Operand for NonZero<$int> {
            const SEAL: Seal = Seal;

            #[inline(always)]
            fn term(self) -> Term {
                self.get().term()
            }
        }
    )*};
}

operands!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

/// What `checked_mul` and the like give.
#[diagnostic::do_not_recommend]
impl<T: Operand> Operand for Option<T> {
    const SEAL: Seal = Seal;

    #[inline(always)]
    fn term(self) -> Term {
        self.ok_or(Fault::Overflow)?.term()
    }
}

impl Operand for bool {
    const SEAL: Seal = Seal;

    #[inline(always)]
    fn term(self) -> Term {
        Ok(self.into())
    }
}

/// `a + b`.
#[inline(always)]
pub fn add(a: i64, b: i64) -> Term {
    a.checked_add(b).ok_or(Fault::Overflow)
}

/// `a - b`.
#[inline(always)]
pub fn sub(a: i64, b: i64) -> Term {
    a.checked_sub(b).ok_or(Fault::Overflow)
}

/// Two negative sides would multiply to a plausible length, so factors are checked one by one.
#[inline(always)]
fn factors(a: i64, b: i64, result: Option<i64>, fault: Fault) -> Term {
    if a < 0 || b < 0 { Err(Fault::Negative) } else { result.ok_or(fault) }
}

/// `a * b`.
#[inline(always)]
pub fn mul(a: i64, b: i64) -> Term {
    factors(a, b, a.checked_mul(b), Fault::Overflow)
}

/// `a / b`.
#[inline(always)]
pub fn div(a: i64, b: i64) -> Term {
    factors(a, b, a.checked_div(b), Fault::Division)
}

/// `a % b`.
#[inline(always)]
pub fn rem(a: i64, b: i64) -> Term {
    factors(a, b, a.checked_rem(b), Fault::Division)
}

/// `a << b`.
#[inline(always)]
pub fn shl(a: i64, b: i64) -> Term {
    let factor = if (0..63).contains(&b) { a.checked_mul(1 << b) } else { None };
    factors(a, b, factor, Fault::Overflow)
}

/// `a >> b`.
#[inline(always)]
pub fn shr(a: i64, b: i64) -> Term {
    factors(a, b, Some(a >> b.clamp(0, 63)), Fault::Overflow)
}

/// `a.pow(b)`.
#[inline]
pub fn pow(a: i64, b: i64) -> Term {
    factors(a, b, u32::try_from(b).ok().and_then(|b| a.checked_pow(b)), Fault::Overflow)
}

/// `a.div_ceil(b)`.
#[inline]
pub fn div_ceil(a: i64, b: i64) -> Term {
    Ok(div(a, b)? + i64::from(rem(a, b)? > 0))
}

/// `items.sum()`.
pub fn sum<'a, T: Operand + 'a>(mut items: impl Iterator<Item = &'a T>) -> Term {
    items.try_fold(0, |all, item| add(all, item.term()?))
}

/// `items.product()`.
pub fn product<'a, T: Operand + 'a>(mut items: impl Iterator<Item = &'a T>) -> Term {
    items.try_fold(1, |all, item| mul(all, item.term()?))
}

/// Hands an integer to the user's code.
#[inline(always)]
pub fn cast<T: TryFrom<i64>>(value: i64) -> Result<T, Fault> {
    T::try_from(value).or(Err(if value < 0 { Fault::Negative } else { Fault::Overflow }))
}

/// A method, so that it is found on whatever dereferences to an array or a slice.
pub trait Indices {
    /// The end of its indices.
    fn __end(&self) -> usize;
}

impl<T> Indices for [T] {
    #[inline(always)]
    fn __end(&self) -> usize {
        self.len()
    }
}

/// `items[index]`, which `get` spells, so that a type's own `Index` has the meaning it has in Rust.
#[inline(always)]
pub fn item<'a, C: ?Sized, T: ?Sized>(
    items: &'a C,
    index: i64,
    bound: impl FnOnce(&C) -> Option<usize>,
    get: impl FnOnce(&'a C, usize) -> &'a T,
) -> Result<&'a T, Fault> {
    match usize::try_from(index) {
        Ok(index) if bound(items).is_none_or(|end| index < end) => Ok(get(items, index)),
        _ => Err(Fault::Index),
    }
}

/// `items[index]` in a `raw` struct, where the sender must not be able to resize `items`.
#[inline(always)]
pub fn array_item<T, const N: usize>(items: &[T; N], index: i64) -> Result<&T, Fault> {
    usize::try_from(index).ok().and_then(|index| items.get(index)).ok_or(Fault::Index)
}
