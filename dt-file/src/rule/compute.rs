//! Computes a `len` rule from the fields before it.

use super::needs_its_type;
use super::parse::{Expr, parse};
use crate::read::reader::{Entered, Reader};
use crate::read::value::Value;
use crate::types::{Count, Form};
use crate::walk::{Level, Open, Place};
use dt_core::definition::Node;
use dt_core::transport::len_step;
use dt_core::{Error, Result};
use std::collections::HashMap;
use std::rc::Rc;

/// The `len` of one field.
struct Rule {
    text: String,
    levels: Vec<Option<Expr>>,
    /// For each level: where the struct began for which it was last computed, and the result.
    last: Vec<std::cell::Cell<Option<(Place, i64)>>>,
}

/// What an expression stands for.
#[derive(Clone, Copy)]
enum Operand<'e> {
    Number(i64),
    Table(&'e [Expr]),
    /// A value in the file, and its type.
    Stored(usize, Place),
}

/// Where a rule is computed.
#[derive(Clone, Copy)]
struct Scope<'a> {
    /// The struct is the last of these.
    open: &'a [Level],
    holder: Open,
    text: &'a str,
}

pub(super) struct Computer<'a, 'f> {
    reader: &'a Reader<'f>,
    bound: Place,
    /// For each struct, those of its members that vary in size.
    rules: HashMap<usize, Vec<Option<Rc<Rule>>>>,
    /// How many `super`s are being followed.
    inherited: u32,
}

impl Scope<'_> {
    fn unknown(&self) -> Error {
        needs_its_type(format_args!("`len = {}` needs the program's own code", self.text.escape_debug()))
    }
}

fn no_value() -> Error {
    error!(Length, "len has no value")
}

impl<'a, 'f> Computer<'a, 'f> {
    pub(super) fn new(reader: &'a Reader<'f>, bound: Place) -> Self {
        Self { reader, bound, rules: HashMap::new(), inherited: 0 }
    }

    /// That of the sub-buffer at `at`, which all of `open` hold.
    pub(super) fn length(&mut self, open: &[Level], at: Place) -> Result<u64> {
        let length = self.nearest(open).and_then(|length| length.try_into().map_err(|_| no_value()));
        length.map_err(|error| error.with_offset(at.offset))
    }

    /// The rule of the member that a struct is at.
    fn rule(&mut self, holder: &Open) -> Option<Rc<Rule>> {
        let types = &self.reader.types;
        let rule = |text: &String| {
            let levels = parse(text);
            Rc::new(Rule {
                text: text.chars().take(200).collect(),
                last: levels.iter().map(|_| None.into()).collect(),
                levels,
            })
        };
        let varying =
            types.members(holder.node).iter().filter(|member| types.packed_size(member.node).is_none());
        let rules =
            || varying.map(|member| Some(&member.len).filter(|text| !text.is_empty()).map(rule)).collect();
        self.rules.entry(holder.node).or_insert_with(rules).get(holder.done as usize)?.clone()
    }

    /// Computes the innermost rule, at the level that the sub-buffers with no count since then make.
    fn nearest(&mut self, mut open: &[Level]) -> Result<i64> {
        let mut level = 0;
        while let [outer @ .., Level { value: holder, .. }] = open {
            self.reader.spend(1, holder.start)?;
            if let Some(rule) = self.rule(holder) {
                let scope = Scope { open, holder: *holder, text: &rule.text };
                let Some(Some(expr)) = rule.levels.get(level) else { return Err(scope.unknown()) };
                let length = match rule.last[level].get() {
                    Some((start, length)) if start == holder.start => length,
                    _ => self.number(expr, scope)?,
                };
                rule.last[level].set(Some((holder.start, length)));
                return Ok(length);
            }
            level += usize::from(matches!(
                self.reader.types.form(holder.node),
                Form::Sequence(Count::Computed, _)
            ));
            open = outer;
        }
        Err(needs_its_type("it has no len rule"))
    }

    fn number(&mut self, expr: &Expr, scope: Scope<'_>) -> Result<i64> {
        let operand = self.operand(expr, scope)?;
        self.integer(operand, scope)
    }

    fn integer(&self, operand: Operand<'_>, scope: Scope<'_>) -> Result<i64> {
        let (node, at) = match operand {
            Operand::Number(number) => return Ok(number),
            Operand::Stored(node, at) => (node, at),
            Operand::Table(_) => return Err(scope.unknown()),
        };
        let scalar = match self.reader.types.nodes()[node] {
            Node::Scalar(scalar) => scalar,
            Node::Enum(tag, _) if self.reader.types.packed_size(node).is_some() => tag,
            _ => return Err(scope.unknown()),
        };
        match Value::of_bits(scalar, self.reader.scalar(at, scalar.width(), self.bound)?)? {
            Value::Unsigned(number) => number.try_into().map_err(|_| no_value()),
            Value::Signed(number) => number.try_into().map_err(|_| no_value()),
            Value::Bool(flag) => Ok(flag.into()),
            _ => Err(scope.unknown()),
        }
    }

