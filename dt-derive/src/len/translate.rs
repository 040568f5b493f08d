//! Translates a `len` expression into checked arithmetic, and into the text of its rule.

use super::methods::{check_of, is_integer};
use super::{Hop, Len, Place, member_name, squeezed};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, ExprCall, ExprIndex, ExprMethodCall, Generics, Ident, Lit, Result, UnOp};

const NO_CALLS: &str = "in a `raw` struct, `len` cannot call anything; name the integer fields themselves";

/// What a `len` can refer to.
pub struct Scope<'a> {
    /// All fields of its struct or variant.
    pub siblings: Vec<Sibling>,
    pub generics: &'a Generics,
    pub raw: bool,
}

pub struct Sibling {
    pub name: String,
    pub binding: Ident,
    /// `<Type as Walk<Form>>`, unless it is skipped.
    pub walker: Option<TokenStream>,
}

/// An operand on its way to being an integer.
struct Operand {
    code: TokenStream,
    place: Option<Place>,
}

impl Operand {
    fn computed(code: TokenStream) -> Self {
        Self { code, place: None }
    }

    fn then(self, hop: Hop, code: TokenStream) -> Self {
        let place = self.place.map(|place| Place { hops: [place.hops, vec![hop]].concat(), ..place });
        Self { code, place }
    }
}

struct Translator<'a> {
    scope: &'a Scope<'a>,
    current: usize,
    len: Len,
}

impl Len {
    /// Translates the `len` of field `current`.
    pub fn new(expr: &Expr, scope: &Scope<'_>, current: usize) -> Result<Self> {
        let mut translator = Translator { scope, current, len: Self::default() };
        let value = translator.term(expr, 0)?;
        if translator.len.inherits && translator.len.awaits.is_some() {
            return Err(Error::new_spanned(
                expr,
                "`len` cannot have both `super` and a later field; move that field up",
            ));
        }
        let is_place = is_place(expr) && translator.len.places.len() == 1 && !translator.len.calls;
        Ok(Self { value, is_place, ..translator.len })
    }
}

