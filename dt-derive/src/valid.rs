//! The rules that can be checked from the spelling alone, with a better message than the compiler's.

use crate::Errors;
use crate::ast::{Field, Item};
use crate::attr::{FieldAttrs, Reach};
use crate::types::{Holds, bare, layer, layers, mentions_self, name};
use quote::ToTokens;
use syn::{Attribute, Data, Type};

pub fn check(item: &Item<'_>, errors: &mut Errors) {
    match (&item.input.data, &item.attrs.raw) {
        _ if item.attrs.forwards() => return unused_attributes(item, errors),
        (Data::Union(data), _) => {
            errors.at(data.union_token, "a union does not say which field it holds; use an enum, or a proxy")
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
            .or_else(|| self_in_mirror(item, field))
            .or_else(|| pointer_without_length(item, field))
            .or_else(|| length_without_buffer(field));
        if let Some(error) = problem {
            errors.push(error);
        }
    }
}

/// Refuses attributes that would be ignored, on a type that is not sent as its fields.
fn unused_attributes(item: &Item<'_>, errors: &mut Errors) {
    let fields: Vec<_> = match &item.input.data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Enum(data) => data.variants.iter().flat_map(|variant| &variant.fields).collect(),
        Data::Union(data) => data.fields.named.iter().collect(),
    };
    let ours = fields
        .into_iter()
        .flat_map(|field| &field.attrs)
        .map(Attribute::path)
        .filter(|path| path.is_ident("datatype"));
    for path in ours.chain(&item.attrs.raw) {
        errors.at(path, "this type is not sent as its fields, so this has no effect; remove it");
    }
}

fn conflicting(field: &Field<'_>) -> Option<syn::Error> {
    let attrs = &field.attrs;
    let others =
        attrs.len.is_some() || attrs.max_len.is_some() || attrs.wire.is_some() || attrs.with.is_some();
    let (place, message): (&dyn ToTokens, _) = match attrs {
        FieldAttrs { skip: Some(skip), .. } if others || attrs.serde.is_some() => {
            (&skip.keyword, "a skipped field is not sent; remove its other attributes")
        }
        FieldAttrs { serde: Some(serde), .. } if others => {
            (&serde.keyword, "serde writes all of this field; remove its other attributes")
        }
        FieldAttrs { wire: Some(wire), with: Some(_), .. } => {
            (wire, "`wire` and `with` exclude each other; put `wire` inside the proxy")
        }
        FieldAttrs { reach: Some((keyword, _)), with: None, .. } => {
            (keyword, "this says what a proxy stands for; add `with = Proxy`")
        }
        _ => return None,
    };
    Some(syn::Error::new_spanned(place, message))
}

fn self_in_mirror(item: &Item<'_>, field: &Field<'_>) -> Option<syn::Error> {
    let is_unclear = item.remote().is_some() && (mentions_self(field.ty) || mentions_self(&field.form));
    is_unclear.then(|| {
        syn::Error::new_spanned(field.ty, "in a mirror, `Self` could be either type; write its name")
    })
}

fn pointer_without_length(item: &Item<'_>, field: &Field<'_>) -> Option<syn::Error> {
    if !field.has_own_blank() || matches!(field.attrs.reach, Some((_, Reach::Whole))) {
        return None;
    }
    let (mut ty, mut lens) = (field.ty, field.attrs.len.as_ref().map_or(0, Vec::len));
    while let Some((holds, content)) = layer(ty) {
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
        (ty, lens) = (content, lens.saturating_sub(usize::from(holds != Holds::Directly)));
    }
    None
}

fn length_without_buffer(field: &Field<'_>) -> Option<syn::Error> {
    const SCALARS: &str = "u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 bool char";
    let (levels, content) = layers(field.ty);
    if !SCALARS.split(' ').any(|scalar| scalar == name(content)) {
        return None;
    }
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