    fn operand<'e>(&mut self, expr: &'e Expr, scope: Scope<'_>) -> Result<Operand<'e>> {
        self.reader.spend(1, scope.holder.start)?;
        Ok(match expr {
            Expr::Bare(number) if self.may_be_a_field(*number, scope)? => return Err(scope.unknown()),
            Expr::Bare(number) | Expr::Number(number) => Operand::Number(*number),
            Expr::Table(items) => Operand::Table(items),
            Expr::Field(name) => {
                self.member(Operand::Stored(scope.holder.node, scope.holder.start), name, scope)?
            }
            Expr::Member(owner, name) => {
                let owner = self.operand(owner, scope)?;
                self.member(owner, name, scope)?
            }
            Expr::Index(owner, index) => {
                let index = usize::try_from(self.number(index, scope)?).map_err(|_| no_value())?;
                match self.operand(owner, scope)? {
                    Operand::Table(items) => self.operand(items.get(index).ok_or_else(no_value)?, scope)?,
                    stored => self.element(&self.sequence(stored, scope)?, index as u64, scope)?,
                }
            }
            Expr::Super if self.inherited < 16 => {
                self.inherited += 1;
                let length = self.nearest(&scope.open[..scope.open.len() - 1]);
                self.inherited -= 1;
                Operand::Number(length?)
            }
            Expr::Super => return Err(scope.unknown()),
            Expr::Call(name, arguments) => self.call(name, arguments, scope)?,
        })
    }

    /// Whether the loose dialect would spell an earlier field of a tuple as this number.
    fn may_be_a_field(&self, number: i64, scope: Scope<'_>) -> Result<bool> {
        let types = &self.reader.types;
        let members = types.members(scope.holder.node);
        self.reader.spend(members.len() as u64 / 16, scope.holder.start)?;
        let mut varying = 0;
        let mut earlier = members.iter().take_while(|member| {
            varying += u64::from(types.packed_size(member.node).is_none());
            varying <= scope.holder.done
        });
        Ok(earlier.any(|member| {
            member.name.parse() == Ok(number)
                && matches!(types.nodes()[member.node], Node::Scalar(_) | Node::Enum(..))
        }))
    }

    fn member<'e>(&self, owner: Operand<'e>, name: &str, scope: Scope<'_>) -> Result<Operand<'e>> {
        // A table of structs has only the field that is read.
        let Operand::Stored(node, at) = owner else { return Ok(owner) };
        let members = self.reader.types.members(node);
        self.reader.spend(members.len() as u64 / 16, at)?;
        let index = members.iter().position(|member| member.name == name).ok_or_else(|| scope.unknown())?;
        let (node, at) = self.reader.child(&self.reader.enter(node, at, self.bound)?, index as u64)?;
        Ok(Operand::Stored(node, at))
    }

    /// Enters an array, a sub-buffer or a text, or the elements of an array with dimensions.
    fn sequence(&self, operand: Operand<'_>, scope: Scope<'_>) -> Result<Entered> {
        let Operand::Stored(mut node, mut at) = operand else { return Err(scope.unknown()) };
        let types = &self.reader.types;
        if types.dimensioned(node).is_some() {
            (node, at) = self.reader.child(&self.reader.enter(node, at, self.bound)?, 1)?;
        }
        if types.element(node).is_none() && !matches!(types.form(node), Form::Sequence(..)) {
            return Err(scope.unknown());
        }
        self.reader.enter(node, at, self.bound)
    }

    fn element<'e>(&self, within: &Entered, index: u64, scope: Scope<'_>) -> Result<Operand<'e>> {
        self.reader.spend(1, within.first)?;
        if self.reader.types.element(within.value.node).is_none() {
            return Err(scope.unknown());
        }
        if index >= within.value.number {
            return Err(no_value());
        }
        self.reader.child(within, index).map(|(node, at)| Operand::Stored(node, at))
    }

    fn call<'e>(&mut self, name: &str, arguments: &'e [Expr], scope: Scope<'_>) -> Result<Operand<'e>> {
        let number = match (name, arguments) {
            (".iter", [items]) => return self.operand(items, scope),
            (".len", [items]) => match self.operand(items, scope)? {
                Operand::Table(items) => items.len() as i64,
                stored => self.sequence(stored, scope)?.value.number.try_into().map_err(|_| no_value())?,
            },
            (".sum", [items]) => self.fold(items, "+", 0, scope)?,
            (".product", [items]) => self.fold(items, "*", 1, scope)?,
            ("product", [shape]) if self.reader.types.dimensioned(scope.holder.node).is_some() => {
                self.fold(shape, "*", 1, scope)?
            }
            (step, operands) if len_step(step, &vec![1; operands.len()]).is_some() => {
                let operands =
                    operands.iter().map(|operand| self.number(operand, scope)).collect::<Result<Vec<_>>>()?;
                len_step(step, &operands).flatten().ok_or_else(no_value)?
            }
            _ => return Err(scope.unknown()),
        };
        Ok(Operand::Number(number))
    }

    fn fold(&mut self, items: &Expr, operator: &str, start: i64, scope: Scope<'_>) -> Result<i64> {
        let join = |all: i64, next: i64| len_step(operator, &[all, next]).flatten().ok_or_else(no_value);
        match self.operand(items, scope)? {
            Operand::Table(items) => {
                items.iter().try_fold(start, |all, item| join(all, self.number(item, scope)?))
            }
            stored => {
                let within = self.sequence(stored, scope)?;
                let item = |index| self.integer(self.element(&within, index, scope)?, scope);
                (0..within.value.number).try_fold(start, |all, index| join(all, item(index)?))
            }
        }
    }
}
