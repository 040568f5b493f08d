//! A part as an array of any dimensions, of which any slice can be read.

use super::record::Record;
use crate::read::gathered::Axis;
use crate::read::part::Part;
use crate::walk::Place;
use dt_core::Result;
use dt_core::definition::Node;
use std::cmp::Reverse;

/// How many bytes of short rows are converted at once.
const BATCH: usize = 32 << 10;

/// How many fields a record may have, at all depths.
const FIELDS: usize = 100_000;

/// numpy has no more dimensions.
const RANK: usize = 64;

/// Some indices along an axis.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    /// The first.
    pub start: u64,
    /// The distance from each to the next.
    pub step: u64,
    /// How many there are.
    pub count: u64,
}

/// A part that is made of equal records: a list, an array, a matrix, an `ndarray` array, or just one.
#[derive(Debug)]
pub struct Array<'t, 'f> {
    /// What its elements are.
    pub record: Record<'t>,
    part: &'t Part<'f>,
    first: Place,
    axes: Vec<Axis>,
}

impl<'t, 'f> Array<'t, 'f> {
    /// There is none if the part is anything else.
    pub fn new(part: &'t Part<'f>) -> Result<Option<Self>> {
        let (types, entered) = (part.types(), part.placed(|| part.enter())?);
        let (shape, first, mut node) = match (types.dimensioned(part.node), part.kind()) {
            (Some(array), _) => {
                let (shape, first) = part.placed(|| part.reader.shape(&entered))?;
                (shape, first, array.element)
            }
            (None, &Node::Buffer(_, element)) => (vec![entered.value.number], entered.first, element),
            _ => (Vec::new(), part.start, part.node),
        };
        let Some(mut stride) = types.packed_size(node) else { return Ok(None) };
        let mut axes: Vec<Axis> = shape.into_iter().map(|len| Axis { len, stride }).collect();
        let mut fastest_first: Vec<&mut Axis> = axes.iter_mut().collect();
        if types.dimensioned(part.node).is_none_or(|array| !array.is_by_columns) {
            fastest_first.reverse();
        }
        for axis in fastest_first {
            axis.stride = stride;
            stride = stride.saturating_mul(axis.len);
        }
        while let (Node::Array(len, element), ..=RANK) = (&types.nodes()[node], axes.len()) {
            let size = |node| types.packed_size(node).unwrap_or(0);
            let by_rows = types
                .matrix(node)
                .map(|matrix| (Axis { len: matrix.rows, stride: size(matrix.element) }, matrix.element));
            axes.extend(by_rows.map(|(axis, _)| axis));
            axes.push(Axis { len: *len, stride: size(*element) });
            node = by_rows.map_or(*element, |(_, element)| element);
        }
        let record = Record::new(types, node, &mut { FIELDS }).filter(|_| axes.len() <= RANK);
        Ok(record.map(|record| Self { record, part, first, axes }))
    }

    /// Its dimensions.
    pub fn shape(&self) -> Vec<u64> {
        self.axes.iter().map(|axis| axis.len).collect()
    }

    /// Its axes in the order that they are stored, the slowest first. [`read`](Self::read) keeps that.
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.axes.len()).collect();
        order.sort_by_key(|&axis| Reverse(self.axes[axis].stride));
        order
    }

    /// Fills `native` with the records of a slice along each axis. It reads only the chunks that have any.
    pub fn read(&self, slices: &[Slice], mut native: &mut [u8]) -> Result<()> {
        let size =
            slices.iter().try_fold(self.record.size as u64, |size, slice| size.checked_mul(slice.count));
        let is_inside = |(slice, axis): (&Slice, &Axis)| {
            slice.step.saturating_mul(slice.count - 1).saturating_add(slice.start) < axis.len
        };
        if size == Some(0) && native.is_empty() {
            return Ok(());
        }
        if size != Some(native.len() as u64)
            || slices.len() != self.axes.len()
            || !slices.iter().zip(&self.axes).all(is_inside)
        {
            return Err(self.part.fault(error!(
                Position,
                "{slices:?} do not fit the shape {:?}",
                self.shape()
            )));
        }
        let (mut offset, mut row, mut loops) = (self.first.offset, self.record.size as u64, Vec::new());
        for axis in self.order().into_iter().rev() {
            let (Slice { start, step, count }, stride) = (slices[axis], self.axes[axis].stride);
            offset += start * stride;
            match count {
                1 => {}
                _ if loops.is_empty() && step * stride == row => row *= count,
                len => loops.push(Axis { len, stride: step * stride }),
            }
        }
        let (order, mut batch) = (self.part.reader.file.head.order, Vec::new());
        let mut convert = |bytes: &[u8]| {
            self.record.convert(order, bytes, native.split_off_mut(..bytes.len()).unwrap_or_default())
        };
        let mut add = |mut piece: &[u8]| {
            // A long piece is converted where it is, once the batch ends with a record.
            if piece.len() >= BATCH.max(self.record.size) {
                let lacking = batch.len().next_multiple_of(self.record.size) - batch.len();
                batch.extend_from_slice(piece.split_off(..lacking).unwrap_or_default());
                convert(&batch)?;
                batch.clear();
                convert(piece.split_off(..piece.len() - piece.len() % self.record.size).unwrap_or_default())?;
            }
            batch.extend_from_slice(piece);
            if batch.len() >= BATCH {
                let whole = batch.len() - batch.len() % self.record.size;
                convert(&batch[..whole])?;
                batch.drain(..whole);
            }
            Ok(())
        };
        self.part.placed(|| self.rows(offset, row, &loops, &mut add))?;
        convert(&batch)
    }

    /// Gives `add` the pieces of rows of `len` bytes. The last of the loops is the outermost.
    fn rows(
        &self,
        offset: u64,
        len: u64,
        loops: &[Axis],
        add: &mut impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        match loops.split_last() {
            None => self.part.reader.bytes(
                Place { offset, ..self.first },
                Place { offset: offset + len, ..self.first },
                add,
            ),
            Some((outer, inner)) => {
                (0..outer.len).try_for_each(|nth| self.rows(offset + nth * outer.stride, len, inner, add))
            }
        }
    }
}
