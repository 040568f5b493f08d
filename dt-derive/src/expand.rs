//! Generates the impl, and the body of a struct's.

use crate::ast::{Field, Item};
use crate::expand_fields::{self as fields, Access};
use crate::types::without_self;
use crate::{bounds, expand_enum, expand_forward, expand_len, expand_remote, past};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Generics, parse_quote};

/// The parts of the impl that differ between a struct and an enum.
pub struct Body {
    /// Items that go beside the impl.
    pub items: TokenStream,
    pub map: TokenStream,
    /// `fn blank` or `fn init`.
    pub blank: TokenStream,
    pub walk: TokenStream,
    pub walk_mut: TokenStream,
}

pub fn expand(item: &Item<'_>) -> TokenStream {
    if item.attrs.forwards() {
        return expand_forward::expand(item);
    }
    let (vis, name, generics) = (&item.input.vis, &item.input.ident, &item.input.generics);
    let (params, arguments, _) = generics.split_for_impl();
    let predicates = bounds::predicates(item);
    let markers = item.fields().filter(|field| field.is_sent()).map(|field| marker_part(item, field));
    let mut body = if item.is_enum() { expand_enum::body(item) } else { struct_body(item) };
    if item.remote().is_some() {
        body = expand_remote::checked(item, body);
    }
    // The form of such a field is long, and clippy takes it for the user's.
    let is_long = |field: &Field<'_>| {
        field.may_be_filled()
            || field.attrs.with.is_some()
            || field.attrs.nullable.is_some()
            || field.lens.len() > 1
    };
    let allow = item.fields().any(is_long).then(|| quote!(#[allow(clippy::type_complexity)]));
    let marker = quote! {
        #allow
        #vis struct __Marker #params (#(#markers,)* __dt::PhantomData<fn() -> #name #arguments>)
        where #predicates;
    };
    let mut helpers = expand_len::guards(item);
    helpers.extend(item.fields().filter_map(|field| fields::blank_function(item, field)));
    helpers.extend(item.fields().filter_map(|field| past::default_function(item, field)));
    let helpers =
        (!helpers.is_empty()).then(|| quote!(impl #params #name #arguments where #predicates { #helpers }));
    let items = body.items;
    implement(item, &quote!(__Marker #arguments), Body { items: quote!(#marker #helpers #items), ..body })
}

/// A field's marker. It covers the same source as the field's type, so that the compiler's
/// complaint about it is the same as its others, and is printed once.
fn marker_part(item: &Item<'_>, field: &Field<'_>) -> TokenStream {
    let spans: Vec<_> = field.ty.to_token_stream().into_iter().map(|token| token.span()).collect();
    let (open, close) = (
        quote_spanned!(spans[0]=> __dt::PhantomData< <),
        quote_spanned!(spans[spans.len() - 1]=> >::Marker>),
    );
    let (ty, form) = (field.ty, &field.form);
    without_self(quote!(#open #ty as __dt::Walk<#form> #close), item.input)
}

/// The errors, with an impl that keeps each use of the type from being one more.
pub fn stub(item: &Item<'_>, errors: &syn::Error) -> TokenStream {
    let body = Body {
        items: errors.to_compile_error(),
        map: quote!(*<() as __dt::Walk>::MAP),
        blank: quote!(
            fn blank() -> Self {
                ::core::unreachable!()
            }
        ),
        walk: quote!(__dt::Ok(__at)),
        walk_mut: quote!(__dt::Ok(__at)),
    };
    implement(item, &quote!(()), body)
}

/// The form that the type is implemented for.
pub fn own_form(item: &Item<'_>) -> TokenStream {
    match (item.inherits_len(), item.attrs.raw.is_some()) {
        _ if item.remote().is_some() => item.own_type(),
        (false, _) => quote!(__dt::Plain),
        (true, true) => quote!(__dt::Len<__dt::Plain, true>),
        (true, false) => quote!(__dt::Len<__dt::Plain, __PINNED>),
    }
}

/// The `Lens` of that form.
pub fn own_lens(item: &Item<'_>) -> TokenStream {
    if item.inherits_len() { quote!((__dt::Length, ())) } else { quote!(()) }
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

fn implement(item: &Item<'_>, marker: &TokenStream, body: Body) -> TokenStream {
    let Body { items, map, blank, walk, walk_mut } = body;
    let (ty, generics, via) = match item.remote() {
        Some(real) => (real, item.input.generics.clone(), expand_remote::via(item)),
        None => (item.own_type(), generics_with_pinned(item), TokenStream::new()),
    };
    let params = generics.split_for_impl().0;
    let (form, lens, predicates) = (own_form(item), own_lens(item), bounds::predicates(item));
    // An unoptimised build gives every inlined call its own stack slots, which deep values multiply.
    let inline =
        quote!(#[cfg_attr(debug_assertions, inline)] #[cfg_attr(not(debug_assertions), inline(always))]);
    scoped(
        item,
        &quote! {
                #items
                #via

                #[automatically_derived]
                unsafe impl #params __dt::Walk<#form> for #ty where #predicates {
                    type Marker = #marker;
                    const MAP: &'static __dt::TypeMap = &#map;

                    #[inline]
                    #blank

                    #inline
                    fn walk<__V: __dt::Visit>(&self, __v: &mut __V, __at: __V::At, __lens: #lens) -> __dt::Walked<__V::At> {
                        #walk
                    }

                    #inline
                    fn walk_mut<__V: __dt::VisitMut>(&mut self, __v: &mut __V, __at: __V::At, __lens: #lens) -> __dt::Walked<__V::At> {
                        #walk_mut
                    }
                }
        },
    )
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

/// Binds a field of a packed struct. It may be unaligned, so it is lent as a copy.
fn lend(Field { member, binding, .. }: &Field<'_>, room: &TokenStream, access: Access) -> TokenStream {
    match access {
        Access::Read => quote! {
            let #binding = unsafe { __dt::read::<_, __dt::#room>(&raw const self.#member) };
            let #binding = &*#binding;
        },
        Access::Write => quote! {
            let mut #binding = unsafe { __dt::edit::<_, __dt::#room>(&raw mut self.#member) };
            let #binding = &mut *#binding;
        },
    }
}

fn struct_body(item: &Item<'_>) -> Body {
    let (variant, packed, repr) = (&item.variants[0], item.repr.packed > 0, repr(item));
    let entries = variant.fields.iter().map(|field| fields::map_entry(item, field));
    let past = past::of_variant(variant);
    let inits = variant.fields.iter().map(|field| {
        let member = &field.member;
        let place = quote!((&raw mut (*__slot).#member));
        let (ty, form) = (field.ty, &field.form);
        if !field.has_own_blank() {
            let blank = fields::blank(item, field);
            quote!(#place.write_unaligned(#blank);)
        } else if packed {
            quote!(__dt::init_unaligned::<#ty, #form>(#place);)
        } else {
            let walker = field.walker();
            quote!(#walker::init(#place);)
        }
    });
    let walk = |access| {
        let pattern = fields::pattern(variant, !packed);
        let lines = fields::walk(item, variant, 0, access);
        if !packed {
            return quote!(let #pattern = self; #lines __dt::Ok(__at));
        }
        // Each is a closure, so that an unoptimised build has stack slots only for the one it runs.
        let [small, large] = [quote!(OnStack), quote!(OnHeap)].map(|room| {
            let bindings = variant.sent().map(|field| lend(field, &room, access));
            quote!(__dt::apart(|| { #(#bindings)* #lines __dt::Ok(__at) }))
        });
        quote!(let #pattern = self; if const { __dt::fits_stack::<Self>() } { #small } else { #large })
    };
    Body {
        items: if packed {
            quote!(
                use __dt::NotCopy as _;
            )
        } else {
            TokenStream::new()
        },
        map: quote!(__dt::TypeMap::__struct::<Self>(#repr, &[#(#entries),*]) #past),
        blank: quote!(unsafe fn init(__slot: *mut Self) { unsafe { #(#inits)* } }),
        walk: walk(Access::Read),
        walk_mut: walk(Access::Write),
    }
}
