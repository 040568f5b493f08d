//! A field's attributes as a type; see `dt-core`'s `walk/form.rs`.

use crate::attr::FieldAttrs;
use crate::types::layers;
use proc_macro2::TokenStream;
use quote::quote;
use syn::Type;

/// The form of a field of type `ty`. In a `raw` struct its lengths are pinned.
pub fn of(ty: &Type, attrs: &FieldAttrs, raw: bool) -> TokenStream {
    let levels = attrs.len.as_ref().map_or(0, Vec::len);
    let mut form = match (&attrs.wire, &attrs.with) {
        (Some(wire), _) => quote!(__dt::Wire<#wire>),
        (_, Some(proxy)) => proxied(ty, proxy, levels),
        _ => quote!(__dt::Plain),
    };
    for _ in 0..levels {
        form = quote!(__dt::Len<#form, #raw>);
    }
    if attrs.max_len.is_some() { quote!(__dt::Max<#form>) } else { form }
}

/// The lengths reach through their containers by themselves, and the proxy through the rest.
fn proxied(ty: &Type, proxy: &Type, mut lens: usize) -> TokenStream {
    let mut form = quote!(__dt::With<#proxy>);
    for is_buffer in layers(ty).0 {
        if lens == 0 {
            form = quote!(__dt::Each<#form>);
        }
        lens = lens.saturating_sub(is_buffer.into());
    }
    form
}
