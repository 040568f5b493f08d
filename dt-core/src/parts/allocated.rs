//! A C struct together with the memory behind its pointers.

use crate::type_map::{Kind, TypeMap, Upkeep};
use crate::walk::memory::blank;
use crate::walk::{
    Allocator, Datatype, IntoMessage, Ledger, Message, MessageMut, MessageType, Owned, Plain, Sealed, Source,
    Stance, Target, Value, Visit, VisitMut, Walked, Writable, messages, permit,
};
use alloc::boxed::Box;
use core::ops::{Deref, DerefMut};

/// A [`Datatype`] that can be an [`Allocated`]: one that borrows nothing, and may hold raw pointers.
pub trait Allocatable: Datatype + 'static {}

impl<T: Datatype<Marker: Writable + Owned> + 'static> Allocatable for T {}

/// A struct whose raw pointers lead to memory from an [`Allocator`], which it frees when dropped.
///
/// `&mut` it is a [`Target`] for every call: each message makes a new struct, and allocates what its
/// pointers need. `&` it is a [`Source`]. Neither needs `unsafe`, since dt keeps its own record of that memory.
///
/// After an error the struct is incomplete, and a length may be more than its pointer has. Drop it, or
/// unpack into it again. The struct must not free its pointers in a `Drop` of its own.
///
/// ```
/// # use std::ffi::c_void;
/// use dt_core::{Allocated, Allocator};
///
/// #[derive(dt_core::Datatype)]
/// #[datatype(raw)]
/// struct Row {
///     n: u8,
///     #[datatype(len = n)]
///     data: *mut u8,
/// }
///
/// # unsafe extern "C" { fn malloc(size: usize) -> *mut c_void; fn free(memory: *mut c_void); }
/// // SAFETY: these are C's own pair.
/// let mut row = Allocated::<Row>::new(unsafe { Allocator::new(malloc, free) });
/// dt_core::read_into(&mut row, &b"\x02hi"[..])?;
/// // SAFETY: `data` points to `n` bytes.
/// assert_eq!(unsafe { std::slice::from_raw_parts(row.data, row.n.into()) }, b"hi");
/// # Ok::<(), dt_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Allocated<T> {
    value: Box<T>,
    ledger: Ledger,
}

impl<T: Allocatable> Allocated<T> {
    /// A struct of zeros and null pointers, to unpack into.
    pub fn new(allocator: Allocator) -> Self {
        Self { value: blank::boxed::<T, Plain>(), ledger: Ledger::new(allocator) }
    }

    /// Gives the struct, whose new owner must free each pointer that is not null.
    ///
    /// This is not a method, so that it cannot hide one of the struct's.
    pub fn hand_over(this: Self) -> T {
        this.ledger.hand_over();
        *this.value
    }
}

impl<T> Deref for Allocated<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// Changing a pointer does not change what is freed.
impl<T> DerefMut for Allocated<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// The message of a reference to an [`Allocated`].
#[derive(Debug)]
pub struct Owning<P>(P);

impl<P> Sealed for Owning<P> {}

impl<T: Allocatable, P: Deref<Target = Allocated<T>>> Message for Owning<P> {
    type Sent = T;

    fn message_type(&self) -> MessageType {
        MessageType::Value(T::MAP)
    }

    fn walk<V: Visit>(&self, v: &mut V, at: V::At) -> Walked<V::At> {
        if const { T::MAP.facts.fixed } {
            return Value(&*self.0.value).walk(v, at);
        }
        self.0.ledger.show(&*self.0.value, v, at)
    }

    fn has_buffered_blocks(&self) -> bool {
        let may_point = |map: &TypeMap| matches!(map.kind, Kind::Buffer { element, .. } if !element.type_map().facts.fixed);
        T::MAP.any(|part| part.facts.upkeep == Upkeep::Rebuilt && may_point(part))
    }

    fn address(&self) -> Option<usize> {
        Some(core::ptr::from_ref::<T>(&self.0.value).addr())
    }
}

impl<T: Allocatable> MessageMut for Owning<&mut Allocated<T>> {
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At) -> Walked<V::At> {
        let Allocated { value, ledger } = &mut *self.0;
        if const { T::MAP.facts.fixed } {
            return Value(&mut **value).walk_mut(v, at);
        }
        if matches!(v.stance(), Stance::Arriving | Stance::Shaping) {
            // A new message starts afresh, so no block is left that no pointer leads to.
            let blank = blank::boxed::<T, Plain>();
            drop((core::mem::replace(value, blank), ledger.take()));
        }
        ledger.show_mut(&mut **value, v, at)
    }
}

messages! {
    [T: Allocatable] &Allocated<T> => Owning<Self>, Owning;
    [T: Allocatable] &mut Allocated<T> => Owning<Self>, Owning;
}

permit! { Source:
    #[diagnostic::do_not_recommend] [T: Allocatable] &Allocated<T>;
}

permit! { Target:
    #[diagnostic::do_not_recommend] [T: Allocatable] &mut Allocated<T>;
}
