//! Generates the impl.

// Each module uses only those above it.
mod bounds;
mod lens;
mod past;
mod shell;

mod fields;

mod enums;
mod forward;
mod remote;
mod structs;

use crate::ast::{Field, Item};
use crate::types::{children, is_scalar, mentions, mentions_self, name};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use shell::{Body, generics_with_pinned, own_attribute_type, own_lens, scoped};

pub fn expand(item: &Item<'_>) -> TokenStream {
    if item.attrs.forwards() {
        return forward::expand(item);
    }
    let vis = &item.input.vis;
    let name = &item.input.ident;
    let generics = &item.input.generics;
    let (params, arguments, _) = generics.split_for_impl();
    let predicates = bounds::predicates(item);
    let markers = item.fields().filter(|field| field.is_sent()).map(|field| marker_part(item, field));
    let mut body = if item.is_enum() { enums::body(item) } else { structs::body(item) };
    if item.remote().is_some() {
        body = remote::checked(item, body);
    }
    // The attribute type of such a field is long, and clippy takes it for the user's.
    let is_long = |field: &Field<'_>| {
        field.may_be_filled()
            || field.attrs.with.is_some()
            || field.attrs.nullable.is_some()
            || field.lens.len() > 1
    };
    let allow = item.fields().any(is_long).then(|| quote!(#[allow(clippy::type_complexity)]));
    let marker = quote! {
        #allow
        #vis struct __Marker #params (#(#markers,)* __dt::PhantomData<fn() -> #name #arguments>)
        where #predicates;
    };
    let mut helpers = lens::guards(item);
    helpers.extend(item.fields().filter_map(|field| fields::blank_function(item, field)));
    helpers.extend(item.fields().filter_map(|field| past::default_function(item, field)));
    helpers.extend(item.fields().map(|field| past::conversion_functions(item, field)));
    let helpers =
        (!helpers.is_empty()).then(|| quote!(impl #params #name #arguments where #predicates { #helpers }));
    let items = body.items;
    implement(item, &quote!(__Marker #arguments), Body { items: quote!(#marker #helpers #items), ..body })
}

/// Whether it has no attributes and names a type of the user's, and a constant can tell if that has the derive.
fn may_lack_derive(item: &Item<'_>, field: &Field<'_>) -> bool {
    fn is_builtin(ty: &syn::Type) -> bool {
        let is_known = is_scalar(ty) || ["", "Vec", "String", "Option", "Box"].contains(&&*name(ty));
        is_known && children(ty).into_iter().all(is_builtin)
    }
    item.input.generics.params.is_empty()
        && field.attribute_type.to_string() == quote!(__dt::Plain).to_string()
        && !is_builtin(field.ty)
        && !mentions_self(field.ty)
        && !mentions(field.ty, &[&item.input.ident])
}

/// A field's marker. It covers the same source as the field's type, so that the compiler's
/// complaint about it is the same as its others, and is printed once.
fn marker_part(item: &Item<'_>, field: &Field<'_>) -> TokenStream {
    let spans: Vec<_> = field.ty.to_token_stream().into_iter().map(|token| token.span()).collect();
    let open = quote_spanned!(spans[0]=> __dt::PhantomData< <);
    let close = quote_spanned!(spans[spans.len() - 1]=> >::Marker>);
    let ty = field.ty;
    let attribute_type = &field.attribute_type;
    if may_lack_derive(item, field) {
        let is_datatype = quote!({ use __dt::NotSo as _; __dt::Walks::<#ty, __dt::Plain>::IS_SO });
        return quote!(#open #ty as __dt::MarkerIf<#is_datatype> #close);
    }
    item.without_self(quote!(#open #ty as __dt::Walk<#attribute_type> #close))
}

/// The errors, with an impl that keeps each use of the type from being one more.
pub fn stub(item: &Item<'_>, errors: &syn::Error) -> TokenStream {
    let body = Body {
        items: errors.to_compile_error(),
        map: quote!(*<() as __dt::Walk>::MAP),
        blank: quote!(
            fn blank() -> Self {
                ::core::unreachable!()
            }
        ),
        walk: quote!(__dt::Ok(__at)),
        walk_mut: quote!(__dt::Ok(__at)),
    };
    implement(item, &quote!(()), body)
}

fn implement(item: &Item<'_>, marker: &TokenStream, body: Body) -> TokenStream {
    let Body { items, map, blank, walk, walk_mut } = body;
    let (ty, generics, via) = match item.remote() {
        Some(real) => (real, item.input.generics.clone(), remote::via(item)),
        None => (item.own_type(), generics_with_pinned(item), TokenStream::new()),
    };
    let params = generics.split_for_impl().0;
    let attribute_type = own_attribute_type(item);
    let lens = own_lens(item);
    let predicates = bounds::predicates(item);
    // An unoptimised build gives every inlined call its own stack slots, which deep values multiply.
    let inline =
        quote!(#[cfg_attr(debug_assertions, inline)] #[cfg_attr(not(debug_assertions), inline(always))]);
    scoped(
        item,
        &quote! {
                #items
                #via

                #[automatically_derived]
                unsafe impl #params __dt::Walk<#attribute_type> for #ty where #predicates {
                    type Marker = #marker;
                    const MAP: &'static __dt::TypeMap = &#map;

                    #[inline]
                    #blank

                    #inline
                    fn walk<__V: __dt::Visit>(&self, __v: &mut __V, __at: __V::At, __lens: #lens) -> __dt::Walked<__V::At> {
                        #walk
                    }

                    #inline
                    fn walk_mut<__V: __dt::VisitMut>(&mut self, __v: &mut __V, __at: __V::At, __lens: #lens) -> __dt::Walked<__V::At> {
                        #walk_mut
                    }
                }
        },
    )
}
