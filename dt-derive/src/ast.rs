//! The input as the later stages see it.

use crate::attr::{self, Adapter, FieldAttrs, ItemAttrs, Past, Repr};
use crate::errors::Errors;
use crate::len::{Len, Scope, Sibling};
use crate::{attribute_type, tokens};
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Expr, Generics, Ident, Member, Type};

pub struct Item<'a> {
    pub input: &'a DeriveInput,
    pub attrs: ItemAttrs,
    pub repr: Repr,
    /// A struct has one, with no name. A union has none, nor has a type that is not sent as its fields.
    pub variants: Vec<Variant<'a>>,
}

pub struct Variant<'a> {
    pub ident: Option<&'a Ident>,
    pub discriminant: Option<&'a Expr>,
    pub fields: Vec<Field<'a>>,
    pub past: Past,
}

pub struct Field<'a> {
    pub member: Member,
    pub name: String,
    pub ty: &'a Type,
    pub attrs: FieldAttrs,
    pub is_deprecated: bool,
    /// Its attributes as a type.
    pub attribute_type: TokenStream,
    pub lens: Vec<Len>,
    /// The local variable that refers to it in a walk.
    pub binding: Ident,
}

impl<'a> Item<'a> {
    pub fn new(input: &'a DeriveInput, errors: &mut Errors) -> Self {
        let mut attrs = ItemAttrs::parse(&input.attrs, errors);
        let raw = attrs.raw.is_some();
        let variants = match &input.data {
            _ if attrs.forwards() => Vec::new(),
            Data::Struct(data) => {
                let fields = fields(&data.fields, &input.generics, raw, errors);
                vec![Variant {
                    ident: None,
                    discriminant: None,
                    fields,
                    past: std::mem::take(&mut attrs.past),
                }]
            }
            Data::Enum(data) => {
                data.variants.iter().map(|variant| Variant::new(variant, &input.generics, errors)).collect()
            }
            Data::Union(_) => Vec::new(),
        };
        Self { input, attrs, repr: Repr::parse(&input.attrs), variants }
    }

    pub fn is_enum(&self) -> bool {
        matches!(self.input.data, Data::Enum(_))
    }

