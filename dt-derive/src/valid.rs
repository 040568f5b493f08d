//! The rules that can be checked from the spelling alone, with a better message than the compiler's.

use crate::ast::{Field, Item};
use crate::attr::Conversion;
use crate::attr::{FieldAttrs, Name, Pointee, Reach};
use crate::attribute_type::filling;
use crate::errors::Errors;
use crate::types::{Holds, bare, is_char, is_scalar, layer, layers, mentions_self};
use quote::ToTokens;
use std::collections::BTreeSet;
use syn::ext::IdentExt;
use syn::{Attribute, Data, Type};

pub fn check(item: &Item<'_>, errors: &mut Errors) {
    past(item, errors);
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
            .or_else(|| attribute_without_pointer(field))
            .or_else(|| array_before_expression(field))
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
    let others = attrs.len.is_some()
        || attrs.max_len.is_some()
        || attrs.wire.is_some()
        || attrs.with.is_some()
        || attrs.pointee.is_some()
        || attrs.nullable.is_some();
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
        FieldAttrs { pointee: Some((keyword, Pointee::CString)), .. }
            if attrs.wire.is_some() || attrs.with.is_some() =>
        {
            (keyword, "a C string travels as its bytes; remove `wire` or `with`")
        }
        FieldAttrs { nullable: Some(keyword), len: None, pointee: None, .. } => {
            (keyword, "`nullable` needs a pointer with `len = ...`, `one` or `c_string`")
        }
        FieldAttrs { partial: Some(keyword), len: None, .. } => {
            (keyword, "`partial` needs to know how far the array is filled; add `len = ...`")
        }
        _ => return None,
    };
    Some(syn::Error::new_spanned(place, message))
}

fn self_in_mirror(item: &Item<'_>, field: &Field<'_>) -> Option<syn::Error> {
    let is_unclear =
        item.remote().is_some() && (mentions_self(field.ty) || mentions_self(&field.attribute_type));
    is_unclear.then(|| {
        syn::Error::new_spanned(field.ty, "in a mirror, `Self` could be either type; write its name")
    })
}

fn pointer_without_length(item: &Item<'_>, field: &Field<'_>) -> Option<syn::Error> {
    if !field.has_own_blank() || matches!(field.attrs.reach, Some((_, Reach::Whole))) {
        return None;
    }
    let FieldAttrs { len, pointee, partial, .. } = &field.attrs;
    let given = len.as_ref().map_or(0, Vec::len) + usize::from(pointee.is_some());
    let mut ty = field.ty;
    let mut lens = given.saturating_sub(usize::from(partial.is_some()));
    while let Some((holds, content)) = layer(ty) {
        let is_pointer = matches!(bare(ty), Type::Ptr(_));
        if is_pointer && (lens == 0 || item.attrs.raw.is_none()) {
            let message = match (item.attrs.raw.is_some(), given > 0) {
                (false, false) => {
                    "a raw pointer needs `#[datatype(len = ...)]` here and `#[datatype(raw)]` on the struct, or use a `Vec`"
                }
                (false, true) => "a raw pointer needs `#[datatype(raw)]` on its struct",
                (true, false) => {
                    "a raw pointer needs `#[datatype(len = ...)]`, or `one` for a single value, or `c_string`"
                }
                (true, true) => {
                    "each level of pointer needs a length; write `len = [rows, columns]`, or end with `one` or `c_string`"
                }
            };
            return Some(syn::Error::new_spanned(ty, message));
        }
        // `one` and `c_string` are left for a pointer.
        if is_pointer || (holds != Holds::Directly && lens > usize::from(pointee.is_some())) {
            lens -= 1;
        }
        ty = content;
    }
    None
}

fn attribute_without_pointer(field: &Field<'_>) -> Option<syn::Error> {
    let mut ty = field.ty;
    let mut holder = None;
    let mut has_pointer = false;
    while let Some((_, content)) = layer(ty) {
        has_pointer |= matches!(bare(ty), Type::Ptr(_));
        holder = Some(bare(ty));
        ty = content;
    }
    // Any other name may be an alias of a pointer.
    if !is_scalar(ty) && !is_char(ty) {
        return None;
    }
    let is_text = matches!(holder, Some(Type::Ptr(_) | Type::Array(_))) && is_char(ty);
    let (keyword, message) = match (&field.attrs.pointee, &field.attrs.nullable) {
        (Some((keyword, Pointee::CString)), _) if !is_text => {
            (keyword, "`c_string` needs a pointer to `c_char`, or an array of them")
        }
        (Some((keyword, Pointee::One)), _) if !has_pointer => {
            (keyword, "`one` needs a raw pointer; remove it")
        }
        (_, Some(keyword)) if !has_pointer => (keyword, "`nullable` needs a raw pointer; use an `Option`"),
        _ => return None,
    };
    Some(syn::Error::new_spanned(keyword, message))
}

