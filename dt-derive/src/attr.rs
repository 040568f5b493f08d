//! Parses `#[datatype(...)]` and `#[repr(...)]`.

use crate::errors::Errors;
use proc_macro2::Span;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Ident, LitInt, LitStr, Path, Result, Token, Type, WherePredicate, token};

#[derive(Default)]
pub struct ItemAttrs {
    pub raw: Option<Path>,
    pub bound: Option<Vec<WherePredicate>>,
    pub krate: Option<Path>,
    pub adapter: Option<(Path, Adapter)>,
    pub past: Past,
}

/// The names that a file of an earlier version of the type may have.
#[derive(Default)]
pub struct Past {
    pub aliases: Vec<Name>,
    pub removed: Vec<Name>,
    pub conversions: Vec<Conversion>,
}

/// `was(name: Old, function)`, whose name may be left out.
pub struct Conversion {
    pub name: Option<Name>,
    pub old: Type,
    pub function: Expr,
}

/// A field's or a variant's name, as a definition has it.
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// How a type is sent, if not as its own fields.
pub enum Adapter {
    Contiguous,
    Collection,
    With(Type),
    /// It is the mirror of this type.
    Remote(Path),
}

/// Which part of a field its proxy stands for, where the user says so.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Whole,
    Each,
}

/// What the innermost pointer of a field leads to, if not to `len` elements.
#[derive(Clone, Copy, PartialEq)]
pub enum Pointee {
    One,
    CString,
}

#[derive(Default)]
pub struct FieldAttrs {
    pub skip: Option<Unwalked>,
    pub serde: Option<Unwalked>,
    /// One expression for each level of sub-buffer.
    pub len: Option<Vec<Expr>>,
    pub max_len: Option<Expr>,
    pub wire: Option<Type>,
    pub with: Option<Type>,
    pub reach: Option<(Path, Reach)>,
    pub pointee: Option<(Path, Pointee)>,
    pub nullable: Option<Path>,
    pub partial: Option<Path>,
    pub default: Option<Unwalked>,
    pub past: Past,
    /// Whether an attribute could not be read, so that nothing more should be said of this field.
    pub broken: bool,
}

/// `skip`, `serde` or `default`: the field needs a value that no message gives.
pub struct Unwalked {
    pub keyword: Path,
    /// What a new value has in the field, if not its `Default`.
    pub value: Option<Expr>,
}

#[derive(Default)]
pub struct Repr {
    /// `C` or `transparent`.
    pub ordered: bool,
    pub int: Option<Ident>,
    pub packed: usize,
    pub align: usize,
}

/// Runs `parse` on each entry, and tells whether all were understood.
fn each(
    attrs: &[Attribute],
    errors: &mut Errors,
    mut parse: impl FnMut(&ParseNestedMeta) -> Result<()>,
) -> bool {
    let ours = attrs.iter().filter(|attr| attr.path().is_ident("datatype"));
    let failures = ours.filter_map(|attr| attr.parse_nested_meta(|meta| parse(&meta)).err());
    failures.map(|error| errors.push(error)).count() == 0
}

fn key(meta: &ParseNestedMeta) -> String {
    meta.path.get_ident().map(Ident::to_string).unwrap_or_default()
}

fn once<T>(slot: &mut Option<T>, meta: &ParseNestedMeta, value: Result<T>) -> Result<()> {
    if slot.replace(value?).is_some() {
        return Err(syn::Error::new_spanned(&meta.path, format!("`{}` is given twice; keep one", key(meta))));
    }
    Ok(())
}

/// Takes one of several attributes that exclude each other.
fn one_of<T>(slot: &mut Option<(Path, T)>, meta: &ParseNestedMeta, value: Result<T>) -> Result<()> {
    let Some((earlier, _)) = slot.replace((meta.path.clone(), value?)) else { return Ok(()) };
    let message = format!("`{}` cannot follow `{}`; keep one", key(meta), earlier.to_token_stream());
    Err(syn::Error::new_spanned(&meta.path, message))
}

fn flag(meta: &ParseNestedMeta) -> Result<Path> {
    if !meta.input.is_empty() && !meta.input.peek(Token![,]) {
        return Err(syn::Error::new_spanned(
            &meta.path,
            format!("`{0}` takes no value; write just `{0}`", key(meta)),
        ));
    }
    Ok(meta.path.clone())
}

