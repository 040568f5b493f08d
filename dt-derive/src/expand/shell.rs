//! What the impls of every kind of type share.

use crate::ast::Item;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Generics, parse_quote};

/// The parts of the impl that differ between a struct and an enum.
pub struct Body {
    /// Items that go beside the impl.
    pub items: TokenStream,
    pub map: TokenStream,
    /// `fn blank`, or `fn init` and `fn renew`.
    pub blank: TokenStream,
    pub walk: TokenStream,
    pub walk_mut: TokenStream,
}

/// The attribute type that the type is implemented for.
pub fn own_attribute_type(item: &Item<'_>) -> TokenStream {
    match (item.inherits_len(), item.attrs.raw.is_some()) {
        _ if item.remote().is_some() => item.own_type(),
        (false, _) => quote!(__dt::Plain),
        (true, true) => quote!(__dt::Len<__dt::Plain, true>),
        (true, false) => quote!(__dt::Len<__dt::Plain, __PINNED>),
    }
}

/// The `Lens` of that attribute type.
pub fn own_lens(item: &Item<'_>) -> TokenStream {
    if item.inherits_len() { quote!((__dt::LenValue, ())) } else { quote!(()) }
}

/// The type's generics, and whether the length that it inherits is pinned, if that may go either way.
pub fn generics_with_pinned(item: &Item<'_>) -> Generics {
    let mut generics = item.input.generics.clone();
    if item.inherits_len() && item.attrs.raw.is_none() {
        generics.params.push(parse_quote!(const __PINNED: ::core::primitive::bool));
    }
    generics
}

/// Puts generated items where `__dt` names the plumbing.
pub fn scoped(item: &Item<'_>, items: &TokenStream) -> TokenStream {
    let krate = item.attrs.krate.clone().unwrap_or_else(|| parse_quote!(::dt_core));
    quote!(const _: () = { use #krate::__private as __dt; #items };)
}

pub fn repr(item: &Item<'_>) -> TokenStream {
    let (packed, align) = (item.repr.packed, item.repr.align);
    if item.repr.int.as_ref().is_some_and(|int| int == "usize" || int == "isize") {
        quote!(__dt::Repr::PointerSized { align: #align })
    } else if item.repr.ordered || item.repr.int.is_some() {
        quote!(__dt::Repr::C { packed: #packed, align: #align })
    } else {
        quote!(__dt::Repr::Rust)
    }
}
