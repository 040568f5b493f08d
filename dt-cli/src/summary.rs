//! The range and the mean of many scalars of one type.

use crate::number::{nearest, spell};
use dt_file::Value;
use std::fmt;

/// A power of two that keeps any sum of finite numbers finite.
const SHRINK: f64 = 1.0 / (1_u128 << 64) as f64;

#[derive(Default)]
pub struct Summary {
    /// Of those that are not NaN.
    numbers: u64,
    nans: u64,
    /// The least and the greatest.
    range: Option<[Value; 2]>,
    sum: f64,
    shrunk_sum: f64,
}

#[inline]
fn is_less(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::F64(a), Value::F64(b)) => a < b,
        (Value::Unsigned(a), Value::Unsigned(b)) => a < b,
        (Value::Signed(a), Value::Signed(b)) => a < b,
        (Value::Char(a), Value::Char(b)) => a < b,
        _ => nearest(a) < nearest(b),
    }
}

impl Summary {
    #[inline]
    pub fn add(&mut self, value: Value) {
        let number = nearest(&value).unwrap_or(0.0);
        if number.is_nan() {
            self.nans += 1;
            return;
        }
        self.numbers += 1;
        self.sum += number;
        self.shrunk_sum += number * SHRINK;
        match &mut self.range {
            Some([least, _]) if is_less(&value, least) => *least = value,
            Some([_, greatest]) if is_less(greatest, &value) => *greatest = value,
            Some(_) => {}
            None => self.range = Some([value.clone(), value]),
        }
    }

    pub fn count(&self) -> u64 {
        self.numbers + self.nans
    }

    /// To seven digits.
    fn mean(&self) -> f64 {
        let count = self.numbers as f64;
        let mean = if self.sum.is_finite() { self.sum / count } else { self.shrunk_sum / count / SHRINK };
        format!("{mean:.6e}").parse().unwrap_or(mean)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.range {
            None if self.nans == 0 => return Ok(()),
            None => return f.write_str("NaN"),
            Some([least, greatest]) if least == greatest => f.write_str(&spell(least))?,
            Some([Value::Bool(_), _]) => write!(f, "{} true", self.sum)?,
            Some([least @ Value::Char(_), greatest]) => write!(f, "{} to {}", spell(least), spell(greatest))?,
            Some([least, greatest]) => {
                write!(f, "{} to {}, mean {:?}", spell(least), spell(greatest), self.mean())?
            }
        }
        if self.nans > 0 { write!(f, ", and {} NaN", self.nans) } else { Ok(()) }
    }
}
