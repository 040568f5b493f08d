//! What to do with each type of the file that meets one of ours.

use super::flat::Flat;
use super::pair::Pairing;
use crate::number::Format;
use crate::read::opened::Opened;
use crate::types::Types;
use dt_core::type_map::{Conversion, Field, Packing, Scalar, Variant};
use dt_core::{Result, TypeMap};
use std::cell::OnceCell;

/// Our side of a pair.
#[derive(Clone, Copy)]
pub(super) enum Want {
    Value(&'static TypeMap),
    /// So many, with no count.
    Items(&'static TypeMap, u64),
    /// The fields of a variant.
    Variant(&'static Variant),
    /// A field, through its `was`.
    Was(&'static Conversion),
}

/// What our type does with the length of a sequence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Length {
    /// It has a count.
    Counted,
    /// It compares it with a `len`, or with its dimensions.
    Computed,
    /// It has room for just so many.
    Exactly(u64),
}

/// Where one of our fields comes from.
pub(super) enum Input {
    /// The file's member that starts `gap` bytes after so many that vary in size.
    Member { varying: usize, gap: u64, step: usize },
    /// The field's `default`, computed for each value. With its path, for an error.
    Default(&'static Field, String),
    /// A new column, of as many defaults as its `len` says. It has so many levels of sub-buffers.
    Column { map: &'static TypeMap, levels: usize, element: Packing, path: String },
}

/// A kind of number.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub(super) scalar: Scalar,
    pub(super) format: Format,
}

pub(super) enum Action {
    /// The bytes are ours already.
    Copy,
    Convert(Number, Number),
    Struct(Vec<Input>),
    /// With the step of each element, unless it is text or bytes.
    Sequence(Length, Option<usize>, OnceCell<Option<Flat>>),
    /// For each variant of the file that we have too: our tag, and the step of its fields.
    Enum(Vec<Option<(Vec<u8>, usize)>>),
    /// Only one side has a newtype around it.
    Same(usize),
    /// A value goes into an `Option`.
    Some(usize),
    /// It comes out of one.
    Unwrap(usize),
    /// It is read as a field's old type, and goes through a function.
    Was(usize, Packing),
    Reshape(Reshape),
}

/// An array goes into another kind of array of the same shape.
pub(super) struct Reshape {
    pub(super) from: Dimensions,
    pub(super) to: Dimensions,
    /// The size of one of our elements, if they must change between rows and columns.
    pub(super) turned: Option<usize>,
    pub(super) element: usize,
    pub(super) flat: OnceCell<Option<Flat>>,
}

/// Where the dimensions of an array are.
#[derive(Clone, Copy)]
pub(super) enum Dimensions {
    /// In its type: the rows and columns of a fixed matrix.
    Fixed([u64; 2]),
    /// It is a list.
    One(Length),
    /// In front of its elements. There are so many, or else they have a count.
    Stored(Option<u64>),
}

pub(super) struct Step {
    /// The file's type.
    pub(super) node: usize,
    pub(super) action: Action,
}

/// The first step is that of the whole.
pub(super) struct Plan(pub(super) Vec<Step>);

impl Action {
    fn steps(&self) -> Vec<usize> {
        let member = |input: &Input| if let Input::Member { step, .. } = input { Some(*step) } else { None };
        match self {
            Self::Copy | Self::Convert(..) => Vec::new(),
            Self::Struct(inputs) => inputs.iter().filter_map(member).collect(),
            Self::Sequence(_, element, _) => element.iter().copied().collect(),
            Self::Enum(cases) => cases.iter().flatten().map(|(_, step)| *step).collect(),
            Self::Same(step)
            | Self::Some(step)
            | Self::Unwrap(step)
            | Self::Was(step, _)
            | Self::Reshape(Reshape { element: step, .. }) => vec![*step],
        }
    }
}

impl Plan {
    /// It is an error if the types alone show that something would be lost or missing.
    pub(super) fn new(types: &Types, node: usize, want: Want, file: &Opened) -> Result<Self> {
        let (mut steps, mut is_copy): (Vec<_>, Vec<_>) =
            Pairing::new(types, file).all(node, want)?.into_iter().unzip();
        // A step that changes nothing itself is a copy, unless it leads to one that does.
        let mut holders = vec![Vec::new(); steps.len()];
        for (holder, step) in steps.iter().enumerate() {
            step.action.steps().into_iter().for_each(|inner| holders[inner].push(holder));
        }
        let mut changing: Vec<_> = (0..steps.len()).filter(|&step| !is_copy[step]).collect();
        while let Some(step) = changing.pop() {
            changing.extend(holders[step].iter().filter(|&&holder| std::mem::take(&mut is_copy[holder])));
        }
        for (step, _) in steps.iter_mut().zip(is_copy).filter(|(_, is_copy)| *is_copy) {
            step.action = Action::Copy;
        }
        Ok(Self(steps))
    }
}
