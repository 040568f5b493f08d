//! The scalars of a fixed-size message in order, which a view's definition does not tell.

use super::{Scalar, TypeMap};
use alloc::boxed::Box;
use alloc::vec::Vec;

/// What a message is made of.
#[derive(Debug)]
pub enum Makeup {
    /// One scalar.
    Scalar(Scalar),
    /// One value.
    Value(&'static TypeMap),
    /// So many of one thing.
    Repeat(u64, Box<Self>),
    /// Different things.
    List(Vec<Self>),
}

impl Makeup {
    pub(crate) fn run_of(scalar: Scalar, count: u64) -> Self {
        if count == 1 { Self::Scalar(scalar) } else { Self::Scalar(scalar).repeated(count) }
    }

    /// The parts one after another, with neighbouring runs of one scalar joined.
    pub(crate) fn list(parts: impl Iterator<Item = Self>) -> Self {
        let mut list = Vec::<Self>::new();
        for part in parts {
            match (list.last().and_then(Self::run), part.run()) {
                (Some((last, before)), Some((scalar, count))) if last == scalar => {
                    list.pop();
                    list.push(Self::Scalar(scalar).repeated(before + count));
                }
                _ => list.push(part),
            }
        }
        if list.len() == 1 { list.remove(0) } else { Self::List(list) }
    }

    fn run(&self) -> Option<(Scalar, u64)> {
        match self {
            Self::Scalar(scalar) => Some((*scalar, 1)),
            Self::Repeat(count, of) => of.run().map(|(scalar, each)| (scalar, count * each)),
            _ => None,
        }
    }

    /// So many of it, as one run if it is a run itself.
    pub(crate) fn repeated(self, count: u64) -> Self {
        match self {
            Self::Repeat(inner, of) => Self::Repeat(count.saturating_mul(inner), of),
            one => Self::Repeat(count, Box::new(one)),
        }
    }
}
