//! Builds type maps at compile time, with the facts that choose a type's fast paths.

use super::{Field, Kind, LenPart, Note, Past, Pointee, Scalar, TypeMap, Variant};
use crate::error::Result;
use core::any::TypeId;

/// The largest packed size of an *atom*: a fixed-size value that is converted in one step.
const MAX_ATOM: u64 = 512;

/// What a type promises about its field order and padding on every host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repr {
    /// A tuple, an `Option`, or a type with no fields of its own.
    Builtin,
    /// A derived type whose layout the compiler chooses, or a scalar whose width the host does.
    Rust,
    /// An array of another crate: its dimensions, and then as many elements as they multiply to.
    Dimensioned,
    /// `usize`, `isize`, or an enum with that `repr`.
    PointerSized {
        /// `align(n)`, or 1.
        align: usize,
    },
    /// `repr(C)`, `repr(transparent)`, or an enum with an integer `repr`.
    C {
        /// `packed(n)`, or 0.
        packed: usize,
        /// `align(n)`, or 1.
        align: usize,
    },
}

impl Repr {
    pub(crate) const USIZE: Self = Self::PointerSized { align: 1 };
}

/// Converts one leaf, given its address, which may be unaligned, and whether to swap bytes.
///
/// The address must hold a valid value of the leaf's type, and the wire have its packed size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Codec {
    pub(crate) encode: unsafe fn(*const u8, *mut u8, bool) -> Result<()>,
    pub(crate) decode: unsafe fn(*mut u8, &[u8], bool) -> Result<()>,
}

/// What unpacking does with the memory that a value has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Upkeep {
    /// It is overwritten.
    InPlace,
    /// It is made anew, since it is buffered.
    Rebuilt,
    /// It is made anew if it has other owners.
    Shared,
    /// An array is overwritten as far as its `len` says, and does not itself know how far that is.
    Filled,
}

/// Properties of the inline part of a type. Unsafe code relies on them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    /// Every value packs to `least` bytes.
    pub(crate) fixed: bool,
    /// A lower bound on the packed size.
    pub(crate) least: u64,
    /// An upper bound on it, if the type has no pointer and no array of variable-size elements.
    pub(crate) most: u64,
    /// Only unconstrained numbers and bools are sent, so packing is a permutation of bytes.
    pub(crate) permutes: bool,
    /// It holds a `bool`.
    pub(crate) bools: bool,
    /// It holds a skipped field or a proxied value, of which we know nothing.
    pub(crate) opaque: bool,
    /// It holds a proxied value.
    pub(crate) proxied: bool,
    /// Unlike the other facts, this one is not inherited from parts.
    pub(crate) upkeep: Upkeep,
    /// It is a borrow or a raw pointer, which leads to the caller's memory. This is not inherited either.
    pub(crate) lent: bool,
    /// Its blank value holds a `Box`.
    pub(crate) boxed: bool,
    /// Overwriting it may leave something of the old value, which [`renew`](crate::walk::traits::Walk::renew) resets.
    pub(crate) lingers: bool,
    /// Its memory is its packed form in native order: numbers only, in order, with no padding.
    pub(crate) dense: bool,
    /// The widths of its scalars, as a set of bits.
    pub(crate) widths: u8,
}

impl Facts {
    const NOTHING: Self = Self {
        fixed: true,
        least: 0,
        most: 0,
        permutes: true,
        bools: false,
        opaque: false,
        proxied: false,
        upkeep: Upkeep::InPlace,
        lent: false,
        boxed: false,
        lingers: false,
        dense: true,
        widths: 0,
    };
    const CHECKED: Self = Self { permutes: false, dense: false, ..Self::NOTHING };
    const VARIABLE: Self = Self { fixed: false, most: u64::MAX, ..Self::CHECKED };

    const fn of_fields(fields: &[Field]) -> Self {
        let mut all = Self::NOTHING;
        let mut i = 0;
        while i < fields.len() {
            match fields[i].map {
                None => (all.opaque, all.lingers, all.dense) = (true, true, false),
                Some(TypeMap { facts, extent, .. }) => {
                    let in_place = matches!(fields[i].offset, Some(at) if at as u64 == all.least);
                    all.dense &= facts.dense && (in_place || *extent == 0);
                    all.fixed &= facts.fixed;
                    all.least = all.least.saturating_add(facts.least);
                    all.most = all.most.saturating_add(facts.most);
                    all.permutes &= facts.permutes;
                    all.bools |= facts.bools;
                    all.opaque |= facts.opaque;
                    all.proxied |= facts.proxied;
                    all.boxed |= facts.boxed;
                    all.lingers |= facts.lingers;
                    all.widths |= facts.widths;
                }
            }
            i += 1;
        }
        all
    }
}

