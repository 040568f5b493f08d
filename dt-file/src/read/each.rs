//! The same part of each element, as a list of its own.

use super::cut::Select;
use super::gathered::{Axis, Gathered, Pieces};
use super::part::Part;
use super::path::Step;
use crate::types::Types;
use crate::walk::Place;
use dt_core::definition::{Dimensioned, Length, Node};
use dt_core::{Result, items};
use std::rc::Rc;

/// The type that steps would lead to, where there is no value to follow them in.
fn type_at(types: &mut Types, mut node: usize, steps: &[Step<'_>]) -> Option<usize> {
    let through_options =
        |types: &Types, node| std::iter::successors(Some(node), |&node| types.content(node)).take(64).last();
    for (nth, step) in steps.iter().enumerate() {
        node = through_options(types, node)?;
        match step {
            Step::Name(_) | Step::Key(_) if nth > 0 && steps[nth - 1].is_range() => {
                let element = type_at(types, types.element(node)?, &steps[nth..])?;
                return Some(types.add(Node::Buffer(Length::Counted, element)));
            }
            Step::Name(name) => {
                let field = |node| {
                    types.members(node).iter().find(|member| member.name == *name).map(|member| member.node)
                };
                let variant = types.cases(node).iter().find(|case| case.name == *name).map(|case| case.node);
                node = variant
                    .or_else(|| field(node))
                    .or_else(|| types.cases(node).iter().find_map(|case| field(case.node)))?;
            }
            Step::Key(_) => node = types.members(types.element(node)?).get(1)?.node,
            Step::Brackets(selects) if types.dimensioned(node).is_some() => {
                let array = types.dimensioned(node)?;
                let dropped = selects.iter().filter(|select| matches!(select, Select::One(_))).count() as u64;
                node = match array.rank?.checked_sub(dropped)? {
                    0 => array.element,
                    rank => types.add_block(array, rank as usize),
                };
            }
            Step::Brackets(selects) => {
                node = selects.iter().try_fold(node, |node, _| types.element(node))?;
                if step.is_range() {
                    node = types.add(Node::Buffer(Length::Counted, node));
                }
            }
        }
    }
    Some(node)
}

impl<'f> Part<'f> {
    /// Follows the steps in each element of a range or a block.
    pub(super) fn each(&self, steps: &[Step<'_>]) -> Result<Self> {
        let block = self.types().dimensioned(self.node).zip(self.shape()?);
        let list = if block.is_some() { self.child(1)? } else { self.clone() };
        let (count, element) = (list.count()?, self.types().element(list.node).unwrap_or(0));
        let first = (count > 0).then(|| list.child(0)?.follow(steps)).transpose()?;

        let mut types = first.as_ref().map_or(self.types(), |found| found.types()).clone();
        let node = first.as_ref().map(|found| found.node).or_else(|| type_at(&mut types, element, steps));
        let node = node.ok_or_else(|| self.fault(error!(Mismatch, "its elements have no such part")))?;
        let (head, outer, length) = match block.filter(|_| types.packed_size(node).is_some()) {
            Some((array, shape)) => (
                self.reader.file.config.pack(items(&shape))?,
                types.add_block(Dimensioned { element: node, ..array }, shape.len()),
                Some(count),
            ),
            None => {
                (self.reader.file.config.pack(&count)?, types.add(Node::Buffer(Length::Counted, node)), None)
            }
        };

        let mut end = Place { offset: head.len() as u64, lengths: length.is_some().into() };
        let mut gathered = Gathered { length, ..Gathered::new(self.reader.clone(), head, self.start, 0) };
        match (first, self.types().packed_size(element)) {
            // It is at the same place in each, so nothing is read yet.
            (Some(found), Some(stride)) if Rc::ptr_eq(&found.reader, &self.reader) => {
                (gathered.first, gathered.row) = (found.start, found.packed_size()?);
                gathered.axes.push(Axis { len: count, stride });
                end.offset += count * gathered.row;
            }
            _ => {
                let pieces = list.copy_each(steps, node)?;
                end.offset += pieces.bytes.len() as u64;
                end.lengths += pieces.lengths.len() as u64;
                gathered.copies = Some(pieces);
            }
        }
        self.of_gathered(types, outer, gathered, end)
    }

    /// Only a pass finds where those parts are, so it takes their bytes as it goes.
    fn copy_each(&self, steps: &[Step<'_>], node: usize) -> Result<Pieces> {
        let (mut bytes, mut lengths, mut origins) = (Vec::new(), Vec::new(), Vec::new());
        for element in self.children()? {
            let element = element?;
            let start = element.start.offset;
            let found = element.follow(steps)?;
            if found.node != node {
                return Err(found.fault(error!(Mismatch, "it has another type than in the first element")));
            }
            origins.push((
                bytes.len() as u64,
                if Rc::ptr_eq(&found.reader, &self.reader) { found.start.offset } else { start },
            ));
            found.placed(|| {
                let end = found.end()?;
                for number in found.start.lengths..end.lengths {
                    lengths.push(found.reader.length(number)?);
                }
                found.reader.bytes(found.start, end, |piece| {
                    bytes.try_reserve(piece.len()).map_err(|error| error!(OutOfMemory, "{error}"))?;
                    bytes.extend_from_slice(piece);
                    Ok(())
                })
            })?;
        }
        Ok(Pieces { bytes: Rc::new(bytes), lengths, origins })
    }
}
