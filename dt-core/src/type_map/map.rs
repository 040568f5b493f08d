//! The type map, as users inspect it.

use super::build::{Codec, Facts, Repr};
use super::{LenPart, Note, Past, Scalar};
use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::TypeId;
use core::fmt;

/// Where a type's scalars and sub-buffers lie in memory, in the order they are sent.
///
/// Each type has one, as [`Datatype::TYPE_MAP`](crate::Datatype::TYPE_MAP). `Display` prints it as
/// a table, with the padding holes.
#[derive(Clone, Copy)]
pub struct TypeMap {
    pub(crate) identity: fn() -> (&'static str, TypeId),
    pub(crate) kind: Kind,
    pub(crate) extent: usize,
    pub(crate) align: usize,
    pub(crate) repr: Repr,
    pub(crate) facts: Facts,
    /// Converts one value, for the leaves that are more than a plain number.
    pub(crate) codec: Option<Codec>,
    pub(crate) note: Option<Note>,
    pub(crate) past: &'static Past,
}

/// What a type is made of.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Kind {
    /// One scalar.
    Scalar(Scalar),
    /// An array.
    #[non_exhaustive]
    Array {
        /// The type of each element.
        element: &'static TypeMap,
        /// How many there are.
        len: usize,
    },
    /// A struct or a tuple.
    Struct(&'static [Field]),
    /// An enum or an `Option`.
    #[non_exhaustive]
    Enum {
        /// The type of the discriminant on the wire.
        tag: Scalar,
        /// The variants, in declaration order.
        variants: &'static [Variant],
    },
    /// One value behind a `Box`, an `Arc` or another pointer.
    Boxed(Pointee),
    /// A sub-buffer: elements behind a pointer.
    #[non_exhaustive]
    Buffer {
        /// The type of each element.
        element: Pointee,
        /// Whether a count goes on the wire. If not, see [`Field::len_rules`].
        counted: bool,
        /// Whether the elements are the bytes of UTF-8 text.
        text: bool,
    },
    /// A value that travels as another type: by `wire` or `with`, or as a `Duration` does.
    Converted(&'static TypeMap),
}

/// The type behind a pointer. It is reached through a call because a type may contain itself.
#[derive(Clone, Copy)]
pub struct Pointee(pub(crate) fn() -> &'static TypeMap);

/// A field of a struct, a tuple or a variant.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub(crate) name: &'static str,
    pub(crate) offset: Option<usize>,
    pub(crate) extent: usize,
    pub(crate) align: usize,
    pub(crate) map: Option<&'static TypeMap>,
    pub(crate) len: &'static [&'static [LenPart]],
    pub(crate) max_len: Option<u64>,
    pub(crate) past: &'static Past,
}

/// A variant of an enum.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub(crate) name: &'static str,
    pub(crate) discriminant: i128,
    pub(crate) fields: &'static [Field],
    pub(crate) past: &'static Past,
}

/// A stretch of memory that holds part of a value.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Region {
    /// The field that points to it, or for the inline part, the type's name.
    pub path: String,
    /// Where it starts.
    pub address: usize,
    /// Its size in bytes, with any padding.
    pub len: usize,
    /// The type of its elements.
    pub element: &'static TypeMap,
}

impl TypeMap {
    /// The type's name without module paths, such as `Vec<Particle>`.
    pub fn name(&self) -> String {
        let mut name = String::new();
        let mut segments = (self.identity)().0.split("::").peekable();
        while let Some(segment) = segments.next() {
            let is_module = |c: char| c.is_alphanumeric() || "_{}".contains(c);
            name += match segments.peek() {
                Some(_) => segment.trim_end_matches(is_module),
                None => segment,
            };
        }
        name
    }

    /// What the type is made of.
    pub const fn kind(&self) -> Kind {
        self.kind
    }