fn identity<T>() -> (&'static str, TypeId) {
    (core::any::type_name::<T>(), typeid::of::<T>())
}

/// The name of `T`, with an id that differs for each `K` and is that of no type with a map.
fn identity_by<T, K>() -> (&'static str, TypeId) {
    struct Keyed<T, K>(core::marker::PhantomData<(T, K)>);
    (core::any::type_name::<T>(), typeid::of::<Keyed<T, K>>())
}

impl TypeMap {
    const fn new<T>(kind: Kind, repr: Repr, mut facts: Facts) -> Self {
        let extent = size_of::<T>();
        facts.dense &= extent as u64 == facts.least;
        if facts.fixed {
            facts.most = facts.least;
        }
        Self {
            identity: identity::<T>,
            kind,
            extent,
            align: align_of::<T>(),
            repr,
            facts,
            codec: None,
            note: None,
            past: Past::NONE,
        }
    }

    /// A scalar whose memory may hold any bytes.
    pub(crate) const fn number<T>(scalar: Scalar) -> Self {
        let width = scalar.width();
        let facts = Facts { least: width as u64, widths: width as u8, ..Facts::NOTHING };
        Self::new::<T>(Kind::Scalar(scalar), Repr::Builtin, facts)
    }

    /// A scalar with invalid values, or with another width in memory.
    pub(crate) const fn checked<T>(scalar: Scalar) -> Self {
        let bools = matches!(scalar, Scalar::Bool);
        let facts = Facts { least: scalar.width() as u64, bools, permutes: bools, ..Facts::CHECKED };
        Self::new::<T>(Kind::Scalar(scalar), Repr::Builtin, facts)
    }

    /// A scalar that travels in another width.
    pub(crate) const fn converted<T>(wire: &'static Self) -> Self {
        Self::new::<T>(
            Kind::Converted(wire),
            Repr::Builtin,
            Facts { least: wire.facts.least, ..Facts::CHECKED },
        )
    }

    /// A type whose memory is unknown, and that travels as `wire` and packs back to the same bytes.
    pub(crate) const fn opaque<T>(wire: &'static Self) -> Self {
        let Facts { fixed, least, proxied, lingers, .. } = wire.facts;
        let facts = Facts { fixed, least, proxied, lingers, opaque: true, ..Facts::VARIABLE };
        Self::new::<T>(Kind::Converted(wire), Repr::Builtin, facts)
    }

    /// A type that travels as the user's `proxy`.
    pub(crate) const fn proxied<T>(proxy: &'static Self) -> Self {
        let mut map = Self::opaque::<T>(proxy);
        map.facts.proxied = proxy.facts.fixed;
        map.facts.lingers = false;
        if proxy.facts.fixed { map } else { map.rebuilt() }
    }

    /// This map, for a `T` whose memory is the same. Each of the attributes `F` may give it other fields.
    pub(crate) const fn same_for<T, F>(&self) -> Self {
        assert!(size_of::<T>() == self.extent && align_of::<T>() >= self.align);
        Self { identity: identity_by::<T, F>, align: align_of::<T>(), ..*self }
    }

    /// This map, told apart from others of its type by the mirror `M`.
    ///
    /// Layouts take equal ids for equal memory, so the id is not that of `M`, whose memory may be another.
    #[doc(hidden)]
    pub const fn __known_as<M>(self) -> Self {
        Self { identity: identity_by::<M, Self>, ..self }
    }

    pub(crate) const fn noted(self, note: Note) -> Self {
        Self { note: Some(note), ..self }
    }

    pub(crate) const fn rebuilt(mut self) -> Self {
        self.facts.upkeep = Upkeep::Rebuilt;
        self
    }

    pub(crate) const fn shared(mut self) -> Self {
        self.facts.upkeep = Upkeep::Shared;
        self
    }

    pub(crate) const fn filled(mut self) -> Self {
        self.facts.upkeep = Upkeep::Filled;
        self.lingering()
    }

