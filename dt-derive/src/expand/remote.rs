//! Generates what a mirror adds. The real type is walked in an attribute type that is the mirror's own type.

use super::bounds;
use super::shell::{Body, generics_with_pinned, own_lens};
use crate::ast::{Field, Item, Variant};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

/// Lets the mirror follow `with =`.
pub fn via(item: &Item<'_>) -> TokenStream {
    let mirror = item.own_type();
    let real = item.remote();
    let lens = own_lens(item);
    let (handed, taken) = match (item.inherits_len(), item.attrs.raw.is_some()) {
        (false, _) => (quote!(__dt::Movable), quote!()),
        (true, true) => (quote!(__dt::Len<__dt::Movable, true>), quote!((__lens.0, ()))),
        (true, false) => (quote!(__dt::Len<__dt::Movable, __PINNED>), quote!((__lens.0, ()))),
    };
    let (params, _, clause) = item.input.generics.split_for_impl();
    let generics = generics_with_pinned(item);
    let predicates = bounds::predicates(item);
    let with_pinned = generics.split_for_impl().0;
    quote! {
        #[automatically_derived]
        impl #params __dt::Attributes for #mirror #clause {
            type Lens = #lens;
        }

        #[automatically_derived]
        unsafe impl #with_pinned __dt::Via<#real, #handed> for #mirror where #predicates {
            type Attributes = Self;

            #[inline(always)]
            fn lens(__lens: <#handed as __dt::Attributes>::Lens) -> #lens { #taken }
        }
    }
}

/// Adds the checks that the mirror is true. Those of names are the patterns of the walks.
pub fn checked(item: &Item<'_>, body: Body) -> Body {
    let (mirror, Body { map, walk_mut, .. }) = (item.own_type(), &body);
    let types = item.variants.iter().map(|variant| same_fields(item, variant));
    let uses = item.variants.iter().map(|variant| pretend_use(item, variant));
    let layout = same_layout(item);
    Body {
        map: quote!({ let __map = (#map).__known_as::<#mirror>(); #layout __map }),
        walk_mut: quote!(if false { #(#types)* #(#uses)* } #walk_mut),
        items: if item.input.generics.params.is_empty() {
            // So that `cargo check` makes them too.
            let items = &body.items;
            let real = item.remote();
            quote!(#items const _: &__dt::TypeMap = <#real as __dt::Walk<#mirror>>::MAP;)
        } else {
            body.items
        },
        ..body
    }
}

/// A `*mut` allows no coercion between sized types, and making a value names a field that is missing.
/// A pattern with `..` refuses a union, whose fields a packed mirror would otherwise read.
fn same_fields(item: &Item<'_>, variant: &Variant<'_>) -> TokenStream {
    let path = variant.path();
    let members = variant.fields.iter().map(|field| &field.member);
    let check = |Field { member, ty, .. }: &Field<'_>| {
        let place = if item.is_enum() { quote!(*__real) } else { quote!(self.#member) };
        let check =
            quote_spanned!(Span::call_site().located_at(ty.span())=> let _: *mut #ty = &raw mut #place;);
        if item.is_enum() { quote!(if let #path { #member: __real, .. } = self { #check }) } else { check }
    };
    let checks = variant.fields.iter().map(check);
    let first = variant.fields.first().filter(|_| !item.is_enum());
    let no_union = first.map(|Field { member, .. }| quote!(let #path { #member: _, .. } = self;));
    quote!(let _ = #path { #(#members: __dt::never()),* }; #no_union #(#checks)*)
}

/// No value of a mirror is ever made or read, which the `dead_code` lint would report.
fn pretend_use(item: &Item<'_>, variant: &Variant<'_>) -> TokenStream {
    let mirror = item.own_type();
    let path = variant.ident.map_or_else(|| mirror.clone(), |ident| quote!(#mirror::#ident));
    let members: Vec<_> = variant.fields.iter().map(|field| &field.member).collect();
    let bindings = variant.fields.iter().map(|field| &field.binding);
    quote! {
        #[allow(irrefutable_let_patterns)]
        if let #path { #(#members: #bindings),* } = (#path { #(#members: __dt::never()),* }) {}
    }
}

/// What the mirror says of memory and of discriminants must be so.
fn same_layout(item: &Item<'_>) -> TokenStream {
    let mirror = item.own_type();
    let mut checks = Vec::new();
    if item.is_enum() && item.fields().next().is_none() {
        for ident in item.variants.iter().filter_map(|variant| variant.ident) {
            let same = quote!(Self::#ident {} as ::core::primitive::i128 == #mirror::#ident {} as ::core::primitive::i128);
            checks.push((ident.span(), same, format!("the real `{ident}` has another discriminant")));
        }
    }
    if item.repr.ordered || item.repr.int.is_some() {
        for Field { member, name, .. } in item.fields().filter(|_| !item.is_enum()) {
            let same = quote!(__dt::offset_of!(Self, #member) == __dt::offset_of!(#mirror, #member));
            checks.push((
                member.span(),
                same,
                format!("the real `{name}` is at another offset; check the order and the `repr`"),
            ));
        }
        let same = quote!(__dt::same_extent::<Self, #mirror>());
        checks.push((
            item.input.ident.span(),
            same,
            "the real type has another size or alignment; check the `repr`".into(),
        ));
    }
    checks
        .into_iter()
        .map(|(span, same, message)| quote_spanned!(span=> ::core::assert!(#same, #message);))
        .collect()
}
