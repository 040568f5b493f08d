//! Views: a layout checked once against a slice, then used as a source or a target.
//!
//! Invariant: that of [`Viewed`], which `Layout::bind` checks and `transfer` relies on.
#![allow(unsafe_code)]

use super::entries::{Bound, Entries};
use super::handle::Layout;
use super::node::Part;
use super::transfer::Transfer;
use crate::error::Result;
use crate::type_map::Graph;
use crate::walk::{
    Datatype, Flat, FlatMut, IntoMessage, Message, MessageMut, MessageType, Numbers, Out, Pack, Prefix,
    Sealed, Source, Target, Visit, VisitMut, Walked, messages, permit,
};
use core::fmt;
use core::marker::PhantomData;
use core::ops::Range;

/// Entries over memory that is borrowed as `B` says.
///
/// Each entry lies on a valid value of its type. If `B` is a `&mut`, no two overlap, and nothing
/// else uses them.
pub struct Viewed<B> {
    entries: Entries,
    origin: *mut u8,
    borrow: PhantomData<B>,
}

// SAFETY: the pointer stands for the borrow `B`, and allows no more than it does.
unsafe impl<B: Send> Send for Viewed<B> {}
// SAFETY: through `&self` the memory is only read, which a `B` that is `Sync` allows.
unsafe impl<B: Sync> Sync for Viewed<B> {}

impl<B> Viewed<B> {
    /// # Safety
    ///
    /// The type's invariant must hold for as long as `B` lasts.
    #[inline(always)]
    pub(super) unsafe fn new((offset, entries): Bound, start: *mut u8) -> Self {
        Self { entries, origin: start.wrapping_offset(offset), borrow: PhantomData }
    }

    /// Where the scalar or leaf is that starts at this packed offset.
    pub(super) fn address(&self, offset: u64) -> *mut u8 {
        self.origin.wrapping_offset(self.entries.displacement(offset))
    }

    /// # Safety
    ///
    /// `wire` must be valid for `len` bytes, and to unpack, `B` must be a `&mut`.
    unsafe fn transfer<const PACK: bool>(
        &self,
        swap: bool,
        offset: u64,
        wire: *mut u8,
        len: usize,
    ) -> Result<()> {
        let transfer = Transfer::<PACK> { swap, wire };
        let end = offset.wrapping_add(len as u64);
        assert!(offset <= end && end <= self.entries.size());
        // SAFETY: the range is inside the entries, and `wire` is valid for its length. By the type's invariant they
        // lie on valid values, and since unpacking has a `&mut`, it has them alone and no two overlap.
        unsafe {
            match &self.entries {
                Entries::StridedRun(strided, _) => {
                    transfer.strided_range(strided, self.origin, offset as usize..end as usize, wire)
                }
                Entries::Tree(node) => transfer.range(node, self.origin, offset..end, wire)?,
                Entries::None | Entries::Refused(_) => {}
            }
        }
        Ok(())
    }

    /// Moves all of it, if `len` bytes are enough and all is valid, and tells its size. It calls no proxy, since
    /// the careful walk that follows a failure would call them again.
    ///
    /// # Safety
    ///
    /// That of [`transfer`](Self::transfer).
    #[inline(always)]
    unsafe fn transfer_all<const PACK: bool>(&self, swap: bool, wire: *mut u8, len: usize) -> Option<usize> {
        let transfer = Transfer::<PACK> { swap, wire };
        // SAFETY: each arm has checked that the `len` bytes of `wire` are enough. By the type's invariant the entries
        // lie on valid values, and since unpacking has a `&mut`, it has them alone and no two overlap.
        unsafe {
            match &self.entries {
                Entries::StridedRun(strided, _) if strided.size <= len => {
                    transfer.strided(strided, self.origin, wire);
                    Some(strided.size)
                }
                Entries::Tree(node) if !node.proxied && node.size <= len as u64 => {
                    transfer.all(node, self.origin).ok().map(|()| node.size as usize)
                }
                _ => None,
            }
        }
    }

    /// # Safety
    ///
    /// If it `WRITES`, `B` must be a `&mut`, and the caller must have `self` alone while the result lasts.
    #[inline(always)]
    unsafe fn as_numbers<const WRITES: bool>(&self) -> Option<Numbers<'_, WRITES>> {
        let (strided, offsets) = match &self.entries {
            Entries::StridedRun(strided, _) => (*strided, None),
            Entries::Tree(node) => match &node.part {
                Part::Gather(offsets, of) if matches!(of.part, Part::Run(_)) => {
                    (of.strided()?, Some(&offsets[..]))
                }
                _ => return None,
            },
            Entries::None | Entries::Refused(_) => return None,
        };
        // SAFETY: by the type's invariant the runs lie on numbers, and in a `&mut` no two overlap.
        Some(unsafe { Numbers::new(self.origin, strided, offsets) })
    }
}

