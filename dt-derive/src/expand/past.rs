//! `default`, `alias`, `was` and `removed`: what a type says of its earlier versions. It goes into the type map alone.

use crate::ast::{Field, Item, Variant};
use crate::attr::{Conversion, Past};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::Ident;

fn default_name(item: &Item<'_>, field: &Field<'_>) -> Ident {
    let nth = item.fields().take_while(|other| !std::ptr::eq(*other, field)).count();
    format_ident!("__datatype_default{nth}")
}

/// The function that gives a field's default.
pub fn default_function(item: &Item<'_>, field: &Field<'_>) -> Option<TokenStream> {
    let name = default_name(item, field);
    let ty = field.ty;
    let value = &field.attrs.default.as_ref()?.value;
    let value =
        value.as_ref().map_or_else(|| quote!(<#ty as __dt::Defaulted>::blank()), |value| quote!(#value));
    Some(quote!(fn #name() -> #ty { #value }))
}

fn conversion_name(item: &Item<'_>, field: &Field<'_>, nth: usize) -> Ident {
    format_ident!("{}_was{nth}", default_name(item, field))
}

/// The functions that give a field's conversions.
pub fn conversion_functions(item: &Item<'_>, field: &Field<'_>) -> TokenStream {
    let function = |(nth, Conversion { old, function, .. }): (usize, &Conversion)| {
        let (name, ty) = (conversion_name(item, field, nth), field.ty);
        quote!(fn #name() -> fn(#old) -> #ty { #function })
    };
    field.attrs.past.conversions.iter().enumerate().map(function).collect()
}

fn optional(value: Option<TokenStream>) -> TokenStream {
    value.map_or_else(|| quote!(__dt::None), |value| quote!(__dt::Some(#value)))
}

/// The call that adds a past to an entry of the type map. `rest` has the fields that only a field's needs.
fn with(past: &Past, rest: &TokenStream) -> TokenStream {
    let [aliases, removed] = [&past.aliases, &past.removed].map(|names| names.iter().map(|name| &name.text));
    quote!(.__with_past(&__dt::Past { aliases: &[#(#aliases),*], removed: &[#(#removed),*], #rest }))
}

pub fn of_field(item: &Item<'_>, field: &Field<'_>) -> Option<TokenStream> {
    let (Field { ty, attribute_type, attrs, .. }, own, name) =
        (field, item.own_type(), default_name(item, field));
    if attrs.past.aliases.is_empty() && attrs.past.conversions.is_empty() && attrs.default.is_none() {
        return None;
    }
    let default = optional(attrs.default.as_ref().map(
        |_| quote!(|__config, __packed| __dt::pack_default::<#ty, #attribute_type>(#own::#name(), __config, __packed)),
    ));
    let levels = field.lens.iter().fold(quote!(()), |inner, _| quote!((#inner,)));
    let element = match &attrs.default {
        Some(default) if default.value.is_none() && !field.lens.is_empty() && field.awaits().is_none() => {
            quote!({ use __dt::NoColumn as _; __dt::Columns::<#ty, #attribute_type, #levels>::ELEMENT })
        }
        _ => quote!(__dt::None),
    };
    let conversions = attrs.past.conversions.iter().enumerate().map(|(nth, Conversion { name, old, .. })| {
        let function = conversion_name(item, field, nth);
        let name = optional(name.as_ref().map(|name| name.text.to_token_stream()));
        quote!(__dt::Conversion {
            name: #name,
            old: || <#old as __dt::Walk>::MAP,
            convert: |__config, __packed| __dt::convert_packed::<#old, #ty, #attribute_type>(#own::#function(), __config, __packed),
        })
    });
    Some(with(
        &attrs.past,
        &quote!(default: #default, element: || #element, conversions: &[#(#conversions),*]),
    ))
}

pub fn of_variant(Variant { past, .. }: &Variant<'_>) -> Option<TokenStream> {
    let has_past = !past.aliases.is_empty() || !past.removed.is_empty();
    has_past.then(|| with(past, &quote!(default: __dt::None, element: || __dt::None, conversions: &[])))
}
