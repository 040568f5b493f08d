//! `dt diff`.

mod digest;
mod keyed;

use crate::args::Diff;
use crate::input::{Frame, Inputs};
use crate::number::{exact, nearest, spell};
use crate::terminal::{Output, Verdict};
use digest::Digester;
use dt_core::definition::{Node, Note};
use dt_core::type_map::Scalar;
use dt_core::{ByteOrder, Error, Result};
use dt_file::numpy::{Kind, Record};
use dt_file::{Part, Value};
use keyed::Keyed;
use std::collections::BTreeMap;
use std::fmt::Write;

/// How many bytes of each list are held at once.
const BATCH: usize = 1 << 20;
/// Shorter lists are not worth a look at their type.
const LONG: u64 = 32;

/// Something of each file.
type Both<T> = [T; 2];

/// Why a comparison ends early.
enum Stop {
    Enough,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

type Compared<T = ()> = Result<T, Stop>;

/// What the elements of a list are.
#[derive(Clone, Copy)]
enum Axes<'a> {
    One,
    /// Those of an array with this shape, whose last index changes fastest.
    ByRows(&'a [u64]),
    /// The same, with the first.
    ByColumns(&'a [u64]),
    /// Those of this column of a matrix.
    Column(u64),
}

impl Axes<'_> {
    /// Those of the element with this number.
    fn indices(self, mut number: u64) -> Vec<u64> {
        let split = |len: &u64| {
            let index = number % len;
            number /= len;
            index
        };
        match self {
            Self::ByRows(shape) => {
                let mut indices: Vec<_> = shape.iter().rev().map(split).collect();
                indices.reverse();
                indices
            }
            Self::ByColumns(shape) => shape.iter().map(split).collect(),
            Self::One => vec![number],
            Self::Column(column) => vec![number, column],
        }
    }
}

fn is_close(a: &Value, b: &Value, options: &Diff) -> bool {
    match (a, b) {
        _ if a == b => true,
        (Value::Unsigned(a), Value::Signed(b)) | (Value::Signed(b), Value::Unsigned(a)) => {
            Ok(*a) == u128::try_from(*b)
        }
        (Value::Unsigned(_), Value::Unsigned(_)) | (Value::Signed(_), Value::Signed(_)) => false,
        (Value::Bool(_), _) | (_, Value::Bool(_)) => false,
        _ => {
            let (Some(x), Some(y)) = (nearest(a), nearest(b)) else { return false };
            let bound = options.tolerance.max(options.relative * x.abs().max(y.abs()));
            let is_within = x.is_finite() && y.is_finite() && bound > 0.0 && (x - y).abs() <= bound;
            is_within || (x.is_nan() && y.is_nan()) || (exact(a), exact(b)) == (Some(y), Some(x))
        }
    }
}

/// Whether two types have the same notes and the same fields in the same order, and scalars that are `alike`.
fn has_same_form(a: &Record<'_>, b: &Record<'_>, alike: fn(Scalar, Scalar) -> bool) -> bool {
    match (&a.kind, &b.kind) {
        _ if a.note != b.note => false,
        (Kind::Scalar(a), Kind::Scalar(b)) => alike(*a, *b),
        (Kind::Tag(tag, a), Kind::Tag(other, b)) => {
            let [a, b] = [a, b].map(|cases| cases.iter().map(|case| (&case.name, case.discriminant)));
            alike(*tag, *other) && a.eq(b)
        }
        (Kind::Array(len, a), Kind::Array(other, b)) => len == other && has_same_form(a, b, alike),
        (Kind::Matrix(shape, a), Kind::Matrix(other, b)) => shape == other && has_same_form(a, b, alike),
        (Kind::Struct(a), Kind::Struct(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && has_same_form(&a.1, &b.1, alike))
        }
        _ => false,
    }
}

fn kind_of(part: &Part<'_>) -> String {
    let note = part.types().note(part.node());
    let is_range = part.types().members(part.node()).iter().map(|member| &member.name).eq(["start", "end"]);
    match part.types().nodes()[part.node()] {
        _ if note == Some(Note::Inclusive) => "an inclusive range".into(),
        _ if note == Some(Note::Serde) => "a field with `serde`".into(),
        _ if is_range => "a half-open range".into(),
        Node::Scalar(scalar) => scalar.to_string(),
        Node::Struct(_) => "a struct".into(),
        Node::Enum(..) => "an enum".into(),
        Node::Text(_) => "a text".into(),
        _ => "a list".into(),
    }
}

struct Comparison<'a> {
    options: &'a Diff,
    orders: Both<ByteOrder>,
    max_fields: usize,
    digester: Digester,
    /// What each line starts with.
    frame: String,
    /// Of the parts in hand.
    path: String,
    found: u64,
    out: &'a mut Output,
}