impl<B> Flat for Viewed<B> {
    #[inline]
    fn size(&self) -> u64 {
        self.entries.size()
    }

    fn leaf_at(&self, offset: u64) -> Range<u64> {
        self.entries.leaf_at(offset)
    }

    fn encode(&self, offset: u64, out: &mut Out, swap: bool) -> Result<()> {
        // SAFETY: the wire is `out`, and packing only reads the memory.
        unsafe { self.transfer::<true>(swap, offset, out.as_mut_ptr(), out.len()) }
    }
}

impl<T> FlatMut for Viewed<&mut [T]> {
    fn is_proxied(&self) -> bool {
        matches!(&self.entries, Entries::Tree(node) if node.proxied)
    }

    fn decode(&mut self, offset: u64, bytes: &[u8], swap: bool) -> Result<()> {
        // SAFETY: the wire is `bytes`, which unpacking only reads, and the borrow is a `&mut`.
        unsafe { self.transfer::<false>(swap, offset, bytes.as_ptr().cast_mut(), bytes.len()) }
    }
}

impl<B> Sealed for Viewed<B> {}

impl<B> Message for Viewed<B> {
    const HAS_SHORTCUT: bool = true;
    type Sent = ();

    #[inline(always)]
    fn pack_at_once<const SWAP: bool>(&self, out: &mut Out) -> Option<usize> {
        // SAFETY: the wire is `out`, and packing only reads the memory.
        unsafe { self.transfer_all::<true>(SWAP, out.as_mut_ptr(), out.len()) }
    }

    #[inline]
    fn message_type(&self) -> MessageType {
        self.entries
            .signature()
            .map_or(MessageType::Refused, |signature| MessageType::Flat(signature, self.size()))
    }

    #[inline(always)]
    fn most(&self) -> u64 {
        self.size()
    }

    #[inline(always)]
    fn numbers(&self) -> Option<Numbers<'_, false>> {
        // SAFETY: it does not write, so `as_numbers` asks nothing.
        unsafe { self.as_numbers() }
    }

    fn walk<V: Visit>(&self, v: &mut V, at: V::At) -> Walked<V::At> {
        match &self.entries {
            Entries::Refused(error) => Err(v.fail(&at, 0, error.clone())),
            _ => v.flat(at, self),
        }
    }

    fn define(&self, graph: &mut Graph) -> usize {
        self.entries.define(graph)
    }

    fn scalars_in(&self, bytes: u64) -> Option<u64> {
        self.entries.scalars_in(bytes)
    }
}

impl<T> MessageMut for Viewed<&mut [T]> {
    #[inline(always)]
    fn unpack_at_once<const SWAP: bool>(&mut self, bytes: &[u8]) -> Option<usize> {
        // SAFETY: the wire is `bytes`, which unpacking only reads, and the borrow is a `&mut`.
        unsafe { self.transfer_all::<false>(SWAP, bytes.as_ptr().cast_mut(), bytes.len()) }
    }

    #[inline(always)]
    fn numbers_mut(&mut self) -> Option<Numbers<'_, true>> {
        // SAFETY: the borrow is a `&mut`, and so is that of `self`.
        unsafe { self.as_numbers() }
    }

    fn write_prefix(&mut self, prefix: Prefix<'_>) -> Result<()> {
        // A view is cut only inside a leaf, which is a proxy.
        prefix.write_flat(self)
    }

    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At) -> Walked<V::At> {
        match &self.entries {
            Entries::Refused(error) => Err(v.fail(&at, 0, error.clone())),
            _ => v.flat(at, self),
        }
    }
}

impl<B> fmt::Debug for Viewed<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} packed bytes", self.size())
    }
}

/// Copies of a [`Layout`] over a slice, as a source. A reference to it is one too.
#[derive(Debug)]
pub struct View<'a, T>(Viewed<&'a [T]>);

/// Copies of a [`Layout`] over a slice, as a target. A `&mut` to it is one too, and a `&` a source.
#[derive(Debug)]
pub struct ViewMut<'a, T>(Viewed<&'a mut [T]>, usize);

impl<T> ViewMut<'_, T> {
    pub(crate) fn packed_size(&self) -> u64 {
        self.0.size()
    }

    pub(super) fn slice_address(&self) -> usize {
        self.1
    }
}

impl<B> Viewed<B> {
    /// # Safety
    ///
    /// The borrow `C` must allow no more, and last no longer, than the caller's borrow of `self`.
    #[inline]
    unsafe fn lend<C>(&self) -> Viewed<C> {
        // SAFETY: the entries and the origin are those of `self`, whose invariant holds for as long as `C` lasts.
        unsafe { Viewed::new((0, self.entries.clone()), self.origin) }
    }
}

