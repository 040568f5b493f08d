//! Turns safe code into walks. An [`Adapter`] may be wrong about bytes, but never about memory.
#![allow(unsafe_code)]

use super::proxy::{Proxied, Proxy};
use crate::type_map::TypeMap;
use crate::walk::{Attributes, By, Movable, Plain, Visit, VisitMut, Walk, Walked, With, codec};

/// Walks a `T` that reaches its parts through references alone. Other crates cannot name it.
pub trait Adapter<T, F: Attributes = Plain> {
    /// The markers of the parts that it walks, unless those are `Unpack`.
    type Marker;
    /// It must [claim nothing](TypeMap::claims_nothing), or the type fails to compile.
    const MAP: TypeMap;

    /// That of [`Walk`].
    fn blank() -> T;

    /// That of [`Walk`].
    #[inline(always)]
    fn renew(_: &mut T) {}

    /// That of [`Walk`].
    fn walk<V: Visit>(value: &T, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At>;

    /// That of [`Walk`].
    fn walk_mut<V: VisitMut>(value: &mut T, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At>;
}

// SAFETY: the map is checked to claim nothing, so the memory of `T` is only reached through the adapter's
// safe methods. A fixed-size `T` is one leaf to a layout, converted by those methods too.
#[diagnostic::do_not_recommend]
unsafe impl<T, F: Attributes, K: Adapter<T, F>> Walk<By<K, F>> for T {
    type Marker = K::Marker;
    const MAP: &'static TypeMap = &{
        assert!(K::MAP.claims_nothing());
        if K::MAP.facts.fixed { K::MAP.with_codec(codec::<T, By<K, F>>()) } else { K::MAP }
    };

    #[inline]
    fn blank() -> Self {
        K::blank()
    }

    #[inline]
    fn renew(&mut self) {
        K::renew(self);
    }

    #[inline(always)]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        K::walk(self, v, at, lens)
    }

    #[inline(always)]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        K::walk_mut(self, v, at, lens)
    }
}

/// Makes each type walk by an [`Adapter`], with all attributes that the adapter takes.
macro_rules! walk_by {
    ($([$($generics:tt)*] $type:ty => $adapter:ty;)*) => {$(
        const _: () = {
            use $crate::types::adapter::Adapter;
            use $crate::walk::attributes::{By, Attributes, Nested};
            use $crate::walk::traits::Walk;
            use $crate::walk::visit::{Visit, VisitMut, Walked};

            // SAFETY: every item is that of the same type's walk with the attributes `By`.
            #[allow(unsafe_code)]
            #[diagnostic::do_not_recommend]
            unsafe impl<$($generics)* F: Nested> Walk<F> for $type
            where
                $adapter: Adapter<Self, F>,
            {
                type Marker = <$adapter as Adapter<Self, F>>::Marker;
                const MAP: &'static $crate::type_map::TypeMap = <Self as Walk<By<$adapter, F>>>::MAP;

                #[inline]
                fn blank() -> Self {
                    <$adapter as Adapter<Self, F>>::blank()
                }

                #[inline]
                fn renew(&mut self) {
                    <$adapter as Adapter<Self, F>>::renew(self);
                }

                #[inline(always)]
                fn walk<Any: Visit>(&self, v: &mut Any, at: Any::At, lens: <F as Attributes>::Lens) -> Walked<Any::At> {
                    <$adapter as Adapter<Self, F>>::walk(self, v, at, lens)
                }

                #[inline(always)]
                fn walk_mut<Any: VisitMut>(&mut self, v: &mut Any, at: Any::At, lens: <F as Attributes>::Lens) -> Walked<Any::At> {
                    <$adapter as Adapter<Self, F>>::walk_mut(self, v, at, lens)
                }
            }
        };
    )*};
}
pub(crate) use walk_by;

/// What can follow `with =` on a `T`: a proxy, or a mirror that takes the lengths of `G`.
///
/// # Safety
///
/// `lens` must hand on what it is given, and `Attributes` may follow raw pointers by it only if `G` is pinned.
pub unsafe trait Via<T, G: Attributes = Movable> {
    /// The attributes with which `T` is walked.
    type Attributes: Attributes;

    /// Its lengths.
    fn lens(lens: G::Lens) -> <Self::Attributes as Attributes>::Lens;
}