    pub(crate) const fn lent(mut self) -> Self {
        self.facts.lent = true;
        self
    }

    pub(crate) const fn lingering(mut self) -> Self {
        self.facts.lingers = true;
        self
    }

    /// For a holder whose own memory may have anything in it.
    pub(crate) const fn unknown_inside(mut self) -> Self {
        self.facts.opaque = true;
        self
    }

    /// Whether nothing would read or write the type's memory by this map alone.
    pub(crate) const fn claims_nothing(&self) -> bool {
        let mut fields = self.fields();
        while let [field, rest @ ..] = fields {
            if field.offset.is_some() {
                return false;
            }
            fields = rest;
        }
        !self.facts.dense
            && !self.facts.permutes
            && !matches!(self.kind, Kind::Scalar(_) | Kind::Array { .. })
    }

    pub(crate) const fn array<T>(element: &'static Self, len: usize) -> Self {
        let facts =
            Facts { least: element.facts.least.saturating_mul(len as u64), most: u64::MAX, ..element.facts };
        Self::new::<T>(Kind::Array { element, len }, Repr::Builtin, facts)
    }

    pub(crate) const fn boxed<T>(content: fn() -> &'static Self) -> Self {
        Self::new::<T>(Kind::Boxed(Pointee(content)), Repr::Builtin, Facts { boxed: true, ..Facts::VARIABLE })
    }

    /// A raw pointer to one value. Its blank is null.
    pub(crate) const fn pointer<T>(content: fn() -> &'static Self) -> Self {
        Self::new::<T>(Kind::Boxed(Pointee(content)), Repr::Builtin, Facts::VARIABLE).lent()
    }

    pub(crate) const fn buffer<T>(element: fn() -> &'static Self, counted: bool, text: bool) -> Self {
        let facts = Facts { least: if counted { 8 } else { 0 }, ..Facts::VARIABLE };
        Self::new::<T>(Kind::Buffer { element: Pointee(element), counted, text }, Repr::Builtin, facts)
    }

    #[doc(hidden)]
    pub const fn __struct<T>(repr: Repr, fields: &'static [Field]) -> Self {
        Self::new::<T>(Kind::Struct(fields), repr, Facts::of_fields(fields))
    }

    pub(crate) const fn enumeration<T>(repr: Repr, tag: &Self, variants: &'static [Variant]) -> Self {
        let Kind::Scalar(tag) = tag.kind else { unreachable!() };
        let mut facts = Facts { least: u64::MAX, boxed: true, ..Facts::CHECKED };
        let mut i = 0;
        while i < variants.len() {
            let fields = Facts::of_fields(variants[i].fields);
            facts.fixed &= variants[i].fields.is_empty();
            facts.opaque |= fields.opaque;
            facts.boxed &= fields.boxed;
            if fields.most > facts.most {
                facts.most = fields.most;
            }
            if fields.least < facts.least {
                facts.least = fields.least;
            }
            i += 1;
        }
        facts.least = facts.least.saturating_add(tag.width() as u64);
        facts.most = facts.most.saturating_add(tag.width() as u64);
        Self::new::<T>(Kind::Enum { tag, variants }, repr, facts)
    }

    pub(crate) const fn with_repr(mut self, repr: Repr) -> Self {
        self.repr = repr;
        self
    }

    pub(crate) const fn with_codec(mut self, codec: Codec) -> Self {
        self.codec = Some(codec);
        self
    }

    /// Whether values are converted in one step, and held back whole when a window cuts them.
    pub(crate) const fn is_atom(&self) -> bool {
        self.facts.fixed && (self.facts.least <= MAX_ATOM || matches!(self.kind, Kind::Converted(_)))
    }

    /// Whether no value has any bytes.
    pub(crate) const fn has_no_bytes(&self) -> bool {
        self.facts.fixed && self.facts.least == 0
    }

    /// Whether some values may have none, and others may have some.
    pub(crate) const fn may_have_no_bytes(&self) -> bool {
        !self.facts.fixed && self.facts.least == 0
    }

    /// Whether it has no bytes and is still to be visited, for the sake of a proxy.
    pub(crate) const fn is_hollow(&self) -> bool {
        self.has_no_bytes() && self.facts.proxied
    }

    /// Whether a sequence of these is converted in runs, not element by element.
    pub(crate) const fn goes_in_runs(&self) -> bool {
        self.is_atom() && !self.is_hollow()
    }

