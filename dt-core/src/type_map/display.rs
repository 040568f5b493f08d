//! Prints a type map as a table.

use super::{Field, Kind, TypeMap};
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

/// Offset, bytes in memory, bytes packed, field, type.
type Row = [String; 5];

impl fmt::Display for TypeMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: extent {}, align {}, packed size {}",
            self.name(),
            self.extent,
            self.align,
            packed(self)
        )?;
        let mut rows = Vec::from([["offset", "bytes", "packed", "field", "type"].map(String::from)]);
        match self.kind {
            Kind::Struct(fields) => struct_rows(fields, Some(0), self.extent, "", &mut rows),
            Kind::Enum { tag, variants } => {
                for variant in variants {
                    let about = format!("{tag} tag {}", variant.discriminant);
                    rows.push([
                        String::new(),
                        String::new(),
                        tag.width().to_string(),
                        variant.name.into(),
                        about,
                    ]);
                    struct_rows(variant.fields, None, 0, &format!("{}.", variant.name), &mut rows);
                }
            }
            _ => rows.push([
                "0".into(),
                self.extent.to_string(),
                packed(self),
                "self".into(),
                about(self, None),
            ]),
        }
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let [w0, w1, w2, w3] = [0, 1, 2, 3].map(width);
        for [offset, bytes, packed, field, about] in &rows {
            let line = format!("  {offset:>w0$}  {bytes:>w1$}  {packed:>w2$}  {field:w3$}  {about}");
            write!(f, "\n{}", line.trim_end())?;
        }
        Ok(())
    }
}

fn packed(map: &TypeMap) -> String {
    format!("{}{}", map.facts.least, if map.facts.fixed { "" } else { "+" })
}

/// Adds the fields in the order they are sent, each followed by the hole behind it in memory.
fn struct_rows(fields: &[Field], base: Option<usize>, extent: usize, prefix: &str, rows: &mut Vec<Row>) {
    for field in fields {
        let name = format!("{prefix}{}", field.name);
        let offset = base.zip(field.offset).map(|(base, offset)| base + offset);
        let place = offset.map(|offset| offset.to_string()).unwrap_or_default();
        match field.map {
            Some(map) if !map.fields().is_empty() && field.len.is_empty() => {
                struct_rows(map.fields(), offset, map.extent, &format!("{name}."), rows);
            }
            Some(map) => {
                rows.push([
                    place,
                    field.extent.to_string(),
                    packed(map),
                    name.clone(),
                    about(map, Some(field)),
                ]);
                struct_rows(map.fields(), offset, map.extent, &format!("{name}."), rows);
            }
            None => rows.push([place, field.extent.to_string(), "0".into(), name, "(skipped)".into()]),
        }
        if let (Some(base), Some(start), 1..) = (base, field.offset, field.extent) {
            let end = start + field.extent;
            let starts = fields.iter().filter(|other| other.extent > 0).filter_map(|other| other.offset);
            let next = starts.filter(|&other| other >= end).min().unwrap_or(extent);
            if next > end {
                let place = (base + end).to_string();
                let size = (next - end).to_string();
                rows.push([place, size, "0".into(), "(padding)".into(), String::new()]);
            }
        }
    }
}

fn about(map: &TypeMap, field: Option<&Field>) -> String {
    let mut text = map.name();
    match map.kind {
        Kind::Buffer { element, counted, .. } => {
            let element = element.type_map();
            let count = if counted { ", count on the wire" } else { "" };
            text += &format!(" -> sub-buffer of {}{count}", about(element, None));
        }
        Kind::Converted(wire) => text += &format!(" sent as {}", wire.name()),
        _ => {}
    }
    for rule in field.map(Field::len_rules).unwrap_or_default() {
        text += &format!(", len = {rule}");
    }
    if let Some(max) = field.and_then(Field::max_len) {
        text += &format!(", max_len = {max}");
    }
    text
}
