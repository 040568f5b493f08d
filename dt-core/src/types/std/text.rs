//! Text and bytes that cannot be changed piece by piece, and so are buffered.

use super::indirect::map_of;
use crate::error::{Result, error};
use crate::type_map::TypeMap;
use crate::types::adapter::Adapter;
use crate::types::walk_by;
use crate::walk::{Arrival, Fidelity, Nested, Plain, Visit, VisitMut, Walked};
use alloc::boxed::Box;
use alloc::ffi::CString;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

/// The adapter of these types.
#[derive(Debug)]
pub struct Text;

macro_rules! texts {
    ($($type:ty as $wire:ty, utf8: $utf8:literal, $bytes:expr, $make:expr;)*) => {$(
        impl<F: Nested<Element = Plain>> Adapter<$type, F> for Text {
            type Marker = ();
            const MAP: TypeMap = TypeMap::buffer::<$type>(map_of::<u8, Plain>, F::COUNTED, $utf8).rebuilt();

            fn blank() -> $type {
                Default::default()
            }

            #[inline]
            fn walk<V: Visit>(text: &$type, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                let bytes: fn(&$type) -> Result<&[u8]> = $bytes;
                v.converted::<&[u8], F>(at, Fidelity::Exact, lens, || bytes(text))
            }

            #[inline]
            fn walk_mut<V: VisitMut>(text: &mut $type, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                let make: fn($wire, u64) -> Result<$type> = $make;
                v.buffered::<$wire, F>(at, Arrival { fidelity: Fidelity::Exact, movable: true }, lens, |wire, _| {
                    *text = make(wire, 8 * u64::from(F::COUNTED))?;
                    Ok(())
                })
            }
        }

        walk_by! { [] $type => Text; }
    )*};
}

texts! {
    Box<str> as String, utf8: true, |text| Ok(text.as_bytes()), |text, _| Ok(text.into());
    Arc<str> as String, utf8: true, |text| Ok(text.as_bytes()), |text, _| Ok(text.into());
    Rc<str> as String, utf8: true, |text| Ok(text.as_bytes()), |text, _| Ok(text.into());
    CString as Vec<u8>, utf8: false, |text| Ok(text.as_bytes()), c_string;
}

#[cfg(feature = "std")]
texts! {
    std::path::PathBuf as String, utf8: true, path_bytes, |text, _| Ok(text.into());
}

/// The bytes start `head` bytes into the field.
fn c_string(bytes: Vec<u8>, head: u64) -> Result<CString> {
    CString::new(bytes).map_err(|nul| {
        error!(InvalidValue, "a C string cannot hold a NUL").after(head + nul.nul_position() as u64)
    })
}

#[cfg(feature = "std")]
#[allow(clippy::ptr_arg, reason = "it stands where a function of the field's type does")]
fn path_bytes(path: &std::path::PathBuf) -> Result<&[u8]> {
    path.to_str().map(str::as_bytes).ok_or_else(|| error!(InvalidText, "the path is not UTF-8"))
}
