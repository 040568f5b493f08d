//! Generates what each field contributes: an entry of the type map, a blank, and a line of each walk.

use crate::ast::{Field, Item, Variant};
use crate::attr;
use crate::len::Part;
use crate::types::layers;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::Ident;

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

/// Where a field is in its struct.
fn offset(item: &Item<'_>, field: &Field<'_>) -> TokenStream {
    let member = &field.member;
    if item.is_enum() {
        quote!(__dt::None)
    } else if field.is_deprecated || attr::is_deprecated(&item.input.attrs) {
        // Inside `offset_of!`, the lint would not take the field's name for the derive's own.
        quote!(__dt::Some(const {
            let __room = ::core::mem::MaybeUninit::<Self>::uninit();
            let __start = __room.as_ptr();
            unsafe { (&raw const (*__start).#member).byte_offset_from_unsigned(__start) }
        }))
    } else {
        quote!(__dt::Some(__dt::offset_of!(Self, #member)))
    }
}

pub fn map_entry(item: &Item<'_>, field: &Field<'_>) -> TokenStream {
    let Field { name, ty, .. } = field;
    let offset = offset(item, field);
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
        Part::Constant(value) => quote!(const { __dt::LenPart::Constant((#value) as _) }),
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

/// The name of the function that gives a field's `skip = ...`.
fn skipped_name(item: &Item<'_>, field: &Field<'_>) -> Ident {
    let nth = item.fields().take_while(|other| !std::ptr::eq(*other, field)).count();
    format_ident!("__datatype_skipped{nth}")
}

/// A `skip = ...` as a function of its own. Inside `init` it could use `unsafe`, or return early.
pub fn skipped_function(item: &Item<'_>, field: &Field<'_>) -> Option<TokenStream> {
    let value = field.skipped_value()?;
    let (name, ty) = (skipped_name(item, field), field.ty);
    Some(quote!(#[inline] fn #name() -> #ty { #value }))
}

pub fn blank(item: &Item<'_>, field: &Field<'_>) -> TokenStream {
    if field.is_sent() {
        let walker = walker(item, field);
        quote!(#walker::blank())
    } else if field.skipped_value().is_some() {
        let name = skipped_name(item, field);
        quote!(Self::#name())
    } else {
        let ty = field.ty;
        quote!(<#ty as __dt::Skipped>::skipped())
    }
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
