//! The text of a `len` rule, as `dt-core`'s `LenPart`s. Constants go in by value.

use super::{Hop, squeezed};
use crate::tokens;
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, Generics, Ident};

#[derive(Default)]
pub struct Rule(Vec<Part>);

enum Part {
    Text(String),
    /// An expression that gives a `LenPart`.
    Computed(TokenStream),
}

/// Whether a name is written as a constant's is. That of a variant or a function is not.
fn is_in_capitals(name: &Ident) -> bool {
    !name.to_string().contains(char::is_lowercase)
}

fn is_punct(token: Option<&TokenTree>, chars: &str) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if chars.contains(punct.as_char()))
}

/// Code that spells the `hops` of each element of `value`, as an `Option<String>`.
fn spelling(value: &TokenStream, hops: &[Hop]) -> TokenStream {
    match hops {
        [] => quote!(__dt::Constant(&#value).spell()),
        [Hop::Field(member), rest @ ..] => spelling(&quote!(#value.#member), rest),
        [Hop::Element(_), rest @ ..] => {
            let each = spelling(&quote!((*__element)), rest);
            quote!(__dt::spell_each(&#value, |__element| #each))
        }
    }
}

impl Rule {
    pub fn text(&mut self, text: &str) {
        match self.0.last_mut() {
            Some(Part::Text(last)) => last.push_str(text),
            _ => self.0.push(Part::Text(text.into())),
        }
    }

    /// An integer that is known when the program is compiled.
    pub fn number(&mut self, value: impl ToTokens) {
        self.0.push(Part::Computed(quote!(const { __dt::LenPart::Number((#value) as _) })));
    }

    /// A tuple's field, whose type `walker` walks.
    pub fn position(&mut self, index: usize, walker: &TokenStream) {
        self.0.push(Part::Computed(quote!(__dt::LenPart::Position(#index, #walker::MAP))));
    }

    fn value(&mut self, name: &str, spelling: &TokenStream) {
        self.0.push(Part::Computed(
            quote!(__dt::LenPart::Named(#name, || { use __dt::ByName as _; #spelling })),
        ));
    }

    /// A constant that is an argument, a receiver, or a table of which `hops` are read.
    pub fn constant(&mut self, expr: &Expr, hops: &[Hop], generics: &Generics) {
        let name = squeezed(expr);
        // `None` or `Vec::len` has no value to record, and no type until it is used.
        let is_named = |token: &TokenTree| match token {
            TokenTree::Ident(word) => {
                is_in_capitals(word) || generics.const_params().any(|param| param.ident == *word)
            }
            other => tokens::is_loose_expression(other),
        };
        let has_value = match ungrouped(expr) {
            Expr::Path(path) => {
                path.path.segments.last().is_some_and(|last| is_named(&last.ident.clone().into()))
            }
            _ => tokens::any(expr.to_token_stream(), &is_named),
        };
        if has_value || !hops.is_empty() {
            self.value(&name, &spelling(&quote!((#expr)), hops));
        } else if let Some(number) = name.parse::<u32>().ok().filter(|number| number.to_string() == name) {
            self.number(number);
        } else {
            self.text(&name);
        }
    }

    /// The path of a function, with its const arguments by value.
    pub fn function(&mut self, path: impl ToTokens, generics: &Generics) {
        self.tokens(path.to_token_stream(), false, generics);
    }

    /// The `::<2>` of a method.
    pub fn turbofish(&mut self, arguments: impl ToTokens, generics: &Generics) {
        let mut inner = Self::default();
        inner.function(arguments, generics);
        self.0.push(Part::Computed(quote!(__dt::LenPart::Turbofish(#inner))));
    }

    /// What a method is called on.
    pub fn receiver(&mut self, receiver: &Self) {
        self.0.push(Part::Computed(quote!(__dt::LenPart::Receiver(#receiver))));
    }

    fn tokens(&mut self, tokens: TokenStream, mut in_arguments: bool, generics: &Generics) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (index, token) in tokens.iter().enumerate() {
            in_arguments |= is_punct(Some(token), "<");
            let is_alone = !is_punct(tokens[..index].last(), ":") && !is_punct(tokens.get(index + 1), ":<");
            match token {
                TokenTree::Group(block) if in_arguments && block.delimiter() == Delimiter::Brace => {
                    self.value(&squeezed(block), &spelling(&quote!(const #block), &[]));
                }
                TokenTree::Group(group) => {
                    let (open, close) = match group.delimiter() {
                        Delimiter::Parenthesis => ("(", ")"),
                        Delimiter::Bracket => ("[", "]"),
                        Delimiter::Brace => ("{", "}"),
                        Delimiter::None => ("", ""),
                    };
                    self.text(open);
                    self.tokens(group.stream(), in_arguments, generics);
                    self.text(close);
                }
                TokenTree::Ident(name) if in_arguments && is_alone => self.generic_argument(name, generics),
                other => self.text(&squeezed(other)),
            }
        }
    }

    /// A name between angle brackets, which may be a constant's or a type's.
    fn generic_argument(&mut self, name: &Ident, generics: &Generics) {
        if generics.const_params().any(|param| param.ident == *name) {
            self.value(&name.to_string(), &spelling(&quote!(#name), &[]));
        } else if name == "_"
            || !is_in_capitals(name)
            || generics.type_params().any(|param| param.ident == *name)
        {
            self.text(&name.to_string());
        } else {
            // As the derive's own token, a type's name is not reported as an unused import.
            let mut name = name.clone();
            name.set_span(Span::call_site().located_at(name.span()));
            // The inner `use` hides the outer one only if the name is a value's.
            let spelling = spelling(&quote!(__ARGUMENT), &[]);
            let either = quote!(use __dt::A_TYPE as __ARGUMENT; { use #name as __ARGUMENT; #spelling });
            self.value(&name.to_string(), &either);
        }
    }
}

fn ungrouped(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(inner) => ungrouped(&inner.expr),
        Expr::Paren(inner) => ungrouped(&inner.expr),
        _ => expr,
    }
}

impl ToTokens for Rule {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let parts = self.0.iter().map(|part| match part {
            Part::Text(text) => quote!(__dt::LenPart::Text(#text)),
            Part::Computed(part) => part.clone(),
        });
        tokens.extend(quote!(&[#(#parts),*]));
    }
}
