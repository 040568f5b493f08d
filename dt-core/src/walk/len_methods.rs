//! The checked forms of std's integer methods in a `len`.
//!
//! The derive cannot see the type of a receiver, and a type of the user's may have an `abs` of its own. So it leaves
//! each call as it is, and asks first whether the receiver is an integer on which that call would panic or overflow.

use super::len::{self as length, Fault};
use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::sync::Arc;
use core::ops::RangeInclusive;

/// The exact result of a method, if it is one whose result does not depend on the type of its integers.
#[inline(always)]
fn exact(method: &str, a: i128, arguments: &[i128]) -> Option<Result<i128, Fault>> {
    let fits = |result: Option<i128>| result.ok_or(Fault::Overflow);
    let divides = |result: Option<i128>| result.ok_or(Fault::Division);
    let is_defined = |result: Option<i128>| result.ok_or(Fault::Undefined);
    let ceiling = |b: i128| Some(a.checked_div(b)? + i128::from(a % b != 0 && (a < 0) == (b < 0)));
    Some(match (method, arguments) {
        ("abs" | "unsigned_abs", []) => fits(a.checked_abs()),
        ("neg", []) => fits(a.checked_neg()),
        ("signum", []) => Ok(a.signum()),
        ("isqrt", []) => is_defined(a.checked_isqrt()),
        ("ilog2", []) => is_defined(a.checked_ilog2().map(i128::from)),
        ("ilog10", []) => is_defined(a.checked_ilog10().map(i128::from)),
        ("next_power_of_two", []) => {
            fits(a.unsigned_abs().checked_next_power_of_two().and_then(|it| it.try_into().ok()))
        }
        ("ilog", &[b]) => is_defined(a.checked_ilog(b).map(i128::from)),
        ("add", &[b]) => fits(a.checked_add(b)),
        ("sub", &[b]) => fits(a.checked_sub(b)),
        ("mul", &[b]) => fits(a.checked_mul(b)),
        ("pow", &[b]) => fits(u32::try_from(b).ok().and_then(|b| a.checked_pow(b))),
        ("abs_diff", &[b]) => fits(a.abs_diff(b).try_into().ok()),
        ("min", &[b]) => Ok(a.min(b)),
        ("max", &[b]) => Ok(a.max(b)),
        ("div", &[b]) => divides(a.checked_div(b)),
        ("rem", &[b]) => divides(a.checked_rem(b)),
        ("div_euclid", &[b]) => divides(a.checked_div_euclid(b)),
        ("rem_euclid", &[b]) => divides(a.checked_rem_euclid(b)),
        ("div_ceil", &[b]) => divides(ceiling(b)),
        ("next_multiple_of", &[b]) => divides(ceiling(b)).and_then(|times| fits(times.checked_mul(b))),
        ("clamp", &[least, most]) => is_defined((least <= most).then(|| a.clamp(least, most))),
        _ => return None,
    })
}

/// One step of the text of a `len` rule, as the derive's code computes it: an operator such as `<<`, or a method of
/// std's integers such as `.abs_diff`, with the receiver first.
///
/// It is `None` if only the program could tell, and `Some(None)` if the step has no value.
pub fn len_step(name: &str, operands: &[i64]) -> Option<Option<i64>> {
    let term = match (name, operands) {
        ("+", &[a, b]) => length::add(a, b),
        ("-", &[a, b]) => length::sub(a, b),
        ("*", &[a, b]) => length::mul(a, b),
        ("/", &[a, b]) => length::div(a, b),
        ("%", &[a, b]) => length::rem(a, b),
        ("<<", &[a, b]) => length::shl(a, b),
        (">>", &[a, b]) => length::shr(a, b),
        (_, [receiver, arguments @ ..]) if arguments.len() <= 2 => {
            let wide = [0, 1].map(|nth| arguments.get(nth).map_or(0, |&argument| argument.into()));
            let result = exact(name.strip_prefix('.')?, (*receiver).into(), &wide[..arguments.len()])?;
            result.and_then(|result| result.try_into().or(Err(Fault::Overflow)))
        }
        _ => return None,
    };
    Some(term.ok())
}

