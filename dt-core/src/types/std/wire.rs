//! `#[datatype(wire = ...)]`: scalars that travel in another width, exactly or not at all.

use super::f128::F128;
use crate::error::{Error, Result, error};
use crate::type_map::{Kind, TypeMap};
use crate::walk::Walk;
use core::any::type_name;
use core::fmt::Display;

/// The wire type of C's `char`, whose sign differs between hosts: a `u8` with the same bits.
///
/// ```
/// #[derive(dt_core::Datatype)]
/// struct Label(#[datatype(wire = dt_core::CChar)] [std::ffi::c_char; 2]);
///
/// assert_eq!(dt_core::pack(&Label([b'a' as _, 0xe9_u8 as _]))?, [b'a', 0xe9]);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub enum CChar {}

type Cast<T, Number> = fn(T) -> (Number, bool);

/// A type that can follow `wire =` on scalars of type `T`.
#[diagnostic::on_unimplemented(
    message = "`{T}` cannot be sent with `wire = {Self}`",
    note = "integers, `bool` and `char` take an integer type, floats take `f32`, `f64` or `F128`, and `c_char` takes `CChar`"
)]
pub trait WireFor<T> {
    /// What goes on the wire.
    type Number: Walk;
    /// Whether every value keeps its bits, whatever the two types are.
    const SAME_BITS: bool = false;
    /// Converts for sending.
    fn write(value: T) -> Result<Self::Number>;
    /// Converts after receiving.
    fn read(number: Self::Number) -> Result<T>;
    /// Converts for sending with no branch, and tells whether `write` is sure to give the same.
    const CAST: Option<Cast<T, Self::Number>> = None;
}

#[cold]
fn unfit(value: &dyn Display, into: &str) -> Error {
    error!(OutOfRange, "{value} does not fit in {into}")
}

#[inline(always)]
fn exactly<A: Copy + Display, B: TryFrom<A>>(value: A) -> Result<B> {
    B::try_from(value).map_err(|_| unfit(&{ value }, type_name::<B>()))
}

macro_rules! wire_for {
    ($wire:ty, $type:ty, $number:ty, $same:expr, $write:expr, $read:expr $(, $cast:expr)?) => {
        #[diagnostic::do_not_recommend]
        impl WireFor<$type> for $wire {
            type Number = $number;
            const SAME_BITS: bool = $same;
            $(const CAST: Option<Cast<$type, $number>> = Some($cast);)?

            #[inline(always)]
            fn write(value: $type) -> Result<$number> {
                $write(value)
            }

            #[inline(always)]
            fn read(number: $number) -> Result<$type> {
                $read(number)
            }
        }
    };
}

macro_rules! integers {
    ($($wire:ty)*) => {$(
        integers!($wire: u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
        wire_for!($wire, bool, $wire, false, |flag| Ok(<$wire>::from(flag)), |number| Ok(number != 0));
        wire_for!($wire, char, $wire, false, |c| exactly(u32::from(c)), |number| {
            let code = u32::try_from(number).ok().and_then(char::from_u32);
            code.ok_or_else(|| error!(InvalidValue, "{number:#x} is not a char"))
        });
    )*};
    ($wire:ty: $($type:ty)*) => {$(
        wire_for!($wire, $type, $wire, same_scalar(<$wire as Walk>::MAP, <$type as Walk>::MAP), exactly, exactly, |value| {
            (value as $wire, <$wire>::try_from(value).is_ok())
        });
    )*};
}

const fn same_scalar(a: &TypeMap, b: &TypeMap) -> bool {
    matches!((a.kind, b.kind), (Kind::Scalar(x), Kind::Scalar(y)) if x as u8 == y as u8 && a.extent == b.extent)
}

/// A NaN's payload is moved by hand: a cast may change it, and may set its quiet bit.
fn widen(value: f32) -> f64 {
    let bits = u64::from(value.to_bits());
    if value.is_nan() {
        f64::from_bits(bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29)
    } else {
        value.into()
    }
}

fn narrow(value: f64) -> Result<f32> {
    let bits = value.to_bits();
    let nan = (bits >> 63 << 31 | 0xff << 23 | (bits >> 29) & 0x7f_ffff) as u32;
    let narrow = if value.is_nan() { f32::from_bits(nan) } else { value as f32 };
    if widen(narrow).to_bits() == bits { Ok(narrow) } else { Err(unfit(&value, "f32 exactly")) }
}

fn from_quad(value: F128) -> Result<f64> {
    let narrow = value.to_f64();
    if F128::from(narrow) == value {
        Ok(narrow)
    } else {
        Err(unfit(&format_args!("a binary128 near {narrow:e}"), "f64 exactly"))
    }
}

integers!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128);
wire_for!(CChar, u8, u8, true, Ok, Ok);
wire_for!(CChar, i8, u8, true, |c| Ok(c as u8), |byte| Ok(byte as i8));
wire_for!(f32, f32, f32, true, Ok, Ok);
wire_for!(f64, f64, f64, true, Ok, Ok);
wire_for!(f64, f32, f64, false, |x| Ok(widen(x)), narrow, |x| (x.into(), !x.is_nan()));
wire_for!(f32, f64, f32, false, narrow, |x| Ok(widen(x)), |x| (x as f32, f64::from(x as f32) == x));
wire_for!(F128, f64, F128, false, |x| Ok(F128::from(x)), from_quad);
wire_for!(F128, f32, F128, false, |x| Ok(F128::from(widen(x))), |x| narrow(from_quad(x)?));