    /// Whether values vary in size, but are small enough to be converted in one step given room.
    pub(crate) const fn is_small(&self) -> bool {
        !self.facts.fixed && self.facts.most <= MAX_ATOM && !self.facts.opaque
    }

    /// Whether unpacking writes all of a value by moving bytes. All zeros is then a valid value.
    pub(crate) const fn is_plain(&self) -> bool {
        self.facts.permutes && !self.facts.opaque
    }

    pub(crate) const fn is_bool(&self) -> bool {
        matches!(self.kind, Kind::Scalar(Scalar::Bool)) && self.facts.permutes
    }

    /// Whether it travels as a proxy of the user's.
    const fn is_proxy(&self) -> bool {
        matches!(self.kind, Kind::Converted(_))
            && (self.facts.proxied || matches!(self.facts.upkeep, Upkeep::Rebuilt))
    }

    /// Whether its inline part shows that every value arrives as itself.
    pub(crate) const fn is_surely_exact(&self) -> bool {
        const fn are_exact(mut fields: &[Field]) -> bool {
            while let [Field { map: Some(map), .. }, rest @ ..] = fields {
                if !map.is_surely_exact() {
                    return false;
                }
                fields = rest;
            }
            fields.is_empty()
        }
        match self.kind {
            Kind::Scalar(_) | Kind::Buffer { text: true, .. } => true,
            Kind::Array { element: part, .. } | Kind::Converted(part) => {
                !self.is_proxy() && part.is_surely_exact()
            }
            Kind::Struct(fields) => are_exact(fields),
            Kind::Enum { mut variants, .. } => {
                while let [variant, rest @ ..] = variants {
                    if !are_exact(variant.fields) {
                        return false;
                    }
                    variants = rest;
                }
                true
            }
            Kind::Boxed(_) | Kind::Buffer { .. } => false,
        }
    }

    /// Whether a value may arrive as another, for a part anywhere in it that is left out or converted.
    pub(crate) fn may_lose(&'static self) -> bool {
        let loses = |part: &Self| {
            part.is_proxy() || part.facts.upkeep == Upkeep::Filled || part.note == Some(Note::Serde)
        };
        self.skips() || self.any(loses)
    }

    /// Whether it holds a borrow or a raw pointer anywhere.
    pub(crate) fn holds_lent(&'static self) -> bool {
        !self.facts.fixed && self.any(|part| part.facts.lent)
    }

    /// The width to reverse by, if an array of these converts as one run of equal scalars.
    pub(crate) const fn run_width(&self, swap: bool) -> Option<usize> {
        match self.facts {
            Facts { dense: false, .. } => None,
            _ if !swap => Some(1),
            Facts { widths, .. } if widths.is_power_of_two() => Some(widths as usize),
            _ => None,
        }
    }

    /// The variant of an enum's blank value: the smallest that needs no `Box`, if there is one.
    pub(crate) const fn unboxed_variant(&self) -> Option<usize> {
        let Kind::Enum { variants, .. } = self.kind else { return None };
        let mut best = None;
        let mut least = u64::MAX;
        let mut i = 0;
        while i < variants.len() {
            let facts = Facts::of_fields(variants[i].fields);
            if !facts.boxed && facts.least < least {
                best = Some(i);
                least = facts.least;
            }
            i += 1;
        }
        best
    }
}

#[doc(hidden)]
impl Field {
    pub const fn __new(name: &'static str, offset: Option<usize>, map: &'static TypeMap) -> Self {
        Self {
            name,
            offset,
            extent: map.extent,
            align: map.align,
            map: Some(map),
            len: &[],
            max_len: None,
            past: Past::NONE,
        }
    }

    pub const fn __skipped<T>(name: &'static str, offset: Option<usize>) -> Self {
        Self {
            name,
            offset,
            extent: size_of::<T>(),
            align: align_of::<T>(),
            map: None,
            len: &[],
            max_len: None,
            past: Past::NONE,
        }
    }

    pub const fn __bounded(self, len: &'static [&'static [LenPart]], max_len: Option<u64>) -> Self {
        Self { len, max_len, ..self }
    }
}

#[doc(hidden)]
impl Variant {
    pub const fn __new(name: &'static str, discriminant: i128, fields: &'static [Field]) -> Self {
        Self { name, discriminant, fields, past: Past::NONE }
    }
}