/// One of std's integers, or a pointer to one.
pub trait Integer {
    /// The values of its type, as far as an `i128` has them.
    const RANGE: RangeInclusive<i128>;
    /// Those of its type.
    const BITS: u32;

    /// Its value.
    fn wide(&self) -> Result<i128, Fault>;
}

macro_rules! integers {
    ($($int:ty)*) => {$(
        impl Integer for $int {
            const RANGE: RangeInclusive<i128> = Self::MIN as i128..=(Self::MAX as u128 & i128::MAX as u128) as i128;
            const BITS: u32 = Self::BITS;

            #[inline(always)]
            fn wide(&self) -> Result<i128, Fault> {
                i128::try_from(*self).or(Err(Fault::Overflow))
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<T: Integer> Integer for $pointer {
            const RANGE: RangeInclusive<i128> = T::RANGE;
            const BITS: u32 = T::BITS;

            #[inline(always)]
            fn wide(&self) -> Result<i128, Fault> {
                T::wide(self)
            }
        }
    )*};
}

pointers!(&T, Box<T>, Rc<T>, Arc<T>);

/// The arguments of a method of an integer.
pub trait Arguments {
    /// Their values, and how many there are.
    fn wide(&self) -> Result<([i128; 2], usize), Fault>;
}

impl Arguments for () {
    #[inline(always)]
    fn wide(&self) -> Result<([i128; 2], usize), Fault> {
        Ok(([0, 0], 0))
    }
}

impl<A: Integer> Arguments for (A,) {
    #[inline(always)]
    fn wide(&self) -> Result<([i128; 2], usize), Fault> {
        Ok(([self.0.wide()?, 0], 1))
    }
}

impl<A: Integer, B: Integer> Arguments for (A, B) {
    #[inline(always)]
    fn wide(&self) -> Result<([i128; 2], usize), Fault> {
        Ok(([self.0.wide()?, self.1.wide()?], 2))
    }
}

/// `Receiver(&value).check_call(..)` finds the inherent method if the value is an integer, and else that of [`NoInteger`].
#[derive(Debug)]
pub struct Receiver<'a, T: ?Sized>(pub &'a T);

impl<T: Integer> Receiver<'_, T> {
    /// Refuses a call that would panic or overflow.
    #[inline(always)]
    pub fn check_call(&self, method: &str, arguments: &impl Arguments) -> Result<(), Fault> {
        let a = self.0.wide()?;
        let (arguments, count) = arguments.wide()?;
        let fits = |method| match exact(method, a, &arguments[..count]).transpose()? {
            Some(result) if !T::RANGE.contains(&result) => Err(Fault::Overflow),
            _ => Ok(()),
        };
        match (method, arguments[0]) {
            ("by_zero", 0) => Err(Fault::Division),
            ("shift", bits) if !(0..T::BITS.into()).contains(&bits) => Err(Fault::Overflow),
            // The least integer has no remainder by -1, since it has no quotient.
            ("rem" | "rem_euclid", _) => fits("div"),
            _ => fits(method),
        }
    }
}

/// The same for the `sum` or the `product` of an iterator.
#[derive(Debug)]
pub struct Folded<I>(pub I);

impl<I: Iterator<Item: Integer>> Folded<I> {
    /// Refuses integers whose `add` or `mul` would overflow.
    #[inline]
    pub fn check_fold(mut self, method: &str) -> Result<(), Fault> {
        let step = |all: i128, item: I::Item| match exact(method, all, &[item.wide()?]) {
            Some(Ok(all)) if I::Item::RANGE.contains(&all) => Ok(all),
            _ => Err(Fault::Overflow),
        };
        self.0.try_fold(i128::from(method == "mul"), step).map(drop)
    }
}

/// The fallback of those two.
pub trait NoInteger: Sized {
    /// The items are of another type.
    #[inline(always)]
    fn check_fold(self, _method: &str) -> Result<(), Fault> {
        Ok(())
    }

    /// The method is the user's own.
    #[inline(always)]
    fn check_call<A>(&self, _method: &str, _arguments: &A) -> Result<(), Fault> {
        Ok(())
    }
}

impl<T: ?Sized> NoInteger for Receiver<'_, T> {}
impl<I> NoInteger for Folded<I> {}
