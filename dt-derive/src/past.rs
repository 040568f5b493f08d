//! `default`, `alias` and `removed`: what a type says of its earlier versions. It goes into the type map alone.

use crate::Errors;
use crate::ast::{Field, Item, Variant};
use crate::attr::{Name, Past};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use std::collections::BTreeSet;
use syn::Ident;
use syn::ext::IdentExt;

/// Checks that no name of a file could mean two things.
fn check_names<'a>(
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

pub fn check(item: &Item<'_>, errors: &mut Errors) {
    if let Some(name) = item.attrs.past.removed.first() {
        let message = "`removed` lists the fields of a struct or of a variant; a variant that is gone needs no attribute";
        errors.push(syn::Error::new(name.span, message));
    }
    let names = item.variants.iter().filter_map(|variant| Some(variant.ident?.unraw().to_string()));
    check_names(names, item.variants.iter().flat_map(|variant| &variant.past.aliases), errors);
    for variant in &item.variants {
        let aliases = variant.sent().flat_map(|field| &field.attrs.past.aliases);
        check_names(
            variant.sent().map(|field| field.name.clone()),
            aliases.chain(&variant.past.removed),
            errors,
        );
    }
    for attrs in item.fields().map(|field| &field.attrs) {
        if let Some(skip) =
            attrs.skip.as_ref().filter(|_| attrs.default.is_some() || !attrs.past.aliases.is_empty())
        {
            errors.at(&skip.keyword, "a skipped field is never read, so it takes no `default` or `alias`; `skip = ...` gives its value");
        }
    }
}

fn default_name(item: &Item<'_>, field: &Field<'_>) -> Ident {
    let nth = item.fields().take_while(|other| !std::ptr::eq(*other, field)).count();
    format_ident!("__datatype_default{nth}")
}

/// The function that gives a field's default.
pub fn default_function(item: &Item<'_>, field: &Field<'_>) -> Option<TokenStream> {
    let (name, ty) = (default_name(item, field), field.ty);
    let value = &field.attrs.default.as_ref()?.value;
    let value =
        value.as_ref().map_or_else(|| quote!(<#ty as __dt::Defaulted>::value()), |value| quote!(#value));
    Some(quote!(fn #name() -> #ty { #value }))
}

/// The call that adds a past to an entry of the type map, if there is one.
fn with(past: &Past, default: Option<TokenStream>) -> Option<TokenStream> {
    if past.aliases.is_empty() && past.removed.is_empty() && default.is_none() {
        return None;
    }
    let [aliases, removed] = [&past.aliases, &past.removed].map(|names| names.iter().map(|name| &name.text));
    let default = default.map_or_else(|| quote!(__dt::None), |default| quote!(__dt::Some(#default)));
    Some(
        quote!(.__with_past(&__dt::Past { aliases: &[#(#aliases),*], removed: &[#(#removed),*], default: #default })),
    )
}

pub fn of_field(item: &Item<'_>, field: &Field<'_>) -> Option<TokenStream> {
    let (Field { ty, form, .. }, own, name) = (field, item.own_type(), default_name(item, field));
    let default = field
        .attrs
        .default
        .as_ref()
        .map(|_| quote!(|__config| __dt::pack_default::<#ty, #form>(#own::#name(), __config)));
    with(&field.attrs.past, default)
}

pub fn of_variant(variant: &Variant<'_>) -> Option<TokenStream> {
    with(&variant.past, None)
}
