//! Prints a definition as Rust-like source. It has no names of types, so each is named after its first field.

use super::definition::Definition;
use crate::type_map::nodes::{Case, Member, Node, Nodes};
use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

/// How many arrays, sub-buffers, options and tuples are spelled inside one another.
const INLINE: u32 = 6;

struct Printer<'a> {
    types: &'a Nodes,
    names: BTreeMap<usize, String>,
    taken: BTreeSet<String>,
    /// Those that have a name and are not yet printed.
    waiting: VecDeque<usize>,
}

/// Text from a definition, with nothing in it that a terminal would obey.
fn plain(text: &str) -> String {
    let escaped = |c: char| if "'\"".contains(c) { c.to_string() } else { c.escape_debug().to_string() };
    text.chars().map(escaped).collect()
}

fn camel_case(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).map(str::chars);
    let name: String = words
        .flat_map(|mut word| word.next().into_iter().flat_map(char::to_uppercase).chain(word))
        .take(60)
        .collect();
    if name.starts_with(char::is_alphabetic) { name } else { format!("Part{name}") }
}

fn is_tuple(members: &[Member]) -> bool {
    members
        .iter()
        .enumerate()
        .all(|(index, member)| member.name == index.to_string() && member.len.is_empty())
}

impl Printer<'_> {
    fn name(&mut self, node: usize, hint: &str) -> String {
        if !self.names.contains_key(&node) {
            let name = Some(camel_case(hint)).filter(|name| !self.taken.contains(name));
            let name = name.unwrap_or_else(|| format!("{}_{node}", camel_case(hint)));
            self.taken.insert(name.clone());
            self.names.insert(node, name);
            self.waiting.push_back(node);
        }
        self.names[&node].clone()
    }

    /// The type as it stands in a field.
    fn spell(&mut self, node: usize, hint: &str, depth: u32) -> String {
        let is_leaf = matches!(self.types.nodes[node], Node::Scalar(_) | Node::Text(_) | Node::View);
        let is_inline = is_leaf || depth > 0 && !self.names.contains_key(&node);
        let spelled = if is_inline { self.unnamed(node, hint, depth) } else { None };
        spelled.unwrap_or_else(|| self.name(node, hint))
    }

    /// The type with no name for itself, unless it needs one.
    fn unnamed(&mut self, node: usize, hint: &str, depth: u32) -> Option<String> {
        Some(match &self.types.nodes[node] {
            Node::Scalar(scalar) => scalar.to_string(),
            Node::Text(_) => "String".into(),
            Node::View => "View".into(),
            Node::Array(len, element) => format!("[{}; {len}]", self.spell(*element, hint, depth - 1)),
            Node::Buffer(_, element) => format!("Vec<{}>", self.spell(*element, hint, depth - 1)),
            Node::Enum(..) => format!("Option<{}>", self.spell(self.types.content(node)?, hint, depth - 1)),
            Node::Struct(members) if members.len() <= 4 && is_tuple(members) => {
                self.tuple(members, hint, depth / 2)
            }
            Node::Struct(_) => return None,
        })
    }

    fn tuple(&mut self, members: &[Member], hint: &str, depth: u32) -> String {
        format!(
            "({})",
            members.iter().map(|member| self.spell(member.node, hint, depth)).collect::<Vec<_>>().join(", ")
        )
    }

    fn fields(&mut self, members: &[Member], f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, " {{")?;
        for Member { name, len, node } in members {
            if !len.is_empty() {
                writeln!(f, "    #[datatype(len = {})]", plain(len))?;
            }
            writeln!(f, "    {}: {},", plain(name), self.spell(*node, name, INLINE))?;
        }
        write!(f, "}}")
    }

    fn declare(&mut self, node: usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.names[&node].clone();
        match &self.types.nodes[node] {
            Node::Struct(members) => write!(f, "struct {name}").and_then(|()| self.fields(members, f)),
            Node::Enum(tag, cases) => {
                writeln!(f, "#[repr({tag})]\nenum {name} {{")?;
                for Case { name, discriminant, node } in cases {
                    let members = self.types.members(*node);
                    let fields = match members.len() {
                        0 => String::new(),
                        ..=12 if is_tuple(members) => self.tuple(members, name, INLINE / 2),
                        ..=12
                            if members
                                .iter()
                                .all(|member| member.len.is_empty() && member.name.len() <= 60) =>
                        {
                            let field = |member: &Member| {
                                format!(
                                    "{}: {}",
                                    plain(&member.name),
                                    self.spell(member.node, &member.name, INLINE / 2)
                                )
                            };
                            format!(" {{ {} }}", members.iter().map(field).collect::<Vec<_>>().join(", "))
                        }
                        _ => format!(" {{ ..{} }}", self.name(*node, name)),
                    };
                    writeln!(f, "    {}{fields} = {discriminant},", plain(name))?;
                }
                write!(f, "}}")
            }
            _ => write!(f, "type {name} = {};", self.unnamed(node, "Element", INLINE).unwrap_or_default()),
        }
    }
}

impl fmt::Display for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Ok(types) = self.noted_nodes() else {
            return write!(f, "// {}: a definition that cannot be read", plain(self.name()));
        };
        let mut printer = Printer {
            types: &types,
            names: BTreeMap::new(),
            taken: BTreeSet::new(),
            waiting: VecDeque::new(),
        };
        let is_named = self.name().starts_with(char::is_uppercase)
            && matches!(types.nodes[0], Node::Struct(_) | Node::Enum(..));
        printer.name(0, if is_named { self.name().split('<').next().unwrap_or_default() } else { "Value" });
        let mut gap = "";
        while let Some(node) = printer.waiting.pop_front() {
            f.write_str(core::mem::replace(&mut gap, "\n\n"))?;
            printer.declare(node, f)?;
        }
        Ok(())
    }
}
