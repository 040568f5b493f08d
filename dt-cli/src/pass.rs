//! One pass over a part, which feeds any number of columns.

use crate::matrix;
use dt_core::Result;
use dt_core::definition::{Case, Matrix};
use dt_file::Part;
use std::collections::BTreeMap;

/// What to do with a part. Each number is that of a column.
pub enum Step {
    Skip,
    /// The column takes the part.
    Take(usize),
    /// The column takes the length of a list or a text, and the step goes on with the same part.
    Length(usize, Box<Step>),
    /// The column takes the variant, and its fields go to the step for its discriminant, if any.
    Variant(usize, BTreeMap<i128, Step>),
    /// One for each field.
    Fields(Vec<Step>),
    /// The same for each element.
    Elements(Box<Step>),
    /// The same for a matrix, by rows. The column takes the length of each row.
    Rows(usize, Matrix, Box<Step>),
}

/// What a column is fed.
#[derive(Clone, Copy)]
pub enum Found<'a, 'f> {
    Part(&'a Part<'f>),
    Length(u64),
    Variant(&'a Case),
}

impl Step {
    pub fn run(
        &self,
        part: &Part<'_>,
        feed: &mut dyn FnMut(usize, Found<'_, '_>) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Skip => Ok(()),
            Self::Take(column) => feed(*column, Found::Part(part)),
            Self::Length(column, next) => {
                let len = if let Self::Rows(_, matrix, _) = **next { matrix.rows } else { part.count()? };
                feed(*column, Found::Length(len))?;
                next.run(part, feed)
            }
            Self::Variant(column, steps) => {
                let Some((case, fields)) = part.variant()? else { return Ok(()) };
                feed(*column, Found::Variant(case))?;
                steps.get(&case.discriminant).map_or(Ok(()), |step| step.run(&fields, feed))
            }
            Self::Fields(steps) => {
                steps.iter().zip(part.children()?).try_for_each(|(step, field)| step.run(&field?, feed))
            }
            Self::Elements(step) => part.children()?.try_for_each(|element| step.run(&element?, feed)),
            Self::Rows(column, matrix, step) => {
                let rows = matrix::rows(part, *matrix, |row: &mut Vec<_>, element| {
                    row.push(element);
                    Ok(())
                })?;
                rows.iter().try_for_each(|row| {
                    feed(*column, Found::Length(matrix.columns))?;
                    row.iter().try_for_each(|element| step.run(element, feed))
                })
            }
        }
    }
}