// SAFETY: every item is that of the same type's walk with other attributes.
#[diagnostic::do_not_recommend]
unsafe impl<T: Walk<P::Attributes>, G: Attributes, P: Via<T, G>> Walk<With<P, G>> for T {
    type Marker = <T as Walk<P::Attributes>>::Marker;
    const MAP: &'static TypeMap = <T as Walk<P::Attributes>>::MAP;

    #[inline]
    fn blank() -> Self {
        <T as Walk<P::Attributes>>::blank()
    }

    #[inline]
    unsafe fn init(slot: *mut Self) {
        // SAFETY: it asks the same of the slot as this function does.
        unsafe { <T as Walk<P::Attributes>>::init(slot) }
    }

    #[inline]
    fn renew(&mut self) {
        <T as Walk<P::Attributes>>::renew(self);
    }

    #[inline(always)]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, lens: G::Lens) -> Walked<V::At> {
        <T as Walk<P::Attributes>>::walk(self, v, at, P::lens(lens))
    }

    #[inline(always)]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, lens: G::Lens) -> Walked<V::At> {
        <T as Walk<P::Attributes>>::walk_mut(self, v, at, P::lens(lens))
    }
}

// SAFETY: a proxy is `Unpack`, so it has no raw pointer.
#[diagnostic::do_not_recommend]
unsafe impl<T, P: Proxy<T>> Via<T> for P {
    type Attributes = By<Proxied<P>, Movable>;

    #[inline(always)]
    fn lens(movable: Movable) -> Movable {
        movable
    }
}

/// The adapter of the types in [`sent_as`].
#[derive(Debug)]
pub struct SentAs;

/// Makes each type travel as a fixed-size `$wire`, given its blank and the conversions each way.
macro_rules! sent_as {
    ($($(#[$only:meta])? $type:ty as $wire:ty $(: $note:ident)?, $blank:expr, $write:expr, $read:expr;)*) => {$(
        $(#[$only])?
        const _: () = {
            use $crate::type_map::TypeMap;
            use $crate::types::adapter::{Adapter, SentAs, walk_by};
            use $crate::walk::{Visit, VisitMut, Walk, Walked, read_as, write_as};

            impl Adapter<$type> for SentAs {
                type Marker = ();
                const MAP: TypeMap =
                    TypeMap::opaque::<$type>(&const { { *<$wire as Walk>::MAP }$(.noted($crate::type_map::Note::$note))? });

                fn blank() -> $type {
                    $blank
                }

                #[inline]
                fn walk<V: Visit>(value: &$type, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
                    let write: fn(&$type) -> $wire = $write;
                    write_as(v, at, Ok(write(value)))
                }

                #[inline]
                fn walk_mut<V: VisitMut>(value: &mut $type, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
                    read_as::<V, $wire, $type>(v, at, value, $read)
                }
            }

            walk_by! { [] $type => SentAs; }
        };
    )*};
}

pub(crate) use sent_as;

/// The adapter of the types in [`sequences`].
#[derive(Debug)]
pub struct Sequence;

/// Makes each type travel as a sub-buffer of `T`, given its blank, its `Runs` and its `Storage`.
macro_rules! sequences {
    ($([$($generics:tt)*] $type:ty $(: $upkeep:ident)?, $holder:literal, $blank:expr, |$this:ident| $runs:expr, $storage:expr;)*) => {$(
        const _: () = {
            use $crate::type_map::TypeMap;
            use $crate::types::adapter::{Adapter, Sequence, walk_by};
            use $crate::types::std::indirect::map_of;
            use $crate::walk::{Nested, Visit, VisitMut, Walk, Walked};

            impl<$($generics)* F: Nested> Adapter<$type, F> for Sequence where T: Walk<F::Element> {
                type Marker = T::Marker;
                const MAP: TypeMap = TypeMap::buffer::<$type>(map_of::<T, F::Element>, F::COUNTED, false)$(.$upkeep())?;

                fn blank() -> $type {
                    $blank
                }

                #[inline]
                fn walk<V: Visit>($this: &$type, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                    let (rule, lens) = F::split(lens, $holder);
                    v.sequence::<T, F::Element>(at, $runs, rule, lens)
                }

                #[inline]
                fn walk_mut<V: VisitMut>($this: &mut $type, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                    let (rule, lens) = F::split(lens, $holder);
                    v.sequence::<T, F::Element>(at, $storage, rule, lens)
                }
            }

            walk_by! { [$($generics)*] $type => Sequence; }
        };
    )*};
}

pub(crate) use sequences;
