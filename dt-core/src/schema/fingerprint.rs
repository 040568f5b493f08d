//! The memory fingerprint: the definition, with offsets, sizes and byte order.

use super::definition::Definition;
use crate::hash::{FNV_START, fnv};
use crate::type_map::{Kind, TypeMap};
use crate::walk::MessageType;

/// Hashes numbers as big-endian `u64`.
pub(crate) fn mix(hash: u64, numbers: &[u64]) -> u64 {
    numbers.iter().fold(hash, |hash, number| fnv(hash, &number.to_be_bytes()))
}

/// The byte order, as far as it matters to a scalar of `width` bytes: 0 for none, 1 big, 2 little.
pub(crate) fn order_code(width: usize) -> u64 {
    if width == 1 { 0 } else { 1 + u64::from(cfg!(target_endian = "little")) }
}

impl TypeMap {
    /// A hash of the definition and of where this build puts each field of the inline part.
    ///
    /// Only this can show that a `repr(Rust)` type has the same memory in two programs; see
    /// [`ByteSafety::given_fingerprint`](crate::ByteSafety::given_fingerprint).
    pub fn memory_fingerprint(&'static self) -> u64 {
        self.mix_memory(mix(FNV_START, &[Definition::fingerprint_of(MessageType::Value(self))]))
    }

    fn mix_memory(&self, hash: u64) -> u64 {
        let hash = mix(hash, &[self.extent as u64]);
        match self.kind {
            Kind::Scalar(_) => mix(hash, &[order_code(self.extent)]),
            Kind::Enum { .. } if self.facts.fixed => mix(hash, &[order_code(self.extent)]),
            Kind::Array { element, .. } => element.mix_memory(hash),
            Kind::Struct(fields) => {
                fields.iter().filter(|field| field.extent > 0).fold(hash, |hash, field| {
                    let hash = mix(hash, &[field.offset.unwrap_or(0) as u64]);
                    field.map.map_or_else(|| mix(hash, &[field.extent as u64, 3]), |map| map.mix_memory(hash))
                })
            }
            _ => mix(hash, &[3]),
        }
    }
}
