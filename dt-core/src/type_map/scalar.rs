//! The basic types that every message is made of.

use core::fmt;

macro_rules! scalars {
    ($($variant:ident = $code:literal, $name:literal, $width:literal;)*) => {
        /// A basic type on the wire.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        // As one byte it leaves padding in a view, and copying that stalls a small call for a third of its time.
        #[repr(usize)]
        pub enum Scalar {
            $(#[doc = concat!("`", $name, "`")] $variant = $code,)*
        }

        impl Scalar {
            /// Its size on the wire, in bytes.
            #[inline]
            pub const fn width(self) -> usize {
                // The codes count from 1. A `match` would be a jump in the callers' loops.
                [0_u8, $($width),*][self as usize] as usize
            }

            pub(crate) const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub(crate) const fn from_code(code: u64) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

// The codes are stored in definitions and hashed into fingerprints.
scalars! {
    U8 = 1, "u8", 1;
    U16 = 2, "u16", 2;
    U32 = 3, "u32", 4;
    U64 = 4, "u64", 8;
    U128 = 5, "u128", 16;
    I8 = 6, "i8", 1;
    I16 = 7, "i16", 2;
    I32 = 8, "i32", 4;
    I64 = 9, "i64", 8;
    I128 = 10, "i128", 16;
    F16 = 11, "f16", 2;
    Bf16 = 12, "bf16", 2;
    F32 = 13, "f32", 4;
    F64 = 14, "f64", 8;
    F128 = 15, "F128", 16;
    Bool = 16, "bool", 1;
    Char = 17, "char", 4;
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
