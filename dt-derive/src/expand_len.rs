//! Generates what a `len` needs: its value, and the checks on the fields that it reads.

use crate::ast::{Item, Variant};
use crate::len::{Len, Place, squeezed};
use crate::types::without_self;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

/// The parts of fields that the `len`s of a variant read.
fn places<'v>(variant: &'v Variant<'_>) -> impl Iterator<Item = &'v Place> {
    variant.fields.iter().flat_map(|field| &field.lens).flat_map(|len| &len.places)
}

/// A constant expression that fails to compile if a receiver cannot rely on the place.
fn check(item: &Item<'_>, variant: &Variant<'_>, place: &Place) -> TokenStream {
    let (walker, route) = (variant.fields[place.field].walker(), place.route());
    let raw = item.attrs.raw.is_some();
    quote_spanned!(Span::call_site().located_at(place.span)=> __dt::check_route(#walker::MAP, #route, #raw))
}

/// A `len` as a `Length`.
pub fn length(item: &Item<'_>, variant: &Variant<'_>, len: &Len) -> TokenStream {
    let checks =
        len.places.iter().filter(|place| !place.hops.is_empty()).map(|place| check(item, variant, place));
    let value = &len.value;
    quote!(__dt::Length::new(|| { #(__dt::Unchecked::check(const { #checks })?;)* let __len = #value; __dt::Ok(__len) }))
}

/// Wraps the `step` that overwrites field `nth` of a `raw` struct, so that each length in that field
/// keeps its value.
pub fn keeping(variant: &Variant<'_>, nth: usize, mut step: TokenStream) -> TokenStream {
    let (field, index) = (&variant.fields[nth], nth as u32);
    let binding = &field.binding;
    let mut kept = Vec::new();
    for suffix in places(variant).filter(|place| place.field == nth).map(Place::suffix) {
        let name = format!("{}{}", field.name, squeezed(&suffix));
        if !kept.contains(&name) {
            step = quote! {
                __dt::keep(
                    (__v, __at, #binding),
                    (#index, #name),
                    |__field| (*__field) #suffix,
                    |__field, __len| (*__field) #suffix = __len,
                    |__v, __at, #binding| #step,
                )
            };
            kept.push(name);
        }
    }
    step
}

/// Associated items that exist only to fail to compile.
///
/// The checks of a type with no parameters are made at once, so that `cargo check` shows them. In a
/// `raw` struct each length is also read in a `const fn`, which cannot call a `Deref` or an `Index`.
pub fn guards(item: &Item<'_>) -> TokenStream {
    let mut checks = Vec::new();
    let mut reads = Vec::new();
    for variant in &item.variants {
        for place in places(variant).filter(|place| !place.hops.is_empty()) {
            checks.push(without_self(check(item, variant, place), item.input));
            let (ty, suffix) = (variant.fields[place.field].ty, place.suffix());
            reads.push(quote!(if let __dt::Some(__field) = __dt::None::<&#ty> { let _ = &raw const (*__field) #suffix; }));
        }
    }
    if checks.is_empty() {
        return TokenStream::new();
    }
    checks.retain(|_| item.input.generics.params.is_empty());
    reads.retain(|_| item.attrs.raw.is_some());
    // The body is not looked at if the signature fails, so one mistake gives one error.
    quote!(const fn __datatype_lengths(_: [(); { #(#checks;)* 0 }]) { #(#reads)* })
}
