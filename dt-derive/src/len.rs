//! Translates a `len` expression into checked arithmetic, and into the text of its rule.

use crate::ast::Field;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, ExprMethodCall, Ident, Lit, Member, Result, UnOp};

const NO_CALLS: &str = "in a `raw` struct, `len` cannot call anything; name the integer fields themselves";

#[derive(Default)]
pub struct Len {
    /// An `i64`, with a `?` after each step.
    pub value: TokenStream,
    /// The rule for the type map, in one spelling for all that mean the same.
    pub parts: Vec<Part>,
    /// The places that it reads, in a `raw` struct.
    pub places: Vec<Place>,
    pub inherits: bool,
    /// Whether it has a call, which may take any time.
    pub calls: bool,
}

pub enum Part {
    Text(String),
    Constant(TokenStream),
}

/// An integer inside an earlier field, such as `region.length[0]`.
pub struct Place {
    pub field: usize,
    /// What follows the field's name.
    pub suffix: TokenStream,
    pub name: String,
}

/// An operand on its way to being an integer.
struct Operand {
    code: TokenStream,
    /// The field and what follows it, if it is a place with constant indices.
    place: Option<(usize, TokenStream)>,
}

struct Translator<'a> {
    fields: &'a [Field<'a>],
    current: usize,
    raw: bool,
    len: Len,
}

impl Len {
    /// Translates the `len` of field `current`.
    pub fn new(expr: &Expr, fields: &[Field<'_>], current: usize, raw: bool) -> Result<Self> {
        let mut translator = Translator { fields, current, raw, len: Self::default() };
        let value = translator.term(expr, 0)?;
        Ok(Self { value, ..translator.len })
    }
}

/// An operator's function in `dt-core`, its spelling, and its precedence.
fn operator(op: &BinOp) -> Result<(&'static str, &'static str, u8)> {
    Ok(match op {
        BinOp::Shl(_) => ("shl", " << ", 1),
        BinOp::Shr(_) => ("shr", " >> ", 1),
        BinOp::Add(_) => ("add", " + ", 2),
        BinOp::Sub(_) => ("sub", " - ", 2),
        BinOp::Mul(_) => ("mul", " * ", 3),
        BinOp::Div(_) => ("div", " / ", 3),
        BinOp::Rem(_) => ("rem", " % ", 3),
        _ => return Err(Error::new_spanned(op, "`len` takes only `+`, `-`, `*`, `/`, `%`, `<<` and `>>`")),
    })
}

fn is_path(expr: &Expr, name: &str) -> bool {
    matches!(expr, Expr::Path(path) if path.path.is_ident(name))
}

/// The `items` of `items.iter()`, with or without `.copied()`.
fn iterated(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::MethodCall(call) if call.method == "iter" => Some(&call.receiver),
        Expr::MethodCall(call) if call.method == "copied" || call.method == "cloned" => {
            iterated(&call.receiver)
        }
        _ => None,
    }
}

/// Whether it is one of the standard methods that could overflow or panic, which have checked twins.
fn is_checked(call: &ExprMethodCall) -> bool {
    match call.method.to_string().as_str() {
        "pow" | "div_ceil" => call.args.len() == 1,
        "sum" | "product" => iterated(&call.receiver).is_some(),
        _ => false,
    }
}