/// Whether it is a name, or fields and elements of one, with any casts and brackets.
fn is_place(expr: &Expr) -> bool {
    match expr {
        Expr::Paren(inner) => is_place(&inner.expr),
        Expr::Group(inner) => is_place(&inner.expr),
        Expr::Cast(cast) => is_place(&cast.expr),
        Expr::Field(field) => is_place(&field.base),
        Expr::Index(element) => is_place(&element.expr) && matches!(*element.index, Expr::Lit(_)),
        _ => {
            matches!(expr, Expr::Path(path) if path.path.get_ident().is_some_and(|name| !name.to_string().starts_with(char::is_uppercase)))
        }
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

/// A call on `__receiver`, after a check of its arguments if that is an integer.
fn guarded(
    check: &str,
    arguments: &[TokenStream],
    call: impl FnOnce(Vec<TokenStream>) -> TokenStream,
) -> TokenStream {
    let indices = (0..arguments.len()).map(syn::Index::from);
    let call = call(indices.map(|index| quote!(__arguments.#index)).collect());
    quote! {
        use __dt::NoInteger as _;
        let __arguments = (#(#arguments,)*);
        __dt::Receiver(&__receiver).check_call(#check, &__arguments)?;
        #call
    }
}

impl Translator<'_> {
    fn text(&mut self, text: &str) {
        self.len.rule.text(text);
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
                self.len.rule.number(value);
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
                let code = if self.is_constant(expr) {
                    self.len.rule.number(expr);
                    quote!((#expr))
                } else {
                    self.whole(expr)?
                };
                // Through a variable, so that a wrong type is reported at the user's expression.
                let operand = Ident::new("__operand", expr.span());
                Ok(quote!({ let #operand = #code; __dt::Operand::term(#operand)? }))
            }
        }
    }

    fn checked_call(&mut self, call: &ExprMethodCall) -> Result<TokenStream> {
        let function = Ident::new(&call.method.to_string(), Span::call_site());
        if let Some(items) = iterated(&call.receiver) {
            if self.scope.raw {
                return Err(Error::new_spanned(call, NO_CALLS));
            }
            let items = self.whole(items)?;
            self.text(&format!(".iter().{function}()"));
            self.len.calls = true;
            return Ok(quote!(__dt::#function(#items.iter())?));
        }
        let receiver = self.receiver(|this| this.term(&call.receiver, 4))?;
        self.text(&format!(".{function}("));
        let argument = self.term(&call.args[0], 0)?;
        self.text(")");
        Ok(quote!(__dt::#function(#receiver, #argument)?))
    }

    /// Keeps the text of a receiver apart, as a constant's sign is not known yet.
    fn receiver(&mut self, translate: impl FnOnce(&mut Self) -> Result<TokenStream>) -> Result<TokenStream> {
        let before = std::mem::take(&mut self.len.rule);
        let code = translate(self)?;
        let receiver = std::mem::replace(&mut self.len.rule, before);
        self.len.rule.receiver(&receiver);
        Ok(code)
    }

    /// Whether it is a constant or a part of one. Like the compiler, this goes by the capital.
    fn is_constant(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Path(path) => path.path.get_ident().is_none_or(|ident| {
                let name = ident.unraw().to_string();
                name.starts_with(char::is_uppercase)
                    && self.scope.siblings.iter().all(|field| field.name != name)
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

    /// Translates an operand, a receiver or an argument, and notes what it reads.
    fn whole(&mut self, expr: &Expr) -> Result<TokenStream> {
        let Operand { code, place } = self.base(expr, &[])?;
        self.len.places.extend(place.map(|place| Place { span: expr.span(), ..place }));
        Ok(code)
    }

    /// Translates something of which the expression goes on to take `hops`.
    fn base(&mut self, expr: &Expr, hops: &[Hop]) -> Result<Operand> {
        let raw = self.scope.raw;
        match expr {
            _ if self.is_constant(expr) => {
                self.len.rule.constant(expr, hops, self.scope.generics);
                Ok(Operand::computed(quote!((#expr))))
            }
            Expr::Paren(inner) => self.base(&inner.expr, hops),
            Expr::Group(inner) => self.base(&inner.expr, hops),
            Expr::Path(path) => self.field(&squeezed(path).replace("r#", ""), expr),
            Expr::Field(field) if is_path(&field.base, "self") => {
                self.field(&member_name(&field.member), expr)
            }
            Expr::Field(field) => {
                let member = &field.member;
                let hop = Hop::Field(member.clone());
                let owner = self.base(&field.base, &[std::slice::from_ref(&hop), hops].concat())?;
                self.text(&format!(".{}", member_name(member)));
                let code = owner.code.clone();
                Ok(owner.then(hop, quote!(#code.#member)))
            }
            Expr::Index(indexed) => self.element(indexed, hops),
            Expr::Call(_) | Expr::MethodCall(_) if raw => Err(Error::new_spanned(expr, NO_CALLS)),
            Expr::Call(call) => self.function_call(call).map(Operand::computed),
            Expr::MethodCall(call) => self.method_call(call).map(Operand::computed),
            Expr::Cast(cast) if !raw => {
                let value = self.term(&cast.expr, 4)?;
                let ty = &cast.ty;
                Ok(Operand::computed(quote!(__dt::cast::<#ty>(#value)?)))
            }
            Expr::Binary(_) if !raw => {
                let value = self.term(expr, 4)?;
                Ok(Operand::computed(quote!(__dt::cast(#value)?)))
            }
            Expr::Reference(reference) if reference.mutability.is_none() && !raw => {
                let Operand { code, place } = self.base(&reference.expr, hops)?;
                Ok(Operand { code: quote!((&#code)), place })
            }
            _ => Err(Error::new_spanned(
                expr,
                "`len` cannot check this; write it with fields, constants, arithmetic and calls",
            )),
        }
    }

    fn function_call(&mut self, call: &ExprCall) -> Result<TokenStream> {
        let function = &call.func;
        self.len.rule.function(function, self.scope.generics);
        let arguments = self.arguments(&call.args)?;
        let path = squeezed(function);
        let check = path.split_once("::").filter(|(owner, _)| is_integer(owner));
        let check = check.and_then(|(_, method)| check_of(method, arguments.len().checked_sub(1)?));
        let (Some(check), Expr::Path(path), [receiver, others @ ..]) = (check, &**function, &arguments[..])
        else {
            return Ok(quote!(#function(#(#arguments),*)));
        };
        let integer = &path.path.segments[0].ident;
        let call = guarded(check, others, |others| quote!(#function(__receiver, #(#others),*)));
        Ok(quote!(({ let __receiver: #integer = #receiver; #call })))
    }

    fn method_call(&mut self, call: &ExprMethodCall) -> Result<TokenStream> {
        let ExprMethodCall { method, turbofish, .. } = call;
        let receiver = self.receiver(|this| this.whole(&call.receiver))?;
        self.text(&format!(".{method}"));
        if let Some(turbofish) = turbofish {
            self.len.rule.turbofish(turbofish, self.scope.generics);
        }
        let arguments = self.arguments(&call.args)?;
        let name = method.to_string();
        if is_checked(call) && arguments.is_empty() {
            let step = if name == "sum" { "add" } else { "mul" };
            return Ok(quote!(({
                use __dt::NoInteger as _;
                __dt::Folded(#receiver).check_fold(#step)?;
                #receiver.#method #turbofish()
            })));
        }
        let Some(check) = check_of(&name, arguments.len()) else {
            return Ok(quote!(#receiver.#method #turbofish(#(#arguments),*)));
        };
        // A field must not be moved, and the result of a call may have to be.
        let is_result = matches!(*call.receiver, Expr::Call(_) | Expr::MethodCall(_));
        let (taken, used) = if is_result {
            (receiver, quote!(__receiver))
        } else {
            (quote!(&#receiver), quote!((*__receiver)))
        };
        let call = guarded(check, &arguments, |arguments| quote!(#used.#method #turbofish(#(#arguments),*)));
        Ok(quote!((match #taken { __receiver => { #call } })))
    }

    /// `items[index]`, with Rust's own meaning once the index is known to be in range.
    fn element(&mut self, indexed: &ExprIndex, hops: &[Hop]) -> Result<Operand> {
        let index = &indexed.index;
        let hop = Hop::Element(index.clone());
        let owner = self.base(&indexed.expr, &[std::slice::from_ref(&hop), hops].concat())?;
        let is_constant = self.is_constant(index);
        if self.scope.raw && !is_constant {
            return Err(Error::new_spanned(index, "in a `raw` struct, an index in `len` must be a constant"));
        }
        self.text("[");
        let position = self.term(index, 0)?;
        self.text("]");
        let items = owner.code.clone();
        let mut element = owner.then(hop, TokenStream::new());
        if self.scope.raw {
            let array_item = Ident::new("array_item", indexed.span());
            element.code = quote!((*__dt::#array_item(&#items, #position)?));
            return Ok(element);
        }
        let mut bound = quote!({
            use __dt::Indices as _;
            __dt::Some(__items.__end())
        });
        if is_constant && let Some(place) = &element.place {
            let walker = &self.scope.siblings[place.field].walker;
            let route = place.route();
            bound =
                quote!(if const { __dt::has_own_range(#walker::MAP, #route) } { __dt::None } else { #bound });
        }
        element.code = quote!((*__dt::item(&#items, #position, |__items| #bound, |__items, __index| &__items[__index])?));
        Ok(element)
    }

    fn arguments<'e>(&mut self, arguments: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<TokenStream>> {
        let mut code = Vec::new();
        self.len.calls = true;
        self.text("(");
        for argument in arguments {
            self.text(if code.is_empty() { "" } else { ", " });
            code.push(self.whole(argument)?);
        }
        self.text(")");
        Ok(code)
    }

    fn field(&mut self, name: &str, expr: &Expr) -> Result<Operand> {
        let found = self.scope.siblings.iter().enumerate().find(|(_, field)| field.name == name);
        let problem = match found {
            None => format!("there is no field `{name}`; name a field, or a constant in capitals"),
            Some((index, _)) if index == self.current => {
                format!("`{name}` cannot give its own length; remove `len` to send a count")
            }
            Some((_, Sibling { walker: None, .. })) => {
                format!("`{name}` is skipped, so a receiver would not have it; remove its `skip`")
            }
            Some((index, Sibling { walker: Some(walker), binding, .. })) => {
                if name == index.to_string() {
                    self.len.rule.position(index, walker);
                } else {
                    self.text(name);
                }
                if index > self.current {
                    self.len.awaits = self.len.awaits.max(Some(index));
                }
                let place = Place { field: index, hops: Vec::new(), span: expr.span() };
                return Ok(Operand { code: quote!((*#binding)), place: Some(place) });
            }
        };
        Err(Error::new_spanned(expr, problem))
    }
}
