//! Layouts of derived types.

use super::handle::{Draft, Layout};
use super::node::{Placed, TreeNode};
use crate::error::{Result, error};
use crate::type_map::{Kind, TypeMap};
use crate::walk::Datatype;
use alloc::format;
use alloc::vec::Vec;

/// The tree of a type, unless it packs to nothing.
pub(super) fn tree_of(map: &'static TypeMap) -> Result<Option<Placed>> {
    let Some(signature) = map.signature() else {
        return Err(error!(Layout, "a layout needs a fixed-size type: no sub-buffer, Box or enum with data")
            .with_path(map.name()));
    };
    match map.kind {
        _ if map.facts.least == 0 => Ok(None),
        _ if map.codec.is_some() => TreeNode::leaf(map, signature.unnamed()).map(Some),
        Kind::Scalar(scalar) => TreeNode::run(scalar, map.extent as i128).map(Some),
        Kind::Array { element, len } => {
            tree_of(element)?.map(|tree| tree.repeat(len as u64, element.extent as i64)).transpose()
        }
        _ => parts(TypeMap::sent(map.fields()).map(|(field, part)| Ok((field.offset.unwrap_or(0), part)))),
    }
}

fn parts(fields: impl Iterator<Item = Result<(usize, &'static TypeMap)>>) -> Result<Option<Placed>> {
    let mut trees = Vec::new();
    for field in fields {
        let (offset, map) = field?;
        trees.extend(tree_of(map)?.map(|tree| tree.moved(offset as i128)).transpose()?);
    }
    Placed::list(trees)
}

/// The offset and type of a field such as `region.length`.
fn find(root: &'static TypeMap, path: &str) -> Result<(usize, &'static TypeMap)> {
    path.split('.').try_fold((0, root), |(offset, map), name| {
        let field = TypeMap::sent(map.fields()).find(|(field, _)| field.name == name);
        field.and_then(|(field, part)| Some((offset + field.offset?, part))).ok_or_else(|| {
            let names: Vec<_> = TypeMap::sent(map.fields()).map(|(field, _)| field.name).collect();
            error!(Layout, "no such field is sent; {} has {names:?}", map.name())
                .with_path(format!("{}.{path}", root.name()))
        })
    })
}

/// A type is one entry to the bounds, as a basic type is, so its padding sets no sticky marker.
fn layout(map: &TypeMap, tree: Option<Placed>) -> Result<Layout> {
    Draft { tree, entries: Some(0..map.extent as i64), markers: None, align: map.align }.finish()
}

impl Layout {
    /// A scalar or any other fixed-size type. Its extent is `size_of::<T>()`.
    pub fn of<T: Datatype + 'static>() -> Result<Self> {
        layout(T::TYPE_MAP, tree_of(T::TYPE_MAP)?)
    }

    /// Some fields of a struct, in the order named, with the extent of the whole struct. A name
    /// may be a path such as `region.length`. Only these fields need to be fixed-size.
    ///
    /// ```
    /// #[derive(dt_core::Datatype)]
    /// struct Particle { name: String, id: u8 }
    ///
    /// let particles = [7, 9].map(|id| Particle { name: "dust".into(), id });
    /// let ids = dt_core::Layout::fields::<Particle>(&["id"])?;
    /// assert_eq!(dt_core::pack(ids.view(&particles, 2)?)?, [7, 9]);
    /// # Ok::<(), dt_core::Error>(())
    /// ```
    pub fn fields<T: Datatype + 'static>(names: &[&str]) -> Result<Self> {
        layout(T::TYPE_MAP, parts(names.iter().map(|name| find(T::TYPE_MAP, name)))?)
    }
}
