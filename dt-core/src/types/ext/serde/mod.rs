//! `#[datatype(serde)]`: a field that travels as bytes which describe themselves, or as plain postcard.

mod bare;
mod read;
mod token;
mod write;

use crate::config::Encoding;
use crate::error::Result;
use crate::type_map::{Note, TypeMap};
use crate::types::adapter::Adapter;
use crate::types::std::indirect::map_of;
use crate::walk::{Arrival, Context, Fidelity, Plain, Visit, VisitMut, Walked};
use alloc::vec::Vec;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The adapter of `#[datatype(serde)]`.
#[derive(Debug)]
pub struct Serialized;

impl<T: Serialize + DeserializeOwned> Adapter<T> for Serialized {
    type Marker = ();
    const MAP: TypeMap =
        TypeMap::buffer::<T>(map_of::<u8, Plain>, true, false).unknown_inside().rebuilt().noted(Note::Serde);

    fn blank() -> T {
        unreachable!("the derive gives such a field its blank value")
    }

    fn walk<V: Visit>(value: &T, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        let Context { depth, encoding, .. } = *v.context();
        v.converted::<Vec<u8>, Plain>(at, Fidelity::Loose, (), || match encoding {
            Encoding::Current => to_bytes(value, depth.levels()),
            Encoding::First => bare::to_bytes(value, depth.levels()),
        })
    }

    fn walk_mut<V: VisitMut>(value: &mut T, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        let arrival = Arrival { fidelity: Fidelity::Loose, movable: true };
        v.buffered::<Vec<u8>, Plain>(at, arrival, (), |bytes, allowance| {
            *value = from_bytes(&bytes, allowance.depth().levels())?;
            Ok(())
        })
    }
}

/// Bytes that are sure to be read. Some hand-written impls read only what has no names, and so go as plain postcard.
fn to_bytes<T: Serialize + DeserializeOwned>(value: &T, levels: u32) -> Result<Vec<u8>> {
    let tried = |bytes: Vec<u8>| match from_bytes::<T>(&bytes, levels) {
        Ok(_) => Ok(bytes),
        Err(error) => Err(error.with_hint("it would be written, but could never be read")),
    };
    let described = write::to_bytes(value, levels).and_then(tried);
    described.or_else(|error| bare::to_bytes(value, levels).and_then(tried).or(Err(error)))
}

fn from_bytes<T: DeserializeOwned>(bytes: &[u8], levels: u32) -> Result<T> {
    match bytes.strip_prefix(&token::MARK) {
        Some(described) => read::from_bytes(described, levels),
        None => bare::from_bytes(bytes, levels),
    }
}