/// The value after `=`, which may be in quotes.
fn value<T>(meta: &ParseNestedMeta, parse: fn(ParseStream) -> Result<T>) -> Result<T> {
    let missing =
        |_| syn::Error::new_spanned(&meta.path, format!("`{0}` needs a value; write `{0} = ...`", key(meta)));
    let input = meta.value().map_err(missing)?;
    if input.peek(LitStr) { input.parse::<LitStr>()?.parse_with(parse) } else { parse(input) }
}

/// Its value may be text, so quotes are not taken off.
fn unwalked(meta: &ParseNestedMeta) -> Result<Unwalked> {
    let value = if meta.input.peek(Token![=]) { Some(meta.value()?.parse()?) } else { None };
    Ok(Unwalked { keyword: meta.path.clone(), value })
}

fn lens(input: ParseStream) -> Result<Vec<Expr>> {
    if !input.peek(token::Bracket) {
        return Ok(vec![input.parse()?]);
    }
    let list;
    syn::bracketed!(list in input);
    Ok(Punctuated::<Expr, Token![,]>::parse_separated_nonempty(&list)?.into_iter().collect())
}

fn predicates(input: ParseStream) -> Result<Vec<WherePredicate>> {
    Ok(Punctuated::<WherePredicate, Token![,]>::parse_terminated(input)?.into_iter().collect())
}

/// It may be in quotes, or be a tuple's index.
impl Parse for Name {
    fn parse(input: ParseStream) -> Result<Self> {
        let span = input.span();
        let text = if input.peek(LitStr) {
            input.parse::<LitStr>()?.value()
        } else if input.peek(LitInt) {
            input.parse::<LitInt>()?.base10_digits().into()
        } else {
            Ident::parse_any(input)?.to_string()
        };
        Ok(Self { text: text.trim().trim_start_matches("r#").into(), span })
    }
}

impl Past {
    fn alias(&mut self, meta: &ParseNestedMeta) -> Result<()> {
        let missing =
            |_| syn::Error::new_spanned(&meta.path, "`alias` needs the old name; write `alias = \"old\"`");
        self.aliases.push(meta.value().map_err(missing)?.parse()?);
        Ok(())
    }

    fn removed(&mut self, meta: &ParseNestedMeta) -> Result<()> {
        if !meta.input.peek(token::Paren) {
            return Err(syn::Error::new_spanned(&meta.path, "`removed` lists fields; write `removed(a, b)`"));
        }
        let list;
        syn::parenthesized!(list in meta.input);
        self.removed.extend(Punctuated::<Name, Token![,]>::parse_terminated(&list)?);
        Ok(())
    }

    fn was(&mut self, meta: &ParseNestedMeta) -> Result<()> {
        let usage = |_| {
            let message = "`was` needs the old type and a function; write `was(f64, function)` or `was(old_name: f64, function)`";
            syn::Error::new_spanned(&meta.path, message)
        };
        let parse = || {
            let inside;
            syn::parenthesized!(inside in meta.input);
            let is_named = inside.peek2(Token![:]) && !inside.peek2(Token![::]) && !inside.peek(Token![::]);
            let name = if is_named { Some((inside.parse()?, inside.parse::<Token![:]>()?).0) } else { None };
            let (old, _, function) = (inside.parse()?, inside.parse::<Token![,]>()?, inside.parse()?);
            inside.parse::<Option<Token![,]>>()?;
            Ok(Conversion { name, old, function })
        };
        self.conversions.push(parse().map_err(|error: syn::Error| usage(error))?);
        Ok(())
    }

    pub fn of_variant(attrs: &[Attribute], errors: &mut Errors) -> Self {
        let mut this = Self::default();
        each(attrs, errors, |meta| match key(meta).as_str() {
            "alias" => this.alias(meta),
            "removed" => this.removed(meta),
            _ => Err(syn::Error::new_spanned(
                &meta.path,
                "a variant takes only `alias` and `removed`; put this on a field",
            )),
        });
        this
    }
}

