//! What the spelling of a type tells. An alias tells nothing, and is left to the compiler.

use crate::tokens;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{DeriveInput, GenericArgument, Ident, PathArguments, Type};

pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(inner) => bare(&inner.elem),
        Type::Paren(inner) => bare(&inner.elem),
        _ => ty,
    }
}

/// The last name of a path, such as `Vec`.
pub fn name(ty: &Type) -> String {
    match bare(ty) {
        Type::Path(path) => path.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default(),
        _ => String::new(),
    }
}

/// The types directly inside a type.
pub fn children(ty: &Type) -> Vec<&Type> {
    match bare(ty) {
        Type::Array(array) => vec![&array.elem],
        Type::Slice(slice) => vec![&slice.elem],
        Type::Ptr(pointer) => vec![&pointer.elem],
        Type::Reference(reference) => vec![&reference.elem],
        Type::Tuple(tuple) => tuple.elems.iter().collect(),
        Type::Path(path) => {
            let lists = path.path.segments.iter().filter_map(|segment| match &segment.arguments {
                PathArguments::AngleBracketed(list) => Some(&list.args),
                _ => None,
            });
            lists
                .flatten()
                .filter_map(|argument| if let GenericArgument::Type(ty) = argument { Some(ty) } else { None })
                .collect()
        }
        _ => Vec::new(),
    }
}

/// If it is a container that dt knows: whether it is a sub-buffer, and what it holds.
pub fn layer(ty: &Type) -> Option<(bool, &Type)> {
    let content = *children(ty).first()?;
    let slice = if let Type::Slice(slice) = bare(content) { Some(&*slice.elem) } else { None };
    match (bare(ty), name(ty).as_str(), slice) {
        (Type::Ptr(_), ..) | (_, "Vec", _) => Some((true, content)),
        (Type::Reference(_), _, Some(element)) | (_, "Box", Some(element)) => Some((true, element)),
        (Type::Array(_), ..) | (_, "Box" | "Option", _) => Some((false, content)),
        _ => None,
    }
}

/// The containers around a type's innermost content, outermost first, each `true` if a sub-buffer.
pub fn layers(mut ty: &Type) -> (Vec<bool>, &Type) {
    let mut buffers = Vec::new();
    while let Some((buffer, content)) = layer(ty) {
        buffers.push(buffer);
        ty = content;
    }
    (buffers, ty)
}

pub fn mentions(code: impl ToTokens, idents: &[&Ident]) -> bool {
    let is_one = |word: &Ident| idents.iter().any(|ident| ident.unraw() == word.unraw());
    tokens::any(code.to_token_stream(), &|token| matches!(token, TokenTree::Ident(word) if is_one(word)))
}

/// Spells out `Self`, for use outside the type's own impl.
pub fn without_self(code: impl ToTokens, input: &DeriveInput) -> TokenStream {
    tokens::map(code.to_token_stream(), &|token| match token {
        TokenTree::Ident(ident) if ident == "Self" => {
            let name = &input.ident;
            let arguments = input.generics.split_for_impl().1;
            let arguments = arguments.as_turbofish();
            quote!(#name #arguments)
        }
        other => other.into(),
    })
}
