//! `#[datatype(serde)]`: a field that travels as the bytes that postcard makes of it.

use crate::describe::{Note, TypeMap};
use crate::error::{Result, error};
use crate::impls::indirect::map_of;
use crate::impls::way::Way;
use crate::walk::form::Plain;
use crate::walk::stage::{Arrival, Cost};
use crate::walk::visit::{Structure, StructureMut, Visit, VisitMut, Walked};
use alloc::vec::Vec;
use core::cell::Cell;
use postcard::de_flavors::{Flavor, Slice};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The stack that serde's code may take for each level of `max_depth`.
const STACK_PER_LEVEL: usize = 2048;

/// The way of `#[datatype(serde)]`.
#[derive(Debug)]
pub struct Serialized;

impl<T: Serialize + DeserializeOwned> Way<T> for Serialized {
    type Marker = ();
    const MAP: TypeMap =
        TypeMap::buffer::<T>(map_of::<u8, Plain>, true, false).unknown_inside().rebuilt().noted(Note::Serde);

    fn blank() -> T {
        unreachable!("the derive gives such a field its blank value")
    }

    fn walk<V: Visit>(value: &T, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        v.structure().converted::<Vec<u8>, Plain>(at, Cost::Unknown, (), || {
            postcard::to_allocvec(value).map_err(|why| error!(InvalidValue, "serde cannot write this: {why}"))
        })
    }

    fn walk_mut<V: VisitMut>(value: &mut T, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        let arrival = Arrival { packs_back: false, movable: true };
        v.structure().staged::<Vec<u8>, Plain>(at, arrival, (), |bytes, allowance| {
            *value = read(&bytes, STACK_PER_LEVEL.saturating_mul(allowance.depth() as usize + 1))?;
            Ok(())
        })
    }
}

fn read<T: DeserializeOwned>(bytes: &[u8], stack: usize) -> Result<T> {
    let too_deep = Cell::new(false);
    let input = Shallow { input: Slice::new(bytes), top: stack_address(), stack, too_deep: &too_deep };
    let mut reader = postcard::Deserializer::from_flavor(input);
    match T::deserialize(&mut reader).and_then(|value| Ok((value, reader.finalize()?))) {
        Ok((value, [])) => Ok(value),
        Ok((_, rest)) => Err(error!(InvalidValue, "serde leaves {} bytes of this unread", rest.len())),
        Err(_) if too_deep.get() => Err(crate::engine::resume::too_deep()),
        Err(why) => Err(error!(InvalidValue, "serde cannot read this: {why}")),
    }
}

#[inline(never)]
fn stack_address() -> usize {
    let local = 0_u8;
    core::hint::black_box(&raw const local).addr()
}

/// Input that ends once its reader has taken too much stack. Serde counts no levels of its own, but
/// each level of a type that contains itself must read a byte.
struct Shallow<'de> {
    input: Slice<'de>,
    top: usize,
    stack: usize,
    too_deep: &'de Cell<bool>,
}

impl<'de> Flavor<'de> for Shallow<'de> {
    type Remainder = &'de [u8];
    type Source = &'de [u8];

    #[inline]
    fn pop(&mut self) -> postcard::Result<u8> {
        if stack_address().abs_diff(self.top) > self.stack {
            self.too_deep.set(true);
            return Err(postcard::Error::DeserializeUnexpectedEnd);
        }
        self.input.pop()
    }

    fn size_hint(&self) -> Option<usize> {
        self.input.size_hint()
    }

    #[inline]
    fn try_take_n(&mut self, count: usize) -> postcard::Result<&'de [u8]> {
        self.input.try_take_n(count)
    }

    fn finalize(self) -> postcard::Result<&'de [u8]> {
        self.input.finalize()
    }
}
