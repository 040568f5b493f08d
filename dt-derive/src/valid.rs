//! The rules that can be checked from the spelling alone, with a better message than the compiler's.

use crate::Errors;
use crate::ast::{Field, Item};
use crate::types::{bare, children, layers, name};
use syn::{Data, Type};

pub fn check(item: &Item<'_>, errors: &mut Errors) {
    match (&item.input.data, &item.attrs.raw) {
        (Data::Union(data), _) => {
            errors.at(data.union_token, "a union does not say which field it holds; use an enum")
        }
        (Data::Enum(_), Some(raw)) => {
            errors.at(raw, "`raw` is for structs; put the pointers and their lengths in one")
        }
        (Data::Enum(_), None) if item.variants.is_empty() => {
            errors.at(&item.input.ident, "an enum with no variants has no value to send; add one");
        }
        _ => {}
    }
    for field in item.fields().filter(|field| !field.attrs.broken) {
        let problem = conflicting(field)
            .or_else(|| field.is_sent().then(|| unsupported_field(item, field)).flatten())
            .or_else(|| length_without_buffer(field));
        if let Some(error) = problem {
            errors.push(error);
        }
    }
}

fn conflicting(field: &Field<'_>) -> Option<syn::Error> {
    let attrs = &field.attrs;
    let others =
        attrs.len.is_some() || attrs.max_len.is_some() || attrs.wire.is_some() || attrs.with.is_some();
    match (&attrs.skip, &attrs.wire, &attrs.with) {
        (Some(skip), ..) if others => Some(syn::Error::new_spanned(
            &skip.keyword,
            "a skipped field is not sent; remove its other attributes",
        )),
        (_, Some(wire), Some(_)) => Some(syn::Error::new_spanned(
            wire,
            "`wire` and `with` exclude each other; put `wire` inside the proxy",
        )),
        _ => None,
    }
}

fn unsupported_field(item: &Item<'_>, field: &Field<'_>) -> Option<syn::Error> {
    let (mut ty, mut lens) = (field.ty, field.attrs.len.as_ref().map_or(0, Vec::len));
    while let Some((buffer, content)) = crate::types::layer(ty) {
        if matches!(bare(ty), Type::Ptr(_)) && (lens == 0 || item.attrs.raw.is_none()) {
            let message = match (item.attrs.raw.is_some(), field.attrs.len.is_some()) {
                (false, false) => {
                    "a raw pointer needs `#[datatype(len = ...)]` here and `#[datatype(raw)]` on the struct, or use a `Vec`"
                }
                (false, true) => "a raw pointer needs `#[datatype(raw)]` on its struct",
                (true, false) => "a raw pointer needs `#[datatype(len = ...)]`",
                (true, true) => "each level of pointer needs a length; write `len = [rows, columns]`",
            };
            return Some(syn::Error::new_spanned(ty, message));
        }
        (ty, lens) = (content, lens.saturating_sub(buffer.into()));
    }
    if field.attrs.with.is_some() { None } else { unsupported(ty) }
}

fn unsupported(ty: &Type) -> Option<syn::Error> {
    let message = match (bare(ty), name(ty).as_str()) {
        (_, "HashMap" | "BTreeMap") if children(ty).len() >= 2 => {
            "a map has no type map; send a `Vec<(K, V)>`, or `skip` this field"
        }
        (_, "HashSet" | "BTreeSet") if !children(ty).is_empty() => {
            "a set has no type map; send a `Vec<T>`, or `skip` this field"
        }
        (Type::Tuple(_), _) => return children(ty).into_iter().find_map(|part| unsupported(layers(part).1)),
        _ => return None,
    };
    Some(syn::Error::new_spanned(ty, message))
}

fn length_without_buffer(field: &Field<'_>) -> Option<syn::Error> {
    const SCALARS: &str = "u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 bool char";
    let (buffers, content) = layers(field.ty);
    if !SCALARS.split(' ').any(|scalar| scalar == name(content)) {
        return None;
    }
    let levels = buffers.iter().filter(|&&buffer| buffer).count();
    let (place, attribute) =
        match (field.attrs.len.as_ref().and_then(|lens| lens.get(levels)), &field.attrs.max_len) {
            (Some(len), _) => (len, "len"),
            (None, Some(max)) if levels == 0 => (max, "max_len"),
            _ => return None,
        };
    let message = format!(
        "`{attribute}` needs a sub-buffer, such as a `Vec`, and `{}` has none here; remove it",
        field.name
    );
    Some(syn::Error::new_spanned(place, message))
}
