//! Writes serde's data as tokens. A struct is a map by name. A variant is its name, or a map from that to its data.

use super::token::{END, LIST, MAP, MARK, NONE, SOME, SerdeFault, UNIT, most_nesting, scalars};
use crate::walk::{Depth, too_deep};
use alloc::vec::Vec;
use serde::ser::{self, Error, Serialize, Serializer};

type Result<T = ()> = core::result::Result<T, SerdeFault>;

struct TokenWriter {
    bytes: Vec<u8>,
    /// It only gives stack. The limit is on `nesting`.
    depth: Depth,
    nesting: u32,
    deepest: u32,
    most: u32,
}

pub(super) fn to_bytes(value: &impl Serialize, levels: u32) -> crate::error::Result<Vec<u8>> {
    let bytes = [&MARK[..], &[0; 4]].concat();
    let mut writer = TokenWriter {
        bytes,
        depth: Depth::new(u32::MAX),
        nesting: 0,
        deepest: 0,
        most: most_nesting(levels),
    };
    writer.value(value).map_err(|SerdeFault(error)| error)?;
    writer.bytes[MARK.len()..][..4].copy_from_slice(&writer.deepest.to_be_bytes());
    Ok(writer.bytes)
}

/// A list or a map that has begun, and how many ends it needs: two for the data of a variant.
struct Open<'a>(&'a mut TokenWriter, u32);

impl TokenWriter {
    fn value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        let outer = self.depth;
        let written = outer.deeper(|depth| {
            self.depth = depth;
            value.serialize(&mut *self)
        });
        self.depth = outer;
        written.map_err(SerdeFault)?
    }

    fn enter(&mut self, kind: u8) -> Result {
        self.bytes.push(kind);
        self.nesting += 1;
        self.deepest = self.deepest.max(self.nesting);
        if self.nesting > self.most { Err(SerdeFault(too_deep())) } else { Ok(()) }
    }

    fn open(&mut self, kind: u8) -> Result<Open<'_>> {
        self.enter(kind).map(|()| Open(self, 1))
    }

    fn open_variant(&mut self, name: &str, kind: u8) -> Result<Open<'_>> {
        self.enter(MAP)?;
        self.serialize_str(name)?;
        self.enter(kind).map(|()| Open(self, 2))
    }

    fn token(&mut self, kind: u8) -> Result {
        self.bytes.push(kind);
        Ok(())
    }
}

impl Open<'_> {
    fn close(self) -> Result {
        self.0.nesting -= self.1;
        (0..self.1).try_for_each(|_| self.0.token(END))
    }
}

macro_rules! write_scalars {
    ($($kind:literal, $type:ty, $serialize:ident, $visit:ident;)*) => {$(
        fn $serialize(self, scalar: $type) -> Result {
            self.bytes.push($kind);
            self.bytes = postcard::to_extend(&scalar, core::mem::take(&mut self.bytes)).map_err(SerdeFault::custom)?;
            Ok(())
        }
    )*};
}

impl<'a> Serializer for &'a mut TokenWriter {
    type Ok = ();
    type Error = SerdeFault;
    type SerializeSeq = Open<'a>;
    type SerializeTuple = Open<'a>;
    type SerializeTupleStruct = Open<'a>;
    type SerializeTupleVariant = Open<'a>;
    type SerializeMap = Open<'a>;
    type SerializeStruct = Open<'a>;
    type SerializeStructVariant = Open<'a>;

    scalars!(write_scalars);

    fn serialize_none(self) -> Result {
        self.token(NONE)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        self.enter(SOME)?;
        self.value(value).map(|()| self.nesting -= 1)
    }

    fn serialize_unit(self) -> Result {
        self.token(UNIT)
    }

    fn serialize_unit_struct(self, _: &str) -> Result {
        self.token(UNIT)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, name: &str) -> Result {
        self.serialize_str(name)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        name: &str,
        value: &T,
    ) -> Result {
        let map = self.open(MAP)?;
        map.0.serialize_str(name)?;
        map.0.value(value)?;
        map.close()
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Open<'a>> {
        self.open(LIST)
    }

    fn serialize_tuple(self, _: usize) -> Result<Open<'a>> {
        self.open(LIST)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Open<'a>> {
        self.open(LIST)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, name: &str, _: usize) -> Result<Open<'a>> {
        self.open_variant(name, LIST)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Open<'a>> {
        self.open(MAP)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Open<'a>> {
        self.open(MAP)
    }

    fn serialize_struct_variant(self, _: &str, _: u32, name: &str, _: usize) -> Result<Open<'a>> {
        self.open_variant(name, MAP)
    }
}

macro_rules! compounds {
    ($($trait:ident: $($method:ident($($name:ident)?))*;)*) => {$(
        impl ser::$trait for Open<'_> {
            type Ok = ();
            type Error = SerdeFault;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result {
                $(self.0.serialize_str($name)?;)?
                self.0.value(value)
            })*

            fn end(self) -> Result {
                self.close()
            }
        }
    )*};
}

compounds! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key() serialize_value();
    SerializeStruct: serialize_field(name);
    SerializeStructVariant: serialize_field(name);
}
