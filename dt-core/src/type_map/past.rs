//! What a type says of its earlier versions, by `default`, `alias`, `was` and `removed`.

use super::{Field, TypeMap, Variant};
use crate::config::Config;
use crate::error::{Result, error};
use alloc::vec::Vec;

/// That of a field, a variant or a struct.
#[derive(Debug)]
pub struct Past {
    /// Its old names.
    pub aliases: &'static [&'static str],
    /// The fields that it has had.
    pub removed: &'static [&'static str],
    /// Packs its default.
    pub default: Option<Packing>,
    /// Gives what packs the default of one element, if its own default is an empty column.
    pub element: fn() -> Option<Packing>,
    /// Its old types.
    pub conversions: &'static [Conversion],
}

/// Packs a value in place of what is there.
pub type Packing = fn(&Config, &mut PackedField) -> Result<()>;

/// What a field's `was` says.
#[derive(Debug)]
pub struct Conversion {
    /// The name that the field had, if that was another.
    pub name: Option<&'static str>,
    /// The type that it had.
    pub old: fn() -> &'static TypeMap,
    /// Replaces a value of that type by the field's.
    pub convert: Packing,
}

impl Past {
    pub(crate) const NONE: &Self =
        &Self { aliases: &[], removed: &[], default: None, element: || None, conversions: &[] };
}

/// One value of a field, as that field is sent.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PackedField {
    /// Its bytes.
    pub bytes: Vec<u8>,
    /// Those of its sub-buffers that have no count, for [`unpack_with_lengths`](crate::transport::unpack_with_lengths).
    pub lengths: Vec<u64>,
}

impl Field {
    /// The names that its `alias` attributes give.
    pub const fn aliases(&self) -> &'static [&'static str] {
        self.past.aliases
    }

    /// Whether it has the attribute `default`.
    pub const fn has_default(&self) -> bool {
        self.past.default.is_some()
    }

    /// Computes its `default` anew, and packs it in place of what `packed` has. It is an error if it has none.
    #[inline]
    pub fn pack_default(&self, config: &Config, packed: &mut PackedField) -> Result<()> {
        let pack = self.past.default.ok_or_else(|| error!(Mismatch, "`{}` has no default", self.name))?;
        pack(config, packed)
    }

    /// For a column with `len` and a bare `default`: its levels of sub-buffers, and what packs the default of one element.
    pub fn element_default(&self) -> Option<(usize, Packing)> {
        (self.past.element)().map(|element| (self.len.len(), element))
    }

    /// What its `was` attributes say.
    pub const fn conversions(&self) -> &'static [Conversion] {
        self.past.conversions
    }

    #[doc(hidden)]
    pub const fn __with_past(self, past: &'static Past) -> Self {
        Self { past, ..self }
    }
}

impl Variant {
    /// The names that its `alias` attributes give.
    pub const fn aliases(&self) -> &'static [&'static str] {
        self.past.aliases
    }

    /// The fields that its `removed` lists.
    pub const fn removed(&self) -> &'static [&'static str] {
        self.past.removed
    }

    #[doc(hidden)]
    pub const fn __with_past(self, past: &'static Past) -> Self {
        Self { past, ..self }
    }
}

impl TypeMap {
    /// The fields that a struct's `removed` lists.
    pub const fn removed(&self) -> &'static [&'static str] {
        self.past.removed
    }

    #[doc(hidden)]
    pub const fn __with_past(self, past: &'static Past) -> Self {
        Self { past, ..self }
    }
}