    /// The fields of a struct or tuple, skipped ones too. Other types have none.
    pub const fn fields(&self) -> &'static [Field] {
        match self.kind {
            Kind::Struct(fields) => fields,
            _ => &[],
        }
    }

    /// The distance between two values in an array, which is `size_of`.
    pub const fn extent(&self) -> usize {
        self.extent
    }

    /// The alignment in memory.
    pub const fn align(&self) -> usize {
        self.align
    }

    /// The packed size of a *fixed-size* type: one with no sub-buffer, `Box` or enum with data.
    pub const fn packed_size(&self) -> Option<u64> {
        if self.facts.fixed { Some(self.facts.least) } else { None }
    }

    /// Whether it is an `ndarray` array or a `DMatrix`: a struct of its dimensions and its elements.
    pub const fn has_dimensions(&self) -> bool {
        matches!(self.repr, Repr::Dimensioned)
    }

    /// What its bytes mean, where its [kind](Self::kind) does not tell.
    pub const fn note(&self) -> Option<Note> {
        self.note
    }

    #[inline]
    pub(crate) fn id(&self) -> TypeId {
        (self.identity)().1
    }

    /// Whether the type or any part of it, behind pointers too, passes the test.
    pub(crate) fn any(&'static self, test: impl Fn(&Self) -> bool) -> bool {
        let mut seen = BTreeSet::new();
        let mut maps = Vec::from([self]);
        while let Some(map) = maps.pop() {
            match map.kind {
                _ if !seen.insert(core::ptr::from_ref(map)) => {}
                _ if test(map) => return true,
                Kind::Scalar(_) => {}
                Kind::Array { element: part, .. } | Kind::Converted(part) => maps.push(part),
                Kind::Boxed(part) | Kind::Buffer { element: part, .. } => maps.push(part.type_map()),
                Kind::Struct(fields) => maps.extend(fields.iter().filter_map(Field::type_map)),
                Kind::Enum { variants, .. } => {
                    maps.extend(variants.iter().flat_map(Variant::fields).filter_map(Field::type_map));
                }
            }
        }
        false
    }

    /// Whether any part of it travels as another type, and so may be rounded or refused.
    pub(crate) fn is_converted(&'static self) -> bool {
        self.any(|part| matches!(part.kind, Kind::Converted(_)))
    }

    /// Whether any part of it has a field that is not sent.
    pub(crate) fn skips(&'static self) -> bool {
        let skips = |fields: &[Field]| fields.iter().any(|field| field.map.is_none());
        self.any(|part| match part.kind {
            Kind::Enum { variants, .. } => variants.iter().any(|variant| skips(variant.fields)),
            _ => skips(part.fields()),
        })
    }

    /// The fields that are sent, with their types.
    pub(crate) fn sent(fields: &'static [Field]) -> impl Iterator<Item = (&'static Field, &'static Self)> {
        fields.iter().filter_map(|field| Some((field, field.map?)))
    }
}

impl Pointee {
    /// Its type map.
    pub fn type_map(self) -> &'static TypeMap {
        (self.0)()
    }
}

impl Field {
    /// Its name, or its index in a tuple.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// Its offset in the struct. The fields of a variant have no stable one.
    pub const fn offset(&self) -> Option<usize> {
        self.offset
    }

    /// Its size in memory.
    pub const fn extent(&self) -> usize {
        self.extent
    }

    /// Its type, unless the field is skipped.
    pub const fn type_map(&self) -> Option<&'static TypeMap> {
        self.map
    }

    /// Its `max_len`.
    pub const fn max_len(&self) -> Option<u64> {
        self.max_len
    }
}

impl Variant {
    /// Its name.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// Its tag on the wire.
    pub const fn discriminant(&self) -> i128 {
        self.discriminant
    }

    /// Its fields.
    pub const fn fields(&self) -> &'static [Field] {
        self.fields
    }
}

impl fmt::Debug for TypeMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TypeMap")
            .field("name", &self.name())
            .field("extent", &self.extent)
            .field("kind", &self.kind)
            .finish()
    }
}

impl fmt::Debug for Pointee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.type_map().name())
    }
}