impl Comparison<'_> {
    fn report(&mut self, difference: &str) -> Compared {
        self.out.judge(Verdict::Bad);
        if self.found == self.options.max_differences {
            return Err(Stop::Enough);
        }
        self.found += 1;
        let path = self.path.trim_start_matches('.');
        Ok(self.out.line(&format!(
            "{}{}: {difference}",
            self.frame,
            if path.is_empty() { "the whole" } else { path }
        ))?)
    }

    /// Asks both files the same. An error names its file.
    fn ask<'p, 'f, T>(
        &self,
        [a, b]: &'p Both<Part<'f>>,
        mut ask: impl FnMut(&'p Part<'f>) -> Result<T>,
    ) -> Result<Both<T>> {
        self.named([ask(a), ask(b)])
    }

    fn named<T>(&self, [a, b]: Both<Result<T>>) -> Result<Both<T>> {
        Ok([self.in_file(0, a)?, self.in_file(1, b)?])
    }

    /// Has an error name the first file or the second.
    fn in_file<T>(&self, side: usize, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| error.with_file([&self.options.first, &self.options.second][side]))
    }

    fn inside(
        &mut self,
        step: std::fmt::Arguments<'_>,
        compare: impl FnOnce(&mut Self) -> Compared,
    ) -> Compared {
        let len = self.path.len();
        self.path.write_fmt(step).expect("a String grows");
        compare(self)?;
        self.path.truncate(len);
        Ok(())
    }

    fn parts(&mut self, parts: &Both<Part<'_>>) -> Compared {
        let [note, other] = parts.each_ref().map(|part| self.digester.binding_note(part));
        match parts.each_ref().map(|part| &part.types().nodes()[part.node()]) {
            _ if note != other => self.other_kinds(parts),
            [Node::Struct(_), Node::Struct(_)] => self.structs(parts),
            [Node::Enum(..), Node::Enum(..)] => self.enums(parts),
            [Node::Array(..) | Node::Buffer(..), Node::Array(..) | Node::Buffer(..)] => {
                match parts.each_ref().map(|part| part.types().matrix(part.node())) {
                    [Some(a), Some(b)] => self.matrices(parts, [a, b].map(|it| [it.rows, it.columns])),
                    _ => match Keyed::of(parts) {
                        Some(keyed) => self.keyed(parts, keyed),
                        None => self.lists(parts, Axes::One),
                    },
                }
            }
            [Node::Text(_), Node::Text(_)] => self.texts(parts),
            [Node::Scalar(_), Node::Scalar(_)] | [Node::View, _] | [_, Node::View] => {
                match self.ask(parts, Part::value)? {
                    [a, b] if is_close(&a, &b, self.options) => Ok(()),
                    [a, b] => self.report(&format!("{} against {}", spell(&a), spell(&b))),
                }
            }
            _ => self.other_kinds(parts),
        }
    }

    fn other_kinds(&mut self, [a, b]: &Both<Part<'_>>) -> Compared {
        self.report(&format!("{} against {}", kind_of(a), kind_of(b)))
    }

    fn structs(&mut self, parts: &Both<Part<'_>>) -> Compared {
        let members = parts.each_ref().map(|part| part.types().members(part.node()));
        match self.ask(parts, Part::shape)? {
            [Some(a), Some(b)] if a != b => return self.report(&format!("the shape {a:?} against {b:?}")),
            [Some(shape), Some(_)] if members[0][1].name == members[1][1].name => {
                let axes =
                    if members[0][1].name == "data" { Axes::ByRows(&shape) } else { Axes::ByColumns(&shape) };
                return self.lists(&self.ask(parts, |part| part.child(1))?, axes);
            }
            _ => {}
        }
        let [ours, theirs] = self.ask(parts, |part| part.children()?.collect::<Result<Vec<_>>>())?;
        let mut theirs: BTreeMap<_, _> = members[1].iter().map(|member| &member.name).zip(theirs).collect();
        for (member, ours) in members[0].iter().zip(ours) {
            self.inside(format_args!(".{}", member.name), |this| match theirs.remove(&member.name) {
                Some(theirs) => this.parts(&[ours, theirs]),
                None => this.report("only in the first"),
            })?;
        }
        theirs.keys().try_for_each(|name| {
            self.inside(format_args!(".{name}"), |this| this.report("only in the second"))
        })
    }

    fn enums(&mut self, parts: &Both<Part<'_>>) -> Compared {
        let [Some((a, ours)), Some((b, theirs))] = self.ask(parts, Part::variant)? else { return Ok(()) };
        if a.name != b.name {
            return self.report(&format!("{} against {}", a.name, b.name));
        }
        self.inside(format_args!("::{}", a.name), |this| this.structs(&[ours, theirs]))
    }

    fn texts(&mut self, parts: &Both<Part<'_>>) -> Compared {
        let [a, b] = self.ask(parts, Part::value)?;
        match (&a, &b) {
            (Value::Text(a), Value::Text(b)) if a != b => {
                let same = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
                let skipped = same.saturating_sub(20);
                let [a, b] = [a, b].map(|text| text.chars().skip(skipped).take(60).collect::<String>());
                let place = if skipped > 0 { format!(", from character {skipped}") } else { String::new() };
                self.report(&format!("{a:?} against {b:?}{place}"))
            }
            _ => Ok(()),
        }
    }

    fn matrices(&mut self, matrices: &Both<Part<'_>>, [shape, other]: Both<[u64; 2]>) -> Compared {
        if shape != other {
            return self.report(&format!("the shape {shape:?} against {other:?}"));
        }
        let [ours, theirs] = self.ask(matrices, Part::children)?;
        for (column, (a, b)) in (0..).zip(ours.zip(theirs)) {
            self.lists(&self.named([a, b])?, Axes::Column(column))?;
        }
        Ok(())
    }

    fn element(&mut self, index: u64, axes: Axes<'_>, elements: &Both<Part<'_>>) -> Compared {
        self.inside(format_args!("{:?}", axes.indices(index)), |this| this.parts(elements))
    }

    fn lists(&mut self, lists: &Both<Part<'_>>, axes: Axes<'_>) -> Compared {
        let [count, other] = self.ask(lists, Part::count)?;
        if count != other {
            return self.report(&format!("{count} elements against {other}"));
        }
        let records = lists.each_ref().map(|list| {
            let element = list.types().element(list.node()).filter(|_| count >= LONG)?;
            Record::new(list.types(), element, &mut self.max_fields.clone()).filter(|record| record.size > 0)
        });
        if let [Some(a), Some(b)] = &records
            && has_same_form(a, b, |_, _| true)
        {
            return self.long_lists(lists, [a, b], count, axes);
        }
        let [ours, theirs] = self.ask(lists, Part::children)?;
        for (index, (a, b)) in (0..).zip(ours.zip(theirs)) {
            self.element(index, axes, &self.named([a, b])?)?;
        }
        Ok(())
    }

    /// Compares their bytes, and takes apart only the elements that differ.
    fn long_lists(
        &mut self,
        lists: &Both<Part<'_>>,
        records: Both<&Record<'_>>,
        count: u64,
        axes: Axes<'_>,
    ) -> Compared {
        let has_same_bytes =
            self.orders[0] == self.orders[1] && has_same_form(records[0], records[1], |a, b| a == b);
        let step = (BATCH / records[0].size.max(records[1].size)).max(1);
        for first in (0..count).step_by(step) {
            let [ours, theirs] = self.ask(lists, |list| {
                let mut batch = Vec::new();
                list.range(first..count.min(first + step as u64))?.bytes(|piece| {
                    batch.extend_from_slice(piece);
                    Ok(())
                })?;
                Ok(batch)
            })?;
            if has_same_bytes && ours == theirs {
                continue;
            }
            let pairs = ours.chunks_exact(records[0].size).zip(theirs.chunks_exact(records[1].size));
            for (index, (a, b)) in (first..).zip(pairs) {
                if !self.are_close(records, [a, b]) {
                    self.element(index, axes, &self.ask(lists, |list| list.child(index))?)?;
                }
            }
        }
        Ok(())
    }

    /// For two records of the same form.
    fn are_close(&self, [a, b]: Both<&Record<'_>>, [mut ours, mut theirs]: Both<&[u8]>) -> bool {
        let mut next = |a: &Record<'_>, b: &Record<'_>| {
            let bytes = [ours.split_off(..a.size), theirs.split_off(..b.size)];
            self.are_close([a, b], bytes.map(Option::unwrap_or_default))
        };
        match (&a.kind, &b.kind) {
            (Kind::Array(len, a), Kind::Array(_, b)) => (0..*len).all(|_| next(a, b)),
            (Kind::Matrix([rows, columns], a), Kind::Matrix(_, b)) => (0..rows * columns).all(|_| next(a, b)),
            (Kind::Struct(a), Kind::Struct(b)) => a.iter().zip(b).all(|(a, b)| next(&a.1, &b.1)),
            (Kind::Scalar(a) | Kind::Tag(a, _), Kind::Scalar(b) | Kind::Tag(b, _)) => {
                match (
                    Value::of_scalar(*a, ours, self.orders[0]),
                    Value::of_scalar(*b, theirs, self.orders[1]),
                ) {
                    (Ok(a), Ok(b)) => is_close(&a, &b, self.options),
                    _ => false,
                }
            }
            _ => false,
        }
    }
}

