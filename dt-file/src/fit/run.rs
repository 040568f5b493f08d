//! Carries a plan out: reads the file's value, and gives the bytes of ours.

use super::BATCH;
use super::flat::Flat;
use super::pair::CONVERT;
use super::plan::{Action, Dimensions, Input, Length, Number, Plan, Reshape};
use crate::number;
use crate::read::part::Part;
use crate::read::reader::{Entered, Reader, false_index};
use crate::read::value::Value;
use crate::types::Form;
use crate::walk::{Open, Place, too_deep, with_stack};
use dt_core::transport::EMPTY_ELEMENT;
use dt_core::type_map::{Kind, PackedField, Packing};
use dt_core::{Error, Result, TypeMap};
use std::cell::OnceCell;

/// From so many fixed-size elements on, they are converted in batches.
const MANY: u64 = 16;

/// Where the bytes of our type go.
pub(super) trait Sink {
    /// They stand for what the file has at `from`.
    fn put(&mut self, bytes: &[u8], from: Place) -> Result<()>;

    /// The length of the next sub-buffer, which has no count.
    fn expect(&mut self, length: u64) -> Result<()>;

    /// The `len` of the next such sub-buffer, which the file does not have.
    fn ask(&mut self) -> Result<u64> {
        Err(unknown_len())
    }

    /// Whether `from` must be exact.
    fn wants_places(&self) -> bool {
        false
    }
}

pub(super) fn unknown_len() -> Error {
    error!(Length, "the len of this new column cannot be known here; give its `default` a value")
}

/// It gathers one value.
impl Sink for PackedField {
    fn put(&mut self, bytes: &[u8], _: Place) -> Result<()> {
        self.bytes.try_reserve(bytes.len()).map_err(|error| error!(OutOfMemory, "{error}"))?;
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn expect(&mut self, length: u64) -> Result<()> {
        self.lengths.push(length);
        Ok(())
    }
}

pub(super) struct Run<'a, 'f> {
    reader: &'a Reader<'f>,
    plan: &'a Plan,
    sink: &'a mut dyn Sink,
    /// For each struct that it is in: its start, and the ends of those of its varying members that are known.
    ends: Vec<Place>,
    /// How much deeper it may go.
    depth: u32,
    /// The last default that was computed.
    default: PackedField,
}

impl<'a, 'f> Run<'a, 'f> {
    pub(super) fn new(reader: &'a Reader<'f>, plan: &'a Plan, sink: &'a mut dyn Sink) -> Self {
        Self {
            reader,
            plan,
            sink,
            ends: Vec::new(),
            depth: reader.file.max_nesting(),
            default: PackedField::default(),
        }
    }

    pub(super) fn all(mut self, part: &Part<'_>) -> Result<()> {
        let end = self.step(0, part.start, part.bound)?;
        if part.depth == 0 && end.offset < part.bound.offset {
            return Err(error!(TrailingBytes, "the file's payload has {} bytes", part.bound.offset)
                .with_offset(end.offset));
        }
        Ok(())
    }

    /// Converts the value at `at`, and tells where it ends.
    fn step(&mut self, step: usize, at: Place, bound: Place) -> Result<Place> {
        let step = &self.plan.0[step];
        self.depth = self.depth.checked_sub(1).ok_or_else(|| too_deep(at))?;
        let end = with_stack(self.depth, || match &step.action {
            Action::Copy => self.reader.end(step.node, at, bound).and_then(|end| self.copy(at, end)),
            Action::Convert(from, to) => self.convert(*from, *to, at, bound),
            Action::Struct(inputs) => self.fields(step.node, inputs, at, bound),
            Action::Sequence(length, element, flat) => {
                self.sequence(step.node, (*length, *element, flat), at, bound)
            }
            Action::Enum(cases) => self.variant(step.node, cases, at, bound),
            Action::Some(content) => self.sink.put(&[1], at).and_then(|()| self.step(*content, at, bound)),
            Action::Same(inner) => self.step(*inner, at, bound),
            Action::Unwrap(content) => self.unwrap(step.node, *content, at, bound),
            Action::Was(old, convert) => self.was(*old, *convert, at, bound),
            Action::Reshape(reshape) => self.reshape(step.node, reshape, at, bound),
        });
        self.depth += 1;
        end
    }

