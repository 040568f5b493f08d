//! What the spelling of a type tells. An alias tells nothing, and is left to the compiler.

use crate::tokens;
use proc_macro2::{Span, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{GenericArgument, Generics, Ident, PathArguments, Type};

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

/// How a container holds its content.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    /// As an array, an `Option` or a `Box` does. A `len` passes through.
    Directly,
    /// As the elements of a sub-buffer.
    Elements,
    /// As the values of a map.
    Values,
}

/// If it is a container that `with` always reaches through: how it holds what.
pub fn layer(ty: &Type) -> Option<(Holds, &Type)> {
    let content = *children(ty).first()?;
    match (bare(ty), name(ty).as_str(), elements(content)) {
        (Type::Ptr(_), ..) | (_, "Vec", _) => Some((Holds::Elements, content)),
        (Type::Reference(_), _, Some(element)) | (_, "Box", Some(element)) => {
            Some((Holds::Elements, element))
        }
        (Type::Array(_), ..) | (_, "Box" | "Option", _) if name(content) != "str" => {
            Some((Holds::Directly, content))
        }
        _ => None,
    }
}

/// The same for the other containers that dt knows, for which a proxy may stand as a whole.
pub fn optional_layer(ty: &Type) -> Option<(Holds, &Type)> {
    let inside = children(ty);
    let content = *inside.first()?;
    match (bare(ty), name(ty).as_str(), elements(content)) {
        (_, "HashMap" | "BTreeMap" | "IndexMap", _) => Some((Holds::Values, inside.get(1)?)),
        (
            _,
            "HashSet" | "BTreeSet" | "IndexSet" | "VecDeque" | "LinkedList" | "BinaryHeap" | "DVector",
            _,
        ) => Some((Holds::Elements, content)),
        (_, "SmallVec", _) => Some((Holds::Elements, children(content).first()?)),
        (_, "Arc" | "Rc" | "Cow", Some(element)) => Some((Holds::Elements, element)),
        (Type::Reference(_), ..)
        | (_, "Arc" | "Rc" | "Cow" | "Cell" | "Wrapping" | "Saturating" | "Reverse", _)
            if name(content) != "str" =>
        {
            Some((Holds::Directly, content))
        }
        _ => None,
    }
}

fn elements(ty: &Type) -> Option<&Type> {
    if let Type::Slice(slice) = bare(ty) { Some(&slice.elem) } else { None }
}

/// How many levels of sub-buffer the [layers](layer) of a type have, and what is inside them all.
pub fn layers(mut ty: &Type) -> (usize, &Type) {
    let mut buffers = 0;
    while let Some((holds, content)) = layer(ty) {
        buffers += usize::from(holds != Holds::Directly);
        ty = content;
    }
    (buffers, ty)
}

pub fn is_char(ty: &Type) -> bool {
    matches!(name(ty).as_str(), "c_char" | "i8" | "u8")
}

pub fn is_scalar(ty: &Type) -> bool {
    const SCALARS: &str = "u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 bool char";
    SCALARS.split(' ').any(|scalar| scalar == name(ty))
}

/// The type and const parameters.
pub fn parameters(generics: &Generics) -> Vec<&Ident> {
    let consts = generics.const_params().map(|param| &param.ident);
    generics.type_params().map(|param| &param.ident).chain(consts).collect()
}

pub fn mentions_self(code: impl ToTokens) -> bool {
    mentions(code, &[&Ident::new("Self", Span::call_site())])
}

pub fn mentions(code: impl ToTokens, idents: &[&Ident]) -> bool {
    let is_one = |word: &Ident| idents.iter().any(|ident| ident.unraw() == word.unraw());
    tokens::any(code.to_token_stream(), &|token| matches!(token, TokenTree::Ident(word) if is_one(word)))
}
