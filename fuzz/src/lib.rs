//! What the fuzz targets share: a type with every kind of part, and limits that keep runs short.

pub mod files;

use dt_core::{ByteOrder, Config, Datatype, Proxy};
use smallvec::SmallVec;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::ffi::CString;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

#[derive(Datatype, Clone, Copy)]
#[repr(u8)]
pub enum Color {
    Red,
    Blue = 5,
}

#[derive(Datatype)]
pub struct Record(u8, u16, bool, #[datatype(skip)] u8, u32);

#[derive(Datatype)]
#[repr(C, packed)]
pub struct Packed(u8, Vec<u16>, char);

#[derive(Datatype)]
#[repr(u8)]
pub enum Value {
    Nothing,
    Text(String),
    Pair(Box<Value>, Box<Value>),
    List(#[datatype(max_len = 200)] Box<[Value]>),
    Records(u8, #[datatype(len = self.0)] Vec<Record>),
    Grid([i8; 2], #[datatype(len = [self.0[0], self.0[1]], wire = i16)] Vec<Vec<u8>>),
    Name(u8, #[datatype(len = self.0)] String),
    Options(Vec<Option<(Color, std::num::NonZeroU8)>>),
    Empty(Vec<()>, Box<[[u8; 0]]>),
    Packed(Box<[Packed; 2]>),
    Large(Box<[u16; 260]>),
    Array(ndarray::Array2<u16>),
    Table(HashMap<u8, Value>, HashSet<Box<str>>),
    Sorted(BTreeMap<i16, Option<u8>>, BinaryHeap<u8>),
    Queues(VecDeque<u16>, LinkedList<Value>, SmallVec<[u16; 2]>),
    Shared(Arc<[Value]>, Rc<Result<Duration, CString>>),
    Dimensioned(ndarray::ArrayD<u8>, nalgebra::DMatrix<u8>),
    Proxied(#[datatype(with = Decimal)] Vec<u16>),
    Opaque(#[datatype(serde)] Vec<Option<u32>>),
    Late(#[datatype(len = [self.1, self.1])] Vec<Vec<u8>>, u8, #[datatype(c_string)] [u8; 4]),
}

#[derive(Datatype)]
pub struct Decimal(String);

impl Proxy<u16> for Decimal {
    type Error = std::num::ParseIntError;

    fn from_value(value: &u16) -> Result<Self, Self::Error> {
        Ok(Self(value.to_string()))
    }
    fn into_value(self) -> Result<u16, Self::Error> {
        self.0.parse()
    }
    fn blank_value() -> u16 {
        0
    }
}

/// Takes one byte of the input, or 0.
pub fn byte(input: &mut &[u8]) -> u8 {
    input.split_off_first().copied().unwrap_or(0)
}

/// Takes a length and that many bytes, or as many as there are.
pub fn piece<'a>(input: &mut &'a [u8]) -> &'a [u8] {
    let len = usize::from(byte(input)).min(input.len());
    input.split_off(..len).unwrap_or_default()
}

pub fn config(input: &mut &[u8]) -> Config {
    let order = if byte(input) & 1 == 0 { ByteOrder::Big } else { ByteOrder::Little };
    Config::new().byte_order(order).max_memory(1 << 18).max_depth(40)
}

/// Checks that a value which came from outside packs, and to bytes that stay the same.
pub fn is_stable(value: &Value, config: &Config) -> Vec<u8> {
    let bytes = config.pack(value).unwrap();
    let roomy = config.max_memory(1 << 24);
    assert_eq!(config.pack(&roomy.unpack::<Value>(&bytes).unwrap()).unwrap(), bytes);
    bytes
}
