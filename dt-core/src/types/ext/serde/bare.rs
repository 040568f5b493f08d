//! Plain postcard. Serde counts no levels of its own, but each level of a type that contains itself has a byte.
//! So the stack that has been used is looked at for each.

use crate::error::{Result, error};
use crate::simd::hints::stack_address;
use crate::walk::depth::with_stack;
use crate::walk::too_deep;
use alloc::vec::Vec;
use core::cell::Cell;
use postcard::{de_flavors, ser_flavors};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The stack that serde's code may take for each level of `max_depth`.
const STACK_PER_LEVEL: usize = 2048;
/// The most that it may take, whatever that limit.
const MOST_STACK: usize = 256 << 20;

/// The stack that a reader or a writer may use.
struct Allowed {
    top: usize,
    bytes: usize,
    is_exceeded: Cell<bool>,
}

impl Allowed {
    fn run<T>(levels: u32, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let bytes =
            STACK_PER_LEVEL.saturating_mul(levels as usize).saturating_add(STACK_PER_LEVEL).min(MOST_STACK);
        with_stack(bytes, || {
            let allowed = Self { top: stack_address(), bytes, is_exceeded: Cell::new(false) };
            work(&allowed).map_err(|error| if allowed.is_exceeded.get() { too_deep() } else { error })
        })
    }

    #[inline(never)]
    fn check(&self) -> postcard::Result<()> {
        self.is_exceeded.set(self.is_exceeded.get() || stack_address().abs_diff(self.top) > self.bytes);
        if self.is_exceeded.get() { Err(postcard::Error::WontImplement) } else { Ok(()) }
    }
}

/// An input or an output that ends once too much stack is used.
struct Shallow<'a, B>(B, &'a Allowed);

impl<'de> de_flavors::Flavor<'de> for Shallow<'de, de_flavors::Slice<'de>> {
    type Remainder = &'de [u8];
    type Source = &'de [u8];

    fn pop(&mut self) -> postcard::Result<u8> {
        self.1.check().and_then(|()| self.0.pop())
    }

    fn size_hint(&self) -> Option<usize> {
        self.0.size_hint()
    }

    fn try_take_n(&mut self, count: usize) -> postcard::Result<&'de [u8]> {
        self.0.try_take_n(count)
    }

    fn finalize(self) -> postcard::Result<&'de [u8]> {
        self.0.finalize()
    }
}

impl ser_flavors::Flavor for Shallow<'_, Vec<u8>> {
    type Output = Vec<u8>;

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.1.check().map(|()| self.0.extend_from_slice(bytes))
    }

    fn finalize(self) -> postcard::Result<Vec<u8>> {
        Ok(self.0)
    }
}

pub(super) fn to_bytes(value: &impl Serialize, levels: u32) -> Result<Vec<u8>> {
    Allowed::run(levels, |allowed| {
        let written = postcard::serialize_with_flavor(value, Shallow(Vec::new(), allowed));
        written.map_err(|why| error!(InvalidValue, "serde cannot write this: {why}"))
    })
}

pub(super) fn from_bytes<T: DeserializeOwned>(bytes: &[u8], levels: u32) -> Result<T> {
    Allowed::run(levels, |allowed| {
        let mut reader = postcard::Deserializer::from_flavor(Shallow(de_flavors::Slice::new(bytes), allowed));
        match T::deserialize(&mut reader).and_then(|value| Ok((value, reader.finalize()?))) {
            Ok((value, [])) => Ok(value),
            Ok((_, rest)) => Err(error!(InvalidValue, "serde leaves {} bytes of this unread", rest.len())),
            Err(why) => Err(error!(InvalidValue, "serde cannot read this: {why}")),
        }
    })
}
