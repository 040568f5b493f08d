//! How a machine represents scalars.

use crate::config::ByteOrder;
use crate::type_map::Scalar;
use crate::types::record;

/// A machine's byte order, pointer width and scalar alignments. It is a `Datatype` of eight bytes,
/// the same in every byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Architecture {
    big_endian: bool,
    pointer_width: u8,
    /// Of `u16`, `u32`, `u64`, `u128`, `f32` and `f64`.
    alignments: [u8; 6],
}

record!(Architecture { big_endian: bool, pointer_width: u8, alignments: [u8; 6] });

impl Architecture {
    /// The machine that this program was built for.
    pub const HOST: Self = Self {
        big_endian: cfg!(target_endian = "big"),
        pointer_width: size_of::<usize>() as u8,
        alignments: [
            align_of::<u16>() as u8,
            align_of::<u32>() as u8,
            align_of::<u64>() as u8,
            align_of::<u128>() as u8,
            align_of::<f32>() as u8,
            align_of::<f64>() as u8,
        ],
    };
    /// `x86_64-unknown-linux-gnu`.
    pub const X86_64: Self = Self { big_endian: false, pointer_width: 8, alignments: [2, 4, 8, 16, 4, 8] };
    /// `aarch64-unknown-linux-gnu`.
    pub const AARCH64: Self = Self::X86_64;
    /// `i686-unknown-linux-gnu`.
    pub const I686: Self = Self { big_endian: false, pointer_width: 4, alignments: [2, 4, 4, 16, 4, 4] };
    /// `s390x-unknown-linux-gnu`.
    pub const S390X: Self = Self { big_endian: true, pointer_width: 8, alignments: [2, 4, 8, 8, 4, 8] };
    /// `powerpc-unknown-linux-gnu`.
    pub const POWERPC: Self = Self { big_endian: true, pointer_width: 4, alignments: [2, 4, 8, 8, 4, 8] };

    /// Its byte order.
    pub const fn byte_order(&self) -> ByteOrder {
        ByteOrder::from_big(self.big_endian)
    }

    /// The size of its pointers and of its `usize`, in bytes.
    pub const fn pointer_width(&self) -> usize {
        self.pointer_width as usize
    }

    /// The alignment of a scalar in its memory.
    pub const fn align_of(&self, scalar: Scalar) -> usize {
        let align = match (scalar, scalar.width()) {
            (_, 1) => 1,
            (Scalar::F32, _) => self.alignments[4],
            (Scalar::F64, _) => self.alignments[5],
            (_, width) => self.alignments[width.ilog2() as usize - 1],
        };
        if align == 0 { 1 } else { align as usize }
    }

    /// The byte order in which the fewest members of a group have to convert. A tie gives
    /// external32, so every member reaches the same answer.
    pub fn cheapest_order(group: &[Self]) -> ByteOrder {
        ByteOrder::from_big(2 * group.iter().filter(|member| member.big_endian).count() >= group.len())
    }
}
