//! Infers the where-clause. It bounds type parameters, since bounds on field types overflow on
//! recursive types.

use crate::ast::{Field, Item};
use crate::types::{bare, children, layers, mentions, name, without_self};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Ident, Type};

pub fn predicates(item: &Item<'_>) -> TokenStream {
    let own = item.input.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let added = match &item.attrs.bound {
        Some(bound) => quote!(#(#bound,)*),
        None => Parameters::of(item).inferred(),
    };
    without_self(quote!(#(#own,)* #added), item.input)
}

/// `Type: Bound,`. A type that starts with `<` cannot open a where-clause.
fn predicate(ty: &Type, bound: &TokenStream) -> TokenStream {
    let opening = matches!(bare(ty), Type::Path(path) if path.qself.is_some()).then(|| quote!(for<>));
    quote!(#opening #ty: #bound,)
}

struct Parameters<'a> {
    item: &'a Item<'a>,
    types: Vec<&'a Ident>,
    /// The type and const parameters.
    all: Vec<&'a Ident>,
}

impl<'a> Parameters<'a> {
    fn of(item: &'a Item<'a>) -> Self {
        let generics = &item.input.generics;
        let types: Vec<_> = generics.type_params().map(|param| &param.ident).collect();
        let all = generics.const_params().map(|param| &param.ident).chain(types.clone()).collect();
        Self { item, types, all }
    }

    fn inferred(&self) -> TokenStream {
        self.item.fields().filter(|_| !self.all.is_empty()).map(|field| self.of_field(field)).collect()
    }

    fn of_field(&self, field: &Field<'_>) -> TokenStream {
        let converter = field.attrs.wire.as_ref().or(field.attrs.with.as_ref());
        let (buffers, content) = layers(field.ty);
        let is_generic =
            mentions(field.ty, &self.all) || mentions(converter, &self.all) || self.is_unknown(content);
        let lengths = field.lens.len().max(field.attrs.max_len.iter().count());
        let hands_down_length = lengths > buffers.iter().filter(|&&buffer| buffer).count();
        if !is_generic || field.skipped_value().is_some() {
            TokenStream::new()
        } else if !field.is_sent() {
            predicate(field.ty, &quote!(__dt::Skipped))
        } else if converter.is_some() || (hands_down_length && self.is_unknown(content)) {
            let form = &field.form;
            predicate(field.ty, &quote!(__dt::Walk<#form>))
        } else {
            self.of_type(field.ty)
        }
    }

    /// Bounds each unknown type in a type, but not those in `PhantomData`.
    fn of_type(&self, ty: &Type) -> TokenStream {
        if self.is_unknown(ty) {
            predicate(ty, &quote!(__dt::Walk))
        } else if name(ty) == "PhantomData" {
            TokenStream::new()
        } else {
            children(ty).into_iter().map(|child| self.of_type(child)).collect()
        }
    }

    /// Whether the parameters decide what it is: `T`, `T::Item`, `<Dim<N> as Trait>::Item`, or a
    /// macro, unless that shows that the type contains itself.
    fn is_unknown(&self, ty: &Type) -> bool {
        let own = Ident::new("Self", Span::call_site());
        match bare(ty) {
            Type::Macro(_) => !mentions(ty, &[&own, &self.item.input.ident]),
            Type::Path(path) if path.qself.is_some() => mentions(ty, &self.all) || mentions(ty, &[&own]),
            Type::Path(path) => {
                path.path.leading_colon.is_none() && mentions(&path.path.segments[0].ident, &self.types)
            }
            _ => false,
        }
    }
}
