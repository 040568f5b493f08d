//! Generates the body of a struct's impl.

use super::fields::{self, Access};
use super::past;
use super::shell::{Body, repr};
use crate::ast::{Field, Item};
use proc_macro2::TokenStream;
use quote::quote;

/// Binds a field of a packed struct. It may be unaligned, so it is lent as a copy.
fn lend(Field { member, binding, .. }: &Field<'_>, room: &TokenStream, access: Access) -> TokenStream {
    match access {
        Access::Read => quote! {
            let #binding = unsafe { __dt::read::<_, __dt::#room>(&raw const self.#member) };
            let #binding = &*#binding;
        },
        Access::Write => quote! {
            let mut #binding = unsafe { __dt::edit::<_, __dt::#room>(&raw mut self.#member) };
            let #binding = &mut *#binding;
        },
    }
}

pub fn body(item: &Item<'_>) -> Body {
    let variant = &item.variants[0];
    let packed = item.repr.packed > 0;
    let repr = repr(item);
    let entries = variant.fields.iter().map(|field| fields::map_entry(item, field));
    let past = past::of_variant(variant);
    let inits = variant.fields.iter().map(|field| {
        let member = &field.member;
        let place = quote!((&raw mut (*__slot).#member));
        let ty = field.ty;
        let attribute_type = &field.attribute_type;
        if !field.has_own_blank() {
            let blank = fields::blank(item, field);
            quote!(#place.write_unaligned(#blank);)
        } else if packed {
            quote!(__dt::init_unaligned::<#ty, #attribute_type>(#place);)
        } else {
            let walker = field.walker();
            quote!(#walker::init(#place);)
        }
    });
    let renewals = variant.fields.iter().map(|field| {
        let member = &field.member;
        fields::renew(item, field, &quote!(self.#member))
    });
    let walk = |access| {
        let pattern = fields::pattern(variant, !packed);
        let lines = fields::walk(item, variant, 0, access);
        if !packed {
            return quote!(let #pattern = self; #lines __dt::Ok(__at));
        }
        // Each is a closure, so that an unoptimised build has stack slots only for the one it runs.
        let [small, large] = [quote!(OnStack), quote!(OnHeap)].map(|room| {
            let bindings = variant.sent().map(|field| lend(field, &room, access));
            quote!(__dt::apart(|| { #(#bindings)* #lines __dt::Ok(__at) }))
        });
        quote!(let #pattern = self; if const { __dt::fits_stack::<Self>() } { #small } else { #large })
    };
    Body {
        items: if packed {
            quote!(
                use __dt::NotSo as _;
            )
        } else {
            TokenStream::new()
        },
        map: quote!(__dt::TypeMap::__struct::<Self>(#repr, &[#(#entries),*]) #past),
        blank: quote! {
            unsafe fn init(__slot: *mut Self) { unsafe { #(#inits)* } }

            #[inline]
            fn renew(&mut self) { #(#renewals)* }
        },
        walk: walk(Access::Read),
        walk_mut: walk(Access::Write),
    }
}
