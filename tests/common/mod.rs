//! What the tests share: a naive encoder, random values, and sample types.
#![allow(dead_code, reason = "each test uses a part")]

pub mod c_data;
pub mod cases;
pub mod containers;
mod decimal;
pub mod kept;
pub mod naive;
pub mod twins;
pub mod types;

use dt_core::{ByteOrder, Config};
use fastrand::Rng;
use std::ops::Range;

pub const ORDERS: [ByteOrder; 2] = [ByteOrder::Big, ByteOrder::Little];

pub fn config(order: ByteOrder) -> Config {
    Config::new().byte_order(order)
}

/// Bytes from hexadecimal, with any spaces.
pub fn hex(text: &str) -> Vec<u8> {
    let digits: String = text.split_whitespace().collect();
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

/// Cuts `0..len` into pieces of 1 to `longest` bytes.
pub fn cuts(rng: &mut Rng, len: usize, longest: usize) -> Vec<Range<usize>> {
    let (mut pieces, mut at) = (Vec::new(), 0);
    while at < len {
        let end = len.min(at + rng.usize(1..=longest));
        pieces.push(at..end);
        at = end;
    }
    pieces
}

/// Packs through windows of `window` bytes.
pub fn pack_in_pieces<S: dt_core::Source>(mut packer: dt_core::Packer<S>, window: usize) -> Vec<u8> {
    let (mut bytes, mut piece) = (Vec::new(), vec![0; window]);
    while !packer.is_done() {
        let len = packer.pack(&mut piece).unwrap();
        assert!(len == window || packer.is_done(), "a window was left unfilled");
        bytes.extend(&piece[..len]);
    }
    bytes
}

/// The message of an error.
pub fn failure<T>(outcome: dt_core::Result<T>) -> String {
    outcome.err().expect("an error").to_string()
}

/// The kind of an error.
pub fn kind<T>(outcome: dt_core::Result<T>) -> dt_core::ErrorKind {
    outcome.err().expect("an error").kind()
}

/// Checks a value against literal bytes: both ways, at once and a byte at a time.
#[track_caller]
pub fn is<T: dt_core::Unpack + std::fmt::Debug + PartialEq>(value: T, bytes: &str) {
    assert_eq!(dt_core::pack(&value).unwrap(), hex(bytes));
    assert_eq!(pack_in_pieces(dt_core::packer(&value), 1), hex(bytes));
    assert_eq!(dt_core::unpack::<T>(&hex(bytes)).unwrap(), value);
    let mut unpacker = dt_core::unpacker::<T>();
    hex(bytes).chunks(1).for_each(|byte| assert_eq!(unpacker.unpack(byte).unwrap(), 1));
    assert!(unpacker.is_done());
    assert_eq!(unpacker.finish().unwrap(), value);
}