    fn copy(&mut self, mut from: Place, to: Place) -> Result<Place> {
        self.reader.bytes(from, to, |piece| {
            self.sink.put(piece, from)?;
            from.offset += piece.len() as u64;
            Ok(())
        })?;
        Ok(to)
    }

    fn number(&mut self, bits: u128, width: usize, at: Place) -> Result<()> {
        let bytes = &mut [0; 16][..width];
        number::put(bits, bytes, self.reader.file.head.order);
        self.sink.put(bytes, at)
    }

    fn convert(&mut self, from: Number, to: Number, at: Place, bound: Place) -> Result<Place> {
        let bits = self.reader.scalar(at, from.scalar.width(), bound)?;
        let Some(ours) = from.format.convert(bits, to.format) else {
            let value = match Value::of_bits(from.scalar, bits)? {
                Value::Unsigned(number) => number.to_string(),
                Value::Signed(number) => number.to_string(),
                Value::F32(number) => format!("{number:?}"),
                Value::F64(number) => format!("{number:?}"),
                other => format!("{other:?}"),
            };
            let error =
                error!(OutOfRange, "the file's {} {value} does not fit {} exactly", from.scalar, to.scalar);
            return Err(error.with_hint(CONVERT).with_offset(at.offset));
        };
        self.number(ours, to.scalar.width(), at)?;
        at.after(from.scalar.width() as u64, bound)
    }

    fn unwrap(&mut self, node: usize, content: usize, at: Place, bound: Place) -> Result<Place> {
        let Entered { value, first, .. } = self.reader.enter(node, at, bound)?;
        if value.number == 0 {
            let error = error!(Mismatch, "the file has None, but we have no Option");
            return Err(error
                .with_hint("to give it a value, write `#[datatype(was(Option<..>, function))]`")
                .with_offset(at.offset));
        }
        self.step(content, first, bound)
    }

    /// Has `work` give its bytes to a buffer, in place of the sink.
    fn gather(
        &mut self,
        work: impl FnOnce(&mut Run<'_, 'f>) -> Result<Place>,
    ) -> Result<(PackedField, Place)> {
        let mut packed = PackedField::default();
        let end = work(&mut Run { depth: self.depth, ..Run::new(self.reader, self.plan, &mut packed) })?;
        Ok((packed, end))
    }

    fn was(&mut self, old: usize, convert: Packing, at: Place, bound: Place) -> Result<Place> {
        let (mut packed, end) = self.gather(|run| run.step(old, at, bound))?;
        convert(&self.reader.file.config, &mut packed).map_err(|error| error.with_offset(at.offset))?;
        put_packed(self.sink, &packed, at).map(|()| end)
    }

    /// The dimensions of the file's array, and the place of its first element.
    fn dimensions(
        &self,
        node: usize,
        from: Dimensions,
        at: Place,
        bound: Place,
    ) -> Result<(Vec<u64>, Place)> {
        let (reader, entered) = (self.reader, self.reader.enter(node, at, bound)?);
        match from {
            Dimensions::Fixed(shape) => Ok((shape.into(), entered.first)),
            Dimensions::One(_) => Ok((vec![entered.value.number], entered.first)),
            Dimensions::Stored(_) => reader.shape(&entered),
        }
    }

