//! Generates what each field contributes: an entry of the type map, a blank, and a line of each walk.

use super::{lens, past};
use crate::ast::{Field, Item, Variant};
use crate::len::Len;
use crate::{attr, attribute_type};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::Ident;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

/// Where a field is in its struct.
fn offset(item: &Item<'_>, field: &Field<'_>) -> TokenStream {
    let member = &field.member;
    if item.is_enum() {
        quote!(__dt::None)
    } else if field.is_deprecated || attr::is_deprecated(&item.input.attrs) {
        // Inside `offset_of!`, the lint would not take the field's name for the derive's own.
        quote!(__dt::Some(const {
            let __room = ::core::mem::MaybeUninit::<Self>::uninit();
            let __start = __room.as_ptr();
            unsafe { (&raw const (*__start).#member).byte_offset_from_unsigned(__start) }
        }))
    } else {
        quote!(__dt::Some(__dt::offset_of!(Self, #member)))
    }
}

pub fn map_entry(item: &Item<'_>, field: &Field<'_>) -> TokenStream {
    let Field { name, ty, .. } = field;
    let offset = offset(item, field);
    if !field.is_sent() {
        return quote!(__dt::Field::__skipped::<#ty>(#name, #offset));
    }
    let walker = field.walker();
    let mut map = quote!(#walker::MAP);
    if item.repr.packed > 0 {
        map = quote!(__dt::lendable(#map, __dt::Copies::<#ty>::IS_SO));
    }
    let past = past::of_field(item, field);
    let entry = quote!(__dt::Field::__new(#name, #offset, #map) #past);
    if field.lens.is_empty() && field.attrs.max_len.is_none() {
        return entry;
    }
    // A late length sends a count, so it is no part of the definition.
    let rules = field.lens.iter().filter(|len| len.awaits.is_none()).map(|len| &len.rule);
    let max = field.attrs.max_len.as_ref().map_or_else(
        || quote!(__dt::None),
        |max| {
            let max = max_len(max);
            quote!(__dt::Some(#max))
        },
    );
    quote!(#entry.__bounded(&[#(#rules),*], #max))
}

/// Through `i128`, so that a negative value is not taken for a huge one.
fn max_len(max: &syn::Expr) -> TokenStream {
    quote!(const { __dt::max_len((#max) as _) })
}

/// The name of the function that gives a field's `skip = ...` or `serde = ...`.
fn blank_name(item: &Item<'_>, field: &Field<'_>) -> Ident {
    let nth = item.fields().take_while(|other| !std::ptr::eq(*other, field)).count();
    format_ident!("__datatype_blank{nth}")
}

/// Such a value as a function of its own. Inside `init` it could use `unsafe`, or return early.
pub fn blank_function(item: &Item<'_>, field: &Field<'_>) -> Option<TokenStream> {
    let value = field.given_blank()?;
    let name = blank_name(item, field);
    let ty = field.ty;
    Some(quote!(#[inline] fn #name() -> #ty { #value }))
}

pub fn blank(item: &Item<'_>, field: &Field<'_>) -> TokenStream {
    if field.has_own_blank() {
        let walker = field.walker();
        quote!(#walker::blank())
    } else if let Some(default) = field.default_trait() {
        let ty = field.ty;
        quote!(<#ty as #default>::blank())
    } else {
        let own = item.own_type();
        let name = blank_name(item, field);
        quote!(#own::#name())
    }
}

/// A pattern that binds the fields that are sent, if `bind`. It names every field, so one that a
/// later macro adds is a compile error, and is not left uninitialised.
pub fn pattern(variant: &Variant<'_>, bind: bool) -> TokenStream {
    let path = variant.path();
    let members = variant.fields.iter().map(|field| &field.member);
    let binding =
        |field: &Field<'_>| if bind && field.is_sent() { field.binding.to_token_stream() } else { quote!(_) };
    let bindings = variant.fields.iter().map(binding);
    quote!(#path { #(#members: #bindings),* })
}

/// The statement that renews a field, which is at `place`.
pub fn renew(item: &Item<'_>, field: &Field<'_>, place: &TokenStream) -> TokenStream {
    let Field { ty, attribute_type, .. } = field;
    if !field.is_sent() {
        let blank = blank(item, field);
        quote!(#place = #blank;)
    } else if item.repr.packed > 0 {
        quote!(unsafe { __dt::renew_unaligned::<#ty, #attribute_type>(&raw mut #place) };)
    } else {
        let walker = field.walker();
        quote!(#walker::renew(&mut #place);)
    }
}

/// The statements that walk the bound fields, which are numbered from `first`.
pub fn walk(item: &Item<'_>, variant: &Variant<'_>, first: u32, access: Access) -> TokenStream {
    let mut lines = TokenStream::new();
    for nth in (0..variant.fields.len()).filter(|&nth| variant.fields[nth].is_sent()) {
        let index = first + nth as u32;
        lines.extend(step(item, variant, nth, index, access));
        if access == Access::Write {
            lines.extend(rechecks(item, variant, nth, first));
        }
    }
    lines
}

/// The statement that walks field `nth`, as part `index`.
fn step(item: &Item<'_>, variant: &Variant<'_>, nth: usize, index: u32, access: Access) -> TokenStream {
    let field = &variant.fields[nth];
    let binding = &field.binding;
    let walker = field.walker();
    let (visit, walk) = match access {
        Access::Read => (quote!(visit), quote!(walk)),
        Access::Write => (quote!(visit_mut), quote!(walk_mut)),
    };
    // The user's code is not called on fields that have yet to arrive.
    let is_deferred = |len: &Len| access == Access::Write && len.calls && len.awaits.is_some();
    let length = |len| {
        if is_deferred(len) { quote!(__dt::LenValue::UNUSED) } else { lens::length(item, variant, len) }
    };
    let lengths: Vec<_> = field.lens.iter().map(length).collect();
    // An array needs its length in every walk, since it does not know how far it is filled.
    if field.lens.iter().any(|len| len.calls) && !field.may_be_filled() {
        let lens = nested(field, (0..lengths.len()).map(|level| quote!(__slow[#level])).collect());
        return quote! {
            let __at = __v.slow_part(__at, #index, || [#(#lengths),*], |__v, __at, __slow| {
                #walker::#walk(#binding, __v, __at, #lens)
            })?;
        };
    }
    let mut step = quote!(#walker::#visit(#binding, __v, __at, #index, __lens_here));
    if access == Access::Write {
        step = lens::announcing(variant, nth, index).unwrap_or(step);
        step = lens::keeping(item, variant, nth, index, step);
    }
    // In a `raw` struct, a `len` is checked to run none of the user's code.
    let asks = access == Access::Write && item.attrs.raw.is_none();
    let asking = |(len, length): (&Len, TokenStream)| {
        if asks && len.may_run_code() && !is_deferred(len) {
            quote!(if __v.lets_len_run() { #length } else { __dt::LenValue::UNUSED })
        } else {
            length
        }
    };
    let lens = nested(field, field.lens.iter().zip(lengths).map(asking).collect());
    // A `?` would be two more calls to compile for each field.
    quote! {
        let __lens_here = #lens;
        let __at = match #step { __dt::Ok(__at) => __at, __stopped => return __stopped };
    }
}

/// The statements that check the earlier fields whose lengths have waited for field `nth`.
fn rechecks(item: &Item<'_>, variant: &Variant<'_>, nth: usize, first: u32) -> TokenStream {
    let recheck = |(index, field): (u32, &Field<'_>)| {
        let Field { ty, attribute_type, binding, .. } = field;
        let lens = nested(field, field.lens.iter().map(|len| lens::length(item, variant, len)).collect());
        quote!(let __at = __dt::recheck::<#ty, #attribute_type, _>(__v, __at, #index, &*#binding, || #lens)?;)
    };
    (first..).zip(&variant.fields).filter(|(_, field)| field.awaits() == Some(nth)).map(recheck).collect()
}

/// The `Lens` of a field's attribute type: its `max_len`, and then each length with those inside it.
fn nested(field: &Field<'_>, lengths: Vec<TokenStream>) -> TokenStream {
    let levels = field.attrs.max_len.iter().map(max_len).chain(lengths);
    let end = field.attrs.with.as_ref().map_or_else(|| quote!(()), attribute_type::movable);
    levels.rev().fold(end, |rest, level| quote!((#level, #rest)))
}
