//! The structure of a layout, for a transport that describes it to a library of its own.

use crate::layout::{Layout, node};
use crate::type_map::{Kind, Repr, Scalar, TypeMap};
use alloc::vec::Vec;

/// A part of a [`Layout`] with at least one packed byte. Displacements are in bytes from its own origin.
#[derive(Clone, Copy, Debug)]
pub struct LayoutNode<'a>(&'a node::TreeNode);

/// How the bytes of a [`LayoutNode`] are arranged. Equal layouts need not have equal trees.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Arrangement<'a> {
    /// So many adjacent scalars, from the origin on.
    Run(Scalar, u64),
    /// One value that needs its type's own conversion or check, and the scalar that its memory is, if any.
    Leaf(&'static TypeMap, Option<Scalar>),
    /// So many copies of a node, so many bytes apart.
    Repeat(u64, i64, LayoutNode<'a>),
    /// A copy of a node at each displacement.
    Gather(&'a [i64], LayoutNode<'a>),
    /// Different nodes, each at its displacement.
    List(Vec<(i64, LayoutNode<'a>)>),
}

fn scalar_in_memory(map: &TypeMap) -> Option<Scalar> {
    let scalar = match map.kind {
        Kind::Scalar(scalar) => scalar,
        Kind::Enum { tag, .. } if map.repr != Repr::Rust => tag,
        _ => return None,
    };
    (scalar.width() == map.extent).then_some(scalar)
}

impl<'a> LayoutNode<'a> {
    /// All of a layout, and its displacement, unless it is empty.
    pub fn root(layout: &'a Layout) -> Option<(i64, Self)> {
        layout.tree().map(|tree| (tree.offset, Self(&tree.node)))
    }

    /// How its bytes are arranged.
    pub fn arrangement(self) -> Arrangement<'a> {
        match &self.0.part {
            node::Part::Run(scalar) => Arrangement::Run(*scalar, self.0.size / scalar.width() as u64),
            node::Part::Leaf(map) => Arrangement::Leaf(map, scalar_in_memory(map)),
            node::Part::Repeat(count, stride, of) => Arrangement::Repeat(*count, *stride, Self(of)),
            node::Part::Gather(offsets, of) => Arrangement::Gather(offsets, Self(of)),
            node::Part::List(entries) => Arrangement::List(
                entries.iter().map(|(_, entry)| (entry.offset, Self(&entry.node))).collect(),
            ),
        }
    }

    /// Tells it from every other node that is alive. A layout may use one node in many places.
    pub fn id(self) -> usize {
        core::ptr::from_ref(self.0).addr()
    }

    /// Whether it has no [`Leaf`](Arrangement::Leaf).
    pub fn is_all_numbers(self) -> bool {
        self.0.numbers
    }
}
