//! The one `unsafe` door, for values that hold raw pointers.
#![allow(unsafe_code)]

use crate::walk::{IntoMessage, Items, MessageMut, Source, Target, Walk, Writable, permit};

/// A source from [`raw`].
#[derive(Clone, Copy, Debug)]
pub struct Raw<S>(S);

/// A target from [`raw_mut`].
#[derive(Debug)]
pub struct RawMut<T>(T);

/// A mutable reference or `items_mut`, whether or not it holds raw pointers.
#[diagnostic::on_unimplemented(message = "`raw_mut` takes `&mut value` or `items_mut(&mut slice)`")]
pub trait Mutable: IntoMessage<Message: MessageMut> {}

impl<T: Walk<Marker: Writable>> Mutable for &mut T {}
impl<T: Walk<Marker: Writable>> Mutable for Items<&mut [T]> {}

/// Makes a source of `&value`, or of [`items`](crate::items), that holds raw pointers.
///
/// # Safety
///
/// Until the result, and all that is made from it, is last used, each pointer that is aligned and not null
/// must lead to initialised memory that nothing writes: `len` elements, one value for `one`, or text that
/// ends in a NUL for `c_string`. Other pointers, and those whose `len` is not positive, are never followed.
///
/// ```
/// #[derive(dt_core::Datatype)]
/// #[datatype(raw)]
/// struct Row {
///     n: i32,
///     #[datatype(len = n)]
///     data: *const u8,
/// }
///
/// let row = Row { n: 2, data: b"hi".as_ptr() };
/// // SAFETY: `data` points to `n` bytes.
/// assert_eq!(dt_core::pack(unsafe { dt_core::raw(&row) })?, b"\0\0\0\x02hi");
/// # Ok::<(), dt_core::Error>(())
/// ```
pub unsafe fn raw<S: IntoMessage>(source: S) -> Raw<S> {
    Raw(source)
}

/// Makes a target of `&mut value`, or of [`items_mut`](crate::items_mut), that holds raw pointers.
///
/// Pointers and the fields that give their lengths never change. A message with other lengths, another
/// pointer null or a longer C string is an error. A container, an `Option` or an enum around them still follows
/// the message, so it may drop pointers, which are not freed, or add null ones.
///
/// # Safety
///
/// That of [`raw`]. Besides, the elements must be writable, even behind a `*const`, must overlap
/// neither each other nor the value, and nothing else may read them meanwhile. So there must be no cycle.
/// A message may fill more of a partly filled array, so this holds of its unused elements too. Zeroed memory
/// is initialised for numbers and for pointers.
///
/// ```
/// # #[derive(dt_core::Datatype)]
/// # #[datatype(raw)]
/// # struct Row { n: i32, #[datatype(len = n)] data: *mut u8 }
/// let mut data = [0; 2];
/// let mut row = Row { n: 2, data: data.as_mut_ptr() };
/// // SAFETY: `data` points to `n` bytes that nothing else uses.
/// dt_core::unpack_into(unsafe { dt_core::raw_mut(&mut row) }, b"\0\0\0\x02hi")?;
/// assert_eq!(&data, b"hi");
/// # Ok::<(), dt_core::Error>(())
/// ```
pub unsafe fn raw_mut<T: Mutable>(target: T) -> RawMut<T> {
    RawMut(target)
}

crate::walk::source::messages! {
    [S: IntoMessage] Raw<S> => S::Message, |raw: Self| raw.0.into_message();
    [T: Mutable] RawMut<T> => T::Message, |raw: Self| raw.0.into_message();
}

permit! { Source:
    [S: IntoMessage] Raw<S>;
}

permit! { Target:
    [T: Mutable] RawMut<T>;
}
