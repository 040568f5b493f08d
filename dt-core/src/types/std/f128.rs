//! IEEE 754 binary128, the `long double` of external32.

/// An IEEE 754 binary128 number: `MPI_LONG_DOUBLE` and `MPI_REAL16` on the wire.
///
/// It is storage with conversions, not arithmetic, and equality compares bits. It is not the x87
/// format that C's `long double` has in memory on x86.
///
/// ```
/// use dt_core::F128;
///
/// assert_eq!(dt_core::pack(&F128::from(3.0))?[..4], [0x40, 0x00, 0x80, 0x00]);
/// assert_eq!(F128::from(0.1).to_f64(), 0.1);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct F128(u128);

const FRACTION: u32 = 112;
const BIAS: i32 = 16383;
const ALL_ONES: i32 = 0x7fff;
/// How many more fraction bits it has than `f64`.
const EXTRA: u32 = FRACTION - 52;

impl F128 {
    /// The number with these bits.
    pub const fn from_bits(bits: u128) -> Self {
        Self(bits)
    }

    /// Its bits.
    pub const fn to_bits(self) -> u128 {
        self.0
    }

    /// The nearest `f64`, ties to even. Too large a number gives infinity, and a NaN stays one.
    pub fn to_f64(self) -> f64 {
        let sign = ((self.0 >> 127) as u64) << 63;
        let biased = (self.0 >> FRACTION) as i32 & ALL_ONES;
        let fraction = self.0 & ((1 << FRACTION) - 1);
        let exponent = biased - BIAS;
        let magnitude = if biased == ALL_ONES && fraction != 0 {
            let payload = (fraction >> EXTRA) as u64;
            f64::INFINITY.to_bits() | if payload == 0 { 1 << 51 } else { payload }
        } else if exponent > 1023 {
            f64::INFINITY.to_bits()
        } else if exponent < -1075 {
            0
        } else {
            let significand = fraction | 1 << FRACTION;
            let dropped = EXTRA + (-1022 - exponent).max(0) as u32;
            let kept = (significand >> dropped) as u64;
            let rest = significand & ((1 << dropped) - 1);
            let half = 1 << (dropped - 1);
            let up = rest > half || (rest == half && kept & 1 == 1);
            // The leading bit of `kept`, and any carry from rounding, add to the exponent.
            (((exponent + 1022).max(0) as u64) << 52) + kept + u64::from(up)
        };
        f64::from_bits(sign | magnitude)
    }

    pub(crate) const fn from_ne_bytes(bytes: [u8; 16]) -> Self {
        Self(u128::from_ne_bytes(bytes))
    }

    pub(crate) const fn to_ne_bytes(self) -> [u8; 16] {
        self.0.to_ne_bytes()
    }
}

/// Exact, NaN payloads too.
impl From<f64> for F128 {
    fn from(value: f64) -> Self {
        let bits = value.to_bits();
        let fraction = bits & ((1 << 52) - 1);
        let (biased, fraction) = match (bits >> 52) as i32 & 0x7ff {
            0x7ff => (ALL_ONES, fraction),
            0 if fraction == 0 => (0, 0),
            0 => {
                let shift = fraction.leading_zeros() - 11;
                (BIAS - 1022 - shift as i32, (fraction << shift) & ((1 << 52) - 1))
            }
            biased => (biased - 1023 + BIAS, fraction),
        };
        Self(u128::from(bits >> 63) << 127 | (biased as u128) << FRACTION | u128::from(fraction) << EXTRA)
    }
}
