//! Infers the where-clause. It bounds type parameters, since bounds on field types overflow on
//! recursive types.

use crate::ast::Item;
use crate::expand_fields::form;
use crate::types::{bare, children, mentions, name, without_self};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Ident, Type};

pub fn predicates(item: &Item<'_>) -> TokenStream {
    let generics = &item.input.generics;
    let own = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let added = match &item.attrs.bound {
        Some(bound) => quote!(#(#bound,)*),
        None => inferred(item, &generics.type_params().map(|param| &param.ident).collect::<Vec<_>>()),
    };
    without_self(quote!(#(#own,)* #added), item.input)
}

fn inferred(item: &Item<'_>, params: &[&Ident]) -> TokenStream {
    let mut predicates = TokenStream::new();
    for field in item.fields() {
        let (ty, converter) = (field.ty, field.attrs.wire.as_ref().or(field.attrs.with.as_ref()));
        if !mentions(ty, params) && !mentions(converter, params) {
            continue;
        }
        if !field.is_sent() {
            predicates.extend(quote!(#ty: __dt::Skipped,));
        } else if converter.is_some() {
            let form = form(item, field);
            predicates.extend(quote!(#ty: __dt::Walk<#form>,));
        } else {
            bound_params(ty, params, &mut predicates);
        }
    }
    predicates
}

/// Bounds each `T` and `T::Item` in a type, but not those in `PhantomData`.
fn bound_params(ty: &Type, params: &[&Ident], predicates: &mut TokenStream) {
    let is_param = matches!(bare(ty), Type::Path(path) if match &path.qself {
        Some(qself) => mentions(&qself.ty, params),
        None => path.path.leading_colon.is_none() && params.contains(&&path.path.segments[0].ident),
    });
    if is_param {
        predicates.extend(quote!(#ty: __dt::Walk,));
    } else if name(ty) != "PhantomData" {
        children(ty).into_iter().for_each(|child| bound_params(child, params, predicates));
    }
}
