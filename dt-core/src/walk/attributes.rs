//! A field's attributes, as a type that travels down through its containers.
//!
//! `#[datatype(len = n, wire = i32)]` on a `Vec<c_long>` is the type `Len<Wire<i32>>`: the `Vec`
//! takes the length, and its elements have the attributes `Wire<i32>`.

use super::{Count, LenValue, Rule};
use core::marker::PhantomData;

/// How a field is sent.
pub trait Attributes {
    /// The lengths that the enclosing struct supplies.
    type Lens: Copy + Default;
    /// Whether any of them may be that of a raw pointer.
    const PINS: bool = false;
    /// Whether any of them names a later field.
    const IS_LATE: bool = false;
}

/// Attributes that containers hand on to their contents.
pub trait Nested: Attributes {
    /// The attributes inside an array, an `Option` or a `Box`.
    type Content: Attributes<Lens = Self::Lens>;
    /// The attributes of a sub-buffer's elements.
    type Element: Attributes;
    /// Whether a sub-buffer's count is on the wire.
    const COUNTED: bool;

    /// A sub-buffer's rule, and the lengths left for its elements.
    fn split(lens: Self::Lens, holder: &'static str) -> (Rule, <Self::Element as Attributes>::Lens);
}

/// Attributes that give a length which unpacking cannot change, as a raw pointer needs.
pub trait Pinned: Nested {}

/// No attribute.
#[derive(Debug)]
pub struct Plain;

/// `wire = W`.
#[derive(Debug)]
pub struct Wire<W>(PhantomData<W>);

/// `with = P`. `G` is `Len<Movable, _>` for a mirror that has a `len = super`.
#[derive(Debug)]
pub struct With<P, G = Movable>(PhantomData<(P, G)>);

/// Whether the derive could see that a proxy is `Send`. It ends the lengths of a field that has one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Movable(pub bool);

/// A type that is walked by the adapter `K`, with the attributes `F`.
#[derive(Debug)]
pub struct By<K, F = Plain>(PhantomData<(K, F)>);

/// An entry of a map, whose value has the attributes `F`.
#[derive(Debug)]
pub struct Second<F>(PhantomData<F>);

/// `<Pick<B> as Either<X, Y>>::Attributes` is `X` if `B`, and else `Y`.
#[derive(Debug)]
pub struct Pick<const FIRST: bool>;

/// See [`Pick`].
pub trait Either<X, Y> {
    /// The one that is picked.
    type Attributes;
}

impl<X, Y> Either<X, Y> for Pick<true> {
    type Attributes = X;
}

impl<X, Y> Either<X, Y> for Pick<false> {
    type Attributes = Y;
}

/// Passes through one container, to reach the values that a proxy carries.
#[derive(Debug)]
pub struct Each<F>(PhantomData<F>);

/// `len = ...`; `PINNED` in a `raw` struct.
#[derive(Debug)]
pub struct Len<F, const PINNED: bool>(PhantomData<F>);

/// A `len` that names a later field, so that a count is sent.
#[derive(Debug)]
pub struct Late<F, const PINNED: bool>(PhantomData<F>);

/// An array that takes the length of `F` itself, and so is partly filled.
#[derive(Debug)]
pub struct Filled<F>(PhantomData<F>);

/// `nullable`, for the next pointer.
#[derive(Debug)]
pub struct Nullable<F>(PhantomData<F>);

/// `one`: the next pointer leads to one value, of the attributes `F`.
#[derive(Debug)]
pub struct One<F>(PhantomData<F>);

/// `c_string`.
#[derive(Debug)]
pub struct CText;

/// `max_len = ...`.
#[derive(Debug)]
pub struct Max<F>(PhantomData<F>);

impl Attributes for Plain {
    type Lens = ();
}

impl<W> Attributes for Wire<W> {
    type Lens = ();
}

impl Attributes for CText {
    type Lens = ();
}

impl Attributes for Movable {
    type Lens = Self;
}

/// Attributes around others, `F`, each with its own lengths, whether it pins one, and whether one is late.
macro_rules! wrappers {
    ($([$($generics:tt)*] $attributes:ty => $lens:ty, $pins:expr, $is_late:expr;)*) => {$(
        impl<F: Attributes, $($generics)*> Attributes for $attributes {
            type Lens = $lens;
            const PINS: bool = $pins || F::PINS;
            const IS_LATE: bool = $is_late || F::IS_LATE;
        }
    )*};
}

wrappers! {
    [P] With<P, F> => F::Lens, false, false;
    [K] By<K, F> => F::Lens, false, false;
    [] Each<F> => F::Lens, false, false;
    [] Second<F> => F::Lens, false, false;
    [] Filled<F> => F::Lens, false, false;
    [] Nullable<F> => F::Lens, false, false;
    [] One<F> => F::Lens, false, false;
    [] Max<F> => (u64, F::Lens), false, false;
    [const PINNED: bool] Len<F, PINNED> => (LenValue, F::Lens), PINNED, false;
    [const PINNED: bool] Late<F, PINNED> => (LenValue, F::Lens), PINNED, true;
}

macro_rules! counted {
    ($([$($generics:tt)*] $attributes:ty => $inner:ty;)*) => {$(
        impl<$($generics)*> Nested for $attributes {
            type Content = $inner;
            type Element = $inner;
            const COUNTED: bool = true;

            #[inline(always)]
            fn split(lens: Self::Lens, holder: &'static str) -> (Rule, Self::Lens) {
                (Rule::new(Count::OnWire, holder), lens)
            }
        }
    )*};
}

counted! {
    [] Plain => Self;
    [W] Wire<W> => Self;
    [] CText => Self;
    [F: Attributes] Each<F> => F;
    [F: Attributes] Nullable<F> => Self;
    [F: Attributes] One<F> => Self;
}

macro_rules! lengths {
    ($($attributes:ident => $count:ident, counted: $counted:literal;)*) => {$(
        impl<F: Attributes, const PINNED: bool> Nested for $attributes<F, PINNED> {
            type Content = Self;
            type Element = F;
            const COUNTED: bool = $counted;

            #[inline(always)]
            fn split((len, rest): Self::Lens, holder: &'static str) -> (Rule, F::Lens) {
                (Rule::new(Count::$count(len), holder), rest)
            }
        }

        impl<F: Attributes> Pinned for $attributes<F, true> {}
    )*};
}

lengths! {
    Len => Given, counted: false;
    Late => Late, counted: true;
}

impl<F: Nested> Nested for Max<F> {
    type Content = Max<F::Content>;
    type Element = F::Element;
    const COUNTED: bool = F::COUNTED;

    #[inline(always)]
    fn split((max, lens): Self::Lens, holder: &'static str) -> (Rule, <F::Element as Attributes>::Lens) {
        let (rule, rest) = F::split(lens, holder);
        (Rule { max, ..rule }, rest)
    }
}

impl<F: Pinned> Pinned for Max<F> {}