messages! {
    ['a, T] View<'a, T> => Viewed<&'a [T]>, |view: Self| view.0;
    ['a, T] ViewMut<'a, T> => Viewed<&'a mut [T]>, |view: Self| view.0;
    // SAFETY: a shared borrow for the reference's lifetime.
    ['b, T] &'b View<'_, T> => Viewed<&'b [T]>, |view: Self| unsafe { view.0.lend() };
    // SAFETY: a shared borrow for the reference's lifetime.
    ['b, T] &'b ViewMut<'_, T> => Viewed<&'b [T]>, |view: Self| unsafe { view.0.lend() };
    // SAFETY: an exclusive borrow for the exclusive reference's lifetime.
    ['b, T] &'b mut ViewMut<'_, T> => Viewed<&'b mut [T]>, |view: Self| unsafe { view.0.lend() };
}

permit! { Source:
    [T] View<'_, T>;
    [T] &View<'_, T>;
    [T] &ViewMut<'_, T>;
}

permit! { Target:
    [T] ViewMut<'_, T>;
    [T] &mut ViewMut<'_, T>;
}

impl Layout {
    /// `count` copies over `slice`, as a source. The origin is the slice's start.
    ///
    /// It is an error if an entry is outside the slice, or on anything but a field of its own type.
    /// Numbers may also lie on bytes, and bytes on numbers. Entries may overlap.
    #[inline(always)]
    pub fn view<'a, T: Datatype + 'static>(&self, slice: &'a [T], count: usize) -> Result<View<'a, T>> {
        self.view_at(slice, 0, count)
    }

    /// [`view`](Self::view), with the origin at element `origin`, so displacements may be negative.
    #[inline(always)]
    pub fn view_at<'a, T: Datatype + 'static>(
        &self,
        slice: &'a [T],
        origin: usize,
        count: usize,
    ) -> Result<View<'a, T>> {
        let bound = self.bind(T::TYPE_MAP, slice.len(), count, origin)?;
        // SAFETY: `bind` has checked the entries, and the view borrows the slice.
        Ok(View(unsafe { Viewed::new(bound, slice.as_ptr().cast_mut().cast()) }))
    }

    /// [`view`](Self::view) as a target. Overlap is an error, and gaps are never written.
    ///
    /// The elements must hold no raw pointer, whose length a message could otherwise change.
    #[inline(always)]
    pub fn view_mut<'a, T: Pack + 'static>(
        &self,
        slice: &'a mut [T],
        count: usize,
    ) -> Result<ViewMut<'a, T>> {
        self.view_mut_at(slice, 0, count)
    }

    /// [`view_mut`](Self::view_mut), with the origin at element `origin`.
    #[inline(always)]
    pub fn view_mut_at<'a, T: Pack + 'static>(
        &self,
        slice: &'a mut [T],
        origin: usize,
        count: usize,
    ) -> Result<ViewMut<'a, T>> {
        let bound = self.bind_disjoint(T::TYPE_MAP, slice.len(), count, origin)?;
        let start = slice.as_ptr().addr();
        // SAFETY: `bind_disjoint` has checked the entries, and the view borrows the slice alone.
        Ok(ViewMut(unsafe { Viewed::new(bound, slice.as_mut_ptr().cast()) }, start))
    }

    /// A source and a target in one slice, such as two faces of a grid. Each is one copy from the
    /// slice's start, and no two of their entries may overlap.
    ///
    /// ```
    /// use dt_core::Layout;
    ///
    /// let (cell, mut row) = (Layout::of::<i32>()?, [0, 1, 2, 3, 0]);
    /// let (last, ghost) = (Layout::indexed_block(1, &[3], &cell)?, Layout::indexed_block(1, &[0], &cell)?);
    /// let (from, to) = Layout::view_pair(&mut row, &last, &ghost)?;
    /// dt_core::copy(from, to)?;
    /// assert_eq!(row, [3, 1, 2, 3, 0]);
    /// # Ok::<(), dt_core::Error>(())
    /// ```
    #[inline(always)]
    pub fn view_pair<'a, T: Pack + 'static>(
        slice: &'a mut [T],
        source: &Self,
        target: &Self,
    ) -> Result<(View<'a, T>, ViewMut<'a, T>)> {
        Self::view_pair_at(slice, (source, 0), (target, 0))
    }

    /// [`view_pair`](Self::view_pair), with each layout's origin at an element.
    #[inline(always)]
    pub fn view_pair_at<'a, T: Pack + 'static>(
        slice: &'a mut [T],
        source: (&Self, usize),
        target: (&Self, usize),
    ) -> Result<(View<'a, T>, ViewMut<'a, T>)> {
        let (from, to) = Self::bind_apart(T::TYPE_MAP, slice.len(), source, target)?;
        let origin = slice.as_mut_ptr().cast::<u8>();
        // SAFETY: the entries are checked, the two share no byte, and both borrow the slice.
        Ok(unsafe { (View(Viewed::new(from, origin)), ViewMut(Viewed::new(to, origin), origin.addr())) })
    }
}