impl ItemAttrs {
    /// Whether a trait of the user's says how the type is sent, so that its fields do not matter.
    pub fn forwards(&self) -> bool {
        matches!(self.adapter, Some((_, Adapter::Contiguous | Adapter::Collection | Adapter::With(_))))
    }

    pub fn parse(attrs: &[Attribute], errors: &mut Errors) -> Self {
        let mut this = Self::default();
        each(attrs, errors, |meta| match key(meta).as_str() {
            "removed" => this.past.removed(meta),
            "raw" => once(&mut this.raw, meta, flag(meta)),
            "bound" => once(&mut this.bound, meta, value(meta, predicates)),
            "crate" => once(&mut this.krate, meta, value(meta, Path::parse)),
            "contiguous" => one_of(&mut this.adapter, meta, flag(meta).map(|_| Adapter::Contiguous)),
            "collection" => one_of(&mut this.adapter, meta, flag(meta).map(|_| Adapter::Collection)),
            "with" => one_of(&mut this.adapter, meta, value(meta, Type::parse).map(Adapter::With)),
            "remote" => one_of(&mut this.adapter, meta, value(meta, Path::parse).map(Adapter::Remote)),
            _ => Err(syn::Error::new_spanned(
                &meta.path,
                "unknown attribute; a type takes `raw`, `remote`, `with`, `contiguous`, `collection`, `removed`, `bound` or `crate`",
            )),
        });
        this
    }
}

impl FieldAttrs {
    pub fn parse(attrs: &[Attribute], errors: &mut Errors) -> Self {
        let mut this = Self::default();
        let understood = each(attrs, errors, |meta| match key(meta).as_str() {
            "skip" => once(&mut this.skip, meta, unwalked(meta)),
            "serde" => once(&mut this.serde, meta, unwalked(meta)),
            "default" => once(&mut this.default, meta, unwalked(meta)),
            "alias" => this.past.alias(meta),
            "was" => this.past.was(meta),
            "whole" => one_of(&mut this.reach, meta, flag(meta).map(|_| Reach::Whole)),
            "each" => one_of(&mut this.reach, meta, flag(meta).map(|_| Reach::Each)),
            "one" => one_of(&mut this.pointee, meta, flag(meta).map(|_| Pointee::One)),
            "c_string" => one_of(&mut this.pointee, meta, flag(meta).map(|_| Pointee::CString)),
            "nullable" => once(&mut this.nullable, meta, flag(meta)),
            "partial" => once(&mut this.partial, meta, flag(meta)),
            "len" => once(&mut this.len, meta, value(meta, lens)),
            "max_len" => once(&mut this.max_len, meta, value(meta, Expr::parse)),
            "wire" => once(&mut this.wire, meta, value(meta, Type::parse)),
            "with" => once(&mut this.with, meta, value(meta, Type::parse)),
            _ => {
                let message = "unknown attribute; a field takes `len`, `max_len`, `skip`, `wire`, `with`, `whole`, `each`, `serde`, `one`, `c_string`, `nullable`, `partial`, `default`, `alias` or `was`";
                Err(syn::Error::new_spanned(&meta.path, message))
            }
        });
        Self { broken: !understood, ..this }
    }
}

pub fn is_deprecated(attrs: &[Attribute]) -> bool {
    attrs.iter().any(|attr| attr.path().is_ident("deprecated"))
}

impl Repr {
    /// The compiler reports a `repr` that is wrong, so this does not.
    pub fn parse(attrs: &[Attribute]) -> Self {
        let mut this = Self { align: 1, ..Self::default() };
        for attr in attrs.iter().filter(|attr| attr.path().is_ident("repr")) {
            let _ = attr.parse_nested_meta(|meta| {
                let mut number = 1;
                if meta.input.peek(token::Paren) {
                    let argument;
                    syn::parenthesized!(argument in meta.input);
                    number = argument.parse::<LitInt>()?.base10_parse()?;
                }
                match key(&meta).as_str() {
                    "C" | "transparent" => this.ordered = true,
                    "packed" => this.packed = number,
                    "align" => this.align = this.align.max(number),
                    "Rust" => {}
                    _ => this.int = meta.path.get_ident().cloned(),
                }
                Ok(())
            });
        }
        this
    }
}
