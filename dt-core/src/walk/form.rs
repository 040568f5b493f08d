//! A field's attributes, as a type that travels down through its containers.
//!
//! `#[datatype(len = n, wire = i32)]` on a `Vec<c_long>` is the form `Len<Wire<i32>>`: the `Vec`
//! takes the length, and its elements have the form `Wire<i32>`.

use super::rule::{Count, Rule};
use crate::number::length::Length;
use core::marker::PhantomData;

/// How a field is sent.
pub trait Form {
    /// The lengths that the enclosing struct supplies.
    type Lens: Copy + Default;
}

/// A form that containers hand on to their contents.
pub trait Nested: Form {
    /// The form inside an array, an `Option` or a `Box`.
    type Content: Form<Lens = Self::Lens>;
    /// The form of a sub-buffer's elements.
    type Element: Form;
    /// Whether a sub-buffer's count is on the wire.
    const COUNTED: bool;

    /// A sub-buffer's rule, and the lengths left for its elements.
    fn split(lens: Self::Lens, holder: &'static str) -> (Rule, <Self::Element as Form>::Lens);
}

/// A form that gives a length which unpacking cannot change, as a raw pointer needs.
pub trait Pinned: Nested {}

/// No attribute.
#[derive(Debug)]
pub struct Plain;

/// `wire = W`.
#[derive(Debug)]
pub struct Wire<W>(PhantomData<W>);

/// `with = P`.
#[derive(Debug)]
pub struct With<P>(PhantomData<P>);

/// Passes through one container, to reach the values that a proxy carries.
#[derive(Debug)]
pub struct Each<F>(PhantomData<F>);

/// `len = ...`; `PINNED` in a `raw` struct.
#[derive(Debug)]
pub struct Len<F, const PINNED: bool>(PhantomData<F>);

/// `max_len = ...`.
#[derive(Debug)]
pub struct Max<F>(PhantomData<F>);

impl Form for Plain {
    type Lens = ();
}

impl<W> Form for Wire<W> {
    type Lens = ();
}

impl<P> Form for With<P> {
    type Lens = ();
}

impl<F> Form for Each<F> {
    type Lens = ();
}

impl<F: Form, const PINNED: bool> Form for Len<F, PINNED> {
    type Lens = (Length, F::Lens);
}

impl<F: Form> Form for Max<F> {
    type Lens = (u64, F::Lens);
}

macro_rules! counted {
    ($([$($generics:tt)*] $form:ty => $inner:ty;)*) => {$(
        impl<$($generics)*> Nested for $form {
            type Content = $inner;
            type Element = $inner;
            const COUNTED: bool = true;

            #[inline(always)]
            fn split((): (), holder: &'static str) -> (Rule, ()) {
                (Rule::new(Count::OnWire, holder), ())
            }
        }
    )*};
}

counted! {
    [] Plain => Self;
    [W] Wire<W> => Self;
    [F: Form<Lens = ()>] Each<F> => F;
}

impl<F: Form, const PINNED: bool> Nested for Len<F, PINNED> {
    type Content = Self;
    type Element = F;
    const COUNTED: bool = false;

    #[inline(always)]
    fn split((len, rest): Self::Lens, holder: &'static str) -> (Rule, F::Lens) {
        (Rule::new(Count::Given(len), holder), rest)
    }
}

impl<F: Nested> Nested for Max<F> {
    type Content = Max<F::Content>;
    type Element = F::Element;
    const COUNTED: bool = F::COUNTED;

    #[inline(always)]
    fn split((max, lens): Self::Lens, holder: &'static str) -> (Rule, <F::Element as Form>::Lens) {
        let (rule, rest) = F::split(lens, holder);
        (Rule { max, ..rule }, rest)
    }
}

impl<F: Form> Pinned for Len<F, true> {}
impl<F: Pinned> Pinned for Max<F> {}
