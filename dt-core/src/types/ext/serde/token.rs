//! The bytes that describe themselves: a mark, how deep they nest, and tokens. Each token is a byte that tells its
//! kind, and then postcard's bytes of its scalar, if it has one.
//!
//! The usual formats would each change a value: CBOR, MessagePack and JSON read `Some(None)` as `None`, and a text
//! format has only one NaN.

use crate::error::{Error, error};
use core::fmt;

/// The first bytes. They are no UTF-8, and as postcard's count of anything they would be more than follows.
pub(super) const MARK: [u8; 8] = *b"\xff\xe4\xf4\xf3\xe5\xf2\xe4\x01";

pub(super) const END: u8 = 0;
pub(super) const UNIT: u8 = 1;
pub(super) const NONE: u8 = 2;
/// Its content follows.
pub(super) const SOME: u8 = 3;
/// Values follow, and an end.
pub(super) const LIST: u8 = 4;
/// Keys and values follow in turn, and an end.
pub(super) const MAP: u8 = 5;
pub(super) const TEXT: u8 = 6;
pub(super) const F32: u8 = 8;
pub(super) const F64: u8 = 9;

/// Calls a macro with each scalar: its kind, its type, and serde's methods for it.
macro_rules! scalars {
    ($macro:ident) => {
        $macro! {
            6, &str, serialize_str, visit_borrowed_str;
            7, &[u8], serialize_bytes, visit_borrowed_bytes;
            8, f32, serialize_f32, visit_f32;
            9, f64, serialize_f64, visit_f64;
            10, bool, serialize_bool, visit_bool;
            11, char, serialize_char, visit_char;
            12, u8, serialize_u8, visit_u8;
            13, u16, serialize_u16, visit_u16;
            14, u32, serialize_u32, visit_u32;
            15, u64, serialize_u64, visit_u64;
            16, u128, serialize_u128, visit_u128;
            17, i8, serialize_i8, visit_i8;
            18, i16, serialize_i16, visit_i16;
            19, i32, serialize_i32, visit_i32;
            20, i64, serialize_i64, visit_i64;
            21, i128, serialize_i128, visit_i128;
        }
    };
}
pub(super) use scalars;

/// How many options, lists and maps may nest, where so many levels of `max_depth` are left.
pub(super) fn most_nesting(levels: u32) -> u32 {
    levels.saturating_mul(4).saturating_add(64)
}

/// Our error, as serde's traits need it.
#[derive(Debug)]
pub(super) struct SerdeFault(pub(super) Error);

impl fmt::Display for SerdeFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl core::error::Error for SerdeFault {}

impl serde::ser::Error for SerdeFault {
    fn custom<T: fmt::Display>(why: T) -> Self {
        Self(error!(InvalidValue, "serde cannot write this: {why}"))
    }
}

impl serde::de::Error for SerdeFault {
    fn custom<T: fmt::Display>(why: T) -> Self {
        Self(error!(InvalidValue, "serde cannot read this: {why}"))
    }
}
