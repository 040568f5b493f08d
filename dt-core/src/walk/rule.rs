//! What the length of a sequence must satisfy.

use super::LenValue;
use crate::error::{Result, error};

/// Where the number of elements comes from.
#[derive(Clone, Copy, Debug)]
pub enum Count {
    /// The type: an array.
    Inline,
    /// The dimensions in front of the elements.
    #[cfg_attr(not(any(feature = "ndarray", feature = "nalgebra")), allow(dead_code))]
    Dimensions,
    /// A `u64` in front of the elements.
    OnWire,
    /// A `len` expression.
    Given(LenValue),
    /// A `u64` in front of the elements, and a `len` that a receiver can only compute later.
    Late(LenValue),
}

/// What a sequence's length must satisfy.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub(crate) count: Count,
    pub(crate) max: u64,
    /// What holds the elements, for messages.
    pub(crate) holder: &'static str,
    /// Whether the elements keep their address when their holder moves.
    pub(crate) stays: bool,
    /// Whether a given length is a field's `len`, and not one that the walk has come by otherwise.
    pub(crate) is_declared: bool,
}

impl Rule {
    pub(crate) const ARRAY: Self = Self::new(Count::Inline, "array");

    #[inline(always)]
    pub(crate) const fn new(count: Count, holder: &'static str) -> Self {
        Self { count, max: u64::MAX, holder, stays: true, is_declared: true }
    }

    /// The rule of elements that are sent with no count because both sides know it.
    #[inline(always)]
    pub(crate) fn exact(len: usize) -> Self {
        Self { is_declared: false, ..Self::new(Count::Given(LenValue::new(|| Ok(len as i64))), "slice") }
    }

    /// The value of its `len`, if that stands in place of a count.
    #[inline(always)]
    pub(crate) fn uncounted(&self) -> Option<LenValue> {
        match self.count {
            Count::Given(len) if self.is_declared => Some(len),
            _ => None,
        }
    }

    /// A copy for a slow path to borrow, which lets the fast path keep the original in registers.
    #[inline(always)]
    pub(crate) fn copied(&self) -> Self {
        *self
    }

    /// The size of the count on the wire.
    #[inline(always)]
    pub(crate) fn head(&self) -> u64 {
        if matches!(self.count, Count::OnWire | Count::Late(_)) { 8 } else { 0 }
    }

    /// Whether the elements are behind a pointer, and their number is not the type's.
    #[inline(always)]
    pub(crate) fn is_buffer(&self) -> bool {
        !matches!(self.count, Count::Inline)
    }

    /// Whether a shape has an entry for the number of elements.
    #[inline(always)]
    pub(crate) fn has_entry(&self) -> bool {
        matches!(self.count, Count::OnWire | Count::Given(_) | Count::Late(_))
    }

    /// The value of its `len`, if it has one.
    #[inline(always)]
    pub(crate) fn len(&self) -> Option<LenValue> {
        match self.count {
            Count::Given(len) | Count::Late(len) => Some(len),
            Count::Inline | Count::Dimensions | Count::OnWire => None,
        }
    }

    /// Whether [`check`](Self::check) passes.
    #[inline(always)]
    pub(crate) fn admits(&self, len: u64) -> bool {
        len <= self.max && self.len().is_none_or(|given| given.get() == Some(len))
    }

    /// Checks a buffer that holds `len` elements.
    pub(crate) fn check(&self, len: u64) -> Result<()> {
        if let Some(given) = self.len() {
            self.compare("len", given.checked()?, len)?;
        }
        self.check_max(len)
    }

    /// Checks a buffer that holds `len` elements against the `count` of a message.
    #[inline]
    pub(crate) fn check_equal(&self, count: u64, len: u64) -> Result<()> {
        self.compare(if matches!(self.count, Count::Given(_)) { "len" } else { "the count" }, count, len)
    }

    #[inline]
    fn compare(&self, source: &str, count: u64, len: u64) -> Result<()> {
        if count != len {
            return Err(error!(Length, "{source} is {count} but the {} holds {len}", self.holder));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn check_max(&self, count: u64) -> Result<()> {
        if count > self.max {
            return Err(error!(Limit, "{count} elements are more than the field's max_len of {}", self.max));
        }
        Ok(())
    }
}
