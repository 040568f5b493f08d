//! A field's attributes as a type; see `dt-core`'s `walk/attributes.rs`.

use crate::attr::{FieldAttrs, Pointee, Reach};
use crate::len::Len;
use crate::tokens;
use crate::types::{
    Holds, bare, children, is_char, is_scalar, layer, layers, mentions, mentions_self, name, optional_layer,
    parameters,
};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Generics, Type, parse_quote};

/// One length of a field.
#[derive(Clone, Copy)]
struct Level {
    /// Whether it names a later field.
    is_late: bool,
    /// Whether it may be that of a raw pointer.
    is_pinned: bool,
}

impl Level {
    fn around(self, attribute_type: &TokenStream) -> TokenStream {
        let pinned = self.is_pinned;
        if self.is_late {
            quote!(__dt::Late<#attribute_type, #pinned>)
        } else {
            quote!(__dt::Len<#attribute_type, #pinned>)
        }
    }
}

fn with_levels(attribute_type: TokenStream, levels: &[Level]) -> TokenStream {
    levels.iter().rev().fold(attribute_type, |attribute_type, level| level.around(&attribute_type))
}

fn with_max(attribute_type: TokenStream, has_max: bool) -> TokenStream {
    if has_max { quote!(__dt::Max<#attribute_type>) } else { attribute_type }
}

/// The attribute type of a field of type `ty`. Its lengths are early unless `lens` says otherwise, and in a `raw`
/// struct they are pinned.
pub fn of(ty: &Type, attrs: &FieldAttrs, lens: &[Len], generics: &Generics, raw: bool) -> TokenStream {
    if attrs.serde.is_some() {
        return quote!(__dt::By<__dt::serialized!()>);
    }
    let level =
        |nth| Level { is_late: lens.get(nth).is_some_and(|len: &Len| len.awaits.is_some()), is_pinned: raw };
    let levels: Vec<_> = (0..attrs.len.as_ref().map_or(0, Vec::len)).map(level).collect();
    let former = Former { attrs, generics };
    let has_max = attrs.max_len.is_some();
    match levels.split_first() {
        Some((&first, rest)) if attrs.partial.is_some() => {
            let unnamed = parse_quote!(__Unknown);
            let element = if let Type::Array(array) = bare(ty) { &array.elem } else { &unnamed };
            former.filled(element, first, rest, has_max)
        }
        _ => former.attribute_type(ty, &levels, has_max),
    }
}

/// An attribute type that a constant picks. `probe` is a type with an `IS_SO`, which names no parameter but lifetimes.
fn pick(probe: TokenStream, generics: &Generics, if_so: &TokenStream, if_not: &TokenStream) -> TokenStream {
    let lifetimes: Vec<_> = generics.lifetimes().map(|param| &param.lifetime.ident).collect();
    let probe = tokens::with_static(probe, &lifetimes);
    quote!(<__dt::Pick<{ use __dt::NotSo as _; #probe::IS_SO }> as __dt::Either<#if_so, #if_not>>::Attributes)
}

fn is_generic(code: &TokenStream, generics: &Generics) -> bool {
    mentions(code, &parameters(generics)) || mentions_self(code)
}

/// The elements of an array that would take the first of `lens` lengths itself, since they show too few
/// sub-buffers. Whether they hide one, only the compiler knows.
pub fn filling<'t>(ty: &'t Type, lens: usize, attrs: &FieldAttrs) -> Option<&'t Type> {
    let Type::Array(array) = bare(ty) else { return None };
    let (mut buffers, content) = layers(ty);
    let is_text = matches!(name(content).as_str(), "String" | "CString" | "PathBuf");
    if is_text || optional_layer(content).is_some_and(|(holds, _)| holds != Holds::Directly) {
        buffers += 1;
    }
    // `one` or `c_string` stands for the last pointer's length.
    let buffers = buffers.saturating_sub(usize::from(attrs.pointee.is_some()));
    let is_whole = matches!(attrs.reach, Some((_, Reach::Whole)));
    (lens > buffers && !is_whole).then_some(&array.elem)
}

/// The first sub-buffer or pointer that a type shows, and its content.
fn next_buffer(mut ty: &Type) -> Option<(&Type, &Type)> {
    loop {
        match layer(ty)? {
            (Holds::Directly, content) => ty = content,
            (_, content) => return Some((ty, content)),
        }
    }
}

/// Finds the part of a field that each of its lengths belongs to. In each method, `levels`, and a
/// `max_len` if `has_max`, have yet to find theirs.
struct Former<'a> {
    attrs: &'a FieldAttrs,
    generics: &'a Generics,
}

impl Former<'_> {
    /// An array takes a length itself only if its elements cannot.
    fn attribute_type(&self, ty: &Type, levels: &[Level], has_max: bool) -> TokenStream {
        let handed = self.handed(ty, levels, has_max);
        let (Some(element), [first, rest @ ..]) = (filling(ty, levels.len(), self.attrs), levels) else {
            return handed;
        };
        let filled = self.filled(element, *first, rest, has_max);
        if first.is_late || is_scalar(layers(element).1) || self.attrs.pointee.is_some() {
            return filled;
        }
        let inner = self.handed(element, levels, has_max);
        let probe = quote!(__dt::Walks::<#element, #inner>);
        if is_generic(&probe, self.generics) { handed } else { pick(probe, self.generics, &handed, &filled) }
    }

    fn filled(&self, element: &Type, first: Level, rest: &[Level], has_max: bool) -> TokenStream {
        let attribute_type =
            Level { is_pinned: false, ..first }.around(&self.attribute_type(element, rest, false));
        let attribute_type = with_max(attribute_type, has_max);
        quote!(__dt::Filled<#attribute_type>)
    }

    /// The attribute type in which every array hands its length down.
    fn handed(&self, ty: &Type, levels: &[Level], has_max: bool) -> TokenStream {
        if self.attrs.nullable.is_some() || self.attrs.pointee.is_some() {
            return self.pointers(ty, levels, has_max);
        }
        with_max(self.leaves(ty, levels, has_max), has_max)
    }

    /// The same for a field with `nullable`, `one` or `c_string`. An alias is taken for a pointer.
    fn pointers(&self, ty: &Type, levels: &[Level], has_max: bool) -> TokenStream {
        let unnamed = parse_quote!(__Unknown);
        let (holder, content) = next_buffer(ty).unwrap_or((&unnamed, &unnamed));
        let is_pointer = matches!(bare(holder), Type::Ptr(_)) || layer(holder).is_none();
        let attribute_type = match (levels, self.attrs.pointee.as_ref().map(|(_, pointee)| *pointee)) {
            ([first, rest @ ..], _) => first.around(&self.pointers(content, rest, false)),
            ([], None) => return self.leaves(ty, &[], false),
            ([], Some(Pointee::CString)) if next_buffer(ty).is_none() && is_char(layers(ty).1) => {
                return with_max(quote!(__dt::CText), has_max);
            }
            ([], Some(_)) if !is_pointer => self.pointers(content, &[], false),
            ([], Some(Pointee::CString)) => quote!(__dt::CText),
            ([], Some(Pointee::One)) => {
                let inner = self.leaves(content, &[], false);
                quote!(__dt::One<#inner>)
            }
        };
        let attribute_type = with_max(attribute_type, has_max);
        if is_pointer && self.attrs.nullable.is_some() {
            quote!(__dt::Nullable<#attribute_type>)
        } else {
            attribute_type
        }
    }

    /// The attribute type of plain lengths, and of the values at their end.
    fn leaves(&self, ty: &Type, levels: &[Level], has_max: bool) -> TokenStream {
        match (&self.attrs.wire, &self.attrs.with) {
            (Some(wire), _) => with_levels(quote!(__dt::Wire<#wire>), levels),
            (_, Some(proxy)) => {
                let reach = self.attrs.reach.as_ref().map(|(_, reach)| *reach);
                Proxied { proxy, generics: self.generics, reach }.attribute_type(ty, levels, has_max)
            }
            _ => with_levels(quote!(__dt::Plain), levels),
        }
    }
}

/// What ends the lengths of a value that has this proxy.
pub fn movable(proxy: &Type) -> TokenStream {
    quote!(__dt::Movable({ use __dt::NotSo as _; __dt::Sends::<#proxy>::IS_SO }))
}

/// Finds the part of a field that its proxy stands for.
struct Proxied<'a> {
    proxy: &'a Type,
    generics: &'a Generics,
    reach: Option<Reach>,
}

impl Proxied<'_> {
    /// `lens`, and a `max_len` if `has_max`, have yet to find their sub-buffers.
    fn attribute_type(&self, ty: &Type, lens: &[Level], has_max: bool) -> TokenStream {
        let proxy = self.proxy;
        let handed = with_levels(quote!(__dt::Movable), lens);
        let whole = quote!(__dt::With<#proxy, #handed>);
        if self.reach == Some(Reach::Whole) {
            return whole;
        }
        if let Some(layer) = layer(ty) {
            return self.through(layer, lens, has_max);
        }
        if self.reach == Some(Reach::Each) {
            // The elements of a user's container are its first argument, if it has one.
            let unnamed = parse_quote!(());
            let own = (Holds::Elements, children(ty).first().copied().unwrap_or(&unnamed));
            let layer = optional_layer(ty).unwrap_or(own);
            return Self { reach: None, ..*self }.through(layer, lens, has_max);
        }
        let inside = match optional_layer(ty) {
            Some(layer) => self.through(layer, lens, has_max),
            // An alias of a container, unless the proxy is a mirror that takes the length.
            None if !lens.is_empty() => with_levels(quote!(__dt::With<#proxy>), lens),
            None => return whole,
        };
        let asked = quote!(#proxy, #ty);
        let is_generic = is_generic(&asked, self.generics);
        if has_max || (is_generic && !lens.is_empty()) {
            return inside;
        }
        if is_generic {
            return whole;
        }
        pick(quote!(__dt::Proxies::<#asked, #handed>), self.generics, &whole, &inside)
    }

    fn through(&self, (holds, content): (Holds, &Type), lens: &[Level], has_max: bool) -> TokenStream {
        if holds == Holds::Directly {
            let attribute_type = self.attribute_type(content, lens, has_max);
            return quote!(__dt::Each<#attribute_type>);
        }
        let mut attribute_type = self.attribute_type(content, lens.get(1..).unwrap_or_default(), false);
        if holds == Holds::Values {
            attribute_type = quote!(__dt::Second<#attribute_type>);
        }
        lens.first()
            .map_or_else(|| quote!(__dt::Each<#attribute_type>), |level| level.around(&attribute_type))
    }
}
