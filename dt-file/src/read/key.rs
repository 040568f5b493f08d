//! Finds a map's value by its key.

use super::part::Part;
use super::value::Value;
use dt_core::Result;
use serde_json::Value as Json;

#[derive(Debug)]
pub(super) struct Key<'a> {
    text: &'a str,
    json: Json,
}

impl<'a> Key<'a> {
    /// Reads what follows a `{`, and gives what follows its `}`.
    pub(super) fn parse(open: &'a str) -> Result<(Self, &'a str)> {
        let mut values = serde_json::Deserializer::from_str(open).into_iter();
        let json = values.next().and_then(Result::ok);
        let (text, after) = open.split_at(values.byte_offset());
        match (json, after.trim_start().strip_prefix('}')) {
            (Some(json), Some(after)) => Ok((Self { text: text.trim(), json }, after)),
            _ => Err(error!(
                Position,
                r#"a key must be JSON between `{{` and `}}`, as in {{7}}, {{"left wall"}} or {{[2, 3]}}"#
            )),
        }
    }

    fn is(&self, value: &Value) -> bool {
        match value {
            // JSON's numbers end at 64 bits.
            Value::Unsigned(number @ 0x1_0000_0000_0000_0000..) => self.text.parse() == Ok(*number),
            Value::Signed(number) if i64::try_from(*number).is_err() => self.text.parse() == Ok(*number),
            _ => is_same(value, &self.json),
        }
    }
}

fn are_same<'v>(values: impl ExactSizeIterator<Item = &'v Value>, jsons: &[Json]) -> bool {
    values.len() == jsons.len() && values.zip(jsons).all(|(value, json)| is_same(value, json))
}

fn has_fields(fields: &[(String, Value)], json: &Json) -> bool {
    match (fields, json) {
        (_, Json::Array(all)) if are_same(fields.iter().map(|(_, value)| value), all) => true,
        (_, Json::Object(named))
            if named.len() == fields.len() && fields.iter().all(|(name, _)| named.contains_key(name)) =>
        {
            fields.iter().all(|(name, value)| is_same(value, &named[name]))
        }
        ([(_, only)], _) => is_same(only, json),
        _ => false,
    }
}

fn is_same(value: &Value, json: &Json) -> bool {
    match (value, json) {
        (Value::Bool(truth), Json::Bool(wanted)) => truth == wanted,
        (Value::Unsigned(number), Json::Number(wanted)) => wanted.as_u128() == Some(*number),
        (Value::Signed(number), Json::Number(wanted)) => wanted.as_i128() == Some(*number),
        (Value::F32(number), Json::Number(wanted)) => {
            wanted.as_f64().map(|wanted| wanted as f32) == Some(*number)
        }
        (Value::F64(number), Json::Number(wanted)) => wanted.as_f64() == Some(*number),
        (Value::Char(character), Json::String(wanted)) => wanted.chars().eq([*character]),
        (Value::Text(text), Json::String(wanted)) => text == wanted,
        (Value::List(all), Json::Array(wanted)) => are_same(all.iter(), wanted),
        (Value::Struct(fields), _) => has_fields(fields, json),
        (Value::Variant(name, _), Json::Null) => name == "None",
        (Value::Variant(name, fields), Json::String(wanted)) if fields.is_empty() && name != "None" => {
            name == wanted
        }
        (Value::Variant(name, fields), _) => match json.get(name) {
            Some(inner) => has_fields(fields, inner),
            None => matches!(&fields[..], [(_, content)] if name == "Some" && is_same(content, json)),
        },
        _ => false,
    }
}

impl Part<'_> {
    /// It also takes a list of pairs, since a file with no notes does not tell that from a map.
    pub(super) fn keyed(&self, key: &Key<'_>) -> Result<Self> {
        let types = self.types();
        let Some([keys, _]) = types.element(self.node).map(|entry| types.members(entry)) else {
            return Err(self.fault(error!(
                Mismatch,
                "{} is no map, and has no keys",
                types.spell(self.node)
            )));
        };
        for entry in self.children()? {
            let entry = entry?;
            if key.is(&entry.child(0)?.value()?) {
                return entry.child(1);
            }
        }
        let missing = error!(Position, "there is no key {}", key.text);
        Err(self.fault(missing.with_hint(format_args!("each key is {}", types.spell(keys.node)))))
    }
}
