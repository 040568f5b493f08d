//! `default`, `alias` and `removed`: what a type says of its earlier versions. It goes into the type map alone.

use crate::ast::{Field, Item, Variant};
use crate::attr::Past;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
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
    let (Field { ty, attribute_type, .. }, own, name) = (field, item.own_type(), default_name(item, field));
    let default = field.attrs.default.as_ref().map(
        |_| quote!(|__config, __packed| __dt::pack_default::<#ty, #attribute_type>(#own::#name(), __config, __packed)),
    );
    with(&field.attrs.past, default)
}

pub fn of_variant(variant: &Variant<'_>) -> Option<TokenStream> {
    with(&variant.past, None)
}
