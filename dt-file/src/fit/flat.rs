//! Converts many fixed-size records at once, one field after another.

use super::plan::{Action, Input, Length, Number, Plan};
use crate::number;
use crate::types::{Types, tag_bits};
use dt_core::definition::Node;
use dt_core::transport::byte_order;
use dt_core::type_map::{Field, PackedField};
use dt_core::{ByteOrder, Config};

/// How many steps a record may have, and how many bytes on either side.
const STEPS: u32 = 256;
const BYTES: u64 = 4 << 10;

enum Work {
    Copy(usize),
    Convert(Number, Number),
    /// The file's tags of this width, and ours for each.
    Tag(usize, Vec<(u128, Vec<u8>)>),
    Default(&'static Field),
}

/// Some work, at an offset in each of the file's records and one in ours.
struct Column {
    from: usize,
    to: usize,
    work: Work,
}

pub(super) struct Flat {
    their_size: usize,
    /// One of our records, with the bytes that are the same in all.
    blank: Vec<u8>,
    columns: Vec<Column>,
    order: ByteOrder,
    config: Config,
}

struct Compiler<'a> {
    types: &'a Types,
    plan: &'a Plan,
    flat: Flat,
    steps: u32,
}

impl Compiler<'_> {
    fn column(&mut self, from: usize, width: usize, work: Work) {
        let to = self.flat.blank.len();
        self.flat.blank.resize(to + width, 0);
        match (self.flat.columns.last_mut(), work) {
            (Some(Column { from: theirs, to: ours, work: Work::Copy(len) }), Work::Copy(more))
                if (*theirs + *len, *ours + *len) == (from, to) =>
            {
                *len += more;
            }
            (_, work) => self.flat.columns.push(Column { from, to, work }),
        }
    }

    fn step(&mut self, step: usize, from: usize) -> Option<()> {
        self.steps = self.steps.checked_sub(1).filter(|_| self.flat.blank.len() as u64 <= BYTES)?;
        let step = &self.plan.0[step];
        let size = self.types.packed_size(step.node)? as usize;
        match (&step.action, &self.types.nodes()[step.node]) {
            (Action::Copy, _) => self.column(from, size, Work::Copy(size)),
            (Action::Convert(theirs, ours), _) => {
                self.column(from, ours.scalar.width(), Work::Convert(*theirs, *ours))
            }
            (Action::Same(inner), _) => self.step(*inner, from)?,
            (Action::Some(content), _) => {
                self.flat.blank.push(1);
                self.step(*content, from)?;
            }
            (Action::Struct(inputs), _) => {
                for input in inputs {
                    match input {
                        Input::Member { gap, step, .. } => self.step(*step, from + *gap as usize)?,
                        Input::Column { .. } => return None,
                        Input::Default(field, _) => {
                            let size = field.type_map()?.packed_size().filter(|&size| size <= BYTES)?;
                            self.column(from, size as usize, Work::Default(field));
                        }
                    }
                }
            }
            (
                Action::Sequence(length @ (Length::Counted | Length::Exactly(_)), Some(each), _),
                Node::Array(count, element),
            ) => {
                if *length == Length::Counted {
                    let mut bytes = [0; 8];
                    number::put((*count).into(), &mut bytes, self.flat.order);
                    self.flat.blank.extend(bytes);
                }
                let stride = self.types.packed_size(*element).unwrap_or(0) as usize;
                (0..*count).try_for_each(|index| self.step(*each, from + index as usize * stride))?;
            }
            (Action::Enum(ours), Node::Enum(tag, cases)) if cases.len() <= STEPS as usize => {
                let mut tags = Vec::new();
                for (case, (ours, fields)) in
                    cases.iter().zip(ours).filter_map(|(case, ours)| Some((case, ours.as_ref()?)))
                {
                    matches!(self.plan.0[*fields].action, Action::Copy).then_some(())?;
                    tags.push((tag_bits(*tag, case.discriminant), ours.clone()));
                }
                self.column(from, tags.first()?.1.len(), Work::Tag(size, tags));
            }
            _ => return None,
        }
        Some(())
    }
}

