//! `len` expressions: their checked arithmetic, the text of their rules, and the fields they read.

mod methods;
mod rule;
mod translate;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use rule::Rule;
use syn::ext::IdentExt;
use syn::{Expr, ExprLit, Lit, Member};

pub use translate::{Scope, Sibling};

#[derive(Default)]
pub struct Len {
    /// An `i64`, with a `?` after each step.
    pub value: TokenStream,
    /// For the type map, in one spelling for all that mean the same.
    pub rule: Rule,
    /// The parts of other fields that it reads.
    pub places: Vec<Place>,
    pub inherits: bool,
    /// Whether it has a call, which may take any time.
    pub calls: bool,
    /// The last field that it reads, if that comes after its own.
    pub awaits: Option<usize>,
    /// Whether it is one place and nothing more.
    pub is_place: bool,
}

impl Len {
    /// Whether it may give a field to the user's code. Any hop may be a `Deref` or an `Index`.
    pub fn may_run_code(&self) -> bool {
        self.calls || self.places.iter().any(|place| !place.hops.is_empty())
    }
}

/// A field or a part of one, such as `region.length[0]`.
#[derive(Clone)]
pub struct Place {
    pub field: usize,
    pub hops: Vec<Hop>,
    pub span: Span,
}

/// A step from a value to a part of it.
#[derive(Clone)]
pub enum Hop {
    Field(Member),
    Element(Box<Expr>),
}

impl Place {
    /// Whether the two are sure to be one place.
    pub fn is(&self, other: &Self) -> bool {
        let spell = |hop: &Hop| match hop {
            Hop::Field(member) => member_name(member),
            Hop::Element(index) => match &**index {
                Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => format!("[{}]", number.base10_digits()),
                other => format!("[{}]", squeezed(other)),
            },
        };
        self.field == other.field && self.hops.iter().map(spell).eq(other.hops.iter().map(spell))
    }

    /// Whether the two could be one place. Indices that are spelled differently may be equal.
    pub fn may_be(&self, other: &Self) -> bool {
        let agree = |hops: (&Hop, &Hop)| match hops {
            (Hop::Field(ours), Hop::Field(theirs)) => member_name(ours) == member_name(theirs),
            _ => true,
        };
        self.field == other.field && self.hops.iter().zip(&other.hops).all(agree)
    }

    /// What follows the field's name.
    pub fn suffix(&self) -> TokenStream {
        let spell = |hop: &Hop| match hop {
            Hop::Field(member) => quote!(.#member),
            Hop::Element(index) => quote!([#index]),
        };
        self.hops.iter().map(spell).collect()
    }

    /// The hops as `dt-core` follows them through a type map.
    pub fn route(&self) -> TokenStream {
        let hops = self.hops.iter().map(|hop| match hop {
            Hop::Field(member) => {
                let name = member_name(member);
                quote!(__dt::Hop::Field(#name))
            }
            Hop::Element(_) => quote!(__dt::Hop::Element),
        });
        quote!(&[#(#hops),*])
    }
}

fn member_name(member: &Member) -> String {
    match member {
        Member::Named(ident) => ident.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

/// The tokens with no space between them.
pub fn squeezed(tokens: impl ToTokens) -> String {
    tokens.to_token_stream().to_string().split_whitespace().collect()
}