    fn reshape(&mut self, node: usize, reshape: &Reshape, at: Place, bound: Place) -> Result<Place> {
        let (shape, first) = self.dimensions(node, reshape.from, at, bound)?;
        let count = shape.iter().fold(1_u64, |count, &len| count.saturating_mul(len));
        match reshape.to {
            Dimensions::Fixed(ours) if shape == ours => {}
            Dimensions::One(length) if shape.len() == 1 => self.give_length(length, count, at)?,
            Dimensions::Stored(rank) if rank.is_none_or(|rank| rank == shape.len() as u64) => {
                self.sink.expect(count)?;
                let head = rank.is_none().then_some(shape.len() as u64);
                head.iter().chain(&shape).try_for_each(|&number| self.number(number.into(), 8, at))?;
            }
            _ => {
                return Err(error!(
                    Length,
                    "the file's array has the shape {shape:?}, which ours cannot have"
                )
                .with_offset(at.offset));
            }
        }
        let elements =
            |run: &mut Run<'_, 'f>| run.elements(reshape.element, &reshape.flat, count, first, bound);
        let (Some(each @ 1..), &[rows, columns]) = (reshape.turned, &shape[..]) else {
            return elements(self);
        };
        let (packed, end) = self.gather(elements)?;
        let is_by_columns = self.reader.types.dimensioned(node).is_none_or(|array| array.is_by_columns);
        let line = each.saturating_mul(if is_by_columns { rows } else { columns } as usize);
        for start in (0..line.min(packed.bytes.len())).step_by(each) {
            packed.bytes.chunks_exact(line).try_for_each(|line| self.sink.put(&line[start..][..each], at))?;
        }
        Ok(end)
    }

    /// Gives our type a new column, or an array of those.
    fn column(&mut self, map: &TypeMap, levels: usize, element: Packing, at: Place) -> Result<()> {
        let (count, inner, levels) = match (map.kind(), levels) {
            (Kind::Array { element, len, .. }, 1..) => (len as u64, element, levels),
            (Kind::Buffer { element, counted: false, .. }, 1..) => {
                (self.sink.ask()?, element.type_map(), levels - 1)
            }
            (_, 1..) => return Err(unknown_len()),
            (_, 0) => {
                element(&self.reader.file.config, &mut self.default)?;
                return put_packed(self.sink, &self.default, at);
            }
        };
        // No byte of the file pays for these.
        let each = inner.packed_size().unwrap_or(EMPTY_ELEMENT).max(1);
        self.reader.spend(count.saturating_mul(each) / EMPTY_ELEMENT, at)?;
        (0..count).try_for_each(|_| self.column(inner, levels, element, at))
    }

    fn variant(
        &mut self,
        node: usize,
        cases: &[Option<(Vec<u8>, usize)>],
        at: Place,
        bound: Place,
    ) -> Result<Place> {
        let Entered { value, first, .. } = self.reader.enter(node, at, bound)?;
        let Some((tag, step)) = &cases[value.number as usize] else {
            return Err(self.no_variant(node, value.number, at));
        };
        self.sink.put(tag, at)?;
        self.step(*step, first, bound)
    }

    #[cold]
    fn no_variant(&self, node: usize, case: u64, at: Place) -> dt_core::Error {
        let name = self.reader.types.cases(node)[case as usize].name.escape_debug();
        error!(Mismatch, "only the file has the variant `{name}`")
            .with_hint(format_args!(
                "add it, write `#[datatype(alias = \"{name}\")]` on the variant that it has become, or convert the field with `was`"
            ))
            .with_offset(at.offset)
    }

    /// The place after so many varying members of the struct whose ends start at `base`.
    fn after_members(
        &mut self,
        base: usize,
        varying: &[(u64, usize)],
        count: usize,
        bound: Place,
    ) -> Result<Place> {
        while self.ends.len() <= base + count {
            let (gap, node) = varying[self.ends.len() - 1 - base];
            let start = self.ends[self.ends.len() - 1].after(gap, bound)?;
            self.ends.push(self.reader.end(node, start, bound)?);
        }
        Ok(self.ends[base + count])
    }

    fn fields(&mut self, node: usize, inputs: &[Input], at: Place, bound: Place) -> Result<Place> {
        let (varying, tail) = match self.reader.types.form(node) {
            Form::Struct(fields) => (&fields.varying[..], fields.tail),
            _ => (&[][..], self.reader.types.packed_size(node).unwrap_or(0)),
        };
        let base = self.ends.len();
        self.ends.push(at);
        for input in inputs {
            match input {
                Input::Member { varying: before, gap, step } => {
                    let start = self.after_members(base, varying, *before, bound)?.after(*gap, bound)?;
                    let end = self.step(*step, start, bound)?;
                    self.note_end(*step, base + before + 1, end)?;
                }
                Input::Default(field, path) => {
                    let packed = field.pack_default(&self.reader.file.config, &mut self.default);
                    packed.map_err(|error| error.with_path(path))?;
                    put_packed(self.sink, &self.default, at)?;
                }
                Input::Column { map, levels, element, path } => {
                    self.column(map, *levels, *element, at).map_err(|error| error.with_path(path))?
                }
            }
        }
        let end = self.after_members(base, varying, varying.len(), bound)?.after(tail, bound);
        self.ends.truncate(base);
        end
    }

