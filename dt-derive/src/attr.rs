//! Parses `#[datatype(...)]` and `#[repr(...)]`.

use crate::Errors;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Ident, LitInt, LitStr, Path, Result, Token, Type, WherePredicate, token};

#[derive(Default)]
pub struct ItemAttrs {
    pub raw: Option<Path>,
    pub bound: Option<Vec<WherePredicate>>,
    pub krate: Option<Path>,
}

#[derive(Default)]
pub struct FieldAttrs {
    pub skip: Option<Skip>,
    /// One expression for each level of sub-buffer.
    pub len: Option<Vec<Expr>>,
    pub max_len: Option<Expr>,
    pub wire: Option<Type>,
    pub with: Option<Type>,
    /// Whether an attribute could not be read, so that nothing more should be said of this field.
    pub broken: bool,
}

pub struct Skip {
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
fn skip(meta: &ParseNestedMeta) -> Result<Skip> {
    let value = if meta.input.peek(Token![=]) { Some(meta.value()?.parse()?) } else { None };
    Ok(Skip { keyword: meta.path.clone(), value })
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

impl ItemAttrs {
    pub fn parse(attrs: &[Attribute], errors: &mut Errors) -> Self {
        let mut this = Self::default();
        each(attrs, errors, |meta| match key(meta).as_str() {
            "raw" => once(&mut this.raw, meta, flag(meta)),
            "bound" => once(&mut this.bound, meta, value(meta, predicates)),
            "crate" => once(&mut this.krate, meta, value(meta, Path::parse)),
            _ => Err(syn::Error::new_spanned(
                &meta.path,
                "unknown attribute; a type takes `raw`, `bound` or `crate`",
            )),
        });
        this
    }
}

impl FieldAttrs {
    pub fn parse(attrs: &[Attribute], errors: &mut Errors) -> Self {
        let mut this = Self::default();
        let understood = each(attrs, errors, |meta| match key(meta).as_str() {
            "skip" => once(&mut this.skip, meta, skip(meta)),
            "len" => once(&mut this.len, meta, value(meta, lens)),
            "max_len" => once(&mut this.max_len, meta, value(meta, Expr::parse)),
            "wire" => once(&mut this.wire, meta, value(meta, Type::parse)),
            "with" => once(&mut this.with, meta, value(meta, Type::parse)),
            _ => {
                let message = "unknown attribute; a field takes `len`, `max_len`, `skip`, `wire` or `with`";
                Err(syn::Error::new_spanned(&meta.path, message))
            }
        });
        Self { broken: !understood, ..this }
    }
}

pub fn is_deprecated(attrs: &[Attribute]) -> bool {
    attrs.iter().any(|attr| attr.path().is_ident("deprecated"))
}

pub fn refuse_on_variant(attrs: &[Attribute], errors: &mut Errors) {
    each(attrs, errors, |meta| {
        Err(syn::Error::new_spanned(&meta.path, "a variant takes no attribute; put it on a field"))
    });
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
