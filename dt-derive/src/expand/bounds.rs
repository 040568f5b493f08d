//! Infers the where-clause. It bounds type parameters, since bounds on field types overflow on
//! recursive types.

use crate::ast::{Field, Item};
use crate::types::{bare, children, layers, mentions, mentions_self, name, parameters};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Ident, Type};

pub fn predicates(item: &Item<'_>) -> TokenStream {
    let own = item.input.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let added = match &item.attrs.bound {
        Some(bound) => quote!(#(#bound,)*),
        None => Parameters::of(item).inferred(),
    };
    item.without_self(quote!(#(#own,)* #added))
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
        Self { item, types, all: parameters(generics) }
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
        let hands_down_length = lengths > buffers;
        if !is_generic {
            return TokenStream::new();
        }
        let mut bounds =
            field.default_trait().map(|default| predicate(field.ty, &default)).unwrap_or_default();
        if field.attrs.default.as_ref().is_some_and(|default| default.value.is_none()) {
            bounds.extend(predicate(field.ty, &quote!(__dt::Defaulted)));
        }
        if converter.is_some()
            || field.attrs.serde.is_some()
            || (hands_down_length && self.is_unknown(content))
        {
            let attribute_type = &field.attribute_type;
            bounds.extend(predicate(field.ty, &quote!(__dt::Walk<#attribute_type>)));
        } else if field.is_sent() {
            bounds.extend(self.of_type(field.ty));
        }
        bounds
    }

    /// Bounds each unknown type in a type, but not those in `PhantomData`.
    fn of_type(&self, ty: &Type) -> TokenStream {
        if self.is_unknown(ty) {
            return predicate(ty, &quote!(__dt::Walk));
        }
        let mut inside = children(ty);
        let hashed = quote!(::core::hash::Hash + ::core::cmp::Eq);
        let (key, hasher) = match (name(ty).as_str(), &inside[..]) {
            ("PhantomData", _) => return TokenStream::new(),
            ("HashMap", [key, _, _]) | ("HashSet", [key, _]) => (Some((*key, hashed)), inside.pop()),
            ("HashMap", [key, _]) | ("HashSet", [key]) => (Some((*key, hashed)), None),
            ("BTreeMap", [key, _]) | ("BTreeSet", [key]) => (Some((*key, quote!(::core::cmp::Ord))), None),
            _ => (None, None),
        };
        let hasher =
            hasher.map(|hasher| (hasher, quote!(::core::hash::BuildHasher + ::core::default::Default)));
        let needs = key.into_iter().chain(hasher).filter(|(ty, _)| mentions(ty, &self.all));
        let needs = needs.map(|(ty, bound)| predicate(ty, &bound));
        needs.chain(inside.into_iter().map(|child| self.of_type(child))).collect()
    }

    /// Whether the parameters decide what it is: `T`, `T::Item`, `<Dim<N> as Trait>::Item`, or a
    /// macro, unless that shows that the type contains itself.
    fn is_unknown(&self, ty: &Type) -> bool {
        match bare(ty) {
            Type::Macro(_) => !mentions_self(ty) && !mentions(ty, &[&self.item.input.ident]),
            Type::Path(path) if path.qself.is_some() => mentions(ty, &self.all) || mentions_self(ty),
            Type::Path(path) => {
                path.path.leading_colon.is_none() && mentions(&path.path.segments[0].ident, &self.types)
            }
            _ => false,
        }
    }
}
