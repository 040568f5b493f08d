//! `dt get`: JSON, written as the file is read.

use crate::input::Inputs;
use crate::terminal::{Output, steers};
use crate::{number, stream};
use dt_core::definition::Node;
use dt_core::type_map::Scalar;
use dt_core::{ByteOrder, Error, Result};
use dt_file::{Part, Value};
use serde::ser::{self, Serialize, SerializeMap, SerializeSeq, Serializer};
use std::cell::OnceCell;
use std::io::{self, Write};
use std::{fmt, path::Path};

/// Escapes what JSON lets through but a terminal would obey.
struct Tame;

impl serde_json::ser::Formatter for Tame {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        for piece in text.split_inclusive(steers) {
            out.write_all(piece.trim_end_matches(steers).as_bytes())?;
            if let Some(last) = piece.chars().next_back().filter(|&last| steers(last)) {
                write!(out, "\\u{:04x}", last as u32)?;
            }
        }
        Ok(())
    }
}

struct Number(Value);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Bool(truth) => out.serialize_bool(truth),
            Value::Char(character) => out.serialize_char(character),
            Value::Unsigned(number) => out.serialize_u128(number),
            Value::Signed(number) => out.serialize_i128(number),
            Value::F32(number) if number.is_finite() => out.serialize_f32(number),
            _ => match number::exact(&self.0) {
                Some(number) if number.is_finite() => out.serialize_f64(number),
                Some(f64::INFINITY) => out.serialize_str("Infinity"),
                Some(f64::NEG_INFINITY) => out.serialize_str("-Infinity"),
                _ => out.serialize_str(&number::spell(&self.0)),
            },
        }
    }
}

struct Json<'a, 'f> {
    part: Part<'f>,
    order: ByteOrder,
    /// The file's first error, which serde has no room for.
    fault: &'a OnceCell<Error>,
}

impl<'f> Json<'_, 'f> {
    fn checked<T, E: ser::Error>(&self, outcome: Result<T>) -> Result<T, E> {
        outcome.map_err(|error| E::custom(self.fault.get_or_init(|| error)))
    }

    fn inner<E: ser::Error>(&self, part: Result<Part<'f>>) -> Result<Self, E> {
        Ok(Self { part: self.checked(part)?, ..*self })
    }

    fn list<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut list = out.serialize_seq(None)?;
        for element in self.checked(self.part.children())? {
            list.serialize_element(&self.inner(element)?)?;
        }
        list.end()
    }

    fn numbers<S: Serializer>(&self, scalar: Scalar, out: S) -> Result<S::Ok, S::Error> {
        let mut list = out.serialize_seq(None)?;
        let mut written = Ok(());
        let read = stream::records(&self.part, scalar.width(), |bytes| {
            for bytes in bytes.chunks_exact(scalar.width()) {
                written = list.serialize_element(&Number(Value::of_scalar(scalar, bytes, self.order)?));
                if written.is_err() {
                    return Err(stopped());
                }
            }
            Ok(())
        });
        written?;
        self.checked(read)?;
        list.end()
    }

    fn fields<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let members = self.part.types().members(self.part.node());
        let is_tuple = members.iter().enumerate().all(|(index, member)| member.name == index.to_string());
        if is_tuple && !members.is_empty() {
            return self.list(out);
        }
        let mut object = out.serialize_map(None)?;
        for (member, field) in members.iter().zip(self.checked(self.part.children())?) {
            object.serialize_entry(&member.name, &self.inner(field)?)?;
        }
        object.end()
    }

    fn variant<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let types = self.part.types();
        let Some((case, fields)) = self.checked(self.part.variant())? else { return out.serialize_none() };
        match types.content(self.part.node()) {
            Some(_) if case.name == "None" => out.serialize_none(),
            // Otherwise `Some(None)` would look like `None`.
            Some(content) if types.content(content).is_none() => self.inner(fields.child(0))?.serialize(out),
            _ if types.members(case.node).is_empty() => out.serialize_str(&case.name),
            _ => out.collect_map([(&case.name, self.inner(Ok(fields))?)]),
        }
    }
}

/// Ends a read because the output has failed, whose own error is reported.
fn stopped() -> Error {
    error!(Io, "the output has failed")
}

/// A text. serde takes any error here for one of the output, so that of the file is only noted.
impl fmt::Display for Json<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut written = Ok(());
        let read = stream::text(&self.part, |text| {
            written = f.write_str(text);
            written.map_err(|_| stopped())
        });
        if let (Ok(()), Err(error)) = (written, read) {
            self.fault.get_or_init(|| error);
        }
        written
    }
}

impl Serialize for Json<'_, '_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let nodes = self.part.types().nodes();
        match nodes[self.part.node()] {
            Node::Struct(_) => self.fields(out),
            Node::Enum(..) => self.variant(out),
            Node::Array(_, element) | Node::Buffer(_, element) => match nodes[element] {
                Node::Scalar(scalar) => self.numbers(scalar, out),
                _ => self.list(out),
            },
            Node::Text(_) => {
                let done = out.collect_str(self)?;
                self.fault.get().map_or(Ok(done), |fault| Err(ser::Error::custom(fault)))
            }
            _ => Number(self.checked(self.part.value())?).serialize(out),
        }
    }
}

pub fn run(inputs: &Inputs, path: &Path, part: &str, out: &mut Output) -> Result<()> {
    let file = inputs.open(path, out)?;
    let part = file.root()?.at(part)?;
    inputs.expect(std::slice::from_ref(&part));
    let fault = OnceCell::new();
    let json = Json { part, order: file.byte_order(), fault: &fault };
    let written = json.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, Tame));
    match (fault.get(), written) {
        (Some(fault), _) => Err(fault.clone()),
        (None, Err(error)) => Err(io::Error::from(error).into()),
        (None, Ok(())) => Ok(writeln!(out)?),
    }
}
