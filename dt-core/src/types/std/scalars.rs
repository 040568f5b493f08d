//! Walks scalars, as they are or with `wire`.
#![allow(unsafe_code)]

use super::f128::F128;
use super::wire::WireFor;
use crate::error::{Error, error};
use crate::type_map::{Kind, Repr, Scalar, TypeMap};
use crate::walk::{Out, Plain, Visit, VisitMut, Walk, Walked, Wire, atom, codec, read_as, write_as};
use core::num::NonZero;

macro_rules! numbers {
    ($($number:ty => $scalar:ident),*) => {$(
        // SAFETY: any bytes of the scalar's width are a value of this type.
        #[diagnostic::do_not_recommend]
        unsafe impl Walk for $number {
            type Marker = ();
            const MAP: &'static TypeMap = &TypeMap::number::<Self>(Scalar::$scalar);

            #[inline(always)]
            fn blank() -> Self {
                Self::from_ne_bytes([0; size_of::<Self>()])
            }

            #[inline(always)]
            fn walk<V: Visit>(&self, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
                v.scalar(at, self.to_ne_bytes())
            }

            #[inline(always)]
            fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
                let (at, bytes) = v.scalar(at)?;
                *self = Self::from_ne_bytes(bytes);
                Ok(at)
            }
        }
    )*};
}

numbers!(u8 => U8, u16 => U16, u32 => U32, u64 => U64, u128 => U128);
numbers!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, i128 => I128);
numbers!(f32 => F32, f64 => F64, F128 => F128);
#[cfg(feature = "half")]
numbers!(half::f16 => F16, half::bf16 => Bf16);

/// A type that travels as the number `$wire`, of which `$read` may refuse some values.
macro_rules! checked {
    ($type:ty as $wire:ty => $scalar:ident, $repr:ident, any_bytes: $any:expr, $blank:expr, $write:expr, $read:expr) => {
        // SAFETY: the map calls the type a number only when its memory is the wire's number.
        #[diagnostic::do_not_recommend]
        unsafe impl Walk for $type {
            type Marker = ();
            const MAP: &'static TypeMap = &if $any {
                TypeMap::number::<Self>(Scalar::$scalar)
            } else {
                TypeMap::checked::<Self>(Scalar::$scalar).with_codec(codec::<Self, Plain>())
            }
            .with_repr(Repr::$repr);

            #[inline(always)]
            fn blank() -> Self {
                $blank
            }

            #[inline(always)]
            fn walk<V: Visit>(&self, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
                <$wire as Walk>::walk(&$write(*self), v, at, ())
            }

            #[inline(always)]
            fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
                let (at, bytes) = v.scalar(at)?;
                *self = v.check(&at, size_of::<$wire>(), $read(<$wire>::from_ne_bytes(bytes)))?;
                Ok(at)
            }
        }
    };
}

#[inline(always)]
fn host_sized<W: Copy + Into<i128>, T: TryFrom<W>>(wire: W) -> Result<T, Error> {
    T::try_from(wire)
        .map_err(|_| error!(OutOfRange, "{} does not fit this host's {} bits", wire.into(), usize::BITS))
}

#[inline(always)]
fn non_zero<T>(value: Option<T>) -> Result<T, Error> {
    value.ok_or_else(|| error!(InvalidValue, "0 is not a NonZero"))
}

#[inline(always)]
fn character(code: u32) -> Result<char, Error> {
    char::from_u32(code).ok_or_else(|| error!(InvalidValue, "{:#x} is not a char", { code }))
}

checked!(bool as u8 => Bool, Builtin, any_bytes: false, false, u8::from, |byte| Ok(byte != 0));
checked!(char as u32 => Char, Builtin, any_bytes: false, '\0', u32::from, character);
checked!(usize as u64 => U64, USIZE, any_bytes: usize::BITS == 64, 0, |n| n as u64, host_sized);
checked!(isize as i64 => I64, USIZE, any_bytes: usize::BITS == 64, 0, |n| n as i64, host_sized);

macro_rules! non_zeros {
    ($($int:ty as $wire:ty => $scalar:ident $repr:ident by $narrow:expr),*) => {$(
        checked!(
            NonZero<$int> as $wire => $scalar, $repr, any_bytes: false, Self::MAX,
            |n: Self| n.get() as $wire,
            |wire| non_zero(Self::new($narrow(wire)?))
        );
    )*};
}

non_zeros!(u8 as u8 => U8 Builtin by Ok::<_, Error>, u16 as u16 => U16 Builtin by Ok::<_, Error>, u32 as u32 => U32 Builtin by Ok::<_, Error>);
non_zeros!(i8 as i8 => I8 Builtin by Ok::<_, Error>, i16 as i16 => I16 Builtin by Ok::<_, Error>, i32 as i32 => I32 Builtin by Ok::<_, Error>);
non_zeros!(u64 as u64 => U64 Builtin by Ok::<_, Error>, u128 as u128 => U128 Builtin by Ok::<_, Error>, usize as u64 => U64 USIZE by host_sized);
non_zeros!(i64 as i64 => I64 Builtin by Ok::<_, Error>, i128 as i128 => I128 Builtin by Ok::<_, Error>, isize as i64 => I64 USIZE by host_sized);

const fn wire_scalar(map: &TypeMap) -> Scalar {
    let Kind::Scalar(scalar) = map.kind else { unreachable!() };
    scalar
}

macro_rules! convertible {
    ($($type:ty)*) => {$(
        // SAFETY: the map calls the type a number only when it has the wire number's bits.
        #[diagnostic::do_not_recommend]
        unsafe impl<W: WireFor<$type>> Walk<Wire<W>> for $type {
            type Marker = ();
            const MAP: &'static TypeMap = &{
                let wire = <W::Number as Walk>::MAP;
                if W::SAME_BITS {
                    let repr = if size_of::<Self>() == 1 { Repr::Builtin } else { Repr::Rust };
                    TypeMap::number::<Self>(wire_scalar(wire)).with_repr(repr)
                } else {
                    TypeMap::converted::<Self>(wire).with_codec(codec::<Self, Wire<W>>())
                }
            };

            #[inline(always)]
            fn blank() -> Self {
                Self::default()
            }

            const CASTS_TO_WIRE: bool = W::CAST.is_some();

            #[inline(always)]
            fn cast_to_wire<const SWAP: bool>(&self, out: &mut Out) -> bool {
                let Some((number, is_sure)) = W::CAST.map(|cast| cast(*self)) else { return false };
                atom::encode::<W::Number, Plain, SWAP>(&number, out).is_ok() & is_sure
            }

            #[inline(always)]
            fn walk<V: Visit>(&self, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
                write_as(v, at, W::write(*self))
            }

            #[inline(always)]
            fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
                read_as(v, at, self, W::read)
            }
        }
    )*};
}

convertible!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 bool char);
