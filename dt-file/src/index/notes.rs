//! What an index says of a file beyond the frame's definition.

use crate::types::Types;
use dt_core::definition::Note;
use dt_core::{Datatype, Definition, Result};

/// The last part of the body of an index. It is left out if it would say nothing.
#[derive(Datatype, Debug, Default, PartialEq)]
pub(crate) struct Notes {
    /// The [names](dt_core::type_map::Signature::names) of a fixed-size value, or 0.
    pub(crate) names: u64,
    /// The full definition, if it has notes or is that of a view.
    pub(crate) definition: Option<Definition>,
    codes: Vec<u8>,
    /// For each list that several processes have written: where it starts, and how many elements each gave.
    pub(crate) shares: Vec<(u64, Vec<u64>)>,
}

/// For each node, the code of its note, or 0.
pub(crate) fn codes(definition: &Definition) -> Vec<u8> {
    definition.notes().into_iter().map(|note| note.map_or(0, |note| note as u8)).collect()
}

impl Notes {
    pub(crate) fn new(names: u64, definition: Option<Definition>) -> Self {
        let codes = definition.iter().flat_map(codes).collect();
        Self { names, definition, codes, shares: Vec::new() }
    }

    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        if *self == Self::default() { Ok(Vec::new()) } else { dt_core::pack(self) }
    }

    /// An index of version 1 has a view's definition in their place.
    pub(crate) fn read(bytes: &[u8], version: u32) -> Result<Self> {
        match version {
            1 => Ok(Self { definition: Some(dt_core::unpack(bytes)?), ..Self::default() }),
            _ => dt_core::unpack(bytes),
        }
    }

    /// The types of a file that has these notes, the definition of this frame, and a payload of this size.
    pub(crate) fn types(&self, frame: &Definition, size: u64) -> Result<Types> {
        let notes: Vec<_> = self.codes.iter().map(|&code| Note::from_code(code)).collect();
        Types::new(self.definition.as_ref().unwrap_or(frame).nodes()?, &notes, size)
    }
}
