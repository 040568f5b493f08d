//! Generates what a `len` needs: its value, and the checks on the fields that it reads.

use crate::ast::{Field, Item, Variant};
use crate::len::{Len, Place, squeezed};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

/// The parts of fields that the `len`s of a variant read.
fn places<'v>(variant: &'v Variant<'_>) -> impl Iterator<Item = &'v Place> {
    variant.fields.iter().flat_map(|field| &field.lens).flat_map(|len| &len.places)
}

fn needs_check(variant: &Variant<'_>, place: &Place) -> bool {
    !place.hops.is_empty() || variant.fields[place.field].may_be_filled()
}

/// A constant expression that fails to compile if a receiver cannot rely on the place.
fn check(item: &Item<'_>, variant: &Variant<'_>, place: &Place) -> TokenStream {
    let walker = variant.fields[place.field].walker();
    let route = place.route();
    let raw = item.attrs.raw.is_some();
    quote_spanned!(Span::call_site().located_at(place.span)=> __dt::check_route(#walker::MAP, #route, #raw))
}

/// A `len` as a `LenValue`.
pub fn length(item: &Item<'_>, variant: &Variant<'_>, len: &Len) -> TokenStream {
    let checks = len
        .places
        .iter()
        .filter(|place| needs_check(variant, place))
        .map(|place| check(item, variant, place));
    let value = &len.value;
    quote!(__dt::LenValue::new(|| { #(__dt::Unchecked::check(const { #checks })?;)* let __len = #value; __dt::Ok(__len) }))
}

/// The later field, or part of one, that takes the count of an array.
fn announced<'f>(field: &'f Field<'_>) -> Option<&'f Place> {
    field.late_filling()?.places.first()
}

/// A constant expression that fails to compile if the place cannot take an array's count.
fn check_announced(variant: &Variant<'_>, place: &Place) -> TokenStream {
    let walker = variant.fields[place.field].walker();
    quote_spanned!(Span::call_site().located_at(place.span)=> __dt::check_announced(#walker::MAP))
}

/// Whether a length that reads this place may be that of a raw pointer.
fn pins(variant: &Variant<'_>, place: &Place) -> TokenStream {
    let reads =
        |field: &&Field<'_>| field.lens.iter().flat_map(|len| &len.places).any(|other| other.may_be(place));
    let forms = variant.fields.iter().filter(reads).map(|field| &field.attribute_type);
    quote!(const { #(<#forms as __dt::Attributes>::PINS)||* })
}

/// The step that overwrites field `nth`, if it is the first array to come before its length.
pub fn announcing(variant: &Variant<'_>, nth: usize, index: u32) -> Option<TokenStream> {
    let Field { binding, attribute_type, .. } = &variant.fields[nth];
    let place = announced(&variant.fields[nth])?;
    if variant.fields[..nth].iter().filter_map(announced).any(|earlier| earlier.is(place)) {
        return None;
    }
    let owner = &variant.fields[place.field].binding;
    let suffix = place.suffix();
    let pins = pins(variant, place);
    let check = check_announced(variant, place);
    Some(quote!({
        const { #check };
        __dt::announce((__v, __at, #binding), (#index, __dt::PhantomData::<#attribute_type>), __lens_here, &mut (*#owner) #suffix, #pins)
    }))
}

/// Wraps the `step` that overwrites field `nth`, so that each length in it keeps its value where it must.
pub fn keeping(
    item: &Item<'_>,
    variant: &Variant<'_>,
    nth: usize,
    index: u32,
    mut step: TokenStream,
) -> TokenStream {
    let field = &variant.fields[nth];
    let binding = &field.binding;
    let mut kept: Vec<&Place> = Vec::new();
    for place in places(variant).filter(|place| place.field == nth) {
        let is_announced = variant.fields.iter().filter_map(announced).any(|other| other.is(place));
        if (item.attrs.raw.is_none() && !is_announced) || kept.iter().any(|other| other.is(place)) {
            continue;
        }
        let suffix = place.suffix();
        let pins = pins(variant, place);
        let name = format!("{}{}", field.name, squeezed(&suffix));
        step = quote! {
            __dt::keep(
                (__v, __at, #binding),
                (#index, #name, __dt::Reasons { pins: #pins, is_announced: #is_announced }),
                |__field| (*__field) #suffix,
                |__field, __len| (*__field) #suffix = __len,
                |__v, __at, #binding| #step,
            )
        };
        kept.push(place);
    }
    step
}

/// Associated items that exist only to fail to compile.
///
/// The checks of a type with no parameters are made at once, so that `cargo check` shows them. In a
/// `raw` struct each length is also read in a `const fn`, which cannot call a `Deref` or an `Index`.
pub fn guards(item: &Item<'_>) -> TokenStream {
    let mut checks = Vec::new();
    let mut reads = Vec::new();
    for variant in &item.variants {
        let announced = variant.fields.iter().filter_map(announced);
        checks.extend(announced.map(|place| item.without_self(check_announced(variant, place))));
        for place in places(variant).filter(|place| needs_check(variant, place)) {
            checks.push(item.without_self(check(item, variant, place)));
            let ty = variant.fields[place.field].ty;
            let suffix = place.suffix();
            reads.push(quote!(if let __dt::Some(__field) = __dt::None::<&#ty> { let _ = &raw const (*__field) #suffix; }));
        }
    }
    if checks.is_empty() {
        return TokenStream::new();
    }
    checks.retain(|_| item.input.generics.params.is_empty());
    reads.retain(|_| item.attrs.raw.is_some());
    // The body is not looked at if the signature fails, so one mistake gives one error.
    quote!(const fn __datatype_lengths(_: [(); { #(#checks;)* 0 }]) { #(#reads)* })
}
