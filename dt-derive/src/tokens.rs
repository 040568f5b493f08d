//! Repairs to the generated tokens, for what the compiler loses or would complain of.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use syn::Expr;

/// Whether any token, at any depth, passes the test.
pub fn any(tokens: TokenStream, test: &dyn Fn(&TokenTree) -> bool) -> bool {
    tokens.into_iter().any(|token| match &token {
        _ if test(&token) => true,
        TokenTree::Group(group) => any(group.stream(), test),
        _ => false,
    })
}

/// Changes each token, innermost first.
pub fn map(tokens: TokenStream, change: &dyn Fn(TokenTree) -> TokenStream) -> TokenStream {
    let visit = |token| match token {
        TokenTree::Group(group) => change(regroup(&group, group.delimiter(), map(group.stream(), change))),
        other => change(other),
    };
    tokens.into_iter().map(visit).collect()
}

fn regroup(old: &Group, delimiter: Delimiter, content: TokenStream) -> TokenTree {
    let mut group = Group::new(delimiter, content);
    group.set_span(old.span());
    group.into()
}

/// Makes the repairs that `input` calls for. Most inputs call for none, and so save a pass.
pub fn repair(mut output: TokenStream, input: &TokenStream) -> TokenStream {
    if any(input.clone(), &is_loose_expression) {
        output = map(output, &bracket);
    }
    let is_about_deprecation = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "deprecated" || word == "warnings");
    if any(input.clone(), &is_about_deprecation) {
        output = map(output, &claim);
    }
    output
}

/// Whether it is a macro's `$expr` with an operator in it. The compiler forgets that such an
/// expression is one operand when a derive emits it again.
pub fn is_loose_expression(token: &TokenTree) -> bool {
    let TokenTree::Group(group) = token else { return false };
    group.delimiter() == Delimiter::None
        && matches!(
            syn::parse2(group.stream()),
            Ok(Expr::Binary(_) | Expr::Unary(_) | Expr::Cast(_) | Expr::If(_) | Expr::Match(_))
        )
}

fn bracket(token: TokenTree) -> TokenStream {
    match &token {
        TokenTree::Group(group) if is_loose_expression(&token) => {
            let mut brackets = regroup(group, Delimiter::Parenthesis, group.stream());
            brackets.set_span(Span::call_site().located_at(group.span()));
            brackets.into()
        }
        _ => token.into(),
    }
}

/// Makes a token the derive's own, which the `deprecated` lint passes over. An `allow` would be an
/// error under `forbid(deprecated)`.
fn claim(mut token: TokenTree) -> TokenStream {
    if !matches!(&token, TokenTree::Ident(word) if word == "$crate") {
        token.set_span(Span::call_site().located_at(token.span()));
    }
    token.into()
}

/// Puts `'static` for each of these lifetimes, which a constant in a type cannot name.
pub fn with_static(tokens: TokenStream, lifetimes: &[&Ident]) -> TokenStream {
    let mut follows_tick = false;
    let change = |token: TokenTree| {
        let changed = match &token {
            TokenTree::Group(group) => {
                regroup(group, group.delimiter(), with_static(group.stream(), lifetimes))
            }
            TokenTree::Ident(word) if follows_tick && lifetimes.contains(&word) => {
                Ident::new("static", word.span()).into()
            }
            other => other.clone(),
        };
        follows_tick = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '\'');
        changed
    };
    tokens.into_iter().map(change).collect()
}
