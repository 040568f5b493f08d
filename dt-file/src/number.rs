//! Scalars as bits, and exact conversion between any two kinds of number.

use dt_core::ByteOrder;
use dt_core::type_map::Scalar;

/// The bits of a scalar.
#[inline]
pub(crate) fn bits(bytes: &[u8], order: ByteOrder) -> u128 {
    let big = match *bytes {
        [a, b, c, d] => u32::from_be_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_be_bytes([a, b, c, d, e, f, g, h]).into(),
        _ => bytes.iter().fold(0, |bits: u128, &byte| bits << 8 | u128::from(byte)),
    };
    if order == ByteOrder::Big { big } else { big.swap_bytes() >> (128 - 8 * bytes.len()) }
}

/// The reverse.
#[inline]
pub(crate) fn put(bits: u128, bytes: &mut [u8], order: ByteOrder) {
    let big = if order == ByteOrder::Big { bits } else { bits.swap_bytes() >> (128 - 8 * bytes.len()) };
    match bytes.len() {
        4 => bytes.copy_from_slice(&(big as u32).to_be_bytes()),
        8 => bytes.copy_from_slice(&(big as u64).to_be_bytes()),
        len => bytes.copy_from_slice(&big.to_be_bytes()[16 - len..]),
    }
}

/// How a kind of number is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Unsigned {
        bits: u32,
    },
    Signed {
        bits: u32,
    },
    /// IEEE 754, with so many bits for each.
    Float {
        exponent: u32,
        fraction: u32,
    },
}

#[derive(Clone, Copy)]
enum Magnitude {
    Zero,
    /// An odd number times a power of two.
    Finite(u128, i32),
    Infinite,
    /// With its payload, from the highest bit on.
    Nan(u128),
}

fn finite(number: u128, power: i32) -> Magnitude {
    match number.trailing_zeros() {
        128 => Magnitude::Zero,
        zeros => Magnitude::Finite(number >> zeros, power + zeros as i32),
    }
}

fn mask(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

impl Format {
    pub(crate) const F32: Self = Self::Float { exponent: 8, fraction: 23 };
    const F64: Self = Self::Float { exponent: 11, fraction: 52 };

    /// `bool` and `char` are no numbers.
    pub(crate) fn of(scalar: Scalar) -> Option<Self> {
        let bits = 8 * scalar.width() as u32;
        Some(match scalar {
            Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 | Scalar::U128 => Self::Unsigned { bits },
            Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 | Scalar::I128 => Self::Signed { bits },
            Scalar::F16 => Self::Float { exponent: 5, fraction: 10 },
            Scalar::Bf16 => Self::Float { exponent: 8, fraction: 7 },
            Scalar::F32 => Self::F32,
            Scalar::F64 => Self::F64,
            Scalar::F128 => Self::Float { exponent: 15, fraction: 112 },
            _ => return None,
        })
    }

    /// The same number in another format, if it fits exactly. A NaN stays one, with as much of its payload as fits.
    #[inline]
    pub(crate) fn convert(self, number: u128, to: Self) -> Option<u128> {
        match (self, to) {
            (Self::F32, Self::F64) if !f32::from_bits(number as u32).is_nan() => {
                Some(f64::from(f32::from_bits(number as u32)).to_bits().into())
            }
            (Self::Unsigned { .. }, Self::Unsigned { bits }) => (number <= mask(bits)).then_some(number),
            _ => {
                let (is_negative, magnitude) = self.split(number);
                to.join(is_negative, magnitude)
            }
        }
    }

    fn split(self, number: u128) -> (bool, Magnitude) {
        match self {
            Self::Signed { bits } if number >> (bits - 1) == 1 => {
                (true, finite(number.wrapping_neg() & mask(bits), 0))
            }
            Self::Unsigned { .. } | Self::Signed { .. } => (false, finite(number, 0)),
            Self::Float { exponent, fraction } => {
                let least = 1 - mask(exponent - 1) as i32 - fraction as i32;
                let digits = number & mask(fraction);
                let magnitude = match number >> fraction & mask(exponent) {
                    0 => finite(digits, least),
                    power if power < mask(exponent) => {
                        finite(digits | 1 << fraction, least + power as i32 - 1)
                    }
                    _ if digits == 0 => Magnitude::Infinite,
                    _ => Magnitude::Nan(digits << (128 - fraction)),
                };
                (number >> (exponent + fraction) == 1, magnitude)
            }
        }
    }

    fn join(self, is_negative: bool, magnitude: Magnitude) -> Option<u128> {
        let whole = || match magnitude {
            Magnitude::Zero => Some(0),
            Magnitude::Finite(odd, power @ 0..) if power as u32 <= odd.leading_zeros() => Some(odd << power),
            _ => None,
        };
        match self {
            Self::Unsigned { bits } => {
                whole().filter(|&whole| whole <= if is_negative { 0 } else { mask(bits) })
            }
            Self::Signed { bits } if is_negative => {
                Some(whole().filter(|&whole| whole <= 1 << (bits - 1))?.wrapping_neg() & mask(bits))
            }
            Self::Signed { bits } => whole().filter(|&whole| whole <= mask(bits - 1)),
            Self::Float { exponent, fraction } => {
                let infinity = mask(exponent) << fraction;
                let unsigned = match magnitude {
                    Magnitude::Zero => 0,
                    Magnitude::Infinite => infinity,
                    Magnitude::Nan(payload) => infinity | (payload >> (128 - fraction)).max(1),
                    Magnitude::Finite(odd, power) => {
                        let least = 1 - mask(exponent - 1) as i32 - fraction as i32;
                        // The power of two of the last digit that this format has for such a number.
                        let last = (power + odd.ilog2() as i32 - fraction as i32).max(least);
                        let steps = (last - least) as u128;
                        if power < last || steps >= mask(exponent) - 1 {
                            return None;
                        }
                        // The leading digit adds one to the exponent, unless the number is subnormal.
                        (steps << fraction) + (odd << (power - last))
                    }
                };
                Some(u128::from(is_negative) << (exponent + fraction) | unsigned)
            }
        }
    }
}