/// An array has no room for a count, so the field that its `len` names must take it.
fn array_before_expression(field: &Field<'_>) -> Option<syn::Error> {
    let exprs = field.attrs.len.as_ref()?;
    if field.late_filling().is_some_and(|len| !len.is_place || field.lens.iter().any(|len| len.calls)) {
        let message =
            "an array that comes before its length needs just that field, as in `len = n`, and no calls";
        return Some(syn::Error::new_spanned(&exprs[0], message));
    }
    let mut ty = field.ty;
    for (level, len) in field.lens.iter().enumerate() {
        ty = filling(ty, field.lens.len() - level, &field.attrs)?;
        if level > 0 && len.awaits.is_some() {
            return Some(syn::Error::new_spanned(
                &exprs[level],
                "an inner array needs its length first; move that field up",
            ));
        }
    }
    None
}

fn length_without_buffer(field: &Field<'_>) -> Option<syn::Error> {
    let (buffers, content) = layers(field.ty);
    if !is_scalar(content) || field.attrs.pointee.is_some() {
        return None;
    }
    let mut levels = buffers;
    let mut ty = field.ty;
    while let Type::Array(array) = bare(ty) {
        levels += 1;
        ty = &array.elem;
    }
    let (place, attribute) =
        match (field.attrs.len.as_ref().and_then(|lens| lens.get(levels)), &field.attrs.max_len) {
            (Some(len), _) => (len, "len"),
            (None, Some(max)) if buffers == 0 && field.attrs.len.is_none() => (max, "max_len"),
            _ => return None,
        };
    let message = format!(
        "`{attribute}` needs a sub-buffer, such as a `Vec`, and `{}` has none here; remove it",
        field.name
    );
    Some(syn::Error::new_spanned(place, message))
}

/// Checks that no name of a file could mean two things.
fn distinct_names<'a>(
    present: impl Iterator<Item = String>,
    past: impl Iterator<Item = &'a Name>,
    errors: &mut Errors,
) {
    let mut names: BTreeSet<_> = present.collect();
    for Name { text, span } in past.filter(|name| !names.insert(name.text.clone())) {
        errors.push(syn::Error::new(
            *span,
            format!("`{text}` is a name here already, so a file's would mean two things"),
        ));
    }
}

fn past(item: &Item<'_>, errors: &mut Errors) {
    if let Some(name) = item.attrs.past.removed.first() {
        let message = "`removed` lists the fields of a struct or of a variant; a variant that is gone needs no attribute";
        errors.push(syn::Error::new(name.span, message));
    }
    let names = item.variants.iter().filter_map(|variant| Some(variant.ident?.unraw().to_string()));
    distinct_names(names, item.variants.iter().flat_map(|variant| &variant.past.aliases), errors);
    for variant in &item.variants {
        let aliases = variant.sent().flat_map(|Field { attrs, .. }| {
            attrs
                .past
                .aliases
                .iter()
                .chain(attrs.past.conversions.iter().flat_map(|conversion| &conversion.name))
        });
        distinct_names(
            variant.sent().map(|field| field.name.clone()),
            aliases.chain(&variant.past.removed),
            errors,
        );
    }
    for Field { attrs, ty, .. } in item.fields() {
        let is_unchanged = |conversion: &&Conversion| {
            conversion.old.to_token_stream().to_string() == ty.to_token_stream().to_string()
        };
        if let Some(Conversion { old, .. }) =
            attrs.past.conversions.iter().filter(|it| it.name.is_none()).find(is_unchanged)
        {
            errors.at(old, "with the same name and type, an old file looks like a new one; rename the field, and write `was(old_name: ..)`");
        }
        let has_past =
            attrs.default.is_some() || !attrs.past.aliases.is_empty() || !attrs.past.conversions.is_empty();
        if let Some(skip) = attrs.skip.as_ref().filter(|_| has_past) {
            errors.at(&skip.keyword, "a skipped field is never read, so it takes no `default`, `alias` or `was`; `skip = ...` gives its value");
        }
    }
}
