//! Slices and `ndarray` arrays alike, for a transport that works on the elements of either.

use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

/// A slice, an array, a `Vec` or an `ndarray` array.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a slice, a `Vec` or an array")]
pub trait Elements {
    /// One of them.
    type Element;

    /// Its dimensions, if it has any but its length.
    fn dimensions(&self) -> Option<&[usize]> {
        None
    }

    /// All of them, unless they are not in C order with no gaps.
    fn elements(&self) -> Option<&[Self::Element]>;
}

/// One whose elements can be written.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a slice, a `Vec` or an array that can be written")]
pub trait ElementsMut: Elements {
    /// The same as [`elements`](Elements::elements).
    fn elements_mut(&mut self) -> Option<&mut [Self::Element]>;
}

/// [`Elements`] behind any pointers. `Way` is always inferred.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a slice, a `Vec` or an array")]
pub trait Reach<T, Way> {
    /// What is behind them.
    type Array: Elements<Element = T> + ?Sized;

    /// Gives that.
    fn reach(&self) -> &Self::Array;
}

/// The same for [`ElementsMut`].
#[diagnostic::on_unimplemented(message = "`{Self}` is not a slice, a `Vec` or an array that can be written")]
pub trait ReachMut<T, Way> {
    /// What is behind them.
    type Array: ElementsMut<Element = T> + ?Sized;

    /// Gives that.
    fn reach_mut(&mut self) -> &mut Self::Array;
}

impl<T, Way, P: Deref<Target: Reach<T, Way>>> Reach<T, [Way; 1]> for P {
    type Array = <P::Target as Reach<T, Way>>::Array;

    fn reach(&self) -> &Self::Array {
        (**self).reach()
    }
}

impl<T, Way, P: DerefMut<Target: ReachMut<T, Way>>> ReachMut<T, [Way; 1]> for P {
    type Array = <P::Target as ReachMut<T, Way>>::Array;

    fn reach_mut(&mut self) -> &mut Self::Array {
        (**self).reach_mut()
    }
}

macro_rules! slices {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<T, $($generics)*> Elements for $type {
            type Element = T;

            #[inline]
            fn elements(&self) -> Option<&[T]> {
                Some(self)
            }
        }

        impl<T, $($generics)*> ElementsMut for $type {
            #[inline]
            fn elements_mut(&mut self) -> Option<&mut [T]> {
                Some(self)
            }
        }
    )*};
}

slices! {
    [] [T];
    [] Vec<T>;
    [const N: usize] [T; N];
}

#[cfg(feature = "ndarray")]
impl<S: ndarray::Data, D: ndarray::Dimension> Elements for ndarray::ArrayBase<S, D> {
    type Element = S::Elem;

    fn dimensions(&self) -> Option<&[usize]> {
        Some(self.shape())
    }

    fn elements(&self) -> Option<&[S::Elem]> {
        self.as_slice()
    }
}

#[cfg(feature = "ndarray")]
impl<S: ndarray::DataMut, D: ndarray::Dimension> ElementsMut for ndarray::ArrayBase<S, D> {
    fn elements_mut(&mut self) -> Option<&mut [S::Elem]> {
        self.as_slice_mut()
    }
}

macro_rules! ends {
    ($($(#[$only:meta])? [$($generics:tt)*] $type:ty;)*) => {$(
        $(#[$only])?
        impl<T, $($generics)*> Reach<T, ()> for $type where Self: Elements<Element = T> {
            type Array = Self;

            fn reach(&self) -> &Self {
                self
            }
        }

        $(#[$only])?
        impl<T, $($generics)*> ReachMut<T, ()> for $type where Self: ElementsMut<Element = T> {
            type Array = Self;

            fn reach_mut(&mut self) -> &mut Self {
                self
            }
        }
    )*};
}

// A `Vec` is a pointer to a slice.
ends! {
    [] [T];
    [const N: usize] [T; N];
    #[cfg(feature = "ndarray")] [S: ndarray::RawData<Elem = T>, D] ndarray::ArrayBase<S, D>;
}
