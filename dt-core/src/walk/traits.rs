//! The trait that the derive implements, and the traits that users name.
#![allow(unsafe_code)]

use super::capability::Safe;
use super::memory::numbers::List;
use super::{Attributes, Out, Owned, Plain, Visit, VisitMut, Walked, Writable};
use crate::type_map::TypeMap;

/// How a type is sent with the attributes `F`: its map, a blank value, and two walks.
///
/// # Safety
///
/// `MAP` must be true of `Self`, `Marker` must carry the marks of all its parts, `init` must leave
/// a valid value, and the walks must visit the parts that `MAP` lists, in order. Only this crate
/// and its derive implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Datatype`, or not with these attributes",
    label = "dt cannot send this",
    note = "for a type of yours, add `#[derive(Datatype)]`; for another crate's, turn on dt-core's feature of that name, or see docs/ways-in.md",
    note = "if the field has attributes or raw pointers, docs/types.md says which attribute fits which type"
)]
pub unsafe trait Walk<F: Attributes = Plain>: Sized {
    /// A type whose auto traits tell the capabilities; see `capability.rs`.
    type Marker;

    /// The type map.
    const MAP: &'static TypeMap;

    /// The type map of `&Self`.
    const BORROWED: &'static TypeMap = &TypeMap::boxed::<&Self>(|| <Self as Walk<F>>::MAP);

    /// The value that unpacking starts from. Implement this or `init`.
    #[inline]
    fn blank() -> Self {
        let mut slot = core::mem::MaybeUninit::uninit();
        // SAFETY: the slot is aligned and writable, and `init` leaves a valid value in it.
        unsafe {
            <Self as Walk<F>>::init(slot.as_mut_ptr());
            slot.assume_init()
        }
    }

    /// Writes the blank value in place, so that a large one never passes through the stack.
    ///
    /// # Safety
    ///
    /// `slot` must be aligned and valid for writes.
    #[inline]
    unsafe fn init(slot: *mut Self) {
        // SAFETY: the slot is aligned and writable, which is all that `write` asks.
        unsafe { slot.write(<Self as Walk<F>>::blank()) }
    }

    /// Resets all that a message would leave of this value: skipped fields, and partly filled arrays.
    ///
    /// A container, an `Option` and an enum call it on what they reuse, since a message could as well have created
    /// that. So it stops at those, and at what a borrow or a raw pointer leads to.
    #[inline(always)]
    fn renew(&mut self) {}

    /// Shows each part to `v`.
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At>;

    /// Lets `v` overwrite each part.
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At>;

    /// Whether it is a number that travels as another by a [cast](Self::cast_to_wire).
    const CASTS_TO_WIRE: bool = false;

    /// Fills `out` with no branch, and tells whether the walk is sure to give the same.
    #[inline(always)]
    fn cast_to_wire<const SWAP: bool>(&self, _out: &mut Out) -> bool {
        false
    }

    /// Its elements and their memory, if it is a plain list of dense ones.
    #[inline(always)]
    fn as_list(&self) -> Option<List<'_>> {
        None
    }

    /// Takes those elements, and tells whether it could. It must be such a list, of that very type.
    #[inline(always)]
    fn set_list(&mut self, _: List<'_>) -> bool {
        false
    }

    /// The walk of `&Self`.
    #[inline]
    fn walk_borrowed<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        v.boxed::<Self, F>(at, self, lens)
    }

    /// Shows this value to `v` as field `index` of another.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit<V: Visit>(&self, v: &mut V, at: V::At, index: u32, lens: F::Lens) -> Walked<V::At> {
        v.field::<Self, F>(at, index, self, lens)
    }

    /// Lets `v` overwrite this value as field `index` of another.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, index: u32, lens: F::Lens) -> Walked<V::At> {
        v.field::<Self, F>(at, index, self, lens)
    }
}

/// [Renews](Walk::renew) values, if their type has anything to renew.
#[inline(always)]
pub(crate) fn renew_each<'a, T: Walk<F> + 'a, F: Attributes>(items: impl IntoIterator<Item = &'a mut T>) {
    if const { T::MAP.facts.lingers } {
        items.into_iter().for_each(T::renew);
    }
}

/// [Renews](Walk::renew) the values that a container reuses, if the visitor is only now coming to them.
#[inline(always)]
pub(crate) fn reuse<'a, T: Walk<F> + 'a, F: Attributes>(
    v: &mut impl VisitMut,
    items: impl IntoIterator<Item = &'a mut T>,
) {
    if const { T::MAP.facts.lingers } && v.renews() {
        renew_each::<T, F>(items);
    }
}

/// A type with a type map. Derive it; it cannot be implemented by hand.
///
/// What can be done with a value is a separate matter: generic code asks for [`Pack`],
/// [`UnpackInto`] or [`Unpack`], which a `Datatype` has automatically when its fields allow.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Datatype`",
    note = "add `#[derive(Datatype)]` to its definition"
)]
pub trait Datatype: Walk {
    /// Its names, offsets, scalars and sub-buffers.
    const TYPE_MAP: &'static TypeMap;
}

#[diagnostic::do_not_recommend]
impl<T: Walk> Datatype for T {
    const TYPE_MAP: &'static TypeMap = T::MAP;
}

/// A [`Datatype`] that safe code can pack: one that holds no raw pointer.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `Pack`",
    note = "each type in it needs `#[derive(Datatype)]`; in generic code, bound the type by `dt_core::Pack`"
)]
pub trait Pack: Datatype<Marker: Send> {}

impl<T: Datatype<Marker: Safe>> Pack for T {}

/// A [`Pack`] type that can be filled in place: one that holds no shared borrow.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `UnpackInto`",
    note = "each type in it needs `#[derive(Datatype)]`; in generic code, bound the type by `dt_core::UnpackInto`"
)]
pub trait UnpackInto: Pack<Marker: Sync> {}

impl<T: Pack<Marker: Writable>> UnpackInto for T {}

/// An [`UnpackInto`] type that can be unpacked as a new value: one that borrows nothing.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `Unpack`",
    note = "each type in it needs `#[derive(Datatype)]`; in generic code, bound the type by `dt_core::Unpack`"
)]
pub trait Unpack: UnpackInto<Marker: Unpin> {}

impl<T: UnpackInto<Marker: Owned>> Unpack for T {}
