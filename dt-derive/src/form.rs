//! A field's attributes as a type; see `dt-core`'s `walk/form.rs`.

use crate::attr::{FieldAttrs, Reach};
use crate::tokens;
use crate::types::{Holds, children, layer, mentions, mentions_self, optional_layer, parameters};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Generics, Type, parse_quote};

/// The form of a field of type `ty`. In a `raw` struct its lengths are pinned.
pub fn of(ty: &Type, attrs: &FieldAttrs, generics: &Generics, raw: bool) -> TokenStream {
    let lens = attrs.len.as_ref().map_or(0, Vec::len);
    let form = match (&attrs.wire, &attrs.with) {
        _ if attrs.serde.is_some() => quote!(__dt::By<__dt::Serialized>),
        (Some(wire), _) => with_lens(quote!(__dt::Wire<#wire>), lens, raw),
        (_, Some(proxy)) => {
            let reach = attrs.reach.as_ref().map(|(_, reach)| *reach);
            Proxied { proxy, generics, raw, reach }.form(ty, lens, attrs.max_len.is_some())
        }
        _ => with_lens(quote!(__dt::Plain), lens, raw),
    };
    if attrs.max_len.is_some() { quote!(__dt::Max<#form>) } else { form }
}

fn with_lens(form: TokenStream, lens: usize, raw: bool) -> TokenStream {
    (0..lens).fold(form, |form, _| quote!(__dt::Len<#form, #raw>))
}

/// What ends the lengths of a value that has this proxy.
pub fn movable(proxy: &Type) -> TokenStream {
    quote!(__dt::Movable({ use __dt::NotSo as _; __dt::Sends::<#proxy>::IS_SO }))
}

/// Finds the part of a field that its proxy stands for.
struct Proxied<'a> {
    proxy: &'a Type,
    generics: &'a Generics,
    raw: bool,
    reach: Option<Reach>,
}

impl Proxied<'_> {
    /// `lens` lengths, and a `max_len` if `has_max`, have yet to find their sub-buffers.
    fn form(&self, ty: &Type, lens: usize, has_max: bool) -> TokenStream {
        let proxy = self.proxy;
        let handed = with_lens(quote!(__dt::Movable), lens, self.raw);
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
            None if lens > 0 => with_lens(quote!(__dt::With<#proxy>), lens, self.raw),
            None => return whole,
        };
        let asked = quote!(#proxy, #ty);
        let is_generic = mentions(&asked, &parameters(self.generics)) || mentions_self(&asked);
        if has_max || (is_generic && lens > 0) {
            return inside;
        }
        if is_generic {
            return whole;
        }
        let lifetimes: Vec<_> = self.generics.lifetimes().map(|param| &param.lifetime.ident).collect();
        let asked = tokens::with_static(asked, &lifetimes);
        let fits = quote!({ use __dt::NotSo as _; __dt::Proxies::<#asked, #handed>::IS_SO });
        quote!(<__dt::Pick<#fits> as __dt::Either<#whole, #inside>>::Form)
    }

    fn through(&self, (holds, content): (Holds, &Type), lens: usize, has_max: bool) -> TokenStream {
        if holds == Holds::Directly {
            let form = self.form(content, lens, has_max);
            return quote!(__dt::Each<#form>);
        }
        let mut form = self.form(content, lens.saturating_sub(1), false);
        if holds == Holds::Values {
            form = quote!(__dt::Second<#form>);
        }
        if lens > 0 { with_lens(form, 1, self.raw) } else { quote!(__dt::Each<#form>) }
    }
}
