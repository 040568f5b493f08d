//! A hash of a value, which is the same whatever the byte order, the widths of numbers or the order of fields.

use crate::number::{exact, spell};
use dt_core::Result;
use dt_core::definition::{Node, Note};
use dt_file::{Part, Value};
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};

/// So wide that no two different values share one.
pub type Digest = [u64; 2];

/// Only digests with the same seeds can be compared.
pub struct Digester {
    seeds: [RandomState; 2],
    /// Whether both files would have a note where their type does.
    are_noted: bool,
}

struct Sum([DefaultHasher; 2]);

impl Sum {
    fn add(&mut self, value: impl Hash) {
        self.0.iter_mut().for_each(|hasher| value.hash(hasher));
    }

    fn scalar(&mut self, value: &Value) {
        match (value, exact(value)) {
            (Value::Bool(truth), _) => self.add((b'b', truth)),
            (Value::Char(character), _) => self.add((b'c', character)),
            (_, Some(number)) if number.is_nan() => self.add(b'n'),
            // Adding zero makes -0 into 0.
            (_, Some(number)) => self.add((b'f', (number + 0.0).to_bits())),
            (Value::Unsigned(number), _) => self.add((b'+', number)),
            (Value::Signed(number), _) => {
                self.add((if *number < 0 { b'-' } else { b'+' }, number.unsigned_abs()))
            }
            (other, _) => self.add((b'?', spell(other))),
        }
    }
}

impl Digester {
    pub fn new(are_noted: bool) -> Self {
        Self { seeds: Default::default(), are_noted }
    }

    /// The note that makes a part another value than the same bytes without it, if both files can tell.
    pub fn binding_note(&self, part: &Part<'_>) -> Option<Note> {
        part.types().note(part.node()).filter(|note| self.are_noted && note.is_binding())
    }

    pub fn digest(&self, part: &Part<'_>) -> Result<Digest> {
        let mut sum = Sum(self.seeds.each_ref().map(RandomState::build_hasher));
        self.add(part, &mut sum)?;
        Ok(sum.0.map(|hasher| hasher.finish()))
    }

    fn add(&self, part: &Part<'_>, sum: &mut Sum) -> Result<()> {
        if let Some(note) = self.binding_note(part) {
            sum.add((b'!', note as u8));
        }
        match &part.types().nodes()[part.node()] {
            Node::Struct(members) => {
                let fields = members.iter().map(|member| &member.name).zip(part.children()?);
                let mut fields: Vec<_> = fields.collect();
                fields.sort_by_key(|(name, _)| *name);
                sum.add((b's', members.len()));
                for (name, field) in fields {
                    sum.add(name);
                    self.add(&field?, sum)?;
                }
            }
            Node::Enum(..) => {
                let Some((case, fields)) = part.variant()? else { return Ok(()) };
                sum.add((b'e', &case.name));
                self.add(&fields, sum)?;
            }
            Node::Array(..) | Node::Buffer(..) => {
                sum.add((b'l', part.count()?));
                part.children()?.try_for_each(|element| self.add(&element?, sum))?;
            }
            Node::Text(_) => {
                sum.add((b't', part.count()?));
                // A hasher may tell where the pieces end, which depends on the place in the file.
                part.bytes(|piece| {
                    piece.iter().for_each(|byte| sum.add(byte));
                    Ok(())
                })?;
            }
            _ => sum.scalar(&part.value()?),
        }
        Ok(())
    }
}
