//! Reads serde's data from tokens, which may be any bytes.

use super::token::{END, F32, F64, LIST, MAP, NONE, SOME, SerdeFault, TEXT, UNIT, most_nesting, scalars};
use crate::walk::depth::with_stack;
use crate::walk::{Depth, too_deep};
use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{
    Deserialize, DeserializeOwned, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor,
};

type Result<T> = core::result::Result<T, SerdeFault>;

/// For `flatten` and `untagged`, serde keeps what it has read and goes through that by itself, with about this much
/// stack for each level.
const STACK_PER_LEVEL: usize = 8 << 10;
/// So many levels fit any stack.
const FEW_LEVELS: u32 = 8;

struct TokenReader<'de> {
    bytes: &'de [u8],
    depth: Depth,
}

/// Reads all that follows the mark.
pub(super) fn from_bytes<T: DeserializeOwned>(bytes: &[u8], levels: u32) -> crate::error::Result<T> {
    let (nesting, bytes) = bytes.split_first_chunk().ok_or_else(|| cut_short().0)?;
    let nesting = u32::from_be_bytes(*nesting);
    if nesting > most_nesting(levels) || nesting as usize > bytes.len() {
        return Err(too_deep());
    }
    let mut reader = TokenReader { bytes, depth: Depth::new(nesting) };
    let mut read = || T::deserialize(&mut reader);
    let value = if nesting > FEW_LEVELS {
        with_stack(STACK_PER_LEVEL.saturating_mul(nesting as usize), read)
    } else {
        read()
    };
    let whole = value.and_then(|value| if reader.bytes.is_empty() { Ok(value) } else { Err(left_over()) });
    whole.map_err(|SerdeFault(error)| error)
}

fn cut_short() -> SerdeFault {
    SerdeFault::custom("the bytes end too early")
}

fn left_over() -> SerdeFault {
    SerdeFault::custom("there is more than its type takes")
}

impl<'de> TokenReader<'de> {
    fn kind(&mut self) -> Result<u8> {
        self.bytes.split_off_first().copied().ok_or_else(cut_short)
    }

    fn is_at(&self, kind: u8) -> bool {
        self.bytes.first() == Some(&kind)
    }

    fn scalar<T: Deserialize<'de>>(&mut self) -> Result<T> {
        let scalar;
        (scalar, self.bytes) = postcard::take_from_bytes(self.bytes).map_err(SerdeFault::custom)?;
        Ok(scalar)
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.depth;
        let mut read = Some(read);
        let value = outer.deeper(|depth| {
            self.depth = depth;
            read.take().map_or_else(|| Err(cut_short()), |read| read(self))
        });
        self.depth = outer;
        value.map_err(SerdeFault)?
    }

    /// Reads what a list or a map holds, and its end.
    fn compound<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = self.nested(read)?;
        if self.kind()? == END { Ok(value) } else { Err(left_over()) }
    }

    /// Serde would round any other number to a float without a word.
    fn float<V: Visitor<'de>>(&mut self, exact: &[u8], visitor: V) -> Result<V::Value> {
        if !exact.iter().any(|&kind| self.is_at(kind)) {
            return Err(SerdeFault::custom("a float is asked for, and what is there may not fit it exactly"));
        }
        self.deserialize_any(visitor)
    }
}

impl<'de> Deserializer<'de> for &mut TokenReader<'de> {
    type Error = SerdeFault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        macro_rules! read_token {
            ($($kind:literal, $type:ty, $serialize:ident, $visit:ident;)*) => {
                match self.kind()? {
                    UNIT => visitor.visit_unit(),
                    NONE => visitor.visit_none(),
                    SOME => self.nested(|reader| visitor.visit_some(reader)),
                    LIST => self.compound(|reader| visitor.visit_seq(reader)),
                    MAP => self.compound(|reader| visitor.visit_map(reader)),
                    $($kind => visitor.$visit(self.scalar::<$type>()?),)*
                    kind => Err(SerdeFault::custom(format_args!("no value starts with the byte {kind}"))),
                }
            };
        }
        scalars!(read_token)
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.float(&[F32], visitor)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.float(&[F32, F64], visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        match self.kind()? {
            TEXT => visitor.visit_enum(BorrowedStrDeserializer::new(self.scalar()?)),
            MAP => self.compound(|reader| visitor.visit_enum(MapAccessDeserializer::new(reader))),
            _ => Err(SerdeFault::custom("an enum is asked for, and what is there is no variant")),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 char str string bytes byte_buf option unit unit_struct
        seq tuple tuple_struct map struct identifier ignored_any
    }
}

impl<'de> SeqAccess<'de> for TokenReader<'de> {
    type Error = SerdeFault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.is_at(END) { Ok(None) } else { seed.deserialize(self).map(Some) }
    }
}

impl<'de> MapAccess<'de> for TokenReader<'de> {
    type Error = SerdeFault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
    }
}
