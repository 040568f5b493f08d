//! What the bytes of a type mean, where their arrangement does not tell.

/// What a type's [`Definition`](crate::Definition) leaves unsaid. An indexed file keeps it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Note {
    /// An array of arrays is a matrix, and they are its columns.
    Matrix = 1,
    /// A struct of `start` and `end` is a range that includes its end.
    Inclusive = 2,
    /// A list of pairs is a map.
    Map = 3,
    /// A list is a set.
    Set = 4,
    /// A list of bytes is a field with `#[datatype(serde)]`.
    Serde = 5,
}

impl Note {
    /// Whether the same bytes are another value without it. The other notes only say how to look at a value.
    pub const fn is_binding(self) -> bool {
        matches!(self, Self::Inclusive | Self::Serde)
    }

    /// The one that is stored as this number, which is what `as u8` gives.
    pub fn from_code(code: u8) -> Option<Self> {
        [Self::Matrix, Self::Inclusive, Self::Map, Self::Set, Self::Serde]
            .into_iter()
            .find(|note| *note as u8 == code)
    }
}
