//! The derive macro of `dt-core`. Depend on that crate, which re-exports it.

// Each module uses only those above it.
mod errors;
mod tokens;

mod attr;
mod types;

mod len;

mod attribute_type;

mod ast;

mod expand;
mod valid;

#[cfg(test)]
mod refusals;

use errors::Errors;
use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Generates the type map of a struct or an enum, which lets it be packed and unpacked.
///
/// | on a field | meaning |
/// |---|---|
/// | `len = a * b` | the sub-buffer's length comes from other fields; if all are earlier, no count is sent |
/// | `len = [rows, cols]` | the same for a sub-buffer of sub-buffers |
/// | `len = super` | the length is the `len` of the field that holds this struct |
/// | `len = n` on an array | its first `n` elements, unless the elements take the length |
/// | `len = n, partial` | the same, whatever the elements |
/// | `one` | the raw pointer leads to one value |
/// | `c_string` | the pointer or the array holds text that ends in a NUL |
/// | `nullable` | each raw pointer may be null |
/// | `max_len = 100` | a longer sub-buffer is an error |
/// | `skip` | not sent; `Default` in a new value |
/// | `skip = expression` | not sent; this in a new value |
/// | `wire = i32` | scalars travel as this type, exactly or not at all |
/// | `with = P` | the value, or each in a container, travels as the `Proxy` or the mirror `P` |
/// | `with = P, whole` | `P` stands for all of the field |
/// | `with = P, each` | `P` stands for each element, where the derive cannot see that |
/// | `serde` | travels as the opaque bytes that serde gives; `Default` in a new value |
/// | `serde = expression` | the same; this in a new value until the real one comes |
/// | `default`, `default = expression` | its value when `dt-file` reads a file that lacks it |
/// | `alias = "old"` | a name that it has in older files; also on a variant |
///
/// | on the type | meaning |
/// |---|---|
/// | `raw` | the struct holds raw pointers, or gives their lengths |
/// | `remote = other::Type` | it is a mirror of another crate's type, to be named by `with` |
/// | `with = Proxy` | it travels as a `Proxy` wherever it is used |
/// | `removed(a, b)` | fields of older files that `dt-file` drops; also on a variant |
/// | `contiguous` | it is a `Contiguous` container |
/// | `collection` | it is a `Collection` |
/// | `bound = "T: Datatype"` | replaces the inferred bounds |
/// | `crate = path` | where `dt_core` is |
#[proc_macro_derive(Datatype, attributes(datatype))]
pub fn derive_datatype(input: TokenStream) -> TokenStream {
    let source = input.clone().into();
    let input = parse_macro_input!(input as DeriveInput);
    let mut errors = Errors::default();
    let item = ast::Item::new(&input, &mut errors);
    valid::check(&item, &mut errors);
    match errors.0 {
        None => tokens::repair(expand::expand(&item), &source).into(),
        Some(errors) => expand::stub(&item, &errors).into(),
    }
}
