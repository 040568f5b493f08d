//! Generates the body of an enum's impl.

use super::fields::{self, Access};
use super::past;
use super::shell::{Body, own_attribute_type, repr};
use crate::ast::{Field, Item, Variant};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::Ident;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

/// The type of the tag on the wire, and a constant for each variant's.
fn tags(item: &Item<'_>) -> (TokenStream, Vec<Ident>, TokenStream) {
    let declared = item.repr.int.clone().unwrap_or_else(|| format_ident!("isize"));
    let wire = match item.repr.int.as_ref().map(Ident::to_string).as_deref() {
        None => format_ident!("i32"),
        Some("usize") => format_ident!("u64"),
        Some("isize") => format_ident!("i64"),
        Some(_) => declared.clone(),
    };
    let declared = quote!(::core::primitive::#declared);
    let wire = quote!(::core::primitive::#wire);
    let mut names = Vec::new();
    let mut constants = TokenStream::new();
    // Counted from the last explicit one, since a long chain of constants is too deep for the compiler.
    let mut base = (quote!((0 as #declared)), 0);
    for (index, variant) in item.variants.iter().enumerate() {
        let name = format_ident!("__TAG{index}");
        let value = if let Some(value) = variant.discriminant {
            base = (quote!((#name as #declared)), index);
            item.without_self(value)
        } else {
            let start = &base.0;
            let steps = index - base.1;
            quote!(#start.wrapping_add(#steps as #declared))
        };
        let check = item.repr.int.is_none().then(|| {
            let span = variant.discriminant.map_or_else(|| variant.ident.span(), Spanned::span);
            let value = quote!(__value);
            quote_spanned!(span=> __dt::check_tag(#value);)
        });
        constants.extend(
            quote!(const #name: #wire = { let __value: #declared = #value; #check __value as #wire };),
        );
        names.push(name);
    }
    (wire, names, constants)
}

fn blank(item: &Item<'_>, variant: &Variant<'_>) -> TokenStream {
    let path = variant.path();
    let members = variant.fields.iter().map(|field| &field.member);
    let blanks = variant.fields.iter().map(|field| fields::blank(item, field));
    quote!(#path { #(#members: #blanks),* })
}

/// The statements that renew the fields of a variant, which `self` is.
fn renew(item: &Item<'_>, variant: &Variant<'_>) -> TokenStream {
    let path = variant.path();
    let members = variant.fields.iter().map(|field| &field.member);
    let bindings = variant.fields.iter().map(|field| &field.binding);
    let renewals = variant.fields.iter().map(|field| {
        let binding = &field.binding;
        fields::renew(item, field, &quote!(*#binding))
    });
    quote! {
        let #path { #(#members: #bindings),* } = self else { return __dt::Ok(__at) };
        #(#renewals)*
    }
}

pub fn body(item: &Item<'_>) -> Body {
    let (tag, tags, items) = tags(item);
    let attribute_type = own_attribute_type(item);
    let repr = repr(item);
    let name = item.input.ident.unraw().to_string();
    let paths: Vec<_> = item.variants.iter().map(Variant::path).collect();
    let blanks: Vec<_> = item.variants.iter().map(|variant| blank(item, variant)).collect();
    let mut entries = Vec::new();
    let mut reads = Vec::new();
    let mut writes = Vec::new();
    // The tag is part 0, and the fields of all variants are numbered after it.
    let mut first = 1;
    let visit_tag = if item.fields().any(Field::is_sent) { quote!(tag) } else { quote!(lone_tag) };
    for (index, variant) in item.variants.iter().enumerate() {
        let tag = &tags[index];
        let path = &paths[index];
        let blank = &blanks[index];
        let pattern = fields::pattern(variant, true);
        let name = variant.ident.map(|ident| ident.unraw().to_string());
        let field_entries = variant.fields.iter().map(|field| fields::map_entry(item, field));
        let past = past::of_variant(variant);
        entries.push(quote!(__dt::Variant::__new(#name, #tag as _, &[#(#field_entries),*]) #past));
        let [read, write] =
            [Access::Read, Access::Write].map(|access| fields::walk(item, variant, first, access));
        reads.push(quote!(#pattern => { let __at = __v.#visit_tag(__at, #tag)?; #read __dt::Ok(__at) }));
        writes.push(if variant.fields.is_empty() {
            quote!(#tag => { *self = #blank; __dt::Ok(__at) })
        } else {
            let renew = renew(item, variant);
            quote!(#tag => {
                if __V::REBUILDS || !::core::matches!(self, #path { .. }) {
                    *self = #blank;
                } else if __v.renews() {
                    #renew
                }
                let #pattern = self else { return __dt::Ok(__at) };
                #write
                __dt::Ok(__at)
            })
        });
        first += variant.fields.len() as u32;
    }
    let current = quote!(match self { #(#paths { .. } => #tags,)* });
    let indices = 0..blanks.len();
    let first_blank = &blanks[0];
    Body {
        items,
        map: quote!(__dt::enum_map::<Self, #attribute_type, #tag>(#repr, &[#(#entries),*])),
        blank: quote!(fn blank() -> Self { match __dt::variant::<Self, #attribute_type>() { #(#indices => #blanks,)* _ => #first_blank } }),
        walk: if first == 1 {
            quote!(__v.#visit_tag(__at, #current))
        } else {
            quote!(match self { #(#reads)* })
        },
        walk_mut: if item.fields().next().is_none() {
            // With no way out of the match, the compiler makes it arithmetic and not a jump table.
            quote! {
                let (__at, __tag) = __v.lone_tag(__at, || #current)?;
                let (#(#tags)|*) = __tag else { return __dt::bad_tag(__v, __at, __tag, #name) };
                *self = match __tag { #(#tags => #blanks,)* _ => #first_blank };
                __dt::Ok(__at)
            }
        } else {
            quote! {
                let (__at, __tag) = __v.#visit_tag(__at, || #current)?;
                match __tag {
                    #(#writes)*
                    _ => __dt::bad_tag(__v, __at, __tag, #name),
                }
            }
        },
    }
}
