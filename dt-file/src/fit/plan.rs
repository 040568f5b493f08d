//! What to do with each type of the file that meets one of ours.

use super::flat::Flat;
use super::pair::Pairing;
use crate::number::Format;
use crate::read::opened::Opened;
use crate::types::{Matrix, Types};
use dt_core::type_map::{Field, Scalar, Variant};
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
    /// A value goes into an `Option`.
    Some(usize),
    /// A fixed matrix goes into an array with dimensions, which are in the `head`.
    Matrix {
        matrix: Matrix,
        head: Vec<u8>,
        is_by_columns: bool,
        element: usize,
    },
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
            Self::Some(step) | Self::Matrix { element: step, .. } => vec![*step],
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
