//! What the calls take.

use super::memory::blank;
use super::traits::UnpackInto;
use super::values::{Elements, Held};
use super::{Again, Items, Message, MessageMut, Pack, Plain, Unpack, Value, Walk};
use alloc::boxed::Box;

/// Anything that makes a message, whether or not safe code may pack it.
///
/// Other crates cannot name this, so they only get a message from a [`Source`] or a [`Target`].
#[diagnostic::on_unimplemented(message = "`{Self}` is not a reference to a `Datatype`, `items` or a view")]
pub trait IntoMessage {
    /// The message.
    type Message: Message;

    /// Makes it.
    fn into_message(self) -> Self::Message;
}

/// Keeps other crates from allowing a value with raw pointers.
pub(crate) mod seal {
    pub trait Source {}
    pub trait Target {}
}

/// Something to pack: `&value`, [`items`], [`select`](crate::select), a [`View`](crate::View), or [`raw`](crate::raw).
///
/// A tuple of sources is one too. It travels as the tuple of their values. If it has a view or items, all its
/// parts must be fixed-size, and it is matched by its signature.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not something to pack",
    note = "pass `&value`, `dt_core::items(&slice)` or a view, of a type with `#[derive(Datatype)]`"
)]
pub trait Source: IntoMessage + seal::Source {}

/// Something to unpack into: `&mut value`, [`items_mut`], [`append`](crate::append), [`combine`](crate::combine()),
/// a [`ViewMut`](crate::ViewMut), [`raw_mut`](crate::raw_mut), or a tuple of these.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not something to unpack into",
    note = "pass `&mut value`, `dt_core::items_mut(&mut slice)` or a mutable view, of a type with `#[derive(Datatype)]`"
)]
pub trait Target: IntoMessage<Message: MessageMut> + seal::Target {}

/// A slice as MPI's buffer and count: its elements, with no count on the wire.
///
/// ```
/// assert_eq!(dt_core::pack(dt_core::items(&[1_u16, 2]))?, [0, 1, 0, 2]);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[inline]
pub fn items<T>(slice: &[T]) -> Items<&[T]> {
    Items(slice)
}

/// A slice to fill with exactly as many elements as it has, with no count on the wire.
///
/// ```
/// let mut pair = [0_u16; 2];
/// dt_core::unpack_into(dt_core::items_mut(&mut pair), &[0, 1, 0, 2])?;
/// assert_eq!(pair, [1, 2]);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[inline]
pub fn items_mut<T>(slice: &mut [T]) -> Items<&mut [T]> {
    Items(slice)
}

/// A value to unpack into, for a type with no `Default`: zeros, empty buffers, and the default of
/// each skipped field. It is built on the heap, so it may be larger than the stack.
///
/// ```
/// assert_eq!(*dt_core::blank::<(f32, Vec<u8>)>(), (0.0, vec![]));
/// ```
pub fn blank<T: Unpack>() -> Box<T> {
    blank::boxed::<T, Plain>()
}

/// The target of an [`Unpacker`](crate::Unpacker) that makes a new `T`.
#[derive(Debug)]
pub struct New<T>(pub(crate) Box<T>);

macro_rules! messages {
    ($([$($generics:tt)*] $type:ty => $message:ty, $make:expr;)*) => {$(
        impl<$($generics)*> IntoMessage for $type {
            type Message = $message;

            #[inline(always)]
            fn into_message(self) -> $message {
                $make(self)
            }
        }
    )*};
}
pub(crate) use messages;

messages! {
    ['a, T: Walk] &'a T => Value<&'a T>, Value;
    ['a, T: Walk] &'a mut T => Value<&'a mut T>, Value;
    [T: Walk] &[T] => Value<Held<Self>>, |slice| Value(Held(slice));
    [T: Walk] &mut [T] => Value<Held<Self>>, |slice| Value(Held(slice));
    [] &str => Value<Held<Self>>, |text| Value(Held(text));
    [T: Walk] Items<&[T]> => Elements<Self>, Elements;
    [T: Walk] Items<&mut [T]> => Elements<Self>, Elements;
    [T: Walk] New<T> => Value<Box<T>>, |new: Self| Value(new.0);
    [M: Message] Again<&M> => Self, core::convert::identity;
    [M: MessageMut] Again<&mut M> => Self, core::convert::identity;
}

/// Implements `Source` or `Target` together with its seal, under the same bounds.
macro_rules! permit {
    ($trait:ident: $($(#[$attr:meta])* [$($generics:tt)*] $type:ty;)*) => {$(
        $(#[$attr])*
        impl<$($generics)*> $trait for $type {}
        impl<$($generics)*> $crate::walk::source::seal::$trait for $type {}
    )*};
}
pub(crate) use permit;

permit! { Source:
    [T: Pack] &T;
    [T: Pack] &[T];
    [] &str;
    [T: Pack] Items<&[T]>;
    #[doc(hidden)] #[diagnostic::do_not_recommend] [M: Message] Again<&M>;
}

permit! { Target:
    [T: UnpackInto] &mut T;
    [T: UnpackInto] &mut [T];
    [T: UnpackInto] Items<&mut [T]>;
    #[diagnostic::do_not_recommend] [T: Unpack] New<T>;
    #[doc(hidden)] #[diagnostic::do_not_recommend] [M: MessageMut] Again<&mut M>;
}
