//! A part as JSON, written as the file is read.

use crate::terminal::steers;
use crate::{matrix, number, stream};
use dt_core::definition::{Matrix, Node};
use dt_core::type_map::Scalar;
use dt_core::{ByteOrder, Result};
use dt_file::{Part, Value};
use serde::Serializer;
use std::io::{self, Write};

/// Leaves out the quotes, so that a text can come in pieces. Escapes what JSON lets through but a terminal would obey.
struct Piece;

impl serde_json::ser::Formatter for Piece {
    fn begin_string<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        Ok(())
    }

    fn end_string<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        Ok(())
    }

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

pub struct Json<'a, W> {
    pub order: ByteOrder,
    pub out: &'a mut W,
}

impl<W: Write> Json<'_, W> {
    pub fn part(&mut self, part: &Part<'_>) -> Result<()> {
        if let Some(matrix) = part.types().matrix(part.node()) {
            return self.matrix(part, matrix);
        }
        let nodes = part.types().nodes();
        match nodes[part.node()] {
            Node::Struct(_) => self.fields(part),
            Node::Enum(..) => self.variant(part),
            Node::Array(_, element) | Node::Buffer(_, element) => match nodes[element] {
                Node::Scalar(scalar) => self.scalars(part, scalar),
                _ => self.list(part),
            },
            Node::Text(_) => self.between("\"", "\"", |this| stream::text(part, |text| this.piece(text))),
            _ => self.scalar(&part.value()?),
        }
    }

    fn put(&mut self, text: &str) -> Result<()> {
        Ok(self.out.write_all(text.as_bytes())?)
    }

    fn between(
        &mut self,
        start: &str,
        end: &str,
        inside: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.put(start)?;
        inside(self)?;
        self.put(end)
    }

    fn with_commas<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        let mut comma = "";
        for item in items {
            self.put(std::mem::replace(&mut comma, ","))?;
            write(self, item)?;
        }
        Ok(())
    }

    fn piece(&mut self, text: &str) -> Result<()> {
        let mut out = serde_json::Serializer::with_formatter(&mut *self.out, Piece);
        Ok(out.serialize_str(text).map_err(io::Error::from)?)
    }

    fn string(&mut self, text: &str) -> Result<()> {
        self.between("\"", "\"", |this| this.piece(text))
    }

    fn scalar(&mut self, value: &Value) -> Result<()> {
        let mut out = serde_json::Serializer::new(&mut *self.out);
        let written = match *value {
            Value::Bool(truth) => out.serialize_bool(truth),
            Value::Char(character) => return self.string(character.encode_utf8(&mut [0; 4])),
            Value::Unsigned(number) => out.serialize_u128(number),
            Value::Signed(number) => out.serialize_i128(number),
            Value::F32(number) if number.is_finite() => out.serialize_f32(number),
            _ => match number::exact(value) {
                Some(number) if number.is_finite() => out.serialize_f64(number),
                Some(f64::INFINITY) => out.serialize_str("Infinity"),
                Some(f64::NEG_INFINITY) => out.serialize_str("-Infinity"),
                _ => out.serialize_str(&number::spell(value)),
            },
        };
        Ok(written.map_err(io::Error::from)?)
    }

    fn scalars(&mut self, part: &Part<'_>, scalar: Scalar) -> Result<()> {
        let mut comma = "";
        self.put("[")?;
        stream::records(part, scalar.width(), |bytes| {
            bytes.chunks_exact(scalar.width()).try_for_each(|bytes| {
                self.put(std::mem::replace(&mut comma, ","))?;
                self.scalar(&Value::of_scalar(scalar, bytes, self.order)?)
            })
        })?;
        self.put("]")
    }

    fn list(&mut self, part: &Part<'_>) -> Result<()> {
        self.between("[", "]", |this| this.with_commas(part.children()?, |this, child| this.part(&child?)))
    }

    fn matrix(&mut self, part: &Part<'_>, matrix: Matrix) -> Result<()> {
        let rows = matrix::rows(part, matrix, |row: &mut Vec<u8>, element| {
            if !row.is_empty() {
                row.push(b',');
            }
            Json { order: self.order, out: row }.part(&element)
        })?;
        self.put("[")?;
        self.with_commas(rows.iter(), |this, row| {
            this.between("[", "]", |this| Ok(this.out.write_all(row)?))
        })?;
        self.put("]")
    }

    fn entry(&mut self, name: &str, part: &Part<'_>) -> Result<()> {
        self.string(name)?;
        self.put(":")?;
        self.part(part)
    }

    fn fields(&mut self, part: &Part<'_>) -> Result<()> {
        let members = part.types().members(part.node());
        let is_tuple = members.iter().enumerate().all(|(index, member)| member.name == index.to_string());
        if is_tuple && !members.is_empty() {
            return self.list(part);
        }
        self.put("{")?;
        self.with_commas(members.iter().zip(part.children()?), |this, (member, field)| {
            this.entry(&member.name, &field?)
        })?;
        self.put("}")
    }

    fn variant(&mut self, part: &Part<'_>) -> Result<()> {
        let types = part.types();
        let Some((case, fields)) = part.variant()? else { return self.put("null") };
        match types.content(part.node()) {
            Some(_) if case.name == "None" => self.put("null"),
            // Otherwise `Some(None)` would look like `None`.
            Some(content) if types.content(content).is_none() => self.part(&fields.child(0)?),
            _ if types.members(case.node).is_empty() => self.string(&case.name),
            _ => self.between("{", "}", |this| this.entry(&case.name, &fields)),
        }
    }
}