pub fn run(inputs: &Inputs, options: &Diff, out: &mut Output) -> Result<()> {
    let (first, second) = (inputs.frames(&options.first)?, inputs.frames(&options.second)?);
    if first.len() != second.len() {
        out.judge(Verdict::Bad);
        out.line(&format!("frames: {} against {}", first.len(), second.len()))?;
    }
    first.iter().zip(&second).try_for_each(|pair| compare(inputs, options, pair.into(), out))
}

fn compare(inputs: &Inputs, options: &Diff, frames: Both<&Frame<'_>>, out: &mut Output) -> Result<()> {
    let files = [inputs.open(frames[0], out)?, inputs.open(frames[1], out)?];
    let orders = files.each_ref().map(|file| file.byte_order());
    let frame = frames[0].number.map(|number| format!("frame {number}: ")).unwrap_or_default();
    let path = options.path.trim().into();
    let digester = Digester::new(files.iter().all(|file| file.is_noted()));
    let mut comparison = Comparison {
        options,
        orders,
        max_fields: inputs.limits.max_fields,
        digester,
        frame,
        path,
        found: 0,
        out,
    };
    let parts = comparison.named(files.each_ref().map(|file| file.root()?.at(&options.path)))?;
    inputs.expect(&parts);
    match comparison.parts(&parts) {
        Ok(()) => Ok(()),
        Err(Stop::Enough) => Ok(out.line("and more; --max-differences shows them")?),
        Err(Stop::Failed(error)) => Err(error),
    }
}