fn member_name(member: &Member) -> String {
    match member {
        Member::Named(ident) => ident.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

fn squeezed(tokens: impl ToTokens) -> String {
    tokens.to_token_stream().to_string().split_whitespace().collect()
}

impl Translator<'_> {
    fn text(&mut self, text: &str) {
        match self.len.parts.last_mut() {
            Some(Part::Text(last)) => last.push_str(text),
            _ => self.len.parts.push(Part::Text(text.into())),
        }
    }

    /// Translates an integer expression that stands where operators below `least` need brackets.
    fn term(&mut self, expr: &Expr, least: u8) -> Result<TokenStream> {
        match expr {
            Expr::Paren(inner) => self.term(&inner.expr, least),
            Expr::Group(inner) => self.term(&inner.expr, least),
            // A cast could only hide a negative or a large value.
            Expr::Cast(cast) => self.term(&cast.expr, least),
            Expr::Lit(literal) => {
                let Lit::Int(int) = &literal.lit else {
                    return Err(Error::new_spanned(expr, "`len` is computed from integers"));
                };
                let value: i64 = int.base10_parse()?;
                self.text(&value.to_string());
                Ok(quote!(#value))
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
                self.text("-");
                let value = self.term(&unary.expr, 4)?;
                Ok(quote!(__dt::sub(0, #value)?))
            }
            Expr::Binary(binary) => {
                let (function, spelling, precedence) = operator(&binary.op)?;
                let (open, close) = if precedence < least { ("(", ")") } else { ("", "") };
                self.text(open);
                let left = self.term(&binary.left, precedence)?;
                self.text(spelling);
                let right = self.term(&binary.right, precedence + 1)?;
                self.text(close);
                let function = Ident::new(function, Span::call_site());
                Ok(quote!(__dt::#function(#left, #right)?))
            }
            Expr::MethodCall(call) if is_checked(call) => self.checked_call(call),
            _ if is_path(expr, "super") => {
                self.text("super");
                self.len.inherits = true;
                Ok(quote!(__lens.0.term()?))
            }
            _ => {
                let Operand { code, place } = self.operand(expr)?;
                if let (true, Some((field, suffix))) = (self.raw, place) {
                    let name = format!("{}{}", self.fields[field].name, squeezed(&suffix));
                    self.len.places.push(Place { field, suffix, name });
                }
                // Through a variable, so that a wrong type is reported at the user's expression.
                let operand = Ident::new("__operand", expr.span());
                Ok(quote!({ let #operand = #code; __dt::Operand::term(#operand)? }))
            }
        }
    }

    fn checked_call(&mut self, call: &ExprMethodCall) -> Result<TokenStream> {
        let function = Ident::new(&call.method.to_string(), Span::call_site());
        if let Some(items) = iterated(&call.receiver) {
            if self.raw {
                return Err(Error::new_spanned(call, NO_CALLS));
            }
            let items = self.base(items, true)?.code;
            self.text(&format!(".iter().{function}()"));
            self.len.calls = true;
            return Ok(quote!(__dt::#function(&#items)?));
        }
        let receiver = self.term(&call.receiver, 4)?;
        self.text(&format!(".{function}("));
        let argument = self.term(&call.args[0], 0)?;
        self.text(")");
        Ok(quote!(__dt::#function(#receiver, #argument)?))
    }

    /// Whether it is a constant or a part of one. Like the compiler, this goes by the capital.
    fn is_constant(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Path(path) => path.path.get_ident().is_none_or(|ident| {
                let name = ident.unraw().to_string();
                name.starts_with(char::is_uppercase) && self.fields.iter().all(|field| field.name != name)
            }),
            Expr::Lit(_) => true,
            Expr::Group(inner) => self.is_constant(&inner.expr),
            Expr::Paren(inner) => self.is_constant(&inner.expr),
            Expr::Field(field) => self.is_constant(&field.base),
            Expr::Index(index) => self.is_constant(&index.expr) && self.is_constant(&index.index),
            Expr::Binary(binary) => self.is_constant(&binary.left) && self.is_constant(&binary.right),
            _ => false,
        }
    }

    fn operand(&mut self, expr: &Expr) -> Result<Operand> {
        if self.is_constant(expr) {
            self.len.parts.push(Part::Constant(expr.to_token_stream()));
        }
        self.base(expr, !self.is_constant(expr))
    }

    /// Translates an operand or what it is a part of, spelling it out if `spell`.
    fn base(&mut self, expr: &Expr, spell: bool) -> Result<Operand> {
        match expr {
            _ if self.is_constant(expr) => {
                self.text(&if spell { squeezed(expr) } else { String::new() });
                Ok(Operand { code: quote!((#expr)), place: None })
            }
            Expr::Paren(inner) => self.base(&inner.expr, spell),
            Expr::Group(inner) => self.base(&inner.expr, spell),
            Expr::Path(path) => self.field(&squeezed(path).replace("r#", ""), expr),
            Expr::Field(field) if is_path(&field.base, "self") => {
                self.field(&member_name(&field.member), expr)
            }
            Expr::Field(field) => {
                let (Operand { code, place }, member) = (self.base(&field.base, spell)?, &field.member);
                self.text(&format!(".{}", member_name(member)));
                Ok(Operand {
                    code: quote!(#code.#member),
                    place: place.map(|(root, suffix)| (root, quote!(#suffix.#member))),
                })
            }
            Expr::Index(indexed) => {
                let (Operand { code, place }, index) = (self.base(&indexed.expr, spell)?, &indexed.index);
                if self.raw && !self.is_constant(index) {
                    return Err(Error::new_spanned(
                        index,
                        "in a `raw` struct, an index in `len` must be a constant",
                    ));
                }
                self.text("[");
                let position = self.term(index, 0)?;
                self.text("]");
                let item = Ident::new(if self.raw { "array_item" } else { "item" }, indexed.span());
                let place = place.map(|(root, suffix)| (root, quote!(#suffix[#index])));
                Ok(Operand { code: quote!((*__dt::#item(&#code, #position)?)), place })
            }
            Expr::Call(_) | Expr::MethodCall(_) if self.raw => Err(Error::new_spanned(expr, NO_CALLS)),
            Expr::Call(call) => {
                let function = &call.func;
                self.text(&squeezed(function));
                let arguments = self.arguments(&call.args)?;
                Ok(Operand { code: quote!(#function(#arguments)), place: None })
            }
            Expr::MethodCall(call) => {
                let (receiver, method, turbofish) =
                    (self.base(&call.receiver, spell)?.code, &call.method, &call.turbofish);
                self.text(&format!(".{method}"));
                let arguments = self.arguments(&call.args)?;
                Ok(Operand { code: quote!(#receiver.#method #turbofish(#arguments)), place: None })
            }
            Expr::Cast(cast) if !self.raw => {
                let (value, ty) = (self.term(&cast.expr, 4)?, &cast.ty);
                Ok(Operand { code: quote!(__dt::cast::<#ty>(#value)?), place: None })
            }
            Expr::Binary(_) if !self.raw => {
                let value = self.term(expr, 4)?;
                Ok(Operand { code: quote!(__dt::cast(#value)?), place: None })
            }
            Expr::Reference(reference) if reference.mutability.is_none() && !self.raw => {
                let code = self.base(&reference.expr, spell)?.code;
                Ok(Operand { code: quote!((&#code)), place: None })
            }
            _ => Err(Error::new_spanned(
                expr,
                "`len` cannot check this; write it with earlier fields, constants, arithmetic and calls",
            )),
        }
    }

    fn arguments<'e>(&mut self, arguments: impl IntoIterator<Item = &'e Expr>) -> Result<TokenStream> {
        let mut code = Vec::new();
        self.len.calls = true;
        self.text("(");
        for argument in arguments {
            self.text(if code.is_empty() { "" } else { ", " });
            code.push(self.base(argument, true)?.code);
        }
        self.text(")");
        Ok(quote!(#(#code),*))
    }

    fn field(&mut self, name: &str, expr: &Expr) -> Result<Operand> {
        let problem = match self.fields.iter().position(|field| field.name == name) {
            None => format!("there is no field `{name}`; name an earlier field, or a constant in capitals"),
            Some(index) if index == self.current => {
                format!("`{name}` cannot give its own length; remove `len` to send a count")
            }
            Some(index) if index > self.current => {
                format!("`{name}` comes later, so a receiver would not have it yet; move it above this field")
            }
            Some(index) if !self.fields[index].is_sent() => {
                format!("`{name}` is skipped, so a receiver would not have it; remove its `skip`")
            }
            Some(index) => {
                self.text(name);
                let binding = &self.fields[index].binding;
                return Ok(Operand { code: quote!((*#binding)), place: Some((index, TokenStream::new())) });
            }
        };
        Err(Error::new_spanned(expr, problem))
    }
}
