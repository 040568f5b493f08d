//! `Arc`, `Rc` and `Cow`. Unpacking writes in place only what has no other owner, and else makes it anew.

use super::indirect::map_of;
use crate::error::Result;
use crate::type_map::TypeMap;
use crate::types::adapter::Adapter;
use crate::types::{sequences, walk_by};
use crate::walk::memory::blank;
use crate::walk::{AsVec, Growth, Nested, Plain, Storage, VecLike, Visit, VisitMut, Walk, Walked, reuse};
use alloc::borrow::Cow;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem::{replace, take};

/// The adapter of these pointers.
#[derive(Debug)]
pub struct SharedPointer;

walk_by! {
    [T,] Arc<T> => SharedPointer;
    [T,] Rc<T> => SharedPointer;
    [T: Clone,] Cow<'_, T> => SharedPointer;
    [] Cow<'_, str> => SharedPointer;
}

/// A pointer to one value. `$own` gives that value, once it is ours alone.
///
/// `$is_opaque` tells whether the pointer's own memory may hold something that no map describes.
macro_rules! one {
    ([$($generics:tt)*] $pointer:ty, opaque: $is_opaque:expr, $blank:expr, |$this:ident| $own:expr) => {
        impl<$($generics)*, F: Nested> Adapter<$pointer, F> for SharedPointer
        where
            T: Walk<F::Content>,
        {
            type Marker = T::Marker;
            const MAP: TypeMap = {
                let map = TypeMap::boxed::<$pointer>(map_of::<T, F::Content>).shared();
                if $is_opaque { map.unknown_inside() } else { map }
            };

            fn blank() -> $pointer {
                $blank
            }

            fn walk<V: Visit>(pointer: &$pointer, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                v.boxed::<T, F::Content>(at, pointer, lens)
            }

            fn walk_mut<V: VisitMut>($this: &mut $pointer, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                let content = $own;
                reuse::<T, F::Content>(v, [&mut *content]);
                v.boxed::<T, F::Content>(at, content, lens)
            }
        }
    };
}

macro_rules! counted {
    ($($pointer:ident)*) => {$(
        one!([T] $pointer<T>, opaque: false, blank::boxed::<T, F::Content>().into(), |pointer| {
            if $pointer::get_mut(pointer).is_none() {
                *pointer = <Self as Adapter<_, F>>::blank();
            }
            $pointer::get_mut(pointer).expect("it has no other owner")
        });

        sequences! { [T,] $pointer<[T]>: shared, "slice", Default::default(), |items| &items[..], items; }

        /// A slice that has other owners counts as empty.
        impl<T> Storage<T> for $pointer<[T]> {
            fn items(&mut self) -> &mut [T] {
                if !self.is_empty() && Self::get_mut(self).is_none() {
                    *self = Self::default();
                }
                Self::get_mut(self).unwrap_or_default()
            }

            fn growth(&mut self) -> Growth<'_, T> {
                Growth::Blanks
            }

            fn resize(&mut self, len: usize, blank: impl Fn() -> T) -> Result<()> {
                let old = self.items();
                if old.len() != len {
                    let kept = old.iter_mut().map(|item| replace(item, blank()));
                    *self = kept.chain(core::iter::repeat_with(&blank)).take(len).collect();
                }
                Ok(())
            }
        }
    )*};
}

counted!(Arc Rc);

// An owned value lies in the `Cow` itself.
one!(['a, T: Clone] Cow<'a, T>, opaque: T::MAP.facts.opaque, Cow::Owned(T::blank()), |pointer| pointer.to_mut());
sequences! {
    ['a, T: Clone,] Cow<'a, [T]>: shared, "slice", Cow::default(), |items| &items[..], &mut AsVec::new(items);
}

impl<T: Clone> VecLike<T> for Cow<'_, [T]> {
    fn take_vec(&mut self) -> Vec<T> {
        match self {
            Self::Owned(vec) => take(vec),
            Self::Borrowed(_) => Vec::new(),
        }
    }

    fn put_vec(&mut self, vec: Vec<T>) {
        *self = Self::Owned(vec);
    }
}

impl<'a, F: Nested<Element = Plain>> Adapter<Cow<'a, str>, F> for SharedPointer {
    type Marker = ();
    const MAP: TypeMap = TypeMap::buffer::<Cow<'a, str>>(map_of::<u8, Plain>, F::COUNTED, true).shared();

    fn blank() -> Cow<'a, str> {
        Cow::default()
    }

    fn walk<V: Visit>(text: &Cow<'a, str>, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        <&str as Walk<F>>::walk(&&**text, v, at, lens)
    }

    fn walk_mut<V: VisitMut>(text: &mut Cow<'a, str>, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        if let Cow::Borrowed(_) = text {
            *text = Cow::Owned(String::new());
        }
        <String as Walk<F>>::walk_mut(text.to_mut(), v, at, lens)
    }
}
