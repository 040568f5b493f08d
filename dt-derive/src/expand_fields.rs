//! Generates what each field contributes: an entry of the type map, a blank, and a line of each walk.

use crate::ast::{Field, Item, Variant};
use crate::len::Part;
use crate::types::layers;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

/// The field's attributes as a type; see `dt-core`'s `walk/form.rs`.
pub fn form(item: &Item<'_>, field: &Field<'_>) -> TokenStream {
    let mut form = match (&field.attrs.wire, &field.attrs.with) {
        (Some(wire), _) => quote!(__dt::Wire<#wire>),
        (_, Some(proxy)) => {
            // The lengths reach through their containers by themselves, and the proxy through the rest.
            let mut lens = field.lens.len();
            let rest = layers(field.ty).0.into_iter().filter(|&buffer| {
                let reached = lens == 0;
                lens = lens.saturating_sub(buffer.into());
                reached
            });
            rest.fold(quote!(__dt::With<#proxy>), |form, _| quote!(__dt::Each<#form>))
        }
        _ => quote!(__dt::Plain),
    };
    let pinned = item.attrs.raw.is_some();
    for _ in &field.lens {
        form = quote!(__dt::Len<#form, #pinned>);
    }
    if field.attrs.max_len.is_some() { quote!(__dt::Max<#form>) } else { form }
}

/// `<Type as Walk<Form>>`. Every use is spelled alike, so the compiler reports a bad type once.
pub fn walker(item: &Item<'_>, field: &Field<'_>) -> TokenStream {
    let (ty, form) = (field.ty, form(item, field));
    quote!(<#ty as __dt::Walk<#form>>)
}

pub fn map_entry(item: &Item<'_>, field: &Field<'_>) -> TokenStream {
    let Field { name, ty, member, .. } = field;
    let offset =
        if item.is_enum() { quote!(__dt::None) } else { quote!(__dt::Some(__dt::offset_of!(Self, #member))) };
    if !field.is_sent() {
        return quote!(__dt::Field::__skipped::<#ty>(#name, #offset));
    }
    let walker = walker(item, field);
    let mut map = quote!(#walker::MAP);
    if item.repr.packed > 0 {
        map = quote!(__dt::lendable(#map, __dt::Probe::<#ty>::IS_COPY));
    }
    let entry = quote!(__dt::Field::__new(#name, #offset, #map));
    if field.lens.is_empty() && field.attrs.max_len.is_none() {
        return entry;
    }
    let part = |part: &Part| match part {
        Part::Text(text) => quote!(__dt::LenPart::Text(#text)),
        Part::Constant(value) => quote!(__dt::LenPart::Constant((#value) as _)),
    };
    let rules = field.lens.iter().map(|len| len.parts.iter().map(part).collect::<Vec<_>>());
    let max = field.attrs.max_len.as_ref().map_or_else(
        || quote!(__dt::None),
        |max| {
            let max = max_len(max);
            quote!(__dt::Some(#max))
        },
    );
    quote!(#entry.__bounded(&[#(&[#(#rules),*]),*], #max))
}

/// Through `i128`, so that a negative value is not taken for a huge one.
fn max_len(max: &syn::Expr) -> TokenStream {
    quote!(const { __dt::max_len((#max) as _) })
}

pub fn blank(item: &Item<'_>, field: &Field<'_>) -> TokenStream {
    let (ty, walker) = (field.ty, walker(item, field));
    if field.is_sent() { quote!(#walker::blank()) } else { quote!(<#ty as __dt::Skipped>::skipped()) }
}

/// A pattern that binds the fields that are sent, if `bind`. It names every field, so one that a
/// later macro adds is a compile error, and is not left uninitialised.
pub fn pattern(variant: &Variant<'_>, bind: bool) -> TokenStream {
    let (path, members) = (variant.path(), variant.fields.iter().map(|field| &field.member));
    let binding =
        |field: &Field<'_>| if bind && field.is_sent() { field.binding.to_token_stream() } else { quote!(_) };
    let bindings = variant.fields.iter().map(binding);
    quote!(#path { #(#members: #bindings),* })
}

/// The statements that walk the bound fields, which are numbered from `first`.
pub fn walk(item: &Item<'_>, variant: &Variant<'_>, first: u32, access: Access) -> TokenStream {
    let line = |(nth, field): (usize, &Field<'_>)| {
        let (index, binding, walker) = (first + nth as u32, &field.binding, walker(item, field));
        let mut lens = field.lens.iter().enumerate().rev().fold(quote!(()), |rest, (level, len)| {
            let value = &len.value;
            let length = quote!(__dt::Length::new(|| { let __len = #value; __dt::Ok(__len) }));
            if len.calls && level == 0 {
                return quote!((if __v.needs_len(#index, #walker::MAP) { #length } else { __dt::Length::UNUSED }, #rest));
            }
            quote!((#length, #rest))
        });
        if let Some(max) = field.attrs.max_len.as_ref().map(max_len) {
            lens = quote!((#max, #lens));
        }
        if access == Access::Read {
            return quote!(let __lens_here = #lens; let __at = #walker::visit(#binding, __v, __at, #index, __lens_here)?;);
        }
        let mut step = quote!(#walker::visit_mut(#binding, __v, __at, #index, __lens_here));
        let mut kept = Vec::new();
        for place in variant.fields.iter().flat_map(|field| &field.lens).flat_map(|len| &len.places) {
            let (name, suffix) = (&place.name, &place.suffix);
            if place.field == nth && !kept.contains(&name) {
                kept.push(name);
                step = quote! {
                    __dt::keep(
                        (__v, __at, #binding),
                        (#index, #name),
                        |__field| (*__field) #suffix,
                        |__field, __len| (*__field) #suffix = __len,
                        |__v, __at, #binding| #step,
                    )
                };
            }
        }
        quote!(let __lens_here = #lens; let __at = #step?;)
    };
    variant.fields.iter().enumerate().filter(|(_, field)| field.is_sent()).map(line).collect()
}