    /// Its own name and arguments.
    pub fn own_type(&self) -> TokenStream {
        let name = &self.input.ident;
        let arguments = self.input.generics.split_for_impl().1;
        let arguments = arguments.as_turbofish();
        quote!(#name #arguments)
    }

    /// Spells out `Self`, for use outside the type's own impl.
    pub fn without_self(&self, code: impl ToTokens) -> TokenStream {
        tokens::map(code.to_token_stream(), &|token| match token {
            TokenTree::Ident(ident) if ident == "Self" => self.own_type(),
            other => other.into(),
        })
    }

    /// The type that it is the mirror of. One written with no arguments has those of the mirror.
    pub fn remote(&self) -> Option<TokenStream> {
        let Some((_, Adapter::Remote(path))) = &self.attrs.adapter else { return None };
        let is_bare = path.segments.last().is_some_and(|last| last.arguments.is_none());
        let arguments = is_bare.then(|| self.input.generics.split_for_impl().1);
        Some(quote!(#path #arguments))
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field<'a>> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }

    /// Whether a `len` says `super`, so that the type can only be a field that has a `len`.
    pub fn inherits_len(&self) -> bool {
        self.fields().flat_map(|field| &field.lens).any(|len| len.inherits)
    }
}

impl<'a> Variant<'a> {
    fn new(variant: &'a syn::Variant, generics: &Generics, errors: &mut Errors) -> Self {
        let past = Past::of_variant(&variant.attrs, errors);
        let discriminant = variant.discriminant.as_ref().map(|(_, value)| value);
        Self {
            ident: Some(&variant.ident),
            discriminant,
            past,
            fields: fields(&variant.fields, generics, false, errors),
        }
    }

    /// `Self` or `Self::Variant`.
    pub fn path(&self) -> TokenStream {
        self.ident.map_or_else(|| quote!(Self), |ident| quote!(Self::#ident))
    }

    pub fn sent(&self) -> impl Iterator<Item = &Field<'a>> {
        self.fields.iter().filter(|field| field.is_sent())
    }
}

impl Field<'_> {
    pub fn is_sent(&self) -> bool {
        self.attrs.skip.is_none()
    }

    /// The last field that its lengths read, if that comes after this one.
    pub fn awaits(&self) -> Option<usize> {
        self.lens.iter().filter_map(|len| len.awaits).max()
    }

    /// Whether it is an array that may take its first `len` itself.
    pub fn may_be_filled(&self) -> bool {
        self.attrs.partial.is_some()
            || attribute_type::filling(self.ty, self.lens.len(), &self.attrs).is_some()
    }

    /// Its first `len`, if that names a later field and says how far this array is filled.
    pub fn late_filling(&self) -> Option<&Len> {
        self.lens.first().filter(|len| self.may_be_filled() && len.awaits.is_some())
    }

    /// `<Type as Walk<Form>>`. Every use is spelled alike, so the compiler reports a bad type once.
    pub fn walker(&self) -> TokenStream {
        let Self { ty, attribute_type, .. } = self;
        quote!(<#ty as __dt::Walk<#attribute_type>>)
    }

    /// The expression of `skip = ...` or `serde = ...`.
    pub fn given_blank(&self) -> Option<&Expr> {
        self.attrs.skip.as_ref().or(self.attrs.serde.as_ref())?.value.as_ref()
    }

    /// The trait that gives its blank value, if its walk does not and no expression is given.
    pub fn default_trait(&self) -> Option<TokenStream> {
        match (&self.attrs.skip, &self.attrs.serde) {
            _ if self.given_blank().is_some() => None,
            (Some(_), _) => Some(quote!(__dt::Skipped)),
            (_, Some(_)) => Some(quote!(__dt::Placeholder)),
            _ => None,
        }
    }

    /// Whether its walk can make its blank value.
    pub fn has_own_blank(&self) -> bool {
        self.is_sent() && self.attrs.serde.is_none()
    }
}

fn fields<'a>(input: &'a syn::Fields, generics: &Generics, raw: bool, errors: &mut Errors) -> Vec<Field<'a>> {
    let mut fields = Vec::new();
    for (index, (field, member)) in input.iter().zip(input.members()).enumerate() {
        let attrs = FieldAttrs::parse(&field.attrs, errors);
        fields.push(Field {
            name: field.ident.as_ref().map_or_else(|| index.to_string(), |ident| ident.unraw().to_string()),
            member,
            ty: &field.ty,
            attribute_type: attribute_type::of(&field.ty, &attrs, &[], generics, raw),
            attrs,
            is_deprecated: attr::is_deprecated(&field.attrs),
            lens: Vec::new(),
            binding: format_ident!("__field{index}"),
        });
    }
    if fields.iter().any(|field| field.attrs.len.is_some()) {
        translate_lens(&mut fields, generics, raw, errors);
    }
    if fields.iter().any(|field| field.awaits().is_some()) {
        // A late length changes its field's attribute type, which the lengths that read that field name.
        for field in &mut fields {
            field.attribute_type = attribute_type::of(field.ty, &field.attrs, &field.lens, generics, raw);
        }
        translate_lens(&mut fields, generics, raw, &mut Errors::default());
    }
    fields
}

fn translate_lens(fields: &mut [Field<'_>], generics: &Generics, raw: bool, errors: &mut Errors) {
    let sibling = |field: &Field<'_>| Sibling {
        name: field.name.clone(),
        binding: field.binding.clone(),
        walker: field.is_sent().then(|| field.walker()),
    };
    let scope = Scope { siblings: fields.iter().map(sibling).collect(), generics, raw };
    for (index, field) in fields.iter_mut().enumerate() {
        match field.attrs.len.iter().flatten().map(|expr| Len::new(expr, &scope, index)).collect() {
            Ok(lens) => field.lens = lens,
            Err(error) => errors.push(error),
        }
    }
}
