//! Scalars of any type, as numbers and as text.

use dt_core::F128;
use dt_file::Value;

/// The nearest `f64` to a number. A `bool` is 0 or 1.
#[inline]
pub fn nearest(value: &Value) -> Option<f64> {
    Some(match *value {
        Value::F64(number) => number,
        Value::F32(number) => number.into(),
        Value::F128(number) => number.to_f64(),
        Value::Unsigned(number) => number as f64,
        Value::Signed(number) => number as f64,
        Value::Bool(truth) => truth.into(),
        _ => return None,
    })
}

/// The `f64` that is the same number, if any is.
pub fn exact(value: &Value) -> Option<f64> {
    nearest(value).filter(|&near| match *value {
        Value::F128(number) => near.is_nan() || F128::from(near).to_bits() == number.to_bits(),
        // Casts saturate, so the greatest of each would seem to come back.
        Value::Unsigned(number) => near as u128 == number && number != u128::MAX,
        Value::Signed(number) => near as i128 == number && number != i128::MAX,
        _ => true,
    })
}

/// A finite number in C's hexadecimal notation, which is exact.
fn hexadecimal(number: F128) -> String {
    let bits = number.to_bits();
    let sign = if bits >> 127 == 1 { "-" } else { "" };
    let exponent = (bits >> 112 & 0x7fff) as i32;
    let fraction = bits & ((1 << 112) - 1);
    format!("{sign}0x{}.{fraction:028x}p{:+}", exponent.min(1), exponent.max(1) - 16383)
}

/// A scalar with all its digits.
pub fn spell(value: &Value) -> String {
    match value {
        Value::Bool(truth) => truth.to_string(),
        Value::Char(character) => format!("{character:?}"),
        Value::Unsigned(number) => number.to_string(),
        Value::Signed(number) => number.to_string(),
        Value::F32(number) => format!("{number:?}"),
        Value::F64(number) => format!("{number:?}"),
        Value::F128(number) => {
            exact(value).map_or_else(|| hexadecimal(*number), |number| format!("{number:?}"))
        }
        other => format!("{other:?}"),
    }
}