    /// Keeps the end of a member that varies. If the index has told it already, the two must agree.
    fn note_end(&mut self, step: usize, slot: usize, end: Place) -> Result<()> {
        match self.ends.get(slot) {
            _ if self.reader.types.packed_size(self.plan.0[step].node).is_some() => {}
            Some(known) if *known != end => return Err(false_index(end)),
            Some(_) => {}
            None => self.ends.push(end),
        }
        Ok(())
    }

    /// Gives our type the length of a sequence.
    fn give_length(&mut self, length: Length, count: u64, at: Place) -> Result<()> {
        let outcome = match length {
            Length::Counted => return self.number(count.into(), 8, at),
            Length::Computed => self.sink.expect(count),
            Length::Exactly(ours) if ours != count => {
                Err(error!(Length, "the file has {count} elements, we have {ours}"))
            }
            Length::Exactly(_) => Ok(()),
        };
        outcome.map_err(|error| error.with_offset(at.offset))
    }

    fn sequence(
        &mut self,
        node: usize,
        (length, element, flat): (Length, Option<usize>, &OnceCell<Option<Flat>>),
        at: Place,
        bound: Place,
    ) -> Result<Place> {
        let Entered { value: Open { number: count, .. }, first, .. } = self.reader.enter(node, at, bound)?;
        self.give_length(length, count, at)?;
        match element {
            Some(element) => self.elements(element, flat, count, first, bound),
            None => self.copy(first, first.after(count, bound)?),
        }
    }

    fn elements(
        &mut self,
        element: usize,
        flat: &OnceCell<Option<Flat>>,
        count: u64,
        mut at: Place,
        bound: Place,
    ) -> Result<Place> {
        let step = &self.plan.0[element];
        match (self.reader.types.packed_size(step.node), &step.action) {
            (Some(size), Action::Copy) => return self.copy(at, at.after(size.saturating_mul(count), bound)?),
            (Some(0), _) => self.reader.spend(count, at)?,
            (Some(_), _) if count >= MANY && !self.sink.wants_places() => {
                if let Some(flat) = flat.get_or_init(|| {
                    Flat::new(&self.reader.types, self.plan, element, &self.reader.file.config)
                }) {
                    return self.batches(flat, element, count, at, bound);
                }
            }
            _ => {}
        }
        for _ in 0..count {
            at = self.step(element, at, bound)?;
        }
        Ok(at)
    }

    fn batches(
        &mut self,
        flat: &Flat,
        element: usize,
        mut count: u64,
        mut at: Place,
        bound: Place,
    ) -> Result<Place> {
        let most = count.min((BATCH / flat.our_size().max(1)).max(1) as u64);
        let mut ours = flat.room(most as usize);
        while count > 0 {
            let theirs = self.reader.from(at.offset)?.up_to(count.min(most) * flat.their_size() as u64);
            let whole = (theirs.len() / flat.their_size()) as u64;
            if let Some(bytes) = flat.convert(&theirs, &mut ours) {
                self.sink.put(bytes, at)?;
                at.offset += whole * flat.their_size() as u64;
            } else {
                // One that lies in two chunks goes this way, and so does one that has an error.
                for _ in 0..whole.max(1) {
                    at = self.step(element, at, bound)?;
                }
            }
            count -= whole.max(1);
        }
        Ok(at)
    }
}

fn put_packed(sink: &mut dyn Sink, packed: &PackedField, at: Place) -> Result<()> {
    packed.lengths.iter().try_for_each(|&length| sink.expect(length))?;
    sink.put(&packed.bytes, at)
}