impl Flat {
    /// For a step whose type in the file has a fixed size, of a byte or more. It fails if a record is large, or if
    /// ours vary in size.
    pub(super) fn new(types: &Types, plan: &Plan, step: usize, config: &Config) -> Option<Self> {
        let their_size = types.packed_size(plan.0[step].node).filter(|&size| size <= BYTES)? as usize;
        let flat = Self {
            their_size,
            blank: Vec::new(),
            columns: Vec::new(),
            order: byte_order(config),
            config: *config,
        };
        let mut compiler = Compiler { types, plan, flat, steps: STEPS };
        compiler.step(step, 0)?;
        Some(compiler.flat).filter(|flat| !flat.blank.is_empty())
    }

    pub(super) fn their_size(&self) -> usize {
        self.their_size
    }

    pub(super) fn our_size(&self) -> usize {
        self.blank.len()
    }

    /// A buffer for so many of our records.
    pub(super) fn room(&self, count: usize) -> Vec<u8> {
        self.blank.repeat(count)
    }

    /// Converts the whole records of `theirs`. It fails if there is none, or if a value does not fit.
    pub(super) fn convert<'a>(&self, theirs: &[u8], room: &'a mut [u8]) -> Option<&'a [u8]> {
        let ours = &mut room[..theirs.len() / self.their_size * self.our_size()];
        for &Column { from, to, ref work } in &self.columns {
            let records = theirs.chunks_exact(self.their_size).zip(ours.chunks_exact_mut(self.our_size()));
            let mut fields = records.map(|(theirs, ours)| (&theirs[from..], &mut ours[to..]));
            match *work {
                Work::Copy(0) => {}
                Work::Copy(1) => copy::<1>(fields, 1),
                Work::Copy(len @ 2..=4) => copy::<2>(fields, len),
                Work::Copy(len @ 5..=8) => copy::<4>(fields, len),
                Work::Copy(len @ 9..=16) => copy::<8>(fields, len),
                Work::Copy(len @ 17..=32) => copy::<16>(fields, len),
                Work::Copy(len @ 33..=64) => copy::<32>(fields, len),
                Work::Copy(len) => {
                    fields.for_each(|(theirs, ours)| ours[..len].copy_from_slice(&theirs[..len]))
                }
                Work::Convert(their, our) => fields.try_for_each(|(theirs, ours)| {
                    let bits = their
                        .format
                        .convert(number::bits(&theirs[..their.scalar.width()], self.order), our.format);
                    bits.map(|bits| number::put(bits, &mut ours[..our.scalar.width()], self.order))
                })?,
                Work::Default(field) => {
                    let mut default = PackedField::default();
                    fields.try_for_each(|(_, ours)| {
                        field.pack_default(&self.config, &mut default).ok()?;
                        ours[..default.bytes.len()].copy_from_slice(&default.bytes);
                        Some(())
                    })?;
                }
                Work::Tag(width, ref tags) => fields.try_for_each(|(theirs, ours)| {
                    let bits = number::bits(&theirs[..width], self.order);
                    tags.iter()
                        .find(|(tag, _)| *tag == bits)
                        .map(|(_, tag)| ours[..tag.len()].copy_from_slice(tag))
                })?,
            }
        }
        Some(&*ours).filter(|ours| !ours.is_empty())
    }
}

/// Copies from `N` to twice as many bytes, as two moves that may overlap.
fn copy<'a, const N: usize>(fields: impl Iterator<Item = (&'a [u8], &'a mut [u8])>, len: usize) {
    for (theirs, ours) in fields {
        ours[..N].copy_from_slice(&theirs[..N]);
        ours[len - N..len].copy_from_slice(&theirs[len - N..len]);
    }
}
