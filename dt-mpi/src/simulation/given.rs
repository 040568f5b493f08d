//! An array of the user's, and what its shape must be.

use crate::error;
use dt_core::Result;
use dt_core::transport::{Elements, ElementsMut};
use smallvec::SmallVec;

pub(crate) type Shape = SmallVec<[usize; 4]>;

/// Its elements in C order, as a `&[T]` or a `&mut [T]`.
pub(super) struct Given<S> {
    pub(super) elements: S,
    /// A slice has none.
    pub(super) shape: Option<Shape>,
}

#[cold]
fn out_of_order() -> dt_core::Error {
    error!(
        Layout,
        "its elements are not in C order with no gaps; `as_standard_layout` gives an array whose are"
    )
}

impl<'a, T> Given<&'a [T]> {
    #[inline]
    pub(super) fn new(array: &'a (impl Elements<Element = T> + ?Sized)) -> Result<Self> {
        Ok(Self {
            shape: array.dimensions().map(Shape::from),
            elements: array.elements().ok_or_else(out_of_order)?,
        })
    }
}

impl<'a, T> Given<&'a mut [T]> {
    #[inline]
    pub(super) fn new_mut(array: &'a mut (impl ElementsMut<Element = T> + ?Sized)) -> Result<Self> {
        Ok(Self {
            shape: array.dimensions().map(Shape::from),
            elements: array.elements_mut().ok_or_else(out_of_order)?,
        })
    }
}

impl<T, S: std::ops::Deref<Target = [T]>> Given<S> {
    /// Checks that it has the shape of its cells and ghosts, and gives a slice that shape.
    pub(super) fn shaped(self, wanted: &[usize]) -> Result<Self> {
        let (len, wanted_len) = (self.elements.len(), wanted.iter().product::<usize>());
        match &self.shape {
            Some(shape) if shape[..] != *wanted => {
                Err(error!(Length, "it has the shape {shape:?}, but with its ghosts it must have {wanted:?}"))
            }
            _ if len != wanted_len => {
                Err(error!(Length, "it has {len} elements, but with its ghosts it must have {wanted_len}"))
            }
            _ => Ok(Self { shape: Some(wanted.into()), ..self }),
        }
    }
}
