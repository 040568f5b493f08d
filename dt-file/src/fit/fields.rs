//! Pairs the fields of two structs, and sees through a newtype or an `Option` that only one side has.

use super::pair::{Paired, Pairing, content, on_the_wire};
use super::plan::{Action, Input, Want};
use crate::read::path::listed;
use crate::types::Types;
use dt_core::definition::Node;
use dt_core::type_map::{Conversion, Field, Kind};
use dt_core::{Error, Result, TypeMap, transport};
use std::collections::HashSet;

/// How many wrappers are looked through, since a type may hold itself.
const WRAPPERS: usize = 64;

fn sent(fields: &'static [Field]) -> impl Iterator<Item = (&'static Field, &'static TypeMap)> + Clone {
    fields.iter().filter_map(|field| Some((field, field.type_map()?)))
}

/// The one field of our newtype.
fn only_field(map: &'static TypeMap) -> Option<(&'static Field, &'static TypeMap)> {
    let Kind::Struct(fields) = map.kind() else { return None };
    let mut sent = sent(fields);
    sent.next().filter(|(field, _)| field.name() == "0" && sent.next().is_none())
}

/// What our newtype holds.
fn newtype(map: &'static TypeMap) -> Option<&'static TypeMap> {
    only_field(map).map(|(_, inner)| on_the_wire(inner))
}

fn option(map: &'static TypeMap) -> Option<&'static TypeMap> {
    if let Kind::Enum { variants, .. } = map.kind() { content(variants).map(on_the_wire) } else { None }
}

/// Our type, and all that its newtypes and `Option`s hold.
fn our_layers(map: &'static TypeMap) -> impl Iterator<Item = &'static TypeMap> {
    std::iter::successors(Some(map), |map| newtype(map).or_else(|| option(map))).take(WRAPPERS)
}

impl Types {
    fn newtype(&self, node: usize) -> Option<usize> {
        if let [only] = self.members(node) { (only.name == "0").then_some(only.node) } else { None }
    }

    fn layers(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.newtype(node).or_else(|| self.content(node)))
            .take(WRAPPERS)
    }
}

/// Whether two types have the same names and scalars all through. A `len` does not count.
fn are_same(types: [&[Node]; 2], roots: [usize; 2]) -> bool {
    let (mut open, mut seen) = (vec![roots], HashSet::new());
    while let Some([theirs, ours]) = open.pop() {
        let (theirs, ours) = (&types[0][theirs], &types[1][ours]);
        let is_alike = match (theirs, ours) {
            (Node::Struct(a), Node::Struct(b)) => a.iter().map(|it| &it.name).eq(b.iter().map(|it| &it.name)),
            (Node::Enum(_, a), Node::Enum(_, b)) => {
                a.iter().map(|it| &it.name).eq(b.iter().map(|it| &it.name))
            }
            (Node::Array(a, _), Node::Array(b, _)) => a == b,
            (Node::Buffer(..), Node::Buffer(..)) | (Node::Text(_), Node::Text(_)) => true,
            _ => theirs == ours,
        };
        if !is_alike {
            return false;
        }
        let children = theirs.children().into_iter().zip(ours.children()).map(<[usize; 2]>::from);
        open.extend(children.filter(|&pair| seen.insert(pair)));
    }
    true
}

impl Pairing<'_> {
    /// Pairs a newtype that only we have, if its field has a `was` for the file's type.
    pub(super) fn converted_newtype(&mut self, node: usize, map: &'static TypeMap) -> Result<Option<Paired>> {
        let Some((field, inner)) = only_field(map).filter(|_| self.types.newtype(node).is_none()) else {
            return Ok(None);
        };
        let conversion = self.conversion(node, field, inner)?;
        Ok(conversion.map(|it| (Action::Same(self.step(node, Want::Was(it), ".", "0")), false)))
    }

    /// Pairs what is inside a wrapper that the other side lacks, if one side has such.
    pub(super) fn unwrapped(&mut self, node: usize, map: &'static TypeMap) -> Option<Paired> {
        let types = self.types;
        let their_options = types.layers(node).filter(|&node| types.content(node).is_some()).count();
        let our_options = our_layers(map).filter_map(option).count();
        let is_struct = |node: &usize| matches!(types.nodes()[*node], Node::Struct(_));
        let are_fields_paired = is_struct(&node) && self.could_pair_fields(node, map);
        let takes_options = matches!(map.kind(), Kind::Enum { variants, .. } if variants.iter().any(|it| super::pair::names(it, "Some")));

        if let Some(inner) = types.content(node).filter(|_| their_options > our_options && !takes_options) {
            return Some((Action::Unwrap(self.step(inner, Want::Value(map), "", "")), false));
        }
        // Where a struct meets a struct and neither could hide in the other, the error is about their fields.
        let holds_struct = |inner| our_layers(inner).any(|map| matches!(map.kind(), Kind::Struct(_)));
        if let Some(inner) =
            newtype(map).filter(|&inner| !are_fields_paired && (!is_struct(&node) || holds_struct(inner)))
        {
            return Some((Action::Same(self.step(node, Want::Value(inner), ".", "0")), true));
        }
        let is_ours_a_struct = matches!(map.kind(), Kind::Struct(_)) && !map.has_dimensions();
        let inner = types.newtype(node).filter(|&inner| {
            let could_hide = !is_ours_a_struct || types.layers(inner).any(|node| is_struct(&node));
            !are_fields_paired && could_hide && (option(map).is_none() || their_options >= our_options)
        })?;
        Some((Action::Same(self.step(inner, Want::Value(map), "", "")), true))
    }

    /// Whether the names alone leave nothing over on either side.
    fn could_pair_fields(&self, node: usize, map: &'static TypeMap) -> bool {
        let (Kind::Struct(fields), members) = (map.kind(), self.types.members(node)) else { return false };
        let takes = |field: &Field, name: &str| {
            field.name() == name
                || field.aliases().contains(&name)
                || field.conversions().iter().any(|it| it.name == Some(name))
        };
        sent(fields)
            .all(|(field, _)| field.has_default() || members.iter().any(|member| takes(field, &member.name)))
            && members.iter().all(|member| {
                map.removed().contains(&&*member.name)
                    || sent(fields).any(|(field, _)| takes(field, &member.name))
            })
    }

    /// The file's member that a field comes from, and the `was` that it goes through.
    fn source(
        &self,
        node: usize,
        field: &'static Field,
        map: &'static TypeMap,
    ) -> Result<Option<(usize, Option<&'static Conversion>)>> {
        let members = self.types.members(node);
        let find = |name: &str| members.iter().position(|member| member.name == name);
        let Some(index) = find(field.name()).or_else(|| field.aliases().iter().find_map(|alias| find(alias)))
        else {
            return Ok(field
                .conversions()
                .iter()
                .find_map(|conversion| Some((find(conversion.name?)?, Some(conversion)))));
        };
        Ok(Some((index, self.conversion(members[index].node, field, map)?)))
    }

    /// The field's `was` with no name that is for this type of the file.
    fn conversion(
        &self,
        node: usize,
        field: &'static Field,
        map: &'static TypeMap,
    ) -> Result<Option<&'static Conversion>> {
        // A newtype that has gone hides nothing.
        let inside = self.types.newtype(node).filter(|_| only_field(on_the_wire(map)).is_none());
        let has_type = |node, map| {
            Ok::<_, Error>(are_same([self.types.nodes(), &transport::definition(map).nodes()?], [node, 0]))
        };
        for conversion in field.conversions().iter().filter(|conversion| conversion.name.is_none()) {
            let old = (conversion.old)();
            let node = match inside {
                Some(inner) if !has_type(node, old)? => inner,
                _ => node,
            };
            if has_type(node, old)? {
                if has_type(node, map)? {
                    let error = error!(
                        Mismatch,
                        "its `was` names the type that it still has, so old and new files look alike"
                    );
                    return Err(error
                        .with_hint("rename it, and write `was(old_name: ..)`")
                        .with_path(format!(".{}", field.name())));
                }
                return Ok(Some(conversion));
            }
        }
        Ok(None)
    }

    pub(super) fn fields(
        &mut self,
        node: usize,
        fields: &'static [Field],
        removed: &[&str],
    ) -> Result<Paired> {
        let members = self.types.members(node);
        let mut slots = Vec::new();
        let (mut varying, mut gap) = (0, 0_u64);
        for member in members {
            slots.push((varying, gap));
            (varying, gap) = self
                .types
                .packed_size(member.node)
                .map_or((varying + 1, 0), |size| (varying, gap.saturating_add(size)));
        }
        let sent = || sent(fields);
        let sources: Vec<_> =
            sent().map(|(field, map)| self.source(node, field, map)).collect::<Result<_>>()?;
        let places = || sources.iter().map(|source| source.map(|(index, _)| index));
        let unread = (0..members.len()).filter(|&index| places().all(|place| place != Some(index)));
        let unread: Vec<_> =
            unread.map(|index| &*members[index].name).filter(|name| !removed.contains(name)).collect();

        let mut inputs = Vec::new();
        for ((field, map), source) in sent().zip(&sources) {
            inputs.push(match *source {
                Some((index, conversion)) => {
                    let (varying, gap) = slots[index];
                    let want = conversion.map_or(Want::Value(map), Want::Was);
                    Input::Member {
                        varying,
                        gap,
                        step: self.step(members[index].node, want, ".", field.name()),
                    }
                }
                None if field.has_default() => {
                    let path = format!("{}.{}", self.path(), field.name());
                    match field.element_default() {
                        Some((levels, element)) => Input::Column { map, levels, element, path },
                        _ => Input::Default(field, path),
                    }
                }
                None => return Err(lacking(field, &unread).with_path(format!(".{}", field.name()))),
            });
        }
        if let Some(name) = unread.first().map(|name| name.escape_debug()) {
            if is_place(unread[0]) && sent().all(|(field, _)| is_place(field.name())) {
                let count = members.len();
                return Err(error!(
                    Mismatch,
                    "the file's tuple has {count} members, we have {}",
                    sent().count()
                )
                .with_hint(BY_PLACE));
            }
            let error = error!(Mismatch, "only the file has {}", listed(unread.iter().copied())).with_hint(format_args!(
                "write `#[datatype(removed({name}))]` on the type to drop it, or `#[datatype(alias = \"{name}\")]` on the field \
                 that it has become"
            ));
            return Err(error);
        }
        Ok((Action::Struct(inputs), places().eq((0..members.len()).map(Some))))
    }
}

/// The hint for a tuple of another length.
const BY_PLACE: &str = "members pair by their place, so the file cannot tell which one is gone or new; name the fields, \
    and give each its old place, as in `#[datatype(alias = \"0\")]`";

/// Whether a field's name is its place in a tuple.
fn is_place(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_digit())
}

/// The error of a field that the file lacks, where it has `unread` ones that we lack.
fn lacking(field: &Field, unread: &[&str]) -> Error {
    let error = error!(Mismatch, "the file has no field `{}`", field.name());
    if is_place(field.name()) && unread.is_empty() {
        return error.with_hint(BY_PLACE);
    }
    match unread.first() {
        None => error.with_hint("write `#[datatype(default)]` on it"),
        Some(name) => error.with_hint(format_args!(
            "only the file has {}; write `#[datatype(alias = \"{}\")]` or the like if the field has been renamed, and \
             `#[datatype(default)]` if it is new",
            listed(unread.iter().copied()),
            name.escape_debug()
        )),
    }
}
