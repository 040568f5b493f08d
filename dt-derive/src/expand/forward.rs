//! Generates the impls of a type that is sent as a trait of the user's says, and not as its fields.

use super::bounds;
use super::shell::scoped;
use crate::ast::Item;
use crate::attr::Adapter;
use crate::attribute_type;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{GenericParam, parse_quote};

pub fn expand(item: &Item<'_>) -> TokenStream {
    let impls = match &item.attrs.adapter {
        Some((_, Adapter::With(proxy))) => {
            let to = Target {
                attribute_type: quote!(__dt::With<#proxy>),
                lens: attribute_type::movable(proxy),
                needs: None,
            };
            forward(item, &[], &quote!(__dt::Plain), &to)
        }
        Some((_, Adapter::Contiguous)) => container(item, &quote!(__dt::AsSlice), &quote!(__dt::Contiguous)),
        _ => container(item, &quote!(__dt::AsList), &quote!(__dt::Collection)),
    };
    scoped(item, &impls)
}

/// The walk that an impl forwards to.
struct Target<'a> {
    attribute_type: TokenStream,
    lens: TokenStream,
    needs: Option<&'a TokenStream>,
}

/// One impl for each kind of attribute. One for all would overlap the impls that they forward to.
fn container(item: &Item<'_>, adapter: &TokenStream, user_trait: &TokenStream) -> TokenStream {
    // Parts of an item may wait in an unpacker, which can change threads whenever the container can.
    // Without `for`, a missing impl would be one error for each attribute type.
    let needs = quote!(for<'__any> Self: #user_trait<Item: ::core::marker::Send>);
    let needs = Some(&needs);
    let inner: GenericParam = parse_quote!(__F: __dt::Attributes);
    let pinned: GenericParam = parse_quote!(const __PINNED: ::core::primitive::bool);
    let forms = [
        (vec![], quote!(__dt::Plain)),
        (vec![parse_quote!(__W)], quote!(__dt::Wire<__W>)),
        (vec![inner.clone()], quote!(__dt::Each<__F>)),
        (vec![inner.clone()], quote!(__dt::Max<__F>)),
        (vec![inner.clone(), pinned.clone()], quote!(__dt::Len<__F, __PINNED>)),
        (vec![inner, pinned], quote!(__dt::Late<__F, __PINNED>)),
    ];
    let forward = |(params, attribute_type): &(Vec<GenericParam>, TokenStream)| {
        forward(
            item,
            params,
            attribute_type,
            &Target {
                attribute_type: quote!(__dt::By<#adapter, #attribute_type>),
                lens: quote!(__lens),
                needs,
            },
        )
    };
    forms.iter().map(forward).collect()
}

fn forward(
    item: &Item<'_>,
    more: &[GenericParam],
    attribute_type: &TokenStream,
    to: &Target<'_>,
) -> TokenStream {
    let mut generics = item.input.generics.clone();
    generics.params.extend(more.iter().cloned());
    let params = generics.split_for_impl().0;
    let ty = item.own_type();
    let predicates = bounds::predicates(item);
    let Target { attribute_type: target, lens, needs } = to;
    let walker = quote!(<Self as __dt::Walk<#target>>);
    quote! {
        #[automatically_derived]
        #[diagnostic::do_not_recommend]
        unsafe impl #params __dt::Walk<#attribute_type> for #ty where #predicates for<'__any> Self: __dt::Walk<#target>, #needs {
            type Marker = #walker::Marker;
            const MAP: &'static __dt::TypeMap = #walker::MAP;

            #[inline]
            fn blank() -> Self {
                #walker::blank()
            }

            #[inline]
            fn renew(&mut self) {
                #walker::renew(self);
            }

            #[inline]
            fn walk<__V: __dt::Visit>(&self, __v: &mut __V, __at: __V::At, __lens: <#attribute_type as __dt::Attributes>::Lens) -> __dt::Walked<__V::At> {
                #walker::walk(self, __v, __at, #lens)
            }

            #[inline]
            fn walk_mut<__V: __dt::VisitMut>(&mut self, __v: &mut __V, __at: __V::At, __lens: <#attribute_type as __dt::Attributes>::Lens) -> __dt::Walked<__V::At> {
                #walker::walk_mut(self, __v, __at, #lens)
            }
        }
    }
}
